//! `Settings` reads Claude Code's settings files, in its own order of precedence (2.1.358).

use std::path::{Path, PathBuf};

use handoff_base::{Environment, git, store};
use serde_json::Value;

use crate::blocks::files::list_folder;

const MANAGED_FOLDER: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode"
} else if cfg!(windows) {
    r"C:\Program Files\ClaudeCode"
} else {
    "/etc/claude-code"
};
const LOCAL_FILE: &str = ".claude/settings.local.json";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scope {
    Managed,
    Local,
    Project,
    User,
}

impl Scope {
    /// Returns the name as `--setting-sources` and `--scope` spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Managed => "managed",
            Self::Local => "local",
            Self::Project => "project",
            Self::User => "user",
        }
    }
}

pub fn user_file(env: &Environment) -> PathBuf {
    env.config_dir.join("settings.json")
}

/// Returns every file that a session in `project` reads, the strongest first. The local file of the
/// main checkout holds in all its folders and worktrees.
pub fn sources(env: &Environment, project: &Path) -> Vec<(Scope, PathBuf)> {
    let managed = Path::new(MANAGED_FOLDER);
    let mut drop_ins = Vec::from_iter(list_folder(&managed.join("managed-settings.d")));
    drop_ins.retain(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.ends_with(".json") && !name.starts_with('.')
    });
    drop_ins.sort();
    let mut sources = Vec::from_iter(drop_ins.into_iter().rev().map(|path| (Scope::Managed, path)));
    sources.push((Scope::Managed, managed.join("managed-settings.json")));
    let main =
        git::main_checkout(project).filter(|main| main != project && main != env.real_home());
    sources.extend(main.map(|main| (Scope::Local, main.join(LOCAL_FILE))));
    sources.push((Scope::Local, project.join(LOCAL_FILE)));
    sources.push((Scope::Project, project.join(".claude/settings.json")));
    sources.push((Scope::User, user_file(env)));
    sources
}

/// This holds the files of `sources` that can be read. Any other counts as empty, as it does for
/// Claude Code.
pub struct Settings(Vec<(Scope, Value)>);

impl Settings {
    pub fn load(env: &Environment, project: &Path) -> Self {
        let read = |(scope, path): (Scope, PathBuf)| {
            Some((scope, serde_json::from_str(&read_file(&path)?).ok()?))
        };
        Self(sources(env, project).into_iter().filter_map(read).collect())
    }

    /// Returns what each file gives for the nested `keys`, the strongest first.
    pub fn values<'a>(&'a self, keys: &'a [&str]) -> impl Iterator<Item = (Scope, &'a Value)> {
        let look_up = |file: &'a Value| keys.iter().fold(file, |holder, key| &holder[key]);
        let values = self.0.iter().map(move |(scope, file)| (*scope, look_up(file)));
        values.filter(|(_, value)| !value.is_null())
    }

    pub fn flag(&self, keys: &[&str]) -> Option<bool> {
        self.values(keys).find_map(|(_, value)| value.as_bool())
    }
}

/// Returns the user's own `cleanupPeriodDays`. A project's may have come with a clone, and does not
/// count. A period that cannot be read may have been long, so it gives 0, which is no limit.
pub fn cleanup_days(env: &Environment) -> Option<u32> {
    let text = read_file(&user_file(env)).filter(|text| text.contains("cleanupPeriodDays"))?;
    let Ok(settings) = serde_json::from_str::<Value>(&text) else { return Some(0) };
    match &settings["cleanupPeriodDays"] {
        Value::Null => None,
        Value::Number(days) => days.as_f64().filter(|days| *days >= 1.0).map(|days| days as u32),
        _ => Some(0),
    }
}

/// In Claude Code's sandbox a device stands in for a file that is missing, so only a plain file is
/// read.
pub(super) fn read_file(path: &Path) -> Option<String> {
    if path.is_file() { store::read_text_lossy(path).ok()? } else { None }
}
