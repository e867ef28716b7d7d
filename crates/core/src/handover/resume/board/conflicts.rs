//! Finds and words where the board, the plan and the agent's memory contradict the evidence.

use handoff_base::text::{Language, code_span, phrase};
use handoff_base::{text, tr};
use handoff_board::plan::{PlanProgress, Verdict};
use handoff_board::{Mark, Task};

use super::{is_open, is_same};

const DONE: &str = "done|complete|completed|finished|shipped|已完成|已上线";
/// Beside one of these, "done" is said of a part or of the future.
const NOT_ALL_DONE: &str =
    "not|partly|half|next|until|once|when|step|task|remaining|未|部分|还|步|任务";

/// Compares each step of the plan with the task's step of the same name, and with its own boxes.
pub fn of_steps(
    task: Option<&Task>,
    plan: Option<&PlanProgress>,
    language: Language,
) -> Vec<String> {
    let Some(plan) = plan else { return Vec::new() };
    let own_steps = task.map_or(&[][..], |task| &task.file.steps);
    let mut conflicts = Vec::new();
    for (number, step) in (1..).zip(&plan.steps) {
        let title = text::clip(&step.title, 80);
        let status = step.status.name(language);
        let is_done = step.status == Verdict::Done;
        let on_board = own_steps.iter().find(|own| is_same(&own.text, &step.title));
        conflicts.push(match on_board.map(|own| (&own.id, own.mark)) {
            Some((id, Mark::Done)) if is_open(step.status) => tr!(
                language,
                "The board has CP-{id} ({title}) as done; by the evidence it is {status}.",
                "看板上 CP-{id}（{title}）已完成，但证据显示{status}。"
            ),
            Some((id, Mark::NotStarted | Mark::InProgress | Mark::Paused)) if is_done => tr!(
                language,
                "The board has CP-{id} ({title}) as open; by the evidence it is done. `handoff task update --done {id}` records that.",
                "看板上 CP-{id}（{title}）未完成，但证据显示已完成。可用 `handoff task update --done {id}` 记录。"
            ),
            _ if is_open(step.status) && step.evidence.is_ticked() => tr!(
                language,
                "The plan has step {number} ({title}) ticked; by the evidence it is {status}.",
                "计划中第 {number} 步（{title}）已勾选，但证据显示{status}。"
            ),
            _ => continue,
        });
    }
    conflicts
}

/// `lines` are those of the agent's memory that name the task or the plan.
pub fn with_memory(
    task: Option<&Task>,
    plan: Option<&PlanProgress>,
    lines: &[String],
    language: Language,
) -> Option<String> {
    let is_task_open = task.is_some_and(|task| !task.is_finished());
    let is_plan_open = plan.is_some_and(|plan| is_open(plan.status));
    if !is_task_open && !is_plan_open {
        return None;
    }
    let line = lines.iter().find(|line| says_done(line))?;
    Some(tr!(
        language,
        "MEMORY.md says \"{line}\", but the work is still open.",
        "MEMORY.md 写着“{line}”，但这项工作尚未完成。"
    ))
}

pub fn edited_later(files: &[String], language: Language) -> String {
    let files = files.iter().map(|file| code_span(file)).collect::<Vec<_>>().join(", ");
    tr!(
        language,
        "The last session went on after the task was saved, and changed {files}.",
        "任务存档后，上一个会话还改动了 {files}。"
    )
}

fn says_done(line: &str) -> bool {
    let words = phrase::normalize(line);
    phrase::matches(DONE, &words) && !phrase::matches(NOT_ALL_DONE, &words)
}
