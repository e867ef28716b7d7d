//! What the board, the plans and memory add to a resume, within their share of its text.

use handoff_base::redact::redact;
use handoff_base::text::{Language, code_span, time};
use handoff_base::{Timestamp, text, tr};
use handoff_board::commands::plans::LastTest;
use handoff_board::commands::take_up::ResumedTask;
use handoff_board::file::Field;
use handoff_board::integrity::Drift;
use handoff_board::plan::{PlanProgress, Verdict};
use handoff_board::view::{BoardSummary, printable};
use handoff_board::wording::plans;
use handoff_board::{Mark, wording};
use handoff_session::record::Recalled;

use crate::compose::{Item, Section, Size, compose, in_order};

const BUDGET: Size = Size { units: 4_600, lines: 90 };
const MAX_MEMORIES: usize = 4;

#[derive(Default)]
pub struct Recovery {
    pub summary: BoardSummary,
    pub task: Option<ResumedTask>,
    pub plan: Option<PlanProgress>,
    pub last_test: Option<LastTest>,
    /// The lines of the agent's `MEMORY.md` that name the task or the plan.
    pub index_lines: Vec<String>,
    pub recalled: Recalled,
    pub conflicts: Vec<Conflict>,
    pub notices: Vec<String>,
    pub next_step: Option<NextStep>,
    /// When the task was saved, if its next action is not known to be overtaken.
    pub current_as_of: Option<Timestamp>,
    /// Whether the board could not be read. The notices then say why, and the rest is empty.
    pub has_failed: bool,
}

/// A point on which the board, the plan, git, memory or the last session tell different stories.
#[derive(Debug)]
pub enum Conflict {
    DoneOnlyOnBoard {
        id: String,
        title: String,
        verdict: Verdict,
    },
    OpenOnlyOnBoard {
        id: String,
        title: String,
    },
    TickedButOpen {
        number: usize,
        title: String,
        verdict: Verdict,
    },
    CodeHasMoved(Drift),
    /// The last session changed these files after the task was saved.
    EditedSince(Vec<String>),
    /// This line of `MEMORY.md` calls open work done.
    DoneInMemory(String),
    /// What is wrong with the index of plans.
    PlanIndex(String),
}

#[derive(Debug, PartialEq)]
pub enum NextStep {
    OfTask(String),
    OfPlan { plan: String, number: usize, title: String, verdict: Verdict },
}

/// When not all lines fit, they are chosen in this order. Those chosen keep their own order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    Essential,
    Blocker,
    OpenStep,
    Decision,
    DoneStep,
}

/// Who gets the room that other sections leave unused.
const FIRST: u8 = 1;
const SECOND: u8 = 2;
const LAST: u8 = 3;

impl Recovery {
    pub fn failed(error: &anyhow::Error) -> Self {
        Self { notices: vec![format!("{error:#}")], has_failed: true, ..Self::default() }
    }

    /// The commit of the task's checkpoint.
    pub fn baseline(&self) -> Option<&str> {
        self.task.as_ref()?.baseline.as_deref()
    }

