//! Renders one compaction for the page. What was only worked out is worded as "would have".

use askama::Template;
use handoff_base::text::Language;
use handoff_base::tr;
use handoff_core::audit::{
    DEFAULT_MAX_LISTED, ItemKind, ItemOutcome, JudgedCompaction, JudgedItem,
};

use super::rows::{MAX_TEXT_UNITS, Row, Rows};
use crate::commands::audit::wording;

/// This many items are listed of each kind and outcome.
pub const MAX_LISTED: usize = 500;
/// Each compaction lists the earlier messages again, so only the last few do it at length.
const MAX_AT_LENGTH: usize = 3;
const SHORTER_TEXT_UNITS: usize = 2_000;
/// This many of the latest compactions have details. Earlier ones show only their counts.
const MAX_DETAILED: usize = 30;

#[derive(Template)]
#[template(path = "compaction.html")]
pub struct CompactionPart<'a> {
    language: Language,
    judged: &'a JudgedCompaction,
    number: usize,
    /// This many compactions came after it.
    later: usize,
}

/// This stands for the items that had one outcome.
struct Group {
    outcome: ItemOutcome,
    heading: &'static str,
    meaning: &'static str,
    count: usize,
}

impl<'a> CompactionPart<'a> {
    pub fn all(compactions: &'a [JudgedCompaction], language: Language) -> Vec<Self> {
        let part =
            |(number, judged)| Self { language, judged, number, later: compactions.len() - number };
        (1..).zip(compactions).map(part).collect()
    }

    fn t(&self, english: &'static str, chinese: &'static str) -> &'static str {
        self.language.pick(english, chinese)
    }

    fn title(&self) -> String {
        let number = self.number;
        tr!(self.language, "Compaction {number}", "第 {number} 次压缩")
    }

    fn is_detailed(&self) -> bool {
        self.later < MAX_DETAILED
    }

    fn undetailed_notice(&self) -> String {
        tr!(
            self.language,
            "Only the last {MAX_DETAILED} compactions have their lists and texts here. `handoff audit --verbose` prints those of all.",
            "只有最近 {MAX_DETAILED} 次压缩附有条目和原文。`handoff audit --verbose` 可显示每一次的。"
        )
    }

    fn groups(&self) -> Vec<Group> {
        use ItemOutcome::{Kept, LeftOut, PartlyKept, PartlyRestored, Restored};
        let total = self.judged.total();
        let group = |outcome: ItemOutcome| {
            let (heading, meaning) = self.names(outcome);
            Group { outcome, heading, meaning, count: total.of(outcome) }
        };
        let outcomes = [Restored, PartlyRestored, LeftOut, PartlyKept, Kept].into_iter();
        outcomes.filter(|outcome| total.of(*outcome) > 0).map(group).collect()
    }

    /// Returns a heading, and what it means.
    fn names(&self, outcome: ItemOutcome) -> (&'static str, &'static str) {
        match (outcome, self.judged.is_injected) {
            (ItemOutcome::Kept, _) => (
                self.t("Kept", "保留"),
                self.t(
                    "In the summary, or in the few messages that stayed beside it.",
                    "在摘要里，或在随摘要留下的几条消息里。",
                ),
            ),
            (ItemOutcome::Restored, true) => (
                self.t("Restored", "已恢复"),
                self.t("The summary dropped it, and the model was given it again.", "摘要丢掉了，随后又交还给了模型。"),
            ),
            (ItemOutcome::Restored, false) => (
                self.t("Would have restored", "本可恢复"),
                self.t("The summary dropped it. auto-handoff would have given it back.", "摘要丢掉了。auto-handoff 本可把它交还给模型。"),
            ),
            (ItemOutcome::PartlyRestored, true) => (
                self.t("Partly restored", "部分恢复"),
                self.t("Some of it came back. The model had the highlighted sentences.", "只回来了一部分。模型看到的是高亮的句子。"),
            ),
            (ItemOutcome::PartlyRestored, false) => (
                self.t("Would have partly restored", "本可部分恢复"),
                self.t("The model would have had the highlighted sentences.", "模型本可看到高亮的句子。"),
            ),
            (ItemOutcome::PartlyKept, _) => (
                self.t("Partly kept", "部分保留"),
                self.t("The summary has the highlighted sentences, and the rest was dropped.", "摘要里有高亮的句子，其余的丢掉了。"),
            ),
            (ItemOutcome::LeftOut, true) => (
                self.t("Not restored", "未恢复"),
                self.t(
                    "Dropped, and left out of the restore as finished or for lack of room. The model could look it up in the saved record.",
                    "摘要丢掉了；因已办完或篇幅不够，也没有恢复。模型可以到保存的完整记录里查。",
                ),
            ),
            (ItemOutcome::LeftOut, false) => (
                self.t("Would not have restored", "本来也不会恢复"),
                self.t(
                    "Dropped. auto-handoff would have left it out too, as finished or for lack of room.",
                    "摘要丢掉了；因已办完或篇幅不够，auto-handoff 也不会恢复它。",
                ),
            ),
        }
    }

    fn rows(&self, group: &Group) -> Rows {
        let is_recent = self.later < MAX_AT_LENGTH;
        let max = if is_recent { MAX_LISTED } else { DEFAULT_MAX_LISTED };
        let units = if is_recent { MAX_TEXT_UNITS } else { SHORTER_TEXT_UNITS };
        let of_kind = |kind: ItemKind| {
            let latest = self.judged.items.iter().rev();
            latest.filter(move |item| item.kind == kind && item.outcome == group.outcome).take(max)
        };
        let row = |item: &JudgedItem| {
            let marked = item.part.as_ref().map_or(&[][..], |part| &part.present);
            let share = item.part.as_ref().map(|part| wording::share(part, self.language));
            Row::new(&item.text, marked, units, self.language)
                .with_tag("", item.kind.name(self.language))
                .with_note(share.unwrap_or_default())
        };
        let rows = ItemKind::ALL.into_iter().flat_map(of_kind).map(row);
        Rows::new(rows.collect(), group.count, self.language)
    }
}
