//! Reads the sessions that no hook of ours saw from their agents' histories, when a command asks.
//!
//! Such a session is stored as an imported one, and brought up to date whenever its transcript has
//! changed. Where nothing may be written, its transcript is read each time.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use handoff_agents::catalog;
use handoff_agents::catalog::{Agents, Listed};
use handoff_agents::codex::Codex;
use handoff_base::config::Config;
use handoff_base::project::{Repository, spelling};
use handoff_base::store::problems;
use handoff_base::{Environment, Timestamp, id, store, tr_error};
use handoff_session::event::EventSource;
use handoff_session::glance::Glance;
use handoff_session::list::Location;
use handoff_session::purged::Purged;
use handoff_session::record::Record;
use handoff_session::worktree::Worktrees;
use handoff_session::{LastImport, Session, replay};

use super::Scope;
use crate::cleanup::{self, Retention};
use crate::sessions;
use crate::sessions::Update;

/// Until then, a session may have gone on without a change in its time: that counts whole seconds,
/// and an agent with a database need not note every step.
const SETTLING_SECONDS: i64 = 3_600;
const READ_ONLY_TIMEOUT: Duration = Duration::from_secs(3);
const TIDY_TIMEOUT: Duration = Duration::from_millis(250);
/// These agents set a variable for the commands that they run, but none that names the session.
const AGENT_VARIABLES: [(&str, &str); 2] = [("gemini", "GEMINI_CLI"), ("opencode", "OPENCODE")];
/// By this the MCP server passes on which agent its client is.
pub const CALLER_VARIABLE: &str = "AUTO_HANDOFF_CALLER";
/// An agent that is running a command has written to its session within so long.
pub(crate) const ASKING_SECONDS: i64 = 600;

/// This is the part of the agents' histories that bears on one repository.
pub struct History<'a> {
    pub(crate) env: &'a Environment,
    pub(crate) project: PathBuf,
    pub(crate) worktrees: Worktrees,
    pub(crate) repository: Repository,
    config: Config,
    purged: Purged,
    may_write: bool,
}

/// A backlog is what `History::catch_up` could not do.
#[derive(Default)]
pub struct Backlog<'a> {
    /// This many sessions are left for lack of time.
    pub left: usize,
    /// These were read, but could not be stored in a read-only home.
    pub unstored: Vec<(Session<'a>, Record)>,
    /// Each says why a session cannot be read.
    pub faults: Vec<String>,
    /// This is true if what has expired could not all be removed in time.
    pub needs_tidying: bool,
}

impl<'a> History<'a> {
    pub fn new(env: &'a Environment, project: &Path) -> Result<Self> {
        // Settings that cannot be read may have said `off`.
        let config = Config::load(env).unwrap_or(Config { enabled: false, ..Config::default() });
        Ok(Self {
            env,
            project: project.to_owned(),
            worktrees: Worktrees::around(env, project),
            repository: Repository::at(project),
            may_write: config.is_on_in(project) && !store::is_read_only(&env.data_dir()),
            purged: Purged::load(env)?,
            config,
        })
    }

    /// Lists the sessions of every worktree, the latest to change first. Our hooks may know some.
    pub fn of_repository(&self, agents: Agents) -> Vec<Listed> {
        let mut listed = catalog::list(self.env, agents, Some(&self.worktrees), self.may_write);
        if let Some(created) = self.repository.created()
            && listed.iter().any(|it| it.changed < created)
            && self.had_predecessor()
        {
            listed.retain(|it| it.changed >= created);
        }
        listed
    }

    /// Returns whether another repository is known to have been at this path. A transcript does not
    /// name its repository, so those from before this one was made count as the other's.
    fn had_predecessor(&self) -> bool {
        let here = super::list(self.env, &self.project, Scope::RepositoryPaths);
        here.iter().any(|info| {
            self.worktrees.holds(&info.location.project) && !info.location.was_in(&self.repository)
        })
    }

    /// Returns whether a session that worked there is of this repository.
    pub fn holds(&self, location: &Location) -> bool {
        self.worktrees.holds(location.existing_project()) && location.was_in(&self.repository)
    }

    /// Returns false for another project that the user has turned off.
    pub(crate) fn may_show(&self, folder: &Path) -> bool {
        self.config.may_show(folder, &self.project)
    }

    pub fn everywhere(&self) -> Vec<Listed> {
        catalog::list(self.env, Agents::All, None, false)
    }

    /// Returns whether the session worked in the project or below it, in any worktree.
    pub fn is_in_project(&self, listed: &Listed) -> bool {
        let inner =
            |folder: &Path| Some(folder.strip_prefix(self.worktrees.of(folder)?).ok()?.to_owned());
        inner(&listed.project)
            .zip(inner(&self.project))
            .is_some_and(|(its, own)| its.starts_with(own))
    }

