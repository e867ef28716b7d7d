//! Runs the subcommands that change long-term memory.

use std::io::Write;
use std::process::Command;

use anyhow::{Context as _, Result, ensure};
use handoff_base::{store, tr, tr_error};
use handoff_core::memories::{MemoryScope, NewMemory, wording};
use handoff_memory::outcome::{Effect, MemoryOutcome};

use super::notes::{self, Action, Target};
use crate::args::{MemoryCommand, Remember};
use crate::context::Context;

pub fn run(context: &Context<'_>, command: MemoryCommand, out: &mut dyn Write) -> Result<()> {
    let memory = context.memory();
    let outcome = match command {
        MemoryCommand::Remember(arguments) => remember(context, &arguments),
        MemoryCommand::Edit { id, text } => return edit(context, &id, &text, out),
        MemoryCommand::Resolve { id, fix } => memory.resolve(&id, &fix.join(" ")),
        MemoryCommand::Archive { id, successor } => memory.archive(&id, successor.as_deref()),
        MemoryCommand::Forget { id } => match notes::target(context, &id.join(" "), None)? {
            Target::Note { session, id, memory: None, .. } => {
                let (_, receipt) = notes::change_note(context, *session, &id, Action::Drop)?;
                return Ok(writeln!(out, "{receipt}")?);
            }
            Target::Note { memory: Some(id), .. } | Target::Memory(id) => memory.forget(&id),
        },
        MemoryCommand::Undo => memory.undo(),
        MemoryCommand::Promote { id, rule } => memory.promote(&id, rule),
        MemoryCommand::Sync { remote } => memory.sync(remote.as_deref()),
    }?;
    writeln!(out, "{}", wording::outcome(&outcome, context.env.now, context.language))?;
    if let Effect::Forgotten(forgotten) = &outcome.effect {
        for file in context.memory().tasks_quoting(forgotten) {
            writeln!(out, "{}", wording::still_on_board(&file, context.language))?;
        }
    }
    Ok(())
}

fn edit(context: &Context<'_>, words: &str, text: &[String], out: &mut dyn Write) -> Result<()> {
    let target = notes::target_to_edit(context, words, text, None)?;
    let text = text.join(" ");
    let outcome = match target {
        Target::Note { memory: Some(id), .. } | Target::Memory(id) if text.is_empty() => {
            edit_in_editor(context, &id)?
        }
        Target::Note { memory: Some(id), is_linked: true, .. } | Target::Memory(id) => {
            context.memory().approved().edit(&id, &text)?
        }
        note => {
            return Ok(writeln!(out, "{}", notes::change(context, note, Action::Edit(&text))?.1)?);
        }
    };
    Ok(writeln!(out, "{}", wording::outcome(&outcome, context.env.now, context.language))?)
}

fn remember(context: &Context<'_>, arguments: &Remember) -> Result<MemoryOutcome> {
    context.memory().remember(&NewMemory {
        text: &arguments.text.join(" "),
        kind: arguments.kind,
        why: arguments.why.as_deref(),
        tags: &arguments.tag,
        supersedes: arguments.supersedes.as_deref(),
        is_unasked: arguments.unasked,
        scope: match &arguments.project {
            _ if arguments.global => MemoryScope::Global,
            Some(name) => MemoryScope::Project(name),
            None => MemoryScope::FromText,
        },
    })
}

/// The editor gets a copy, so that the store is not locked meanwhile and the change can be undone.
fn edit_in_editor(context: &Context<'_>, id: &str) -> Result<MemoryOutcome> {
    let before = context.memory().file_to_edit(id)?;
    let editor = context.env.var("VISUAL").or(context.env.var("EDITOR"));
    let words = editor.and_then(shlex::split).unwrap_or_default();
    let (program, arguments) = words.split_first().with_context(|| {
        tr!(
            context.language,
            "give the new text after the id, or set EDITOR",
            "请在编号后给出新内容，或设置 EDITOR"
        )
    })?;
    let mut copy = tempfile::NamedTempFile::with_suffix(".md")?;
    copy.write_all(before.as_bytes())?;
    let status = Command::new(program).args(arguments).arg(copy.path()).status();
    let status = status.with_context(|| {
        tr!(
            context.language,
            "cannot start {program}; correct EDITOR",
            "无法启动 {program}；请改正 EDITOR"
        )
    })?;
    ensure!(
        status.success(),
        tr!(
            context.language,
            "the editor failed, so nothing was changed",
            "编辑器运行失败，没有做任何改动"
        )
    );
    let saved = store::read_text_lossy(copy.path())
        .and_then(|text| context.memory().approved().rewrite(id, &text.unwrap_or_default()));
    saved.map_err(|error| match copy.keep() {
        Ok((_, path)) => {
            error.context(tr_error!("your text is in {}", "你写的内容在 {} 中", path.display()))
        }
        Err(_) => error,
    })
}
