//! This module adds our hooks to the user's `hooks.json` for Codex, with our skills, and removes
//! them.
//!
//! Codex trusts a hook by its place in that file and its text, so neither changes at an update:
//! only the program that it names is replaced. The trust itself is the user's to give, and is only
//! read.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use handoff_agents::codex::{
    HOOK_ARGUMENT, HOOK_EVENTS, UNCAPPED_ARGUMENT, config_file, home, hooks_file,
    hooks_turned_off_by, trusted_hooks,
};
use handoff_base::{Environment, store, tr, tr_error};
use serde_json::{Value, json};

use super::files::{self, HOOK_PROGRAM};
use super::json_edit::Fields;
use super::settings_file::SettingsFile;
use super::{entries, link_line};
use crate::context::Context;

const SKILLS: [(&str, &str); 3] = [
    ("board", include_str!("../../../../skills/board/SKILL.md")),
    ("memory", include_str!("../../../../skills/memory/SKILL.md")),
    ("plans", include_str!("../../../../skills/plans/SKILL.md")),
];

pub fn setup(context: &Context<'_>, out: &mut dyn Write) -> Result<()> {
    let Context { env, language, .. } = *context;
    let file = SettingsFile::read(hooks_file(env))?;
    let path = file.path.display();
    let mut fields = file.fields.clone();
    add(&mut fields, &program(env)?).with_context(|| {
        tr!(
            context.language,
            "{path} was left alone; correct it and run this again",
            "没有改动 {path}；请改正后重新运行"
        )
    })?;
    files::copy_programs(env)?;
    store::create_private_dir(&home(env))?;
    if places(&file.fields).is_empty() {
        file.back_up()?;
    }
    file.save(&fields)?;
    write_skills(env)?;
    let skills = home(env).join("skills");
    let skills = skills.display();
    let approval = if let Some(key) = hooks_turned_off_by(env) {
        let config = config_file(env);
        let config = config.display();
        tr!(
            language,
            "Codex runs no hooks while {config} has `{key} = false` under [features]. Remove that line, start `codex`, and at \"Hooks need review\" trust the hooks that run {HOOK_PROGRAM}.",
            "{config} 的 [features] 下有 `{key} = false`，Codex 因此不运行任何钩子。请删除这一行，启动 `codex`，在 “Hooks need review” 处信任运行 {HOOK_PROGRAM} 的钩子。"
        )
    } else if fields == file.fields && untrusted(env, &fields).is_empty() {
        tr!(
            language,
            "The hooks are as you approved them in Codex, so it will not ask again.",
            "钩子与你在 Codex 中批准的一致，不会再次询问。"
        )
    } else {
        tr!(
            language,
            "One step is yours: start `codex`, and at \"Hooks need review\" trust the hooks that run {HOOK_PROGRAM}. Until then Codex skips them. Updates of auto-handoff keep that trust.",
            "还有一步需要你来做：启动 `codex`，在 “Hooks need review” 处信任运行 {HOOK_PROGRAM} 的钩子。在此之前 Codex 会跳过它们。以后更新 auto-handoff 不需要重新信任。"
        )
    };
    let lines = [
        tr!(language, "Set up Codex's hooks in {path}", "已在 {path} 中设置 Codex 的钩子"),
        tr!(
            language,
            "Added skills for memory, the board and plans in {skills}",
            "已在 {skills} 中添加记忆、看板和计划的技能"
        ),
        link_line(context)?,
        approval,
    ];
    Ok(writeln!(out, "{}", lines.join("\n"))?)
}

/// Returns a hint for a user who has Codex, and has set up only Claude Code.
pub fn offer(context: &Context<'_>) -> Option<String> {
    if !home(context.env).is_dir() || is_set_up(context.env) {
        return None;
    }
    Some(tr!(
        context.language,
        "You have Codex too. `handoff setup codex` adds auto-handoff to it.",
        "你也在用 Codex。运行 `handoff setup codex` 可以把 auto-handoff 装进去。"
    ))
}

/// Renews the skills at an update. The hooks' program is replaced with the other programs.
pub fn refresh(env: &Environment) -> Result<()> {
    if is_set_up(env) { write_skills(env) } else { Ok(()) }
}

/// Returns the file that our hooks were in, if any.
pub fn remove(env: &Environment) -> Result<Option<PathBuf>> {
    for (name, _) in SKILLS {
        store::remove_dir(&skill_folder(env, name))?;
    }
    if !is_set_up(env) {
        return Ok(None);
    }
    let file = SettingsFile::read(hooks_file(env))?;
    let mut fields = file.fields.clone();
    take_out(&mut fields, &SettingsFile::read(file.backup_path())?.fields);
    file.restore(fields)?;
    Ok(Some(file.path))
}

/// This is also true of a file that names our program and cannot be parsed.
pub fn is_set_up(env: &Environment) -> bool {
    let text = store::read_text_lossy(&hooks_file(env)).ok().flatten();
    text.is_some_and(|text| text.contains(HOOK_PROGRAM))
}

