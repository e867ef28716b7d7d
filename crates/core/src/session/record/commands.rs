//! Shell commands: which failed and have not passed since, and which are known to work.

use serde::{Deserialize, Serialize};

use super::recipes;
pub use super::recipes::Recipe;
use super::shell_run::{ShellRun, read_stored, stored};
use crate::Timestamp;
use crate::shell::diagnosis::Obstacle;
use crate::shell::invocation::{Form, Invocation};
use crate::shell::steps::Step;
use crate::shell::{coverage, diagnosis};

pub const MOST_FAILURES: usize = 200;
/// Most failures are mended by another command than the one that failed. After this many calls, assume so.
const RECENT_CALLS: u64 = 50;
/// A look-up or a throw-away script that failed is dealt with at once, or does not matter.
const RECENT_CALLS_OF_A_PROBE: u64 = 1;
const MOST_INHERITED: usize = 10;
const PROBES: &[&str] = &["gh", "glab", "curl", "wget", "sqlite3"];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Commands {
    /// Tool calls of any kind, which serve as the clock.
    pub calls: u64,
    /// The latest last, as in `recipes`.
    pub failures: Vec<Failure>,
    pub recipes: Vec<Recipe>,
    pub last_test: Option<TestRun>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TestRun {
    pub command: String,
    /// `None` if it passed.
    pub error: Option<String>,
    pub at: Timestamp,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub command: String,
    pub error: String,
    /// The command that passed afterwards.
    pub fixed_by: Option<String>,
    /// The steps that may be at fault and have not passed since, each with its folder.
    suspects: Vec<String>,
    is_check: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_probe: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    could_not_start: bool,
    call: u64,
}

impl Commands {
    /// The failures that may still matter, the latest first. A failed test or build matters until it passes.
    pub fn unresolved(&self) -> impl Iterator<Item = &Failure> {
        let matters = |failure: &&Failure| {
            let recent = if failure.is_probe { RECENT_CALLS_OF_A_PROBE } else { RECENT_CALLS };
            failure.is_check || self.calls.saturating_sub(failure.call) <= recent
        };
        self.failures.iter().rev().filter(|failure| failure.fixed_by.is_none()).filter(matters)
    }

    /// The most useful first: checks, servers and what was run again and again, then the latest.
    /// One that has failed since is left out until it passes again.
    pub fn best_recipes(&self) -> Vec<&Recipe> {
        let failing: Vec<Step> = self.unresolved().flat_map(Failure::steps).collect();
        let is_failing = |recipe: &Recipe| {
            let is_same = |step: &Step| step.text_in_setting() == recipe.command;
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
        let failures = earlier.unresolved().filter(is_new).take(MOST_INHERITED);
        let failures: Vec<_> =
            failures.map(|old| Failure { call: self.calls, ..old.clone() }).collect();
        self.failures.splice(..0, failures.into_iter().rev());
        let mut recipes = earlier.best_recipes();
        recipes.retain(|old| self.recipes.iter().all(|own| own.command != old.command));
        self.recipes.splice(..0, recipes.into_iter().take(MOST_INHERITED).rev().cloned());
    }

    /// `behind_tasks` are the steps that the run's tasks ran, and that passed with them.
    pub(super) fn note(&mut self, run: &ShellRun<'_>, behind_tasks: &[Step], at: Timestamp) {
        let (passed, suspects) = (run.passed(), run.suspects());
        let (command, error) = (run.call.command(), &run.call.error);
        if passed.iter().chain(&suspects).any(|step| runs_tests(step)) {
            let error = error.clone().filter(|_| !suspects.is_empty());
            self.last_test = Some(TestRun { command: command.to_owned(), error, at });
        }
        if let Some(error) = error.as_deref().filter(|_| !suspects.is_empty()) {
            self.note_failure(command, error, &suspects);
        }
        if !passed.is_empty() {
            let all: Vec<&Step> = passed.iter().copied().chain(behind_tasks).collect();
            self.note_success(command, &all);
        }
        recipes::note(&mut self.recipes, run, &passed);
    }

    fn note_failure(&mut self, command: &str, error: &str, suspects: &[&Step]) {
        let could_not_start = !has_started(error, suspects[0]);
        // A run as wide as an earlier one says all that is still true of it.
        let attempts = Attempt::all(suspects);
        self.failures.retain(|old| {
            let is_repeated =
                || old.suspects.iter().all(|suspect| old.is_covered(suspect, &attempts));
            old.fixed_by.is_some() || !is_repeated() || (could_not_start && !old.could_not_start)
        });
        self.failures.drain(..self.failures.len().saturating_sub(MOST_FAILURES - 1));
        let is_probe = |attempt: &Attempt<'_>| {
            let only_looks = PROBES.contains(&attempt.step.program()) && !attempt.step.posts();
            only_looks || attempt.invocation.form == Form::Inline
        };
        self.failures.push(Failure {
            command: command.to_owned(),
            error: error.to_owned(),
            fixed_by: None,
            suspects: suspects.iter().map(|step| stored(step)).collect(),
            could_not_start,
            is_check: !could_not_start && suspects.iter().any(|step| step.is_check()),
            is_probe: attempts.iter().all(is_probe),
            call: self.calls,
        });
    }

    fn note_success(&mut self, command: &str, passed: &[&Step]) {
        let attempts = Attempt::all(passed);
        for failure in self.failures.iter_mut().filter(|failure| failure.fixed_by.is_none()) {
            let mut suspects = std::mem::take(&mut failure.suspects);
            suspects.retain(|suspect| !failure.is_covered(suspect, &attempts));
            failure.fixed_by = suspects.is_empty().then(|| command.to_owned());
            failure.suspects = suspects;
        }
    }
}

impl Failure {
    /// The steps that may be at fault and have not passed since.
    pub(crate) fn steps(&self) -> impl Iterator<Item = Step> {
        self.suspects.iter().filter_map(|suspect| read_stored(suspect))
    }

    /// What could not start is covered by any form of it.
    fn is_covered(&self, suspect: &str, attempts: &[Attempt<'_>]) -> bool {
        // Reading a command is slow, and there may be two hundred to compare with each new one.
        let may_cover = |attempt: &&Attempt<'_>| {
            suspect.contains(attempt.telling_word())
                && (!self.is_check || coverage::may_share_target(&attempt.invocation, suspect))
        };
        let mut alike = attempts.iter().filter(may_cover).peekable();
        let Some(failed) = alike.peek().and_then(|_| read_stored(suspect)) else { return false };
        alike.any(|attempt| {
            let is_another_form = || {
                self.could_not_start
                    && attempt.invocation.form != Form::Inline
                    && !coverage::runs_nothing(&attempt.invocation)
                    && attempt.invocation.action == Invocation::of(&failed).action
            };
            coverage::covers(attempt.step, &failed, &self.error) || is_another_form()
        })
    }
}

/// A step of the latest command, as it is compared with each open failure.
struct Attempt<'s> {
    step: &'s Step,
    invocation: Invocation,
}

impl<'s> Attempt<'s> {
    fn all(steps: &[&'s Step]) -> Vec<Self> {
        steps.iter().map(|step| Self { step, invocation: Invocation::of(step) }).collect()
    }

    /// A word that every command which this one may cover has in it.
    fn telling_word(&self) -> &str {
        let action = &self.invocation.action;
        if action.starts_with("git ") {
            "git"
        } else {
            action.rsplit(' ').next().unwrap_or_default()
        }
    }
}

/// A module that is missing may be one that a single test imports, unless it is the tool itself.
fn has_started(error: &str, step: &Step) -> bool {
    match diagnosis::obstacle(error) {
        Some((Obstacle::Environment, line)) => {
            step.is_check() && !line.contains(&Invocation::of(step).action)
        }
        obstacle => obstacle.is_none(),
    }
}

fn runs_tests(step: &Step) -> bool {
    step.is_test() && !coverage::runs_nothing(&Invocation::of(step))
}
