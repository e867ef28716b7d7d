//! The sentences that a user wrote in their own voice, without what they pasted or quoted.

use super::cues::{CHINESE, Cues, ENGLISH};
use crate::text;
use crate::text::phrase;
use crate::text::phrase::Phrases;

const LONGEST_SENTENCE_UNITS: usize = 1_200;
const LOG_LEVELS: &[&str] =
    &["error", "ERROR", "warning", "WARN", "hint", "fatal", "FATAL", "usage", "panic"];

pub struct Sentence<'a> {
    pub text: &'a str,
    /// The line that introduces the list, if this is a list item.
    pub heading: Option<&'a str>,
    pub normal: String,
    whole: String,
    clauses: Vec<String>,
    languages: Vec<&'static Cues>,
}

type Table = fn(&Cues) -> &Phrases;

impl<'a> Sentence<'a> {
    pub fn new(text: &'a str) -> Self {
        let voice = own_voice(text);
        let has_letters = voice.contains(|character: char| character.is_ascii_alphabetic());
        let languages = [(has_letters, &ENGLISH), (voice.contains(text::is_cjk), &CHINESE)];
        let languages: Vec<_> =
            languages.into_iter().filter_map(|(is_used, cues)| is_used.then_some(cues)).collect();
        let marked = [" - ", " -- ", " but ", " and ", " so ", " just "]
            .iter()
            .fold(voice.clone(), |text, joint| text.replace(joint, ","));
        let without_lead_in = |clause: &str| {
            let normal = phrase::normalize(clause);
            languages
                .iter()
                .fold(normal.as_str(), |rest, cues| phrase::strip_leading(cues.lead_ins, rest))
                .to_owned()
        };
        let clauses = marked
            .split([',', ';', ':', '(', '—', '–', '，', '；', '：', '（'])
            .map(without_lead_in)
            .collect();
        Self {
            text,
            heading: None,
            normal: phrase::normalize(text),
            whole: without_lead_in(&voice),
            clauses,
            languages,
        }
    }

    /// Whether the sentence, or a clause of it, has a phrase of the table.
    pub fn has(&self, table: Table) -> bool {
        self.matches(table, &self.normal)
            || self
                .clauses
                .iter()
                .any(|clause| *clause != self.normal && self.matches(table, clause))
    }

    /// Like `has`, passing over clauses that only look the part.
    pub fn asserts(&self, table: Table) -> bool {
        let is_lookalike = |clause: &String| self.matches(|cues| &cues.lookalikes, clause);
        self.clauses.iter().any(|clause| self.matches(table, clause) && !is_lookalike(clause))
            || (self.clauses.len() > 1
                && self.matches(table, &self.whole)
                && !self.clauses.iter().chain([&self.whole]).any(is_lookalike))
    }

    pub fn is_question(&self) -> bool {
        let opens_as_one = phrase::matches(
            "^why|what|how|where|which|who|is|does|did|should_i|should_we|do_we|do_you|为什么|为啥|怎么|是不是|是否 !ever",
            &self.whole,
        );
        (opens_as_one || self.text.ends_with(['?', '？']) || self.whole.ends_with('吗'))
            && !self.has(|cues| &cues.polite)
    }

    fn matches(&self, table: Table, text: &str) -> bool {
        self.languages.iter().any(|cues| table(cues).is_in(text))
    }
}

pub fn sentences(message: &str) -> Vec<Sentence<'_>> {
    let (mut found, mut heading, mut closing) = (Vec::new(), None, None);
    for line in message.lines().map(str::trim).filter(|line| !line.is_empty()) {
        if let Some(end) = closing {
            closing = (!line.contains(end)).then_some(end);
        } else if let Some((_, end)) = [("```", "```"), ("~~~", "~~~"), ("<pasted", "</pasted")]
            .into_iter()
            .find(|(start, _)| line.starts_with(start))
        {
            closing = (!line[3..].contains(end)).then_some(end);
        } else if let Some(item) = text::list_item(line) {
            found.extend(split(item).map(|text| Sentence { heading, ..Sentence::new(text) }));
        } else if !line.starts_with(['>', '$', '{', '⎿', '|']) && !line.starts_with("//") {
            heading = (line.trim_end_matches('*').ends_with([':', '：']) || line.starts_with('#'))
                .then_some(line);
            found.extend(split(line).map(Sentence::new));
        }
    }
    found
}

fn split(line: &str) -> impl Iterator<Item = &str> {
    let mut rest = line;
    let pieces = std::iter::from_fn(move || {
        let ends_sentence = |&(place, mark): &(usize, &str)| {
            let is_abbreviation =
                ["e.g", "i.e", " etc", " vs"].iter().any(|short| rest[..place].ends_with(short));
            !mark.is_ascii() || (rest[place + 1..].starts_with(' ') && !is_abbreviation)
        };
        let end = rest.match_indices(['.', '!', '?', '。', '！', '？']).find(ends_sentence);
        let piece;
        (piece, rest) = rest.split_at(end.map_or(rest.len(), |(place, mark)| place + mark.len()));
        (!piece.is_empty()).then_some(piece.trim())
    });
    pieces.filter(|piece| is_prose(piece))
}

/// Logs and code are thick with digits and signs.
fn is_prose(text: &str) -> bool {
    let signs =
        text.bytes().filter(|byte| byte.is_ascii_digit() || b"=|{}[]<>\"".contains(byte)).count();
    let is_level = |label: &str| {
        LOG_LEVELS.contains(&label) || label.ends_with("Error") || label.ends_with("Exception")
    };
    if text.split_once(':').is_some_and(|(label, _)| is_level(label)) {
        return false;
    }
    let is_statement = text.ends_with(['{', '}']) || text.ends_with(");");
    !text.is_empty()
        && !is_statement
        && signs * 5 <= text.len() + 15
        && text::units(text) <= LONGEST_SENTENCE_UNITS
}

/// `text` with a stand-in for whatever it quotes.
fn own_voice(text: &str) -> String {
    let mut voice = text.to_owned();
    for (opening, closing) in [('`', '`'), ('"', '"'), ('“', '”'), ('「', '」')] {
        while let Some((before, rest)) = voice.split_once(opening) {
            let Some((_, after)) = rest.split_once(closing) else { break };
            voice = format!("{before}quoted{after}");
        }
    }
    voice
}
