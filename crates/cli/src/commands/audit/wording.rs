//! The audit and the report share this wording.

use handoff_base::text::{Language, time};
use handoff_base::{text, tr};
use handoff_core::audit::{Gaps, ItemKind, JudgedCompaction, PartialMatch};

/// Returns a notice for each thing that the transcript lacks.
pub fn gaps(gaps: Gaps, language: Language) -> Vec<String> {
    let notices = [
        (
            gaps.lacks_beginning,
            "This transcript starts in the middle of its session. What was said and done before that is not counted or listed here.",
            "这份对话记录从会话中途开始。更早说过和做过的事没有计入，也没有列出。",
        ),
        (
            gaps.has_damaged_lines,
            "Some of this transcript's lines are damaged, and were passed over. Messages, compactions or restores may be missing here.",
            "这份对话记录中有损坏的行，已跳过。这里可能缺少一些消息、压缩或恢复。",
        ),
        (
            gaps.has_unfinished_line,
            "This transcript's last line has no line break, as if it were cut off or still being written, and was passed over.",
            "这份对话记录的最后一行没有换行符，可能被截断或仍在写入，已跳过。",
        ),
    ];
    let applying = notices.into_iter().filter(|(applies, ..)| *applies);
    applying.map(|(_, english, chinese)| language.pick(english, chinese).to_owned()).collect()
}

pub fn time_of(compaction: &JudgedCompaction, language: Language) -> String {
    let unknown = || tr!(language, "time unknown", "时间未知");
    compaction.timestamp.map_or_else(unknown, time::absolute)
}

/// Says whether there was a restore, and how long it was or would have been.
pub fn restore(compaction: &JudgedCompaction, language: Language) -> String {
    let size = text::units(&compaction.restore);
    if compaction.is_injected {
        tr!(
            language,
            "auto-handoff restored {size} characters, as the transcript shows.",
            "对话记录显示，auto-handoff 恢复了 {size} 个字符。"
        )
    } else {
        tr!(
            language,
            "The transcript shows no restore; auto-handoff would have restored {size} characters.",
            "对话记录中没有恢复；auto-handoff 本可恢复 {size} 个字符。"
        )
    }
}

pub fn encrypted_summary(language: Language) -> String {
    tr!(
        language,
        "Codex stored the summary encrypted, so an item counts as kept only if it is in the messages that Codex kept beside it.",
        "Codex 保存的摘要是加密的，因此只有出现在它另外保留的消息里的内容才算作保留。"
    )
}

pub fn plural_of(kind: ItemKind, language: Language) -> &'static str {
    match kind {
        ItemKind::Message => language.pick("Your messages", "你的消息"),
        ItemKind::File => language.pick("Changed files", "修改的文件"),
        ItemKind::Task => language.pick("Open tasks", "未完成任务"),
    }
}

/// Says how much of a message is there.
pub fn share(part: &PartialMatch, language: Language) -> String {
    match (part.present.len(), part.sentences) {
        (0, _) => tr!(language, "only part of a sentence", "只有一句话的一部分"),
        (some, all) => tr!(language, "{some} of {all} sentences", "{all} 句中的 {some} 句"),
    }
}
