//! `handoff report` writes one HTML page on a session and on its project.

mod chart;
mod compaction;
mod page;
mod rows;
mod session;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use askama::Template;
use handoff_base::{Environment, store, tr, tr_error};
use handoff_core::sessions::history::History;

use self::page::Page;
use super::demo;
use crate::args::Report;
use crate::context::{Caller, Context};

/// Each report replaces the one before.
pub fn default_path(env: &Environment) -> PathBuf {
    env.data_dir().join("report.html")
}

pub fn run(context: &Context<'_>, arguments: &Report, out: &mut dyn Write) -> Result<()> {
    let html = match &arguments.transcript {
        _ if arguments.demo => demo::with_bundled_session(context, |staged, transcript| {
            Ok(Page::of(staged, transcript)?.marked_as_demo().render()?)
        })?,
        Some(transcript) => {
            let transcript = &named_transcript(context, transcript);
            let mut own = Context::new(context.env, Caller::Program)?;
            let project = handoff_agents::of_transcript(transcript).project_of(transcript);
            own.project = project.filter(|project| project.is_dir()).unwrap_or(own.project);
            Page::of(&own, Some(transcript))?.render()?
        }
        None => Page::of(context, latest_transcript(context).as_deref())?.render()?,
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
        open::that_detached(&path).ok().with_context(|| {
            tr!(
                context.language,
                "no browser could be started; open {shown} yourself",
                "无法启动浏览器；请自己打开 {shown}"
            )
        })?;
    }
    Ok(())
}

/// A name that is no file may be a session's id.
fn named_transcript(context: &Context<'_>, name: &Path) -> PathBuf {
    let listed = || History::new(context.env, &context.project).ok()?.with_id(name.to_str()?).ok();
    let by_id = if name.exists() { None } else { listed() };
    by_id.map_or_else(|| name.to_owned(), |listed| listed.transcript)
}

/// Refuses to replace another kind of file, so that a typo cannot cost a transcript or a note.
fn writable(path: &Path) -> Result<PathBuf> {
    let shown = path.display();
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let is_page = extension == "html" || extension == "htm";
    let is_free = match path.metadata() {
        Ok(file) => file.is_file() && (is_page || file.len() == 0),
        Err(_) => !path.to_string_lossy().ends_with('/'),
    };
    ensure!(
        is_free,
        tr_error!(
            "{shown} is no HTML file, and was left alone; give --output a name such as report.html",
            "{shown} 不是 HTML 文件，没有改动它；请给 --output 一个类似 report.html 的文件名"
        )
    );
    std::path::absolute(path).with_context(|| {
        tr_error!("give --output the path of a file", "请给 --output 一个文件路径")
    })
}

fn latest_transcript(context: &Context<'_>) -> Option<PathBuf> {
    let own = context.current_or_latest().and_then(|session| session.state.transcript.clone());
    own.filter(|path| handoff_agents::of_transcript(path).last_changed(path).is_some())
        .or_else(|| handoff_agents::transcripts(context.env, Some(&context.project)).pop())
}
