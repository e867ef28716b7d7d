//! Words what `handoff rules` prints. The types here are also its JSON.

use handoff_base::config::GuardMode;
use handoff_base::text::Language;
use handoff_base::tr;
use handoff_rules::check::Check;
use handoff_rules::reading::Lasts;
use handoff_session::describe::Describer;
use serde::Serialize;

use crate::guard::active::{ActiveCheck, ActiveRule, Scope};
use crate::guard::{BrokenRule, wording};

#[derive(Serialize)]
pub struct ListedRule {
    pub id: String,
    pub text: String,
    pub scope: Scope,
    /// Each check that is in use is given in words. A rule that is only a reminder has none.
    pub checks: Vec<String>,
    /// These are all its checks, in the order of their numbers.
    pub details: Vec<ListedCheck>,
    /// It holds while this file of instructions states it.
    pub file: Option<String>,
    /// A model has said how long it holds.
    pub lasts: Option<Lasts>,
    /// This says why the checks in its memory's file are not used.
    pub fault: Option<String>,
    /// The rule has stopped this many calls.
    pub stopped: usize,
    pub memory: Option<String>,
    pub lifted_by: Option<String>,
    pub is_pasted: bool,
}

#[derive(Serialize)]
pub struct ListedCheck {
    pub says: String,
    pub is_off: bool,
    pub check: Check,
}

/// A candidate is a rule that is offered for keeping.
#[derive(Serialize)]
pub struct Candidate {
    /// The number stays the same when other candidates are kept.
    pub number: usize,
    pub text: String,
    pub checks: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The user said it in this many messages.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub times: Option<usize>,
}

/// A dry run says what the guard would do with a command.
#[derive(Serialize)]
pub struct DryRun {
    /// This is `stop`, `ask` or `pass`.
    pub verdict: &'static str,
    /// The command breaks the rules with these ids.
    pub rules: Vec<String>,
    pub text: String,
}

fn what_is_checked(checks: &[String], language: Language) -> String {
    if checks.is_empty() {
        return tr!(language, "A reminder only: it has no check.", "只作提醒：没有检查。");
    }
    let list = checks.join(language.pick("; ", "；"));
    tr!(language, "Stops: {list}", "拦下：{list}")
}

impl ListedRule {
    pub(super) fn of(rule: &ActiveRule, language: Language) -> Self {
        let ActiveRule { id, text, scope, lasts, memory, lifted_by, is_pasted, fault, .. } =
            rule.clone();
        let detail = |active: &ActiveCheck| ListedCheck {
            says: wording::check(active, language),
            is_off: active.is_off,
            check: active.check.clone(),
        };
        let details = Vec::from_iter(rule.checks.iter().map(detail));
        let checks = details.iter().filter(|it| !it.is_off).map(|it| it.says.clone()).collect();
        let file = rule.stored.file.clone();
        Self {
            id,
            text,
            scope,
            checks,
            details,
            file,
            lasts,
            fault,
            stopped: 0,
            memory,
            lifted_by,
            is_pasted,
        }
    }

    pub fn entry(&self, language: Language) -> String {
        let Self { id, text, stopped, .. } = self;
        let scope = match self.scope {
            _ if self.file.is_some() => self.file.as_deref().unwrap_or_default(),
            Scope::Session if self.lasts == Some(Lasts::Request) => {
                language.pick("this request", "本次请求")
            }
            Scope::Session => language.pick("this session", "本会话"),
            Scope::Project => language.pick("this repository", "本仓库"),
            Scope::Global => language.pick("everywhere", "所有项目"),
        };
        let mut lines = vec![format!("[{id}] \"{text}\" ({scope})")];
        if self.is_pasted {
            lines.push(tr!(
                language,
                "Pasted, so not checked until you keep it.",
                "来自粘贴的内容，保留后才会检查。"
            ));
        } else if self.details.is_empty() && self.lifted_by.is_none() {
            lines.push(what_is_checked(&[], language));
        }
        for (number, ListedCheck { says, is_off, .. }) in (1..).zip(&self.details) {
            let number = if self.details.len() > 1 { format!("{number}. ") } else { String::new() };
            lines.push(match is_off {
                true => tr!(
                    language,
                    "{number}Off, and would stop: {says}",
                    "{number}已关闭，原本拦下：{says}"
                ),
                false => tr!(language, "{number}Stops: {says}", "{number}拦下：{says}"),
            });
        }
        lines.extend(self.fault.iter().map(|fault| wording::damaged(id, fault, language)));
        if let Some(words) = &self.lifted_by {
            lines.push(tr!(
                language,
                "Lifted in this session by: \"{words}\"",
                "本会话中已被解除：“{words}”"
            ));
        }
        if *stopped > 0 {
            lines.push(tr!(language, "Calls stopped: {stopped}", "已拦下 {stopped} 次"));
        }
        lines.join("\n    ")
    }
}

