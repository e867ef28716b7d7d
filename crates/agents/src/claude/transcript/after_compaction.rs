//! This module finds what stood beside each summary in the context: the lines that Claude Code
//! carried over, and the text that our hook added.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::Result;
use handoff_base::redact::redact;
use handoff_base::store::json;
use handoff_session::event::Event;
use memchr::memmem;
use serde_json::Value;

use super::{decode, is_request_log};
use crate::AfterCompaction;
use crate::blocks::files::for_each_line;
use crate::calls::values::{items, one_or_many};

/// Returns one `AfterCompaction` for each summary, in the order of the file. A hook's text is a piece of
/// our restore if it starts with one of `openings`.
pub fn after_compactions(transcript: &Path, openings: &[&str]) -> Result<Vec<AfterCompaction>> {
    let markers = ["\"compact_boundary\"", "\"isCompactSummary\"", "\"hook_additional_context\""]
        .map(memmem::Finder::new);
    let mut compactions = Vec::<Compaction>::new();
    let mut seen = HashSet::new();
    for_each_line(transcript, u64::MAX, |bytes| {
        if is_request_log(bytes) || !markers.iter().any(|marker| marker.find(bytes).is_some()) {
            return;
        }
        let line: Value = json::decode(bytes).unwrap_or_default();
        // A resume writes lines again, under the same id.
        let is_new = line["uuid"].as_str().is_none_or(|id| seen.insert(id.to_owned()));
        if is_new && line["isSidechain"] != true {
            note_line(&line, openings, &mut compactions);
        }
    })?;
    let words =
        words_of_lines(transcript, compactions.iter().flat_map(|found| &found.carried).collect())?;
    let complete = |Compaction { after_compaction, carried, mut pieces, .. }| {
        // The hooks finish in any order. A part opens with its number, which has one digit.
        pieces.sort();
        pieces.dedup();
        let injected =
            pieces.into_iter().map(|(_, piece)| piece).reduce(|all, next| all + "\n" + &next);
        let kept = carried.iter().filter_map(|id| words.get(id).cloned()).collect();
        AfterCompaction { kept, injected, ..after_compaction }
    };
    Ok(compactions.into_iter().filter(|found| found.has_summary).map(complete).collect())
}

#[derive(Default)]
struct Compaction {
    after_compaction: AfterCompaction,
    has_summary: bool,
    /// These are the ids of the earlier lines that stayed in the context. They are not written
    /// again.
    carried: Vec<String>,
    /// These are the pieces of our restore, each with the index of its opening among the
    /// `openings`.
    pieces: Vec<(usize, String)>,
}

fn note_line(line: &Value, openings: &[&str], compactions: &mut Vec<Compaction>) {
    let is_summary = line["isCompactSummary"] == true;
    if line["subtype"] == "compact_boundary" {
        let metadata = &line["compactMetadata"];
        let listed = items(&metadata["preservedMessages"]["uuids"]).iter();
        // Before there was a list, only the two ends were named.
        let ends = ["headUuid", "tailUuid"].map(|end| &metadata["preservedSegment"][end]);
        let carried = listed.chain(ends).filter_map(Value::as_str).map(str::to_owned).collect();
        compactions.push(Compaction { carried, ..Compaction::default() });
    } else if is_summary && compactions.last().is_none_or(|last| last.has_summary) {
        compactions.push(Compaction::default());
    }
    let Some(last) = compactions.last_mut() else { return };
    if is_summary {
        last.has_summary = true;
        last.after_compaction.summary_line = line["uuid"].as_str().map(str::to_owned);
    } else {
        last.pieces.extend(our_texts(&line["attachment"], openings));
    }
}

/// What a hook printed is logged apart from this attachment, which alone reaches the model.
fn our_texts(attachment: &Value, openings: &[&str]) -> Vec<(usize, String)> {
    if attachment["type"] != "hook_additional_context" {
        return Vec::new();
    }
    let ours = |text: &str| {
        let index = openings.iter().position(|opening| text.starts_with(opening))?;
        Some((index, redact(text).into_owned()))
    };
    one_or_many(&attachment["content"]).iter().filter_map(Value::as_str).filter_map(ours).collect()
}

/// Returns what was said, or given to a tool, in each of the lines with these ids.
fn words_of_lines(transcript: &Path, ids: Vec<&String>) -> Result<HashMap<String, String>> {
    let wanted: HashSet<&[u8]> = ids.into_iter().map(String::as_bytes).collect();
    let key = memmem::Finder::new("\"uuid\"");
    let mut words = HashMap::new();
    if wanted.is_empty() {
        return Ok(words);
    }
    for_each_line(transcript, u64::MAX, |bytes| {
        let value_at = |start: usize| bytes[start..].split(|byte| *byte == b'"').nth(3);
        if !is_request_log(bytes)
            && key.find_iter(bytes).filter_map(value_at).any(|id| wanted.contains(id))
            && let Ok(Some(entry)) = decode(bytes)
            && let Some(id) = entry.id
        {
            let said = entry.events.into_iter().filter_map(|event| match event {
                Event::Prompt { text, .. } | Event::Reply(text) => Some(text),
                Event::CallBegan(call) => Some(call.input),
                _ => None,
            });
            words.insert(id, said.collect::<Vec<_>>().join("\n"));
        }
    })?;
    Ok(words)
}
