//! The subcommands that change long-term memory.

use std::io::Write;
use std::path::PathBuf;
use std::process::Command as Process;

use anyhow::{Context as _, Result, ensure};
use handoff_core::config::Config;
use handoff_core::internal::board::records;
use handoff_core::internal::host::claude::promote;
use handoff_core::internal::memory::actions::Draft;
use handoff_core::internal::memory::store::Store;
use handoff_core::internal::memory::{Memory, actions, sync};
use handoff_core::internal::render::receipts;
use handoff_core::project::Project;
use handoff_core::{store, tr};

use crate::args::{MemoryCommand, Remember};
use crate::context::Context;

pub fn run(context: &Context<'_>, command: MemoryCommand, out: &mut dyn Write) -> Result<()> {
    let (env, language) = (context.env, context.language);
    if !matches!(command, MemoryCommand::Forget { .. } | MemoryCommand::Undo) {
        Config::load(env)?.ensure_on_in(&context.project)?;
    }
    let may_concern_a_task = !matches!(
        command,
        MemoryCommand::Remember(Remember { supersedes: None, .. }) | MemoryCommand::Promote { .. }
    );
    let open = || Store::open_to_write(env);
    let receipt = match command {
        MemoryCommand::Remember(arguments) => remember(context, &arguments)?,
        MemoryCommand::Edit { id, text } => {
            let memory = if text.is_empty() {
                in_editor(context, &id)?
            } else {
                open()?.edit(&id, &text.join(" "))?
            };
            let line = receipts::line(&memory);
            let is_rule = |copy: &PathBuf| copy.iter().any(|folder| folder == "rules");
            let copies = promote::copies(env, &memory, &context.project);
            let renewed = copies.iter().map(|copy| {
                promoted(context, &memory, is_rule(copy))
                    .unwrap_or_else(|error| format!("{}: {error:#}", copy.display()))
            });
            std::iter::once(tr!(language, "✏️ Edited {line}", "✏️ 已修改 {line}"))
                .chain(renewed)
                .collect::<Vec<_>>()
                .join("\n")
        }
        MemoryCommand::Resolve { id, fix } => {
            let memory = open()?.resolve(&id, &fix.join(" "))?;
            receipts::resolved(&memory, env.now, language) + &withdraw(context, &memory)?
        }
        MemoryCommand::Archive { id, successor } => {
            let memory = open()?.archive(&id, successor.as_deref())?;
            let (line, status) = (receipts::line(&memory), memory.status.name());
            tr!(language, "📦 Now {status}: {line}", "📦 已标为 {status}：{line}")
                + &withdraw(context, &memory)?
        }
        MemoryCommand::Forget { id } => {
            let memory = open()?.forget(&id)?;
            let line = receipts::line(&memory);
            let receipt = tr!(
                language,
                "🗑️ Forgot {line}\nIt is gone from the store and its backups. A session's layers may still quote it (`handoff purge`), and so does the history of `handoff sync`.",
                "🗑️ 已忘记 {line}\n它已从记忆库和备份中删除。会话记录（`handoff purge`）和 `handoff sync` 的历史中可能仍有它。"
            );
            let withdrawn = withdraw(context, &memory)?;
            promote::clear_set_aside(env, &memory)?;
            receipt + &withdrawn
        }
        MemoryCommand::Undo => receipts::undone(&open()?.undo()?, language),
        MemoryCommand::Promote { id, rule } => {
            promoted(context, Store::open(env, true)?.find(&id)?, rule)?
        }
        MemoryCommand::Sync { remote } => {
            let sync::Synced { sent, received, conflicts, closed } =
                sync::run(env, remote.as_deref())?;
            let conflicts = conflicts.iter().map(|(ours, theirs)| tr!(language, "\n⚠️ {ours} was changed on both sides. The other version is kept as {theirs}; archive the one that is wrong.", "\n⚠️ {ours} 在两边都有改动，另一个版本保存为 {theirs}；请归档不对的那一个。"));
            tr!(
                language,
                "In step. Sent: {sent}; received: {received}.",
                "已同步。发送 {sent} 条，接收 {received} 条。"
            ) + &conflicts.collect::<String>()
                + &closed
                    .iter()
                    .map(|memory| withdraw(context, memory))
                    .collect::<Result<String>>()?
        }
    };
    if may_concern_a_task {
        records::reflect_in(env, &context.project, language);
    }
    Ok(writeln!(out, "{receipt}")?)
}

