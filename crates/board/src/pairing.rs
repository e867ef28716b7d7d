//! Finds the task's file that each row of the board stands for. People write rows by hand, so a row
//! may have no link, and a number may be on two rows or in two files.

use std::collections::HashMap;

use handoff_base::text::phrase;

use crate::Task;
use crate::table::Row;

/// Each of these is a sign that a row and a task belong together, although no link says so.
#[derive(Clone, Copy)]
enum Sign {
    NumberAndLikeTitle,
    Number,
    SameTitle,
    LikeTitle,
}

const SUREST_FIRST: [Sign; 4] =
    [Sign::NumberAndLikeTitle, Sign::Number, Sign::SameTitle, Sign::LikeTitle];

/// Holds what a row or a task is known by.
struct Identity<'a> {
    path: Option<&'a str>,
    issue: Option<u64>,
    /// The title has no type, capitals, spaces or punctuation.
    title: String,
}

/// Returns the index of each row's task. No task is given to two rows.
pub fn pair(rows: &[Row], tasks: &[Task]) -> Vec<Option<usize>> {
    let rows: Vec<_> =
        rows.iter().map(|row| Identity::new(row.path.as_deref(), row.issue, &row.title)).collect();
    let tasks: Vec<_> = tasks
        .iter()
        .map(|task| Identity::new(Some(&task.path), task.issue(), task.title()))
        .collect();
    // A link is surer than any other sign. Most rows have one, so it is looked up by its path.
    let mut by_path: HashMap<_, usize> = tasks.iter().map(|task| task.path).zip(0..).collect();
    let mut pairs: Vec<_> = rows.iter().map(|row| by_path.remove(&row.path)).collect();
    let mut is_taken: Vec<_> = tasks.iter().map(|task| !by_path.contains_key(&task.path)).collect();
    for sign in SUREST_FIRST {
        for (row, paired) in rows.iter().zip(&mut pairs) {
            if paired.is_some() {
                continue;
            }
            *paired =
                (0..tasks.len()).find(|&index| !is_taken[index] && sign.holds(row, &tasks[index]));
            if let Some(index) = *paired {
                is_taken[index] = true;
            }
        }
    }
    pairs
}

impl<'a> Identity<'a> {
    fn new(path: Option<&'a str>, issue: Option<u64>, title: &str) -> Self {
        let title = phrase::normalize(title.rsplit('】').next().unwrap_or(title)).replace(' ', "");
        Self { path, issue, title }
    }
}

impl Sign {
    fn holds(self, row: &Identity<'_>, task: &Identity<'_>) -> bool {
        let has_same_number = row.issue.is_some() && row.issue == task.issue;
        let has_titles = !row.title.is_empty() && !task.title.is_empty();
        let may_go_by_title = has_titles && (row.issue.is_none() || task.issue.is_none());
        let is_alike = || row.title.contains(&task.title) || task.title.contains(&row.title);
        match self {
            Self::NumberAndLikeTitle => has_same_number && is_alike(),
            Self::Number => has_same_number,
            Self::SameTitle => may_go_by_title && row.title == task.title,
            Self::LikeTitle => may_go_by_title && row.path.is_none() && is_alike(),
        }
    }
}
