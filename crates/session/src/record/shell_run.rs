//! Reads a shell call into a `ShellRun` once, for all that the record takes from it.

use std::cell::OnceCell;

use handoff_shell::steps::ShellStep;
use handoff_shell::{chain, diagnosis, folder, outcome};

use crate::call::ToolCall;

pub(super) struct ShellRun<'a> {
    pub call: &'a ToolCall,
    /// The call began in this folder, if that is known.
    pub start: Option<String>,
    pub steps: Vec<ShellStep>,
    /// This caches whether each step passed. Judging the output is slow, and several callers ask.
    verdicts: Vec<OnceCell<bool>>,
}

impl<'a> ShellRun<'a> {
    pub fn of(call: &'a ToolCall, start: Option<&str>) -> Self {
        let steps = chain::read(call.command(), start);
        let verdicts = vec![OnceCell::new(); steps.len()];
        Self { call, start: start.map(|start| folder::resolve(None, start)), steps, verdicts }
    }

    pub fn working(&self) -> impl Iterator<Item = &ShellStep> {
        self.steps.iter().filter(|step| step.does_work())
    }

    /// Returns the working steps that are known to have passed.
    pub fn passed(&self) -> Vec<&ShellStep> {
        self.working().filter(|step| self.has_passed(step)).collect()
    }

    pub fn has_passed(&self, step: &ShellStep) -> bool {
        let judge = || {
            (self.call.has_succeeded() && outcome::has_passed(step, &self.call.output))
                || self.has_recovered(step)
        };
        let index = self.steps.iter().position(|own| std::ptr::eq(own, step));
        index.map_or_else(judge, |index| *self.verdicts[index].get_or_init(judge))
    }

    /// Returns whether a check was run twice, and failed only the first time. That is how a test is
    /// shown to catch its bug.
    fn has_recovered(&self, step: &ShellStep) -> bool {
        let is_again =
            |other: &&ShellStep| other.folder == step.folder && other.text() == step.text();
        self.call.error.as_ref().is_some_and(|error| !error.starts_with("Exit code"))
            && step.is_check()
            && diagnosis::ends_in_success(&self.call.output)
            && self.working().filter(is_again).count() > 1
    }

    /// Returns the working steps that may have made the call fail.
    pub fn suspects(&self) -> Vec<&ShellStep> {
        match &self.call.error {
            Some(error) if !self.call.is_unfinished() => {
                let mut suspects = outcome::suspects(&self.working().collect::<Vec<_>>(), error);
                suspects.retain(|step| !self.has_recovered(step));
                suspects.dedup_by_key(|step| stored(step));
                suspects
            }
            _ => Vec::new(),
        }
    }

    /// Returns whether the output has a complaint from the step's program, such as `sed: …`, or
    /// from the shell about a file that it was to write.
    pub fn is_blamed(&self, step: &ShellStep) -> bool {
        let complaint = format!("{}: ", step.program());
        let is_complaint = |line: &str| {
            let names_target = |(_, target): &(String, String)| {
                line.contains(&format!("sh: {target}: "))
                    || line.ends_with(&format!("directory: {target}"))
            };
            line.starts_with(&complaint)
                || (step.program() == "git" && line.starts_with("fatal: "))
                || step.setting.redirections.iter().any(names_target)
        };
        self.call.output.lines().any(is_complaint)
    }

    /// Returns whether the shell is known to have come to this step.
    pub fn has_reached(&self, step: &ShellStep) -> bool {
        if self.call.is_unfinished() {
            return false;
        }
        let Some(error) = &self.call.error else {
            return !step.setting.is_optional;
        };
        // A call that a hook has blocked has an error, but no exit code or failed check.
        let is_blocked = !error.starts_with("Exit code") && !diagnosis::shows_failure(error);
        let could_not_move = step.setting.has_moved && error.contains("cd:");
        !is_blocked && !could_not_move && !step.setting.is_conditional
    }
}

/// Returns a step as a command of its own, which gives the same step when it is read again.
pub(super) fn stored(step: &ShellStep) -> String {
    match &step.folder {
        Some(folder) => {
            format!("cd '{}' && {}", folder.replace('\'', r"'\''"), step.text_in_setting())
        }
        None => step.text_in_setting(),
    }
}

pub(super) fn read_stored(text: &str) -> Option<ShellStep> {
    chain::read(text, None).into_iter().rfind(ShellStep::does_work)
}