    /// Returns the session whose id starts with `start`, in any project.
    pub fn with_id(&self, start: &str) -> Result<Listed> {
        let all = self.everywhere();
        let id = id::by_prefix(start, all.iter().map(|listed| listed.id.as_str()))?;
        let found = all.iter().find(|listed| Some(listed.id.as_str()) == id).cloned();
        found.with_context(|| {
            tr_error!(
                "there is no session {start:?}; `handoff sessions` lists them",
                "没有会话 {start:?}；用 `handoff sessions` 查看"
            )
        })
    }

    /// A session that the user has asked for since its purge is not purged any more.
    pub(crate) fn is_purged(&self, id: &str) -> bool {
        self.purged.has(id) && !handoff_session::folder_of(self.env, id).is_ok_and(|it| it.is_dir())
    }

    /// Lists the other agents' sessions that a plain `resume` chooses from, the latest first.
    pub(crate) fn of_this_worktree(&self, asking: Option<&str>) -> impl Iterator<Item = Listed> {
        let here = self.worktrees.of(&self.project);
        self.of_repository(Agents::Others).into_iter().filter(move |listed| {
            self.worktrees.of(&listed.project) == here
                && Some(listed.id.as_str()) != asking
                && !self.is_purged(&listed.id)
                && self.stored(listed).is_none_or(|session| {
                    session.state.is_imported && session.location().was_in(&self.repository)
                })
        })
    }

    /// Lists the sessions that the calling agent may be in at this moment, the likeliest first.
    pub(crate) fn at_work(&self) -> Vec<Listed> {
        let agent = calling_agent(self.env);
        let here = self.worktrees.of(&self.project);
        let mut sessions = self.of_repository(Agents::Others);
        sessions.retain(|listed| Some(listed.host.agent()) == agent);
        if let Some(named) = sessions.iter().find(|it| Some(&*it.id) == self.env.session_id()) {
            return vec![named.clone()];
        }
        // Codex names its session, so one with another id is not the caller's, however recent.
        if agent == Some(Codex.agent()) && self.env.session_id().is_some() {
            return Vec::new();
        }
        sessions.retain(|listed| {
            self.env.now - listed.changed < ASKING_SECONDS
                && self.worktrees.of(&listed.project) == here
        });
        sessions
    }

    /// Stores what is new in the other agents' sessions of this repository, so that a search finds
    /// it. `progress` is told how many are done, and of how many.
    pub fn catch_up(&self, deadline: Instant, progress: &dyn Fn(usize, usize)) -> Backlog<'a> {
        let mut backlog = Backlog::default();
        if !self.config.is_on_in(&self.project) {
            return backlog;
        }
        let env = self.env;
        let retention = Retention::of(env, &self.config);
        let mut due = self.of_repository(Agents::Others);
        // Without hooks, no session's start would do this.
        if self.may_write && !due.is_empty() {
            let until = Instant::now() + TIDY_TIMEOUT;
            let is_done = cleanup::tidy(env, &self.config, &self.project, until);
            backlog.needs_tidying = problems::or_log(env, is_done) == Some(false);
        }
        // What cannot be stored is read again at every search.
        let deadline = if self.may_write {
            deadline
        } else {
            deadline.min(Instant::now() + READ_ONLY_TIMEOUT)
        };
        due.retain(|listed| {
            !retention.ends_session(env, listed.changed)
                && !self.is_current(listed)
                && !self.is_purged(&listed.id)
                && self.stored(listed).is_none_or(|session| session.state.is_imported)
                && self.config.is_on_in(&listed.project)
        });
        for (done, listed) in due.iter().enumerate() {
            if Instant::now() > deadline {
                backlog.left = due.len() - done;
                break;
            }
            progress(done, due.len());
            let outcome = if self.may_write {
                self.store(listed, deadline).map(drop)
            } else {
                self.peek(listed, deadline).map(|read| backlog.unstored.extend(read))
            };
            backlog.faults.extend(outcome.err().map(|error| format!("{error:#}")));
        }
        backlog
    }

    fn peek(&self, listed: &Listed, deadline: Instant) -> Result<Option<(Session<'a>, Record)>> {
        if self.came_with_repository(listed) || !glance_at(listed)?.has_begun {
            return Ok(None);
        }
        let Listed { host, id, project, transcript, .. } = listed;
        let session = Session::unsaved(self.env, host.agent(), id, project, transcript)?;
        let record = sessions::read(&session, deadline)?;
        Ok(Some((session, record)))
    }

    /// Stores a session, up to date. Returns `None` if that is not allowed, or nothing was said in
    /// it.
    pub(crate) fn store(&self, listed: &Listed, deadline: Instant) -> Result<Option<Session<'a>>> {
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
        // It is taken first, so that what is added during the reading does not count as read.
        let stamp = stamp_of(listed);
        let has_begun = glance_at(listed)?.has_begun;
        let is_new = stored.is_none();
        let mut session = match stored {
            Some(session) => session,
            None if !has_begun => return Ok(None),
            None => {
                let Listed { host, id, project, transcript, .. } = listed;
                Session::of_transcript(self.env, host.agent(), id, project, transcript)?
            }
        };
        session.change(|state| state.transcript = Some(listed.transcript.clone()));
        if !Update::until(deadline).required().run(&mut session)?.record.is_incomplete {
            let import = LastImport { stamp, at: self.env.now };
            session.keeping_times(|it| {
                it.try_change(|state| state.last_import = Some(import.clone()))
            })?;
        }
        if is_new {
            problems::or_log(self.env, backdate(&session, listed.changed.min(self.env.now)));
        }
        Ok(Some(session))
    }

    /// A session that began with a trip may have only the subject that it inherited.
    pub(crate) fn glance_with_subject(&self, listed: &Listed) -> Result<Glance> {
        let mut glance = glance_at(listed)?;
        if glance.subject.is_none() && glance.began_with_trip {
            glance.subject = record_of(self.env, listed)?.subject();
        }
        Ok(glance)
    }

    pub(crate) fn stored(&self, listed: &Listed) -> Option<Session<'a>> {
        Session::find(self.env, &listed.id).ok().flatten()
    }

    /// Returns whether all of the session is stored.
    pub(crate) fn is_current(&self, listed: &Listed) -> bool {
        let Some(import) = self.stored(listed).and_then(|it| it.state.last_import) else {
            return false;
        };
        let is_long_after = |moment: Timestamp| moment - listed.changed > SETTLING_SECONDS;
        if is_long_after(import.at) {
            return import.stamp.starts_with(&format!("{} ", listed.changed));
        }
        // It is read once more when it has settled, and from then on only its time is asked.
        !(self.may_write && is_long_after(self.env.now)) && import.stamp == stamp_of(listed)
    }

    /// An agent can be told to keep its history in the project, where a clone may bring one.
    pub(crate) fn came_with_repository(&self, listed: &Listed) -> bool {
        let file = &listed.transcript;
        (self.worktrees.holds(file) || self.worktrees.holds(&spelling::real(file)))
            && catalog::is_tracked(self.env, &listed.transcript)
    }
}

