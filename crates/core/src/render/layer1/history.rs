//! The user's messages that neither the summary nor the rules already give.

use std::collections::{HashMap, HashSet};

use super::sections::from_both_ends;
use super::{MOST_OFFERED, Note};
use crate::internal::render::compose::Item;
use crate::internal::session::record::exchange::{Message, MessageKind};
use crate::internal::session::rules::{Rule, Rules};
use crate::text;

const LATEST: usize = 8;

/// A long message opens with its subject and often ends with the request.
const EXCERPT_UNITS: (usize, usize) = (320, 80);
const FULLER_UNITS: (usize, usize) = (2_000, 600);

/// What the rules have made of one message.
#[derive(Default)]
struct Uses<'a> {
    /// Those that it laid down.
    rules: Vec<&'a Rule>,
    /// Its sentences that are shown with the rules.
    quotes: Vec<&'a str>,
}

fn uses_by_message(rules: &Rules) -> HashMap<u32, Uses<'_>> {
    let mut uses = HashMap::<u32, Uses<'_>>::new();
    for rule in rules.iter() {
        uses.entry(rule.quote.message).or_default().rules.push(rule);
    }
    let quotes = rules.iter().flat_map(|rule| {
        let sequels = rule.sequels.iter().filter(|_| !rule.is_retired);
        std::iter::once(&rule.quote).chain(sequels.map(|sequel| &sequel.quote))
    });
    for quote in quotes.chain(rules.loose_changes()) {
        uses.entry(quote.message).or_default().quotes.push(&quote.text);
    }
    uses
}

impl Note<'_> {
    /// The first message says what the session is for, and the latest what is being done. Then come those
    /// that may hold a rule, and then the rest from the newest back. Also gives how many were not looked at.
    pub(super) fn history(&self) -> (Vec<Item>, usize) {
        let mut messages = self.record.conversation.history();
        let first = messages.next();
        let latest: Vec<_> = messages.by_ref().rev().take(LATEST).collect();
        let rules = &self.record.conversation.rules;
        let hinted: HashSet<u32> = rules.hinted_messages().collect();
        let (hinted, rest): (Vec<_>, Vec<_>) =
            messages.partition(|message| hinted.contains(&message.number));
        let uses = uses_by_message(rules);
        let unused = Uses::default();
        let uses_of = |message: &Message| uses.get(&message.number).unwrap_or(&unused);
        let mut texts = HashSet::new();
        let mut shown: Vec<&Message> = Vec::new();
        let mut wanted = first
            .into_iter()
            .chain(latest)
            .chain(from_both_ends(hinted))
            .chain(rest.into_iter().rev());
        while let Some(message) = (shown.len() < MOST_OFFERED).then(|| wanted.next()).flatten() {
            let is_repeat = texts.contains(&message.text)
                && shown
                    .iter()
                    .any(|other| other.text == message.text && other.kind == message.kind);
            if !is_repeat && self.is_news(message, uses_of(message)) {
                texts.insert(&message.text);
                shown.push(message);
            }
        }
        (
            shown.into_iter().map(|message| self.history_item(message, uses_of(message))).collect(),
            wanted.count() + self.record.conversation.history_out_of_reach(),
        )
    }

    fn is_news(&self, message: &Message, uses: &Uses<'_>) -> bool {
        if let MessageKind::Answer(question) = &message.kind {
            return !(self.known.says(&message.text)
                && (text::words(&message.text).nth(3).is_some() || self.known.says(question)));
        }
        let without = |rest: String, quote: &&str| rest.replacen(quote, "", 1);
        let beyond_rules = uses.quotes.iter().fold(text::one_line(&message.text), without);
        !message.is_acknowledgement()
            && text::words(&beyond_rules).next().is_some()
            && !self.known.says(&message.text)
    }

    fn history_item(&self, message: &Message, uses: &Uses<'_>) -> Item {
        let sequels = self.say.sequels_of_all(uses.rules.iter().copied());
        let closed =
            self.say.language.pick(" (since resolved or replaced)", "（此后已解决或被取代）");
        let sequels = if self.record.recalled.has_closed(&message.text) {
            format!("{closed}{sequels}")
        } else {
            sequels
        };
        let line = |(head, tail): (usize, usize)| {
            let (occasion, words) =
                (self.say.occasion(message, 160), excerpt(&message.text, head, tail));
            format!("- #{}{occasion} \"{words}\"{sequels}", message.number)
        };
        let (text, fuller) = (line(EXCERPT_UNITS), line(FULLER_UNITS));
        Item { fuller: (fuller != text).then_some(fuller), text, order: message.number as usize }
    }
}

/// Both ends of a long text, on one line.
pub(super) fn excerpt(text: &str, head_units: usize, tail_units: usize) -> String {
    let line = text::one_line(text);
    let (head, tail) = (text::head(&line, head_units), text::tail(&line, tail_units));
    if head.len() + tail.len() + 40 >= line.len() {
        line
    } else {
        format!("{} […] {}", head.trim_end(), tail.trim_start())
    }
}
