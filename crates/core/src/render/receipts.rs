//! What the user and the model are told of memories: receipts and search results.

use std::path::Path;

use super::board;
use crate::memory::actions::Remembered;
use crate::memory::{FROM_REPOSITORY, Kind, Memory};
use crate::search::{Hit, Source};
use crate::text::{Language, time};
use crate::{Timestamp, text, tr};

const TEXT_UNITS: usize = 300;

/// `is_unasked` if the model saved it of its own accord.
pub fn remembered(saved: &Remembered, is_unasked: bool, language: Language) -> String {
    let Remembered { memory, total, .. } = saved;
    let kind = memory.kind.name();
    let text = text::clip(&memory.text(), TEXT_UNITS);
    let id = memory.short_id();
    let path = memory.file.as_ref().map_or("index.json", |file| &file.path);
    let tags = if memory.tags.is_empty() { "-".to_owned() } else { memory.tags.join(", ") };
    let mut lines = vec![match (saved.is_new, is_unasked) {
        (false, _) => tr!(
            language,
            "✅ Already remembered: {text}\n📁 Saved to: {path}",
            "✅ 之前已记住：{text}\n📁 保存位置：{path}"
        ),
        (true, true) => tr!(
            language,
            "💾 Saved as {kind}: {text}\n(say \"undo\" within 30 seconds to cancel)",
            "💾 已保存为 {kind}：{text}\n（30 秒内说“撤销”可取消）"
        ),
        (true, false) => tr!(
            language,
            "✅ Remembered: {text}\n📁 Saved to: {path}\n🏷️ Tags: {tags}\n📊 Total memories: {total}",
            "✅ 已记住：{text}\n📁 保存位置：{path}\n🏷️ 标签：{tags}\n📊 记忆总数：{total}"
        ),
    }];
    if saved.is_new && memory.kind == Kind::Blocker {
        let title = text::clip(&text, 80);
        lines.push(tr!(
            language,
            "🚧 Detected blocker: {title}\nTo close it, say \"blocker resolved: <the fix>\".",
            "🚧 发现阻碍：{title}\n解决后请说“阻碍已解决：<解决办法>”。"
        ));
    }
    lines.extend(
        saved
            .superseded
            .iter()
            .map(line)
            .map(|old| tr!(language, "♻️ It replaces {old}", "♻️ 已取代 {old}")),
    );
    lines.extend(
        saved
            .rivals
            .iter()
            .map(line)
            .map(|rival| tr!(language, "⚠️ It may contradict {rival}", "⚠️ 可能与此冲突：{rival}")),
    );
    lines.extend(saved.rivals.first().map(Memory::short_id).map(|old| {
        tr!(
            language,
            "If it replaces that one: handoff archive {old} --for {id}",
            "若要取代它：handoff archive {old} --for {id}"
        )
    }));
    lines.join("\n")
}

pub fn resolved(memory: &Memory, now: Timestamp, language: Language) -> String {
    let title = text::clip(&memory.text(), 80);
    let hours = (now - memory.at).max(0) / 3_600;
    let days = hours / 24;
    let hours = hours % 24;
    match memory.kind {
        Kind::Blocker => tr!(
            language,
            "✅ Blocker resolved: {title}\n📝 Updated memory with resolution timestamp\n⏱️ Blocked for: {days} days {hours} hours",
            "✅ 阻碍已解决：{title}\n📝 已在记忆中记下解决时间\n⏱️ 阻塞时长：{days} 天 {hours} 小时"
        ),
        _ => tr!(language, "✅ Resolved: {title}", "✅ 已解决：{title}"),
    }
}

pub fn undone(changes: &[(Memory, bool)], language: Language) -> String {
    let describe = |(memory, is_gone): &(Memory, bool)| {
        let (memory, status) = (line(memory), memory.status.name());
        if *is_gone {
            tr!(language, "↩️ Removed {memory}", "↩️ 已删除 {memory}")
        } else {
            tr!(language, "↩️ Put back as {status}: {memory}", "↩️ 已恢复为 {status}：{memory}")
        }
    };
    changes.iter().map(describe).collect::<Vec<_>>().join("\n")
}

/// For the model, when a command has failed as this memory describes.
pub fn familiar_error(memory: &Memory, now: Timestamp, language: Language) -> String {
    let known = line(memory);
    let when = when(memory.at, now, language);
    let fix = text::clip(memory.fix(), TEXT_UNITS);
    match (memory.is_active(), memory.kind) {
        (true, Kind::Blocker) => tr!(
            language,
            "[AUTO-HANDOFF] This error matches an open blocker from {when}: {known}",
            "[AUTO-HANDOFF] 这个报错与一条未解决的阻碍吻合，记于 {when}：{known}"
        ),
        (true, _) => tr!(
            language,
            "[AUTO-HANDOFF] This error matches a memory from {when}: {known}",
            "[AUTO-HANDOFF] 这个报错与一条记忆吻合，记于 {when}：{known}"
        ),
        _ => tr!(
            language,
            "[AUTO-HANDOFF] This error was met on {when} and resolved: {known}\nThe fix then: {fix}",
            "[AUTO-HANDOFF] 这个报错在 {when} 出现过并已解决：{known}\n当时的解决办法：{fix}"
        ),
    }
}

