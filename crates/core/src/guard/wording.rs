//! Words what the guard tells the model and the user.

use handoff_base::redact::{is_secret_file, redact};
use handoff_base::text::{Language, code_span};
use handoff_base::{text, tr};
use handoff_rules::check::{Debt, MAX_OVERRIDES, Subject};
use handoff_rules::grammar::{Act, Ban};
use handoff_session::describe::Describer;
use handoff_session::stops::StopOutcome;

use super::BrokenRule;
use super::active::{ActiveCheck, ActiveRule, Origin};

const MAX_SUBJECT_UNITS: usize = 80;
const MAX_RULE_UNITS: usize = 100;
/// A call that is made again passes, so the model hears of every rule at once, up to so many.
const MAX_RULES_TOLD: usize = 8;

/// Tells the model why its call, or the end of its turn, was held.
pub fn reason(broken: &[BrokenRule<'_>], outcome: StopOutcome, describer: Describer<'_>) -> String {
    let language = describer.language;
    let against = |broken: &BrokenRule<'_>| {
        let subject = subject(&broken.breach.subject, describer);
        let rule = &broken.rule.text;
        let mut words = match &broken.rule.stored.file {
            Some(file) => tr!(
                language,
                "{subject} goes against a rule in {file}: \"{rule}\"",
                "{subject} 违反 {file} 中的规则：“{rule}”"
            ),
            None => tr!(
                language,
                "{subject} goes against the user's rule: \"{rule}\"",
                "{subject} 违反用户的规则：“{rule}”"
            ),
        };
        if let Origin::Stored(says) = &broken.check.origin {
            words += &tr!(language, "\nThe check stops: {says}", "\n该检查拦下的是：{says}");
        }
        words.extend(broken.breach.debt.iter().map(|it| format!("\n{}", debt(it, describer))));
        words
    };
    let also = language.pick("\nAlso, ", "\n另外，");
    let against = Vec::from_iter(broken.iter().take(MAX_RULES_TOLD).map(against)).join(also);
    match outcome {
        StopOutcome::Asked => tr!(
            language,
            "[AUTO-HANDOFF] The user was asked about this call, because {against}\nThe rule still holds for later calls.",
            "[AUTO-HANDOFF] 已就本次调用询问用户，因为 {against}\n之后的调用仍须遵守该规则。"
        ),
        _ if is_turn_end(broken) => tr!(
            language,
            "[AUTO-HANDOFF] Not finished yet: {against}\nDo that now. If the rule does not apply here, say why and end the turn: it is not held again.",
            "[AUTO-HANDOFF] 尚未完成：{against}\n请现在补上。如果该规则在这里并不适用，说明原因后结束本轮即可，不会再次拦下。"
        ),
        _ => tr!(
            language,
            "[AUTO-HANDOFF] Not run: {against}\nDo the work in a way that keeps the rule, or ask the user. If the rule does not apply here, make exactly the same call again: it will run, and the user will be told.",
            "[AUTO-HANDOFF] 未执行：{against}\n请改用不违反规则的做法，或询问用户。如果该规则在这里并不适用，原样再调用一次即可执行，同时会告知用户。"
        ),
    }
}

