//! Stores trips. A trip is the state of some work, put aside for a session that is about to begin.
//!
//! That session's first prompt names the trip. Whoever sees that prompt first, a hook or a reader of
//! the transcript, gives the session what it inherits.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use handoff_base::store::versioned::{self, Versioned};
use handoff_base::{Environment, Timestamp, store, text};
use serde::{Deserialize, Serialize};

use crate::Session;
use crate::record::Inheritance;

const OPENING: &str = "[AUTO-HANDOFF trip ";
const TEXT_FILE: &str = "state.md";
const DATA_FILE: &str = "trip.json";
const EXPECTED_FILE: &str = "expected.json";
/// An agent may ask the user to log in or to trust a folder before its session begins.
const STARTING_SECONDS: i64 = 600;

#[derive(Serialize, Deserialize)]
pub struct Trip {
    /// A hook gives the model this text.
    pub text: String,
    /// This is `None` if there is only a board to go on from.
    pub inheritance: Option<Inheritance>,
    /// This is the file of the task that the text names as active.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<PathBuf>,
}

/// This says whose words a trip holds, so that it is purged with them.
#[derive(Clone, Copy)]
pub enum Owner<'a> {
    Session(&'a str),
    Project(&'a Path),
}

pub struct Ticket {
    /// The first prompt must open with this.
    pub mark: String,
    /// A model reads this file if no hook gives it the text.
    pub file: PathBuf,
}

/// This is the session that the latest trip is for, until it has begun.
#[derive(Serialize, Deserialize)]
struct Expected {
    agent: String,
    project: PathBuf,
    at: Timestamp,
}

/// This finds the trip that a session began with.
pub struct Trips<'a> {
    env: &'a Environment,
    /// This is the session's own folder. It keeps a copy there, since a rewind builds its record
    /// anew and the trip may have expired by then.
    own_folder: Option<&'a Path>,
    may_write: bool,
}

impl Versioned for Trip {
    const VERSION: u32 = 1;
}

impl Versioned for Expected {
    const VERSION: u32 = 1;
}

impl Trip {
    /// `repeatable_text` is what the model reads if no hook runs.
    pub fn store(
        &self,
        env: &Environment,
        owner: Owner<'_>,
        repeatable_text: impl FnOnce(&str) -> String,
    ) -> Result<Ticket> {
        let id = format!("{}{}", owner.prefix(), env.now);
        let mark = format!("{OPENING}{id}]");
        let folder = folder(env).join(id);
        store::create_private_dir(&folder)?;
        versioned::save(&folder.join(DATA_FILE), self)?;
        let file = folder.join(TEXT_FILE);
        store::replace(&file, repeatable_text(&mark).as_bytes())?;
        Ok(Ticket { mark, file })
    }
}

impl Owner<'_> {
    fn prefix(self) -> String {
        let name = match self {
            Self::Session(id) => id.as_bytes(),
            Self::Project(path) => path.as_os_str().as_encoded_bytes(),
        };
        format!("{:016x}-", text::fingerprint(name))
    }
}

impl<'a> Trips<'a> {
    pub fn of(session: &'a Session<'_>, may_write: bool) -> Self {
        Self { env: session.env, own_folder: Some(&session.folder), may_write }
    }

    /// Serves a session of which nothing is stored.
    pub fn shared(env: &'a Environment) -> Self {
        Self { env, own_folder: None, may_write: false }
    }

    /// Returns `None` if the prompt names no trip, or one that is gone.
    pub fn named_by(&self, prompt: &str) -> Option<Trip> {
        let id = id_in(prompt)?;
        let load =
            |path: &Path| store::problems::or_log(self.env, versioned::load(self.env, path))?;
        let copy = self.own_folder.map(|folder| folder.join(format!("trip-{id}.json")));
        copy.as_deref().and_then(load).or_else(|| {
            let trip = load(&folder(self.env).join(id).join(DATA_FILE))?;
            if self.may_write
                && let Some(copy) = &copy
            {
                store::problems::or_log(self.env, versioned::save(copy, &trip));
            }
            Some(trip)
        })
    }
}

/// Returns whether it is the prompt that we start an agent with, and so not the user's words.
pub fn is_prompt(prompt: &str) -> bool {
    id_in(prompt).is_some()
}

fn id_in(prompt: &str) -> Option<&str> {
    let (id, _) = prompt.trim_start().strip_prefix(OPENING)?.split_once(']')?;
    let is_plain = id.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    (is_plain && !id.is_empty()).then_some(id)
}

/// Notes that the agent's next session in `project` will be given a trip.
pub fn expect(env: &Environment, agent: &str, project: &Path) -> Result<()> {
    let expected = Expected { agent: agent.to_owned(), project: project.to_owned(), at: env.now };
    versioned::save(&folder(env).join(EXPECTED_FILE), &expected)
}

/// Returns true, only once, if the session that is beginning is the one that `expect` noted.
pub fn take_expected(env: &Environment, agent: &str, project: &Path) -> bool {
    let path = folder(env).join(EXPECTED_FILE);
    let expected = versioned::load::<Expected>(env, &path).ok().flatten();
    expected.is_some_and(|it| {
        it.agent == agent && it.project == project && env.is_recent(it.at, STARTING_SECONDS)
    }) && fs::remove_file(path).is_ok()
}

pub fn remove_those_of(env: &Environment, owner: Owner<'_>) -> Result<()> {
    let prefix = owner.prefix();
    remove_where(env, |id| id.starts_with(&prefix))
}

/// Removes those whose time of departure `is_old`.
pub fn remove_old(env: &Environment, is_old: impl Fn(Timestamp) -> bool) -> Result<()> {
    remove_where(env, |id| id.split_once('-').is_some_and(|(_, at)| at.parse().is_ok_and(&is_old)))
}

fn remove_where(env: &Environment, is_due: impl Fn(&str) -> bool) -> Result<()> {
    let entries = fs::read_dir(folder(env)).into_iter().flatten().flatten();
    let mut due = entries.filter(|entry| entry.file_name().to_str().is_some_and(&is_due));
    due.try_for_each(|entry| store::remove_dir(&entry.path()))
}

fn folder(env: &Environment) -> PathBuf {
    env.data_dir().join("trips")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_id_at_the_very_start_names_a_trip() {
        assert_eq!(id_in(" [AUTO-HANDOFF trip 0a1b-17] Go on."), Some("0a1b-17"));
        for prompt in
            ["Why [AUTO-HANDOFF trip 0a1b-17]?", "[AUTO-HANDOFF trip ../a]", "[AUTO-HANDOFF trip ]"]
        {
            assert_eq!(id_in(prompt), None, "{prompt}");
        }
    }

    #[test]
    fn a_session_keeps_its_trip_when_that_has_expired() {
        let home = tempfile::tempdir().unwrap();
        let env = Environment::new(home.path().to_owned(), [], 1_000);
        let trip = Trip { text: "Go on.".to_owned(), inheritance: None, task: None };
        let mark = trip.store(&env, Owner::Session("earlier"), str::to_owned).unwrap().mark;
        let session = Session::find_or_begin(&env, "later", home.path()).unwrap();
        assert!(Trips::of(&session, true).named_by(&mark).is_some());
        remove_old(&env, |at| at < 1_000).unwrap();
        assert!(Trips::shared(&env).named_by(&mark).is_some());
        remove_old(&env, |at| at == 1_000).unwrap();
        assert!(Trips::shared(&env).named_by(&mark).is_none());
        assert_eq!(Trips::of(&session, false).named_by(&mark).unwrap().text, "Go on.");
    }
}
