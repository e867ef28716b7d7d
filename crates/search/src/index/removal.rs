//! Takes things out of the index, so that nothing of them is left in its file.
//!
//! A passage's text is overwritten at once. FTS5 only marks its tokens as deleted, because erasing
//! each one takes ten times as long as adding it did. Those tokens are hashes, and go when FTS5's
//! pieces are next merged, which takes time in proportion to the whole index.

use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::Result;
use handoff_base::cache::{Cache, Stamp};
use handoff_base::{Environment, cache, store, tr_error};
use handoff_session::list;

use super::key::{Key, Part};
use super::reading::Kind;
use super::{Index, Origin, Refresh};

const BUSY_TIMEOUT: Duration = Duration::from_secs(30);
/// This is enough for a small index. A large one is merged in the background.
const MERGING_TIME: Duration = Duration::from_millis(20);
/// Taking out more sessions than this one by one is slower than building the index again.
const MAX_REMOVED_SESSIONS: usize = 20;
const PASSAGES_AT_ONCE: i64 = 500;
const PAGES_AT_ONCE: i64 = 64;
/// This names the stamp that is set while deleted tokens wait to be merged away.
const UNMERGED: &str = "unmerged";

/// Takes the sessions or memories with these ids out of the index, before it returns.
pub fn after_removal(env: &Environment, ids: &[&str]) -> Result<()> {
    let remove = || -> Result<()> {
        let index = Index::to_write(env, BUSY_TIMEOUT)?;
        let refresh = Refresh::new(&index, env, Instant::now() + BUSY_TIMEOUT);
        list::refresh(env, &index)?;
        refresh.begin()?;
        refresh.ask_for_merge()?;
        // These name the sessions of another agent, which may be among them.
        index.run("delete from codex_files", [])?;
        for id in ids {
            index.forget(id)?;
            if let Some(origin) = index.origin_named(id)? {
                anyhow::ensure!(
                    refresh.remove_origin(&origin)?,
                    tr_error!("it takes too long", "耗时太长")
                );
            }
            // A session that is still there is indexed again, and a purged one leaves not even its id.
            index.run("delete from unindexed where id = ?", [id])?;
            index.run("insert into unindexed select id, 0 from sessions where id = ?", [id])?;
        }
        refresh.remove_lost_documents()?;
        refresh.commit()?;
        Refresh::new(&index, env, Instant::now() + MERGING_TIME).merge().map(drop)
    };
    cache::remove_old_caches(env)?;
    // The whole file may go, since it is only a cache.
    if cache::path(env).exists() && (ids.len() > MAX_REMOVED_SESSIONS || remove().is_err()) {
        cache::discard(env)?;
    }
    Ok(())
}

/// Returns whether deleted tokens wait for `drop_what_is_gone`.
pub fn needs_merging(env: &Environment) -> bool {
    let index = Cache::open(env, Duration::ZERO).ok().flatten();
    index.is_some_and(|index| index.stamp(UNMERGED).is_ok_and(|stamp| stamp.is_some()))
}

/// Takes out the sessions and logs whose files are gone. Returns false if time ran out.
pub fn drop_what_is_gone(env: &Environment, deadline: Instant) -> Result<bool> {
    cache::remove_old_caches(env)?;
    if !cache::path(env).exists() {
        return Ok(true);
    }
    let timeout = deadline.saturating_duration_since(Instant::now()).min(BUSY_TIMEOUT);
    let drop_all = || -> Result<bool> {
        let index = Index::to_write(env, timeout)?;
        list::refresh(env, &index)?;
        let refresh = Refresh::new(&index, env, deadline);
        for origin in index.origins_of_kind(Kind::Session)? {
            let has_lost_log = origin.progress.calls > 0 && store::size(&origin.log) == 0;
            if (has_lost_log || !origin.exists()) && !refresh.drop_lost(&origin.name)? {
                return refresh.commit().map(|()| false);
            }
        }
        refresh.merge()
    };
    match drop_all() {
        Err(error) if cache::is_busy(&error) => Ok(false),
        Err(error) if cache::discard_if_damaged(env, &error) => Ok(true),
        outcome => outcome,
    }
}

impl Refresh<'_> {
    /// Returns false if time ran out. The origin then stays, so that the next pass finds it.
    pub(super) fn remove_origin(&self, origin: &Origin) -> Result<bool> {
        for part in Part::ALL {
            if !self.clear(origin.key(part, 0).all_of(part))? {
                // If it is wanted after all, it must be read from its start.
                let mut emptied = origin.clone();
                emptied.stamp = None;
                emptied.progress = Default::default();
                return self.index.save_origin(&mut emptied).map(|()| false);
            }
        }
        self.index.run("delete from origins where id = ?", [origin.id])?;
        self.index.run(
            "delete from projects where id = ?1 and id > 0 and passages = 0 \
             and not exists (select 1 from origins where project = ?1)",
            [origin.project],
        )?;
        Ok(true)
    }

    /// Returns false if time ran out. Each call removes some, however late it is.
    pub(super) fn clear(&self, range: Range<Key>) -> Result<bool> {
        loop {
            let query = "select key from passages where key >= ? and key < ? order by key limit ?";
            let bounds = [range.start.0, range.end.0, PASSAGES_AT_ONCE];
            let keys: Vec<Key> = self.index.rows(query, bounds, |row| row.get(0).map(Key))?;
            if keys.is_empty() {
                return Ok(true);
            }
            self.index.delete(&keys)?;
            if keys.len() as i64 == PASSAGES_AT_ONCE && !self.has_time() {
                return Ok(false);
            }
        }
    }

    /// Call this for a removal that must leave no trace. FTS5 merges the rest away in its own time.
    pub(super) fn ask_for_merge(&self) -> Result<()> {
        self.index.set_stamp(UNMERGED, Stamp::default())
    }

    /// Removes a session whose files are gone, or else its calls. Returns false if time ran out.
    fn drop_lost(&self, name: &str) -> Result<bool> {
        self.begin()?;
        let Some(mut origin) = self.index.origin_named(name)? else { return Ok(true) };
        if !origin.exists() {
            self.ask_for_merge()?;
            return Ok(self.remove_origin(&origin)? && self.has_time());
        }
        let is_complete = self.calls(&mut origin)?;
        self.index.save_origin(&mut origin)?;
        Ok(is_complete && self.has_time())
    }

    /// Merges FTS5's pieces into one, if that was asked for. Returns false if time ran out.
    fn merge(&self) -> Result<bool> {
        // A negative number of pages begins a merge of everything, and a positive one goes on with it.
        let mut pages = -PAGES_AT_ONCE;
        while self.index.stamp(UNMERGED)?.is_some() {
            self.begin()?;
            let before = self.index.total_changes()?;
            self.index.run("insert into tokens (tokens, rank) values ('merge', ?)", [pages])?;
            let is_idle = self.index.total_changes()? - before < 2;
            if is_idle && pages < 0 {
                self.index.run("delete from stamps where name = ?", [UNMERGED])?;
            } else if !self.has_time() {
                return self.commit().map(|()| false);
            }
            pages = if is_idle { -PAGES_AT_ONCE } else { PAGES_AT_ONCE };
        }
        self.commit().map(|()| true)
    }
}
