//! Holds what has happened in a session, all of it redacted. The layers are written from this.

pub(crate) mod amendment;
pub mod commands;
pub mod conversation;
pub mod corrections;
pub mod exchange;
mod inheritance;
pub mod made;
pub mod notes;
pub mod origin;
pub mod question;
pub mod recalled;
mod recipes;
pub mod review;
pub mod sealed;
mod shell_run;
pub mod work;
pub mod written;

use std::path::{Path, PathBuf};

use handoff_base::Timestamp;
use handoff_base::git::GitState;
use handoff_base::text::WordIndex;
use serde::{Deserialize, Serialize};

use self::amendment::Amendment;
use self::commands::Commands;
use self::conversation::Conversation;
use self::corrections::Corrections;
use self::exchange::{Call, Message, MessageKind, Step};
pub use self::inheritance::{Inheritance, InheritedMessage};
use self::made::MadeList;
use self::notes::{Notes, Source};
pub use self::recalled::{Recalled, Remembered};
use self::sealed::SealedFiles;
use self::shell_run::ShellRun;
use self::work::Work;
use self::written::{Notebook, Place, Subject, WrittenNotes};
use crate::call::{CallKind, Detail, ToolCall};
use crate::event::{EventSource, Route, Speech, is_slash_command};
use crate::journal;

/// The transcript may still bring its own copy of so many of the latest summaries.
const OPEN_SUMMARIES: usize = 3;
/// Each costs a look at the disk, and no text lists more.
const MAX_FILES_LOOKED_FOR: usize = 500;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub conversation: Conversation,
    pub work: Work,
    pub commands: Commands,
    pub corrections: Corrections,
    pub made: MadeList,
    /// The shell is in this folder. It is in the project until the transcript states another.
    pub folder: Option<String>,
    pub notes: Notes,
    /// There is one for each compaction.
    pub summaries: Vec<Summary>,
    /// This is the latest of what a model wrote when we asked it to.
    pub written: Vec<WrittenNotes>,
    pub sealed: SealedFiles,
    /// This is as of the last save. `branch` is the transcript's, and so is known without one.
    pub git: Option<GitState>,
    pub branch: Option<String>,
    pub resumed_from: Option<Resumed>,
    /// These are the first and the latest exchanges of the sessions that it took over.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub inherited_messages: Vec<InheritedMessage>,
    /// This is set if the model has said and done nothing since.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage_limit: Option<UsageLimit>,
    /// The transcript opens with a compaction, so what came before is known only from a summary.
    pub lacks_beginning: bool,
    #[serde(skip)]
    pub recalled: Recalled,
    /// Part of the transcript has not been read yet.
    #[serde(skip)]
    pub is_incomplete: bool,
    /// Since it was loaded, it has taken in something that may exist nowhere else.
    #[serde(skip)]
    pub needs_spare: bool,
    /// It has taken these in from outside the transcript since it was loaded.
    #[serde(skip)]
    pub(crate) amendments: Vec<Amendment>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summary {
    pub at: Timestamp,
    /// This is empty once it is sealed, and if the agent does not show it.
    pub text: String,
    source: SummarySource,
    /// This is the number of the message that it followed.
    #[serde(default)]
    pub after: u32,
}

/// The agent refused to go on, because the user's allowance was used up.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct UsageLimit {
    pub at: Timestamp,
    pub resets_at: Option<Timestamp>,
}

/// This is the work that a session took over.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Resumed {
    /// This is its document or its Layer 2.
    pub path: PathBuf,
    pub title: String,
}

/// This says where a summary was last seen. A hook gets it first, and the transcript has it later.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SummarySource {
    Hook,
    Transcript,
}

impl Record {
    pub fn is_empty(&self) -> bool {
        !self.has_begun() && self.summaries.is_empty() && self.resumed_from.is_none()
    }

    /// Returns whether anything but a slash command was said, or anything was done or taken over.
    pub fn has_work(&self) -> bool {
        let is_command =
            |it: &Message| it.kind == MessageKind::Command || is_slash_command(&it.text);
        !self.conversation.messages().all(is_command)
            || self.commands.calls > 0
            || self.conversation.rules.iter().next().is_some()
            || !self.summaries.is_empty()
            || self.resumed_from.is_some()
    }

