//! `handoff notes` lists and changes a session's notes, and `handoff show` opens one.

use std::io::Write;

use anyhow::{Context as _, Result};
use handoff_core::notes::pane::Pane;
use handoff_core::notes::{NoteCommands, wording};
use handoff_session::Session;
use handoff_session::describe::Describer;
use handoff_session::record::review::Entry;
use serde::Serialize;

use super::{print, reading_deadline};
use crate::args::Show;
use crate::args::notes::{Change, Notes};
use crate::context::Context;

/// `show --json` prints this of a note.
#[derive(Serialize)]
struct ShownNote<'a> {
    #[serde(flatten)]
    entry: &'a Entry,
    exchange: Option<u32>,
    whole: &'a str,
}

pub fn run(context: &Context<'_>, arguments: &Notes, out: &mut dyn Write) -> Result<()> {
    let session = &session(context, arguments.session.as_deref())?;
    let mut notes = NoteCommands::new(session.clone(), reading_deadline())?;
    let (entry, word): (Entry, fn(&Entry, _) -> String) = match &arguments.change {
        Some(Change::Drop { id }) => (notes.drop(id)?, wording::dropped),
        Some(Change::Edit { id, text }) => (notes.edit(id, &text.join(" "))?, wording::edited),
        Some(Change::Keep { id }) => (notes.keep(id)?, wording::kept),
        None => {
            let record = notes.record()?;
            let entries: Vec<Entry> =
                record.entries().filter(|entry| arguments.all || entry.is_active()).collect();
            let list = wording::list(&entries, &session.id, context.language);
            return print(&entries, &list, arguments.json, out);
        }
    };
    print(&entry, &word(&entry, context.language), arguments.json, out)
}

pub fn pane(context: &Context<'_>) -> Result<Option<Pane>> {
    let record = NoteCommands::new(session(context, None)?, reading_deadline())?.record()?;
    let entries = Vec::from_iter(record.entries().filter(Entry::is_active));
    Ok(Pane::of(&entries, context.language))
}

/// A note's id is a letter and a number, as in D3.
pub fn is_id(id: &str) -> bool {
    let number =
        id.trim_matches(['[', ']']).strip_prefix(|first: char| first.is_ascii_alphabetic());
    number.is_some_and(|number| number.parse::<u16>().is_ok())
}

pub fn show(context: &Context<'_>, arguments: &Show, out: &mut dyn Write) -> Result<()> {
    let session = &session(context, arguments.session.as_deref())?;
    let (entry, record) =
        NoteCommands::new(session.clone(), reading_deadline())?.open(&arguments.id)?;
    let origin = record.origin_of(&entry);
    let describer = Describer { language: context.language, project: &session.state.project };
    let whole = wording::with_origin(&entry, origin.as_ref(), describer);
    let opened = ShownNote { entry: &entry, exchange: origin.map(|it| it.number), whole: &whole };
    print(&opened, &whole, arguments.json, out)
}

fn session<'a>(context: &Context<'a>, named: Option<&str>) -> Result<Session<'a>> {
    if let Some(prefix) = named {
        return context.session_named(prefix);
    }
    let mut session = context.current_or_latest().cloned();
    // Where no hook runs, notes come from `handoff save`.
    if session.is_none() && context.env.session_id().is_none() {
        session = context.sessions_here().first().and_then(|info| info.open(context.env));
    }
    session.context(
    "no session is recorded here, so there are no notes; run this in the project's folder, or give --session",
)
}
