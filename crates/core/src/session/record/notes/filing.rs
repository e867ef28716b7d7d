//! Taking the notes out of what a model wrote: a summary, the writer's digest or a handoff.

use super::marks::{Mark, Marked, ids, is_marked, marked_lines};
use super::note::STEP_LETTER;
use super::{Moment, NoteKind, Source, prose};
use crate::session::record::Record;
use crate::session::record::conversation::Conversation;
use crate::session::record::exchange::MessageKind;
use crate::session::record::written::{Notebook, Subject};
use crate::session::rules::Quote;
use crate::session::voice::Voices;
use crate::text::{self, Wording};

/// A model is asked for 25. Far more is not a list of notes, and only so many are read.
const MOST_LINES: usize = 200;
/// How many notes of a kind are taken from a summary that marks none.
const MOST_UNMARKED: usize = 8;
const EVIDENCE_UNITS: usize = 500;

impl Record {
    /// Of the summary that is about to be added.
    pub(crate) fn take_notes_from_summary(&mut self, summary: &str) {
        let now = Moment { summary: self.summaries.len() as u32 + 1, ..self.moment() };
        let mut marked = marked_lines(summary);
        marked.truncate(MOST_LINES);
        marked.retain(|line| !self.conversation.only_shows(&line.text));
        let is_next = |line: &Marked| matches!(line.mark, Mark::Step | Mark::Note(NoteKind::Open));
        if marked.iter().any(is_next) || prose::has_next_steps(summary) {
            self.notes.retire_where(now, super::Note::is_step);
        }
        self.take_marked(&marked, now);
        if marked.iter().all(|line| !matches!(line.mark, Mark::Note(_))) {
            for kind in [NoteKind::Decision, NoteKind::Pitfall] {
                let mut lines = prose::unmarked(summary, kind);
                lines.truncate(MOST_UNMARKED);
                lines.retain(|line| !self.conversation.only_shows(line));
                for line in lines {
                    self.notes.add(kind, line, Source::Record, now);
                }
            }
        }
    }

    /// A model that ignores the marks may still use the headings.
    pub(crate) fn take_notes_from_notebook(&mut self, notebook: &Notebook<'_>) {
        let mut marked = marked_lines(&notebook.digest_text());
        if marked.is_empty() {
            for (subject, mark) in [
                (Subject::Architecture, Mark::Note(NoteKind::Finding)),
                (Subject::Decisions, Mark::Note(NoteKind::Decision)),
                (Subject::Pitfalls, Mark::Note(NoteKind::Pitfall)),
                (Subject::Rules, Mark::Rule),
            ] {
                marked.extend(
                    notebook.points(subject).into_iter().map(|text| Marked::new(mark, text)),
                );
            }
        }
        self.take_marked(&marked, self.moment());
    }

    pub(crate) fn moment(&self) -> Moment {
        Moment { summary: self.summaries.len() as u32, after: self.conversation.count() }
    }

    fn take_marked(&mut self, marked: &[Marked], now: Moment) {
        let marked = &marked[..marked.len().min(MOST_LINES)];
        let lines = |mark: Mark| {
            marked.iter().filter(move |line| line.mark == mark).map(|line| line.text.as_str())
        };
        // First, since "OBSOLETE: use Redis" must not strike the "use Redis for sessions only" that
        // replaces it.
        for line in lines(Mark::Obsolete) {
            self.strike(line, now);
        }
        for line in marked {
            match line.mark {
                Mark::Note(kind) => self.notes.add(kind, &line.text, Source::Model, now),
                Mark::Step => {
                    self.notes.add_as(STEP_LETTER, NoteKind::Open, &line.text, Source::Model, now);
                }
                Mark::Rule | Mark::Obsolete => {}
            }
        }
        self.conversation.adopt_rules(&lines(Mark::Rule).collect::<Vec<_>>());
    }

    /// `line` gives ids, or else the words of what no longer holds.
    fn strike(&mut self, line: &str, now: Moment) {
        let (ids, wording) = (ids(line), Wording::new(line));
        let is_long_enough = text::words(line).nth(2).is_some();
        self.notes.retire_where(now, |note| match ids.is_empty() {
            true => {
                wording.quotes(&note.text)
                    || (is_long_enough && Wording::new(&note.text).quotes(line))
            }
            false => ids.contains(&note.id),
        });
        for id in ids.iter().filter(|id| id.starts_with('R')) {
            let mut quotations = line.split(['"', '“', '”', '「', '」']).skip(1).step_by(2);
            let evidence = quotations.find_map(|quoted| self.conversation.sentence_with(quoted));
            self.conversation.rules.retire(id, evidence);
        }
    }
}

impl Conversation {
    fn adopt_rules(&mut self, lines: &[&str]) {
        let mut rules = std::mem::take(&mut self.rules);
        let typed = self.history().filter(|message| message.kind != MessageKind::Command);
        rules.adopt_lines(lines, typed.map(|message| (message.number, message.text.as_str())));
        self.rules = rules;
    }

    /// Whether the words stood behind a mark in something that the user pasted or quoted. A summary
    /// that repeats the message then repeats the mark, and means nothing by it.
    fn only_shows(&self, words: &str) -> bool {
        let has_marked = |text: &str| {
            text.contains(words) && text.lines().any(|line| line.contains(words) && is_marked(line))
        };
        self.history().any(|message| {
            has_marked(&message.text) && {
                let Voices { typed, pasted } = Voices::of(&message.text);
                !has_marked(&typed) && !has_marked(&pasted)
            }
        })
    }

    /// The user's own sentence around `quoted`: a part of one could say the opposite of the whole.
    fn sentence_with(&self, quoted: &str) -> Option<Quote> {
        text::words(quoted).nth(1)?;
        let has_it = |text: &&str| Wording::new(text).quotes(quoted);
        let mut typed = self.history().rev().filter(|message| message.kind != MessageKind::Command);
        let is_own = |text: &str| {
            let Voices { typed, pasted } = Voices::of(text);
            has_it(&(typed + &pasted).as_str())
        };
        let message = typed.find(|it| has_it(&it.text.as_str()) && is_own(&it.text))?;
        let line = message.text.lines().find(has_it).unwrap_or(&message.text);
        let mut sentences =
            line.split_inclusive(['。', '！']).flat_map(|piece| piece.split_inclusive(". "));
        let sentence = sentences.find(has_it).unwrap_or(line);
        let text = if text::units(sentence) > EVIDENCE_UNITS { quoted } else { sentence };
        Some(Quote { message: message.number, text: text::clip(text, EVIDENCE_UNITS) })
    }
}
