//! Claude Code's list of plugins. Only its own commands change it.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use handoff_agents::claude::settings::Settings;
use handoff_base::{Environment, process, store};
use serde_json::Value;

const NAME: &str = "auto-handoff";
const FOLDER_VARIABLE: &str = "CLAUDE_CODE_PLUGIN_CACHE_DIR";

pub struct Installed {
    /// `plugin@marketplace`.
    pub id: String,
    /// The folder that its hooks run from.
    pub root: PathBuf,
    /// As `--scope` spells it.
    scope: String,
    /// The project that it was installed for, if not for all.
    project: Option<PathBuf>,
}

/// Whether Claude Code runs our hooks in a project.
pub enum Standing {
    Running(Installed),
    NotInstalled,
    OnlyFor(PathBuf),
    Disabled(Installed),
    /// `disableAllHooks` is set in the settings of this scope.
    Silenced(Installed, &'static str),
}

pub fn standing(env: &Environment, project: &Path) -> Standing {
    let settings = Settings::load(env, project);
    let mut copies = installed(env);
    let is_enabled = |copy: &Installed| settings.flag(&["enabledPlugins", &copy.id]);
    copies.sort_by_key(|copy| is_enabled(copy) != Some(true));
    // A copy for one project is loaded wherever the settings name it, as in a worktree.
    let is_for_here = |copy: &Installed| {
        copy.project.as_ref().is_none_or(|own| own == project) || is_enabled(copy).is_some()
    };
    let Some(index) = copies.iter().position(is_for_here) else {
        let other = copies.pop().and_then(|copy| copy.project);
        return other.map_or(Standing::NotInstalled, Standing::OnlyFor);
    };
    let copy = copies.swap_remove(index);
    match settings.values(&["disableAllHooks"]).next() {
        Some((scope, Value::Bool(true))) => Standing::Silenced(copy, scope.name()),
        _ if is_enabled(&copy) == Some(true) => Standing::Running(copy),
        _ => Standing::Disabled(copy),
    }
}

impl Standing {
    /// Why an installed plugin does not run, and what to do about it.
    pub fn fault(&self) -> Option<(String, String)> {
        Some(match self {
            Self::Running(_) | Self::NotInstalled => return None,
            Self::OnlyFor(project) => (
                format!("it is installed only for {}", project.display()),
                "run install.sh to have it in every project".to_owned(),
            ),
            Self::Disabled(copy) => (
                "it is installed but not enabled".to_owned(),
                format!("run `claude plugin enable {}`", copy.id),
            ),
            Self::Silenced(_, scope) => (
                "all hooks are turned off".to_owned(),
                format!("remove disableAllHooks from Claude Code's {scope} settings"),
            ),
        })
    }
}

fn installed(env: &Environment) -> Vec<Installed> {
    let plugins = list(env, "installed_plugins.json");
    let ours = plugins["plugins"].as_object().into_iter().flatten();
    let ours = ours.filter(|(id, _)| id.split('@').next() == Some(NAME));
    // A marketplace that is a folder is run from that folder, and not from the cache (2.1.358).
    let folder = marketplace_folder(env).filter(|folder| folder.join("hooks").is_dir());
    let mut found = Vec::new();
    for (id, copies) in ours {
        for copy in copies.as_array().into_iter().flatten() {
            let path = |key: &str| copy[key].as_str().map(PathBuf::from);
            let root = folder.clone().filter(|_| *id == own_id()).or_else(|| path("installPath"));
            found.push(Installed {
                id: id.clone(),
                root: root.unwrap_or_default(),
                scope: copy["scope"].as_str().unwrap_or("user").to_owned(),
                project: path("projectPath"),
            });
        }
    }
    found
}

/// A project's settings are shared with a team, so what they say of the plugin is left alone.
pub fn register(env: &Environment, folder: &Path) -> Result<()> {
    let is_users = |copy: &Installed| copy.scope == "user";
    if marketplace_folder(env).as_deref() != Some(folder) {
        remove(env, is_users)?;
        claude(env, None, &["marketplace", "add", &folder.to_string_lossy()])?;
    }
    if installed(env).iter().any(is_users) {
        claude(env, None, &["update", &own_id()])?;
    }
    claude(env, None, &["install", &own_id()])
}

/// An organisation's copy is not the user's to remove.
pub fn unregister(env: &Environment) -> Result<()> {
    remove(env, |copy| copy.scope != "managed")
}

fn remove(env: &Environment, is_wanted: impl Fn(&Installed) -> bool) -> Result<()> {
    let is_reachable = |copy: &Installed| copy.project.as_deref().is_none_or(Path::is_dir);
    for copy in installed(env).iter().filter(|copy| is_wanted(copy) && is_reachable(copy)) {
        claude(env, copy.project.as_deref(), &["uninstall", &copy.id, "--scope", &copy.scope])?;
    }
    if marketplace(env).is_null() {
        return Ok(());
    }
    claude(env, None, &["marketplace", "remove", NAME])
}

fn own_id() -> String {
    format!("{NAME}@{NAME}")
}

fn marketplace(env: &Environment) -> Value {
    list(env, "known_marketplaces.json")[NAME].clone()
}

fn marketplace_folder(env: &Environment) -> Option<PathBuf> {
    let source = &marketplace(env)["source"];
    source["path"].as_str().filter(|_| source["source"] == "directory").map(PathBuf::from)
}

fn list(env: &Environment, file: &str) -> Value {
    let settings = Settings::load(env, &env.config_dir);
    let set = settings.values(&["env", FOLDER_VARIABLE]).find_map(|(_, folder)| folder.as_str());
    let folder = match set.or(env.var(FOLDER_VARIABLE)) {
        Some(folder) => env.home.join(folder.trim_start_matches("~/")),
        None => env.config_dir.join("plugins"),
    };
    let text = store::read_text_lossy(&folder.join(file)).ok().flatten();
    text.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
}

/// It also changes the settings of the project that it is run in, so that is none unless one is given.
fn claude(env: &Environment, project: Option<&Path>, arguments: &[&str]) -> Result<()> {
    let output = Command::new(process::claude(env))
        .arg("plugin")
        .args(arguments)
        .current_dir(project.unwrap_or(&env.config_dir))
        .stdin(Stdio::null())
        .output();
    let output = output.context(
        "cannot start `claude`; install Claude Code, or put it on PATH, and run this again",
    )?;
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    ensure!(
        output.status.success(),
        "`claude plugin {}` failed: {}",
        arguments.join(" "),
        said.trim()
    );
    Ok(())
}
