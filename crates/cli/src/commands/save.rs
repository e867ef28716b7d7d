//! `handoff save` writes a handoff document.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use handoff_base::config::Config;
use handoff_base::redact::is_secret_file;
use handoff_base::{Environment, store, tr_error};
use handoff_core::handover::document::author::Author;
use handoff_core::handover::document::{self, DocumentRequest, given_notes};

use super::reading_deadline;
use crate::args::Save;
use crate::context::{Caller, Context};

pub fn run(context: &Context<'_>, arguments: &Save, out: &mut dyn Write) -> Result<()> {
    let Context { env, ref project, language, .. } = *context;
    let config = Config::load(env)?;
    let notes = notes(env, arguments)?;
    let deadline = reading_deadline();
    let author = match context.caller {
        Caller::Program => Author::for_server(env, project, deadline)?,
        _ => Author::for_shell(env, project, context.current_or_latest(), deadline)?,
    };
    let request = DocumentRequest { project, name: &arguments.name.join(" "), awaits_notes: false };
    let written = document::write_with_notes(env, &config, author, &request, &notes, deadline)?;
    Ok(writeln!(out, "{}", document::wording::receipt(&written, language))?)
}

/// Returns the notes of both flags, each in a paragraph of its own.
pub fn notes(env: &Environment, arguments: &Save) -> Result<String> {
    // The agent runs `save` without asking, and would not check its rules on reading against it.
    ensure!(
        !env.is_for_model() || arguments.notes.as_deref().is_none_or(|file| file == Path::new("-")),
        "nothing was saved: for a model, `save` reads no file. Give the notes with --note, or pipe them to --notes -"
    );
    let of_file = arguments.notes.as_deref().map(read_notes).transpose()?;
    let notes = Vec::from_iter(arguments.note.iter().cloned().chain(of_file)).join("\n\n");
    given_notes::ensure_size(notes.len())?;
    Ok(notes)
}

fn read_notes(path: &Path) -> Result<String> {
    let is_input = path == Path::new("-");
    let shown = if is_input {
        tr_error!("standard input", "标准输入").into()
    } else {
        path.display().to_string()
    };
    ensure!(
        !is_secret_file(&shown),
        tr_error!(
            "{shown} is a file of secrets; give a file of notes",
            "{shown} 是存放密钥的文件；请指定笔记文件"
        )
    );
    let mut bytes = Vec::new();
    let mut read = |source: &mut dyn Read| {
        source.take(given_notes::MAX_BYTES as u64 + 1).read_to_end(&mut bytes)
    };
    let outcome = if is_input {
        read(&mut std::io::stdin())
    } else {
        File::open(path).and_then(|mut file| read(&mut file))
    };
    outcome.with_context(|| {
        tr_error!(
            "nothing was saved, because {shown} cannot be read",
            "没有保存，因为无法读取 {shown}"
        )
    })?;
    given_notes::ensure_size(bytes.len())?;
    let text = store::decode(bytes);
    let text = text.with_context(|| {
        tr_error!(
            "{shown} is not UTF-8 text; save it as UTF-8",
            "{shown} 不是 UTF-8 文本；请另存为 UTF-8"
        )
    })?;
    Ok(store::without_bom(&text).to_owned())
}
