//! Standing rules in the user's words, and the later messages that bear on them.
//!
//! Wording cannot prove that a rule was lifted, so no rule is dropped on wording alone. A message
//! that may change one is attached to it, and the model reads both.
//!
//! A message is split into sentences (`sentence`), each of which is weighed against the `cues`
//! and by the `scorer` (`remark`). `list` finds the rules that it may bear on, and `reason` decides
//! whether it does. `adoption` adds the rules that a model points out.

mod adoption;
mod bearing;
mod cues;
#[cfg(test)]
mod held_out;
mod list;
mod quotation;
mod reason;
mod remark;
mod rule;
pub mod scorer;
mod sentence;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

pub use bearing::Bearing;
use list::RuleList;
use remark::{Reach, Remark, remarks};
pub use rule::{FollowUp, Quote, Rule};
pub(crate) use sentence::sentence_ends;
use serde::{Deserialize, Serialize};

use super::memory_request::{self, Request};
use crate::text::topic::Topic;
use crate::text::{self, Wording};

pub const EARLIER_SESSION: u32 = 0;
const MOST_LOOSE_CHANGES: usize = 6;
const REMEMBERED_UNITS: usize = 2_000;
const MOST_HINTS: usize = 400;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Rules {
    all: RuleList,
    /// The number of the newest rule. A number is never given twice.
    issued: u32,
    /// Changes announced after some rule, in words that tie them to none: "we moved to bun".
    loose_changes: Vec<Quote>,
    hints: Vec<Hint>,
    /// What the latest message asked long-term memory to keep.
    #[serde(skip_serializing_if = "Option::is_none")]
    just_remembered: Option<Quote>,
    /// What was to be remembered, and then undone. No summary makes a rule of it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    undone: Vec<Quote>,
}

/// A sentence that may be a rule or a lift in disguise, and that nothing since seems to have taken back.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Hint {
    message: u32,
    topic: Topic,
    /// Its words, if it sounds like a standing wish.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    wish: Option<String>,
}

/// The sentences that the user typed and that are worded as rules, be they meant to last or not.
pub(crate) fn instructions(message: &str) -> impl Iterator<Item = String> {
    let is_one = |it: &Remark| (it.is_worded_as_rule || it.is_wish) && !it.is_pasted && !it.lifts;
    remarks(EARLIER_SESSION, message).into_iter().filter(is_one).map(|remark| remark.quote.text)
}

impl Rules {
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Rule> {
        self.all.iter()
    }

    pub fn in_force(&self) -> impl DoubleEndedIterator<Item = &Rule> {
        self.all.iter().filter(|rule| !rule.is_retired)
    }

    pub fn loose_changes(&self) -> impl Iterator<Item = &Quote> {
        let first_rule = self.in_force().next().map(|rule| rule.quote.message);
        self.loose_changes
            .iter()
            .filter(move |change| first_rule.is_some_and(|first| first <= change.message))
    }

    /// Sentences that may be standing wishes, the oldest first. They have no authority. Left out
    /// are those that seem to have been taken back, and those that have become rules.
    pub fn hints(&self) -> impl DoubleEndedIterator<Item = Quote> {
        self.hints
            .iter()
            .filter_map(|hint| Some(Quote { message: hint.message, text: hint.wish.clone()? }))
    }

    /// Whether a message may hold a rule or a lift that was not recognised as one.
    pub fn is_hinted(&self, message: u32) -> bool {
        self.hints.iter().any(|hint| hint.message == message)
    }

    /// The messages for which `is_hinted` holds, each once.
    pub(crate) fn hinted_messages(&self) -> impl Iterator<Item = u32> {
        self.hints.chunk_by(|one, next| one.message == next.message).map(|hints| hints[0].message)
    }

    /// Takes in one message that the user typed.
    pub fn hear(&mut self, message: u32, text: &str) {
        for remark in remarks(message, text) {
            self.hear_remark(remark);
        }
        match (memory_request::read(text), self.just_remembered.take()) {
            (Some(Request::Remember(words)), _) => {
                let text = text::clip(words, REMEMBERED_UNITS);
                self.just_remembered = Some(Quote { message, text });
            }
            (Some(Request::Undo), Some(remembered)) => self.undo(remembered),
            _ => {}
        }
    }

