//! Words what the guard tells the model, the user and subagents.

use handoff_base::redact::redact;
use handoff_base::text::{Language, code_span};
use handoff_base::{text, tr};
use handoff_rules::check::{Act, Check};
use handoff_session::describe::Describer;
use handoff_session::record::Record;
use handoff_session::record::corrections::Correction;
use handoff_session::record::notes::NoteKind;
use handoff_session::stops::StopOutcome;

use super::Breach;
use super::active::ActiveRule;
use crate::compose::{Composed, Section, Size, compose};

const MAX_SUBJECT_UNITS: usize = 80;
const MAX_RULE_UNITS: usize = 100;
const MAX_ITEM_UNITS: usize = 300;
const SUBAGENT_BUDGET: Size = Size { units: 1_500, lines: 40 };
/// This is set aside for the line that counts the rules that did not fit.
const LAST_LINE: Size = Size { units: 70, lines: 1 };

/// Tells the model why its call was held.
pub fn reason(breach: &Breach<'_>, outcome: StopOutcome, describer: Describer<'_>) -> String {
    let subject = subject(breach, describer);
    let rule = &breach.rule.text;
    match outcome {
        StopOutcome::Asked => tr!(
            describer.language,
            "[AUTO-HANDOFF] The user was asked about this call, because {subject} goes against their rule: \"{rule}\" The rule still holds for later calls.",
            "[AUTO-HANDOFF] {subject} 违反用户的规则：“{rule}”，因此已就本次调用询问用户。之后的调用仍须遵守该规则。"
        ),
        _ => tr!(
            describer.language,
            "[AUTO-HANDOFF] Not run: {subject} goes against the user's rule: \"{rule}\"\nDo the work in a way that keeps the rule, or ask the user. If the rule does not apply here, make exactly the same call again: it will run, and the user will be told.",
            "[AUTO-HANDOFF] 未执行：{subject} 违反用户的规则：“{rule}”\n请改用不违反规则的做法，或询问用户。如果该规则在这里并不适用，原样再调用一次即可执行，同时会告知用户。"
        ),
    }
}

/// Tells the user, in one line, what became of the call.
pub fn notice(breach: &Breach<'_>, outcome: StopOutcome, describer: Describer<'_>) -> String {
    let subject = subject(breach, describer);
    let rule = text::clip(&breach.rule.text, MAX_RULE_UNITS);
    match outcome {
        StopOutcome::Stopped => tr!(
            describer.language,
            "[AUTO-HANDOFF] Stopped {subject}. Your rule: \"{rule}\"",
            "[AUTO-HANDOFF] 已拦下 {subject}。你的规则：“{rule}”"
        ),
        StopOutcome::Asked => tr!(
            describer.language,
            "[AUTO-HANDOFF] {subject} goes against your rule: \"{rule}\"",
            "[AUTO-HANDOFF] {subject} 违反你的规则：“{rule}”"
        ),
        StopOutcome::Repeated => tr!(
            describer.language,
            "[AUTO-HANDOFF] Let through {subject}, which the model repeated after a reminder of your rule: \"{rule}\"",
            "[AUTO-HANDOFF] 已放行 {subject}：模型在收到提醒后再次调用。你的规则：“{rule}”"
        ),
    }
}

pub(crate) fn subject(breach: &Breach<'_>, describer: Describer<'_>) -> String {
    let subject = text::one_line(&redact(&breach.subject));
    match breach.check {
        Check::Path(_) => {
            let path = code_span(&text::clip_start(&describer.path(&subject), MAX_SUBJECT_UNITS));
            tr!(describer.language, "a change to {path}", "对 {path} 的改动")
        }
        _ => code_span(&text::clip(&subject, MAX_SUBJECT_UNITS)),
    }
}

/// Offers to keep `rules`, in one line however many there are.
pub fn offer(rules: &[ActiveRule], language: Language) -> Option<String> {
    let ids = rules.iter().map(|rule| &*rule.id).collect::<Vec<_>>().join(" ");
    let words = text::clip(&rules.first()?.text, MAX_RULE_UNITS);
    Some(match rules.len() {
        1 => tr!(
            language,
            "[AUTO-HANDOFF] To keep \"{words}\" for later sessions: /handoff-rules keep {ids}",
            "[AUTO-HANDOFF] 想让“{words}”在以后的会话里也生效：/handoff-rules keep {ids}"
        ),
        count => tr!(
            language,
            "[AUTO-HANDOFF] To keep these {count} rules for later sessions: /handoff-rules keep {ids}",
            "[AUTO-HANDOFF] 想让这 {count} 条规则在以后的会话里也生效：/handoff-rules keep {ids}"
        ),
    })
}

