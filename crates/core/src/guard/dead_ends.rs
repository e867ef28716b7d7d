//! Finds the commands that failed for the same reason in several sessions of a repository.
//!
//! Each session keeps its own small file, so purging a session takes its part away.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result};
use handoff_base::cache::Memo;
use handoff_base::store::versioned;
use handoff_base::store::versioned::Versioned;
use handoff_base::{Environment, Timestamp, text};
use handoff_session::call::CallKind;
use handoff_session::record::Record;
use handoff_session::record::corrections::{CAUSE_UNITS, Correction};
use handoff_session::record::exchange::Step;
use handoff_session::{Session, list};
use handoff_shell::diagnosis;
use handoff_shell::invocation::Invocation;
use handoff_shell::steps::{ShellStep, working_steps};
use serde::{Deserialize, Serialize};

use crate::sessions::{self, Scope, SessionInfo};

/// Only this many of a repository's latest sessions are looked at.
const MAX_SESSIONS: usize = 200;
const MAX_PASSED: usize = 100;
const HASHES: Memo<Hashes> = Memo::new("dead_ends");

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct CommandLog {
    /// The session's last shell call was made at this time.
    at: Timestamp,
    corrections: Vec<Correction>,
    /// Each is a hash of an action and of why it failed. They are sorted.
    failures: Vec<u64>,
    /// These are the hashes of the forms of commands that worked, the latest last.
    passed: Vec<u64>,
}

impl Versioned for CommandLog {
    const VERSION: u32 = 1;
}

impl CommandLog {
    /// Returns this log with what `record` has added since it was saved.
    fn updated(&self, record: &Record) -> Self {
        let mut passed = self.passed.clone();
        let mut at = self.at;
        for step in record.conversation.exchanges.iter().flat_map(|exchange| &exchange.steps) {
            let Step::Call(call) = step else { continue };
            if call.kind != CallKind::Shell || call.at < self.at {
                continue;
            }
            at = call.at;
            let has_passed = call.error.is_none() && !call.is_unfinished;
            for step in working_steps(&call.input).iter().filter(|step| step.setting.decides_exit) {
                let form = form_hash(step);
                passed.retain(|known| *known != form);
                passed.extend(has_passed.then_some(form));
            }
        }
        passed.drain(..passed.len().saturating_sub(MAX_PASSED));
        let corrections = record.corrections.own().to_vec();
        let mut failures = self.failures.clone();
        for failure in &record.commands.failures {
            let Some(cause) = diagnosis::main_cause(&failure.error) else { continue };
            let cause = text::clip(cause, CAUSE_UNITS);
            failures
                .extend(working_steps(&failure.command).iter().map(|it| failure_hash(it, &cause)));
        }
        failures.extend(corrections.iter().filter_map(correction_hash));
        failures.sort_unstable();
        failures.dedup();
        Self { at, corrections, failures, passed }
    }
}

/// The cache holds a `CommandLog` in this form, with no text and no command left to parse.
#[derive(Serialize, Deserialize)]
struct Hashes {
    at: Timestamp,
    /// Each has its index in the log, the hash of its failure, and that of the form that failed.
    corrections: Vec<(usize, u64, Option<u64>)>,
    failures: Vec<u64>,
    passed: Vec<u64>,
}

impl Hashes {
    fn of(CommandLog { at, corrections, failures, passed }: CommandLog) -> Self {
        let form = |command: &str| working_steps(command).last().map(form_hash);
        let corrections = corrections.iter().enumerate().filter_map(|(index, correction)| {
            // Where only the folder differed, a form that passes says nothing.
            let failed =
                form(&correction.failed).filter(|it| Some(*it) != form(&correction.worked));
            Some((index, correction_hash(correction)?, failed))
        });
        Self { at, corrections: corrections.collect(), failures, passed }
    }
}

/// Brings a session's file up to date with its record.
pub fn note(session: &Session<'_>, record: &Record) -> Result<()> {
    if record.commands.calls == 0 {
        return Ok(());
    }
    let path = session.dead_ends_file();
    let old: CommandLog = versioned::load(session.env, &path)?.unwrap_or_default();
    let new = old.updated(record);
    if new != old {
        versioned::save(&path, &new)?;
        list::changed::mark(session.env, &session.id);
    }
    Ok(())
}

