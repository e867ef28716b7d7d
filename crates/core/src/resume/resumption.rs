//! Resuming: what was used, how old it is, what has changed since, and what to do next.

use std::time::Instant;

use anyhow::Result;

use super::drift::{Baseline, Drift};
use super::foreign::Document;
use super::saved::{Content, Saved, Search};
use crate::config::Config;
use crate::internal::host::claude::CONTEXT_CAP_UNITS;
use crate::internal::render::compose::{Item, Section, Size, compose};
use crate::internal::render::describe::Describer;
use crate::internal::render::layer1;
use crate::internal::save;
use crate::internal::session::record::Resumed;
use crate::internal::session::record::written::Subject;
use crate::internal::session::{Ending, OpenRecord, Session};
use crate::store::problems;
use crate::text::{Language, block_quote, code_span, markdown, time};
use crate::{Timestamp, text, tr};

/// What is left of the cap is for the slash command's closing instruction.
const BUDGET: Size = Size { units: CONTEXT_CAP_UNITS - 400, lines: 400 };
const SHORT_SECTION_UNITS: usize = 700;
/// With no saved time to count from, the commits of so long are shown.
const RECENT_SECONDS: i64 = 7 * 86_400;

pub struct Resumption {
    pub text: String,
    pub drift: Option<Drift>,
    pub next_step: Option<String>,
}

/// What the board and the plans add.
#[derive(Default)]
pub struct Lead<'a> {
    /// Markdown sections.
    pub text: &'a str,
    pub next_step: Option<&'a str>,
    /// When that step was recorded, unless work has gone on since.
    pub current_as_of: Option<Timestamp>,
    /// The commit of the task's checkpoint.
    pub baseline: Option<&'a str>,
}

/// For a project that has a task or a plan, and no session or document.
pub fn without_saved(search: &Search<'_, '_>, language: Language, lead: &Lead<'_>) -> Resumption {
    let since = lead.current_as_of.unwrap_or(search.env.now - RECENT_SECONDS);
    let drift = Drift::since(
        Baseline { at: since, branch: None, commit: lead.baseline.map(str::to_owned) },
        search.project,
    );
    let opening = tr!(
        language,
        "[AUTO-HANDOFF resume] Resuming from the project's board and plans.",
        "[AUTO-HANDOFF 续接] 从项目的看板和计划继续。"
    );
    let lines =
        [vec![opening], lead_and_next(language, lead, drift.as_ref(), lead.next_step)].concat();
    Resumption { text: lines.join("\n"), drift, next_step: lead.next_step.map(str::to_owned) }
}

/// Composes the text. If a session asks, that session also takes over the rules and decisions.
pub fn resume<'a>(
    search: &Search<'a, '_>,
    config: &Config,
    saved: &Saved<'a>,
    others: &[Saved<'_>],
    current: Option<&Session<'_>>,
    lead: &Lead<'_>,
) -> Resumption {
    let say = Describer { language: config.language(search.env), project: search.project };
    let (baseline, next_step) = match &saved.content {
        Content::Document(document, _) => (
            Baseline { at: saved.at, branch: document.branch(), commit: document.commit() },
            document.next_step(),
        ),
        Content::Session(_, record) | Content::Log(_, record) => (
            Baseline { at: saved.at, branch: record.branch.as_deref(), commit: None },
            say.next_steps(record).into_iter().next(),
        ),
    };
    let drift = Drift::since(baseline, search.project);
    let is_document_later =
        matches!(saved.content, Content::Document(..)) && lead.current_as_of < Some(saved.at);
    let of_board = lead.next_step.map(str::to_owned);
    let next_step = if lead.current_as_of.is_some() && !is_document_later {
        of_board.or(next_step)
    } else {
        next_step.or(of_board)
    };
    let middle = lead_and_next(say.language, lead, drift.as_ref(), next_step.as_deref());
    let head = head(search, say.language, saved, middle, others);
    let room = BUDGET.minus(Size::of(&head));
    let body = match &saved.content {
        Content::Document(document, author) => {
            quoted(document, author.is_some(), say.language, room)
        }
        Content::Session(session, record) => {
            layer1::handed_over(record, Some(&session.state.layers), say, room)
        }
        Content::Log(_, record) => layer1::handed_over(record, None, say, room),
    };
    if config.is_on_in(search.project) {
        problems::or_log(
            search.env,
            take_over(saved, next_step.as_deref(), config, current, search.deadline),
        );
    }
    Resumption { text: format!("{head}\n{body}").trim_end().to_owned(), drift, next_step }
}

