//! This module reads the `CompactionSettings` that the user has given Claude Code, in its settings
//! files and on its command line (2.1.358).

use std::path::{Path, PathBuf};

use handoff_base::{Environment, Tokens};
use handoff_session::gauge::CompactionSettings;
use serde_json::Value;

use super::launch::Launch;
use super::settings::{Scope, read_file, sources};

/// A setting below this is ignored, and the environment variable is raised to it.
pub const MIN_WINDOW: Tokens = Tokens(100_000);
/// This stands for "auto" as one model's window, which overrules the windows of weaker files.
pub const AUTOMATIC_WINDOW: Tokens = Tokens(0);

/// Merges the files with `launch`, which is what the command line says. `scopes` is the value of
/// `--setting-sources`, which cannot leave out the managed files.
pub fn load(
    env: &Environment,
    project: &Path,
    model: &str,
    launch: CompactionSettings,
    scopes: Option<&str>,
) -> CompactionSettings {
    let (managed, mut others): (Vec<_>, Vec<_>) =
        sources(env, project).into_iter().partition(|(scope, _)| *scope == Scope::Managed);
    others.retain(|(scope, _)| scopes.is_none_or(|scopes| scopes.contains(scope.name())));
    let read = |(_, path): &(Scope, PathBuf)| in_file(path, model);
    let all = managed.iter().map(read).chain([launch]).chain(others.iter().map(read));
    all.fold(CompactionSettings::default(), merge)
}

/// Returns what `--autocompact` and `--settings` say.
pub fn of_launch(launch: &Launch, project: &Path, model: &str) -> CompactionSettings {
    let given = match launch.value("--settings") {
        Some(json) if json.trim_start().starts_with('{') => in_text(json, model),
        Some(path) => in_file(&project.join(path), model),
        None => CompactionSettings::default(),
    };
    let flag = launch.value("--autocompact").and_then(|window| match window {
        "auto" => Some(AUTOMATIC_WINDOW),
        _ => Tokens::parse(window),
    });
    merge(CompactionSettings { model_window: flag, ..CompactionSettings::default() }, given)
}

fn in_file(path: &Path, model: &str) -> CompactionSettings {
    in_text(&read_file(path).unwrap_or_default(), model)
}

fn in_text(text: &str, model: &str) -> CompactionSettings {
    // This runs on every tool call, and most settings files say nothing of compaction.
    if !text.contains("autoCompact") {
        return CompactionSettings::default();
    }
    let settings: Value = serde_json::from_str(text).unwrap_or_default();
    let size = |value: &Value| value.as_u64().map(Tokens).filter(|size| *size >= MIN_WINDOW);
    let of_model = |name: &str| {
        let value = &settings["modelSettings"][name]["autoCompactWindow"];
        if value == "auto" { Some(AUTOMATIC_WINDOW) } else { size(value) }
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
