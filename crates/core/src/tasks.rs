//! Gives the board's commands what they need from the agent and from the project's sessions, since
//! the board itself knows neither.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use handoff_agents::claude::promote;
use handoff_base::Environment;
use handoff_base::text::Language;
use handoff_board::changes::TaskChanges;
use handoff_board::commands::plans::PlanList;
use handoff_board::commands::worktrees::Boards;
use handoff_board::commands::{BoardCommands, plans};
use handoff_board::plan::survey::{SessionEvidence, Survey};
use handoff_board::plan::{Plan, PlanProgress};
use handoff_session::worktree::Worktrees;
use handoff_session::{Session, queued_commands};

use crate::handover::saved::StateFinder;
use crate::sessions;

/// A sandboxed save hands this word to a hook, followed by the arguments of `finish_save`.
pub const FINISH_SAVE: &str = "finish-save";
/// This many of the latest sessions are searched for plans and test runs.
const MAX_SESSIONS: usize = 30;
const READ_TIMEOUT: Duration = Duration::from_secs(3);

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
    // No hook would come for an imported session.
    let session = session.filter(|session| !session.state.is_imported);
    let session = session.with_context(|| queued_commands::what_to_allow(env))?;
    queued_commands::add(&session, &[FINISH_SAVE, path, file_before].map(str::to_owned))
}

/// Returns the boards of all worktrees, starting with this one's.
pub fn worktree_boards(board: &BoardCommands<'_>) -> Boards {
    board.worktree_boards(&Worktrees::around(board.env, board.project).places_like(board.project))
}

/// Returns every plan, or only the one that `name` fits, checked against the evidence.
pub fn plans(
    board: &BoardCommands<'_>,
    name: Option<&str>,
    updates_index: bool,
) -> Result<PlanList> {
    board.plans(&survey(board.env, board.project, MAX_SESSIONS, name), name, updates_index)
}

/// Returns the progress of the newest plans.
pub fn progress(board: &BoardCommands<'_>, max: usize) -> Vec<PlanProgress> {
    survey(board.env, board.project, MAX_SESSIONS, None).assess_newest(max)
}

/// Adds the plan's goal and steps to `changes`, and returns its title.
pub fn take_plan(
    board: &BoardCommands<'_>,
    name: &str,
    changes: &mut TaskChanges,
) -> Result<String> {
    let plan = survey(board.env, board.project, MAX_SESSIONS, Some(name)).assess_named(name)?;
    plans::add_to_changes(&plan, changes);
    Ok(plan.title)
}

/// Gathers the plans, with what the latest sessions know of them. An unreadable session is skipped.
pub(crate) fn survey<'a>(
    env: &'a Environment,
    project: &'a Path,
    max_sessions: usize,
    name: Option<&str>,
) -> Survey<'a> {
    let deadline = Instant::now() + READ_TIMEOUT;
    let latest = StateFinder { env, project, current: None, deadline }.sessions();
    let mut approved = Vec::new();
    let mut test_runs = Vec::new();
    for session in latest.iter().take(max_sessions).filter_map(|info| info.open(env)) {
        let Ok(record) = sessions::read(&session, deadline) else { continue };
        for plan in record.work.plan.iter().chain(&record.work.earlier_plans) {
            if !plan.text.is_empty() {
                approved.push(Plan::approved(&plan.text, plan.at));
            }
        }
        test_runs.extend(record.commands.last_test);
    }
    let last_test = test_runs.into_iter().max_by_key(|run| run.at);
    Survey::of(env, project, SessionEvidence { approved, last_test }, name)
}
