//! `handoff board` returns an [`Overview`] of every open task, and of what needs the user's
//! attention.

use anyhow::Result;
use handoff_base::{text, tr};
use serde::{Serialize, Serializer};

use super::BoardCommands;
use crate::Task;
use crate::active::Worker;
use crate::table::Row;
use crate::view::{BoardSummary, TaskView, as_printable};
use crate::workspace::Workspace;

/// Its fields are those of `board --json`.
#[derive(Serialize)]
pub struct Overview {
    pub tasks: Vec<ListedTask>,
    #[serde(flatten)]
    pub summary: BoardSummary,
    #[serde(serialize_with = "as_printable")]
    pub notices: Vec<String>,
}

pub struct ListedTask {
    pub row: Row,
    /// The task is `None` if its file is lost.
    pub task: Option<Task>,
    pub is_active: bool,
}

/// The JSON gives this for a task of which only the row is left.
#[derive(Serialize)]
struct LostTask<'a> {
    issue: Option<u64>,
    title: &'a str,
    path: Option<&'a str>,
    phase: &'a str,
    status: &'a str,
    next: &'a str,
}

impl BoardCommands<'_> {
    pub fn overview(&self) -> Result<Overview> {
        let (workspace, head) = self.with_head(|| self.open_to_look())?;
        let active = workspace.active(&Worker::calling(self.env));
        Ok(Overview::of(&workspace, active, warnings(&workspace, active, head.as_deref())))
    }
}

impl Overview {
    pub(super) fn of(
        workspace: &Workspace<'_>,
        active: Option<&Task>,
        warnings: Vec<String>,
    ) -> Self {
        let active_path = active.map(|task| &task.path);
        let mut tasks = Vec::new();
        for (row, task) in workspace.listing() {
            let is_active = task.is_some_and(|task| Some(&task.path) == active_path);
            tasks.push(ListedTask { row, task: task.cloned(), is_active });
        }
        let notices = [workspace.notices.clone(), warnings].concat();
        Self { tasks, summary: BoardSummary::of(workspace), notices }
    }

    pub(super) fn failed(error: &anyhow::Error) -> Self {
        Self {
            tasks: Vec::new(),
            summary: BoardSummary::default(),
            notices: vec![format!("{error:#}")],
        }
    }
}

/// Describes what the checks have found and could not mend.
fn warnings(workspace: &Workspace<'_>, active: Option<&Task>, head: Option<&str>) -> Vec<String> {
    let language = workspace.language;
    let mut warnings = Vec::new();
    for task in &workspace.tasks {
        if let Some(disagreement) = workspace.find_disagreement(task) {
            let what = disagreement.headline(language);
            let command = text::code_span(&format!("handoff task update {}", task.name()));
            warnings.push(tr!(
                language,
                "{what} {command} gives the choices.",
                "{what}用 {command} 选择。"
            ));
        }
    }
    if let Some(drift) = active.and_then(|task| workspace.drift(task, head)) {
        warnings.push(drift.warning(language));
    }
    warnings
}

impl Serialize for ListedTask {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if let Some(task) = &self.task {
            return TaskView::of(task, self.is_active).serialize(serializer);
        }
        let Row { issue, title, phase, next, .. } = &self.row;
        let lost = LostTask { issue: *issue, title, path: None, phase, status: "to_rebuild", next };
        as_printable(&lost, serializer)
    }
}
