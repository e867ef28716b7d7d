//! The settings of Claude Code that move its compaction.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::launch::Launch;
use crate::internal::session::gauge::CompactionSettings;
use crate::{Environment, Tokens, store};

const MANAGED_FILE: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode/managed-settings.json"
} else if cfg!(windows) {
    r"C:\Program Files\ClaudeCode\managed-settings.json"
} else {
    "/etc/claude-code/managed-settings.json"
};

pub fn user_file(env: &Environment) -> PathBuf {
    env.config_dir.join("settings.json")
}

/// The settings files, strongest first.
pub fn files(env: &Environment, project: &Path) -> [PathBuf; 4] {
    [
        MANAGED_FILE.into(),
        project.join(".claude/settings.local.json"),
        project.join(".claude/settings.json"),
        user_file(env),
    ]
}

impl CompactionSettings {
    /// A file that cannot be read counts as empty, as it does for Claude Code.
    pub fn load(env: &Environment, project: &Path, model: &str, launch: Self) -> Self {
        let [managed, local, shared, user] =
            files(env, project).map(|path| Self::from_file(&path, model));
        managed.or(launch).or(local).or(shared).or(user)
    }

    /// What `--autocompact` and `--settings` say.
    pub fn of_launch(host_pid: &str, project: &Path, model: &str) -> Self {
        let launch = Launch::of(host_pid);
        let given =
            launch.value("--settings").map_or_else(Self::default, |settings| {
                match settings.trim_start().starts_with('{') {
                    true => Self::from_text(settings, model),
                    false => Self::from_file(&project.join(settings), model),
                }
            });
        Self {
            model_window: launch.value("--autocompact").and_then(Tokens::parse),
            ..Self::default()
        }
        .or(given)
    }

    fn from_file(path: &Path, model: &str) -> Self {
        let text = path.is_file().then(|| store::read_text(path).ok().flatten()).flatten();
        text.map_or_else(Self::default, |text| Self::from_text(&text, model))
    }

    fn from_text(text: &str, model: &str) -> Self {
        // This runs on every tool call, and most settings files say nothing of compaction.
        if !text.contains("autoCompact") {
            return Self::default();
        }
        let settings: Value = serde_json::from_str(text).unwrap_or_default();
        let window = |holder: &Value| match &holder["autoCompactWindow"] {
            Value::String(text) => Tokens::parse(text),
            other => other.as_u64().filter(|count| *count > 0).map(Tokens),
        };
        let names = [model, model.trim_end_matches("[1m]")];
        Self {
            model_window: names
                .into_iter()
                .find_map(|name| window(&settings["modelSettings"][name])),
            window: window(&settings),
            enabled: settings["autoCompactEnabled"].as_bool(),
        }
    }

    fn or(self, weaker: Self) -> Self {
        Self {
            model_window: self.model_window.or(weaker.model_window),
            window: self.window.or(weaker.window),
            enabled: self.enabled.or(weaker.enabled),
        }
    }
}
