//! Tells the model at the next prompt which rules, notes and memories the user has changed by a
//! command.

use anyhow::Result;
use handoff_agents::hook_input::Response;
use handoff_base::project::Project;
use handoff_base::text::Language;
use handoff_base::{text, tr};
use handoff_memory::store::{Store, Thoroughness};
use handoff_memory::{Memory, changes};
use handoff_session::record::review::Entry;

use crate::compose::{Section, Size, compose, in_order};
use crate::hook::HookCall;
use crate::sessions;

/// The news shares a hook's cap with whatever else is said at that prompt.
const BUDGET: Size = Size { units: 5_000, lines: 40 };
const MAX_MEMORY_UNITS: usize = 600;

/// What was changed before a session's first prompt is in its brief.
pub(crate) fn begin_listening(call: &mut HookCall<'_>) {
    let end = changes::end(call.session.env);
    call.session.change(|state| state.news.listen_from(end));
}

pub(crate) fn tell(call: &mut HookCall<'_>, prompt: &str) -> Result<Response> {
    let env = call.session.env;
    let end = changes::end(env);
    let (ids, log) = call.session.change(|state| state.news.take(end));
    let mut entries: Vec<Entry> = Vec::new();
    if !ids.is_empty() {
        let record = sessions::read(&call.session, call.deadline)?;
        entries.extend(record.entries().filter(|entry| ids.contains(&entry.id)));
    }
    let mut changed = changes::unknown_to(env, &call.session.id, log)?;
    changed.retain(|id| entries.iter().all(|entry| entry.memory.as_ref() != Some(id)));
    let mut memories = Vec::new();
    let mut deleted = Vec::new();
    if !changed.is_empty() {
        let store = Store::open_with(env, false, Thoroughness::Quick)?;
        let project = Project::at(&call.session.state.project);
        for id in changed {
            match store.find(&id) {
                Ok(memory) if memory.applies_to(&project) => memories.push(memory.clone()),
                Ok(_) => {}
                Err(_) => deleted.push(id),
            }
        }
        store.drop_in_background();
    }
    // The prompt is the later word, so what it says again is not called ended.
    entries.retain(|entry| entry.is_active() || !text::states(prompt, &entry.text));
    memories.retain(|memory| memory.is_active() || !text::states(prompt, &memory.text()));
    Ok(Response::tell_model(describe(&entries, &memories, &deleted, call.config.language(env))))
}

/// The text is empty if nothing has changed. `deleted` are the ids of memories whose words are
/// gone.
fn describe(
    entries: &[Entry],
    memories: &[Memory],
    deleted: &[String],
    language: Language,
) -> String {
    let line = |id: &str, words: &str, holds: bool| {
        if holds {
            tr!(language, "- {id} now holds: {words}", "- {id} 现在有效：{words}")
        } else {
            tr!(language, "- {id} no longer holds: {words}", "- {id} 已不再有效：{words}")
        }
    };
    let of_memory = |memory: &Memory| {
        let id = memory.short_id();
        let name = if memory.is_kept_rule() {
            tr!(language, "The user's rule R-{id}", "用户规则 R-{id}")
        } else {
            tr!(language, "The memory {id}", "长期记忆 {id}")
        };
        line(&name, &text::clip(&memory.text(), MAX_MEMORY_UNITS), memory.is_active())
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
        "[AUTO-HANDOFF] The user has made these changes. They override what you were told before.",
        "[AUTO-HANDOFF] 用户做了以下更改，它们优先于你之前得到的内容。"
    );
    format!("{head}{}{}", body.text, String::from_iter(rest)).trim_end().to_owned()
}
