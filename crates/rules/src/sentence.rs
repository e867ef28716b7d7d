//! Splits a message into the `Sentence`s that the user wrote, without what they pasted or quoted.

use handoff_base::text;
use handoff_base::text::phrase;
use handoff_base::text::phrase::Phrases;

use crate::cues::{CHINESE, Cues, ENGLISH};

const MAX_SENTENCE_UNITS: usize = 1_200;
/// A longer line only mentions rules.
const RULES_HEADING_WORDS: usize = 12;
const LOG_LEVELS: &[&str] =
    &["error", "ERROR", "warning", "WARN", "hint", "fatal", "FATAL", "usage", "panic"];
/// The first mark of a pair opens a block of pasted text, and the second closes it.
const FENCES: [(&str, &str); 3] = [("```", "```"), ("~~~", "~~~"), ("<pasted", "</pasted")];
/// A quotation, a command, output, a table or a comment in code begins with one of these.
const PASTED_LINE_STARTS: [&str; 6] = [">", "$", "{", "⎿", "|", "//"];
const CLAUSE_JOINTS: [&str; 6] = [" - ", " -- ", " but ", " and ", " so ", " just "];
const CLAUSE_MARKS: [char; 10] = [',', ';', ':', '(', '—', '–', '，', '；', '：', '（'];
const SENTENCE_MARKS: [char; 6] = ['.', '!', '?', '。', '！', '？'];
const ABBREVIATIONS: [&str; 4] = ["e.g", "i.e", " etc", " vs"];

pub struct Sentence<'a> {
    pub text: &'a str,
    /// If this is a list item, the heading is the sentence that introduces the list.
    pub heading: Option<&'a str>,
    /// The heading is one such as "Ground rules:" or "Never:".
    pub is_under_heading_for_rules: bool,
    /// This is the text as `phrase::normalize` leaves it.
    pub normalized: String,
    /// This is the normalized text without what it quotes, and without a lead-in such as "please".
    pub whole: String,
    /// Each clause has the form of `whole`.
    pub clauses: Vec<String>,
    languages: Vec<&'static Cues>,
}

type CueTable = fn(&Cues) -> &Phrases;

impl<'a> Sentence<'a> {
    pub fn new(text: &'a str) -> Self {
        let voice = without_quotations(text);
        let mut languages = Vec::new();
        if voice.contains(|character: char| character.is_ascii_alphabetic()) {
            languages.push(&ENGLISH);
        }
        if voice.contains(text::is_cjk) {
            languages.push(&CHINESE);
        }
        let mut marked = voice.clone();
        for joint in CLAUSE_JOINTS {
            if marked.contains(joint) {
                marked = marked.replace(joint, ",");
            }
        }
        let without_lead_in = |clause: &str| {
            let normalized = phrase::normalize(clause);
            languages
                .iter()
                .fold(normalized.as_str(), |rest, cues| phrase::strip_leading(cues.lead_ins, rest))
                .to_owned()
        };
        let clauses = marked.split(CLAUSE_MARKS).map(without_lead_in).collect();
        Self {
            text,
            heading: None,
            is_under_heading_for_rules: false,
            normalized: phrase::normalize(text),
            whole: without_lead_in(&voice),
            clauses,
            languages,
        }
    }

    /// Returns whether the sentence, or a clause of it, has a phrase of the table.
    pub fn has(&self, table: CueTable) -> bool {
        self.matches(table, &self.normalized)
            || self
                .clauses
                .iter()
                .any(|clause| *clause != self.normalized && self.matches(table, clause))
    }

    /// Works like `has`, but skips the clauses that only look like a rule.
    pub fn asserts(&self, table: CueTable) -> bool {
        let is_lookalike = |clause: &String| self.matches(|cues| &cues.lookalikes, clause);
        if self.clauses.iter().any(|clause| self.matches(table, clause) && !is_lookalike(clause)) {
            return true;
        }
        // A phrase may also reach across clauses.
        self.clauses.len() > 1
            && self.matches(table, &self.whole)
            && !self.clauses.iter().chain([&self.whole]).any(is_lookalike)
    }

    /// Returns whether its first `words` words have a phrase of the table.
    pub fn opens_with(&self, table: CueTable, words: usize) -> bool {
        let mut end = 0;
        for word in text::words(&self.whole).take(words) {
            end += self.whole[end..].find(word).unwrap_or(0) + word.len();
        }
        self.matches(table, &self.whole[..end])
    }

