//! One query over the memories and over an index of every session and document.

mod analysis;
mod files;
mod hits;
pub mod index;
mod memories;
mod passage;
pub mod query;
mod ranking;
pub mod recall;
mod show;
mod term;
#[cfg(test)]
mod tests;
mod timeline;
mod visibility;
mod wanted;
pub mod wording;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use handoff_base::config::Config;
use handoff_base::text::lexicon::folding::fold;
use handoff_base::text::time;
use handoff_base::{Environment, Timestamp, cache, text};
use handoff_memory::store::Store;
use handoff_memory::{Kind, Memory};
use hits::{Finder, Given};
use index::{Index, Refresh};
use passage::Role;
use query::{Filters, Query};
use serde::Serialize;
use term::{Match, Term};
use visibility::Visibility;

const SNIPPET_UNITS: usize = 240;
/// How long a search waits for another process that is writing the index.
const TIMEOUT: Duration = Duration::from_secs(5);
/// If no memory has so much of the query, one may have been edited without our noticing.
const GOOD_COVERAGE: f32 = 0.5;
const ANCHOR_SECONDS: i64 = 3 * 86_400;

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
    pub session: Option<String>,
    pub speaker: Option<&'static str>,
}

#[derive(Default)]
pub struct Findings {
    pub topic: String,
    pub hits: Vec<Hit>,
    /// How many memories matched, of which `hits` may hold only some.
    pub memories: usize,
    /// The store was opened quickly, and a file has changed since: a hit's, or any if nothing matches well.
    pub is_doubtful: bool,
    /// The index could not be brought up to date in time.
    pub is_incomplete: bool,
}

/// One search.
pub struct Request<'a> {
    /// The project that the user is in.
    pub folder: &'a Path,
    /// Whether other projects are searched too.
    pub is_everywhere: bool,
    pub text: &'a str,
    pub flags: &'a Filters,
    pub most: usize,
    /// How long the index may take to catch up.
    pub time: Duration,
    /// Is told how many sessions have been indexed, and of how many.
    pub advanced: &'a dyn Fn(usize, usize),
    /// Has the sessions that could not be stored. It is searched too.
    pub unstored: Option<&'a Index>,
}

impl<'a> Request<'a> {
    pub fn new(folder: &'a Path, text: &'a str, flags: &'a Filters, most: usize) -> Self {
        Self {
            folder,
            is_everywhere: false,
            text,
            flags,
            most,
            time: Duration::from_secs(3_600),
            advanced: &|_, _| {},
            unstored: None,
        }
    }
}

pub fn find(store: &Store<'_>, request: &Request<'_>) -> Result<Findings> {
    let Request { text, flags, .. } = *request;
    let now = store.env.now;
    let names = BTreeSet::from_iter(store.memories().iter().filter_map(|it| it.project.as_deref()));
    let query = Query::read(text, flags, &Vec::from_iter(names), now)?;
    let is_timeline = timeline::is_asked_for(&query);
    let visible = &Visibility::new(store.env, request)?;
    if flags.kind.is_some() || (query.terms.is_empty() && !is_timeline) {
        return choose_reading(store, request, visible, &query, None);
    }
    with_index(store.env, request, &|index, is_complete| {
        let until = query::until(text, now).filter(|_| flags.since.is_none());
        let finder = Finder { index, env: store.env, visible, text, until };
        let findings = match is_timeline {
            true => with_timeline(store, request, &finder, &query)?,
            false => choose_reading(store, request, visible, &query, Some(finder))?,
        };
        Ok(Findings { is_incomplete: !is_complete, ..findings })
    })
}

/// Gives `read` the index, as fresh as it can be made. One that is damaged is built again.
fn with_index<T>(
    env: &Environment,
    request: &Request<'_>,
    read: &dyn Fn(&Index, bool) -> Result<T>,
) -> Result<T> {
    let is_on = Config::load(env).is_ok_and(|config| config.is_on_in(request.folder));
    let attempt = || {
        let may_write =
            is_on && env.data_dir().is_dir() && !handoff_base::store::is_read_only(&env.data_dir());
        let index = if may_write {
            Index::to_write(env, TIMEOUT)?
        } else {
            Index::to_read(env, TIMEOUT).ok().flatten().map_or_else(Index::temporary, Ok)?
        };
        let refresh = Refresh::new(&index, env, Instant::now() + request.time);
        let refreshed = if may_write || index.is_temporary() {
            refresh.for_search(request.folder, request.advanced)
        } else {
            Ok(true)
        };
        drop(refresh);
        let is_complete = match refreshed {
            Err(error) if cache::is_busy(&error) => false,
            other => other?,
        };
        index.begin_reading()?;
        read(&index, is_complete)
    };
    let outcome = match attempt() {
        Err(error) if cache::discard_if_damaged(env, &error) => attempt(),
        outcome => outcome,
    };
    outcome.map_err(|error| match error.is::<rusqlite::Error>() {
        true => {
            anyhow!("cannot use {}: {error}; try again, or delete it", cache::path(env).display())
        }
        false => error,
    })
}

