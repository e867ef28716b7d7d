//! Layer 1: a colleague's note on the session, as a file and as the text that is restored after a compaction.

mod history;
mod knowledge;
mod sections;
mod work;

use std::cell::OnceCell;

use super::compose::{Composed, Section, Size, compose, within_bytes};
use crate::host::claude::CONTEXT_CAP_UNITS;
use crate::render::describe::Describer;
use crate::session::Layers;
use crate::session::event::Compacted;
use crate::session::record::Record;
use crate::text::terms::Terms;
use crate::text::{Wording, code_span};
use crate::tr;

/// How a restore opens, in each language and every release. An audit finds it in a transcript by this.
pub const RESTORE_MARKS: [&str; 2] = ["[AUTO-HANDOFF restore]", "[AUTO-HANDOFF 恢复]"];
const BUDGET: Size = Size { units: CONTEXT_CAP_UNITS, lines: 200 };
/// Of one section's items. No more would fit in the lines of the budget.
const MOST_OFFERED: usize = BUDGET.lines;
/// Restored text stays in the context, so long messages are given in full only up to here.
const COMFORTABLE_UNITS: usize = 3_400;

/// What the model has been given already.
#[derive(Default)]
struct Known {
    /// Whether it has a summary. Talk that is spent is then left out, and not only what does not fit.
    is_summary: bool,
    text: String,
    wording: Wording,
    terms: OnceCell<Terms>,
    /// The user's messages that the agent kept word for word.
    messages: Wording,
}

struct Digest<'a> {
    record: &'a Record,
    say: Describer<'a>,
    known: Known,
    layers: Option<&'a Layers>,
}

/// The file, which is complete in itself.
pub fn file(record: &Record, layers: &Layers, say: Describer<'_>) -> String {
    let title = tr!(say.language, "# Session digest", "# 会话记忆摘要");
    let note = Digest { record, say, known: Known::default(), layers: Some(layers) };
    note.write(
        &title,
        BUDGET,
        CONTEXT_CAP_UNITS,
        Some(say.language.pick("Nothing recorded.", "暂无记录。")),
    )
}

/// What the model gets after a compaction: the note, less what `summary` already says.
pub fn restored(
    record: &Record,
    layers: &Layers,
    say: Describer<'_>,
    summary: Option<&str>,
) -> String {
    let known = summary.map(Known::of_summary).unwrap_or_default();
    Digest { record, say, known, layers: Some(layers) }.restore(BUDGET)
}

/// The same for an agent that keeps some messages itself, and may not show its summary.
pub fn restored_beside(
    record: &Record,
    layers: &Layers,
    say: Describer<'_>,
    compacted: &Compacted,
    most_bytes: usize,
) -> String {
    let known = Known {
        messages: Wording::new(&compacted.kept.join("\n")),
        ..Known::of_summary(compacted.summary.as_deref().unwrap_or_default())
    };
    let digest = Digest { record, say, known, layers: Some(layers) };
    within_bytes(most_bytes, BUDGET, |budget| digest.restore(budget))
}

/// The note for another session, which has seen none of it.
pub(crate) fn handed_over(
    record: &Record,
    layers: Option<&Layers>,
    say: Describer<'_>,
    budget: Size,
) -> String {
    let opening = tr!(say.language, "\n# That session's record", "\n# 该会话的记录");
    Digest { record, say, known: Known::default(), layers }.write(
        &opening,
        budget,
        COMFORTABLE_UNITS,
        None,
    )
}

