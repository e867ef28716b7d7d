//! What has happened in a session, in the form that the layers are written from. All of it is redacted.

pub mod commands;
pub mod conversation;
pub mod notes;
pub mod work;
pub mod written;

use std::path::PathBuf;

use commands::Commands;
use conversation::Conversation;
use notes::Notes;
use serde::{Deserialize, Serialize};
use work::Work;
use written::{Notebook, Place, Subject, Written};

use super::journal;
use crate::Timestamp;
use crate::git::GitState;
use crate::internal::host::claude::speech;
use crate::internal::host::claude::speech::Speech;
use crate::internal::host::claude::tool::{Detail, ToolCall, ToolKind};
use crate::internal::host::claude::transcript::Route;
use crate::text::Wording;

/// The transcript may still bring its own copy of so many of the latest.
pub const OPEN_SUMMARIES: usize = 3;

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
    pub written: Vec<Written>,
    /// As of the last save. `branch` is the transcript's, and so is known without one.
    pub git: Option<GitState>,
    pub branch: Option<String>,
    pub resumed_from: Option<Resumed>,
    /// The transcript opens with a compaction, so what came before is known only from a summary.
    pub lacks_beginning: bool,
    #[serde(skip)]
    pub recalled: Recalled,
    /// Part of the transcript has not been read yet.
    #[serde(skip)]
    pub is_incomplete: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summary {
    pub at: Timestamp,
    pub text: String,
    source: Source,
}

/// What long-term memory and the board hold at this moment. It is looked up for each text, and never stored here.
#[derive(Clone, Debug, Default)]
pub struct Recalled {
    /// The newest first, as in the other two.
    pub blockers: Vec<Remembered>,
    pub decisions: Vec<Remembered>,
    pub preferences: Vec<Remembered>,
    /// The words of those that were resolved, superseded or archived.
    pub closed: Vec<String>,
    /// The board's active task with its next action, and then the other open ones, as list items.
    pub tasks: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Remembered {
    pub words: String,
    /// As a list item, with its time and id.
    pub line: String,
}

impl Recalled {
    /// Whether `text` states a memory that no longer holds.
    pub fn has_closed(&self, text: &str) -> bool {
        !self.closed.is_empty() && {
            let wording = Wording::new(text);
            self.closed.iter().any(|words| wording.quotes(words))
        }
    }
}

/// The work that a session took over.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Resumed {
    /// Its document or its Layer 2.
    pub path: PathBuf,
    pub title: String,
}

/// Where a summary was last seen. A hook gets it first, and the transcript has it later.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Hook,
    Transcript,
}

impl Record {
    pub fn is_empty(&self) -> bool {
        self.conversation.messages.is_empty()
            && self.commands.calls == 0
            && self.summaries.is_empty()
            && self.resumed_from.is_none()
    }

    /// Commands such as `/compact` and `/handoff` are no work.
    pub fn place(&self) -> Place {
        let messages = self
            .conversation
            .history()
            .filter(|message| message.kind != conversation::Kind::Command);
        Place { messages: messages.count(), calls: self.commands.calls }
    }

    /// The model's latest notes, unless work has gone on since.
    pub fn current_notes(&self) -> Option<&Written> {
        self.written.last().filter(|written| written.place == self.place())
    }

    pub fn file_notes(&mut self, notebook: &Notebook<'_>, place: Place, at: Timestamp) {
        self.notes.take_from_notebook(
            notebook,
            self.summaries.len() as u32,
            &mut self.conversation,
        );
        let [state, next] = [Subject::State, Subject::Next].map(|subject| notebook.points(subject));
        self.written.push(Written { at, place, sections: notebook.sections.clone(), state, next });
    }

    /// `earlier` is the record of the session that this one resumes, if that is known here.
    pub fn inherit(&mut self, source: Resumed, next_step: Option<&str>, earlier: Option<&Self>) {
        self.resumed_from = Some(source);
        if let Some(earlier) = earlier {
            let said = self.conversation.messages.iter().filter(|message| !message.is_abandoned());
            self.conversation.rules.inherit(
                &earlier.conversation.rules,
                said.map(|message| (message.number, message.text.as_str())),
            );
            self.notes.inherit(&earlier.notes);
            self.work.inherit(&earlier.work);
        }
        // Its tasks cannot be closed from here, so they become next steps, which a later summary replaces.
        let noted =
            earlier.and_then(Self::current_notes).into_iter().flat_map(|written| &written.next);
        let tasks = earlier
            .into_iter()
            .flat_map(|earlier| earlier.work.open_tasks())
            .map(|task| &task.subject);
        self.notes
            .inherit_steps(next_step.into_iter().chain(noted.chain(tasks).map(String::as_str)));
    }

    pub(crate) fn note_entry(&mut self, entry: &journal::Entry) {
        match entry.prompt() {
            // Whether it is a command at all is known once the transcript has it.
            Some(prompt) if speech::is_slash_command(prompt.trim_start()) => {}
            Some(prompt) => self.note_prompt(prompt, Route::MidTurn, entry.at()),
            None => self.note_call(&entry.call, entry.at()),
        }
    }

    pub(super) fn note_prompt(&mut self, text: &str, route: Route, at: Timestamp) {
        match speech::read(text) {
            Some(Speech::Plan(plan)) if route != Route::Queued => {
                self.work.approve(plan, None, self.conversation.count(), at)
            }
            Some(speech) => self.conversation.hear(speech, route, at),
            None => {}
        }
    }

    pub(super) fn note_call(&mut self, call: &ToolCall, at: Timestamp) {
        self.commands.note(call, at);
        match &call.detail {
            Some(Detail::Unfinished) => {}
            _ if call.error.is_some() => {}
            Some(Detail::Answers(answers)) => {
                answers.iter().for_each(|answer| self.conversation.hear_answer(answer, at))
            }
            _ => self.work.note(call, self.conversation.count(), at),
        }
    }

    /// What a subagent reads, tries and plans is its own affair, but its edits stay in the project.
    pub(super) fn note_subagent_call(&mut self, call: &ToolCall) {
        if call.kind() == ToolKind::Edit
            && call.error.is_none()
            && call.detail != Some(Detail::Unfinished)
        {
            self.work.note_edit(call, self.conversation.count());
        }
    }

    pub(super) fn note_boundary(&mut self) {
        self.lacks_beginning |= self.conversation.messages.is_empty() && self.commands.calls == 0;
    }

    /// Keeps a summary, once, and takes its notes.
    pub fn file_summary(&mut self, text: String, at: Timestamp, source: Source) {
        // The transcript's copy may come in a wrapping that a later Claude Code has added.
        let is_same = |known: &&mut Summary| {
            known.source == Source::Hook
                && (known.text == text
                    || (source == Source::Transcript && Wording::new(&text).says(&known.text)))
        };
        if let Some(known) = self.summaries.iter_mut().rev().take(OPEN_SUMMARIES).find(is_same) {
            known.source = source;
        } else if !text.is_empty() {
            self.notes.take_from(&text, self.summaries.len() as u32 + 1, &mut self.conversation);
            self.summaries.push(Summary { at, text, source });
        }
    }
}
