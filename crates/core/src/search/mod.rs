//! One query and one ranking over memories, Claude Code's own memory, handoff documents and every session's layers.

mod exchanges;
mod files;
mod memories;
pub mod query;
mod term;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use query::{Filters, Query};
use serde::Serialize;
use term::{Match, Term};

use crate::internal::memory::store::Store;
use crate::internal::memory::{Kind, Memory};
use crate::project::Project;
use crate::text::time;
use crate::{Environment, Timestamp, text};

const SNIPPET_UNITS: usize = 240;
/// A memory that matches less of the query comes after the lines that match nearly all of it.
const GOOD_COVERAGE: f32 = 0.5;
const ANCHOR_SECONDS: i64 = 3 * 86_400;

/// In the order of the results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    #[default]
    Memory,
    AutoMemory,
    Rule,
    Task,
    Plan,
    Handoff,
    Session,
    Log,
}

/// Its fields are those of `search --json`.
#[derive(Default, Serialize)]
pub struct Hit {
    pub id: String,
    #[serde(serialize_with = "as_name")]
    pub source: Source,
    #[serde(rename = "type")]
    pub kind: String,
    /// A memory's status. Anything else is `recorded`: it was true once, and may not be now.
    pub status: &'static str,
    pub text: String,
    #[serde(serialize_with = "as_iso")]
    pub timestamp: Timestamp,
    pub project: Option<String>,
    pub tags: Vec<String>,
    pub why: Option<String>,
    pub resolution: Option<String>,
    /// The commit or decision that it followed.
    pub after: Option<String>,
    pub path: Option<PathBuf>,
}

pub struct Results {
    pub topic: String,
    pub hits: Vec<Hit>,
    /// How many memories matched, of which `hits` may hold only some.
    pub memories: usize,
    /// The store was opened quickly, and a file has changed since: a hit's, or any if no memory matches well.
    pub is_doubtful: bool,
}

/// `folder` is the project that the user is in, whose hits come first.
pub fn search(
    store: &Store<'_>,
    folder: &Path,
    text: &str,
    flags: &Filters,
    most: usize,
) -> Result<Results> {
    let here = Project::at(folder);
    let mut names = BTreeSet::new();
    names.extend(store.memories().iter().filter_map(|memory| memory.project.as_deref()));
    let query = Query::read(text, flags, &names.into_iter().collect::<Vec<_>>(), store.env.now)?;
    let is_guessed = !query.terms.is_empty()
        && (query.filters.kind != flags.kind || query.filters.project != flags.project);
    let literal = Query::literal(text, &Filters { since: query.filters.since, ..flags.clone() });
    // In "api keys" and "user preferences page", the words that seem to name a project or type are part of the topic.
    let is_quoted = || {
        store
            .memories()
            .iter()
            .any(|memory| memory.content.to_ascii_lowercase().contains(&literal.topic))
    };
    if is_guessed && is_quoted() {
        return run(store, folder, &here, &literal, most);
    }
    let results = run(store, folder, &here, &query, most)?;
    if is_guessed && results.hits.is_empty() && !results.is_doubtful {
        run(store, folder, &here, &literal, most)
    } else {
        Ok(results)
    }
}

