//! What each sentence of a message does: lay down a rule, take one back, or neither.

use handoff_base::text;
use handoff_base::text::phrase;
use handoff_base::text::topic::Topic;

use crate::Quote;
use crate::check::{self, Check};
use crate::scorer::{Candidate, Cue, WEIGHTS};
use crate::sentence::{Sentence, sentences};
use crate::voice::Voices;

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
    /// Whether it sounds like one. That is enough to replace an earlier rule.
    pub is_worded_as_rule: bool,
    pub is_pasted: bool,
    pub lifts: bool,
    pub may_change_course: bool,
    pub retracts: bool,
    pub retracts_all: bool,
    /// "That rule no longer applies."
    pub lifts_unnamed_rule: bool,
}

impl Remark {
    /// Whether it is worded as taking something back.
    pub fn takes_back(&self) -> bool {
        self.lifts || self.retracts || self.retracts_all
    }
}

pub fn remarks(message: u32, text: &str) -> Vec<Remark> {
    let Voices { typed, pasted } = Voices::of(text);
    let mut remarks = remarks_in(message, &typed);
    let of_paste = remarks_in(message, &pasted).into_iter();
    remarks.extend(of_paste.map(|remark| Remark { is_pasted: true, ..remark }));
    remarks
}

fn remarks_in(message: u32, text: &str) -> Vec<Remark> {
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
        let candidate = Candidate::new(sentence, self.sentences.len());
        let is_rule = candidate.is_rule(WEIGHTS);
        let is_worded_as_rule = candidate.cue.is_for_a_rule() || is_rule;
        let lifts = sentence.has(|cues| &cues.changes) || sentence.has(|cues| &cues.lifts);
        let retracts = sentence.has(|cues| &cues.retractions);

        let mut quoted = match self.context(index, is_worded_as_rule, lifts) {
            Some(context) => format!("{context} {}", sentence.text),
            None => sentence.text.to_owned(),
        };
        // "Don't touch these:" and its list are one rule. Under "Ground rules:" each item is its own.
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
                    || phrase::matches(WORDS_THAT_REPLACE, &sentence.normal);
                candidate.cue != Cue::OneOff && bans && !lifts
            };
            // A path is named in much talk, and a banned command in little.
            let counts = |check: &Check| {
                check.is_particular() && (is_order || matches!(check, Check::Command(_)))
            };
            (is_order || may_be_one()) && check::read(&quoted).iter().any(counts)
        };
        let rule = (can_stand && (is_rule || is_checkable())).then_some(reach);
        let afterthought = self.afterthought(index).filter(|_| lifts && rule.is_none());
        let shown = afterthought.map_or_else(|| quoted.clone(), |more| format!("{quoted} {more}"));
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

    /// The sentence after a lift, if it only completes that.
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

    /// The items of the list that a sentence introduces.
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
