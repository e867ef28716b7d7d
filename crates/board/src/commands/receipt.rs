//! A [`Receipt`] says what a command that saves a task has done, as it was found on disk
//! afterwards.

use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};

use crate::Task;
use crate::question::Question;
use crate::view::{BoardSummary, TaskView};

pub struct Receipt {
    pub action: Action,
    pub task: Task,
    pub board_before: BoardSummary,
    /// These are the paths of the analyses and insights that were written.
    pub notes: Vec<String>,
    pub notices: Vec<String>,
    /// This is true if the task's file and its checkpoint read back as they were written.
    pub is_on_disk: bool,
    pub baseline: Option<Baseline>,
    /// The repository is set if the task's Issue there is up to date.
    pub repository: Option<String>,
    /// The user is asked this now that the local work is done.
    pub question: Option<Question>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Created,
    Updated,
    Saved,
    Archived,
}

/// Names the commit of a task's checkpoint.
pub struct Baseline {
    pub commit: String,
    /// This is true if the code has changed since that commit.
    pub has_drifted: bool,
}

/// The JSON has the task alone. The rest is told in words.
impl Serialize for Receipt {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Receipt", 1)?;
        fields.serialize_field("task", &TaskView::of(&self.task, !self.task.is_finished()))?;
        fields.end()
    }
}
