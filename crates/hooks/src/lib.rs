//! This crate does what every hook does around its event: it reads the input, keeps to a deadline,
//! and exits 0.

mod codex;
mod input;
pub mod programs;
mod watchdog;

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use handoff_agents::claude::{Payload, Reply};
use handoff_base::Environment;
use handoff_base::store::problems;
use handoff_core::hook::Hook;
use handoff_core::{hook, status_line};

fn run(hook: Hook) {
    handoff_base::cache::reuse_connections();
    serve(hook.name(), hook.time_limit(), |env, payload| hook::run_for_claude(env, hook, payload));
}

/// Prints what `reply` answers to the payload on standard input. `event` names the hook in the log.
pub fn serve(
    event: &'static str,
    limit: Duration,
    reply: impl FnOnce(&Environment, &Payload) -> Result<Reply>,
) {
    serve_in(Environment::from_process(), event, limit, reply);
}

fn serve_in(
    env: Result<Environment>,
    event: &'static str,
    limit: Duration,
    reply: impl FnOnce(&Environment, &Payload) -> Result<Reply>,
) {
    with_guards(env, event, limit, |env, input| {
        let reply = input.and_then(|(payload, _)| reply(env, &payload));
        report(env, event, reply).and_then(Reply::into_stdout)
    });
}

/// Prints the status line. `previous` is the command of the one that the user already had, whose
/// output comes first.
fn run_status_line(previous: Option<&str>) {
    let event = Hook::StatusLine.name();
    let limit = Hook::StatusLine.time_limit()
        + status_line::PREVIOUS_COMMAND_TIMEOUT * u32::from(previous.is_some());
    with_guards(Environment::from_process(), event, limit, |env, input| {
        let (payload, bytes) = report(env, event, input)?;
        let broken = || Reply::Plain("auto-handoff: run `handoff doctor`".to_owned());
        let reply = report(env, event, status_line::run(env, &payload)).unwrap_or_else(broken);
        // Ours runs first, so that the hooks learn the window even if this run is cut short.
        let theirs = previous
            .and_then(|command| report(env, event, status_line::theirs(env, command, &bytes)));
        let lines: Vec<String> =
            theirs.into_iter().chain(reply.into_stdout()).filter(|line| !line.is_empty()).collect();
        Some(lines.join("\n"))
    });
}

/// Runs `answer` so that neither a panic nor a hang can fail the agent's hook.
fn with_guards(
    env: Result<Environment>,
    event: &'static str,
    limit: Duration,
    answer: impl FnOnce(&Environment, Result<(Payload, Vec<u8>)>) -> Option<String>,
) {
    let Ok(env) = env.map(Arc::new) else { return };
    let for_panic = Arc::clone(&env);
    std::panic::set_hook(Box::new(move |panic| give_up(&for_panic, event, &panic.to_string())));
    let for_watchdog = Arc::clone(&env);
    let progress = watchdog::start(limit, move |cause| give_up(&for_watchdog, event, cause));
    let bytes = input::read(|bytes| progress.reach(bytes));
    // Decoding megabytes takes a while on a busy machine, and must not be taken for a silent pipe.
    progress.finish();
    let input = bytes.and_then(|bytes| Ok((input::decode(&bytes)?, bytes)));
    if let Some(output) = answer(&env, input) {
        // If Claude Code has stopped listening, there is nobody to tell.
        _ = std::io::stdout().write_all(format!("{output}\n").as_bytes());
    }
}

fn give_up(env: &Environment, event: &'static str, cause: &str) -> ! {
    report::<()>(env, event, Err(anyhow!("{cause}")));
    std::process::exit(0)
}

/// Logs an error for `handoff doctor`, and returns `None` in its place.
fn report<T>(env: &Environment, event: &'static str, result: Result<T>) -> Option<T> {
    let error = match result {
        Ok(value) => return Some(value),
        Err(error) => error.context(event),
    };
    // With exit code 0 this goes to Claude Code's debug log, the one place left when our folder is
    // unwritable.
    if !problems::log(env, &error) {
        _ = writeln!(std::io::stderr(), "auto-handoff: {error:#}");
    }
    None
}
