//! Whether two notes say the same. To keep both costs a line, and to merge two that differ loses
//! one, so doubt keeps both.

use crate::text::lexicon::stop_words::{Class, StopWords};
use crate::text::lexicon::{Choices, Grain, tokens};
use crate::text::terms::Terms;
use crate::text::{self, fingerprint, is_cjk, phrase};

/// The share of their terms that two wordings of one note have in common, in percent.
const REWORDED_SHARE: usize = 70;
/// The same, for a wording of what the user has struck. To let that back in is the worse mistake.
const ECHOED_SHARE: usize = 50;
/// With fewer terms, a note is part of too many others.
const FEWEST_CONTAINED_TERMS: usize = 3;
const CHINESE_NEGATIONS: [char; 5] = ['不', '没', '别', '无', '未'];

/// A note's text, prepared for many comparisons.
#[derive(Clone, Debug)]
pub struct Statement {
    text: String,
    pub terms: Terms,
    words: Vec<u64>,
    /// Its words that are numbers, or parts of names in code.
    names: Vec<u64>,
    negations: usize,
}

/// How a new statement stands to a known one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Likeness {
    /// It adds nothing.
    Repeats,
    /// It says all that the other does, in other words or with more.
    Rewords,
    /// It is the same but for the product that was chosen.
    Overturns,
    Differs,
}

impl Statement {
    pub fn new(text: &str) -> Self {
        let normal = phrase::normalize(text);
        let is_negation = |word: &&str| {
            StopWords(&[Class::Negation]).contains(word)
                || ["isnt", "doesnt", "wont", "cannot"].contains(word)
                || word.starts_with(CHINESE_NEGATIONS)
        };
        let names = phrase::normalize(&names_in(text).collect::<Vec<_>>().join(" "));
        Self {
            text: text.to_owned(),
            terms: Terms::of(text),
            words: text::words(&normal).map(fingerprint).collect(),
            names: text::words(&names).map(without_plural).map(fingerprint).collect(),
            negations: text::words(&normal).filter(is_negation).count(),
        }
    }

    pub fn likeness_to(&self, known: &Self) -> Likeness {
        if self.words == known.words {
            return Likeness::Repeats;
        }
        let shared = self.terms.shared_with(&known.terms);
        let fewest = self.terms.len().min(known.terms.len());
        if shared == 0 || shared * 2 < fewest || self.negations != known.negations {
            Likeness::Differs
        } else if known.is_part_of(self) {
            Likeness::Rewords
        } else if self.is_part_of(known) {
            Likeness::Repeats
        } else if self.fills_the_form_of(known) {
            let is_one_change = shared + 1 == fewest && self.has_rival_of(known);
            if is_one_change { Likeness::Overturns } else { Likeness::Differs }
        } else if self.shares(known, REWORDED_SHARE)
            && self.has_names_of(known)
            && known.has_names_of(self)
        {
            Likeness::Rewords
        } else {
            Likeness::Differs
        }
    }

    /// Whether it says again, however loosely, what the user has struck.
    pub fn echoes(&self, struck: &Self) -> bool {
        match self.likeness_to(struck) {
            Likeness::Repeats | Likeness::Rewords => !self.reverses(struck),
            Likeness::Overturns => false,
            Likeness::Differs => {
                let is_alike = self.shares(struck, ECHOED_SHARE)
                    && (self.has_names_of(struck) || struck.has_names_of(self))
                    && !self.fills_the_form_of(struck);
                self.negations == struck.negations
                    && (is_alike || self.says_of_the_same_names(struck))
                    && !self.has_rival_of(struck)
            }
        }
    }

    /// Whether it is about the same thing as `other`, whatever it says of it.
    pub fn touches(&self, other: &Self) -> bool {
        other.terms.is_covered_by(&self.terms, ECHOED_SHARE)
            || (self.terms.len() >= FEWEST_CONTAINED_TERMS
                && self.terms.is_covered_by(&other.terms, REWORDED_SHARE))
    }

    pub fn is_negated(&self) -> bool {
        self.negations > 0
    }

    pub fn has_words_of(&self, text: &str) -> bool {
        text::words(&phrase::normalize(text)).map(fingerprint).eq(self.words.iter().copied())
    }

    /// With the same numbers and names in code, far fewer other words need be the same.
    fn says_of_the_same_names(&self, other: &Self) -> bool {
        !other.names.is_empty()
            && self.has_names_of(other)
            && other.has_names_of(self)
            && other.terms.is_covered_by(&self.terms, ECHOED_SHARE)
    }

    fn is_part_of(&self, whole: &Self) -> bool {
        let mut rest = whole.words.iter();
        self.terms.len() >= FEWEST_CONTAINED_TERMS
            && self.words.iter().all(|word| rest.any(|other| other == word))
    }

    /// "The API is on 3000" and "the UI is on 3000" are alike, and are two facts.
    fn fills_the_form_of(&self, other: &Self) -> bool {
        let own_terms =
            |one: &Self, two: &Self| one.terms.len() - one.terms.shared_with(&two.terms);
        let ends = |one: &mut dyn Iterator<Item = (&u64, &u64)>| {
            one.take_while(|(ours, theirs)| ours == theirs).count()
        };
        let same_ends = ends(&mut self.words.iter().zip(&other.words))
            + ends(&mut self.words.iter().rev().zip(other.words.iter().rev()));
        let has_same_frame = self.words.len() == other.words.len()
            || same_ends * 2 >= self.words.len().min(other.words.len());
        has_same_frame && own_terms(self, other) > 0 && own_terms(other, self) > 0
    }

