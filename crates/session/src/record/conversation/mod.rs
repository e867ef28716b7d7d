//! Holds a session's exchanges, each message once, and the rules that the user laid down in them.

mod sealing;
#[cfg(test)]
mod tests;
mod user_input;

use std::ops::Range;

use handoff_base::{Timestamp, text};
use handoff_rules::{Rules, voice};
use serde::{Deserialize, Serialize};

use super::exchange::{Exchange, Message, MessageKind, Step};

/// This much is kept of each end of the last reply.
const LAST_REPLY_UNITS: usize = 2_000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Conversation {
    /// New exchanges are with this agent.
    pub agent: String,
    /// These are not sealed yet.
    pub exchanges: Vec<Exchange>,
    pub rules: Rules,
    pub last_reply: Option<Reply>,
    /// This says whether the transcript links each line to a parent line. Only then do two messages
    /// with the same parent show that the user rewound the first of them.
    pub has_parents: bool,
    /// These are copies of the sealed messages that a restore or a summary may still need.
    earlier: Vec<Message>,
    /// This counts the other sealed messages.
    out_of_reach: Counts,
    /// The user rewound the messages with these numbers, which may have been sealed already.
    rewound: Vec<Range<u32>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reply {
    pub text: String,
    /// This is the number of the message that it followed.
    pub after: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    pub messages: usize,
    /// This counts the messages that tell the model something.
    pub history: usize,
    /// This counts those of `history` that are not commands such as `/compact` and `/handoff`.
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
    /// Returns the messages in memory, the oldest first. In a long session the rest are sealed.
    pub fn messages(&self) -> impl DoubleEndedIterator<Item = &Message> {
        let open = self.exchanges.iter().filter_map(|exchange| exchange.message.as_ref());
        self.earlier.iter().chain(open)
    }

    /// Returns the copies of sealed messages. What followed them is only in the files.
    pub fn sealed_messages(&self) -> &[Message] {
        &self.earlier
    }

    pub fn history(&self) -> impl DoubleEndedIterator<Item = &Message> {
        self.messages().filter(|message| message.is_history())
    }

    /// Returns the number of the latest message.
    pub fn latest_number(&self) -> u32 {
        self.messages().next_back().map_or(0, |message| message.number)
    }

    /// Counts the messages of the whole session, sealed or not.
    pub fn counts(&self) -> Counts {
        let mut counts = self.out_of_reach;
        self.messages().for_each(|message| counts.add(message));
        counts
    }

    /// Returns a title. It leaves out the rules, which must not be read without what lifts them.
    pub fn subject(&self) -> Option<String> {
        let subject = self.history().find_map(|message| self.gist(message))?;
        Some(text::clip(&subject, 80))
    }

    /// Returns such a title for the request in hand.
    pub fn latest_subject(&self, units: usize) -> Option<String> {
        let subject = self.requests().rev().find_map(|message| self.gist(message))?;
        Some(text::clip(&subject, units))
    }

    /// Returns whether the last thing that was said or done is a reply. A command that the agent
    /// answered by itself does not count.
    pub fn has_ended_turn(&self) -> bool {
        let is_asking =
            |message: &Message| message.is_history() && message.kind != MessageKind::Command;
        for exchange in self.exchanges.iter().rev() {
            let message = exchange.message.as_ref();
            if message.is_some_and(Message::is_abandoned) {
                continue;
            }
            if let Some(step) = exchange.steps.last() {
                return step.reply().is_some();
            }
            if message.is_some_and(is_asking) {
                return false;
            }
        }
        true
    }

    /// Returns the messages in which the user asks for something. An acknowledgement such as
    /// "go on" is left out, since it only renews the request before it.
    pub fn requests(&self) -> impl DoubleEndedIterator<Item = &Message> {
        self.history().filter(|it| it.kind == MessageKind::Words && !it.is_acknowledgement())
    }

    fn gist(&self, message: &Message) -> Option<String> {
        self.without_rules(message.number, &voice::without_marks(&message.text))
    }

    /// Returns `words`, which are of the message with this number, on one line and without its
    /// rules. It returns `None` if nothing else is in them.
    pub fn without_rules(&self, number: u32, words: &str) -> Option<String> {
        let rules = self.rules.iter().filter(|rule| rule.quote.message == number);
        let rest =
            rules.fold(text::one_line(words), |rest, rule| rest.replacen(rule.as_typed(), "", 1));
        (!text::says_nothing(&rest)).then(|| text::one_line(&rest))
    }

    pub fn note_reply(&mut self, text: String, at: Timestamp) {
        let ends = text::head_and_tail(&text, LAST_REPLY_UNITS, LAST_REPLY_UNITS);
        self.last_reply = Some(Reply { text: ends, after: self.latest_number() });
        self.add_step(Step::Reply { at, text });
    }

    pub(super) fn add_step(&mut self, step: Step) {
        let Some(exchange) = self.exchanges.last_mut() else {
            let exchange = Exchange::new(self.latest_number(), &self.agent, None);
            return self.exchanges.push(Exchange { steps: vec![step], ..exchange });
        };
        if let Some(message) = &mut exchange.message {
            message.was_acted_on |= matches!(step, Step::Call(_));
        }
        exchange.steps.push(step);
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
