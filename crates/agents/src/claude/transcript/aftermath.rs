//! What stood beside each summary in the context: the lines that Claude Code carried over, and the
//! text that our hook added.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::Result;
use handoff_base::redact::redact;
use handoff_base::store::{json, lines};
use handoff_session::event::Event;
use memchr::memmem;
use serde_json::Value;

use super::{decode, is_request_log};
use crate::Aftermath;

/// One for each summary, in the order of the file. A hook's text is a piece of our restore if it
/// starts with one of `openings`.
pub fn aftermaths(transcript: &Path, openings: &[&str]) -> Result<Vec<Aftermath>> {
    let telling = ["\"compact_boundary\"", "\"isCompactSummary\"", "\"hook_additional_context\""]
        .map(memmem::Finder::new);
    let (mut found, mut seen) = (Vec::<Found>::new(), HashSet::new());
    for_each_line(transcript, |bytes| {
        if !telling.iter().any(|word| word.find(bytes).is_some()) {
            return;
        }
        let line: Value = json::decode(bytes).unwrap_or_default();
        // A resume writes lines again, under the same id.
        let is_new = line["uuid"].as_str().is_none_or(|id| seen.insert(id.to_owned()));
        if is_new && line["isSidechain"] != true {
            take(&line, openings, &mut found);
        }
    })?;
    let words = words_of_lines(transcript, found.iter().flat_map(|one| &one.carried).collect())?;
    let complete = |Found { aftermath, carried, mut pieces, .. }| {
        // The hooks finish in any order. A part opens with its number, which has one digit.
        pieces.sort();
        pieces.dedup();
        let injected =
            pieces.into_iter().map(|(_, piece)| piece).reduce(|all, it| all + "\n" + &it);
        let kept = carried.iter().filter_map(|id| words.get(id).cloned()).collect();
        Aftermath { kept, injected, ..aftermath }
    };
    Ok(found.into_iter().filter(|one| one.has_summary).map(complete).collect())
}

#[derive(Default)]
struct Found {
    aftermath: Aftermath,
    has_summary: bool,
    /// The ids of the earlier lines that stayed in the context. They are not written again.
    carried: Vec<String>,
    /// Of our restore, each with the place of its opening among the `openings`.
    pieces: Vec<(usize, String)>,
}

fn take(line: &Value, openings: &[&str], found: &mut Vec<Found>) {
    let is_summary = line["isCompactSummary"] == true;
    if line["subtype"] == "compact_boundary" {
        let metadata = &line["compactMetadata"];
        let listed = metadata["preservedMessages"]["uuids"].as_array().into_iter().flatten();
        // Before there was a list, only the two ends were named.
        let ends = ["headUuid", "tailUuid"].map(|end| &metadata["preservedSegment"][end]);
        let carried = listed.chain(ends).filter_map(Value::as_str).map(str::to_owned).collect();
        found.push(Found { carried, ..Found::default() });
    } else if is_summary && found.last().is_none_or(|last| last.has_summary) {
        found.push(Found::default());
    }
    let Some(last) = found.last_mut() else { return };
    if is_summary {
        last.has_summary = true;
        last.aftermath.summary_line = line["uuid"].as_str().map(str::to_owned);
    } else {
        last.pieces.extend(our_texts(&line["attachment"], openings));
    }
}

/// What a hook printed is logged apart from this attachment, which alone reaches the model.
fn our_texts(attachment: &Value, openings: &[&str]) -> Vec<(usize, String)> {
    if attachment["type"] != "hook_additional_context" {
        return Vec::new();
    }
    let content = &attachment["content"];
    let texts = content.as_array().map_or(std::slice::from_ref(content), Vec::as_slice);
    let ours = |text: &str| {
        Some((openings.iter().position(|it| text.starts_with(it))?, redact(text).into_owned()))
    };
    texts.iter().filter_map(Value::as_str).filter_map(ours).collect()
}

/// What was said, or given to a tool, in each of the lines with these ids.
fn words_of_lines(transcript: &Path, ids: Vec<&String>) -> Result<HashMap<String, String>> {
    let wanted: HashSet<&[u8]> = ids.into_iter().map(String::as_bytes).collect();
    let (key, mut words) = (memmem::Finder::new("\"uuid\""), HashMap::new());
    if wanted.is_empty() {
        return Ok(words);
    }
    for_each_line(transcript, |bytes| {
        let value_at = |start: usize| bytes[start..].split(|byte| *byte == b'"').nth(3);
        if key.find_iter(bytes).filter_map(value_at).any(|id| wanted.contains(id))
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

fn for_each_line(transcript: &Path, mut take: impl FnMut(&[u8])) -> Result<()> {
    let Some((file, length)) = lines::open(transcript)? else { return Ok(()) };
    let mut reader = lines::Forward::new(file, 0..length)?;
    while let Some(bytes) = reader.next_line()? {
        if !is_request_log(bytes) {
            take(bytes);
        }
    }
    Ok(())
}
