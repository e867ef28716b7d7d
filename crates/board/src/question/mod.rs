//! A command that meets a choice which only the user can make returns a [`Question`], and is called
//! again with the [`Answer`].

pub mod wording;

use crate::Task;
use crate::integrity::{Disagreement, Side};

/// Says how a command ended, if it did not fail.
#[must_use]
pub enum DoneOrAsk<T> {
    Done(T),
    /// What was requested has not been done. Call again with the answer.
    Ask(Question),
}

#[derive(Debug)]
pub enum Question {
    /// The name that was given fits each of these tasks.
    WhichTask(Vec<Task>),
    WhichSide(Box<Disagreement>),
    /// This asks whether tasks may be posted as Issues. `preview` is what would be posted now.
    MayPost {
        repository: String,
        preview: String,
        /// The user has agreed before, when fewer people may have been able to read it.
        has_more_readers: bool,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    /// This holds the path of the task that is meant.
    Task(String),
    Side(Side),
    MayPost(bool),
}

impl<T> DoneOrAsk<T> {
    pub fn into_result(self) -> Result<T, Question> {
        match self {
            Self::Done(done) => Ok(done),
            Self::Ask(question) => Err(question),
        }
    }
}
