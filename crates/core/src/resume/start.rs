//! What a new session is told at `startup` and after `/clear`.

use anyhow::Result;

use super::resumption::{Lead, resume};
use super::saved::{Content, Search};
use crate::config::Config;
use crate::internal::host::claude::CONTEXT_CAP_UNITS;
use crate::internal::render::compose::{Section, Size, compose, in_order};
use crate::internal::render::describe::Describer;
use crate::internal::render::recalled;
use crate::internal::session::record::Remembered;
use crate::internal::session::{Ending, Session};
use crate::text::{code_span, time};
use crate::{text, tr};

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
            state.handoff.as_mut().and_then(|handoff| {
                (!std::mem::replace(&mut handoff.is_restored, true)).then(|| handoff.path.clone())
            })
        })
    });
    let Some(document) = document else { return Ok(None) };
    let (saved, current) = (search.open_file(&document, &sessions)?, open()?);
    // If work went on after the document, the session's record has all of that and the rest.
    let later = search.later_state_of(&saved);
    let others = if later.is_some() { std::slice::from_ref(&saved) } else { &[] };
    let text = resume(
        search,
        config,
        later.as_ref().unwrap_or(&saved),
        others,
        Some(&current),
        &Lead::default(),
    )
    .text;
    let with_memories =
        format!("{text}\n\n{}", compose_brief(search, config, Vec::new(), Vec::new()));
    Ok(Some(if text::units(&with_memories) <= CONTEXT_CAP_UNITS {
        with_memories.trim_end().to_owned()
    } else {
        text
    }))
}

/// Empty if there is nothing to tell. Of a document only the name is given, since it may have come with a clone.
pub fn brief(search: &Search<'_, '_>, config: &Config) -> Result<String> {
    let (language, now) = (config.language(search.env), search.env.now);
    let say = Describer { language, project: search.project };
    let has_ended =
        |session: &Session<'_>| matches!(session.ending(), Ending::Closed | Ending::Killed);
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
        let (path, age) = (
            code_span(&text::clip(&saved.name(search.project), 200)),
            time::relative(saved.at, now, language),
        );
        facts.push(tr!(
            language,
            "The last handoff is {path}, saved {age}.",
            "最近的交接文档是 {path}，写于{age}。"
        ));
    }
    if let Some((saved, Content::Session(session, record))) =
        last_session.as_ref().map(|saved| (saved, &saved.content))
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
    Ok(compose_brief(search, config, facts, tasks))
}

fn compose_brief(
    search: &Search<'_, '_>,
    config: &Config,
    facts: Vec<String>,
    tasks: Vec<String>,
) -> String {
    let language = config.language(search.env);
    let recalled = recalled::recall(search.env, search.project, language);
    let lines =
        |memories: Vec<Remembered>| memories.into_iter().map(|memory| memory.line).collect();
    let lists: [(_, _, Vec<String>); 5] = [
        ("Task board", "任务看板", recalled.tasks),
        ("Active blockers", "未解决的阻碍", lines(recalled.blockers)),
        ("Decided this week", "本周的决策", lines(recalled.decisions)),
        ("The user's preferences", "用户偏好", lines(recalled.preferences)),
        ("Tasks that the last session left open", "上一个会话留下的任务", tasks),
    ];
    if facts.is_empty() && lists.iter().all(|(.., lines)| lines.is_empty()) {
        return String::new();
    }
    let opening = tr!(
        language,
        "[AUTO-HANDOFF] From earlier sessions. Take up old work only if the user asks; `handoff resume` gives its state, and `handoff search WORDS` finds more.",
        "[AUTO-HANDOFF] 来自之前的会话。只在用户要求时才接着做旧的工作；`handoff resume` 给出其状态，`handoff search 关键词` 可查更多。"
    );
    let head = [vec![opening], facts].concat().join("\n");
    let sections = lists.map(|(english, chinese, lines)| {
        let items = in_order(lines.into_iter());
        Section { heading: language.pick(english, chinese), items, share: 20, ..Section::default() }
    });
    format!("{head}\n{}", compose(&sections, BUDGET.minus(Size::of(&head)), 0, None).text)
        .trim_end()
        .to_owned()
}
