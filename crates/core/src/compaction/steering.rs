//! Writes what we add to the agent's prompt for the summary.

use handoff_agents::claude::CONTEXT_CAP_UNITS;
use handoff_base::text::Language;
use handoff_base::{text, tr};
use handoff_session::describe::note::vocabulary;
use handoff_session::record::Record;
use handoff_session::record::written::Place;

use super::stand_in;
use crate::hook::HookCall;
use crate::writer;

/// Whatever we ask of a summary opens with this.
pub const MARK: &str = "[AUTO-HANDOFF]";
/// This much of the host's cap is left for the lines on private text and on what is not listed.
const SPARE_UNITS: usize = 400;
/// Notes are folded into so much, which leaves room for those of the next window.
const FOLDED_UNITS: usize = 2_500;

#[derive(Clone, Copy)]
pub(crate) enum Brevity {
    Full,
    /// The summary is to hold only what came after the writer's notes, which end at this place.
    Since(Place),
}

impl Brevity {
    pub(crate) fn choose(call: &HookCall<'_>, record: &Record) -> Self {
        let state = &call.session.state;
        // A user who says what the summary is to hold wants one that is written anew.
        if !call.config.is_compaction_quick || !call.input.summary_instructions().is_empty() {
            return Self::Full;
        }
        let gauge = call.input.measure(state).apply(&mut state.clone(), call.config.threshold);
        let has_conversation = call.config.carry.bytes(gauge.window.compacts_at) > 0;
        let place = stand_in::notes(record).map(|notes| notes.place);
        let is_fresh =
            place == state.writer.place && writer::has_fresh_notes(&state.writer, &gauge);
        match place {
            Some(place) if is_fresh && has_conversation => Self::Since(place),
            _ => Self::Full,
        }
    }
}

/// Returns what to ask of the summary, and notes in the state what the restore must then hold.
pub(crate) fn for_summary(
    call: &mut HookCall<'_>,
    record: &Record,
    brevity: Brevity,
) -> Option<String> {
    let language = call.config.language(call.session.env);
    let is_quick = matches!(brevity, Brevity::Since(_));
    // If the restore cannot be told to give the notes, the summary must not rely on them.
    let is_noted = call.session.try_change(|it| it.writer.stands_in_for_summary = is_quick).is_ok();
    let request = match brevity {
        Brevity::Since(place) if is_noted => Some(only_new(record, place, language)),
        _ if call.session.state.writer.is_up_to_date(record.place()) => None,
        _ => Some(text(record, language)),
    };
    if call.session.private().is_empty() {
        return request;
    }
    Some(format!("{}\n{}", request.as_deref().unwrap_or(MARK), keep_private(language)))
}

fn only_new(record: &Record, noted: Place, language: Language) -> String {
    let calls = record.place().calls.saturating_sub(noted.calls);
    let messages = record.place().messages.saturating_sub(noted.messages);
    let lines = vocabulary(language);
    let request = tr!(
        language,
        "{MARK} The user is waiting, and has chosen a quick compaction. So leave out the analysis and every section that is asked for above. \
         Your full notes on this conversation are saved already. You will be given them beside this summary, with the user's messages and your replies word for word. \
         The notes lack only the last {calls} tool calls and {messages} user messages. In <summary>, write what those brought that your replies do not say, \
         then where the work stands and the very next step. Write at most 200 words, in short lines with exact names and values. \
         Open a line with one of these labels if it must outlast later compactions:\n{lines}",
        "{MARK} 用户正在等待，并选择了快速压缩。因此请省略分析以及上面要求的所有小节。\
         你对这段对话的完整笔记已经保存，之后会连同用户的消息和你的回复原文，与这份摘要一起交给你。\
         笔记只缺最后 {calls} 次工具调用和 {messages} 条用户消息。请在 <summary> 中写出它们带来的、你的回复里没有说到的内容，\
         再写工作进展到哪里以及紧接着的下一步。不超过 300 字，每行简短，名称和数值要准确。\
         需要在以后的压缩中继续保留的行，请用下列标签开头：\n{lines}"
    );
    with_carried(request, record, language)
}

pub fn text(record: &Record, language: Language) -> String {
    let lines = vocabulary(language);
    let request = tr!(
        language,
        "{MARK} After the summary, go through the conversation once more from its start, and list what a colleague taking over \
         would otherwise redo, get wrong or ask the user again. These lines are kept through every later compaction, so include such \
         things even if the summary has them. One short line for each item, clear by itself, with exact names and values; at most 25:\n{lines}",
        "{MARK} 写完摘要后，请从头再看一遍对话，列出接手的同事若不知道就会重做、做错或再次询问用户的内容。\
         这些行在以后的每次压缩中都会保留，所以即使摘要里已有也要列出。每条一行，简短且单独可懂，名称和数值要准确；最多 25 条：\n{lines}"
    );
    with_carried(request, record, language)
}

fn with_carried(request: String, record: &Record, language: Language) -> String {
    let room = CONTEXT_CAP_UNITS - SPARE_UNITS - text::units(&request);
    request + &carried(record, language, room)
}

/// This is added in a session in which the user has marked something as private.
fn keep_private(language: Language) -> String {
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
