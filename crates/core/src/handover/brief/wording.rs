//! Words the brief that a new session is given at its start.

use std::cell::Cell;

use handoff_agents::claude::CONTEXT_CAP_UNITS;
use handoff_base::text::{Language, code_span, time};
use handoff_base::{Timestamp, text, tr};
use handoff_session::describe::Describer;
use handoff_session::record::{Recalled, Record, Remembered};

use crate::compose::{Section, Size, compose, within_bytes};
use crate::guard::briefing::rules_not_shown;

/// What is left of a hook's cap is for the offer of an import.
pub const BUDGET: Size = Size { units: CONTEXT_CAP_UNITS - 400, lines: 200 };
/// A brief that comes with a resume leaves most of the room to that.
pub const BUDGET_BESIDE_RESUME: Size = Size { units: 3_000, lines: 60 };
/// This is set aside for the line that counts the memories that did not fit.
const LAST_LINE: Size = Size { units: 90, lines: 1 };
/// The rules and the dead ends are served first, up to this.
const RULES_BUDGET: Size = Size { units: 4_000, lines: 60 };
/// Each list has the same share of the budget, in percent.
const SHARE_PERCENT: usize = 12;
const MAX_GIST_UNITS: usize = 160;
const MAX_OPEN_TASKS: usize = 8;
const MAX_GIST_FILES: usize = 4;

#[derive(Default)]
pub struct Brief {
    /// Only the name and the time are given, since a document may have come with a clone.
    pub last_document: Option<(String, Timestamp)>,
    pub last_session: Option<LastSession>,
    pub recalled: Recalled,
    /// The rules and the dead ends are list items.
    pub rules: Vec<String>,
    pub dead_ends: Vec<String>,
}

pub struct Worded {
    pub text: String,
    pub has_all_memories: bool,
}

pub struct LastSession {
    at: Timestamp,
    end: End,
    request: Option<String>,
    /// These Markdown list items say what was going on. A closed session has none.
    gist: Vec<String>,
    /// Each task is a Markdown list item.
    open_tasks: Vec<String>,
}

/// This says how the last session ended. If a handoff document already holds all its work, it
/// counts as `Closed` however it ended, since nothing was lost.
#[derive(Clone, Copy, PartialEq)]
pub enum End {
    Closed,
    Cleared,
    CutOff,
    UsageLimit,
}

impl LastSession {
    pub fn of(record: &Record, at: Timestamp, end: End, describer: Describer<'_>) -> Self {
        let request = record.conversation.latest_subject(MAX_GIST_UNITS);
        Self {
            at,
            end,
            gist: if end == End::Closed { Vec::new() } else { gist(record, &request, describer) },
            request,
            open_tasks: open_tasks(record, describer),
        }
    }

    pub fn was_interrupted(&self) -> bool {
        matches!(self.end, End::CutOff | End::UsageLimit)
    }

    /// Tells the user of an interruption, since they may not know that the work is kept.
    pub fn notice(&self, now: Timestamp, language: Language) -> Option<String> {
        let how = self.interruption(now, language)?;
        let request = self.request.as_deref().map(|words| text::clip(words, 80));
        let request =
            request.map(|it| tr!(language, " It was on: \"{it}\".", "当时在做：“{it}”。"));
        let request = request.unwrap_or_default();
        Some(tr!(
            language,
            "[AUTO-HANDOFF] {how}{request} To go on from there, ask for `handoff resume`.",
            "[AUTO-HANDOFF] {how}{request}要接着做，请让模型运行 `handoff resume`。"
        ))
    }

    fn interruption(&self, now: Timestamp, language: Language) -> Option<String> {
        let age = time::relative(self.at, now, language);
        Some(match self.end {
            End::CutOff => {
                tr!(
                    language,
                    "The last session was cut off {age}.",
                    "上一个会话意外中断（{age}）。"
                )
            }
            End::UsageLimit => tr!(
                language,
                "The last session stopped at a usage limit {age}.",
                "上一个会话因用量达到上限而停止（{age}）。"
            ),
            End::Closed | End::Cleared => return None,
        })
    }
}

fn open_tasks(record: &Record, describer: Describer<'_>) -> Vec<String> {
    let tasks = record.work.open_tasks().take(MAX_OPEN_TASKS);
    let mut lines = Vec::from_iter(tasks.map(|task| describer.task(task)));
    let more = record.work.open_tasks().count() - lines.len();
    if more > 0 {
        lines.push(tr!(describer.language, "- And {more} more", "- 另有 {more} 个"));
    }
    lines
}

fn gist(record: &Record, request: &Option<String>, describer: Describer<'_>) -> Vec<String> {
    let language = describer.language;
    let mut lines = Vec::new();
    if let Some(words) = request {
        lines.push(tr!(language, "- The latest request: \"{words}\"", "- 最近的请求：\"{words}\""));
    }
    let changed = &record.work.changed;
    let latest = changed.iter().rev().take(MAX_GIST_FILES);
    let mut files =
        Vec::from_iter(latest.map(|it| text::clip_start(&describer.path(&it.path), 60)));
    let more = changed.len() - files.len();
    if more > 0 {
        files.push(tr!(language, "and {more} more", "另有 {more} 个"));
    }
    let files = files.join(", ");
    if !files.is_empty() {
        lines.push(tr!(language, "- Files changed: {files}", "- 修改过的文件：{files}"));
    }
    if let Some(failure) = record.commands.unresolved().next() {
        let command = describer.command(&failure.command, 100);
        lines.push(tr!(
            language,
            "- Failed, and not seen to pass: {command}",
            "- 失败后未见通过：{command}"
        ));
    }
    lines
}

