//! Finds the saved state that the user names.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use handoff_agents::catalog;
use handoff_agents::catalog::{Agents, Listed};
use handoff_base::{access, git, id, tr_error};
use handoff_session::worktree::Worktrees;
use handoff_session::{Session, list};

use super::finder::MAX_CHOICES;
use super::order::put_newest_first;
use super::{Content, SavedState, StateFinder, parse};
use crate::handover::document;
use crate::sessions;
use crate::sessions::history::History;
use crate::sessions::listing::Known;
use crate::sessions::wording::Row;
use crate::sessions::{Scope, SessionInfo, listing};

/// A shorter name is a word, and not worth a look through every project's history.
const MIN_ID_BYTES: usize = 8;

impl<'a> StateFinder<'a, '_> {
    /// `name` is a path, the start of a session's id, a branch, or a document's name or part of it.
    pub(crate) fn named(&self, name: &str, folder: &Path) -> Result<SavedState<'a>> {
        let name = name.trim().trim_matches(['"', '\'']).trim_start_matches('@');
        let path = name.strip_prefix("~/").map_or(name.into(), |rest| self.env.home.join(rest));
        for base in [folder, self.project, &document::folder(self.project)] {
            if let Some(found) = self.open_path(&without_parent_steps(base.join(&path)))? {
                return Ok(found);
            }
        }
        // For an imported session, the agent's history may have a later file.
        if let Some(session) = Session::find(self.env, name).ok().flatten()
            && !session.state.is_imported
        {
            return self.open_session(session);
        }
        let sessions = self.authors();
        let history = History::new(self.env, self.project)?;
        let ids = list::ids(self.env).into_iter().filter(|id| id.starts_with(name));
        let mut candidates =
            Vec::from_iter(ids.filter_map(|id| Session::find(self.env, &id).ok()?));
        candidates.sort_by_key(|session| std::cmp::Reverse(session.last_used()));
        // A letter or two must not lead a model into another repository's session.
        if self.env.is_for_model() && name.len() < MIN_ID_BYTES {
            candidates.retain(|session| history.holds(&session.location()));
        }
        let listed = history.of_repository(Agents::All);
        if let Some(found) = self.with_id(name, &candidates, &history, listed)? {
            return Ok(found);
        }
        let has_name = |path: &PathBuf| {
            path.file_name().is_some_and(|file| file.to_string_lossy().contains(name))
        };
        let files = self.document_paths().into_iter().chain(self.orphans()?);
        let mut files = Vec::from_iter(files.filter(has_name));
        // A branch comes before a part of a document's name, but not before the whole.
        let is_whole = |path: &PathBuf| path.to_string_lossy().ends_with(&format!("-{name}.md"));
        let reference = format!("refs/heads/{name}");
        let is_branch =
            git::output_with_long_timeout(self.project, &["show-ref", "--verify", &reference])
                .is_some();
        if is_branch && files.iter().any(is_whole) {
            files.retain(is_whole);
        } else if is_branch && let Some(found) = self.on_branch(name, &sessions, &history)? {
            return Ok(found);
        }
        if let Some(path) = files.into_iter().max() {
            return self.open_file(&path, &sessions);
        }
        ensure!(
            !is_branch,
            tr_error!(
                "no session or document is known of the branch {name:?}; `handoff sessions` lists the sessions",
                "分支 {name:?} 没有已知的会话或文档；用 `handoff sessions` 查看会话"
            )
        );
        let may_be_id = name.len() >= MIN_ID_BYTES
            && name.contains(|letter: char| letter.is_ascii_digit() || letter == '_');
        if may_be_id && let Some(found) = self.with_id(name, &[], &history, history.everywhere())? {
            return Ok(found);
        }
        // The branch may have been deleted since, or never fetched.
        self.on_branch(name, &sessions, &history)?.with_context(|| {
            tr_error!("there is no document or session {name:?}; `handoff resume` alone lists the choices", "没有文档或会话 {name:?}；不带参数运行 `handoff resume` 可列出可选项"
            )
        })
    }

    /// Returns the newest session or document of a branch, in any worktree.
    fn on_branch(
        &self,
        branch: &str,
        sessions: &[SessionInfo],
        history: &History<'a>,
    ) -> Result<Option<SavedState<'a>>> {
        let known = listing::known(self.env, history, false).0;
        let rows = listing::rows(&known, history, self.deadline);
        let is_on_it = |row: Row| {
            Some(row.id.as_str()) != self.current
                && row.branch.or_else(|| branch_in(&row.worktree)).as_deref() == Some(branch)
        };
        let opened = known.into_iter().zip(rows).filter_map(|(known, row)| {
            if !is_on_it(row.ok()??) {
                return None;
            }
            match known {
                Known::Stored(info) => self.open_session(info.open(self.env)?).ok(),
                Known::Listed(listed, _) => self.open_listed(history, listed).ok(),
            }
        });
        let mut found =
            Vec::from_iter(opened.filter(SavedState::has_work_of_its_own).take(MAX_CHOICES));
        for project in &history.worktrees.places_like(self.project) {
            let paths = StateFinder { project, ..*self }.document_paths();
            let documents = paths.iter().filter_map(|path| self.open_file(path, sessions).ok());
            found.extend(documents.filter(|saved| {
                matches!(&saved.content, Content::Document(it, _) if it.branch() == Some(branch))
            }));
        }
        put_newest_first(&mut found);
        Ok(found.into_iter().next())
    }

    /// Opens the session, among `ours` and `listed`, whose id starts with `prefix`.
    fn with_id(
        &self,
        prefix: &str,
        ours: &[Session<'a>],
        history: &History<'a>,
        listed: Vec<Listed>,
    ) -> Result<Option<SavedState<'a>>> {
        let ids =
            ours.iter().map(|it| it.id.as_str()).chain(listed.iter().map(|it| it.id.as_str()));
        let Some(id) = id::by_prefix(prefix, ids)? else { return Ok(None) };
        if let Some(listed) = listed.iter().rfind(|listed| listed.id == id) {
            return self.open_listed(history, listed.clone()).map(Some);
        }
        ours.iter().find(|it| it.id == id).map(|it| self.open_session(it.clone())).transpose()
    }

    /// Opens a document, a log, or any agent's transcript or export, if there is one at `path`.
    fn open_path(&self, path: &Path) -> Result<Option<SavedState<'a>>> {
        if path.is_file() || (!path.exists() && path.parent().is_some_and(Path::is_file)) {
            // A session in a database is named by the database's path and its id.
            let file = path.ancestors().find(|it| it.exists()).unwrap_or(path);
            access::ensure_readable(self.env, file)?;
        }
        if parse::is_document(path) && path.is_file() {
            let sessions = sessions::list(self.env, self.project, Scope::Everywhere);
            return self.open_file(path, &sessions).map(Some);
        }
        let mut sessions = Listed::at(path);
        if sessions.len() > 1 {
            let worktrees = Worktrees::around(self.env, self.project);
            sessions.sort_by_key(|listed| !worktrees.holds(&listed.project));
        }
        sessions.into_iter().next().map(|listed| self.open_named(listed, path)).transpose()
    }

    fn open_named(&self, listed: Listed, path: &Path) -> Result<SavedState<'a>> {
        let real = |path: &Path| dunce::canonicalize(path).ok();
        // Its record has what the transcript lacks, such as notes. A copy may hold anything.
        let own = Session::find(self.env, &listed.id).ok().flatten().filter(|session| {
            !session.state.is_imported
                && real(path).is_some()
                && session.state.transcript.as_deref().and_then(real) == real(path)
        });
        if let Some(session) = own {
            return self.open_session(session);
        }
        let is_claimed = catalog::is_other(listed.host.agent());
        match self.open_transcript(listed) {
            Ok(saved) if saved.record().is_some_and(|record| !record.is_empty()) => Ok(saved),
            Ok(_) if is_claimed => {
                bail!(tr_error!(
                    "nothing was said or done in {}; give another session",
                    "{} 中没有任何对话或操作；请换一个会话",
                    path.display()
                ))
            }
            Err(error) if is_claimed => Err(error),
            _ => self.open_file(path, &[]),
        }
    }
}

/// Resolves `..`, or else `../file` would seem to lie in the repository that it leads out of.
fn without_parent_steps(path: PathBuf) -> PathBuf {
    if !path.components().any(|part| part == Component::ParentDir) {
        return path;
    }
    let resolved = || Some(dunce::canonicalize(path.parent()?).ok()?.join(path.file_name()?));
    resolved().unwrap_or(path)
}

/// Returns the branch that is checked out, for an agent that does not note a session's branch.
fn branch_in(worktree: &str) -> Option<String> {
    Some(git::checked_out(Path::new(worktree))?.strip_prefix("ref: refs/heads/")?.to_owned())
}
