//! Makes an install complete with no further command. The first start of a session begins a process
//! in the background, which imports past sessions and puts the `handoff` command in place. What it
//! has to say waits in `Progress` for the next hook that can show it.

mod import;
mod wording;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use handoff_agents::claude::settings::Settings;
use handoff_agents::hook_input::{HookInput, Response};
use handoff_base::config::Config;
use handoff_base::store::versioned::{self, Versioned};
use handoff_base::store::{self, Lock};
use handoff_base::text::Language;
use handoff_base::{Environment, process};
use serde::{Deserialize, Serialize};

pub(crate) use self::import::is_wanted;
pub use self::import::{is_importing, run as import, stop as stop_import};

const NO_IMPORT_VARIABLE: &str = "AUTO_HANDOFF_NO_IMPORT";
/// Claude Code sets this to 0 in a session that a script runs.
const ATTENDED_VARIABLE: &str = "CLAUDE_CODE_SESSION_ATTENDED";
const LOCK_TIMEOUT: Duration = Duration::from_millis(500);
/// A short history is read in this time, so that the first message can already say what it held.
const FIRST_WAIT: Duration = Duration::from_millis(500);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Progress {
    /// The copies of our program were last renewed from this version and plugin folder.
    plugin: String,
    import: Import,
    /// The user has not been shown these yet.
    notices: Vec<String>,
    /// Only a script's session was given these, so they wait for one that the user watches.
    unseen: Vec<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Import {
    #[default]
    NotBegun,
    /// If its process was killed, the next start goes on with it.
    Begun,
    /// It has finished, or the user has stopped it.
    Ended,
}

impl Versioned for Progress {
    const VERSION: u32 = 1;
}

impl Progress {
    fn load(env: &Environment) -> Result<Self> {
        Ok(versioned::load(env, &path(env))?.unwrap_or_default())
    }

    fn change<T>(env: &Environment, change: impl FnOnce(&mut Self) -> T) -> Result<T> {
        store::create_private_dir(&env.data_dir())?;
        let _lock = Lock::acquire(&path(env).with_extension("lock"), LOCK_TIMEOUT)?;
        let mut progress = Self::load(env)?;
        let result = change(&mut progress);
        versioned::save(&path(env), &progress)?;
        Ok(result)
    }
}

fn path(env: &Environment) -> PathBuf {
    env.data_dir().join("first-start.json")
}

pub(crate) fn at_start(
    env: &Environment,
    input: &dyn HookInput,
    config: &Config,
    project: &Path,
) -> Result<Response> {
    let progress = Progress::load(env)?;
    let may_import = !env.flag(NO_IMPORT_VARIABLE);
    let is_first = may_import
        && progress.import == Import::NotBegun
        && begin_import(env, input, config.language(env))?;
    let is_unfinished = may_import && progress.import == Import::Begun;
    let is_new_plugin =
        plugin(env).is_some_and(|it| it != progress.plugin) && is_installed(env, project);
    if (is_first || is_unfinished || is_new_plugin)
        && let Some(mut command) = input.own_command()
    {
        command.args(["first-start", input.session_id()?]);
        process::detach(command)?;
    }
    let deadline = Instant::now() + FIRST_WAIT;
    while is_first && Instant::now() < deadline && Progress::load(env)?.import == Import::Begun {
        std::thread::sleep(POLL_INTERVAL);
    }
    take_notices(env)
}

/// Returns false if there is nothing to import, or another session's start has begun it.
fn begin_import(env: &Environment, input: &dyn HookInput, language: Language) -> Result<bool> {
    let has_history = !import::unknown_transcripts(env, input.session_id()?)?.is_empty();
    Progress::change(env, |progress| {
        let is_ours = progress.import == Import::NotBegun;
        if is_ours {
            progress.import = if has_history { Import::Begun } else { Import::Ended };
            progress.notices.extend(has_history.then(|| wording::begun(language)));
        }
        is_ours && has_history
    })
}

fn plugin(env: &Environment) -> Option<String> {
    Some(format!("{} {}", env!("CARGO_PKG_VERSION"), env.var("CLAUDE_PLUGIN_ROOT")?))
}

/// A plugin that is only being tried, with `--plugin-dir`, is not in the settings.
fn is_installed(env: &Environment, project: &Path) -> bool {
    let settings = Settings::load(env, project);
    let lists = settings.values(&["enabledPlugins"]).filter_map(|(_, list)| list.as_object());
    lists.flatten().any(|(id, is_on)| id.starts_with("auto-handoff@") && is_on == true)
}

/// Runs `renew` once for each version and folder of the plugin. The user is shown what it returns.
pub fn once_per_plugin(
    env: &Environment,
    renew: impl FnOnce() -> Result<Option<String>>,
) -> Result<()> {
    let Some(plugin) = plugin(env) else { return Ok(()) };
    if Progress::load(env)?.plugin == plugin {
        return Ok(());
    }
    let notice = renew()?;
    Progress::change(env, |progress| {
        progress.plugin = plugin;
        progress.notices.extend(notice);
    })
}

/// Stops the import, and lets a later install put the command in place again.
pub fn at_uninstall(env: &Environment) -> Result<()> {
    if !path(env).exists() {
        return Ok(());
    }
    stop_import(env)?;
    Progress::change(env, |progress| progress.plugin.clear())
}

pub(crate) fn take_notices(env: &Environment) -> Result<Response> {
    let is_attended = env.var(ATTENDED_VARIABLE) != Some("0");
    let waiting = Progress::load(env)?;
    if waiting.notices.is_empty() && (waiting.unseen.is_empty() || !is_attended) {
        return Ok(Response::default());
    }
    let notices = Progress::change(env, |progress| {
        let new = std::mem::take(&mut progress.notices);
        progress.unseen.extend_from_slice(&new);
        if is_attended { std::mem::take(&mut progress.unseen) } else { new }
    })?;
    Ok(notices.into_iter().map(Response::tell_user).fold(Response::default(), Response::and))
}
