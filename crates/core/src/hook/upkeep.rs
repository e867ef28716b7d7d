//! Moves and removes files, and indexes, once a session's start has its answer.

use std::path::Path;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use handoff_agents::hook_input::HookInput;
use handoff_base::config::Config;
use handoff_base::store::problems;
use handoff_base::{Environment, process};
use handoff_search::index;

use crate::cleanup;

const TIDY_TIMEOUT: Duration = Duration::from_millis(50);
/// This is spent on what a killed session left unindexed.
const INDEX_TIMEOUT: Duration = Duration::from_millis(100);
const TOTAL_TIMEOUT: Duration = Duration::from_millis(250);

/// The work runs on a thread that the hook's end cuts off, so neither a large session nor a drive
/// that hangs can hold up the answer. What is left to tidy then goes on in the background.
pub(super) fn run(env: &Environment, input: &dyn HookInput, config: &Config, project: &Path) {
    let Ok(id) = input.session_id() else { return };
    let (sender, tidied) = mpsc::channel();
    let work = {
        let env = env.clone().with_session(id);
        let config = config.clone();
        let project = project.to_owned();
        move || {
            let is_done = cleanup::tidy(&env, &config, &project, Instant::now() + TIDY_TIMEOUT);
            _ = sender.send(problems::or_log(&env, is_done).unwrap_or(true));
            index::in_hook(&env, env.session_id(), &project, INDEX_TIMEOUT);
        }
    };
    let deadline = Instant::now() + TOTAL_TIMEOUT;
    problems::or_log(env, std::thread::Builder::new().spawn(work).map_err(Into::into));
    let is_done = tidied.recv_timeout(TOTAL_TIMEOUT).unwrap_or(false);
    // The channel closes when the thread ends.
    _ = tidied.recv_timeout(deadline.saturating_duration_since(Instant::now()));
    if !is_done && let Some(mut command) = input.own_command() {
        command.arg("tidy");
        problems::or_log(env, process::detach(command));
    }
}
