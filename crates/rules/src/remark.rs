//! Makes a `Remark` of each sentence of a message: it lays down a rule, takes one back, or neither.

use handoff_base::text;
use handoff_base::text::phrase;
use handoff_base::text::topic::Topic;

use crate::grammar::{self, Ban};
use crate::scorer::{Candidate, Cue, WEIGHTS};
use crate::sentence::{Sentence, sentences};
use crate::voice::OwnWords;
use crate::{EARLIER_SESSION, Quote};

const QUOTE_UNITS: usize = 600;
/// A heading of no more words than this, such as "Never:", only begins each item's sentence.
const SHORT_HEADING_WORDS: usize = 2;
/// A sentence of no more words than this, after a lift, says what holds in its place: "4 spaces."
const AFTERTHOUGHT_WORDS: usize = 6;
const WORDS_FOR_A_RULE: &str = "rule|restriction|ban|规则|规矩|限制|那条";
/// A lift in no other terms than these does not say which rule it means.
const WORDS_FOR_ANY_LIFT: &str = "restriction ban apply lift drop scrap scratch remove cancel disregard last previous gone 不适用 不算 去掉";
const WORDS_THAT_REPLACE: &str = "instead_of|rather_than|in_place_of|代替|替代|取代";
const WORDS_THAT_POINT_BACK: &str = "it|that|them|those|there|它|这样|那样|这么|那么";

/// The reach says how long a rule holds, by its wording.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// It holds beyond the task at hand: "always", "from now on".
    Lasting,
    /// It is a plain ban, duty or preference, which may have been meant for one task.
    Unstated,
}

/// A remark is one sentence, weighed once for all rules. `Cues` says what each wording means.
pub struct Remark {
    pub quote: Quote,
    pub topic: Topic,
    /// This is `Some` if the sentence states a rule.
    pub rule: Option<Reach>,
    /// It sounds like a rule, which is enough to replace an earlier one.
    pub is_worded_as_rule: bool,
    pub is_pasted: bool,
    pub lifts: bool,
    pub may_change_course: bool,
    pub retracts: bool,
    pub retracts_all: bool,
    /// It is like "That rule no longer applies."
    pub lifts_unnamed_rule: bool,
}

impl Remark {
    pub fn takes_back(&self) -> bool {
        self.lifts || self.retracts || self.retracts_all
    }
}

/// Returns the typed sentences that are worded as rules, whether they are meant to last or not.
pub fn instructions(message: &str) -> impl Iterator<Item = String> {
    let is_instruction =
        |remark: &Remark| remark.is_worded_as_rule && !remark.is_pasted && !remark.lifts;
    remarks(EARLIER_SESSION, message)
        .into_iter()
        .filter(is_instruction)
        .map(|remark| remark.quote.text)
}

pub fn remarks(message: u32, text: &str) -> Vec<Remark> {
    let OwnWords { typed, pasted } = OwnWords::of(text);
    let mut remarks = remarks_in(message, &typed);
    let of_paste = remarks_in(message, &pasted).into_iter();
    remarks.extend(of_paste.map(|remark| Remark { is_pasted: true, ..remark }));
    remarks
}

fn remarks_in(message: u32, text: &str) -> Vec<Remark> {
    let message = SplitMessage { number: message, sentences: sentences(text) };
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

struct SplitMessage<'a> {
    number: u32,
    sentences: Vec<Sentence<'a>>,
}

