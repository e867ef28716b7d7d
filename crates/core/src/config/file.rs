//! The settings file, and the Node plugin's settings, which stand in until we have our own.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value};

use super::{Config, KEYS, Threshold};
use crate::store::Lock;
use crate::{Environment, Tokens, store};

const VERSION: u64 = 1;

type Fields = Map<String, Value>;

pub fn path(env: &Environment) -> PathBuf {
    env.data_dir().join("config.json")
}

pub(super) fn load(env: &Environment) -> Result<Config> {
    let (fields, source) = read(env)?;
    interpret(&fields, &source)
}

/// Changes the settings and keeps fields that we do not know. A bad value under the key `replaced` is no obstacle.
pub fn update(
    env: &Environment,
    replaced: &str,
    change: impl FnOnce(&mut Config) -> Result<()>,
) -> Result<Config> {
    store::create_private_dir(&env.data_dir())?;
    let _lock = Lock::acquire(&env.data_dir().join("config.lock"), Duration::from_secs(2))?;
    let (mut fields, source) = read(env)?;
    let mut config = interpret(&fields, &source).or_else(|_| {
        fields.retain(|key, _| !key.eq_ignore_ascii_case(replaced));
        interpret(&fields, &source)
    })?;
    change(&mut config)?;
    fields
        .retain(|key, _| KEYS.iter().all(|known| key == known || !key.eq_ignore_ascii_case(known)));
    fields.insert("version".to_owned(), VERSION.into());
    fields.extend(serde_json::from_value::<Fields>(config.to_json())?);
    store::replace_users_file(&path(env), format!("{:#}\n", Value::Object(fields)).as_bytes())?;
    Ok(config)
}

fn read(env: &Environment) -> Result<(Fields, PathBuf)> {
    let ours = path(env);
    if let Some(fields) = read_object(&ours)? {
        let is_known = fields.get("version").and_then(Value::as_u64).unwrap_or(VERSION) <= VERSION;
        ensure!(
            is_known,
            "{} was written by a newer auto-handoff; update the plugin",
            ours.display()
        );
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
    let fields = store::read_text(path)?.map(|text| serde_json::from_str(&text)).transpose();
    fields.with_context(|| format!("{} is not a JSON object; correct or delete it", path.display()))
}

fn interpret(fields: &Fields, source: &Path) -> Result<Config> {
    let mut config = Config::default();
    let context = |key: &str| format!("correct {key:?} in {}", source.display());
    for known in KEYS {
        if let Some((key, value)) =
            fields.iter().find(|(key, value)| key.eq_ignore_ascii_case(known) && !value.is_null())
        {
            config.set(key, &scalar(value)).with_context(|| context(key))?;
        }
    }
    if let Some(projects) = fields.get("disabled_projects") {
        config.disabled_projects = serde_json::from_value(projects.clone())
            .with_context(|| context("disabled_projects"))?;
    }
    Ok(config)
}

fn scalar(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// The Node plugin reads a bare number as megabytes of transcript, and anything it cannot parse as 180k.
fn node_threshold(given: &str) -> String {
    if given.parse::<Threshold>().is_ok() || super::switch(given) == Some(false) {
        return given.to_owned();
    }
    let thousands = given.trim().parse::<f64>().map_or(180.0, |megabytes| megabytes * 1024.0 / 8.5);
    Tokens((thousands.round() as u64).clamp(10, 100_000) * 1_000).to_string()
}
