//! `handoff tidy` finishes in the background what a start or a command has no time for.

use std::process::Command;

use anyhow::Result;
use handoff_base::store::problems;
use handoff_base::{Environment, process};
use handoff_core::cleanup;
use handoff_search::index;

pub fn run(env: &Environment) -> Result<()> {
    cleanup::finish(env).inspect_err(|error| _ = problems::log(env, error))
}

pub fn start(env: &Environment) {
    let detach = || {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("tidy");
        process::detach(command)
    };
    problems::or_log(env, detach());
}

/// A large index takes seconds to drop the last traces of what was removed from it.
pub fn after_removal(env: &Environment) {
    if index::needs_merging(env) && env.read_only_folders().is_empty() {
        start(env);
    }
}