fn run(
    store: &Store<'_>,
    folder: &Path,
    here: &Project,
    query: &Query,
    most: usize,
) -> Result<Results> {
    let ranked = memories::rank(store.memories(), query, here);
    let good =
        ranked.iter().take_while(|ranked| ranked.coverage >= GOOD_COVERAGE).count().min(most);
    if ranked.iter().take(most).any(|ranked| store.is_stale(ranked.memory))
        || (good == 0 && store.has_stale())
    {
        return Ok(Results {
            topic: String::new(),
            hits: Vec::new(),
            memories: 0,
            is_doubtful: true,
        });
    }
    let hit_of = |ranked: &memories::Ranked<'_>| Hit::of_memory(store, ranked.memory, &query.terms);
    let mut hits: Vec<Hit> = ranked[..good].iter().map(hit_of).collect();
    if hits.len() < most && !query.terms.is_empty() && query.filters.kind.is_none() {
        let files = files::all(store.env, folder, here)?;
        let wanted = files.iter().filter(|file| file.is_wanted(query));
        let mut lines: Vec<(f32, Hit)> =
            wanted.flat_map(|file| file.search(query, most).unwrap_or_default()).collect();
        lines.sort_by_key(|(coverage, hit)| {
            let is_here = hit.project.as_ref().is_none_or(|name| *name == here.name);
            (
                *coverage < 0.85,
                hit.source,
                !is_here,
                std::cmp::Reverse(((coverage * 20.0) as u32, hit.timestamp)),
            )
        });
        // A memory is also in the prompt that saved it, and a prompt is in two layers.
        let known: Vec<&str> =
            ranked.iter().take(most).map(|ranked| ranked.memory.content.as_str()).collect();
        let mut seen = HashSet::new();
        let is_new = |hit: &Hit| {
            seen.insert(hit.text.clone())
                && !known.iter().any(|content| hit.text.contains(text::head(content, 80)))
        };
        // Weak memories keep some room, since one may well be what a wordy question is after.
        let room = (most - hits.len()).saturating_sub((ranked.len() - good).min(most / 4));
        hits.extend(lines.into_iter().map(|(_, hit)| hit).filter(is_new).take(room));
    }
    hits.extend(ranked[good..].iter().take(most - hits.len()).map(hit_of));
    Ok(Results { topic: query.topic.clone(), hits, memories: ranked.len(), is_doubtful: false })
}

/// Opens a hit that is not a memory. `None` if `id` is not of that form.
pub fn show<'a>(env: &'a Environment, folder: &Path, id: &str) -> Option<Result<String>> {
    let (mark, line) =
        id.split_once(':').and_then(|(mark, line)| Some((mark, line.parse().ok()?)))?;
    let find = |files: Vec<files::File<'a>>| {
        files
            .into_iter()
            .find(|file| file.mark() == mark)
            .with_context(|| format!("the file of {id} is gone; search again"))
    };
    Some(
        files::all(env, folder, &Project::at(folder))
            .and_then(find)
            .and_then(|file| file.show(line)),
    )
}

impl Hit {
    pub fn about(store: &Store<'_>, memory: &Memory) -> Self {
        Self::of_memory(store, memory, &[])
    }

    fn of_memory(store: &Store<'_>, memory: &Memory, terms: &[Term]) -> Self {
        let is_before = |other: &&Memory| {
            other.kind == Kind::Decision
                && other.is_active()
                && !other.is_from_repository()
                && other.project == memory.project
                && (1..ANCHOR_SECONDS).contains(&(memory.at - other.at))
        };
        let decision = || {
            store
                .memories()
                .iter()
                .find(is_before)
                .map(|decision| format!("decision \"{}\"", text::clip(&decision.text(), 50)))
        };
        let short = |text: &str| Some(text::clip(text, 160)).filter(|text| !text.is_empty());
        Self {
            id: memory.id.clone(),
            source: Source::Memory,
            kind: memory.kind.name().to_owned(),
            status: memory.status.name(),
            text: snippet(&memory.text(), terms),
            timestamp: memory.at,
            project: memory.project.clone(),
            tags: memory.tags.clone(),
            why: short(&memory.why),
            resolution: short(memory.fix()),
            after: memory
                .anchor
                .as_ref()
                .map(|commit| format!("commit {}", text::clip(commit, 60)))
                .or_else(decision),
            path: memory.file.as_ref().map(|file| store.root.join(&file.path)),
        }
    }
}

impl Source {
    pub fn name(self) -> &'static str {
        ["memory", "auto-memory", "rule", "task", "plan", "handoff", "session", "log"]
            [self as usize]
    }
}

/// One line, cut so that the first term that is found stays in view.
fn snippet(text: &str, terms: &[Term]) -> String {
    let line = text::one_line(text);
    let folded = line.to_ascii_lowercase();
    let place = terms
        .iter()
        .map(|term| term.find(&folded))
        .find(|(found, _)| *found != Match::None)
        .map_or(0, |(_, place)| place);
    let start = if text::units(&line[..place]) > SNIPPET_UNITS * 2 / 3 {
        place - text::tail(&line[..place], SNIPPET_UNITS / 3).len()
    } else {
        0
    };
    format!("{}{}", if start > 0 { "…" } else { "" }, text::clip(&line[start..], SNIPPET_UNITS))
}

fn as_name<S: serde::Serializer>(source: &Source, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(source.name())
}

fn as_iso<S: serde::Serializer>(moment: &Timestamp, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&time::iso(*moment))
}
