//! The record as format version 1 stored it, and its migration.
//!
//! Most parts have today's types, whose fields have defaults. So renaming one of those fields would
//! lose what is stored under the old name, and a test of the stored fixtures fails if that happens.

use handoff_base::git::GitState;
use handoff_rules::Rules;
use serde::Deserialize;

use crate::record as current;
use crate::record::commands::Commands;
use crate::record::conversation::Reply;
use crate::record::exchange::Message;
use crate::record::notes::{NoteKind, Source, Status};
use crate::record::work::Work;
use crate::record::written::WrittenNotes;
use crate::record::{Resumed, Summary, notes};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Record {
    conversation: Conversation,
    work: Work,
    commands: Commands,
    notes: Notes,
    summaries: Vec<Summary>,
    /// How many of Layer 2's numbered files hold the summaries whose text is empty here.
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
    /// The number of the summary that last stated it; 0 if it is older than any.
    summary: u32,
    is_obsolete: bool,
    /// False if it was picked out of prose, which is less sure.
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

impl Record {
    /// Each message becomes an exchange. Version 1 kept only the last reply, so the earlier
    /// exchanges have no steps.
    pub fn migrate(self, agent: &str) -> current::Record {
        let notes = self.notes.all.into_iter().map(Note::migrate).collect();
        let mut record = current::Record {
            work: self.work,
            commands: self.commands,
            notes: notes::Notes::from_list(notes),
            summaries: self.summaries,
            written: self.written,
            git: self.git,
            branch: self.branch,
            resumed_from: self.resumed_from,
            lacks_beginning: self.lacks_beginning,
            needs_spare: true,
            ..current::Record::default()
        };
        record.sealed.markdown = self.sealed_files;

        let conversation = &mut record.conversation;
        agent.clone_into(&mut conversation.agent);
        conversation.set_messages(self.conversation.messages);
        conversation.rules = self.conversation.rules;
        conversation.last_reply = self.conversation.last_reply;
        conversation.has_parents = self.conversation.has_parents;
        conversation.finish_migration();
        record
    }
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
        let mut note = notes::Note::new(kind, self.text, source);
        note.id = self.id;
        note.summary = self.summary;
        note.status = if self.is_obsolete { retired } else { Status::Active };
        note
    }
}
