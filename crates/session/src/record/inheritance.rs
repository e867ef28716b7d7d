//! Takes over another session's work, with whatever that one took over. Nothing is taken twice.

use handoff_rules::{Rules, voice};
use serde::{Deserialize, Serialize};

use super::amendment::Amendment;
use super::exchange::{Exchange, FRAME_BYTES, Message, Step};
use super::notes::{Mark, Moment, Source};
use super::{Record, Resumed};

/// Inherited messages and replies are limited, since they are in every load of the record.
const MAX_INHERITED_BYTES: usize = 24 << 10;
/// This much is kept of each end of a message or reply.
const MESSAGE_UNITS: usize = 1_300;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InheritedMessage {
    #[serde(flatten)]
    pub message: Message,
    /// This has the last reply to it in each session that worked on it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replies: Vec<InheritedReply>,
    /// This says whether nothing else was said or done in answer.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_whole: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InheritedReply {
    pub agent: String,
    pub text: String,
}

#[derive(Serialize, Deserialize)]
pub struct Inheritance {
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

    /// Takes over what a trip brings. That is no amendment, since the transcript shows it.
    pub fn arrive(&mut self, Inheritance { source, next_step, earlier }: Inheritance) {
        if self.resumed_from.as_ref().is_none_or(|known| known.path != source.path) {
            self.take_over(source, next_step.as_deref(), earlier.as_ref());
        }
    }

    /// A session that began with a trip may have no message, and then has the inherited title.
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
            let handed_on = earlier.notes.iter().filter(|note| note.is_step() && note.is_carried());
            steps.extend(handed_on.map(|note| note.text.as_str()));
        }
        for step in steps {
            self.notes.add(Mark::Step, step, Source::Model, Moment::default());
        }
    }

    /// Inherits the rules of the session before, and nothing else of it.
    pub fn take_over_rules(&mut self, earlier: Rules) {
        self.inherit_rules(&earlier);
        self.amendments.push(Amendment::Rules(earlier));
        self.needs_spare = true;
    }

    /// Unlike `take_over_rules`, this is no amendment, so a rewind does not make it again.
    pub fn inherit_rules(&mut self, earlier: &Rules) {
        let mut rules = std::mem::take(&mut self.conversation.rules);
        let said = self.conversation.messages().filter(|message| !message.is_abandoned());
        rules.inherit(earlier, said.map(|message| (message.number, message.text.as_str())));
        self.conversation.rules = rules;
    }

    /// The first message says what the work is for, so it outlasts the later ones.
    fn inherit_messages(&mut self, earlier: &Self) {
        let conversation = &earlier.conversation;
        let cut = |text: &str| voice::head_and_tail(text, MESSAGE_UNITS, MESSAGE_UNITS);
        // Only rules in force are handed on, so nothing here could say that these have ended.
        let without_ended_rules = |message: &Message| {
            let ended = conversation.rules.changed_in(message.number);
            ended.fold(message.text.clone(), |rest, rule| rest.replace(rule.as_typed(), "[…]"))
        };
        let parts =
            |number: u32| conversation.exchanges.iter().filter(move |it| it.number == number);
        let last_reply = |number: u32| {
            let text =
                parts(number).flat_map(|it| &it.steps).filter_map(Step::reply).next_back()?;
            Some(InheritedReply { agent: conversation.agent.clone(), text: cut(text) })
        };
        let has_only_reply = |it: &Exchange| {
            it.message.is_some()
                && !it.lacks_steps
                && matches!(it.steps[..], [] | [Step::Reply { .. }])
        };
        let with_reply = |message: &Message| InheritedMessage {
            is_whole: parts(message.number).next().is_some_and(has_only_reply),
            message: Message { text: cut(&without_ended_rules(message)), ..message.clone() },
            replies: Vec::from_iter(last_reply(message.number)),
        };
        let mut handed_on = earlier.inherited_messages.clone();
        // A session that began with a trip went on with the last request before it had one of its own.
        if let Some(last) = handed_on.last_mut() {
            last.replies.extend(last_reply(0));
            last.is_whole &= conversation.exchanges.iter().all(|it| it.number > 0);
        }
        let all = &mut self.inherited_messages;
        for new in handed_on.into_iter().chain(conversation.history().map(with_reply)) {
            let Message { at, number, text, .. } = &new.message;
            all.retain(|InheritedMessage { message: it, .. }| {
                (&it.at, &it.number, &it.text) != (at, number, text)
            });
            all.push(new);
        }
        let bytes = |it: &InheritedMessage| {
            let replies: usize = it.replies.iter().map(|reply| reply.text.len()).sum();
            FRAME_BYTES + it.message.text.len() + replies
        };
        let mut total: usize = all.iter().map(bytes).sum();
        while total > MAX_INHERITED_BYTES && all.len() > 2 {
            total -= bytes(&all.remove(1));
            all[0].is_whole = false;
        }
    }
}
