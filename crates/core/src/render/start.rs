//! The brief that a new session is given at its start.

use super::compose::{Composed, Section, Size, compose, in_order};
use crate::internal::session::record::{Recalled, Remembered};
use crate::text::{Language, code_span, time};
use crate::{Timestamp, text, tr};

const BUDGET: Size = Size { units: 1_500, lines: 30 };
/// Beside that, for the rules and the dead ends.
const RULES_BUDGET: Size = Size { units: 4_000, lines: 60 };
/// Each of the five lists has the same share of the budget, in percent.
const SHARE: usize = 20;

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
    pub at: Timestamp,
    /// Whether it was killed with work that no document holds.
    pub was_cut_off: bool,
    /// As list items.
    pub open_tasks: Vec<String>,
}

/// Empty if there is nothing to tell.
pub fn brief(brief: Brief, now: Timestamp, language: Language) -> String {
    let facts = facts(&brief, now, language);
    let standing = standing(&brief, language);
    let Brief { recalled, last_session, .. } = brief;
    let section = |english, chinese, lines: Vec<String>| Section {
        heading: language.pick(english, chinese),
        items: in_order(lines.into_iter()),
        share: SHARE,
        ..Section::default()
    };
    let lines =
        |memories: Vec<Remembered>| memories.into_iter().map(|memory| memory.line).collect();
    let open_tasks = last_session.map(|session| session.open_tasks).unwrap_or_default();
    let sections = [
        section("Task board", "任务看板", recalled.tasks),
        section("Active blockers", "未解决的阻碍", lines(recalled.blockers)),
        section("Decided this week", "本周的决策", lines(recalled.decisions)),
        section("The user's preferences", "用户偏好", lines(recalled.preferences)),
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

fn standing(brief: &Brief, language: Language) -> String {
    let section = |english, chinese, lines: &[String], share| Section {
        share,
        noun: english,
        ..Section::new(language.pick(english, chinese), in_order(lines.iter().cloned()))
    };
    let sections = [
        section("The user's rules, which still hold", "仍然有效的用户规则", &brief.rules, 80),
        section("Failed in several sessions", "多个会话里都失败过", &brief.dead_ends, 20),
    ];
    let Composed { text, left_out, .. } = compose(&sections, RULES_BUDGET, 0, None);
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
        if session.was_cut_off {
            facts.push(tr!(
                language,
                "The last session was cut off {age}. Its record is kept.",
                "上一个会话在{age}意外中断，记录已保留。"
            ));
        } else if !session.open_tasks.is_empty() {
            facts.push(tr!(language, "The last session ended {age}.", "上一个会话结束于{age}。"));
        }
    }
    facts
}
