//! An audit in short, as `audit --json` gives it. It has three
//! fates, so what is there only in part counts as left out.

use std::path::PathBuf;

use handoff_base::text::Language;
use handoff_base::{Timestamp, text};
use serde::Serialize;

use super::{Audited, ItemOutcome, JudgedCompaction, JudgedItem, Tally};

const SHOWN_UNITS: usize = 200;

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
    /// The summary dropped it, and the restore has it.
    Restored,
    /// Only Layer 2 has all of it.
    LeftOut,
}

impl Audited {
    pub fn outline(&self) -> Audit {
        Audit {
            transcript: self.transcript.clone(),
            session: self.session.clone(),
            project: self.project.clone(),
            title: self.title.clone(),
            messages: self.record.conversation.counts().history,
            tool_calls: self.record.commands.calls,
            has_damaged_lines: self.gaps.has_damaged_lines,
            compactions: self.compactions.iter().map(compaction_of).collect(),
        }
    }
}

fn compaction_of(judged: &JudgedCompaction) -> Compaction {
    let [messages, files, tasks] = judged.tallies.map(counts_of);
    Compaction {
        timestamp: judged.timestamp,
        messages,
        files,
        tasks,
        items: judged.items.iter().map(item_of).collect(),
        summary: judged.summary.clone(),
        restored: judged.restore.clone(),
    }
}

fn counts_of(tally: Tally) -> Counts {
    let (kept, restored) = (tally.of(ItemOutcome::Kept), tally.of(ItemOutcome::Restored));
    Counts { kept, restored, left_out: tally.dropped() - restored }
}

fn item_of(judged: &JudgedItem) -> Item {
    let fate = match judged.outcome {
        ItemOutcome::Kept => Fate::Kept,
        ItemOutcome::Restored => Fate::Restored,
        ItemOutcome::PartlyRestored | ItemOutcome::PartlyKept | ItemOutcome::LeftOut => {
            Fate::LeftOut
        }
    };
    let text = text::clip(text::head(&judged.text, 4 * SHOWN_UNITS), SHOWN_UNITS);
    Item { kind: judged.kind, fate, text }
}

fn as_iso<S: serde::Serializer>(
    moment: &Option<Timestamp>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    moment.map(text::time::iso).serialize(serializer)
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
    pub const ALL: [Self; 3] = [Self::Message, Self::File, Self::Task];

    pub fn name(self, language: Language) -> &'static str {
        language.pick(
            ["message", "file", "task"][self as usize],
            ["消息", "文件", "任务"][self as usize],
        )
    }
}
