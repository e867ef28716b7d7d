//! Every state of a project that work can be resumed from.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, bail};

use super::foreign::Document;
use super::{document, foreign};
use crate::internal::host;
use crate::internal::render::resume::StateView;
use crate::internal::session::record::Record;
use crate::internal::session::{Session, retention};
use crate::{Environment, Timestamp, git, store};

/// Only the newest are opened, and offered.
const MOST_CHOICES: usize = 6;

/// A document, session or log that work can be resumed from.
pub struct SavedState<'a> {
    pub at: Timestamp,
    pub(super) content: Content<'a>,
}

pub(super) enum Content<'a> {
    /// With the session that wrote it, if that is known here.
    Document(Document, Option<Session<'a>>),
    Session(Session<'a>, Box<Record>),
    /// Layer 3 of the Node plugin, or of a session whose state is gone.
    Log(PathBuf, Box<Record>),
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
    pub fn choices(&self) -> Result<Vec<SavedState<'a>>> {
        let sessions = self.sessions()?;
        let mut found: Vec<SavedState<'a>> = self
            .document_paths()
            .iter()
            .filter_map(|path| self.open_file(path, &sessions).ok())
            .collect();
        let others = sessions.iter().filter(|session| Some(session.id.as_str()) != self.current);
        let opened = others.filter_map(|session| self.open_session(session.clone()).ok());
        found.extend(opened.filter(SavedState::has_work_of_its_own).take(MOST_CHOICES));
        let mut orphans = self.orphans()?;
        orphans.sort_by_cached_key(|path| std::cmp::Reverse(store::modified(path)));
        found.extend(
            orphans.iter().filter_map(|path| self.open_file(path, &[]).ok()).take(MOST_CHOICES),
        );
        // Within one second, a session that went on is newer than its document, and so is a later name.
        found.sort_by_cached_key(|saved| {
            std::cmp::Reverse((
                saved.at,
                saved.path().is_none(),
                saved.path().and_then(|path| path.metadata().ok()?.modified().ok()),
            ))
        });
        found.sort_by_key(SavedState::is_small_talk);
        found.truncate(MOST_CHOICES);
        Ok(found)
    }

    /// Why documents that were written since `moment` are not among the choices.
    pub(super) fn faults_after(&self, moment: Timestamp) -> Vec<String> {
        let mut paths = self.document_paths();
        paths.retain(|path| store::modified(path).is_some_and(|written| written >= moment));
        let faults = paths.iter().filter_map(|path| Document::read(path).err());
        faults.take(MOST_CHOICES).map(|error| format!("{error:#}")).collect()
    }

    /// `name` is a path, a document's name or part of it, or the start of a session's id.
    pub fn named(&self, name: &str, folder: &Path) -> Result<SavedState<'a>> {
        let name = name.trim().trim_matches(['"', '\'']).trim_start_matches('@');
        let sessions = Session::all(self.env)?;
        let path = name
            .strip_prefix("~/")
            .map_or_else(|| PathBuf::from(name), |rest| self.env.home.join(rest));
        let candidates =
            [folder, self.project, &document::folder(self.project)].map(|base| base.join(&path));
        if let Some(path) = candidates.iter().find(|path| path.is_file()) {
            return self.open_file(path, &sessions);
        }
        let mut with_id = sessions.iter().filter(|session| session.id.starts_with(name));
        let has_name = |path: &PathBuf| {
            path.file_name().is_some_and(|file| file.to_string_lossy().contains(name))
        };
        match (
            with_id.next(),
            with_id.next(),
            self.document_paths().into_iter().chain(self.orphans()?).filter(has_name).max(),
        ) {
            (Some(session), None, _) => self.open_session(session.clone()),
            (Some(one), Some(other), _) => {
                bail!("{name:?} starts both {} and {}; give more of the id", one.id, other.id)
            }
            (None, _, Some(path)) => self.open_file(&path, &sessions),
            _ => bail!(
                "there is no document or session {name:?}; `handoff resume` alone lists the choices"
            ),
        }
    }

    /// Those of this worktree, whichever of its folders they were started in. The latest to work comes first.
    pub(crate) fn sessions(&self) -> Result<Vec<Session<'a>>> {
        let worktree = git::top_level(self.project).filter(|top| *top != self.env.home);
        let mut sessions = Session::all(self.env)?;
        sessions.retain(|session| !session.state.is_imported);
        sessions.retain(|session| {
            let project = &session.state.project;
            project == self.project
                || worktree.is_some_and(|top| {
                    project.starts_with(top) && git::top_level(project) == Some(top)
                })
        });
        sessions.sort_by_cached_key(|session| {
            std::cmp::Reverse(
                session.state.layers.journal().metadata().and_then(|file| file.modified()).ok(),
            )
        });
        Ok(sessions)
    }

    pub fn documents(&self) -> Vec<SavedState<'a>> {
        self.document_paths().iter().filter_map(|path| self.open_file(path, &[]).ok()).collect()
    }

    fn document_paths(&self) -> Vec<PathBuf> {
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
        sessions: &[Session<'a>],
    ) -> Result<SavedState<'a>> {
        if path.extension().is_some_and(|ending| ending == "jsonl") {
            let record = foreign::record_of_log(path)?;
            anyhow::ensure!(
                !record.is_empty(),
                "{} holds no tool calls; give a handoff document",
                path.display()
            );
            return Ok(SavedState {
                at: store::modified(path).unwrap_or_default(),
                content: Content::Log(path.to_owned(), Box::new(record)),
            });
        }
        let document = Document::read(path)?;
        let author = sessions.iter().find(|session| {
            session.state.handoff.as_ref().is_some_and(|handoff| handoff.path == path)
        });
        // A wrong clock or zone must not keep a document the newest for ever.
        let at = document
            .written_at()
            .filter(|at| *at <= self.env.now)
            .or_else(|| store::modified(path))
            .unwrap_or_default();
        Ok(SavedState { at, content: Content::Document(document, author.cloned()) })
    }

    pub(super) fn open_session(&self, session: Session<'a>) -> Result<SavedState<'a>> {
        let record = host::peek_record(&session, self.deadline)?;
        let at =
            store::modified(&session.state.layers.journal()).unwrap_or_else(|| session.last_used());
        Ok(SavedState { at, content: Content::Session(session, Box::new(record)) })
    }

    /// The session that wrote a document, if it has done more since.
    pub(super) fn later_state_of(&self, document: &SavedState<'a>) -> Option<SavedState<'a>> {
        let Content::Document(_, Some(author)) = &document.content else { return None };
        self.open_session(author.clone()).ok().filter(SavedState::has_work_of_its_own)
    }

    /// For each id that no session of ours has: its digest, or else its full memory, or else its log.
    fn orphans(&self) -> Result<Vec<PathBuf>> {
        let ours: Vec<PathBuf> =
            Session::all(self.env)?.iter().map(|session| session.state.layers.journal()).collect();
        let files = retention::layers_in(self.project)?;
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
    pub fn kind(&self) -> &'static str {
        match self.content {
            Content::Document(..) => "document",
            Content::Session(..) => "session",
            Content::Log(..) => "log",
        }
    }

    pub fn path(&self) -> Option<&Path> {
        match &self.content {
            Content::Document(Document { path, .. }, _) | Content::Log(path, _) => Some(path),
            Content::Session(..) => None,
        }
    }

    /// What `handoff resume` takes to choose it.
    pub fn name(&self, project: &Path) -> String {
        match &self.content {
            Content::Session(session, _) => session.id.clone(),
            Content::Document(Document { path, .. }, _) | Content::Log(path, _) => {
                path.strip_prefix(project).unwrap_or(path).display().to_string()
            }
        }
    }

    pub fn title(&self) -> String {
        match &self.content {
            Content::Document(document, _) => document.title(),
            Content::Session(_, record) | Content::Log(_, record) => {
                record.conversation.subject().unwrap_or_default()
            }
        }
    }

    pub(super) fn view(&self, project: &Path) -> StateView {
        StateView {
            kind: self.kind(),
            name: self.name(project),
            title: self.title(),
            timestamp: self.at,
        }
    }

    /// Whether it is a file that anyone may have written: git tracks it, or it is a log of prompts that
    /// we did not create. A document of one of this machine's sessions never is.
    pub(super) fn is_from_repository(&self) -> bool {
        match &self.content {
            Content::Session(..) | Content::Document(_, Some(_)) => false,
            Content::Document(document, None) => git::is_tracked(&document.path),
            Content::Log(path, record) => {
                let has_prompts = record.conversation.count() > 0;
                (has_prompts && !retention::is_ours(path)) || git::is_tracked(path)
            }
        }
    }

    pub fn edited_files(&self) -> Vec<String> {
        let (Content::Session(_, record) | Content::Log(_, record)) = &self.content else {
            return Vec::new();
        };
        record.work.changed.iter().map(|file| file.path.clone()).collect()
    }

    /// One question that was asked and answered must not hide the work before it.
    pub(super) fn is_small_talk(&self) -> bool {
        let Content::Session(session, record) = &self.content else { return false };
        let place = record.place();
        session.state.is_closed
            && place.calls == 0
            && place.messages <= 1
            && record.conversation.rules.iter().next().is_none()
    }

    /// False for a session in which nothing was done, or nothing since its document.
    pub(super) fn has_work_of_its_own(&self) -> bool {
        let Content::Session(session, record) = &self.content else { return true };
        let handed_over = session.state.handoff.as_ref().filter(|handoff| handoff.path.is_file());
        record.place() != handed_over.map(|handoff| handoff.place).unwrap_or_default()
    }
}
