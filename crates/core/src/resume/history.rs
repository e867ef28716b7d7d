//! Sessions that no hook of ours saw, read from their agents' own histories when a command asks.
//!
//! Such a session is stored as an imported one, and brought up to date whenever its transcript has
//! changed. Where nothing may be written, its transcript is read each time.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};

use crate::config::Config;
use crate::internal::host;
use crate::internal::host::catalog::{self, Agents, Listed};
use crate::internal::session::purged::Purged;
use crate::internal::session::record::Record;
use crate::internal::session::worktree::Worktrees;
use crate::internal::session::{self, Session, replay, retention};
use crate::store::problems;
use crate::{Environment, Timestamp, git, store};

/// In a stored session's folder: when its transcript had last changed at the last whole reading.
const READ_AS_OF: &str = "read-as-of";
const DAY: i64 = 86_400;
/// Each agent sets one of these for the commands that it runs.
pub const AGENT_VARIABLES: [(&str, &str); 3] =
    [("codex", "CODEX_THREAD_ID"), ("gemini", "GEMINI_CLI"), ("opencode", "OPENCODE")];
/// An agent that is running a command has written to its session within so long.
const ASKING_SECONDS: i64 = 600;

/// The agents' histories, as they bear on one repository.
pub struct History<'a> {
    env: &'a Environment,
    project: PathBuf,
    pub(super) worktrees: Worktrees,
    config: Config,
    purged: Purged,
    may_write: bool,
}

/// What `History::catch_up` could not do.
#[derive(Default)]
pub struct Backlog {
    /// How many sessions are left, for lack of time or of the right to write.
    pub left: usize,
    /// Why each that cannot be read cannot.
    pub faults: Vec<String>,
}

impl<'a> History<'a> {
    pub fn new(env: &'a Environment, project: &Path) -> Result<Self> {
        // Settings that cannot be read may have said `off`.
        let config = Config::load(env).unwrap_or(Config { enabled: false, ..Config::default() });
        Ok(Self {
            env,
            project: project.to_owned(),
            worktrees: Worktrees::around(env, project),
            may_write: config.is_on_in(project) && !store::is_read_only(&env.data_dir()),
            purged: Purged::load(env)?,
            config,
        })
    }

    /// In every worktree, the latest to change first. Our hooks may know some of them.
    pub fn of_repository(&self, agents: Agents) -> Vec<Listed> {
        catalog::list(self.env, agents, Some(&self.worktrees), self.may_write)
    }

    pub fn everywhere(&self) -> Vec<Listed> {
        catalog::list(self.env, Agents::All, None, false)
    }

    /// Whether it worked in the project or below it, in any worktree.
    pub fn is_in_project(&self, listed: &Listed) -> bool {
        let inner =
            |folder: &Path| Some(folder.strip_prefix(self.worktrees.of(folder)?).ok()?.to_owned());
        inner(&listed.project)
            .zip(inner(&self.project))
            .is_some_and(|(its, own)| its.starts_with(own))
    }

    /// The one whose id starts so, in any project.
    pub fn with_id(&self, start: &str) -> Result<Listed> {
        let mut found = self.everywhere().into_iter().filter(|it| it.id.starts_with(start));
        match (found.next(), found.next()) {
            (Some(listed), None) if !start.is_empty() => Ok(listed),
            (Some(one), Some(other)) => {
                bail!("{start:?} starts both {} and {}; give more of the id", one.id, other.id)
            }
            _ => bail!("there is no session {start:?}; `handoff sessions` lists them"),
        }
    }

    /// One that the user has asked for since is not purged any more.
    pub(super) fn is_purged(&self, id: &str) -> bool {
        self.purged.has(id) && !session::folder_of(self.env, id).is_ok_and(|it| it.is_dir())
    }

    /// Those of the other agents that a plain `resume` chooses from, the latest to change first.
    pub(super) fn of_this_worktree(&self, asking: Option<&str>) -> impl Iterator<Item = Listed> {
        let here = self.worktrees.of(&self.project);
        self.of_repository(Agents::Others).into_iter().filter(move |listed| {
            self.worktrees.of(&listed.project) == here
                && Some(listed.id.as_str()) != asking
                && !self.is_purged(&listed.id)
                && self.stored(listed).is_none_or(|session| session.state.is_imported)
        })
    }

    /// Stores what is new in the other agents' sessions of this repository, so that a search finds
    /// it. `advanced` is told how many are done, and of how many.
    pub fn catch_up(&self, deadline: Instant, advanced: &dyn Fn(usize, usize)) -> Backlog {
        let mut backlog = Backlog::default();
        if !self.config.is_on_in(&self.project) {
            return backlog;
        }
        let (env, days) = (self.env, self.config.retention_days);
        let mut due = self.of_repository(Agents::Others);
        // Without hooks, no session's start would do this.
        if self.may_write && !due.is_empty() {
            problems::or_log(env, retention::prune(env, days, env.session_id()));
        }
        due.retain(|listed| {
            (days == 0 || env.now - listed.changed <= i64::from(days) * DAY)
                && !self.is_current(listed)
                && !self.is_purged(&listed.id)
                && self.stored(listed).is_none_or(|session| session.state.is_imported)
                && self.config.is_on_in(&listed.project)
        });
        for (done, listed) in due.iter().enumerate() {
            if !self.may_write || Instant::now() > deadline {
                backlog.left = due.len() - done;
                break;
            }
            advanced(done, due.len());
            backlog.faults.extend(self.store(listed, deadline).err().map(|it| format!("{it:#}")));
        }
        backlog
    }

