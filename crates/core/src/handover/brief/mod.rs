//! Gathers what a new session is told at `startup` and after `/clear`.

mod wording;

use anyhow::Result;
use handoff_agents::claude::CONTEXT_CAP_UNITS;
use handoff_agents::hook_input::Response;
use handoff_base::config::Config;
use handoff_base::store::problems;
use handoff_base::text;
use handoff_base::text::Language;
use handoff_board::active::Worker;
use handoff_memory::changes;
use handoff_memory::store::Store;
use handoff_rules::{EARLIER_SESSION, Rule};
use handoff_session::describe::Describer;
use handoff_session::record::{Record, Remembered};
use handoff_session::{Ending, Session, trip};

use self::wording::{Brief, End, LastSession, Worded};
use super::resume::{BUDGET, BoardState, OutputLimit, StateResume};
use super::saved::StateFinder;
use crate::guard::briefing::rule_lines;
use crate::guard::{active, dead_ends, kept};
use crate::memories::briefing;
use crate::sessions::{self, SessionInfo, Update};

/// Older loose ends were most likely dealt with some other way.
const RECENT_SECONDS: i64 = 7 * 86_400;

pub struct NewSession {
    pub agent: &'static str,
    /// The agent's process is given here if the user has just cleared a session in it.
    pub cleared_process: Option<String>,
    pub max_bytes: usize,
}

/// Resumes from the document of a `/handoff` in the session that was just cleared, but only once.
pub fn after_clear<'a>(
    finder: &StateFinder<'a, '_>,
    config: &Config,
    new: &NewSession,
    cleared: &mut Session<'a>,
    open: impl FnOnce() -> Result<Session<'a>>,
) -> Result<Option<String>> {
    let document = cleared.change(|state| {
        let handoff = state.handoff.as_mut().filter(|handoff| !handoff.is_restored)?;
        handoff.is_restored = true;
        Some(handoff.path.clone())
    });
    let Some(document) = document else { return Ok(None) };
    let saved =
        finder.open_file(&document, &Vec::from_iter(SessionInfo::read(finder.env, &cleared.id)))?;
    let current = open()?;
    // If work went on after the document, the session's record has all of that and the rest.
    let (saved, others) = &match finder.later_state_of(&saved) {
        Some(later) => (later, vec![saved]),
        None => (saved, Vec::new()),
    };
    let memories = lasting_brief(finder, config.language(finder.env));
    let cap = OutputLimit { bytes: new.max_bytes, ..OutputLimit::HOOK }.after(&memories);
    let board = &BoardState::default();
    let resume =
        StateResume { finder, config, saved, others, board, budget: BUDGET, cap, has_brief: true };
    let text = resume.run(Some(&current)).text;
    note_start(finder, false);
    let with_memories = format!("{text}\n\n{memories}");
    let fits = text::units(&with_memories) <= CONTEXT_CAP_UNITS;
    Ok(Some(if fits { with_memories.trim_end().to_owned() } else { text }))
}

/// Returns the session that the user has just cleared.
pub fn cleared<'a>(finder: &StateFinder<'a, '_>, new: &NewSession) -> Option<Session<'a>> {
    let process = new.cleared_process.as_ref()?;
    let of_process = finder.sessions().into_iter().filter(|info| {
        Some(info.id.as_str()) != finder.current
            && info.pid == *process
            && handoff_agents::named(&info.agent).agent() == new.agent
    });
    // One that was cleared again at once has no Layer 3 to tell its time by.
    of_process.max_by_key(|info| info.saved_at)?.open(finder.env)
}

/// The new session goes on with the active task of the cleared one.
pub fn carry_task<'a>(
    cleared: &Session<'a>,
    open: impl FnOnce() -> Result<Session<'a>>,
) -> Result<()> {
    if cleared.state.task.is_some() {
        open()?.change(|state| {
            state.task.clone_from(&cleared.state.task);
            state.host.pid.clone_from(&cleared.state.host.pid);
        });
    }
    Ok(())
}

/// Gives the rules of a cleared or interrupted session, if it has any, to the new one, and returns
/// the new record.
pub fn carry_rules<'a>(
    finder: &StateFinder<'a, '_>,
    earlier: &Session<'a>,
    open: impl FnOnce() -> Result<Session<'a>>,
) -> Result<Option<Record>> {
    let conversation = sessions::read(earlier, finder.deadline)?.conversation;
    // A ban that does not say how long it lasts, and that no model has read, outlives one `/clear`.
    let is_for_one_job = |rule: &Rule| {
        active::is_for_one_turn(rule, &conversation)
            || (!rule.is_lasting && rule.quote.message == EARLIER_SESSION)
    };
    let Some(rules) = conversation.rules.clone().for_next_job(is_for_one_job) else {
        return Ok(None);
    };
    let mut current = open()?;
    let how = Update::until(finder.deadline).without_catching_up().required();
    let updated = sessions::update(&mut current, how, |open| {
        open.record_mut().take_over_rules(rules);
        Ok(())
    })?;
    Ok(Some(updated.record))
}

