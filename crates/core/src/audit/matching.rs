//! How much of a text is there after a compaction, sentence by sentence.

use std::ops::Range;
use std::rc::Rc;

use handoff_base::text;
use handoff_base::text::{Phrase, WordIndex};
use handoff_rules::sentence_ends;

use super::ItemOutcome;

/// A shorter sentence may be there by chance, so it alone does not show that a message is.
const TELLING_WORDS: usize = 3;

/// What the model had after a compaction, and what the restore added.
pub struct Texts {
    pub context: WordIndex,
    pub restore: WordIndex,
}

/// A message, prepared for being looked for after every later compaction.
pub struct Split {
    pub text: Rc<str>,
    /// The same for two with the same words.
    pub fingerprint: u64,
    sentences: Vec<Sentence>,
}

struct Sentence {
    bytes: Range<usize>,
    phrase: Phrase,
    is_telling: bool,
}

/// How much of a message is there.
#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    /// The bytes of each sentence that is there whole.
    pub present: Vec<Range<usize>>,
    /// How many it has in all.
    pub sentences: usize,
}

impl Texts {
    /// Of something that is there whole or not at all.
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

impl Split {
    /// `None` if it has no words.
    pub fn new(message: &str) -> Option<Self> {
        let (mut sentences, mut start) = (Vec::new(), 0);
        for end in sentence_ends(message) {
            let piece = message[std::mem::replace(&mut start, end)..end].trim_start();
            let (first, piece) = (end - piece.len(), piece.trim_end());
            let bytes = first..first + piece.len();
            let words = text::list_item(piece).unwrap_or(piece);
            let count = text::words(words).take(TELLING_WORDS).count();
            let is_list_number = end < message.len() && is_numbering(piece);
            if count > 0 && !is_list_number {
                let is_telling = count == TELLING_WORDS;
                sentences.push(Sentence { bytes, phrase: Phrase::new(words), is_telling });
            }
        }
        let fingerprint = Phrase::new(message).fingerprint();
        (!sentences.is_empty()).then(|| Self { text: message.into(), fingerprint, sentences })
    }

    /// `rules` are the outcomes of the rules that were quoted from it, which may be parts of
    /// sentences. The part is given if only a part is there.
    pub fn judge(&self, texts: &Texts, rules: &[ItemOutcome]) -> (ItemOutcome, Option<Part>) {
        let trace_of = |sentence: &Sentence| match sentence.outcome(texts) {
            ItemOutcome::LeftOut => texts.outcome(|text| text.has_opening_of(&sentence.phrase)),
            whole => whole,
        };
        let telling = self.sentences.iter().filter(|sentence| sentence.is_telling);
        let traces: Vec<ItemOutcome> = telling.map(trace_of).collect();
        let has_trace = |outcome| traces.contains(&outcome) || rules.contains(&outcome);
        let (is_any_kept, is_any_restored) =
            (has_trace(ItemOutcome::Kept), has_trace(ItemOutcome::Restored));
        if !traces.is_empty() && !is_any_kept && !is_any_restored {
            return (ItemOutcome::LeftOut, None);
        }
        let outcomes: Vec<ItemOutcome> =
            self.sentences.iter().map(|sentence| sentence.outcome(texts)).collect();
        let outcome = match outcomes.iter().max() {
            Some(worst) if *worst != ItemOutcome::LeftOut => return (*worst, None),
            _ if is_any_restored => ItemOutcome::PartlyRestored,
            _ if is_any_kept => ItemOutcome::PartlyKept,
            _ => return (ItemOutcome::LeftOut, None),
        };
        let judged = self.sentences.iter().zip(outcomes);
        let present = judged.filter(|(_, outcome)| *outcome != ItemOutcome::LeftOut);
        let present = present.map(|(sentence, _)| sentence.bytes.clone()).collect();
        (outcome, Some(Part { present, sentences: self.sentences.len() }))
    }
}

impl Sentence {
    fn outcome(&self, texts: &Texts) -> ItemOutcome {
        texts.outcome(|text| text.has(&self.phrase))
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
            let (outcome, part) = Split::new(message).unwrap().judge(&texts, &[]);
            let part = part.map(|part| (part.present.len(), part.sentences));
            assert_eq!((outcome, part), expected, "{message}");
        }
    }
}
