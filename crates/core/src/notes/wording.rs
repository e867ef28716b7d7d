//! Writes what `handoff notes` and `handoff show` say of what the agent knows.

use handoff_base::text::{Language, block_quote, time};
use handoff_base::{text, tr};
use handoff_memory::wording::kind_name;
use handoff_session::describe::Describer;
use handoff_session::record::exchange::Step;
use handoff_session::record::notes::{Source, Status};
use handoff_session::record::origin::Origin;
use handoff_session::record::review::{Entry, RULE_KIND};

use super::known::{Item, Scope};

/// This much is shown of each end of a long message or reply.
const SHOWN_UNITS: usize = 1_500;
/// Only English needs headings of its own, because Chinese has no plural.
const HEADINGS: [(&str, &str); 11] = [
    (RULE_KIND, "Rules"),
    ("preference", "Preferences"),
    ("blocker", "Blockers"),
    ("decision", "Decisions"),
    ("context", "Context"),
    ("procedure", "Procedures"),
    ("finding", "Findings"),
    ("pitfall", "Pitfalls"),
    ("value", "Values"),
    ("note", "Notes"),
    ("open", "Open work"),
];
const MAX_CHOICES: usize = 12;
const LINE_UNITS: usize = 600;

pub fn list(items: &[Item], session: Option<&str>, language: Language) -> String {
    if items.is_empty() {
        return tr!(
            language,
            "There are no notes here yet. Rules and facts are noted as you state them, and the model's notes at each compaction or /handoff.",
            "这里还没有笔记。规则和事实在你说出时记下，模型的笔记在每次压缩或 /handoff 时记下。"
        );
    }
    let guesses = language.pick(
        "Picked out of prose by an earlier release, and not given to the model unless you edit or keep one",
        "旧版本从正文中摘出的内容；除非你修改或保留，否则不会交给模型",
    );
    let mut blocks = Vec::new();
    for reach in [Scope::Session, Scope::Repository, Scope::Everywhere] {
        let group = |heading: &str, belongs: &dyn Fn(&Entry) -> bool| {
            let listed = items.iter().filter(|item| item.scope == reach && belongs(&item.entry));
            let lines =
                String::from_iter(listed.map(|item| format!("\n    {}", line(item, language))));
            if lines.is_empty() { lines } else { format!("\n  {heading}{lines}") }
        };
        let kinds = HEADINGS.map(|(kind, english)| {
            let heading = language.pick(english, kind_name(kind, language));
            group(heading, &|entry| entry.kind == kind && !entry.is_guess())
        });
        let groups = kinds.concat() + &group(guesses, &Entry::is_guess);
        let title = match session.map(|id| text::head(id, 8)) {
            Some(id) if reach == Scope::Session => tr!(language, "Session {id}", "会话 {id}"),
            _ => scope(reach, language).to_owned(),
        };
        blocks.extend((!groups.is_empty()).then(|| title + &groups));
    }
    blocks.push(tr!(
        language,
        "`handoff show`, `edit` and `forget` take an id, or a few of an item's words. `handoff search` also finds the notes of earlier sessions.",
        "`handoff show`、`edit` 和 `forget` 接受编号，也接受条目里的几个词。更早会话的笔记可用 `handoff search` 查找。"
    ));
    blocks.join("\n\n")
}

pub(super) fn scope(scope: Scope, language: Language) -> &'static str {
    match scope {
        Scope::Session => language.pick("This session", "本会话"),
        Scope::Repository => language.pick("This repository", "本仓库"),
        Scope::Everywhere => language.pick("Every project", "所有项目"),
    }
}

/// Returns the question which of `items` is meant, and a line for each of the first few.
pub fn which(items: &[Item], language: Language) -> (String, Vec<String>) {
    let count = items.len();
    let lines = items.iter().take(MAX_CHOICES).map(|item| line(item, language));
    (
        tr!(
            language,
            "{count} items have those words. Which do you mean?",
            "有 {count} 条包含这些词，你指哪一条？"
        ),
        lines.collect(),
    )
}

pub fn give_an_id(language: Language) -> String {
    tr!(
        language,
        "Nothing was changed. Give its id, or more of its words.",
        "没有做任何改动。请给出它的编号，或多给几个词。"
    )
}

pub fn already_kept(id: &str, language: Language) -> String {
    let id = handoff_memory::short_id(id);
    tr!(language, "{id} is in long-term memory already.", "{id} 已经在长期记忆里了。")
}

pub fn how_to_undo(language: Language) -> String {
    tr!(language, "To take this back, run `handoff undo`.", "若要恢复，运行 `handoff undo`。")
}

