//! Standing rules in the user's words, and the later messages that bear on them.
//!
//! Wording cannot prove that a rule was lifted, so no rule is dropped on wording alone. A message
//! that may change one is attached to it, and the model reads both.

mod cues;
mod sentence;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

use crate::text::topic::Topic;
use crate::text::{self, Wording, phrase};
use sentence::{Sentence, sentences};

const QUOTE_UNITS: usize = 600;
/// In a message of more sentences than this, a plain "don't" is part of the task's description.
const BRIEF_SENTENCES: usize = 40;
const MOST_SEQUELS: usize = 3;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Rules {
    all: Vec<Rule>,
    issued: u32,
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
    /// The number of the user's message.
    pub message: u32,
    pub text: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sequel {
    pub quote: Quote,
    /// Whether it is worded as taking something back.
    is_lift: bool,
}

/// One sentence of a message, weighed once for all rules.
struct Remark {
    quote: Quote,
    topic: Topic,
    /// `Some` if it states a rule, with whether that is a lasting one.
    rule: Option<bool>,
    is_ban: bool,
    lifts: bool,
    turns: bool,
    retracts: bool,
    retracts_all: bool,
}

impl Rule {
    pub fn id(&self) -> String {
        format!("R{}", self.number)
    }

    /// Whether `remark` may change this rule. Missing a lift does harm; attaching too much costs a line.
    fn is_touched_by(&self, remark: &Remark, is_latest: bool) -> bool {
        let shared = self.topic.shared_with(&remark.topic);
        let is_same_subject = shared > 0 && shared * 2 >= self.topic.len().min(remark.topic.len() + 1);
        let asks_for_what_is_banned = self.is_ban && !remark.is_ban && shared > 0 && shared * 3 >= self.topic.len() * 2;
        let is_rival_rule = remark.rule.is_some() && shared * 2 > self.topic.len() && shared > 0;
        let is_just_after = remark.quote.message <= self.quote.message + 2;
        let speaks_of_a_rule =
            || phrase::matches("rule|restriction|ban|规则|规矩|限制|那条", &phrase::normalize(&remark.quote.text));
        let names_no_subject = remark.topic.len() <= 2 && (remark.retracts || remark.lifts);
        remark.retracts_all
            || (remark.lifts && (is_same_subject || shared > 1 || (shared == 1 && remark.topic.len() <= 4)))
            || (remark.turns && is_same_subject && (shared > 1 || self.topic.len() <= 2))
            || asks_for_what_is_banned
            || is_rival_rule
            || (is_latest && ((remark.retracts && is_just_after) || (names_no_subject && speaks_of_a_rule())))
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

    /// Takes in one message that the user typed.
    pub fn hear(&mut self, message: u32, text: &str) {
        for remark in remarks(message, text) {
            let repeats = |rule: &Rule| is_same_wording(&rule.quote.text, &remark.quote.text);
            // Saying a rule again puts it back in force, and last in line.
            let repeated = self.all.iter().position(repeats).map(|place| self.all.remove(place));
            let lifted_something = attach(&mut self.all, &remark);
            match (repeated, remark.rule) {
                (Some(rule), _) if rule.sequels.is_empty() => self.insert(rule),
                (Some(rule), _) => self.add(remark, rule.is_lasting),
                (None, Some(is_lasting)) if !(lifted_something && remark.lifts) => self.add(remark, is_lasting),
                _ => {}
            }
        }
    }

    /// Adds a rule that a summary pointed out. `later` are the messages typed since.
    pub fn adopt<'a>(&mut self, quote: Quote, later: impl Iterator<Item = (u32, &'a str)>) {
        let overlaps = |known: &Quote| {
            Wording::new(&known.text).quotes(&quote.text) || Wording::new(&quote.text).quotes(&known.text)
        };
        if self
            .all
            .iter()
            .any(|rule| overlaps(&rule.quote) || rule.sequels.iter().any(|sequel| overlaps(&sequel.quote)))
        {
            return;
        }
        let is_ban = Sentence::new(&quote.text).has(|cues| cues.bans);
        let mut rule = [self.issue(Topic::of(&quote.text), quote, true, is_ban)];
        for remark in later.flat_map(|(message, text)| remarks(message, text)) {
            attach(&mut rule, &remark);
        }
        let [rule] = rule;
        self.insert(rule);
    }

    /// Retires a rule on a summary's word, provided that a later message of the user bears it out.
    pub fn retire(&mut self, id: &str, evidence: Option<Quote>) {
        let Some(rule) = self.all.iter_mut().find(|rule| rule.id().eq_ignore_ascii_case(id)) else { return };
        if let Some(evidence) = evidence.filter(|evidence| evidence.message > rule.quote.message) {
            let is_on_topic = rule.topic.shared_with(&Topic::of(&evidence.text)) > 0;
            rule.attach(evidence, is_on_topic);
        }
        rule.is_retired = rule.sequels.iter().any(|sequel| sequel.is_lift);
    }

    /// Undoes what the messages for which `is_gone` holds laid down or lifted.
    pub fn forget(&mut self, is_gone: impl Fn(u32) -> bool) {
        self.all.retain(|rule| !is_gone(rule.quote.message));
        for rule in &mut self.all {
            rule.sequels.retain(|sequel| !is_gone(sequel.quote.message));
            rule.is_retired &= !rule.sequels.is_empty();
        }
    }

    fn add(&mut self, remark: Remark, is_lasting: bool) {
        let rule = self.issue(remark.topic, remark.quote, is_lasting, remark.is_ban);
        self.insert(rule);
    }

    fn issue(&mut self, topic: Topic, quote: Quote, is_lasting: bool, is_ban: bool) -> Rule {
        self.issued += 1;
        Rule { number: self.issued, quote, is_lasting, sequels: Vec::new(), is_retired: false, is_ban, topic }
    }

    fn insert(&mut self, rule: Rule) {
        let place =
            self.all.partition_point(|other| (other.quote.message, other.number) < (rule.quote.message, rule.number));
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
            rule.attach(remark.quote.clone(), remark.lifts || remark.retracts || remark.retracts_all);
            is_attached = true;
        }
    }
    is_attached
}

