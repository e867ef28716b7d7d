//! Claude Code's `settings.json`, which belongs to the user.

use std::path::PathBuf;

use anyhow::{Context, Result};
use handoff_agents::claude::settings;
use handoff_base::{Environment, store};
use serde_json::Value;

use super::json_edit::{
    Fields, {self},
};

/// The file as it was when it was read.
pub struct SettingsFile {
    pub path: PathBuf,
    pub fields: Fields,
    /// Empty if there was no file.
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
            format!(
                "{} is not valid JSON, and was left alone; correct it and run this again",
                path.display()
            )
        })?;
        Ok(Self { path, fields, text })
    }

    /// Writes `fields` in the layout that the file had when it was read, whoever has rewritten it since.
    pub fn save(&self, fields: &Fields) -> Result<()> {
        let json = store::without_bom(&self.text);
        let edited = json_edit::rewrite(
            if json.trim().is_empty() { "{}\n" } else { json },
            &self.fields,
            fields,
        )
        .with_context(|| format!("cannot edit {}", self.path.display()))?;
        let text = format!("{}{edited}", &self.text[..self.text.len() - json.len()]);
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

    /// Saves `fields`, less the empty containers that the backup did not have. If that leaves what the
    /// backup holds, its very bytes are put back.
    pub fn restore(&self, mut fields: Fields) -> Result<()> {
        let has_backup = self.backup_path().exists();
        let backup = Self::read(self.backup_path())?;
        drop_new_containers(&mut fields, &Value::Object(backup.fields.clone()));
        match fields == backup.fields {
            _ if self.text.is_empty() && !self.path.exists() => {}
            true if has_backup && backup.text.is_empty() && !self.path.is_symlink() => {
                store::remove(&self.path)?
            }
            true if has_backup => store::replace_users_file(&self.path, backup.text.as_bytes())?,
            _ => return self.save(&fields),
        }
        store::remove(&backup.path)
    }
}

fn drop_new_containers(fields: &mut Fields, before: &Value) {
    if let Some(Value::Object(permissions)) = fields.get_mut("permissions") {
        permissions.retain(|key, value| {
            key != "allow"
                || *value != Value::Array(Vec::new())
                || !before["permissions"][key].is_null()
        });
    }
    let is_ours =
        |key: &str| ["permissions", "enabledPlugins", "extraKnownMarketplaces"].contains(&key);
    fields.retain(|key, value| {
        !(is_ours(key) && before[key].is_null() && value.as_object().is_some_and(Fields::is_empty))
    });
}
