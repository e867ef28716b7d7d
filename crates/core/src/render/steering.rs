//! What we add to the prompt for the summary.

use super::compose::{Item, Section, Size, compose};
use crate::internal::session::record::Record;
use crate::internal::session::record::notes::NoteKind;
use crate::text::Language;
use crate::{text, tr};

const CARRIED_BUDGET: Size = Size { units: 2_400, lines: 40 };
const GIST_UNITS: usize = 90;

/// After a manual `/compact` this text is printed and stays in the context, so then it lists nothing.
pub fn text(record: &Record, language: Language, is_manual: bool) -> String {
    let request = tr!(
        language,
        "[AUTO-HANDOFF] End the summary, inside its tags, with one line for each of these that is new:\n\
         DECISION: <what was chosen, and why>\n\
         PITFALL: <what failed, and the cause>\n\
         RULE: \"<a standing instruction, in the user's exact words>\"\n\
         NEXT: <unfinished work>\n\
         OBSOLETE: <the id, such as D2, of a carried item that no longer holds; for a rule, also quote the user's words that lifted it>",
        "[AUTO-HANDOFF] 请在摘要末尾（标签之内）为每条新内容各写一行：\n\
         DECISION: <选了什么，为什么>\n\
         PITFALL: <什么失败了，原因>\n\
         RULE: \"<长期有效的要求，照抄用户原话>\"\n\
         NEXT: <未完成的工作>\n\
         OBSOLETE: <不再成立的已记条目的编号，如 D2；若是规则，还要引用用户取消它的原话>"
    );
    let heading = language
        .pick("Carried items (restored after the summary)", "已记条目（摘要之后会自动恢复）");
    if is_manual {
        request
    } else {
        format!("{request}\n{}", carried(record, heading)).trim_end().to_owned()
    }
}

/// The ids and gists of what is being carried, so that a model need not say it again and can strike it.
pub fn carried(record: &Record, heading: &'static str) -> String {
    let rules = record.conversation.rules.in_force().map(|rule| (rule.id(), &rule.quote.text));
    let notes = [NoteKind::Decision, NoteKind::Pitfall, NoteKind::Architecture]
        .into_iter()
        .flat_map(|kind| record.notes.in_force(kind));
    let carried = rules.chain(notes.map(|note| (note.id.clone(), &note.text))).enumerate();
    let items = carried.map(|(order, (id, gist))| {
        Item::new(order, format!("[{id}] {}", text::clip(gist, GIST_UNITS)))
    });
    compose(
        &[Section { heading, items: items.collect(), ..Section::default() }],
        CARRIED_BUDGET,
        0,
        None,
    )
    .text
}