pub fn line(memory: &Memory) -> String {
    let is_chinese = memory.content.chars().any(text::is_cjk);
    let words = words(memory, if is_chinese { Language::Chinese } else { Language::English });
    format!("{} {}: {words}", memory.kind.name(), memory.short_id())
}

/// What it says, and whose text that is unless it is the user's.
pub(super) fn words(memory: &Memory, language: Language) -> String {
    let words = text::clip(&memory.text(), 200);
    if memory.is_from_repository() {
        board::quoted(&words, language)
    } else {
        with_author(&words, memory.is_by_model, language)
    }
}

pub(super) fn with_author(words: &str, is_by_model: bool, language: Language) -> String {
    if is_by_model {
        tr!(language, "{words} (saved by a model)", "{words}（由模型保存）")
    } else {
        words.to_owned()
    }
}

pub fn when(at: Timestamp, now: Timestamp, language: Language) -> String {
    format!("{} ({})", time::absolute(at), time::relative(at, now, language))
}

/// `hits` are worded already. `count` is how many memories matched.
pub(super) fn listing(
    topic: &str,
    count: usize,
    hits: &[(Source, String)],
    language: Language,
) -> String {
    let topic = text::clip(topic, 80);
    let shown = hits.iter().filter(|(source, _)| *source == Source::Memory).count();
    let mut lines = vec![match (topic.is_empty(), hits.len() - shown) {
        (true, 0) => tr!(language, "🔍 Found {count} memories:", "🔍 找到 {count} 条记忆："),
        (true, sessions) => tr!(
            language,
            "🔍 Found {sessions} sessions and {count} memories of that time:",
            "🔍 找到那段时间的 {sessions} 个会话和 {count} 条记忆："
        ),
        (_, 0) => {
            tr!(
                language,
                "🔍 Found {count} memories about \"{topic}\":",
                "🔍 找到 {count} 条关于“{topic}”的记忆："
            )
        }
        (_, others) => tr!(
            language,
            "🔍 Found {count} memories and {others} other records about \"{topic}\":",
            "🔍 找到 {count} 条记忆和 {others} 条其他记录，关于“{topic}”："
        ),
    }];
    lines.extend((1..).zip(hits).map(|(number, (_, hit))| format!("{number}. {hit}")));
    lines.push(match (hits.is_empty(), count - shown) {
        (true, _) => tr!(
            language,
            "Try other or fewer words. `handoff remember TEXT` saves a memory.",
            "换个词或少用几个词试试。`handoff remember 内容` 可保存记忆。"
        ),
        (_, 0) => tr!(language, "`handoff show ID` opens one.", "用 `handoff show ID` 查看详情。"),
        (_, more) => tr!(
            language,
            "`handoff show ID` opens one, and --limit shows the other {more}.",
            "用 `handoff show ID` 查看详情，用 --limit 显示其余 {more} 条。"
        ),
    });
    lines.join("\n")
}

pub fn hit(hit: &Hit, root: &Path, now: Timestamp, language: Language) -> String {
    let ago = time::relative(hit.timestamp, now, language);
    let date = time::absolute(hit.timestamp);
    let label = match hit.source {
        Source::Memory if hit.status == "active" => hit.kind.clone(),
        Source::Memory => format!("{} [{}]", hit.kind, hit.status),
        other => other.name().to_owned(),
    };
    let project = hit.project.as_ref().map_or_else(
        || tr!(language, "All projects", "所有项目"),
        |name| tr!(language, "Project: {name}", "项目：{name}"),
    );
    let after = hit
        .after
        .iter()
        .map(|event| tr!(language, ", after {event}", "，在 {event} 之后"))
        .collect::<String>();
    let path = hit
        .path
        .as_deref()
        .map(|path| path.strip_prefix(root).unwrap_or(path).display().to_string());
    let link = match path {
        Some(path) if hit.source == Source::Memory => path,
        Some(path) => format!("{} in {}", hit.id, text::clip_start(&path, 70)),
        None => hit.id.clone(),
    };
    let why = hit
        .why
        .iter()
        .filter(|why| !hit.text.contains(why.as_str()))
        .map(|why| format!("💡 {why}"));
    let notes = why.chain(hit.resolution.iter().map(|fix| format!("✅ {fix}")));
    let words = match hit.tags.iter().any(|tag| tag == FROM_REPOSITORY) {
        true => board::quoted(&hit.text, language),
        false => with_author(&hit.text, hit.is_models_memory(), language),
    };
    let lines = [format!("{label}: {words} ({ago})"), format!("📁 {project}")]
        .into_iter()
        .chain(notes)
        .chain([format!("🕒 {date}{after}"), format!("🔗 {link}")]);
    lines.collect::<Vec<_>>().join("\n   ")
}
