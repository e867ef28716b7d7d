//! `handoff board --all` reads the tasks of several worktrees. It writes nothing and sends nothing.

use std::path::{Path, PathBuf};

use anyhow::Result;
use handoff_base::git;
use serde::Serialize;

use super::BoardCommands;
use super::overview::Overview;
use crate::active::Worker;
use crate::table::Block;
use crate::{records, table};

/// Its fields are those of `board --all --json`.
#[derive(Serialize)]
pub struct Boards {
    pub worktrees: Vec<WorktreeBoard>,
}

#[derive(Serialize)]
pub struct WorktreeBoard {
    pub path: String,
    /// The branch is `None` if none is checked out.
    pub branch: Option<String>,
    pub current: bool,
    #[serde(flatten)]
    pub overview: Overview,
}

impl BoardCommands<'_> {
    /// A board that cannot be read has a notice of that, and hides no other.
    pub fn worktree_boards(&self, projects: &[PathBuf]) -> Boards {
        let board = |project: &PathBuf| WorktreeBoard {
            path: project.to_string_lossy().into_owned(),
            branch: git::checked_out(project)
                .and_then(|head| Some(head.strip_prefix("ref: refs/heads/")?.to_owned())),
            current: project == self.project,
            overview: self.look_at(project).unwrap_or_else(|error| Overview::failed(&error)),
        };
        Boards { worktrees: projects.iter().map(board).collect() }
    }

    fn look_at(&self, project: &Path) -> Result<Overview> {
        let mut workspace = BoardCommands { project, ..*self }.read()?;
        records::leave_out_closed(&mut workspace);
        let pairs = table::pair(&workspace.board.rows(Block::Open), &workspace.tasks);
        workspace.list_unpaired_tasks(&pairs);
        let active = if project == self.project {
            workspace.active(&Worker::calling(self.env))
        } else {
            workspace.latest()
        };
        Ok(Overview::of(&workspace, active, Vec::new()))
    }
}
