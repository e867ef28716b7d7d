//! Finds dead ends. A `Correction` pairs a command that failed for the way it was written with the
//! form that then worked.

use handoff_base::text;
use handoff_shell::diagnosis::Obstacle;
use handoff_shell::invocation::{Invocation, InvocationKind};
use handoff_shell::steps::ShellStep;
use handoff_shell::{diagnosis, folder};
use serde::{Deserialize, Serialize};

use super::recipes::MAX_COMMAND_UNITS;
use super::shell_run::{ShellRun, read_stored, stored};

const MAX_CORRECTIONS: usize = 20;
const MAX_WAITING: usize = 4;
/// A later success is no longer the answer to a failure.
const MAX_CALLS_BETWEEN: u64 = 12;
pub const CAUSE_UNITS: usize = 120;
/// These override a check or rewrite what it expects. That is a choice, and no form to pass on.
const OVERRIDES: &[&str] =
    &["force", "no-verify", "update", "fix", "bless", "skip", "admin", "overwrite"];
const SHORT_OVERRIDES: &[&str] = &["-f", "-u", "-D", "-n"];
/// These change only what is printed.
const COSMETIC: &[&str] = &["-v", "-vv", "-q", "-s", "--verbose", "--quiet", "--silent", "--debug"];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Corrections {
    /// The latest comes last.
    known: Vec<Correction>,
    waiting: Vec<PendingFailure>,
    /// These come from sessions that this one took over, and must not count as a repeat.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    inherited: Vec<Correction>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Correction {
    pub failed: String,
    pub worked: String,
    /// This line of the output says why it failed.
    pub cause: String,
    pub failed_in: Option<String>,
    pub worked_in: Option<String>,
}

/// This step failed, and another form of it may still work.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct PendingFailure {
    step: String,
    shown: String,
    error: String,
    call: u64,
    /// Nothing has been done since that could have fixed it.
    is_untouched: bool,
}

impl Corrections {
    /// Returns the inherited corrections and the session's own, the latest last.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Correction> {
        let is_news = |old: &&Correction| self.known.iter().all(|own| own.failed != old.failed);
        self.inherited.iter().filter(is_news).chain(&self.known)
    }

    /// Returns the corrections that this session ran into itself.
    pub fn own(&self) -> &[Correction] {
        &self.known
    }

    pub(super) fn retain(&mut self, is_wanted: impl Fn(&Correction) -> bool) {
        self.known.retain(&is_wanted);
        self.inherited.retain(&is_wanted);
    }

    pub(super) fn inherit(&mut self, earlier: &Self) {
        self.inherited.retain(|old| earlier.iter().all(|new| new.failed != old.failed));
        self.inherited.extend(earlier.iter().cloned());
        self.inherited.drain(..self.inherited.len().saturating_sub(MAX_CORRECTIONS));
    }

    /// Notes that the project may have changed, which could fix a pending failure by itself.
    pub(super) fn note_change(&mut self) {
        for waiting in &mut self.waiting {
            waiting.is_untouched = false;
        }
    }

    /// `call` counts the calls so far.
    pub(super) fn note(&mut self, run: &ShellRun<'_>, call: u64, writes_files: bool) {
        self.waiting.retain(|waiting| call.saturating_sub(waiting.call) <= MAX_CALLS_BETWEEN);
        if writes_files {
            self.note_change();
        }
        let suspects = run.suspects();
        for step in run.steps.iter().filter(|step| !step.is_read_only()) {
            if step.does_work() && run.has_passed(step) {
                self.note_success(step);
            }
            if !suspects.contains(&step) {
                self.note_change();
            }
        }
        if let ([step], Some(error)) = (&suspects[..], &run.call.error) {
            self.note_change();
            let Some(shown) = shown_form(step) else { return };
            self.waiting.drain(..self.waiting.len().saturating_sub(MAX_WAITING - 1));
            self.waiting.push(PendingFailure {
                step: stored(step),
                shown,
                error: error.clone(),
                call,
                is_untouched: true,
            });
        }
    }

    fn note_success(&mut self, worked: &ShellStep) {
        // What has since worked as it was is no dead end.
        if self.iter().next().is_some() && !worked.setting.lacks_part {
            let text = worked.text_in_setting();
            for list in [&mut self.known, &mut self.inherited] {
                list.retain(|known| known.failed != text || known.failed_in != worked.folder);
            }
        }
        for waiting in std::mem::take(&mut self.waiting) {
            let Some(failed) = read_stored(&waiting.step) else { continue };
            let retry = Retry::of(&failed, worked);
            if !retry.is_same_action() {
                self.waiting.push(waiting);
            } else if let Some(correction) = retry.correction(&waiting) {
                self.known.retain(|known| {
                    let shares_form =
                        known.failed == correction.failed || known.worked == correction.worked;
                    known.cause != correction.cause || !shares_form
                });
                self.known.drain(..self.known.len().saturating_sub(MAX_CORRECTIONS - 1));
                self.known.push(correction);
            }
        }
    }
}