    /// "Tabs over spaces" has the words of "spaces over tabs".
    fn reverses(&self, other: &Self) -> bool {
        let changed = self.words.iter().zip(&other.words).filter(|(ours, theirs)| ours != theirs);
        let changed: Vec<_> = changed.collect();
        self.words.len() == other.words.len()
            && matches!(changed[..], [(one, two), (three, four)] if one == four && two == three)
    }

    fn shares(&self, other: &Self, percent: usize) -> bool {
        let shared = self.terms.shared_with(&other.terms);
        shared > 0 && shared * 100 >= (self.terms.len() + other.terms.len() - shared) * percent
    }

    fn has_names_of(&self, other: &Self) -> bool {
        other.names.iter().all(|name| self.words.contains(name) || self.names.contains(name))
    }

    fn has_rival_of(&self, other: &Self) -> bool {
        let (ours, theirs) = (Choices::in_text(&self.text), Choices::in_text(&other.text));
        // One that names the rivals as well, as in "A over B", differs from itself.
        ours.differs_from(&theirs) && !(ours.differs_from(&ours) && theirs.differs_from(&theirs))
    }
}

/// "429s" is 429.
fn without_plural(name: &str) -> &str {
    name.strip_suffix('s').filter(|number| number.parse::<u32>().is_ok()).unwrap_or(name)
}

/// Numbers, paths, words with a capital or a sign inside, and letters as in "tenant A".
fn names_in(text: &str) -> impl Iterator<Item = &str> {
    tokens(text, Grain::Path).filter(|token| {
        let is_letter = matches!(token.as_bytes(), [b'A'..=b'H' | b'J'..=b'Z'])
            && token.as_ptr() != text.as_ptr();
        let is_odd = |character: char| character.is_uppercase() || "_./:=".contains(character);
        !token.starts_with(is_cjk)
            && (is_letter
                || token.contains(|character: char| character.is_ascii_digit())
                || token.chars().skip(1).any(is_odd))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn likeness(new: &str, known: &str) -> Likeness {
        Statement::new(new).likeness_to(&Statement::new(known))
    }

    #[test]
    fn a_note_in_other_words_is_the_same_note() {
        let known = "Retry failed uploads in the worker, since the API times out";
        for (new, expected) in [
            ("retry failed uploads in the **worker** since the API times out.", Likeness::Repeats),
            ("Retry failed uploads in the worker", Likeness::Repeats),
            (&format!("{known} after 30 s"), Likeness::Rewords),
            ("The API times out, so the worker retries failed uploads", Likeness::Rewords),
        ] {
            assert_eq!(likeness(new, known), expected, "{new}");
        }
        assert_eq!(likeness("金额按分存储，避免浮点误差", "金额按分存储"), Likeness::Rewords);
    }

    #[test]
    fn a_changed_name_number_or_negation_makes_another_note() {
        for (new, known) in [
            ("The admin server listens on port 4000", "The admin server listens on port 3000"),
            (
                "Worker 2 drains the slow mail queue first",
                "Worker 1 drains the slow mail queue first",
            ),
            (
                "The billing job skips rows that lack a currency code on weekends",
                "The payroll job skips rows that lack a currency code on weekends",
            ),
            ("The cache is not cleared on every deploy", "The cache is cleared on every deploy"),
            ("导出任务不写入审计日志", "导出任务写入审计日志"),
            ("Tenant B uses the bucket acme-exports", "Tenant A uses the bucket acme-exports"),
            ("Use tabs in the Makefile", "Use tabs"),
        ] {
            assert_eq!(likeness(new, known), Likeness::Differs, "{new}");
        }
    }

    #[test]
    fn another_product_for_the_same_job_overturns_a_note() {
        assert_eq!(
            likeness("Store orders in MySQL", "Store orders in Postgres"),
            Likeness::Overturns
        );
        assert_eq!(likeness("Store logs in MySQL", "Store orders in Postgres"), Likeness::Differs);
    }

    #[test]
    fn what_the_user_struck_is_known_in_looser_words_but_its_correction_is_not() {
        let struck = Statement::new("Sessions are cached in Redis on port 6379");
        let echoes = |text: &str| Statement::new(text).echoes(&struck);
        assert!(echoes("Redis (port 6379) is the cache for login sessions, as agreed earlier"));
        assert!(!echoes("Sessions are cached in Redis on port 6380"));
        assert!(!echoes("Sessions are not cached in Redis on port 6379"));
        assert!(!echoes("Redis needs a password"));
        for (again, struck) in [
            ("测试服务跑在 8081 端口", "测试环境端口是 8081"),
            (
                "proxy_next_upstream makes nginx retry, so each 429 is seen twice",
                "Doubled 429s come from nginx retrying via proxy_next_upstream",
            ),
        ] {
            assert!(Statement::new(again).echoes(&Statement::new(struck)), "{again}");
        }
        let choice = Statement::new("Chose polling over webhooks");
        assert!(!Statement::new("Chose webhooks over polling").echoes(&choice));
    }
}
