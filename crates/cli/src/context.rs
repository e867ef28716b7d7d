//! Works out which project and session a command is about.

use std::cell::{LazyCell, OnceCell};
use std::env::current_dir;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context as _, Result, ensure};
use handoff_agents::claude::permissions;
use handoff_base::config::Config;
use handoff_base::project::spelling;
use handoff_base::text::Language;
use handoff_base::{Environment, git, id, tr};
use handoff_board::commands::BoardCommands;
use handoff_core::memories::MemoryCommands;
use handoff_core::sessions::history::History;
use handoff_core::sessions::{self, Scope, SessionInfo};
use handoff_core::tasks;
use handoff_session::{Session, list};

/// An id is shown this long. A shorter prefix may match another repository's session by chance.
const MIN_ID_CHARS: usize = 8;

/// The caller decides whether a command may ask a question, and whether it may wait.
#[derive(Clone, Copy, PartialEq)]
pub enum Caller {
    /// A person or a model runs it in a shell.
    CommandLine,
    /// A slash command runs it, and must not wait for the network.
    Hook,
    /// An MCP client or another command of ours runs it.
    Program,
}

pub struct Context<'a> {
    pub env: &'a Environment,
    pub project: PathBuf,
    pub language: Language,
    pub caller: Caller,
    current: Option<Session<'a>>,
    /// This is found on first use, since most commands do not need it.
    latest: OnceCell<Option<Session<'a>>>,
}

/// Adds what the user's settings keep a model from reading in its project.
pub fn with_denied_reads(env: Environment) -> Result<Environment> {
    let project = Context::new(&env, Caller::Program)?.project;
    Ok(env.denying(project, permissions::denied_reads))
}

pub fn language(env: &Environment) -> Language {
    // Unreadable settings must not stop `doctor` and `config`, which are there to mend them.
    Config::load(env).unwrap_or_default().language(env)
}

impl<'a> Context<'a> {
    pub fn new(env: &'a Environment, caller: Caller) -> Result<Self> {
        let language = language(env);
        let current = env.session_id().and_then(|id| Session::find(env, id).ok()?);
        let project = match (&current, env.var("CLAUDE_PROJECT_DIR")) {
            (Some(session), _) => session.state.project.clone(),
            (None, Some(project)) => spelling::real(Path::new(project)),
            _ => project_around(
                env,
                &current_dir().with_context(|| {
                    tr!(language, "the current folder is gone", "当前目录已不存在")
                })?,
            ),
        };
        Ok(Self { env, project, language, caller, current, latest: OnceCell::new() })
    }

    pub fn board(&self) -> BoardCommands<'_> {
        let may_wait = self.caller != Caller::Hook;
        tasks::commands(self.env, &self.project, self.language, may_wait)
    }

    pub fn memory(&self) -> MemoryCommands<'_> {
        MemoryCommands::new(self.env, &self.project, self.language)
    }

    /// Returns the session that this command was run from, if any.
    pub fn current(&self) -> Option<&Session<'a>> {
        self.current.as_ref()
    }

    /// In a terminal, a session that was only opened, or only ran a slash command, comes last.
    pub fn current_or_latest(&self) -> Option<&Session<'a>> {
        if self.env.session_id().is_some() {
            return self.current();
        }
        let latest = self.latest.get_or_init(|| {
            let has_work = |session: &Session<'_>| {
                sessions::read(session, Instant::now()).is_ok_and(|record| record.has_work())
            };
            let here = self.sessions_here();
            let followed = || {
                here.iter().filter(|info| !info.is_imported).filter_map(|info| info.open(self.env))
            };
            followed().find(has_work).or_else(|| followed().next())
        });
        latest.as_ref()
    }

    pub fn sessions_here(&self) -> Vec<SessionInfo> {
        sessions::list(self.env, &self.project, Scope::Folder)
    }

    /// Finds the session for a command that shows or changes what it holds.
    pub fn session_named(&self, prefix: &str) -> Result<Session<'a>> {
        list::follow_rename(self.env, &self.project);
        let found =
            self.id_with_prefix(prefix)?.and_then(|id| Session::find(self.env, &id).ok()?);
        let session = found.with_context(|| {
            tr!(
                self.language,
                "there is no session {prefix:?}; `handoff status` shows the latest one",
                "没有会话 {prefix:?}；用 `handoff status` 查看最近的会话"
            )
        })?;
        ensure!(
            Config::load(self.env)?.may_show(&session.state.project, &self.project),
            tr!(
                self.language,
                "that session is of a project in which auto-handoff is off; run this command there",
                "该会话所在的项目已关闭 auto-handoff；请到那个项目里运行这条命令"
            )
        );
        ensure!(
            !self.env.is_for_model()
                || prefix.len() >= MIN_ID_CHARS.min(session.id.len())
                || History::new(self.env, &self.project)?.holds(&session.location()),
            tr!(
                self.language,
                "that session is of another repository; give at least {MIN_ID_CHARS} characters of its id",
                "该会话属于另一个仓库；请至少给出编号的前 {MIN_ID_CHARS} 位"
            )
        );
        Ok(session)
    }

    /// Returns the one stored session id that starts with `prefix`.
    pub fn id_with_prefix(&self, prefix: &str) -> Result<Option<String>> {
        let mut ids = list::ids(self.env);
        ids.sort();
        Ok(id::by_prefix(prefix, ids.iter().map(String::as_str))?.map(str::to_owned))
    }
}

/// Returns the nearest folder that Claude Code was started in, or else the worktree. A home folder
/// with its own sessions or its own repository is not the project of everything below it.
fn project_around(env: &Environment, folder: &Path) -> PathBuf {
    let folder = &spelling::real(folder);
    let top = git::top_level(folder);
    let folders = LazyCell::new(|| list::projects(env));
    let is_project = |ancestor: &&Path| Some(*ancestor) == top || folders.contains(*ancestor);
    let mut below_home =
        folder.ancestors().take_while(|ancestor| !env.real_home().starts_with(ancestor));
    below_home.find(is_project).unwrap_or(folder).to_owned()
}
