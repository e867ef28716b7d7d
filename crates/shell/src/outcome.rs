//! Tells how one step ended, from only the exit code and the output of the whole command.

use handoff_base::text;

use crate::diagnosis;
use crate::steps::ShellStep;

/// `head` shows so many lines when it is given no number.
const HEAD_LINES: usize = 10;

/// Returns whether a step of a command that did not fail is known to have passed.
pub fn has_passed(step: &ShellStep, output: &str) -> bool {
    let setting = &step.setting;
    if setting.is_in_background || (step.is_test() && diagnosis::shows_empty_run(output)) {
        return false;
    }
    if setting.decides_exit && !setting.is_optional {
        return true;
    }
    // `head` hides the verdict, and may have killed the run.
    let heads = || setting.filters.iter().filter_map(|filter| lines_of_head(filter));
    if heads().any(|limit| output.contains(text::CUT_MARK) || output.lines().count() >= limit) {
        return false;
    }
    if step.is_check() && diagnosis::shows_success(output) {
        // A line for one test that passed is no verdict on a run that `head` has cut.
        return heads().next().is_none()
            || output.lines().last().is_some_and(diagnosis::shows_success);
    }
    let shows_end =
        |filter: &String| matches!(filter.split(' ').next(), Some("tail" | "tee" | "cat" | "head"));
    let is_hidden = setting.redirections.iter().any(|(operator, _)| operator.ends_with('>'));
    // Silence is how a build passes, but tests say so.
    let needs_verdict = step.is_test() && (heads().next().is_some() || output.trim().is_empty());
    setting.filters.iter().all(shows_end)
        && !is_hidden
        && !needs_verdict
        && !setting.is_optional
        && !diagnosis::shows_trouble(output)
}

/// Returns the steps that may be the cause of `error`.
pub fn suspects<'s>(steps: &[&'s ShellStep], error: &str) -> Vec<&'s ShellStep> {
    let obstacle = diagnosis::obstacle(error);
    // A program that is missing or was called wrongly is named, or its option is.
    if let Some((_, line)) = obstacle {
        let words = || line.split([' ', ':', '"', '\'', '`', ',']);
        let is_named = |step: &&&ShellStep| {
            let options = step.arguments().iter().filter(|word| word.starts_with('-'));
            let options = options.filter_map(|option| option.split('=').next());
            options.chain([step.program()]).any(|own| words().any(|word| word == own))
        };
        if let Some(named) = steps.iter().find(is_named) {
            return vec![named];
        }
    }
    // `make | grep FAIL` exits with 1 when all is well.
    let output = match error.split_once("Exit code") {
        Some((_, rest)) => rest.split_once('\n').map_or("", |(_, lines)| lines),
        None => error,
    };
    let has_evidence = diagnosis::shows_trouble(output);
    let mut suspects = steps.to_vec();
    suspects.retain(|step| step.setting.decides_exit || has_evidence);
    let is_reported = obstacle.is_some() || diagnosis::shows_failure(error);
    if suspects.iter().any(|step| step.is_check() && (is_reported || step.setting.decides_exit)) {
        suspects.retain(|step| step.is_check());
    } else if suspects.iter().any(|step| step.setting.decides_exit) {
        suspects.retain(|step| step.setting.decides_exit);
    }
    suspects
}

fn lines_of_head(filter: &str) -> Option<usize> {
    let arguments = filter.strip_prefix("head")?;
    if arguments.contains("-c") {
        return Some(0);
    }
    let number = arguments.trim_start_matches(|first: char| !first.is_ascii_digit());
    Some(number.parse().unwrap_or(HEAD_LINES))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::steps::working_steps;

    #[test]
    fn a_hidden_exit_code_leaves_it_to_the_output() {
        for (command, output, expected) in [
            ("pytest", "", true),
            ("pytest | tail -3", "4 passed in 1s", true),
            ("pytest | head -3", "collected 9 items", false),
            ("cargo test | head -2", "running 1 test\ntest result: ok. 1 passed", false),
            ("cargo test nothing", "test result: ok. 0 passed; 0 failed; 4 filtered out", false),
            ("go build ./... 2>&1 | head -20", "", true),
            ("go build ./... 2>&1 | tail", "a.go:3:1: undefined: x", false),
            ("npx playwright test | tail", "Error: browser is not installed", false),
            ("make > log 2>&1; echo done", "done", false),
            ("make; echo \"exit=$?\"", "exit=2", false),
            ("make | grep warning", "", false),
        ] {
            assert_eq!(has_passed(&working_steps(command)[0], output), expected, "{command}");
        }
    }

    #[test]
    fn the_blame_goes_to_steps_that_can_have_failed() {
        for (command, error, expected) in [
            ("go test ./... | grep FAIL", "Exit code 1", ""),
            ("gh pr view 7 && gh pr diff 7 --stat", "unknown flag: --stat", "gh pr diff 7 --stat"),
            ("make | tail -1; git push", "Exit code 1\nerror: failed to push", "git push"),
            ("./gen.sh; pytest | tail", "1 failed", "pytest"),
        ] {
            let steps = working_steps(command);
            let blamed = suspects(&steps.iter().collect::<Vec<_>>(), error);
            assert_eq!(blamed.iter().map(|step| step.text()).collect::<String>(), expected);
        }
    }
}
