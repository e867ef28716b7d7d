//! `handoff audit`.

mod json;
mod printed;
pub mod words;

use std::io::Write;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};
use handoff_base::config::Config;
use handoff_core::audit::{Audited, Batch, Importer, Totals};
use indicatif::{ProgressBar, ProgressStyle};

use super::search::QUIET_TIME;
use crate::args;
use crate::context::Context;

/// Each transcript is printed when it has been read, so that few are held at a time.
pub fn run(context: &Context<'_>, arguments: &args::Audit, out: &mut dyn Write) -> Result<()> {
    let Context { env, language, .. } = *context;
    let files = chosen(context, arguments)?;
    let form = format!("{language:?} {} {}", arguments.json, arguments.verbose);
    let importer = arguments
        .import
        .then(|| Importer::new(env, &context.project, &files, &form))
        .transpose()?;
    let bar = progress_bar()?;
    let started = Instant::now();
    let advanced = |done: u64, total: u64| {
        if started.elapsed() > QUIET_TIME {
            bar.set_length(total);
            bar.set_position(done);
        }
    };
    let word = |audited: &Audited| {
        if arguments.json {
            return Ok(serde_json::to_string_pretty(&json::of(audited)?)?);
        }
        Ok(printed::session(audited, arguments.verbose, language))
    };
    let batch = Batch {
        env,
        language,
        transcripts: &files,
        importer: importer.as_ref(),
        word: &word,
        advanced: &advanced,
    };
    let mut out = std::io::BufWriter::new(out);
    let mut totals = Totals::default();
    let mut failures = Vec::new();
    let mut read = 0;
    let mut compactions = 0;
    let mut imported = 0;
    write!(out, "{}", if arguments.json { "[" } else { "" })?;
    batch.run(&mut |report| {
        let Some(report) = report.map_err(|error| failures.push(format!("{error:#}"))).ok() else {
            return Ok(());
        };
        totals = totals.plus(report.totals);
        compactions += report.compactions;
        imported += usize::from(report.is_imported);
        let separator = if arguments.json && read > 0 { "," } else { "" };
        if !report.text.is_empty() {
            let mut print = || write!(out, "{separator}{}", report.text).and_then(|()| out.flush());
            if bar.length().is_some() {
                bar.suspend(print)?;
            } else {
                print()?;
            }
        }
        read += 1;
        Ok(())
    })?;
    bar.finish_and_clear();
    if imported > 0 {
        super::search::with_progress(|advanced| {
            handoff_search::catch_up(env, &context.project, advanced)
        })?;
    }
    if arguments.json {
        writeln!(out, "]")?;
    } else if read > 0 {
        let imported = arguments.import.then_some(imported);
        writeln!(out, "{}", printed::closing(read, compactions, totals, imported, language))?;
    }
    out.flush()?;
    ensure!(failures.is_empty(), failures.join("\n"));
    Ok(())
}

fn chosen(context: &Context<'_>, arguments: &args::Audit) -> Result<Vec<PathBuf>> {
    if !arguments.transcripts.is_empty() {
        let mut seen = std::collections::HashSet::new();
        let files = arguments.transcripts.iter();
        let sessions = files.flat_map(|file| handoff_agents::of_transcript(file).sessions_in(file));
        return Ok(sessions.filter(|file| seen.insert(file.clone())).collect());
    }
    let mut files = handoff_agents::transcripts(
        context.env,
        Some(context.project.as_path()).filter(|_| !arguments.all),
    );
    let config = Config::load(context.env).unwrap_or_default();
    if !config.disabled_projects.is_empty() {
        files.retain(|file| {
            let project = handoff_agents::of_transcript(file).project_of(file).unwrap_or_default();
            config.may_show(&project, &context.project)
        });
    }
    let folders: Vec<_> = handoff_agents::folders(context.env)
        .iter()
        .map(|folder| folder.display().to_string())
        .collect();
    let project = context.project.display();
    let (which, way) = if arguments.all {
        (String::new(), "")
    } else {
        (format!(" of {project}"), "--all for every project, or ")
    };
    ensure!(
        !files.is_empty(),
        "{} has no transcript{which}; give {way}a transcript's path",
        folders.join(" or ")
    );
    Ok(files)
}

/// It draws only on a terminal, and not before it is given a position.
fn progress_bar() -> Result<ProgressBar> {
    let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}")?;
    Ok(ProgressBar::no_length().with_style(style))
}
