//! This holds the wording of what the user and the model are told of memories.

use handoff_base::text::lexicon::synonyms;
use handoff_base::text::{Language, time};
use handoff_base::{Timestamp, text, tr};

use crate::actions::Remembered;
use crate::{Kind, Memory};

const TEXT_UNITS: usize = 300;
/// The kinds of a session's notes are here too, because they are listed among the memories.
const CHINESE_KINDS: [(&str, &str); 12] = [
    ("decision", "决策"),
    ("blocker", "阻碍"),
    ("context", "背景"),
    ("preference", "偏好"),
    ("procedure", "流程"),
    ("note", "笔记"),
    ("notes", "笔记"),
    ("rule", "规则"),
    ("finding", "发现"),
    ("pitfall", "踩坑"),
    ("value", "取值"),
    ("open", "待办"),
];
const CHINESE_STATUSES: [(&str, &str); 4] =
    [("active", "有效"), ("resolved", "已解决"), ("superseded", "已取代"), ("archived", "已归档")];

/// Returns what is shown for the stored name of a kind of memory or note.
pub fn kind_name(stored: &str, language: Language) -> &str {
    shown_name(&CHINESE_KINDS, stored, language)
}

pub fn status_name(stored: &str, language: Language) -> &str {
    shown_name(&CHINESE_STATUSES, stored, language)
}

fn shown_name<'a>(table: &[(&str, &'a str)], stored: &'a str, language: Language) -> &'a str {
    let row = table.iter().find(|(name, _)| name.eq_ignore_ascii_case(stored));
    language.pick(stored, row.map_or(stored, |(_, chinese)| chinese))
}

/// Lists the tags of a memory. One that the user wrote as `#tag` stays as they wrote it.
pub fn tags(memory: &Memory, language: Language) -> String {
    if language == Language::English {
        return memory.tags.join(", ");
    }
    let text = memory.text().to_lowercase();
    let mut names = Vec::new();
    for tag in &memory.tags {
        let is_own = text.contains(&format!("#{tag}"));
        let name = synonyms::chinese_name(tag, &text).filter(|_| !is_own).unwrap_or(tag);
        if !names.contains(&name) {
            names.push(name);
        }
    }
    names.join("、")
}

/// `is_unasked` says that the model saved it of its own accord.
pub fn remembered(saved: &Remembered, is_unasked: bool, language: Language) -> String {
    let Remembered { memory, total, .. } = saved;
    let kind = kind_name(memory.kind.name(), language);
    let text = text::clip(&memory.text(), TEXT_UNITS);
    let id = memory.short_id();
    let path = memory.file.as_ref().map_or("index.json", |file| &file.path);
    let tags = if memory.tags.is_empty() { "-".to_owned() } else { tags(memory, language) };
    let mut lines = vec![match (saved.is_new, is_unasked) {
        (false, _) => tr!(
            language,
            "✅ Already remembered: {text}\n📁 Saved to: {path}",
            "✅ 之前已记住：{text}\n📁 保存位置：{path}"
        ),
        (true, true) => tr!(
            language,
            "💾 Saved as {kind}: {text}\n(say \"undo\" within 30 seconds to cancel)",
            "💾 已保存为{kind}：{text}\n（30 秒内说“撤销”可取消）"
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
    if let Some(old) = saved.superseded.as_ref().map(|old| line(old, language)) {
        lines.push(tr!(language, "♻️ It replaces {old}", "♻️ 已取代{old}"));
    }
    for rival in &saved.rivals {
        let day = time::day(rival.at);
        let rival = line(rival, language);
        lines.push(tr!(
            language,
            "⚠️ It may contradict {rival} ({day})",
            "⚠️ 可能与此冲突：{rival}（{day}）"
        ));
    }
    if let Some(old) = saved.rivals.first().map(Memory::short_id) {
        lines.push(tr!(
            language,
            "If it replaces that one: handoff archive {old} --for {id}",
            "若要取代它：handoff archive {old} --for {id}"
        ));
    }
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
            "✅ 阻碍已解决：{title}\n📝 已在记忆中记下解决时间\n⏱️ 受阻时长：{days} 天 {hours} 小时"
        ),
        _ => tr!(language, "✅ Resolved: {title}", "✅ 已解决：{title}"),
    }
}

pub fn undone(changes: &[(Memory, bool)], language: Language) -> String {
    let describe = |(memory, is_gone): &(Memory, bool)| {
        let status = status_name(memory.status.name(), language);
        let memory = line(memory, language);
        if *is_gone {
            tr!(language, "↩️ Removed {memory}", "↩️ 已删除{memory}")
        } else {
            tr!(language, "↩️ Put back as {status}: {memory}", "↩️ 已恢复为{status}：{memory}")
        }
    };
    changes.iter().map(describe).collect::<Vec<_>>().join("\n")
}

/// Tells the model that a command has failed as this memory describes.
pub fn familiar_error(memory: &Memory, now: Timestamp, language: Language) -> String {
    let known = line(memory, language);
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
            "[AUTO-HANDOFF] 这个报错在 {when}出现过并已解决：{known}\n当时的解决办法：{fix}"
        ),
    }
}

pub fn line(memory: &Memory, language: Language) -> String {
    let is_chinese = memory.content.chars().any(text::is_cjk);
    let words = words(memory, if is_chinese { Language::Chinese } else { language });
    let kind = kind_name(memory.kind.name(), language);
    let id = memory.short_id();
    tr!(language, "{kind} {id}: {words}", "{kind} {id}：{words}")
}

/// Returns what a memory says, and whose text that is unless it is the user's.
pub fn words(memory: &Memory, language: Language) -> String {
    words_within(memory, 200, language)
}

pub fn words_within(memory: &Memory, units: usize, language: Language) -> String {
    let words = text::clip(&memory.text(), units);
    if memory.is_from_repository() {
        quoted_from_board(&words, language)
    } else {
        with_author(&words, memory.is_by_model, language)
    }
}

pub fn with_author(words: &str, is_by_model: bool, language: Language) -> String {
    if is_by_model {
        tr!(language, "{words} (saved by a model)", "{words}（由模型保存）")
    } else {
        words.to_owned()
    }
}

pub fn when(at: Timestamp, now: Timestamp, language: Language) -> String {
    let date = time::absolute(at);
    let ago = time::relative(at, now, language);
    tr!(language, "{date} ({ago})", "{date}（{ago}）")
}

/// Marks a line of the board that stands among other things, where it must not pass for the user's
/// words.
pub fn quoted_from_board(line: &str, language: Language) -> String {
    let line = line.replace(['"', '“', '”'], "'");
    tr!(
        language,
        "Quoted from the repository's task board: \"{line}\"",
        "引自仓库的任务看板：“{line}”"
    )
}
