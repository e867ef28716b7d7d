//! Keeps what should outlive a compaction, beside the user's rules: decisions, findings, pitfalls,
//! values and open work. A note is kept until a model retires it by its id, or the user drops it.

mod filing;
mod marks;
mod note;

use handoff_base::text;
use serde::{Deserialize, Serialize};

pub use self::marks::{Mark, Marked, is_marked, marked_lines};
use self::note::STEP_LETTER;
pub use self::note::{Note, NoteKind, Source, Status};

pub const NOTE_UNITS: usize = 500;
/// Past either of these, the notes and the rest of the digest no longer fit it together.
const MAX_CARRIED_UNITS: usize = 5_000;
const MAX_CARRIED: usize = 80;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    /// The oldest comes first.
    pub(crate) all: Vec<Note>,
}

/// The numbers of the summary and of the user's latest message say when a note was stated.
#[derive(Clone, Copy, Default)]
pub struct Moment {
    summary: u32,
    after: u32,
}

impl Notes {
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Note> {
        self.all.iter()
    }

    pub fn get(&self, id: &str) -> Option<&Note> {
        self.all.iter().find(|note| note.id.eq_ignore_ascii_case(id))
    }

    /// Returns the notes that are given to the model.
    pub fn carried(&self) -> impl DoubleEndedIterator<Item = &Note> {
        self.all.iter().filter(|note| note.is_carried())
    }

    pub fn in_force(&self, kind: NoteKind) -> impl DoubleEndedIterator<Item = &Note> {
        self.carried().filter(move |note| note.kind == kind)
    }

    /// Returns whether a model should be asked to say the same in fewer notes.
    pub fn need_folding(&self) -> bool {
        let units: usize = self.carried().map(|note| text::units(&note.text)).sum();
        units > MAX_CARRIED_UNITS || self.carried().count() > MAX_CARRIED
    }

    /// Returns the id that `note` has in a record that was built anew.
    pub(super) fn find_or_put_back(&mut self, note: Note) -> String {
        let is_it = |known: &&Note| {
            known.text == note.text
                || note.corrected.contains(&known.text)
                || (known.memory.is_some() && known.memory == note.memory)
        };
        if let Some(known) = self.all.iter().rev().find(is_it) {
            return known.id.clone();
        }
        self.push(note.kind.letter(), note)
    }

    /// Returns the note whose old words `line` repeats, after the user dropped or edited it.
    pub fn find_rejected(&self, line: &str) -> Option<&Note> {
        self.all.iter().find(|note| note.struck_by_user().any(|old| text::is_same(old, line)))
    }

    /// What the user struck there stays struck here.
    pub(super) fn inherit(&mut self, earlier: &Self) {
        for old in &earlier.all {
            let count = self.all.len();
            let is_users = old.struck_by_user().next().is_some() || old.memory.is_some();
            if is_users && self.all.iter().all(|note| note.text != old.text) {
                let note = Note { summary: 0, after: 0, is_from_reply: false, ..old.clone() };
                self.push(old.kind.letter(), note);
            } else if old.is_carried() && !old.is_step() {
                self.add(Mark::Note(old.kind), &old.text, old.source, Moment::default());
            }
            // A note keeps its id for life, unless this session has given that to another.
            if self.all.len() > count && !old.is_step() && self.get(&old.id).is_none() {
                self.all[count].id.clone_from(&old.id);
            }
        }
    }

    pub(super) fn get_mut(&mut self, id: &str) -> Option<&mut Note> {
        self.all.iter_mut().find(|note| note.id.eq_ignore_ascii_case(id))
    }

    /// Adds a note, or a next step if `mark` is `Mark::Step`. Only the very same text is taken for
    /// a repeat. A model that rewords a note retires the old one.
    pub(super) fn add(&mut self, mark: Mark, line: &str, source: Source, now: Moment) {
        let (letter, kind) = match mark {
            Mark::Note(kind) => (kind.letter(), kind),
            _ => (STEP_LETTER, NoteKind::Open),
        };
        let mut new = Note::new(kind, text::clip(line, NOTE_UNITS), source);
        new.summary = now.summary;
        new.after = now.after;
        if text::says_nothing(&new.text) || self.find_rejected(&new.text).is_some() {
            return;
        }
        // "Add an index" as open work is not the decision to add one.
        let is_same = |known: &&mut Note| {
            (known.kind == NoteKind::Open) == (kind == NoteKind::Open)
                && (known.is_active() || known.is_step() == (letter == STEP_LETTER))
                && text::is_same(&known.text, &new.text)
        };
        let Some(known) = self.all.iter_mut().rfind(is_same) else {
            self.push(letter, new);
            return;
        };
        known.status = Status::Active;
        known.summary = new.summary;
        if known.source != Source::User {
            known.source = source;
        }
    }

    /// Returns the id that it gets.
    fn push(&mut self, letter: char, mut note: Note) -> String {
        let numbers = self.all.iter().filter_map(|note| note.id.strip_prefix(letter)?.parse().ok());
        let id = format!("{letter}{}", numbers.max().unwrap_or(0_u32) + 1);
        note.id.clone_from(&id);
        self.all.push(note);
        id
    }

    fn retire_where(&mut self, now: Moment, is_meant: impl Fn(&Note) -> bool) {
        for note in self.all.iter_mut().filter(|note| note.is_active() && is_meant(note)) {
            let is_work = note.kind == NoteKind::Open;
            note.status = if is_work { Status::Resolved } else { Status::Superseded };
            note.summary = now.summary;
        }
    }
}
