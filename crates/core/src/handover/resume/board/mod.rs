//! Reads the part of a resume that comes from the board, the plans and memory.

mod conflicts;
#[cfg(test)]
mod tests;
mod wording;

use std::path::Path;

use anyhow::{Context, Result};
use handoff_agents::claude::own_memory;
use handoff_base::project::spelling;
use handoff_base::redact::redact;
use handoff_base::text::{Language, WordIndex, code_span, phrase};
use handoff_base::{Timestamp, store, text, tr, tr_error};
use handoff_board::commands::BoardCommands;
use handoff_board::commands::resume::{ResumedTask, TakenUp, TaskSelection};
use handoff_board::file::Field;
use handoff_board::plan::survey::Survey;
use handoff_board::plan::{PlanProgress, Verdict};
use handoff_board::question::DoneOrAsk;
use handoff_board::{FOLDER, Mark, Task};

use crate::compose::Size;
use crate::handover::saved::SavedState;
use crate::memories::briefing;
use crate::tasks;

/// This many of the latest sessions are searched for plans and test runs.
const MAX_SESSIONS: usize = 3;
/// This many of the newest plans are searched for one that is still open.
const MAX_PLANS: usize = 3;
const MAX_FILES_SHOWN: usize = 5;
const MAX_MEMORY_MD_LINES_READ: usize = 1_000;
const MAX_MEMORY_MD_LINES_SHOWN: usize = 3;

#[derive(Default)]
pub struct BoardState {
    /// These are the Markdown sections that the resume shows for the board, the plan and memory.
    /// The text is empty if there is no task and no plan.
    pub text: String,
    pub task: Option<ResumedTask>,
    pub plan: Option<PlanProgress>,
    /// Each is a point on which the board, the plan, git, memory or the last session disagree.
    pub conflicts: Vec<String>,
    pub notices: Vec<String>,
    pub next_step: Option<String>,
    /// This is when the task was saved, or 0 if that time is unknown. It is `None` if there is no
    /// task, or if files have been edited since the save.
    pub current_as_of: Option<Timestamp>,
}

/// `newest` is the state that is resumed beside the board, and `budget` is that of the whole text.
pub fn read(
    commands: &BoardCommands<'_>,
    selection: &TaskSelection<'_>,
    newest: Option<&SavedState<'_>>,
    budget: Size,
) -> Result<DoneOrAsk<BoardState>> {
    let BoardCommands { env, project, language, .. } = *commands;
    let has_history = newest.is_some();
    // A project with no session or document to resume is taken for a fresh clone.
    let is_fresh_clone = newest.is_none();
    let (taken_up, survey) = std::thread::scope(|scope| {
        let survey = scope.spawn(|| tasks::survey(env, project, MAX_SESSIONS, None));
        (commands.take_up(selection, is_fresh_clone), survey.join())
    });
    let TakenUp { summary, mut notices, task: resumed } = match taken_up? {
        DoneOrAsk::Done(taken_up) => taken_up,
        DoneOrAsk::Ask(question) => return Ok(DoneOrAsk::Ask(question)),
    };
    let survey =
        survey.ok().with_context(|| tr_error!("the plans could not be read", "未能读取计划"))?;
    notices.extend_from_slice(&survey.problems);
    let task = resumed.as_ref().map(|resumed| &resumed.task);
    let plan = current_plan(&survey, task);

    let saved_at = resumed.as_ref().and_then(|resumed| resumed.saved_at);
    let edited = newest.map(SavedState::edited_files).unwrap_or_default();
    let edited_later = saved_at.map_or(Vec::new(), |at| edited_since(at, &edited, project));
    let is_task_current = task.is_some() && edited_later.is_empty();
    let memory_md = own_memory::folder(env, project)
        .and_then(|folder| store::read_text_lossy(&folder.join(own_memory::INDEX)).ok()?);
    let memory_md_lines = lines_about(&memory_md.unwrap_or_default(), task, plan.as_ref());

    let mut conflicts = conflicts::of_steps(task, plan.as_ref(), language);
    conflicts.extend(resumed.iter().flat_map(|it| &it.drift).map(|drift| drift.warning(language)));
    if !edited_later.is_empty() {
        conflicts.push(conflicts::edited_later(&edited_later, language));
    }
    conflicts.extend(conflicts::with_memory(task, plan.as_ref(), &memory_md_lines, language));
    conflicts.extend(survey.index_problems(language));

    let next_step = next_step(task, plan.as_ref(), has_history, language);
    let mut board = BoardState {
        text: String::new(),
        task: resumed,
        plan,
        conflicts: conflicts.iter().map(|line| redact(line).into_owned()).collect(),
        notices,
        next_step: next_step.map(|step| text::clip(&redact(&step), 400)),
        current_as_of: is_task_current.then(|| saved_at.unwrap_or_default()),
    };
    if board.task.is_some() || board.plan.is_some() {
        let recalled = briefing::memories(env, project, language).unwrap_or_default();
        let memories = board.memory_lines(&memory_md_lines, &recalled, language);
        board.text = board.sections(commands, &summary, &survey, &memories, budget);
    }
    Ok(DoneOrAsk::Done(board))
}

