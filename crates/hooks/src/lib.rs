//! What every hook binary does around its event: read the input, keep to a deadline, and exit 0.

mod input;

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use handoff_core::Environment;
use handoff_core::internal::hook;
pub use handoff_core::internal::hook::Hook;
use handoff_core::internal::host::claude::{Payload, Reply};
use handoff_core::store::problems;

/// Claude Code writes the input at once. A pipe that is silent for so long will stay so.
const INPUT_PATIENCE: Duration = Duration::from_secs(1);

#[derive(Default)]
struct Input {
    has_advanced: AtomicBool,
    is_complete: AtomicBool,
}

pub fn run(hook: Hook) {
    serve(hook.name(), hook.time_limit(), |env, payload| hook.run(env, payload));
}

/// `event` is its name in the log.
pub fn serve(
    event: &'static str,
    limit: Duration,
    reply: impl FnOnce(&Environment, &Payload) -> Result<Reply>,
) {
    with_guards(event, limit, |env, input| {
        let reply = input.and_then(|(payload, _)| reply(env, &payload));
        report(env, event, reply).and_then(Reply::into_stdout)
    });
}

/// `previous` is the command of the status line that the user already had. Its output comes first.
pub fn run_status_line(previous: Option<String>) {
    let (hook, event) = (Hook::StatusLine, Hook::StatusLine.name());
    with_guards(event, hook.time_limit(), |env, input| {
        let (payload, bytes) = report(env, event, input)?;
        let theirs = previous.and_then(|command| {
            report(env, event, hook::status_line::theirs(env, &command, &bytes))
        });
        let broken = || Reply::Plain("auto-handoff: run `handoff doctor`".to_owned());
        let ours = report(env, event, hook.run(env, &payload)).unwrap_or_else(broken).into_stdout();
        Some(
            theirs
                .into_iter()
                .chain(ours)
                .filter(|line| !line.is_empty())
                .collect::<Vec<_>>()
                .join("\n"),
        )
    });
}

fn with_guards(
    event: &'static str,
    limit: Duration,
    answer: impl FnOnce(&Environment, Result<(Payload, Vec<u8>)>) -> Option<String>,
) {
    let Ok(env) = Environment::from_process().map(Arc::new) else { return };
    let for_panic = Arc::clone(&env);
    std::panic::set_hook(Box::new(move |panic| give_up(&for_panic, event, &panic.to_string())));
    let watched = start_watchdog(Arc::clone(&env), event, limit);
    let input = input::read(|| watched.has_advanced.store(true, Ordering::Relaxed));
    watched.is_complete.store(true, Ordering::Relaxed);
    if let Some(output) = answer(&env, input) {
        // If Claude Code has stopped listening, there is nobody to tell.
        _ = std::io::stdout().write_all(format!("{output}\n").as_bytes());
    }
}

/// Ends the process when it is late, be it stuck on a pipe, a lock or a dead network drive.
fn start_watchdog(env: Arc<Environment>, event: &'static str, limit: Duration) -> Arc<Input> {
    let (input, deadline) = (Arc::new(Input::default()), Instant::now() + limit);
    let shared = Arc::clone(&input);
    let watch = move || {
        while let Some(left) = deadline.checked_duration_since(Instant::now()) {
            std::thread::sleep(left.min(INPUT_PATIENCE));
            // On a busy machine, megabytes take longer than that, and are still coming.
            if !shared.is_complete.load(Ordering::Relaxed)
                && !shared.has_advanced.swap(false, Ordering::Relaxed)
            {
                give_up(&env, event, "no complete input came, and none for a second");
            }
        }
        give_up(&env, event, &format!("gave up after {limit:?}"));
    };
    _ = std::thread::Builder::new().spawn(watch);
    input
}

fn give_up(env: &Environment, event: &'static str, cause: &str) -> ! {
    report::<()>(env, event, Err(anyhow!("{cause}")));
    std::process::exit(0)
}

fn report<T>(env: &Environment, event: &'static str, result: Result<T>) -> Option<T> {
    let error = match result {
        Ok(value) => return Some(value),
        Err(error) => error.context(event),
    };
    // With exit code 0 this goes to Claude Code's debug log, the one place left when our folder is unwritable.
    if !problems::log(env, &error) {
        _ = writeln!(std::io::stderr(), "auto-handoff: {error:#}");
    }
    None
}
