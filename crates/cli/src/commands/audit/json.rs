//! Builds what `audit --json` prints: the outline, with more detail beside its fields.

use anyhow::Result;
use handoff_core::audit::{Audited, ItemOutcome, JudgedCompaction, Tally};
use serde_json::{Value, json};

pub fn of(audited: &Audited) -> Result<Value> {
    let mut session = json!({ "agent": audited.agent });
    if let (Value::Object(fields), Value::Object(outline)) =
        (&mut session, serde_json::to_value(audited.outline())?)
    {
        fields.extend(outline);
    }
    let outlined = session["compactions"].as_array_mut().into_iter().flatten();
    for (compaction, judged) in outlined.zip(&audited.compactions) {
        add_to_compaction(compaction, judged);
    }
    let encrypted = (1..).zip(&audited.compactions).filter(|(_, one)| one.is_summary_encrypted);
    session["encrypted_summaries"] = encrypted.map(|(number, _): (usize, _)| number).collect();
    session["lacks_beginning"] = audited.gaps.lacks_beginning.into();
    session["has_unfinished_line"] = audited.gaps.has_unfinished_line.into();
    session["outcomes"] = outcomes(audited.totals.all);
    Ok(session)
}

fn add_to_compaction(compaction: &mut Value, judged: &JudgedCompaction) {
    compaction["is_injected"] = judged.is_injected.into();
    compaction["outcomes"] = outcomes(judged.total());
    let outlined = compaction["items"].as_array_mut().into_iter().flatten();
    for (item, judged) in outlined.zip(&judged.items) {
        item["outcome"] = judged.outcome.name().into();
    }
}

fn outcomes(tally: Tally) -> Value {
    ItemOutcome::ALL.into_iter().map(|outcome| (outcome.name(), tally.of(outcome))).collect()
}