/// Returns the task's own plan, or else the newest that is not done.
fn current_plan(survey: &Survey<'_>, task: Option<&Task>) -> Option<PlanProgress> {
    if let Some(line) = task.and_then(|task| task.file.first(Field::Plan)) {
        return survey.assess_named(&plan_name(line)?).ok();
    }
    let newest = survey.assess_newest(MAX_PLANS);
    match newest.iter().find(|plan| is_open(plan.status)) {
        Some(open) => Some(open.clone()),
        // The task names no plan and none is open. Any other plan would be mistaken for the task's.
        None if task.is_some() => None,
        None => newest.into_iter().next(),
    }
}

/// Returns the plan that a line of a task names or links. The task may have come with a clone, so a
/// path outside the project gives `None`.
fn plan_name(line: &str) -> Option<String> {
    let (shown, links) = text::inline::links(line);
    let name = links.first().map_or(&*shown, |link| &link.target);
    let name = name.trim_matches('`').trim_start_matches("../");
    let is_inside = !name.contains("..") && Path::new(name).is_relative();
    is_inside.then(|| name.to_owned())
}

/// Returns the task's next action, unless the evidence shows it done, or else the plan's next step.
fn next_step(
    task: Option<&Task>,
    plan: Option<&PlanProgress>,
    has_history: bool,
    language: Language,
) -> Option<String> {
    let planned_steps = plan.map_or(&[][..], |plan| &plan.steps);
    let is_done = |action: &str| {
        planned_steps.iter().any(|it| it.status == Verdict::Done && is_same(action, &it.title))
    };
    if let Some(task) = task.filter(|task| !task.is_finished()) {
        let steps = task.file.steps.iter();
        let open_steps = steps.filter(|it| matches!(it.mark, Mark::NotStarted | Mark::InProgress));
        let mut actions =
            task.next_action().into_iter().chain(open_steps.map(|it| it.text.clone()));
        if let Some(action) = actions.find(|action| !is_done(action)) {
            return Some(action);
        }
    }
    // If the plan's progress cannot be checked, its next step is only a guess. That guess is used
    // only when there is no session or document to take the next step from.
    let plan = plan.filter(|plan| plan.status != Verdict::Unknown || !has_history)?;
    let (number, step) = plan.next()?;
    let name = code_span(&plan.name);
    let title = &step.title;
    let status = step.status.name(language);
    Some(tr!(
        language,
        "Step {number} of {name}: {title} ({status})",
        "{name} 的第 {number} 步：{title}（{status}）"
    ))
}

/// Returns those of `edited` that are the project's code and have changed since, the latest first.
fn edited_since(saved_at: Timestamp, edited: &[String], project: &Path) -> Vec<String> {
    edited
        .iter()
        .rev()
        .filter_map(|path| spelling::below(Path::new(path), project))
        .filter(|path| !path.starts_with(FOLDER))
        .filter(|path| store::modified(&project.join(path)) > Some(saved_at))
        .take(MAX_FILES_SHOWN)
        .map(|path| path.to_string_lossy().into_owned())
        .collect()
}

/// Returns the lines of the agent's `MEMORY.md` that name the task or the plan.
fn lines_about(memory_md: &str, task: Option<&Task>, plan: Option<&PlanProgress>) -> Vec<String> {
    let mut names: Vec<&str> = task.map(Task::title).into_iter().collect();
    if let Some(plan) = plan {
        names.push(&plan.title);
        names.push(plan.name.rsplit('/').next().unwrap_or_default().trim_end_matches(".md"));
    }
    memory_md
        .lines()
        .take(MAX_MEMORY_MD_LINES_READ)
        .filter(|line| !line.starts_with('#'))
        .filter(|line| names.iter().any(|name| WordIndex::new(line).quotes(name)))
        .take(MAX_MEMORY_MD_LINES_SHOWN)
        .map(|line| text::clip(text::list_item(line).unwrap_or(line), 200))
        .collect()
}

/// Returns whether the evidence shows that work is left, which an unknown verdict does not.
fn is_open(verdict: Verdict) -> bool {
    matches!(verdict, Verdict::NotStarted | Verdict::PartlyDone)
}

fn is_same(one: &str, other: &str) -> bool {
    phrase::normalize(one) == phrase::normalize(other)
}
