//! A compaction that we can neither steer nor answer. The restore is owed until the agent next
//! takes text, which may be in a later process.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;

use super::{Call, compaction, guard, memory, recall};
use crate::internal::host::hook_input::Response;
use crate::internal::render::layer1;
use crate::internal::save;
use crate::store::{self, problems};
use crate::text;

pub(super) fn note(call: &Call<'_>) -> Result<Response> {
    store::replace(&owed_mark(call), b"").map(|()| Response::default())
}

/// A resume and a compaction may both be told for one prompt, and the first of them gets the text.
pub(super) fn restore(call: &mut Call<'_>, is_compacted: bool) -> Result<Response> {
    let env = call.session.env;
    let is_owed = take_mark(call) || (is_compacted && !call.has_just_restored());
    if !is_owed {
        return Ok(Response::default());
    }
    if call.input.subagent().is_some() {
        return guard::brief_subagent(call);
    }
    let compacted = problems::or_log(env, call.input.last_compaction()).flatten();
    let mut compacted = compacted.unwrap_or_default();
    compacted.summary = compacted.summary.map(|summary| call.session.without_private(summary));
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
    compaction::close(call, &text);
    problems::or_log(env, memory::close_retired(call, &saved.record));
    recall::index_session(call);
    Ok(Response::tell_model(text))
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