fn is_same_wording(first: &str, second: &str) -> bool {
    text::words(first).map(str::to_lowercase).eq(text::words(second).map(str::to_lowercase))
}

fn remarks(message: u32, text: &str) -> Vec<Remark> {
    let sentences = sentences(text);
    let mut remarks: Vec<Remark> = Vec::new();
    for (place, sentence) in sentences.iter().enumerate().filter(|(_, sentence)| !sentence.is_question()) {
        let mut rule = strength(sentence).filter(|is_lasting| *is_lasting || sentences.len() <= BRIEF_SENTENCES);
        let (lifts, retracts) = (sentence.has(|cues| cues.lifts), sentence.has(|cues| cues.retractions));
        let points_back =
            phrase::matches("it|that|them|those|there|它|这样|那样|这么|那么", &phrase::normalize(sentence.text));
        let is_vague = Topic::of(sentence.text).len() <= usize::from(points_back);
        // "Never:" above a list, or the sentence before "don't touch it", is part of what is meant.
        let context = match sentence.heading {
            Some(heading) if rule.is_some() && !Sentence::new(heading).has(|cues| cues.headings) => Some(heading),
            Some(heading) if text::words(heading).count() <= 2 && Sentence::new(heading).has(|cues| cues.bans) => {
                Some(heading)
            }
            _ if is_vague && (rule.is_some() || lifts) => place.checked_sub(1).map(|before| sentences[before].text),
            _ => None,
        };
        let quoted = context.map_or_else(|| sentence.text.to_owned(), |context| format!("{context} {}", sentence.text));
        let topic = Topic::of(&quoted);
        let introduces_list =
            sentences.get(place + 1).is_some_and(|next| next.heading.is_some_and(|line| line.ends_with(sentence.text)));
        rule = rule.filter(|_| !topic.is_empty() && !introduces_list);
        remarks.push(Remark {
            quote: Quote {
                message,
                text: text::one_line(&text::head_and_tail(&quoted, QUOTE_UNITS / 2, QUOTE_UNITS / 2)),
            },
            topic,
            rule,
            is_ban: Sentence::new(&quoted).has(|cues| cues.bans),
            lifts,
            turns: sentence.has(|cues| cues.turns),
            retracts,
            retracts_all: sentence.has(|cues| cues.retractions_of_all),
        });
    }
    remarks
}

/// `Some` if the sentence states a rule, with whether that is a lasting one.
fn strength(sentence: &Sentence<'_>) -> Option<bool> {
    let heads_rules = |line: &str| {
        let heading = Sentence::new(line);
        heading.has(|cues| cues.headings) || heading.asserts(|cues| cues.lasting)
    };
    if sentence.asserts(|cues| cues.lasting) || sentence.heading.is_some_and(heads_rules) {
        return Some(true);
    }
    (sentence.asserts(|cues| cues.binding) && !sentence.has(|cues| cues.one_off)).then_some(false)
}
