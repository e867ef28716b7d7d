//! Loads the rules that the user has kept, each with the checks that its memory's file holds.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use handoff_base::Environment;
use handoff_base::project::Project;
use handoff_memory::Memory;
use handoff_memory::store::{Store, Thoroughness};
use handoff_rules::Letters;
use handoff_rules::check::StoredChecks;

use crate::rules::import::files;

#[derive(Clone, Default)]
pub struct KeptRule {
    pub memory: Memory,
    /// These are `None` if it has none yet, or if its words have been changed since.
    pub checks: Option<StoredChecks>,
    /// This says why the checks in its file cannot be used.
    pub fault: Option<String>,
    /// It comes from a file of instructions that does not state it in this worktree.
    pub is_dormant: bool,
}

/// Returns the kept rules that apply in `project`, the newest first.
pub fn load(env: &Environment, project: &Path) -> Result<Vec<KeptRule>> {
    Ok(load_with_files(env, project)?.0)
}

/// Also returns the files of all kept rules, whose change by hand may bring one into force here.
pub(super) fn load_with_files(
    env: &Environment,
    project: &Path,
) -> Result<(Vec<KeptRule>, Vec<PathBuf>)> {
    in_store(Store::open_with(env, false, Thoroughness::Quick)?, project)
}

pub(crate) fn in_store(
    mut store: Store<'_>,
    project: &Path,
) -> Result<(Vec<KeptRule>, Vec<PathBuf>)> {
    let env = store.env;
    if store.memories().iter().any(|memory| memory.is_kept_rule() && store.is_stale(memory)) {
        store.check(false)?;
    }
    let here = std::cell::LazyCell::new(|| Project::at(project));
    let mut instructions = HashMap::new();
    let mut is_stated = |name: &String, words: &str| {
        let read =
            || Letters::of(&files::text(&files::root(env, project).join(name)).unwrap_or_default());
        instructions.entry(name.clone()).or_insert_with(read).have(files::quote_in(words))
    };
    let mut rules = Vec::new();
    let mut paths = Vec::new();
    for memory in store.memories().iter().filter(|it| it.is_kept_rule() && it.applies_to(&here)) {
        if !memory.is_active() {
            continue;
        }
        paths.extend(memory.file.as_ref().map(|file| store.root.join(&file.path)));
        let words = memory.text();
        let parsed = store.checks_of(memory)?.map(|json| StoredChecks::parse(&json)).transpose();
        let fault = parsed.clone().err();
        let checks = parsed.ok().flatten().filter(|checks| checks.are_for(&words));
        let file = checks.as_ref().and_then(|checks| checks.file.as_ref());
        let is_dormant = file.is_some_and(|name| !is_stated(name, &words));
        rules.push(KeptRule { memory: memory.clone(), checks, fault, is_dormant });
    }
    store.drop_in_background();
    Ok((rules, paths))
}
