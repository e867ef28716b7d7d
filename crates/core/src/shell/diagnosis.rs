//! The lines of a command's output that say what went wrong.

use crate::text;

const MOST_LINES: usize = 6;
const LINE_UNITS: usize = 200;
/// From each end. Searching all of a log of megabytes would use up a hook's time on a busy machine.
const SEARCHED_LINES: usize = 20_000;
/// How test runners and compilers open a line when the whole run has failed.
const VERDICT_OPENINGS: &[&str] = &[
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
const SUCCESS_OPENINGS: &[&str] =
    &["=== RUN", "--- PASS", "PASS", "ok ", "✓", "✔", "Compiling", "Checking", "test result: ok"];

/// Whether a check failed although its exit code, lost in a pipe, was 0.
pub fn shows_failure(output: &str) -> bool {
    output.lines().any(is_verdict)
}

/// The first causes and the last word on them, or the end of the output if it names none.
pub fn lines_that_matter(output: &str) -> String {
    let lines = || output.lines().map(str::trim).filter(|line| !line.is_empty());
    let exit = lines().next().filter(|line| line.starts_with("Exit code"));
    let body = || lines().skip(usize::from(exit.is_some())).take(SEARCHED_LINES);
    let from_the_end = lines().rev().take(SEARCHED_LINES);
    let mut chosen: Vec<&str> = body().filter(|line| is_cause(line)).take(MOST_LINES - 2).collect();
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

fn is_verdict(line: &str) -> bool {
    let line = line.trim_start();
    let counts_failures = |(place, _): (usize, &str)| {
        let count = line[..place]
            .rsplit([' ', '=', ','])
            .next()
            .and_then(|count| count.parse::<u32>().ok());
        count.is_some_and(|count| count > 0)
    };
    VERDICT_OPENINGS.iter().any(|opening| line.starts_with(opening))
        || line.contains(": error TS")
        || (line.contains(" fail")
            && [" failed", " failing"]
                .iter()
                .any(|word| line.match_indices(word).any(counts_failures)))
}

fn is_cause(line: &str) -> bool {
    let lower = text::tail(line, 2_000).to_lowercase();
    let is_success = SUCCESS_OPENINGS.iter().any(|opening| line.starts_with(opening))
        || line.ends_with("... ok");
    let names_source_line =
        line.split(':').nth(1).is_some_and(|number| number.parse::<u32>().is_ok())
            && line.split(':').next().is_some_and(|file| file.contains('.') && !file.contains(' '));
    // A printed document or pull request mentions errors without reporting one.
    let is_prose = line.starts_with("- ") || line.starts_with('#') || line.contains(" # ");
    !is_success
        && !is_prose
        && (names_source_line
            || is_verdict(line)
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
