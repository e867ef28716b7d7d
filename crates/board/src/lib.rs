//! The task board in `.working-memory/`, its backup in GitHub Issues, and plans.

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
pub mod remote;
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

/// A task's file, with what only the board says of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Task {
    /// From `.working-memory/`, with `/`.
    pub path: String,
    pub file: TaskFile,
    pub phase: String,
    /// As the board has it, which need not be one of our marks.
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
    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or(&self.path)
    }

    pub fn title(&self) -> &str {
        Some(self.file.title.as_str())
            .filter(|title| !title.is_empty())
            .unwrap_or(self.name().trim_end_matches(".md"))
    }

    pub fn issue(&self) -> Option<u64> {
        self.file
            .issue
            .or_else(|| file::leading_number(self.name().to_lowercase().strip_prefix("issue-")?))
    }

    /// How a receipt names it.
    pub fn label(&self) -> String {
        self.issue().map_or_else(|| text::clip(self.title(), 80), |number| format!("#{number}"))
    }

    /// From the project's root.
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

    /// The stated next action, or else the first checkpoint that is open.
    pub fn next_action(&self) -> Option<String> {
        self.file
            .next()
            .map(str::to_owned)
            .or_else(|| self.file.open_step().map(|step| step.text.clone()))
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

/// The language of a file, going by a label or heading that it has.
fn language_of(label: &str) -> Language {
    if label.chars().any(text::is_cjk) { Language::Chinese } else { Language::English }
}
