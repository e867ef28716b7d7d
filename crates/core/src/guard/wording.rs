//! What the guard says to the model and to the user.

use handoff_base::redact::redact;
use handoff_base::text::{Language, code_span};
use handoff_base::{text, tr};
use handoff_rules::check::{Act, Check};
use handoff_session::describe::Describer;
use handoff_session::stops::StopOutcome;

use crate::guard::Breach;
use crate::guard::held::HeldRule;

const SUBJECT_UNITS: usize = 80;
const RULE_IN_A_LINE_UNITS: usize = 100;

/// For the model.
pub fn reason(breach: &Breach<'_>, outcome: StopOutcome, say: Describer<'_>) -> String {
    let (subject, rule) = (subject(breach, say), &breach.rule.text);
    match outcome {
        StopOutcome::Asked => tr!(
            say.language,
            "[AUTO-HANDOFF] The user was asked about this call, because {subject} goes against their rule: \"{rule}\" The rule still holds for later calls.",
            "[AUTO-HANDOFF] {subject} 违反用户的规则：“{rule}”，因此已就本次调用询问用户。之后的调用仍须遵守该规则。"
        ),
        _ => tr!(
            say.language,
            "[AUTO-HANDOFF] Not run: {subject} goes against the user's rule: \"{rule}\"\nDo the work in a way that keeps the rule, or ask the user. If the rule does not apply here, make exactly the same call again: it will run, and the user will be told.",
            "[AUTO-HANDOFF] 未执行：{subject} 违反用户的规则：“{rule}”\n请改用不违反规则的做法，或询问用户。如果该规则在这里并不适用，原样再调用一次即可执行，同时会告知用户。"
        ),
    }
}

/// One line for the user.
pub fn notice(breach: &Breach<'_>, outcome: StopOutcome, say: Describer<'_>) -> String {
    let (subject, rule) =
        (subject(breach, say), text::clip(&breach.rule.text, RULE_IN_A_LINE_UNITS));
    match outcome {
        StopOutcome::Stopped => tr!(
            say.language,
            "[AUTO-HANDOFF] Stopped {subject}. Your rule: \"{rule}\"",
            "[AUTO-HANDOFF] 已拦下 {subject}。你的规则：“{rule}”"
        ),
        StopOutcome::Asked => tr!(
            say.language,
            "[AUTO-HANDOFF] {subject} goes against your rule: \"{rule}\"",
            "[AUTO-HANDOFF] {subject} 违反你的规则：“{rule}”"
        ),
        StopOutcome::Repeated => tr!(
            say.language,
            "[AUTO-HANDOFF] Let through {subject}, which the model repeated after a reminder of your rule: \"{rule}\"",
            "[AUTO-HANDOFF] 已放行 {subject}：模型在收到提醒后再次调用。你的规则：“{rule}”"
        ),
    }
}

pub(crate) fn subject(breach: &Breach<'_>, say: Describer<'_>) -> String {
    let subject = text::one_line(&redact(&breach.subject));
    match breach.check {
        Check::Path(_) => {
            let path = code_span(&text::clip_start(&say.path(&subject), SUBJECT_UNITS));
            tr!(say.language, "a change to {path}", "对 {path} 的改动")
        }
        _ => code_span(&text::clip(&subject, SUBJECT_UNITS)),
    }
}

/// One line, however many rules there are.
pub fn offer(rules: &[&HeldRule], language: Language) -> Option<String> {
    let ids = rules.iter().map(|rule| &*rule.id).collect::<Vec<_>>().join(" ");
    let (words, count) = (text::clip(&rules.first()?.text, RULE_IN_A_LINE_UNITS), rules.len());
    Some(match count {
        1 => tr!(
            language,
            "[AUTO-HANDOFF] To keep \"{words}\" for later sessions: /handoff-rules keep {ids}",
            "[AUTO-HANDOFF] 想让“{words}”在以后的会话里也生效：/handoff-rules keep {ids}"
        ),
        _ => tr!(
            language,
            "[AUTO-HANDOFF] To keep these {count} rules for later sessions: /handoff-rules keep {ids}",
            "[AUTO-HANDOFF] 想让这 {count} 条规则在以后的会话里也生效：/handoff-rules keep {ids}"
        ),
    })
}

/// What a check stops.
pub fn check(check: &Check, language: Language) -> String {
    let or = language.pick(" or ", "或");
    let list = |items: &[String]| items.iter().map(|it| code_span(it)).collect::<Vec<_>>().join(or);
    let (mut words, allowed) = match check {
        Check::Command(check) => {
            let mut words = code_span(&check.banned());
            let (branches, places) = (list(&check.branches), list(&check.places));
            if !branches.is_empty() {
                words += &tr!(language, " on the branch {branches}", "（分支 {branches}）");
            }
            if !places.is_empty() {
                words += &tr!(language, " where it names {places}", "（涉及 {places} 时）");
            }
            (words, list(&check.allowed().collect::<Vec<_>>()))
        }
        Check::Path(check) => {
            let name = |act: &Act| match act {
                Act::Edit if check.spares_new => {
                    language.pick("editing what is already in", "修改已有的")
                }
                Act::Edit => language.pick("editing", "修改"),
                Act::Delete => language.pick("deleting", "删除"),
                Act::Commit => language.pick("committing", "提交"),
            };
            let acts = check.acts.iter().rev().map(name).collect::<Vec<_>>().join(or);
            (format!("{acts} {}", code_span(&check.pattern)), list(&check.allowed))
        }
    };
    if !allowed.is_empty() {
        words += &tr!(language, ", but not {allowed}", "，{allowed} 除外");
    }
    words
}
