//! Words the rules as a subagent or a new session is given them.

use handoff_base::text::Language;
use handoff_base::{text, tr};
use handoff_session::describe::Describer;
use handoff_session::record::Record;
use handoff_session::record::corrections::Correction;
use handoff_session::record::notes::NoteKind;

use super::active::ActiveRule;
use crate::compose::{Composed, Section, Size, compose};

const MAX_ITEM_UNITS: usize = 300;
const SUBAGENT_BUDGET: Size = Size { units: 1_500, lines: 40 };
/// This is set aside for the line that counts the rules that did not fit.
const LAST_LINE: Size = Size { units: 70, lines: 1 };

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
    // The agent loads a file of instructions by itself.
    rules.retain(|rule| !rule.is_lifted && rule.stored.file.is_none());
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
