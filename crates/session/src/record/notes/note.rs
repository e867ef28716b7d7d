//! Defines a note, with its kinds, sources and statuses.

use handoff_base::text;
use serde::{Deserialize, Serialize};

/// The ids of next steps, which a later list of open work replaces, start with this.
pub(super) const STEP_LETTER: char = 'N';

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Note {
    pub id: String,
    pub kind: NoteKind,
    pub text: String,
    pub source: Source,
    pub status: Status,
    /// The summary with this number last stated or retired it. It is 0 if it is older than any.
    pub summary: u32,
    /// This is the number of the user's latest message when it was first stated.
    #[serde(default)]
    pub after: u32,
    /// This says whether it was picked out of the reply to that message.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_from_reply: bool,
    /// This is what it said before the user edited it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub corrected: Vec<String>,
    /// This is the id of the long-term memory that it has become.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub memory: Option<String>,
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

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    User,
    /// A model wrote it as a note.
    Model,
    /// A release before 0.3.0 picked it out of prose. The user can read it, and no model is given it.
    Record,
    /// It is a memory that follows a file of the repository. No session stores this.
    Repository,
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

    /// A model writes this at the start of a line.
    pub fn label(self) -> &'static str {
        match self {
            Self::Decision => "DECISION",
            Self::Finding => "FINDING",
            Self::Pitfall => "PITFALL",
            Self::Value => "VALUE",
            Self::Open => "OPEN",
        }
    }

    /// `notes --json` prints this.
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
    pub fn new(kind: NoteKind, text: String, source: Source) -> Self {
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
        }
    }

    pub fn is_active(&self) -> bool {
        self.status == Status::Active
    }

    pub fn is_step(&self) -> bool {
        self.id.starts_with(STEP_LETTER) && self.corrected.is_empty()
    }

    /// Returns whether the model is given it. The user vouches for a note by editing or keeping it.
    pub fn is_carried(&self) -> bool {
        self.is_active() && (self.source != Source::Record || self.memory.is_some())
    }

    /// `text` must be redacted.
    pub(crate) fn edit(&mut self, text: &str) {
        let old = std::mem::replace(&mut self.text, text::clip(text, super::NOTE_UNITS));
        self.corrected.push(old);
        self.corrected.retain(|old| !text::is_same(old, &self.text));
        self.source = Source::User;
        self.status = Status::Active;
    }

    /// Returns the wordings that the user has declared wrong.
    pub(super) fn struck_by_user(&self) -> impl Iterator<Item = &str> {
        let dropped = (self.status == Status::Dropped).then_some(&self.text);
        self.corrected.iter().chain(dropped).map(String::as_str)
    }
}
