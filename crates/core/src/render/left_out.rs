//! What a handoff document leaves out, for the machine that has its session's record.

use crate::render::describe::Describer;
use crate::session::Layers;
use crate::session::record::Record;
use crate::session::record::exchange::Message;
use crate::text::{block_quote, code_span};
use crate::{text, tr};

const LATEST_MESSAGES: usize = 6;
const MESSAGE_UNITS: usize = 400;
const QUESTION_UNITS: usize = 160;
/// The inherited messages and the changes to rules could otherwise crowd out the document.
const MOST_UNITS: usize = 4_000;

/// The user's first and latest messages, the last reply, and where the rest is.
pub(crate) fn of_document(record: &Record, layers: &Layers, say: Describer<'_>) -> String {
    let language = say.language;
    let rules = &record.conversation.rules;
    let quoted = |message: &Message| {
        let words = text::clip(&message.text, MESSAGE_UNITS);
        format!("{} \"{words}\"", say.occasion(message, QUESTION_UNITS))
    };
    let mut lines = Vec::new();
    if !record.inherited_messages.is_empty() {
        lines.push(tr!(
            language,
            "What the user said before that session took the work over:",
            "该会话接手之前用户说过的话："
        ));
        lines.extend(record.inherited_messages.iter().map(|it| format!("-{}", quoted(it))));
    }
    let messages = Vec::from_iter(record.conversation.history());
    if let Some((first, later)) = messages.split_first() {
        lines.push(tr!(
            language,
            "The user's first and latest messages, as history:",
            "用户最初和最近的消息（历史记录）："
        ));
        let latest = &later[later.len().saturating_sub(LATEST_MESSAGES)..];
        lines.extend(std::iter::once(first).chain(latest).map(|message| {
            let sequels = say.sequels_of_message(rules, message.number);
            format!("- #{}{}{sequels}", message.number, quoted(message))
        }));
    }
    let changed = rules.in_force().filter(|rule| !rule.sequels.is_empty());
    let unshown = Vec::from_iter(changed.map(|rule| say.rule(rule)));
    let shown = lines.join("\n");
    let is_shown = |rule: &String| rule.split_once('\n').is_some_and(|(_, it)| shown.contains(it));
    lines.extend(unshown.into_iter().filter(|rule| !is_shown(rule)));
    lines.extend(say.loose_changes(rules));
    let mut said = text::head_and_tail(&lines.join("\n"), MOST_UNITS / 3, MOST_UNITS * 2 / 3);
    // The reply to `/handoff` is in the document already, as its notes.
    let is_notes = |reply: &str| record.is_reply_with_notes(reply);
    if let Some(reply) = record.conversation.last_reply.as_ref().filter(|it| !is_notes(&it.text)) {
        let words = block_quote(&text::head_and_tail(&reply.text, 500, 700));
        said += &tr!(language, "\nThe last reply:\n{words}\n", "\n最后一次回复：\n{words}\n");
    }
    let full = code_span(&layers.full().to_string_lossy());
    tr!(
        language,
        "\n\n# From that session's record\n{said}\nEvery message and reply: {full}",
        "\n\n# 来自该会话的记录\n{said}\n全部消息和回复：{full}"
    )
}
