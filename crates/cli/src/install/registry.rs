//! Claude Code's list of plugins. Only its own commands change it.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use handoff_core::{Environment, process, store};
use serde_json::Value;

const NAME: &str = "auto-handoff";

pub struct Installed {
    /// `plugin@marketplace`.
    pub id: String,
    /// The folder that its hooks run from.
    pub root: PathBuf,
}

pub fn installed(env: &Environment) -> Option<Installed> {
    let plugins = list(env, "installed_plugins.json");
    let (id, copies) = plugins["plugins"]
        .as_object()?
        .iter()
        .find(|(id, _)| id.split('@').next() == Some(NAME))?;
    // A marketplace that is a folder is run from that folder, and not from the cache (2.1.358).
    let folder =
        marketplace_folder(env).filter(|folder| *id == own_id() && folder.join("hooks").is_dir());
    Some(Installed {
        id: id.clone(),
        root: folder.or_else(|| copies[0]["installPath"].as_str().map(PathBuf::from))?,
    })
}

pub fn register(env: &Environment, folder: &Path) -> Result<()> {
    if marketplace_folder(env).as_deref() != Some(folder) {
        unregister(env)?;
        claude(env, &["marketplace", "add", &folder.to_string_lossy()])?;
    }
    if installed(env).is_some() {
        claude(env, &["update", &own_id()])?;
    }
    claude(env, &["install", &own_id()])
}

pub fn unregister(env: &Environment) -> Result<()> {
    if let Some(plugin) = installed(env) {
        claude(env, &["uninstall", &plugin.id])?;
    }
    if marketplace(env).is_null() { Ok(()) } else { claude(env, &["marketplace", "remove", NAME]) }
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
    let text = store::read_text(&env.config_dir.join("plugins").join(file)).ok().flatten();
    text.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
}

fn claude(env: &Environment, arguments: &[&str]) -> Result<()> {
    // In a project's folder it would also change that project's settings.
    let output = Command::new(process::claude(env))
        .arg("plugin")
        .args(arguments)
        .current_dir(&env.config_dir)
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
