//! Words the audit for a person at a terminal.

use handoff_base::text::Language;
use handoff_base::{text, tr};
use handoff_core::audit::{
    Audited, ItemKind, ItemOutcome, JudgedCompaction, JudgedItem, Tally, Totals,
};

use super::wording;
use crate::style;

const MAX_SHOWN_PER_KIND: usize = 5;

/// Returns nothing for a whole transcript that has no compaction.
pub fn session(audited: &Audited, is_verbose: bool, language: Language) -> String {
    let gaps = wording::gaps(audited.gaps, language);
    if audited.compactions.is_empty() && gaps.is_empty() {
        return String::new();
    }
    let mut lines = Vec::new();
    if !audited.title.is_empty() {
        lines.push(style::heading(&audited.title));
    }
    lines.push(audited.transcript.display().to_string());
    lines.extend(gaps);
    for (number, compaction) in (1..).zip(&audited.compactions) {
        let at = wording::time_of(compaction, language);
        let restore = wording::restore(compaction, language);
        lines.push(tr!(
            language,
            "\n  Compaction {number}, {at}.\n  {restore}",
            "\n  第 {number} 次压缩，{at}。\n  {restore}"
        ));
        if compaction.is_summary_encrypted {
            lines.push(format!("  {}", wording::encrypted_summary(language)));
        }
        for kind in ItemKind::ALL {
            lines.extend(of_kind(compaction, kind, is_verbose, language));
        }
        if is_verbose {
            lines.push(format!("\n{}", text::block_quote(&compaction.restore)));
        }
    }
    lines.join("\n") + "\n\n"
}

fn of_kind(
    compaction: &JudgedCompaction,
    kind: ItemKind,
    is_verbose: bool,
    language: Language,
) -> Vec<String> {
    let tally = compaction.tallies[kind as usize];
    let name = wording::plural_of(kind, language);
    let all = tally.all();
    let dropped = tally.dropped();
    if all == 0 {
        return Vec::new();
    }
    if dropped == 0 {
        return vec![tr!(
            language,
            "  {name}: {all} of {all} kept",
            "  {name}：共 {all} 项，全部保留"
        )];
    }
    let restored = restored(tally, compaction.is_injected, language);
    let mut lines = vec![tr!(
        language,
        "  {name}: {dropped} of {all} dropped; {restored}",
        "  {name}：共 {all} 项，丢掉 {dropped} 项；{restored}"
    )];
    let is_lost = |item: &&JudgedItem| item.kind == kind && item.outcome != ItemOutcome::Kept;
    let lost = Vec::from_iter(compaction.items.iter().filter(is_lost));
    let first = if is_verbose { 0 } else { lost.len().saturating_sub(MAX_SHOWN_PER_KIND) };
    let earlier = dropped - lost[first..].len();
    lines.extend(lost[first..].iter().map(|item| line_of(item, is_verbose, language)));
    if earlier > 0 {
        lines.push(tr!(language, "    and {earlier} more", "    另有 {earlier} 项"));
    }
    lines
}

fn line_of(item: &JudgedItem, is_verbose: bool, language: Language) -> String {
    let mark = match item.outcome {
        ItemOutcome::Restored => style::good("↩"),
        ItemOutcome::PartlyRestored | ItemOutcome::PartlyKept => "◐".to_owned(),
        ItemOutcome::Kept | ItemOutcome::LeftOut => style::bad("✗"),
    };
    let line = format!("    {mark} {}", text::clip(&item.text, if is_verbose { 200 } else { 100 }));
    let Some(part) = &item.part else { return line };
    let share = wording::share(part, language);
    if item.outcome == ItemOutcome::PartlyKept {
        return tr!(language, "{line} (partly kept: {share})", "{line}（部分保留：{share}）");
    }
    tr!(language, "{line} (partly: {share})", "{line}（部分：{share}）")
}

fn restored(tally: Tally, is_injected: bool, language: Language) -> String {
    let whole = tally.of(ItemOutcome::Restored);
    let wholly = if is_injected {
        tr!(language, "restored {whole}", "已恢复 {whole} 项")
    } else {
        tr!(language, "would have restored {whole}", "本可恢复 {whole} 项")
    };
    match tally.of(ItemOutcome::PartlyRestored) {
        0 => wholly,
        partly => {
            tr!(language, "{wholly}, and {partly} partly", "{wholly}，另有 {partly} 项只恢复一部分")
        }
    }
}

pub fn closing(
    transcripts: usize,
    compactions: usize,
    totals: Totals,
    imported: Option<usize>,
    language: Language,
) -> String {
    let mut lines = vec![tr!(
        language,
        "Transcripts read: {transcripts}. Compactions: {compactions}.",
        "已读 {transcripts} 份对话记录，共 {compactions} 次压缩。"
    )];
    if compactions > 0 {
        lines.extend(verdict(totals, language).iter().map(|line| style::heading(line)));
        lines.push(tr!(
            language,
            "A restore is the text that auto-handoff gives the model after a summary. With it the model has all of an item (↩), a part (◐) or none (✗).\n\
             This matches on wording, so what a summary says in other words counts as dropped. --verbose shows more, and each restore.",
            "“恢复”是 auto-handoff 在摘要之后交给模型的文字。加上它，模型能看到某一项的全部（↩）、一部分（◐），或完全看不到（✗）。\n\
             这是按字面比对的，摘要换了说法的内容也算作丢掉。加 --verbose 可看到更多条目和每次恢复的原文。"
        ));
    }
    lines.push(match imported {
        Some(count) => tr!(
            language,
            "Sessions that `handoff search` now covers, redacted: {count}.",
            "已导入 {count} 个会话（已脱敏），可用 `handoff search` 搜索。"
        ),
        None => tr!(
            language,
            "Nothing was changed. --import makes any of these searchable that is not yet.",
            "没有改动任何文件。加 --import 可让其中还不能搜索的会话能被搜索。"
        ),
    });
    lines.join("\n")
}

/// What happened is never added to what would have.
fn verdict(totals: Totals, language: Language) -> Vec<String> {
    let all = totals.all.all();
    let dropped = totals.all.dropped();
    let mut lines = vec![tr!(
        language,
        "The summaries dropped {dropped} of {all} items, wholly or in part. An item counts once in its session.",
        "摘要丢掉了 {all} 项中的 {dropped} 项（全部或部分）。同一会话中的每一项只计一次。"
    )];
    if let dropped @ 1.. = totals.injected.dropped() {
        let restored = restored(totals.injected, true, language);
        lines.push(tr!(
            language,
            "Of the {dropped} dropped where auto-handoff ran, it {restored}.",
            "auto-handoff 运行时丢掉 {dropped} 项，{restored}。"
        ));
    }
    if let dropped @ 1.. = totals.worked_out.dropped() {
        let restored = restored(totals.worked_out, false, language);
        lines.push(tr!(
            language,
            "Of the {dropped} dropped without auto-handoff, it {restored}.",
            "没有 auto-handoff 时丢掉 {dropped} 项，{restored}。"
        ));
    }
    lines
}