pub fn list(rules: &[ListedRule], is_guard_off: bool, language: Language) -> String {
    let mut lines: Vec<String> = rules.iter().map(|rule| rule.entry(language)).collect();
    lines.push(match rules {
        [] => tr!(
            language,
            "There are no rules yet. Type one in a prompt, or run `handoff rules add \"Never push to main\"`.",
            "还没有规则。直接在对话里说，或运行 `handoff rules add \"不要推送到 main\"`。"
        ),
        _ => tr!(
            language,
            "\n`handoff rules keep ID` keeps a rule for later sessions, and `handoff rules drop ID` ends it. `handoff rules off ID` turns off its checks and keeps the rule.",
            "\n`handoff rules keep 编号` 让规则在以后的会话里也生效，`handoff rules drop 编号` 取消规则。`handoff rules off 编号` 只关闭检查，保留规则。"
        ),
    });
    if is_guard_off {
        lines.push(guard_is_off(language));
    }
    lines.join("\n")
}

fn guard_is_off(language: Language) -> String {
    tr!(
        language,
        "The guard is off, so nothing is stopped. `handoff config guard remind` turns it on.",
        "规则守卫已关闭，不会拦下任何调用。用 `handoff config guard remind` 开启。"
    )
}

pub fn kept(rules: &[ListedRule], language: Language) -> String {
    let entries = rules.iter().map(|rule| rule.entry(language)).collect::<Vec<_>>().join("\n");
    tr!(language, "Kept:\n{entries}", "已保留：\n{entries}")
}

pub fn dropped(rule: &ListedRule, language: Language) -> String {
    let ListedRule { id, text, .. } = rule;
    tr!(language, "Dropped [{id}] \"{text}\"", "已取消 [{id}]“{text}”")
}

/// `verb` is the subcommand that lists them, and that keeps some by their numbers.
pub fn candidates(candidates: &[Candidate], verb: &str, language: Language) -> String {
    let entry = |candidate: &Candidate| {
        let number = candidate.number;
        let times =
            candidate.times.map(|times| tr!(language, "said {times} times", "说过 {times} 次"));
        let source = times.or(candidate.file.clone()).unwrap_or_default();
        let checked = what_is_checked(&candidate.checks, language);
        format!("{number}. \"{}\" ({source})\n    {checked}\n", candidate.text)
    };
    let entries: String = candidates.iter().map(entry).collect();
    match (candidates, verb) {
        ([], "import") => tr!(
            language,
            "CLAUDE.md, AGENTS.md and .claude/rules/ have no checkable rule that is not kept already.",
            "CLAUDE.md、AGENTS.md 和 .claude/rules/ 里没有尚未保留且可检查的规则。"
        ),
        ([], _) => tr!(
            language,
            "You have repeated no instruction here that is not kept already. `handoff audit --import` adds older sessions.",
            "这里没有重复说过且尚未保留的要求。`handoff audit --import` 可导入更早的会话。"
        ),
        ([Candidate { number, .. }, ..], _) => tr!(
            language,
            "{entries}\nNone of these is kept yet. Keep some by their numbers, as in `handoff rules {verb} {number}`, or all with `handoff rules {verb} --all`.",
            "{entries}\n以上各条尚未保留。按编号保留，如 `handoff rules {verb} {number}`；全部保留用 `handoff rules {verb} --all`。"
        ),
    }
}

impl DryRun {
    pub(super) fn of(
        breaches: &[BrokenRule<'_>],
        rules: &[ActiveRule],
        mode: GuardMode,
        describer: Describer<'_>,
    ) -> Self {
        let language = describer.language;
        let checked = rules.iter().filter(|rule| rule.checks_in_use().next().is_some()).count();
        let verdict = match (breaches.first(), mode) {
            (Some(first), GuardMode::Ask) if !first.is_asked_for => "ask",
            (Some(first), GuardMode::Remind) if !first.is_asked_for => "stop",
            _ => "pass",
        };
        let mut text = match (breaches.first(), mode) {
            (None, _) => tr!(
                language,
                "It would run: it breaks no check. Rules with checks: {checked}.",
                "会执行：没有违反任何检查。可检查的规则：{checked} 条。"
            ),
            (_, GuardMode::Off) => guard_is_off(language),
            (Some(first), _) if first.is_asked_for => tr!(
                language,
                "It would run, because your latest message asks for it.",
                "会执行，因为你最近的消息要求这样做。"
            ),
            (_, GuardMode::Ask) => tr!(language, "You would be asked first.", "会先询问你。"),
            (_, GuardMode::Remind) => tr!(
                language,
                "It would be stopped once. Made again, it would run, and you would be told.",
                "会被拦下一次。再次调用时会执行，并告知你。"
            ),
        };
        for breach in breaches {
            let ActiveRule { id, text: rule, .. } = breach.rule;
            let subject = wording::subject(&breach.breach.subject, describer);
            let check = wording::check(breach.check, language);
            text += &tr!(
                language,
                "\n[{id}] \"{rule}\"\n    Stops: {check}\n    Here: {subject}",
                "\n[{id}]“{rule}”\n    拦下：{check}\n    此处：{subject}"
            );
            text.extend(
                breach
                    .breach
                    .debt
                    .iter()
                    .map(|it| format!("\n    {}", wording::debt(it, describer))),
            );
        }
        let rules = breaches.iter().map(|breach| breach.rule.id.clone()).collect();
        Self { verdict, rules, text }
    }
}
