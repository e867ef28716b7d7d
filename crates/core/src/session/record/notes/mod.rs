//! What should outlive a compaction, beside the user's rules: decisions, findings, pitfalls, values
//! and open work. A note is kept until it is overturned or done, or the user drops it.

mod filing;
mod focus;
mod gleaning;
mod likeness;
mod marks;
mod note;
mod passages;
mod prose;

use std::cell::LazyCell;

use serde::{Deserialize, Serialize};

pub(crate) use self::focus::Focus;
pub(crate) use self::gleaning::TALK_BYTES;
use self::likeness::Likeness;
pub(crate) use self::likeness::Statement;
pub(crate) use self::marks::{Mark, is_marked, marked_lines};
use self::note::{EXCERPT_LETTER, STEP_LETTER};
pub use self::note::{Note, NoteKind, Source, Status};
use crate::text::terms::Terms;
use crate::text::{self, phrase};

pub const NOTE_UNITS: usize = 500;
/// A finished task closes an open note that it has so many percent of the terms of.
const FINISHED_SHARE: usize = 80;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    /// The oldest first.
    all: Vec<Note>,
    /// Excerpts come and go, and an id is never used for another.
    excerpts_made: u32,
}

/// When something was stated: the number of the summary, and of the user's latest message.
#[derive(Clone, Copy, Default)]
pub(crate) struct Moment {
    summary: u32,
    after: u32,
}

impl Notes {
    /// Each must have its id.
    pub(crate) fn from_list(all: Vec<Note>) -> Self {
        Self { all, excerpts_made: 0 }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Note> {
        self.all.iter()
    }

    pub fn get(&self, id: &str) -> Option<&Note> {
        self.all.iter().find(|note| note.id.eq_ignore_ascii_case(id))
    }

    /// Those that hold, without the excerpts.
    pub fn carried(&self) -> impl DoubleEndedIterator<Item = &Note> {
        self.all.iter().filter(|note| note.is_active() && !note.is_excerpt())
    }

    pub fn in_force(&self, kind: NoteKind) -> impl DoubleEndedIterator<Item = &Note> {
        self.carried().filter(move |note| note.kind == kind)
    }

    pub fn excerpts(&self) -> impl DoubleEndedIterator<Item = &Note> {
        self.all.iter().filter(|note| note.is_active() && note.is_excerpt())
    }

    /// Returns whether there is such a note, as the next two do.
    pub fn drop_for_good(&mut self, id: &str) -> bool {
        self.get_mut(id).map(|note| note.status = Status::Dropped).is_some()
    }

    /// `text` must be redacted.
    pub fn edit(&mut self, id: &str, text: &str) -> bool {
        let Some(note) = self.get_mut(id) else { return false };
        let new = text::clip(text, NOTE_UNITS);
        note.corrected.push(note.text.clone());
        note.corrected.retain(|old| phrase::normalize(old) != phrase::normalize(&new));
        note.reword(new);
        (note.source, note.status) = (Source::User, Status::Active);
        true
    }

    pub fn link_to_memory(&mut self, id: &str, memory: &str) -> bool {
        self.get_mut(id).map(|note| note.memory = Some(memory.to_owned())).is_some()
    }

    /// The id that `note` has in a record that was built anew.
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

    /// The note whose old words `line` repeats, after the user dropped or edited it.
    pub(crate) fn struck_as(&self, line: &Statement) -> Option<&Note> {
        let is_own_wording = |note: &Note| {
            note.is_active() && line.likeness_to(note.statement()) == Likeness::Repeats
        };
        self.all.iter().find(|note| {
            note.struck_by_user().any(|old| line.echoes(&Statement::new(old)))
                && (note.struck_by_user().any(|old| line.has_words_of(old))
                    || !is_own_wording(note))
        })
    }

    /// Closes the open notes that a finished task has done.
    pub(super) fn finish(&mut self, task: &str, now: Moment) {
        let done = LazyCell::new(|| Terms::of(task));
        self.retire_where(now, |note| {
            note.kind == NoteKind::Open
                && note.statement().terms.is_covered_by(&done, FINISHED_SHARE)
        });
    }

    pub(super) fn inherit_steps<'a>(&mut self, steps: impl Iterator<Item = &'a str>) {
        for step in steps {
            self.add_as(STEP_LETTER, NoteKind::Open, step, Source::Model, Moment::default());
        }
    }

