//! Whether one run does all that another did, so that its success says something of the other.

use super::invocation::{Form, Invocation};
use super::steps::Step;
use super::{diagnosis, folder};

/// With one of these, the tool only says what it would do.
#[rustfmt::skip]
const RUNS_NOTHING: &[&str] = &[
    "--collect-only", "--co", "--no-run", "--list", "-list", "--listTests", "--list-tests",
    "--dry-run", "--help", "-h", "--version", "--fixtures", "--showConfig", "-DskipTests",
];
/// With one of these, a check does less.
#[rustfmt::skip]
const NARROWING: &[&str] = &[
    "-k", "-m", "-t", "-g", "-p", "-F", "-w", "-run", "-skip", "-short", "-only-testing",
    "-skip-testing", "-Dtest", "--filter", "--grep", "--tests", "--test", "--lib", "--bin", "--bins",
    "--doc", "--package", "--project", "--skip", "--exclude", "--ignore", "--deselect", "--shard",
    "--changed", "--onlyChanged", "--testNamePattern", "--testPathPattern", "--ignored",
];
/// With one of these, it does more, or something else.
#[rustfmt::skip]
const WIDENING: &[&str] = &[
    "-tags", "-race", "-r", "--workspace", "--all", "--all-targets", "--all-features", "--features",
    "--no-default-features", "--ignored", "--include-ignored", "--recursive", "--coverage",
];
/// These say which project is meant.
const PLACING: &[&str] =
    &["-C", "--dir", "--cwd", "--prefix", "--directory", "--manifest-path", "--config", "-scheme"];
const REACHES_SUBFOLDERS: &[&str] = &["--workspace", "--all", "-r", "--recursive"];

/// Whether the success of `passed` shows that `failed`, which gave `error`, would pass too.
pub fn covers(passed: &Step, failed: &Step, error: &str) -> bool {
    let (wide, mut narrow) = (Invocation::of(passed), Invocation::of(failed));
    if runs_nothing(&wide) && !runs_nothing(&narrow) {
        return false;
    }
    if wide.action != narrow.action {
        return is_in_same_folder(passed, failed) && ends_conflict(&wide, &narrow, error);
    }
    if !failed.is_check() {
        return is_in_same_folder(passed, failed) && repeats(&wide, &narrow);
    }
    if !has_options_as_wide(&wide, &narrow) {
        return false;
    }
    if !is_in_same_folder(passed, failed) {
        let is_below = passed.folder.as_deref().zip(failed.folder.as_deref());
        let is_below = is_below.is_some_and(|(top, inner)| folder::below(inner, top).is_some());
        return is_below && (wide.targets == ["./..."] || wide.has_option(REACHES_SUBFOLDERS));
    }
    keep_failed_target(&mut narrow.targets, error);
    has_targets_as_wide(&wide, &narrow)
}

/// False if `wide` surely covers no check that is written as `command`. This does not read it.
pub fn may_share_target(wide: &Invocation, command: &str) -> bool {
    let mut targets = wide.targets.iter().filter(|word| !is_number(word)).peekable();
    targets.peek().is_none()
        || targets.any(|target| target == "." || command.contains(stem(target)))
}

pub fn runs_nothing(invocation: &Invocation) -> bool {
    invocation.has_option(RUNS_NOTHING)
        || [" version", " help"].iter().any(|ending| invocation.action.ends_with(ending))
        || (invocation.action.starts_with("make") && invocation.has_option(&["-n"]))
}

/// The same for all runs that differ only in how much of one job they do.
pub fn job(invocation: &Invocation) -> String {
    let mut job = invocation.action.clone();
    for (name, value) in &invocation.options {
        let picks_package =
            invocation.form == Form::Task && matches!(&**name, "--filter" | "-F" | "-w");
        if picks_package || PLACING.contains(&name.as_str()) || name == "-tags" {
            job.extend([" ", name, " ", value]);
        }
    }
    job
}

fn is_in_same_folder(passed: &Step, failed: &Step) -> bool {
    // Where a command began is not always known.
    let is_unplaced = |one: &Step, other: &Step| one.folder.is_none() && !other.setting.has_moved;
    let is_unknown = failed.folder.as_deref().is_some_and(|path| !folder::is_literal(path));
    passed.folder == failed.folder || is_unknown || is_unplaced(failed, passed)
}

/// For what is no check: the same thing is done to the same things.
fn repeats(again: &Invocation, first: &Invocation) -> bool {
    if first.form == Form::Inline {
        return again == first && !first.options.is_empty() && !first.has_option(&["-"]);
    }
    let has_default_target = matches!(&*again.action, "git push" | "git pull");
    again.has_option(&["--continue", "--abort", "--skip"])
        || (has_default_target && again.targets.is_empty())
        || first.targets.iter().all(|target| again.targets.contains(target))
}

/// A merge that stopped on a conflict is finished by a commit, which then says so.
fn ends_conflict(later: &Invocation, stopped: &Invocation, error: &str) -> bool {
    if !matches!(&*stopped.action, "git merge" | "git pull") || !error.contains("CONFLICT") {
        return false;
    }
    let is_about_merge = |message: &str| {
        let lower = message.to_lowercase();
        ["merge", "conflict", "合并", "冲突"].iter().any(|word| lower.contains(word))
    };
    match &*later.action {
        "git commit" => {
            later.has_option(&["--no-edit"])
                || later.value(&["-m", "-am", "--message"]).is_some_and(is_about_merge)
        }
        "git merge" | "git rebase" => later.has_option(&["--continue", "--abort"]),
        _ => false,
    }
}

