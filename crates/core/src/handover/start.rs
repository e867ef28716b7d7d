//! What a new session is told at `startup` and after `/clear`.

use anyhow::Result;

use super::resume::resume;
use super::saved::{Content, Search};
use crate::brief::compose::{Item, Section, Size, compose};
use crate::config::Config;
use crate::session::describe::Describer;
use crate::session::{Ending, Session};
use crate::text::{self, code_span, time};
use crate::tr;

const BUDGET: Size = Size { units: 1_500, lines: 30 };
/// Older loose ends were most likely dealt with some other way.
const RECENT_SECONDS: i64 = 7 * 86_400;

/// The document of a `/handoff` in the session that this process has just cleared, once.
pub fn after_clear<'a>(
    search: &Search<'a, '_>,
    config: &Config,
    open: impl FnOnce() -> Result<Session<'a>>,
) -> Result<Option<String>> {
    let mut sessions = search.sessions()?;
    let is_cleared = |session: &&mut Session<'_>| {
        Some(session.id.as_str()) != search.current
            && Some(session.state.host.pid.as_str()) == search.env.var("CLAUDE_PID")
    };
    let document = sessions.iter_mut().find(is_cleared).and_then(|cleared| {
        cleared.change(|state| {
            state
                .handoff
                .as_mut()
                .and_then(|handoff| (!std::mem::replace(&mut handoff.is_restored, true)).then(|| handoff.path.clone()))
        })
    });
    let Some(document) = document else { return Ok(None) };
    let (saved, current) = (search.open_file(&document, &sessions)?, open()?);
    // If work went on after the document, the session's record has all of that and the rest.
    let later = search.later_state_of(&saved);
    let others = if later.is_some() { std::slice::from_ref(&saved) } else { &[] };
    Ok(Some(resume(search, config, later.as_ref().unwrap_or(&saved), others, Some(&current)).text))
}

/// Empty if there is nothing to tell. Of a document only the name is given, since it may have come with a clone.
pub fn brief(search: &Search<'_, '_>, config: &Config) -> Result<String> {
    let (language, now) = (config.language(search.env), search.env.now);
    let say = Describer { language, project: search.project };
    let has_ended = |session: &Session<'_>| matches!(session.ending(), Ending::Closed | Ending::Killed);
    let ended = search
        .sessions()?
        .into_iter()
        .filter(|session| Some(session.id.as_str()) != search.current && has_ended(session));
    let mut recent = ended
        .filter_map(|session| search.open_session(session).ok())
        .take_while(|saved| now - saved.at < RECENT_SECONDS);
    let last_session = recent.find(|saved| !saved.is_small_talk());
    let last_document = search.documents().into_iter().max_by_key(|saved| saved.at);

    let (mut facts, mut tasks) = (Vec::new(), Vec::new());
    if let Some(saved) = &last_document {
        let (path, age) =
            (code_span(&text::clip(&saved.name(search.project), 200)), time::relative(saved.at, now, language));
        facts.push(tr!(language, "The last handoff is {path}, saved {age}.", "最近的交接文档是 {path}，写于{age}。"));
    }
    if let Some((saved, Content::Session(session, record))) = last_session.as_ref().map(|saved| (saved, &saved.content))
    {
        let age = time::relative(saved.at, now, language);
        tasks.extend(record.work.open_tasks().map(|task| say.task(task)));
        if session.ending() == Ending::Killed && saved.has_work_of_its_own() {
            facts.push(tr!(
                language,
                "The last session was cut off {age}. Its record is kept.",
                "上一个会话在{age}意外中断，记录已保留。"
            ));
        } else if !tasks.is_empty() {
            facts.push(tr!(language, "The last session ended {age}.", "上一个会话结束于{age}。"));
        }
    }
    if facts.is_empty() {
        return Ok(String::new());
    }
    let facts = facts.join("\n");
    let head = tr!(
        language,
        "[AUTO-HANDOFF] Earlier work here. Take it up only if the user asks; then `handoff resume` gives the whole state.\n{facts}",
        "[AUTO-HANDOFF] 这里有之前的工作。只在用户要求时才接着做；届时用 `handoff resume` 获取完整状态。\n{facts}"
    );
    let items = tasks.into_iter().enumerate().map(|(place, task)| Item::new(place, task)).collect();
    let section = Section {
        heading: language.pick("Tasks that it left open", "它留下的未完成任务"),
        items,
        ..Section::default()
    };
    Ok(format!("{head}\n{}", compose(&[section], BUDGET.minus(Size::of(&head)), 0, None).text).trim_end().to_owned())
}
