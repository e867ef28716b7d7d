//! `handoff audit`.

mod json;
mod printed;
pub mod words;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use handoff_base::config::Config;
use handoff_core::audit::{self, Importer, Report, Totals, USUALLY_LISTED};
use indicatif::{ProgressBar, ProgressStyle};

use crate::args;
use crate::context::Context;

/// Less is read before a bar could be seen.
const LONG_RUN_BYTES: u64 = 64 << 20;

/// Each transcript is printed when it has been read, so that only one is held at a time.
pub fn run(context: &Context<'_>, arguments: &args::Audit, out: &mut dyn Write) -> Result<()> {
    let Context { env, language, .. } = *context;
    let files = chosen(context, arguments)?;
    let form = format!("{language:?} {} {}", arguments.json, arguments.verbose);
    let importer = arguments
        .import
        .then(|| Importer::new(env, &context.project, &files, &form))
        .transpose()?;
    let mut unchanged =
        importer.as_ref().map(|importer| importer.unchanged(&files)).unwrap_or_default();
    unchanged.resize_with(files.len(), || None);
    let unread = files.iter().zip(&unchanged).filter(|(_, report)| report.is_none());
    let bar = progress_bar(unread.map(|(file, _)| size_of(file)).sum())?;
    let mut out = std::io::BufWriter::new(out);
    let mut totals = Totals::default();
    let mut failures = Vec::new();
    let mut read = 0;
    let mut compactions = 0;
    let mut imported = 0;
    write!(out, "{}", if arguments.json { "[" } else { "" })?;
    for (file, unchanged) in files.iter().zip(unchanged) {
        let report =
            unchanged.map_or_else(|| report(context, arguments, file, importer.as_ref(), &bar), Ok);
        let Some(report) = report.map_err(|error| failures.push(format!("{error:#}"))).ok() else {
            continue;
        };
        totals = totals.plus(report.totals);
        compactions += report.compactions;
        imported += usize::from(report.is_imported);
        let separator = if arguments.json && read > 0 { "," } else { "" };
        if !report.text.is_empty() {
            bar.suspend(|| write!(out, "{separator}{}", report.text).and_then(|()| out.flush()))?;
        }
        read += 1;
    }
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

/// Audits one transcript, and imports it if there is an `importer`.
fn report(
    context: &Context<'_>,
    arguments: &args::Audit,
    file: &Path,
    importer: Option<&Importer<'_>>,
    bar: &ProgressBar,
) -> Result<Report> {
    let stamp = importer.map(|importer| importer.stamp_of(file));
    let start = bar.position();
    let advanced = |bytes| bar.set_position(start + bytes);
    let audited = audit::audit(context.env, file, context.language, USUALLY_LISTED, advanced);
    advanced(size_of(file));
    let audited = audited?;
    let text = if arguments.json {
        serde_json::to_string_pretty(&json::of(&audited)?)?
    } else {
        printed::session(&audited, arguments.verbose, context.language)
    };
    let mut report = Report {
        text,
        totals: audited.totals,
        compactions: audited.compactions.len(),
        is_imported: false,
    };
    if let Some((importer, stamp)) = importer.zip(stamp)
        && !audited.record.is_empty()
    {
        importer.import(file, stamp, &mut report)?;
    }
    Ok(report)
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

fn size_of(transcript: &Path) -> u64 {
    let extent = handoff_agents::of_transcript(transcript).extent(transcript);
    extent.ok().flatten().map_or(0, |extent| extent.length)
}

/// It draws only on a terminal.
fn progress_bar(bytes: u64) -> Result<ProgressBar> {
    let bar = if bytes < LONG_RUN_BYTES { ProgressBar::hidden() } else { ProgressBar::new(bytes) };
    Ok(bar.with_style(ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}")?))
}