/// Words that seem to name a type, a project or a time may be part of the topic, as in "api keys".
fn choose_reading(
    store: &Store<'_>,
    request: &Request<'_>,
    visible: &Visibility<'_>,
    query: &Query,
    finder: Option<Finder<'_>>,
) -> Result<Findings> {
    let Request { text, flags, .. } = *request;
    let is_guessed = !query.terms.is_empty()
        && (query.filters.kind != flags.kind
            || query.filters.project.is_some() != flags.project.is_some());
    let literal = Query::literal(text, &Filters { since: query.filters.since, ..flags.clone() });
    let is_quoted = || store.memories().iter().any(|it| fold(&it.content).contains(&literal.topic));
    let mut findings = Findings::default();
    if !(is_guessed && is_quoted()) {
        findings = run(store, request, visible, query, finder.as_ref())?;
    }
    let is_empty = |findings: &Findings| findings.hits.is_empty() && !findings.is_doubtful;
    if is_guessed && is_empty(&findings) {
        findings = run(store, request, visible, &literal, finder.as_ref())?;
    }
    // "Last week" may also be what a passage says.
    if !query.terms.is_empty() && query.filters.since != flags.since && is_empty(&findings) {
        let finder = finder.map(|finder| Finder { until: None, ..finder });
        findings = run(store, request, visible, &Query::literal(text, flags), finder.as_ref())?;
    }
    Ok(findings)
}

/// The sessions of that time, and then its memories.
fn with_timeline(
    store: &Store<'_>,
    request: &Request<'_>,
    finder: &Finder<'_>,
    query: &Query,
) -> Result<Findings> {
    let sessions = timeline::hits(finder, query, request.most)?;
    let most = request.most - sessions.len();
    let query = Query::literal("", &query.filters);
    let mut findings = run(store, &Request { most, ..*request }, finder.visible, &query, None)?;
    findings.hits.splice(..0, sessions);
    Ok(findings)
}

/// Memories and passages are put in one order, by how much of the query each answers.
fn run(
    store: &Store<'_>,
    request: &Request<'_>,
    visible: &Visibility<'_>,
    query: &Query,
    finder: Option<&Finder<'_>>,
) -> Result<Findings> {
    let most = request.most;
    let mut ranked = memories::rank(store.memories(), query, &visible.here);
    ranked.retain(|ranked| visible.has_memory(ranked.memory));
    let has_good = ranked.first().is_some_and(|ranked| ranked.coverage >= GOOD_COVERAGE);
    if ranked.iter().take(most).any(|ranked| store.is_stale(ranked.memory))
        || (!has_good && store.has_stale())
    {
        return Ok(Findings { is_doubtful: true, ..Findings::default() });
    }
    let (mut given, mut all) = (Given::default(), Vec::new());
    let mut worth = f32::MAX;
    for memories::Ranked { memory, coverage } in ranked.iter().take(most) {
        let weight = if memory.is_active() { Role::Memory.weight() } else { 1.0 };
        // The memories keep their own order.
        worth = worth.min(coverage * weight);
        given.add(&memory.text());
        all.push((worth, Hit::of_memory(store, memory, &query.terms)));
    }
    if let Some(finder) = finder {
        for index in request.unstored.into_iter().chain([finder.index]) {
            all.extend(Finder { index, ..*finder }.hits(query, most, &mut given)?);
        }
    }
    all.sort_by(|one, other| other.0.total_cmp(&one.0));
    let hits = all.into_iter().take(most).map(|(_, hit)| hit).collect();
    Ok(Findings { topic: query.topic.clone(), hits, memories: ranked.len(), ..Findings::default() })
}

/// Opens a hit that is not a memory. `None` if `id` is not of that form.
pub fn show(env: &Environment, folder: &Path, id: &str) -> Option<Result<String>> {
    let (place, flags) = (show::Place::read(id)?, Filters::default());
    let request = Request::new(folder, "", &flags, 0);
    Some(Visibility::new(env, &request).and_then(|visible| {
        with_index(env, &request, &|index, _| {
            place.page(index, &|it| visible.has_origin(index, it))
        })
    }))
}

/// The same for a hit of `Request::unstored`. `None` if it is not one.
pub fn show_unstored(unstored: &Index, id: &str) -> Option<String> {
    show::Place::read(id)?.page(unstored, &|_| true).ok()
}

/// Brings the index up to date, so that the next prompt can recall from it.
pub fn catch_up(env: &Environment, folder: &Path, advanced: &dyn Fn(usize, usize)) -> Result<()> {
    let flags = Filters::default();
    with_index(env, &Request { advanced, ..Request::new(folder, "", &flags, 0) }, &|_, _| Ok(()))
}

/// The part of a hit's id that names its file.
fn mark_of(path: &Path) -> String {
    format!("{:08x}", text::fingerprint(path.as_os_str().as_encoded_bytes()) as u32)
}

impl Hit {
    pub fn about(store: &Store<'_>, memory: &Memory) -> Self {
        Self::of_memory(store, memory, &[])
    }

    pub fn is_models_memory(&self) -> bool {
        self.source == Source::Memory && self.speaker.is_some()
    }

    fn of_memory(store: &Store<'_>, memory: &Memory, terms: &[Term]) -> Self {
        let is_before = |other: &&Memory| {
            other.kind == Kind::Decision
                && other.is_active()
                && !other.is_from_repository()
                && !other.is_by_model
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
            session: memory.session.clone(),
            speaker: if memory.is_by_model { Role::Reply.speaker() } else { None },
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
    let folded = fold(&line);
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
