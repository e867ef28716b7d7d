//! This check finds out whether Codex runs our hooks.

use anyhow::Result;
use handoff_agents::codex::{config_file, home, hooks_file, hooks_turned_off_by};
use handoff_base::Environment;

use super::installation::fault_of;
use super::{Check, Finding};
use crate::install::settings_file::SettingsFile;
use crate::install::{codex, files};

const CHECK: Check = Check("Codex");
const RUN_SETUP: &str = "run `handoff setup codex`";

/// Returns `None` for a user who has no Codex.
pub(super) fn check(env: &Environment) -> Option<Finding> {
    if !codex::is_set_up(env) {
        let detail = "its sessions are read, but it has no restore, recall or guard";
        return home(env).is_dir().then(|| CHECK.note(detail, RUN_SETUP));
    }
    if let Some(key) = hooks_turned_off_by(env) {
        let file = config_file(env);
        let detail =
            format!("it runs no hooks: {} has `{key} = false` under [features]", file.display());
        return Some(CHECK.problem(detail, "remove that line, and start `codex` again"));
    }
    Some(hooks(env).unwrap_or_else(|error| {
        let detail = format!("{}: {}", hooks_file(env).display(), error.root_cause());
        CHECK.problem(detail, format!("correct the file, and {RUN_SETUP}"))
    }))
}

fn hooks(env: &Environment) -> Result<Finding> {
    let file = SettingsFile::read(hooks_file(env))?;
    let path = file.path.display();
    let program = files::program(env, files::HOOK_PROGRAM);
    let outdated = codex::outdated(env, &file.fields)?;
    let untrusted = codex::untrusted(env, &file.fields);
    Ok(match fault_of(&program, handoff_base::text::Language::English) {
        _ if !outdated.is_empty() => {
            CHECK.problem(format!("{path} lacks our hook for {}", outdated.join(", ")), RUN_SETUP)
        }
        Some(fault) => CHECK.problem(fault, RUN_SETUP),
        None if !untrusted.is_empty() => CHECK.problem(
            format!("it skips the hooks that you have not trusted: {}", untrusted.join(", ")),
            "start `codex`, and trust them at \"Hooks need review\" or under /hooks",
        ),
        None => CHECK
            .ok(format!("{} hooks in {path}, each approved", codex::places(&file.fields).len())),
    })
}
