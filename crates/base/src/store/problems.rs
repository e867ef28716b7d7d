//! A hook cannot fail aloud, so it logs each `Problem` here. `handoff doctor` reads the log.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::redact::redact;
use crate::{Environment, Timestamp, text};

const ROTATE_AT_BYTES: u64 = 256 << 10;

#[derive(Debug, Serialize, Deserialize)]
pub struct Problem {
    pub ts: Timestamp,
    pub cause: String,
}

pub fn path(env: &Environment) -> PathBuf {
    env.data_dir().join("errors.log")
}

/// Returns whether the problem could be written down.
pub fn log(env: &Environment, error: &anyhow::Error) -> bool {
    let write = || -> Result<()> {
        let path = path(env);
        super::create_private_dir(&env.data_dir())?;
        if super::size(&path) > ROTATE_AT_BYTES {
            std::fs::rename(&path, path.with_extension("log.1"))?;
        }
        let cause = text::clip(&redact(&text::in_english(error)), 600);
        let line = serde_json::to_string(&Problem { ts: env.now, cause })? + "\n";
        super::lines::append(&path, |_| Ok(line.into_bytes())).map(drop)
    };
    write().is_ok()
}

/// Logs the error of a step whose failure must not stop the steps after it.
pub fn or_log<T>(env: &Environment, result: Result<T>) -> Option<T> {
    result.inspect_err(|error| _ = log(env, error)).ok()
}

/// Removes the problems that name a purged session, since a cause may name its files or quote it.
pub fn remove_those_naming(env: &Environment, id: &str) -> Result<()> {
    for file in [path(env), path(env).with_extension("log.1")] {
        let log = super::read_text_lossy(&file)?.unwrap_or_default();
        if log.contains(id) {
            let others = log.split_inclusive('\n').filter(|line| !line.contains(id));
            super::replace(&file, others.collect::<String>().as_bytes())?;
        }
    }
    Ok(())
}

/// Returns the problems of the last `seconds`, the oldest first.
pub fn recent(env: &Environment, seconds: i64) -> Result<Vec<Problem>> {
    let log = super::read_text_lossy(&path(env))?.unwrap_or_default();
    let problems = log.lines().filter_map(|line| serde_json::from_str::<Problem>(line).ok());
    Ok(problems.filter(|problem| env.is_recent(problem.ts, seconds)).collect())
}
