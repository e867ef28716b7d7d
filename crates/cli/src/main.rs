//! The `handoff` command.

mod args;
mod commands;
mod context;
mod install;
mod style;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use handoff_core::Environment;

/// Under the timeout in `hooks/hooks.json`.
const SLASH_TIME_LIMIT: Duration = Duration::from_secs(18);

fn main() -> ExitCode {
    // Before the parser, whose exit code 2 would block the prompt.
    if std::env::args_os().nth(1).is_some_and(|subcommand| subcommand == "slash") {
        handoff_hooks::serve("UserPromptExpansion", SLASH_TIME_LIMIT, commands::slash::reply);
        return ExitCode::SUCCESS;
    }
    let command = args::Args::parse().command;
    let mut out = anstream::stdout();
    let outcome = Environment::from_process().and_then(|env| commands::run(command, &env, &mut out));
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            _ = writeln!(anstream::stderr(), "{} {error:#}", style::bad("handoff:"));
            ExitCode::FAILURE
        }
    }
}

/// A reader such as `head` has seen enough.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
}