/// Says what a check stops.
pub fn check(check: &Check, language: Language) -> String {
    let or = language.pick(" or ", "或");
    let list = |items: &[String]| items.iter().map(|it| code_span(it)).collect::<Vec<_>>().join(or);
    let (mut words, allowed) = match check {
        Check::Command(check) => {
            let mut words = code_span(&check.banned());
            let branches = list(&check.branches);
            let places = list(&check.places);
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

/// Tells a subagent the user's rules and what is known not to work, if there is any of either.
pub fn subagent_brief(
    rules: &[ActiveRule],
    record: &Record,
    repeated: &[Correction],
    describer: Describer<'_>,
) -> String {
    let language = describer.language;
    let rules = rule_lines(rules, language);
    let own = &record.corrections;
    let others = repeated.iter().filter(|other| own.iter().all(|own| own.cause != other.cause));
    let corrections = own.iter().rev().chain(others).map(|it| describer.correction(it));
    let pitfalls = Vec::from_iter(record.notes.in_force(NoteKind::Pitfall));
    let pitfalls = pitfalls.iter().rev().map(|note| format!("- {}", note.text));
    let dead_ends: Vec<_> =
        corrections.chain(pitfalls).map(|line| text::clip(&line, MAX_ITEM_UNITS)).collect();
    if rules.is_empty() && dead_ends.is_empty() {
        return String::new();
    }
    let dead_ends =
        Section::of_lines(language.pick("Known not to work", "已知行不通"), 30, dead_ends);
    let sections = [
        Section::of_lines(language.pick("The user's rules", "用户规则"), 70, rules),
        Section { rank: 1, ..dead_ends },
    ];
    let head = tr!(
        language,
        "[AUTO-HANDOFF] From the session that started you. Its user's rules hold for your work too.",
        "[AUTO-HANDOFF] 来自启动你的会话。用户的规则对你的工作同样有效。"
    );
    let body = compose(&sections, SUBAGENT_BUDGET.minus(Size::of(&head)).minus(LAST_LINE), 0, None);
    let more = rules_not_shown(&body, &sections[0], language);
    format!("{head}\n{}\n{more}", body.text).trim_end().to_owned()
}

/// Returns a line that counts the items of `rules` that did not fit, or nothing if all did.
pub fn rules_not_shown(composed: &Composed, rules: &Section, language: Language) -> String {
    match composed.left_out.iter().find(|(noun, _)| *noun == rules.noun) {
        Some((_, count)) => tr!(
            language,
            "Rules not shown: {count}. `handoff rules` lists them.\n",
            "另有 {count} 条规则未列出，见 `handoff rules`。\n"
        ),
        None => String::new(),
    }
}

/// Lists the rules. Those that nothing lifts come first, and among them those that have no check.
pub fn rule_lines(rules: &[ActiveRule], language: Language) -> Vec<String> {
    let mut rules = Vec::from_iter(rules);
    rules.retain(|rule| !(rule.lifted_by.is_some() && rule.was_checked && rule.checks.is_empty()));
    rules.sort_by_key(|rule| (rule.lifted_by.is_some(), !rule.checks.is_empty()));
    let line = |rule: &ActiveRule| {
        let pasted = if rule.is_pasted { language.pick("(pasted) ", "（粘贴）") } else { "" };
        let words = text::head_and_tail(&rule.text, MAX_ITEM_UNITS / 2, MAX_ITEM_UNITS / 2);
        let mut line = format!("- {pasted}\"{words}\"");
        if let Some(later) = &rule.lifted_by {
            let later = text::clip(later, MAX_ITEM_UNITS);
            line += &tr!(language, " Later: \"{later}\"", " 后来又说：“{later}”");
        }
        line
    };
    rules.into_iter().map(line).collect()
}
