//! One file for each verb.

pub mod config;
mod demo;
mod memory;
mod purge;
mod resume;
mod save;
mod search;
pub mod slash;
mod status;

use std::io::Write;
use std::time::Duration;

use anyhow::Result;
use clap::CommandFactory;
use handoff_core::store::problems;
use handoff_core::{Environment, writer};

use crate::args::{Args, Command};
use crate::context::Context;
use crate::install;

/// How long a command reads a transcript that the hooks have not caught up on.
const READING_TIME: Duration = Duration::from_secs(8);

pub fn run(command: Command, env: &Environment, out: &mut dyn Write) -> Result<()> {
    let context = &Context::new(env)?;
    match command {
        Command::Demo { zh } => demo::run(context, zh, out),
        Command::Status { json } => status::run(context, json, out),
        Command::Config { first, value, project, json } => {
            config::run(context, config::Change::read(first.as_deref(), value.as_deref(), project)?, json, out)
        }
        Command::Mode { mode } => config::mode(context, mode.as_deref(), out),
        Command::Save { name } => save::run(context, &name.join(" "), out),
        Command::Resume { name, json } => resume::run(context, name.as_deref(), json, out),
        Command::Search(arguments) => search::search(context, &arguments, out),
        Command::Show { id, json } => search::show(context, &id, json, out),
        Command::Memory(command) => memory::run(context, command, out),
        Command::Writer { session } => writer::run(env, &session).inspect_err(|error| _ = problems::log(env, error)),
        Command::Purge { session, project } => purge::run(context, session.as_deref(), project, out),
        Command::Doctor { json } => install::doctor::run(context, json, out),
        Command::Setup => install::setup(context, out),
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
