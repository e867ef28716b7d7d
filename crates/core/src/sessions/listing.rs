//! `handoff sessions` lists the sessions that our hooks saw, and those that only their agents have.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use handoff_agents::catalog::{self, Agents, Listed};
use handoff_base::cache::{Computed, Memo, Stamp};
use handoff_base::{Environment, Timestamp, git, parallel};
use handoff_session::glance::Glance;
use handoff_session::{Ending, list};

use super::history::History;
use super::{Scope, SessionInfo, history};
use crate::handover::saved::last_event;
use crate::sessions::wording::{Listing, Row, Status};

const MIN_SHORT_ID: usize = 8;
const GLANCES: Memo<Glance> = Memo::new("glances");

pub struct Selection<'a> {
    pub project: &'a Path,
    pub is_every_repository: bool,
    pub since: Option<Timestamp>,
}

/// This says where a session is known from.
pub(crate) enum Known {
    Stored(SessionInfo),
    /// It is in its agent's history, and may have been imported from there.
    Listed(Listed, Option<SessionInfo>),
}

/// Returns the sessions, the newest first.
pub fn list(env: &Environment, selection: &Selection<'_>, deadline: Instant) -> Result<Listing> {
    let history = History::new(env, selection.project)?;
    let (mut known, ids) = known(env, &history, selection.is_every_repository);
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

/// Returns the sessions, the latest to change first, and every id that `resume` would weigh against theirs.
pub(crate) fn known(
    env: &Environment,
    history: &History<'_>,
    is_every_repository: bool,
) -> (Vec<Known>, BTreeSet<String>) {
    let (listed, scope) = if is_every_repository {
        (history.everywhere(), Scope::Everywhere)
    } else {
        (history.of_repository(Agents::All), Scope::RepositoryPaths)
    };
    let ids: BTreeSet<String> =
        list::ids(env).into_iter().chain(listed.iter().map(|it| it.id.clone())).collect();
    let stored = super::list(env, &history.project, scope).into_iter();
    let mut stored: HashMap<String, SessionInfo> =
        stored.map(|info| (info.id.clone(), info)).collect();
    let is_wanted =
        |info: &SessionInfo| is_every_repository || info.location.was_in(&history.repository);
    let mut known = Vec::new();
    for listed in listed {
        match stored.remove(&listed.id).or_else(|| SessionInfo::read(env, &listed.id)) {
            Some(info) if !is_wanted(&info) => {}
            Some(info) if !info.is_imported => known.push(Known::Stored(info)),
            None if history.is_purged(&listed.id) => {}
            info => known.push(Known::Listed(listed, info)),
        }
    }
    known.extend(stored.into_values().filter(is_wanted).map(Known::Stored));
    known.retain(|it| history.may_show(it.project()));
    known.sort_by_cached_key(|it| (std::cmp::Reverse(it.changed()), it.id().to_owned()));
    (known, ids)
}

/// Returns a row for each of `known`, or `None` for one in which nothing was said or done.
pub(crate) fn rows(
    known: &[Known],
    history: &History<'_>,
    deadline: Instant,
) -> Vec<Result<Option<Row>>> {
    let env = history.env;
    // Nothing is cached of a session that is not stored here.
    let (stored, others): (Vec<&Known>, Vec<&Known>) =
        known.iter().partition(|it| it.info().is_some());
    let glance = |known: &&Known| known.glance(history, deadline);
    let mut cached =
        GLANCES.get_or_compute(env, &stored, |it| it.cache_key(env), glance).into_iter();
    let mut read =
        parallel::map(&others, |known| glance(known).map(|computed| computed.value)).into_iter();
    let mut worktrees = HashMap::new();
    let rows = known.iter().filter_map(|known| {
        let glance = if known.info().is_some() { cached.next()? } else { read.next()? };
        let project = known.project();
        let worktree = *worktrees.entry(project).or_insert_with(|| {
            let top = history.worktrees.of(project).or_else(|| git::top_level(project));
            top.filter(|top| project.is_dir() && *top != env.real_home()).unwrap_or(project)
        });
        Some(glance.map(|glance| known.row(env, glance, worktree)))
    });
    rows.collect()
}

impl Known {
    fn id(&self) -> &str {
        match self {
            Self::Stored(info) => &info.id,
            Self::Listed(listed, _) => &listed.id,
        }
    }

    fn info(&self) -> Option<&SessionInfo> {
        match self {
            Self::Stored(info) => Some(info),
            Self::Listed(_, info) => info.as_ref(),
        }
    }

    fn project(&self) -> &Path {
        match self {
            Self::Stored(info) => &info.location.project,
            Self::Listed(listed, _) => &listed.project,
        }
    }

    /// Nothing in the session is later than this.
    fn changed(&self) -> Timestamp {
        match self {
            Self::Stored(info) => info.last_worked(),
            Self::Listed(listed, _) => listed.changed,
        }
    }

    fn cache_key(&self, env: &Environment) -> (&str, Stamp) {
        let stamp = self.info().map(|info| info.cache_key(env).1).unwrap_or_default();
        match self {
            Self::Stored(info) => (&info.id, stamp),
            Self::Listed(listed, _) => (
                &listed.id,
                stamp
                    .with(listed.changed.to_le_bytes())
                    .with(listed.transcript.as_os_str().as_encoded_bytes()),
            ),
        }
    }

    fn row(&self, env: &Environment, glance: Glance, worktree: &Path) -> Option<Row> {
        let (host, ending) = match self {
            _ if !glance.has_begun => return None,
            Self::Stored(info) => (handoff_agents::named(&info.agent), info.ending(env)),
            Self::Listed(listed, _) => (listed.host, Ending::Unknown),
        };
        Some(Row {
            id: self.id().to_owned(),
            short_id: String::new(),
            agent: host.agent(),
            agent_title: host.title(),
            branch: glance.branch,
            worktree: worktree.to_string_lossy().into_owned(),
            subject: glance.subject.unwrap_or_default(),
            timestamp: glance.last_event.map_or(self.changed(), |at| at.min(self.changed())),
            status: Status::of(ending, glance.usage_limit.is_some()),
            usage_limit: glance.usage_limit,
        })
    }

    fn glance(&self, history: &History<'_>, deadline: Instant) -> Result<Computed<Glance>> {
        let session = self.info().and_then(|info| info.open(history.env));
        if let Self::Listed(listed, _) = self
            && !session.as_ref().is_some_and(|session| history::has_all_of(session, listed))
        {
            // A transcript still has the words that were forgotten, so nothing of it is kept.
            return Ok(Computed {
                value: history.glance_with_subject(listed)?,
                may_be_kept: false,
            });
        }
        let Some(session) = session else { return Ok(Glance::default().into()) };
        let record = super::read(&session, deadline)?;
        let last_event = match self {
            // A transcript of Claude Code also dates what the record has no step for, such as a summary.
            Self::Listed(listed, _) if !catalog::is_other(listed.host.agent()) => {
                history::glance_at(listed)?.last_event
            }
            _ if session.state.is_imported => last_event(&record),
            _ => None,
        };
        let may_be_kept = !record.is_incomplete;
        let value = Glance {
            subject: record.subject(),
            has_begun: !record.is_empty(),
            last_event,
            usage_limit: record.usage_limit,
            branch: record.branch.or(record.git.map(|git| git.branch)),
            ..Glance::default()
        };
        Ok(Computed { value, may_be_kept })
    }
}

/// Returns the shortest prefix that no other id has. Ids that hold the time share a long one.
fn short_id(id: &str, all: &BTreeSet<String>) -> String {
    use std::ops::Bound::{Excluded, Unbounded};
    let before = all.range::<str, _>((Unbounded, Excluded(id))).next_back();
    let after = all.range::<str, _>((Excluded(id), Unbounded)).next();
    let shared = |other: &String| id.chars().zip(other.chars()).take_while(|(a, b)| a == b).count();
    let needed = before.into_iter().chain(after).map(shared).max().unwrap_or(0) + 1;
    id.chars().take(needed.max(MIN_SHORT_ID)).collect()
}
