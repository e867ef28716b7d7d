//! Tracks in `Commands` which shell commands failed, what ran after them, and which are known to
//! work.
//!
//! Only the very same command clears a failure. Whether another run makes up for it is left to the
//! reader.

use handoff_base::Timestamp;
use handoff_shell::invocation::{Invocation, InvocationKind};
use handoff_shell::steps::ShellStep;
use serde::{Deserialize, Serialize};

use super::recipes;
pub use super::recipes::Recipe;
use super::shell_run::{ShellRun, read_stored, stored};

pub const MAX_FAILURES: usize = 200;
/// Most failures are fixed by another command than the one that failed, so older ones are not
/// shown.
const RECENT_CALLS: u64 = 50;
/// A look-up or a throw-away script that failed is dealt with at once, or does not matter.
const RECENT_CALLS_OF_A_PROBE: u64 = 1;
const MAX_INHERITED: usize = 10;
const PROBES: &[&str] = &["gh", "glab", "curl", "wget", "sqlite3"];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Commands {
    /// This counts tool calls of any kind, and serves as the clock.
    pub calls: u64,
    /// The latest comes last, here and in `recipes`.
    pub failures: Vec<Failure>,
    pub recipes: Vec<Recipe>,
    pub last_test: Option<TestRun>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TestRun {
    pub command: String,
    /// This is `None` if the run passed.
    pub error: Option<String>,
    pub at: Timestamp,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub command: String,
    pub error: String,
    /// The same steps passed afterwards in this command.
    pub fixed_by: Option<String>,
    /// This is the latest other run of the same program since the failure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub later: Option<LaterRun>,
    /// It happened in a session that this one took over.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_inherited: bool,
    /// These steps may be at fault and have not passed since. Each is stored with its folder.
    suspects: Vec<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_probe: bool,
    call: u64,
    /// Nothing reads it, but this version of the format requires it.
    #[serde(default)]
    is_check: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LaterRun {
    pub command: String,
    pub folder: Option<String>,
    /// This is `None` if the exit code was hidden and the output does not tell.
    pub has_passed: Option<bool>,
}

impl Commands {
    /// Returns the recent failures that have not passed since, the latest first.
    pub fn unresolved(&self) -> impl Iterator<Item = &Failure> {
        let is_recent = |failure: &&Failure| {
            let recent = if failure.is_probe { RECENT_CALLS_OF_A_PROBE } else { RECENT_CALLS };
            self.calls_since(failure) <= recent
        };
        self.failures.iter().rev().filter(|failure| failure.fixed_by.is_none()).filter(is_recent)
    }

    pub(crate) fn calls_since(&self, failure: &Failure) -> u64 {
        self.calls.saturating_sub(failure.call)
    }

    /// Returns the recipes, the most useful first: checks, servers and what was run repeatedly,
    /// then the latest. One that has failed since is left out until it passes again.
    pub fn best_recipes(&self) -> Vec<&Recipe> {
        let failing: Vec<ShellStep> = self.unresolved().flat_map(Failure::steps).collect();
        let is_failing = |recipe: &Recipe| {
            let is_same = |step: &ShellStep| step.text_in_setting() == recipe.command;
            failing.iter().any(|step| step.folder == recipe.folder && is_same(step))
        };
        let mut recipes: Vec<&Recipe> = self.recipes.iter().rev().collect();
        recipes.retain(|recipe| recipe.is_worth_telling() && !is_failing(recipe));
        recipes::drop_single_tests(&mut recipes);
        recipes
            .sort_by_key(|recipe| !recipe.is_check && !recipe.is_left_running() && recipe.runs < 2);
        recipes
    }

    /// A failure stays open until this session sees it pass, unless it has run the command already.
    pub(super) fn inherit(&mut self, earlier: &Self) {
        let is_new = |old: &&Failure| {
            let passed = self.recipes.iter().map(|recipe| &recipe.command);
            let failed = self.failures.iter().map(|failure| &failure.command);
            passed.chain(failed).all(|command| *command != old.command)
        };
        let failures = earlier.unresolved().filter(is_new).take(MAX_INHERITED);
        let failures: Vec<_> = failures
            .map(|old| Failure { call: self.calls, is_inherited: true, ..old.clone() })
            .collect();
        self.failures.splice(..0, failures.into_iter().rev());
        let mut recipes = earlier.best_recipes();
        recipes.retain(|old| self.recipes.iter().all(|own| own.command != old.command));
        self.recipes.splice(..0, recipes.into_iter().take(MAX_INHERITED).rev().cloned());
    }

    pub(super) fn note(&mut self, run: &ShellRun<'_>, at: Timestamp) {
        let passed = run.passed();
        let suspects = run.suspects();
        let command = run.call.command();
        if passed.iter().chain(&suspects).any(|step| runs_tests(step)) {
            let error = if suspects.is_empty() { None } else { run.call.error.clone() };
            self.last_test = Some(TestRun { command: command.to_owned(), error, at });
        }
        for step in run.steps.iter().filter(|step| !step.is_read_only()) {
            let has_passed = run.has_passed(step);
            let is_known = has_passed || suspects.contains(&step);
            if is_known || run.has_reached(step) {
                self.note_later_run(command, step, is_known.then_some(has_passed));
            }
        }
        if let Some(error) = &run.call.error
            && !run.call.is_unfinished()
        {
            self.note_failure(run, error, suspects);
        }
        recipes::note(&mut self.recipes, run, &passed);
    }

    fn note_failure<'r>(
        &mut self,
        run: &'r ShellRun<'_>,
        error: &str,
        mut steps: Vec<&'r ShellStep>,
    ) {
        // Without a step that does the project's work, it is a chore such as `cp` or `git fetch`.
        let is_probe = steps.iter().all(|step| is_probe(step));
        if run.working().next().is_none() {
            steps.extend(run.steps.iter().filter(|step| !step.is_read_only()));
        }
        if steps.is_empty() {
            return;
        }
        let suspects = Vec::from_iter(steps.into_iter().map(stored));
        self.failures.retain(|old| old.fixed_by.is_some() || old.suspects != suspects);
        self.failures.drain(..self.failures.len().saturating_sub(MAX_FAILURES - 1));
        self.failures.push(Failure {
            command: run.call.command().to_owned(),
            error: error.to_owned(),
            fixed_by: None,
            later: None,
            is_inherited: false,
            suspects,
            is_probe,
            call: self.calls,
            is_check: false,
        });
    }

    fn note_later_run(&mut self, command: &str, step: &ShellStep, has_passed: Option<bool>) {
        let mut open =
            self.failures.iter_mut().filter(|failure| failure.fixed_by.is_none()).peekable();
        if open.peek().is_none() {
            return;
        }
        let same = stored(step);
        let action = Invocation::of(step).action;
        let name = action.rsplit(' ').next().unwrap_or_default();
        for failure in open {
            if has_passed == Some(true) && failure.suspects.contains(&same) {
                failure.suspects.retain(|suspect| *suspect != same);
                failure.fixed_by = failure.suspects.is_empty().then(|| command.to_owned());
            // Reading a command is slow, so only recent failures that have the name in them are
            // read.
            } else if self.calls.saturating_sub(failure.call) <= RECENT_CALLS
                && failure.suspects.iter().any(|suspect| suspect.contains(name))
                && failure.steps().any(|failed| Invocation::of(&failed).action == action)
            {
                let command = step.text_in_setting();
                failure.later = Some(LaterRun { command, folder: step.folder.clone(), has_passed });
            }
        }
    }
}

impl Failure {
    /// Returns the steps that may be at fault and have not passed since.
    pub fn steps(&self) -> impl Iterator<Item = ShellStep> {
        self.suspects.iter().filter_map(|suspect| read_stored(suspect))
    }
}

fn is_probe(step: &ShellStep) -> bool {
    let is_read_only = PROBES.contains(&step.program()) && !step.posts();
    is_read_only || Invocation::of(step).form == InvocationKind::Inline
}

fn runs_tests(step: &ShellStep) -> bool {
    step.is_test() && !Invocation::of(step).runs_nothing()
}
