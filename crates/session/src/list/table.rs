//! Keeps the cache's table of sessions in step with their files.
//!
//! Three kinds of session are read again: those with a mark, those that are active, and those
//! whose folders have come or gone. Every other row is trusted.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use anyhow::Result;
use handoff_base::Environment;
use handoff_base::cache::{Access, Cache, Stamp, params};

use super::{Location, SessionInfo, changed};

/// This names the stamp of the folder of sessions, which changes when one is added or removed.
const FOLDER_STAMP: &str = "sessions";
/// The query steps from each location to the next, so its time does not grow with the sessions.
const LOCATIONS: &str = "
    with recursive found (location) as (
        select min(location) from sessions
        union all
        select (select min(location) from sessions where location > found.location)
        from found where location is not null)
    select location from found where location is not null";

/// `Changes` holds what the files say and the table does not.
pub(super) struct Changes {
    /// Each session comes with `None` if it is gone.
    sessions: Vec<(String, Option<SessionInfo>)>,
    /// These have a mark, but their rows are right and they are no longer active.
    needless_marks: Vec<String>,
    folder_stamp: Option<Stamp>,
}

#[derive(PartialEq)]
struct Row {
    location: Vec<u8>,
    is_active: bool,
    info: Vec<u8>,
}

impl Row {
    fn of(env: &Environment, info: Option<&SessionInfo>) -> Result<Option<Self>> {
        let Some(info) = info else { return Ok(None) };
        let location = postcard::to_stdvec(&*info.location)?;
        Ok(Some(Self {
            location,
            is_active: info.is_active(env),
            info: postcard::to_stdvec(info)?,
        }))
    }

    fn stored(cache: &Cache, id: &str) -> Result<Option<Self>> {
        let query = "select location, is_active, info from sessions where id = ?";
        let mut rows = cache.rows(query, [id], |row| {
            Ok(Self { location: row.get(0)?, is_active: row.get(1)?, info: row.get(2)? })
        })?;
        Ok(rows.pop())
    }
}

impl Changes {
    pub fn find(env: &Environment, cache: &Cache) -> Result<Self> {
        let marked = BTreeSet::from_iter(changed::marked(env));
        let mut ids = marked.clone();
        ids.extend(active_ids(cache)?);
        let stamp = Stamp::of_file(&super::folder(env));
        let has_same_folders = cache.stamp(FOLDER_STAMP)? == Some(stamp);
        if !has_same_folders {
            let known = cache.rows("select id from sessions", [], |row| row.get(0))?;
            let known: HashSet<String> = known.into_iter().collect();
            let present: HashSet<String> = super::ids(env).into_iter().collect();
            ids.extend(known.symmetric_difference(&present).cloned());
        }
        let mut changes = Self {
            sessions: Vec::new(),
            needless_marks: Vec::new(),
            folder_stamp: if has_same_folders { None } else { Some(stamp) },
        };
        for id in ids {
            let info = SessionInfo::read(env, &id);
            if Row::of(env, info.as_ref())? != Row::stored(cache, &id)? {
                changes.sessions.push((id, info));
            } else if marked.contains(&id) && info.is_none_or(|info| !info.is_active(env)) {
                changes.needless_marks.push(id);
            }
        }
        Ok(changes)
    }

    /// Returns the sessions at the locations that are wanted, with these changes laid over the table.
    pub fn select(
        &self,
        cache: &Cache,
        is_wanted: &dyn Fn(&Location) -> bool,
    ) -> Result<Vec<SessionInfo>> {
        let changed: HashSet<&String> = self.sessions.iter().map(|(id, _)| id).collect();
        let mut found = Vec::new();
        for key in cache.rows(LOCATIONS, [], |row| row.get::<_, Vec<u8>>(0))? {
            let cached: Location = postcard::from_bytes(&key)?;
            let location = Arc::new(cached.clone().respelled());
            if !is_wanted(&location) {
                continue;
            }
            let query = "select info from sessions where location = ?";
            for info in cache.decoded(query, [&key])? {
                found.push(SessionInfo::placed_at(info, &location, &cached.project));
            }
        }
        found.retain(|info| !changed.contains(&info.id));
        let fresh = self.sessions.iter().filter_map(|(_, info)| info.as_ref());
        found.extend(fresh.filter(|info| is_wanted(&info.location)).cloned());
        Ok(found)
    }

    pub fn store(&self, env: &Environment, cache: &Cache) -> Result<()> {
        if !self.sessions.is_empty() || self.folder_stamp.is_some() {
            cache.write(|| {
                for (id, info) in &self.sessions {
                    store_row(env, cache, id, info.as_ref())?;
                }
                self.folder_stamp.map_or(Ok(()), |stamp| cache.set_stamp(FOLDER_STAMP, stamp))
            })?;
        }
        if cache.access() != Access::Writable {
            return Ok(());
        }
        let changed =
            self.sessions.iter().filter(|(_, it)| !it.as_ref().is_some_and(|it| it.is_active(env)));
        let settled: Vec<&String> = changed.map(|(id, _)| id).chain(&self.needless_marks).collect();
        // A hook may have changed a session since it was read here, and found its mark still set.
        // So the mark is cleared first, and set again if the row turns out to be stale.
        cache.read(|| {
            for id in settled {
                changed::clear(env, id);
                let now = Row::of(env, SessionInfo::read(env, id).as_ref());
                if now.ok().is_none_or(|now| Row::stored(cache, id).ok() != Some(now)) {
                    changed::mark(env, id);
                }
            }
            Ok(())
        })
    }
}

pub(super) fn active_ids(cache: &Cache) -> Result<Vec<String>> {
    cache.rows("select id from sessions where is_active", [], |row| row.get(0))
}

fn store_row(env: &Environment, cache: &Cache, id: &str, info: Option<&SessionInfo>) -> Result<()> {
    let stamp = info.map(|info| info.stamp).unwrap_or_default();
    cache.run("insert or replace into unindexed values (?, ?)", params![id, stamp])?;
    let Some(Row { location, is_active, info }) = Row::of(env, info)? else {
        cache.run("delete from sessions where id = ?", [id])?;
        return cache.forget(id);
    };
    let row = params![location, id, is_active, info];
    cache.run("insert or replace into sessions values (?, ?, ?, ?)", row).map(drop)
}
