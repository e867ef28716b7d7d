//! SessionStart, other than after a compaction.

use std::path::Path;
use std::time::Instant;

use anyhow::Result;

use crate::Environment;
use crate::config::Config;
use crate::internal::host::claude::{Payload, Reply};
use crate::internal::resume::saved::StateFinder;
use crate::internal::resume::start;
use crate::internal::session::{Session, retention};
use crate::store::problems;

pub(super) fn reply(
    env: &Environment,
    payload: &Payload,
    config: &Config,
    project: &Path,
    deadline: Instant,
) -> Result<Reply> {
    let search = StateFinder { env, project, current: Some(payload.session()?), deadline };
    problems::or_log(env, retention::prune(env, config.retention_days, search.current));
    let document = match payload.source.as_deref() {
        Some("clear") => problems::or_log(
            env,
            start::after_clear(&search, config, || Session::open(env, payload, project)),
        )
        .flatten(),
        Some("startup") => None,
        // A resumed or forked session has its whole context.
        _ => return Ok(Reply::Nothing),
    };
    let text = document.map_or_else(|| start::brief(&search, config), Ok)?;
    Ok(if text.is_empty() { Reply::Nothing } else { Reply::SessionContext(text) })
}
