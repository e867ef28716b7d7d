//! Runs commands where the home folder may be read-only, as in Claude Code's sandbox.
//!
//! A command that only reads runs as usual. A harmless write is handed to the session's next hook,
//! which runs outside the sandbox. Any other write fails, and says what to allow.

use std::io::Write;

use anyhow::{Context as _, Result, bail};
use handoff_base::store::problems;
use handoff_base::{Environment, tr_error};
use handoff_board::active;
use handoff_board::active::TAKE_TASK;
use handoff_core::tasks::FINISH_SAVE;
use handoff_session::queued_commands::what_to_allow;
use handoff_session::{Session, queued_commands};

use super::{resume, save};
use crate::args::agents::To;
use crate::args::task::TaskCommand;
use crate::args::{self, Command, MemoryCommand, Save};
use crate::context::{Caller, Context, with_denied_reads};

/// This is what a command needs of the home folder.
#[derive(PartialEq)]
enum Need {
    Nothing,
    /// It destroys nothing and stays on this machine, so a hook may run it.
    HarmlessWrite,
    /// A hook then gives the session the rules that it takes over.
    Inheritance,
    Write,
}

fn need_of(command: &Command) -> Need {
    match command {
        // A hook would read any file that it is given.
        Command::Save(Save { notes: Some(_), .. }) => Need::Write,
        Command::Save(_)
        | Command::Memory(
            MemoryCommand::Remember(_)
            | MemoryCommand::Resolve { .. }
            | MemoryCommand::Archive { .. },
        ) => Need::HarmlessWrite,
        Command::Resume(_) => Need::Inheritance,
        Command::Rules(rules) if rules.action.as_ref().is_some_and(|it| it.is_change()) => {
            Need::Write
        }
        Command::Task(command) => match **command {
            TaskCommand::Checkpoint { github: Some(_), .. } => Need::Write,
            // The board is in the project, and hands the rest over by itself.
            _ => Need::Nothing,
        },
        Command::Config(args::Config { first: Some(_), .. })
        | Command::Notes(args::notes::Notes { change: Some(_), .. })
        | Command::To(To { print: false, .. })
        | Command::Mode { .. }
        | Command::Memory(_)
        | Command::Purge(_)
        | Command::Allow { .. }
        | Command::Setup(_)
        | Command::Install
        | Command::Uninstall { .. } => Need::Write,
        _ => Need::Nothing,
    }
}

/// Runs a command of the command line, in a sandbox or not.
pub fn run(command: Command, context: &Context<'_>, out: &mut dyn Write) -> Result<()> {
    let env = context.env;
    let need = need_of(&command);
    if need == Need::Nothing || env.read_only_folders().is_empty() {
        return super::run(command, context, out).map_err(|error| with_sandbox_advice(env, error));
    }
    // No hook would come for a session that was only read.
    let followed = context.current().filter(|session| !session.state.is_imported);
    match (need, command, followed) {
        (_, Command::Save(arguments), Some(session)) => {
            let notes = save::notes(env, &arguments)?;
            let words =
                ["save", "--note", &notes, "--", &arguments.name.join(" ")].map(str::to_owned);
            hand_over(context, session, &words, out)
        }
        // The document itself is in the project.
        (_, command @ Command::Save(_), None) => {
            super::run(command, context, out).map_err(|error| with_sandbox_advice(env, error))
        }
        (Need::Inheritance, Command::Resume(arguments), session) => {
            let resumed = resume::resumed(context, &arguments, &std::env::current_dir()?)?;
            if let Some((session, used)) = session.zip(resumed.used.as_ref()) {
                queued_commands::add(session, &["resume", "--", &used.name].map(str::to_owned))?;
            }
            super::print_with_text(&resumed, &resumed.text, arguments.json, out)
        }
        (Need::HarmlessWrite, _, Some(session)) => {
            let words = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
            hand_over(context, session, &words.collect::<Vec<_>>(), out)
        }
        _ => bail!(tr_error!(
            "nothing was changed, because {}",
            "没有做任何改动，因为{}",
            what_to_allow(env)
        )),
    }
}

fn hand_over(
    context: &Context<'_>,
    session: &Session<'_>,
    words: &[String],
    out: &mut dyn Write,
) -> Result<()> {
    queued_commands::add(session, words)?;
    let notice = context.language.pick(
        "This shell cannot write to the home folder, so auto-handoff's hook finishes this when the call ends, and reports the result. Do not run it again.",
        "当前 shell 不能写主目录，这一步会在本次调用结束后由 auto-handoff 的钩子完成并报告结果。不必重试。"
    );
    Ok(writeln!(out, "{notice}")?)
}

/// Carries out what was handed over. A hook runs this as `handoff finish`.
pub fn finish(env: &Environment, id: &str, out: &mut dyn Write) -> Result<()> {
    let env = with_denied_reads(env.clone().with_session(id).for_model())?;
    let context = Context::new(&env, Caller::Hook)?;
    let session = context.current().with_context(|| format!("there is no session {id}"))?;
    let finished = queued_commands::take_each(session, |words| {
        let mut printed = Vec::new();
        if let Err(error) = words.and_then(|words| carry_out(&context, words, &mut printed)) {
            problems::log(&env, &error);
            printed = format!("It failed: {error:#}\n").into_bytes();
        }
        if !printed.is_empty() {
            writeln!(out, "[AUTO-HANDOFF] The result of a command from the sandbox:")?;
        }
        Ok(out.write_all(&printed)?)
    });
    finished.inspect_err(|error| _ = problems::log(&env, error))
}

fn carry_out(context: &Context<'_>, words: Vec<String>, out: &mut dyn Write) -> Result<()> {
    let words = Vec::from_iter(words.iter().map(String::as_str));
    let command = match words[..] {
        [FINISH_SAVE, path, file_before] => {
            let notices = context.board().finish_save(path, file_before)?;
            return Ok(notices.iter().try_for_each(|notice| writeln!(out, "{notice}"))?);
        }
        [TAKE_TASK, path] => return active::take(context.env, &context.project, path),
        _ => args::parse(words)?,
    };
    match command {
        Command::Resume(arguments) => {
            resume::resumed(context, &arguments, &context.project).map(drop)
        }
        command if need_of(&command) == Need::HarmlessWrite => super::run(command, context, out),
        _ => bail!("a hook does not run this command; run it in your own terminal"),
    }
}

fn with_sandbox_advice(env: &Environment, error: anyhow::Error) -> anyhow::Error {
    let is_refused = |cause: &std::io::Error| {
        use std::io::ErrorKind::{PermissionDenied, ReadOnlyFilesystem};
        matches!(cause.kind(), ReadOnlyFilesystem | PermissionDenied)
    };
    let was_refused = error.chain().filter_map(|cause| cause.downcast_ref()).any(is_refused);
    if was_refused && !env.read_only_folders().is_empty() {
        return anyhow::anyhow!("{error:#}; {}", what_to_allow(env));
    }
    error
}
