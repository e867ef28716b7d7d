//! Reads and writes the settings file. Until there is one, the Node plugin's settings stand in.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value};

use super::{Config, KEYS, LAYER_DAYS, Threshold, pauses};
use crate::store::{Lock, versioned};
use crate::{Environment, Tokens, store, tr_error};

const VERSION: u64 = 1;
const PROJECTS_KEY: &str = "disabled_projects";
/// Releases up to 0.2.0 wrote all of these at any change.
const ALWAYS_WRITTEN: [&str; 8] = [
    "enabled",
    "mode",
    "threshold",
    "language",
    "cooldown",
    "writer",
    "writer_timeout",
    PROJECTS_KEY,
];
/// People write these for `enabled`. Each is listed with the value that turns us off.
const ALIASES: [(&str, bool); 4] =
    [("enable", false), ("disable", true), ("disabled", true), ("off", true)];

type Fields = Map<String, Value>;

pub fn path(env: &Environment) -> PathBuf {
    env.data_dir().join("config.json")
}

pub(super) fn load(env: &Environment) -> Result<Config> {
    let (fields, source) = read(env)?;
    parse(env, &fields, &source)
}

/// Returns the keys in the file that mean nothing to us, and so may be misspelled.
pub fn unknown_keys(env: &Environment) -> Result<Vec<String>> {
    let known = [KEYS, &["version", PROJECTS_KEY], &ALIASES.map(|(alias, _)| alias)].concat();
    let keys = read_object(&path(env))?.unwrap_or_default().into_iter().map(|(key, _)| key);
    Ok(keys.filter(|key| !known.iter().any(|known| is_key(key, known))).collect())
}

/// Changes the settings, and keeps fields that we do not know. What has its default is left out.
/// A bad value under the key `replaced` is no obstacle.
pub fn update(
    env: &Environment,
    replaced: &str,
    change: impl FnOnce(&mut Config) -> Result<()>,
) -> Result<Config> {
    store::create_private_dir(&env.data_dir())?;
    let _lock = Lock::acquire(&env.data_dir().join("config.lock"), Duration::from_secs(2))?;
    let (mut fields, source) = read(env)?;
    let mut config = parse(env, &fields, &source).or_else(|_| {
        fields.retain(|key, _| !key.eq_ignore_ascii_case(replaced));
        parse(env, &fields, &source)
    })?;
    let before = config.clone();
    change(&mut config)?;
    pauses::record(env, &before, &config, store::modified(&source).unwrap_or(env.now))?;
    // Another spelling of a key would hide the value that is written now.
    let written = || KEYS.iter().copied().chain([PROJECTS_KEY]);
    fields.retain(|key, _| {
        written().all(|known| key == known || !is_key(key, known))
            && ALIASES.iter().all(|(alias, _)| !is_key(key, alias))
    });
    fields.insert("version".to_owned(), VERSION.into());
    let defaults = Config::default().to_json();
    for (key, value) in serde_json::from_value::<Fields>(config.to_json())? {
        let is_set = match key.as_str() {
            "retention" => config.retention_days.is_some(),
            _ => value != defaults[&key],
        };
        if is_set {
            fields.insert(key, value);
        } else {
            fields.shift_remove(&key);
        }
    }
    store::replace_users_file(&path(env), format!("{:#}\n", Value::Object(fields)).as_bytes())?;
    Ok(config)
}

/// Returns the settings as they are stored, and the file that they came from.
fn read(env: &Environment) -> Result<(Fields, PathBuf)> {
    let ours = path(env);
    if let Some(mut fields) = read_object(&ours)? {
        let version = fields.get("version").and_then(Value::as_u64).unwrap_or(VERSION);
        versioned::ensure_not_newer(&ours, version, VERSION)?;
        // Up to 0.2.0, any change wrote every setting. A limit that nobody chose must delete
        // nothing.
        let has_all = ALWAYS_WRITTEN.iter().all(|key| fields.contains_key(*key));
        if has_all && fields.get("retention") == Some(&LAYER_DAYS.into()) {
            fields.shift_remove("retention");
        }
        return Ok((fields, ours));
    }
    let theirs = env.config_dir.join("cache/auto-handoff-config.json");
    let mut fields = read_object(&theirs)?.unwrap_or_default();
    if let Some(threshold) = fields.get_mut("threshold") {
        *threshold = node_threshold(&scalar(threshold)).into();
    }
    Ok((fields, theirs))
}

fn read_object(path: &Path) -> Result<Option<Fields>> {
    let fields = store::read_text_lossy(path)?.map(|text| serde_json::from_str(&text)).transpose();
    fields.with_context(|| {
        tr_error!(
            "{} is not a JSON object; correct or delete it",
            "{} 不是 JSON 对象；请改正或删除它",
            path.display()
        )
    })
}

fn parse(env: &Environment, fields: &Fields, source: &Path) -> Result<Config> {
    let mut config = Config::default();
    let context =
        |key: &str| tr_error!("correct {key:?} in {}", "请改正 {} 中的 {key:?}", source.display());
    for known in KEYS {
        if let Some((key, value)) = value_of(fields, known) {
            config.set(known, &scalar(value)).with_context(|| context(key))?;
        }
    }
    for (alias, when_off) in ALIASES {
        let said = value_of(fields, alias).and_then(|(_, value)| super::switch(&scalar(value)));
        config.enabled &= said != Some(when_off);
    }
    if let Some((key, projects)) = value_of(fields, PROJECTS_KEY) {
        let listed = projects.as_array().map_or(std::slice::from_ref(projects), Vec::as_slice);
        let folders = listed.iter().map(|entry| folder(env, entry));
        config.disabled_projects = folders.collect::<Result<_>>().with_context(|| context(key))?;
    }
    Ok(config)
}

fn folder(env: &Environment, entry: &Value) -> Result<PathBuf> {
    let written = Path::new(
        entry.as_str().with_context(|| tr_error!("{entry} is not a path", "{entry} 不是路径"))?,
    );
    let in_home = ["~", "$HOME", "${HOME}"].iter().find_map(|home| written.strip_prefix(home).ok());
    let folder = in_home.map_or_else(|| written.to_owned(), |rest| env.home.join(rest));
    ensure!(
        folder.has_root(),
        tr_error!(
            "{entry} is not a whole path, so it is not known what to leave out",
            "{entry} 不是完整路径，无法确定要排除什么"
        )
    );
    Ok(folder)
}

fn value_of<'f>(fields: &'f Fields, known: &str) -> Option<(&'f String, &'f Value)> {
    fields.iter().find(|(key, value)| is_key(key, known) && !value.is_null())
}

/// Compares keys whatever their style, so that `disabledProjects` is `disabled_projects`.
fn is_key(written: &str, known: &str) -> bool {
    let letters = |key: &str| key.replace(['_', '-'], "").to_lowercase();
    written == known
        || (written.len().abs_diff(known.len()) <= 1 && letters(written) == letters(known))
}

fn scalar(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// The Node plugin reads a bare number as megabytes of transcript, and anything it cannot parse as
/// 180k.
fn node_threshold(given: &str) -> String {
    if given.parse::<Threshold>().is_ok() || super::switch(given) == Some(false) {
        return given.to_owned();
    }
    let thousands = given.trim().parse::<f64>().map_or(180.0, |megabytes| megabytes * 1024.0 / 8.5);
    Tokens((thousands.round() as u64).clamp(10, 100_000) * 1_000).to_string()
}
