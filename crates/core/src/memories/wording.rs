//! Writes what the user is told after a request to long-term memory.

use std::path::Path;

use handoff_base::text::Language;
use handoff_base::{Timestamp, tr};
use handoff_memory::outcome::{Effect, MemoryOutcome, Renewal};
use handoff_memory::sync::Synced;
use handoff_memory::wording;
use handoff_search::Hit;
use serde::Serialize;

/// This is a hit in full. Its fields are those of `show --json`.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Shown {
    Memory {
        #[serde(flatten)]
        hit: Box<Hit>,
        whole: String,
    },
    /// It comes from any other source, such as a document or a session.
    Excerpt { id: String, whole: String },
}

/// `root` is the store's folder.
pub fn shown(shown: &Shown, root: &Path, now: Timestamp, language: Language) -> String {
    match shown {
        Shown::Memory { hit, whole } => {
            let heading = handoff_search::wording::hit(hit, root, now, language);
            format!("{heading}\n\n{}", whole.trim_end())
        }
        Shown::Excerpt { whole, .. } => whole.trim_end().to_owned(),
    }
}

pub fn outcome(outcome: &MemoryOutcome, now: Timestamp, language: Language) -> String {
    let mut lines = vec![effect(&outcome.effect, now, language)];
    for copy in &outcome.withdrawn {
        let copy = copy.display();
        lines.push(tr!(
            language,
            "Took its promoted copy, {copy}, out of Claude Code's sight. `handoff promote` writes a new one.",
            "已移走它提升后的副本 {copy}。可用 `handoff promote` 重新生成。"
        ));
    }
    lines.join("\n")
}

pub fn effect(effect: &Effect, now: Timestamp, language: Language) -> String {
    match effect {
        Effect::Remembered { saved, is_unasked } => {
            wording::remembered(saved, *is_unasked, language)
        }
        Effect::Edited { memory, renewals } => {
            let line = wording::line(memory, language);
            let mut lines = vec![tr!(language, "✏️ Edited {line}", "✏️ 已修改{line}")];
            for renewal in renewals {
                lines.push(match renewal {
                    Renewal::Written(path) => promoted(path, language),
                    Renewal::Failed { copy, error } => format!("{}: {error:#}", copy.display()),
                });
            }
            lines.join("\n")
        }
        Effect::Resolved(memory) => wording::resolved(memory, now, language),
        Effect::Archived(memory) => {
            let line = wording::line(memory, language);
            let status = wording::status_name(memory.status.name(), language);
            tr!(language, "📦 Now {status}: {line}", "📦 状态改为“{status}”：{line}")
        }
        Effect::Forgotten(memory) => {
            // The words are not repeated, since the receipt may itself be recorded.
            let kind = wording::kind_name(memory.kind.name(), language);
            let id = memory.short_id();
            tr!(
                language,
                "🗑️ Forgot {kind} {id}\nIt is gone from the store, its backups and the records of sessions. The agent's own transcripts, and the history on a remote of `handoff sync`, are not changed.",
                "🗑️ 已忘记{kind} {id}\n它已从记忆库、备份和会话记录中删除。智能体自己的对话文件和 `handoff sync` 远端的历史不会改动。"
            )
        }
        Effect::Undone(changes) => wording::undone(changes, language),
        Effect::Promoted(path) => promoted(path, language),
        Effect::Synced(sync) => synced(sync, language),
    }
}

/// Tells the model, which would otherwise carry out the request in the prompt a second time.
pub(crate) fn already_done(receipt: &str, language: Language) -> String {
    tr!(
        language,
        "[AUTO-HANDOFF] Long-term memory is already updated, and the user has seen this receipt. Whatever else the message asks for is still to be done.\n{receipt}",
        "[AUTO-HANDOFF] 长期记忆已更新，用户已看到下面的回执。消息里的其他要求仍需照做。\n{receipt}"
    )
}

pub(crate) fn save_what_is_meant(language: Language) -> String {
    tr!(
        language,
        "[AUTO-HANDOFF] Nothing has been saved yet. If the user asks you to remember something for later sessions, save what they mean as one sentence that makes sense alone: use the `remember` tool, or `handoff remember --type TYPE 'TEXT'`. Then tell them what you saved.",
        "[AUTO-HANDOFF] 还没有保存任何内容。如果用户要你记住某件事供以后的会话使用，请把他们指的内容写成一句独立成立的话并保存：用 `remember` 工具，或 `handoff remember --type 类型 '内容'`。然后告诉用户你保存了什么。"
    )
}

pub(crate) fn not_changed(error: &anyhow::Error, language: Language) -> String {
    tr!(
        language,
        "[AUTO-HANDOFF] Long-term memory was not changed: {error:#}",
        "[AUTO-HANDOFF] 长期记忆没有改动：{error:#}"
    )
}

fn promoted(path: &Path, language: Language) -> String {
    let path = path.display();
    tr!(
        language,
        "Wrote {path}. Claude Code has it from the next session on.",
        "已写入 {path}，从下一个会话起 Claude Code 会自动加载。"
    )
}

fn synced(synced: &Synced, language: Language) -> String {
    let Synced { sent, received, restored, .. } = synced;
    let mut lines = vec![tr!(
        language,
        "In step. Sent: {sent}; received: {received}.",
        "已同步。发送 {sent} 条，接收 {received} 条。"
    )];
    if *restored > 0 {
        lines.push(tr!(
            language,
            "⚠️ Files that seemed lost here came back from the remote: {restored}. If you meant to delete them, use `handoff forget ID`.",
            "⚠️ 本机似乎丢失的 {restored} 个文件已从远端恢复。若确实要删除，请用 `handoff forget 编号`。"
        ));
    }
    for (ours, theirs) in &synced.conflicts {
        lines.push(tr!(
            language,
            "⚠️ {ours} was changed on both sides. The other version is kept as {theirs}; archive the one that is wrong.",
            "⚠️ {ours} 在两边都有改动，另一个版本保存为 {theirs}；请归档不对的那一个。"
        ));
    }
    lines.join("\n")
}

pub fn still_on_board(file: &Path, language: Language) -> String {
    let file = file.display();
    tr!(
        language,
        "⚠️ The task board still quotes it, and sessions are given that. Edit {file}",
        "⚠️ 任务看板里仍有这些内容，会话会读到它。请编辑 {file}"
    )
}
