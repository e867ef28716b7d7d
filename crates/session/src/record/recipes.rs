//! Keeps one `Recipe` for each job that tests, builds or serves this project.

use handoff_base::text;
use handoff_shell::invocation::{Invocation, InvocationKind};
use handoff_shell::steps::ShellStep;
use handoff_shell::{diagnosis, folder};
use serde::{Deserialize, Serialize};

use super::shell_run::{ShellRun, read_stored};

const MAX_RECIPES: usize = 60;
/// A longer command is left out, since a part of it would not work.
pub(super) const MAX_COMMAND_UNITS: usize = 300;
/// These suffixes of a recipe's `family` say how it was run.
const LEFT_RUNNING: &str = " (left running)";
const OCCASIONAL: &str = " (occasional)";

/// A recipe is a command that worked.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recipe {
    pub command: String,
    pub folder: Option<String>,
    pub family: String,
    pub runs: u32,
    pub is_check: bool,
}

impl Recipe {
    /// Returns whether it started a server, whose output was not waited for.
    pub(crate) fn is_left_running(&self) -> bool {
        self.family.ends_with(LEFT_RUNNING)
    }

    pub(super) fn is_worth_telling(&self) -> bool {
        self.runs > 1 || !self.family.ends_with(OCCASIONAL)
    }

    fn of(step: &ShellStep, is_left_running: bool) -> Option<Self> {
        let invocation = Invocation::of(step);
        let is_check = step.is_check();
        let is_routine = is_check
            || invocation.form == InvocationKind::Task
            || invocation.starts_server()
            || invocation.is_chore();
        let is_scratch = |word: &String| word.starts_with("/tmp/") || word.contains("/Temp/");
        let is_own_program =
            invocation.form == InvocationKind::Script || invocation.action.ends_with(" run");
        if !(is_routine || is_own_program)
            || (is_left_running && !invocation.starts_server())
            || matches!(step.program(), "git" | "gh" | "glab")
            || invocation.runs_nothing()
            || (invocation.form == InvocationKind::Script
                && step.unquoted_words().iter().take(2).any(is_scratch))
        {
            return None;
        }
        let command =
            step.repeatable_text().filter(|text| text::units(text) <= MAX_COMMAND_UNITS)?;
        let mark = match (is_left_running, is_routine) {
            (true, _) => LEFT_RUNNING,
            (false, true) => "",
            (false, false) => OCCASIONAL,
        };
        let family = invocation.job() + mark;
        Some(Self { command, folder: step.folder.clone(), family, runs: 1, is_check })
    }

    /// A run of one test must not push out the command that runs them all.
    fn is_wider_than(&self, step: &ShellStep) -> bool {
        let narrowness =
            |step: &ShellStep| (step.is_filtered(), Invocation::of(step).has_narrow_target());
        self.is_check
            && read_stored(&self.command).is_some_and(|own| narrowness(&own) < narrowness(step))
    }
}

/// `recipes` has the latest last.
pub(super) fn note(recipes: &mut Vec<Recipe>, run: &ShellRun<'_>, passed: &[&ShellStep]) {
    for step in passed {
        add(recipes, step, false);
    }
    let call = run.call;
    // A call that is left running keeps only the two ends of a long command.
    if call.error.is_none() && !call.command().contains(text::CUT_MARK) {
        let is_running = |step: &&ShellStep| call.is_unfinished() || step.setting.is_in_background;
        for step in run.working().filter(is_running) {
            add(recipes, step, true);
        }
    }
    if call.error.as_deref().and_then(diagnosis::obstacle).is_some() {
        for step in run.suspects() {
            let text = step.text_in_setting();
            recipes.retain(|recipe| recipe.command != text || recipe.folder != step.folder);
        }
    }
    while recipes.len() > MAX_RECIPES {
        recipes.remove(recipes.iter().position(|recipe| recipe.runs < 2).unwrap_or(0));
    }
}

/// Beside a run of all tests, a run of one is worth telling only for what else it needs.
pub(super) fn drop_single_tests(recipes: &mut Vec<&Recipe>) {
    let test = |recipe: &Recipe| read_stored(&recipe.command).filter(ShellStep::is_test);
    if recipes.iter().filter_map(|recipe| test(recipe)).any(|step| !step.is_filtered()) {
        recipes.retain(|recipe| {
            let needs_more =
                |step: &ShellStep| !step.environment().is_empty() || recipe.family.contains(" -");
            test(recipe).is_none_or(|step| !step.is_filtered() || needs_more(&step))
        });
    }
}

/// Drops the commands of a folder that is gone.
pub(super) fn forget_folder(recipes: &mut Vec<Recipe>, gone: &str) {
    let is_gone = |path: &String| folder::below(path, gone).is_some();
    recipes.retain(|recipe| !recipe.folder.as_ref().is_some_and(is_gone));
}

fn add(recipes: &mut Vec<Recipe>, step: &ShellStep, is_left_running: bool) {
    let Some(new) = Recipe::of(step, is_left_running) else { return };
    let is_same_job = |old: &Recipe| old.family == new.family && old.folder == new.folder;
    let recipe = match recipes.iter().position(is_same_job).map(|index| recipes.remove(index)) {
        Some(old) if old.is_wider_than(step) => Recipe { runs: old.runs + 1, ..old },
        Some(old) => Recipe { runs: old.runs + 1, ..new },
        None => new,
    };
    recipes.push(recipe);
}
