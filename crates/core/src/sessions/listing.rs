//! `handoff sessions`: the sessions that our hooks saw, and those that only their agents have.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;
use handoff_agents::Host;
use handoff_agents::catalog::{Agents, Listed};
use handoff_base::{Environment, Timestamp, git, store};
use handoff_session::glance::Glance;
use handoff_session::{Ending, Session};

use super::history::History;
use crate::handover::saved::last_event;
use crate::sessions::wording::{Listing, Row, Status};

const SHORTEST_ID: usize = 8;
const MAX_THREADS: usize = 8;

pub struct Selection<'a> {
    pub project: &'a Path,
    pub is_every_repository: bool,
    pub since: Option<Timestamp>,
}

/// Where a session is known from.
pub(crate) enum Known<'a> {
    Stored(Box<Session<'a>>),
    Listed(Listed),
}

/// The newest first.
pub fn list(env: &Environment, selection: &Selection<'_>, deadline: Instant) -> Result<Listing> {
    let history = History::new(env, selection.project)?;
    let (mut known, ids) = known(env, &history, selection.is_every_repository)?;
    known.retain(|it| selection.since.is_none_or(|since| it.changed() >= since));
    let mut listing = Listing::default();
    for outcome in rows(&known, &history, deadline) {
        match outcome {
            Ok(Some(row)) if selection.since.is_none_or(|since| row.timestamp >= since) => {
                listing.rows.push(Row { short_id: short_id(&row.id, &ids), ..row });
            }
            Ok(_) => {}
            Err(error) => listing.faults.push(format!("{error:#}")),
        }
    }
    listing.rows.sort_by_key(|row| std::cmp::Reverse(row.timestamp));
    Ok(listing)
}

/// The latest to change first. Also returns every id that `resume` would weigh against theirs.
pub(crate) fn known<'a>(
    env: &'a Environment,
    history: &History<'a>,
    is_every_repository: bool,
) -> Result<(Vec<Known<'a>>, BTreeSet<String>)> {
    let listed = match is_every_repository {
        true => history.everywhere(),
        false => history.of_repository(Agents::All),
    };
    let mut listed: HashMap<_, _> = listed.into_iter().map(|it| (it.id.clone(), it)).collect();
    let stored = Session::all_seen_from(env, &history.project)?;
    let ids = stored.iter().map(|it| &it.id).chain(listed.keys()).cloned().collect();
    let mut known = Vec::new();
    for session in stored {
        let is_here = !is_every_repository
            && (listed.contains_key(&session.id)
                || history.worktrees.holds(&session.existing_project()));
        if is_here && !session.worked_in(&history.repository) {
            listed.remove(&session.id);
        } else if session.state.is_imported && listed.contains_key(&session.id) {
            continue;
        } else if is_here || is_every_repository {
            listed.remove(&session.id);
            known.push(Known::Stored(Box::new(session)));
        }
    }
    known.extend(listed.into_values().filter(|it| !history.is_purged(&it.id)).map(Known::Listed));
    known.retain(|it| history.may_show(&it.host_and_project().1));
    known.sort_by_cached_key(|it| (std::cmp::Reverse(it.changed()), it.id().to_owned()));
    Ok((known, ids))
}

/// In the order of `known`.
fn rows(known: &[Known<'_>], history: &History<'_>, deadline: Instant) -> Vec<Result<Option<Row>>> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    std::thread::scope(|scope| {
        let parts = known.chunks(known.len().div_ceil(threads).max(1));
        let read =
            |part: &[Known<'_>]| Vec::from_iter(part.iter().map(|it| it.row(history, deadline)));
        let started = Vec::from_iter(parts.map(|part| scope.spawn(move || read(part))));
        let failed = |_| vec![Err(anyhow::anyhow!("some sessions could not be read"))];
        started.into_iter().flat_map(|thread| thread.join().unwrap_or_else(failed)).collect()
    })
}

impl Known<'_> {
    pub fn id(&self) -> &str {
        match self {
            Self::Stored(session) => &session.id,
            Self::Listed(listed) => &listed.id,
        }
    }

    /// `None` if nothing was said or done in it.
    pub fn row(&self, history: &History<'_>, deadline: Instant) -> Result<Option<Row>> {
        let (host, project) = self.host_and_project();
        let glance = self.glance(history, deadline)?;
        if !glance.has_begun {
            return Ok(None);
        }
        let ending = match self {
            Self::Stored(session) => session.ending(),
            Self::Listed(_) => Ending::Unknown,
        };
        let worktree = history.worktrees.of(&project).or_else(|| git::top_level(&project));
        let worktree = worktree.filter(|top| project.is_dir() && *top != history.home());
        Ok(Some(Row {
            id: self.id().to_owned(),
            short_id: String::new(),
            agent: host.agent(),
            agent_title: host.title(),
            branch: glance.branch,
            worktree: worktree.unwrap_or(&project).to_string_lossy().into_owned(),
            subject: glance.subject.unwrap_or_default(),
            timestamp: glance.last_event.map_or(self.changed(), |at| at.min(self.changed())),
            status: Status::of(ending, glance.usage_limit.is_some()),
            usage_limit: glance.usage_limit,
        }))
    }

    fn glance(&self, history: &History<'_>, deadline: Instant) -> Result<Glance> {
        let session = match self {
            Self::Stored(session) => Session::clone(session),
            Self::Listed(listed) => match history.stored(listed) {
                Some(session) if history.is_current(listed) => session,
                _ => return history.glance_with_subject(listed),
            },
        };
        let record = handoff_agents::peek_record(&session, deadline)?;
        Ok(Glance {
            subject: record.subject(),
            has_begun: !record.is_empty(),
            last_event: last_event(&record).filter(|_| session.state.is_imported),
            usage_limit: record.usage_limit,
            branch: record.branch.or(record.git.map(|git| git.branch)),
            ..Glance::default()
        })
    }

    fn host_and_project(&self) -> (&'static dyn Host, PathBuf) {
        match self {
            Self::Stored(session) => (handoff_agents::of(session), session.state.project.clone()),
            Self::Listed(listed) => (listed.host, listed.project.clone()),
        }
    }

    /// Nothing in it is later.
    fn changed(&self) -> Timestamp {
        match self {
            Self::Stored(session) => store::modified(&session.state.layers.journal())
                .unwrap_or_else(|| session.last_used()),
            Self::Listed(listed) => listed.changed,
        }
    }
}

/// As much of it as no other id starts with. Those that hold the time share a long start.
fn short_id(id: &str, all: &BTreeSet<String>) -> String {
    use std::ops::Bound::{Excluded, Unbounded};
    let before = all.range::<str, _>((Unbounded, Excluded(id))).next_back();
    let after = all.range::<str, _>((Excluded(id), Unbounded)).next();
    let shared = |other: &String| id.chars().zip(other.chars()).take_while(|(a, b)| a == b).count();
    let needed = before.into_iter().chain(after).map(shared).max().unwrap_or(0) + 1;
    id.chars().take(needed.max(SHORTEST_ID)).collect()
}
