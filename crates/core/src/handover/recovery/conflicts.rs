//! Where the board, the plan and the agent's memory say something else than the evidence.

use handoff_base::text;
use handoff_base::text::phrase;
use handoff_board::plan::{PlanProgress, Verdict};
use handoff_board::{Mark, Task};

use super::{is_open, is_same};
use crate::handover::recovery::wording::Conflict;

const DONE: &str = "done|complete|completed|finished|shipped|已完成|已上线";
/// Beside one of these, "done" is said of a part or of the future.
const NOT_ALL_DONE: &str =
    "not|partly|half|next|until|once|when|step|task|remaining|未|部分|还|步|任务";

/// Holds each step of the plan against the task's step of the same name, and against its own boxes.
pub(super) fn of_steps(task: Option<&Task>, plan: Option<&PlanProgress>) -> Vec<Conflict> {
    let Some(plan) = plan else { return Vec::new() };
    let own_steps = task.map_or(&[][..], |task| &task.file.steps);
    let mut conflicts = Vec::new();
    for (number, step) in (1..).zip(&plan.steps) {
        let title = text::clip(&step.title, 80);
        let verdict = step.status;
        let on_board = own_steps.iter().find(|own| is_same(&own.text, &step.title));
        conflicts.push(match on_board.map(|own| (own.id.clone(), own.mark)) {
            Some((id, Mark::Done)) if is_open(verdict) => {
                Conflict::DoneOnlyOnBoard { id, title, verdict }
            }
            Some((id, Mark::NotStarted | Mark::InProgress | Mark::Paused))
                if verdict == Verdict::Done =>
            {
                Conflict::OpenOnlyOnBoard { id, title }
            }
            _ if is_open(verdict) && step.evidence.is_ticked() => {
                Conflict::TickedButOpen { number, title, verdict }
            }
            _ => continue,
        });
    }
    conflicts
}

/// `lines` are those of the agent's memory that name the task or the plan.
pub(super) fn with_memory(
    task: Option<&Task>,
    plan: Option<&PlanProgress>,
    lines: &[String],
) -> Option<Conflict> {
    let is_task_open = task.is_some_and(|task| !task.is_finished());
    let is_plan_open = plan.is_some_and(|plan| is_open(plan.status));
    if !is_task_open && !is_plan_open {
        return None;
    }
    lines.iter().find(|line| says_done(line)).cloned().map(Conflict::DoneInMemory)
}

fn says_done(line: &str) -> bool {
    let words = phrase::normalize(line);
    phrase::matches(DONE, &words) && !phrase::matches(NOT_ALL_DONE, &words)
}
