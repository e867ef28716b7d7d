//! `handoff sessions`.

use std::io::Write;
use std::time::Instant;

use anyhow::Result;
use handoff_core::sessions::listing;
use handoff_core::sessions::listing::Selection;
use handoff_search::query;

use super::READING_TIME;
use crate::args::Sessions;
use crate::context::Context;

pub fn run(context: &Context<'_>, arguments: &Sessions, out: &mut dyn Write) -> Result<()> {
    let env = context.env;
    let selection = Selection {
        project: &context.project,
        is_every_repository: arguments.all,
        since: arguments.since.as_ref().map(|when| query::since(when, env.now)).transpose()?,
    };
    let listing = listing::list(env, &selection, Instant::now() + READING_TIME)?;
    if arguments.json {
        listing
            .faults
            .iter()
            .for_each(|fault| _ = writeln!(crate::style::stderr(), "handoff: {fault}"));
        return Ok(writeln!(out, "{}", serde_json::to_string_pretty(&listing.rows)?)?);
    }
    let text = handoff_core::sessions::wording::listing(
        &listing,
        !arguments.all,
        env.now,
        context.language,
    );
    Ok(writeln!(out, "{text}")?)
}