/// Returns the dead ends of `project` and its other worktrees, the most frequent first.
pub fn repeated(env: &Environment, project: &Path) -> Vec<Correction> {
    let mut sessions = sessions::list(env, project, Scope::Repository);
    sessions.truncate(MAX_SESSIONS);
    let load = |info: &SessionInfo| -> Result<CommandLog> {
        let session = info.open(env).context("the session is gone")?;
        Ok(versioned::load(env, &session.dead_ends_file())?.unwrap_or_default())
    };
    let hashes = HASHES.get_or_compute(
        env,
        &sessions,
        |info| (&info.id, info.stamp),
        |info| load(info).map(|log| Hashes::of(log).into()),
    );
    let all = sessions.iter().zip(hashes).filter_map(|(info, hashes)| Some((info, hashes.ok()?)));
    let found = find_repeated(all.collect()).into_iter();
    found.filter_map(|(info, index)| load(info).ok()?.corrections.into_iter().nth(index)).collect()
}

/// Returns the session and the index of each correction whose failure several sessions have met
/// since that form of the command last passed, the most frequent first.
fn find_repeated<S: Copy>(mut all: Vec<(S, Hashes)>) -> Vec<(S, usize)> {
    all.sort_by_key(|(_, hashes)| Reverse(hashes.at));
    let mut found = Vec::new();
    let mut seen = HashSet::new();
    for (session, hashes) in &all {
        for (index, failure, form) in hashes.corrections.iter().rev() {
            let failing =
                || all.iter().filter(|(_, it)| it.failures.binary_search(failure).is_ok());
            if !seen.insert(failure) || failing().nth(1).is_none() {
                continue;
            }
            let passing =
                all.iter().find(|(_, it)| form.is_some_and(|form| it.passed.contains(&form)));
            let passed_at = passing.map_or(Timestamp::MIN, |(_, passing)| passing.at);
            let count = failing().filter(|(_, failed)| failed.at > passed_at).count();
            if count > 1 {
                found.push((count, *session, *index));
            }
        }
    }
    found.sort_by_key(|(count, ..)| Reverse(*count));
    found.into_iter().map(|(_, session, index)| (session, index)).collect()
}

fn correction_hash(correction: &Correction) -> Option<u64> {
    Some(failure_hash(working_steps(&correction.failed).last()?, &correction.cause))
}

/// Numbers are left out, since they are lines, ports and times.
fn failure_hash(step: &ShellStep, cause: &str) -> u64 {
    let cause = cause.replace(|character: char| character.is_ascii_digit(), "");
    text::fingerprint(format!("{}\n{cause}", Invocation::of(step).action))
}

/// Hashes how a command is written, whatever it is run on.
fn form_hash(step: &ShellStep) -> u64 {
    let Invocation { action, options, launch, targets, .. } = Invocation::of(step);
    let mut names: Vec<&str> = options.iter().map(|(name, _)| name.as_str()).collect();
    names.sort_unstable();
    let destination = if action == "git push" && !targets.is_empty() { "there" } else { "" };
    let parts =
        [&*step.environment().join(" "), &launch.join(" "), &action, &names.join(" "), destination];
    text::fingerprint(parts.join("\n"))
}

#[cfg(test)]
mod tests {
    use handoff_session::call::ToolCall;

    use super::*;

    fn session(at: Timestamp, calls: &[(&str, Option<&str>)]) -> (Timestamp, Hashes) {
        let mut record = Record::default();
        for (command, error) in calls {
            let call = ToolCall {
                tool: "Bash".to_owned(),
                input: (*command).to_owned(),
                error: error.map(str::to_owned),
                ..ToolCall::default()
            };
            record.note_call(&call, CallKind::Shell, at);
        }
        (at, Hashes::of(CommandLog::default().updated(&record)))
    }

    fn fails_then_works(at: Timestamp) -> (Timestamp, Hashes) {
        let failed = format!("gh pr diff {at} --stat");
        let worked = format!("gh pr diff {at} --name-only");
        session(at, &[(&failed, Some("Exit code 1\nunknown flag: --stat")), (&worked, None)])
    }

    #[test]
    fn a_failure_is_a_dead_end_once_a_second_session_meets_it() {
        assert_eq!(find_repeated(vec![fails_then_works(7)]), []);
        assert_eq!(find_repeated(vec![fails_then_works(7), fails_then_works(12)]), [(12, 0)]);
    }

    #[test]
    fn a_dead_end_is_over_only_when_the_same_form_is_seen_to_pass() {
        for (at, command, stays) in [
            (13, "gh pr diff 13 --stat", false),
            (13, "gh pr diff 13 --stat | head -3", true),
            (13, "gh pr diff 13", true),
            (1, "gh pr diff 1 --stat", true),
        ] {
            let all =
                vec![fails_then_works(7), fails_then_works(12), session(at, &[(command, None)])];
            assert_eq!(!find_repeated(all).is_empty(), stays, "{command}");
        }
    }
}
