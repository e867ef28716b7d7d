//! What each sentence of a message does: lay down a rule, take one back, or neither.

use super::Quote;
use super::sentence::{Sentence, sentences};
use crate::text;
use crate::text::lexicon::Choices;
use crate::text::phrase;
use crate::text::topic::Topic;

const QUOTE_UNITS: usize = 600;
/// In a message of more sentences than this, a plain "don't" is part of the task's description.
const MOST_CHAT_SENTENCES: usize = 40;
/// A heading of no more words than this, such as "Never:", only begins each item's sentence.
const SHORT_HEADING_WORDS: usize = 2;
/// A lift of no more terms than this does not say which rule it means.
const UNNAMED_RULE_TERMS: usize = 2;
const WORDS_FOR_A_RULE: &str = "rule|restriction|ban|规则|规矩|限制|那条";
const WORDS_THAT_POINT_BACK: &str = "it|that|them|those|there|它|这样|那样|这么|那么";

/// How long a rule holds, by its wording.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// Beyond the task at hand: "always", "from now on".
    Lasting,
    /// A plain ban, duty or preference, which may have been meant for one task.
    Unstated,
}

/// One sentence of a message, weighed once for all rules. `Cues` says what each wording means.
pub struct Remark {
    pub quote: Quote,
    pub topic: Topic,
    /// `Some` if it states a rule.
    pub rule: Option<Reach>,
    /// Whether it might be a rule that the wording does not give away.
    pub is_hint: bool,
    pub is_ban: bool,
    pub announces_change: bool,
    pub lifts: bool,
    pub may_change_course: bool,
    pub retracts: bool,
    pub retracts_all: bool,
    /// "That rule no longer applies."
    pub lifts_unnamed_rule: bool,
    /// The products that it names, if it states a rule or announces a change.
    pub chosen_products: Choices,
}

impl Remark {
    /// Whether it is worded as taking something back.
    pub fn takes_back(&self) -> bool {
        self.lifts || self.retracts || self.retracts_all
    }
}

pub fn remarks(message: u32, text: &str) -> Vec<Remark> {
    let message = Message { number: message, sentences: sentences(text) };
    let mut remarks = Vec::new();
    let mut index = 0;
    while let Some(sentence) = message.sentences.get(index) {
        if sentence.is_question() {
            index += 1;
        } else {
            let (remark, items_taken) = message.remark_at(index);
            remarks.push(remark);
            index += 1 + items_taken;
        }
    }
    remarks
}

struct Message<'a> {
    number: u32,
    sentences: Vec<Sentence<'a>>,
}

impl Message<'_> {
    /// Also returns how many of the following sentences are list items that belong to the remark.
    fn remark_at(&self, index: usize) -> (Remark, usize) {
        let sentence = &self.sentences[index];
        let is_chat = self.sentences.len() <= MOST_CHAT_SENTENCES;
        let worded_as = rule_in(sentence).filter(|reach| is_chat || *reach == Reach::Lasting);
        let announces_change = sentence.has(|cues| &cues.changes);
        let lifts = announces_change || sentence.has(|cues| &cues.lifts);
        let retracts = sentence.has(|cues| &cues.retractions);

        let mut quoted = match self.context(index, worded_as.is_some(), lifts) {
            Some(context) => format!("{context} {}", sentence.text),
            None => sentence.text.to_owned(),
        };
        // "Don't touch these:" and its list are one rule. Under "Ground rules:" each item is its own.
        let items = self.items_under(index);
        let takes_items =
            !items.is_empty() && worded_as.is_some() && !sentence.has(|cues| &cues.headings);
        if takes_items {
            quoted = format!("{quoted} {}", items.join("; "));
        }
        let is_bare_heading = !items.is_empty() && !takes_items;

        let topic = Topic::of(&quoted);
        let rule = worded_as.filter(|_| !topic.is_empty() && !is_bare_heading);
        let text = text::one_line(&text::head_and_tail(&quoted, QUOTE_UNITS / 2, QUOTE_UNITS / 2));
        let names_no_subject = topic.len() <= UNNAMED_RULE_TERMS;
        let remark = Remark {
            rule,
            is_hint: is_chat
                && sentence.asserts(|cues| &cues.hints)
                && !sentence.has(|cues| &cues.one_off),
            is_ban: if quoted == sentence.text {
                sentence.has(|cues| &cues.bans)
            } else {
                is_ban(&quoted)
            },
            announces_change,
            lifts,
            may_change_course: sentence.has(|cues| &cues.changes_of_course),
            retracts,
            retracts_all: sentence.has(|cues| &cues.retractions_of_all),
            lifts_unnamed_rule: (lifts || retracts) && names_no_subject && speaks_of_a_rule(&text),
            chosen_products: if rule.is_some() || announces_change {
                Choices::in_text(&text)
            } else {
                Choices::default()
            },
            topic,
            quote: Quote { message: self.number, text },
        };
        (remark, if takes_items { items.len() } else { 0 })
    }

    /// What must be quoted before a sentence for it to make sense: "Never:" above a list item, or
    /// the sentence before "don't touch it".
    fn context(&self, index: usize, is_rule: bool, lifts: bool) -> Option<&str> {
        let sentence = &self.sentences[index];
        if let Some(heading) = sentence.heading {
            let limits_the_rule = is_rule && !Sentence::new(heading).has(|cues| &cues.headings);
            let is_short = text::words(heading).count() <= SHORT_HEADING_WORDS;
            if limits_the_rule || (is_short && is_ban(heading)) {
                return Some(heading);
            }
        }
        let previous = &self.sentences[index.checked_sub(1)?];
        ((is_rule || lifts) && is_vague(sentence)).then_some(previous.text)
    }

    /// The items of the list that a sentence introduces.
    fn items_under(&self, index: usize) -> Vec<&str> {
        let introduction = self.sentences[index].text;
        self.sentences[index + 1..]
            .iter()
            .take_while(|item| item.heading.is_some_and(|line| line.ends_with(introduction)))
            .map(|item| item.text)
            .collect()
    }
}

pub fn is_ban(text: &str) -> bool {
    Sentence::new(text).has(|cues| &cues.bans)
}

/// `Some` if the sentence is worded as a rule, or listed under a heading for rules.
fn rule_in(sentence: &Sentence<'_>) -> Option<Reach> {
    let heads_rules = |line: &str| {
        let heading = Sentence::new(line);
        heading.has(|cues| &cues.headings) || heading.asserts(|cues| &cues.lasting)
    };
    if sentence.asserts(|cues| &cues.lasting) || sentence.heading.is_some_and(heads_rules) {
        return Some(Reach::Lasting);
    }
    let binds = sentence.asserts(|cues| &cues.binding) && !sentence.has(|cues| &cues.one_off);
    binds.then_some(Reach::Unstated)
}

/// Whether it is about nothing, or about "it" and one other term.
fn is_vague(sentence: &Sentence<'_>) -> bool {
    match Topic::of(sentence.text).len() {
        0 => true,
        1 => phrase::matches(WORDS_THAT_POINT_BACK, &sentence.normal),
        _ => false,
    }
}

fn speaks_of_a_rule(text: &str) -> bool {
    phrase::matches(WORDS_FOR_A_RULE, &phrase::normalize(text))
}
