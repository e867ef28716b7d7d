//! Finds what was done between a command's failure and its next success, for when that error
//! comes again. Nothing says that all of it was needed.

use std::path::Path;

use handoff_base::text::{self, code_span};
use handoff_session::call::CallKind;
use handoff_session::record::corrections::Correction;
use handoff_session::record::exchange::{Call, Step};
use handoff_shell::chain;

use crate::failure::Failure;
use crate::window::REPLY_MARK;

/// After more than so many different actions, nobody could say which of them helped.
const MAX_ACTIONS: usize = 4;
const MAX_STEPS: usize = 40;
const COMMAND_UNITS: usize = 120;
const REPLY_UNITS: usize = 200;

pub struct Fix {
    pub failure: Failure,
    pub text: String,
}

impl Fix {
    /// `earlier` are the steps before `passed`. Only the very same command counts as the one that failed.
    pub fn of_success(passed: &Call, earlier: &[&Step], project: &Path) -> Option<Self> {
        if passed.kind != CallKind::Shell || passed.error.is_some() || passed.is_unfinished {
            return None;
        }
        let steps = &earlier[earlier.len().saturating_sub(MAX_STEPS)..];
        let (index, failed, first_part) =
            steps.iter().enumerate().rev().find_map(|(index, step)| {
                let call = call_of(step).filter(|call| call.kind == CallKind::Shell)?;
                let rest = passed.input.strip_suffix(&call.input)?.trim_end();
                let first_part = if rest.is_empty() { rest } else { rest.strip_suffix("&&")? };
                Some((index, call, first_part))
            })?;
        let failure = Failure::of(failed.error.as_ref().filter(|_| !failed.is_unfinished)?)?;
        let between = &steps[index + 1..];
        let actions = between.iter().filter_map(|step| action(call_of(step)?, project));
        let mut listed = Vec::new();
        for action in actions.chain(command(first_part)) {
            if !listed.contains(&action) {
                listed.push(action);
            }
        }
        if !(1..=MAX_ACTIONS).contains(&listed.len()) {
            return None;
        }
        let mut text = format!("{} ✗ → {} → ✓", shown(&failed.input), listed.join(", "));
        if let Some(reply) = between.iter().find_map(|step| step.reply()) {
            text += &[REPLY_MARK, &text::clip(reply, REPLY_UNITS)].concat();
        }
        Some(Self { failure, text })
    }

    pub fn of_correction(correction: &Correction) -> Option<Self> {
        let Correction { failed, worked, cause, worked_in, failed_in } = correction;
        let folder = worked_in.as_deref().unwrap_or(".");
        let place = if worked_in == failed_in { String::new() } else { format!("cd {folder} && ") };
        let text = format!("{} ✗ → {} ✓", shown(failed), shown(&format!("{place}{worked}")));
        Some(Self { failure: Failure::of(cause)?, text })
    }
}

fn call_of(step: &Step) -> Option<&Call> {
    match step {
        Step::Call(call) => Some(call),
        Step::Reply { .. } => None,
    }
}

fn action(call: &Call, project: &Path) -> Option<String> {
    match call.kind {
        _ if call.error.is_some() || call.is_unfinished => None,
        CallKind::Edit => {
            let file = Path::new(&call.input);
            let file = file.strip_prefix(project).unwrap_or(file).to_string_lossy();
            Some(format!("{} {}", call.tool, text::clip_start(&file, COMMAND_UNITS)))
        }
        CallKind::Shell => command(&call.input),
        CallKind::Subagent => Some(call.tool.clone()),
        _ => None,
    }
}

/// A command that only looks or checks has mended nothing.
fn command(text: &str) -> Option<String> {
    chain::read(text, None)
        .iter()
        .any(|step| !step.is_read_only() && !step.is_check())
        .then(|| shown(text))
}

fn shown(command: &str) -> String {
    code_span(&text::clip(command, COMMAND_UNITS))
}
