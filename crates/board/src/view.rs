//! [`TaskView`] and [`BoardSummary`] are a task and the board as commands return them. Their fields are
//! those of `--json`.

use handoff_base::redact::redact;
use handoff_base::text::inline::Link;
use handoff_base::{Timestamp, text};
use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::file::Field;
use crate::table::{Block, Row};
use crate::workspace::{ARCHIVED_ROWS, Workspace};
use crate::{Mark, Task};

#[derive(Serialize)]
pub(crate) struct TaskView {
    pub issue: Option<u64>,
    pub title: String,
    pub path: String,
    pub phase: String,
    pub status: Option<Mark>,
    pub next: Option<String>,
    pub active: bool,
    pub goal: Option<String>,
    pub checkpoints: Vec<StepView>,
    pub decisions: Vec<String>,
    pub blockers: Vec<String>,
    pub plan: Option<String>,
    pub updated: Option<Timestamp>,
}

#[derive(Serialize)]
pub(crate) struct StepView {
    pub id: String,
    pub text: String,
    pub status: Mark,
}

/// Holds what `board.md` lists.
#[derive(Default, Serialize)]
pub struct BoardSummary {
    #[serde(skip)]
    pub open: Vec<Row>,
    /// Only the latest rows of the archive are here.
    #[serde(serialize_with = "as_printable")]
    pub archived: Vec<Row>,
    #[serde(serialize_with = "as_printable")]
    pub analysis: Vec<Link>,
    #[serde(serialize_with = "as_printable")]
    pub insights: Vec<Link>,
}

impl TaskView {
    pub(crate) fn of(task: &Task, is_active: bool) -> Self {
        let texts = |field| task.file.all(field).map(|entry| printable(&entry.text)).collect();
        let steps = task.file.steps.iter().map(|step| StepView {
            id: printable(&step.id),
            text: printable(&step.text),
            status: step.mark,
        });
        Self {
            issue: task.issue(),
            title: printable(task.title()),
            path: printable(&task.shown_path()),
            phase: printable(&task.phase),
            status: task.mark(),
            next: task.next_action().as_deref().map(printable),
            active: is_active,
            goal: task.file.first(Field::Goal).map(printable),
            checkpoints: steps.collect(),
            decisions: texts(Field::Decision),
            blockers: texts(Field::Blocker),
            plan: task.file.first(Field::Plan).map(printable),
            updated: task.file.updated(),
        }
    }
}

impl BoardSummary {
    pub(crate) fn of(workspace: &Workspace<'_>) -> Self {
        let board = &workspace.board;
        Self {
            open: board.rows(Block::Open),
            archived: board.rows(Block::Archived).into_iter().take(ARCHIVED_ROWS).collect(),
            analysis: board.links(Block::Analysis),
            insights: board.links(Block::Insights),
        }
    }
}

/// Removes secrets and terminal escapes. People write in these files by hand, and what is printed
/// ends up in a transcript.
pub fn printable(text: &str) -> String {
    text::strip_ansi(&redact(text)).into_owned()
}

/// Serializes `value` with each of its strings made printable.
pub(crate) fn as_printable<S: Serializer>(
    value: &impl Serialize,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let mut value = serde_json::to_value(value).map_err(serde::ser::Error::custom)?;
    make_printable(&mut value);
    value.serialize(serializer)
}

fn make_printable(value: &mut Value) {
    match value {
        Value::String(text) => *text = printable(text),
        Value::Array(items) => items.iter_mut().for_each(make_printable),
        Value::Object(fields) => fields.values_mut().for_each(make_printable),
        _ => {}
    }
}
