//! Finds the user's own words behind a `Citation`, which is a line in which a model quotes them.

use std::ops::Range;

use handoff_base::text;
use handoff_base::text::lexicon::stop_words::{Class, StopWords};
use handoff_base::text::phrase;

use crate::Quote;

const QUOTE_UNITS: usize = 500;
const GLOSS_UNITS: usize = 240;
/// A longer line is no quotation of a rule, and only so much of it is read.
const LINE_UNITS: usize = 2_000;
const QUOTATION_MARKS: [char; 10] = ['"', '“', '”', '「', '」', '『', '』', '«', '»', '＂'];
/// These marks may enclose a quotation, but are more often part of one.
const LESSER_MARKS: [char; 6] = ['\'', '‘', '’', '`', '*', '\\'];
const ELLIPSES: [&str; 2] = ["...", "⋯"];

/// A citation is a line such as `"never … on Fridays" / "no deploys" (production only)`.
pub struct Citation<'a> {
    quoted: &'a str,
    gloss: Option<&'a str>,
}

/// These are the messages that the user typed, the oldest first, prepared for many searches.
pub struct TypedMessages<'a>(Vec<TypedMessage<'a>>);

struct TypedMessage<'a> {
    number: u32,
    text: &'a str,
    letters: String,
}

impl<'a> Citation<'a> {
    pub fn new(line: &'a str) -> Self {
        let line = text::head(line.trim(), LINE_UNITS);
        if let Some(open) = line.trim_end_matches(['.', '。']).strip_suffix([')', '）'])
            && let Some(start) = opening_bracket(open)
        {
            let mut gloss = open[start..].chars();
            gloss.next();
            return Self { quoted: &open[..start], gloss: Some(gloss.as_str().trim()) };
        }
        Self { quoted: line, gloss: None }
    }

    /// Returns what the model says that the words mean.
    pub fn gloss(&self) -> Option<String> {
        let gloss = self.gloss.filter(|gloss| !text::says_nothing(gloss))?;
        Some(text::clip(gloss, GLOSS_UNITS))
    }

    /// Returns one quote for each message that is quoted, with the words as the user typed them.
    pub fn find_in(&self, messages: &TypedMessages<'_>) -> Vec<Quote> {
        // The user's words may hold quotation marks of their own, so the whole is tried first.
        let mut found = Vec::from_iter(messages.find(self.quoted));
        if found.is_empty() {
            let quotations = self.quoted.split(QUOTATION_MARKS).skip(1).step_by(2);
            found.extend(quotations.filter_map(|quoted| messages.find(quoted)));
        }
        found.sort_by_key(|(message, _)| message.number);
        let by_message = found.chunk_by(|(one, _), (next, _)| one.number == next.number);
        by_message
            .map(|found| found[0].0.quote(found.iter().flat_map(|(_, spans)| spans.clone())))
            .collect()
    }
}

impl<'a> TypedMessages<'a> {
    pub fn new(said: impl Iterator<Item = (u32, &'a str)>) -> Self {
        let prepared =
            said.map(|(number, text)| TypedMessage { number, text, letters: letters(text) });
        Self(prepared.collect())
    }

    pub fn after(&self, message: u32) -> impl Iterator<Item = (u32, &'a str)> {
        let later = self.0.iter().filter(move |later| later.number > message);
        later.map(|later| (later.number, later.text))
    }

    pub fn text_of(&self, number: u32) -> &'a str {
        self.0.iter().rfind(|message| message.number == number).map_or("", |message| message.text)
    }

    /// Returns the words as they were typed, from the latest message that has them.
    pub fn quote(&self, quoted: &str) -> Option<Quote> {
        let (message, spans) = self.find(text::head(quoted, LINE_UNITS))?;
        Some(message.quote(spans.into_iter()))
    }

    /// Returns the latest message that has the words, and the span of each part between ellipses.
    fn find(&self, quoted: &str) -> Option<(&TypedMessage<'a>, Vec<Range<usize>>)> {
        text::words(quoted.trim_matches(LESSER_MARKS)).nth(1)?;
        let quoted = ELLIPSES.iter().fold(quoted.to_owned(), |rest, dots| rest.replace(dots, "…"));
        let parts: Vec<String> =
            quoted.split('…').map(letters).filter(|part| !part.is_empty()).collect();
        self.0.iter().rev().find_map(|message| Some((message, message.spans_of(&parts)?)))
    }
}