/// The text is empty if there is nothing to tell.
pub fn brief(
    brief: &Brief,
    budget: Size,
    max_bytes: usize,
    now: Timestamp,
    language: Language,
) -> Worded {
    let has_all_memories = Cell::new(true);
    let text = within_bytes(max_bytes, budget, |budget| {
        let worded = write(brief, budget, now, language);
        has_all_memories.set(worded.has_all_memories);
        worded.text
    });
    Worded { text, has_all_memories: has_all_memories.get() }
}

fn write(brief: &Brief, budget: Size, now: Timestamp, language: Language) -> Worded {
    let facts = facts(brief, now, language);
    let rules_budget = Size { units: RULES_BUDGET.units.min(budget.units), ..RULES_BUDGET };
    let rules = rules_and_dead_ends(brief, rules_budget, language);
    let Brief { recalled, last_session, .. } = brief;
    let section = |english, chinese, lines| {
        Section::of_lines(language.pick(english, chinese), SHARE_PERCENT, lines)
    };
    let lines = |memories: &[Remembered]| memories.iter().map(|it| it.line.clone()).collect();
    let (of_model, of_user): (Vec<_>, Vec<_>) =
        recalled.preferences.iter().cloned().partition(|it| it.is_by_model);
    let open_tasks = last_session.iter().flat_map(|session| session.open_tasks.clone()).collect();
    let sections = [
        section("Task board", "任务看板", recalled.tasks.clone()),
        section("Active blockers", "未解决的阻碍", lines(&recalled.blockers)),
        section("Decisions", "决策", lines(&recalled.decisions)),
        section("The user's preferences", "用户偏好", lines(&of_user)),
        section("Preferences that a model noted", "模型记下的偏好", lines(&of_model)),
        section("Facts and procedures", "事实与步骤", lines(&recalled.facts)),
        section("Tasks that the last session left open", "上一个会话留下的任务", open_tasks),
    ];
    let has_items = sections.iter().any(|section| !section.items.is_empty());
    if facts.is_empty() && rules.is_empty() && !has_items {
        return Worded { text: String::new(), has_all_memories: true };
    }
    let opening = tr!(
        language,
        "[AUTO-HANDOFF] From earlier sessions. Take up old work only if the user asks; `handoff resume` gives its state, and `handoff search WORDS` finds more.",
        "[AUTO-HANDOFF] 来自之前的会话。只在用户要求时才接着做旧的工作；`handoff resume` 给出其状态，`handoff search 关键词` 可查更多。"
    );
    let head = [vec![opening], facts].concat().join("\n");
    let room = budget.minus(Size::of(&head)).minus(Size::of(&rules)).minus(LAST_LINE);
    let body =
        compose(&sections, Size { units: room.units.max(budget.units / 4), ..room }, 0, None);
    let count: usize = body.left_out.iter().map(|(_, count)| count).sum();
    let rest = match count {
        0 => String::new(),
        _ if recalled.is_partial => tr!(
            language,
            "Not shown: more than {count}. `handoff search WORDS` finds them.",
            "另有 {count} 条以上未列出，可用 `handoff search 关键词` 查找。"
        ),
        _ => tr!(
            language,
            "Not shown: {count}. `handoff search WORDS` finds them.",
            "另有 {count} 条未列出，可用 `handoff search 关键词` 查找。"
        ),
    };
    let text = format!("{head}\n{rules}{}{rest}", body.text).trim_end().to_owned();
    Worded { text, has_all_memories: count == 0 && !recalled.is_partial }
}

fn rules_and_dead_ends(brief: &Brief, budget: Size, language: Language) -> String {
    let rules = language.pick("The user's rules, which still hold", "仍然有效的用户规则");
    let dead_ends = language.pick("Failed in several sessions", "多个会话里都失败过");
    let sections = [
        Section::of_lines(rules, 80, brief.rules.clone()),
        Section::of_lines(dead_ends, 20, brief.dead_ends.clone()),
    ];
    let composed = compose(&sections, budget, 0, None);
    format!("{}{}", composed.text, rules_not_shown(&composed, &sections[0], language))
}

fn facts(brief: &Brief, now: Timestamp, language: Language) -> Vec<String> {
    let mut facts = Vec::new();
    if let Some((name, at)) = &brief.last_document {
        let path = code_span(&text::clip(name, 200));
        let age = time::relative(*at, now, language);
        facts.push(tr!(
            language,
            "The last handoff is {path}, saved {age}.",
            "最近的交接文档是 {path}，保存时间：{age}。"
        ));
    }
    if let Some(session) = &brief.last_session {
        let age = time::relative(session.at, now, language);
        if let Some(how) = session.interruption(now, language) {
            facts.push(tr!(language, "{how} Its record is kept.", "{how}记录已保留。"));
        } else if session.end == End::Cleared && !session.gist.is_empty() {
            facts.push(tr!(
                language,
                "The user has just cleared the conversation. This was going on:",
                "用户刚刚清空了对话。之前在做的是："
            ));
        } else if !session.open_tasks.is_empty() {
            facts.push(tr!(
                language,
                "The last session ended {age}.",
                "上一个会话的结束时间：{age}。"
            ));
        }
        facts.extend_from_slice(&session.gist);
    }
    facts
}
