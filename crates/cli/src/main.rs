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

use anyhow::{Result, bail};
use clap::Parser;
use handoff_core::Environment;
use handoff_core::internal::board::Question;

use crate::context::Context;

/// Under the timeout in `hooks/hooks.json`.
const SLASH_TIME_LIMIT: Duration = Duration::from_secs(18);

fn main() -> ExitCode {
    // Before the parser, whose exit code 2 would block the prompt.
    if std::env::args_os().nth(1).is_some_and(|subcommand| subcommand == "slash") {
        handoff_hooks::serve("UserPromptExpansion", SLASH_TIME_LIMIT, commands::slash::reply);
        return ExitCode::SUCCESS;
    }
    match run(std::env::args_os().collect()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            _ = writeln!(anstream::stderr(), "{} {error:#}", style::bad("handoff:"));
            ExitCode::FAILURE
        }
    }
}

/// A question stops a command before it has changed anything, so the answer is given by running it again.
fn run(mut words: Vec<OsString>) -> Result<()> {
    let command = args::Args::parse_from(&words).command;
    let env = Environment::from_process()?;
    let context = Context::new(&env)?;
    let Err(error) = commands::run(command, &context, &mut anstream::stdout()) else {
        return Ok(());
    };
    let Some(question) = error.downcast_ref::<Question>() else { return Err(error) };
    let choice = if ask::is_possible() { ask::choose(question, context.language)? } else { None };
    let Some(choice) = choice else {
        let verbs = words.iter().skip(1).take(if words[1] == "task" { 2 } else { 1 });
        let command: String = verbs.map(|verb| format!(" {}", verb.display())).collect();
        bail!(
            "{question}\n{}",
            ask::how_to_answer(&format!("handoff{command} …"), context.language)
        );
    };
    let end_of_flags = words.iter().position(|word| word == "--").unwrap_or(words.len());
    words.splice(end_of_flags..end_of_flags, choice.arguments.iter().map(OsString::from));
    run(words)
}

/// A reader such as `head` has seen enough.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<std::io::Error>()
        .is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
}