/// Returns the events whose hook is missing, or is not the one that `setup` would write.
pub fn outdated(env: &Environment, fields: &Fields) -> Result<Vec<&'static str>> {
    let mut wanted = fields.clone();
    add(&mut wanted, &program(env)?)?;
    let present = fields.get("hooks").unwrap_or(&Value::Null);
    let events = HOOK_EVENTS.iter().map(|(event, _)| *event);
    Ok(events.filter(|event| present[event] != wanted["hooks"][event]).collect())
}

/// Returns the events whose hook the user has not approved, or has turned off.
pub fn untrusted(env: &Environment, fields: &Fields) -> Vec<&'static str> {
    // Codex writes `PreToolUse` as `pre_tool_use`, and may spell a Windows path in another way.
    let normalise = |name: &str| name.replace(['_', '\\', ' '], "").to_lowercase();
    let trusted = trusted_hooks(env);
    let is_trusted = |(event, group, handler): &(&str, usize, usize)| {
        let ours = normalise(&format!("{}:{event}:{group}:{handler}", hooks_file(env).display()));
        trusted.iter().any(|name| normalise(name).ends_with(&ours))
    };
    places(fields).into_iter().filter(|place| !is_trusted(place)).map(|(event, ..)| event).collect()
}

fn program(env: &Environment) -> Result<String> {
    let program = std::path::absolute(files::program(env, HOOK_PROGRAM))?;
    entries::program_word(&program, &env.home)
}

/// Returns each hook that we add: its event, its timeout and the argument of its program.
fn our_hooks() -> impl Iterator<Item = (&'static str, u32, &'static str)> {
    let [(start, timeout), ..] = HOOK_EVENTS;
    let usual = HOOK_EVENTS.map(|(event, timeout)| (event, timeout, HOOK_ARGUMENT));
    usual.into_iter().chain([(start, timeout, UNCAPPED_ARGUMENT)])
}

fn runs(handler: &Value, argument: &str) -> bool {
    let command = handler["command"].as_str().unwrap_or_default();
    command.contains(HOOK_PROGRAM) && command.ends_with(&format!(" {argument}"))
}

fn is_ours(handler: &Value) -> bool {
    runs(handler, HOOK_ARGUMENT) || runs(handler, UNCAPPED_ARGUMENT)
}

/// Returns the index of our hook's group among those of its event, and its index in the group.
fn place(groups: &Value, argument: &str) -> Option<(usize, usize)> {
    groups.as_array()?.iter().enumerate().find_map(|(index, group)| {
        Some((index, group["hooks"].as_array()?.iter().position(|hook| runs(hook, argument))?))
    })
}

/// Returns the event and the `place` of each of our hooks that is there.
pub fn places(fields: &Fields) -> Vec<(&'static str, usize, usize)> {
    let found = our_hooks().filter_map(|(event, _, argument)| {
        let (group, handler) = place(&fields.get("hooks")?[event], argument)?;
        Some((event, group, handler))
    });
    found.collect()
}

/// Ours go last, so that the user's own keep their places and with them their trust.
fn add(fields: &mut Fields, program: &str) -> Result<()> {
    let events = entries::child(fields, "hooks")?;
    for (event, timeout, argument) in our_hooks() {
        let command = format!("{program} {argument}");
        let groups = events.entry(event).or_insert_with(|| json!([]));
        if let Some((group, handler)) = place(groups, argument) {
            groups[group]["hooks"][handler]["command"] = command.into();
            continue;
        }
        let mut handler = json!({ "type": "command", "command": command, "timeout": timeout });
        if argument == UNCAPPED_ARGUMENT {
            handler["additionalContextLimit"] = 0.into();
        }
        let groups = groups.as_array_mut();
        let groups = groups.with_context(|| {
            tr_error!("\"hooks.{event}\" is not a list", "\"hooks.{event}\" 不是列表")
        })?;
        groups.push(json!({ "hooks": [handler] }));
    }
    Ok(())
}

/// Removes our hooks. What is left empty goes too, unless `before` had it.
fn take_out(fields: &mut Fields, before: &Fields) {
    let before = before.get("hooks").unwrap_or(&Value::Null);
    let Some(Value::Object(events)) = fields.get_mut("hooks") else { return };
    events.retain(|event, groups| {
        let Some(groups) = groups.as_array_mut() else { return true };
        let count = groups.len();
        groups.retain_mut(|group| {
            let Some(Value::Array(handlers)) = group.get_mut("hooks") else { return true };
            let had_ours = handlers.iter().any(is_ours);
            handlers.retain(|handler| !is_ours(handler));
            !(had_ours && handlers.is_empty())
        });
        !groups.is_empty() || count == 0 || !before[event].is_null()
    });
    if events.is_empty() && before.is_null() {
        fields.shift_remove("hooks");
    }
}

fn skill_folder(env: &Environment, name: &str) -> PathBuf {
    home(env).join(format!("skills/auto-handoff-{name}"))
}

/// Outside a plugin, a skill's name has to say whose it is.
fn write_skills(env: &Environment) -> Result<()> {
    for (name, text) in SKILLS {
        let folder = skill_folder(env, name);
        store::create_private_dir(&folder)?;
        let text = text.replacen("name: ", "name: auto-handoff-", 1);
        store::replace(&folder.join("SKILL.md"), text.as_bytes())?;
    }
    Ok(())
}
