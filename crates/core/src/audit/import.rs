//! Making a past session searchable.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::Audit;
use crate::Environment;
use crate::config::Config;
use crate::internal::save;
use crate::internal::session::Session;

/// Longer than any transcript takes.
const READING_TIME: Duration = Duration::from_secs(3_600);

/// Its layers go with its state, and not into its project. Returns false where we are turned off.
pub fn import(env: &Environment, config: &Config, audit: &Audit) -> Result<bool> {
    if !config.is_on_in(&audit.project) {
        return Ok(false);
    }
    let transcript =
        std::path::absolute(&audit.transcript).context("the current folder is gone")?;
    let mut session = Session::imported(env, &audit.session, &audit.project, &transcript)?;
    let saved = save::save_layers(&mut session, config, Instant::now() + READING_TIME)?;
    saved.written?;
    // Search gives a line of Layer 2 the time of its file.
    let ended = saved.record.conversation.messages.last().filter(|_| session.state.is_imported);
    if let Some(ended) = ended.and_then(|last| chrono::DateTime::from_timestamp(last.at, 0)) {
        let backdate =
            |file| std::fs::File::options().write(true).open(file)?.set_modified(ended.into());
        session
            .state
            .layers
            .files()
            .iter()
            .try_for_each(backdate)
            .context("cannot set the time of its layers")?;
    }
    Ok(true)
}
