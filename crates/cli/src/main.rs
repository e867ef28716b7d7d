//! The `handoff` command.

mod args;
mod ask;
mod commands;
mod context;
mod install;
mod style;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::Parser;
use handoff_core::Environment;

use crate::context::Context;

/// Under the timeout in `hooks/hooks.json`.
const SLASH_TIME_LIMIT: Duration = Duration::from_secs(18);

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
            _ = writeln!(anstream::stderr(), "{} {error:#}", style::bad("handoff:"));
            ExitCode::FAILURE
        }
    }
}

fn run() -> Result<()> {
    let command = args::Args::parse().command;
    let env = Environment::from_process()?;
    commands::sandboxed::run(command, &Context::on_command_line(&env)?, &mut anstream::stdout())
}

/// A reader such as `head` has seen enough.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<std::io::Error>()
        .is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
}
