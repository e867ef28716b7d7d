//! `handoff install`, `setup`, `uninstall` and `doctor`.

mod codex;
pub mod doctor;
mod entries;
mod files;
mod json_edit;
pub mod registry;
mod settings_file;

use std::io::Write;

use anyhow::{Context as _, Result};
use handoff_base::{Environment, store, tr};
use handoff_core::cleanup;
use settings_file::SettingsFile;

use crate::args::agents::{Hooked, Setup};
use crate::context::Context;

pub fn install(context: &Context<'_>, out: &mut dyn Write) -> Result<()> {
    let (env, folder) = (context.env, files::plugin_dir(context.env));
    let settings = backed_up_settings(env)?;
    files::copy_plugin(env)?;
    let registered = registry::register(env, &folder);
    // Claude Code has rewritten the file in its own layout.
    settings.save(&SettingsFile::of_user(env)?.fields)?;
    registered?;
    let folder = folder.display();
    writeln!(
        out,
        "{}",
        tr!(context.language, "Installed the plugin in {folder}", "插件已安装到 {folder}")
    )?;
    set_up(context, &SettingsFile::of_user(env)?, out)?;
    crate::commands::search::mention_history(context, out)?;
    if let Some((fault, fix)) = registry::standing(env, &context.project).fault() {
        writeln!(out, "It will not run here yet, because {fault}: {fix}.")?;
    }
    let closing = tr!(
        context.language,
        "Restart Claude Code to begin. `handoff demo` shows what it does, and `handoff doctor` checks it.",
        "重启 Claude Code 即可生效。`handoff demo` 演示效果，`handoff doctor` 检查安装。"
    );
    Ok(writeln!(out, "{closing}")?)
}

pub fn setup(context: &Context<'_>, arguments: &Setup, out: &mut dyn Write) -> Result<()> {
    match arguments.agent {
        Hooked::Claude => set_up(context, &backed_up_settings(context.env)?, out),
        Hooked::Codex => codex::setup(context, out),
    }
}

pub fn uninstall(context: &Context<'_>, is_purge: bool, out: &mut dyn Write) -> Result<()> {
    let (env, language) = (context.env, context.language);
    let settings = SettingsFile::of_user(env)?;
    // First, since hooks that name a missing program are an error at each of Codex's calls.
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
    [files::plugin_dir(env), files::programs_dir(env), files::fetched_dir(env)]
        .iter()
        .try_for_each(|folder| store::remove_dir(folder))?;
    let (path, data) = (settings.path.display(), env.data_dir());
    writeln!(
        out,
        "{}",
        tr!(
            language,
            "Removed the plugin, and our entries from {path}",
            "已移除插件及其在 {path} 中的设置"
        )
    )?;
    if is_purge {
        handoff_session::list::scan(context.env)?
            .iter()
            .try_for_each(|session| cleanup::remove_session(session).map(drop))?;
        store::remove_dir(&data)?;
    }
    let data = data.display();
    let closing = match is_purge {
        true => tr!(
            language,
            "Removed {data} and every session's layers. Long-term memory stays, in ~/.claude-memories.",
            "已删除 {data} 和所有会话的记录。长期记忆仍保留在 ~/.claude-memories。"
        ),
        false => tr!(
            language,
            "Your data stays, in {data} and in ~/.claude-memories.",
            "你的数据仍保留在 {data} 和 ~/.claude-memories 中。"
        ),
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
    let (env, language) = (context.env, context.language);
    let (path, backup) = (settings.path.display(), settings.backup_path());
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
        "Cost: once before each compaction, a background call to your model reads the conversation from the prompt cache and writes up to 8,000 tokens of notes. `handoff config writer off` stops that; the rest needs no model.",
        "费用：每次压缩前会在后台调用一次你的模型，从提示缓存读取对话，并写出最多 8,000 token 的笔记。`handoff config writer off` 可关闭；其余功能不需要模型。"
    ));
    Ok(writeln!(out, "{}", lines.join("\n"))?)
}

/// Makes the `handoff` link, and says how that went.
fn link_line(context: &Context<'_>) -> Result<String> {
    let (env, language, link) = (context.env, context.language, files::link(context.env));
    let is_on_path = std::env::split_paths(env.var("PATH").unwrap_or_default())
        .any(|folder| Some(&*folder) == link.parent());
    let (link, program) = (link.display(), files::program(env, "handoff").display().to_string());
    Ok(match files::make_link(env)? {
        true if is_on_path => tr!(language, "Linked {link}", "已创建链接 {link}"),
        true => {
            tr!(
                language,
                "Linked {link}; add its folder to your PATH",
                "已创建链接 {link}；请把它所在的目录加入 PATH"
            )
        }
        false => tr!(
            language,
            "{link} is another program, and was left alone. Ours is {program}",
            "{link} 是另一个程序，未作改动。本程序位于 {program}"
        ),
    })
}
