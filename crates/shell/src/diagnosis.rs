//! Finds the lines of a command's output that say what went wrong, and any `Obstacle` to its start.

use handoff_base::text;

const MAX_LINES: usize = 6;
const LINE_UNITS: usize = 200;
/// Only so many lines are searched from each end. Searching all of a log of megabytes would use up
/// a hook's time on a busy machine.
const SEARCHED_LINES: usize = 20_000;
/// A command that cannot start says so in its last lines.
const OBSTACLE_UNITS: usize = 600;
/// Test runners and compilers start a line with one of these when the whole run has failed.
const VERDICT_PREFIXES: &[&str] = &[
    "FAIL",
    "--- FAIL",
    "test result: FAILED",
    "error: could not compile",
    "error: test failed",
    "error[E",
    "npm ERR!",
    "npm error",
    "make: ***",
    "BUILD FAILED",
    "Build FAILED",
    "** BUILD FAILED",
    "** TEST FAILED",
    "[INFO] BUILD FAILURE",
    "ELIFECYCLE",
    "panic: ",
    "make[1]: ***",
    "Failed!",
    "not ok ",
    "ERR_PNPM_",
    "error Command failed",
];
const CAUSE_WORDS: &[&str] = &[
    "error",
    "fail",
    "fatal",
    "panic",
    "exception",
    "conflict",
    "denied",
    "not found",
    "no such",
    "cannot",
    "expected",
    "assert",
    "undefined",
    "timed out",
    "rejected",
    "refused",
    "unknown ",
    "invalid",
    "unrecognized",
    "错误",
    "失败",
];
const SUCCESS_PREFIXES: &[&str] =
    &["=== RUN", "--- PASS", "PASS", "ok ", "✓", "✔", "Compiling", "Checking", "test result: ok"];

/// These lower-case phrases say that all went well.
const SUCCESS_PHRASES: &[&str] = &[
    " passed",
    " passing",
    "passed!",
    "succeeded",
    "success",
    "0 issues",
    "no issues",
    " 0 failures",
];
/// These lower-case phrases say that a run has tested nothing.
const EMPTY_RUN_PHRASES: &[&str] =
    &["no tests ran", "ran 0 tests", "no tests to run", "no tests found", "no test files found"];
/// The phrases are in lower case. The first that a line has counts.
const OBSTACLES: &[(&str, Obstacle)] = &[
    ("command not found", Obstacle::Program),
    ("is not recognized as", Obstacle::Program),
    ("未找到命令", Obstacle::Program),
    ("不是内部或外部命令", Obstacle::Program),
    ("unknown flag", Obstacle::Option),
    ("unknown shorthand flag", Obstacle::Option),
    ("unknown option", Obstacle::Option),
    ("no such option", Obstacle::Option),
    ("invalid option", Obstacle::Option),
    ("illegal option", Obstacle::Option),
    ("unrecognized option", Obstacle::Option),
    ("unrecognized argument", Obstacle::Option),
    ("unexpected argument", Obstacle::Option),
    ("flag provided but not defined", Obstacle::Option),
    ("missing script", Obstacle::Place),
    ("no rule to make target", Obstacle::Place),
    ("no makefile found", Obstacle::Place),
    ("could not find `cargo.toml`", Obstacle::Place),
    ("go.mod file not found", Obstacle::Place),
    ("does not contain main module", Obstacle::Place),
    ("cannot find main module", Obstacle::Place),
    ("could not read package.json", Obstacle::Place),
    ("no package.json", Obstacle::Place),
    ("no configuration file provided", Obstacle::Place),
    ("specify a project or solution file", Obstacle::Place),
    ("not a git repository", Obstacle::Place),
    ("no tests found", Obstacle::Place),
    ("no test files found", Obstacle::Place),
    ("file or directory not found", Obstacle::Place),
    ("can't open file", Obstacle::Place),
    ("no module named", Obstacle::Environment),
    ("cannot find module", Obstacle::Environment),
    ("externally-managed-environment", Obstacle::Environment),
];
/// These are obstacles only in some places, as when the shell itself says them.
const SHELL_COMPLAINTS: [&str; 4] = ["not found", "no such file", "can't cd", "permission denied"];
/// A shell starts a complaint of its own with one of these.
const SHELL_NAMES: &[&str] = &["bash:", "zsh:", "sh:", "(eval):", "cd:", "env:"];

