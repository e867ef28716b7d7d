//! A `SettingsFile` is a JSON file that belongs to the user: Claude Code's `settings.json`, or
//! Codex's `hooks.json`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use handoff_agents::claude::settings;
use handoff_base::{Environment, store, tr_error};
use serde_json::Value;

use super::json_edit::{self, Fields};

/// This holds the file as it was when it was read.
pub struct SettingsFile {
    pub path: PathBuf,
    pub fields: Fields,
    /// It is empty if there was no file.
    text: String,
}

impl SettingsFile {
    pub fn of_user(env: &Environment) -> Result<Self> {
        Self::read(settings::user_file(env))
    }

    pub fn read(path: PathBuf) -> Result<Self> {
        let parse = |bytes: Vec<u8>| -> Result<(Fields, String)> {
            let text = String::from_utf8(bytes)?;
            let json = store::without_bom(&text).trim();
            Ok((if json.is_empty() { Fields::new() } else { serde_json::from_str(json)? }, text))
        };
        let (fields, text) = parse(store::read(&path)?.unwrap_or_default()).with_context(|| {
            let path = path.display();
            tr_error!(
                "{path} is not valid JSON, and was left alone; correct it and run this again",
                "{path} 不是有效的 JSON，没有改动它；请改正后重新运行"
            )
        })?;
        Ok(Self { path, fields, text })
    }

    /// Writes `fields` in the layout that the file had when it was read, whoever has rewritten it
    /// since.
    pub fn save(&self, fields: &Fields) -> Result<()> {
        let json = store::without_bom(&self.text);
        let bom = &self.text[..self.text.len() - json.len()];
        let json = if json.trim().is_empty() { "{}\n" } else { json };
        let edited = json_edit::rewrite(json, &self.fields, fields)
            .with_context(|| tr_error!("cannot edit {}", "无法编辑 {}", self.path.display()))?;
        let text = format!("{bom}{edited}");
        if store::read(&self.path)?.is_some_and(|present| present == text.as_bytes()) {
            return Ok(());
        }
        store::replace_users_file(&self.path, text.as_bytes())
    }

    pub fn backup_path(&self) -> PathBuf {
        self.path.with_extension("json.before-auto-handoff")
    }

    pub fn back_up(&self) -> Result<()> {
        store::replace(&self.backup_path(), self.text.as_bytes())
    }

    /// Saves `fields`, less the empty containers that the backup did not have. If that leaves what
    /// the backup holds, its very bytes are put back.
    pub fn restore(&self, mut fields: Fields) -> Result<()> {
        let has_backup = self.backup_path().exists();
        let backup = Self::read(self.backup_path())?;
        drop_new_containers(&mut fields, &Value::Object(backup.fields.clone()));
        if self.text.is_empty() && !self.path.exists() {
            return store::remove(&backup.path);
        }
        if !has_backup || fields != backup.fields {
            return self.save(&fields);
        }
        if backup.text.is_empty() && !self.path.is_symlink() {
            store::remove(&self.path)?;
        } else {
            store::replace_users_file(&self.path, backup.text.as_bytes())?;
        }
        store::remove(&backup.path)
    }
}

fn drop_new_containers(fields: &mut Fields, before: &Value) {
    if let Some(Value::Object(permissions)) = fields.get_mut("permissions")
        && before["permissions"]["allow"].is_null()
    {
        permissions.retain(|key, value| key != "allow" || *value != Value::Array(Vec::new()));
    }
    let is_ours =
        |key: &str| ["permissions", "enabledPlugins", "extraKnownMarketplaces"].contains(&key);
    fields.retain(|key, value| {
        !(is_ours(key) && before[key].is_null() && value.as_object().is_some_and(Fields::is_empty))
    });
}
