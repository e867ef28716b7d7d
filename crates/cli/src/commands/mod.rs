//! Runs a parsed command, and prints its result as text or JSON. Each verb has its own file.

mod allow;
mod audit;
pub mod claude_mod;
pub mod config;
mod demo;
mod mcp;
mod memory;
mod notes;
mod purge;
mod report;
mod resume;
mod rules;
pub mod sandboxed;
mod save;
pub mod search;
mod sessions;
pub mod slash;
pub mod status;
mod task;
mod tidy;
mod to;
mod why;

use std::io::Write;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::CommandFactory;
use handoff_base::store::problems;
use handoff_core::rules::reader;
use handoff_core::writer;
use serde::Serialize;
use serde_json::Value;

use crate::args::{Args, Command};
use crate::context::Context;
use crate::install;

/// A command reads a transcript that the hooks have not caught up on until this time.
fn reading_deadline() -> Instant {
    Instant::now() + Duration::from_secs(8)
}

pub fn run(command: Command, context: &Context<'_>, out: &mut dyn Write) -> Result<()> {
    let env = context.env;
    match command {
        Command::Demo { zh } => demo::run(context, zh, out),
        Command::Status { json } => status::run(context, json, out),
        Command::Config(arguments) => config::run(context, &arguments, out),
        Command::Mode { mode } => config::mode(context, mode.as_deref(), out),
        Command::Save(arguments) => save::run(context, &arguments, out),
        Command::Sessions(arguments) => sessions::run(context, &arguments, out),
        Command::Resume(arguments) => resume::run(context, &arguments, out),
        Command::To(arguments) => to::run(context, &arguments, out),
        Command::Board { all, json } => task::board(context, all, json, out),
        Command::Task(command) => task::run(context, *command, out),
        Command::Plans(arguments) => task::plans(context, &arguments, out),
        Command::Search(arguments) => search::search(context, &arguments, out),
        Command::Show(arguments) => search::show(context, &arguments, out),
        Command::Why { target, json } => why::run(context, &target, json, out),
        Command::Notes(arguments) => notes::run(context, &arguments, out),
        Command::Rules(arguments) => rules::run(context, &arguments, out),
        Command::Memory(command) => {
            memory::run(context, command, out).inspect(|()| tidy::after_removal(env))
        }
        Command::Writer { session } => {
            writer::run(env, &session).inspect_err(|error| _ = problems::log(env, error))
        }
        Command::Reader { session } => {
            reader::run(env, &session).inspect_err(|error| _ = problems::log(env, error))
        }
        Command::Finish { session } => sandboxed::finish(env, &session, out),
        Command::Tidy => tidy::run(env),
        Command::FirstStart { session } => install::first_start(context, &session)
            .inspect_err(|error| _ = problems::log(env, error)),
        Command::Audit(arguments) => audit::run(context, &arguments, out),
        Command::Report(arguments) => report::run(context, &arguments, out),
        Command::Mcp { project } => mcp::run(context, project.as_deref()),
        Command::Purge(arguments) => purge::run(context, &arguments, out),
        Command::Allow { values } => allow::run(context, &values, out),
        Command::Doctor { json, model } => install::doctor::run(context, json, model, out),
        Command::Setup(arguments) => install::setup(context, &arguments, out),
        Command::Install => install::install(context, out),
        Command::Uninstall { purge } => install::uninstall(context, purge, out),
        Command::Completions { shell } => {
            // The generator panics when it cannot write.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Args::command(), "handoff", &mut script);
            Ok(out.write_all(&script)?)
        }
    }
}

/// Runs a command, and returns what it prints.
fn capture(command: Command, context: &Context<'_>) -> Result<String> {
    let mut printed = Vec::new();
    run(command, context, &mut printed)?;
    Ok(String::from_utf8_lossy(&printed).trim_end().to_owned())
}

/// Prints either `result` as JSON, or `text`.
fn print(result: &impl Serialize, text: &str, is_json: bool, out: &mut dyn Write) -> Result<()> {
    let text = if is_json { &serde_json::to_string_pretty(result)? } else { text };
    Ok(writeln!(out, "{text}")?)
}

/// Does the same as `print`, but the JSON also has the text, as its last field.
fn print_with_text(
    result: &impl Serialize,
    text: &str,
    is_json: bool,
    out: &mut dyn Write,
) -> Result<()> {
    let mut json = if is_json { serde_json::to_value(result)? } else { Value::Null };
    if let Some(fields) = json.as_object_mut() {
        fields.insert("text".to_owned(), text.into());
    }
    print(&json, text, is_json, out)
}