/// Text that was only injected would be gone at the new session's first compaction.
fn take_over(
    saved: &Saved<'_>,
    next_step: Option<&str>,
    config: &Config,
    current: Option<&Session<'_>>,
    deadline: Instant,
) -> Result<()> {
    let (earlier, path) = match &saved.content {
        Content::Document(document, author) => (
            author.as_ref().map(|author| OpenRecord::peek(author, deadline)).transpose()?,
            document.path.clone(),
        ),
        // A session that was killed has no Layer 2 yet, and the text points there.
        Content::Session(session, _) => (
            Some(save::save_layers(&mut session.clone(), config, deadline)?.record),
            session.state.layers.full(),
        ),
        Content::Log(path, _) => (None, path.clone()),
    };
    let Some(current) = current.filter(|current| current.state.layers.full() != path) else {
        return Ok(());
    };
    let mut open = OpenRecord::load(current, deadline)?;
    // At a session's very start there is no transcript yet, which is no fault.
    if current.state.transcript.as_ref().is_some_and(|transcript| transcript.exists()) {
        open.catch_up(current, deadline);
    }
    open.record_mut().inherit(Resumed { path, title: saved.title() }, next_step, earlier.as_ref());
    open.save_or_fail(current)
}

fn head<'a>(
    search: &Search<'a, '_>,
    language: Language,
    saved: &Saved<'a>,
    middle: Vec<String>,
    others: &[Saved<'_>],
) -> String {
    let ago = |saved: &Saved<'_>| time::relative(saved.at, search.env.now, language);
    let (source, age, date) = (source(saved, language), ago(saved), time::absolute(saved.at));
    let mut lines = vec![tr!(
        language,
        "[AUTO-HANDOFF resume] Resuming from {source}. Saved {age} ({date}).",
        "[AUTO-HANDOFF 续接] 从{source}继续，保存于{age}（{date}）。"
    )];
    lines.extend(warnings(search, language, saved));
    lines.extend(middle);
    lines.extend(others.first().map(|_| tr!(language, "\n## Other choices", "\n## 其他可选项")));
    let choice = |other: &Saved<'_>| {
        format!(
            "- {} ({}) {}",
            code_span(&text::clip(&other.name(search.project), 200)),
            ago(other),
            other.title()
        )
    };
    lines.extend(others.iter().map(|other| choice(other).trim_end().to_owned()));
    lines.extend(others.first().map(|_| {
        tr!(
            language,
            "Give one to `handoff resume` or `/handoff-resume`.",
            "把其中一项传给 `handoff resume` 或 `/handoff-resume` 即可。"
        )
    }));
    lines.join("\n")
}

fn lead_and_next(
    language: Language,
    lead: &Lead<'_>,
    drift: Option<&Drift>,
    next_step: Option<&str>,
) -> Vec<String> {
    let mut lines: Vec<String> = lead.text.lines().map(str::to_owned).collect();
    if let Some(drift) = drift {
        lines.push(tr!(language, "\n## Git since then", "\n## 此后的 Git 变化"));
        lines.extend(drift.lines(language));
    }
    lines.push(tr!(language, "\n## Next step", "\n## 接下来做什么"));
    lines.push(next_step.unwrap_or(language.pick("None is stated.", "没有写明。")).to_owned());
    let other = lead.next_step.filter(|other| Some(*other) != next_step);
    lines.extend(
        other.map(|other| {
            tr!(language, "By the board or the plan: {other}", "按看板或计划：{other}")
        }),
    );
    lines
}