    /// Its session, up to date. `None` if it may not be stored, or nothing has been said in it.
    pub(super) fn store(&self, listed: &Listed, deadline: Instant) -> Result<Option<Session<'a>>> {
        let stored = self.stored(listed);
        let may_write = self.may_write && self.config.is_on_in(&listed.project);
        let is_ready = |session: &Session<'_>| {
            let is_same_file = session.state.transcript.as_ref() == Some(&listed.transcript);
            !session.state.is_imported || (is_same_file && (!may_write || self.is_current(listed)))
        };
        if stored.as_ref().is_some_and(is_ready) {
            return Ok(stored);
        }
        if !may_write || self.came_with_repository(listed) {
            return Ok(None);
        }
        let is_new = stored.is_none();
        let mut session = match stored {
            Some(session) => session,
            None if listed.earlier.is_empty() && !has_begun(listed)? => return Ok(None),
            None => {
                let first = listed.earlier.first().unwrap_or(&listed.transcript);
                let agent = listed.host.agent();
                Session::of_transcript(self.env, agent, &listed.id, &listed.project, first)?
            }
        };
        let files = || listed.earlier.iter().chain([&listed.transcript]);
        let begun = files().position(|file| session.state.transcript.as_ref() == Some(file));
        let mut is_whole = true;
        for file in files().skip(begun.unwrap_or(listed.earlier.len())) {
            session.change(|state| state.transcript = Some(file.clone()));
            let mut open = host::open_record(&session, deadline)?;
            open.save_or_fail(&session)?;
            is_whole &= !open.take_current().is_incomplete;
        }
        // Within the same second, it could change again unnoticed.
        if is_whole && listed.changed != self.env.now {
            store::replace(
                &session.folder.join(READ_AS_OF),
                listed.changed.to_string().as_bytes(),
            )?;
        }
        if is_new {
            problems::or_log(self.env, session.note_main_checkout());
            problems::or_log(self.env, date_back(&session, listed.changed.min(self.env.now)));
        }
        Ok(Some(session))
    }

    pub(super) fn stored(&self, listed: &Listed) -> Option<Session<'a>> {
        Session::find(self.env, &listed.id).ok().flatten()
    }

    fn is_current(&self, listed: &Listed) -> bool {
        let folder = session::folder_of(self.env, &listed.id).ok();
        let noted = folder.and_then(|it| store::read_text(&it.join(READ_AS_OF)).ok()?);
        noted.is_some_and(|noted| noted.parse() == Ok(listed.changed))
    }

    /// An agent can be told to keep its history in the project, where a clone may bring one.
    fn came_with_repository(&self, listed: &Listed) -> bool {
        let folder = listed.transcript.parent();
        folder.is_some_and(|it| self.worktrees.holds(it)) && git::is_tracked(&listed.transcript)
    }
}

/// The session that this command was run from. Where its agent gives only its own name, that is
/// the agent's latest here.
pub fn asking_session(env: &Environment, project: &Path) -> Option<String> {
    env.session_id().map(str::to_owned).or_else(|| {
        let at_work = sessions_at_work(env, project);
        at_work.into_iter().next().map(|listed| listed.id)
    })
}

/// Those that a command of another agent may have been run from, the likeliest first.
pub(super) fn sessions_at_work(env: &Environment, project: &Path) -> Vec<Listed> {
    let caller = AGENT_VARIABLES.iter().find_map(|(agent, name)| Some((*agent, env.var(name)?)));
    let Some(((agent, value), history)) =
        caller.and_then(|it| Some((it, History::new(env, project).ok()?)))
    else {
        return Vec::new();
    };
    let names_session = uuid::Uuid::try_parse(value).is_ok();
    let mut sessions = history.of_repository(Agents::Others);
    sessions.retain(|listed| match names_session {
        true => listed.id == value,
        false => {
            listed.host.agent() == agent
                && env.now - listed.changed < ASKING_SECONDS
                && history.worktrees.of(&listed.project) == history.worktrees.of(project)
        }
    });
    sessions
}

/// From its transcript alone. Nothing is written.
pub(super) fn record_of(listed: &Listed) -> Result<Record> {
    let replayed = replay::replay(listed.host, &listed.transcript, |_, _, _| {}, |_| {})?;
    ensure!(
        replayed.damaged_blocks == 0 || !replayed.record.is_empty(),
        "cannot read the {} session in {}: its lines are not JSON",
        listed.host.title(),
        listed.transcript.display()
    );
    Ok(replayed.record)
}

fn has_begun(listed: &Listed) -> Result<bool> {
    Ok(!record_of(listed)?.is_empty())
}

/// It expires as long after its last use as any other, and is not taken for the latest.
fn date_back(session: &Session<'_>, used: Timestamp) -> Result<()> {
    let used = chrono::DateTime::from_timestamp(used, 0).context("its time is out of range")?;
    for file in session.files_of_use().iter().filter(|file| file.exists()) {
        let opened = fs::File::options().write(true).open(file);
        let dated = opened.and_then(|file| file.set_modified(used.into()));
        dated.with_context(|| format!("cannot set the time of {}", file.display()))?;
    }
    Ok(())
}
