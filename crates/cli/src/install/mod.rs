//! This module carries out `handoff install`, `setup`, `uninstall` and `doctor`. It changes the
//! user's settings only through a `SettingsFile`, which keeps their layout and a backup.

mod codex;
pub mod doctor;
pub mod entries;
mod files;
mod json_edit;
pub mod registry;
mod remains;
mod settings_file;

use std::io::Write;

use anyhow::{Context as _, Result};
use handoff_base::text::Language;
use handoff_base::{Environment, store, tr};
use handoff_core::{cleanup, first_start};
use registry::Standing;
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
    if let Some((fault, fix)) = registry::standing(env, &context.project).fault() {
        let idle = tr!(
            language,
            "It will not run here yet, because {fault}: {fix}.",
            "它暂时不会在这里运行，因为{fault}：{fix}。"
        );
        writeln!(out, "{idle}")?;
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

/// Does in the background what an install from the marketplace cannot. `session` has just begun.
pub fn first_start(context: &Context<'_>, session: &str) -> Result<()> {
    let env = context.env;
    store::problems::or_log(env, first_start::once_per_plugin(env, || renew_command(context)));
    // The user may have kept the plugin out of a project in Claude Code's own settings.
    let runs_in = |project: &std::path::Path| {
        matches!(registry::standing(env, project), Standing::Running(_) | Standing::NotInstalled)
    };
    first_start::import(env, &context.project, session, &runs_in)
}

/// Returns what to tell a user who had no `handoff` command yet. Their settings stay as they are,
/// since permissions are theirs to give.
fn renew_command(context: &Context<'_>) -> Result<Option<String>> {
    let env = context.env;
    match registry::standing(env, &context.project) {
        Standing::Running(plugin) if files::runs_from(&plugin.root) => {}
        _ => return Ok(None),
    }
    let was_set_up = files::programs_dir(env).exists();
    files::copy_programs(env)?;
    codex::refresh(env)?;
    store::problems::or_log(env, cleanup::move_layers_home(env));
    if was_set_up {
        return Ok(None);
    }
    let language = context.language;
    let optional = tr!(
        language,
        "It is ready. If you wish, /handoff-setup also adds the status line, and lets the model search and remember without asking you.",
        "已就绪。如有需要，/handoff-setup 还可以添加状态栏，并允许模型无需确认即可搜索和记忆。"
    );
    Ok(Some(format!("[AUTO-HANDOFF] {optional}\n{}\n{}", link_line(context)?, cost(language))))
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
    first_start::at_uninstall(env)?;
    let unregistered = registry::unregister(env);
    let mut fields = SettingsFile::of_user(env)?.fields;
    entries::remove(&mut fields, &SettingsFile::read(settings.backup_path())?.fields);
    settings.restore(fields)?;
    unregistered?;
    files::remove_all(env)?;
    let path = settings.path.display();
    let removed = tr!(
        language,
        "Removed the plugin, and our entries from {path}",
        "已移除插件及其在 {path} 中的设置"
    );
    writeln!(out, "{removed}")?;
    let sessions = handoff_session::list::scan(env)?;
    if is_purge {
        for session in &sessions {
            cleanup::remove_session(session)?;
        }
        let data = env.data_dir();
        store::remove_dir(&data)?;
        let data = data.display();
        let purged = tr!(
            language,
            "Removed {data} and every session's record",
            "已删除 {data} 和所有会话的记录"
        );
        writeln!(out, "{purged}")?;
    }
    let projects = sessions.into_iter().map(|session| session.state.project);
    let projects = projects.chain([context.project.clone()]).collect();
    Ok(writeln!(out, "{}", remains::describe(env, &projects, settings.backup_path(), language))?)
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
        .with_context(|| {
            tr!(
                language,
                "{path} was left alone; correct it and run this again",
                "未改动 {path}；请修正后重新运行"
            )
        })?;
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
    lines.push(cost(language));
    Ok(writeln!(out, "{}", lines.join("\n"))?)
}

fn cost(language: Language) -> String {
    tr!(
        language,
        "Cost: it calls a model in the background, on your account. Each message that you type is read for rules and facts, in about 500 tokens, and notes are written once or twice before each compaction. `handoff status` counts the calls, and `handoff config writer off` stops them all.",
        "费用：插件会用你的账号在后台调用模型。你输入的每条消息都会被读取以识别规则和事实，约 500 token；每次压缩前还会写一到两次笔记。`handoff status` 会统计这些调用，`handoff config writer off` 可全部关闭。"
    )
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
