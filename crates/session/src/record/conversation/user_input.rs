//! Takes in what the user types. A message may be queued, taken back, given again or rewound.

use std::ops::Range;

use handoff_base::{Timestamp, text};

use super::Conversation;
use crate::call::Answer;
use crate::event::{Route, is_slash_command};
use crate::record::exchange::{Delivery, Exchange, Message, MessageKind, Step};
use crate::record::question::Question;

/// A queue is emptied at the next turn, so a queued message is among so many of the latest.
const MAX_QUEUED: usize = 100;
/// A rewind stays within one context, which holds fewer messages than this.
pub(super) const MAX_REWIND_MESSAGES: usize = 1_000;
const REPLIES_QUOTED_FROM: usize = 6;
/// Only so much of a message is compared with those replies.
const ECHO_UNITS: usize = 4_000;
/// Fewer words are the same by chance.
const MIN_ECHO_WORDS: usize = 4;
const PASSAGE_ENDS: [char; 12] =
    ['\n', '"', '“', '”', '「', '」', '!', '?', '。', '！', '？', '：'];

impl Conversation {
    pub(crate) fn add_message(
        &mut self,
        text: String,
        kind: MessageKind,
        route: Route,
        at: Timestamp,
    ) {
        match route {
            Route::Machine | Route::Withdrawn => self.withdraw(&text),
            Route::Queued if is_slash_command(&text) || kind != MessageKind::Words => {}
            Route::Queued => _ = self.push(text, kind, Delivery::Queued, at),
            Route::MidTurn => _ = self.deliver(text, kind, at),
            Route::Turn { parent } => self.begin_turn(text, kind, parent, at),
        }
    }

    pub(crate) fn add_answer(&mut self, answer: &Answer, at: Timestamp) {
        let kind = MessageKind::Answer(answer.question.clone());
        let number = self.push(answer.answer.clone(), kind, Delivery::Said, at);
        if answer.is_typed {
            self.rules.hear(number, &answer.answer);
        } else if let Some(message) = self.messages_mut().next_back() {
            message.is_picked = true;
        }
    }

    pub(crate) fn add_refusal(&mut self, reason: String, tool: &str, at: Timestamp) {
        self.push(reason, MessageKind::Refusal(tool.to_owned()), Delivery::Said, at);
    }

    /// Nothing is learned from it. It may have been queued before the point of the rewind.
    pub(crate) fn add_abandoned(&mut self, text: String, kind: MessageKind, at: Timestamp) {
        let queued = self.messages().rev().take(MAX_QUEUED).filter(|message| message.is_queued());
        let is_part = |part: &String| format!("\n{text}\n").contains(&format!("\n{part}\n"));
        let parts: Vec<String> = queued.map(|it| it.text.clone()).filter(is_part).collect();
        for part in parts {
            self.withdraw(&part);
        }
        let number = self.latest_number() + 1;
        let message =
            Message { standing: Delivery::Abandoned, ..Message::new(number, at, text, kind) };
        self.exchanges.push(Exchange::new(number, &self.agent, Some(message)));
        match self.rewound.last_mut() {
            Some(numbers) if numbers.end == number => numbers.end += 1,
            _ => self.rewound.push(number..number + 1),
        }
    }

    fn begin_turn(&mut self, text: String, kind: MessageKind, parent: Option<u64>, at: Timestamp) {
        // A forked session queues its new message first, and only then copies the history. That
        // message comes again in its place.
        let early =
            self.messages().next().filter(|first| self.latest_number() == 1 && first.at > at);
        if let Some(text) = early.map(|message| message.text.clone()) {
            self.withdraw(&text);
        }
        let is_typed = kind == MessageKind::Words;
        let parent = if is_typed { parent } else { None };
        let rewound_to = parent.and_then(|parent| self.message_after(parent));
        let latest_before = self.latest_number();
        let number = self.deliver(text, kind, at);
        // A turn that skips the queue shows the queue to be empty: the rest was given mid-turn.
        let has_skipped_queue = is_typed && number > latest_before;
        for message in self.messages_mut().rev().take(MAX_QUEUED) {
            if message.number == number {
                message.parent = parent;
            } else if has_skipped_queue && message.is_queued() {
                message.standing = Delivery::Said;
            }
        }
        if let Some(first) = rewound_to {
            self.drop_in_background(first..number);
        }
    }

    /// Returns the number of the message that followed this line of the transcript before.
    fn message_after(&self, parent: u64) -> Option<u32> {
        let mut latest = self.messages().rev().take(MAX_REWIND_MESSAGES);
        let sibling = latest.find(|message| message.parent == Some(parent))?;
        self.has_parents.then_some(sibling.number)
    }