pub fn dropped(entry: &Entry, language: Language) -> String {
    let Entry { id, text, .. } = entry;
    let memory = short_memory_id(entry).map_or_else(String::new, |memory| {
        tr!(
            language,
            "Its long-term memory {memory} no longer holds either. ",
            "它的长期记忆 {memory} 也不再有效。"
        )
    });
    tr!(
        language,
        "Dropped {id}: {text}\n{memory}The model is told with your next message. To take this back, run `handoff notes edit {id} TEXT`.",
        "已删除 {id}：{text}\n{memory}模型会随你的下一条消息得知。若要恢复，运行 `handoff notes edit {id} 内容`。"
    )
}

pub fn edited(Entry { id, text, .. }: &Entry, language: Language) -> String {
    tr!(
        language,
        "{id} now reads: {text}\nThe model gets this wording with your next message.",
        "{id} 现在是：{text}\n模型会随你的下一条消息得到这个版本。"
    )
}

pub fn kept(entry: &Entry, language: Language) -> String {
    let Entry { id, text, .. } = entry;
    let memory = short_memory_id(entry).unwrap_or_default();
    tr!(
        language,
        "{id} is now the long-term memory {memory}: {text}\nA change to either one changes both.",
        "{id} 现在是长期记忆 {memory}：{text}\n修改其中之一，另一个也随之改变。"
    )
}

pub fn with_origin(item: &Item, origin: Option<&Origin<'_>>, describer: Describer<'_>) -> String {
    let language = describer.language;
    let mut blocks = vec![line(item, language)];
    let Some(&Origin { number, message, step }) = origin else {
        blocks.push(tr!(
            language,
            "No exchange of this session has its words. Try `handoff search` with some of them.",
            "本会话中没有包含这些词的对话。可以用 `handoff search` 查找。"
        ));
        return blocks.join("\n\n");
    };
    let quoted = |words: &str| block_quote(&text::head_and_tail(words, SHOWN_UNITS, SHOWN_UNITS));
    blocks.push(match item.entry.kind {
        RULE_KIND => {
            tr!(language, "It was said in exchange #{number}.", "它出自第 {number} 轮对话。")
        }
        _ => tr!(
            language,
            "The exchange nearest to its words is #{number}.",
            "与它最接近的是第 {number} 轮对话。"
        ),
    });
    blocks.extend(message.map(|message| {
        let day = time::day(message.at);
        let occasion = describer.occasion(message, 400);
        let words = quoted(&message.text);
        tr!(language, "You, on {day}{occasion}:\n{words}", "你（{day}）{occasion}：\n{words}")
    }));
    blocks.extend(step.map(|step| match step {
        Step::Reply { text, .. } => {
            language.pick("The model:\n", "模型：\n").to_owned() + &quoted(text)
        }
        Step::Call(call) => {
            let outcome = call.error.iter().chain(&call.report);
            let words = outcome.fold(call.input.clone(), |words, more| words + "\n" + more);
            let words = quoted(&words);
            let tool = &call.tool;
            tr!(language, "The model called {tool}:\n{words}", "模型调用了 {tool}：\n{words}")
        }
    }));
    blocks.join("\n\n")
}

fn line(item: &Item, language: Language) -> String {
    let words = text::clip(&item.entry.text, LINE_UNITS);
    let id = item.id();
    let remarks = remarks(item, language);
    tr!(language, "{id:<4} {words} ({remarks})", "{id:<4} {words}（{remarks}）")
}

pub(super) fn remarks(item: &Item, language: Language) -> String {
    let entry = &item.entry;
    let author = match entry.source {
        Source::User if entry.kind == RULE_KIND || item.note_id().is_none() => {
            language.pick("your words", "你的原话")
        }
        Source::User => language.pick("written by you", "你写的"),
        Source::Model => language.pick("noted by the model", "模型记下"),
        Source::Record => language.pick("picked out by auto-handoff", "auto-handoff 摘出"),
        Source::Repository => language.pick("from a file of the repository", "来自仓库里的文件"),
    };
    let when = item.at.map_or_else(|| tr!(language, "earlier session", "更早的会话"), time::day);
    let first_id = item.note_id().filter(|id| *id != item.id());
    let status = match entry.status {
        Status::Active => None,
        Status::Superseded => Some(language.pick("overturned", "已推翻")),
        Status::Resolved => Some(language.pick("done", "已完成")),
        Status::Dropped => Some(language.pick("dropped", "已删除")),
    };
    let mut remarks = vec![tr!(language, "{author}, {when}", "{author}，{when}")];
    remarks.extend(first_id.map(|id| tr!(language, "kept from {id}", "由 {id} 保留而来")));
    remarks.extend(status.map(str::to_owned).into_iter().chain(item.missing_files.clone()));
    remarks.join(language.pick("; ", "；"))
}

fn short_memory_id(entry: &Entry) -> Option<&str> {
    entry.memory.as_deref().map(|id| text::head(id, 8))
}
