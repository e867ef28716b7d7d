//! This module carries out `handoff install`, `setup`, `uninstall` and `doctor`. It changes the
//! user's settings only through a `SettingsFile`, which keeps their layout and a backup.

mod codex;
pub mod doctor;
pub mod entries;
mod files;
mod json_edit;
pub mod registry;
mod settings_file;

use std::io::Write;

use anyhow::{Context as _, Result};
use handoff_base::{Environment, store, tr};
use handoff_core::cleanup;
use settings_file::SettingsFile;

use crate::args::agents::{HookAgent, Setup};
use crate::context::Context;

pub fn install(context: &Context<'_>, out: &mut dyn Write) -> Result<()> {
    let Context { env, language, .. } = *context;
    let folder = files::plugin_dir(env);
    let settings = backed_up_settings(env)?;
    files::copy_plugin(env)?;
    let registered = registry::register(env, &folder);
    // Claude Code has rewritten the file in its own layout.
    settings.save(&SettingsFile::of_user(env)?.fields)?;
    registered?;
    let folder = folder.display();
    let installed = tr!(language, "Installed the plugin in {folder}", "插件已安装到 {folder}");
    writeln!(out, "{installed}")?;
    set_up(context, &SettingsFile::of_user(env)?, out)?;
    crate::commands::search::mention_history(context, out)?;
    if let Some((fault, fix)) = registry::standing(env, &context.project).fault() {
        writeln!(out, "It will not run here yet, because {fault}: {fix}.")?;
    }
    let closing = tr!(
        language,
        "Restart Claude Code to begin. `handoff demo` shows what it does, and `handoff doctor` checks it.",
        "重启 Claude Code 即可生效。`handoff demo` 演示效果，`handoff doctor` 检查安装。"
    );
    Ok(writeln!(out, "{closing}")?)
}

pub fn setup(context: &Context<'_>, arguments: &Setup, out: &mut dyn Write) -> Result<()> {
    match arguments.agent {
        HookAgent::Claude => set_up(context, &backed_up_settings(context.env)?, out),
        HookAgent::Codex => codex::setup(context, out),
    }
}

pub fn uninstall(context: &Context<'_>, is_purge: bool, out: &mut dyn Write) -> Result<()> {
    let Context { env, language, .. } = *context;
    let settings = SettingsFile::of_user(env)?;
    // Codex comes first, since hooks that name a missing program are an error at each of its calls.
    if let Some(path) = codex::remove(env)? {
        let path = path.display();
        let removed = tr!(language, "Removed our hooks from {path}", "已从 {path} 移除钩子");
        writeln!(out, "{removed}")?;
    }
    let unregistered = registry::unregister(env);
    let mut fields = SettingsFile::of_user(env)?.fields;
    entries::remove(&mut fields, &SettingsFile::read(settings.backup_path())?.fields);
    settings.restore(fields)?;
    unregistered?;
    files::remove_link(env)?;
    for folder in [files::plugin_dir(env), files::programs_dir(env), files::fetched_dir(env)] {
        store::remove_dir(&folder)?;
    }
    let path = settings.path.display();
    let removed = tr!(
        language,
        "Removed the plugin, and our entries from {path}",
        "已移除插件及其在 {path} 中的设置"
    );
    writeln!(out, "{removed}")?;
    let data_dir = env.data_dir();
    let data = data_dir.display();
    let closing = if is_purge {
        for session in &handoff_session::list::scan(env)? {
            cleanup::remove_session(session)?;
        }
        store::remove_dir(&data_dir)?;
        tr!(
            language,
            "Removed {data} and every session's layers. Long-term memory stays, in ~/.claude-memories.",
            "已删除 {data} 和所有会话的记录。长期记忆仍保留在 ~/.claude-memories。"
        )
    } else {
        tr!(
            language,
            "Your data stays, in {data} and in ~/.claude-memories.",
            "你的数据仍保留在 {data} 和 ~/.claude-memories 中。"
        )
    };
    Ok(writeln!(out, "{closing}")?)
}

