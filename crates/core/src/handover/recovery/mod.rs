//! The part of `handoff resume` that comes from the board, the plans and memory.

mod conflicts;
#[cfg(test)]
mod tests;
pub mod wording;

use std::path::Path;

use anyhow::{Context, Result};
use handoff_agents::claude::own_memory;
use handoff_base::text::{WordIndex, phrase};
use handoff_base::{Timestamp, store, text};
use handoff_board::commands::BoardCommands;
use handoff_board::commands::plans::LastTest;
use handoff_board::commands::take_up::{TakenUp, TaskSelection};
use handoff_board::file::Field;
use handoff_board::plan::survey::Survey;
use handoff_board::plan::{PlanProgress, Verdict};
use handoff_board::question::DoneOrAsk;
use handoff_board::{FOLDER, Mark, Task};

use super::evidence;
use crate::handover::recovery::wording::{Conflict, NextStep, Recovery};
use crate::memories::recalled;

/// The latest sessions, so many of them, are asked for their plans and test runs.
const SESSIONS: usize = 3;
/// Of the newest plans, so many are looked at for one that is still open.
const PLANS_TRIED: usize = 3;
const SHOWN_FILES: usize = 5;
const INDEX_LINES_READ: usize = 1_000;
const INDEX_LINES_SHOWN: usize = 3;

/// `edited` are the files that the last session changed; `None` if there is no session or document at all.
pub fn recover(
    board: &BoardCommands<'_>,
    selection: &TaskSelection<'_>,
    edited: Option<&[String]>,
) -> Result<DoneOrAsk<Recovery>> {
    let BoardCommands { env, project, language, .. } = *board;
    let has_history = edited.is_some();
    let (taken_up, survey) = std::thread::scope(|scope| {
        let survey = scope.spawn(|| {
            evidence::read(env, project, SESSIONS)
                .map(|found| Survey::of(env, project, found, None))
        });
        (board.take_up(selection, !has_history), survey.join())
    });
    let TakenUp { summary, mut notices, task: resumed } = match taken_up? {
        DoneOrAsk::Done(taken_up) => taken_up,
        DoneOrAsk::Ask(question) => return Ok(DoneOrAsk::Ask(question)),
    };
    let survey = survey.ok().context("the plans could not be read")??;
    notices.extend_from_slice(&survey.problems);
    let task = resumed.as_ref().map(|resumed| &resumed.task);
    let plan = plan_in_hand(&survey, task);

    let saved_at = resumed.as_ref().and_then(|resumed| resumed.saved_at);
    let edited_later = match saved_at {
        Some(saved_at) => edited_since(saved_at, edited.unwrap_or_default(), project),
        None => Vec::new(),
    };
    let is_task_current = task.is_some() && edited_later.is_empty();
    let index = own_memory::folder(env, project)
        .and_then(|folder| store::read_text_lossy(&folder.join(own_memory::INDEX)).ok()?);
    let index_lines = lines_about(&index.unwrap_or_default(), task, plan.as_ref());

    let mut conflicts = conflicts::of_steps(task, plan.as_ref());
    if let Some(drift) = resumed.as_ref().and_then(|resumed| resumed.drift.clone()) {
        conflicts.push(Conflict::CodeHasMoved(drift));
    }
    if !edited_later.is_empty() {
        conflicts.push(Conflict::EditedSince(edited_later));
    }
    conflicts.extend(conflicts::with_memory(task, plan.as_ref(), &index_lines));
    conflicts.extend(survey.index_problems(language).into_iter().map(Conflict::PlanIndex));

    let recalled = if task.is_some() || plan.is_some() {
        recalled::memories(env, project, language).unwrap_or_default()
    } else {
        Default::default()
    };
    Ok(DoneOrAsk::Done(Recovery {
        next_step: next_step(task, plan.as_ref(), has_history),
        current_as_of: is_task_current.then(|| saved_at.unwrap_or_default()),
        last_test: LastTest::of(&survey),
        summary,
        task: resumed,
        plan,
        index_lines,
        recalled,
        conflicts,
        notices,
        has_failed: false,
    }))
}