/// An obstacle is the reason why a command could not start on its work.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Obstacle {
    /// The program is not there, or may not be run.
    Program,
    /// It does not know an option.
    Option,
    /// What it was to work on is not in that folder.
    Place,
    /// A library is missing.
    Environment,
}

/// Returns the first line that says why a command could not start. A run that counts its failed
/// tests did start, whatever those tests print.
pub fn obstacle(error: &str) -> Option<(Obstacle, &str)> {
    let reports_tests = |line: &str| {
        let line = line.trim_start();
        line.starts_with("FAIL")
            || line.starts_with("--- FAIL")
            || line.contains(": error TS")
            || counts_failures(line)
    };
    // Most output has none, and one search of the whole is far quicker than one for each line.
    let lower = error.to_ascii_lowercase();
    let mut phrases = OBSTACLES.iter().map(|(phrase, _)| phrase).chain(&SHELL_COMPLAINTS);
    if !phrases.any(|phrase| lower.contains(phrase)) || error.lines().any(reports_tests) {
        return None;
    }
    error.lines().find_map(|line| Some((obstacle_in(line)?, line.trim())))
}

/// Returns whether the end of a check's output says that it never started.
pub fn shows_obstacle(output: &str) -> bool {
    obstacle(text::tail(output, OBSTACLE_UNITS)).is_some()
}

pub fn shows_success(output: &str) -> bool {
    output.lines().map(str::trim).any(|line| {
        let lower = line.to_lowercase();
        matches!(line, "OK" | "ok" | "PASS")
            || ["ok ", "ok\t", "OK (", "Finished "].iter().any(|prefix| line.starts_with(prefix))
            || (SUCCESS_PHRASES.iter().any(|phrase| lower.contains(phrase))
                && !lower.contains("unsuccess"))
    })
}

/// Returns whether a success is reported after the last failure.
pub fn ends_in_success(output: &str) -> bool {
    output.lines().rev().take_while(|line| !is_verdict(line)).any(shows_success)
}

/// Returns whether a run of tests says that there were none to run.
pub(crate) fn shows_empty_run(output: &str) -> bool {
    let says_none = |line: &str| {
        let lower = line.to_lowercase();
        EMPTY_RUN_PHRASES.iter().any(|phrase| lower.contains(phrase))
            || lower.contains("ok. 0 passed")
    };
    // One package among several may have none.
    let has_run_some = |line: &str| {
        !says_none(line)
            && !matches!(line.trim(), "OK" | "PASS")
            && shows_success(line)
            && !line.contains("Finished ")
    };
    says_none(output) && !output.lines().any(has_run_some)
}

/// Returns whether any line may be about something going wrong.
pub(crate) fn shows_trouble(output: &str) -> bool {
    output.lines().map(str::trim).any(|line| {
        let is_zero_count = ["0 Error", "0 error"].iter().any(|zero| line.starts_with(zero));
        let is_warning = || line.to_lowercase().contains("warning");
        (is_cause(line) && !is_zero_count && !is_warning()) || is_failing_exit(line)
    })
}

/// Returns the line that best says why a command failed.
pub fn main_cause(error: &str) -> Option<&str> {
    let lines = || error.lines().filter(|line| !line.starts_with("Exit code"));
    let stated = || lines().find(|line| is_cause(line) && !is_verdict(line));
    obstacle(error).map(|(_, line)| line).or_else(stated).or_else(|| lines().next())
}

fn obstacle_in(line: &str) -> Option<Obstacle> {
    let lower = line.trim().to_lowercase();
    if let Some((_, obstacle)) = OBSTACLES.iter().find(|(phrase, _)| lower.contains(phrase)) {
        return Some(*obstacle);
    }
    if lower.contains("command \"") && lower.contains("\" not found") {
        return Some(Obstacle::Place);
    }
    let speaker = lower.split(' ').next().unwrap_or_default().rsplit('/').next()?;
    if !SHELL_NAMES.iter().any(|name| speaker.starts_with(name)) {
        return None;
    }
    if lower.contains("no such file") || lower.contains("can't cd") {
        return Some(Obstacle::Place);
    }
    (lower.ends_with("not found") || lower.contains("permission denied"))
        .then_some(Obstacle::Program)
}

