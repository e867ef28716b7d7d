//! Implements `handoff resume`: chooses a saved state, and joins it with the board, plans and git.

mod board;
mod conversation;
mod git_changes;
mod inherit;
mod next_step;
mod quoted;
mod state;
mod wording;

use std::path::Path;
use std::time::Instant;

use anyhow::{Result, bail};
use handoff_agents::claude::CONTEXT_CAP_UNITS;
use handoff_base::config::Config;
use handoff_base::text;
use handoff_board::FOLDER;
use handoff_board::commands::BoardCommands;
use handoff_board::commands::resume::{ResumedTask, TaskSelection};
use handoff_board::integrity::Side;
use handoff_board::plan::PlanProgress;
use handoff_board::question::{Answer, DoneOrAsk};
use handoff_session::Session;
use handoff_session::record::Inheritance;
use serde::Serialize;

pub(super) use self::board::BoardState;
pub use self::conversation::OutputLimit;
use self::git_changes::GitChanges;
use self::next_step::NextStep;
pub(super) use self::state::StateResume;
use super::departure;
use super::saved::{Choices, SavedState, StateFinder, StateSummary};
use crate::compose::Size;
use crate::sessions::history::asking_session;

/// What this leaves of the agent's cap is for the slash command's closing instruction.
pub(super) const BUDGET: Size = Size { units: CONTEXT_CAP_UNITS - 400, lines: 400 };
/// If there is no saved time to count from, the commits of this period are shown.
const RECENT_SECONDS: i64 = 7 * 86_400;

/// A request that names nothing resumes the latest state and the active task.
pub struct ResumeRequest<'a> {
    /// This names a document, a session, a task, or an Issue such as `#7`.
    pub name: Option<String>,
    pub task: Option<String>,
    pub side: Option<Side>,
    /// A local request leaves GitHub alone.
    pub is_local: bool,
    /// A relative path is looked for here first.
    pub folder: &'a Path,
    pub cap: OutputLimit,
    /// `handoff to` sets this. Nothing is then asked or offered, and its own session counts too.
    pub next_agent_budget: Option<Size>,
}

/// This is what `resume --json` prints.
#[derive(Default, Serialize)]
pub struct Resumed {
    pub used: Option<StateSummary>,
    pub git: Option<GitChanges>,
    pub next_step: Option<String>,
    pub others: Vec<StateSummary>,
    pub task: Option<ResumedTask>,
    pub plan: Option<PlanProgress>,
    pub disagreements: Vec<String>,
    pub notices: Vec<String>,
    /// The user and the model read this. It also quotes the state that was used.
    #[serde(skip)]
    pub text: String,
    #[serde(skip)]
    inherited_step: Option<String>,
    /// The next agent's session takes this over, from the session with this id.
    #[serde(skip)]
    pub(super) inheritance: Option<(Inheritance, Option<String>)>,
}

impl Resumed {
    fn new(text: String, git: Option<GitChanges>, step: NextStep) -> Self {
        Self { text, git, next_step: step.text, inherited_step: step.inherited, ..Self::default() }
    }
}

impl<'a> ResumeRequest<'a> {
    pub fn new(folder: &'a Path) -> Self {
        Self {
            name: None,
            task: None,
            side: None,
            is_local: false,
            folder,
            cap: OutputLimit::COMMAND,
            next_agent_budget: None,
        }
    }

    /// Takes in the user's answer, so that the request can be made again.
    pub fn answer(&mut self, answer: Answer) {
        match answer {
            Answer::Task(path) => {
                self.name = None;
                self.task = Some(path);
            }
            Answer::Side(side) => self.side = Some(side),
            // Resuming posts nothing.
            Answer::MayPost(_) => {}
        }
    }
}

