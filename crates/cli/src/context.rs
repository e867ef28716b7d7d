//! Which project and session a command is about.

use std::cell::{LazyCell, OnceCell};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};
use handoff_core::board::commands::BoardCommands;
use handoff_core::board_service;
use handoff_core::config::Config;
use handoff_core::memory_service::MemoryService;
use handoff_core::search::index;
use handoff_core::session::Session;
use handoff_core::store::problems;
use handoff_core::text::Language;
use handoff_core::{Environment, git};

/// Who has called a command, which decides whether it may ask and whether it may wait.
#[derive(Clone, Copy, PartialEq)]
pub enum Caller {
    /// A person or a model, in a shell.
    CommandLine,
    /// A slash command, which must not wait for the network.
    Hook,
    /// An MCP client, or another command of ours.
    Program,
}

pub struct Context<'a> {
    pub env: &'a Environment,
    pub project: PathBuf,
    pub language: Language,
    pub caller: Caller,
    current: Option<Session<'a>>,
    /// Of all projects, the most recently used first. Most commands need none of them.
    sessions: OnceCell<Vec<Session<'a>>>,
}

impl<'a> Context<'a> {
    pub fn new(env: &'a Environment) -> Result<Self> {
        // Settings that cannot be read must not stop `doctor` and `config`, which are there to mend them.
        let language = Config::load(env).unwrap_or_default().language(env);
        let mut context = Self {
            env,
            project: PathBuf::new(),
            language,
            caller: Caller::Program,
            current: env.session_id().and_then(|id| Session::find(env, id).ok()?),
            sessions: OnceCell::new(),
        };
        let of_session = context.current().map(|session| session.state.project.clone());
        context.project = match of_session
            .or_else(|| env.var("CLAUDE_PROJECT_DIR").map(PathBuf::from))
        {
            Some(project) => project,
            None => context
                .project_around(&std::env::current_dir().context("the current folder is gone")?),
        };
        Ok(context)
    }

    pub fn on_command_line(env: &'a Environment) -> Result<Self> {
        Ok(Self { caller: Caller::CommandLine, ..Self::new(env)? })
    }

    pub fn in_hook(env: &'a Environment) -> Result<Self> {
        Ok(Self { caller: Caller::Hook, ..Self::new(env)? })
    }

    pub fn board(&self) -> BoardCommands<'_> {
        let may_wait = self.caller != Caller::Hook;
        board_service::commands(self.env, &self.project, self.language, may_wait)
    }

    pub fn memory(&self) -> MemoryService<'_> {
        MemoryService::new(self.env, &self.project, self.language)
    }

    /// The session that this command was run from, if any.
    pub fn current(&self) -> Option<&Session<'a>> {
        self.current.as_ref()
    }

    pub fn current_or_latest(&self) -> Option<&Session<'a>> {
        if self.env.session_id().is_some() {
            self.current()
        } else {
            self.sessions_here().find(|session| !session.state.is_imported)
        }
    }

    pub fn all_sessions(&self) -> &[Session<'a>] {
        self.sessions.get_or_init(|| {
            let mut sessions =
                problems::or_log(self.env, Session::all(self.env)).unwrap_or_default();
            for session in &mut sessions {
                session.follow_move(&self.project);
            }
            sessions
        })
    }

    pub fn sessions_here(&self) -> impl Iterator<Item = &Session<'a>> {
        self.all_sessions().iter().filter(|session| session.state.project == self.project)
    }

    pub fn session_named(&self, start: &str) -> Result<&Session<'a>> {
        let mut found = self
            .all_sessions()
            .iter()
            .filter(|session| !start.is_empty() && session.id.starts_with(start));
        match (found.next(), found.next()) {
            (Some(session), None) => Ok(session),
            (Some(one), Some(other)) => {
                bail!("{start:?} starts both {} and {}; give more of the id", one.id, other.id)
            }
            (None, _) => {
                bail!("there is no session {start:?}; `handoff status` shows the latest one")
            }
        }
    }

    /// The nearest folder that Claude Code was started in, or else the worktree. A home folder with its
    /// own sessions or its own repository is not the project of everything below it.
    fn project_around(&self, folder: &Path) -> PathBuf {
        let top = git::top_level(folder);
        let folders = LazyCell::new(|| index::session_folders(self.env));
        let is_project = |ancestor: &&Path| Some(*ancestor) == top || folders.contains(*ancestor);
        let mut below_home =
            folder.ancestors().take_while(|ancestor| !self.env.home.starts_with(ancestor));
        below_home.find(is_project).unwrap_or(folder).to_owned()
    }
}
