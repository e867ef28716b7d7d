//! A `Term` is a word of a query with the other names that it goes by. A `Match` says how well it
//! is found in a text.

use handoff_base::text::lexicon::chinese::Piece;
use handoff_base::text::lexicon::folding::{fold, without_accents};
use handoff_base::text::lexicon::stop_words::{Class, StopWords};
use handoff_base::text::lexicon::synonyms::Names;
use handoff_base::text::lexicon::{Grain, chinese, inflection, korean, synonyms, tokens};
use handoff_base::text::{is_cjk, phrase};
use memchr::memmem::Finder;

pub const MAX_TERMS: usize = 24;
/// A shorter word is inside too many others for that to count as a match.
const MIN_PARTIAL_BYTES: usize = 4;
/// These words only turn a topic into a question.
const FILLER: StopWords =
    StopWords(&[Class::Light, Class::Grammar, Class::PlainVerb, Class::Asking]);

pub struct Term {
    /// This is the word as it was typed, in lower case.
    pub word: String,
    /// These tags mean the same as the word.
    pub tags: Vec<String>,
    /// The word itself comes first.
    names: Vec<Name>,
    /// A guess is two neighbouring Chinese characters, which may or may not be a word.
    pub is_guess: bool,
}

struct Name {
    text: String,
    /// This finds the offsets at which one of the name's forms may stand.
    root: Finder<'static>,
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Match {
    None,
    /// The term is inside a longer word, as `pool` is in `threadpool`.
    Partial,
    /// The text has another name for it, or a word made from it, as `deployment` is from `deploy`.
    Synonym,
    Own,
}

impl Name {
    fn new(text: String) -> Self {
        Self { root: Finder::new(inflection::root(&text)).into_owned(), text }
    }
}

impl Term {
    fn new(word: &str, is_guess: bool) -> Self {
        let mut names = vec![without_accents(word).into_owned()];
        let mut tags = Vec::new();
        for concept in synonyms::concepts_named(word) {
            names.extend(concept.names().filter(|name| !inflection::is_same(name, word)));
            tags.push(concept.tag());
        }
        tags.push(word.to_owned());
        let names = names.into_iter().map(Name::new).collect();
        Self { word: word.to_owned(), tags, names, is_guess }
    }

    pub fn synonyms(&self) -> impl Iterator<Item = &str> {
        self.names[1..].iter().map(|name| name.text.as_str())
    }

    /// Returns how well the term matches `text`, which is in lower case, and where.
    pub fn find(&self, text: &str) -> (Match, usize) {
        let bytes = text.as_bytes();
        let mut best = (Match::None, 0);
        for (index, name) in self.names.iter().enumerate() {
            for start in name.root.find_iter(bytes) {
                let is_word = inflection::stands_at(&name.text, bytes, start);
                if is_word && index > 0 {
                    return (Match::Synonym, start);
                } else if is_word && !inflection::is_derived_at(&name.text, bytes, start) {
                    return (Match::Own, start);
                } else if is_word {
                    best = (Match::Synonym, start);
                } else if index == 0 && best.0 == Match::None && self.is_part_at(text, start) {
                    best = (Match::Partial, start);
                }
            }
            if best.0 == Match::Synonym {
                break;
            }
        }
        best
    }

    fn is_part_at(&self, text: &str, start: usize) -> bool {
        self.word.len() >= MIN_PARTIAL_BYTES && text[start..].starts_with(&self.word)
    }
}

/// Splits a query into terms. Identifiers and paths stay whole. `keeps_filler` is for a query that
/// has no other words.
pub fn terms_of(text: &str, keeps_filler: bool) -> Vec<Term> {
    let ignored = if keeps_filler { StopWords::NONE } else { FILLER };
    let folded = fold(text);
    let (runs, words): (Vec<&str>, Vec<&str>) =
        tokens(&folded, Grain::Path).partition(|token| token.starts_with(is_cjk));
    let mut terms = Terms::default();
    terms.add_words(&words, ignored);
    for run in runs {
        terms.add_chinese(run, ignored);
    }
    terms.0
}

/// Returns whether `text` has each of `words`, in any of its forms.
pub fn has_words(text: &str, words: &str) -> bool {
    let text = fold(&without_accents(text));
    let terms = terms_of(words, false);
    !terms.is_empty() && terms.iter().all(|term| term.find(&text).0 == Match::Own)
}

/// This collects the first `MAX_TERMS` terms of a query, each once.
#[derive(Default)]
struct Terms(Vec<Term>);

impl Terms {
    fn add(&mut self, word: &str, is_guess: bool) {
        if self.0.len() < MAX_TERMS && self.0.iter().all(|term| term.word != word) {
            self.0.push(Term::new(word, is_guess));
        }
    }

    fn add_words(&mut self, words: &[&str], ignored: StopWords) {
        let mut words = words
            .iter()
            .map(|word| word.trim_start_matches('#').trim_end_matches("'s"))
            .filter(|word| !word.is_empty())
            .peekable();
        while let Some(word) = words.next() {
            let pair = words.peek().map(|next| format!("{word} {next}"));
            let is_one_name = |pair: &String| synonyms::concepts_named(pair).next().is_some();
            if let Some(name) = pair.filter(is_one_name) {
                self.add(&name, false);
                words.next();
            } else if word.contains(korean::is_hangul) {
                // The first piece is the stem or its start, and a later one may be a particle.
                korean::pieces(word).enumerate().for_each(|(index, it)| self.add(it, index > 0));
            } else if !ignored.contains(&phrase::normalize(word)) {
                self.add(word, false);
            }
        }
    }

    fn add_chinese(&mut self, run: &str, ignored: StopWords) {
        // Two characters on their own are a word, even if one of them is filler elsewhere: 用例, 对账.
        let is_one_word = run.chars().count() == 2 && !ignored.contains(run);
        let ignored = if is_one_word { StopWords::NONE } else { ignored };
        for piece in chinese::pieces(run, Names::Exact, ignored) {
            match (piece, piece.text().chars().count()) {
                (Piece::Name(word), _) | (Piece::Unknown(word), 2) => self.add(word, false),
                (Piece::Unknown(character), 1) => self.add(character, character != run),
                (Piece::Unknown(text), _) => {
                    for pair in chinese::pairs(text) {
                        self.add(pair, true);
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A guess is marked with `?`.
    fn split(query: &str) -> Vec<String> {
        let mark = |term: Term| if term.is_guess { term.word + "?" } else { term.word };
        terms_of(query, false).into_iter().map(mark).collect()
    }

    #[test]
    fn a_query_loses_its_filler_and_keeps_its_names_whole() {
        assert_eq!(split("Where is kiln's src/db.rs?"), ["kiln", "src/db.rs"]);
        assert_eq!(split("the rate limits of #billing"), ["rate limits", "billing"]);
        assert_eq!(split("为什么数据库很卡顿"), ["数据库", "很卡?", "卡顿?"]);
        assert_eq!(split("用例 推荐"), ["用例", "推荐"]);
    }

    #[test]
    fn a_term_matches_by_its_forms_its_synonyms_or_in_part() {
        let term = Term::new("threads", false);
        let found = ["one thread", "多线程", "pthreads", "threat"].map(|text| term.find(text).0);
        assert_eq!(found, [Match::Own, Match::Synonym, Match::Partial, Match::None]);
    }

    #[test]
    fn a_derived_word_counts_for_less_than_the_word_itself() {
        let term = Term::new("deploy", false);
        assert_eq!(term.find("the deployment").0, Match::Synonym);
        assert_eq!(term.find("deployments are deployed"), (Match::Own, 16));
    }
}
