//! Puts plans in words: how far each has come, and the evidence for each step.

use handoff_base::text::{Language, code_span, time};
use handoff_base::{Timestamp, text, tr};

use crate::commands::plans::{LastTest, PlanList};
use crate::plan::{PlanProgress, StepProgress, Verdict, index};

/// In a list of more, only the newest that are open show their steps.
const DETAILED_PLANS: usize = 5;

pub fn list(list: &PlanList, now: Timestamp, language: Language) -> String {
    let is_short = list.plans.len() <= DETAILED_PLANS;
    let mut lines = Vec::new();
    let mut detailed = 0;
    for plan in &list.plans {
        lines.push(headline(plan, language));
        if is_short || (plan.status != Verdict::Done && detailed < DETAILED_PLANS) {
            for (number, step) in (1..).zip(&plan.steps) {
                lines.push(step_line(number, step, language));
            }
            lines.push(String::new());
            detailed += 1;
        }
    }
    if detailed < list.plans.len() {
        lines.push(tr!(
            language,
            "`handoff plans NAME` shows the steps of any plan.",
            "用 `handoff plans 名称` 查看任一计划的步骤。"
        ));
    }
    if list.plans.is_empty() {
        lines.push(tr!(
            language,
            "There is no plan in .plan/ or docs/superpowers/plans/, and none from plan mode.",
            "在 .plan/、docs/superpowers/plans/ 和计划模式中都没有找到计划。"
        ));
    }
    if let Some(test) = &list.last_test {
        lines.push(test_line(test, now, language));
    }
    if list.is_index_updated {
        let count = list.added_to_index.len();
        let path = index::PATH;
        lines.push(tr!(
            language,
            "Rows added to {path}: {count}.",
            "已向 {path} 添加 {count} 行。"
        ));
    }
    lines.extend(list.notices.iter().map(|notice| text::warning(notice)));
    text::strip_ansi(lines.join("\n").trim_end()).into_owned()
}

pub fn headline(plan: &PlanProgress, language: Language) -> String {
    let title = &plan.title;
    let name = code_span(&plan.name);
    if plan.steps.is_empty() {
        return tr!(
            language,
            "{title} ({name}): no steps were found in it",
            "{title}（{name}）：其中没有找到步骤"
        );
    }
    let status = plan.status.name(language);
    let done = plan.done();
    let total = plan.steps.len();
    tr!(
        language,
        "{title} ({name}): {status}; steps done: {done} of {total}",
        "{title}（{name}）：{status}；已完成 {done}/{total} 步"
    )
}

pub fn step_line(number: usize, step: &StepProgress, language: Language) -> String {
    format!(
        "- {} {number}. {} — {} ({})",
        step.status.symbol(),
        text::clip(&step.title, 100),
        step.status.name(language),
        step.evidence.describe(language)
    )
}

pub fn test_line(test: &LastTest, now: Timestamp, language: Language) -> String {
    let command = code_span(&text::clip(&test.command, 120));
    let age = time::relative(test.timestamp, now, language);
    if test.passed {
        tr!(
            language,
            "The last test run, {command}, passed {age}.",
            "最近一次测试 {command} 已通过（{age}）。"
        )
    } else {
        tr!(
            language,
            "The last test run, {command}, failed {age}.",
            "最近一次测试 {command} 失败了（{age}）。"
        )
    }
}
