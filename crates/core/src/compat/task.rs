//! The task board, its backup in GitHub Issues, and plans.

use std::fmt;

use anyhow::Result;

use crate::internal::board::integrity::Side;
use crate::internal::board::question;
use crate::internal::board::question::Outcome;
use crate::internal::board::workspace::Workspace;
pub use crate::internal::board::{FOLDER, Mark, PHASES, Task};
use crate::internal::render::questions;
use crate::text::Language;

pub mod board {
    pub use crate::internal::board::table::{Block, Board, PATH, Row, pair};
}

pub mod changes {
    pub use crate::internal::board::changes::{Changes, storable};
}

pub mod desk {
    pub use crate::internal::board::workspace::{ARCHIVED_ROWS, Workspace as Desk, exists_in};
}

pub mod file {
    pub use crate::internal::board::file::{Entry, Field, Step, TaskFile};
}

pub mod integrity {
    pub use crate::internal::board::integrity::{Drift, Side};
}

pub mod plan {
    pub use crate::internal::board::plan::{
        Assessor, Evidence, FOLDERS, History, Plan, Progress, StepProgress, Verdict, files, named,
    };

    pub mod index {
        pub use crate::internal::board::plan::index::{Index, NAME, PATH};
    }
}

pub mod remote {
    pub use crate::internal::board::remote::{Remote, Repository, Source, send_later};
}

/// A choice that only the user can make. As an error, it stops a command before anything is changed.
#[derive(Clone, Debug)]
pub struct Question {
    pub text: String,
    pub choices: Vec<Choice>,
}

#[derive(Clone, Debug)]
pub struct Choice {
    /// What is added to the command line to choose it.
    pub arguments: Vec<String>,
    pub meaning: String,
}

impl Choice {
    pub fn new(arguments: &[&str], meaning: impl Into<String>) -> Self {
        let arguments = arguments.iter().map(|&word| word.to_owned()).collect();
        Self { arguments, meaning: meaning.into() }
    }

    pub fn flags(&self) -> String {
        questions::flags(&self.arguments)
    }
}

impl Question {
    pub(super) fn of(question: &question::Question, language: Language) -> Self {
        let prompt = questions::prompt(question, language);
        let choices = prompt
            .choices
            .into_iter()
            .map(|choice| Choice::new(&questions::arguments(&choice.answer), choice.meaning));
        Self { text: prompt.text, choices: choices.collect() }
    }
}

impl fmt::Display for Question {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.text)?;
        for choice in &self.choices {
            questions::write_choice(out, &choice.flags(), &choice.meaning)?;
        }
        Ok(())
    }
}

impl std::error::Error for Question {}

/// Callers of the released methods downcast the error to find the question.
pub(super) fn fail_on_question<T>(outcome: Outcome<T>, language: Language) -> Result<T> {
    outcome.into_result().map_err(|question| Question::of(&question, language).into())
}

impl Workspace<'_> {
    #[deprecated(note = "it fails with a `Question` if several tasks fit; use `named`")]
    pub fn choose(&self, name: Option<&str>) -> Result<Task> {
        fail_on_question(self.select(name)?, self.language)
    }

    #[deprecated(note = "kept for callers of the first release")]
    pub fn disagreement(&self, task: &Task) -> Option<Question> {
        let disagreement = Box::new(self.find_disagreement(task)?);
        Some(Question::of(&question::Question::WhichSide(disagreement), self.language))
    }

    /// Makes `task` what `side` says. Without a side, a disagreement is the error.
    #[deprecated(note = "kept for callers of the first release")]
    pub fn settle_disagreement(&mut self, task: &mut Task, side: Option<Side>) -> Result<()> {
        match self.take_side(task, side)? {
            Some(question) => Err(Question::of(&question, self.language).into()),
            None => Ok(()),
        }
    }
}
