//! Keeps the task board in `.working-memory/`, backs it up in GitHub Issues, and judges plans.
//!
//! Start at [`commands::BoardCommands`], which has a method for each command. A command opens a
//! [`workspace::Workspace`], which holds `board.md` ([`table::Board`]), each open [`Task`] and
//! `.checkpoint`. `records` keeps decisions and blockers in step with long-term memory, `remote`
//! talks to GitHub, and `wording` puts the results in words.

pub mod active;
pub mod changes;
mod checkpoints;
pub mod commands;
pub mod file;
mod folder;
mod git_merge;
pub mod integrity;
mod merge;
mod pairing;
pub mod plan;
pub mod question;
pub mod records;
mod remote;
pub mod table;
#[cfg(test)]
mod tests;
pub mod view;
pub mod wording;
pub mod workspace;

use file::TaskFile;
use handoff_base::text;
use handoff_base::text::{Language, phrase};
use serde::Serialize;

pub use self::folder::NAME as FOLDER;

pub const PHASES: [&str; 4] = [PLANNING, IMPLEMENTATION, "review", DONE];
const PLANNING: &str = "planning";
const IMPLEMENTATION: &str = "implementation";
const DONE: &str = "done";
/// A task's footer gives its time only to the minute.
const FOOTER_PRECISION_SECONDS: i64 = 60;

/// A task is its file, together with the phase and status that only the board records.
#[derive(Clone, Debug, PartialEq)]
pub struct Task {
    /// The path is relative to `.working-memory/`, and has forward slashes.
    pub path: String,
    pub file: TaskFile,
    pub phase: String,
    /// The status is as the board has it, which need not be one of our marks.
    pub status: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Mark {
    #[default]
    NotStarted,
    InProgress,
    Done,
    Paused,
    Cancelled,
}

impl Task {
    fn new(path: String, file: TaskFile, phase: &str, mark: Mark) -> Self {
        Self { path, file, phase: phase.to_owned(), status: mark.symbol().to_owned() }
    }

    pub fn name(&self) -> &str {
        file_name(&self.path)
    }

    pub fn title(&self) -> &str {
        let title = &self.file.title;
        if title.is_empty() { self.name().trim_end_matches(".md") } else { title }
    }

    pub fn issue(&self) -> Option<u64> {
        self.file
            .issue
            .or_else(|| file::leading_number(self.name().to_lowercase().strip_prefix("issue-")?))
    }

    /// Returns how a receipt names the task: by its Issue, or else by its title.
    pub fn label(&self) -> String {
        self.issue().map_or_else(|| text::clip(self.title(), 80), |number| format!("#{number}"))
    }

    /// Returns the file's path from the project's root.
    pub fn shown_path(&self) -> String {
        format!("{FOLDER}/{}", self.path)
    }

    pub fn mark(&self) -> Option<Mark> {
        Mark::read(&self.status)
    }

    pub fn is_finished(&self) -> bool {
        self.phase.eq_ignore_ascii_case(DONE)
            || matches!(self.mark(), Some(Mark::Done | Mark::Cancelled))
    }

    /// Returns the stated next action, or else the first checkpoint that is open.
    pub fn next_action(&self) -> Option<String> {
        self.file.next().or_else(|| Some(&self.file.open_step()?.text)).map(str::to_owned)
    }
}

impl Mark {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::NotStarted => "⬜",
            Self::InProgress => "🔄",
            Self::Done => "✅",
            Self::Paused => "⏸️",
            Self::Cancelled => "❌",
        }
    }

    pub fn read(cell: &str) -> Option<Self> {
        let spellings = [
            (
                Self::NotStarted,
                "⬜☐🔲📋",
                "^not_started|todo|to_do|pending|backlog|未开始|待启动|待办|未完成",
            ),
            (
                Self::InProgress,
                "🔄⏳⌛🚧▶🟡",
                "^in_progress|doing|wip|active|started|partly|partial|half|进行中|部分完成|完成一半|完成中|完成部分",
            ),
            (Self::Done, "✅✔✓☑", "^done|complete|completed|finished|x|完成|已完成"),
            (Self::Paused, "⏸🔴⛔", "^paused|on_hold|blocked|暂停|已暂停|阻塞"),
            (Self::Cancelled, "❌🚫✖", "^cancelled|canceled|dropped|取消|已取消"),
        ];
        let by_symbol = cell
            .chars()
            .find_map(|symbol| spellings.iter().find(|(_, all, _)| all.contains(symbol)));
        let by_word = || {
            spellings.iter().find(|(.., words)| phrase::matches(words, &phrase::normalize(cell)))
        };
        by_symbol.or_else(by_word).map(|(mark, ..)| *mark)
    }
}

/// Returns the last part of a path that has forward slashes.
fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Guesses the language of a file from a label or heading that it has.
fn language_of(label: &str) -> Language {
    if label.chars().any(text::is_cjk) { Language::Chinese } else { Language::English }
}
