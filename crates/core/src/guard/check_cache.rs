//! Caches every check that may hold in a session, in a file that is quick to read.

use std::time::{Instant, SystemTime};

use anyhow::{Context, Result};
use handoff_base::store;
use handoff_base::store::versioned::Versioned;
use handoff_base::store::{problems, versioned};
use handoff_rules::check;
use handoff_rules::check::{Attempt, CallLocation, Check, Intent};
use handoff_session::Session;
use serde::{Deserialize, Serialize};

use super::active;
use crate::sessions;

/// The lifted checks are included, since a rewind brings those back.
#[derive(Serialize, Deserialize)]
pub struct CheckCache {
    sources: Sources,
    checks: Vec<Check>,
}

/// The cache is stale once these change. They are noted first, so no change can be missed.
#[derive(PartialEq, Serialize, Deserialize)]
struct Sources {
    rule_changes: u64,
    memories: Option<SystemTime>,
}

impl Versioned for CheckCache {
    const VERSION: u32 = 1;
}

impl Sources {
    fn now(session: &Session<'_>) -> Self {
        let index = handoff_memory::store::root(session.env).join("index.json");
        let memories = index.metadata().and_then(|file| file.modified()).ok();
        Self { rule_changes: session.state.rule_changes, memories }
    }
}

impl CheckCache {
    /// Returns `None` if the cache is missing or stale. A damaged one is removed, and fails once.
    pub fn load(session: &Session<'_>) -> Result<Option<Self>> {
        let path = session.checks_file();
        let Some(bytes) = store::read(&path)? else { return Ok(None) };
        let read = serde_json::from_slice::<versioned::Envelope<Self>>(&bytes);
        let cache = read.inspect_err(|_| _ = store::remove(&path)).with_context(|| {
            format!("the rules file {} was damaged, so one call was not checked", path.display())
        })?;
        Ok(Some(cache.data).filter(|cache| cache.sources == Sources::now(session)))
    }

    pub fn rebuild(session: &Session<'_>, deadline: Instant) -> Result<Self> {
        let sources = Sources::now(session);
        let record = sessions::read(session, deadline)?;
        let own = record.conversation.rules.iter().filter(|rule| !rule.is_dropped());
        let own = own.map(|rule| rule.quote.text.clone());
        let kept = active::kept(session.env, &session.state.project)?;
        let texts = own.chain(kept.iter().map(handoff_memory::Memory::text));
        let cache = Self { sources, checks: texts.flat_map(|text| check::read(&text)).collect() };
        problems::or_log(session.env, versioned::save(&session.checks_file(), &cache));
        Ok(cache)
    }

    /// Returns the parsed call if it breaks one of the checks.
    pub fn screen<'a>(&self, intent: &Intent, location: CallLocation<'a>) -> Option<Attempt<'a>> {
        if self.checks.is_empty() {
            return None;
        }
        let attempt = Attempt::new(intent, location);
        self.checks.iter().any(|check| check.breach_in(&attempt).is_some()).then_some(attempt)
    }
}
