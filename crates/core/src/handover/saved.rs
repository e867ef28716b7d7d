//! Every state of a project that work can be resumed from.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;
use handoff_agents::catalog::Listed;
use handoff_agents::{Host, catalog};
use handoff_base::config::Config;
use handoff_base::{Environment, Timestamp, access, git, store};
use handoff_session::record::Record;
use handoff_session::record::exchange::Step;
use handoff_session::{Session, layers};

use super::foreign::Document;
use super::order::{put_newest_first, put_open_work_before_one_shots};
use super::{document, foreign};
use crate::handover::wording::StateView;
use crate::sessions;
use crate::sessions::history::History;
use crate::sessions::{Scope, SessionInfo, history};

/// Only the newest are opened, and offered.
pub(super) const MAX_CHOICES: usize = 6;

/// A document, session or log that work can be resumed from.
pub struct SavedState<'a> {
    pub at: Timestamp,
    pub(super) content: Content<'a>,
    env: &'a Environment,
}

pub(super) enum Content<'a> {
    /// With the session that wrote it, if that is known here.
    Document(Document, Option<Session<'a>>),
    Session(Session<'a>, Box<Record>),
    /// Layer 3 of the Node plugin, or of a session whose state is gone.
    Log(PathBuf, Box<Record>),
    /// A session of which nothing is stored here but its agent's transcript.
    Transcript(Box<Listed>, Box<Record>),
}

/// What `resume` chooses from.
#[derive(Default)]
pub(super) struct Choices<'a> {
    /// The newest first.
    pub states: Vec<SavedState<'a>>,
    /// Why something newer than the first is not among them.
    pub faults: Vec<String>,
}

/// Finds the saved states of a project.
pub struct StateFinder<'a, 'b> {
    pub env: &'a Environment,
    pub project: &'b Path,
    /// The session that asks, which has no need to resume itself.
    pub current: Option<&'b str>,
    pub deadline: Instant,
}

