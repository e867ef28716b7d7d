//! `handoff sessions` lists the sessions of every agent.

use std::io::Write;

use anyhow::Result;
use handoff_core::sessions::listing::{self, Selection};
use handoff_core::sessions::wording;
use handoff_search::period::Period;

use super::reading_deadline;
use crate::args::Sessions;
use crate::context::Context;

pub fn run(context: &Context<'_>, arguments: &Sessions, out: &mut dyn Write) -> Result<()> {
    let env = context.env;
    let selection = Selection {
        project: &context.project,
        is_every_repository: arguments.all,
        since: arguments
            .since
            .as_ref()
            .map(|when| Period::of_flag(when, env.now).map(|it| it.start))
            .transpose()?,
    };
    let listing = listing::list(env, &selection, reading_deadline())?;
    if arguments.json {
        for fault in &listing.faults {
            _ = writeln!(crate::style::stderr(), "handoff: {fault}");
        }
        return Ok(writeln!(out, "{}", serde_json::to_string_pretty(&listing.rows)?)?);
    }
    let text = wording::listing(&listing, !arguments.all, env.now, context.language);
    Ok(writeln!(out, "{text}")?)
}