/// A retry holds a step that failed, and a later one that worked.
struct Retry<'s> {
    failed: &'s ShellStep,
    worked: &'s ShellStep,
    before: Invocation,
    after: Invocation,
}

impl<'s> Retry<'s> {
    fn of(failed: &'s ShellStep, worked: &'s ShellStep) -> Self {
        Self { failed, worked, before: Invocation::of(failed), after: Invocation::of(worked) }
    }

    fn is_same_action(&self) -> bool {
        self.before.action == self.after.action && !self.after.runs_nothing()
    }

    /// Returns a correction only if the two steps differ in the way that the error calls for.
    fn correction(&self, waiting: &PendingFailure) -> Option<Correction> {
        let is_explained = match diagnosis::obstacle(&waiting.error) {
            Some((Obstacle::Program, _)) => self.is_launched_otherwise(),
            Some((Obstacle::Option, line)) => self.drops_option_in(line),
            Some((Obstacle::Place, _)) => {
                waiting.is_untouched && (self.is_elsewhere() || self.is_launched_otherwise())
            }
            Some((Obstacle::Environment, _)) if self.before.form == InvocationKind::Inline => {
                self.before.launch != self.after.launch
            }
            Some((Obstacle::Environment, _)) => {
                self.is_launched_otherwise() || (waiting.is_untouched && self.is_elsewhere())
            }
            None => waiting.is_untouched && self.only_adds(),
        };
        if !is_explained {
            return None;
        }
        let cause = diagnosis::main_cause(&waiting.error)?;
        Some(Correction {
            failed: waiting.shown.clone(),
            worked: shown_form(self.worked)?,
            cause: text::clip(cause, CAUSE_UNITS),
            failed_in: self.failed.folder.clone(),
            worked_in: self.worked.folder.clone(),
        })
    }

    fn is_launched_otherwise(&self) -> bool {
        self.before.launch != self.after.launch || self.added_environment().next().is_some()
    }

    fn is_elsewhere(&self) -> bool {
        self.failed.folder != self.worked.folder || self.before.job() != self.after.job()
    }

    fn drops_option_in(&self, complaint: &str) -> bool {
        self.before.options.iter().any(|(name, _)| {
            let mut words = complaint.split([' ', '\'', '"', '`', '=', ',']);
            words.any(|word| word.trim_start_matches('-') == name.trim_start_matches('-'))
                && !self.after.has_option(&[name])
        })
    }

    /// Returns whether the retry only adds a variable, an option or git's destination.
    fn only_adds(&self) -> bool {
        let Self { before, after, .. } = self;
        let options = after.options.iter().filter(|option| !before.options.contains(option));
        let options =
            options.map(|(name, _)| name.as_str()).filter(|name| !COSMETIC.contains(name));
        // A test that passes with one more option may just be flaky.
        let options = options.filter(|name| !self.failed.is_check() || is_override(name));
        let added: Vec<&str> = self.added_environment().chain(options).collect();
        let names_destination =
            before.action == "git push" && before.targets.is_empty() && !after.targets.is_empty();
        (names_destination || (!added.is_empty() && before.targets == after.targets))
            && before.form != InvocationKind::Inline
            && !self.is_elsewhere()
            && !after.has_option(&["--continue", "--abort"])
            && before.options.iter().all(|option| after.options.contains(option))
            && (names_destination && added == ["-u"] || !added.into_iter().any(is_override))
    }

    fn added_environment(&self) -> impl Iterator<Item = &str> {
        let known = self.failed.environment();
        self.worked.environment().into_iter().filter(move |setting| !known.contains(setting))
    }
}

fn is_override(added: &str) -> bool {
    let name = added.split('=').next().unwrap_or_default().to_lowercase();
    SHORT_OVERRIDES.contains(&added) || OVERRIDES.iter().any(|word| name.contains(word))
}

/// Returns the step as it can be shown. An ellipsis stands for a message or script that it was
/// given.
fn shown_form(step: &ShellStep) -> Option<String> {
    let text =
        step.repeatable_text().unwrap_or_else(|| format!("{} …", step.text_before_long_word()));
    let is_placed = step.folder.as_deref().is_none_or(folder::is_literal);
    (is_placed && text::units(&text) <= MAX_COMMAND_UNITS).then_some(text)
}
