//! Commands that failed for the same reason in more than one session of a repository.
//!
//! Each session keeps its own small file, so purging a session takes its part away.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use handoff_base::project::Repository;
use handoff_base::store::versioned;
use handoff_base::store::versioned::Versioned;
use handoff_base::{Timestamp, git, text};
use handoff_session::Session;
use handoff_session::call::CallKind;
use handoff_session::record::Record;
use handoff_session::record::corrections::{CAUSE_UNITS, Correction};
use handoff_session::record::exchange::Step as Deed;
use handoff_shell::diagnosis;
use handoff_shell::invocation::Invocation;
use handoff_shell::steps::{Step, working_steps};
use serde::{Deserialize, Serialize};

/// Of a repository's sessions, so many of the latest are looked at.
const MAX_SESSIONS: usize = 200;
const MAX_PASSED: usize = 100;

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Lessons {
    /// When it last did anything that is noted here.
    at: Timestamp,
    corrections: Vec<Correction>,
    /// Each is a hash of an action and of why it failed.
    failures: Vec<u64>,
    /// Hashes of the forms that worked, the latest last.
    passed: Vec<u64>,
}

impl Versioned for Lessons {
    const VERSION: u32 = 1;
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

/// The most frequent first. `sessions` are of any project, the most recently used first.
pub fn repeated(sessions: &[Session<'_>], project: &Path) -> Vec<Repeated> {
    let load =
        |session: &Session<'_>| versioned::load::<Lessons>(session.env, &path(session)).ok()?;
    let mut all: Vec<Lessons> =
        of_repository(sessions, project).take(MAX_SESSIONS).filter_map(load).collect();
    all.sort_by_key(|lessons| std::cmp::Reverse(lessons.at));
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    for correction in all.iter().flat_map(|lessons| lessons.corrections.iter().rev()) {
        let Some(failure) = failure_in(correction).filter(|it| seen.insert(*it)) else { continue };
        let form = |command: &str| working_steps(command).last().map(form_of);
        // Where only the folder differed, a form that passes says nothing.
        let failed =
            form(&correction.failed).filter(|failed| Some(*failed) != form(&correction.worked));
        let passing = all.iter().find(|it| failed.is_some_and(|form| it.passed.contains(&form)));
        let since_passing =
            all.iter().filter(|it| passing.is_none_or(|passing| it.at > passing.at));
        let failing = since_passing.filter(|lessons| lessons.failures.contains(&failure));
        let sessions = failing.count();
        found.extend((sessions > 1).then(|| Repeated { correction: correction.clone(), sessions }));
    }
    found.sort_by_key(|repeated| std::cmp::Reverse(repeated.sessions));
    found
}

/// Those of `project` and of its other worktrees.
pub fn of_repository<'s, 'e>(
    sessions: &'s [Session<'e>],
    project: &Path,
) -> impl Iterator<Item = &'s Session<'e>> + use<'s, 'e> {
    let checkout = |folder: &Path| git::main_checkout(folder).unwrap_or_else(|| folder.to_owned());
    let ours = checkout(project);
    let folders: HashSet<&PathBuf> =
        sessions.iter().map(|session| &session.state.project).collect();
    let is_home = sessions.first().is_some_and(|session| session.env.home == ours);
    let is_ours = |folder: &&PathBuf| *folder == project || (!is_home && checkout(folder) == ours);
    let folders: HashSet<&PathBuf> = folders.into_iter().filter(is_ours).collect();
    let repository = Repository::at(project);
    let here = sessions.iter().filter(move |session| folders.contains(&session.state.project));
    here.filter(move |session| session.worked_in(&repository))
}

fn failure_in(correction: &Correction) -> Option<u64> {
    Some(failure_of(working_steps(&correction.failed).last()?, &correction.cause))
}

/// Numbers are left out, since they are lines, ports and times.
fn failure_of(step: &Step, cause: &str) -> u64 {
    let cause = cause.replace(|character: char| character.is_ascii_digit(), "");
    text::fingerprint(format!("{}\n{cause}", Invocation::of(step).action))
}

/// How a command is written, whatever it is run on.
fn form_of(step: &Step) -> u64 {
    let Invocation { action, options, launch, targets, .. } = Invocation::of(step);
    let mut names: Vec<&str> = options.iter().map(|(name, _)| name.as_str()).collect();
    names.sort_unstable();
    let destination = if action == "git push" && !targets.is_empty() { "there" } else { "" };
    let parts =
        [&*step.environment().join(" "), &launch.join(" "), &action, &names.join(" "), destination];
    text::fingerprint(parts.join("\n"))
}

fn path(session: &Session<'_>) -> PathBuf {
    session.folder.join("dead-ends.json")
}
