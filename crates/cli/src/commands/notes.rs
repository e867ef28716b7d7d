//! `handoff notes` lists and changes what the agent knows here. `show`, `edit` and `forget` pick
//! their item from the same list.

use std::io::Write;

use anyhow::{Result, bail, ensure};
use handoff_base::tr;
use handoff_core::memories;
use handoff_core::notes::known::{Item, Known, is_note_id};
use handoff_core::notes::pane::Pane;
use handoff_core::notes::{NoteCommands, wording};
use handoff_session::Session;
use handoff_session::describe::Describer;
use handoff_session::record::review::Entry;
use serde::Serialize;

use super::{print, reading_deadline};
use crate::args::notes::{Change, Notes};
use crate::ask;
use crate::context::Context;

/// This is the item that a command is about.
pub enum Target<'a> {
    /// The session has it under `id`. If it is kept, it is also that `memory`.
    Note {
        session: Box<Session<'a>>,
        id: String,
        memory: Option<String>,
        /// The record knows its memory. It does not for a rule that the hook saved at "remember".
        is_linked: bool,
    },
    Memory(String),
}

#[derive(Clone, Copy)]
pub enum Action<'a> {
    Drop,
    Edit(&'a str),
    Keep,
}

/// `show --json` prints this of a note.
#[derive(Serialize)]
struct ShownNote<'a> {
    #[serde(flatten)]
    entry: &'a Entry,
    exchange: Option<u32>,
    whole: &'a str,
}

pub fn run(context: &Context<'_>, arguments: &Notes, out: &mut dyn Write) -> Result<()> {
    let named = arguments.session.as_deref();
    let Some(wanted) = &arguments.change else {
        let session = session(context, named)?;
        let items = known(context, session.as_ref())?.list(arguments.all, context.language);
        let list = wording::list(&items, session.as_ref().map(|it| &*it.id), context.language);
        return print(&items, &list, arguments.json, out);
    };
    let (entry, receipt) = match wanted {
        Change::Drop { id } => {
            change(context, target(context, &id.join(" "), named)?, Action::Drop)
        }
        Change::Keep { id } => {
            change(context, target(context, &id.join(" "), named)?, Action::Keep)
        }
        Change::Edit { id, text } => change(
            context,
            target_to_edit(context, id, text, named)?,
            Action::Edit(&text.join(" ")),
        ),
    }?;
    print(&entry, &receipt, arguments.json, out)
}

/// Returns the item as it is afterwards, and a receipt.
pub fn change(
    context: &Context<'_>,
    target: Target<'_>,
    action: Action<'_>,
) -> Result<(Entry, String)> {
    match target {
        Target::Note { session, id, memory, is_linked } => {
            let changed = change_note(context, *session, &id, action)?;
            if !is_linked && let Some(memory) = memory {
                change_memory(context, &memory, action)?;
            }
            Ok(changed)
        }
        Target::Memory(id) => {
            let receipt = change_memory(context, &id, action)?;
            Ok((known(context, None)?.pick(&id)?.remove(0).entry, receipt))
        }
    }
}

pub fn change_note(
    context: &Context<'_>,
    session: Session<'_>,
    id: &str,
    action: Action<'_>,
) -> Result<(Entry, String)> {
    let mut notes = NoteCommands::new(session, reading_deadline())?;
    let (entry, word): (Entry, fn(&Entry, _) -> String) = match action {
        Action::Drop => (notes.drop(id)?, wording::dropped),
        Action::Edit(text) => (notes.edit(id, text)?, wording::edited),
        Action::Keep => (notes.keep(id)?, wording::kept),
    };
    let receipt = word(&entry, context.language);
    Ok((entry, receipt))
}

fn change_memory(context: &Context<'_>, id: &str, action: Action<'_>) -> Result<String> {
    let Context { env, language, .. } = *context;
    let commands = context.memory().approved();
    let outcome = match action {
        Action::Drop => commands.archive(id, None)?,
        Action::Edit(text) => commands.edit(id, text)?,
        Action::Keep => return Ok(wording::already_kept(id, language)),
    };
    let receipt = memories::wording::outcome(&outcome, env.now, language);
    Ok(format!("{receipt}\n{}", wording::how_to_undo(language)))
}