impl SplitMessage<'_> {
    /// Also returns how many of the following sentences are list items that belong to the remark.
    fn remark_at(&self, index: usize) -> (Remark, usize) {
        let sentence = &self.sentences[index];
        let candidate = Candidate::new(sentence, self.sentences.len());
        let is_rule = candidate.is_rule(WEIGHTS);
        let is_worded_as_rule = candidate.cue.is_for_a_rule() || is_rule;
        let lifts = sentence.has(|cues| &cues.changes) || sentence.has(|cues| &cues.lifts);
        let retracts = sentence.has(|cues| &cues.retractions);

        let mut quoted = match self.context(index, is_worded_as_rule, lifts) {
            Some(context) => format!("{context} {}", sentence.text),
            None => sentence.text.to_owned(),
        };
        // "Don't touch these:" and its list are one rule. Under "Ground rules:" each item is its
        // own.
        let items = self.items_under(index);
        let takes_items =
            !items.is_empty() && is_worded_as_rule && !sentence.has(|cues| &cues.headings);
        if takes_items {
            quoted = format!("{quoted} {}", items.join("; "));
        }
        let is_bare_heading = !items.is_empty() && !takes_items;

        let topic = Topic::of(&quoted);
        let can_stand = !topic.is_empty() && !is_bare_heading;
        let reach = match candidate.cue {
            Cue::Lasting | Cue::Plain => Reach::Lasting,
            _ => Reach::Unstated,
        };
        // A ban on a named command or path is an order, whatever the words around it.
        let is_checkable = || {
            let is_order = candidate.cue.is_for_a_rule();
            let may_be_one = || {
                let bans = sentence.has(|cues| &cues.bans)
                    || phrase::matches(WORDS_THAT_REPLACE, &sentence.normalized);
                candidate.cue != Cue::OneOff && bans && !lifts
            };
            // A path is named in much talk, and a banned command in little.
            let counts =
                |ban: &Ban| ban.is_particular() && (is_order || matches!(ban, Ban::Command(_)));
            (is_order || may_be_one()) && grammar::read(&quoted).iter().any(counts)
        };
        let rule = (can_stand && (is_rule || is_checkable())).then_some(reach);
        let mut shown = quoted.clone();
        if lifts
            && rule.is_none()
            && let Some(afterthought) = self.afterthought(index)
        {
            shown.extend([" ", afterthought]);
        }
        let text = text::one_line(&text::head_and_tail(&shown, QUOTE_UNITS / 2, QUOTE_UNITS / 2));
        let names_no_subject = || topic.shared_with(&Topic::of(WORDS_FOR_ANY_LIFT)) == topic.len();
        let remark = Remark {
            rule,
            is_worded_as_rule: is_worded_as_rule && can_stand,
            is_pasted: false,
            lifts,
            may_change_course: sentence.has(|cues| &cues.changes_of_course),
            retracts,
            retracts_all: sentence.has(|cues| &cues.retractions_of_all),
            lifts_unnamed_rule: (lifts || retracts)
                && speaks_of_a_rule(&quoted)
                && names_no_subject(),
            topic: if text == quoted { topic } else { Topic::of(&text) },
            quote: Quote { message: self.number, text },
        };
        (remark, if takes_items { items.len() } else { 0 })
    }

    /// Returns what must be quoted before a sentence for it to make sense: "Never:" above an item,
    /// or the sentence before "don't touch it".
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

    /// Returns the sentence after a lift, if it only completes the lift.
    fn afterthought(&self, index: usize) -> Option<&str> {
        let next = self.sentences.get(index + 1)?;
        let is_short = text::words(next.text).count() <= AFTERTHOUGHT_WORDS;
        let stands_alone = || {
            next.is_question()
                || next.has(|cues| &cues.lifts)
                || Candidate::new(next, self.sentences.len()).cue.is_for_a_rule()
        };
        (is_short && next.heading.is_none() && !stands_alone()).then_some(next.text)
    }

    /// Returns the items of the list that a sentence introduces.
    fn items_under(&self, index: usize) -> Vec<&str> {
        let introduction = self.sentences[index].text;
        self.sentences[index + 1..]
            .iter()
            .take_while(|item| {
                item.heading.is_some_and(|heading| std::ptr::eq(heading, introduction))
            })
            .map(|item| item.text)
            .collect()
    }
}

fn is_ban(text: &str) -> bool {
    Sentence::new(text).has(|cues| &cues.bans)
}

/// Returns whether a sentence is about nothing, or about "it" and one other term.
fn is_vague(sentence: &Sentence<'_>) -> bool {
    match Topic::of(sentence.text).len() {
        0 => true,
        1 => phrase::matches(WORDS_THAT_POINT_BACK, &sentence.normalized),
        _ => false,
    }
}

fn speaks_of_a_rule(text: &str) -> bool {
    phrase::matches(WORDS_FOR_A_RULE, &phrase::normalize(text))
}
