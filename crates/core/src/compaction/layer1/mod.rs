//! Writes Layer 1, the digest, which is a colleague's note on the session. It serves as a file, as
//! the first piece of a restore, and as what another session is given.

mod knowledge;
mod sections;
mod work;

use handoff_agents::claude::CONTEXT_CAP_UNITS;
use handoff_base::text::{NormalizedText, code_span};
use handoff_base::tr;
use handoff_session::Layers;
use handoff_session::describe::Describer;
use handoff_session::event::Compacted;
use handoff_session::record::Record;
use handoff_session::record::notes::{Marked, marked_lines};

use super::conversation::Reader;
use super::pieces::Restoration;
use crate::compose::{Size, compose, within_bytes};

/// What is left of the cap is for a receipt that a hook gives beside it.
const BUDGET: Size = Size { units: CONTEXT_CAP_UNITS - 200, lines: 200 };
/// A section offers at most so many items, since no more would fit in the lines of the budget.
const MAX_OFFERED: usize = BUDGET.lines;

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// The file is complete in itself.
    File,
    Restore,
    Handover,
}

/// The model has been given this already, word for word.
#[derive(Default)]
struct AlreadyKnown {
    text: NormalizedText,
    /// The summary ends with these notes.
    marked: Vec<Marked>,
}

struct Digest<'a> {
    record: &'a Record,
    describer: Describer<'a>,
    purpose: Purpose,
    known: AlreadyKnown,
    layers: Option<&'a Layers>,
    /// It knows the session's private words. They are not hidden in the paths of the layers.
    reader: Option<&'a Reader<'a>>,
    /// This is true if the reader is also given the conversation.
    has_conversation: bool,
    /// The window began with the message of this number.
    window_start: u32,
}

pub(super) fn file(record: &Record, layers: &Layers, describer: Describer<'_>) -> String {
    let title = tr!(describer.language, "# Session digest", "# 会话记忆摘要");
    Digest::new(record, Some(layers), describer, Purpose::File).write(&title, BUDGET)
}

/// Writes the digest that follows a compaction, less what is still in the model's context.
pub(super) fn restored(restoration: &Restoration<'_>, has_conversation: bool) -> String {
    let Restoration { record, layers, describer, compacted, .. } = *restoration;
    let previous = record.summaries.iter().rev().nth(usize::from(compacted.is_some()));
    let digest = Digest {
        known: compacted.map(AlreadyKnown::of).unwrap_or_default(),
        reader: Some(&restoration.reader),
        has_conversation,
        window_start: previous.map_or(0, |summary| summary.after),
        ..Digest::new(record, Some(layers), describer, Purpose::Restore)
    };
    let opening = tr!(
        describer.language,
        "[AUTO-HANDOFF restore] This session was just compacted. This is from its record. Numbers such as #3 count the user's messages and commands.",
        "[AUTO-HANDOFF 恢复] 本会话刚刚被压缩。以下出自会话记录；#3 表示用户的第 3 条消息或命令，依此类推。"
    );
    let max_bytes = restoration.digest_bytes.saturating_sub(CONTEXT_CAP_UNITS - BUDGET.units);
    within_bytes(max_bytes, BUDGET, |budget| digest.write(&opening, budget))
}

/// Writes the digest for another session, which has seen none of it.
pub(crate) fn handed_over(
    record: &Record,
    layers: Option<&Layers>,
    describer: Describer<'_>,
    budget: Size,
    has_conversation: bool,
) -> String {
    let opening = tr!(
        describer.language,
        "\n# That session's record\nNumbers such as #3 count the user's messages and commands there.",
        "\n# 该会话的记录\n#3 表示用户在该会话中的第 3 条消息或命令，依此类推。"
    );
    let digest =
        Digest { has_conversation, ..Digest::new(record, layers, describer, Purpose::Handover) };
    digest.write(&opening, budget)
}

impl<'a> Digest<'a> {
    fn new(
        record: &'a Record,
        layers: Option<&'a Layers>,
        describer: Describer<'a>,
        purpose: Purpose,
    ) -> Self {
        Self {
            record,
            describer,
            purpose,
            known: AlreadyKnown::default(),
            layers,
            reader: None,
            has_conversation: false,
            window_start: 0,
        }
    }

    fn write(&self, opening: &str, budget: Size) -> String {
        let head =
            [vec![opening.to_owned()], self.describer.known_gaps(self.record)].concat().join("\n");
        let sections = self.sections();
        // The footer is longest when every item is left out.
        let filled = sections.iter().filter(|section| !section.items.is_empty());
        let all = Vec::from_iter(filled.map(|it| (it.noun, it.items.len() + it.unlisted)));
        let room = budget.minus(Size::of(&head)).minus(Size::of(&self.footer(&all)));
        let blank = self.describer.language.pick("Nothing recorded.", "暂无记录。");
        let body = compose(&sections, room, 0, (self.purpose == Purpose::File).then_some(blank));
        format!("{head}\n{}{}", body.text, self.footer(&body.left_out))
    }

    fn footer(&self, left_out: &[(&str, usize)]) -> String {
        let language = self.describer.language;
        let counts = left_out.iter().map(|(noun, count)| format!("{noun} ({count})"));
        let counts = Vec::from_iter(counts).join(language.pick(", ", "、"));
        let mut text = String::new();
        if !counts.is_empty() {
            text =
                tr!(language, "Left out for lack of room: {counts}.\n", "因篇幅省略：{counts}。\n");
        }
        let Some(layers) = self.layers else { return text };
        // They are absolute, since the model may have changed directory.
        let [full, journal] =
            [layers.full(), layers.journal()].map(|path| code_span(&path.to_string_lossy()));
        tr!(
            language,
            "\n## Deep recovery\n{text}- Layer 2 (every message, reply, rule and note): {full}\n- Layer 3 (every tool call; grep it): {journal}\n- Other sessions: `handoff search WORDS`\n",
            "\n## 深度恢复\n{text}- 第 2 层（全部消息、回复、规则和笔记）：{full}\n- 第 3 层（每次工具调用；用 grep 查）：{journal}\n- 其他会话：`handoff search 关键词`\n"
        )
    }
}

impl AlreadyKnown {
    fn of(compacted: &Compacted) -> Self {
        let summary = compacted.summary.as_deref().unwrap_or_default();
        let all = format!("{summary}\n{}", compacted.kept.join("\n"));
        Self { text: NormalizedText::new(&all.replace('\\', "/")), marked: marked_lines(summary) }
    }

    fn states(&self, text: &str) -> bool {
        self.text.states(&text.replace('\\', "/"))
    }
}
