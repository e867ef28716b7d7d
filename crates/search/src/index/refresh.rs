//! Brings the index up to date with the sessions, the files and the memories.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use anyhow::Result;
use handoff_base::cache::{Stamp, params};
use handoff_base::store::problems;
use handoff_base::{Environment, cache, store};
use handoff_session::{Session, list};

use super::Index;

/// A transaction lasts no longer, so that other processes get their turn.
const MAX_TRANSACTION_TIME: Duration = Duration::from_millis(400);
/// The pause between two transactions is longer than a waiting process sleeps between its attempts.
const PAUSE: Duration = Duration::from_millis(3);
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);
const IDLE_TIME: Duration = Duration::from_millis(50);
const MAX_IMPORT_TIME: Duration = Duration::from_secs(86_400);
/// After so many sessions at once, FTS5's pieces are merged, which makes every search quicker.
const MANY_SESSIONS: usize = 200;

/// A `Refresh` is one pass over what may have changed.
pub struct Refresh<'a> {
    pub(super) index: &'a Index,
    pub(super) env: &'a Environment,
    pub(super) deadline: Instant,
    transaction_began: Cell<Option<Instant>>,
}

/// Indexes for as long as a hook can spare: its own session first, and then whatever else waits.
pub fn in_hook(env: &Environment, current: Option<&str>, project: &Path, time: Duration) {
    if !list::folder(env).is_dir() && !env.memory_dir().is_dir() {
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
    if let Some(error) = refresh().err().filter(|error| !cache::is_busy(error)) {
        cache::discard_if_damaged(env, &error);
        problems::log(env, &error.context("cannot bring the search index up to date"));
    }
}

/// Indexes each session as its id arrives, until there are no more. Whatever fails here is left for
/// the next search, which reports it.
pub fn add_sessions(env: &Environment, ids: Receiver<String>) {
    let add_all = || -> Result<()> {
        let Ok(first) = ids.recv() else { return Ok(()) };
        let index = Index::to_write(env, BUSY_TIMEOUT)?;
        let refresh = Refresh::new(&index, env, Instant::now() + MAX_IMPORT_TIME);
        let mut next = Ok(first);
        let mut count = 0;
        while let Ok(id) = next {
            refresh.session(&id, Session::find(env, &id)?.as_ref())?;
            count += 1;
            // Other processes must not wait while the next session is still being read.
            next = match ids.recv_timeout(IDLE_TIME) {
                Ok(id) => Ok(id),
                Err(_) => refresh.commit().map(|()| ids.recv())?,
            };
        }
        refresh.optimize_after(count)?;
        refresh.commit()
    };
    _ = add_all();
}

impl<'a> Refresh<'a> {
    pub fn new(index: &'a Index, env: &'a Environment, deadline: Instant) -> Self {
        Self { index, env, deadline, transaction_began: Cell::new(None) }
    }

    /// Indexes everything that a search in `project` covers. Returns false if time ran out. `progress` is
    /// told how many sessions are done, and of how many.
    pub fn for_search(&self, project: &Path, progress: &dyn Fn(usize, usize)) -> Result<bool> {
        if !self.index.is_temporary() {
            list::follow_rename(self.env, project);
        }
        self.documents(project, true)?;
        let (count, is_complete) = self.sessions(None, progress)?;
        if count > 0 {
            self.documents(project, true)?;
        }
        if is_complete {
            self.memories()?;
            self.optimize_after(count)?;
        }
        self.commit().map(|()| is_complete)
    }

    fn optimize_after(&self, new_sessions: usize) -> Result<()> {
        if new_sessions >= MANY_SESSIONS {
            self.begin()?;
            self.index.run("insert into tokens (tokens) values ('optimize')", [])?;
        }
        Ok(())
    }

    /// Returns how many sessions were new or changed, and whether that was all.
    fn sessions(
        &self,
        first: Option<&str>,
        progress: &dyn Fn(usize, usize),
    ) -> Result<(usize, bool)> {
        self.commit()?;
        let active = list::refresh(self.env, self.index)?;
        let query = "select id, stamp from unindexed";
        let waiting = self.index.rows(query, [], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let active = active.into_iter().map(|id| (id, None));
        let due: BTreeMap<String, Option<Stamp>> = active.chain(waiting).collect();
        let mut due = Vec::from_iter(due);
        // A hook has time for few, and the latest matter most.
        due.sort_by_cached_key(|(id, _)| {
            let used = store::modified(&list::folder(self.env).join(id)).unwrap_or_default();
            (Some(id.as_str()) != first, if first.is_some() { -used } else { used })
        });
        let mut changed = 0;
        let mut complete = 0;
        for (number, (id, stamp)) in due.iter().enumerate() {
            if number > 0 && !self.has_time() {
                break;
            }
            progress(number, due.len());
            let session = Session::find(self.env, id).ok().flatten();
            let outcome = self.session(id, session.as_ref())?;
            changed += usize::from(outcome.has_changed);
            complete += usize::from(outcome.is_complete);
            if let (true, Some(stamp)) = (outcome.is_complete, stamp) {
                self.begin()?;
                self.index
                    .run("delete from unindexed where id = ? and stamp = ?", params![id, stamp])?;
            }
        }
        self.commit()?;
        Ok((changed, complete == due.len()))
    }

    pub(super) fn has_time(&self) -> bool {
        Instant::now() < self.deadline
    }

    /// Takes the right to write, unless it has that. What was read before may have changed since.
    pub(super) fn begin(&self) -> Result<()> {
        if self.transaction_began.get().is_some_and(|it| it.elapsed() > MAX_TRANSACTION_TIME) {
            self.commit()?;
            std::thread::sleep(PAUSE);
        }
        if self.transaction_began.get().is_none() {
            self.index.begin_writing()?;
            self.transaction_began.set(Some(Instant::now()));
        }
        Ok(())
    }

    pub(super) fn commit(&self) -> Result<()> {
        if self.transaction_began.take().is_some() {
            self.index.run_all("commit")?;
        }
        Ok(())
    }
}

impl Drop for Refresh<'_> {
    fn drop(&mut self) {
        self.index.roll_back();
    }
}
