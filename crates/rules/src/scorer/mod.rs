//! Scores each `Candidate` by logistic regression, to tell a rule from talk that sounds like one.
//!
//! Words and pairs of words are hashed into a table of weights, so the table holds no text and is
//! read where it lies. `examples/train_rules.rs` makes it. Train again after a change to the
//! features or the cues.

use handoff_base::text;

use crate::sentence::{Sentence, sentences};

pub const SLOTS: usize = 1 << 15;
/// A weight is stored as a signed byte, in steps of this size.
pub const WEIGHT_STEP: f32 = 1.0 / 32.0;
pub static WEIGHTS: &Weights = include_bytes!("weights.bin");

pub type Weights = [u8; SLOTS];

/// These are log odds. On repositories that were left out of training, they take about one message
/// in 1,000 for a rule that is none.
const MIN_SCORE_WITH_CUE: f32 = 0.9;
const MIN_SCORE_WITHOUT_CUE: f32 = 1.8;
/// A cue for a lasting rule leaves no doubt if it is within the first words of a short sentence.
const OPENING_WORDS: usize = 3;
const PLAIN_SENTENCE_WORDS: usize = 20;

// Training holds all weights back alike, so a feature with a larger value can learn more.
const BIAS_VALUE: f32 = 3.0;
const ALL_WORDS_VALUE: f32 = 4.0;
const SHAPE_VALUE: f32 = 0.5;
const CUE_VALUE: f32 = 0.3;

/// A cue is what the wording of a sentence says before it is scored.
#[derive(Clone, Copy, PartialEq)]
pub enum Cue {
    None,
    /// It has words such as "this time" or "for now".
    OneOff,
    /// It states a ban, duty or preference.
    Binding,
    /// It has words such as "always".
    Lasting,
    /// It opens with such words, or is listed under a heading for rules.
    Plain,
}

pub struct Candidate<'a> {
    pub text: &'a str,
    pub cue: Cue,
    /// Each is a slot of the table, and the value by which its weight is multiplied.
    pub features: Vec<(usize, f32)>,
}

/// Returns the sentences of a message that would be scored.
pub fn candidates(message: &str) -> Vec<Candidate<'_>> {
    let sentences = sentences(message);
    let statements = sentences.iter().filter(|sentence| !sentence.is_question());
    statements.map(|sentence| Candidate::new(sentence, sentences.len())).collect()
}

impl<'a> Candidate<'a> {
    pub(super) fn new(sentence: &Sentence<'a>, sentences_in_message: usize) -> Self {
        let cue = Cue::of(sentence);
        let mut features = word_features(sentence);
        let words = text::words(&sentence.whole).count();
        features.extend([
            (slot("bias", "", ""), BIAS_VALUE),
            (slot("words", "", ""), SHAPE_VALUE * (words as f32).ln_1p()),
            (slot("sentences", "", ""), SHAPE_VALUE * (sentences_in_message as f32).ln()),
        ]);
        let cues: &[&str] = match cue {
            Cue::None | Cue::OneOff => &[],
            Cue::Binding => &["any", "binding"],
            Cue::Lasting | Cue::Plain => &["any", "lasting"],
        };
        features.extend(cues.iter().map(|name| (slot("cue", name, ""), CUE_VALUE)));
        Self { text: sentence.text, cue, features }
    }

    fn score(&self, weights: &Weights) -> f32 {
        let terms =
            self.features.iter().map(|(slot, value)| f32::from(weights[*slot] as i8) * value);
        terms.sum::<f32>() * WEIGHT_STEP
    }

    pub fn is_rule(&self, weights: &Weights) -> bool {
        match self.cue {
            Cue::Plain => true,
            Cue::OneOff => false,
            Cue::Binding | Cue::Lasting => self.score(weights) >= MIN_SCORE_WITH_CUE,
            Cue::None => self.score(weights) >= MIN_SCORE_WITHOUT_CUE,
        }
    }
}

impl Cue {
    /// Returns whether the sentence is worded as a rule, whether it is one or not.
    pub fn is_for_a_rule(self) -> bool {
        matches!(self, Self::Binding | Self::Lasting | Self::Plain)
    }

    fn of(sentence: &Sentence<'_>) -> Self {
        if sentence.is_under_heading_for_rules {
            Self::Plain
        } else if sentence.asserts(|cues| &cues.lasting) {
            let is_short = text::words(&sentence.whole).count() <= PLAIN_SENTENCE_WORDS;
            let is_plain = is_short && sentence.opens_with(|cues| &cues.lasting, OPENING_WORDS);
            if is_plain { Self::Plain } else { Self::Lasting }
        } else if sentence.has(|cues| &cues.one_off) {
            Self::OneOff
        } else if sentence.asserts(|cues| &cues.binding) {
            Self::Binding
        } else {
            Self::None
        }
    }
}

/// Returns features for the words and pairs, which together count the same in a sentence of any
/// length, and for the first word of each clause.
fn word_features(sentence: &Sentence<'_>) -> Vec<(usize, f32)> {
    let mut slots: Vec<usize> =
        text::words(&sentence.whole).map(|word| slot("word", word, "")).collect();
    let mut openings =
        Vec::from_iter(text::words(&sentence.whole).next().map(|word| slot("first", word, "")));
    for clause in &sentence.clauses {
        let mut previous = "";
        for word in text::words(clause).chain([""]) {
            slots.push(slot("pair", previous, word));
            previous = word;
        }
        openings.extend(text::words(clause).next().map(|word| slot("opening", word, "")));
    }
    for slots in [&mut slots, &mut openings] {
        slots.sort_unstable();
        slots.dedup();
    }
    let share = ALL_WORDS_VALUE / (slots.len() as f32).sqrt();
    let words = slots.into_iter().map(|slot| (slot, share));
    words.chain(openings.into_iter().map(|slot| (slot, SHAPE_VALUE))).collect()
}

fn slot(kind: &str, first: &str, second: &str) -> usize {
    let parts = [kind, first, second].map(text::fingerprint);
    let hash =
        parts.iter().fold(0, |hash: u64, part| (hash ^ part).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    (hash >> (u64::BITS - SLOTS.ilog2())) as usize
}