    /// Returns whether the latest notes were read from this reply, as after `/handoff`.
    pub fn is_reply_with_notes(&self, reply: &str) -> bool {
        self.written.last().is_some_and(|written| {
            written.place == self.place() && reply.lines().any(notes::is_marked)
                || written.next.iter().chain(&written.state).any(|line| reply.contains(line))
        })
    }

    pub fn place(&self) -> Place {
        Place { messages: self.conversation.counts().requests, calls: self.commands.calls }
    }

    /// Returns the model's latest notes, unless work has gone on since.
    pub fn current_notes(&self) -> Option<&WrittenNotes> {
        self.written.last().filter(|written| written.place == self.place())
    }

    pub fn file_notes(&mut self, notebook: &Notebook<'_>, place: Place, at: Timestamp) {
        let Notebook { reply, is_by_user, .. } = *notebook;
        self.amendments.push(Amendment::Notes { reply: reply.to_owned(), place, at, is_by_user });
        let source = if is_by_user { Source::User } else { Source::Model };
        self.take_notes_from_notebook(notebook, source);
        self.written.push(WrittenNotes {
            at,
            place,
            sections: notebook.sections.clone(),
            state: notebook.points(Subject::State),
            next: notebook.points(Subject::Next),
        });
        self.needs_spare = true;
    }

    /// Keeps a summary, once, and takes its notes.
    pub fn file_summary(&mut self, text: String, at: Timestamp, source: SummarySource) {
        let is_same = |known: &&mut Summary| {
            // The transcript's copy may come in a wrapping that the agent has added.
            let is_wrapped =
                || source == SummarySource::Transcript && WordIndex::new(&text).says(&known.text);
            known.source == SummarySource::Hook && (known.text == text || is_wrapped())
        };
        if let Some(known) = self.summaries.iter_mut().rev().take(OPEN_SUMMARIES).find(is_same) {
            known.source = source;
        } else if !text.is_empty() {
            self.take_notes_from_summary(&text);
            self.push_summary(text, at, source);
        }
    }

    /// Takes in a line of Layer 3.
    pub fn note_entry(&mut self, entry: &journal::Entry, source: &dyn EventSource) {
        match entry.prompt() {
            // This says whether it is a command at all is known once the transcript has it.
            Some(prompt) if is_slash_command(prompt.trim_start()) => {}
            Some(prompt) => {
                if let Some(speech) = source.speech(prompt) {
                    self.note_speech(speech, Route::MidTurn, entry.at());
                }
            }
            None => self.note_call(&entry.call, source.kind_of(&entry.call.tool), entry.at()),
        }
    }

    pub fn note_speech(&mut self, speech: Speech, route: Route, at: Timestamp) {
        let (text, kind) = match speech {
            Speech::Plan(plan) if route != Route::Queued => {
                return self.work.approve(plan, None, self.conversation.latest_number(), at);
            }
            Speech::Words(text) | Speech::Plan(text) => (text, MessageKind::Words),
            Speech::Command(text) => (text, MessageKind::Command),
            Speech::Shell(text) => (text, MessageKind::Shell),
        };
        self.conversation.add_message(text, kind, route, at);
    }

    /// Of all that was rewound, only the user's messages are kept, as having been abandoned.
    pub(super) fn note_abandoned(&mut self, speech: Speech, at: Timestamp) {
        let (text, kind) = match speech {
            Speech::Words(text) => (text, MessageKind::Words),
            Speech::Command(text) => (text, MessageKind::Command),
            Speech::Shell(text) => (text, MessageKind::Shell),
            Speech::Plan(_) => return,
        };
        self.conversation.add_abandoned(text, kind, at);
    }

    pub fn note_reply(&mut self, text: String, at: Timestamp) {
        self.usage_limit = None;
        self.conversation.note_reply(text, at);
    }

    /// A background subagent's report comes apart from the call that started it.
    pub fn note_report(&mut self, report: String, at: Timestamp) {
        let call = Call::of(&ToolCall::default(), CallKind::Subagent, at);
        self.conversation.add_step(Step::Call(Call { report: Some(report), ..call }));
    }

