//! After a quick compaction, the writer's notes are restored to stand in for the full summary.

use handoff_base::text::Language;
use handoff_base::{text, tr};
use handoff_session::record::Record;
use handoff_session::record::written::WrittenNotes;

use super::conversation::{self, Reader};
use super::layer2;

pub const OPENING: &str = "<writer-notes part=\"";
const CLOSING: &str = "</writer-notes>";
/// `hooks/hooks.json` has a hook for each. They hold all that the writer is asked for.
pub(super) const MAX_PARTS: usize = 4;

/// Returns the writer's notes of this window, if the record still has them and they fit a restore.
pub(super) fn notes(record: &Record) -> Option<&WrittenNotes> {
    let has_sections = |notes: &&WrittenNotes| notes.sections.iter().any(|it| !it.is_empty());
    let notes = record.written.last().filter(has_sections)?;
    (bodies(notes, Language::English, &Reader::default()).len() <= MAX_PARTS).then_some(notes)
}

/// Each part fits one hook, and says what it is, since the hooks finish in any order.
pub(super) fn in_parts(record: &Record, language: Language, reader: &Reader<'_>) -> Vec<String> {
    let Some(notes) = notes(record) else { return Vec::new() };
    let calls = record.place().calls.saturating_sub(notes.place.calls);
    let lead = tr!(
        language,
        "You wrote these notes {calls} tool calls before the compaction, in place of a full summary. The summary and the conversation are newer, and override them.",
        "这些笔记是你在压缩前 {calls} 次工具调用时写的，用来代替完整的摘要。摘要和对话更新，以它们为准。"
    );
    let bodies = bodies(notes, language, reader);
    let count = bodies.len();
    let framed = |(number, body)| format!("{OPENING}{number}/{count}\">\n{lead}\n{body}{CLOSING}");
    (1..).zip(bodies).map(framed).collect()
}

fn bodies(notes: &WrittenNotes, language: Language, reader: &Reader<'_>) -> Vec<String> {
    let sections = layer2::section_titles(language).into_iter().zip(&notes.sections);
    let filled = sections.filter(|(_, body)| !text::says_nothing(body));
    let whole = String::from_iter(filled.map(|(title, body)| format!("## {title}\n{body}\n")));
    conversation::cut_into_parts(&conversation::without_tags(&reader.hide(&whole)))
}
