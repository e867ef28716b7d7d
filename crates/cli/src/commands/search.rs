//! `handoff search` and `handoff show`.

use std::io::Write;

use anyhow::Result;
use handoff_core::internal::memory::store;
use handoff_core::internal::render::{memories, receipts};
use handoff_core::internal::search::query;
use handoff_core::internal::search::query::Filters;
use handoff_core::project::Project;

use super::notes;
use crate::args::Search;
use crate::context::Context;

pub fn search(context: &Context<'_>, arguments: &Search, out: &mut dyn Write) -> Result<()> {
    let now = context.env.now;
    let filters = Filters {
        kind: arguments.kind,
        project: arguments.project.as_deref().map(Project::named),
        since: arguments.since.as_ref().map(|when| query::since(when, now)).transpose()?,
    };
    let words = arguments.query.join(" ");
    let results = context.memory().search(&words, &filters, arguments.limit.into())?;
    let text = if arguments.json {
        serde_json::to_string_pretty(&results.hits)?
    } else {
        receipts::results(&results, &store::root(context.env), now, context.language)
    };
    Ok(writeln!(out, "{text}")?)
}

pub fn show(
    context: &Context<'_>,
    id: &str,
    session: Option<&str>,
    is_json: bool,
    out: &mut dyn Write,
) -> Result<()> {
    // The start of a memory's id can look like a note's.
    let shown = match context.memory().show(id) {
        Err(_) if notes::is_id(id) => return notes::show(context, id, session, is_json, out),
        shown => shown?,
    };
    let text = if is_json {
        serde_json::to_string_pretty(&shown)?
    } else {
        memories::shown(&shown, &store::root(context.env), context.env.now, context.language)
    };
    Ok(writeln!(out, "{text}")?)
}
