//! Parses the command line of `handoff`, runs the command and turns its error into an exit code.

mod args;
mod ask;
mod commands;
mod context;
mod install;
mod progress;
mod style;

use std::ffi::OsString;
use std::io::{ErrorKind, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::Parser;
use handoff_base::Environment;
use handoff_base::text::{Language, set_error_language, visible};
use handoff_session::Session;

use crate::context::{Caller, Context};

/// This must stay under the timeouts in `hooks/hooks.json` and `hooks/mod/binary.ts`.
const SLASH_TIMEOUT: Duration = Duration::from_secs(18);

/// These subcommands store their arguments.
const STORING_VERBS: [&str; 7] = ["remember", "edit", "resolve", "task", "notes", "rules", "save"];

fn main() -> ExitCode {
    if handoff_hooks::programs::serve_if_named() {
        return ExitCode::SUCCESS;
    }
    // This comes before the parser, whose exit code 2 would block the prompt.
    let subcommand = std::env::args_os().nth(1).unwrap_or_default();
    if subcommand == "slash" {
        handoff_hooks::serve("UserPromptExpansion", SLASH_TIMEOUT, commands::slash::reply);
        return ExitCode::SUCCESS;
    }
    if subcommand == "mod" {
        handoff_hooks::serve("the mod", SLASH_TIMEOUT, commands::claude_mod::reply);
        return ExitCode::SUCCESS;
    }
    match run() {
        Err(error) if !is_closed_pipe(&error) => {
            _ = writeln!(style::stderr(), "{} {error:#}", style::bad("handoff:"));
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

fn run() -> Result<()> {
    let mut env = Environment::from_process()?;
    let language = context::language(&env);
    set_error_language(language);
    if env.is_in_agent() {
        env = context::with_denied_reads(env.for_model())?;
    }
    let words = arguments(&env);
    let command = parse(&words, language).command;
    // JSON may quote an error, and is the same in every language.
    if command.is_for_programs() || words.iter().any(|word| word == "--json") {
        set_error_language(Language::English);
    }
    let context = Context::new(&env, Caller::CommandLine)?;
    if !matches!(command, args::Command::Search(_) | args::Command::Memory(_)) {
        context.memory().finish_deletions();
    }
    commands::sandboxed::run(command, &context, &mut style::stdout())
}

/// Clap prints its own errors and quotes the argument at fault, so that must hold no terminal code.
fn parse(words: &[OsString], language: Language) -> args::Args {
    args::Args::try_parse_from(words).unwrap_or_else(|error| {
        let shown = words.iter().map(|word| visible(&word.to_string_lossy()).into_owned());
        args::Usage::new(error, shown, language).exit()
    })
}

/// Returns the arguments without the session's private text, which a model may repeat in them.
fn arguments(env: &Environment) -> Vec<OsString> {
    let mut words = Vec::from_iter(std::env::args_os());
    if words.get(1).is_some_and(|verb| STORING_VERBS.iter().any(|it| verb == it))
        && let Some(session) = env.session_id().and_then(|id| Session::find(env, id).ok()?)
    {
        for word in &mut words[2..] {
            if let Some(text) = word.to_str() {
                *word = session.without_private(text).into();
            }
        }
    }
    words
}

/// A reader such as `head` has seen enough.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let cause = error.downcast_ref::<std::io::Error>();
    cause.is_some_and(|cause| cause.kind() == ErrorKind::BrokenPipe)
}
