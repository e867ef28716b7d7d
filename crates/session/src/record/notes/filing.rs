//! Takes the notes out of what a model wrote: a summary, the writer's digest or a handoff.

use handoff_base::text;
use handoff_rules::voice::OwnWords;

use super::marks::{Mark, Marked, ids, is_marked, marked_lines};
use super::{Moment, Note, NoteKind, Source};
use crate::record::Record;
use crate::record::conversation::Conversation;
use crate::record::written::{Notebook, Subject};

/// A model is asked for 25. Far more is not a list of notes, and only so many are read.
const MAX_LINES: usize = 200;

impl Record {
    /// Call this before the summary is added.
    pub(crate) fn take_notes_from_summary(&mut self, summary: &str) {
        let now = Moment { summary: self.summaries.len() as u32 + 1, ..self.moment() };
        let mut marked = marked_lines(summary);
        marked.truncate(MAX_LINES);
        marked.retain(|line| !self.conversation.only_shows(&line.text));
        if marked.iter().any(|line| matches!(line.mark, Mark::Step | Mark::Note(NoteKind::Open))) {
            self.notes.retire_where(now, Note::is_step);
        }
        self.take_marked(&marked, Source::Model, now);
    }

    pub(crate) fn take_notes_from_notebook(&mut self, notebook: &Notebook<'_>, source: Source) {
        let mut marked = marked_lines(&notebook.digest_text());
        // Whoever was asked for notes may have listed them under headings in place of labels.
        if marked.is_empty() {
            for (subject, kind) in [
                (Subject::Architecture, NoteKind::Finding),
                (Subject::Decisions, NoteKind::Decision),
                (Subject::Pitfalls, NoteKind::Pitfall),
            ] {
                let items = notebook.digest_points(subject).into_iter();
                marked.extend(items.map(|text| Marked::new(Mark::Note(kind), text)));
            }
        }
        marked.truncate(MAX_LINES);
        self.take_marked(&marked, source, self.moment());
    }

    fn moment(&self) -> Moment {
        Moment { summary: self.summaries.len() as u32, after: self.conversation.latest_number() }
    }

    /// The lines count in their order, so a later one wins over an earlier one.
    fn take_marked(&mut self, marked: &[Marked], source: Source, now: Moment) {
        for run in marked.chunk_by(|one, next| one.mark == next.mark) {
            let lines = run.iter().map(|line| line.text.as_str());
            match run[0].mark {
                mark @ (Mark::Note(_) | Mark::Step) => {
                    lines.for_each(|line| self.notes.add(mark, line, source, now));
                }
                Mark::Rule => self.conversation.adopt_rules(&Vec::from_iter(lines)),
                Mark::Obsolete => lines.for_each(|line| self.strike(line, now)),
            }
        }
    }

    /// `line` gives ids, or else the whole text of a note.
    fn strike(&mut self, line: &str, now: Moment) {
        let ids = ids(line);
        self.notes.retire_where(now, |it| ids.contains(&it.id) || text::is_same(&it.text, line));
        for id in &ids {
            self.conversation.rules.retire(id);
        }
    }
}

impl Conversation {
    fn adopt_rules(&mut self, lines: &[&str]) {
        let mut rules = std::mem::take(&mut self.rules);
        let said = Vec::from_iter(self.history().map(|it| (it.number, it.own_words())));
        rules.adopt_lines(lines, said.iter().map(|(number, words)| (*number, words.as_ref())));
        self.rules = rules;
    }

    /// Returns whether the words stood behind a mark in something that the user pasted or quoted. A
    /// summary that repeats the message then repeats the mark, and means nothing by it.
    fn only_shows(&self, words: &str) -> bool {
        let has_marked = |text: &str| {
            text.contains(words) && text.lines().any(|line| line.contains(words) && is_marked(line))
        };
        self.history().filter(|message| has_marked(&message.text)).any(|message| {
            let OwnWords { typed, pasted } = OwnWords::of(&message.text);
            !has_marked(&typed) && !has_marked(&pasted)
        })
    }
}
