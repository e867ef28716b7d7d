//! `handoff save`.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;
use std::time::Instant;

use anyhow::{Context as _, Result, ensure};
use handoff_base::config::Config;
use handoff_base::redact::is_secret_file;
use handoff_base::{Environment, store};
use handoff_core::handover::document;
use handoff_core::handover::document::author::Author;
use handoff_core::handover::document::{DocumentRequest, given_notes};

use super::READING_TIME;
use crate::args::Save;
use crate::context::{Caller, Context};

pub fn run(context: &Context<'_>, arguments: &Save, out: &mut dyn Write) -> Result<()> {
    let (env, project) = (context.env, context.project.as_path());
    let config = Config::load(env)?;
    let notes = notes(env, arguments)?;
    let deadline = Instant::now() + READING_TIME;
    let author = match context.caller {
        Caller::Program => Author::for_server(env, project, deadline)?,
        _ => Author::for_shell(env, project, context.current_or_latest(), deadline)?,
    };
    let request = DocumentRequest { project, name: &arguments.name.join(" "), awaits_notes: false };
    let written = document::write_with_notes(env, &config, author, &request, &notes, deadline)?;
    Ok(writeln!(
        out,
        "{}",
        handoff_core::handover::document::wording::receipt(&written, context.language)
    )?)
}

/// Those of both flags, each in a paragraph of its own.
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
    let shown = if is_input { "standard input".to_owned() } else { path.display().to_string() };
    ensure!(!is_secret_file(&shown), "{shown} is a file of secrets; give a file of notes");
    let mut bytes = Vec::new();
    let mut read = |source: &mut dyn Read| {
        source.take(given_notes::MAX_BYTES as u64 + 1).read_to_end(&mut bytes)
    };
    let outcome = match is_input {
        true => read(&mut std::io::stdin()),
        false => File::open(path).and_then(|mut file| read(&mut file)),
    };
    outcome.with_context(|| format!("nothing was saved, because {shown} cannot be read"))?;
    given_notes::ensure_size(bytes.len())?;
    let text = store::decode(bytes);
    let text = text.with_context(|| format!("{shown} is not UTF-8 text; save it as UTF-8"))?;
    Ok(store::without_bom(&text).to_owned())
}
