//! Tells the model at the next prompt which rules, notes and memories were changed by a command or
//! in another session.

use anyhow::Result;
use handoff_agents::hook_input::Response;
use handoff_base::project::Project;
use handoff_base::text::Language;
use handoff_base::{text, tr};
use handoff_memory::store::{Store, Thoroughness};
use handoff_memory::{Memory, changes, wording};
use handoff_session::record::review::Entry;

use crate::compose::{Section, Size, compose, in_order};
use crate::hook::HookCall;
use crate::sessions;

/// The news shares a hook's cap with whatever else is said at that prompt.
const BUDGET: Size = Size { units: 4_500, lines: 40 };
const BUDGET_OF_MODELS: Size = Size { units: 1_000, lines: 12 };
const MAX_MEMORY_UNITS: usize = 600;

/// A session hears of what has changed since its brief.
pub(crate) fn begin_listening(call: &mut HookCall<'_>) {
    if !call.session.state.news.is_listening() {
        let start = changes::start_of(call.session.env, &call.session.id);
        call.session.change(|state| state.news.listen_from(start.offset, start.had_all_memories));
    }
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
    let changed = changes::unknown_to(env, &call.session.id, log)?;
    let mut memories = Vec::new();
    let mut of_models = Vec::new();
    let mut deleted = Vec::new();
    if !changed.is_empty() {
        let store = Store::open_with(env, false, Thoroughness::Quick)?;
        let project = Project::at(&call.session.state.project);
        for change in changed {
            match store.find(&change.id) {
                Ok(it) if !it.applies_to(&project) => {}
                Ok(it) if entries.iter().any(|entry| is_same_news(entry, it)) => {}
                Ok(it) if !it.is_active() && text::states(prompt, &it.text()) => {}
                Ok(memory) if change.is_by_model && !memory.is_kept_rule() => {
                    of_models.push(memory.clone())
                }
                Ok(memory) => memories.push(memory.clone()),
                Err(_) => deleted.push(change.id),
            }
        }
        store.drop_in_background();
    }
    // The prompt or an undo is the later word, so what that brings back is not called ended.
    entries.retain(|entry| {
        let is_back = memories.iter().any(|it| entry.memory.as_ref() == Some(&it.id));
        entry.is_active() || !(is_back || text::states(prompt, &entry.text))
    });
    let language = call.config.language(env);
    let of_user = Response::tell_model(describe(&entries, &memories, &deleted, language));
    Ok(of_user.and(Response::tell_model(describe_models(&of_models, language))))
}

fn is_same_news(entry: &Entry, memory: &Memory) -> bool {
    entry.memory.as_ref() == Some(&memory.id) && entry.is_active() == memory.is_active()
}

/// What a model has saved or ended overrides nothing that the user said.
fn describe_models(memories: &[Memory], language: Language) -> String {
    let head = tr!(
        language,
        "[AUTO-HANDOFF] A model in another session has changed long-term memory.",
        "[AUTO-HANDOFF] 另一个会话里的模型改动了长期记忆。"
    );
    let lines = memories.iter().rev().map(|memory| memory_line(memory, language));
    listed(head, lines.collect(), BUDGET_OF_MODELS, language)
}

fn line(id: &str, words: &str, holds: bool, language: Language) -> String {
    if holds {
        tr!(language, "- {id} now holds: {words}", "- {id} 现在有效：{words}")
    } else {
        tr!(language, "- {id} no longer holds: {words}", "- {id} 已不再有效：{words}")
    }
}

fn memory_line(memory: &Memory, language: Language) -> String {
    let id = memory.short_id();
    let name = if memory.is_kept_rule() {
        tr!(language, "The user's rule R-{id}", "用户规则 R-{id}")
    } else {
        tr!(language, "The memory {id}", "长期记忆 {id}")
    };
    let words = wording::words_within(memory, MAX_MEMORY_UNITS, language);
    line(&name, &words, memory.is_active(), language)
}

/// The text is empty if nothing has changed. `deleted` are the ids of memories whose words are
/// gone.
fn describe(
    entries: &[Entry],
    memories: &[Memory],
    deleted: &[String],
    language: Language,
) -> String {
    let of_entries = entries.iter().map(|it| line(&it.id, &it.text, it.is_active(), language));
    let of_memories = memories.iter().rev().map(|memory| memory_line(memory, language));
    let of_deleted = deleted.iter().map(|id| {
        let id = handoff_memory::short_id(id);
        tr!(
            language,
            "- The memory or rule {id} is deleted. If you were given it, disregard it.",
            "- 长期记忆或规则 {id} 已删除。如果你之前得到过它，请忽略。"
        )
    });
    let head = tr!(
        language,
        "[AUTO-HANDOFF] The user has made these changes. They override what you were told before.",
        "[AUTO-HANDOFF] 用户做了以下更改，它们优先于你之前得到的内容。"
    );
    listed(head, of_entries.chain(of_memories).chain(of_deleted).collect(), BUDGET, language)
}

fn listed(head: String, lines: Vec<String>, budget: Size, language: Language) -> String {
    if lines.is_empty() {
        return String::new();
    }
    let section = Section::new(language.pick("Changes", "更改"), in_order(lines.into_iter()));
    let body = compose(&[section], budget, 0, None);
    let rest = body.left_out.iter().map(|(_, count)| {
        tr!(
            language,
            "And {count} more: see `handoff notes`.",
            "另有 {count} 项：见 `handoff notes`。"
        )
    });
    format!("{head}{}{}", body.text, String::from_iter(rest)).trim_end().to_owned()
}