impl<'a> StateFinder<'a, '_> {
    /// The newest first.
    pub(super) fn choices(&self) -> Result<Choices<'a>> {
        let sessions = self.sessions();
        let mut faults = Vec::new();
        let mut or_note = |changed: Option<Timestamp>, opened: Result<SavedState<'a>>| {
            opened.map_err(|error| faults.push((changed, format!("{error:#}")))).ok()
        };
        // A document may also be of a session that no hook followed.
        let authors = self.authors();
        let mut found: Vec<SavedState<'a>> = self
            .document_paths()
            .iter()
            .filter_map(|path| or_note(store::modified(path), self.open_file(path, &authors)))
            .collect();
        let others = sessions.iter().filter(|session| Some(session.id.as_str()) != self.current);
        let opened = others.filter_map(|info| {
            or_note(Some(info.last_used()), self.open_session(info.open(self.env)?))
        });
        found.extend(opened.filter(SavedState::has_work_of_its_own).take(MAX_CHOICES));
        let history = History::new(self.env, self.project)?;
        let opened = history
            .of_this_worktree(self.current)
            .filter_map(|it| or_note(Some(it.changed), self.open_listed(&history, it)));
        found.extend(opened.filter(SavedState::has_work_of_its_own).take(MAX_CHOICES));
        let mut orphans = self.orphans()?;
        orphans.sort_by_cached_key(|path| std::cmp::Reverse(store::modified(path)));
        found.extend(
            orphans.iter().filter_map(|path| self.open_file(path, &[]).ok()).take(MAX_CHOICES),
        );
        put_newest_first(&mut found);
        put_open_work_before_one_shots(&mut found);
        self.put_own_work_first(&mut found);
        found.truncate(MAX_CHOICES);
        faults.retain(|(changed, _)| *changed >= found.first().map(|newest| newest.at));
        let faults = faults.into_iter().take(MAX_CHOICES).map(|(_, cause)| cause).collect();
        Ok(Choices { states: found, faults })
    }

    /// Returns the sessions of this worktree that our hooks followed, the latest to work first.
    pub(crate) fn sessions(&self) -> Vec<SessionInfo> {
        let mut sessions = sessions::list(self.env, self.project, Scope::Worktree);
        sessions.retain(|session| !session.is_imported);
        sessions.sort_by_key(|session| std::cmp::Reverse(session.logged_at));
        sessions
    }

    /// Returns the sessions that may have written one of the project's documents or logs.
    pub(super) fn authors(&self) -> Vec<SessionInfo> {
        sessions::list(self.env, self.project, Scope::RepositoryPaths)
    }

    pub fn documents(&self) -> Vec<SavedState<'a>> {
        self.document_paths().iter().filter_map(|path| self.open_file(path, &[]).ok()).collect()
    }

    pub(super) fn document_paths(&self) -> Vec<PathBuf> {
        let listed = |folder: &Path| {
            fs::read_dir(folder)
                .into_iter()
                .flatten()
                .flatten()
                .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()))
        };
        let loose = listed(self.project)
            .filter(|entry| entry.file_name().eq_ignore_ascii_case("handoff.md"));
        listed(&document::folder(self.project))
            .filter(|entry| {
                !["readme.md", "index.md", "template.md"]
                    .iter()
                    .any(|name| entry.file_name().eq_ignore_ascii_case(name))
            })
            .chain(loose)
            .map(|entry| entry.path())
            .filter(|path| !store::is_leftover(path))
            .collect()
    }

    pub(super) fn open_file(
        &self,
        path: &Path,
        sessions: &[SessionInfo],
    ) -> Result<SavedState<'a>> {
        access::ensure_readable(self.env, path)?;
        if path.extension().is_some_and(|ending| ending == "jsonl") {
            let record = foreign::record_of_log(path)?;
            anyhow::ensure!(
                !record.is_empty(),
                "{} holds no messages or tool calls; give a handoff document or a transcript",
                path.display()
            );
            return Ok(SavedState {
                env: self.env,
                at: store::modified(path).unwrap_or_default(),
                content: Content::Log(path.to_owned(), Box::new(record)),
            });
        }
        let document = Document::read(path)?;
        let author = sessions.iter().find(|info| info.document.as_deref() == Some(path));
        let author = author.and_then(|info| info.open(self.env));
        // A wrong clock or zone must not keep a document the newest for ever.
        let at = document
            .written_at()
            .filter(|at| *at <= self.env.now)
            .or_else(|| store::modified(path))
            .unwrap_or_default();
        Ok(SavedState { env: self.env, at, content: Content::Document(document, author) })
    }

    pub(super) fn open_session(&self, session: Session<'a>) -> Result<SavedState<'a>> {
        self.ensure_shown(&session.state.project)?;
        let record = session.without_private_messages(sessions::read(&session, self.deadline)?);
        let logged =
            store::modified(&session.state.layers.journal()).unwrap_or_else(|| session.last_used());
        let at = last_event(&record).filter(|_| session.state.is_imported).unwrap_or(logged);
        Ok(SavedState { env: self.env, at, content: Content::Session(session, Box::new(record)) })
    }

    /// It is stored first if that is allowed, so that it has layers to point to.
    pub(super) fn open_listed(&self, history: &History<'a>, it: Listed) -> Result<SavedState<'a>> {
        let stored = history.store(&it, self.deadline);
        // A full disk must not keep it from being resumed.
        match stored.ok().flatten() {
            Some(session) => {
                let saved = self.open_session(session)?;
                Ok(SavedState { at: saved.at.min(it.changed), ..saved })
            }
            None => self.open_transcript(it),
        }
    }

    /// Nothing is written.
    pub(super) fn open_transcript(&self, listed: Listed) -> Result<SavedState<'a>> {
        self.ensure_shown(&listed.project)?;
        let record = history::record_of(self.env, &listed)?;
        let at = last_event(&record).map_or(listed.changed, |at| at.min(listed.changed));
        Ok(SavedState {
            env: self.env,
            at,
            content: Content::Transcript(Box::new(listed), Box::new(record)),
        })
    }

    fn ensure_shown(&self, project: &Path) -> Result<()> {
        anyhow::ensure!(
            project == self.project || Config::load(self.env)?.may_show(project, self.project),
            "that session is of a project in which auto-handoff is off; run this command there"
        );
        Ok(())
    }

    /// The session that wrote a document, if it has done more since.
    pub(super) fn later_state_of(&self, document: &SavedState<'a>) -> Option<SavedState<'a>> {
        let Content::Document(_, Some(author)) = &document.content else { return None };
        self.open_session(author.clone()).ok().filter(SavedState::has_work_of_its_own)
    }

    /// For each id that no session of ours has: its digest, or else its full memory, or else its log.
    pub(super) fn orphans(&self) -> Result<Vec<PathBuf>> {
        let files = layers::files_in(self.project)?;
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let authors = self.authors();
        let authors = authors.iter().filter_map(|info| info.open(self.env));
        let ours: Vec<PathBuf> = authors.map(|session| session.state.layers.journal()).collect();
        let folder = self.project.join(".claude");
        let id_of = |path: &PathBuf| {
            let name = path.file_name()?.to_str()?;
            let of_log =
                name.strip_prefix("auto-handoff-obs-").and_then(|rest| rest.strip_suffix(".jsonl"));
            let of_memory = || {
                name.strip_prefix("auto-handoff-memory-")?
                    .strip_suffix(".md")?
                    .split("-full")
                    .next()
            };
            of_log.or_else(of_memory).map(str::to_owned)
        };
        let ids: std::collections::BTreeSet<String> = files.iter().filter_map(id_of).collect();
        let layers = ids.iter().map(|id| {
            [format!("memory-{id}.md"), format!("memory-{id}-full.md"), format!("obs-{id}.jsonl")]
                .map(|name| folder.join(format!("auto-handoff-{name}")))
        });
        Ok(layers
            .filter(|[.., log]| !ours.contains(log))
            .filter_map(|layers| layers.into_iter().find(|path| path.is_file()))
            .collect())
    }
}

impl SavedState<'_> {
    /// The file of the active task of the session that this comes from.
    pub(super) fn task(&self) -> Option<&Path> {
        match &self.content {
            Content::Session(session, _) | Content::Document(_, Some(session)) => {
                session.state.task.as_deref()
            }
            _ => None,
        }
    }

    pub fn kind(&self) -> &'static str {
        match self.content {
            Content::Document(..) => "document",
            Content::Session(..) | Content::Transcript(..) => "session",
            Content::Log(..) => "log",
        }
    }

    pub fn path(&self) -> Option<&Path> {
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

    /// The session whose words it holds, if that is known.
    pub(super) fn session_id(&self) -> Option<&str> {
        match &self.content {
            Content::Session(session, _) | Content::Document(_, Some(session)) => Some(&session.id),
            Content::Transcript(listed, _) => Some(&listed.id),
            Content::Document(_, None) | Content::Log(..) => None,
        }
    }

    /// The agent of a session.
    pub(super) fn host(&self) -> Option<&'static dyn Host> {
        match &self.content {
            Content::Session(session, _) => Some(handoff_agents::of(session)),
            Content::Transcript(listed, _) => Some(listed.host),
            Content::Document(..) | Content::Log(..) => None,
        }
    }

    /// What `handoff resume` takes to choose it.
    pub fn name(&self, project: &Path) -> String {
        match &self.content {
            Content::Session(session, _) => session.id.clone(),
            Content::Transcript(listed, _) if listed.is_in_history => listed.id.clone(),
            Content::Transcript(listed, _) => listed.transcript.display().to_string(),
            Content::Document(Document { path, .. }, _) | Content::Log(path, _) => {
                path.strip_prefix(project).unwrap_or(path).display().to_string()
            }
        }
    }

    pub fn title(&self) -> String {
        match &self.content {
            Content::Document(document, _) => document.title(),
            _ => self.record().and_then(Record::subject).unwrap_or_default(),
        }
    }

    pub(super) fn view(&self, project: &Path) -> StateView {
        StateView {
            kind: self.kind(),
            name: self.name(project),
            title: self.title(),
            timestamp: self.at,
            agent: self.host().map(|host| host.agent()),
            agent_title: self.host().map(|host| host.title()),
            usage_limit: self.record().and_then(|record| record.usage_limit),
        }
    }

    /// Whether it is a file that anyone may have written: git tracks it, or it is a log of prompts that
    /// we did not create. A document of one of this machine's sessions never is.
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
                let has_prompts = record.conversation.count() > 0;
                (has_prompts && !layers::is_private(path)) || git::is_tracked(path)
            }
        }
    }

    pub fn edited_files(&self) -> Vec<String> {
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

    /// False for a session in which nothing was done, or nothing since its document.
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

/// A file's own time is that of the last copy or backup.
pub(crate) fn last_event(record: &Record) -> Option<Timestamp> {
    let exchange = record.conversation.exchanges.last();
    let step = exchange.and_then(|exchange| exchange.steps.last()).map(|step| match step {
        Step::Reply { at, .. } => *at,
        Step::Call(call) => call.at,
    });
    let message = record.conversation.messages().next_back().map(|message| message.at);
    step.max(message).max(record.usage_limit.map(|limit| limit.at)).filter(|at| *at > 0)
}
