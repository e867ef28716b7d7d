//! Bringing the index up to date with the sessions, the files and the memories.

use std::cell::Cell;
use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use handoff_base::store::problems;
use handoff_base::{Environment, store};
use handoff_session::{Session, changed, relocation};

use super::writing::stamp_of;
use super::{Access, Index};

/// A transaction is no longer, so that other processes get their turn.
const LONGEST_TRANSACTION: Duration = Duration::from_millis(400);
/// After so many sessions at once, FTS5's pieces are merged, which makes every search quicker.
const MANY_SESSIONS: usize = 200;
/// A session that is open and was used within this time may add calls without a word to us.
const LIVE_SECONDS: i64 = 86_400;

/// One pass over what may have changed.
pub struct Refresh<'a> {
    pub(super) index: &'a Index,
    pub(super) env: &'a Environment,
    pub(super) deadline: Instant,
    transaction_began: Cell<Option<Instant>>,
}

/// What a hook can spare: its own session first, and then whatever else waits.
pub fn in_hook(env: &Environment, current: Option<&str>, project: &Path, time: Duration) {
    if !changed::sessions_folder(env).is_dir() && !env.memory_dir().is_dir() {
        return;
    }
    let refresh = || -> Result<()> {
        let index = Index::to_write(env, time)?;
        let refresh = Refresh::new(&index, env, Instant::now() + time);
        refresh.sessions(current, &|_, _| {})?;
        refresh.memories()?;
        refresh.documents(project, false)?;
        refresh.commit()
    };
    if let Some(error) = refresh().err().filter(|error| !super::is_busy(error)) {
        super::discard_if_damaged(env, &error);
        problems::log(env, &error.context("cannot bring the search index up to date"));
    }
}

/// It changes when a session is added or removed.
pub(super) fn listing(env: &Environment) -> String {
    stamp_of([changed::sessions_folder(env).as_path()])
}

impl<'a> Refresh<'a> {
    pub fn new(index: &'a Index, env: &'a Environment, deadline: Instant) -> Self {
        Self { index, env, deadline, transaction_began: Cell::new(None) }
    }

    /// Everything that a search in `project` covers. Returns false if time ran out. `advanced` is
    /// told how many sessions are done, and of how many.
    pub fn for_search(&self, project: &Path, advanced: &dyn Fn(usize, usize)) -> Result<bool> {
        if self.index.access == Access::ReadOnly {
            return Ok(true);
        }
        self.index.database.execute_batch("pragma cache_size = -32000")?;
        self.follow_rename(project)?;
        self.documents(project, true)?;
        let (count, is_complete) = self.sessions(None, advanced)?;
        if count > 0 {
            self.documents(project, true)?;
        }
        if count >= MANY_SESSIONS && is_complete {
            self.begin()?;
            self.index.run("insert into tokens (tokens) values ('optimize')", [])?;
        }
        self.commit().map(|()| is_complete)
    }

    /// The first search in a folder looks for sessions that worked in it under another name.
    fn follow_rename(&self, project: &Path) -> Result<()> {
        let name = format!("folder {}", project.display());
        let mark = relocation::folder_mark(project).unwrap_or_default();
        if self.index.access == Access::Writable && self.index.stamp(&name)? != mark {
            Session::all_seen_from(self.env, project)?;
            self.begin()?;
            self.index.set_stamp(&name, &mark)?;
        }
        Ok(())
    }

    /// Returns how many sessions were new or changed, and whether that was all.
    fn sessions(
        &self,
        first: Option<&str>,
        advanced: &dyn Fn(usize, usize),
    ) -> Result<(usize, bool)> {
        let listing = listing(self.env);
        let is_listed = self.index.stamp("sessions")? == listing;
        let mut ids = BTreeSet::from_iter(changed::marked(self.env));
        if !is_listed {
            let known = HashSet::from_iter(self.index.of_sessions("name")?);
            ids.extend(known.symmetric_difference(&changed::all_ids(self.env)).cloned());
        }
        let mut ids = Vec::from_iter(ids);
        // A hook has time for few, and the latest matter most.
        ids.sort_by_cached_key(|id| {
            let used = store::modified(&changed::sessions_folder(self.env).join(id));
            (
                Some(id.as_str()) != first,
                used.map(|used| if first.is_some() { -used } else { used }),
            )
        });
        let (mut count, mut done) = (0, Vec::new());
        for (number, id) in ids.iter().enumerate() {
            if number > 0 && !self.has_time() {
                break;
            }
            advanced(number, ids.len());
            let session = Session::find(self.env, id).ok().flatten();
            let is_live = |it: &Session<'_>| {
                !it.state.is_closed && self.env.is_recent(it.last_used(), LIVE_SECONDS)
            };
            let is_settled = !session.as_ref().is_some_and(is_live);
            if is_settled && self.index.access == Access::Writable {
                changed::take_mark(self.env, id);
            }
            let outcome = self.session(id, session.as_ref())?;
            count += usize::from(outcome.has_changed);
            done.extend(outcome.is_complete.then_some((id, is_settled)));
            if !outcome.is_complete {
                changed::mark(self.env, id);
            }
        }
        let is_complete = done.len() == ids.len();
        if is_complete && !is_listed {
            self.begin()?;
            self.index.set_stamp("sessions", &listing)?;
        }
        self.commit()?;
        for (id, _) in done.iter().filter(|it| it.1 && self.index.access == Access::Writable) {
            changed::clear_taken_mark(self.env, id);
        }
        Ok((count, is_complete))
    }

    pub(super) fn has_time(&self) -> bool {
        Instant::now() < self.deadline
    }

    /// Takes the right to write, unless it has that. What was read before may have changed since.
    pub(super) fn begin(&self) -> Result<()> {
        if self.transaction_began.get().is_some_and(|it| it.elapsed() > LONGEST_TRANSACTION) {
            self.commit()?;
        }
        if self.transaction_began.get().is_none() {
            self.index.database.execute_batch("begin immediate")?;
            self.transaction_began.set(Some(Instant::now()));
        }
        Ok(())
    }

    pub(super) fn commit(&self) -> Result<()> {
        if self.transaction_began.take().is_some() {
            self.index.database.execute_batch("commit")?;
        }
        Ok(())
    }
}

impl Drop for Refresh<'_> {
    fn drop(&mut self) {
        if !self.index.database.is_autocommit() {
            _ = self.index.database.execute_batch("rollback");
        }
    }
}
