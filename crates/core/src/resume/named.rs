//! Finding the state that the user names.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::history::History;
use super::saved::{SavedState, StateFinder};
use super::{document, foreign};
use crate::internal::host::catalog::{self, Agents, Listed};
use crate::internal::session::Session;

/// A shorter name is a word, and not worth a look through every project's history.
const SHORTEST_FOREIGN_ID: usize = 8;

impl<'a> StateFinder<'a, '_> {
    /// `name` is a path, the start of a session's id, or a document's name or part of it.
    pub fn named(&self, name: &str, folder: &Path) -> Result<SavedState<'a>> {
        let name = name.trim().trim_matches(['"', '\'']).trim_start_matches('@');
        let path = name
            .strip_prefix("~/")
            .map_or_else(|| PathBuf::from(name), |rest| self.env.home.join(rest));
        let candidates =
            [folder, self.project, &document::folder(self.project)].map(|base| base.join(&path));
        if let Some(path) = candidates.iter().find(|path| path.is_file()) {
            return self.open_path(path);
        }
        // Of an imported one, the agent's history may have a later file.
        if let Some(session) = Session::find(self.env, name).ok().flatten()
            && !session.state.is_imported
        {
            return self.open_session(session);
        }
        let (sessions, history) = (Session::all(self.env)?, History::new(self.env, self.project)?);
        if let Some(found) =
            self.with_id(name, &sessions, &history, history.of_repository(Agents::All))?
        {
            return Ok(found);
        }
        let has_name = |path: &PathBuf| {
            path.file_name().is_some_and(|file| file.to_string_lossy().contains(name))
        };
        let files = self.document_paths().into_iter().chain(self.orphans()?);
        if let Some(path) = files.filter(has_name).max() {
            return self.open_file(&path, &sessions);
        }
        let may_be_id = name.len() >= SHORTEST_FOREIGN_ID
            && name.contains(|letter: char| letter.is_ascii_digit() || letter == '_');
        if may_be_id && let Some(found) = self.with_id(name, &[], &history, history.everywhere())? {
            return Ok(found);
        }
        bail!("there is no document or session {name:?}; `handoff resume` alone lists the choices")
    }

    /// The one of ours or of `listed` whose id starts so.
    fn with_id(
        &self,
        start: &str,
        ours: &[Session<'a>],
        history: &History<'a>,
        mut listed: Vec<Listed>,
    ) -> Result<Option<SavedState<'a>>> {
        listed.retain(|it| it.id.starts_with(start));
        let mut ours = ours.iter().filter(|session| session.id.starts_with(start)).peekable();
        let first = ours.peek().copied();
        let mut ids = ours.map(|it| &it.id).chain(listed.iter().map(|it| &it.id));
        if let Some(one) = ids.next()
            && let Some(other) = ids.find(|other| *other != one)
        {
            bail!("{start:?} starts both {one} and {other}; give more of the id");
        }
        match (listed.pop(), first) {
            (Some(listed), _) => self.open_listed(history, listed).map(Some),
            (None, session) => session.map(|it| self.open_session(it.clone())).transpose(),
        }
    }

    /// A document, a log, or any agent's transcript or export.
    fn open_path(&self, path: &Path) -> Result<SavedState<'a>> {
        if foreign::is_document(path) {
            return self.open_file(path, &Session::all(self.env)?);
        }
        let listed = Listed::at(path);
        let real = |path: &Path| path.canonicalize().ok();
        // Its record has what the transcript lacks, such as notes. A copy may hold anything.
        let own = Session::find(self.env, &listed.id).ok().flatten().filter(|session| {
            !session.state.is_imported
                && session.state.transcript.as_deref().and_then(real) == real(path)
        });
        if let Some(session) = own {
            return self.open_session(session);
        }
        let is_claimed = catalog::is_other(listed.host.agent());
        match self.open_transcript(listed) {
            Ok(saved) if saved.record().is_some_and(|record| !record.is_empty()) => Ok(saved),
            Ok(_) if is_claimed => {
                bail!("nothing was said or done in {}; give another session", path.display())
            }
            Err(error) if is_claimed => Err(error),
            _ => self.open_file(path, &[]),
        }
    }
}