    /// Shows a call that has no result yet. This is for a record that is never saved.
    pub(crate) fn note_running(&mut self, call: &ToolCall, kind: CallKind, at: Timestamp) {
        let call = Call::of(call, kind, at);
        let step = Call { error: Some(String::new()), is_unfinished: true, report: None, ..call };
        self.conversation.add_step(Step::Call(step));
    }

    /// Leaves out the changed files, commands and dead ends whose file or folder no longer exists.
    /// This is for a record that is shown, and is never saved.
    pub fn leave_out_gone(&mut self, project: &Path) {
        if !project.is_dir() {
            return;
        }
        let exists = |path: &str| !work::is_gone(project, path);
        let is_usable = |folder: &Option<String>| folder.as_deref().is_none_or(exists);
        let changed = &mut self.work.changed;
        changed.drain(..changed.len().saturating_sub(MAX_FILES_LOOKED_FOR));
        // If not even one of their folders is here, the work was done on another disk.
        if changed.iter().any(|file| project.join(&file.path).parent().is_some_and(Path::is_dir)) {
            changed.retain(|file| exists(&file.path));
            self.work.read.retain(|path| exists(path));
        }
        self.commands.recipes.retain(|recipe| is_usable(&recipe.folder));
        self.corrections.retain(|correction| is_usable(&correction.worked_in));
    }

    pub fn note_call(&mut self, call: &ToolCall, kind: CallKind, at: Timestamp) {
        self.usage_limit = None;
        self.conversation.add_step(Step::Call(Call::of(call, kind, at)));
        self.commands.calls += 1;
        match kind {
            CallKind::Shell => self.note_command(call, at),
            CallKind::Edit | CallKind::Subagent => self.corrections.note_change(),
            CallKind::Other if call.has_succeeded() => self.made.note_tool(call),
            _ => {}
        }
        self.work.note_kind(kind);
        match &call.detail {
            _ if !call.has_succeeded() => {}
            Some(Detail::Answers(answers)) => {
                answers.iter().for_each(|answer| self.conversation.add_answer(answer, at));
            }
            Some(Detail::Task(task)) if kind == CallKind::Subagent => {
                self.made.note_subagent(&task.id, &task.subject);
            }
            _ => self.work.note(call, kind, self.conversation.latest_number(), at),
        }
    }

    fn note_command(&mut self, call: &ToolCall, at: Timestamp) {
        let run = ShellRun::of(call, self.folder.as_deref());
        let writes_files = self.work.note_command(&run, self.conversation.latest_number());
        self.commands.note(&run, at);
        self.corrections.note(&run, self.commands.calls, writes_files);
        for worktree in self.made.note_command(&run, self.branch.as_deref()) {
            recipes::forget_folder(&mut self.commands.recipes, &worktree);
        }
    }

    /// What a subagent reads, tries and plans is its own affair, but what it edits and makes stays.
    pub(super) fn note_subagent_call(&mut self, call: &ToolCall, kind: CallKind) {
        match kind {
            CallKind::Shell => {
                _ = self.made.note_command(&ShellRun::of(call, self.folder.as_deref()), None)
            }
            _ if !call.has_succeeded() => {}
            CallKind::Edit => self.work.note_edit(call, self.conversation.latest_number()),
            CallKind::Other => self.made.note_tool(call),
            _ => {}
        }
    }

    /// A compaction counts even if its summary cannot be read.
    pub(super) fn note_compaction(&mut self, summary: Option<String>, at: Timestamp) {
        match summary {
            Some(text) => self.file_summary(text, at, SummarySource::Transcript),
            None => self.push_summary(String::new(), at, SummarySource::Transcript),
        }
    }

    fn push_summary(&mut self, text: String, at: Timestamp, source: SummarySource) {
        self.summaries.push(Summary { at, text, source, after: self.conversation.latest_number() });
        self.needs_spare = true;
    }

    pub(super) fn has_begun(&self) -> bool {
        self.conversation.latest_number() > 0 || self.commands.calls > 0
    }
}
