//! A `Memo` is a table of results that would be slow to work out again.
//!
//! A memo only ever saves time. Where the cache is missing, busy, damaged or read-only, the result
//! is worked out from the files, and no error is reported.

use std::marker::PhantomData;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Cache, READ_TIMEOUT, Stamp, params};
use crate::{Environment, parallel};

/// The rows of these tables are named by a session's id, and are removed with that session.
pub(super) const SESSION_TABLES: [&str; 6] =
    ["dead_ends", "glances", "instructions", "edited_files", "audits", "transcripts"];

/// This is a value that has just been worked out.
pub struct Computed<T> {
    pub value: T,
    /// It is false for one from an unfinished reading, or with words that must not be stored.
    pub may_be_kept: bool,
}

impl<T> From<T> for Computed<T> {
    fn from(value: T) -> Self {
        Self { value, may_be_kept: true }
    }
}

pub struct Memo<T> {
    table: &'static str,
    value: PhantomData<T>,
}

impl<T: Serialize + DeserializeOwned + Send> Memo<T> {
    /// `table` is one of those in `tables.sql`. Values are stored by postcard, so `T` may skip no field.
    pub const fn new(table: &'static str) -> Self {
        Self { table, value: PhantomData }
    }

    /// Returns a value for each item, from the cache or else from `compute`, and stores the new ones.
    /// `key` gives an item's id and its present stamp. It is asked again before a value is stored, so
    /// that no text is stored that was purged or forgotten meanwhile.
    pub fn get_or_compute<I: Sync>(
        &self,
        env: &Environment,
        items: &[I],
        key: impl Fn(&I) -> (&str, Stamp),
        compute: impl Fn(&I) -> Result<Computed<T>> + Sync,
    ) -> Vec<Result<T>> {
        let keys: Vec<(&str, Stamp)> = items.iter().map(&key).collect();
        let mut values: Vec<Option<Result<T>>> =
            self.get(env, &keys).into_iter().map(|it| it.map(Ok)).collect();
        let missing: Vec<usize> =
            (0..items.len()).filter(|index| values[*index].is_none()).collect();
        let computed = parallel::map(&missing, |index| compute(&items[*index]));
        let mut new = Vec::new();
        for (index, computed) in missing.iter().zip(&computed) {
            if let Ok(Computed { value, may_be_kept: true }) = computed {
                new.push((*index, value));
            }
        }
        if !new.is_empty() {
            let unchanged =
                new.into_iter().filter(|(index, _)| key(&items[*index]) == keys[*index]);
            self.put(env, unchanged.map(|(index, value)| (keys[index], value)));
        }
        for (index, value) in missing.into_iter().zip(computed) {
            values[index] = Some(value.map(|computed| computed.value));
        }
        values.into_iter().flatten().collect()
    }

    /// Returns the value for each id, if it was stored with that stamp.
    pub fn get(&self, env: &Environment, keys: &[(&str, Stamp)]) -> Vec<Option<T>> {
        let mut values: Vec<Option<T>> = keys.iter().map(|_| None).collect();
        let mut take =
            |index: usize, bytes: &[u8]| values[index] = postcard::from_bytes(bytes).ok();
        if !keys.is_empty() {
            _ = read(env, self.table, keys, &mut take);
        }
        values
    }

    /// `rows` are read once the cache is locked.
    pub fn put<'a>(&self, env: &Environment, rows: impl Iterator<Item = ((&'a str, Stamp), &'a T)>)
    where
        T: 'a,
    {
        let mut encoded =
            rows.filter_map(|(key, value)| Some((key, postcard::to_stdvec(value).ok()?)));
        if let Err(error) = write(env, self.table, &mut encoded) {
            super::discard_if_damaged(env, &error);
        }
    }
}

fn read(
    env: &Environment,
    table: &str,
    keys: &[(&str, Stamp)],
    take: &mut dyn FnMut(usize, &[u8]),
) -> Result<()> {
    let Some(cache) = Cache::open(env, READ_TIMEOUT)? else { return Ok(()) };
    let query = format!("select value from {table} where id = ? and stamp = ?");
    cache.read(|| {
        for (index, (id, stamp)) in keys.iter().enumerate() {
            cache.rows(&query, params![id, stamp], |row| {
                take(index, row.get_ref(0)?.as_blob()?);
                Ok(())
            })?;
        }
        Ok(())
    })
}

fn write(
    env: &Environment,
    table: &str,
    rows: &mut dyn Iterator<Item = ((&str, Stamp), Vec<u8>)>,
) -> Result<()> {
    let cache = Cache::open_to_speed_up(env, Duration::ZERO)?;
    let statement = format!("insert or replace into {table} values (?, ?, ?)");
    cache.write(|| {
        for ((id, stamp), value) in rows {
            cache.run(&statement, params![id, stamp, value])?;
        }
        Ok(())
    })
}
