//! `handoff search` finds memories and passages, and `handoff show` opens one.

use std::io::Write;
use std::time::{Duration, Instant};

use anyhow::Result;
use handoff_base::project::Project;
use handoff_base::text::Language;
use handoff_core::first_start;
use handoff_core::memories::wording::Shown;
use handoff_core::sessions::history::{Backlog, History};
use handoff_core::{audit, memories};
use handoff_memory::store;
use handoff_search::index::Index;
use handoff_search::period::Period;
use handoff_search::query::Filters;
use handoff_search::{Request, show_unstored, wording};

use super::notes::{self, Target};
use super::print;
use crate::args::{Search, Show};
use crate::context::{Caller, Context};
use crate::progress::while_indexing;

/// A slash command or an MCP client cannot wait for a whole history to be indexed.
const INDEXING_TIMEOUT: Duration = Duration::from_secs(8);
/// Nor can they wait for all of the other agents' sessions to be read.
const IMPORT_TIMEOUT: Duration = Duration::from_secs(4);
const SHELL_IMPORT_TIMEOUT: Duration = Duration::from_secs(3_600);

pub fn search(context: &Context<'_>, arguments: &Search, out: &mut dyn Write) -> Result<()> {
    let Context { env, language, .. } = *context;
    let filters = Filters {
        kind: arguments.kind,
        project: arguments.project.as_deref().map(Project::named),
        period: arguments.since.as_ref().map(|when| Period::of_flag(when, env.now)).transpose()?,
    };
    let words = arguments.query.join(" ");
    let (backlog, unstored) = read_histories(context)?;
    let findings = while_indexing(context.language, |progress| {
        let mut request = Request::new(&context.project, &words, &filters, arguments.limit.into());
        request.progress = progress;
        request.unstored = unstored.as_ref();
        request.is_everywhere = arguments.all;
        if context.caller != Caller::CommandLine {
            request.indexing_timeout = INDEXING_TIMEOUT;
        }
        context.memory().search(&request)
    })?;
    let notices = wording::unread(backlog.left, &backlog.faults, language);
    if arguments.json {
        notices.iter().for_each(|notice| _ = writeln!(crate::style::stderr(), "{notice}"));
        return Ok(writeln!(out, "{}", serde_json::to_string_pretty(&findings.hits)?)?);
    }
    writeln!(out, "{}", wording::findings(&findings, &store::root(env), env.now, language))?;
    notices.iter().try_for_each(|notice| writeln!(out, "{notice}"))?;
    let is_narrow = !arguments.all && arguments.project.is_none() && !words.is_empty();
    if findings.hits.is_empty() && is_narrow {
        writeln!(out, "{}", wording::only_this_repository(language))?;
    }
    if first_start::is_importing(env) {
        writeln!(out, "{}", wording::history_being_imported(language))?;
    } else if findings.hits.is_empty()
        && let count @ 1.. = audit::count_unimported(env, &context.project)
    {
        writeln!(out, "{}", wording::history_to_import(count, language))?;
    }
    Ok(())
}

/// Reads the other agents' new sessions. Also returns an index of what could not be stored, if
/// there is any.
pub(super) fn read_histories<'a>(context: &Context<'a>) -> Result<(Backlog<'a>, Option<Index>)> {
    let history = History::new(context.env, &context.project)?;
    let is_shell = context.caller == Caller::CommandLine;
    let deadline = Instant::now() + if is_shell { SHELL_IMPORT_TIMEOUT } else { IMPORT_TIMEOUT };
    let backlog = while_indexing(context.language, |progress| history.catch_up(deadline, progress));
    if backlog.needs_tidying {
        super::tidy::start(context.env);
    }
    if backlog.unstored.is_empty() {
        return Ok((backlog, None));
    }
    let unstored = Index::of_unstored(&backlog.unstored)?;
    Ok((backlog, Some(unstored)))
}

pub fn show(context: &Context<'_>, arguments: &Show, out: &mut dyn Write) -> Result<()> {
    let id = &arguments.id.join(" ");
    let Context { env, language, .. } = *context;
    // An excerpt's frame is part of the JSON, which is the same in both languages.
    let frame = if arguments.json { Language::English } else { language };
    let shown = if id.contains(':')
        && !env.read_only_folders().is_empty()
        && let (_, Some(unstored)) = read_histories(context)?
        && let Some(whole) = show_unstored(&unstored, id, frame)
    {
        Shown::Excerpt { id: id.to_owned(), whole }
    } else if let Some(whole) = handoff_search::show(env, &context.project, id, frame) {
        Shown::Excerpt { id: id.to_owned(), whole: whole? }
    } else {
        match notes::target(context, id, arguments.session.as_deref())? {
            Target::Note { memory: Some(memory), id: note, .. }
                if !id.to_uppercase().trim_end_matches(']').ends_with(&note) =>
            {
                context.memory().show(&memory)?
            }
            Target::Note { session, id, .. } => {
                return notes::show(context, *session, &id, arguments.json, out);
            }
            Target::Memory(id) => context.memory().show(&id)?,
        }
    };
    let text = memories::wording::shown(&shown, &store::root(env), env.now, language);
    print(&shown, &text, arguments.json, out)
}
