//! Runs one search: reads the query, brings the index up to date, and ranks the memories and the
//! passages together.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use handoff_base::config::Config;
use handoff_base::text::lexicon::folding::fold;
use handoff_base::{Environment, cache, store, tr_error};
use handoff_memory::store::Store;

use crate::index::{Index, Origin, Refresh};
use crate::passage::Role;
use crate::passages::{PassageSearch, SeenTexts};
use crate::query::{Filters, Query};
use crate::visibility::Visibility;
use crate::{Hit, hit, memories, timeline};

/// A search waits this long for another process that is writing the index.
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);
/// If no memory has this share of the query, one may have been edited without our noticing.
const GOOD_COVERAGE: f32 = 0.5;

#[derive(Default)]
pub struct Findings {
    pub topic: String,
    pub hits: Vec<Hit>,
    /// This many memories matched. `hits` may hold only some of them.
    pub memory_count: usize,
    /// The store was opened quickly, and a file has changed since: a hit's, or any if nothing
    /// matches well.
    pub is_stale: bool,
    /// The index could not be brought up to date in time.
    pub is_incomplete: bool,
}

pub struct Request<'a> {
    /// The user is in this project.
    pub folder: &'a Path,
    /// If this is set, other projects are searched too.
    pub is_everywhere: bool,
    pub text: &'a str,
    pub flags: &'a Filters,
    pub limit: usize,
    pub indexing_timeout: Duration,
    /// This is told how many sessions have been indexed, and of how many.
    pub progress: &'a dyn Fn(usize, usize),
    /// This has the sessions that could not be stored. It is searched too.
    pub unstored: Option<&'a Index>,
}

impl<'a> Request<'a> {
    pub fn new(folder: &'a Path, text: &'a str, flags: &'a Filters, limit: usize) -> Self {
        Self {
            folder,
            is_everywhere: false,
            text,
            flags,
            limit,
            indexing_timeout: Duration::from_secs(3_600),
            progress: &|_, _| {},
            unstored: None,
        }
    }
}

pub fn find(store: &Store<'_>, request: &Request<'_>) -> Result<Findings> {
    let mut findings = rank(store, request)?;
    hit::check_files(&mut findings.hits, store.env, request.folder);
    hit::add_ways_back(&mut findings.hits, store.env, request.folder);
    Ok(findings)
}

fn rank(store: &Store<'_>, request: &Request<'_>) -> Result<Findings> {
    let Request { text, flags, .. } = *request;
    let now = store.env.now;
    let names = BTreeSet::from_iter(store.memories().iter().filter_map(|it| it.project.as_deref()));
    let query = Query::read(text, flags, &Vec::from_iter(names), now)?;
    let is_timeline = timeline::is_asked_for(&query);
    let visible = &Visibility::new(store.env, request)?;
    let search = Search { store, visible };
    if flags.kind.is_some() || (query.terms.is_empty() && !is_timeline && !query.lists_decisions())
    {
        return search.with_fallbacks(&query, None);
    }
    with_index(store.env, request, &|index, is_complete| {
        let passages = PassageSearch { index, visible };
        let findings = if is_timeline {
            search.timeline(&query, passages)?
        } else if query.lists_decisions() {
            search.decisions(&query, passages)?
        } else {
            search.with_fallbacks(&query, Some(passages))?
        };
        Ok(Findings { is_incomplete: !is_complete, ..findings })
    })
}

/// Brings the index up to date, so that the next prompt can recall from it.
pub fn catch_up(env: &Environment, folder: &Path, progress: &dyn Fn(usize, usize)) -> Result<()> {
    let flags = Filters::default();
    with_index(env, &Request { progress, ..Request::new(folder, "", &flags, 0) }, &|_, _| Ok(()))
}

/// Gives `read` the index, as fresh as it can be made, and tells it whether that is complete. An
/// index that is damaged is built again.
pub fn with_index<T>(
    env: &Environment,
    request: &Request<'_>,
    read: &dyn Fn(&Index, bool) -> Result<T>,
) -> Result<T> {
    let is_on = Config::load(env).is_ok_and(|config| config.is_on_in(request.folder));
    let attempt = || {
        let may_write = is_on && env.data_dir().is_dir() && !store::is_read_only(&env.data_dir());
        let index = if may_write {
            Index::to_write(env, BUSY_TIMEOUT)?
        } else {
            Index::to_read(env, BUSY_TIMEOUT).ok().flatten().map_or_else(Index::temporary, Ok)?
        };
        let mut is_complete = true;
        if may_write || index.is_temporary() {
            let refresh = Refresh::new(&index, env, Instant::now() + request.indexing_timeout);
            is_complete = match refresh.for_search(request.folder, request.progress) {
                Err(error) if cache::is_busy(&error) => false,
                other => other?,
            };
        }
        index.begin_reading()?;
        read(&index, is_complete)
    };
    let outcome = match attempt() {
        Err(error) if cache::discard_if_damaged(env, &error) => attempt(),
        outcome => outcome,
    };
    match outcome {
        Err(error) if error.is::<rusqlite::Error>() => {
            bail!(tr_error!(
                "cannot use {}: {error}; try again, or delete it",
                "无法使用 {}：{error}；请重试，或删除它",
                cache::path(env).display()
            ))
        }
        outcome => outcome,
    }
}

