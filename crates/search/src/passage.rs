//! A `Passage` is a few sentences of one speaker or file, and is what the index holds and search
//! ranks. Its `Role` says where it came from.

use handoff_base::{Timestamp, text};

use crate::Source;

/// A hit joins about three passages of this size.
const PASSAGE_UNITS: usize = 200;

#[derive(Clone, Debug, PartialEq)]
pub struct Passage {
    pub role: Role,
    /// This names the agent, the tool, the kind of file, or the failure that a fix is for. A note has
    /// its kind, its id and its author here, divided by spaces.
    pub label: String,
    /// This is the number of its exchange or summary, or of its line in a file.
    pub number: u32,
    pub at: Timestamp,
    /// This is set if it goes on from the passage before it, within one message or file.
    pub is_continued: bool,
    pub text: String,
}

/// The index stores a role as its position in `ALL`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    User,
    /// The user rewound this message.
    Abandoned,
    Reply,
    Report,
    Error,
    Summary,
    Note,
    /// This note or rule was dropped or no longer holds.
    ClosedNote,
    Call,
    Memory,
    AutoMemory,
    Rule,
    Task,
    Plan,
    Handoff,
    /// This is Layer 1 or 2 of a session that is not known here.
    StrayLayer,
    /// This was done before a command that had failed then passed.
    Fix,
}

impl Role {
    pub const ALL: [Self; 17] = [
        Self::User,
        Self::Abandoned,
        Self::Reply,
        Self::Report,
        Self::Error,
        Self::Summary,
        Self::Note,
        Self::ClosedNote,
        Self::Call,
        Self::Memory,
        Self::AutoMemory,
        Self::Rule,
        Self::Task,
        Self::Plan,
        Self::Handoff,
        Self::StrayLayer,
        Self::Fix,
    ];

    pub fn source(self) -> Source {
        match self {
            Self::Memory => Source::Memory,
            Self::AutoMemory => Source::AutoMemory,
            Self::Rule => Source::Rule,
            Self::Task => Source::Task,
            Self::Plan => Source::Plan,
            Self::Handoff => Source::Handoff,
            Self::Call | Self::Error | Self::Fix => Source::Log,
            _ => Source::Session,
        }
    }

    /// Returns who wrote it, if that is known.
    pub fn speaker(self) -> Option<&'static str> {
        match self {
            Self::User | Self::Abandoned => Some("user"),
            Self::Reply | Self::Summary | Self::Note | Self::ClosedNote => Some("assistant"),
            Self::Report => Some("subagent"),
            Self::Error | Self::Call | Self::Fix => Some("tool"),
            _ => None,
        }
    }

    /// What was written down on purpose counts for more than talk, and talk for more than output.
    pub fn weight(self) -> f32 {
        match self {
            Self::Memory => 1.5,
            Self::AutoMemory => 1.4,
            Self::Rule => 1.35,
            Self::Task | Self::Plan | Self::Handoff => 1.2,
            Self::Note | Self::Summary => 1.1,
            Self::User | Self::Reply | Self::Report | Self::StrayLayer => 1.0,
            Self::Error | Self::Fix => 0.85,
            Self::Call | Self::ClosedNote => 0.7,
            Self::Abandoned => 0.5,
        }
    }
}

impl Passage {
    /// Notes and fixes are also indexed under this, so that a hook can find them among all the talk.
    pub const REMINDER_TOKEN: &str = "#reminder";

    pub fn new(role: Role, label: &str, number: u32, at: Timestamp, text: &str) -> Self {
        Self { role, label: label.into(), number, at, is_continued: false, text: text.into() }
    }

    pub fn note_kind(&self) -> Option<&str> {
        self.note_field(0)
    }

    pub fn note_id(&self) -> Option<&str> {
        self.note_field(1)
    }

    pub fn is_users_note(&self) -> bool {
        self.note_field(2) == Some("user")
    }

    fn note_field(&self, index: usize) -> Option<&str> {
        let is_note = matches!(self.role, Role::Note | Role::ClosedNote);
        if is_note { self.label.split(' ').nth(index) } else { None }
    }

    pub fn may_quote_an_error(&self) -> bool {
        matches!(self.note_kind(), Some("pitfall" | "finding"))
    }

    pub fn is_question(&self) -> bool {
        self.text.trim_end().trim_end_matches(['"', '”']).ends_with(['?', '？'])
    }

    /// Cuts it into passages of the usual size. Joined, they are its text again.
    pub fn cut(self) -> Vec<Self> {
        let piece = |(index, text): (usize, &str)| Self {
            is_continued: index > 0,
            ..Self::new(self.role, &self.label, self.number, self.at, text)
        };
        pieces(self.text.trim()).enumerate().map(piece).collect()
    }
}

/// Cuts `text` into pieces. Each ends at a line or a sentence if it can, and otherwise at a word.
pub fn pieces(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let longest = text::head(rest, PASSAGE_UNITS);
        let len = if longest.len() == rest.len() { rest.len() } else { best_cut(longest) };
        let piece;
        (piece, rest) = rest.split_at(len);
        (!piece.is_empty()).then_some(piece)
    })
}

/// Returns where to cut `text`: after its last strong break, unless that leaves too short a piece.
fn best_cut(text: &str) -> usize {
    last_break(text, ["\n", ". ", "! ", "? ", "。", "！", "？"])
        .or_else(|| last_break(text, [" ", "，", "；", "、"]))
        .or_else(|| last_break(text, [",", ";", "/", "\""]))
        .unwrap_or(text.len())
}

/// Returns the end of the last of `marks` that lies past the first quarter of `text`.
#[inline(always)]
fn last_break<const N: usize>(text: &str, marks: [&str; N]) -> Option<usize> {
    let is_break =
        |end: &usize| marks.iter().any(|mark| text.as_bytes()[..*end].ends_with(mark.as_bytes()));
    (text.len() / 4 + 1..text.len() + 1).rfind(is_break)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_end_at_sentences_and_lose_nothing() {
        let text = "The cache was cold. ".repeat(25) + &"缓存😀".repeat(200);
        let cut: Vec<&str> = pieces(&text).collect();
        assert_eq!(cut.concat(), text);
        assert!(cut.iter().all(|piece| text::units(piece) <= PASSAGE_UNITS));
        assert!(cut[0].ends_with("cold. "));
    }
}
