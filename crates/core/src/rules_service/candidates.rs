//! Rules that the user may want to keep: from files of instructions, and from what they repeat.

use std::collections::HashSet;

use anyhow::Result;

use super::RulesService;
use crate::internal::check::{self, Check};
use crate::internal::guard::held;
use crate::internal::host::{self, claude};
use crate::internal::render::rules::Candidate;
use crate::internal::session::record::exchange::MessageKind;
use crate::internal::session::rules;
use crate::redact::redact;
use crate::text::topic::Topic;
use crate::{store, text};

const MOST_SESSIONS: usize = 300;
const MOST_SUGGESTIONS: usize = 20;
/// A longer sentence is a request, which may well be sent twice.
const LONGEST_CORRECTION_UNITS: usize = 300;

/// One instruction, in all the ways that it was given.
struct Repeat {
    /// The latest wording.
    text: String,
    topic: Topic,
    checks: Vec<Check>,
    messages: HashSet<(crate::Timestamp, u64)>,
}

impl Repeat {
    fn of(text: String) -> Self {
        Self { topic: Topic::of(&text), checks: check::read(&text), text, messages: HashSet::new() }
    }

    /// Two that can be checked are the same if they ban the same, and others if they share three
    /// quarters of their terms.
    fn is_same(&self, other: &Self) -> bool {
        if !self.checks.is_empty() && !other.checks.is_empty() {
            return self
                .checks
                .iter()
                .any(|own| other.checks.iter().any(|it| own.bans_same_as(it)));
        }
        let shared = self.topic.shared_with(&other.topic);
        shared > 0 && shared * 4 >= self.topic.len().max(other.topic.len()) * 3
    }
}

impl RulesService<'_> {
    /// The checkable rules in the project's files of instructions that are not kept yet.
    pub fn importable(&self) -> Result<Vec<Candidate>> {
        let mut known: Vec<String> = self.kept_texts()?;
        let mut found = Vec::new();
        for file in claude::instructions::files(self.say.project) {
            let Some(text) = store::read_users_text(&file)? else { continue };
            let text = text.trim_start_matches('\u{feff}');
            if claude::instructions::is_for_some_paths(text) {
                continue;
            }
            for statement in rules::statements(&redact(text).replace("**", "")) {
                let checks = check::read(&statement);
                if !checks.is_empty() && !known.contains(&statement) {
                    let source = Some(self.say.path(&file.to_string_lossy()));
                    found.push(Candidate::of(&statement, &checks, source, None, self.say.language));
                    known.push(statement);
                }
            }
        }
        Ok(found)
    }

    /// What the user has told the model more than once in this repository, the most frequent first.
    pub fn suggestions(&self) -> Result<Vec<Candidate>> {
        let mut repeats: Vec<Repeat> = Vec::new();
        for session in self.sessions_here().take(MOST_SESSIONS) {
            let Ok(mut record) = host::peek_record(session, self.deadline) else { continue };
            store::problems::or_log(self.env, record.unseal(&session.folder));
            let said = record.conversation.history().rev();
            for message in said.filter(|message| message.kind != MessageKind::Command) {
                let is_short = |words: &String| text::units(words) <= LONGEST_CORRECTION_UNITS;
                for new in rules::instructions(&message.text).filter(is_short).map(Repeat::of) {
                    let index = repeats.iter().position(|known| known.is_same(&new));
                    let index = index.unwrap_or(repeats.len());
                    repeats.extend((index == repeats.len()).then_some(new));
                    // A fork has a copy of each message, with its time.
                    repeats[index].messages.insert((message.at, text::fingerprint(&message.text)));
                }
            }
        }
        let kept: Vec<Repeat> = self.kept_texts()?.into_iter().map(Repeat::of).collect();
        repeats.retain(|it| it.messages.len() > 1 && !kept.iter().any(|rule| rule.is_same(it)));
        repeats.sort_by_key(|repeat| std::cmp::Reverse(repeat.messages.len()));
        let candidate = |it: &Repeat| {
            Candidate::of(&it.text, &it.checks, None, Some(it.messages.len()), self.say.language)
        };
        Ok(repeats.iter().take(MOST_SUGGESTIONS).map(candidate).collect())
    }

    fn kept_texts(&self) -> Result<Vec<String>> {
        Ok(held::kept(self.env, self.say.project)?.iter().map(|memory| memory.text()).collect())
    }
}
