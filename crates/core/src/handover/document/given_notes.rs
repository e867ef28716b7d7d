//! Parses the notes that come with `handoff save` into marked lines that a record can take.

use anyhow::{Result, ensure};
use handoff_base::text::markdown::Fences;
use handoff_base::text::{WordIndex, markdown, one_line};
use handoff_base::{store, text, tr_error};
use handoff_session::record::Record;
use handoff_session::record::notes::{Mark, NoteKind, is_marked, marked_lines};
use handoff_session::record::written::Subject;

/// A handoff is read by a model, which is given a tenth of this.
pub const MAX_BYTES: usize = 100_000;

#[derive(Default)]
pub(crate) struct GivenNotes {
    pub notes: Vec<GivenNote>,
    /// Each block of code has its fences.
    pub code: Vec<String>,
}

pub(crate) struct GivenNote {
    pub mark: Mark,
    pub text: String,
}

pub fn ensure_size(bytes: usize) -> Result<()> {
    ensure!(
        bytes <= MAX_BYTES,
        tr_error!(
            "the notes are longer than {} KB, so nothing was saved; give shorter ones",
            "笔记超过了 {} KB，因此没有保存；请缩短",
            MAX_BYTES / 1_000
        )
    );
    Ok(())
}

impl GivenNotes {
    /// What has no mark takes that of its heading, and is otherwise a finding, so that it is kept.
    pub fn read(notes: &str) -> Self {
        let notes = store::without_bom(notes).replace("\r\n", "\n").replace('\r', "\n");
        let mut given = Self::default();
        for section in markdown::sections(&notes) {
            let subject = Subject::of(section.title);
            let default_mark = match subject {
                Some(Subject::Next) => Mark::Step,
                Some(Subject::Decisions) => Mark::Note(NoteKind::Decision),
                Some(Subject::Pitfalls) => Mark::Note(NoteKind::Pitfall),
                _ => Mark::Note(NoteKind::Finding),
            };
            given.take_lines(&section.lines, default_mark);
            if section.level > 0 && section.body().is_empty() && subject.is_none() {
                given.notes.push(GivenNote { mark: default_mark, text: section.title.to_owned() });
            }
        }
        given.notes.retain(|note| !note.text.is_empty());
        given
    }

    fn take_lines(&mut self, lines: &[&str], default_mark: Mark) {
        let mut fences = Fences::default();
        let mut was_code = false;
        // A mark that stands alone above a list applies to each item.
        let mut list_mark = None;
        let mut may_continue = false;
        for line in lines {
            let is_code = fences.is_code(line);
            let item = text::list_item(line);
            if is_code {
                match self.code.last_mut() {
                    Some(block) if was_code => *block += &format!("\n{line}"),
                    _ => self.code.push((*line).to_owned()),
                }
                may_continue = false;
            } else if line.trim().is_empty() {
                may_continue = false;
            } else if is_marked(line) {
                let marked = marked_lines(line).pop();
                // A mark with no words is known only by the item that it would give.
                let alone = || marked_lines(&format!("{line}\n- item")).pop().map(|it| it.mark);
                list_mark = if marked.is_none() { alone() } else { None };
                may_continue = marked.is_some();
                self.notes.extend(marked.map(|it| GivenNote { mark: it.mark, text: it.text }));
            } else if let Some(last) = self.notes.last_mut().filter(|last| {
                // Below a marked line, only what is indented belongs to it.
                let is_wrapped =
                    item.is_none() && last.mark == default_mark && !ends_sentence(&last.text);
                may_continue && (line.starts_with([' ', '\t']) || is_wrapped)
            }) {
                last.text = format!("{} {}", last.text, one_line(item.unwrap_or(line)));
            } else {
                if item.is_none() {
                    list_mark = None;
                }
                let text = one_line(item.unwrap_or(line));
                self.notes.push(GivenNote { mark: list_mark.unwrap_or(default_mark), text });
                may_continue = true;
            }
            was_code = is_code;
        }
    }

    /// Returns the notes that `document` lacks because the record has cut, merged or left them out,
    /// and the rules that quote no message of the user's.
    pub fn missing_from(&self, record: &Record, document: &str) -> Vec<&GivenNote> {
        let is_missing = |note: &&GivenNote| match note.mark {
            Mark::Rule => {
                let words = WordIndex::new(&note.text);
                let quoted = note.text.split(['"', '“', '”', '「', '」']).nth(1);
                let mut rules = record.conversation.rules.iter().map(|rule| &rule.quote.text);
                let quoted = quoted.unwrap_or(&note.text);
                !rules.any(|rule| words.quotes(rule) || WordIndex::new(rule).quotes(quoted))
            }
            Mark::Obsolete => false,
            _ => !document.contains(&note.text),
        };
        self.notes.iter().filter(is_missing).collect()
    }

    pub fn steps(&self) -> Vec<String> {
        let steps = self.notes.iter().filter(|note| note.mark == Mark::Step);
        steps.map(|note| note.text.clone()).collect()
    }

    /// Returns the notes as a model would have replied. New steps replace those that `record` has.
    pub fn reply(&self, record: &Record) -> String {
        let has_steps = !self.steps().is_empty();
        let outdated = record.notes.in_force(NoteKind::Open).filter(|note| {
            has_steps && note.is_step() && self.notes.iter().all(|new| new.text != note.text)
        });
        let struck = outdated.map(|note| format!("OBSOLETE: {}\n", note.id));
        let lines = self.notes.iter().map(|note| format!("{}: {}\n", label(note.mark), note.text));
        struck.chain(lines).collect()
    }
}

pub(crate) fn label(mark: Mark) -> &'static str {
    match mark {
        Mark::Note(kind) => kind.label(),
        Mark::Step => "NEXT",
        Mark::Rule => "RULE",
        Mark::Obsolete => "OBSOLETE",
    }
}

fn ends_sentence(text: &str) -> bool {
    text.ends_with(['.', '!', '?', '。', '！', '？'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn notes_in_any_layout_give_the_same_lines() {
        for notes in [
            "DECISION: Use SQLite for now\nRows stream.\nNEXT: Ship it",
            "\u{feff}- **DECISION:** Use SQLite\r\n  for now\r\n\r\nRows\r\nstream.\r\n\r\nNEXT: Ship it\r\n",
            "## Decisions\n- Use SQLite for now\n## State\nRows stream.\n## 下一步\n1. Ship it",
            "DECISION:\n- Use SQLite for now\n\nRows stream.\n```\nNEXT: Sample\n```\nNEXT:\n\n- Ship it",
        ] {
            assert_eq!(
                GivenNotes::read(notes).reply(&Record::default()),
                "DECISION: Use SQLite for now\nFINDING: Rows stream.\nNEXT: Ship it\n",
                "{notes}"
            );
        }
    }
}
