//! The brief that a new session is given at its start.

use handoff_base::text::{Language, code_span, time};
use handoff_base::{Timestamp, text, tr};
use handoff_session::describe::Describer;
use handoff_session::record::{Recalled, Record, Remembered};

use crate::compose::{Composed, Section, Size, compose, in_order, within_bytes};

const BUDGET: Size = Size { units: 1_500, lines: 30 };
/// Beside that, for the rules and the dead ends.
const RULES_BUDGET: Size = Size { units: 4_000, lines: 60 };
/// Each of the five lists has the same share of the budget, in percent.
const SHARE: usize = 20;
const GIST_UNITS: usize = 160;
const GIST_FILES: usize = 4;

#[derive(Default)]
pub struct Brief {
    pub last_document: Option<LastDocument>,
    pub last_session: Option<LastSession>,
    pub recalled: Recalled,
    /// Both as list items.
    pub rules: Vec<String>,
    pub dead_ends: Vec<String>,
}

/// Only its name is given, since a document may have come with a clone.
pub struct LastDocument {
    pub name: String,
    pub at: Timestamp,
}

pub struct LastSession {
    at: Timestamp,
    end: End,
    request: Option<String>,
    /// What was going on. Both as list items.
    gist: Vec<String>,
    open_tasks: Vec<String>,
}

/// How a session ended. One whose work is all in a document counts as closed.
#[derive(Clone, Copy, PartialEq)]
pub enum End {
    Closed,
    Cleared,
    CutOff,
    UsageLimit,
}

impl LastSession {
    pub fn of(record: &Record, at: Timestamp, end: End, say: Describer<'_>) -> Self {
        let request = record.conversation.latest_subject(GIST_UNITS);
        Self {
            at,
            end,
            gist: if end == End::Closed { Vec::new() } else { gist(record, &request, say) },
            request,
            open_tasks: record.work.open_tasks().map(|task| say.task(task)).collect(),
        }
    }
}

fn gist(record: &Record, request: &Option<String>, say: Describer<'_>) -> Vec<String> {
    let language = say.language;
    let request = request.iter().map(|words| {
        tr!(language, "- The latest request: \"{words}\"", "- 最近的请求：\"{words}\"")
    });
    let changed = &record.work.changed;
    let path = |path: &str| text::clip_start(&say.path(path), 60);
    let mut files: Vec<_> =
        changed.iter().rev().take(GIST_FILES).map(|it| path(&it.path)).collect();
    let more = changed.len() - files.len();
    files.extend((more > 0).then(|| tr!(language, "and {more} more", "另有 {more} 个")));
    let files = Some(files.join(", ")).filter(|files| !files.is_empty());
    let files =
        files.map(|files| tr!(language, "- Files changed: {files}", "- 修改过的文件：{files}"));
    let failing = record.commands.unresolved().next().map(|failure| {
        let command = say.command(&failure.command, 100);
        tr!(language, "- Failed, and not seen to pass: {command}", "- 失败后未见通过：{command}")
    });
    request.chain(files).chain(failing).collect()
}

/// For the user, who may not know that the work is kept.
pub fn notice(last: &LastSession, now: Timestamp, language: Language) -> Option<String> {
    let how = last.interruption(now, language)?;
    let request = last.request.as_deref().map(|words| text::clip(words, 80));
    let request = request.map(|it| tr!(language, " It was on: \"{it}\".", "当时在做：“{it}”。"));
    let request = request.unwrap_or_default();
    Some(tr!(
        language,
        "[AUTO-HANDOFF] {how}{request} To go on from there, ask for `handoff resume`.",
        "[AUTO-HANDOFF] {how}{request}要接着做，请让模型运行 `handoff resume`。"
    ))
}

impl LastSession {
    fn interruption(&self, now: Timestamp, language: Language) -> Option<String> {
        let age = time::relative(self.at, now, language);
        Some(match self.end {
            End::CutOff => {
                tr!(language, "The last session was cut off {age}.", "上一个会话在{age}意外中断。")
            }
            End::UsageLimit => tr!(
                language,
                "The last session stopped at a usage limit {age}.",
                "上一个会话在{age}因用量达到上限而停止。"
            ),
            End::Closed | End::Cleared => return None,
        })
    }
}