    /// What the user struck there stays struck here.
    pub(super) fn inherit(&mut self, earlier: &Self) {
        for old in &earlier.all {
            let is_users = old.struck_by_user().next().is_some() || old.memory.is_some();
            if is_users && self.all.iter().all(|note| note.text != old.text) {
                let mut note = old.clone();
                (note.summary, note.after, note.is_from_reply) = (0, 0, false);
                self.push(old.kind.letter(), note);
            } else if old.is_active() && !old.is_step() && !old.is_excerpt() {
                self.add(old.kind, &old.text, old.source, Moment::default());
            }
        }
        let is_new = |old: &&Note| self.all.iter().all(|note| note.text != old.text);
        let carried = |old: &Note| Note::new(old.kind, old.text.clone(), old.source);
        let excerpts = earlier.excerpts().filter(is_new).map(carried);
        self.replace_excerpts(excerpts.chain(self.excerpts().cloned()).collect());
    }

    fn get_mut(&mut self, id: &str) -> Option<&mut Note> {
        self.all.iter_mut().find(|note| note.id.eq_ignore_ascii_case(id))
    }

    fn add(&mut self, kind: NoteKind, line: &str, source: Source, now: Moment) {
        self.add_as(kind.letter(), kind, line, source, now);
    }

    fn add_as(&mut self, letter: char, kind: NoteKind, line: &str, source: Source, now: Moment) {
        let mut new = Note::new(kind, text::clip(line, NOTE_UNITS), source);
        (new.summary, new.after) = (now.summary, now.after);
        if text::says_nothing(&new.text) || self.struck_as(new.statement()).is_some() {
            return;
        }
        // "Add an index" as open work is not the decision to add one.
        let is_comparable = |known: &&mut Note| {
            !known.is_excerpt()
                && known.status != Status::Dropped
                && (known.kind == NoteKind::Open) == (kind == NoteKind::Open)
                && !(known.is_step() && letter != STEP_LETTER && !known.is_active())
        };
        for known in self.all.iter_mut().rev().filter(is_comparable) {
            match new.statement().likeness_to(known.statement()) {
                Likeness::Differs => {}
                Likeness::Overturns if source == Source::Model && known.source != Source::User => {
                    known.retire(now.summary);
                }
                Likeness::Overturns => {}
                // With more to it, it is what replaces a retired note.
                Likeness::Rewords if !known.is_active() && source == Source::Model => {}
                likeness => return restate(known, new, likeness),
            }
        }
        self.push(letter, new);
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
            note.retire(now.summary);
        }
    }

    /// One that was chosen before keeps its id.
    fn replace_excerpts(&mut self, chosen: Vec<Note>) {
        let is_replaced = |note: &mut Note| note.is_active() && note.is_excerpt();
        let old: Vec<Note> = self.all.extract_if(.., is_replaced).collect();
        for mut note in chosen {
            note.id = match old.iter().find(|old| old.text == note.text) {
                Some(old) => old.id.clone(),
                None => {
                    self.excerpts_made += 1;
                    format!("{EXCERPT_LETTER}{}", self.excerpts_made)
                }
            };
            self.all.push(note);
        }
    }
}

/// Only a model's line changes a note, and never the words of the user's or of a memory.
fn restate(known: &mut Note, new: Note, likeness: Likeness) {
    if new.source != Source::Model || known.source == Source::User {
        return;
    }
    // A summary may strike a note, and in the same breath repeat it from the one before.
    let was_just_struck = known.summary == new.summary && !known.is_step();
    if !known.is_active() && was_just_struck {
        return;
    }
    (known.status, known.source, known.summary) = (Status::Active, Source::Model, new.summary);
    if likeness == Likeness::Rewords && known.memory.is_none() {
        known.reword(new.text);
    }
}
