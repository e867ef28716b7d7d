//! `handoff to` starts another agent with the state of the work.

use std::io::Write;
use std::process::Command;

use anyhow::{Context as _, Result};
use handoff_agents::destination::Destination;
use handoff_base::tr;
use handoff_core::handover::departure::Departure;

use super::reading_deadline;
use crate::args::agents::{Agent, To};
use crate::context::Context;

pub fn run(context: &Context<'_>, arguments: &To, out: &mut dyn Write) -> Result<()> {
    let destination = match arguments.agent {
        Agent::Claude => Destination::Claude,
        Agent::Codex => Destination::Codex,
        Agent::Gemini => Destination::Gemini,
        Agent::Opencode => Destination::OpenCode,
    };
    let board = context.board();
    let departure = Departure::prepare(&board, destination, reading_deadline())?;
    if arguments.print {
        return Ok(writeln!(out, "{}", departure.text())?);
    }
    let (mut agent, notice) = departure.begin(&arguments.flags)?;
    // The agent's own output may be meant for another program.
    _ = writeln!(crate::style::stderr(), "{notice}");
    let program = agent.get_program().to_string_lossy().into_owned();
    exec(&mut agent).with_context(|| {
        tr!(
            context.language,
            "cannot start `{program}`; check that it runs by itself",
            "无法启动 `{program}`；请检查它能否单独运行"
        )
    })
}

/// The agent gets the terminal, its signals and the exit code. This returns only with an error.
fn exec(agent: &mut Command) -> std::io::Result<()> {
    #[cfg(unix)]
    return Err(std::os::unix::process::CommandExt::exec(agent));
    #[cfg(not(unix))]
    std::process::exit(agent.status()?.code().unwrap_or(1))
}
