//! Shell commands: which failed and have not passed since, and which are known to work.

use serde::{Deserialize, Serialize};

use crate::Timestamp;
use crate::internal::session::call::{CallKind, ToolCall};
use crate::internal::shell::steps::{Step, working_steps};

const MOST_FAILURES: usize = 200;
const MOST_RECIPES: usize = 60;
/// Most failures are mended by another command than the one that failed. After this many calls, assume so.
const RECENT_CALLS: u64 = 50;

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
    /// The steps that may be at fault and have not passed since.
    suspects: Vec<String>,
    is_check: bool,
    call: u64,
}

/// A command that worked.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recipe {
    pub command: String,
    pub folder: Option<String>,
    pub family: String,
    pub runs: u32,
    pub is_check: bool,
}

impl Commands {
    /// The failures that may still matter, the latest first. A failed test or build matters until it passes.
    pub fn unresolved(&self) -> impl Iterator<Item = &Failure> {
        let matters =
            |failure: &&Failure| failure.is_check || self.calls - failure.call <= RECENT_CALLS;
        self.failures.iter().rev().filter(|failure| failure.fixed_by.is_none()).filter(matters)
    }

    /// The most useful first: checks and what was run again and again, then the latest.
    pub fn best_recipes(&self) -> Vec<&Recipe> {
        let mut recipes: Vec<&Recipe> = self.recipes.iter().rev().collect();
        recipes.sort_by_key(|recipe| !recipe.is_check && recipe.runs < 2);
        recipes
    }

    pub(super) fn note(&mut self, call: &ToolCall, kind: CallKind, at: Timestamp) {
        self.calls += 1;
        if kind != CallKind::Shell || call.is_unfinished() {
            return;
        }
        let steps = working_steps(call.command());
        if steps.iter().any(Step::is_test) {
            self.last_test =
                Some(TestRun { command: call.command().to_owned(), error: call.error.clone(), at });
        }
        match &call.error {
            _ if steps.is_empty() => {}
            Some(error) => self.note_failure(call.command(), error, &steps),
            None => self.note_success(call.command(), &steps),
        }
    }

    fn note_failure(&mut self, command: &str, error: &str, steps: &[Step]) {
        let is_check = steps.iter().any(Step::is_check);
        let suspects: Vec<String> =
            steps.iter().filter(|step| step.is_check() == is_check).map(Step::text).collect();
        // A run as wide as an earlier one says all that is still true of it.
        self.failures.retain(|old| {
            old.fixed_by.is_some() || !old.suspects.iter().all(|suspect| is_covered(suspect, steps))
        });
        self.failures.drain(..self.failures.len().saturating_sub(MOST_FAILURES - 1));
        let (command, error) = (command.to_owned(), error.to_owned());
        self.failures.push(Failure {
            command,
            error,
            fixed_by: None,
            suspects,
            is_check,
            call: self.calls,
        });
    }

    fn note_success(&mut self, command: &str, steps: &[Step]) {
        for failure in self.failures.iter_mut().filter(|failure| failure.fixed_by.is_none()) {
            failure.suspects.retain(|suspect| !is_covered(suspect, steps));
            failure.fixed_by = failure.suspects.is_empty().then(|| command.to_owned());
        }
        for (step, text) in steps.iter().filter_map(|step| Some((step, step.reusable_text()?))) {
            // A run of one test must not push out the command that runs them all.
            let family = step.family() + if step.is_filtered() { " (filtered)" } else { "" };
            let place = self.recipes.iter().position(|recipe| recipe.family == family);
            let runs = place.map_or(0, |place| self.recipes.remove(place).runs) + 1;
            self.recipes.push(Recipe {
                command: text,
                folder: step.folder.clone(),
                family,
                runs,
                is_check: step.is_check(),
            });
        }
        while self.recipes.len() > MOST_RECIPES {
            self.recipes
                .remove(self.recipes.iter().position(|recipe| recipe.runs < 2).unwrap_or(0));
        }
    }
}

fn is_covered(suspect: &str, steps: &[Step]) -> bool {
    // Reading a command is slow, and there may be two hundred to compare with each new one.
    steps.iter().any(|step| suspect.contains(step.program()))
        && working_steps(suspect)
            .iter()
            .all(|failed| steps.iter().any(|step| step.vouches_for(failed)))
}
