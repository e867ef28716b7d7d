//! Removes the files of a session that has lain unused.
//!
//! The conversation and the notes may exist nowhere else, since agents delete their transcripts. So
//! they go only if the user has set a limit. The layers are written from them, and go by default.

use std::time::Instant;

use anyhow::Result;
use handoff_agents::claude::settings;
use handoff_base::config::{Config, LAYER_DAYS};
use handoff_base::{Environment, Timestamp, store};
use handoff_session::Session;
use handoff_session::list::changed;

use super::{DAY_SECONDS, purge};
use crate::sessions;
use crate::sessions::Update;

/// These say after how many days without use something is removed. `None` means never.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Retention {
    pub layers: Option<u32>,
    pub sessions: Option<u32>,
}

impl Retention {
    pub fn of(env: &Environment, config: &Config) -> Self {
        match config.retention_days.or_else(|| settings::cleanup_days(env)) {
            None => Self { layers: Some(LAYER_DAYS), sessions: None },
            Some(0) => Self { layers: None, sessions: None },
            days => Self { layers: days, sessions: days },
        }
    }

    pub(crate) fn ends_layers(self, env: &Environment, last_used: Timestamp) -> bool {
        is_past(env, self.layers, last_used)
    }

    pub(crate) fn ends_session(self, env: &Environment, last_used: Timestamp) -> bool {
        is_past(env, self.sessions, last_used)
    }
}

fn is_past(env: &Environment, days: Option<u32>, last_used: Timestamp) -> bool {
    days.is_some_and(|days| env.now.saturating_sub(last_used) > i64::from(days) * DAY_SECONDS)
}

pub(super) fn apply(
    session: &mut Session<'_>,
    retention: Retention,
    deadline: Instant,
) -> Result<()> {
    let last_used = session.last_used();
    if retention.ends_session(session.env, last_used) {
        return purge::remove_session(session).map(drop);
    }
    if retention.ends_layers(session.env, last_used) && !session.state.layers.files().is_empty() {
        session.keeping_times(|session| remove_layers(session, deadline))?;
    }
    Ok(())
}

/// If the session was killed, Layer 3 may have a message that the record lacks. So the record takes
/// that in first.
fn remove_layers(session: &mut Session<'_>, deadline: Instant) -> Result<()> {
    let how = Update::until(deadline).required().with_spare();
    let updated = sessions::update(session, how, |open| {
        open.take_unconfirmed();
        Ok(())
    })?;
    if updated.record.is_incomplete {
        return Ok(());
    }
    store::remove(&session.prepared_restore())?;
    session.state.layers.files().iter().rev().try_for_each(|file| store::remove(file))?;
    changed::mark(session.env, &session.id);
    session.state.layers.stop_hiding()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_limit_of_the_users_ends_a_session() {
        let limit = |layers, sessions| Retention { layers, sessions };
        for (ours, theirs, expected) in [
            (None, "{}", limit(Some(90), None)),
            (None, r#"{"cleanupPeriodDays": 3650}"#, limit(Some(3650), Some(3650))),
            (None, r#"{"cleanupPeriodDays": 0}"#, limit(Some(90), None)),
            (None, r#"{"cleanupPeriodDays": 1e20}"#, limit(Some(u32::MAX), Some(u32::MAX))),
            (None, r#"{"cleanupPeriodDays": 3650,}"#, limit(None, None)),
            (None, r#"{"cleanupPeriodDays": "3650"}"#, limit(None, None)),
            (Some(7), r#"{"cleanupPeriodDays": 3650}"#, limit(Some(7), Some(7))),
            (Some(0), r#"{"cleanupPeriodDays": 5}"#, limit(None, None)),
        ] {
            let home = tempfile::tempdir().unwrap();
            let env = Environment::new(home.path().to_owned(), [], 0);
            store::create_private_dir(&env.config_dir).unwrap();
            std::fs::write(settings::user_file(&env), theirs).unwrap();
            let config = Config { retention_days: ours, ..Config::default() };
            assert_eq!(Retention::of(&env, &config), expected, "{ours:?} {theirs}");
        }
    }
}
