//! What each sentence of a message does: lay down a rule, take one back, or neither.

use super::Quote;
use super::sentence::{Sentence, sentences};
use crate::text;
use crate::text::phrase;
use crate::text::topic::Topic;

const QUOTE_UNITS: usize = 600;
/// In a message of more sentences than this, a plain "don't" is part of the task's description.
const BRIEF_SENTENCES: usize = 40;

/// One sentence of a message, weighed once for all rules.
pub struct Remark {
    pub quote: Quote,
    pub topic: Topic,
    /// `Some` if it states a rule, with whether that is a lasting one.
    pub rule: Option<bool>,
    /// Whether it might be a rule that the wording does not give away.
    pub is_hint: bool,
    pub is_ban: bool,
    pub announces_change: bool,
    pub lifts: bool,
    pub turns: bool,
    pub retracts: bool,
    pub retracts_all: bool,
}

pub fn remarks(message: u32, text: &str) -> Vec<Remark> {
    let sentences = sentences(text);
    let mut remarks: Vec<Remark> = Vec::new();
    let mut listed_until = 0;
    for (place, sentence) in
        sentences.iter().enumerate().filter(|(_, sentence)| !sentence.is_question())
    {
        if place < listed_until {
            continue;
        }
        let mut rule = strength(sentence)
            .filter(|is_lasting| *is_lasting || sentences.len() <= BRIEF_SENTENCES);
        let announces_change = sentence.has(|cues| &cues.changes);
        let (lifts, retracts) = (
            announces_change || sentence.has(|cues| &cues.lifts),
            sentence.has(|cues| &cues.retractions),
        );
        let points_back =
            || phrase::matches("it|that|them|those|there|它|这样|那样|这么|那么", &sentence.normal);
        let is_vague = || Topic::of(sentence.text).len() <= usize::from(points_back());
        // "Never:" above a list, or the sentence before "don't touch it", is part of what is meant.
        let context = match sentence.heading {
            Some(heading)
                if rule.is_some() && !Sentence::new(heading).has(|cues| &cues.headings) =>
            {
                Some(heading)
            }
            Some(heading)
                if text::words(heading).count() <= 2
                    && Sentence::new(heading).has(|cues| &cues.bans) =>
            {
                Some(heading)
            }
            _ if (rule.is_some() || lifts) && is_vague() => {
                place.checked_sub(1).map(|before| sentences[before].text)
            }
            _ => None,
        };
        let quoted = context.map_or_else(
            || sentence.text.to_owned(),
            |context| format!("{context} {}", sentence.text),
        );
        let is_under_it =
            |item: &&Sentence<'_>| item.heading.is_some_and(|line| line.ends_with(sentence.text));
        let list: Vec<&Sentence<'_>> =
            sentences[place + 1..].iter().take_while(is_under_it).collect();
        // "Don't touch these:" and its list are one rule. Under "Ground rules:" each item is its own.
        let is_one_rule =
            !list.is_empty() && rule.is_some() && !sentence.has(|cues| &cues.headings);
        let quoted = match is_one_rule {
            true => format!(
                "{quoted} {}",
                list.iter().map(|item| item.text).collect::<Vec<_>>().join("; ")
            ),
            false => quoted,
        };
        listed_until = if is_one_rule { place + 1 + list.len() } else { 0 };
        let topic = Topic::of(&quoted);
        rule = rule.filter(|_| !topic.is_empty() && (list.is_empty() || is_one_rule));
        remarks.push(Remark {
            quote: Quote {
                message,
                text: text::one_line(&text::head_and_tail(
                    &quoted,
                    QUOTE_UNITS / 2,
                    QUOTE_UNITS / 2,
                )),
            },
            topic,
            rule,
            is_hint: sentences.len() <= BRIEF_SENTENCES
                && sentence.asserts(|cues| &cues.hints)
                && !sentence.has(|cues| &cues.one_off),
            announces_change,
            is_ban: if quoted == sentence.text {
                sentence.has(|cues| &cues.bans)
            } else {
                Sentence::new(&quoted).has(|cues| &cues.bans)
            },
            lifts,
            turns: sentence.has(|cues| &cues.turns),
            retracts,
            retracts_all: sentence.has(|cues| &cues.retractions_of_all),
        });
    }
    remarks
}

/// `Some` if the sentence states a rule, with whether that is a lasting one.
fn strength(sentence: &Sentence<'_>) -> Option<bool> {
    let heads_rules = |line: &str| {
        let heading = Sentence::new(line);
        heading.has(|cues| &cues.headings) || heading.asserts(|cues| &cues.lasting)
    };
    if sentence.asserts(|cues| &cues.lasting) || sentence.heading.is_some_and(heads_rules) {
        return Some(true);
    }
    (sentence.asserts(|cues| &cues.binding) && !sentence.has(|cues| &cues.one_off)).then_some(false)
}
