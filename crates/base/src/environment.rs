//! `Environment` is what a process knows about its surroundings. It is gathered once in `main` and
//! passed down.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Context, Result};

use crate::project::spelling;

/// A timestamp counts seconds since the Unix epoch.
pub type Timestamp = i64;

/// This folder in a project holds handoff documents, and the layers of those who keep them there.
/// It is the same for every agent.
pub const LAYERS_FOLDER: &str = ".claude";

#[derive(Clone, Debug)]
pub struct Environment {
    pub home: PathBuf,
    /// This is Claude Code's configuration folder.
    pub config_dir: PathBuf,
    pub now: Timestamp,
    /// A server keeps the file of its client's active task here, since most clients name no
    /// session.
    pub client_task: Option<Arc<Mutex<Option<PathBuf>>>>,
    variables: HashMap<String, String>,
    session: Option<String>,
    is_for_other_agent: bool,
    is_for_model: bool,
    real_home: OnceLock<PathBuf>,
    denials: Option<(PathBuf, FindDenials)>,
    denied_reads: OnceLock<Vec<glob::Pattern>>,
}

/// Finds the files that the user's settings keep a model from reading in a project.
type FindDenials = fn(&Environment, &Path) -> Vec<glob::Pattern>;

impl Environment {
    pub fn from_process() -> Result<Self> {
        let home = std::env::home_dir().context("cannot find the home folder; set HOME")?;
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        // Windows has `Path`, and its names have no case.
        let variables = variables
            .map(|(name, value)| (if cfg!(windows) { name.to_uppercase() } else { name }, value));
        Ok(Self::new(home, variables, chrono::Utc::now().timestamp()))
    }

    pub fn new(
        home: PathBuf,
        variables: impl IntoIterator<Item = (String, String)>,
        now: Timestamp,
    ) -> Self {
        let variables: HashMap<_, _> =
            variables.into_iter().filter(|(_, value)| !value.is_empty()).collect();
        let config_dir =
            variables.get("CLAUDE_CONFIG_DIR").map_or_else(|| home.join(".claude"), PathBuf::from);
        Self {
            home,
            config_dir,
            now,
            client_task: None,
            variables,
            session: None,
            is_for_other_agent: false,
            is_for_model: false,
            real_home: OnceLock::new(),
            denials: None,
            denied_reads: OnceLock::new(),
        }
    }

    /// Returns the home in the spelling that a project's folder can be compared with.
    pub fn real_home(&self) -> &Path {
        self.real_home.get_or_init(|| spelling::real(&self.home))
    }

    pub fn with_var(mut self, name: &str, value: &str) -> Self {
        self.variables.insert(name.to_owned(), value.to_owned());
        self
    }

    pub fn var(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str)
    }

    /// Names the session that this process acts for, as a hook's input gives it.
    pub fn with_session(mut self, id: &str) -> Self {
        self.session = Some(id.to_owned());
        self
    }

    /// Returns the session that this process acts for. A command that the agent runs has no input
    /// to learn it from, and goes by the variable that the agent sets.
    pub fn session_id(&self) -> Option<&str> {
        // Claude Code often runs Codex, which then has both. The reverse is rare.
        let of_agent = || self.codex_session().or_else(|| self.var("CLAUDE_CODE_SESSION_ID"));
        self.session.as_deref().or_else(of_agent)
    }

    /// Returns whether an agent started this process, as it does for a command of its model's.
    pub fn is_in_agent(&self) -> bool {
        self.session_id().is_some() || self.flag("GEMINI_CLI") || self.flag("OPENCODE")
    }

    /// Marks the request as one that a model makes, in a shell or through MCP.
    pub fn for_model(self) -> Self {
        Self { is_for_model: true, ..self }
    }

    /// Marks the work as done on the user's own words, though the agent's hook started it.
    pub fn for_user(self) -> Self {
        Self { is_for_model: false, ..self }
    }

    /// Returns whether a model asks, and not the user. The commands that it may run without
    /// approval then have none of the user's authority.
    pub fn is_for_model(&self) -> bool {
        self.is_for_model
    }

    /// Sets how to find the files that the user's settings keep the model from reading. `find` runs
    /// only when a file is about to be shown, since most hooks show none.
    pub fn denying(self, project: PathBuf, find: FindDenials) -> Self {
        Self { denials: Some((project, find)), denied_reads: OnceLock::new(), ..self }
    }

    pub fn denied_reads(&self) -> &[glob::Pattern] {
        let Some((project, find)) = &self.denials else { return &[] };
        self.denied_reads.get_or_init(|| find(self, project))
    }

    fn codex_session(&self) -> Option<&str> {
        self.var("CODEX_SESSION_ID").or_else(|| self.var("CODEX_THREAD_ID"))
    }

    /// Marks the work as done for an agent other than Claude Code. If that agent was started from
    /// Claude Code, the variables of that session are not its own, so they are dropped.
    pub fn for_other_agent(mut self) -> Self {
        self.variables.retain(|name, _| !name.starts_with("CLAUDE"));
        Self { is_for_other_agent: true, ..self }
    }

    /// Returns whether the model has Claude Code's own memory and rules in its context.
    pub fn has_claude_files(&self) -> bool {
        !self.is_for_other_agent
    }

    /// Returns whether a variable is switched on, in the spellings that Claude Code accepts.
    pub fn flag(&self, name: &str) -> bool {
        self.var(name).is_some_and(|value| {
            ["1", "true", "yes", "on"].iter().any(|on| value.eq_ignore_ascii_case(on))
        })
    }

    /// Returns whether this is a command in the agent's sandbox, which hides every other process.
    pub fn is_sandboxed(&self) -> bool {
        self.flag("SANDBOX_RUNTIME") || self.flag("CODEX_SANDBOX_NETWORK_DISABLED")
    }

    /// Names the setting that lists where a command in the agent's sandbox may write.
    pub fn sandbox_setting(&self) -> &'static str {
        match self.codex_session() {
            Some(_) => "sandbox_workspace_write.writable_roots",
            None => "sandbox.filesystem.allowWrite",
        }
    }

    /// Returns those of our folders in the home that this process may not write to.
    pub fn read_only_folders(&self) -> Vec<PathBuf> {
        let folders = [self.data_dir(), self.memory_dir()];
        folders.into_iter().filter(|folder| crate::store::is_read_only(folder)).collect()
    }

    /// Our settings and session state live in this folder.
    pub fn data_dir(&self) -> PathBuf {
        self.config_dir.join("auto-handoff")
    }

    /// Long-term memory lives in this folder. It is ours, and is the same for every agent.
    pub fn memory_dir(&self) -> PathBuf {
        self.home.join(".claude-memories")
    }

    /// Returns whether `moment` lies less than `seconds` back. After the clock has jumped back,
    /// nothing is recent.
    pub fn is_recent(&self, moment: Timestamp, seconds: i64) -> bool {
        (0..seconds).contains(&self.now.saturating_sub(moment))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_named_session_comes_before_the_agents_variable() {
        let env = Environment::new("/home".into(), [], 0);
        assert_eq!(env.session_id(), None);
        let env = env.with_var("CLAUDE_CODE_SESSION_ID", "of the agent");
        assert_eq!(env.session_id(), Some("of the agent"));
        assert_eq!(env.with_session("named").session_id(), Some("named"));
    }
}
