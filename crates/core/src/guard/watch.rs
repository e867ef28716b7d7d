//! Every check that may hold in a session, in a file that is quick to read. It is a cache.

use std::time::{Instant, SystemTime};

use anyhow::{Context, Result};
use handoff_base::store;
use handoff_base::store::versioned::Versioned;
use handoff_base::store::{problems, versioned};
use handoff_rules::check;
use handoff_rules::check::{Attempt, CallLocation, Check, Intent};
use handoff_session::Session;
use serde::{Deserialize, Serialize};

use super::held;
use crate::sessions;

/// It has the lifted ones too, since a rewind brings those back.
#[derive(Default, Serialize, Deserialize)]
pub struct Watch {
    sources: Sources,
    checks: Vec<Check>,
}

/// What it was made from. They are noted before they are read, so a change in between is seen.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Sources {
    rule_changes: u64,
    memories: Option<SystemTime>,
}

impl Versioned for Watch {
    const VERSION: u32 = 1;
}

impl Sources {
    fn now(session: &Session<'_>) -> Self {
        let index = handoff_memory::store::root(session.env).join("index.json");
        let memories = index.metadata().and_then(|file| file.modified()).ok();
        Self { rule_changes: session.state.rule_changes, memories }
    }
}

impl Watch {
    /// `None` if it is missing or out of date. A damaged one is removed, and is an error this once.
    pub fn load(session: &Session<'_>) -> Result<Option<Self>> {
        let path = session.checks_file();
        let Some(bytes) = store::read(&path)? else { return Ok(None) };
        let read = serde_json::from_slice::<versioned::Envelope<Self>>(&bytes);
        let watch = read.inspect_err(|_| _ = store::remove(&path)).with_context(|| {
            format!("the rules file {} was damaged, so one call was not checked", path.display())
        })?;
        Ok(Some(watch.data).filter(|watch| watch.sources == Sources::now(session)))
    }

    pub fn renew(session: &Session<'_>, deadline: Instant) -> Result<Self> {
        let sources = Sources::now(session);
        let record = sessions::read(session, deadline)?;
        let own = record.conversation.rules.iter().filter(|rule| !rule.is_dropped());
        let own = own.map(|rule| rule.quote.text.clone());
        let kept = held::kept(session.env, &session.state.project)?;
        let texts = own.chain(kept.iter().map(handoff_memory::Memory::text));
        let watch = Self { sources, checks: texts.flat_map(|text| check::read(&text)).collect() };
        problems::or_log(session.env, versioned::save(&session.checks_file(), &watch));
        Ok(watch)
    }

    /// The call, if it breaks one of the checks.
    pub fn suspect<'a>(&self, intent: &Intent, scene: CallLocation<'a>) -> Option<Attempt<'a>> {
        let attempt = (!self.checks.is_empty()).then(|| Attempt::new(intent, scene))?;
        self.checks.iter().any(|check| check.breach_in(&attempt).is_some()).then_some(attempt)
    }
}
