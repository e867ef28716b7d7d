//! This module serves Codex's hooks. Codex names the event only in its payload.

use std::path::PathBuf;

use handoff_agents::claude::Reply;
use handoff_agents::codex::{TIME_LIMIT, hooks_file};
use handoff_base::{Environment, store};
use handoff_core::hook;

/// Serves the hooks that `handoff setup codex` adds.
pub fn serve(is_uncapped: bool) {
    let env = Environment::from_process().map(|env| {
        let mut env = env.for_other_agent();
        env.config_dir = installed_in().unwrap_or(env.config_dir);
        env
    });
    crate::serve_in(env, "Codex", TIME_LIMIT, |env, payload| {
        hook::run_for_codex(env, payload, is_uncapped)
    });
}

/// Codex can also install our plugin for Claude Code, and then drops each hook's arguments.
pub fn serve_as_plugin() {
    let env = Environment::from_process().map(Environment::for_other_agent);
    crate::serve_in(env, "Codex", TIME_LIMIT, |env, payload| {
        let own_hooks = store::read_text_lossy(&hooks_file(env))?.unwrap_or_default();
        if own_hooks.contains(crate::programs::HOOK_PROGRAM) {
            return Ok(Reply::Nothing);
        }
        hook::run_for_codex(env, payload, false)
    });
}

/// Codex runs hooks with the variables of whichever terminal started it first, so the program's own
/// place says which config folder is meant.
fn installed_in() -> Option<PathBuf> {
    let program = PathBuf::from(std::env::args_os().next()?);
    let folder = program.parent().filter(|folder| folder.ends_with("auto-handoff/bin"))?;
    folder.ancestors().nth(2).map(PathBuf::from)
}
