//! A compaction that we can neither steer nor answer. The restore is owed until the agent next
//! takes text, which may be in a later process.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;

use super::{Call, compaction, guard, memory};
use crate::host::hook_input::Response;
use crate::render::layer1;
use crate::save;
use crate::store::{self, problems};
use crate::text;

/// The mark comes first, so that the restore is owed even if this hook is cut short.
pub(super) fn note(call: &mut Call<'_>) -> Result<Response> {
    let is_subagent = call.input.subagent().is_some();
    if !is_subagent {
        problems::or_log(call.session.env, store::remove(&call.session.prepared_restore()));
    }
    problems::or_log(call.session.env, store::replace(&owed_mark(call), b""));
    if !is_subagent {
        prepare(call)?;
    }
    Ok(Response::default())
}

/// A resume and a compaction may both be told for one prompt, and the first of them gets the text.
pub(super) fn restore(call: &mut Call<'_>, is_compacted: bool) -> Result<Response> {
    let is_marked = take_mark(call);
    if !is_marked && (!is_compacted || call.has_just_restored()) {
        return Ok(Response::default());
    }
    if call.input.subagent().is_some() {
        return guard::brief_subagent(call);
    }
    let read =
        || problems::or_log(call.session.env, store::read_text(&call.session.prepared_restore()));
    let text = match is_marked.then(read).flatten().flatten() {
        Some(text) => text,
        None => prepare(call)?,
    };
    compaction::close(call, &text);
    Ok(Response::tell_model(text))
}

/// Saves, and writes the text that the restore is to give.
fn prepare(call: &mut Call<'_>) -> Result<String> {
    let env = call.session.env;
    let compacted = problems::or_log(env, call.input.last_compaction()).flatten();
    let compacted = compacted.unwrap_or_default();
    let saved = save::save_with_excerpts(&mut call.session, &call.config, call.deadline)?;
    problems::or_log(env, saved.written);
    let (layers, most_bytes) = (&call.session.state.layers, call.input.abilities().most_bytes);
    let text = match saved.record.is_empty() {
        true => String::new(),
        false => {
            layer1::restored_beside(&saved.record, layers, call.describer(), &compacted, most_bytes)
        }
    };
    problems::or_log(env, store::replace(&call.session.prepared_restore(), text.as_bytes()));
    problems::or_log(env, memory::close_retired(call, &saved.record));
    Ok(text)
}

/// A subagent that has compacted takes no text until its next call has ended.
pub(super) fn brief_again(call: &Call<'_>) -> Result<Response> {
    if take_mark(call) { guard::brief_subagent(call) } else { Ok(Response::default()) }
}

/// Of two hooks that race, only one can remove it.
fn take_mark(call: &Call<'_>) -> bool {
    fs::remove_file(owed_mark(call)).is_ok()
}

fn owed_mark(call: &Call<'_>) -> PathBuf {
    let whose = text::fingerprint(call.input.subagent().unwrap_or_default());
    call.session.folder.join(format!("owed-{whose:x}"))
}
