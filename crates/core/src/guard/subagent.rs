//! What a subagent is told: the user's rules, and what is known not to work.

use handoff_base::text::Language;
use handoff_base::{text, tr};
use handoff_session::describe::Describer;
use handoff_session::record::Record;
use handoff_session::record::notes::NoteKind;

use crate::compose::{Section, Size, compose, in_order};
use crate::guard::dead_ends::Repeated;
use crate::guard::held::{HeldRule, RulesInForce};

const BUDGET: Size = Size { units: 1_500, lines: 40 };
/// For the line that counts the rules that did not fit.
const LAST_LINE: Size = Size { units: 70, lines: 1 };
const ITEM_UNITS: usize = 300;

/// Empty if there is nothing to tell.
pub fn brief(
    in_force: &RulesInForce,
    record: &Record,
    repeated: &[Repeated],
    say: Describer<'_>,
) -> String {
    let language = say.language;
    let rules = rule_lines(&in_force.rules, language);
    let pitfalls = record.notes.in_force(NoteKind::Pitfall);
    let mut dead_ends: Vec<String> = pitfalls.map(|note| format!("- {}", note.text)).collect();
    dead_ends.reverse();
    let is_new = |known: &&Repeated| {
        record.corrections.iter().all(|own| own.cause != known.correction.cause)
    };
    let corrections = record
        .corrections
        .iter()
        .rev()
        .chain(repeated.iter().filter(is_new).map(|it| &it.correction));
    dead_ends.splice(..0, corrections.map(|correction| say.correction(correction)));
    if rules.is_empty() && dead_ends.is_empty() {
        return String::new();
    }
    let dead_ends = dead_ends.iter().map(|line| text::clip(line, ITEM_UNITS));
    let sections = [
        Section {
            share: 70,
            noun: "rules",
            ..Section::new(
                language.pick("The user's rules", "用户规则"),
                in_order(rules.into_iter()),
            )
        },
        Section {
            share: 30,
            rank: 1,
            ..Section::new(language.pick("Known not to work", "已知行不通"), in_order(dead_ends))
        },
    ];
    let head = tr!(
        language,
        "[AUTO-HANDOFF] From the session that started you. Its user's rules hold for your work too.",
        "[AUTO-HANDOFF] 来自启动你的会话。用户的规则对你的工作同样有效。"
    );
    let body = compose(&sections, BUDGET.minus(Size::of(&head)).minus(LAST_LINE), 0, None);
    let more = body.left_out.iter().find(|(noun, _)| *noun == "rules").map(|(_, count)| {
        tr!(
            language,
            "\nRules not shown: {count}. `handoff rules` lists them.",
            "\n另有 {count} 条规则未列出，见 `handoff rules`。"
        )
    });
    format!("{head}\n{}{}", body.text, more.unwrap_or_default()).trim_end().to_owned()
}

/// As list items. Those that nothing lifts come first, and of those the ones that no check holds.
pub fn rule_lines(rules: &[HeldRule], language: Language) -> Vec<String> {
    let is_gone =
        |rule: &&HeldRule| rule.lifted_by.is_some() && rule.was_checked && rule.checks.is_empty();
    let mut rules: Vec<&HeldRule> = rules.iter().filter(|rule| !is_gone(rule)).collect();
    rules.sort_by_key(|rule| (rule.lifted_by.is_some(), !rule.checks.is_empty()));
    let line = |rule: &HeldRule| {
        let pasted = if rule.is_pasted { language.pick("(pasted) ", "（粘贴）") } else { "" };
        let later = rule.lifted_by.iter().map(|words| {
            let words = text::clip(words, ITEM_UNITS);
            tr!(language, " Later: \"{words}\"", " 后来又说：“{words}”")
        });
        format!(
            "- {pasted}\"{}\"{}",
            text::head_and_tail(&rule.text, ITEM_UNITS / 2, ITEM_UNITS / 2),
            later.collect::<String>()
        )
    };
    rules.into_iter().map(line).collect()
}