/// Returns the agent that ran this command, where only that is known and not its session.
pub(crate) fn calling_agent(env: &Environment) -> Option<&str> {
    let by_variable =
        || AGENT_VARIABLES.iter().find(|(_, name)| env.flag(name)).map(|(agent, _)| *agent);
    env.var(CALLER_VARIABLE).or_else(by_variable)
}

/// Returns the session that this command was run from, or the likeliest.
pub(crate) fn asking_session(env: &Environment, project: &Path) -> Option<String> {
    let likeliest = || {
        calling_agent(env).filter(|agent| catalog::is_other(agent))?;
        Some(History::new(env, project).ok()?.at_work().into_iter().next()?.id)
    };
    likeliest().or_else(|| env.session_id().map(str::to_owned))
}

/// Builds a record from the transcript alone. Nothing is written.
pub(crate) fn record_of(env: &Environment, listed: &Listed) -> Result<Record> {
    let hidden = replay::Hidden::of(env, &listed.id);
    let Listed { host, transcript, .. } = listed;
    let replayed = replay::replay_in(Some(env), *host, transcript, &hidden, |_, _, _| {}, |_| {})?;
    ensure!(
        replayed.damaged_blocks == 0 || !replayed.record.is_empty(),
        tr_error!("{}: its lines are not JSON", "{}：其中的行不是 JSON", listed.cannot_read())
    );
    Ok(replayed.record)
}

pub(super) fn glance_at(listed: &Listed) -> Result<Glance> {
    Glance::at(listed.host, &listed.transcript).with_context(|| listed.cannot_read())
}

/// Returns whether the session's record was made from the transcript as it is now.
pub(super) fn has_all_of(session: &Session<'_>, listed: &Listed) -> bool {
    session.state.last_import.as_ref().is_some_and(|import| import.stamp == stamp_of(listed))
}

pub(crate) fn stamp_of(listed: &Listed) -> String {
    let extent = listed.host.extent(&listed.transcript).ok().flatten();
    let (length, revision) = extent.map_or((0, None), |extent| (extent.length, extent.revision));
    format!("{} {length} {}", listed.changed, revision.unwrap_or_default())
}

/// Sets a session's file times to its last use, so that it expires like any other and is not taken
/// for the latest.
fn backdate(session: &Session<'_>, used: Timestamp) -> Result<()> {
    let used = chrono::DateTime::from_timestamp(used, 0)
        .with_context(|| tr_error!("its time is out of range", "它的时间超出了范围"))?;
    for file in session.files_of_use().iter().filter(|file| file.exists()) {
        session.set_file_time(file, used.into())?;
    }
    Ok(())
}
