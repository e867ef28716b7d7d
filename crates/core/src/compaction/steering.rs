//! Writes what we add to the agent's prompt for the summary.

use handoff_agents::claude::CONTEXT_CAP_UNITS;
use handoff_base::text::Language;
use handoff_base::{text, tr};
use handoff_session::describe::note::vocabulary;
use handoff_session::record::Record;

/// This much of the host's cap is left for the lines on private text and on what is not listed.
const SPARE_UNITS: usize = 400;
/// Notes are folded into so much, which leaves room for those of the next window.
const FOLDED_UNITS: usize = 2_500;

pub fn text(record: &Record, language: Language) -> String {
    let lines = vocabulary(language);
    let request = tr!(
        language,
        "[AUTO-HANDOFF] After the summary, go through the conversation once more from its start, and list what a colleague taking over \
         would otherwise redo, get wrong or ask the user again. These lines are kept through every later compaction, so include such \
         things even if the summary has them. One short line for each item, clear by itself, with exact names and values; at most 25:\n{lines}",
        "[AUTO-HANDOFF] 写完摘要后，请从头再看一遍对话，列出接手的同事若不知道就会重做、做错或再次询问用户的内容。\
         这些行在以后的每次压缩中都会保留，所以即使摘要里已有也要列出。每条一行，简短且单独可懂，名称和数值要准确；最多 25 条：\n{lines}"
    );
    let room = CONTEXT_CAP_UNITS - SPARE_UNITS - text::units(&request);
    request + &carried(record, language, room)
}

/// This is added in a session in which the user has marked something as private.
pub fn keep_private(language: Language) -> String {
    tr!(
        language,
        "Whatever you repeat or paraphrase from between <private> tags, put between <private> and </private> again.",
        "凡是复述或转述 <private> 标签中的内容，都要重新放在 <private> 和 </private> 之间。"
    )
}

/// Lists every carried rule and note, whole and with its id, and says how to retire, amend or fold
/// them. Past `room` units, the oldest notes are listed, since those are the ones to fold.
pub fn carried(record: &Record, language: Language, room: usize) -> String {
    let rules = record.conversation.rules.in_force().map(|rule| (rule.id(), &rule.quote.text));
    let notes = record.notes.carried().map(|note| (note.id.clone(), &note.text));
    let lines = Vec::from_iter(notes.chain(rules).map(|(id, words)| format!("\n[{id}] {words}")));
    if lines.is_empty() {
        return String::new();
    }
    let mut text = tr!(
        language,
        "\nOBSOLETE: <the ids of the items below that are overturned or done, and of any R item that was lifted, was for work that is finished, or was never a standing rule; as in D1, O2, R3>\n\
         Put OBSOLETE first. To amend an item, retire its id and write the whole new line.",
        "\nOBSOLETE: <下列条目中已被推翻或已完成者的编号，以及已被取消、只针对已完成的工作或本来就不是长期规则的 R 条目的编号；如 D1, O2, R3>\n\
         OBSOLETE 写在最前面。要修改某个条目，先作废它的编号，再写出完整的新行。"
    );
    if record.notes.need_folding() {
        text += &tr!(
            language,
            "\nThese notes have outgrown their room. Fold them into about {FOLDED_UNITS} characters: retire what no longer matters, and replace related ones by one line each, keeping every name and value. Such lines do not count towards the 25.",
            "\n这些笔记已经超出篇幅。请把它们合并到约 {FOLDED_UNITS} 个字符：作废不再重要的，把相关的几条换成一行，保留所有名称和数值。这些行不计入 25 条。"
        );
    }
    text += language.pick("\nKept already; do not list again:", "\n已记条目，不必再列：");
    let mut used = text::units(&text);
    let mut unlisted = 0;
    for line in &lines {
        used += text::units(line);
        if used <= room {
            text += line;
        } else {
            unlisted += 1;
        }
    }
    if unlisted > 0 {
        text += &tr!(
            language,
            "\n({unlisted} more are kept, and do not fit here.)",
            "\n（另有 {unlisted} 条已保留，这里放不下。）"
        );
    }
    text
}