/// If the request comes from a session, `current`, that takes over the state's rules and decisions.
pub fn resume(
    commands: &BoardCommands<'_>,
    request: &ResumeRequest<'_>,
    current: Option<&Session<'_>>,
    deadline: Instant,
) -> Result<DoneOrAsk<Resumed>> {
    let BoardCommands { env, project, language, .. } = *commands;
    let is_for_user = request.next_agent_budget.is_none();
    let budget = request.next_agent_budget.unwrap_or(BUDGET);
    let asking = if is_for_user { asking_session(env, project) } else { None };
    let finder = &StateFinder { env, project, current: asking.as_deref(), deadline };
    let (Choices { mut states, faults }, mut board) = match find_sources(commands, finder, request)?
    {
        DoneOrAsk::Done(sources) => sources,
        DoneOrAsk::Ask(question) => return Ok(DoneOrAsk::Ask(question)),
    };
    if !is_for_user {
        states.truncate(1);
    }
    let has_board = !board.text.is_empty();
    if !faults.is_empty() {
        board.text.insert_str(0, &(text::warning(&faults.join("\n")) + "\n"));
    }
    board.notices.extend(faults);
    let mut resumed = if let Some((saved, others)) = states.split_first() {
        let config = &Config::load(env)?;
        let cap = request.cap;
        StateResume { finder, config, saved, others, board: &board, budget, cap, has_brief: false }
            .run(current)
    } else if has_board {
        from_board_alone(commands, &board)
    } else {
        let nothing = if is_for_user {
            wording::nothing_to_resume(project, language)
        } else {
            departure::wording::nothing_to_take(project, language)
        };
        bail!([vec![nothing], board.notices].concat().join("\n"))
    };
    if !is_for_user && let Some(saved) = states.first() {
        let inheritance = inherit::inheritance(saved, resumed.inherited_step.take(), deadline)?;
        resumed.inheritance = Some((inheritance, saved.session_id().map(str::to_owned)));
    }
    let mut summaries = states.iter().map(|state| state.summary(project));
    Ok(DoneOrAsk::Done(Resumed {
        used: summaries.next(),
        others: summaries.collect(),
        task: board.task,
        plan: board.plan,
        disagreements: board.conflicts,
        notices: board.notices,
        ..resumed
    }))
}

/// Resumes a project that has a task or a plan, but no session or document.
fn from_board_alone(commands: &BoardCommands<'_>, board: &BoardState) -> Resumed {
    let BoardCommands { env, project, language, .. } = *commands;
    let saved_at = board.current_as_of.unwrap_or(env.now - RECENT_SECONDS);
    let checkpoint = board.task.as_ref().and_then(|task| task.baseline.clone());
    let git = git_changes::since(saved_at, None, checkpoint, project);
    let step = NextStep::of_board(board, language);
    let status = wording::status(board, git.as_ref(), &step, language);
    let text = format!("{}\n{}", wording::from_board_alone(language), status.join("\n"));
    Resumed::new(text, git, step)
}

/// Returns the saved states and the board. A document, session or task that is named comes alone.
fn find_sources<'a>(
    commands: &BoardCommands<'_>,
    finder: &StateFinder<'a, '_>,
    request: &ResumeRequest<'_>,
) -> Result<DoneOrAsk<(Choices<'a>, BoardState)>> {
    let name = request.name.as_deref().map(str::trim).filter(|name| !name.is_empty());
    let mut selection = TaskSelection {
        task: request.task.as_deref(),
        issue: name.and_then(issue_number),
        side: request.side,
        is_local: request.is_local,
        is_unattended: request.next_agent_budget.is_some(),
        inherited: None,
    };
    if let (Some(name), None, None) = (name, selection.issue, selection.task) {
        match finder.named(name, request.folder) {
            // A task's file would also open as a document.
            Ok(state) if !name.contains(FOLDER) => {
                let choices = Choices { states: vec![state], faults: Vec::new() };
                return Ok(DoneOrAsk::Done((choices, BoardState::default())));
            }
            Err(error) if !commands.has_task(name) => return Err(error),
            _ => selection.task = Some(name),
        }
    }
    let names_a_task = selection.task.is_some() || selection.issue.is_some();
    let choices = if names_a_task { Choices::default() } else { finder.choices()? };
    let newest = choices.states.first();
    selection.inherited = newest.and_then(SavedState::task).map(Path::to_owned);
    let budget = request.next_agent_budget.unwrap_or(BUDGET);
    let board = match board::read(commands, &selection, newest, budget) {
        Ok(DoneOrAsk::Done(board)) => board,
        Ok(DoneOrAsk::Ask(question)) => return Ok(DoneOrAsk::Ask(question)),
        // A board that cannot be read must not keep a session from being resumed.
        Err(error) if newest.is_some() && selection.side.is_none() => {
            let notice = format!("{error:#}");
            BoardState { text: text::warning(&notice), notices: vec![notice], ..Default::default() }
        }
        Err(error) => return Err(error),
    };
    Ok(DoneOrAsk::Done((choices, board)))
}

fn issue_number(name: &str) -> Option<u64> {
    name.trim_matches(['"', '\'']).strip_prefix(['#', '＃'])?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::issue_number;

    #[test]
    fn only_a_number_with_a_hash_names_an_issue() {
        for name in ["#7", "'#7'", "＃7"] {
            assert_eq!(issue_number(name), Some(7), "{name}");
        }
        for name in ["7", "#", "#7 export", "notes#7"] {
            assert_eq!(issue_number(name), None, "{name}");
        }
    }
}
