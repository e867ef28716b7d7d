//! Goes through what was done in a past session, call by call. Nothing is written.

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::{Context, Result};
use handoff_base::{Timestamp, tr_error};

use crate::call::ToolCall;
use crate::event::{Event, EventSource, Route, Speech};
use crate::journal;
use crate::replay::Hidden;

pub struct Happening {
    pub at: Timestamp,
    /// The shell was in this folder and on this branch, if the transcript says.
    pub folder: Option<String>,
    pub branch: Option<String>,
    pub what: What,
}

pub enum What {
    /// The user said this.
    Said(String),
    Replied(String),
    Called(Box<ToolCall>),
}

/// Reads a transcript, without what happened during `pauses`. `hidden` learns its private text.
pub fn in_transcript(
    source: &dyn EventSource,
    path: &Path,
    pauses: &[RangeInclusive<Timestamp>],
    hidden: &mut Hidden,
) -> Result<Vec<Happening>> {
    let length = source.extent(path)?.map_or(0, |extent| extent.length);
    let mut happenings = Vec::new();
    let mut seen = HashSet::new();
    let mut running: Vec<(ToolCall, Option<String>, Option<String>)> = Vec::new();
    let mut folder = None;
    let mut branch = None;
    let outcome = source.read(path, 0..length, &mut |block| {
        for entry in block.entries {
            let at = entry.at.unwrap_or_default();
            // A resume writes some lines again.
            let is_new = entry.id.is_none_or(|id| seen.insert(id));
            let is_recorded = is_new && !pauses.iter().any(|pause| pause.contains(&at));
            branch = entry.branch.or(branch.take());
            for mut event in entry.events {
                hidden.take(&mut event, at);
                let mut add = |what, folder, branch| {
                    if is_recorded {
                        happenings.push(Happening { at, folder, branch, what });
                    }
                };
                let mut add_here = |what| add(what, folder.clone(), branch.clone());
                match event {
                    Event::Prompt { text, route: Route::Turn { .. } | Route::MidTurn, .. } => {
                        words_in(&text, source).map(What::Said).into_iter().for_each(add_here);
                    }
                    Event::Reply(text) => add_here(What::Replied(text)),
                    Event::CallEnded(ended) => add_here(What::Called(ended.call.into())),
                    Event::CallBegan(call) if is_new => {
                        running.push((call, folder.clone(), branch.clone()))
                    }
                    Event::CallResult(result) => {
                        for (call, folder, branch) in
                            running.extract_if(.., |it| it.0.id == result.id)
                        {
                            let mut call = source.finish(call, &result).call;
                            hidden.take_call(&mut call);
                            add(What::Called(call.into()), folder, branch);
                        }
                    }
                    _ => {}
                }
            }
            folder = entry.folder.or(folder.take());
        }
        true
    });
    outcome.with_context(|| tr_error!("cannot read {}", "无法读取 {}", path.display()))?;
    Ok(happenings)
}

/// Reads Layer 3, which outlasts the transcript but has no replies, folders or branches.
pub fn in_journal(source: &dyn EventSource, path: &Path) -> Result<Vec<Happening>> {
    let read = |entry: journal::Entry| {
        let at = entry.at();
        let what = match entry.prompt() {
            Some(prompt) => What::Said(words_in(prompt, source)?),
            None => What::Called(entry.call.into()),
        };
        Some(Happening { at, folder: None, branch: None, what })
    };
    Ok(journal::read_from(path, &mut 0)?.into_iter().filter_map(read).collect())
}

fn words_in(prompt: &str, source: &dyn EventSource) -> Option<String> {
    match source.speech(prompt)? {
        Speech::Words(words) | Speech::Command(words) | Speech::Plan(words) => Some(words),
        Speech::Shell(_) => None,
    }
}
