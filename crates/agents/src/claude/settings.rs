//! Claude Code's settings, in its own order of precedence (2.1.358).

use std::fs;
use std::path::{Path, PathBuf};

use handoff_base::{Environment, Tokens, git, store};
use handoff_session::gauge::{CompactionSettings, HostFacts};
use serde_json::Value;

use super::launch::Launch;

const MANAGED_FOLDER: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode"
} else if cfg!(windows) {
    r"C:\Program Files\ClaudeCode"
} else {
    "/etc/claude-code"
};
const LOCAL_FILE: &str = ".claude/settings.local.json";
/// A setting below this is ignored, and the variable is raised to it.
pub(super) const SMALLEST_WINDOW: Tokens = Tokens(100_000);
/// Stands for "auto" as one model's window, which overrules the windows of weaker files.
pub(super) const AUTOMATIC_WINDOW: Tokens = Tokens(0);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scope {
    Managed,
    Local,
    Project,
    User,
}

impl Scope {
    /// As `--setting-sources` and `--scope` spell it.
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

/// The main settings file of each scope, strongest first.
pub fn files(env: &Environment, project: &Path) -> [PathBuf; 4] {
    [
        Path::new(MANAGED_FOLDER).join("managed-settings.json"),
        project.join(LOCAL_FILE),
        project.join(".claude/settings.json"),
        user_file(env),
    ]
}

/// Every file that a session in `project` reads, strongest first. The local file of the main
/// checkout holds in all its folders and worktrees.
pub fn sources(env: &Environment, project: &Path) -> Vec<(Scope, PathBuf)> {
    let [managed, local, shared, user] = files(env, project);
    let entries = fs::read_dir(Path::new(MANAGED_FOLDER).join("managed-settings.d"));
    let mut drop_ins: Vec<PathBuf> =
        entries.into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    drop_ins.retain(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.ends_with(".json") && !name.starts_with('.')
    });
    drop_ins.sort();
    let main = git::main_checkout(project).filter(|main| main != project && *main != env.home);
    let managed = drop_ins.into_iter().rev().chain([managed]).map(|path| (Scope::Managed, path));
    let local = main.map(|main| main.join(LOCAL_FILE)).into_iter().chain([local]);
    managed
        .chain(local.map(|path| (Scope::Local, path)))
        .chain([(Scope::Project, shared), (Scope::User, user)])
        .collect()
}

/// The files of `sources` that can be read. Any other counts as empty, as it does for Claude Code.
pub struct Settings(Vec<(Scope, Value)>);

impl Settings {
    pub fn load(env: &Environment, project: &Path) -> Self {
        let read = |(scope, path): (Scope, PathBuf)| {
            Some((scope, serde_json::from_str(&text_of(&path)?).ok()?))
        };
        Self(sources(env, project).into_iter().filter_map(read).collect())
    }

    /// What each file gives for the nested `keys`, strongest first.
    pub fn values<'a>(&'a self, keys: &'a [&str]) -> impl Iterator<Item = (Scope, &'a Value)> {
        let values = self
            .0
            .iter()
            .map(|(scope, file)| (*scope, keys.iter().fold(file, |holder, key| &holder[key])));
        values.filter(|(_, value)| !value.is_null())
    }

    pub fn flag(&self, keys: &[&str]) -> Option<bool> {
        self.values(keys).find_map(|(_, value)| value.as_bool())
    }
}

/// The user's own `cleanupPeriodDays`. A project's may have come with a clone, and does not count.
/// One that cannot be read may have been long, so it gives 0, which is no limit.
pub fn cleanup_days(env: &Environment) -> Option<u32> {
    let text = text_of(&user_file(env)).filter(|text| text.contains("cleanupPeriodDays"))?;
    let Ok(settings) = serde_json::from_str::<Value>(&text) else { return Some(0) };
    match &settings["cleanupPeriodDays"] {
        Value::Null => None,
        Value::Number(days) => days.as_f64().filter(|days| *days >= 1.0).map(|days| days as u32),
        _ => Some(0),
    }
}

pub(super) fn compaction_of_session(
    env: &Environment,
    project: &Path,
    facts: &HostFacts,
) -> CompactionSettings {
    load_compaction(env, project, &facts.model, facts.launch, facts.setting_scopes.as_deref())
}

/// `scopes` is the value of `--setting-sources`, which cannot leave out the managed files.
pub(super) fn load_compaction(
    env: &Environment,
    project: &Path,
    model: &str,
    launch: CompactionSettings,
    scopes: Option<&str>,
) -> CompactionSettings {
    let (managed, mut others): (Vec<_>, Vec<_>) =
        sources(env, project).into_iter().partition(|(scope, _)| *scope == Scope::Managed);
    others.retain(|(scope, _)| scopes.is_none_or(|scopes| scopes.contains(scope.name())));
    let read = |(_, path): &(Scope, PathBuf)| compaction_in_file(path, model);
    let all = managed.iter().map(read).chain([launch]).chain(others.iter().map(read));
    all.fold(CompactionSettings::default(), merge)
}

/// What `--autocompact` and `--settings` say.
pub fn compaction_of_launch(host_pid: &str, project: &Path, model: &str) -> CompactionSettings {
    let launch = Launch::of(host_pid);
    let given = launch.value("--settings").map_or_else(CompactionSettings::default, |settings| {
        match settings.trim_start().starts_with('{') {
            true => compaction_in_text(settings, model),
            false => compaction_in_file(&project.join(settings), model),
        }
    });
    let flag = launch.value("--autocompact").and_then(|window| match window {
        "auto" => Some(AUTOMATIC_WINDOW),
        _ => Tokens::parse(window),
    });
    merge(CompactionSettings { model_window: flag, ..CompactionSettings::default() }, given)
}

fn compaction_in_file(path: &Path, model: &str) -> CompactionSettings {
    text_of(path).map_or_else(CompactionSettings::default, |text| compaction_in_text(&text, model))
}

fn compaction_in_text(text: &str, model: &str) -> CompactionSettings {
    // This runs on every tool call, and most settings files say nothing of compaction.
    if !text.contains("autoCompact") {
        return CompactionSettings::default();
    }
    let settings: Value = serde_json::from_str(text).unwrap_or_default();
    let size = |value: &Value| value.as_u64().map(Tokens).filter(|it| *it >= SMALLEST_WINDOW);
    let of_model = |name: &str| {
        let value = &settings["modelSettings"][name]["autoCompactWindow"];
        size(value).or((value == "auto").then_some(AUTOMATIC_WINDOW))
    };
    CompactionSettings {
        model_window: of_model(model).or_else(|| of_model(model.trim_end_matches("[1m]"))),
        window: size(&settings["autoCompactWindow"]),
        enabled: settings["autoCompactEnabled"].as_bool(),
    }
}

/// A file's window for all models also beats a weaker file's window for one.
fn merge(stronger: CompactionSettings, weaker: CompactionSettings) -> CompactionSettings {
    let windows =
        if stronger.model_window.or(stronger.window).is_some() { stronger } else { weaker };
    CompactionSettings { enabled: stronger.enabled.or(weaker.enabled), ..windows }
}

/// In Claude Code's sandbox a device stands in for a file that is missing.
fn text_of(path: &Path) -> Option<String> {
    path.is_file().then(|| store::read_text_lossy(path).ok().flatten()).flatten()
}
