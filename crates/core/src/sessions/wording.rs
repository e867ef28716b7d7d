//! Writes the list of `handoff sessions`.

use handoff_base::text::{Language, time};
use handoff_base::{Timestamp, text, tr};
use handoff_board::view::printable;
use handoff_session::Ending;
use handoff_session::record::UsageLimit;
use serde::Serialize;

use crate::handover;

const LINE_CELLS: usize = 80;
const MAX_WORKTREE_CELLS: usize = 28;
/// A branch gets so much room even beside long ids.
const MIN_BRANCH_CELLS: usize = 12;

#[derive(Default)]
pub struct Listing {
    pub rows: Vec<Row>,
    /// Each says why a session cannot be read.
    pub faults: Vec<String>,
}

/// Its fields are those of `sessions --json`.
#[derive(Serialize)]
pub struct Row {
    pub id: String,
    /// This is long enough for `handoff resume`.
    pub short_id: String,
    pub agent: &'static str,
    #[serde(skip)]
    pub agent_title: &'static str,
    pub branch: Option<String>,
    pub worktree: String,
    pub subject: String,
    pub timestamp: Timestamp,
    pub status: Status,
    pub usage_limit: Option<UsageLimit>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Running,
    Closed,
    CutOff,
    UsageLimit,
    Unknown,
}

impl Status {
    pub(crate) fn of(ending: Ending, hit_limit: bool) -> Self {
        match ending {
            _ if hit_limit => Self::UsageLimit,
            Ending::Running => Self::Running,
            Ending::Closed => Self::Closed,
            Ending::Killed => Self::CutOff,
            Ending::Unknown => Self::Unknown,
        }
    }

    fn name(self, language: Language) -> &'static str {
        match self {
            Self::Running => language.pick("running", "进行中"),
            Self::Closed => language.pick("closed", "已结束"),
            Self::CutOff => language.pick("cut off", "意外中断"),
            Self::UsageLimit => language.pick("usage limit", "用量上限"),
            Self::Unknown => language.pick("not known", "状态未知"),
        }
    }
}

/// Writes two lines for each session, so that the subject has room.
pub fn listing(listing: &Listing, is_narrowed: bool, now: Timestamp, language: Language) -> String {
    let columns = |row: &Row| {
        let age = time::relative(row.timestamp, now, language);
        let status = row.status.name(language);
        [row.short_id.clone(), row.agent_title.to_owned(), age, status.to_owned()]
    };
    let table = Vec::from_iter(listing.rows.iter().map(columns));
    let widths = [0, 1, 2, 3].map(|column| table.iter().map(|it| cells(&it[column])).max());
    let mut lines = Vec::new();
    for (row, values) in listing.rows.iter().zip(&table) {
        let mut first = String::new();
        for (value, width) in values.iter().zip(widths) {
            first += value;
            first += &" ".repeat(width.unwrap_or_default() - cells(value) + 2);
        }
        let room = LINE_CELLS.saturating_sub(cells(&first)).max(MIN_BRANCH_CELLS);
        lines.push(first + &fit(row.branch.as_deref().unwrap_or("-"), room));
        let name = row.worktree.rsplit(['/', '\\']).find(|name| !name.is_empty());
        let worktree = fit(name.unwrap_or("?"), MAX_WORKTREE_CELLS);
        let subject = fit(&row.subject, LINE_CELLS - cells(&worktree) - "  [] ".len());
        lines.push(format!("  [{worktree}] {subject}").trim_end().to_owned());
        if let Some(limit) = row.usage_limit.filter(|limit| limit.resets_at.is_some()) {
            let resets = handover::wording::reset_time_suffix(limit, now, language);
            lines.push(tr!(language, "  At a usage limit{resets}", "  已达用量上限{resets}"));
        }
    }
    lines.push(match (listing.rows.is_empty(), is_narrowed) {
        (false, _) => tr!(
            language,
            "\n`handoff resume ID` goes on from one, and `handoff resume BRANCH` from a branch.",
            "\n用 `handoff resume 编号` 续接某个会话，用 `handoff resume 分支` 续接某个分支。"
        ),
        (true, true) => tr!(
            language,
            "No session was found. `handoff sessions --all` lists those of every repository.",
            "没有找到会话。`handoff sessions --all` 列出所有仓库的会话。"
        ),
        (true, false) => tr!(language, "No session was found.", "没有找到会话。"),
    });
    lines.extend(listing.faults.iter().map(|fault| text::warning(fault)));
    lines.join("\n")
}

/// Puts `text` on one line, in at most `room` cells of a terminal.
fn fit(text: &str, room: usize) -> String {
    let line = text::one_line(&printable(text)).replace(char::is_control, "");
    if cells(&line) <= room {
        return line;
    }
    let mut used = cells("…");
    let fits = |letter: &char| {
        used += cells_of(*letter);
        used <= room
    };
    line.chars().take_while(fits).chain(['…']).collect()
}

fn cells(text: &str) -> usize {
    text.chars().map(cells_of).sum()
}

/// It may count too many, which only shortens a line.
fn cells_of(letter: char) -> usize {
    1 + usize::from(matches!(letter, '\u{1100}'..='\u{115f}' | '\u{231a}'..))
}
