//! Reads a record of format version 1, and migrates it.
//!
//! Most parts have today's types, whose fields have defaults. So renaming one of those fields would
//! lose what is stored under the old name, and a test of the stored fixtures fails if that happens.

use handoff_base::git::GitState;
use handoff_base::store::versioned::Envelope;
use handoff_rules::Rules;
use serde::Deserialize;

use super::StoredRecord;
use crate::record as current;
use crate::record::commands::Commands;
use crate::record::conversation::Reply;
use crate::record::exchange::{Exchange, Message, Step};
use crate::record::notes::{NoteKind, Source, Status};
use crate::record::work::Work;
use crate::record::written::WrittenNotes;
use crate::record::{Resumed, Summary, notes};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Record {
    conversation: Conversation,
    work: Work,
    commands: Commands,
    notes: Notes,
    summaries: Vec<Summary>,
    /// This many of Layer 2's numbered files hold the summaries whose text is empty here.
    sealed_files: usize,
    written: Vec<WrittenNotes>,
    git: Option<GitState>,
    branch: Option<String>,
    resumed_from: Option<Resumed>,
    lacks_beginning: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Conversation {
    messages: Vec<Message>,
    rules: Rules,
    last_reply: Option<Reply>,
    has_parents: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Notes {
    all: Vec<Note>,
}

#[derive(Deserialize)]
struct Note {
    id: String,
    kind: Kind,
    text: String,
    /// This is the number of the summary that last stated it, or 0 if it is older than any.
    summary: u32,
    is_obsolete: bool,
    /// This is false if it was picked out of prose, which is less sure.
    is_marked: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Architecture,
    Decision,
    Pitfall,
    Next,
}

/// Each message becomes an exchange. Version 1 kept only the last reply, so the earlier exchanges
/// have no steps. Reading goes on where version 1 stopped.
pub fn decode(bytes: &[u8], agent: &str) -> serde_json::Result<StoredRecord> {
    let StoredRecord { record: old, cursors } =
        serde_json::from_slice::<Envelope<StoredRecord<Record>>>(bytes)?.data;
    let mut record = current::Record {
        work: old.work,
        commands: old.commands,
        notes: notes::Notes { all: old.notes.all.into_iter().map(Note::migrate).collect() },
        summaries: old.summaries,
        written: old.written,
        git: old.git,
        branch: old.branch,
        resumed_from: old.resumed_from,
        lacks_beginning: old.lacks_beginning,
        needs_spare: true,
        ..current::Record::default()
    };
    record.sealed.markdown = old.sealed_files;

    let Conversation { messages, rules, last_reply, has_parents } = old.conversation;
    let conversation = &mut record.conversation;
    let exchanges = messages.into_iter().map(|it| Exchange::new(it.number, agent, Some(it)));
    conversation.exchanges = exchanges.collect();
    if let Some(Reply { text, after }) = last_reply.clone()
        && let Some(exchange) = conversation.exchanges.iter_mut().rfind(|it| it.number == after)
    {
        let at = exchange.message.as_ref().map_or(0, |message| message.at);
        exchange.steps.push(Step::Reply { at, text });
    }
    conversation.last_reply = last_reply;
    conversation.has_parents = has_parents;
    conversation.rules = rules;
    // Version 1 stemmed words differently.
    conversation.rules.refresh_topics();
    Ok(StoredRecord { record, cursors })
}

impl Note {
    fn migrate(self) -> notes::Note {
        let (kind, retired) = match self.kind {
            Kind::Architecture => (NoteKind::Finding, Status::Superseded),
            Kind::Decision => (NoteKind::Decision, Status::Superseded),
            Kind::Pitfall => (NoteKind::Pitfall, Status::Superseded),
            Kind::Next => (NoteKind::Open, Status::Resolved),
        };
        let source = if self.is_marked { Source::Model } else { Source::Record };
        let status = if self.is_obsolete { retired } else { Status::Active };
        let new = notes::Note::new(kind, self.text, source);
        notes::Note { id: self.id, summary: self.summary, status, ..new }
    }
}
