//! Gives an audit in short, for `audit --json`. An item has one of three fates here, so what is
//! there only in part counts as left out.

use std::path::Path;

use handoff_base::text::{self, Language, time};
use serde::Serialize;
use serde_json::{Value, json};

use super::{Audited, ItemOutcome, JudgedCompaction, JudgedItem, Tally};

const MAX_ITEM_UNITS: usize = 200;

/// This is a struct because `json!` would panic on a path that is not UTF-8.
#[derive(Serialize)]
struct Outline<'a> {
    transcript: &'a Path,
    session: &'a str,
    project: &'a Path,
    title: &'a str,
    messages: usize,
    tool_calls: u64,
    has_damaged_lines: bool,
    compactions: Vec<Value>,
}

impl Audited {
    pub fn outline(&self) -> impl Serialize {
        Outline {
            transcript: &self.transcript,
            session: &self.session,
            project: &self.project,
            title: &self.title,
            messages: self.record.conversation.counts().history,
            tool_calls: self.record.commands.calls,
            has_damaged_lines: self.gaps.has_damaged_lines,
            compactions: self.compactions.iter().map(compaction).collect(),
        }
    }
}

fn compaction(judged: &JudgedCompaction) -> Value {
    let [messages, files, tasks] = judged.tallies.map(counts);
    json!({
        "timestamp": judged.timestamp.map(time::iso),
        "messages": messages,
        "files": files,
        "tasks": tasks,
        "items": Vec::from_iter(judged.items.iter().map(item)),
        "summary": judged.summary,
        "restored": judged.restore,
    })
}

fn counts(tally: Tally) -> Value {
    let kept = tally.of(ItemOutcome::Kept);
    let restored = tally.of(ItemOutcome::Restored);
    json!({ "kept": kept, "restored": restored, "left_out": tally.dropped() - restored })
}

fn item(judged: &JudgedItem) -> Value {
    let fate = match judged.outcome {
        ItemOutcome::Kept => "kept",
        ItemOutcome::Restored => "restored",
        ItemOutcome::PartlyRestored | ItemOutcome::PartlyKept | ItemOutcome::LeftOut => "left_out",
    };
    let text = text::clip(text::head(&judged.text, 4 * MAX_ITEM_UNITS), MAX_ITEM_UNITS);
    json!({ "kind": judged.kind.name(Language::English), "fate": fate, "text": text })
}
