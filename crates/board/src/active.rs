//! Decides which task is meant when none is named. Each session has its own, so that two in one
//! folder do not write to each other's. A terminal has the one that was saved last.

use std::path::{Path, PathBuf};

use anyhow::Result;
use handoff_base::{Environment, store};
use handoff_session::list::{Scope, list};
use handoff_session::{Ending, Session, queued_commands};

use crate::question::{DoneOrAsk, Question};
use crate::workspace::Workspace;
use crate::{FOLDER, Task};

/// A session that cannot write its state hands over this word, followed by the task's path.
pub const TAKE_TASK: &str = "take-task";
/// A session of which nobody can tell whether it runs keeps its task for this long.
const IDLE_SECONDS: i64 = 86_400;
const MAX_CHOICES: usize = 12;

/// A worker is whoever uses the board: a session, an MCP client or a terminal.
pub struct Worker<'a> {
    env: &'a Environment,
    session: Option<String>,
    is_terminal: bool,
    /// This is the file of the task that it saved or resumed last, in whichever project.
    task: Option<PathBuf>,
}

impl<'a> Worker<'a> {
    /// Returns the worker that this process acts for.
    pub fn calling(env: &'a Environment) -> Self {
        match calling_session(env) {
            Some(session) => Self::of(&session),
            None => Self::new(env, env.session_id()),
        }
    }

    /// Returns the worker for the session `id`, which need not have a state yet.
    pub fn in_session(env: &'a Environment, id: Option<&str>) -> Self {
        match id.and_then(|id| Session::find(env, id).ok()?) {
            Some(session) => Self::of(&session),
            None => Self::new(env, id),
        }
    }

    pub fn of(session: &Session<'a>) -> Self {
        // Several commands may run in the sandbox before a hook finishes the first.
        let waiting = queued_commands::waiting(session);
        let taken = waiting.iter().rev().find_map(|words| match &words[..] {
            [verb, path] if verb == TAKE_TASK => Some(folder(&session.state.project).join(path)),
            _ => None,
        });
        let task = taken.or_else(|| session.state.task.clone());
        Self { task, ..Self::new(session.env, Some(&session.id)) }
    }

    /// Makes a worker for a session that has no state yet, or for a caller that is no session.
    fn new(env: &'a Environment, session: Option<&str>) -> Self {
        let task = env.client_task.as_ref().and_then(|task| task.lock().ok()?.clone());
        let is_terminal = session.is_none() && env.client_task.is_none();
        Self { env, session: session.map(str::to_owned), is_terminal, task }
    }

    /// A worker without a task goes on with `file`, the task of the session that it resumes.
    pub fn or_with(self, file: Option<&Path>) -> Self {
        if self.is_terminal || self.task.is_some() {
            return self;
        }
        Self { task: file.map(Path::to_owned), ..self }
    }

    /// Returns the path of its task on that project's board. The task may be finished or gone.
    fn path_in(&self, project: &Path) -> Option<&Path> {
        self.task.as_ref()?.strip_prefix(folder(project)).ok()
    }

    /// Returns whether another session has the task, and has been at work while this one was.
    fn would_intrude(&self, project: &Path, task: &Task) -> bool {
        if self.is_terminal {
            return false;
        }
        let env = self.env;
        let file = file_of(project, task);
        let own_folder =
            self.session.as_ref().and_then(|id| handoff_session::folder_of(env, id).ok());
        let began = own_folder.and_then(|folder| store::created(&folder)).unwrap_or(env.now);
        let mut others = list(env, project, Scope::RepositoryPaths);
        others.retain(|other| {
            other.task.as_ref() == Some(&file) && Some(&other.id) != self.session.as_ref()
        });
        others.iter().any(|other| match other.ending(env) {
            Ending::Running => true,
            Ending::Unknown if !other.is_closed => env.is_recent(other.last_used(), IDLE_SECONDS),
            _ => other.last_used() > began,
        })
    }
}

impl Workspace<'_> {
    /// Returns the worker's own task, if that is open.
    pub fn own_task(&self, worker: &Worker<'_>) -> Option<&Task> {
        let path = worker.path_in(self.project)?;
        self.tasks.iter().find(|task| Path::new(&task.path) == path)
    }

    /// Returns the worker's task. One that has had none here gets the latest, unless it is taken.
    pub fn active(&self, worker: &Worker<'_>) -> Option<&Task> {
        if worker.path_in(self.project).is_some() {
            return self.own_task(worker).filter(|task| !task.is_finished());
        }
        self.latest().filter(|task| !worker.would_intrude(self.project, task))
    }

    /// Returns the task that a command is to change. If that is in doubt, the user is asked.
    pub(crate) fn select_for(
        &self,
        worker: &Worker<'_>,
        name: Option<&str>,
    ) -> Result<DoneOrAsk<Task>> {
        if name.is_some() || self.tasks.is_empty() {
            return self.select(name);
        }
        if let Some(own) = self.own_task(worker) {
            return Ok(DoneOrAsk::Done(own.clone()));
        }
        let has_had_one = worker.path_in(self.project).is_some();
        match self.select(None)? {
            DoneOrAsk::Done(task) if has_had_one || worker.would_intrude(self.project, &task) => {
                Ok(which_of(self.tasks.iter()))
            }
            outcome => Ok(outcome),
        }
    }
}

pub(crate) fn which_of<'t>(tasks: impl Iterator<Item = &'t Task>) -> DoneOrAsk<Task> {
    DoneOrAsk::Ask(Question::WhichTask(tasks.take(MAX_CHOICES).cloned().collect()))
}

/// Makes the task at `path` the active one of whoever this process acts for.
pub fn take(env: &Environment, project: &Path, path: &str) -> Result<()> {
    let file = folder(project).join(path);
    if let Some(Ok(mut task)) = env.client_task.as_ref().map(|task| task.lock()) {
        *task = Some(file.clone());
    }
    let Some(id) = env.session_id() else { return Ok(()) };
    let session = calling_session(env);
    if store::is_read_only(&handoff_session::folder_of(env, id)?) {
        // No hook would come for a session that was only read.
        return match session.filter(|session| !session.state.is_imported) {
            Some(session) if Worker::of(&session).task != Some(file) => {
                queued_commands::add(&session, &[TAKE_TASK, path].map(str::to_owned))
            }
            _ => Ok(()),
        };
    }
    let is_known = session.is_some();
    let mut session = session.map_or_else(|| Session::find_or_begin(env, id, project), Ok)?;
    session.change(|state| {
        state.task = Some(file.clone());
        // No hook follows this session, so it must not be taken for the latest.
        state.is_imported |= !is_known;
    });
    Ok(())
}

/// An MCP server keeps the id of the session that started it, also after that was cleared.
fn calling_session(env: &Environment) -> Option<Session<'_>> {
    let named = Session::find(env, env.session_id()?).ok()??;
    if !named.state.is_closed || named.state.host.pid.is_empty() {
        return Some(named);
    }
    let sessions = list(env, &named.state.project, Scope::RepositoryPaths);
    let successor = sessions.iter().find(|it| !it.is_closed && it.pid == named.state.host.pid);
    successor.and_then(|info| info.open(env)).or(Some(named))
}

/// Returns the file of `task` as a session's state names it.
pub fn file_of(project: &Path, task: &Task) -> PathBuf {
    folder(project).join(&task.path)
}

fn folder(project: &Path) -> PathBuf {
    dunce::canonicalize(project).unwrap_or_else(|_| project.to_owned()).join(FOLDER)
}
