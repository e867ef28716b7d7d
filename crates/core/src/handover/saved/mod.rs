//! Describes the saved states that work can be resumed from. `StateFinder` finds them.

mod finder;
mod named;
mod order;
mod parse;

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;
use handoff_agents::catalog::Listed;
use handoff_agents::{Host, catalog};
use handoff_base::{Environment, Timestamp, git};
use handoff_session::record::exchange::Step;
use handoff_session::record::{Record, UsageLimit};
use handoff_session::{Session, layers};
use serde::Serialize;

pub(super) use self::finder::Choices;
pub use self::finder::StateFinder;
pub(super) use self::parse::Document;
use crate::sessions;

/// Work can be resumed from a document, a session or a log.
pub struct SavedState<'a> {
    pub at: Timestamp,
    pub(super) content: Content<'a>,
    env: &'a Environment,
}

pub(super) enum Content<'a> {
    /// A document comes with the session that wrote it, if that is known here.
    Document(Document, Option<Session<'a>>),
    Session(Session<'a>, Box<Record>),
    /// This is Layer 3 of the Node plugin, or of a session whose state is gone.
    Log(PathBuf, Box<Record>),
    /// Nothing of this session is stored here but its agent's transcript.
    Transcript(Box<Listed>, Box<Record>),
}

/// `resume --json` prints a state in this form.
#[derive(Serialize)]
pub struct StateSummary {
    pub kind: &'static str,
    pub name: String,
    pub title: String,
    pub timestamp: Timestamp,
    pub agent: Option<&'static str>,
    #[serde(skip)]
    pub agent_title: Option<&'static str>,
    pub usage_limit: Option<UsageLimit>,
}

impl SavedState<'_> {
    /// Returns the file of the session's active task.
    pub(super) fn task(&self) -> Option<&Path> {
        self.session()?.state.task.as_deref()
    }

    pub(super) fn usage_limit(&self) -> Option<UsageLimit> {
        self.record()?.usage_limit
    }

    /// Returns the folder in which the state was saved, which may be on another machine.
    pub(super) fn project(&self) -> Option<&str> {
        match &self.content {
            Content::Document(document, _) => document.project(),
            Content::Session(session, _) => session.state.project.to_str(),
            Content::Transcript(listed, _) => listed.project.to_str().filter(|it| !it.is_empty()),
            Content::Log(..) => None,
        }
    }

    pub(super) fn branch_and_commit(&self) -> (Option<&str>, Option<String>) {
        if let Content::Document(document, _) = &self.content {
            return (document.branch(), document.commit());
        }
        let commit = self.record().and_then(|record| Some(record.git.as_ref()?.commit.clone()));
        (self.record().and_then(|it| it.branch.as_deref()), commit.filter(|it| !it.is_empty()))
    }

    pub(super) fn path(&self) -> Option<&Path> {
        match &self.content {
            Content::Document(Document { path, .. }, _) | Content::Log(path, _) => Some(path),
            Content::Session(..) | Content::Transcript(..) => None,
        }
    }

    pub(super) fn record(&self) -> Option<&Record> {
        match &self.content {
            Content::Document(..) => None,
            Content::Session(_, record)
            | Content::Log(_, record)
            | Content::Transcript(_, record) => Some(record),
        }
    }

    pub(super) fn session(&self) -> Option<&Session<'_>> {
        match &self.content {
            Content::Session(session, _) | Content::Document(_, Some(session)) => Some(session),
            _ => None,
        }
    }

    /// Returns the id of the session whose words the state holds, if that is known.
    pub(super) fn session_id(&self) -> Option<&str> {
        match &self.content {
            Content::Transcript(listed, _) => Some(&listed.id),
            _ => Some(&self.session()?.id),
        }
    }

    pub(super) fn host(&self) -> Option<&'static dyn Host> {
        match &self.content {
            Content::Session(session, _) => Some(handoff_agents::of(session)),
            Content::Transcript(listed, _) => Some(listed.host),
            Content::Document(..) | Content::Log(..) => None,
        }
    }

    /// Returns what `handoff resume` takes to choose this state.
    pub(super) fn name(&self, project: &Path) -> String {
        match &self.content {
            Content::Session(session, _) => session.id.clone(),
            Content::Transcript(listed, _) if listed.is_in_history => listed.id.clone(),
            Content::Transcript(listed, _) => listed.transcript.display().to_string(),
            Content::Document(Document { path, .. }, _) | Content::Log(path, _) => {
                path.strip_prefix(project).unwrap_or(path).display().to_string()
            }
        }
    }

    pub(super) fn title(&self) -> String {
        match &self.content {
            Content::Document(document, _) => document.title(),
            _ => self.record().and_then(Record::subject).unwrap_or_default(),
        }
    }

    pub(super) fn summary(&self, project: &Path) -> StateSummary {
        StateSummary {
            kind: match self.content {
                Content::Document(..) => "document",
                Content::Session(..) | Content::Transcript(..) => "session",
                Content::Log(..) => "log",
            },
            name: self.name(project),
            title: self.title(),
            timestamp: self.at,
            agent: self.host().map(|host| host.agent()),
            agent_title: self.host().map(|host| host.title()),
            usage_limit: self.usage_limit(),
        }
    }

    /// Returns whether anyone may have written the file: git tracks it, or it is a log of prompts
    /// that we did not create. That is never so for a document of one of this machine's sessions.
    pub(super) fn is_from_repository(&self) -> bool {
        match &self.content {
            Content::Session(session, _) => {
                let transcript = session.state.transcript.as_deref();
                session.state.is_imported
                    && transcript.is_some_and(|it| catalog::is_tracked(self.env, it))
            }
            Content::Document(_, Some(_)) => false,
            Content::Document(document, None) => git::is_tracked(&document.path),
            Content::Transcript(listed, _) => catalog::is_tracked(self.env, &listed.transcript),
            Content::Log(path, record) => {
                let has_prompts = record.conversation.latest_number() > 0;
                (has_prompts && !layers::is_private(path)) || git::is_tracked(path)
            }
        }
    }

    pub(super) fn edited_files(&self) -> Vec<String> {
        let changed = self.record().into_iter().flat_map(|record| &record.work.changed);
        changed.map(|file| file.path.clone()).collect()
    }

    /// One question that was asked and answered must not hide the work before it.
    pub(super) fn is_small_talk(&self) -> bool {
        let (is_over, record) = match &self.content {
            Content::Session(session, record) if !session.state.is_imported => {
                (session.state.is_closed, record)
            }
            Content::Session(_, record) | Content::Transcript(_, record) => {
                (record.conversation.last_reply.is_some(), record)
            }
            Content::Document(..) | Content::Log(..) => return false,
        };
        let place = record.place();
        is_over
            && record.usage_limit.is_none()
            && place.calls == 0
            && place.messages <= 1
            && record.conversation.rules.iter().next().is_none()
    }

    /// Returns false for a session in which nothing was done, or nothing since its document.
    pub(super) fn has_work_of_its_own(&self) -> bool {
        let (handoff, record) = match &self.content {
            Content::Session(session, record) => (session.state.handoff.as_ref(), record),
            Content::Transcript(_, record) => (None, record),
            Content::Document(..) | Content::Log(..) => return true,
        };
        let handed_over = handoff.filter(|handoff| handoff.path.is_file());
        record.place() != handed_over.map(|handoff| handoff.place).unwrap_or_default()
    }
}

/// Returns the time of the last event. A file's own time is that of the last copy or backup.
pub(crate) fn last_event(record: &Record) -> Option<Timestamp> {
    let exchange = record.conversation.exchanges.last();
    let step = exchange.and_then(|exchange| exchange.steps.last()).map(|step| match step {
        Step::Reply { at, .. } => *at,
        Step::Call(call) => call.at,
    });
    let message = record.conversation.messages().next_back().map(|message| message.at);
    step.max(message).max(record.usage_limit.map(|limit| limit.at)).filter(|at| *at > 0)
}

/// Returns a session's record without the messages that the user marked as private.
pub(super) fn shown_record(session: &Session<'_>, deadline: Instant) -> Result<Record> {
    Ok(session.without_private_messages(sessions::read(session, deadline)?))
}
