//! `handoff search` and `handoff show`.

use std::cell::OnceCell;
use std::io::Write;
use std::time::{Duration, Instant};

use anyhow::Result;
use handoff_base::project::Project;
use handoff_core::memories::wording::Shown;
use handoff_core::sessions::history::{Backlog, History};
use handoff_core::{audit, memories};
use handoff_memory::store;
use handoff_search::index::Index;
use handoff_search::query::Filters;
use handoff_search::{Request, query, show_unstored, wording};
use indicatif::{ProgressBar, ProgressStyle};

use super::notes;
use crate::args::Search;
use crate::context::{Caller, Context};

/// A slash command or an MCP client cannot wait for a whole history to be indexed.
const INDEXING_TIME: Duration = Duration::from_secs(8);
/// The same for reading the other agents' sessions.
const IMPORT_TIME: Duration = Duration::from_secs(4);
const MAX_IMPORT: Duration = Duration::from_secs(3_600);
/// Work that is over sooner shows no progress bar.
pub(super) const QUIET_TIME: Duration = Duration::from_millis(200);

pub fn search(context: &Context<'_>, arguments: &Search, out: &mut dyn Write) -> Result<()> {
    let now = context.env.now;
    let filters = Filters {
        kind: arguments.kind,
        project: arguments.project.as_deref().map(Project::named),
        since: arguments.since.as_ref().map(|when| query::since(when, now)).transpose()?,
    };
    let words = arguments.query.join(" ");
    let (backlog, unstored) = read_histories(context)?;
    let findings = with_progress(|advanced| {
        let mut request = Request::new(&context.project, &words, &filters, arguments.limit.into());
        (request.advanced, request.unstored) = (advanced, unstored.as_ref());
        request.is_everywhere = arguments.all;
        if context.caller != Caller::CommandLine {
            request.time = INDEXING_TIME;
        }
        context.memory().search(&request)
    })?;
    let notices = wording::unread(backlog.left, &backlog.faults, context.language);
    if arguments.json {
        notices.iter().for_each(|notice| _ = writeln!(crate::style::stderr(), "{notice}"));
        return Ok(writeln!(out, "{}", serde_json::to_string_pretty(&findings.hits)?)?);
    }
    writeln!(
        out,
        "{}",
        wording::findings(&findings, &store::root(context.env), now, context.language)
    )?;
    notices.iter().try_for_each(|notice| writeln!(out, "{notice}"))?;
    if findings.hits.is_empty() {
        if !arguments.all && arguments.project.is_none() && !words.is_empty() {
            writeln!(out, "{}", wording::only_this_repository(context.language))?;
        }
        mention_history(context, out)?;
    }
    Ok(())
}

/// Also returns an index of what could not be stored, if there is any.
fn read_histories<'a>(context: &Context<'a>) -> Result<(Backlog<'a>, Option<Index>)> {
    let history = History::new(context.env, &context.project)?;
    let time = if context.caller == Caller::CommandLine { MAX_IMPORT } else { IMPORT_TIME };
    let backlog = with_progress(|advanced| Ok(history.catch_up(Instant::now() + time, advanced)))?;
    if backlog.needs_tidying {
        super::tidy::start(context.env);
    }
    let unstored = (!backlog.unstored.is_empty()).then(|| Index::of_unstored(&backlog.unstored));
    Ok((backlog, unstored.transpose()?))
}

pub fn mention_history(context: &Context<'_>, out: &mut dyn Write) -> Result<()> {
    match audit::count_unimported(context.env) {
        0 => Ok(()),
        count => Ok(writeln!(out, "{}", wording::history_to_import(count, context.language))?),
    }
}

/// Shows a bar while many sessions are indexed. It draws only on a terminal.
pub fn with_progress<T>(work: impl FnOnce(&dyn Fn(usize, usize)) -> Result<T>) -> Result<T> {
    let (bar, started) = (OnceCell::new(), Instant::now());
    let style = || ProgressStyle::with_template("Indexing sessions {wide_bar} {pos}/{len}");
    let outcome = work(&|done, all| {
        if started.elapsed() > QUIET_TIME {
            let new = || {
                ProgressBar::new(all as u64)
                    .with_style(style().unwrap_or(ProgressStyle::default_bar()))
            };
            bar.get_or_init(new).set_position(done as u64);
        }
    });
    bar.get().inspect(|bar| bar.finish_and_clear());
    outcome
}

pub fn show(
    context: &Context<'_>,
    id: &str,
    session: Option<&str>,
    is_json: bool,
    out: &mut dyn Write,
) -> Result<()> {
    let may_be_unstored = id.contains(':') && !context.env.read_only_folders().is_empty();
    let unstored = if may_be_unstored { read_histories(context)?.1 } else { None };
    let excerpt = unstored.and_then(|index| show_unstored(&index, id));
    let excerpt = excerpt.map(|whole| Ok(Shown::Excerpt { id: id.to_owned(), whole }));
    // The start of a memory's id can look like a note's.
    let shown = match excerpt.unwrap_or_else(|| context.memory().show(id)) {
        Err(_) if notes::is_id(id) => return notes::show(context, id, session, is_json, out),
        shown => shown?,
    };
    let text = if is_json {
        serde_json::to_string_pretty(&shown)?
    } else {
        memories::wording::shown(
            &shown,
            &store::root(context.env),
            context.env.now,
            context.language,
        )
    };
    Ok(writeln!(out, "{text}")?)
}
