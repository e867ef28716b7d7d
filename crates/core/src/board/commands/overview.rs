//! The board as it is shown: whole for `handoff board`, and in a few lines before every other operation.

use anyhow::Result;
use serde_json::{Value, json};

use super::{Tracker, receipts};
use crate::internal::board::desk::{ARCHIVED_ROWS, Desk};
use crate::internal::board::file::Field;
use crate::internal::board::table::{Block, Row};
use crate::internal::board::{FOLDER, Task};
use crate::redact::redact;
use crate::text::inline::Link;
use crate::{git, text, tr};

const BRIEF_ROWS: usize = 5;

impl Tracker<'_> {
    /// In the form of `board --json`.
    pub fn board(&self) -> Result<Value> {
        let (desk, head) = std::thread::scope(|scope| {
            let head = scope.spawn(|| git::head(self.project));
            (self.look(), head.join().unwrap_or_default())
        });
        let (mut desk, language) = (desk?, self.language);
        let unsettled = desk.tasks.iter().filter_map(|task| {
            Some((
                desk.disagreement(task)?.text,
                text::code_span(&format!("handoff task update {}", task.name())),
            ))
        });
        let mut warnings: Vec<String> = unsettled
            .map(|(what, command)| {
                tr!(language, "{what} {command} gives the choices.", "{what}用 {command} 选择。")
            })
            .collect();
        warnings.extend(
            desk.active()
                .and_then(|task| desk.drift(task, head.as_deref()))
                .map(|drift| drift.warning(language)),
        );
        desk.notices.extend(warnings);
        let (listing, active) = (desk.listing(), desk.active().map(|task| &task.path));
        let is_active = |task: Option<&Task>| task.is_some_and(|task| Some(&task.path) == active);
        let mut lines = match listing.len() {
            0 => vec![tr!(
                language,
                "No task is open. `handoff task new TITLE` makes one.",
                "没有进行中的任务。用 `handoff task new 标题` 创建。"
            )],
            count => vec![tr!(language, "In progress ({count})", "进行中（{count}）")],
        };
        for (row, task) in &listing {
            let (pointer, next) = (
                if is_active(*task) { "▶" } else { " " },
                text::clip(if row.next.is_empty() { "-" } else { &row.next }, 200),
            );
            lines.push(format!(
                "{pointer} {} | {} {} | Next: {next} | {}",
                row.label(),
                row.phase,
                row.status,
                row.date
            ));
            let blockers = task
                .iter()
                .flat_map(|task| task.file.all(Field::Blocker))
                .map(|blocker| text::clip(&blocker.text, 200));
            lines.extend(
                blockers
                    .map(|blocker| tr!(language, "    Blocker: {blocker}", "    阻塞：{blocker}")),
            );
        }
        lines.extend(closing_lines(&desk).into_iter().chain([receipts::notices(&desk)]));
        let entry = |(row, task): &(Row, Option<&Task>)| match task {
            Some(task) => describe(task, is_active(Some(task))),
            None => {
                json!({ "issue": row.issue, "title": row.title, "path": null, "phase": row.phase, "status": "to_rebuild", "next": row.next })
            }
        };
        let mut board = json!({
            "tasks": listing.iter().map(entry).collect::<Vec<_>>(),
            "archived": archived(&desk),
            "analysis": desk.board.links(Block::Analysis),
            "insights": desk.board.links(Block::Insights),
            "notices": desk.notices,
            "text": lines.join("\n").trim_end(),
        });
        redact_strings(&mut board);
        Ok(board)
    }
}

/// A task in the form of `--json`.
pub fn describe(task: &Task, is_active: bool) -> Value {
    let texts = |field| task.file.all(field).map(|entry| &entry.text).collect::<Vec<_>>();
    let steps = task
        .file
        .steps
        .iter()
        .map(|step| json!({ "id": step.id, "text": step.text, "status": step.mark }));
    let mut described = json!({
        "issue": task.issue(),
        "title": task.title(),
        "path": task.shown_path(),
        "phase": task.phase,
        "status": task.mark(),
        "next": task.next_action(),
        "active": is_active,
        "goal": task.file.first(Field::Goal),
        "checkpoints": steps.collect::<Vec<_>>(),
        "decisions": texts(Field::Decision),
        "blockers": texts(Field::Blocker),
        "plan": task.file.first(Field::Plan),
        "updated": task.file.updated(),
    });
    redact_strings(&mut described);
    described
}

/// People write in these files by hand, and what is printed ends up in a transcript.
fn redact_strings(value: &mut Value) {
    match value {
        Value::String(text) => *text = text::strip_ansi(&redact(text)).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(redact_strings),
        Value::Object(fields) => fields.values_mut().for_each(redact_strings),
        _ => {}
    }
}

/// Empty if the board is.
pub(crate) fn brief(desk: &Desk<'_>) -> String {
    let rows = desk.board.rows(Block::Open);
    let open = (!rows.is_empty()).then(|| {
        let (names, more) =
            (names(&rows[..rows.len().min(BRIEF_ROWS)]), rows.len().saturating_sub(BRIEF_ROWS));
        let more = if more > 0 { format!(" · +{more}") } else { String::new() };
        tr!(desk.language, "In progress: {names}{more}", "进行中：{names}{more}")
    });
    open.into_iter().chain(closing_lines(desk)).collect::<Vec<_>>().join("\n")
}

fn archived(desk: &Desk<'_>) -> Vec<Row> {
    desk.board.rows(Block::Archived).into_iter().take(ARCHIVED_ROWS).collect()
}

fn names(rows: &[Row]) -> String {
    rows.iter()
        .map(|row| format!("{} {}", row.label(), text::clip(&row.status, 20)))
        .collect::<Vec<_>>()
        .join(" · ")
}

fn closing_lines(desk: &Desk<'_>) -> Vec<String> {
    let (language, archived) = (desk.language, names(&archived(desk)));
    let shown = |link: &Link| {
        let place = match link.target.strip_prefix("../") {
            None if !link.target.contains("://") => {
                format!("{FOLDER}/{}", link.target.trim_start_matches("./"))
            }
            outside => outside.unwrap_or(&link.target).to_owned(),
        };
        text::clip(&format!("{} ({place})", link.title), 240)
    };
    let [analysis, insight] =
        [Block::Analysis, Block::Insights].map(|block| desk.board.links(block).first().map(shown));
    let lines = [
        (!archived.is_empty())
            .then(|| tr!(language, "Recently archived: {archived}", "最近归档：{archived}")),
        analysis.map(|link| tr!(language, "Analysis: {link}", "数据分析：{link}")),
        insight.map(|link| tr!(language, "Insight: {link}", "Aha Moment：{link}")),
    ];
    lines.into_iter().flatten().collect()
}
