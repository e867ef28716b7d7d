//! The exchanges of a session, each message once, and the rules that the user laid down in them.

mod hearing;
mod sealing;
#[cfg(test)]
mod tests;

use std::ops::Range;

use handoff_base::{Timestamp, text};
use handoff_rules::{Rules, voice};
use serde::{Deserialize, Serialize};

use super::exchange::{Exchange, Message, MessageKind, Step};

/// Of each end of the last reply.
const LAST_REPLY_UNITS: usize = 2_000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Conversation {
    /// The agent that new exchanges are with.
    pub agent: String,
    /// Those that are not sealed yet.
    pub exchanges: Vec<Exchange>,
    pub rules: Rules,
    pub last_reply: Option<Reply>,
    /// Whether the transcript links its lines. Only then does a shared parent mean a rewind.
    pub has_parents: bool,
    /// Copies of the sealed messages that a restore or a summary may still need.
    earlier: Vec<Message>,
    /// The other sealed messages.
    out_of_reach: Counts,
    /// The numbers of messages that the user rewound, which may have been sealed before that.
    rewound: Vec<Range<u32>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reply {
    pub text: String,
    /// The number of the message that it followed.
    pub after: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    pub messages: usize,
    /// Those that tell the model something.
    pub history: usize,
    /// Of those, the ones that are not commands such as `/compact` and `/handoff`.
    pub requests: usize,
}

impl Counts {
    fn add(&mut self, message: &Message) {
        self.messages += 1;
        if message.is_history() {
            self.history += 1;
            self.requests += usize::from(message.kind != MessageKind::Command);
        }
    }
}

impl Conversation {
    /// The messages that are at hand, the oldest first. In a long session the rest are sealed.
    pub fn messages(&self) -> impl DoubleEndedIterator<Item = &Message> {
        let open = self.exchanges.iter().filter_map(|exchange| exchange.message.as_ref());
        self.earlier.iter().chain(open)
    }

    /// Copies of the sealed messages that are at hand. What followed them is only in the files.
    pub fn sealed_messages(&self) -> &[Message] {
        &self.earlier
    }

    /// Those of `messages` that tell the model something.
    pub fn history(&self) -> impl DoubleEndedIterator<Item = &Message> {
        self.messages().filter(|message| message.is_history())
    }

    /// The number of the latest message.
    pub fn count(&self) -> u32 {
        self.messages().next_back().map_or(0, |message| message.number)
    }

    /// Of the whole session, sealed or not.
    pub fn counts(&self) -> Counts {
        let mut counts = self.out_of_reach;
        for message in self.messages() {
            counts.add(message);
        }
        counts
    }

    /// A title for the session. It leaves out the rules, which must not be read without what lifts
    /// them.
    pub fn subject(&self) -> Option<String> {
        let subject = self.history().find_map(|message| self.gist(message))?;
        Some(text::clip(&subject, 80))
    }

    /// The same of the request in hand.
    pub fn latest_subject(&self, units: usize) -> Option<String> {
        let subject = self.requests().rev().find_map(|message| self.gist(message))?;
        Some(text::clip(&subject, units))
    }

    /// Whether the last thing that was said or done is a reply. A command that the agent answered by
    /// itself does not count.
    pub fn has_ended_turn(&self) -> bool {
        let is_asking =
            |message: &Message| message.is_history() && message.kind != MessageKind::Command;
        let ending = |exchange: &Exchange| match (exchange.steps.last(), &exchange.message) {
            (_, Some(message)) if message.is_abandoned() => None,
            (Some(step), _) => Some(step.reply().is_some()),
            (None, message) => message.as_ref().is_some_and(is_asking).then_some(false),
        };
        self.exchanges.iter().rev().find_map(ending).unwrap_or(true)
    }

    /// A bare "go on" only renews the request before it.
    pub fn requests(&self) -> impl DoubleEndedIterator<Item = &Message> {
        self.history().filter(|it| it.kind == MessageKind::Words && !it.is_acknowledgement())
    }

    fn gist(&self, message: &Message) -> Option<String> {
        self.without_rules(message.number, &voice::without_marks(&message.text))
    }

    /// Of the message with this number, on one line. `None` if nothing else is in it.
    pub fn without_rules(&self, number: u32, words: &str) -> Option<String> {
        let rules = self.rules.iter().filter(|rule| rule.quote.message == number);
        let rest =
            rules.fold(text::one_line(words), |rest, rule| rest.replacen(rule.as_typed(), "", 1));
        (!text::says_nothing(&rest)).then(|| text::one_line(&rest))
    }

    /// Makes `messages` those of the open exchanges. Each keeps the steps that followed its number.
    pub(crate) fn set_messages(&mut self, messages: Vec<Message>) {
        let mut before = std::mem::take(&mut self.exchanges).into_iter().peekable();
        self.exchanges.extend(before.next_if(|first| first.message.is_none()));
        for message in messages {
            let mut exchange = Exchange::new(message.number, &self.agent, Some(message));
            while let Some(old) = before.next_if(|old| old.number <= exchange.number) {
                exchange.steps.extend(old.steps);
            }
            self.exchanges.push(exchange);
        }
    }

    /// Format version 1 kept its last reply beside the messages, and stemmed words differently.
    pub(crate) fn finish_migration(&mut self) {
        self.rules.refresh_topics();
        if let Some(Reply { text, after }) = self.last_reply.clone()
            && let Some(exchange) = self.exchanges.iter_mut().rfind(|open| open.number == after)
        {
            let at = exchange.message.as_ref().map_or(0, |message| message.at);
            exchange.steps.push(Step::Reply { at, text });
        }
    }

    pub fn note_reply(&mut self, text: String, at: Timestamp) {
        let ends = text::head_and_tail(&text, LAST_REPLY_UNITS, LAST_REPLY_UNITS);
        self.last_reply = Some(Reply { text: ends, after: self.count() });
        self.add_step(Step::Reply { at, text });
    }

    pub(super) fn add_step(&mut self, step: Step) {
        match self.exchanges.last_mut() {
            Some(exchange) => {
                if let Some(message) = &mut exchange.message {
                    message.was_acted_on |= matches!(step, Step::Call(_));
                }
                exchange.steps.push(step);
            }
            None => {
                let exchange = Exchange::new(self.count(), &self.agent, None);
                self.exchanges.push(Exchange { steps: vec![step], ..exchange });
            }
        }
    }

    /// Changes each message and rule. This is for a record that is never saved.
    pub(crate) fn change_words(&mut self, change: impl Fn(&mut String)) {
        self.messages_mut().for_each(|message| change(&mut message.text));
        self.rules.change_words(change);
    }

    fn messages_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut Message> {
        let open = self.exchanges.iter_mut().filter_map(|exchange| exchange.message.as_mut());
        self.earlier.iter_mut().chain(open)
    }
}
