//! Finds the sessions that are known not to have a text, so that they need not be read.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;
use handoff_base::Environment;
use handoff_session::list;

use super::Index;
use super::key::Key;
use super::reading::Kind;
use crate::analysis;

/// Returns the ids of the sessions that are wholly indexed and lack the longest word of `text`. If the
/// index cannot say, there are none.
pub fn sessions_without(env: &Environment, text: &str) -> HashSet<String> {
    let known = || -> Result<Option<HashSet<String>>> {
        let token = analysis::tokens_of(text).into_iter().max_by_key(String::len);
        let index = Index::to_read(env, Duration::ZERO)?;
        let Some((token, index)) = token.zip(index) else { return Ok(None) };
        let mut stored = String::new();
        analysis::push_stored(&mut stored, &token);
        let mut holders = HashSet::new();
        for range in &Key::ALL {
            let keys = index.matching(&format!("\"{stored}\""), range, u32::MAX)?;
            holders.extend(keys.into_iter().map(Key::origin));
        }
        let active = list::refresh(env, &index)?;
        let waiting = index.rows("select id from unindexed", [], |row| row.get(0))?;
        let marked: HashSet<String> = active.into_iter().chain(waiting).collect();
        let mut sessions = index.origins_of_kind(Kind::Session)?;
        sessions
            .retain(|session| !holders.contains(&session.id) && !marked.contains(&session.name));
        Ok(Some(sessions.into_iter().map(|session| session.name).collect()))
    };
    known().ok().flatten().unwrap_or_default()
}
