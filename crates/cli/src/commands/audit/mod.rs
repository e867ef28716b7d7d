//! `handoff audit`.

mod json;
mod printed;
pub mod words;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use handoff_base::config::Config;
use handoff_core::audit::{self, Totals, USUALLY_LISTED};
use indicatif::{ProgressBar, ProgressStyle};

use crate::args;
use crate::context::Context;

/// Less is read before a bar could be seen.
const LONG_RUN_BYTES: u64 = 64 << 20;

/// Each transcript is printed when it has been read, so that only one is held at a time.
pub fn run(context: &Context<'_>, arguments: &args::Audit, out: &mut dyn Write) -> Result<()> {
    let (env, language, files) = (context.env, context.language, chosen(context, arguments)?);
    let config = arguments.import.then(|| Config::load(env)).transpose()?;
    config.iter().try_for_each(|config| config.ensure_on_in(&context.project))?;
    let local =
        config.as_ref().map(|_| audit::local_projects(env, &context.project)).transpose()?;
    let local = local.unwrap_or_default();
    let sizes: Vec<u64> = files.iter().map(|file| size_of(file)).collect();
    let bar = progress_bar(sizes.iter().sum())?;
    let (mut out, mut totals, mut failures) =
        (std::io::BufWriter::new(out), Totals::default(), Vec::new());
    let (mut read, mut compactions, mut imported) = (0, 0, 0);
    write!(out, "{}", if arguments.json { "[" } else { "" })?;
    for (file, size) in files.iter().zip(sizes) {
        let start = bar.position();
        let outcome = audit::audit(env, file, language, USUALLY_LISTED, |bytes| {
            bar.set_position(start + bytes)
        });
        let outcome = outcome.and_then(|audited| {
            if let Some(config) = config.as_ref().filter(|_| !audited.record.is_empty()) {
                imported += usize::from(audit::import(env, config, &audited.outline(), &local)?);
            }
            Ok(audited)
        });
        bar.set_position(start + size);
        let Some(audited) = outcome.map_err(|error| failures.push(format!("{error:#}"))).ok()
        else {
            continue;
        };
        totals = totals.plus(audited.totals);
        compactions += audited.compactions.len();
        bar.suspend(|| -> Result<()> {
            if arguments.json {
                write!(out, "{}", if read == 0 { "" } else { "," })?;
                serde_json::to_writer_pretty(&mut out, &json::of(&audited)?)
                    .map_err(std::io::Error::from)?;
            } else {
                write!(out, "{}", printed::session(&audited, arguments.verbose, language))?;
            }
            Ok(out.flush()?)
        })?;
        read += 1;
    }
    bar.finish_and_clear();
    if imported > 0 {
        super::search::with_progress(|advanced| {
            handoff_search::catch_up(env, &context.project, advanced)
        })?;
    }
    match arguments.json {
        true => writeln!(out, "]"),
        false if read == 0 => Ok(()),
        false => writeln!(
            out,
            "{}",
            printed::closing(read, compactions, totals, config.map(|_| imported), language)
        ),
    }?;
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

fn size_of(transcript: &Path) -> u64 {
    let extent = handoff_agents::of_transcript(transcript).extent(transcript);
    extent.ok().flatten().map_or(0, |extent| extent.length)
}

/// It draws only on a terminal.
fn progress_bar(bytes: u64) -> Result<ProgressBar> {
    let bar = if bytes < LONG_RUN_BYTES { ProgressBar::hidden() } else { ProgressBar::new(bytes) };
    Ok(bar.with_style(ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}")?))
}
