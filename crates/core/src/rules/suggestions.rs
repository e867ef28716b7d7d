//! Implements `handoff rules suggest`, which finds what the user has told the model more than once.

use std::collections::HashSet;
use std::time::Instant;

use anyhow::{Context, Result};
use handoff_base::cache::{Computed, Memo};
use handoff_base::text::topic::Topic;
use handoff_base::{Timestamp, store, text, tr_error};
use handoff_rules::grammar::{self, Ban};
use handoff_session::Session;
use handoff_session::record::exchange::MessageKind;
use serde::{Deserialize, Serialize};

use super::RuleCommands;
use crate::guard::{kept, wording};
use crate::rules::wording::Candidate;
use crate::sessions;

const MAX_SESSIONS: usize = 300;
const MAX_SUGGESTIONS: usize = 20;
/// A longer sentence is a request, which may well be sent twice.
const MAX_CORRECTION_UNITS: usize = 300;

const INSTRUCTIONS: Memo<Vec<Instruction>> = Memo::new("instructions");

#[derive(Serialize, Deserialize)]
struct Instruction {
    text: String,
    /// The time and the hash of its message tell a repeat from a fork's copy of that message.
    message: (Timestamp, u64),
}

/// This gathers all the ways in which one instruction was given.
struct Repeat {
    /// This is the latest wording.
    text: String,
    topic: Topic,
    bans: Vec<Ban>,
    messages: HashSet<(Timestamp, u64)>,
}

impl Repeat {
    fn of(text: String) -> Self {
        Self { topic: Topic::of(&text), bans: grammar::read(&text), text, messages: HashSet::new() }
    }

    /// Two that can be checked are the same if they ban the same, and others if they share three
    /// quarters of their terms.
    fn is_same(&self, other: &Self) -> bool {
        if !self.bans.is_empty() && !other.bans.is_empty() {
            let bans_same = |own: &Ban| other.bans.iter().any(|it| own.bans_same_as(it));
            return self.bans.iter().any(bans_same);
        }
        let shared = self.topic.shared_with(&other.topic);
        shared > 0 && shared * 4 >= self.topic.len().max(other.topic.len()) * 3
    }
}

impl RuleCommands<'_> {
    /// Returns what the user has said more than once in this repository, the most frequent first.
    pub fn suggestions(&self) -> Result<Vec<Candidate>> {
        let mut repeats: Vec<Repeat> = Vec::new();
        let mut sessions = self.sessions_here();
        sessions.truncate(MAX_SESSIONS);
        let Self { env, deadline, .. } = *self;
        let given = INSTRUCTIONS.get_or_compute(
            env,
            &sessions,
            |info| info.cache_key(env),
            |info| {
                instructions_in(
                    &info
                        .open(env)
                        .with_context(|| tr_error!("the session is gone", "该会话已不存在"))?,
                    deadline,
                )
            },
        );
        for Instruction { text, message } in given.into_iter().flatten().flatten() {
            let new = Repeat::of(text);
            let index = repeats.iter().position(|known| known.is_same(&new)).unwrap_or_else(|| {
                repeats.push(new);
                repeats.len() - 1
            });
            repeats[index].messages.insert(message);
        }
        let kept: Vec<Repeat> = self.kept_texts()?.into_iter().map(Repeat::of).collect();
        repeats.retain(|repeat| repeat.messages.len() > 1);
        repeats.sort_by_key(|repeat| std::cmp::Reverse(repeat.messages.len()));
        let unkept =
            (1..).zip(&repeats).filter(|(_, it)| !kept.iter().any(|rule| rule.is_same(it)));
        let candidate = |(number, it): (usize, &Repeat)| Candidate {
            number,
            text: it.text.clone(),
            checks: it.bans.iter().map(|ban| wording::ban(ban, self.language)).collect(),
            file: None,
            times: Some(it.messages.len()),
        };
        Ok(unkept.take(MAX_SUGGESTIONS).map(candidate).collect())
    }

    fn kept_texts(&self) -> Result<Vec<String>> {
        Ok(kept::load(self.env, self.project)?.iter().map(|kept| kept.memory.text()).collect())
    }
}

/// Returns the short instructions of a session, the latest first.
fn instructions_in(session: &Session<'_>, deadline: Instant) -> Result<Computed<Vec<Instruction>>> {
    let mut record = sessions::read(session, deadline)?;
    let is_unsealed =
        store::problems::or_log(session.env, record.unseal(&session.folder)).is_some();
    let mut found = Vec::new();
    for message in record.conversation.history().rev().filter(|it| it.kind != MessageKind::Command)
    {
        let sentences = handoff_rules::instructions(&message.text);
        let short = sentences.filter(|words| text::units(words) <= MAX_CORRECTION_UNITS);
        let message = (message.at, text::fingerprint(&message.text));
        found.extend(short.map(|text| Instruction { text, message }));
    }
    Ok(Computed { value: found, may_be_kept: is_unsealed && !record.is_incomplete })
}
