//! The board's commands, given what they need of the agent and of the project's sessions. The
//! board itself knows neither.

use std::path::Path;

use anyhow::{Context, Result};
use handoff_agents::claude::promote;
use handoff_base::Environment;
use handoff_base::text::Language;
use handoff_board::changes::TaskChanges;
use handoff_board::commands::plans::PlanList;
use handoff_board::commands::worktrees::Boards;
use handoff_board::commands::{BoardCommands, plans};
use handoff_board::plan::PlanProgress;
use handoff_board::plan::survey::Survey;
use handoff_session::worktree::Worktrees;
use handoff_session::{Session, handed_over};

use crate::handover::evidence;

/// The first word of what a save hands over. The arguments of `BoardCommands::finish_save` follow.
pub const FINISH_SAVE: &str = "finish-save";
/// The latest sessions, so many of them, are asked for their plans and test runs.
const SESSIONS: usize = 30;

/// `may_wait` is false in a hook, which must not wait for the network.
pub fn commands<'a>(
    env: &'a Environment,
    project: &'a Path,
    language: Language,
    may_wait: bool,
) -> BoardCommands<'a> {
    BoardCommands { env, project, language, may_wait, withdraw_copies: promote::withdraw, postpone }
}

fn postpone(env: &Environment, path: &str, file_before: &str) -> Result<()> {
    let session = env.session_id().map(|id| Session::find(env, id)).transpose()?.flatten();
    // No hook would come for one that was only read.
    let session = session.filter(|session| !session.state.is_imported);
    let session = session.with_context(|| handed_over::what_to_allow(env))?;
    handed_over::add(&session, &[FINISH_SAVE, path, file_before].map(str::to_owned))
}

/// This worktree's first.
pub fn of_every_worktree(board: &BoardCommands<'_>) -> Boards {
    board.worktree_boards(&Worktrees::around(board.env, board.project).places_like(board.project))
}

/// Every plan, or only the one that `name` fits, held against the evidence.
pub fn plans(
    board: &BoardCommands<'_>,
    name: Option<&str>,
    updates_index: bool,
) -> Result<PlanList> {
    board.plans(&survey(board, name)?, name, updates_index)
}

/// Of the newest plans.
pub fn progress(board: &BoardCommands<'_>, most: usize) -> Result<Vec<PlanProgress>> {
    Ok(survey(board, None)?.assess_newest(most))
}

/// Adds the plan's goal and steps to `changes`, and returns its title.
pub fn take_plan(
    board: &BoardCommands<'_>,
    name: &str,
    changes: &mut TaskChanges,
) -> Result<String> {
    let plan = survey(board, Some(name))?.assess_named(name)?;
    plans::add_to_changes(&plan, changes);
    Ok(plan.title)
}

fn survey<'a>(board: &BoardCommands<'a>, named: Option<&str>) -> Result<Survey<'a>> {
    Ok(Survey::of(
        board.env,
        board.project,
        evidence::read(board.env, board.project, SESSIONS)?,
        named,
    ))
}
