//! Carries what long-term memory and the board hold at this moment. It is looked up for each text
//! that is made from a record, and never stored with it.

use handoff_base::project::missing::MissingFiles;
use handoff_base::text::NormalizedText;

#[derive(Clone, Debug, Default)]
pub struct Recalled {
    /// These are the rules that the user has kept. The newest come first, as in the next three.
    pub rules: Vec<Remembered>,
    pub blockers: Vec<Remembered>,
    pub decisions: Vec<Remembered>,
    pub preferences: Vec<Remembered>,
    /// These are the project's context, the plain notes and the procedures, in that order.
    pub facts: Vec<Remembered>,
    /// These are the words of the user's memories that were resolved, superseded or archived.
    pub closed: Vec<String>,
    /// This is `closed` for the memories that a model saved. Their end is not the end of anything
    /// that the user said.
    pub closed_of_model: Vec<String>,
    /// These list items are the active task with its next action, and then the other open tasks.
    pub tasks: Vec<String>,
    /// The memories or the record's notes name these files, which are no longer there.
    pub missing: MissingFiles,
    /// There may be more memories than these.
    pub is_partial: bool,
}

#[derive(Clone, Debug)]
pub struct Remembered {
    pub words: String,
    pub id: String,
    pub is_by_model: bool,
    /// This is the memory as a list item, with its time and id.
    pub line: String,
}

impl Remembered {
    /// Returns whether it is the memory of a rule that has this link and these words.
    pub fn is_of(&self, link: Option<&str>, words: &str) -> bool {
        link == Some(&self.id) || NormalizedText::new(words).ends_with(&self.words)
    }
}

impl Recalled {
    /// Returns whether `text` is, or asks to remember, a memory of the user's that no longer holds.
    pub fn has_closed(&self, text: &str) -> bool {
        ends_with_any(text, &self.closed)
    }

    /// A model's note also ends when a model's memory does.
    pub fn has_closed_note(&self, text: &str) -> bool {
        self.has_closed(text) || ends_with_any(text, &self.closed_of_model)
    }
}

fn ends_with_any(text: &str, memories: &[String]) -> bool {
    if memories.is_empty() {
        return false;
    }
    let text = NormalizedText::new(text);
    memories.iter().any(|words| text.ends_with(words))
}
