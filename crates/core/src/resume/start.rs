//! What a new session is told at `startup` and after `/clear`.

use anyhow::Result;

use super::resumption::{BoardPart, from_state};
use super::saved::{Content, StateFinder};
use crate::config::Config;
use crate::internal::guard::held::{self, Holdings};
use crate::internal::guard::{self, dead_ends};
use crate::internal::host;
use crate::internal::host::claude::CONTEXT_CAP_UNITS;
use crate::internal::render::describe::Describer;
use crate::internal::render::start::{Brief, LastDocument, LastSession};
use crate::internal::render::{recalled, start as render, subagent};
use crate::internal::session::record::Record;
use crate::internal::session::{Ending, OpenRecord, Session};
use crate::store::problems;
use crate::text::{self, Language};

/// Older loose ends were most likely dealt with some other way.
const RECENT_SECONDS: i64 = 7 * 86_400;

/// The document of a `/handoff` in the session that this process has just cleared, once.
pub fn after_clear<'a>(
    finder: &StateFinder<'a, '_>,
    config: &Config,
    open: impl FnOnce() -> Result<Session<'a>>,
) -> Result<Option<String>> {
    let mut sessions = finder.sessions()?;
    let cleared = sessions.iter_mut().find(|session| was_cleared(session, finder));
    let Some(cleared) = cleared else { return Ok(None) };
    let document = cleared.change(|state| {
        let handoff = state.handoff.as_mut().filter(|handoff| !handoff.is_restored)?;
        handoff.is_restored = true;
        Some(handoff.path.clone())
    });
    let Some(document) = document else { return Ok(None) };
    let saved = finder.open_file(&document, &sessions)?;
    let current = open()?;
    // If work went on after the document, the session's record has all of that and the rest.
    let (used, others) = match finder.later_state_of(&saved) {
        Some(later) => (later, vec![saved]),
        None => (saved, Vec::new()),
    };
    let text =
        from_state(finder, config, &used, &others, Some(&current), &BoardPart::default()).text;

    let language = config.language(finder.env);
    let memories =
        render::brief(lasting(finder, &Record::default(), language), finder.env.now, language);
    let with_memories = format!("{text}\n\n{memories}");
    let fits = text::units(&with_memories) <= CONTEXT_CAP_UNITS;
    Ok(Some(if fits { with_memories.trim_end().to_owned() } else { text }))
}

fn was_cleared(session: &Session<'_>, finder: &StateFinder<'_, '_>) -> bool {
    Some(session.id.as_str()) != finder.current
        && Some(session.state.host.pid.as_str()) == finder.env.var("CLAUDE_PID")
}

/// Gives the rules of the session that this process has just cleared to the new one, and returns
/// the new record if there were any.
pub fn carry_rules<'a>(
    finder: &StateFinder<'a, '_>,
    open: impl FnOnce() -> Result<Session<'a>>,
) -> Result<Option<Record>> {
    let mut cleared = finder.sessions()?;
    cleared.retain(|session| was_cleared(session, finder));
    // One that was cleared again at once has no Layer 3 to tell its time by.
    let latest = cleared
        .iter()
        .max_by_key(|it| it.record_file().metadata().and_then(|it| it.modified()).ok());
    let Some(cleared) = latest else { return Ok(None) };
    let rules = guard::record_of(cleared, finder.deadline)?.conversation.rules;
    if rules.in_force().next().is_none() {
        return Ok(None);
    }
    let mut current = open()?;
    current.change(|state| state.host.pid.clone_from(&cleared.state.host.pid));
    let mut record = OpenRecord::load(&current, host::of(&current), finder.deadline)?;
    record.record_mut().take_over_rules(rules);
    record.save_or_fail(&current)?;
    Ok(Some(record.take_current()))
}

/// Empty if there is nothing to tell. `own` is the new session's record.
pub fn brief(finder: &StateFinder<'_, '_>, config: &Config, own: &Record) -> Result<String> {
    let StateFinder { env, project, .. } = *finder;
    let language = config.language(env);
    let newest = finder.documents().into_iter().max_by_key(|saved| saved.at);
    let brief = Brief {
        last_document: newest.map(|saved| LastDocument { name: saved.name(project), at: saved.at }),
        last_session: last_session(finder, Describer { language, project })?,
        ..lasting(finder, own, language)
    };
    Ok(render::brief(brief, env.now, language))
}

/// What holds in every session here.
fn lasting(finder: &StateFinder<'_, '_>, own: &Record, language: Language) -> Brief {
    let StateFinder { env, project, .. } = *finder;
    let kept = problems::or_log(env, held::kept(env, project)).unwrap_or_default();
    let mut recalled = recalled::recall(env, project, language);
    recalled.preferences.retain(|it| kept.iter().all(|rule| rule.content != it.words));
    let sessions = problems::or_log(env, Session::all(env)).unwrap_or_default();
    let say = Describer { language, project };
    let repeated = dead_ends::repeated(&sessions, project);
    Brief {
        rules: subagent::rule_lines(&Holdings::of(own, &kept).rules, language),
        dead_ends: repeated.iter().map(|it| say.correction(&it.correction)).collect(),
        recalled,
        ..Brief::default()
    }
}

/// The latest that has ended, if that was recently and it did some work.
fn last_session(finder: &StateFinder<'_, '_>, say: Describer<'_>) -> Result<Option<LastSession>> {
    for session in finder.sessions()? {
        if Some(session.id.as_str()) == finder.current {
            continue;
        }
        let ending = session.ending();
        if !matches!(ending, Ending::Closed | Ending::Killed) {
            continue;
        }
        let Ok(saved) = finder.open_session(session) else { continue };
        if finder.env.now - saved.at >= RECENT_SECONDS {
            break;
        }
        if let Content::Session(_, record) = &saved.content
            && !saved.is_small_talk()
        {
            return Ok(Some(LastSession {
                at: saved.at,
                was_cut_off: ending == Ending::Killed && saved.has_work_of_its_own(),
                open_tasks: record.work.open_tasks().map(|task| say.task(task)).collect(),
            }));
        }
    }
    Ok(None)
}
