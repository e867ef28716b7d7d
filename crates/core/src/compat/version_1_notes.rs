//! Notes as format version 1 stored them and the first release exposed them.

use serde::{Deserialize, Serialize};

use crate::internal::render::describe::Describer;
use crate::internal::session::record::notes::{self as current, NoteKind, Source, Status};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    all: Vec<Note>,
    /// What they were made from, which has more than this form can say.
    #[serde(skip)]
    current: Option<current::Notes>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Note {
    pub id: String,
    pub kind: Kind,
    pub text: String,
    /// The number of the summary that last stated it; 0 if it is older than any.
    pub summary: u32,
    pub is_obsolete: bool,
    /// False if it was picked out of prose, which is less sure.
    pub is_marked: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Architecture,
    Decision,
    Pitfall,
    Next,
}

impl Notes {
    pub fn of(&self, kind: Kind) -> impl DoubleEndedIterator<Item = &Note> {
        self.all.iter().filter(move |note| note.kind == kind)
    }

    pub fn in_force(&self, kind: Kind) -> impl DoubleEndedIterator<Item = &Note> {
        self.of(kind).filter(|note| !note.is_obsolete)
    }

    pub(super) fn from_current(notes: current::Notes) -> Self {
        let all = notes.iter().filter(|note| !note.is_excerpt()).map(Note::from_current).collect();
        Self { all, current: Some(notes) }
    }

    pub(super) fn into_current(self) -> current::Notes {
        let converted =
            || current::Notes::from_list(self.all.iter().map(Note::to_current).collect());
        self.current.unwrap_or_else(converted)
    }
}

impl Note {
    fn from_current(note: &current::Note) -> Self {
        Self {
            id: note.id.clone(),
            kind: match note.kind {
                NoteKind::Finding | NoteKind::Value => Kind::Architecture,
                NoteKind::Decision => Kind::Decision,
                NoteKind::Pitfall => Kind::Pitfall,
                NoteKind::Open => Kind::Next,
            },
            text: note.text.clone(),
            summary: note.summary,
            is_obsolete: !note.is_active(),
            is_marked: note.source != Source::Record,
        }
    }

    fn to_current(&self) -> current::Note {
        let (kind, retired) = match self.kind {
            Kind::Architecture => (NoteKind::Finding, Status::Superseded),
            Kind::Decision => (NoteKind::Decision, Status::Superseded),
            Kind::Pitfall => (NoteKind::Pitfall, Status::Superseded),
            Kind::Next => (NoteKind::Open, Status::Resolved),
        };
        let source = if self.is_marked { Source::Model } else { Source::Record };
        let mut note = current::Note::new(kind, self.text.clone(), source);
        (note.id, note.summary) = (self.id.clone(), self.summary);
        note.status = if self.is_obsolete { retired } else { Status::Active };
        note
    }
}

#[deprecated(note = "these take format version 1's view of a note")]
impl Describer<'_> {
    pub fn note(&self, note: &Note) -> String {
        self.note_line(&note.to_current())
    }

    pub fn carried_step(&self, note: &Note) -> String {
        self.open_work(&note.to_current())
    }
}