/// Tells the user, in one line, what became of the call.
pub fn notice(broken: &[BrokenRule<'_>], outcome: StopOutcome, describer: Describer<'_>) -> String {
    let language = describer.language;
    let (subject, rule) = subject_and_rule(broken, describer);
    match (outcome, is_turn_end(broken)) {
        (StopOutcome::Stopped, true) => tr!(
            language,
            "[AUTO-HANDOFF] Asked the model to go on. Your rule: \"{rule}\"",
            "[AUTO-HANDOFF] 已要求模型继续。你的规则：“{rule}”"
        ),
        (StopOutcome::Repeated, true) => tr!(
            language,
            "[AUTO-HANDOFF] After a reminder, the model ended its turn without keeping your rule: \"{rule}\"",
            "[AUTO-HANDOFF] 模型在收到提醒后仍未照做就结束了本轮。你的规则：“{rule}”"
        ),
        (StopOutcome::Stopped, false) => tr!(
            language,
            "[AUTO-HANDOFF] Stopped {subject}. Your rule: \"{rule}\"",
            "[AUTO-HANDOFF] 已拦下 {subject}。你的规则：“{rule}”"
        ),
        (StopOutcome::Asked, _) => tr!(
            language,
            "[AUTO-HANDOFF] {subject} goes against your rule: \"{rule}\"",
            "[AUTO-HANDOFF] {subject} 违反你的规则：“{rule}”"
        ),
        (StopOutcome::Repeated, false) => tr!(
            language,
            "[AUTO-HANDOFF] Let through {subject}, which the model repeated after a reminder of your rule: \"{rule}\"",
            "[AUTO-HANDOFF] 已放行 {subject}：模型在收到提醒后再次调用。你的规则：“{rule}”"
        ),
    }
}

pub fn unlogged(broken: &[BrokenRule<'_>], describer: Describer<'_>) -> String {
    let (subject, rule) = subject_and_rule(broken, describer);
    tr!(
        describer.language,
        "[AUTO-HANDOFF] {subject} goes against your rule: \"{rule}\" It was not stopped, because the stop could not be stored. Is the disk full? Run `handoff doctor`.",
        "[AUTO-HANDOFF] {subject} 违反你的规则：“{rule}”。由于无法记录，这次没有拦下。磁盘是否已满？请运行 `handoff doctor`。"
    )
}

pub fn unchecked(error: &anyhow::Error, language: Language) -> String {
    let cause = text::clip(&redact(&format!("{error:#}")), 200);
    tr!(
        language,
        "[AUTO-HANDOFF] This step was not checked against your rules: {cause}. Run `handoff doctor` if it happens again.",
        "[AUTO-HANDOFF] 这一步没有按你的规则检查：{cause}。如果再次出现，请运行 `handoff doctor`。"
    )
}

pub fn damaged(id: &str, fault: &str, language: Language) -> String {
    let fault = text::clip(&redact(fault), 200);
    tr!(
        language,
        "[AUTO-HANDOFF] The checks in the file of rule {id} are not used: {fault}. Run `handoff edit {id}`, and mend or delete its section \"Checks\".",
        "[AUTO-HANDOFF] 规则 {id} 的文件中的检查未被使用：{fault}。请运行 `handoff edit {id}`，修正或删除其中的 “Checks” 一节。"
    )
}

pub fn turned_off(broken: &BrokenRule<'_>, language: Language) -> String {
    let id = &broken.rule.id;
    let says = check(broken.check, language);
    tr!(
        language,
        "[AUTO-HANDOFF] This check was overridden {MAX_OVERRIDES} times, and is now off: {says}. The rule still holds, and `handoff rules on {id}` turns the check on again.",
        "[AUTO-HANDOFF] 这项检查已被绕过 {MAX_OVERRIDES} 次，现已关闭：{says}。规则仍然有效，用 `handoff rules on {id}` 可重新开启检查。"
    )
}

fn is_turn_end(broken: &[BrokenRule<'_>]) -> bool {
    broken.iter().any(|broken| broken.breach.subject == Subject::TurnEnd)
}

fn subject_and_rule(broken: &[BrokenRule<'_>], describer: Describer<'_>) -> (String, String) {
    let of = |first: &BrokenRule<'_>| {
        (subject(&first.breach.subject, describer), text::clip(&first.rule.text, MAX_RULE_UNITS))
    };
    broken.first().map(of).unwrap_or_default()
}

pub(crate) fn subject(subject: &Subject, describer: Describer<'_>) -> String {
    let language = describer.language;
    let code = |words: &str| code_span(&text::clip(&redact(words), MAX_SUBJECT_UNITS));
    let path = file(subject.file().unwrap_or_default(), describer);
    match subject {
        Subject::Command(command) => code(command),
        Subject::Line { path: whole, line } if !is_secret_file(whole) => {
            let line = code(line);
            tr!(language, "the line {line} in {path}", "{path} 中的 {line}")
        }
        Subject::File(_) | Subject::Line { .. } => {
            tr!(language, "a change to {path}", "对 {path} 的改动")
        }
        Subject::Read(_) => tr!(language, "reading {path}", "读取 {path}"),
        Subject::Message(line) => {
            let line = code(line);
            tr!(language, "a message with {line}", "含有 {line} 的信息")
        }
        Subject::TurnEnd => tr!(language, "ending the turn", "结束本轮"),
    }
}

/// Says what the record shows to be missing.
pub(crate) fn debt(debt: &Debt, describer: Describer<'_>) -> String {
    let language = describer.language;
    match debt {
        Debt::NotRun { since: None } => {
            tr!(language, "The command that it asks for has not run.", "它要求的命令还没有运行。")
        }
        Debt::NotRun { since: Some(path) } => {
            let path = file(path, describer);
            tr!(
                language,
                "The command that it asks for has not run since {path} changed.",
                "{path} 改动之后，它要求的命令还没有运行。"
            )
        }
        Debt::NotPassed(command) => {
            let command = code_span(&text::clip(&redact(command), MAX_SUBJECT_UNITS));
            tr!(
                language,
                "The latest run of {command} is not known to have passed.",
                "无法确认最近一次 {command} 已经通过。"
            )
        }
        Debt::NotChanged(globs) => {
            let globs = text::clip(&globs.join(", "), MAX_RULE_UNITS);
            tr!(
                language,
                "None of these files has changed: {globs}",
                "这些文件都还没有改动：{globs}"
            )
        }
        Debt::NotRead(path) => tr!(language, "{path} has not been read.", "还没有读过 {path}。"),
    }
}

fn file(path: &str, describer: Describer<'_>) -> String {
    code_span(&text::clip_start(&describer.path(&redact(path)), MAX_SUBJECT_UNITS))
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
pub fn check(check: &ActiveCheck, language: Language) -> String {
    match &check.origin {
        Origin::Grammar(plain) => ban(plain, language),
        Origin::Stored(says) => says.clone(),
    }
}

pub fn ban(ban: &Ban, language: Language) -> String {
    let or = language.pick(" or ", "或");
    let list = |items: &[String]| items.iter().map(|it| code_span(it)).collect::<Vec<_>>().join(or);
    let (mut words, allowed) = match ban {
        Ban::Command(ban) => {
            let mut words = code_span(&ban.banned());
            let branches = list(&ban.branches);
            let places = list(&ban.places);
            if !branches.is_empty() {
                words += &tr!(language, " on the branch {branches}", "（分支 {branches}）");
            }
            if !places.is_empty() {
                words += &tr!(language, " where it names {places}", "（涉及 {places} 时）");
            }
            (words, list(&ban.allowed().collect::<Vec<_>>()))
        }
        Ban::Path(ban) => {
            let name = |act: &Act| match act {
                Act::Edit if ban.spares_new => {
                    language.pick("editing what is already in", "修改已有的")
                }
                Act::Edit => language.pick("editing", "修改"),
                Act::Delete => language.pick("deleting", "删除"),
                Act::Commit => language.pick("committing", "提交"),
            };
            let acts = ban.acts.iter().rev().map(name).collect::<Vec<_>>().join(or);
            (format!("{acts} {}", code_span(&ban.pattern)), list(&ban.allowed))
        }
    };
    if !allowed.is_empty() {
        words += &tr!(language, ", but not {allowed}", "，{allowed} 除外");
    }
    words
}
