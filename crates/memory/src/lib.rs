//! Keeps long-term memory in one folder for every project and session.
//!
//! A `Memory` has a `Kind` and a `Status`, and is one Markdown file (`file`). `store::Store` reads
//! and writes the folder, `actions` are what a user asks of it, and `sync` shares it through git.

pub mod actions;
pub mod changes;
mod checks;
pub mod classify;
mod file;
pub mod known_errors;
pub mod outcome;
mod similar;
pub mod store;
pub mod summaries;
pub mod sync;
pub mod wording;

use handoff_base::project::Project;
use handoff_base::redact::redact;
use handoff_base::text::phrase;
use handoff_base::{Timestamp, text};
use serde::{Deserialize, Serialize};

/// This tags a memory that was copied from a task's file, which anyone with a hand in the
/// repository may have written. As a tag it stays with the memory through its index, a sync and any
/// other tool.
pub const FROM_REPOSITORY: &str = "from-repository";
/// This tags a rule that the user has kept. Only such a memory is checked at a tool call.
pub const KEPT_RULE: &str = "kept-rule";
/// This tags a kept rule that follows a file of instructions, which the agent loads by itself.
pub const FROM_INSTRUCTIONS: &str = "from-instructions";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    pub id: String,
    pub kind: Kind,
    pub status: Status,
    pub content: String,
    /// The title is empty if it would only repeat the start of `content`.
    pub title: String,
    pub why: String,
    /// This is the rest of its file, which is kept for search.
    pub details: String,
    pub at: Timestamp,
    pub tags: Vec<String>,
    /// `None` stands for all projects.
    pub project: Option<String>,
    pub repository: Option<String>,
    pub session: Option<String>,
    /// A memory that a model saved must not be given as the user's word.
    pub is_by_model: bool,
    /// The memory was saved after this commit.
    pub anchor: Option<String>,
    pub resolution: String,
    /// Another tool's index said this, where the file says something else.
    first_indexed: String,
    /// This is a hash of its file's heading or body, if only the other was edited by hand.
    outdated: String,
    /// This hash is the same for two ways of saying the same thing.
    gist: u64,
    /// The original skill's hook writes entries that have no file.
    pub file: Option<MemoryFile>,
    /// This is the JSON of an index entry that another tool wrote, so that its own fields are kept.
    foreign: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MemoryFile {
    /// The path is relative to the store's root, and has `/` on every system.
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

    /// Returns whether it is a repository's text, and not something that the user has said.
    pub fn is_from_repository(&self) -> bool {
        self.tags.iter().any(|tag| tag == FROM_REPOSITORY)
    }

    pub fn is_kept_rule(&self) -> bool {
        self.tags.iter().any(|tag| tag == KEPT_RULE) && !self.is_from_repository()
    }

    pub fn is_from_instructions(&self) -> bool {
        self.tags.iter().any(|tag| tag == FROM_INSTRUCTIONS)
    }

    pub fn is_of(&self, project: &Project) -> bool {
        self.project.as_ref().is_some_and(|name| project.is(name, self.repository.as_deref()))
    }

    pub fn applies_to(&self, project: &Project) -> bool {
        self.project.is_none() || self.is_of(project)
    }

    /// Returns what it says, on one line.
    pub fn text(&self) -> String {
        if self.title.is_empty() {
            return text::one_line(&self.content);
        }
        text::one_line(&format!("{}: {}", self.title, self.content))
    }

    /// Returns whether remembering `text` would give this memory.
    pub fn says(&self, text: &str) -> bool {
        self.text() == text || self.gist == similar::gist(classify::kind(redact(text).trim()).1)
    }

    /// Returns what resolved it, without the line that gives the time.
    pub fn fix(&self) -> &str {
        let resolution = self.resolution.as_str();
        resolution.rsplit_once("Resolved: ").map_or(resolution, |(fix, _)| fix).trim()
    }

    pub fn short_id(&self) -> &str {
        short_id(&self.id)
    }
}

/// Returns enough of a uuid to name a memory. Any other id stays whole.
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

    /// Returns what people call it, as alternatives of a `phrase` pattern.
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
            (
                Self::Archived,
                "^archived|obsolete|outdated|deprecated|retired|rejected|cancelled|canceled|dropped|\
                withdrawn|expired|invalid|inactive|stale|wrong|no_longer|not_active|\
                已归档|已废弃|废弃|已作废|作废|已过时|过时|已失效|失效|已弃用|弃用|已取消|无效|不再",
            ),
        ];
        let text = phrase::normalize(text);
        let (status, _) = statuses.into_iter().find(|(_, words)| phrase::matches(words, &text))?;
        Some(status)
    }
}
