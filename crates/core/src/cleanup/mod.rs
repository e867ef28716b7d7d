//! Removes what we stored, when the user asks and when it expires.
//!
//! Each step can be cut off at any point, and the next run goes on from there.

mod expiry;
mod purge;

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use handoff_base::config::{Config, LayersPlace};
use handoff_base::store::{Lock, problems};
use handoff_base::{Environment, store};
use handoff_search::index;
use handoff_session::{Session, list, relocation, trip};

pub use self::expiry::Retention;
pub use self::purge::{remove_leftovers, remove_session, remove_traces};

/// This file in the sessions' folder holds the time of the last sweep.
const LAST_SWEEP_FILE: &str = ".pruned";
const DAY_SECONDS: i64 = 86_400;
/// A run in the background waits so long for the hook that started it to end.
const LOCK_TIMEOUT: Duration = Duration::from_secs(5);
const BACKGROUND_TIMEOUT: Duration = Duration::from_secs(3_600);

/// Does what is due before `deadline`, and returns false if some of it is left for `finish`. All
/// sessions are looked at once a day, and the layers in `project` each time.
pub fn tidy(env: &Environment, config: &Config, project: &Path, deadline: Instant) -> Result<bool> {
    if !list::folder(env).is_dir() {
        return Ok(true);
    }
    let Ok(_lock) = lock(env, Duration::ZERO) else { return Ok(true) };
    if config.layers == LayersPlace::Home {
        problems::or_log(env, relocation::take_out_of(env, project));
    }
    let last = store::read_text_lossy(&list::folder(env).join(LAST_SWEEP_FILE))?;
    let last = last.and_then(|text| text.trim().parse().ok());
    if last.is_some_and(|last| env.is_recent(last, DAY_SECONDS)) {
        return Ok(true);
    }
    sweep(env, config, deadline)
}

/// Does all that is due, however long it takes.
pub fn finish(env: &Environment) -> Result<()> {
    if !list::folder(env).is_dir() {
        return index::drop_what_is_gone(env, Instant::now() + BACKGROUND_TIMEOUT).map(drop);
    }
    // Whoever holds the lock for longer is doing the same work.
    let Ok(_lock) = lock(env, LOCK_TIMEOUT) else { return Ok(()) };
    sweep(env, &Config::load(env)?, Instant::now() + BACKGROUND_TIMEOUT).map(drop)
}

/// An upgrade calls this, so that layers leave even the projects in which no session starts again.
pub fn move_layers_home(env: &Environment) -> Result<()> {
    if Config::load(env)?.layers == LayersPlace::Home {
        for mut session in list::scan(env)? {
            problems::or_log(env, session.move_idle_layers_home());
        }
    }
    Ok(())
}

fn lock(env: &Environment, timeout: Duration) -> Result<Lock> {
    Lock::acquire(&list::folder(env).join(".tidy.lock"), timeout)
}

/// Returns false if time ran out.
fn sweep(env: &Environment, config: &Config, deadline: Instant) -> Result<bool> {
    let stamp = list::folder(env).join(LAST_SWEEP_FILE);
    // It is written first, so that a drive which hangs is tried once a day and not at each start.
    store::replace(&stamp, env.now.to_string().as_bytes())?;
    let is_done = visit_sessions(env, config, deadline)
        && Instant::now() < deadline
        && index::drop_what_is_gone(env, deadline)?;
    if !is_done {
        store::remove(&stamp)?;
    }
    Ok(is_done)
}

/// Returns false if time ran out.
fn visit_sessions(env: &Environment, config: &Config, deadline: Instant) -> bool {
    let retention = Retention::of(env, config);
    problems::or_log(env, trip::remove_old(env, |at| retention.ends_layers(env, at)));
    list::mark_unnoticed_changes(env, deadline);
    for id in list::ids(env) {
        if Instant::now() > deadline {
            return false;
        }
        let Some(mut session) = Session::find(env, &id).ok().flatten() else { continue };
        if config.layers == LayersPlace::Home {
            problems::or_log(env, session.move_idle_layers_home());
        }
        problems::or_log(env, session.remove_old_markers());
        // Sessions of earlier releases lack this.
        if session.state.folder_mark.is_none() && config.is_on_in(&session.state.project) {
            let noted = session.keeping_times(|session| {
                session.note_identity();
                Ok(())
            });
            problems::or_log(env, noted);
        }
        if Some(id.as_str()) != env.session_id() {
            problems::or_log(env, expiry::apply(&mut session, retention, deadline));
        }
    }
    true
}
