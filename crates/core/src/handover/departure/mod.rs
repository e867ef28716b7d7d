//! Implements `handoff to`, which makes the newest state of the work ready for another agent.

pub(super) mod wording;

use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result};
use handoff_agents::destination::Destination;
use handoff_base::config::Config;
use handoff_base::tr_error;
use handoff_board::active;
use handoff_board::commands::BoardCommands;
use handoff_session::trip;
use handoff_session::trip::{Owner, Trip};

use super::resume::BUDGET;
use super::saved::StateFinder;
use super::{OutputLimit, ResumeRequest, Resumed, brief, resume};
use crate::compose::{self, Size};

/// This much of an agent's cap is left for whatever else the hook has to say at that prompt.
const RESERVED_BYTES: usize = 400;

pub struct Departure<'a, 'b> {
    board: &'b BoardCommands<'a>,
    destination: Destination,
    deadline: Instant,
    /// This text goes into a file, so it can hold more of the conversation than the text that a
    /// hook delivers. It ends with the brief that a hook gives every session at its start.
    text: String,
}

impl<'a, 'b> Departure<'a, 'b> {
    pub fn prepare(
        board: &'b BoardCommands<'a>,
        destination: Destination,
        deadline: Instant,
    ) -> Result<Self> {
        let finder =
            StateFinder { env: board.env, project: board.project, current: None, deadline };
        let brief = brief::lasting_brief(&finder, board.language);
        let for_file = for_next_agent(board, BUDGET, OutputLimit::COMMAND.after(&brief), deadline)?;
        let text = format!("{}\n\n{brief}", for_file.text).trim_end().to_owned();
        Ok(Self { board, destination, deadline, text })
    }

    /// Returns all that the next model is told.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Stores the trip. Returns the command that starts the agent on it, and a line for the user.
    pub fn begin(self, flags: &[String]) -> Result<(Command, String)> {
        let BoardCommands { env, project, language, .. } = *self.board;
        Config::load(env)?.ensure_on_in(project)?;
        self.destination.ensure_installed(env)?;
        let resumed = self.for_hook()?;
        let (inheritance, session) = match resumed.inheritance {
            Some((inheritance, session)) => (Some(inheritance), session),
            None => (None, None),
        };
        let owner = session.as_deref().map_or(Owner::Project(project), Owner::Session);
        let task = resumed.task.as_ref().map(|it| active::file_of(project, &it.task));
        let trip = Trip { text: resumed.text, inheritance, task };
        let ticket = trip.store(env, owner, |mark| wording::file(mark, &self.text, language))?;
        let host = self.destination.host();
        trip::expect(env, host.agent(), project)?;
        let prompt =
            wording::prompt(&ticket.mark, &self.destination.reference(&ticket.file), language);
        let mut command = self.destination.command(env, flags, &prompt, &ticket.file);
        // Some agents take their working folder from `PWD`, which `current_dir` does not update.
        command.current_dir(project).env("PWD", project);
        let used = resumed.used.as_ref();
        Ok((command, wording::leaving(host.title(), used, env.now, language)))
    }

    /// Resumes with a text that is short enough for the next agent to take from a hook.
    fn for_hook(&self) -> Result<Resumed> {
        let cap = OutputLimit {
            bytes: self.destination.max_bytes() - RESERVED_BYTES,
            ..OutputLimit::HOOK
        };
        let mut budget = BUDGET;
        loop {
            let resumed = for_next_agent(self.board, budget, cap, self.deadline)?;
            match compose::shrunk(budget, &resumed.text, cap.bytes) {
                Some(smaller) => budget = smaller,
                None => return Ok(resumed),
            }
        }
    }
}

/// Returns what a plain `resume --local` gives, within `budget`.
fn for_next_agent(
    board: &BoardCommands<'_>,
    budget: Size,
    cap: OutputLimit,
    deadline: Instant,
) -> Result<Resumed> {
    let plain = ResumeRequest::new(board.project);
    let request = ResumeRequest { is_local: true, cap, next_agent_budget: Some(budget), ..plain };
    let outcome = resume(board, &request, None, deadline)?;
    outcome.into_result().ok().with_context(|| {
        tr_error!(
            "the board has a question; run `handoff resume` first",
            "看板有问题需要你回答；请先运行 `handoff resume`"
        )
    })
}
