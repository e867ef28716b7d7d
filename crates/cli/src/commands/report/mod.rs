//! `handoff report`.

mod chart;
mod compaction;
mod page;
mod rows;
mod session;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use askama::Template;
use handoff_base::{Environment, store, tr};

use self::page::Page;
use super::demo;
use crate::args::Report;
use crate::context::Context;

/// Each report replaces the one before.
pub fn default_path(env: &Environment) -> PathBuf {
    env.data_dir().join("report.html")
}

pub fn run(context: &Context<'_>, arguments: &Report, out: &mut dyn Write) -> Result<()> {
    let html = match &arguments.transcript {
        _ if arguments.demo => demo::played(context, |staged, transcript| {
            Ok(Page::of(staged, transcript)?.marked_as_demo().render()?)
        })?,
        Some(transcript) => {
            let mut own = Context::new(context.env)?;
            own.project = handoff_agents::of_transcript(transcript)
                .project_of(transcript)
                .filter(|project| project.is_dir())
                .unwrap_or(own.project);
            render(&own, Some(transcript))?
        }
        None => render(context, latest_transcript(context).as_deref())?,
    };
    let path = match &arguments.output {
        Some(path) if ["-", "/dev/stdout"].map(Path::new).contains(&path.as_path()) => {
            return Ok(out.write_all(html.as_bytes())?);
        }
        Some(path) => writable(path)?,
        None => default_path(context.env),
    };
    path.parent().into_iter().try_for_each(store::create_private_dir)?;
    store::replace_users_file(&path, html.as_bytes())?;
    let shown = path.display();
    writeln!(out, "{}", tr!(context.language, "Wrote {shown}", "已写入 {shown}"))?;
    if arguments.open {
        open::that_detached(&path)
            .ok()
            .with_context(|| format!("no browser could be started; open {shown} yourself"))?;
    }
    Ok(())
}

/// A slip of the hand must not cost a transcript or a note.
fn writable(path: &Path) -> Result<PathBuf> {
    let (shown, text) = (path.display(), path.to_string_lossy());
    let is_page = path.extension().is_some_and(|ending| {
        ["html", "htm"].iter().any(|known| ending.eq_ignore_ascii_case(known))
    });
    let is_free = path
        .metadata()
        .map_or(!text.ends_with('/'), |file| file.is_file() && (is_page || file.len() == 0));
    ensure!(
        is_free,
        "{shown} is no HTML file, and was left alone; give --output a name such as report.html"
    );
    std::path::absolute(path).context("give --output the path of a file")
}

fn latest_transcript(context: &Context<'_>) -> Option<PathBuf> {
    let own = context.current_or_latest().and_then(|session| session.state.transcript.clone());
    own.filter(|path| handoff_agents::of_transcript(path).last_changed(path).is_some())
        .or_else(|| handoff_agents::transcripts(context.env, Some(&context.project)).pop())
}

fn render(context: &Context<'_>, transcript: Option<&Path>) -> Result<String> {
    Ok(Page::of(context, transcript)?.render()?)
}
