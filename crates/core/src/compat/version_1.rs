//! The record as format version 1 stored it and the first release exposed it: plain data, with
//! the conversions to and from today's record. The migration reads these types.

use serde::{Deserialize, Serialize};

use super::version_1_notes::Notes;
use crate::Timestamp;
use crate::git::GitState;
use crate::internal::session::record as current;
use crate::internal::session::record::commands::Commands;
use crate::internal::session::record::conversation::Reply;
use crate::internal::session::record::exchange::Message;
use crate::internal::session::record::work::Work;
use crate::internal::session::record::written::{Notebook, Place, WrittenNotes};
use crate::internal::session::record::{Recalled, Resumed, Summary, SummarySource};
use crate::internal::session::rules::Rules;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub conversation: Conversation,
    pub work: Work,
    pub commands: Commands,
    pub notes: Notes,
    pub summaries: Vec<Summary>,
    /// How many of Layer 2's numbered files hold the summaries whose text is empty here.
    pub sealed_files: usize,
    pub written: Vec<WrittenNotes>,
    pub git: Option<GitState>,
    pub branch: Option<String>,
    pub resumed_from: Option<Resumed>,
    pub lacks_beginning: bool,
    #[serde(skip)]
    pub recalled: Recalled,
    #[serde(skip)]
    pub is_incomplete: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Conversation {
    pub messages: Vec<Message>,
    pub rules: Rules,
    pub last_reply: Option<Reply>,
    pub has_parents: bool,
}

impl Record {
    /// `record` must have nothing sealed but version 1's own files.
    pub(crate) fn of(record: current::Record) -> Self {
        let messages = record.conversation.messages().cloned().collect();
        let current::conversation::Conversation { rules, last_reply, has_parents, .. } =
            record.conversation;
        Self {
            conversation: Conversation { messages, rules, last_reply, has_parents },
            work: record.work,
            commands: record.commands,
            notes: Notes::from_current(record.notes),
            summaries: record.summaries,
            sealed_files: record.sealed.markdown,
            written: record.written,
            git: record.git,
            branch: record.branch,
            resumed_from: record.resumed_from,
            lacks_beginning: record.lacks_beginning,
            recalled: record.recalled,
            is_incomplete: record.is_incomplete,
        }
    }

    /// What version 1 has no place for, such as replies and calls, stays as `record` has it.
    pub(crate) fn write_into(self, record: &mut current::Record) {
        self.conversation.write_into(&mut record.conversation);
        record.work = self.work;
        record.commands = self.commands;
        record.notes = self.notes.into_current();
        record.summaries = self.summaries;
        record.sealed.markdown = self.sealed_files;
        record.written = self.written;
        record.git = self.git;
        record.branch = self.branch;
        record.resumed_from = self.resumed_from;
        record.lacks_beginning = self.lacks_beginning;
        record.recalled = self.recalled;
        record.is_incomplete = self.is_incomplete;
    }

    pub(crate) fn to_current(&self) -> current::Record {
        let mut record = current::Record::default();
        self.clone().write_into(&mut record);
        record
    }

    fn change(&mut self, change: impl FnOnce(&mut current::Record)) {
        let mut record = self.to_current();
        change(&mut record);
        *self = Self::of(record);
    }
}

#[deprecated(note = "this is format version 1's view of a record")]
impl Record {
    pub fn is_empty(&self) -> bool {
        self.to_current().is_empty()
    }

    pub fn place(&self) -> Place {
        self.to_current().place()
    }

    pub fn current_notes(&self) -> Option<&WrittenNotes> {
        self.to_current().current_notes().and(self.written.last())
    }

    pub fn file_notes(&mut self, notebook: &Notebook<'_>, place: Place, at: Timestamp) {
        self.change(|record| record.file_notes(notebook, place, at));
    }

    pub fn file_summary(&mut self, text: String, at: Timestamp, source: SummarySource) {
        self.change(|record| record.file_summary(text, at, source));
    }

    pub fn inherit(&mut self, source: Resumed, next_step: Option<&str>, earlier: Option<&Self>) {
        let earlier = earlier.map(Self::to_current);
        self.change(|record| record.inherit(source, next_step, earlier.as_ref()));
    }
}

impl Conversation {
    fn write_into(self, conversation: &mut current::conversation::Conversation) {
        conversation.set_messages(self.messages);
        conversation.rules = self.rules;
        conversation.last_reply = self.last_reply;
        conversation.has_parents = self.has_parents;
    }
}

#[deprecated(note = "this is format version 1's view of a conversation")]
impl Conversation {
    pub fn count(&self) -> u32 {
        self.messages.last().map_or(0, |message| message.number)
    }

    pub fn history(&self) -> impl DoubleEndedIterator<Item = &Message> {
        self.messages.iter().filter(|message| message.is_history())
    }

    pub fn subject(&self) -> Option<String> {
        let mut conversation = current::conversation::Conversation::default();
        self.clone().write_into(&mut conversation);
        conversation.subject()
    }
}
