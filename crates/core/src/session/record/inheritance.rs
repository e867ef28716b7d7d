//! Taking over another session's work. Whatever that session took over is handed on, and nothing
//! is taken twice.

use serde::{Deserialize, Serialize};

use super::amendment::Amendment;
use super::exchange::Message;
use super::{Record, Resumed};
use crate::session::rules::Rules;
use crate::text;

const LATEST_REQUESTS: usize = 2;
const LATEST_CHOICES: usize = 4;
const MOST_MESSAGES: usize = 12;
/// Of each end of a message.
const MESSAGE_UNITS: usize = 1_300;

/// What one session hands to another.
#[derive(Serialize, Deserialize)]
pub(crate) struct Inheritance {
    pub source: Resumed,
    pub next_step: Option<String>,
    pub earlier: Option<Record>,
}

impl Record {
    /// `earlier` is the record of the session that this one resumes, if that is known here.
    pub fn inherit(&mut self, source: Resumed, next_step: Option<&str>, earlier: Option<&Self>) {
        self.amendments.push(Amendment::Inheritance {
            source: source.clone(),
            next_step: next_step.map(str::to_owned),
            earlier: earlier.cloned().map(Box::new),
        });
        self.take_over(source, next_step, earlier);
    }

    /// For a session that began with a trip. That is no amendment, since the transcript shows it.
    pub(crate) fn arrive(&mut self, Inheritance { source, next_step, earlier }: Inheritance) {
        if self.resumed_from.as_ref().is_none_or(|known| known.path != source.path) {
            self.take_over(source, next_step.as_deref(), earlier.as_ref());
        }
    }

    /// What the session is about. One that began with a trip may have no message of its own.
    pub fn subject(&self) -> Option<String> {
        let inherited = self.resumed_from.as_ref().map(|it| it.title.clone());
        self.conversation.subject().or(inherited.filter(|title| !title.is_empty()))
    }

    fn take_over(&mut self, source: Resumed, next_step: Option<&str>, earlier: Option<&Self>) {
        self.resumed_from = Some(source);
        self.needs_spare = true;
        let mut steps = Vec::from_iter(next_step);
        if let Some(earlier) = earlier {
            self.inherit_rules(&earlier.conversation.rules);
            self.notes.inherit(&earlier.notes);
            self.work.inherit(&earlier.work);
            self.made.inherit(&earlier.made);
            self.commands.inherit(&earlier.commands);
            self.corrections.inherit(&earlier.corrections);
            self.inherit_messages(earlier);
            if let Some(written) = earlier.current_notes() {
                steps.extend(written.next.iter().map(String::as_str));
            }
            // Its tasks cannot be closed from here, so they become next steps, which a later
            // summary replaces.
            steps.extend(earlier.work.open_tasks().map(|task| task.subject.as_str()));
            let handed_on = earlier.notes.iter().filter(|note| note.is_step() && note.is_active());
            steps.extend(handed_on.map(|note| note.text.as_str()));
        }
        self.notes.inherit_steps(steps.into_iter());
    }

    /// Inherits the rules of the session before, and nothing else of it.
    pub(crate) fn take_over_rules(&mut self, earlier: Rules) {
        self.inherit_rules(&earlier);
        self.amendments.push(Amendment::Rules(earlier));
        self.needs_spare = true;
    }

    fn inherit_rules(&mut self, earlier: &Rules) {
        let mut rules = std::mem::take(&mut self.conversation.rules);
        let said = self.conversation.messages().filter(|message| !message.is_abandoned());
        rules.inherit(earlier, said.map(|message| (message.number, message.text.as_str())));
        self.conversation.rules = rules;
    }

    /// The first says what the work is for, so it outlasts the later ones.
    fn inherit_messages(&mut self, earlier: &Self) {
        let conversation = &earlier.conversation;
        let choices = conversation.history().rev().filter(|message| message.is_choice());
        let mut telling: Vec<&Message> = (conversation.requests().take(1))
            .chain(conversation.requests().rev().take(LATEST_REQUESTS))
            .chain(choices.take(LATEST_CHOICES))
            .collect();
        telling.sort_by_key(|message| message.number);
        let without_rules = |message: &Message| {
            let rest = conversation.without_rules(message.number, &message.text)?;
            let text = text::head_and_tail(&rest, MESSAGE_UNITS, MESSAGE_UNITS);
            Some(Message { text, ..message.clone() })
        };
        let handed_on = earlier.inherited_messages.iter().cloned();
        for message in handed_on.chain(telling.into_iter().filter_map(without_rules)) {
            let all = &mut self.inherited_messages;
            if all.iter().all(|known| (known.at, &known.text) != (message.at, &message.text)) {
                all.push(message);
            }
            if all.len() > MOST_MESSAGES {
                all.remove(1);
            }
        }
    }
}
