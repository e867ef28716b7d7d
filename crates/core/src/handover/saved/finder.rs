//! Lists and opens the saved states of a project.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, ensure};
use handoff_agents::catalog::Listed;
use handoff_base::config::Config;
use handoff_base::{Environment, Timestamp, access, store, tr_error};
use handoff_session::{Session, layers};

use super::order::{put_newest_first, put_open_work_before_one_shots};
use super::{Content, Document, SavedState, last_event, parse, shown_record};
use crate::handover::document;
use crate::sessions::history::History;
use crate::sessions::{self, Scope, SessionInfo, history};

/// Only this many of the newest states are opened and offered.
pub(super) const MAX_CHOICES: usize = 6;

#[derive(Default)]
pub(crate) struct Choices<'a> {
    /// The first is used, and the others are offered.
    pub states: Vec<SavedState<'a>>,
    /// These say why something newer than the first state could not be opened.
    pub faults: Vec<String>,
}

pub struct StateFinder<'a, 'b> {
    pub env: &'a Environment,
    pub project: &'b Path,
    /// This session is asking, and has no need to resume itself.
    pub current: Option<&'b str>,
    pub deadline: Instant,
}

impl<'a> StateFinder<'a, '_> {
    pub(crate) fn choices(&self) -> Result<Choices<'a>> {
        let sessions = self.sessions();
        let mut faults = Vec::new();
        let mut or_note = |changed: Option<Timestamp>, opened: Result<SavedState<'a>>| {
            opened.map_err(|error| faults.push((changed, format!("{error:#}")))).ok()
        };
        // A document may also be of a session that no hook followed.
        let authors = self.authors();
        let paths = self.document_paths();
        let open = |path: &PathBuf| or_note(store::modified(path), self.open_file(path, &authors));
        let mut found: Vec<SavedState<'a>> = paths.iter().filter_map(open).collect();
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
        orphans.sort_by_cached_key(|path| Reverse(store::modified(path)));
        let opened = orphans.iter().filter_map(|path| self.open_file(path, &[]).ok());
        found.extend(opened.take(MAX_CHOICES));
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
        sessions.sort_by_key(|session| Reverse(session.logged_at));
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
        let files_in = |folder: &Path| {
            let entries = fs::read_dir(folder).into_iter().flatten().flatten();
            entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()))
        };
        let is_named = |entry: &fs::DirEntry, names: &[&str]| {
            names.iter().any(|name| entry.file_name().eq_ignore_ascii_case(name))
        };
        files_in(&document::folder(self.project))
            .filter(|entry| !is_named(entry, &["readme.md", "index.md", "template.md"]))
            .chain(files_in(self.project).filter(|entry| is_named(entry, &["handoff.md"])))
            .map(|entry| entry.path())
            .filter(|path| !store::is_leftover(path))
            .collect()
    }

    pub(crate) fn open_file(
        &self,
        path: &Path,
        sessions: &[SessionInfo],
    ) -> Result<SavedState<'a>> {
        access::ensure_readable(self.env, path)?;
        if path.extension().is_some_and(|ending| ending == "jsonl") {
            let record = parse::record_of_log(path)?;
            ensure!(
                !record.is_empty(),
                tr_error!(
                    "{} holds no messages or tool calls; give a handoff document or a transcript",
                    "{} 中没有消息或工具调用；请指定交接文档或对话记录",
                    path.display()
                )
            );
            let at = store::modified(path).unwrap_or_default();
            let content = Content::Log(path.to_owned(), Box::new(record));
            return Ok(SavedState { env: self.env, at, content });
        }
        let document = Document::read(path)?;
        let author = sessions.iter().find(|info| info.document.as_deref() == Some(path));
        let author = author.and_then(|info| info.open(self.env));
        // A wrong clock or zone must not keep a document the newest for ever.
        let stated = document.written_at().filter(|at| *at <= self.env.now);
        let at = stated.or_else(|| store::modified(path)).unwrap_or_default();
        Ok(SavedState { env: self.env, at, content: Content::Document(document, author) })
    }

    pub(crate) fn open_session(&self, session: Session<'a>) -> Result<SavedState<'a>> {
        self.ensure_shown(&session.state.project)?;
        let record = shown_record(&session, self.deadline)?;
        let logged =
            store::modified(&session.state.layers.journal()).unwrap_or_else(|| session.last_used());
        let at =
            if session.state.is_imported { last_event(&record).unwrap_or(logged) } else { logged };
        Ok(SavedState { env: self.env, at, content: Content::Session(session, Box::new(record)) })
    }

    /// Stores the session first if that is allowed, so that it has layers to point to.
    pub(crate) fn open_listed(&self, history: &History<'a>, it: Listed) -> Result<SavedState<'a>> {
        // A full disk must not keep it from being resumed.
        let Ok(Some(session)) = history.store(&it, self.deadline) else {
            return self.open_transcript(it);
        };
        let saved = self.open_session(session)?;
        Ok(SavedState { at: saved.at.min(it.changed), ..saved })
    }

    /// Opens a transcript without writing anything.
    pub(super) fn open_transcript(&self, listed: Listed) -> Result<SavedState<'a>> {
        self.ensure_shown(&listed.project)?;
        let record = history::record_of(self.env, &listed)?;
        let at = last_event(&record).map_or(listed.changed, |at| at.min(listed.changed));
        let content = Content::Transcript(Box::new(listed), Box::new(record));
        Ok(SavedState { env: self.env, at, content })
    }

    fn ensure_shown(&self, project: &Path) -> Result<()> {
        ensure!(
            project == self.project || Config::load(self.env)?.may_show(project, self.project),
            tr_error!(
                "that session is of a project in which auto-handoff is off; run this command there",
                "该会话所在的项目已关闭 auto-handoff；请到那个项目里运行这条命令"
            )
        );
        Ok(())
    }

    /// Returns the session that wrote a document, if it has done more since.
    pub(crate) fn later_state_of(&self, document: &SavedState<'a>) -> Option<SavedState<'a>> {
        let Content::Document(_, Some(author)) = &document.content else { return None };
        self.open_session(author.clone()).ok().filter(SavedState::has_work_of_its_own)
    }

    /// Returns the digest, or else the full memory, or else the log, of each id that is not ours.
    pub(super) fn orphans(&self) -> Result<Vec<PathBuf>> {
        let files = layers::files_in(self.project)?;
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let authors = self.authors();
        let authors = authors.iter().filter_map(|info| info.open(self.env));
        let ours: Vec<PathBuf> = authors.map(|session| session.state.layers.journal()).collect();
        let folder = self.project.join(".claude");
        let ids: BTreeSet<&str> = files.iter().filter_map(|path| layer_id(path)).collect();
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

/// Returns the id in the name of a layer's file.
fn layer_id(path: &Path) -> Option<&str> {
    let name = path.file_name()?.to_str()?;
    match name.strip_prefix("auto-handoff-obs-") {
        Some(rest) => rest.strip_suffix(".jsonl"),
        None => {
            name.strip_prefix("auto-handoff-memory-")?.strip_suffix(".md")?.split("-full").next()
        }
    }
}
