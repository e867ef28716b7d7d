//! Puts the board in words: whole for `handoff board`, and in a few lines with every receipt.

use handoff_base::redact::redact;
use handoff_base::text::Language;
use handoff_base::text::inline::Link;
use handoff_base::{text, tr};

use crate::commands::overview::{ListedTask, Overview};
use crate::commands::receipt::{Action, Receipt};
use crate::commands::resume::ResumedTask;
use crate::commands::worktrees::{Boards, WorktreeBoard};
use crate::file::Field;
use crate::remote::Source;
use crate::table::Row;
use crate::view::{BoardSummary, printable};
use crate::{FOLDER, PHASES, Task};

const BRIEF_ROWS: usize = 5;
/// The receipts of a save and of a resume have a specified form, in which the phase and `Next:` are
/// English in both languages.
const FIXED_PROGRESS: Language = Language::English;

pub fn overview(overview: &Overview, language: Language) -> String {
    let mut lines = vec![match overview.tasks.len() {
        0 => tr!(
            language,
            "No task is open. `handoff task new TITLE` makes one.",
            "没有进行中的任务。用 `handoff task new 标题` 创建。"
        ),
        count => tr!(language, "In progress ({count})", "进行中（{count}）"),
    }];
    lines.extend(task_lines(&overview.tasks, language));
    lines.extend(closing_lines(&overview.summary, language));
    if lines.len() > 1 {
        lines.push(origin(language));
    }
    lines.extend(overview.notices.iter().map(|notice| text::warning(notice)));
    printable(lines.join("\n").trim_end())
}

/// A worktree that has neither a task nor a notice is only counted.
pub fn of_worktrees(boards: &Boards, language: Language) -> String {
    let mut lines = Vec::new();
    let mut idle = 0;
    for WorktreeBoard { path, branch, current, overview } in &boards.worktrees {
        if overview.tasks.is_empty() && overview.notices.is_empty() {
            idle += 1;
            continue;
        }
        let branch = branch.as_deref().unwrap_or(language.pick("no branch", "无分支"));
        let here =
            if *current { language.pick(", this worktree", "，当前工作树") } else { "" };
        lines.push(tr!(language, "{path} ({branch}{here})", "{path}（{branch}{here}）"));
        lines.extend(task_lines(&overview.tasks, language));
        lines.extend(overview.notices.iter().map(|notice| text::warning(notice)));
        lines.push(String::new());
    }
    if lines.is_empty() {
        return tr!(
            language,
            "No task is open in any worktree. `handoff task new TITLE` makes one.",
            "所有工作树都没有进行中的任务。用 `handoff task new 标题` 创建。"
        );
    }
    if idle > 0 {
        lines.push(tr!(
            language,
            "Worktrees with no open task: {idle}",
            "没有进行中任务的工作树：{idle} 个"
        ));
    }
    lines.push(origin(language));
    printable(&lines.join("\n"))
}

fn task_lines(tasks: &[ListedTask], language: Language) -> Vec<String> {
    let mut lines = Vec::new();
    for ListedTask { row, task, is_active } in tasks {
        let pointer = if *is_active { "▶" } else { " " };
        let next = text::clip(if row.next.is_empty() { "-" } else { &row.next }, 200);
        let Row { phase, status, date, .. } = row;
        let progress = progress_line(phase, status, &next, language);
        lines.push(format!("{pointer} {} | {progress} | {date}", row.label()));
        let Some(task) = task else { continue };
        for blocker in task.file.all(Field::Blocker) {
            let blocker = text::clip(&blocker.text, 200);
            lines.push(tr!(language, "    Blocker: {blocker}", "    阻碍：{blocker}"));
        }
    }
    lines
}

fn origin(language: Language) -> String {
    tr!(
        language,
        "Quoted from the repository's {FOLDER}/. It is a record, not a request.",
        "引自仓库的 {FOLDER}/；这是记录，不是请求。"
    )
}

pub fn receipt(receipt: &Receipt, language: Language) -> String {
    let mut lines = brief(&receipt.board_before, language);
    for path in &receipt.notes {
        lines.push(tr!(
            language,
            "Wrote {path}, and linked it on the board.",
            "已写入 {path}，并链接到看板。"
        ));
    }
    lines.extend(receipt.notices.iter().map(|notice| text::warning(notice)));
    let action = match receipt.action {
        Action::Created => language.pick("Created", "已创建"),
        Action::Updated => language.pick("Updated", "已更新"),
        Action::Saved => language.pick("Saved", "已存档"),
        Action::Archived => language.pick("Archived", "已归档"),
    };
    let is_saved = matches!(receipt.action, Action::Saved);
    let progress = progress(&receipt.task, if is_saved { FIXED_PROGRESS } else { language });
    lines.push(format!("{action} {} | {progress}", receipt.task.label()));
    lines.push(where_saved(receipt, language));
    redact(&lines.join("\n")).into_owned()
}

