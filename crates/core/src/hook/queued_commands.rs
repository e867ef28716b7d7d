//! Finishes the commands that the agent's sandbox kept from writing.

use std::time::Duration;

use handoff_agents::hook_input::Response;
use handoff_base::store::problems;
use handoff_base::{process, text};
use handoff_session::queued_commands;

use super::HookCall;

/// What is not done by then waits for the next hook.
const TIMEOUT: Duration = Duration::from_secs(2);
const MAX_ANSWER_UNITS: usize = 4_000;

/// The model gets what they print, beside the result of the call that ran them.
pub(super) fn finish(call: &HookCall<'_>) -> Response {
    let session = &call.session;
    if !queued_commands::are_waiting(session) {
        return Response::default();
    }
    let Some(mut command) = call.input.own_command() else { return Response::default() };
    command.args(["finish", &session.id]).current_dir(&session.state.project);
    let finished = problems::or_log(session.env, process::run(&mut command, b"", TIMEOUT));
    let printed = finished.map(|finished| finished.stdout).unwrap_or_default();
    Response::tell_model(text::head(printed.trim_end(), MAX_ANSWER_UNITS).to_owned())
}