impl Digest<'_> {
    fn restore(&self, budget: Size) -> String {
        let opening = match self.known.is_summary {
            true => tr!(
                self.say.language,
                "[AUTO-HANDOFF restore] This session was just compacted. Here is what its record adds to the summary.",
                "[AUTO-HANDOFF 恢复] 本会话刚刚被压缩。以下是会话记录对摘要的补充。"
            ),
            false => tr!(
                self.say.language,
                "[AUTO-HANDOFF restore] This session was just compacted. Here is its record.",
                "[AUTO-HANDOFF 恢复] 本会话刚刚被压缩。以下是会话记录。"
            ),
        };
        self.write(&opening, budget, COMFORTABLE_UNITS, None)
    }

    fn write(
        &self,
        opening: &str,
        budget: Size,
        comfortable: usize,
        blank: Option<&str>,
    ) -> String {
        let guide = tr!(
            self.say.language,
            "Later statements override earlier ones. Numbers such as #3 mark the user's messages in order; only those speak for the user.",
            "后说的话优先于先说的。#3 这类编号按顺序标出用户的消息；只有这些消息代表用户。"
        );
        let has_notes = self.known.is_summary && self.record.notes.carried().next().is_some();
        let age = self.say.language.pick(
            " Notes such as [D1] are older than the summary, and yield to it unless the user corrected them.",
            "[D1] 这类笔记早于摘要；除非经用户更正，两者不一致时以摘要为准。",
        );
        let guide = if has_notes { guide + age } else { guide };
        let head =
            [vec![opening.to_owned(), guide], self.say.known_gaps(self.record)].concat().join("\n");
        let sections = self.sections();
        let all_left_out = |section: &Section| {
            (!section.items.is_empty())
                .then_some((section.noun, section.items.len() + section.unlisted))
        };
        let worst = Composed {
            text: String::new(),
            left_out: sections.iter().filter_map(all_left_out).collect(),
            has_shortened: true,
        };
        let room = budget.minus(Size::of(&head)).minus(Size::of(&self.footer(&worst)));
        let body = compose(&sections, room, comfortable, blank);
        format!("{head}\n{}{}", body.text, self.footer(&body))
    }

    fn footer(&self, body: &Composed) -> String {
        let Some(layers) = self.layers else { return String::new() };
        let language = self.say.language;
        let counts: Vec<String> =
            body.left_out.iter().map(|(noun, count)| format!("{noun} ({count})")).collect();
        let counts = counts.join(language.pick(", ", "、"));
        let mut lines = vec![tr!(language, "\n## Deep recovery", "\n## 深度恢复")];
        if !counts.is_empty() {
            lines.push(tr!(
                language,
                "Left out for lack of room, and kept in Layer 2: {counts}.",
                "因篇幅省略，见第 2 层：{counts}。"
            ));
        }
        if body.has_shortened {
            lines.push(tr!(
                language,
                "Text cut at […] is whole in Layer 2.",
                "标有 […] 的文字有删节，全文见第 2 层。"
            ));
        }
        // Absolute, since the model may have changed directory.
        let [full, journal] =
            [layers.full(), layers.journal()].map(|path| code_span(&path.to_string_lossy()));
        lines.push(tr!(language, "- Layer 2 (every message, reply and summary): {full}\n- Layer 3 (every tool call; grep it): {journal}\n", "- 第 2 层（全部消息、回复和摘要）：{full}\n- 第 3 层（每次工具调用；用 grep 查）：{journal}\n"));
        lines.join("\n")
            + &tr!(
                language,
                "- Earlier sessions and long-term memory: `handoff search WORDS`\n",
                "- 更早的会话和长期记忆：`handoff search 关键词`\n"
            )
    }
}

impl Known {
    fn of_summary(summary: &str) -> Self {
        Self {
            is_summary: true,
            text: summary.replace('\\', "/"),
            wording: Wording::new(summary),
            ..Self::default()
        }
    }

    fn has_message(&self, text: &str) -> bool {
        self.says(text) || self.messages.says(text)
    }

    fn says(&self, text: &str) -> bool {
        self.wording.says(text)
    }

    fn terms(&self) -> &Terms {
        self.terms.get_or_init(|| Terms::of(&self.text))
    }

    /// A bare file name does not count: the model could not open it.
    fn names_path(&self, shown: &str) -> bool {
        let is_part_of_name =
            |character: char| character.is_ascii_alphanumeric() || "_-".contains(character);
        let path = shown.replace('\\', "/");
        self.text.match_indices(&path).any(|(start, _)| {
            !self.text[..start].ends_with(is_part_of_name)
                && !self.text[start + path.len()..].starts_with(is_part_of_name)
        })
    }
}
