//! Tells whether a step of a call runs the command that a check names.

use handoff_shell::program::{PACKAGE_MANAGERS, Program};
use handoff_shell::run::Run;

use super::attempt::Step;
use super::template::{self, ANY_PROGRAM};
use super::{Check, Pattern};

/// With one of these, a command does nothing.
const HARMLESS_FLAGS: [&str; 5] = ["--help", "--version", "--dry-run", "--dryrun", "--abort"];
/// After a banned subcommand, one of these only looks: `git stash list`.
const HARMLESS_WORDS: [&str; 6] = ["list", "ls", "show", "status", "help", "view"];
/// A flag among their arguments is text.
#[rustfmt::skip]
const TAKE_TEXT: [&str; 10] =
    ["echo", "printf", "grep", "egrep", "rg", "ag", "man", "sed", "awk", "handoff"];
/// In a pipe they do a job that their replacements are not meant for.
const FILTERS: [&str; 5] = ["grep", "sed", "awk", "cat", "head"];

impl Check {
    /// Returns the index of the program that the check's `command` and `cmd` name, unless it or a
    /// launcher before it is excepted. With neither field, that is the innermost program.
    pub(super) fn program_in(&self, step: &Step) -> Option<usize> {
        let run = &step.run;
        if self.command.is_empty() && self.cmd.is_none() {
            return run.programs.len().checked_sub(1).filter(|last| !self.excepts(run, *last));
        }
        let index = (0..run.programs.len()).find(|index| {
            let by_template = || self.command.iter().any(|it| runs_template(it, run, *index));
            (self.command.is_empty() || by_template())
                && self.cmd.as_ref().is_none_or(|pattern| runs_pattern(pattern, step, *index))
        })?;
        (!self.excepts(run, index)).then_some(index)
    }

    fn excepts(&self, run: &Run, index: usize) -> bool {
        let is_excepted =
            |call| self.except.iter().any(|allowed| template::matches_exactly(allowed, call));
        run.programs[..=index].iter().any(is_excepted)
    }
}

/// Returns whether any program of the step matches, and does what its name says.
pub(super) fn runs(pattern: &Pattern, step: &Step) -> bool {
    (0..step.run.programs.len()).any(|index| runs_pattern(pattern, step, index))
}

fn runs_pattern(pattern: &Pattern, step: &Step, index: usize) -> bool {
    let call = &step.run.programs[index];
    let source = pattern.source();
    let does_nothing = || {
        HARMLESS_FLAGS.iter().any(|flag| call.has_flag(flag) && !source.contains(flag))
            || (takes_text(call) && !source.contains(call.name()))
            || is_plain_filter(call, &step.run)
    };
    step.spellings()[index].iter().any(|line| pattern.is_match(line)) && !does_nothing()
}

fn runs_template(banned: &Program, run: &Run, index: usize) -> bool {
    let call = &run.programs[index];
    if !template::matches(banned, call) || is_harmless(banned, call, run) {
        return false;
    }
    // A flag that is banned for any program counts for a launcher only if it is the launcher's own.
    if banned.written == ANY_PROGRAM
        && let Some(next) = run.programs.get(index + 1)
    {
        let own_len = call.arguments.iter().position(|word| *word == next.written);
        let mut launcher = call.clone();
        launcher.arguments.truncate(own_len.unwrap_or(0));
        return template::matches(banned, &launcher);
    }
    true
}

/// Returns whether a call that matches the template still does not do what that is about.
fn is_harmless(banned: &Program, call: &Program, run: &Run) -> bool {
    let adds_flag = |flag: &str| call.has_flag(flag) && !banned.has_flag(flag);
    let is_dry_run =
        ["push", "clean", "add"].iter().any(|verb| call.is_git(verb)) && adds_flag("-n");
    let banned_words = banned.operands().count();
    let next_word = call.operands().nth(banned_words);
    let has_subcommands = banned_words > 0 || PACKAGE_MANAGERS.contains(&call.name());
    let is_read_only =
        has_subcommands && next_word.is_some_and(|word| HARMLESS_WORDS.contains(&word));
    let asks_version = call.arguments == ["-v"];
    (banned.written == ANY_PROGRAM && takes_text(call))
        || (banned.arguments.is_empty() && (asks_version || is_plain_filter(call, run)))
        || HARMLESS_FLAGS.into_iter().any(adds_flag)
        || is_dry_run
        || is_read_only
}

fn takes_text(call: &Program) -> bool {
    TAKE_TEXT.contains(&call.name()) || call.is_git("log") || call.is_git("grep")
}

fn is_plain_filter(call: &Program, run: &Run) -> bool {
    run.is_filter && FILTERS.contains(&call.name()) && run.writes.is_empty()
}
