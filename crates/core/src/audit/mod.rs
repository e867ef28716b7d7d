//! What each past compaction of a session dropped, and what Layer 1 would have put back.

mod import;
mod judge;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::Serialize;

pub use self::import::import;
use self::judge::Judge;
use crate::internal::host;
use crate::internal::render::describe::Describer;
use crate::internal::session::Layers;
use crate::internal::session::event::Compacted;
use crate::internal::session::record::Record;
use crate::internal::session::replay::{self, Replayed};
use crate::project::LAYERS_FOLDER;
use crate::text::Language;
use crate::{Timestamp, text};

#[derive(Serialize)]
pub struct Audit {
    pub transcript: PathBuf,
    pub session: String,
    pub project: PathBuf,
    pub title: String,
    pub messages: usize,
    pub tool_calls: u64,
    /// Whether lines were passed over that are no JSON.
    pub has_damaged_lines: bool,
    pub compactions: Vec<Compaction>,
}

#[derive(Serialize)]
pub struct Compaction {
    /// `None` if the transcript gives none.
    #[serde(serialize_with = "as_iso")]
    pub timestamp: Option<Timestamp>,
    pub messages: Counts,
    pub files: Counts,
    pub tasks: Counts,
    /// The latest of each kind and fate. The counts are of all.
    pub items: Vec<Item>,
    pub summary: String,
    pub restored: String,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Counts {
    pub kept: usize,
    pub restored: usize,
    pub left_out: usize,
}

#[derive(Serialize)]
pub struct Item {
    pub kind: ItemKind,
    pub fate: Fate,
    pub text: String,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ItemKind {
    Message,
    File,
    Task,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    /// The summary has it.
    Kept,
    /// The summary dropped it, and Layer 1 has it.
    Restored,
    /// Only Layer 2 has it.
    LeftOut,
}

/// An audit, with what it was made from. Its fields are those of `audit --json`.
#[derive(Serialize)]
#[non_exhaustive]
pub struct Audited {
    pub agent: &'static str,
    #[serde(flatten)]
    pub audit: Audit,
    /// The numbers of the compactions whose summary cannot be read. For those, only what the agent
    /// kept word for word counts as kept.
    pub encrypted_summaries: Vec<usize>,
    /// As it was at the session's end.
    #[serde(skip)]
    pub record: Record,
}

/// Of any agent's transcript. `advanced` gets the bytes read so far.
pub fn audit(path: &Path, language: Language, advanced: impl FnMut(u64)) -> Result<Audited> {
    let host = host::of_transcript(path);
    let session = host.session_of(path);
    let project = host.project_of(path).unwrap_or_default();
    let layers = Layers::named(&project.join(LAYERS_FOLDER), text::head(&session, 8));
    let mut judge = Judge::new(&layers, Describer { language, project: &project });
    let mut compactions = Vec::new();
    let mut encrypted_summaries = Vec::new();
    let judge_one = |record: &Record, compacted: &Compacted| {
        compactions.push(judge.judge(record, compacted));
        if compacted.summary.is_none() {
            encrypted_summaries.push(compactions.len());
        }
    };
    let Replayed { record, damaged_blocks } = replay::replay(host, path, judge_one, advanced)?;
    ensure!(
        damaged_blocks == 0 || !record.is_empty(),
        "{} is not a Claude Code transcript, nor one of Codex; give a .jsonl file, unpacked, from \
         Claude Code's `projects` folder or Codex's `sessions` folder",
        path.display()
    );
    let audit = Audit {
        transcript: path.to_owned(),
        session,
        project,
        title: record.conversation.subject().unwrap_or_default(),
        messages: record.conversation.counts().history,
        tool_calls: record.commands.calls,
        has_damaged_lines: damaged_blocks > 0,
        compactions,
    };
    Ok(Audited { agent: host.agent(), audit, encrypted_summaries, record })
}

fn as_iso<S: serde::Serializer>(
    moment: &Option<Timestamp>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    moment.map(text::time::iso).serialize(serializer)
}

impl Compaction {
    /// Empty if it is not known.
    pub fn time(&self) -> String {
        self.timestamp.map(text::time::absolute).unwrap_or_default()
    }

    pub fn total(&self) -> Counts {
        [self.messages, self.files, self.tasks].into_iter().sum()
    }
}

impl Counts {
    pub fn dropped(self) -> usize {
        self.restored + self.left_out
    }

    pub fn all(self) -> usize {
        self.kept + self.dropped()
    }

    pub fn of(self, fate: Fate) -> usize {
        [self.kept, self.restored, self.left_out][fate as usize]
    }
}

impl std::iter::Sum for Counts {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        counts.fold(Self::default(), |sum, more| Self {
            kept: sum.kept + more.kept,
            restored: sum.restored + more.restored,
            left_out: sum.left_out + more.left_out,
        })
    }
}

impl ItemKind {
    pub fn name(self, language: Language) -> &'static str {
        language.pick(
            ["message", "file", "task"][self as usize],
            ["消息", "文件", "任务"][self as usize],
        )
    }
}
