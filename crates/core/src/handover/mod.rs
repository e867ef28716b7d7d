//! Handing work to a later session: documents, the choice of what to resume, and the brief at a start.

pub mod arrival;
pub mod brief;
pub mod departure;
pub mod document;
mod drift;
pub(crate) mod evidence;
mod foreign;
mod handed_conversation;
mod named;
mod order;
pub mod quoted;
pub(crate) mod recovery;
pub mod resumption;
pub mod saved;
pub mod wording;

use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use handoff_base::config::Config;
use handoff_board::FOLDER;
use handoff_board::commands::BoardCommands;
use handoff_board::commands::take_up::{ResumedTask, TaskSelection};
use handoff_board::integrity::Side;
use handoff_board::plan::PlanProgress;
use handoff_board::question::{Answer, DoneOrAsk};
use handoff_session::Session;
use handoff_session::record::Inheritance;
use serde::Serialize;

pub use self::handed_conversation::Cap;
use self::resumption::{BoardPart, Room};
use self::saved::{Choices, SavedState, StateFinder};
use crate::compose::Size;
use crate::handover::recovery::wording::Recovery;
use crate::handover::wording::{GitChanges, StateView};

/// What the user wants to resume. With nothing named, it is the latest state and the active task.
pub struct ResumeRequest<'a> {
    /// A document, a session, a task, or an Issue such as `#7`.
    pub name: Option<String>,
    pub task: Option<String>,
    pub side: Option<Side>,
    /// Whether GitHub is left alone.
    pub is_local: bool,
    /// Where a relative path is looked for first.
    pub folder: &'a Path,
    /// Of the text's receiver.
    pub cap: Cap,
}

/// Its fields are those of `resume --json`.
#[derive(Serialize)]
pub struct Resumed {
    pub used: Option<StateView>,
    pub git: Option<GitChanges>,
    pub next_step: Option<String>,
    pub others: Vec<StateView>,
    pub task: Option<ResumedTask>,
    pub plan: Option<PlanProgress>,
    pub disagreements: Vec<String>,
    pub notices: Vec<String>,
    /// What the user and the model read. It also quotes the state that was used.
    #[serde(skip)]
    pub text: String,
    /// For the next agent: what its session takes over, and the session that this comes from.
    #[serde(skip)]
    inheritance: Option<(Inheritance, Option<String>)>,
}

/// What there is to resume from.
struct Sources<'a> {
    /// The first is used, and the others are offered.
    states: Vec<SavedState<'a>>,
    recovery: Recovery,
    /// Why something newer is not used.
    faults: Vec<String>,
}

/// Who the text is for.
#[derive(Clone, Copy)]
enum Reader {
    User,
    /// An agent that is about to be started, and takes no more than this.
    NextAgent(Size),
}