/// A second run must not replace the backup with settings that already have our entries.
fn backed_up_settings(env: &Environment) -> Result<SettingsFile> {
    store::create_private_dir(&env.config_dir)?;
    let settings = SettingsFile::of_user(env)?;
    let was_begun = files::plugin_dir(env).exists() && settings.backup_path().exists();
    if !(was_begun || entries::has_our_status_line(&settings.fields)) {
        settings.back_up()?;
    }
    Ok(settings)
}

fn set_up(context: &Context<'_>, settings: &SettingsFile, out: &mut dyn Write) -> Result<()> {
    let Context { env, language, .. } = *context;
    let path = settings.path.display();
    let backup = settings.backup_path();
    let mut fields = settings.fields.clone();
    entries::add(&mut fields, &files::program(env, entries::STATUS_LINE_PROGRAM), &env.home)
        .with_context(|| format!("{path} was left alone; correct it and run this again"))?;
    files::copy_programs(env)?;
    codex::refresh(env)?;
    settings.save(&fields)?;
    store::problems::or_log(env, cleanup::move_layers_home(env));
    let mut lines = vec![match entries::our_words(&fields).as_deref() {
        Some([_]) => tr!(language, "Set up the status line in {path}", "已在 {path} 中设置状态栏"),
        _ => tr!(
            language,
            "Set up the status line in {path}; it shows yours as well",
            "已在 {path} 中设置状态栏，你原有的状态栏照常显示"
        ),
    }];
    if store::size(&backup) > 0 {
        let backup = backup.display();
        lines.push(tr!(language, "Your earlier settings are in {backup}", "原设置备份在 {backup}"));
    }
    lines.push(link_line(context)?);
    lines.extend(codex::offer(context));
    lines.push(tr!(
        language,
        "Cost: once or twice before each compaction, and when a large session falls idle, a background call to your model reads the conversation from the prompt cache and writes up to 8,000 tokens of notes. A model also reads each message that you type for rules, in about 500 tokens plus the words of your rules: Haiku in Claude Code, and your own in Codex. The checks of a new rule take one to three calls of about 2,000 tokens, and a file that you import is read again after each edit. `handoff config reader off` stops the calls about rules, and `handoff config writer off` stops all of them.",
        "费用：每次压缩前会在后台调用一到两次你的模型，较大的会话闲置时也会调用，从提示缓存读取对话，并写出最多 8,000 token 的笔记。你输入的每条消息还会交给模型识别规则，约 500 token（Claude Code 用 Haiku，Codex 用你当前的模型）。每条新规则的检查需要一到三次约 2,000 token 的调用，导入过的文件每次修改后会重读一遍。`handoff config reader off` 可关闭与规则有关的调用，`handoff config writer off` 可关闭全部调用。"
    ));
    Ok(writeln!(out, "{}", lines.join("\n"))?)
}

/// Makes the `handoff` link, and says how that went.
fn link_line(context: &Context<'_>) -> Result<String> {
    let Context { env, language, .. } = *context;
    let link = files::link(env);
    let is_on_path = std::env::split_paths(env.var("PATH").unwrap_or_default())
        .any(|folder| Some(&*folder) == link.parent());
    let link = link.display();
    let program = files::program(env, "handoff").display().to_string();
    Ok(if !files::make_link(env)? {
        tr!(
            language,
            "{link} is another program, and was left alone. Ours is {program}",
            "{link} 是另一个程序，未作改动。本程序位于 {program}"
        )
    } else if is_on_path {
        tr!(language, "Linked {link}", "已创建链接 {link}")
    } else {
        tr!(
            language,
            "Linked {link}; add its folder to your PATH",
            "已创建链接 {link}；请把它所在的目录加入 PATH"
        )
    })
}
