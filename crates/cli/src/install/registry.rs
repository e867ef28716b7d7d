//! This module reads Claude Code's list of plugins, to find each `InstalledPlugin` of ours and its
//! `Standing`. Only Claude Code's own commands change that list.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use handoff_agents::claude::settings::Settings;
use handoff_base::text::ErrorText;
use handoff_base::{Environment, process, store, tr_error};
use serde_json::Value;

const NAME: &str = "auto-handoff";
const FOLDER_VARIABLE: &str = "CLAUDE_CODE_PLUGIN_CACHE_DIR";

pub struct InstalledPlugin {
    /// It has the form `plugin@marketplace`.
    pub id: String,
    /// Its hooks run from this folder.
    pub root: PathBuf,
    /// It is spelled as for `--scope`.
    scope: String,
    /// It was installed for this project, if not for all.
    project: Option<PathBuf>,
}

/// This says whether Claude Code runs our hooks in a project.
pub enum Standing {
    Running(InstalledPlugin),
    NotInstalled,
    OnlyFor(PathBuf),
    Disabled(InstalledPlugin),
    /// `disableAllHooks` is set in the settings of this scope.
    Silenced(InstalledPlugin, &'static str),
}

pub fn standing(env: &Environment, project: &Path) -> Standing {
    let settings = Settings::load(env, project);
    let mut copies = installed(env);
    let is_enabled = |copy: &InstalledPlugin| settings.flag(&["enabledPlugins", &copy.id]);
    copies.sort_by_key(|copy| is_enabled(copy) != Some(true));
    // A copy for one project is loaded wherever the settings name it, as in a worktree.
    let is_for_here = |copy: &InstalledPlugin| {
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
    /// Returns why an installed plugin does not run, and what to do about it.
    pub fn fault(&self) -> Option<(ErrorText, ErrorText)> {
        Some(match self {
            Self::Running(_) | Self::NotInstalled => return None,
            Self::OnlyFor(project) => {
                let project = project.display();
                (
                    tr_error!("it is installed only for {project}", "它只为 {project} 安装"),
                    tr_error!(
                        "run `claude plugin install {NAME}@{NAME}` to have it in every project",
                        "运行 `claude plugin install {NAME}@{NAME}`，即可用于所有项目"
                    ),
                )
            }
            Self::Disabled(InstalledPlugin { id, .. }) => (
                tr_error!("it is installed but not enabled", "它已安装但未启用"),
                tr_error!("run `claude plugin enable {id}`", "运行 `claude plugin enable {id}`"),
            ),
            Self::Silenced(_, scope) => (
                tr_error!("all hooks are turned off", "所有钩子都已关闭"),
                tr_error!(
                    "remove disableAllHooks from Claude Code's {scope} settings",
                    "从 Claude Code 的 {scope} 设置中删除 disableAllHooks"
                ),
            ),
        })
    }
}

fn installed(env: &Environment) -> Vec<InstalledPlugin> {
    let plugins = list(env, "installed_plugins.json");
    let ours = plugins["plugins"].as_object().into_iter().flatten();
    let ours = ours.filter(|(id, _)| id.split('@').next() == Some(NAME));
    // A marketplace that is the plugin's own folder is run from there, and not from the cache (2.1.358).
    let folder = marketplace_folder(env).filter(|folder| {
        read_json(&folder.join(".claude-plugin/marketplace.json"))["plugins"][0]["source"] == "./"
    });
    let mut found = Vec::new();
    for (id, copies) in ours {
        for copy in copies.as_array().into_iter().flatten() {
            let path = |key: &str| copy[key].as_str().map(PathBuf::from);
            let own_folder = if *id == own_id() { folder.clone() } else { None };
            let root = own_folder.or_else(|| path("installPath"));
            found.push(InstalledPlugin {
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
    let is_users = |copy: &InstalledPlugin| copy.scope == "user";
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

fn remove(env: &Environment, is_wanted: impl Fn(&InstalledPlugin) -> bool) -> Result<()> {
    let is_reachable = |copy: &InstalledPlugin| copy.project.as_deref().is_none_or(Path::is_dir);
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
    if source["source"] == "directory" { source["path"].as_str().map(PathBuf::from) } else { None }
}

fn list(env: &Environment, file: &str) -> Value {
    read_json(&plugins_folder(env).join(file))
}

/// Returns where Claude Code keeps its copies of the plugin, even after it is removed.
pub(super) fn cache(env: &Environment) -> PathBuf {
    plugins_folder(env).join("cache").join(NAME)
}

fn plugins_folder(env: &Environment) -> PathBuf {
    let settings = Settings::load(env, &env.config_dir);
    let set = settings.values(&["env", FOLDER_VARIABLE]).find_map(|(_, folder)| folder.as_str());
    match set.or(env.var(FOLDER_VARIABLE)) {
        Some(folder) => env.home.join(folder.trim_start_matches("~/")),
        None => env.config_dir.join("plugins"),
    }
}

/// Returns null if the file is missing or is no JSON.
pub(super) fn read_json(path: &Path) -> Value {
    let text = store::read_text_lossy(path).ok().flatten();
    serde_json::from_str(&text.unwrap_or_default()).unwrap_or_default()
}

/// Runs `claude plugin`. That also changes the settings of the project that it is run in, so it
/// runs outside any project unless one is given.
fn claude(env: &Environment, project: Option<&Path>, arguments: &[&str]) -> Result<()> {
    let output = Command::new(process::claude(env))
        .arg("plugin")
        .args(arguments)
        .current_dir(project.unwrap_or(&env.config_dir))
        .stdin(Stdio::null())
        .output();
    let output = output.context(tr_error!(
        "cannot start `claude`; install Claude Code, or put it on PATH, and run this again",
        "无法启动 `claude`；请安装 Claude Code 或把它加入 PATH，然后重新运行"
    ))?;
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    let command = arguments.join(" ");
    ensure!(
        output.status.success(),
        tr_error!(
            "`claude plugin {command}` failed: {}",
            "`claude plugin {command}` 失败：{}",
            said.trim()
        )
    );
    Ok(())
}