impl<'a> ResumeRequest<'a> {
    pub fn new(folder: &'a Path) -> Self {
        Self { name: None, task: None, side: None, is_local: false, folder, cap: Cap::COMMAND }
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

/// Chooses a saved state, and joins it with what the board, the plans and git say. If the request
/// comes from a session, `current`, that session takes over the state's rules and decisions.
pub fn resume(
    board: &BoardCommands<'_>,
    request: &ResumeRequest<'_>,
    current: Option<&Session<'_>>,
    deadline: Instant,
) -> Result<DoneOrAsk<Resumed>> {
    resume_for(Reader::User, board, request, current, deadline)
}

/// What a plain `resume --local` gives, within `budget`. It asks nothing and offers no other choice,
/// and the session that it is run from counts too.
fn for_next_agent(
    board: &BoardCommands<'_>,
    budget: Size,
    cap: Cap,
    deadline: Instant,
) -> Result<Resumed> {
    let request = ResumeRequest { is_local: true, cap, ..ResumeRequest::new(board.project) };
    let outcome = resume_for(Reader::NextAgent(budget), board, &request, None, deadline)?;
    outcome.into_result().ok().context("the board has a question; run `handoff resume` first")
}

fn resume_for(
    reader: Reader,
    board: &BoardCommands<'_>,
    request: &ResumeRequest<'_>,
    current: Option<&Session<'_>>,
    deadline: Instant,
) -> Result<DoneOrAsk<Resumed>> {
    let BoardCommands { env, project, language, .. } = *board;
    let (is_for_user, budget) = match reader {
        Reader::User => (true, wording::BUDGET),
        Reader::NextAgent(budget) => (false, budget),
    };
    let asking =
        is_for_user.then(|| crate::sessions::history::asking_session(env, project)).flatten();
    let finder = StateFinder { env, project, current: asking.as_deref(), deadline };
    let Sources { mut states, mut recovery, faults } =
        match find_sources(board, &finder, request, is_for_user)? {
            DoneOrAsk::Done(sources) => sources,
            DoneOrAsk::Ask(question) => return Ok(DoneOrAsk::Ask(question)),
        };
    if !is_for_user {
        states.truncate(1);
    }
    let mut sections = recovery.sections_within(budget, env.now, language);
    let has_board = !sections.is_empty();
    if !faults.is_empty() {
        sections.insert_str(0, &(handoff_base::text::warning(&faults.join("\n")) + "\n"));
    }
    recovery.notices.extend(faults);
    let next_step = recovery.next_step_line(language);
    let board_part = BoardPart {
        text: &sections,
        next_step: next_step.as_deref(),
        current_as_of: recovery.current_as_of,
        baseline: recovery.baseline(),
    };
    let (resumption, handed_step) = match states.split_first() {
        Some((state, others)) => {
            let config = Config::load(env)?;
            let room = Room { budget, cap: request.cap, is_beside_memories: false };
            resumption::from_state_within(
                &finder,
                &config,
                state,
                others,
                current,
                &board_part,
                room,
            )
        }
        None if !has_board && !is_for_user => {
            let nothing = departure::wording::nothing_to_take(project, language);
            bail!([vec![nothing], recovery.notices].concat().join("\n"))
        }
        None if !has_board => {
            bail!(wording::nothing_to_resume(project, &recovery.notices, language))
        }
        None => (resumption::from_board_alone(&finder, language, &board_part), None),
    };
    let inheritance = states.first().filter(|_| !is_for_user).map(|state| -> Result<_> {
        let inheritance = resumption::inheritance(state, handed_step.as_deref(), deadline)?;
        Ok((inheritance, state.session_id().map(str::to_owned)))
    });
    let mut views = states.iter().map(|state| state.view(project));
    Ok(DoneOrAsk::Done(Resumed {
        used: views.next(),
        git: resumption.drift,
        next_step: resumption.next_step,
        others: views.collect(),
        disagreements: recovery.conflict_lines(language),
        task: recovery.task,
        plan: recovery.plan,
        notices: recovery.notices,
        text: resumption.text,
        inheritance: inheritance.transpose()?,
    }))
}

/// A document or session that is named comes alone, and so does a task.
fn find_sources<'a>(
    board: &BoardCommands<'_>,
    finder: &StateFinder<'a, '_>,
    request: &ResumeRequest<'_>,
    may_ask: bool,
) -> Result<DoneOrAsk<Sources<'a>>> {
    let name = request.name.as_deref().map(str::trim).filter(|name| !name.is_empty());
    let mut selection = TaskSelection {
        task: request.task.as_deref(),
        issue: name.and_then(issue_number),
        side: request.side,
        is_local: request.is_local,
        is_unattended: !may_ask,
        inherited: None,
    };
    if let (Some(name), None, None) = (name, selection.issue, selection.task) {
        match finder.named(name, request.folder) {
            // A task's file would also open as a document.
            Ok(state) if !name.contains(FOLDER) => {
                let sources = Sources {
                    states: vec![state],
                    recovery: Recovery::default(),
                    faults: Vec::new(),
                };
                return Ok(DoneOrAsk::Done(sources));
            }
            Err(error) if !board.has_task(name) => return Err(error),
            _ => selection.task = Some(name),
        }
    }
    let names_a_task = selection.task.is_some() || selection.issue.is_some();
    let Choices { states, faults } =
        if names_a_task { Choices::default() } else { finder.choices()? };
    selection.inherited = states.first().and_then(SavedState::task).map(Path::to_owned);
    let edited = states.first().map(SavedState::edited_files);
    let recovery = match recovery::recover(board, &selection, edited.as_deref()) {
        Ok(DoneOrAsk::Done(recovery)) => recovery,
        Ok(DoneOrAsk::Ask(question)) => return Ok(DoneOrAsk::Ask(question)),
        // A board that cannot be read must not keep a session from being resumed.
        Err(error) if !states.is_empty() && selection.side.is_none() => Recovery::failed(&error),
        Err(error) => return Err(error),
    };
    Ok(DoneOrAsk::Done(Sources { states, recovery, faults }))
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
