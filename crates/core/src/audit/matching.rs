//! Finds how much of a message is still there after a compaction, sentence by sentence.

use std::ops::Range;
use std::rc::Rc;

use handoff_base::text;
use handoff_base::text::{Phrase, WordIndex};
use handoff_rules::sentence_ends;

use super::ItemOutcome;

/// A shorter sentence may be there by chance, so it alone does not show that a message is.
const MIN_DISTINCTIVE_WORDS: usize = 3;

/// These are the context that the model had after a compaction, and what the restore added.
pub struct Texts {
    pub context: WordIndex,
    pub restore: WordIndex,
}

/// A message is indexed once, since it is looked for after every later compaction.
pub struct IndexedMessage {
    pub text: Rc<str>,
    /// Two messages with the same words have the same hash.
    pub fingerprint: u64,
    sentences: Vec<Sentence>,
}

struct Sentence {
    bytes: Range<usize>,
    phrase: Phrase,
    is_distinctive: bool,
}

/// This says how much of a message is there.
#[derive(Clone, Debug, PartialEq)]
pub struct PartialMatch {
    /// These are the byte ranges of the sentences that are there whole.
    pub present: Vec<Range<usize>>,
    /// This counts all the sentences of the message.
    pub sentences: usize,
}

impl Texts {
    /// Judges something that is there whole or not at all.
    pub fn outcome(&self, has_it: impl Fn(&WordIndex) -> bool) -> ItemOutcome {
        if has_it(&self.context) {
            ItemOutcome::Kept
        } else if has_it(&self.restore) {
            ItemOutcome::Restored
        } else {
            ItemOutcome::LeftOut
        }
    }
}

impl IndexedMessage {
    /// Returns `None` if the message has no words.
    pub fn new(message: &str) -> Option<Self> {
        let mut sentences = Vec::new();
        let mut start = 0;
        for end in sentence_ends(message) {
            let first = end - message[start..end].trim_start().len();
            let piece = message[first..end].trim_end();
            let bytes = first..first + piece.len();
            start = end;
            let words = text::list_item(piece).unwrap_or(piece);
            let count = text::words(words).take(MIN_DISTINCTIVE_WORDS).count();
            let is_list_number = end < message.len() && is_numbering(piece);
            if count > 0 && !is_list_number {
                let is_distinctive = count == MIN_DISTINCTIVE_WORDS;
                sentences.push(Sentence { bytes, phrase: Phrase::new(words), is_distinctive });
            }
        }
        let fingerprint = Phrase::new(message).fingerprint();
        (!sentences.is_empty()).then(|| Self { text: message.into(), fingerprint, sentences })
    }

    /// `rules` are the outcomes of the rules that were quoted from it, which may be parts of
    /// sentences. The part is given if only a part is there.
    pub fn judge(
        &self,
        texts: &Texts,
        rules: &[ItemOutcome],
    ) -> (ItemOutcome, Option<PartialMatch>) {
        let outcome_of = |sentence: &Sentence| texts.outcome(|text| text.has(&sentence.phrase));
        let trace_of = |sentence: &Sentence| match outcome_of(sentence) {
            ItemOutcome::LeftOut => texts.outcome(|text| text.has_opening_of(&sentence.phrase)),
            whole => whole,
        };
        let distinctive = self.sentences.iter().filter(|sentence| sentence.is_distinctive);
        let traces: Vec<ItemOutcome> = distinctive.map(trace_of).collect();
        let has_trace = |outcome| traces.contains(&outcome) || rules.contains(&outcome);
        let is_any_kept = has_trace(ItemOutcome::Kept);
        let is_any_restored = has_trace(ItemOutcome::Restored);
        if !traces.is_empty() && !is_any_kept && !is_any_restored {
            return (ItemOutcome::LeftOut, None);
        }
        let outcomes: Vec<ItemOutcome> = self.sentences.iter().map(outcome_of).collect();
        let outcome = match outcomes.iter().max() {
            Some(worst) if *worst != ItemOutcome::LeftOut => return (*worst, None),
            _ if is_any_restored => ItemOutcome::PartlyRestored,
            _ if is_any_kept => ItemOutcome::PartlyKept,
            _ => return (ItemOutcome::LeftOut, None),
        };
        let judged = self.sentences.iter().zip(outcomes);
        let present = judged.filter(|(_, outcome)| *outcome != ItemOutcome::LeftOut);
        let present = present.map(|(sentence, _)| sentence.bytes.clone()).collect();
        (outcome, Some(PartialMatch { present, sentences: self.sentences.len() }))
    }
}

/// The "2." of a list is split off as if it were a sentence.
fn is_numbering(piece: &str) -> bool {
    piece.strip_suffix('.').is_some_and(|number| number.parse::<u8>().is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_is_whole_only_if_each_sentence_is_there() {
        use ItemOutcome::*;
        let three = "Add the export. Never push to main. Dates are in UTC.";
        let long = "word ".repeat(30) + "and then it goes on about quite another matter at length";
        for (message, context, restore, expected) in [
            (three, three, "", (Kept, None)),
            (three, "Add the export", "Never push to main. Dates are in UTC", (Restored, None)),
            (three, "", "Never push to main.", (PartlyRestored, Some((1, 3)))),
            (three, "Add the export", "Never push to main.", (PartlyRestored, Some((2, 3)))),
            (three, "Never push to main", "Never push to main", (PartlyKept, Some((1, 3)))),
            (three, "An export", "", (LeftOut, None)),
            ("加上导出。不要推送到 main。", "", "不要推送到 main", (PartlyRestored, Some((1, 2)))),
            (
                "1. Add the export\n2) Fix the dates",
                "Fix the dates; add the export",
                "",
                (Kept, None),
            ),
            ("Tests. Then look at the header row.", "The tests pass", "", (LeftOut, None)),
            ("Use tabs", "", "Use tabs", (Restored, None)),
            (&long, "", &long[..140], (PartlyRestored, Some((0, 1)))),
        ] {
            let texts =
                Texts { context: WordIndex::new(context), restore: WordIndex::new(restore) };
            let (outcome, part) = IndexedMessage::new(message).unwrap().judge(&texts, &[]);
            let part = part.map(|part| (part.present.len(), part.sentences));
            assert_eq!((outcome, part), expected, "{message}");
        }
    }
}