/// The task's own plan, or else the newest that is not done.
fn plan_in_hand(survey: &Survey<'_>, task: Option<&Task>) -> Option<PlanProgress> {
    if let Some(line) = task.and_then(|task| task.file.first(Field::Plan)) {
        return survey.assess_named(&plan_name(line)?).ok();
    }
    let newest = survey.assess_newest(PLANS_TRIED);
    match newest.iter().find(|plan| is_open(plan.status)) {
        Some(open) => Some(open.clone()),
        // Beside a task that names no plan, one that is done would only mislead.
        None if task.is_some() => None,
        None => newest.into_iter().next(),
    }
}

/// The plan that a line of a task names or links. The task may have come with a clone, so a path
/// outside the project gives `None`.
fn plan_name(line: &str) -> Option<String> {
    let (shown, links) = text::inline::links(line);
    let name = links.first().map_or(&*shown, |link| &link.target);
    let name = name.trim_matches('`').trim_start_matches("../");
    let is_inside = !name.contains("..") && Path::new(name).is_relative();
    is_inside.then(|| name.to_owned())
}

/// The task's next action, unless the evidence shows that to be done; or else the plan's next step.
fn next_step(
    task: Option<&Task>,
    plan: Option<&PlanProgress>,
    has_history: bool,
) -> Option<NextStep> {
    let planned_steps = plan.map_or(&[][..], |plan| &plan.steps);
    let is_done = |action: &str| {
        planned_steps
            .iter()
            .any(|step| step.status == Verdict::Done && is_same(action, &step.title))
    };
    if let Some(task) = task.filter(|task| !task.is_finished()) {
        let open_steps = task
            .file
            .steps
            .iter()
            .filter(|step| matches!(step.mark, Mark::NotStarted | Mark::InProgress))
            .map(|step| step.text.clone());
        let mut actions = task.next_action().into_iter().chain(open_steps);
        if let Some(action) = actions.find(|action| !is_done(action)) {
            return Some(NextStep::OfTask(action));
        }
    }
    // A session or document knows better than a plan of which nothing can be checked.
    let plan = plan.filter(|plan| plan.status != Verdict::Unknown || !has_history)?;
    let (number, step) = plan.next()?;
    Some(NextStep::OfPlan {
        plan: plan.name.clone(),
        number,
        title: step.title.clone(),
        verdict: step.status,
    })
}

/// Those of `edited` that are the project's code and have changed since, the latest first.
fn edited_since(saved_at: Timestamp, edited: &[String], project: &Path) -> Vec<String> {
    edited
        .iter()
        .rev()
        .filter_map(|path| Path::new(path).strip_prefix(project).ok())
        .filter(|path| !path.starts_with(FOLDER))
        .filter(|path| store::modified(&project.join(path)) > Some(saved_at))
        .take(SHOWN_FILES)
        .map(|path| path.to_string_lossy().into_owned())
        .collect()
}

/// The lines of the agent's `MEMORY.md` that name the task or the plan.
fn lines_about(index: &str, task: Option<&Task>, plan: Option<&PlanProgress>) -> Vec<String> {
    let mut names: Vec<&str> = task.map(Task::title).into_iter().collect();
    if let Some(plan) = plan {
        names.push(&plan.title);
        names.push(plan.name.rsplit('/').next().unwrap_or_default().trim_end_matches(".md"));
    }
    index
        .lines()
        .take(INDEX_LINES_READ)
        .filter(|line| !line.starts_with('#'))
        .filter(|line| names.iter().any(|name| WordIndex::new(line).quotes(name)))
        .take(INDEX_LINES_SHOWN)
        .map(|line| text::clip(text::list_item(line).unwrap_or(line), 200))
        .collect()
}

/// Whether the evidence shows that work is left, which an unknown verdict does not.
fn is_open(verdict: Verdict) -> bool {
    matches!(verdict, Verdict::NotStarted | Verdict::PartlyDone)
}

fn is_same(one: &str, other: &str) -> bool {
    phrase::normalize(one) == phrase::normalize(other)
}