fn remember(context: &Context<'_>, arguments: &Remember) -> Result<String> {
    let (text, here) = (arguments.text.join(" "), Project::at(&context.project));
    let project = match &arguments.project {
        _ if arguments.global => None,
        Some(name) if !here.is(&name.to_lowercase(), None) => Some(Project::named(name)),
        _ => Some(here),
    };
    let (store, anchor) = std::thread::scope(|scope| {
        let anchor = scope.spawn(|| actions::anchor(&context.project, context.env.now));
        (Store::open_to_add(context.env), anchor.join().unwrap_or_default())
    });
    let mut store = store?;
    let draft = Draft {
        text: &text,
        kind: arguments.kind,
        why: arguments.why.as_deref(),
        tags: &arguments.tag,
        is_project_open: arguments.project.is_none() && !arguments.global,
        project,
        anchor,
        supersedes: arguments.supersedes.as_deref(),
        id: None,
    };
    let saved = store.remember(&draft)?;
    store.abandon();
    let withdrawn =
        saved.superseded.iter().map(|old| withdraw(context, old)).collect::<Result<String>>()?;
    Ok(receipts::remembered(&saved, arguments.unasked, context.language) + &withdrawn)
}

fn promoted(context: &Context<'_>, memory: &Memory, is_rule: bool) -> Result<String> {
    ensure!(
        memory.is_active(),
        "{} is {}, and Claude Code would take it for current",
        memory.short_id(),
        memory.status.name()
    );
    let owner = memory.project.as_deref().unwrap_or_default();
    ensure!(
        memory.applies_to(&Project::at(&context.project)),
        "it belongs to {owner}; run this in that project"
    );
    let path = if is_rule { promote::as_rule } else { promote::as_topic }(
        context.env,
        memory,
        &context.project,
    )?;
    let path = path.display();
    Ok(tr!(
        context.language,
        "Wrote {path}. Claude Code has it from the next session on.",
        "已写入 {path}，从下一个会话起 Claude Code 会自动加载。"
    ))
}

/// Claude Code would go on loading a promoted copy as current.
fn withdraw(context: &Context<'_>, memory: &Memory) -> Result<String> {
    let copies = promote::withdraw(context.env, memory, &context.project)?;
    Ok(copies.iter().map(|copy| copy.display()).map(|copy| tr!(context.language, "\nTook its promoted copy, {copy}, out of Claude Code's sight. `handoff promote` writes a new one.", "\n已移走它提升后的副本 {copy}。可用 `handoff promote` 重新生成。")).collect())
}

/// The editor gets a copy, so that the store is not locked meanwhile and the change can be undone.
fn in_editor(context: &Context<'_>, id: &str) -> Result<Memory> {
    let (env, store) = (context.env, Store::open(context.env, true)?);
    let (_, before) = store.file_of(store.find(id)?)?;
    let editor = env
        .var("VISUAL")
        .or(env.var("EDITOR"))
        .and_then(shlex::split)
        .filter(|words| !words.is_empty());
    let editor = editor.context("give the new text after the id, or set EDITOR")?;
    let mut copy = tempfile::NamedTempFile::with_suffix(".md")?;
    copy.write_all(before.as_bytes())?;
    let status = Process::new(&editor[0])
        .args(&editor[1..])
        .arg(copy.path())
        .status()
        .with_context(|| format!("cannot start {}; correct EDITOR", editor[0]))?;
    ensure!(status.success(), "the editor failed, so nothing was changed");
    let saved = Store::open_to_write(env).and_then(|mut store| {
        store.rewrite(id, &store::read_text(copy.path())?.unwrap_or_default())
    });
    saved.map_err(|error| {
        error.context(
            copy.keep()
                .map_or(String::new(), |(_, path)| format!("your text is in {}", path.display())),
        )
    })
}
