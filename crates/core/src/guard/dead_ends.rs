//! Commands that failed for the same reason in more than one session of a repository.
//!
//! Each session keeps its own small file, so purging a session takes its part away.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use handoff_base::cache::{Memo, Stamp};
use handoff_base::store::versioned;
use handoff_base::store::versioned::Versioned;
use handoff_base::{Environment, Timestamp, text};
use handoff_session::call::CallKind;
use handoff_session::record::Record;
use handoff_session::record::corrections::{CAUSE_UNITS, Correction};
use handoff_session::record::exchange::Step as Deed;
use handoff_session::{Session, list};
use handoff_shell::diagnosis;
use handoff_shell::invocation::Invocation;
use handoff_shell::steps::{ShellStep, working_steps};
use serde::{Deserialize, Serialize};

use crate::sessions::{self, Scope, SessionInfo};

/// Of a repository's sessions, so many of the latest are looked at.
const MAX_SESSIONS: usize = 200;
const MAX_PASSED: usize = 100;
const FILE: &str = "dead-ends.json";
const HASHES: Memo<Hashes> = Memo::new("dead_ends");

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Lessons {
    /// When it last did anything that is noted here.
    at: Timestamp,
    corrections: Vec<Correction>,
    /// Each is a hash of an action and of why it failed. They are sorted.
    failures: Vec<u64>,
    /// Hashes of the forms that worked, the latest last.
    passed: Vec<u64>,
}

impl Versioned for Lessons {
    const VERSION: u32 = 1;
}

/// A session's lessons as the cache holds them, with no text and no command left to parse.
#[derive(Serialize, Deserialize)]
struct Hashes {
    at: Timestamp,
    /// Each has its index among the corrections, the hash of its failure, and that of the form that failed.
    corrections: Vec<(usize, u64, Option<u64>)>,
    failures: Vec<u64>,
    passed: Vec<u64>,
}

impl Hashes {
    fn of(lessons: Lessons) -> Self {
        let form = |command: &str| working_steps(command).last().map(form_of);
        let corrections =
            lessons.corrections.iter().enumerate().filter_map(|(index, correction)| {
                // Where only the folder differed, a form that passes says nothing.
                let failed = form(&correction.failed)
                    .filter(|failed| Some(*failed) != form(&correction.worked));
                Some((index, failure_in(correction)?, failed))
            });
        Self {
            at: lessons.at,
            corrections: corrections.collect(),
            failures: lessons.failures,
            passed: lessons.passed,
        }
    }
}

pub struct Repeated {
    pub correction: Correction,
    pub sessions: usize,
}

/// Brings a session's file up to date with its record.
pub fn note(session: &Session<'_>, record: &Record) -> Result<()> {
    if record.commands.calls == 0 {
        return Ok(());
    }
    let known: Lessons = versioned::load(session.env, &path(session))?.unwrap_or_default();
    let (mut passed, mut at) = (known.passed.clone(), known.at);
    let deeds = record.conversation.exchanges.iter().flat_map(|exchange| &exchange.steps);
    for deed in deeds {
        let Deed::Call(call) = deed else { continue };
        if call.kind != CallKind::Shell || call.at < known.at {
            continue;
        }
        at = call.at;
        let has_passed = call.error.is_none() && !call.is_unfinished;
        for step in working_steps(&call.input).iter().filter(|step| step.setting.decides_exit) {
            let form = form_of(step);
            passed.retain(|known| *known != form);
            passed.extend(has_passed.then_some(form));
        }
    }
    passed.drain(..passed.len().saturating_sub(MAX_PASSED));
    let corrections: Vec<Correction> = record.corrections.own().to_vec();
    let failures = record.commands.failures.iter().flat_map(|failure| {
        let cause = diagnosis::main_cause(&failure.error).map(|it| text::clip(it, CAUSE_UNITS));
        let steps = working_steps(&failure.command).into_iter();
        steps.filter_map(move |step| Some(failure_of(&step, cause.as_deref()?)))
    });
    let mut failures: Vec<u64> =
        failures.chain(corrections.iter().filter_map(failure_in)).collect();
    failures.extend(&known.failures);
    failures.sort_unstable();
    failures.dedup();
    let lessons = Lessons { at, corrections, failures, passed };
    if lessons == known { Ok(()) } else { versioned::save(&path(session), &lessons) }
}

/// Returns the dead ends of `project` and its other worktrees, the most frequent first.
pub fn repeated(env: &Environment, project: &Path) -> Vec<Repeated> {
    let mut sessions = sessions::list(env, project, Scope::Repository);
    sessions.truncate(MAX_SESSIONS);
    let file_of = |info: &SessionInfo| list::folder(env).join(&info.id).join(FILE);
    let load = |info: &SessionInfo| -> Result<Lessons> {
        Ok(versioned::load(env, &file_of(info))?.unwrap_or_default())
    };
    let hashes = HASHES.get_or_compute(
        env,
        &sessions,
        |info| (&info.id, Stamp::of_file(&file_of(info))),
        |info| load(info).map(Hashes::of),
    );
    let mut all: Vec<(&SessionInfo, Hashes)> = sessions
        .iter()
        .zip(hashes)
        .filter_map(|(info, hashes)| Some((info, hashes.ok()?)))
        .collect();
    all.sort_by_key(|(_, hashes)| Reverse(hashes.at));
    let mut found = Vec::new();
    let mut seen = HashSet::new();
    for (info, hashes) in &all {
        for (index, failure, form) in hashes.corrections.iter().rev() {
            if !seen.insert(failure) {
                continue;
            }
            let failing =
                || all.iter().filter(|(_, it)| it.failures.binary_search(failure).is_ok());
            if failing().nth(1).is_none() {
                continue;
            }
            let passing =
                all.iter().find(|(_, it)| form.is_some_and(|form| it.passed.contains(&form)));
            let passed_at = passing.map_or(Timestamp::MIN, |(_, passing)| passing.at);
            let sessions = failing().filter(|(_, failed)| failed.at > passed_at).count();
            if sessions > 1
                && let Some(correction) =
                    load(info).ok().and_then(|it| it.corrections.into_iter().nth(*index))
            {
                found.push(Repeated { correction, sessions });
            }
        }
    }
    found.sort_by_key(|repeated| Reverse(repeated.sessions));
    found
}

fn failure_in(correction: &Correction) -> Option<u64> {
    Some(failure_of(working_steps(&correction.failed).last()?, &correction.cause))
}

/// Numbers are left out, since they are lines, ports and times.
fn failure_of(step: &ShellStep, cause: &str) -> u64 {
    let cause = cause.replace(|character: char| character.is_ascii_digit(), "");
    text::fingerprint(format!("{}\n{cause}", Invocation::of(step).action))
}

/// How a command is written, whatever it is run on.
fn form_of(step: &ShellStep) -> u64 {
    let Invocation { action, options, launch, targets, .. } = Invocation::of(step);
    let mut names: Vec<&str> = options.iter().map(|(name, _)| name.as_str()).collect();
    names.sort_unstable();
    let destination = if action == "git push" && !targets.is_empty() { "there" } else { "" };
    let parts =
        [&*step.environment().join(" "), &launch.join(" "), &action, &names.join(" "), destination];
    text::fingerprint(parts.join("\n"))
}

fn path(session: &Session<'_>) -> PathBuf {
    session.folder.join(FILE)
}