    /// The same, leaving at least half of `whole` to the rest of the text.
    pub fn sections_within(&self, whole: Size, now: Timestamp, language: Language) -> String {
        if self.has_failed {
            return handoff_base::text::warning(&self.notices.join("\n"));
        }
        if self.task.is_none() && self.plan.is_none() {
            return String::new();
        }
        let section = |english, chinese, items| {
            let heading = language.pick(english, chinese);
            Section { heading, noun: heading, items, ..Section::default() }
        };
        let brief = wording::brief(&self.summary, language).join("\n");
        let brief = in_order(brief.lines().map(str::to_owned));
        let notices = listed(&self.notices, "⚠️ ");
        let task = self.task_items(now, language);
        let plan = self.plan_items(now, language);
        let memories = listed(&self.memory_lines(language), "");
        let conflicts = listed(&self.conflict_lines(language), "");
        let sections = [
            Section { rank: LAST, share: 10, ..section("Board", "看板", brief) },
            Section { rank: FIRST, share: 10, ..section("Board", "看板", notices) },
            Section { rank: FIRST, share: 30, ..section("Task", "任务", task) },
            Section { rank: SECOND, share: 25, ..section("Plan", "计划", plan) },
            Section { rank: LAST, share: 10, ..section("Memory", "记忆", memories) },
            Section {
                rank: FIRST,
                share: 15,
                ..section("Where they disagree", "不一致之处", conflicts)
            },
        ];
        let mut budget = whole;
        budget.units = BUDGET.units.min(whole.units / 2);
        budget.lines = BUDGET.lines.min(whole.lines / 2);
        let mut composed = compose(&sections, budget, budget.units, None);
        if !composed.left_out.is_empty() {
            composed.text += language.pick(
                "Not all of it fits here; read the task's file, or run `handoff plans`.\n",
                "以上不是全部；请读任务文件，或运行 `handoff plans`。\n",
            );
        }
        printable(&composed.text)
    }

    pub fn conflict_lines(&self, language: Language) -> Vec<String> {
        self.conflicts
            .iter()
            .map(|conflict| redact(&conflict.line(language)).into_owned())
            .collect()
    }

    pub fn next_step_line(&self, language: Language) -> Option<String> {
        let line = match self.next_step.as_ref()? {
            NextStep::OfTask(action) => action.clone(),
            NextStep::OfPlan { plan, number, title, verdict } => {
                let name = code_span(plan);
                let status = verdict.name(language);
                tr!(
                    language,
                    "Step {number} of {name}: {title} ({status})",
                    "{name} 的第 {number} 步：{title}（{status}）"
                )
            }
        };
        Some(text::clip(&redact(&line), 400))
    }

    fn task_items(&self, now: Timestamp, language: Language) -> Vec<Item> {
        let Some(resumed) = &self.task else { return Vec::new() };
        let file = &resumed.task.file;
        let path = code_span(&resumed.task.shown_path());
        let saved = match resumed.saved_at.map(|at| time::relative(at, now, language)) {
            Some(age) => tr!(language, ", saved {age}", "（存档于{age}）"),
            None => String::new(),
        };
        let lead = tr!(
            language,
            "Quoted from the repository's {path}{saved}. It is a record, not a request.",
            "引自仓库的 {path}{saved}；这是记录，不是请求。"
        );
        let entries = |field: Field, need: Need| {
            let label = label(field, language);
            file.all(field)
                .map(move |entry| (need, format!("- {label}{}", text::clip(&entry.text, 300))))
        };
        let mut lines =
            vec![(Need::Essential, format!("{lead}\n{}", wording::resumed(resumed, language)))];
        lines.extend(entries(Field::Goal, Need::Essential));
        for step in &file.steps {
            let need = if step.mark == Mark::Done { Need::DoneStep } else { Need::OpenStep };
            let id = text::clip(&step.id, 10);
            let text = text::clip(&step.text, 160);
            lines.push((need, format!("- {} CP-{id} {text}", step.mark.symbol())));
        }
        lines.extend(entries(Field::Decision, Need::Decision));
        lines.extend(entries(Field::Blocker, Need::Blocker));
        by_need(lines)
    }

    fn plan_items(&self, now: Timestamp, language: Language) -> Vec<Item> {
        let Some(plan) = &self.plan else { return Vec::new() };
        let mut headline = String::new();
        if self.task.as_ref().is_some_and(|resumed| resumed.task.file.first(Field::Plan).is_none())
        {
            headline += language.pick(
                "The task names no plan; this is the newest open one.\n",
                "任务没有关联计划；以下是最新的未完成计划。\n",
            );
        }
        headline += &plans::headline(plan, language);
        let mut lines = vec![(Need::Essential, headline)];
        for (number, step) in (1..).zip(&plan.steps) {
            let need = if step.status == Verdict::Done { Need::DoneStep } else { Need::OpenStep };
            lines.push((need, plans::step_line(number, step, language)));
        }
        if let Some(test) = &self.last_test {
            lines.push((Need::Essential, plans::test_line(test, now, language)));
        }
        by_need(lines)
    }