pub fn pane(context: &Context<'_>) -> Result<Option<Pane>> {
    let items = known(context, session(context, None)?.as_ref())?.list(false, context.language);
    Ok(Pane::of(&items, context.language))
}

/// Finds the one item that an id or some words mean, and asks if they may mean several.
pub fn target<'a>(context: &Context<'a>, words: &str, named: Option<&str>) -> Result<Target<'a>> {
    let (session, words) = match words.split_once(':') {
        Some((hash, id)) if is_note_id(id) => {
            let found = handoff_search::session_with_hash(context.env, &context.project, hash)?;
            let Some(session) = found else {
                bail!(tr!(
                    context.language,
                    "what {words} stood for is gone; search again",
                    "{words} 所指的内容已不存在；请重新搜索"
                ))
            };
            (Some(context.session_named(&session)?), id)
        }
        _ => (session(context, named)?, words),
    };
    let mut items = known(context, session.as_ref())?.pick(words)?;
    let item = if items.len() == 1 { items.remove(0) } else { choose(context, items)? };
    let memory = item.entry.memory.clone();
    Ok(match (item.note_id(), session) {
        (Some(id), Some(session)) => Target::Note {
            session: session.into(),
            id: id.to_owned(),
            memory,
            is_linked: item.is_linked,
        },
        _ => Target::Memory(memory.unwrap_or_default()),
    })
}

/// In `edit mock bank Mock bank is closed`, nothing says where the new text begins.
pub fn target_to_edit<'a>(
    context: &Context<'a>,
    words: &str,
    text: &[String],
    named: Option<&str>,
) -> Result<Target<'a>> {
    let target = target(context, words, named)?;
    let is_named = |id: &String| {
        id.starts_with(&words.trim_start_matches("R-").to_lowercase())
            || words.contains(id.as_str())
    };
    let is_id = match &target {
        Target::Note { id, memory, .. } => {
            words.to_uppercase().contains(id) || memory.iter().any(is_named)
        }
        Target::Memory(id) => is_named(id),
    };
    ensure!(
        is_id || text.len() < 2 || words.contains(' '),
        tr!(
            context.language,
            "nothing was changed; put the words and the new text each in quotation marks, as in `handoff edit 'old words' 'The new text'`",
            "没有做任何改动；请把要找的词和新内容分别放在引号里，如 `handoff edit '原来的词' '新内容'`"
        )
    );
    Ok(target)
}

fn choose(context: &Context<'_>, mut items: Vec<Item>) -> Result<Item> {
    let (question, lines) = wording::which(&items, context.language);
    if ask::is_possible(context)
        && let Some(index) = ask::choose_among(&question, &lines, context.language)?
    {
        return Ok(items.swap_remove(index));
    }
    bail!("{question}\n  {}\n{}", lines.join("\n  "), wording::give_an_id(context.language))
}

pub fn show(
    context: &Context<'_>,
    session: Session<'_>,
    id: &str,
    is_json: bool,
    out: &mut dyn Write,
) -> Result<()> {
    let project = &session.state.project.clone();
    let (entry, record) = NoteCommands::new(session, reading_deadline())?.open(id)?;
    let origin = record.origin_of(&entry);
    let describer = Describer { language: context.language, project };
    let item = Item::of_note(context.env, &entry, &record, describer);
    let whole = wording::with_origin(&item, origin.as_ref(), describer);
    let opened = ShownNote { entry: &entry, exchange: origin.map(|it| it.number), whole: &whole };
    print(&opened, &whole, is_json, out)
}

fn known<'a>(context: &'a Context<'_>, session: Option<&'a Session<'_>>) -> Result<Known<'a>> {
    let project = session.map_or(&context.project, |session| &session.state.project);
    Known::load(context.env, project, session, reading_deadline())
}

fn session<'a>(context: &Context<'a>, named: Option<&str>) -> Result<Option<Session<'a>>> {
    if let Some(prefix) = named {
        return context.session_named(prefix).map(Some);
    }
    let session = context.current_or_latest().cloned();
    // Where no hook runs, notes come from `handoff save`.
    if session.is_none() && context.env.session_id().is_none() {
        return Ok(context.sessions_here().first().and_then(|info| info.open(context.env)));
    }
    Ok(session)
}
