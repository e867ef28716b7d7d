//! Checks whether the functions and types that a step names have come into the code.

use std::path::Path;

use handoff_base::store;

/// Holds the text of a file that a plan names.
pub struct Code {
    now: String,
    /// The file had this text when the plan was written.
    before: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Presence {
    Absent,
    /// It was there before, which says nothing of the step.
    Old,
    New,
}

impl Code {
    /// `before` is `None` for a file that has not changed.
    pub fn read(project: &Path, path: &str, before: Option<String>) -> Self {
        let now = store::read_editable(&project.join(path)).ok().flatten().unwrap_or_default();
        Self { before: before.unwrap_or_else(|| now.clone()), now }
    }

    pub fn presence(&self, name: &str) -> Presence {
        match (has_name(&self.before, name), has_name(&self.now, name)) {
            (_, false) => Presence::Absent,
            (true, true) => Presence::Old,
            (false, true) => Presence::New,
        }
    }
}

/// Returns whether `code` has `name` as a whole word, outside a comment.
fn has_name(code: &str, name: &str) -> bool {
    let is_letter = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    code.match_indices(name).any(|(start, _)| {
        let line = code[..start].rsplit('\n').next().unwrap_or_default();
        let is_comment = ["# ", "//", "/*", "-- ", "TODO"].iter().any(|mark| line.contains(mark));
        !is_comment
            && !line.ends_with(is_letter)
            && !code[start + name.len()..].starts_with(is_letter)
    })
}