struct Search<'a> {
    store: &'a Store<'a>,
    visible: &'a Visibility<'a>,
}

impl Search<'_> {
    /// Falls back on the literal query, since words that seem to name a type, a project or a time
    /// may be part of the topic, as in "api keys".
    fn with_fallbacks(&self, query: &Query, passages: Option<PassageSearch>) -> Result<Findings> {
        let Request { text, flags, limit, .. } = *self.visible.request;
        let is_guessed = !query.terms.is_empty()
            && (query.filters.kind != flags.kind
                || query.filters.project.is_some() != flags.project.is_some());
        let period = query.filters.period;
        let literal = Query::literal(text, &Filters { period, ..flags.clone() });
        let memories = self.store.memories();
        let is_quoted = || memories.iter().any(|it| fold(&it.content).contains(&literal.topic));
        let mut findings = Findings::default();
        if !(is_guessed && is_quoted()) {
            findings = self.run(query, passages, limit)?;
        }
        let is_empty = |findings: &Findings| findings.hits.is_empty() && !findings.is_stale;
        if is_guessed && is_empty(&findings) {
            findings = self.run(&literal, passages, limit)?;
        }
        // "Last week" may also be what a passage says.
        if !query.terms.is_empty() && period != flags.period && is_empty(&findings) {
            findings = self.run(&Query::literal(text, flags), passages, limit)?;
        }
        Ok(findings)
    }

    /// Returns the sessions of the time that `query` names, and then the memories of that time.
    fn timeline(&self, query: &Query, passages: PassageSearch) -> Result<Findings> {
        let sessions = timeline::hits(&passages, query, self.visible.request.limit)?;
        let limit = self.visible.request.limit - sessions.len();
        let mut findings = self.run(&Query::literal("", &query.filters), None, limit)?;
        findings.hits.splice(..0, sessions);
        Ok(findings)
    }

    /// Returns the decisions of both the memories and the sessions' notes, the latest first.
    fn decisions(&self, query: &Query, passages: PassageSearch) -> Result<Findings> {
        let PassageSearch { index, visible } = passages;
        let limit = visible.request.limit;
        let mut projects = index.projects()?;
        let named = query.filters.project.as_ref();
        projects.retain(|it| visible.has_project(it) && named.is_none_or(|named| it.is(named)));
        let is_visible = |origin: &Origin| visible.has_origin(index, origin);
        let noted =
            timeline::decisions(index, &projects, &is_visible, query.filters.period, limit)?;
        let mut findings = self.run(query, None, limit)?;
        findings.hits.extend(noted);
        findings.hits.sort_by_key(|hit| (!hit.is_current(), Reverse(hit.timestamp)));
        findings.hits.truncate(limit);
        Ok(findings)
    }

    /// Puts memories and passages in one order, by how much of the query each answers.
    fn run(&self, query: &Query, passages: Option<PassageSearch>, max: usize) -> Result<Findings> {
        let Self { store, visible } = *self;
        let mut ranked = memories::rank(store.memories(), query, &visible.here);
        ranked.retain(|ranked| visible.has_memory(ranked.memory));
        let has_good = ranked.first().is_some_and(|ranked| ranked.coverage >= GOOD_COVERAGE);
        if ranked.iter().take(max).any(|ranked| store.is_stale(ranked.memory))
            || (!has_good && store.has_stale())
        {
            return Ok(Findings { is_stale: true, ..Findings::default() });
        }
        let mut seen = SeenTexts::default();
        let mut scored = Vec::new();
        let mut score = f32::MAX;
        for memories::Ranked { memory, coverage, has_half } in ranked.iter().take(max) {
            let weight = if memory.is_active() { Role::Memory.weight() } else { 1.0 };
            // A word that no memory has weighs most, so the best memory's coverage may be low.
            let leads = scored.is_empty()
                && *has_half
                && memory.is_active()
                && memory.applies_to(&visible.here);
            // No memory scores above the one before it, so the memories keep their own order.
            score = score.min(if leads { weight } else { coverage * weight });
            seen.insert(&memory.text());
            scored.push((score, Hit::of_memory(store, memory, &query.terms)));
        }
        if let Some(passages) = passages {
            for index in visible.request.unstored.into_iter().chain([passages.index]) {
                scored.extend(PassageSearch { index, ..passages }.hits(query, max, &mut seen)?);
            }
        }
        scored.sort_by(|one, other| other.0.total_cmp(&one.0));
        let hits = scored.into_iter().take(max).map(|(_, hit)| hit).collect();
        let topic = query.topic.clone();
        Ok(Findings { topic, hits, memory_count: ranked.len(), ..Findings::default() })
    }
}
