//! What a new session is told at `startup` and after `/clear`.

use anyhow::Result;

use super::resumption::{BoardPart, from_state};
use super::saved::{Content, StateFinder};
use crate::config::Config;
use crate::internal::host::claude::CONTEXT_CAP_UNITS;
use crate::internal::render::describe::Describer;
use crate::internal::render::start::{Brief, LastDocument, LastSession};
use crate::internal::render::{recalled, start as render};
use crate::internal::session::{Ending, Session};
use crate::text;

/// Older loose ends were most likely dealt with some other way.
const RECENT_SECONDS: i64 = 7 * 86_400;

/// The document of a `/handoff` in the session that this process has just cleared, once.
pub fn after_clear<'a>(
    finder: &StateFinder<'a, '_>,
    config: &Config,
    open: impl FnOnce() -> Result<Session<'a>>,
) -> Result<Option<String>> {
    let mut sessions = finder.sessions()?;
    let is_cleared = |session: &&mut Session<'_>| {
        Some(session.id.as_str()) != finder.current
            && Some(session.state.host.pid.as_str()) == finder.env.var("CLAUDE_PID")
    };
    let Some(cleared) = sessions.iter_mut().find(is_cleared) else { return Ok(None) };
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
    let recalled = recalled::recall(finder.env, finder.project, language);
    let memories = render::brief(Brief { recalled, ..Brief::default() }, finder.env.now, language);
    let with_memories = format!("{text}\n\n{memories}");
    let fits = text::units(&with_memories) <= CONTEXT_CAP_UNITS;
    Ok(Some(if fits { with_memories.trim_end().to_owned() } else { text }))
}

/// Empty if there is nothing to tell.
pub fn brief(finder: &StateFinder<'_, '_>, config: &Config) -> Result<String> {
    let StateFinder { env, project, .. } = *finder;
    let language = config.language(env);
    let newest = finder.documents().into_iter().max_by_key(|saved| saved.at);
    let brief = Brief {
        last_document: newest.map(|saved| LastDocument { name: saved.name(project), at: saved.at }),
        last_session: last_session(finder, Describer { language, project })?,
        recalled: recalled::recall(env, project, language),
    };
    Ok(render::brief(brief, env.now, language))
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
