//! Turns a text into the tokens that it is indexed and looked up by. A change to those tokens needs
//! a new name for the index.

use std::cell::RefCell;

use handoff_base::text::lexicon::folding::{fold, without_accents};
use handoff_base::text::lexicon::stop_words::{Class, StopWords};
use handoff_base::text::lexicon::{Grain, WordCache, chinese, korean, stem, tokens};
use handoff_base::text::{fingerprint, is_cjk};

const UNINDEXED: StopWords = StopWords(&[Class::Light, Class::Grammar]);
/// A longer word is encoded data.
const MAX_WORD_BYTES: usize = 80;

thread_local! {
    /// This holds the stored tokens of each identifier that has been indexed.
    static STORED: RefCell<WordCache<Box<str>>> = RefCell::default();
}

/// Calls `take` with each token of `text`.
///
/// An identifier gives itself without its underscores, and then its parts. Chinese gives each pair
/// of characters, and the last character, so that every character begins a token.
///
/// Stemming is the slow part, so it is skipped for a word that `may_matter` rejects.
pub fn for_each_token(text: &str, may_matter: impl Fn(&str) -> bool, mut take: impl FnMut(&str)) {
    for word in tokens(text, Grain::Identifier) {
        if word.starts_with(is_cjk) {
            let run = fold(word);
            chinese::pairs(&run).for_each(&mut take);
            take(&run[run.char_indices().next_back().map_or(0, |(start, _)| start)..]);
            continue;
        }
        let mut take_word = |word: &str| {
            if (1..=MAX_WORD_BYTES).contains(&word.len()) && may_matter(word) {
                let word = fold(&without_accents(word));
                if !UNINDEXED.contains(&word) {
                    take(&stem(&word));
                }
            }
        };
        if !word.is_ascii() && word.contains(korean::is_hangul) {
            korean::pieces(word).for_each(take_word);
            continue;
        }
        if word.bytes().skip(1).all(|byte| byte != b'_' && !byte.is_ascii_uppercase()) {
            take_word(word.trim_start_matches('_'));
            continue;
        }
        let parts = parts_of(word);
        if parts.len() > 1 {
            take_word(&parts.concat());
        }
        parts.into_iter().for_each(take_word);
    }
}

/// Returns the tokens of `text` as words, before they are hashed.
pub fn tokens_of(text: &str) -> Vec<String> {
    let mut found = Vec::new();
    for_each_token(text, |_| true, |token| found.push(token.to_owned()));
    found
}

/// Returns the tokens of `text` in the form that FTS5 is given.
pub fn stored_tokens(text: &str) -> String {
    let mut stored = String::with_capacity(2 * text.len());
    STORED.with_borrow_mut(|cache| {
        for word in tokens(text, Grain::Identifier) {
            // A long word or run of Chinese seldom comes twice.
            if word.len() > MAX_WORD_BYTES {
                stored += &stored_word(word);
            } else {
                cache.with(word, stored_word, |tokens| stored += tokens);
            }
        }
    });
    stored
}

fn stored_word(word: &str) -> Box<str> {
    let mut stored = String::new();
    let add = |token: &str| {
        push_stored(&mut stored, token);
        stored.push(' ');
    };
    for_each_token(word, |_| true, add);
    stored.into()
}

/// FTS5 keeps a deleted token for a while, so it gets hashes and no words. The hash of a Chinese
/// pair starts with that of its first character, so that the character alone finds the pair.
pub fn push_stored(stored: &mut String, token: &str) {
    let mut push_hash = |text: &str, digits: u32| {
        let hash = fingerprint(text);
        let mixed = hash ^ (hash >> 32);
        let digit = |place: u32| char::from_digit((mixed >> (5 * place)) as u32 & 31, 32);
        stored.extend((0..digits).filter_map(digit));
    };
    match token.chars().next().filter(|first| is_cjk(*first)) {
        Some(first) => {
            let (first, rest) = token.split_at(first.len_utf8());
            push_hash(first, 6);
            push_hash(rest, if rest.is_empty() { 0 } else { 5 });
        }
        None => push_hash(token, 9),
    }
}

/// `parseHTTP_body` has `parse`, `HTTP` and `body`. `PNGs` is one word.
fn parts_of(word: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for piece in word.split('_').filter(|piece| !piece.is_empty()) {
        let bytes = piece.as_bytes();
        let mut start = 0;
        for index in (1..bytes.len()).filter(|index| bytes[*index].is_ascii_uppercase()) {
            let next = bytes[index + 1..].iter().take_while(|byte| byte.is_ascii_lowercase());
            if !bytes[index - 1].is_ascii_uppercase() || next.count() > 1 {
                parts.push(&piece[start..index]);
                start = index;
            }
        }
        parts.push(&piece[start..]);
    }
    parts
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_cached_word_is_stored_as_it_was_the_first_time() {
        let text = format!("the parseHTTPBody() retries, 對賬單 {} retries", "a_b".repeat(40));
        for _ in 0..2 {
            assert_eq!(super::stored_tokens(&text), *super::stored_word(&text));
        }
    }

    #[test]
    fn identifiers_are_found_whole_and_by_their_parts() {
        for (text, expected) in [
            ("the parseHTTPBody()", "parsehttpbodi pars http bodi"),
            ("AWS_PROFILE of PNGs", "awsprofil aws profil png"),
            ("Stripe strip()", "stripe strip"),
            ("Überweisung в Москва", "uberweisung в москва"),
            ("Redis를 캐시로", "redi 캐시 시로"),
            ("對賬單 v2", "对账 账单 单 v2"),
            ("__init__ _", "init"),
        ] {
            assert_eq!(super::tokens_of(text).join(" "), expected);
        }
    }
}
