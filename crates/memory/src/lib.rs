//! Typed long-term memory, kept in one folder for every project and session.

pub mod actions;
pub mod changes;
pub mod classify;
pub mod familiar;
mod file;
pub mod outcome;
mod similar;
pub mod store;
pub mod summaries;
pub mod sync;
pub mod wording;

use handoff_base::project::Project;
use handoff_base::text::phrase;
use handoff_base::{Timestamp, text};
use serde::{Deserialize, Serialize};

/// The tag of a memory that was copied from a task's file, which anyone with a hand in the repository
/// may have written. As a tag it stays with the memory through its index, a sync and any other tool.
pub const FROM_REPOSITORY: &str = "from-repository";
/// The tag of a rule that the user has kept. Only such a memory is checked at a tool call.
pub const KEPT_RULE: &str = "kept-rule";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    pub id: String,
    pub kind: Kind,
    pub status: Status,
    pub content: String,
    /// Empty if it only repeats the start of `content`.
    pub title: String,
    pub why: String,
    /// The rest of its file, for search.
    pub details: String,
    pub at: Timestamp,
    pub tags: Vec<String>,
    /// `None` for all projects.
    pub project: Option<String>,
    pub repository: Option<String>,
    pub session: Option<String>,
    /// Whether a model saved it, in which case it is not to be given as the user's word.
    pub is_by_model: bool,
    /// The commit that it followed.
    pub anchor: Option<String>,
    pub resolution: String,
    /// What another tool's index said, where the file says something else.
    first_indexed: String,
    /// The same for two ways of saying the same thing.
    gist: u64,
    /// Its file, if it has one. The original skill's hook writes entries without.
    pub file: Option<Filed>,
    /// The JSON of an index entry that another tool wrote, so that its own fields are kept.
    foreign: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Filed {
    /// From the store's root, with `/`.
    pub path: String,
    stamp: store::Stamp,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Decision,
    Blocker,
    Context,
    Preference,
    Procedure,
    #[default]
    Note,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Status {
    #[default]
    Active,
    Resolved,
    Superseded,
    Archived,
}

impl Memory {
    pub fn is_active(&self) -> bool {
        self.status == Status::Active
    }

    /// Whether it is a repository's text, and not something that the user has said.
    pub fn is_from_repository(&self) -> bool {
        self.tags.iter().any(|tag| tag == FROM_REPOSITORY)
    }

    pub fn is_kept_rule(&self) -> bool {
        self.tags.iter().any(|tag| tag == KEPT_RULE) && !self.is_from_repository()
    }

    pub fn is_of(&self, project: &Project) -> bool {
        self.project.as_ref().is_some_and(|name| project.is(name, self.repository.as_deref()))
    }

    pub fn applies_to(&self, project: &Project) -> bool {
        self.project.is_none() || self.is_of(project)
    }

    /// What it says, on one line.
    pub fn text(&self) -> String {
        text::one_line(&if self.title.is_empty() {
            self.content.clone()
        } else {
            format!("{}: {}", self.title, self.content)
        })
    }

    /// Whether remembering `text` would give this memory.
    pub fn says(&self, text: &str) -> bool {
        self.text() == text
            || self.gist
                == similar::gist(classify::kind(handoff_base::redact::redact(text).trim()).1)
    }

    /// What resolved it, without the line that gives the time.
    pub fn fix(&self) -> &str {
        self.resolution
            .rsplit_once("Resolved: ")
            .map_or(self.resolution.as_str(), |(fix, _)| fix)
            .trim()
    }

    /// Enough of a uuid to name it.
    pub fn short_id(&self) -> &str {
        short_id(&self.id)
    }
}

pub fn short_id(id: &str) -> &str {
    if id.len() == 36 { text::head(id, 8) } else { id }
}

impl Kind {
    pub const ALL: [Self; 6] = [
        Self::Decision,
        Self::Blocker,
        Self::Context,
        Self::Preference,
        Self::Procedure,
        Self::Note,
    ];

    pub fn name(self) -> &'static str {
        ["DECISION", "BLOCKER", "CONTEXT", "PREFERENCE", "PROCEDURE", "NOTE"][self as usize]
    }

    pub fn folder(self) -> &'static str {
        ["decisions", "blockers", "context", "preferences", "procedures", "notes"][self as usize]
    }

    /// What people call it, as alternatives of a `phrase` pattern.
    pub fn words(self) -> &'static str {
        [
            "decision|decisions|决策",
            "blocker|blockers|障碍|阻碍|阻塞项",
            "context|contexts|背景",
            "preference|preferences|偏好",
            "procedure|procedures|流程",
            "note|notes|笔记",
        ][self as usize]
    }

    pub fn read(word: &str) -> Option<Self> {
        let word = phrase::normalize(word);
        Self::ALL.into_iter().find(|kind| kind.words().split('|').any(|name| name == word))
    }
}

impl Status {
    pub fn name(self) -> &'static str {
        ["active", "resolved", "superseded", "archived"][self as usize]
    }

    fn read(text: &str) -> Option<Self> {
        let statuses = [
            (Self::Active, "^active|open|unresolved|not_resolved|未解决|进行中"),
            (Self::Resolved, "^resolved|bypassed|fixed|done|closed|已解决|已绕过"),
            (Self::Superseded, "^superseded|replaced|已取代"),
            (Self::Archived, "^archived|已归档"),
        ];
        let text = phrase::normalize(text);
        statuses
            .into_iter()
            .find(|(_, words)| phrase::matches(words, &text))
            .map(|(status, _)| status)
    }
}