fn has_options_as_wide(wide: &Invocation, narrow: &Invocation) -> bool {
    let are_all_in = |names: &[&str], one: &Invocation, other: &Invocation| {
        let mut named = one.options.iter().filter(|(name, _)| names.contains(&name.as_str()));
        named.all(|option| other.options.contains(option) || selects_more(option, other))
    };
    are_all_in(NARROWING, wide, narrow)
        && are_all_in(WIDENING, narrow, wide)
        && are_all_in(PLACING, wide, narrow)
        && are_all_in(PLACING, narrow, wide)
}

/// `-run 'TestA|TestB'` and `-run Test` both select what `-run TestA` does.
fn selects_more((name, pattern): &(String, String), other: &Invocation) -> bool {
    let is_selected = |test: &str| pattern.split('|').any(|part| test.contains(part));
    matches!(&**name, "-run" | "-t" | "--grep")
        && other.value(&[name]).is_some_and(|tests| tests.split('|').all(is_selected))
}

/// Of several targets, the one that the only failure is in.
fn keep_failed_target(targets: &mut Vec<String>, error: &str) {
    let is_named = |target: &&String| {
        let mut words = error.split([' ', '\n', '(', ')', '"']);
        words.any(|word| word != target.as_str() && holds(target, word))
    };
    let named: Vec<String> = targets.iter().filter(is_named).cloned().collect();
    if named.len() == 1 && diagnosis::shows_one_failure(error) {
        *targets = named;
    }
}

fn has_targets_as_wide(wide: &Invocation, narrow: &Invocation) -> bool {
    let targets = |invocation: &Invocation| -> Vec<String> {
        let named = invocation.targets.iter().filter(|word| !is_number(word));
        named.cloned().collect()
    };
    let (outer, inner) = (targets(wide), targets(narrow));
    // To Go, no target and `.` mean one package. To the others they mean everything.
    let is_go = wide.action.starts_with("go ");
    let is_all = |target: &String| target == "./..." || (!is_go && matches!(&**target, "." | "./"));
    match (outer.is_empty(), inner.is_empty()) {
        _ if outer.iter().any(is_all) => true,
        (true, _) => !is_go || inner.iter().all(|target| target == "."),
        (false, true) => outer.iter().any(|target| target == "."),
        (false, false) => inner.iter().all(|part| outer.iter().any(|whole| holds(whole, part))),
    }
}

/// Whether a path, module or test is `whole` or lies in it.
fn holds(whole: &str, part: &str) -> bool {
    part.trim_start_matches("./")
        .strip_prefix(stem(whole))
        .is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '.', ':']))
}

/// `./mail/...` gives `mail`.
fn stem(target: &str) -> &str {
    target.trim_start_matches("./").trim_end_matches("...").trim_end_matches('/')
}

/// Among targets, a number is an option's value, as in `-n 4`.
fn is_number(word: &str) -> bool {
    word.parse::<u32>().is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shell::steps::working_steps;

    fn assert_covers(error: &str, cases: &[(&str, &str, bool)]) {
        for (passed, failed, expected) in cases {
            let [wide, narrow] = [passed, failed].map(|command| working_steps(command).remove(0));
            assert_eq!(covers(&wide, &narrow, error), *expected, "{passed} for {failed}");
        }
    }

    #[test]
    fn a_check_is_covered_by_one_that_runs_all_of_it() {
        assert_covers(
            "",
            &[
                ("python -m unittest a", "python -m unittest a b", false),
                ("python3 -m unittest b a c", "python -m unittest a b", true),
                ("pytest --collect-only", "pytest", false),
                ("cargo test --no-run", "cargo test", false),
                ("cargo test --lib", "cargo test", false),
                ("cargo test", "cargo test --workspace", false),
                ("pytest -k fast", "pytest", false),
                ("uv run pytest -n 4 tests", "pytest -x tests/a.py::test_b", true),
                ("pytest tests/a", "pytest tests/ab.py", false),
                ("go test ./...", "go test -tags=integration ./...", false),
                ("go test", "go test ./queue", false),
                ("go test -run 'TestA|TestB' ./q/...", "go test -run TestA ./q/x", true),
                ("cd api && npm test", "cd web && npm test", false),
                ("cd /p && go test ./...", "cd /p/queue && go test", true),
                ("make -n test", "make test", false),
                ("make", "make test", false),
            ],
        );
    }

    #[test]
    fn the_only_failure_needs_only_its_own_target() {
        assert_covers(
            "FAIL: test_x (b.Case.test_x)\nFAILED (failures=1)",
            &[
                ("python -m unittest b", "python -m unittest a b", true),
                ("python -m unittest a", "python -m unittest a b", false),
            ],
        );
        assert_covers(
            "FAIL: test_x (b.Case.test_x)\nFAILED (failures=9)",
            &[("python -m unittest b", "python -m unittest a b", false)],
        );
    }

    #[test]
    fn a_merge_is_ended_only_by_what_finishes_it() {
        assert_covers(
            "CONFLICT (content): Merge conflict in a.rs",
            &[
                ("git commit -m 'Add the docs'", "git merge topic", false),
                ("git merge other", "git merge topic", false),
                ("git commit --no-edit", "git merge topic", true),
                ("git merge --abort", "git merge topic", true),
                ("git rebase --continue", "git pull --rebase", true),
            ],
        );
        assert_covers(
            "not something we can merge",
            &[("git commit --no-edit", "git merge x", false)],
        );
    }
}
