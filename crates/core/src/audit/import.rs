//! Making a past session searchable.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::Audit;
use crate::Environment;
use crate::config::Config;
use crate::internal::session::Session;
use crate::internal::{host, save};

/// Longer than any transcript takes.
const READING_TIME: Duration = Duration::from_secs(3_600);

/// Its layers go with its state, and not into its project. Returns false where we are turned off.
pub fn import(env: &Environment, config: &Config, audit: &Audit) -> Result<bool> {
    if !config.is_on_in(&audit.project) {
        return Ok(false);
    }
    let transcript =
        std::path::absolute(&audit.transcript).context("the current folder is gone")?;
    let agent = host::of_transcript(&transcript).agent();
    let mut session =
        Session::of_transcript(env, agent, &audit.session, &audit.project, &transcript)?;
    let saved = save::save_for_good(&mut session, config, Instant::now() + READING_TIME)?;
    saved.written?;
    // Search gives a line of Layer 2 the time of its file.
    let last = saved.record.conversation.messages().next_back();
    let ended = last.and_then(|last| chrono::DateTime::from_timestamp(last.at, 0));
    if let Some(ended) = ended.filter(|_| session.state.is_imported) {
        for layer in session.state.layers.files() {
            let file = std::fs::File::options().write(true).open(layer);
            file.and_then(|file| file.set_modified(ended.into()))
                .context("cannot set the time of its layers")?;
        }
    }
    Ok(true)
}
