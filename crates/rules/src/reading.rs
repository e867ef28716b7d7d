//! Takes in a model's `Reading` of one message: the rules that it lays down, and those that it lifts.
//!
//! The model's answer takes the place of what the wording of that message had suggested.

use handoff_base::text;
use serde::{Deserialize, Serialize};

use crate::check::StoredChecks;
use crate::quotation::{TypedMessages, has_passages};
use crate::voice::OwnWords;
use crate::{FollowUp, Quote, Rule, Rules};

/// A session keeps the latest so many rulings, and the checks of so many rules.
const MAX_KEPT: usize = 500;

/// This says how long a rule holds.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lasts {
    /// Its wording made it a rule and the model did not, so it holds until the user's next request.
    Request,
    Session,
    Repository,
    Everywhere,
}

/// Every quotation in it has been found in the user's own words.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reading {
    pub rules: Vec<FoundRule>,
    pub rulings: Vec<Ruling>,
    /// The model saw only a part of the message, or misquoted it, so it may have missed a rule.
    pub is_partial: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FoundRule {
    pub words: String,
    pub lasts: Lasts,
    /// The model says here what the words mean, if they cannot be understood alone.
    pub gloss: Option<String>,
    pub is_pasted: bool,
}

/// A ruling is what a later message does to a rule, which may be a kept one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ruling {
    /// These are the rule's words, since its id may differ once the record is built anew.
    pub rule: String,
    pub effect: Effect,
    pub quote: Quote,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    Ends,
    /// The rule holds on, with an exception.
    Narrows,
    /// The message asks for what the rule stops, so that passes during its request.
    Allows,
}

/// Returns `quoted` as the user typed it in `message`, with whether it was pasted. Returns `None`
/// if it is not among their own words.
pub fn find_quotation(quoted: &str, message: &str) -> Option<(String, bool)> {
    let OwnWords { typed, pasted } = OwnWords::of(message);
    let find = |quoted: &str| {
        let words = passage_of(quoted, message)?;
        let is_typed = has_passages(&typed, &words);
        (is_typed || has_passages(&[&*typed, &*pasted].concat(), &words))
            .then_some((words, !is_typed))
    };
    // A rule is often followed by an example in a fence, which is shown and not said.
    find(quoted).or_else(|| find(quoted.split_once("```")?.0))
}

/// Returns `quoted` as `source` spells it, if it stands there.
pub fn passage_of(quoted: &str, source: &str) -> Option<String> {
    TypedMessages::new([(0, source)].into_iter()).quote(quoted).map(|quote| quote.text)
}

impl Rules {
    /// Takes in the reading of the message with this number. Doing so again changes nothing.
    pub fn take_reading(&mut self, message: u32, reading: &Reading) {
        // Only the wording had made these rules, so they hold no longer than their request.
        for rule in self.all.iter_mut().filter(|rule| rule.quote.message == message) {
            let is_vouched_for =
                rule.is_adopted || rule.memory.is_some() || rule.is_settled_by_user();
            if !is_vouched_for && !reading.is_partial {
                rule.lasts.get_or_insert(Lasts::Request);
            }
        }
        for ruling in &reading.rulings {
            let quote = Quote { message, text: ruling.quote.text.clone() };
            self.take_ruling(Ruling { quote, ..ruling.clone() });
        }
        reading.rules.iter().for_each(|found| self.take_found(message, found));
    }

    /// Ends the rules that were only for a request before the message with this number.
    pub fn end_requests_before(&mut self, message: u32) {
        for rule in self.all.iter_mut().filter(|rule| rule.quote.message < message) {
            rule.is_retired |= rule.lasts == Some(Lasts::Request) && rule.memory.is_none();
        }
    }

    /// Returns what later messages have done to the rule with these words, the oldest first.
    pub fn rulings_on<'r>(&'r self, words: &'r str) -> impl Iterator<Item = &'r Ruling> {
        self.rulings.iter().filter(move |ruling| ruling.rule == words)
    }

    pub fn checks_for(&self, words: &str) -> Option<&StoredChecks> {
        self.checks.iter().find(|checks| checks.are_for(words))
    }

    pub fn all_checks(&self) -> &[StoredChecks] {
        &self.checks
    }

    pub fn store_checks(&mut self, checks: StoredChecks) {
        self.checks.retain(|known| !known.are_for_same_words(&checks));
        self.checks.push(checks);
        self.checks.drain(..self.checks.len().saturating_sub(MAX_KEPT));
    }

    pub(crate) fn take_ruling(&mut self, ruling: Ruling) {
        let is_meant = |rule: &&mut Rule| {
            rule.quote.text == ruling.rule && rule.quote.message <= ruling.quote.message
        };
        if ruling.effect != Effect::Allows
            && let Some(rule) = self.all.iter_mut().find(is_meant)
        {
            // A kept rule is lifted for the session, and only a command ends it.
            rule.is_retired |= ruling.effect == Effect::Ends && rule.memory.is_none();
            if !rule.lifts().any(|quote| quote.message == ruling.quote.message) {
                rule.sequels.push(FollowUp::ruled(ruling.quote.clone()));
            }
        }
        self.rulings.retain(|known| {
            let is_outdated = known.effect == Effect::Allows || known.quote == ruling.quote;
            !(known.rule == ruling.rule && is_outdated)
        });
        self.rulings.push(ruling);
        self.rulings.drain(..self.rulings.len().saturating_sub(MAX_KEPT));
    }

    fn take_found(&mut self, message: u32, found: &FoundRule) {
        let FoundRule { words, lasts, gloss, is_pasted } = found;
        let overlaps = |known: &str| text::states(words, known) || text::states(known, words);
        let is_of_message =
            |rule: &Rule| rule.quote.message == message && overlaps(rule.as_typed());
        let is_settled = |rule: &Rule| rule.is_settled_by_user() || rule.memory.is_some();
        let is_undone = |undone: &Quote| undone.message == message && overlaps(&undone.text);
        // What is only for the request in hand is no rule, and is in the model's context anyway.
        if *lasts == Lasts::Request
            || self.undone.iter().any(is_undone)
            || self.all.iter().any(|rule| is_of_message(rule) && is_settled(rule))
        {
            return;
        }
        // To say a rule again takes back what had lifted it.
        self.rulings.retain(|it| it.quote.message >= message || !text::is_same(&it.rule, words));
        let is_repeated = |rule: &&mut Rule| {
            !rule.is_retired && !is_of_message(rule) && text::is_same(&rule.quote.text, words)
        };
        if let Some(known) = self.all.iter_mut().find(is_repeated) {
            known.sequels.retain(|follow_up| follow_up.quote.message > message);
            if known.lasts < Some(*lasts) {
                known.lasts = Some(*lasts);
            }
            return;
        }
        // The wording may have taken more of the message, or less. The rule keeps its id.
        let parts = Vec::from_iter(self.all.extract_if(.., |rule| is_of_message(rule)));
        let number = parts.first().map_or_else(|| self.next_number(), |first| first.number);
        self.insert(Rule {
            lasts: Some(*lasts),
            gloss: gloss.clone(),
            is_pasted: *is_pasted,
            is_adopted: true,
            sequels: parts.into_iter().next().map(|first| first.sequels).unwrap_or_default(),
            ..Rule::new(number, Quote { message, text: words.clone() })
        });
    }
}