    /// Does what can be done without building the record anew, which some records cannot be.
    fn drop_in_background(&mut self, numbers: Range<u32>) {
        let since = self.messages_mut().rev().take_while(|message| message.number >= numbers.start);
        for message in since.filter(|message| numbers.contains(&message.number)) {
            message.standing = Delivery::Abandoned;
        }
        self.rules.forget(|message| numbers.contains(&message));
        self.last_reply.take_if(|reply| reply.after >= numbers.start);
        if self.earlier.last().is_some_and(|sealed| sealed.number >= numbers.start) {
            self.rewound.push(numbers);
        }
    }

    /// Marks a message as delivered, and returns its number. Queued ones can arrive joined.
    fn deliver(&mut self, text: String, kind: MessageKind, at: Timestamp) -> u32 {
        let latest = self.messages_mut().rev().take(MAX_QUEUED);
        let mut queued: Vec<&mut Message> = latest.filter(|it| it.is_queued()).collect();
        queued.reverse();
        if let Some(index) = queued.iter().position(|message| message.text == text) {
            queued = vec![queued.swap_remove(index)];
        }
        let queued_words = queued.iter().flat_map(|message| message.text.split_whitespace());
        if queued.is_empty() || !queued_words.eq(text.split_whitespace()) {
            return self.push(text, kind, Delivery::Said, at);
        }
        for message in &mut queued {
            message.standing = Delivery::Said;
        }
        let number = queued[0].number;
        self.give_back_steps(number);
        number
    }

    /// What the model did while a message was in the queue was for the message before.
    fn give_back_steps(&mut self, number: u32) {
        let Some(first) = self.exchanges.iter().rposition(|it| it.number == number) else { return };
        let mut waiting = self.exchanges.split_off(first);
        for exchange in &mut waiting {
            exchange.steps.drain(..).for_each(|step| self.add_step(step));
            exchange.message.iter_mut().for_each(|message| message.was_acted_on = false);
        }
        self.exchanges.extend(waiting);
    }

    fn withdraw(&mut self, text: &str) {
        let is_it = |message: &Message| message.is_queued() && message.text == text;
        let mut latest = self.exchanges.iter().enumerate().rev().take(MAX_QUEUED);
        let found = latest.find(|(_, exchange)| exchange.message.as_ref().is_some_and(is_it));
        let Some((index, _)) = found else { return };
        let later = self.exchanges.split_off(index + 1);
        let gone = self.exchanges.remove(index);
        // What the model did meanwhile was for the message before.
        for step in gone.steps {
            self.add_step(step);
        }
        self.exchanges.extend(later);
        self.rules.forget(|message| message == gone.number);
    }

    /// Opens a new exchange, and returns its number.
    fn push(&mut self, text: String, kind: MessageKind, standing: Delivery, at: Timestamp) -> u32 {
        let number = self.latest_number() + 1;
        let reply = self.exchanges.last().and_then(|before| before.steps.last()?.reply());
        let answers = match reply {
            Some(reply) if kind == MessageKind::Words && standing == Delivery::Said => {
                Question::answered_by(&text, reply).map(Box::new)
            }
            _ => None,
        };
        let echoes = self.echoes_in(&text);
        let message = Message { answers, echoes, standing, ..Message::new(number, at, text, kind) };
        if message.kind == MessageKind::Words && !message.is_acknowledgement() {
            self.rules.end_requests_before(number);
        }
        if !matches!(message.kind, MessageKind::Answer(_) | MessageKind::Shell) {
            self.rules.hear(number, &message.own_words());
        }
        self.exchanges.push(Exchange::new(number, &self.agent, Some(message)));
        number
    }

    /// Returns the sentences and quotations of `message` that one of the latest replies states.
    /// What the model only asked is not among them, since to repeat that is to agree.
    fn echoes_in(&self, message: &str) -> Vec<String> {
        let steps = self.exchanges.iter().rev().flat_map(|exchange| exchange.steps.iter().rev());
        let replies = steps.filter_map(Step::reply).take(REPLIES_QUOTED_FROM);
        let replies = Vec::from_iter(replies.map(|reply| reply.replace(['*', '`'], "")));
        let is_stated = |passage: &&str| {
            let plain = passage.replace(['*', '`'], "");
            replies.iter().filter_map(|reply| reply.split_once(&plain)).any(|(_, rest)| {
                let ending = rest.chars().find(|it| ".!?。！？\n".contains(*it));
                !matches!(ending, Some('?' | '？'))
            })
        };
        let passages = text::head(message, ECHO_UNITS).split(PASSAGE_ENDS);
        let passages = passages.flat_map(|it| it.split(". ")).flat_map(|it| it.split(": "));
        let passages =
            passages.map(|it| text::list_item(it).unwrap_or(it).trim_matches([' ', '.', '>']));
        let is_long = |passage: &&str| text::words(passage).nth(MIN_ECHO_WORDS - 1).is_some();
        passages.filter(is_long).filter(is_stated).map(str::to_owned).collect()
    }
}