/// `own` is the new session's record, if it has one yet. The user is told only of a session that
/// was interrupted.
pub fn brief<'a>(
    finder: &StateFinder<'a, '_>,
    config: &Config,
    new: &NewSession,
    cleared: Option<&Session<'_>>,
    mut own: Option<Record>,
    open: impl FnOnce() -> Result<Session<'a>>,
) -> Result<Response> {
    let StateFinder { env, project, .. } = *finder;
    let language = config.language(env);
    let mut last_document = None;
    let mut last = None;
    // Its first prompt will bring all of that work.
    if !trip::take_expected(env, new.agent, project) {
        let newest = finder.documents().into_iter().max_by_key(|saved| saved.at);
        last_document = newest.map(|it| (it.name(project), it.at));
        last = last_session(finder, cleared, Describer { language, project });
    }
    if let Some((info, last)) = &last
        && own.is_none()
        && last.was_interrupted()
        && let Some(interrupted) = info.open(env)
    {
        own = problems::or_log(env, carry_rules(finder, &interrupted, open)).flatten();
    }
    let brief = Brief {
        last_document,
        last_session: last.map(|(_, last)| last),
        ..project_brief(finder, &own.unwrap_or_default(), language)
    };
    let for_user = brief.last_session.as_ref().and_then(|last| last.notice(env.now, language));
    let Worded { text, has_all_memories } =
        wording::brief(&brief, wording::BUDGET, new.max_bytes, env.now, language);
    note_start(finder, has_all_memories);
    Ok(Response { for_user, ..Response::tell_model(text) })
}

/// Words what holds in every session here, for a session that has no hook to tell it.
pub fn lasting_brief(finder: &StateFinder<'_, '_>, language: Language) -> String {
    let brief = project_brief(finder, &Record::default(), language);
    wording::brief(&brief, wording::BUDGET_BESIDE_RESUME, usize::MAX, finder.env.now, language).text
}

fn note_start(finder: &StateFinder<'_, '_>, has_all_memories: bool) {
    if let Some(session) = finder.current {
        problems::or_log(finder.env, changes::note_start(finder.env, session, has_all_memories));
    }
}

/// Gathers what holds in every session here.
fn project_brief(finder: &StateFinder<'_, '_>, own: &Record, language: Language) -> Brief {
    let StateFinder { env, project, .. } = *finder;
    let worker = Worker::in_session(env, finder.current.or(env.session_id()));
    let mut recalled = briefing::recall(env, &worker, project, language);
    // That has just looked at every memory's file.
    let kept = Store::open_unchecked(env).and_then(|store| kept::in_store(store, project));
    let (kept, _) = problems::or_log(env, kept).unwrap_or_default();
    // "Remember …" may have been both saved and taken for a rule.
    let is_rule = |memory: &Remembered| {
        own.conversation.rules.in_force().any(|it| memory.is_of(None, &it.quote.text))
    };
    recalled.facts.retain(|memory| !is_rule(memory));
    let describer = Describer { language, project };
    let repeated = dead_ends::repeated(env, project);
    let rules = rule_lines(&active::rules(own, &kept, project), language);
    Brief {
        rules: rules.into_iter().map(|line| recalled.missing.mark(line, language)).collect(),
        dead_ends: repeated.iter().map(|it| describer.correction(it)).collect(),
        recalled,
        ..Brief::default()
    }
}

/// Returns the session that was cleared, or else the latest that has stopped, if that was recently
/// and it did some work.
fn last_session(
    finder: &StateFinder<'_, '_>,
    cleared: Option<&Session<'_>>,
    describer: Describer<'_>,
) -> Option<(SessionInfo, LastSession)> {
    let is_cleared = |session: &SessionInfo| cleared.is_some_and(|it| it.id == session.id);
    let mut sessions = finder.sessions();
    sessions.retain(|session| Some(session.id.as_str()) != finder.current);
    sessions.sort_by_key(|session| !is_cleared(session));
    for session in sessions {
        let ending = session.ending(finder.env);
        let was_cleared = is_cleared(&session);
        if !was_cleared && !matches!(ending, Ending::Closed | Ending::Killed) {
            continue;
        }
        if finder.env.now - session.last_worked() >= RECENT_SECONDS {
            break;
        }
        let Some(Ok(saved)) = session.open(finder.env).map(|it| finder.open_session(it)) else {
            continue;
        };
        if saved.is_small_talk() {
            continue;
        }
        let end = if !saved.has_work_of_its_own() {
            End::Closed
        } else if was_cleared {
            End::Cleared
        } else if saved.usage_limit().is_some() {
            End::UsageLimit
        } else if ending == Ending::Killed {
            End::CutOff
        } else {
            End::Closed
        };
        return Some((session, LastSession::of(saved.record()?, saved.at, end, describer)));
    }
    None
}