/// Empty if there is nothing to tell. Only the rules can make it long, so they give way to `max_bytes`.
pub fn brief(brief: &Brief, max_bytes: usize, now: Timestamp, language: Language) -> String {
    within_bytes(max_bytes, RULES_BUDGET, |for_rules| write(brief, for_rules, now, language))
}

fn write(brief: &Brief, for_rules: Size, now: Timestamp, language: Language) -> String {
    let facts = facts(brief, now, language);
    let standing = standing(brief, for_rules, language);
    let Brief { recalled, last_session, .. } = brief;
    let section = |english, chinese, lines: Vec<String>| Section {
        heading: language.pick(english, chinese),
        items: in_order(lines.into_iter()),
        share: SHARE,
        ..Section::default()
    };
    let lines = |memories: &[Remembered]| memories.iter().map(|it| it.line.clone()).collect();
    let (of_model, of_user): (Vec<_>, Vec<_>) =
        recalled.preferences.iter().cloned().partition(|it| it.is_by_model);
    let open_tasks = last_session.iter().flat_map(|session| session.open_tasks.clone()).collect();
    let sections = [
        section("Task board", "任务看板", recalled.tasks.clone()),
        section("Active blockers", "未解决的阻碍", lines(&recalled.blockers)),
        section("Decided this week", "本周的决策", lines(&recalled.decisions)),
        section("The user's preferences", "用户偏好", lines(&of_user)),
        section("Preferences that a model noted", "模型记下的偏好", lines(&of_model)),
        section("Tasks that the last session left open", "上一个会话留下的任务", open_tasks),
    ];
    if facts.is_empty()
        && standing.is_empty()
        && sections.iter().all(|section| section.items.is_empty())
    {
        return String::new();
    }
    let opening = tr!(
        language,
        "[AUTO-HANDOFF] From earlier sessions. Take up old work only if the user asks; `handoff resume` gives its state, and `handoff search WORDS` finds more.",
        "[AUTO-HANDOFF] 来自之前的会话。只在用户要求时才接着做旧的工作；`handoff resume` 给出其状态，`handoff search 关键词` 可查更多。"
    );
    let head = [vec![opening], facts].concat().join("\n");
    let body = compose(&sections, BUDGET.minus(Size::of(&head)), 0, None).text;
    format!("{head}\n{standing}{body}").trim_end().to_owned()
}

fn standing(brief: &Brief, budget: Size, language: Language) -> String {
    let section = |english, chinese, lines: &[String], share| Section {
        share,
        noun: english,
        ..Section::new(language.pick(english, chinese), in_order(lines.iter().cloned()))
    };
    let sections = [
        section("The user's rules, which still hold", "仍然有效的用户规则", &brief.rules, 80),
        section("Failed in several sessions", "多个会话里都失败过", &brief.dead_ends, 20),
    ];
    let Composed { text, left_out, .. } = compose(&sections, budget, 0, None);
    let more = left_out.iter().find(|(noun, _)| *noun == sections[0].noun).map(|(_, count)| {
        tr!(
            language,
            "Rules not shown: {count}. `handoff rules` lists them.\n",
            "另有 {count} 条规则未列出，见 `handoff rules`。\n"
        )
    });
    text + &more.unwrap_or_default()
}

fn facts(brief: &Brief, now: Timestamp, language: Language) -> Vec<String> {
    let mut facts = Vec::new();
    if let Some(document) = &brief.last_document {
        let path = code_span(&text::clip(&document.name, 200));
        let age = time::relative(document.at, now, language);
        facts.push(tr!(
            language,
            "The last handoff is {path}, saved {age}.",
            "最近的交接文档是 {path}，写于{age}。"
        ));
    }
    if let Some(session) = &brief.last_session {
        let age = time::relative(session.at, now, language);
        if let Some(how) = session.interruption(now, language) {
            facts.push(tr!(language, "{how} Its record is kept.", "{how}记录已保留。"));
        } else if !session.gist.is_empty() {
            facts.push(tr!(
                language,
                "The user has just cleared the conversation. This was going on:",
                "用户刚刚清空了对话。之前在做的是："
            ));
        } else if !session.open_tasks.is_empty() {
            facts.push(tr!(language, "The last session ended {age}.", "上一个会话结束于{age}。"));
        }
        facts.extend_from_slice(&session.gist);
    }
    facts
}