    /// Takes over an earlier session's rules. `said` are this session's messages, which may have changed them.
    pub fn inherit<'a>(&mut self, earlier: &Self, said: impl Iterator<Item = (u32, &'a str)>) {
        let mut inherited = Vec::new();
        let edited: HashSet<String> =
            self.all.iter().filter_map(|rule| rule.first_wording.clone()).collect();
        for rule in earlier.in_force() {
            if self.all.has_wording(&rule.quote.text) || edited.contains(rule.as_typed()) {
                continue;
            }
            let mut rule = Rule { number: self.next_number(), ..rule.clone() };
            rule.quote.message = EARLIER_SESSION;
            for follow_up in &mut rule.sequels {
                follow_up.quote.message = EARLIER_SESSION;
            }
            inherited.push(rule);
        }
        if inherited.is_empty() {
            return;
        }
        let changes = earlier.loose_changes().cloned();
        let changes = changes.map(|change| Quote { message: EARLIER_SESSION, ..change });
        self.loose_changes.splice(..0, changes);
        self.add_from_the_past(inherited, said);
    }

    /// Each of `texts` as a rule from before the session, with what `said` says of it.
    pub(crate) fn as_heard_before<'a>(
        texts: &[String],
        said: impl Iterator<Item = (u32, &'a str)>,
    ) -> impl Iterator<Item = Rule> {
        let rule = |(number, text): (u32, &String)| {
            let quote = Quote { message: EARLIER_SESSION, text: text.clone() };
            Rule::new(number, quote, Topic::of(text), remark::is_ban(text))
        };
        let mut rules = Self::default();
        if !texts.is_empty() {
            rules.add_from_the_past((1..).zip(texts).map(rule).collect(), said);
        }
        rules.all.into_rules()
    }

    /// Retires a rule on a summary's word, provided that a later message of the user bears it out.
    pub fn retire(&mut self, id: &str, evidence: Option<Quote>) {
        let Some(rule) = self.all.iter_mut().find(|rule| rule.id().eq_ignore_ascii_case(id)) else {
            return;
        };
        // Only the user ends a rule that they have kept or asked to be remembered.
        if rule.memory.is_some() || memory_request::read(&rule.quote.text).is_some() {
            return;
        }
        if let Some(quote) = evidence.filter(|evidence| evidence.message > rule.quote.message) {
            let is_on_topic = rule.topic.shared_with(&Topic::of(&quote.text)) > 0;
            let takes_back = remarks(quote.message, &quote.text).iter().any(Remark::takes_back);
            rule.attach(FollowUp::new(quote, is_on_topic || takes_back));
        }
        rule.is_retired = rule.is_dropped || rule.sequels.iter().any(|follow_up| follow_up.is_lift);
    }

    /// Retires a rule at the user's own command. Only the user can lay it down again, by typing
    /// it. Returns whether there is such a rule.
    pub fn drop_for_good(&mut self, id: &str) -> bool {
        let Some(rule) = self.all.take(id) else { return false };
        self.all.insert(Rule { is_dropped: true, is_retired: true, ..rule });
        true
    }

    /// Gives a rule the user's new words, which settle whatever was said of it before. Returns
    /// whether there is such a rule.
    pub fn reword(&mut self, id: &str, text: &str) -> bool {
        let Some(old) = self.all.take(id) else { return false };
        let quote = Quote { message: old.quote.message, text: text.to_owned() };
        let rule = Rule::new(old.number, quote, Topic::of(text), remark::is_ban(text));
        let first_wording = Some(old.as_typed().to_owned());
        self.all.insert(Rule { first_wording, memory: old.memory, ..rule });
        true
    }

    /// Returns whether there is such a rule.
    pub fn link_to_memory(&mut self, id: &str, memory: &str) -> bool {
        let rule = self.all.iter_mut().find(|rule| rule.id().eq_ignore_ascii_case(id));
        rule.map(|rule| rule.memory = Some(memory.to_owned())).is_some()
    }

    /// Undoes what the messages for which `is_gone` holds laid down or lifted.
    pub fn forget(&mut self, is_gone: impl Fn(u32) -> bool) {
        self.all.remove_messages(&is_gone);
        self.loose_changes.retain(|change| !is_gone(change.message));
        self.hints.retain(|hint| !is_gone(hint.message));
        self.just_remembered.take_if(|remembered| is_gone(remembered.message));
        self.undone.retain(|undone| !is_gone(undone.message));
        for rule in self.all.iter_mut() {
            rule.sequels.retain(|follow_up| !is_gone(follow_up.quote.message));
            rule.is_retired &= rule.is_dropped || !rule.sequels.is_empty();
        }
    }

    /// Works out every topic again, for a record that was stored by a release with other stems.
    /// `text_of` gives a message by its number. A hint whose message is gone keeps its topic.
    pub(crate) fn refresh_topics<'a>(&mut self, text_of: impl Fn(u32) -> Option<&'a str>) {
        let rules = std::mem::take(&mut self.all).into_rules();
        self.all = rules.map(|rule| Rule { topic: Topic::of(&rule.quote.text), ..rule }).collect();
        for hints in self.hints.chunk_by_mut(|one, next| one.message == next.message) {
            let message = hints[0].message;
            let sentences = remarks(message, text_of(message).unwrap_or_default());
            for hint in hints {
                // A hint does not keep its sentence, but most words have the stem that they had.
                let closest = sentences.iter().max_by_key(|sentence| {
                    (sentence.topic.shared_with(&hint.topic), sentence.is_wish)
                });
                if let Some(sentence) = closest {
                    hint.topic = sentence.topic.clone();
                }
            }
        }
    }

    /// Drops the rules that were only stated as part of a memory.
    fn undo(&mut self, remembered: Quote) {
        let wording = Wording::new(&remembered.text);
        let is_of_it = |rule: &Rule| {
            let saved = match memory_request::read(&rule.quote.text) {
                Some(Request::Remember(words)) => words,
                _ => &rule.quote.text,
            };
            wording.quotes(saved)
        };
        for rule in self.all.of_message_mut(remembered.message).filter(|rule| is_of_it(rule)) {
            (rule.is_dropped, rule.is_retired) = (true, true);
        }
        self.hints.retain(|hint| hint.message != remembered.message);
        self.undone.push(remembered);
    }

    fn hear_remark(&mut self, remark: Remark) {
        // A rule that is said again is set aside first, so that it does not become its own follow-up.
        let repeated = self.all.take_wording(&remark.quote.text);
        let is_attached = self.all.attach(&remark);
        self.drop_hints_taken_back_by(&remark);
        if !is_attached && remark.rule.is_none() {
            self.keep_if_doubtful(&remark);
        }
        let only_lifts = is_attached && remark.lifts;
        match (repeated, remark.rule) {
            (Some(rule), _) if rule.sequels.is_empty() && !rule.is_dropped => {
                self.all.insert(Rule { is_pasted: rule.is_pasted && remark.is_pasted, ..rule });
            }
            // It may have been lifted in between, so it starts afresh, and last in line.
            (Some(rule), _) => self.add(remark, rule.is_lasting),
            (None, Some(Reach::Lasting)) => self.add(remark, true),
            (None, Some(Reach::Unstated)) if !only_lifts => self.add(remark, false),
            (None, _) => {}
        }
    }

    fn drop_hints_taken_back_by(&mut self, remark: &Remark) {
        let is_beside_it = |hint: &Hint| hint.message == remark.quote.message;
        if remark.retracts_all {
            self.hints.retain(is_beside_it);
        } else if remark.lifts {
            self.hints
                .retain(|hint| is_beside_it(hint) || hint.topic.shared_with(&remark.topic) == 0);
        }
    }

    /// Notes a sentence that is neither a rule nor attached to one, if it may matter all the same.
    fn keep_if_doubtful(&mut self, remark: &Remark) {
        let message = remark.quote.message;
        if remark.announces_change && self.all.has_rule_before(message) {
            self.loose_changes.push(remark.quote.clone());
            let surplus = self.loose_changes.len().saturating_sub(MOST_LOOSE_CHANGES);
            self.loose_changes.drain(..surplus);
        } else if remark.is_wish || remark.lifts || self.all.shares_term_with(remark) {
            if self.hints.len() == MOST_HINTS {
                // The start of a session and its latest messages matter more than its middle.
                self.hints.remove(MOST_HINTS / 2);
            }
            let wish = remark.is_wish.then(|| remark.quote.text.clone());
            self.hints.push(Hint { message, topic: remark.topic.clone(), wish });
        }
    }

    fn add(&mut self, remark: Remark, is_lasting: bool) {
        let rule = Rule::new(self.next_number(), remark.quote, remark.topic, remark.is_ban);
        self.all.insert(Rule { is_lasting, is_pasted: remark.is_pasted, ..rule });
    }

    /// Adds rules that were not here when the `later` messages were heard, with what those say of them.
    fn add_from_the_past<'a>(
        &mut self,
        rules: Vec<Rule>,
        later: impl Iterator<Item = (u32, &'a str)>,
    ) {
        let mut rules = RuleList::from_iter(rules);
        for remark in later.flat_map(|(message, text)| remarks(message, text)) {
            rules.attach(&remark);
        }
        for rule in rules.into_rules() {
            self.all.insert(rule);
        }
    }

    fn next_number(&mut self) -> u32 {
        self.issued += 1;
        self.issued
    }
}
