//! Lists rules and notes together for the user to review, and drops, edits or keeps one.

use handoff_base::Timestamp;
use handoff_rules::Rule;
use serde::{Deserialize, Serialize};

use super::Record;
use super::amendment::Amendment;
use super::notes::{Note, Source, Status};

pub const RULE_KIND: &str = "rule";

/// This is a rule or a note, as `notes --json` prints it.
#[derive(Clone, Debug, Serialize)]
pub struct Entry {
    pub id: String,
    pub kind: &'static str,
    pub text: String,
    pub source: Source,
    pub status: Status,
    /// It comes from or follows the user's message with this number. It is 0 if it was handed over.
    pub message: u32,
    /// This is the number of the summary that last stated it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<u32>,
    /// This is the id of the long-term memory that it has become.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReviewAction {
    Drop,
    /// This holds the new text, redacted.
    Edit(String),
    /// This holds the id of the memory.
    Keep(String),
}

/// A ruling finds its target by words, since a record that is built anew may give other ids.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Reviewed {
    Rule(String),
    Note(Box<Note>),
}

impl Entry {
    pub fn is_active(&self) -> bool {
        self.status == Status::Active
    }

    /// A guess was picked out of prose by an earlier release, and the user has not vouched for it.
    pub fn is_guess(&self) -> bool {
        self.source == Source::Record && self.memory.is_none()
    }

    fn of_rule(rule: &Rule) -> Self {
        Self {
            id: rule.id(),
            kind: RULE_KIND,
            text: rule.quote.text.clone(),
            source: Source::User,
            status: match (rule.is_dropped(), rule.is_retired) {
                (true, _) => Status::Dropped,
                (false, true) => Status::Superseded,
                (false, false) => Status::Active,
            },
            message: rule.quote.message,
            summary: None,
            memory: rule.memory.clone(),
        }
    }

    fn of_note(note: &Note) -> Self {
        let is_excerpt =
            note.id.starts_with('E') && note.source == Source::Record && note.memory.is_none();
        Self {
            id: note.id.clone(),
            kind: if is_excerpt { "excerpt" } else { note.kind.name() },
            text: note.text.clone(),
            source: note.source,
            status: note.status,
            message: note.after,
            summary: Some(note.summary).filter(|number| *number > 0),
            memory: note.memory.clone(),
        }
    }
}

impl Record {
    /// Returns the rules and then the notes, with those that no longer hold.
    pub fn entries(&self) -> impl Iterator<Item = Entry> {
        let rules = self.conversation.rules.iter().map(Entry::of_rule);
        rules.chain(self.notes.iter().map(Entry::of_note))
    }

    /// Returns when it was last stated, as near as the record says. One that was handed over has no time.
    pub fn time_of(&self, entry: &Entry) -> Option<Timestamp> {
        let summary = entry.summary.and_then(|number| self.summaries.get(number as usize - 1));
        let message = self.conversation.messages().rfind(|it| it.number == entry.message);
        summary.map(|it| it.at).max(message.map(|it| it.at))
    }

    /// Returns the entries that have become memories.
    pub fn kept_entries(&self) -> Vec<Entry> {
        let rules = self.conversation.rules.iter().filter(|rule| rule.memory.is_some());
        let notes = self.notes.iter().filter(|note| note.memory.is_some());
        rules.map(Entry::of_rule).chain(notes.map(Entry::of_note)).collect()
    }

    /// The ruling holds from now on, also after a rewind. An unknown id changes nothing.
    pub fn rule_on(&mut self, id: &str, ruling: ReviewAction) {
        let rule = self.conversation.rules.iter().find(|rule| rule.id() == id);
        let reviewed = match (rule, self.notes.get(id)) {
            (Some(rule), _) => Reviewed::Rule(rule.as_typed().to_owned()),
            (None, Some(note)) => Reviewed::Note(note.clone().into()),
            (None, None) => return,
        };
        self.apply(id, &ruling);
        self.amendments.push(Amendment::Review { reviewed, ruling });
        self.needs_spare = true;
    }

    pub(super) fn review_again(&mut self, reviewed: Reviewed, ruling: &ReviewAction) {
        let id = match reviewed {
            Reviewed::Rule(words) => {
                let rules = self.conversation.rules.iter();
                rules.rev().find(|rule| rule.as_typed() == words).map(Rule::id)
            }
            Reviewed::Note(note) => Some(self.notes.find_or_put_back(*note)),
        };
        if let Some(id) = id {
            self.apply(&id, ruling);
        }
    }

    fn apply(&mut self, id: &str, ruling: &ReviewAction) {
        let rules = &mut self.conversation.rules;
        let is_rule = match ruling {
            ReviewAction::Drop => rules.drop_for_good(id),
            ReviewAction::Edit(text) => rules.reword(id, text),
            ReviewAction::Keep(memory) => rules.link_to_memory(id, memory),
        };
        if !is_rule && let Some(note) = self.notes.get_mut(id) {
            match ruling {
                ReviewAction::Drop => note.status = Status::Dropped,
                ReviewAction::Edit(text) => note.edit(text),
                ReviewAction::Keep(memory) => note.memory = Some(memory.clone()),
            }
        }
    }
}
