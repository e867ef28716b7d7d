//! `handoff audit`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use handoff_core::config::Config;
use handoff_core::internal::audit;
use handoff_core::internal::audit::{Audited, Compaction, Counts, Fate};
use handoff_core::internal::host;
use handoff_core::text::{Language, time};
use handoff_core::{store, text, tr};
use indicatif::{ProgressBar, ProgressStyle};

use crate::context::Context;
use crate::{args, style};

/// Less is read before a bar could be seen.
const LONG_RUN_BYTES: u64 = 64 << 20;
const SHOWN_OF_A_KIND: usize = 5;

/// Each transcript is printed when it has been read, so that only one is held at a time.
pub fn run(context: &Context<'_>, arguments: &args::Audit, out: &mut dyn Write) -> Result<()> {
    let (env, language, files) = (context.env, context.language, chosen(context, arguments)?);
    let config = arguments.import.then(|| Config::load(env)).transpose()?;
    config.iter().try_for_each(|config| config.ensure_on_in(&context.project))?;
    let bar = progress_bar(files.iter().map(|file| store::size(file)).sum())?;
    let (mut out, mut totals, mut failures) =
        (std::io::BufWriter::new(out), Vec::new(), Vec::new());
    let (mut read, mut imported) = (0, 0);
    write!(out, "{}", if arguments.json { "[" } else { "" })?;
    for file in &files {
        let start = bar.position();
        let outcome = audit::audit(file, language, |bytes| bar.set_position(start + bytes));
        let outcome = outcome.and_then(|audited| {
            if let Some(config) = config.as_ref().filter(|_| !audited.record.is_empty()) {
                imported += usize::from(audit::import(env, config, &audited.audit)?);
            }
            Ok(audited)
        });
        bar.set_position(start + store::size(file));
        let Some(audited) = outcome.map_err(|error| failures.push(format!("{error:#}"))).ok()
        else {
            continue;
        };
        totals.extend(audited.audit.compactions.iter().map(Compaction::total));
        bar.suspend(|| -> Result<()> {
            if arguments.json {
                write!(out, "{}", if read == 0 { "" } else { "," })?;
                serde_json::to_writer_pretty(&mut out, &audited).map_err(std::io::Error::from)?;
            } else {
                write!(out, "{}", describe(&audited, arguments.verbose, language))?;
            }
            Ok(out.flush()?)
        })?;
        read += 1;
    }
    bar.finish_and_clear();
    match arguments.json {
        true => writeln!(out, "]"),
        false if read == 0 => Ok(()),
        false => writeln!(out, "{}", closing(read, &totals, config.map(|_| imported), language)),
    }?;
    out.flush()?;
    ensure!(failures.is_empty(), failures.join("\n"));
    Ok(())
}

fn chosen(context: &Context<'_>, arguments: &args::Audit) -> Result<Vec<PathBuf>> {
    if !arguments.transcripts.is_empty() {
        let mut seen = std::collections::HashSet::new();
        return Ok(arguments
            .transcripts
            .iter()
            .filter(|file| seen.insert(*file))
            .cloned()
            .collect());
    }
    let files =
        host::transcripts(context.env, Some(context.project.as_path()).filter(|_| !arguments.all));
    let folders: Vec<_> =
        host::folders(context.env).iter().map(|folder| folder.display().to_string()).collect();
    let project = context.project.display();
    let (which, way) = if arguments.all {
        (String::new(), "")
    } else {
        (format!(" of {project}"), "--all for every project, or ")
    };
    ensure!(
        !files.is_empty(),
        "{} has no transcript{which}; give {way}a transcript's path",
        folders.join(" or ")
    );
    Ok(files)
}