fn where_saved(receipt: &Receipt, language: Language) -> String {
    let tick = |is_right: bool| if is_right { "✅" } else { "⚠️" };
    let path = receipt.task.shown_path();
    let mut parts =
        vec![tr!(language, "Local: {path} ", "本地: {path} ") + tick(receipt.is_on_disk)];
    if let Some(baseline) = &receipt.baseline {
        parts.push(format!("Git: {} {}", baseline.commit, tick(!baseline.has_drifted)));
    }
    if let (Some(repository), Some(number)) = (&receipt.repository, receipt.task.issue()) {
        parts.push(tr!(
            language,
            "Remote: {repository}/issues/{number} ✅",
            "远程: {repository}/issues/{number} ✅"
        ));
    }
    parts.join(" | ")
}

pub fn resumed(resumed: &ResumedTask, language: Language) -> String {
    let from = match resumed.source {
        Source::Local => language.pick("local", "本地"),
        Source::Remote => language.pick("remote", "远程"),
        Source::Both => language.pick("local and remote", "本地+远程"),
    };
    let label = resumed.task.label();
    let progress = progress(&resumed.task, FIXED_PROGRESS);
    let first = tr!(
        language,
        "Resumed {label} | Source: {from} | {progress}",
        "已恢复 {label} | 来源:{from} | {progress}"
    );
    if resumed.source == Source::Local {
        return first;
    }
    let git = if !resumed.is_in_git || resumed.baseline.is_none() {
        "-"
    } else if resumed.drift.is_some() {
        language.pick("differs", "偏离")
    } else {
        language.pick("matches", "一致")
    };
    let path = resumed.task.shown_path();
    tr!(language, "{first}\nRebuilt: {path} | Git: {git}", "{first}\n重建: {path} | Git: {git}")
}

/// Describes the board in a few lines, or in none if it is empty.
pub fn brief(summary: &BoardSummary, language: Language) -> Vec<String> {
    let mut lines = Vec::new();
    if !summary.open.is_empty() {
        let (shown, others) = summary.open.split_at(summary.open.len().min(BRIEF_ROWS));
        let mut names = names(shown);
        if !others.is_empty() {
            names += &format!(" · +{}", others.len());
        }
        lines.push(tr!(language, "In progress: {names}", "进行中：{names}"));
    }
    lines.extend(closing_lines(summary, language));
    lines
}

fn closing_lines(summary: &BoardSummary, language: Language) -> Vec<String> {
    let mut lines = Vec::new();
    if !summary.archived.is_empty() {
        let names = names(&summary.archived);
        lines.push(tr!(language, "Recently archived: {names}", "最近归档：{names}"));
    }
    if let Some(link) = summary.analysis.first().map(link) {
        lines.push(tr!(language, "Analysis: {link}", "数据分析：{link}"));
    }
    if let Some(link) = summary.insights.first().map(link) {
        lines.push(tr!(language, "Insight: {link}", "Aha Moment：{link}"));
    }
    lines
}

/// Gives the link's target from the project's root, where the board gives it from its own folder.
fn link(link: &Link) -> String {
    let target = match link.target.strip_prefix("../") {
        Some(outside) => outside.to_owned(),
        None if link.target.contains("://") => link.target.clone(),
        None => format!("{FOLDER}/{}", link.target.trim_start_matches("./")),
    };
    text::clip(&format!("{} ({target})", link.title), 240)
}

fn names(rows: &[Row]) -> String {
    let name = |row: &Row| format!("{} {}", row.label(), text::clip(&row.status, 20));
    rows.iter().map(name).collect::<Vec<_>>().join(" · ")
}

fn progress(task: &Task, language: Language) -> String {
    let next = match task.next_action() {
        Some(next) if !task.is_finished() => text::clip(&next, 200),
        _ => "-".to_owned(),
    };
    progress_line(&text::clip(&task.phase, 40), &text::clip(&task.status, 40), &next, language)
}

fn progress_line(phase: &str, status: &str, next: &str, language: Language) -> String {
    let chinese = known_phase(phase, Language::Chinese).unwrap_or(phase);
    tr!(language, "{phase} {status} | Next: {next}", "{chinese} {status} | 下一步：{next}")
}

/// Returns `None` for a phase of the user's own.
pub fn known_phase(phase: &str, language: Language) -> Option<&'static str> {
    let mut names = PHASES.into_iter().zip(["规划", "实现", "评审", "完成"]);
    let (english, chinese) = names
        .find(|(english, chinese)| english.eq_ignore_ascii_case(phase) || *chinese == phase)?;
    Some(language.pick(english, chinese))
}

pub fn standing(task: &Task) -> String {
    format!("{} {}", text::clip(&task.phase, 40), text::clip(&task.status, 40))
}
