//! This check finds out whether Codex runs our hooks.

use anyhow::Result;
use handoff_agents::codex::{config_file, home, hooks_file, hooks_turned_off_by};
use handoff_base::{Environment, tr_error};

use super::installation::fault_of;
use super::{Check, Finding};
use crate::install::settings_file::SettingsFile;
use crate::install::{codex, files};

const CHECK: Check = Check("Codex");

/// Returns `None` for a user who has no Codex.
pub(super) fn check(env: &Environment) -> Option<Finding> {
    if !codex::is_set_up(env) {
        let detail = tr_error!(
            "its sessions are read, but it has no restore, recall or guard",
            "能读取它的会话，但没有压缩后的恢复、自动回忆和规则检查"
        );
        return home(env).is_dir().then(|| CHECK.note(detail, run_setup()));
    }
    if let Some(key) = hooks_turned_off_by(env) {
        let file = config_file(env);
        let detail = tr_error!(
            "it runs no hooks: {} has `{key} = false` under [features]",
            "它不运行任何钩子：{} 的 [features] 下有 `{key} = false`",
            file.display()
        );
        return Some(CHECK.problem(
            detail,
            tr_error!(
                "remove that line, and start `codex` again",
                "删除那一行，然后重新启动 `codex`"
            ),
        ));
    }
    Some(hooks(env).unwrap_or_else(|error| {
        let detail = format!("{}: {}", hooks_file(env).display(), error.root_cause());
        CHECK.problem(
            detail,
            tr_error!("correct the file, and {}", "改正该文件，然后{}", run_setup()),
        )
    }))
}

fn run_setup() -> String {
    tr_error!("run `handoff setup codex`", "运行 `handoff setup codex`").into()
}

fn hooks(env: &Environment) -> Result<Finding> {
    let file = SettingsFile::read(hooks_file(env))?;
    let path = file.path.display();
    let program = files::program(env, files::HOOK_PROGRAM);
    let outdated = codex::outdated(env, &file.fields)?;
    let untrusted = codex::untrusted(env, &file.fields);
    Ok(match fault_of(&program) {
        _ if !outdated.is_empty() => CHECK.problem(
            tr_error!(
                "{path} lacks our hook for {}",
                "{path} 缺少我们用于 {} 的钩子",
                outdated.join(", ")
            ),
            run_setup(),
        ),
        Some(fault) => CHECK.problem(fault, run_setup()),
        None if !untrusted.is_empty() => CHECK.problem(
            tr_error!(
                "it skips the hooks that you have not trusted: {}",
                "它会跳过你尚未信任的钩子：{}",
                untrusted.join(", ")
            ),
            tr_error!(
                "start `codex`, and trust them at \"Hooks need review\" or under /hooks",
                "启动 `codex`，在“Hooks need review”提示或 /hooks 中信任它们"
            ),
        ),
        None => CHECK.ok(tr_error!(
            "{} hooks in {path}, each approved",
            "共 {} 个钩子，位于 {path}，均已批准",
            codex::places(&file.fields).len()
        )),
    })
}
