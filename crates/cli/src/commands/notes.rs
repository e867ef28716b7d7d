//! `handoff notes`, and `handoff show` for a note.

use std::io::Write;
use std::time::Instant;

use anyhow::{Context as _, Result};
use handoff_core::notes::{NoteCommands, wording};
use handoff_session::Session;
use handoff_session::describe::Describer;
use handoff_session::record::review::Entry;
use serde::Serialize;

use super::READING_TIME;
use crate::args::notes::{Change, Notes};
use crate::context::Context;

/// What `show --json` prints of a note.
#[derive(Serialize)]
struct Opened<'a> {
    #[serde(flatten)]
    entry: &'a Entry,
    exchange: Option<u32>,
    whole: &'a str,
}

pub fn run(context: &Context<'_>, arguments: &Notes, out: &mut dyn Write) -> Result<()> {
    let session = &session(context, arguments.session.as_deref())?;
    let (mut notes, language) = (service(session)?, context.language);
    let (entry, word): (Entry, fn(&Entry, _) -> String) = match &arguments.change {
        Some(Change::Drop { id }) => (notes.drop(id)?, wording::dropped),
        Some(Change::Edit { id, text }) => (notes.edit(id, &text.join(" "))?, wording::edited),
        Some(Change::Keep { id }) => (notes.keep(id)?, wording::kept),
        None => {
            let record = notes.record()?;
            let entries: Vec<Entry> =
                record.entries().filter(|entry| arguments.all || entry.is_active()).collect();
            let list = || wording::list(&entries, &session.id, language);
            return print(&entries, list, arguments.json, out);
        }
    };
    print(&entry, || word(&entry, language), arguments.json, out)
}

/// A letter and a number, as in D3.
pub fn is_id(id: &str) -> bool {
    let number =
        id.trim_matches(['[', ']']).strip_prefix(|first: char| first.is_ascii_alphabetic());
    number.is_some_and(|number| number.parse::<u16>().is_ok())
}

pub fn show(
    context: &Context<'_>,
    id: &str,
    named: Option<&str>,
    is_json: bool,
    out: &mut dyn Write,
) -> Result<()> {
    let session = &session(context, named)?;
    let (entry, record) = service(session)?.open(id)?;
    let origin = record.origin_of(&entry);
    let say = Describer { language: context.language, project: &session.state.project };
    let whole = wording::with_origin(&entry, origin.as_ref(), say);
    let opened = Opened { entry: &entry, exchange: origin.map(|it| it.number), whole: &whole };
    print(&opened, || whole.clone(), is_json, out)
}

pub fn service<'a>(session: &Session<'a>) -> Result<NoteCommands<'a>> {
    NoteCommands::new(session.clone(), Instant::now() + READING_TIME)
}

fn session<'a>(context: &Context<'a>, named: Option<&str>) -> Result<Session<'a>> {
    // Where no hook runs, notes come from `handoff save`.
    let only_read = || {
        if context.env.session_id().is_some() {
            return None;
        }
        context.sessions_here().first()?.open(context.env)
    };
    match named {
        Some(start) => context.session_named(start),
        None => context.current_or_latest().cloned().or_else(only_read).context(
            "no session is recorded here, so there are no notes; run this in the project's folder, or give --session",
        ),
    }
}

pub(super) fn print(
    value: &impl Serialize,
    text: impl FnOnce() -> String,
    is_json: bool,
    out: &mut dyn Write,
) -> Result<()> {
    let text = if is_json { serde_json::to_string_pretty(value)? } else { text() };
    Ok(writeln!(out, "{text}")?)
}
