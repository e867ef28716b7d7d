//! What the model is told of the rules, notes and memories that the user has changed by a command.

use handoff_base::text::Language;
use handoff_base::{text, tr};
use handoff_memory::Memory;
use handoff_session::record::review::Entry;

use crate::compose::{Section, Size, compose, in_order};

/// It shares a hook's cap with whatever else is said at that prompt.
const BUDGET: Size = Size { units: 5_000, lines: 40 };
const MEMORY_UNITS: usize = 600;

/// Empty if nothing has changed. `deleted` are the ids of memories whose words are gone.
pub fn text(
    entries: &[Entry],
    memories: &[Memory],
    deleted: &[String],
    language: Language,
) -> String {
    let line = |id: &str, words: &str, holds: bool| match holds {
        true => tr!(language, "- {id} now holds: {words}", "- {id} 现在有效：{words}"),
        false => tr!(language, "- {id} no longer holds: {words}", "- {id} 已不再有效：{words}"),
    };
    let of_memory = |memory: &Memory| {
        let id = memory.short_id();
        let name = match memory.is_kept_rule() {
            true => tr!(language, "The user's rule R-{id}", "用户规则 R-{id}"),
            false => tr!(language, "The memory {id}", "长期记忆 {id}"),
        };
        line(&name, &text::clip(&memory.text(), MEMORY_UNITS), memory.is_active())
    };
    let of_entries = entries.iter().map(|entry| line(&entry.id, &entry.text, entry.is_active()));
    let of_deleted = deleted.iter().map(|id| {
        let id = handoff_memory::short_id(id);
        tr!(
            language,
            "- The memory or rule {id} is deleted. If you were given it, disregard it.",
            "- 长期记忆或规则 {id} 已删除。如果你之前得到过它，请忽略。"
        )
    });
    let items = in_order(of_entries.chain(memories.iter().rev().map(of_memory)).chain(of_deleted));
    if items.is_empty() {
        return String::new();
    }
    let body = compose(&[Section::new(language.pick("Changes", "更改"), items)], BUDGET, 0, None);
    let rest = body.left_out.iter().map(|(_, count)| {
        tr!(
            language,
            "And {count} more: see `handoff rules` and `handoff notes`.",
            "另有 {count} 项：见 `handoff rules` 和 `handoff notes`。"
        )
    });
    let head = tr!(
        language,
        "[AUTO-HANDOFF] The user has made these changes by a command. They override what you were told before.",
        "[AUTO-HANDOFF] 用户通过命令做了以下更改，它们优先于你之前得到的内容。"
    );
    format!("{head}{}{}", body.text, String::from_iter(rest)).trim_end().to_owned()
}
