//! The few lines on a session that long-term memory keeps when it ends.

use handoff_base::{text, tr};
use handoff_session::describe::Describer;
use handoff_session::record::Record;
use handoff_session::record::notes::NoteKind;

const MAX_OF_A_KIND: usize = 10;

pub fn lines(record: &Record, say: Describer<'_>) -> Vec<String> {
    let language = say.language;
    let mut lines = Vec::new();
    if let Some(subject) = record.subject() {
        lines.push(tr!(language, "- Began with: {subject}", "- 起点：{subject}"));
    }
    let changed = record.work.changed.iter().rev().take(MAX_OF_A_KIND);
    let files = changed.map(|file| say.path(&file.path)).collect::<Vec<_>>().join(", ");
    if !files.is_empty() {
        lines.push(tr!(language, "- Changed: {files}", "- 改动：{files}"));
    }
    for note in record.notes.in_force(NoteKind::Decision).rev().take(MAX_OF_A_KIND) {
        let decision = text::clip(&note.text, 200);
        lines.push(tr!(language, "- Decided: {decision}", "- 决定：{decision}"));
    }
    lines.extend(record.work.open_tasks().take(MAX_OF_A_KIND).map(|task| say.task(task)));
    lines
}