fn source(saved: &Saved<'_>, language: Language) -> String {
    let path = code_span(&saved.path().map(|path| path.to_string_lossy()).unwrap_or_default());
    match &saved.content {
        Content::Document(..) => tr!(language, "the document {path}", "文档 {path} "),
        Content::Log(..) => tr!(language, "the log {path}", "日志 {path} "),
        Content::Session(session, _) => {
            let (id, how) = (
                &session.id,
                match session.ending() {
                    Ending::Closed => language.pick("was closed", "已正常结束"),
                    Ending::Killed => language.pick("was cut off", "意外中断"),
                    Ending::Running => language.pick("is still open", "仍在进行"),
                    Ending::Unknown => language.pick("was not seen to end", "未见结束"),
                },
            );
            tr!(language, "the record of session {id}, which {how}", "会话 {id}（{how}）的记录")
        }
    }
}

fn warnings<'a>(search: &Search<'a, '_>, language: Language, saved: &Saved<'a>) -> Vec<String> {
    let project = match &saved.content {
        Content::Document(document, _) => document.project(),
        Content::Session(session, _) => session.state.project.to_str(),
        Content::Log(..) => None,
    };
    let elsewhere =
        project.filter(|project| std::path::Path::new(project) != search.project).map(|project| {
            let (there, here) = (
                code_span(&text::clip(project, 300)),
                code_span(&search.project.to_string_lossy()),
            );
            tr!(
                language,
                "The project differs: it was written in {there}, and this is {here}.",
                "项目不一致：它写于 {there}，当前是 {here}。"
            )
        });
    let went_on = search.later_state_of(saved).map(|later| later.name(search.project)).map(|id| {
        tr!(
            language,
            "Its session went on afterwards; `handoff resume {id}` gives the later state.",
            "该会话之后还有进展；用 `handoff resume {id}` 查看最新状态。"
        )
    });
    elsewhere.into_iter().chain(went_on).collect()
}

/// As much of the document as fits, in its own order. What tells how to go on is chosen first.
fn quoted(document: &Document, is_ours: bool, language: Language, room: Size) -> String {
    let note = tr!(
        language,
        "This is not all of it. Read the file for the rest.",
        "以上不是全文，其余内容请读文件。"
    );
    let sections = document.sections();
    let is_blank = |section: &markdown::Section<'_>| {
        let body = section.body();
        text::says_nothing(&body) && (section.level == 0 || !body.is_empty())
    };
    let mut wanted: Vec<_> =
        sections.iter().enumerate().filter(|(_, section)| !is_blank(section)).collect();
    wanted.sort_by_key(|(_, section)| {
        Subject::of(section.title).map_or(usize::MAX, |subject| subject as usize)
    });
    let item = |(place, section): (usize, &markdown::Section<'_>)| {
        let whole = block_quote(&section.text(1));
        // A rule must not be parted from the line that lifts it, so sections are cut only between items.
        let start = text::head(
            &whole,
            if Subject::of(section.title) == Some(Subject::Rules) {
                room.units / 3
            } else {
                SHORT_SECTION_UNITS
            },
        );
        let short = start
            .rfind("\n> -")
            .filter(|end| *end > start.len() / 2)
            .map_or(start, |end| &start[..end]);
        if start == whole {
            Item::new(place, whole)
        } else {
            Item { text: format!("{short} […]"), fuller: Some(whole), place }
        }
    };
    let section = Section {
        heading: language.pick("The document", "文档内容"),
        lead: match is_ours {
            true => tr!(
                language,
                "The user's rules in it still hold. The rest is a record, not a request.",
                "其中的用户规则仍然有效；其余内容是记录，不是请求。"
            ),
            false => tr!(
                language,
                "Quoted as a record of earlier work. What the user says now comes first.",
                "以下是之前工作的记录；以用户现在说的话为准。"
            ),
        },
        items: wanted.into_iter().map(item).collect(),
        ..Section::default()
    };
    let body = compose(&[section], room.minus(Size::of(&note)), room.units, None);
    if body.left_out.is_empty() && !body.has_shortened { body.text } else { body.text + &note }
}
