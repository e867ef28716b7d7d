//! Standing rules in the user's words, and the later messages that bear on them.
//!
//! Wording cannot prove that a rule was lifted, so no rule is dropped on wording alone. A message
//! that may change one is attached to it, and the model reads both.

mod cues;
mod remark;
mod sentence;
#[cfg(test)]
mod tests;

use remark::{Remark, remarks};
use sentence::Sentence;
use serde::{Deserialize, Serialize};

use crate::text;
use crate::text::topic::Topic;
use crate::text::vocabulary::Choices;
use crate::text::{Wording, phrase};

pub const EARLIER_SESSION: u32 = 0;
const MOST_SEQUELS: usize = 3;
const MOST_LOOSE_CHANGES: usize = 6;
const MOST_HINTS: usize = 400;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Rules {
    all: Vec<Rule>,
    issued: u32,
    /// Changes announced after some rule, in words that tie them to none: "we moved to bun".
    loose_changes: Vec<Quote>,
    hints: Vec<Hint>,
}

/// A sentence that may be a rule or a lift in disguise, and that nothing since seems to have taken back.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Hint {
    message: u32,
    topic: Topic,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rule {
    number: u32,
    pub quote: Quote,
    /// Whether its wording says that it outlasts the task at hand.
    pub is_lasting: bool,
    /// Later messages that may change or lift it, in order.
    pub sequels: Vec<Sequel>,
    /// Set when a summary confirms that a sequel lifted it.
    pub is_retired: bool,
    is_ban: bool,
    topic: Topic,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quote {
    /// The number of the user's message, or `EARLIER_SESSION`.
    pub message: u32,
    pub text: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sequel {
    pub quote: Quote,
    /// Whether it is worded as taking something back.
    is_lift: bool,
}

impl Rule {
    pub fn id(&self) -> String {
        format!("R{}", self.number)
    }

    /// Whether `remark` may change this rule. Missing a lift does harm; attaching too much costs a line.
    fn is_touched_by(&self, remark: &Remark, is_latest: bool) -> bool {
        let shared = self.topic.shared_with(&remark.topic);
        let is_same_subject =
            shared > 0 && shared * 2 >= self.topic.len().min(remark.topic.len() + 1);
        let asks_for_what_is_banned =
            self.is_ban && !remark.is_ban && shared > 0 && shared * 3 >= self.topic.len() * 2;
        let is_rival_rule = remark.rule.is_some() && shared * 2 > self.topic.len() && shared > 0;
        let is_just_after = remark.quote.message <= self.quote.message + 2;
        let speaks_of_a_rule = || {
            phrase::matches(
                "rule|restriction|ban|规则|规矩|限制|那条",
                &phrase::normalize(&remark.quote.text),
            )
        };
        let names_a_rival = || {
            Choices::in_text(&remark.quote.text).differs_from(&Choices::in_text(&self.quote.text))
        };
        let names_no_subject = remark.topic.len() <= 2 && (remark.retracts || remark.lifts);
        remark.retracts_all
            || (remark.announces_change && shared > 0)
            || (remark.lifts
                && (is_same_subject || shared > 1 || (shared == 1 && remark.topic.len() <= 4)))
            || (remark.turns && is_same_subject && (shared > 1 || self.topic.len() <= 2))
            || ((remark.announces_change || remark.rule.is_some()) && names_a_rival())
            || asks_for_what_is_banned
            || is_rival_rule
            || (is_latest
                && ((remark.retracts && is_just_after) || (names_no_subject && speaks_of_a_rule())))
    }

    fn attach(&mut self, quote: Quote, is_lift: bool) {
        self.sequels.retain(|sequel| sequel.quote.text != quote.text);
        let place = self.sequels.partition_point(|sequel| sequel.quote.message <= quote.message);
        self.sequels.insert(place, Sequel { quote, is_lift });
        if self.sequels.len() > MOST_SEQUELS {
            // The first lift stays whatever follows, so the one to go is the oldest of the others.
            let first_lift = self.sequels.iter().position(|sequel| sequel.is_lift);
            let passing = self.sequels[..MOST_SEQUELS].iter().position(|sequel| !sequel.is_lift);
            self.sequels.remove(passing.unwrap_or(usize::from(first_lift == Some(0))));
        }
    }
}

impl Rules {
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Rule> {
        self.all.iter()
    }

    pub fn in_force(&self) -> impl DoubleEndedIterator<Item = &Rule> {
        self.all.iter().filter(|rule| !rule.is_retired)
    }

    pub fn loose_changes(&self) -> impl Iterator<Item = &Quote> {
        let first_rule = self.in_force().map(|rule| rule.quote.message).min();
        self.loose_changes
            .iter()
            .filter(move |change| first_rule.is_some_and(|first| first <= change.message))
    }

    /// Whether a message may hold a rule or a lift that was not recognised as one.
    pub fn is_hinted(&self, message: u32) -> bool {
        self.hints.iter().any(|hint| hint.message == message)
    }

    /// Takes in one message that the user typed.
    pub fn hear(&mut self, message: u32, text: &str) {
        for remark in remarks(message, text) {
            let repeats = |rule: &Rule| is_same_wording(&rule.quote.text, &remark.quote.text);
            // Saying a rule again puts it back in force, and last in line.
            let repeated = self.all.iter().position(repeats).map(|place| self.all.remove(place));
            let lifted_something = attach(&mut self.all, &remark);
            self.note_doubts(&remark, lifted_something);
            match (repeated, remark.rule) {
                (Some(rule), _) if rule.sequels.is_empty() => self.insert(rule),
                (Some(rule), _) => self.add(remark, rule.is_lasting),
                (None, Some(is_lasting)) if !(lifted_something && remark.lifts && !is_lasting) => {
                    self.add(remark, is_lasting)
                }
                _ => {}
            }
        }
    }

    /// Adds a rule that a summary pointed out. `later` are the messages typed since.
    pub fn adopt<'a>(&mut self, quote: Quote, later: impl Iterator<Item = (u32, &'a str)>) {
        let overlaps = |known: &Quote| {
            Wording::new(&known.text).quotes(&quote.text)
                || Wording::new(&quote.text).quotes(&known.text)
        };
        if self.all.iter().any(|rule| {
            overlaps(&rule.quote) || rule.sequels.iter().any(|sequel| overlaps(&sequel.quote))
        }) {
            return;
        }
        let is_ban = Sentence::new(&quote.text).has(|cues| &cues.bans);
        let mut rule = [self.issue(Topic::of(&quote.text), quote, true, is_ban)];
        for remark in later.flat_map(|(message, text)| remarks(message, text)) {
            attach(&mut rule, &remark);
        }
        let [rule] = rule;
        self.insert(rule);
    }

    /// Takes over an earlier session's rules. `said` are this session's messages, which may have changed them.
    pub fn inherit<'a>(&mut self, earlier: &Self, said: impl Iterator<Item = (u32, &'a str)>) {
        let from_before =
            |quote: &Quote| Quote { message: EARLIER_SESSION, text: quote.text.clone() };
        let mut inherited = Vec::new();
        for rule in earlier.in_force() {
            if !self.all.iter().any(|known| is_same_wording(&known.quote.text, &rule.quote.text)) {
                let sequels = rule
                    .sequels
                    .iter()
                    .map(|sequel| Sequel { quote: from_before(&sequel.quote), ..*sequel })
                    .collect();
                inherited.push(Rule {
                    sequels,
                    ..self.issue(
                        rule.topic.clone(),
                        from_before(&rule.quote),
                        rule.is_lasting,
                        rule.is_ban,
                    )
                });
            }
        }
        if !inherited.is_empty() {
            self.loose_changes.splice(..0, earlier.loose_changes().map(from_before));
        }
        said.flat_map(|(message, text)| remarks(message, text))
            .for_each(|remark| _ = attach(&mut inherited, &remark));
        inherited.into_iter().for_each(|rule| self.insert(rule));
    }

    /// Retires a rule on a summary's word, provided that a later message of the user bears it out.
    pub fn retire(&mut self, id: &str, evidence: Option<Quote>) {
        let Some(rule) = self.all.iter_mut().find(|rule| rule.id().eq_ignore_ascii_case(id)) else {
            return;
        };
        if let Some(evidence) = evidence.filter(|evidence| evidence.message > rule.quote.message) {
            let is_on_topic = rule.topic.shared_with(&Topic::of(&evidence.text)) > 0;
            rule.attach(evidence, is_on_topic);
        }
        rule.is_retired = rule.sequels.iter().any(|sequel| sequel.is_lift);
    }

    /// Undoes what the messages for which `is_gone` holds laid down or lifted.
    pub fn forget(&mut self, is_gone: impl Fn(u32) -> bool) {
        self.all.retain(|rule| !is_gone(rule.quote.message));
        self.loose_changes.retain(|change| !is_gone(change.message));
        self.hints.retain(|hint| !is_gone(hint.message));
        for rule in &mut self.all {
            rule.sequels.retain(|sequel| !is_gone(sequel.quote.message));
            rule.is_retired &= !rule.sequels.is_empty();
        }
    }

    /// The messages for which `is_hinted` holds, each once.
    pub(crate) fn hinted_messages(&self) -> impl Iterator<Item = u32> {
        self.hints.chunk_by(|one, next| one.message == next.message).map(|hints| hints[0].message)
    }

    /// Works out every topic again, for a record that was stored by a release with other stems.
    /// `text_of` gives a message by its number. A hint whose message is gone keeps its topic.
    pub(crate) fn refresh_topics<'a>(&mut self, text_of: impl Fn(u32) -> Option<&'a str>) {
        for rule in &mut self.all {
            rule.topic = Topic::of(&rule.quote.text);
        }
        for hints in self.hints.chunk_by_mut(|one, next| one.message == next.message) {
            let message = hints[0].message;
            let sentences = remarks(message, text_of(message).unwrap_or_default());
            for hint in hints {
                // A hint does not keep its sentence, but most words have the stem that they had.
                let closest = sentences.iter().max_by_key(|sentence| {
                    (sentence.topic.shared_with(&hint.topic), sentence.is_hint)
                });
                if let Some(sentence) = closest {
                    hint.topic = sentence.topic.clone();
                }
            }
        }
    }

    fn note_doubts(&mut self, remark: &Remark, is_attached: bool) {
        let message = remark.quote.message;
        let is_taken_back = |hint: &Hint| {
            remark.retracts_all || (remark.lifts && hint.topic.shared_with(&remark.topic) > 0)
        };
        self.hints.retain(|hint| hint.message == message || !is_taken_back(hint));
        if is_attached || remark.rule.is_some() {
            return;
        }
        let mut earlier = self.all.iter().filter(|rule| rule.quote.message < message).peekable();
        if remark.announces_change && earlier.peek().is_some() {
            self.loose_changes
                .drain(..self.loose_changes.len().saturating_sub(MOST_LOOSE_CHANGES - 1));
            self.loose_changes.push(remark.quote.clone());
        } else if remark.is_hint
            || remark.lifts
            || earlier.any(|rule| rule.topic.shared_with(&remark.topic) > 0)
        {
            if self.hints.len() == MOST_HINTS {
                self.hints.remove(MOST_HINTS / 2);
            }
            self.hints.push(Hint { message, topic: remark.topic.clone() });
        }
    }

    fn add(&mut self, remark: Remark, is_lasting: bool) {
        let rule = self.issue(remark.topic, remark.quote, is_lasting, remark.is_ban);
        self.insert(rule);
    }

    fn issue(&mut self, topic: Topic, quote: Quote, is_lasting: bool, is_ban: bool) -> Rule {
        self.issued += 1;
        Rule {
            number: self.issued,
            quote,
            is_lasting,
            sequels: Vec::new(),
            is_retired: false,
            is_ban,
            topic,
        }
    }

    fn insert(&mut self, rule: Rule) {
        let place = self.all.partition_point(|other| {
            (other.quote.message, other.number) < (rule.quote.message, rule.number)
        });
        self.all.insert(place, rule);
    }
}

/// Returns whether `remark` was attached to any of `rules`.
fn attach(rules: &mut [Rule], remark: &Remark) -> bool {
    let is_earlier = |rule: &&mut Rule| rule.quote.message < remark.quote.message;
    let latest = rules.iter_mut().filter(is_earlier).map(|rule| rule.quote.message).max();
    let mut is_attached = false;
    for rule in rules.iter_mut().filter(is_earlier) {
        if rule.is_touched_by(remark, Some(rule.quote.message) == latest) {
            rule.attach(
                remark.quote.clone(),
                remark.lifts || remark.retracts || remark.retracts_all,
            );
            is_attached = true;
        }
    }
    is_attached
}

fn is_same_wording(first: &str, second: &str) -> bool {
    text::words(first).map(str::to_lowercase).eq(text::words(second).map(str::to_lowercase))
}
