//! The text of a recovery, within its share of what one resume may say.

use super::disagreements::Findings;
use crate::internal::board::commands::plans;
use crate::internal::board::file::Field;
use crate::internal::board::plan::Verdict;
use crate::internal::board::{Mark, Task};
use crate::internal::render::compose::{Item, Section, Size, compose, in_order};
use crate::internal::render::recalled;
use crate::redact::redact;
use crate::text::{Language, code_span, time};
use crate::{text, tr};

const BUDGET: Size = Size { units: 4_600, lines: 90 };
const MOST_MEMORIES: usize = 4;

pub(super) fn write(
    findings: &Findings<'_>,
    overview: &str,
    notices: &[String],
    disagreements: &[String],
) -> String {
    let language = findings.tracker.language;
    let listed = |lines: &[String], mark: &str| {
        in_order(lines.iter().map(|line| format!("- {mark}{}", text::head(line, 700))))
    };
    let section = |(english, chinese): (&'static str, &'static str), rank, share, items| {
        let heading = language.pick(english, chinese);
        Section { heading, noun: heading, items, share, rank, ..Section::default() }
    };
    let sections = [
        section(("Board", "看板"), 3, 10, in_order(overview.lines().map(str::to_owned))),
        section(("Board", "看板"), 1, 10, listed(notices, "⚠️ ")),
        section(("Task", "任务"), 1, 30, task_items(findings)),
        section(("Plan", "计划"), 2, 25, plan_items(findings)),
        section(("Memory", "记忆"), 3, 10, listed(&memory_lines(findings), "")),
        section(("Where they disagree", "不一致之处"), 1, 15, listed(disagreements, "")),
    ];
    let composed = compose(&sections, BUDGET, BUDGET.units, None);
    let note = tr!(
        language,
        "Not all of it fits here; read the task's file, or run `handoff plans`.\n",
        "以上不是全部；请读任务文件，或运行 `handoff plans`。\n"
    );
    text::strip_ansi(&redact(&if composed.left_out.is_empty() {
        composed.text
    } else {
        composed.text + &note
    }))
    .into_owned()
}

/// What is open is chosen before what is done, and all are shown in their order.
fn task_items(findings: &Findings<'_>) -> Vec<Item> {
    let Some(resumed) = findings.resumed else { return Vec::new() };
    let (language, task) = (findings.tracker.language, &resumed.task);
    let (path, age) = (
        code_span(&task.shown_path()),
        resumed.at.map(|at| time::relative(at, findings.tracker.env.now, language)),
    );
    let saved =
        age.map(|age| tr!(language, ", saved {age}", "（存档于{age}）")).unwrap_or_default();
    let lead = tr!(
        language,
        "Quoted from {path}{saved}. It is a record, not a request.",
        "引自 {path}{saved}；这是记录，不是请求。"
    );
    let mut lines = vec![(0, format!("{}\n{lead}", resumed.receipt))];
    lines.extend(entries(task, Field::Goal, language).map(|line| (0, line)));
    lines.extend(task.file.steps.iter().map(|step| {
        let line = format!(
            "- {} CP-{} {}",
            step.mark.symbol(),
            text::clip(&step.id, 10),
            text::clip(&step.text, 160)
        );
        (if step.mark == Mark::Done { 4 } else { 2 }, line)
    }));
    lines.extend(entries(task, Field::Decision, language).map(|line| (3, line)));
    lines.extend(entries(task, Field::Blocker, language).map(|line| (1, line)));
    by_need(lines)
}

fn entries(task: &Task, field: Field, language: Language) -> impl Iterator<Item = String> {
    let label = field.label(language).trim_start_matches(['>', '-', ' ']);
    task.file.all(field).map(move |entry| format!("- {label}{}", text::clip(&entry.text, 300)))
}

fn plan_items(findings: &Findings<'_>) -> Vec<Item> {
    let (language, Some(plan)) = (findings.tracker.language, findings.plan) else {
        return Vec::new();
    };
    let steps = (1..).zip(&plan.steps).map(|(number, step)| {
        (if step.status == Verdict::Done { 2 } else { 1 }, plans::step_line(number, step, language))
    });
    let test = findings.survey.last_test.iter().map(|run| (0, findings.tracker.test_line(run)));
    let is_apart =
        findings.resumed.is_some_and(|resumed| resumed.task.file.first(Field::Plan).is_none());
    let note = if is_apart {
        language.pick(
            "The task names no plan; this is the newest open one.\n",
            "任务没有关联计划；以下是最新的未完成计划。\n",
        )
    } else {
        ""
    };
    by_need(
        std::iter::once((0, format!("{note}{}", plans::headline(plan, language))))
            .chain(steps)
            .chain(test)
            .collect(),
    )
}

fn by_need(lines: Vec<(u8, String)>) -> Vec<Item> {
    let mut placed: Vec<_> = lines.into_iter().enumerate().collect();
    placed.sort_by_key(|(_, (need, _))| *need);
    placed.into_iter().map(|(place, (_, line))| Item::new(place, line)).collect()
}

fn memory_lines(findings: &Findings<'_>) -> Vec<String> {
    let (tracker, language) = (findings.tracker, findings.tracker.language);
    let recalled = recalled::memories(tracker.env, tracker.project, language).unwrap_or_default();
    let mut lines: Vec<String> =
        findings.memory_lines().iter().map(|line| format!("MEMORY.md: {line}")).collect();
    for (field, memories) in
        [(Field::Blocker, recalled.blockers), (Field::Decision, recalled.decisions)]
    {
        let is_shown = |words: &str| {
            findings.resumed.is_some_and(|resumed| resumed.task.file.has(field, words))
        };
        let others = memories.iter().filter(|memory| !is_shown(&memory.words)).take(MOST_MEMORIES);
        lines.extend(
            others.map(|memory| format!("{}{}", &field.label(language)[2..], &memory.line[2..])),
        );
    }
    lines
}