    pub fn is_question(&self) -> bool {
        let opens_as_one = phrase::matches(
            "^why|what|how|where|which|who|is|does|did|should_i|should_we|do_we|do_you|为什么|为啥|怎么|是不是|是否 !ever",
            &self.whole,
        );
        let ends_as_one = self.text.ends_with(['?', '？']) || self.whole.ends_with('吗');
        (opens_as_one || ends_as_one) && !self.has(|cues| &cues.polite)
    }

    fn matches(&self, table: CueTable, text: &str) -> bool {
        self.languages.iter().any(|cues| table(cues).is_in(text))
    }
}

pub fn sentences(message: &str) -> Vec<Sentence<'_>> {
    let mut found = Vec::new();
    let mut heading = None;
    let mut is_under_heading_for_rules = false;
    let mut awaited_fence = None;
    for line in message.lines().map(str::trim).filter(|line| !line.is_empty()) {
        if let Some(closing) = awaited_fence {
            awaited_fence = (!line.contains(closing)).then_some(closing);
        } else if let Some((rest, closing)) = after_opening_fence(line) {
            awaited_fence = (!rest.contains(closing)).then_some(closing);
        } else if let Some(item) = text::list_item(line) {
            found.extend(split(item).map(|text| Sentence {
                heading,
                is_under_heading_for_rules,
                ..Sentence::new(text)
            }));
        } else if !PASTED_LINE_STARTS.iter().any(|start| line.starts_with(start)) {
            let ends_in_colon = line.trim_end_matches('*').ends_with([':', '：']);
            let is_heading = ends_in_colon || line.starts_with('#');
            heading = if is_heading { split(line).last() } else { None };
            is_under_heading_for_rules = heading.is_some_and(heads_rules);
            found.extend(split(line).map(Sentence::new));
        }
    }
    found
}

fn heads_rules(line: &str) -> bool {
    let heading = Sentence::new(line);
    let is_short = text::words(line).count() <= RULES_HEADING_WORDS;
    is_short && (heading.has(|cues| &cues.headings) || heading.asserts(|cues| &cues.lasting))
}

/// If `line` opens a block of pasted text, returns the rest of the line and the closing mark.
fn after_opening_fence(line: &str) -> Option<(&str, &'static str)> {
    FENCES.into_iter().find_map(|(opening, closing)| Some((line.strip_prefix(opening)?, closing)))
}

fn split(line: &str) -> impl Iterator<Item = &str> {
    let mut rest = line;
    let pieces = std::iter::from_fn(move || {
        let piece;
        (piece, rest) = rest.split_at(first_sentence_len(rest));
        (!piece.is_empty()).then_some(piece.trim())
    });
    pieces.filter(|piece| is_prose(piece))
}

/// Returns the offset at which each sentence or line of `text` ends.
pub fn sentence_ends(text: &str) -> Vec<usize> {
    let mut ends = Vec::new();
    let mut end = 0;
    for line in text.split_inclusive('\n') {
        let line_end = end + line.len();
        while end < line_end {
            end += first_sentence_len(&text[end..line_end]);
            ends.push(end);
        }
    }
    ends
}

fn first_sentence_len(text: &str) -> usize {
    for (offset, mark) in text.match_indices(SENTENCE_MARKS) {
        let end = offset + mark.len();
        let is_abbreviation = ABBREVIATIONS.iter().any(|short| text[..offset].ends_with(short));
        // A Chinese mark always ends a sentence. A full stop may be part of `main.rs` or "e.g.".
        if !mark.is_ascii() || (text[end..].starts_with(' ') && !is_abbreviation) {
            return end;
        }
    }
    text.len()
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
    let is_code = text.ends_with(['{', '}']) || text.ends_with(");") || text.starts_with("//");
    // A sign in every five bytes is allowed, and three more so that a short sentence may have a
    // number.
    let has_few_signs = signs <= text.len() / 5 + 3;
    let has_sentence_length = (1..=MAX_SENTENCE_UNITS).contains(&text::units(text));
    !is_code && has_few_signs && has_sentence_length
}

/// Returns `text` with a placeholder for whatever it quotes.
fn without_quotations(text: &str) -> String {
    let mut voice = text.to_owned();
    for (opening, closing) in [('`', '`'), ('"', '"'), ('“', '”'), ('「', '」')] {
        while let Some((before, rest)) = voice.split_once(opening) {
            let Some((_, after)) = rest.split_once(closing) else { break };
            voice = format!("{before}quoted{after}");
        }
    }
    voice
}