/// Recognizes what `echo "exit=$?"` prints after a failure.
fn is_failing_exit(line: &str) -> bool {
    let label = line.trim_end_matches(|last: char| last.is_ascii_digit());
    let is_failing = line[label.len()..].parse::<u8>().is_ok_and(|code| code > 0);
    let label = label.to_lowercase();
    is_failing && (label.contains("exit") || label.starts_with("rc") || label.starts_with("status"))
}

/// Returns whether a check failed although its exit code, lost in a pipe, was 0.
pub fn shows_failure(output: &str) -> bool {
    output.lines().any(is_verdict)
}

/// Returns the first and last causes of a failure, or the end of the output if it names none.
pub fn lines_that_matter(output: &str) -> String {
    let lines = || output.lines().map(str::trim).filter(|line| !line.is_empty());
    let exit = lines().next().filter(|line| line.starts_with("Exit code"));
    let body = || lines().skip(usize::from(exit.is_some())).take(SEARCHED_LINES);
    let from_the_end = lines().rev().take(SEARCHED_LINES);
    let mut chosen: Vec<&str> = body().filter(|line| is_cause(line)).take(MAX_LINES - 2).collect();
    let ending = if chosen.is_empty() { 3 } else { 2 };
    let mut last: Vec<&str> =
        from_the_end.filter(|line| chosen.is_empty() || is_cause(line)).take(ending).collect();
    last.retain(|line| Some(*line) != exit && !chosen.contains(line));
    chosen.extend(last.into_iter().rev());
    chosen.dedup();
    let shorten =
        |line: &str| text::one_line(&text::head_and_tail(line, LINE_UNITS / 2, LINE_UNITS / 2));
    exit.into_iter().chain(chosen).map(shorten).collect::<Vec<_>>().join("\n")
}

pub fn is_verdict(line: &str) -> bool {
    let line = line.trim_start();
    VERDICT_PREFIXES.iter().any(|prefix| line.starts_with(prefix))
        || line.contains(": error TS")
        || line.ends_with("ERROR task failed")
        || counts_failures(line)
}

fn counts_failures(line: &str) -> bool {
    let follows_count = |(offset, _): (usize, &str)| {
        let count = line[..offset].rsplit([' ', '=', ',']).next();
        count.and_then(|count| count.parse::<u32>().ok()).is_some_and(|count| count > 0)
    };
    line.contains(" fail")
        && [" failed", " failing"].iter().any(|word| line.match_indices(word).any(follows_count))
}

fn is_cause(line: &str) -> bool {
    let lower = text::tail(line, 2_000).to_lowercase();
    let is_success =
        SUCCESS_PREFIXES.iter().any(|prefix| line.starts_with(prefix)) || line.ends_with("... ok");
    let names_source_line =
        line.split(':').nth(1).is_some_and(|number| number.parse::<u32>().is_ok())
            && line.split(':').next().is_some_and(|file| file.contains('.') && !file.contains(' '));
    // A printed document or pull request mentions errors without reporting one.
    let is_prose = line.starts_with("- ") || line.starts_with('#') || line.contains(" # ");
    !is_success
        && !is_prose
        && (names_source_line
            || is_verdict(line)
            || OBSTACLES.iter().any(|(phrase, _)| lower.contains(phrase))
            || CAUSE_WORDS.iter().any(|word| lower.contains(word)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_verdict_is_told_from_a_count_of_zero() {
        assert!(shows_failure("ok  \tshop/mail\nFAIL\tshop/queue\t0.2s"));
        assert!(shows_failure("===== 2 failed, 7 passed in 1s ====="));
        assert!(!shows_failure(
            "test handles_failed_login ... ok\ntest result: ok. 9 passed; 0 failed"
        ));
    }

    #[test]
    fn causes_are_picked_out_of_noise() {
        let output = format!(
            "Exit code 1\n{}queue_test.go:41: got 2, want 3\n--- FAIL: TestRetry\nbye",
            "--- PASS: TestError\n".repeat(50)
        );
        assert_eq!(
            lines_that_matter(&output),
            "Exit code 1\nqueue_test.go:41: got 2, want 3\n--- FAIL: TestRetry"
        );
        assert_eq!(lines_that_matter("Exit code 3\noops"), "Exit code 3\noops");
    }
}
