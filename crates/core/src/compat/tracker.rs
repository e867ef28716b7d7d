//! The board's commands.

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use self::recovery::{Recovery, Wish};
use super::task::{Question, fail_on_question};
use crate::Environment;
use crate::internal::board::changes::Changes;
use crate::internal::board::commands::BoardCommands;
use crate::internal::board::commands::receipt::Receipt;
use crate::internal::board::commands::take_up::TaskSelection;
pub use crate::internal::board::commands::{BackupOptions as Backup, TaskRequest as Order};
use crate::internal::board::plan::Progress;
use crate::internal::board::{Mark, Task};
use crate::internal::{board_service, render, resume};
use crate::text::Language;

#[derive(Clone, Copy)]
pub struct Tracker<'a> {
    pub env: &'a Environment,
    pub project: &'a Path,
    pub language: Language,
    /// False in a hook, which must not wait for the network or for a command that does.
    pub may_wait: bool,
}

pub struct Outcome {
    pub text: String,
    pub task: Task,
    /// What the user is asked once the local work is done.
    pub question: Option<Question>,
}

#[deprecated(note = "kept for callers of the first release")]
impl Tracker<'_> {
    pub fn new_task(&self, kind: &str, title: &str, order: &Order) -> Result<Outcome> {
        Ok(self.worded(self.commands().new_task(kind, title, order)?))
    }

    /// Leaves the baseline and the Issue as they are.
    pub fn update(&self, order: &Order) -> Result<Outcome> {
        Ok(self.worded(fail_on_question(self.commands().update(order)?, self.language)?))
    }

    pub fn checkpoint(&self, order: &Order, backup: Backup) -> Result<Outcome> {
        let outcome = self.commands().checkpoint(order, backup)?;
        Ok(self.worded(fail_on_question(outcome, self.language)?))
    }

    #[allow(deprecated)]
    pub fn archive(&self, mut order: Order, mark: Mark, backup: Backup) -> Result<Outcome> {
        order.changes.status = Some(mark);
        self.checkpoint(&order, backup)
    }

    /// In the form of `board --json`.
    pub fn board(&self) -> Result<Value> {
        let overview = self.commands().overview()?;
        render::json_with_text(&overview, &render::board::overview(&overview, self.language))
    }

    /// In the form of `plans --json`.
    pub fn plans(&self, name: Option<&str>, updates_index: bool) -> Result<Value> {
        let list = board_service::plans(&self.commands(), name, updates_index)?;
        render::json_with_text(&list, &render::plans::list(&list, self.env.now, self.language))
    }

    /// Of the newest plans.
    pub fn progress(&self, most: usize) -> Result<Vec<Progress>> {
        board_service::progress(&self.commands(), most)
    }

    /// Adds the plan's goal and steps to `changes`, marked as the evidence has them. Returns its title.
    pub fn take_plan(&self, name: &str, changes: &mut Changes) -> Result<String> {
        board_service::take_plan(&self.commands(), name, changes)
    }

    pub fn has_task(&self, name: &str) -> bool {
        self.commands().has_task(name)
    }

    /// `edited` are the files that the last session changed; `None` if there is no session or document at all.
    pub fn recover(&self, wish: &Wish<'_>, edited: Option<&[String]>) -> Result<Recovery> {
        let Wish { task, issue, side, is_local } = *wish;
        let selection = TaskSelection { task, issue, side, is_local, is_unattended: false };
        let outcome = resume::recovery::recover(&self.commands(), &selection, edited)?;
        let found = fail_on_question(outcome, self.language)?;
        Ok(Recovery {
            text: found.sections(self.env.now, self.language),
            disagreements: found.conflict_lines(self.language),
            next_step: found.next_step_line(self.language),
            baseline: found.baseline().map(str::to_owned),
            task: found.task.as_ref().map(serde_json::to_value).transpose()?,
            plan: found.plan,
            notices: found.notices,
            current_as_of: found.current_as_of,
        })
    }
}

impl<'a> Tracker<'a> {
    fn commands(&self) -> BoardCommands<'a> {
        board_service::commands(self.env, self.project, self.language, self.may_wait)
    }

    fn worded(&self, receipt: Receipt) -> Outcome {
        Outcome {
            text: render::board::receipt(&receipt, self.language),
            question: receipt.question.map(|question| Question::of(&question, self.language)),
            task: receipt.task,
        }
    }
}

pub mod overview {
    use serde_json::{Value, json};

    use crate::internal::board::Task;
    use crate::internal::board::view::TaskView;

    /// A task in the form of `--json`.
    #[deprecated(note = "kept for callers of the first release")]
    pub fn describe(task: &Task, is_active: bool) -> Value {
        json!(TaskView::of(task, is_active))
    }
}

pub mod plans {}

pub mod records {
    pub use crate::internal::board::records::reflect_in;
}

pub mod recovery {
    use serde_json::Value;

    use crate::Timestamp;
    use crate::internal::board::integrity::Side;
    use crate::internal::board::plan::Progress;

    /// Which task to take up. The default is the active one.
    #[derive(Default)]
    pub struct Wish<'a> {
        pub task: Option<&'a str>,
        /// Rebuilds the task from this Issue, whatever its file says.
        pub issue: Option<u64>,
        pub side: Option<Side>,
        pub is_local: bool,
    }

    #[derive(Default)]
    pub struct Recovery {
        /// Markdown sections; empty if there is neither a task nor a plan.
        pub text: String,
        pub task: Option<Value>,
        pub plan: Option<Progress>,
        pub disagreements: Vec<String>,
        pub notices: Vec<String>,
        pub next_step: Option<String>,
        /// When the task was saved, if its next action is not known to be overtaken.
        pub current_as_of: Option<Timestamp>,
        pub baseline: Option<String>,
    }
}

#[cfg(test)]
#[allow(deprecated)]
mod tests {
    use super::*;

    #[test]
    fn a_question_is_still_an_error_that_can_be_downcast() {
        let home = tempfile::tempdir().unwrap();
        let env = Environment::new(home.path().to_owned(), [], 1_772_000_000);
        let tracker = Tracker {
            env: &env,
            project: home.path(),
            language: Language::English,
            may_wait: false,
        };
        let paths = ["Export rows", "Export columns"]
            .map(|title| tracker.new_task("plan", title, &Order::default()).unwrap().task.path);
        let order = Order { task: Some("export".into()), ..Order::default() };
        let wish = Wish { task: Some("export"), ..Wish::default() };
        for error in [tracker.update(&order).err(), tracker.recover(&wish, None).err()] {
            let question: Question = error.unwrap().downcast().unwrap();
            assert_eq!(question.choices[1].arguments, ["--task", &paths[1]]);
            assert!(question.to_string().starts_with("Which task is meant?\n  --task "));
        }
    }
}