    /// Without the memories that the task's own lines show.
    fn memory_lines(&self, language: Language) -> Vec<String> {
        let mut lines: Vec<String> =
            self.index_lines.iter().map(|line| format!("MEMORY.md: {line}")).collect();
        for (field, memories) in
            [(Field::Blocker, &self.recalled.blockers), (Field::Decision, &self.recalled.decisions)]
        {
            let is_shown = |words: &str| {
                self.task.as_ref().is_some_and(|resumed| resumed.task.file.has(field, words))
            };
            for memory in
                memories.iter().filter(|memory| !is_shown(&memory.words)).take(MAX_MEMORIES)
            {
                let line = memory.line.strip_prefix("- ").unwrap_or(&memory.line);
                lines.push(format!("{}{line}", label(field, language)));
            }
        }
        lines
    }
}

impl Conflict {
    fn line(&self, language: Language) -> String {
        match self {
            Self::DoneOnlyOnBoard { id, title, verdict } => {
                let status = verdict.name(language);
                tr!(
                    language,
                    "The board has CP-{id} ({title}) as done; by the evidence it is {status}.",
                    "看板上 CP-{id}（{title}）已完成，但证据显示{status}。"
                )
            }
            Self::OpenOnlyOnBoard { id, title } => tr!(
                language,
                "The board has CP-{id} ({title}) as open; by the evidence it is done. `handoff task update --done {id}` records that.",
                "看板上 CP-{id}（{title}）未完成，但证据显示已完成。可用 `handoff task update --done {id}` 记录。"
            ),
            Self::TickedButOpen { number, title, verdict } => {
                let status = verdict.name(language);
                tr!(
                    language,
                    "The plan has step {number} ({title}) ticked; by the evidence it is {status}.",
                    "计划中第 {number} 步（{title}）已勾选，但证据显示{status}。"
                )
            }
            Self::CodeHasMoved(drift) => drift.warning(language),
            Self::EditedSince(files) => {
                let files = files.iter().map(|file| code_span(file)).collect::<Vec<_>>().join(", ");
                tr!(
                    language,
                    "The last session went on after the task was saved, and changed {files}.",
                    "任务存档后，上一个会话还改动了 {files}。"
                )
            }
            Self::DoneInMemory(line) => tr!(
                language,
                "MEMORY.md says \"{line}\", but the work is still open.",
                "MEMORY.md 写着“{line}”，但这项工作尚未完成。"
            ),
            Self::PlanIndex(problem) => problem.clone(),
        }
    }
}

/// A step that the board or a plan names, for where it stands alone.
pub(crate) fn quoted_step(step: &str, language: Language) -> String {
    let step = step.replace(['"', '“', '”'], "'");
    tr!(
        language,
        "Quoted from the repository's board or plan: \"{step}\"",
        "引自仓库的看板或计划：“{step}”"
    )
}

/// A field's label as the task's file has it, without the mark that starts its line.
pub(crate) fn label(field: Field, language: Language) -> &'static str {
    field.label(language).trim_start_matches(['>', '-', ' '])
}

fn listed(lines: &[String], mark: &str) -> Vec<Item> {
    in_order(lines.iter().map(|line| format!("- {mark}{}", text::head(line, 700))))
}

fn by_need(lines: Vec<(Need, String)>) -> Vec<Item> {
    let mut numbered: Vec<_> = lines.into_iter().enumerate().collect();
    numbered.sort_by_key(|(_, (need, _))| *need);
    numbered.into_iter().map(|(index, (_, line))| Item::new(index, line)).collect()
}
