//! One note.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::likeness::Statement;

/// The ids of next steps, which the next summary replaces, start with this.
pub(super) const STEP_LETTER: char = 'N';
/// And those of excerpts, which are chosen anew at each compaction.
pub(super) const EXCERPT_LETTER: char = 'E';

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Note {
    pub id: String,
    pub kind: NoteKind,
    pub text: String,
    pub source: Source,
    pub status: Status,
    /// The number of the summary that last stated or retired it; 0 if it is older than any.
    pub summary: u32,
    /// The number of the user's latest message when it was first stated.
    #[serde(default)]
    pub after: u32,
    /// Whether it is an excerpt from the reply to that message.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_from_reply: bool,
    /// What it said before the user edited it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub corrected: Vec<String>,
    /// The id of the long-term memory that it has become.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub memory: Option<String>,
    #[serde(skip)]
    statement: OnceLock<Statement>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NoteKind {
    Decision,
    Finding,
    Pitfall,
    Value,
    Open,
}

/// Whose words a note is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    User,
    /// A model wrote it as a note.
    Model,
    /// It was picked out of prose, which is less sure.
    Record,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Active,
    /// It was overturned.
    Superseded,
    /// It was open work, and is done.
    Resolved,
    /// The user struck it, so no summary can bring it back.
    Dropped,
}

impl NoteKind {
    pub const ALL: [Self; 5] =
        [Self::Decision, Self::Finding, Self::Pitfall, Self::Value, Self::Open];

    /// As a model writes it at the start of a line.
    pub fn label(self) -> &'static str {
        match self {
            Self::Decision => "DECISION",
            Self::Finding => "FINDING",
            Self::Pitfall => "PITFALL",
            Self::Value => "VALUE",
            Self::Open => "OPEN",
        }
    }

    /// As `notes --json` gives it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Decision => "decision",
            Self::Finding => "finding",
            Self::Pitfall => "pitfall",
            Self::Value => "value",
            Self::Open => "open",
        }
    }

    pub(super) fn letter(self) -> char {
        char::from(self.label().as_bytes()[0])
    }
}

impl Note {
    /// It is active, and gets its id when it is added.
    pub(crate) fn new(kind: NoteKind, text: String, source: Source) -> Self {
        Self {
            id: String::new(),
            kind,
            text,
            source,
            status: Status::Active,
            summary: 0,
            after: 0,
            is_from_reply: false,
            corrected: Vec::new(),
            memory: None,
            statement: OnceLock::new(),
        }
    }

    pub fn is_active(&self) -> bool {
        self.status == Status::Active
    }

    pub fn is_step(&self) -> bool {
        self.id.starts_with(STEP_LETTER) && self.source != Source::User
    }

    /// One that the user has edited or kept is a note like any other.
    pub fn is_excerpt(&self) -> bool {
        self.id.starts_with(EXCERPT_LETTER)
            && self.source == Source::Record
            && self.memory.is_none()
    }

    pub(crate) fn statement(&self) -> &Statement {
        self.statement.get_or_init(|| Statement::new(&self.text))
    }

    pub(super) fn reword(&mut self, text: String) {
        self.text = text;
        self.statement = OnceLock::new();
    }

    pub(super) fn retire(&mut self, summary: u32) {
        if self.is_active() {
            let is_work = self.kind == NoteKind::Open;
            self.status = if is_work { Status::Resolved } else { Status::Superseded };
            self.summary = summary;
        }
    }

    /// Its wordings that no longer hold. A step that a summary replaced was not wrong.
    pub(crate) fn void_wordings(&self) -> impl Iterator<Item = &str> {
        let is_void = !self.is_active() && (!self.is_step() || self.status == Status::Dropped);
        self.corrected.iter().chain(is_void.then_some(&self.text)).map(String::as_str)
    }

    /// The wordings that the user has declared wrong.
    pub(super) fn struck_by_user(&self) -> impl Iterator<Item = &str> {
        let dropped = (self.status == Status::Dropped).then_some(&self.text);
        self.corrected.iter().chain(dropped).map(String::as_str)
    }
}