/// It draws only on a terminal.
fn progress_bar(bytes: u64) -> Result<ProgressBar> {
    let bar = if bytes < LONG_RUN_BYTES { ProgressBar::hidden() } else { ProgressBar::new(bytes) };
    Ok(bar.with_style(ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}")?))
}

/// Empty for a session that was never compacted.
fn describe(audited: &Audited, is_verbose: bool, language: Language) -> String {
    let audit = &audited.audit;
    let mut lines = Vec::new();
    if !audit.compactions.is_empty() {
        lines.extend((!audit.title.is_empty()).then(|| style::heading(&audit.title)));
        lines.push(audit.transcript.display().to_string());
        lines.extend(audit.has_damaged_lines.then(|| {
            tr!(
                language,
                "Some of its lines are damaged, and were passed over.",
                "其中有损坏的行，已跳过。"
            )
        }));
    }
    for (number, compaction) in (1..).zip(&audit.compactions) {
        let (at, size) = (
            compaction
                .timestamp
                .map_or(language.pick("time unknown", "时间未知").to_owned(), time::absolute),
            text::units(&compaction.restored),
        );
        lines.push(tr!(
            language,
            "\n  Compaction {number}, {at}. Layer 1 would have added {size} characters.",
            "\n  第 {number} 次压缩，{at}。第 1 层会补充 {size} 个字符。"
        ));
        if audited.encrypted_summaries.contains(&number) {
            lines.push(format!("  {}", encrypted_summary(language)));
        }
        let kinds = [
            (
                audit::ItemKind::Message,
                compaction.messages,
                language.pick("Your messages", "你的消息"),
            ),
            (audit::ItemKind::File, compaction.files, language.pick("Changed files", "修改的文件")),
            (audit::ItemKind::Task, compaction.tasks, language.pick("Open tasks", "未完成任务")),
        ];
        for (kind, counts, name) in kinds.into_iter().filter(|(_, counts, _)| counts.all() > 0) {
            let (all, dropped, restored) = (counts.all(), counts.dropped(), counts.restored);
            lines.push(tr!(
                language,
                "  {name}: {dropped} of {all} dropped, {restored} put back",
                "  {name}：共 {all} 项，丢掉 {dropped} 项，可找回 {restored} 项"
            ));
            let lost =
                compaction.items.iter().filter(|item| item.kind == kind && item.fate != Fate::Kept);
            let shown: Vec<_> =
                lost.take(if is_verbose { usize::MAX } else { SHOWN_OF_A_KIND }).collect();
            let mark =
                |fate| if fate == Fate::Restored { style::good("↩") } else { style::bad("✗") };
            lines.extend(shown.iter().map(|item| {
                format!(
                    "    {} {}",
                    mark(item.fate),
                    text::clip(&item.text, if is_verbose { 200 } else { 100 })
                )
            }));
            let more = dropped - shown.len();
            lines.extend(
                (more > 0).then(|| tr!(language, "    and {more} more", "    另有 {more} 项")),
            );
        }
        lines.extend(is_verbose.then(|| format!("\n{}", text::block_quote(&compaction.restored))));
    }
    if lines.is_empty() { String::new() } else { lines.join("\n") + "\n\n" }
}

pub fn encrypted_summary(language: Language) -> String {
    tr!(
        language,
        "Codex stored the summary encrypted, so an item counts as kept only if it is in the messages that Codex kept beside it.",
        "Codex 保存的摘要是加密的，因此只有出现在它另外保留的消息里的内容才算作保留。"
    )
}

fn closing(
    transcripts: usize,
    totals: &[Counts],
    imported: Option<usize>,
    language: Language,
) -> String {
    let (compactions, total) = (totals.len(), totals.iter().copied().sum::<Counts>());
    let (all, dropped, restored, rest) =
        (total.all(), total.dropped(), total.restored, total.left_out);
    let mut lines = vec![tr!(
        language,
        "Transcripts read: {transcripts}. Compactions: {compactions}.",
        "已读 {transcripts} 份对话记录，共 {compactions} 次压缩。"
    )];
    if compactions > 0 {
        lines.push(style::heading(&tr!(language, "The summaries dropped {dropped} of {all} items. Layer 1 would have put back {restored} (↩), and left {rest} (✗) to Layer 2.", "摘要丢掉了 {all} 项中的 {dropped} 项。第 1 层可找回 {restored} 项（↩），另有 {rest} 项（✗）留在第 2 层。")));
        lines.push(tr!(language, "This matches on wording, so what a summary says in other words counts as dropped. --verbose shows more, and Layer 1 itself.", "这是按字面比对的，摘要换了说法的内容也算作丢掉。加 --verbose 可看到更多条目和第 1 层原文。"));
    }
    lines.push(match imported {
        Some(count) => tr!(
            language,
            "Sessions that `handoff search` now covers, redacted: {count}.",
            "已导入 {count} 个会话（已脱敏），可用 `handoff search` 搜索。"
        ),
        None => tr!(
            language,
            "Nothing was changed. --import makes these sessions searchable.",
            "没有改动任何文件。加 --import 可让这些会话能被搜索。"
        ),
    });
    lines.join("\n")
}
