//! This module adds our status line and allow rules to Claude Code's settings, and takes them out
//! again.

use std::path::Path;

use anyhow::{Context, Result};
use handoff_base::tr_error;
pub use handoff_hooks::programs::STATUS_LINE_PROGRAM;
use serde_json::{Value, json};

use super::json_edit::Fields;

/// These allow the subcommands that stay on this machine and destroy nothing.
pub const ALLOW_RULES: &[&str] = &[
    "Bash(handoff status:*)",
    "Bash(handoff doctor:*)",
    "Bash(handoff save:*)",
    "Bash(handoff resume:*)",
    "Bash(handoff sessions:*)",
    "Bash(handoff search:*)",
    "Bash(handoff show:*)",
    "Bash(handoff remember:*)",
    "Bash(handoff resolve:*)",
    "Bash(handoff archive:*)",
    "Bash(handoff board:*)",
    "Bash(handoff plans:*)",
    "Bash(handoff task new:*)",
    "Bash(handoff task update:*)",
    "Bash(handoff task checkpoint --local:*)",
];

pub fn status_command(fields: &Fields) -> Option<&str> {
    fields.get("statusLine")?["command"].as_str()
}

pub fn has_our_status_line(fields: &Fields) -> bool {
    status_command(fields).is_some_and(|command| command.contains(STATUS_LINE_PROGRAM))
}

/// Returns the words of our status line's command: the program, and the user's own command after
/// `--after`. It returns `None` if the user has built ours into a command of theirs, which is then
/// theirs to keep.
pub fn our_words(fields: &Fields) -> Option<Vec<String>> {
    let words = shlex::split(status_command(fields)?)?;
    let is_ours = Path::new(words.first()?).file_stem()? == STATUS_LINE_PROGRAM;
    (is_ours && (words.len() == 1 || (words.len() == 3 && words[1] == "--after"))).then_some(words)
}

pub fn allows(fields: &Fields, rule: &str) -> bool {
    let rules = fields.get("permissions").and_then(|permissions| permissions["allow"].as_array());
    rules.is_some_and(|rules| rules.contains(&rule.into()))
}

pub fn add(fields: &mut Fields, status_program: &Path, home: &Path) -> Result<()> {
    let words = our_words(fields);
    if words.is_some() || !has_our_status_line(fields) {
        let theirs = match &words {
            Some(words) => words.get(2).map(String::as_str),
            None => status_command(fields),
        };
        let mut command = program_word(status_program, home)?;
        if let Some(theirs) = theirs.filter(|command| !command.trim().is_empty()) {
            command += &format!(" --after {}", shlex::try_quote(theirs)?);
        }
        let line = child(fields, "statusLine")?;
        line.insert("type".to_owned(), "command".into());
        line.insert("command".to_owned(), command.into());
    }
    let missing: Vec<_> =
        ALLOW_RULES.iter().filter(|rule| !allows(fields, rule)).map(|rule| json!(rule)).collect();
    let rules = child(fields, "permissions")?.entry("allow").or_insert_with(|| json!([]));
    rules
        .as_array_mut()
        .with_context(|| {
            tr_error!("\"permissions.allow\" is not a list", "\"permissions.allow\" 不是列表")
        })?
        .extend(missing);
    Ok(())
}

/// Writes a program's path for a shell. On Windows that may be Git Bash or PowerShell. Both run a
/// bare path with `/` and `~`, and only one runs a quoted path.
pub fn program_word(program: &Path, home: &Path) -> Result<String> {
    let short =
        program.strip_prefix(home).map_or(program.to_owned(), |rest| Path::new("~").join(rest));
    match short.to_string_lossy().replace('\\', "/") {
        bare if cfg!(windows) && !bare.contains([' ', '\'', '(', '&', '$']) => Ok(bare),
        _ => Ok(shlex::try_quote(&program.to_string_lossy())?.into_owned()),
    }
}

/// Removes our entries. A rule that `before` has too was the user's own, and stays.
pub fn remove(fields: &mut Fields, before: &Fields) {
    match our_words(fields).as_deref() {
        Some([_, _, theirs]) => fields["statusLine"]["command"] = theirs.as_str().into(),
        // A status line with no command, which showed nothing, is put back as it was.
        Some(_)
            if before.contains_key("statusLine")
                && status_command(before).is_none_or(|theirs| theirs.trim().is_empty()) =>
        {
            fields["statusLine"] = before["statusLine"].clone();
        }
        Some(_) => _ = fields.shift_remove("statusLine"),
        None => {}
    }
    let is_ours = |rule: &Value| {
        rule.as_str().is_some_and(|rule| ALLOW_RULES.contains(&rule) && !allows(before, rule))
    };
    if let Some(Value::Array(rules)) =
        fields.get_mut("permissions").and_then(|permissions| permissions.get_mut("allow"))
    {
        rules.retain(|rule| !is_ours(rule));
    }
}

/// Returns the object under `key`, and creates it if it is missing or null.
pub fn child<'a>(fields: &'a mut Fields, key: &str) -> Result<&'a mut Fields> {
    let value = fields.entry(key).or_insert(Value::Null);
    if value.is_null() {
        *value = json!({});
    }
    value.as_object_mut().with_context(|| tr_error!("{key:?} is not an object", "{key:?} 不是对象"))
}
