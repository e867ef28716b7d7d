//! An `IndexedTerm` is a query's term in the form of the tokens that the index has for it. A
//! `Counter` counts such terms in a passage, and gives its `Counts`.

use handoff_base::text::is_cjk;
use handoff_base::text::lexicon::folding::fold;
use handoff_base::text::lexicon::stem;
use handoff_base::text::lexicon::stop_words::{Class, StopWords};

use crate::analysis::{for_each_token, push_stored, tokens_of};
use crate::term::Term;

/// A part of an identifier or path has this weight, where a whole term has 1.
const PART_WEIGHT: f32 = 0.3;
/// A pair of Chinese characters only may be a word.
const GUESS_WEIGHT: f32 = 0.6;
const SYNONYM_WEIGHT: f32 = 0.6;
const EVERYDAY: StopWords =
    StopWords(&[Class::Negation, Class::Instructing, Class::Error, Class::Routine]);

pub struct IndexedTerm {
    /// The term's own tokens come first, then those of each synonym. A passage must have all the
    /// tokens of one name.
    names: Vec<Vec<String>>,
    pub weight: f32,
    /// This is how much it says of the subject: 1 for a word, half for a guess, 0 for an everyday
    /// word.
    pub specificity: f32,
    pub is_guess: bool,
}

pub struct Counts {
    /// This says how often the passage has each term.
    pub of_term: Vec<f32>,
    /// This says of each term whether the passage has it right after the term before it.
    pub follows: Vec<bool>,
}

/// `text` is the query as it was typed, where the capitals of an identifier show its parts.
pub fn of_terms(terms: &[Term], text: &str) -> Vec<IndexedTerm> {
    let folded = fold(text);
    let mut all: Vec<IndexedTerm> = Vec::new();
    for term in terms {
        let typed = folded.find(&term.word).and_then(|at| text.get(at..at + term.word.len()));
        let own = name_of(typed.unwrap_or(&term.word));
        let has_parts = own.len() > 1 && !term.word.starts_with(is_cjk);
        let parts = own.iter().filter(|part| has_parts && part.len() > 1).map(|part| IndexedTerm {
            names: vec![vec![part.clone()]],
            weight: PART_WEIGHT,
            specificity: 0.0,
            is_guess: false,
        });
        let parts: Vec<IndexedTerm> = parts.collect();
        // The index has `postgresql` for both spellings, but its parts only for one.
        let names = [own, name_of(&term.word)].into_iter().chain(term.synonyms().map(name_of));
        let mut names: Vec<_> = names.filter(|name| !name.is_empty()).collect();
        names.dedup();
        let (weight, specificity) = if term.is_guess { (GUESS_WEIGHT, 0.5) } else { (1.0, 1.0) };
        let specificity = if is_everyday(&term.word) { 0.0 } else { specificity };
        let whole = IndexedTerm { names, weight, specificity, is_guess: term.is_guess };
        for wanted in std::iter::once(whole).chain(parts).filter(|term| !term.names.is_empty()) {
            match all.iter_mut().find(|known| known.names[0] == wanted.names[0]) {
                Some(known) if known.weight < wanted.weight => *known = wanted,
                Some(_) => {}
                None => all.push(wanted),
            }
        }
    }
    all
}

fn name_of(words: &str) -> Vec<String> {
    let mut tokens = tokens_of(words);
    // The last character of Chinese is a token only at the end of a run.
    if tokens.len() > 1 {
        tokens.retain(|token| !is_one_character(token));
    }
    tokens
}

fn is_one_character(token: &str) -> bool {
    token.starts_with(is_cjk) && token.chars().nth(1).is_none()
}

fn is_everyday(word: &str) -> bool {
    let is_kana = |character: char| ('\u{3040}'..='\u{309f}').contains(&character);
    let plain = word.replace(['\'', '’'], "");
    let with_e = format!("{}e", stem(&plain));
    [&plain, &*stem(&plain), &with_e].iter().any(|form| EVERYDAY.contains(form))
        || word.chars().nth(1).is_none()
        || word.contains(is_kana)
        || (word.len() < 3 && word.bytes().all(|byte| byte.is_ascii_digit()))
}

impl IndexedTerm {
    /// Returns its query for FTS5. A stored token has only letters and digits, so it needs no
    /// escaping.
    pub fn expression(&self) -> String {
        let token = |token: &String| {
            let mut stored = String::new();
            push_stored(&mut stored, token);
            format!("\"{stored}\"{}", if is_one_character(token) { "*" } else { "" })
        };
        let all_of = |name: &Vec<String>| Vec::from_iter(name.iter().map(token)).join(" AND ");
        Vec::from_iter(self.names.iter().map(|name| format!("({})", all_of(name)))).join(" OR ")
    }
}

pub struct Counter<'a> {
    terms: &'a [IndexedTerm],
    /// This has each token that is looked for once.
    tokens: Vec<&'a str>,
}

impl<'a> Counter<'a> {
    pub fn new(terms: &'a [IndexedTerm]) -> Self {
        let tokens = terms.iter().flat_map(|term| term.names.iter().flatten());
        let mut tokens: Vec<&str> = tokens.map(String::as_str).collect();
        tokens.sort_unstable();
        tokens.dedup();
        Self { terms, tokens }
    }

    pub fn count(&self, text: &str) -> Counts {
        // A stem begins as its word does.
        let may_matter = |word: &str| {
            let start = &word.as_bytes()[..word.len().min(2)];
            let is_alike = |token: &&str| {
                let prefix = token.as_bytes().get(..start.len());
                prefix.is_some_and(|prefix| prefix.eq_ignore_ascii_case(start))
            };
            !word.is_ascii() || self.tokens.iter().any(is_alike)
        };
        let mut found: Vec<&str> = Vec::new();
        for_each_token(text, may_matter, |token| {
            found.extend(self.tokens.iter().copied().filter(|&wanted| {
                wanted == token || (is_one_character(wanted) && token.starts_with(wanted))
            }));
        });
        let times = |token: &String| found.iter().filter(|other| *other == token).count();
        let of_term = self.terms.iter().map(|term| {
            let of_name = |name: &Vec<String>| name.iter().map(times).min().unwrap_or(0) as f32;
            let others = term.names[1..].iter().map(of_name).fold(0.0, f32::max);
            of_name(&term.names[0]).max(others * SYNONYM_WEIGHT)
        });
        let follows = self.terms.windows(2).map(|pair| {
            let one = pair[0].names[0].last();
            let next = &pair[1].names[0][0];
            found.windows(2).any(|found| one.is_some_and(|one| found[0] == one) && found[1] == next)
        });
        Counts {
            of_term: of_term.collect(),
            follows: std::iter::once(false).chain(follows).collect(),
        }
    }
}
