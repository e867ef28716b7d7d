//! What long-term memory and the board hold at this moment. It is looked up for each text that is
//! made from a record, and never stored with it.

use crate::text::Wording;

#[derive(Clone, Debug, Default)]
pub struct Recalled {
    /// The newest first, as in the other two.
    pub blockers: Vec<Remembered>,
    pub decisions: Vec<Remembered>,
    pub preferences: Vec<Remembered>,
    /// The words of those that were resolved, superseded or archived.
    pub closed: Vec<String>,
    /// The board's active task with its next action, and then the other open ones, as list items.
    pub tasks: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Remembered {
    pub words: String,
    /// As a list item, with its time and id.
    pub line: String,
}

impl Recalled {
    /// Whether `text` states a memory that no longer holds.
    pub fn has_closed(&self, text: &str) -> bool {
        !self.closed.is_empty() && {
            let wording = Wording::new(text);
            self.closed.iter().any(|words| wording.quotes(words))
        }
    }
}
