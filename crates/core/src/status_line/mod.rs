//! The status line is told the true usage and window, and passes them on to the hooks.

pub mod bar;

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use handoff_agents::claude;
use handoff_agents::claude::{Hook, Payload, Reply};
use handoff_agents::hook_input::{Allowance, HookInput, Response};
use handoff_base::config::Config;
use handoff_base::store::problems;
use handoff_base::text::Language;
use handoff_base::{Environment, Timestamp, process};
use handoff_session::claude_mod::Span;
use handoff_session::{Session, State};

/// Claude Code itself sets no limit, and ends a status line only when it starts the next.
pub const PREVIOUS_COMMAND_TIMEOUT: Duration = Duration::from_secs(8);
const NEAR_LIMIT_PERCENT: f64 = 90.0;
const OTHER_AGENTS: [&str; 3] = ["codex", "gemini", "opencode"];

/// Answers as `hook::run_for_claude` would, for a program that links none of the other hooks.
pub fn run(env: &Environment, payload: &Payload) -> Result<Reply> {
    let input = claude::Input::new(env, Hook::StatusLine, payload);
    let Some((config, project)) = crate::hook::config_if_on(env, &input)? else {
        return Ok(Reply::Nothing);
    };
    Ok(input.reply(respond(env, &input, &config, &project)))
}

pub(super) fn respond(
    env: &Environment,
    input: &dyn HookInput,
    config: &Config,
    project: &Path,
) -> Response {
    let session = input.session_id().and_then(|id| Session::find(env, id));
    let (gauge, is_saved) = match problems::or_log(env, session).flatten() {
        Some(mut session) => {
            let measurement = input.measure(&session.state);
            let gauge = session.change(|state| {
                // A script of the user's own may run us, which their settings do not show.
                if let Some(claude_mod) = state.live_mod_mut() {
                    claude_mod.has_status_line = true;
                    claude_mod.bar = None;
                }
                measurement.apply(state, config.threshold)
            });
            (gauge, session.state.has_saved_layers())
        }
        None => {
            let mut state = State { project: project.to_owned(), ..State::default() };
            (input.measure(&state).apply(&mut state, config.threshold), false)
        }
    };
    let language = config.language(env);
    let mut line = bar::paint(bar::span(&gauge, is_saved, language, env));
    if let Some(hint) = limit_hint(env, input, language) {
        line += &format!(" · {}", bar::paint(hint));
    }
    Response::tell_user(line)
}

pub(crate) fn limit_hint(
    env: &Environment,
    input: &dyn HookInput,
    language: Language,
) -> Option<Span> {
    let allowance = nearly_used(input.allowances(), env.now)?;
    let is_installed = |program: &&str| process::is_on_path(env, program);
    let other = OTHER_AGENTS.into_iter().find(is_installed).unwrap_or(OTHER_AGENTS[0]);
    Some(bar::limit_hint(allowance, other, language, env))
}

/// Picks an allowance near its limit. A used-up one comes first, and then the later to reset.
fn nearly_used(allowances: Vec<Allowance>, now: Timestamp) -> Option<Allowance> {
    let near = allowances.into_iter().filter(|it| it.used_percent >= NEAR_LIMIT_PERCENT);
    near.filter(|it| it.resets_at > now).max_by_key(|it| (it.used_percent as u8, it.resets_at))
}

/// Runs the status line that the user had before ours with the same input, and returns its output.
pub fn theirs(env: &Environment, command: &str, input: &[u8]) -> Result<String> {
    let finished =
        process::run_tied(&mut process::shell(env, command), input, PREVIOUS_COMMAND_TIMEOUT)?;
    Ok(finished.stdout.trim_end_matches(['\r', '\n']).to_owned())
}