impl TypedMessage<'_> {
    fn spans_of(&self, parts: &[String]) -> Option<Vec<Range<usize>>> {
        if parts.is_empty() || !parts.iter().all(|part| self.letters.contains(part)) {
            return None;
        }
        // This maps each byte of `letters` to its character's place in the text.
        let mut sources = Vec::with_capacity(self.letters.len());
        for (offset, character) in self.text.char_indices() {
            let bytes = as_letters(character).map(char::len_utf8).sum();
            sources.extend(std::iter::repeat_n(offset..offset + character.len_utf8(), bytes));
        }
        let mut done = 0;
        let find = |part: &String| {
            let mut starts = self.letters[done..].match_indices(part).map(|(at, _)| done + at);
            let span_at = |start: usize| sources[start].start..sources[start + part.len() - 1].end;
            let start = starts.find(|start| self.is_fair(span_at(*start)))?;
            done = start + part.len();
            Some(span_at(start))
        };
        parts.iter().map(find).collect()
    }

    /// A quotation may not cut a word, nor leave out the "don't" before it.
    fn is_fair(&self, span: Range<usize>) -> bool {
        let is_letter =
            |offset: usize| self.text.as_bytes().get(offset).is_some_and(u8::is_ascii_alphanumeric);
        let is_within_word = |edge: usize| edge > 0 && is_letter(edge - 1) && is_letter(edge);
        let before = text::tail(&self.text[..span.start], 12).trim_end_matches(' ');
        let before = before
            .rsplit(|character: char| !character.is_alphanumeric() && !"'’".contains(character))
            .next();
        let word = phrase::normalize(before.unwrap_or_default()).replace(' ', "");
        let is_negation = |units| StopWords(&[Class::Negation]).contains(text::tail(&word, units));
        let is_negated = is_negation(word.len()) || (!word.is_ascii() && (1..=3).any(is_negation));
        !is_within_word(span.start) && !is_within_word(span.end) && !is_negated
    }

    fn quote(&self, spans: impl Iterator<Item = Range<usize>>) -> Quote {
        let mut spans: Vec<Range<usize>> = spans.collect();
        spans.sort_by_key(|span| span.start);
        let words = self.joined(spans.into_iter().map(|span| self.with_signs(span)));
        Quote { message: self.number, text: text::clip(&words, QUOTE_UNITS) }
    }

    /// A span runs from letter to letter, and the signs at the ends of `.env` and `src/` belong to
    /// it.
    fn with_signs(&self, span: Range<usize>) -> Range<usize> {
        let is_sign = |character: char| {
            character.is_ascii_punctuation() && !",;:".contains(character) || character == '。'
        };
        let start = self.text[..span.start]
            .trim_end_matches(|character| is_sign(character) && character != '。')
            .len();
        start..self.text.len() - self.text[span.end..].trim_start_matches(is_sign).len()
    }

    /// `spans` are in order, and may overlap.
    fn joined(&self, spans: impl Iterator<Item = Range<usize>>) -> String {
        let mut passages: Vec<Range<usize>> = Vec::new();
        for span in spans {
            match passages.last_mut() {
                Some(last) if span.start <= last.end => last.end = last.end.max(span.end),
                _ => passages.push(span),
            }
        }
        let words = passages.into_iter().map(|passage| {
            let passage = &self.text[passage];
            text::one_line(text::list_item(passage).unwrap_or(passage))
        });
        words.collect::<Vec<_>>().join(" … ")
    }
}

/// Returns whether `text` has every passage of a quote that `Citation::find_in` gave.
pub fn has_passages(text: &str, quote: &str) -> bool {
    Letters::of(text).have(quote)
}

/// This is a text as quotations are compared with it.
pub struct Letters(String);

impl Letters {
    pub fn of(text: &str) -> Self {
        Self(letters(text))
    }

    pub fn have(&self, quote: &str) -> bool {
        quote.split('…').all(|passage| self.0.contains(&letters(passage)))
    }
}

/// Returns where the bracket opens that would close at the end of `text`.
fn opening_bracket(text: &str) -> Option<usize> {
    let mut depth = 1;
    let (start, _) = text.char_indices().rfind(|(_, character)| {
        match character {
            ')' | '）' => depth += 1,
            '(' | '（' => depth -= 1,
            _ => {}
        }
        depth == 0
    })?;
    Some(start)
}

/// A model that quotes puts right the case, spaces and apostrophes, so none of them is compared.
fn letters(text: &str) -> String {
    text.chars().flat_map(as_letters).collect()
}

fn as_letters(character: char) -> impl Iterator<Item = char> {
    character.to_lowercase().filter(|lower| lower.is_alphanumeric())
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAID: [&str; 4] = [
        "Hello. you dont have docker here. The services run on the host. Now fix the form.",
        "Notes:\n- tag it \"beta\" until launch (ask Kim)\n- the colour is wrong",
        "先看日志。金额按分存，别用浮点数。然后继续。",
        "where are the tests?",
    ];

    fn found(line: &str) -> Vec<(u32, String)> {
        let quotes = Citation::new(line).find_in(&TypedMessages::new((1..).zip(SAID)));
        quotes.into_iter().map(|quote| (quote.message, quote.text)).collect()
    }

    #[test]
    fn a_quotation_in_any_form_gives_the_quoted_words_as_they_were_typed() {
        for (line, message, words) in [
            ("\"You don't have Docker\"", 1, "you dont have docker"),
            ("“have docker here. The services” (as in \"compose\" (v2)).", 0, ""),
            (
                "“you don’t have docker here” (no \"compose\" (v2)).",
                1,
                "you dont have docker here.",
            ),
            ("'dont have docker'", 1, "dont have docker"),
            ("you dont have docker here (so use the host)", 1, "you dont have docker here."),
            ("The user said \"dont have docker\" twice", 1, "dont have docker"),
            (
                "\"dont have docker [...] run on the host\"",
                1,
                "dont have docker … run on the host.",
            ),
            (
                "\"dont have docker\" / \"run on the host\"",
                1,
                "dont have docker … run on the host.",
            ),
            (
                "\"tag it \"beta\" until launch (ask Kim)\"",
                2,
                "tag it \"beta\" until launch (ask Kim)",
            ),
            ("「别用浮点数」（所有接口）", 3, "别用浮点数。"),
        ] {
            let expected = Vec::from_iter((message > 0).then(|| (message, words.to_owned())));
            assert_eq!(found(line), expected, "{line}");
        }
        assert_eq!(
            found("\"where are the tests?\" / \"dont have docker\" (test on the host)"),
            [(1, "dont have docker".to_owned()), (4, SAID[3].to_owned())]
        );
    }

    #[test]
    fn what_the_user_did_not_say_is_not_found() {
        for line in [
            "\"you have docker here\"",
            "\"docker\"",
            "「用浮点数」",
            "\"ont have dock\"",
            "\"run on the host … dont have docker\"",
            "\"always deploy\" (as in \"fix the form\")",
            "\"… …\" ()",
        ] {
            assert_eq!(found(line), [], "{line}");
        }
    }
}
