//! `handoff audit` shows what past compactions dropped, and can import the sessions.

mod json;
mod terminal;
pub mod wording;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use handoff_base::config::Config;
use handoff_base::tr;
use handoff_core::audit::{Audited, Batch, Importer, Totals};

use crate::context::Context;
use crate::progress::{Progress, while_indexing};
use crate::{args, style};

/// Each transcript is printed when it has been read, so that few are held at a time.
pub fn run(context: &Context<'_>, arguments: &args::Audit, out: &mut dyn Write) -> Result<()> {
    let Context { env, language, .. } = *context;
    let files = transcripts(context, arguments)?;
    let form = format!("{language:?} {} {}", arguments.json, arguments.verbose);
    let mut importer = None;
    if arguments.import {
        importer = Some(Importer::new(env, &context.project, &files, &form)?);
    }
    let progress = Progress::new("{wide_bar} {bytes}/{total_bytes}");
    let word = |audited: &Audited| {
        if arguments.json {
            return Ok(vec![serde_json::to_string_pretty(&json::of(audited)?)?]);
        }
        Ok(style::split(&terminal::session(audited, arguments.verbose, language)))
    };
    let batch = Batch {
        env,
        language,
        transcripts: &files,
        importer: importer.as_ref(),
        word: &word,
        progress: &|done, total| progress.set(done, total),
    };
    let mut out = std::io::BufWriter::new(out);
    let mut totals = Totals::default();
    let mut failures = Vec::new();
    let mut read = 0;
    let mut compactions = 0;
    let mut imported = 0;
    write!(out, "{}", if arguments.json { "[" } else { "" })?;
    batch.run(&mut |report| {
        let report = match report {
            Ok(report) => report,
            Err(error) => {
                failures.push(format!("{error:#}"));
                return Ok(());
            }
        };
        totals = totals.plus(report.totals);
        compactions += report.compactions;
        imported += usize::from(report.is_imported);
        let separator = if arguments.json && read > 0 { "," } else { "" };
        let text = style::join(&report.pieces);
        if !text.is_empty() {
            progress.suspend(|| write!(out, "{separator}{text}").and_then(|()| out.flush()))?;
        }
        read += 1;
        Ok(())
    })?;
    drop(progress);
    if imported > 0 {
        while_indexing(language, |progress| {
            handoff_search::catch_up(env, &context.project, progress)
        })?;
    }
    if arguments.json {
        writeln!(out, "]")?;
    } else if read > 0 {
        let imported = arguments.import.then_some(imported);
        writeln!(out, "{}", terminal::closing(read, compactions, totals, imported, language))?;
    }
    out.flush()?;
    ensure!(failures.is_empty(), failures.join("\n"));
    Ok(())
}

fn transcripts(context: &Context<'_>, arguments: &args::Audit) -> Result<Vec<PathBuf>> {
    if !arguments.transcripts.is_empty() {
        let mut seen = std::collections::HashSet::new();
        let files = arguments.transcripts.iter();
        let sessions = files.flat_map(|file| handoff_agents::of_transcript(file).sessions_in(file));
        return Ok(sessions.filter(|file| seen.insert(file.clone())).collect());
    }
    let project = if arguments.all { None } else { Some(context.project.as_path()) };
    let mut files = handoff_agents::transcripts(context.env, project);
    let config = Config::load(context.env).unwrap_or_default();
    if !config.disabled_projects.is_empty() {
        files.retain(|file| {
            let project = handoff_agents::of_transcript(file).project_of(file).unwrap_or_default();
            config.may_show(&project, &context.project)
        });
    }
    if !files.is_empty() {
        return Ok(files);
    }
    let folders = handoff_agents::folders(context.env);
    let folders = Vec::from_iter(folders.iter().map(|it| it.to_string_lossy()))
        .join(context.language.pick(" or ", " 或 "));
    match project.map(Path::display) {
        Some(project) => bail!(tr!(
            context.language,
            "{folders} has no transcript of {project}; give --all for every project, or a transcript's path",
            "{folders} 中没有 {project} 的对话记录；加 --all 查看所有项目，或给出对话记录的路径"
        )),
        None => bail!(tr!(
            context.language,
            "{folders} has no transcript; give a transcript's path",
            "{folders} 中没有对话记录；请给出对话记录的路径"
        )),
    }
}
