//! The `handoff` command.

mod args;
mod ask;
mod commands;
mod context;
mod install;
mod style;

use std::ffi::OsString;
use std::io::{ErrorKind, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::Parser;
use handoff_base::Environment;
use handoff_base::text::visible;
use handoff_session::Session;

use crate::context::Context;

/// Under the timeout in `hooks/hooks.json`.
const SLASH_TIME_LIMIT: Duration = Duration::from_secs(18);

const KEEPING_VERBS: [&str; 7] = ["remember", "edit", "resolve", "task", "notes", "rules", "save"];

/// An import spends a fifth of its time in the system's allocator, and a tenth in this one.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    // Before the parser, whose exit code 2 would block the prompt.
    if std::env::args_os().nth(1).is_some_and(|subcommand| subcommand == "slash") {
        handoff_hooks::serve("UserPromptExpansion", SLASH_TIME_LIMIT, commands::slash::reply);
        return ExitCode::SUCCESS;
    }
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            _ = writeln!(style::stderr(), "{} {error:#}", style::bad("handoff:"));
            ExitCode::FAILURE
        }
    }
}

fn run() -> Result<()> {
    let mut env = Environment::from_process()?;
    if env.is_in_agent() {
        env = context::with_denied_reads(env.for_model())?;
    }
    let command = parse(&arguments(&env)).command;
    let context = Context::on_command_line(&env)?;
    if !matches!(command, args::Command::Search(_) | args::Command::Memory(_)) {
        context.memory().finish_deletions();
    }
    commands::sandboxed::run(command, &context, &mut style::stdout())
}

/// Clap prints its own errors, which quote the argument at fault.
fn parse(words: &[OsString]) -> args::Args {
    args::Args::try_parse_from(words).unwrap_or_else(|error| {
        let shown = words.iter().map(|word| visible(&word.to_string_lossy()).into_owned());
        args::Args::try_parse_from(shown).err().unwrap_or(error).exit()
    })
}

/// What a model asks us to keep may repeat its session's private text.
fn arguments(env: &Environment) -> Vec<OsString> {
    let mut words = Vec::from_iter(std::env::args_os());
    let is_kept = words.get(1).is_some_and(|verb| KEEPING_VERBS.iter().any(|it| verb == it));
    let session =
        env.session_id().filter(|_| is_kept).and_then(|id| Session::find(env, id).ok()?);
    for (session, word) in session.iter().cycle().zip(words.iter_mut().skip(2)) {
        if let Some(text) = word.to_str() {
            *word = session.without_private(text).into();
        }
    }
    words
}

/// A reader such as `head` has seen enough.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<std::io::Error>()
        .is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
}
