//! Looks up what this repository's sessions have learned of a file or of an error.

use std::cmp::Reverse;
use std::path::Path;

use anyhow::Result;
use handoff_base::cache::cues;
use handoff_base::config::Config;
use handoff_base::project::Project;
use handoff_base::text::file_names;
use handoff_memory::store::deleted::Trace;
use handoff_session::Session;

use crate::Hit;
use crate::analysis::{push_stored, tokens_of};
pub use crate::failure::Failure;
use crate::index::Index;
use crate::index::key::{Key, Part};
use crate::passage::{Passage, Role};

/// The latest so many passages with the words are read.
const MAX_READ: u32 = 200;
const MAX_HITS: usize = 8;

/// Returns the notes and dead ends that name the file, the latest first.
pub fn about_file(session: &Session<'_>, config: &Config, path: &str) -> Result<Vec<Hit>> {
    let name = all_of(tokens_of(file_names::base_name(path)).iter().map(String::as_str));
    look_up(session, config, &name, &|key, passage| {
        // A fix that only had an edit of the file among its steps says nothing about that file.
        key.part() == Part::Notes
            && passage.note_kind() != Some("open")
            && file_names::has(&passage.text, path)
    })
}

/// Returns what made the same error go away, and the pitfalls that quote it, the latest first.
pub fn about_failure(
    session: &Session<'_>,
    config: &Config,
    failure: &Failure,
) -> Result<Vec<Hit>> {
    if !cues::may_have(session.env, failure.cues()) {
        return Ok(Vec::new());
    }
    let name = failure.name();
    let quotations = failure.quotations().map(|run| tokens_of(&run.join(" ")));
    let quotations = quotations.map(|tokens| all_of(tokens.iter().map(String::as_str)));
    let expressions = Vec::from_iter(quotations.chain([all_of([name.as_str()].into_iter())]));
    look_up(session, config, &expressions.join(" OR "), &|_, passage| match passage.role {
        Role::Fix => passage.label == name,
        _ => passage.may_quote_an_error() && failure.is_quoted_in(&passage.text),
    })
}

/// Returns a query for the notes and fixes that have all of `tokens`.
fn all_of<'t>(tokens: impl Iterator<Item = &'t str>) -> String {
    let quoted = tokens.chain([Passage::REMINDER_TOKEN]).map(|token| {
        let mut stored = String::new();
        push_stored(&mut stored, token);
        format!("\"{stored}\"")
    });
    format!("({})", Vec::from_iter(quoted).join(" AND "))
}

fn look_up(
    session: &Session<'_>,
    config: &Config,
    expression: &str,
    is_meant: &dyn Fn(Key, &Passage) -> bool,
) -> Result<Vec<Hit>> {
    let Some(index) = Index::for_hook(session.env)? else { return Ok(Vec::new()) };
    let here = &session.state.project;
    let mut found = Vec::new();
    let project = Project::at(here);
    for known in index.projects_at(&project)? {
        for key in index.matching(expression, &Key::of_project(known.id), MAX_READ)? {
            found.extend(index.passages(key..key.plus(1))?);
        }
    }
    found.retain(|(key, it)| matches!(it.role, Role::Note | Role::Fix) && is_meant(*key, it));
    found.sort_by_key(|(key, passage)| Reverse((passage.at, *key)));
    // A hook has no time to blank what quotes a memory whose file was just deleted.
    let deleted = Trace::all(session.env);
    let mut hits: Vec<Hit> = Vec::new();
    for (key, passage) in found {
        let Some(origin) = index.origin_of(key)? else { continue };
        let may_be_shown = origin.exists()
            && config.may_show(Path::new(&origin.folder), here)
            && !deleted.iter().any(|trace| trace.may_concern(&origin.name, &passage.text));
        if may_be_shown && hits.iter().all(|hit| hit.text != passage.text) {
            let hit = Hit::of_passage(key, &passage, &origin, passage.text.clone());
            hits.push(Hit { project: Some(project.name.clone()), ..hit });
        }
        if hits.len() == MAX_HITS {
            break;
        }
    }
    Ok(hits)
}
