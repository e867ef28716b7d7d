//! Where the board, the plan, git, memory and the last session tell different stories.

use super::Resumed;
use crate::internal::board::Mark;
use crate::internal::board::commands::Tracker;
use crate::internal::board::commands::plans::Survey;
use crate::internal::board::file::Step;
use crate::internal::board::plan::{Progress, StepProgress, Verdict};
use crate::internal::host::claude::own_memory;
use crate::text::{Wording, code_span, phrase};
use crate::{store, text, tr};

const SHOWN_FILES: usize = 5;

pub(super) struct Findings<'a> {
    pub tracker: &'a Tracker<'a>,
    pub resumed: Option<&'a Resumed>,
    pub plan: Option<&'a Progress>,
    pub survey: &'a Survey,
    pub edited: Option<&'a [String]>,
}

impl Findings<'_> {
    pub fn all(&self) -> Vec<String> {
        let language = self.tracker.language;
        let drift = self
            .resumed
            .and_then(|resumed| resumed.drift.as_ref())
            .map(|drift| drift.warning(language));
        let edited =
            Some(self.edited_since().join(", ")).filter(|files| !files.is_empty()).map(|files| {
                tr!(
                    language,
                    "The last session went on after the task was saved, and changed {files}.",
                    "任务存档后，上一个会话还改动了 {files}。"
                )
            });
        let of_steps = self
            .plan
            .iter()
            .flat_map(|plan| (1..).zip(&plan.steps))
            .filter_map(|(number, step)| self.of_step(number, step));
        let all = of_steps
            .chain(drift)
            .chain(edited)
            .chain(self.of_memory())
            .chain(self.tracker.index_problems(self.survey));
        all.map(|line| crate::redact::redact(&line).into_owned()).collect()
    }

    /// The task's next action, unless that is a step which the evidence shows to be done.
    pub fn next_step(&self) -> Option<String> {
        let (language, task) = (
            self.tracker.language,
            self.resumed.map(|resumed| &resumed.task).filter(|task| !task.is_finished()),
        );
        let is_done = |next: &String| {
            self.plan
                .iter()
                .flat_map(|plan| &plan.steps)
                .any(|step| step.status == Verdict::Done && is_same(next, &step.title))
        };
        let stated = task.and_then(|task| {
            task.next_action()
                .into_iter()
                .chain(
                    task.file
                        .steps
                        .iter()
                        .filter(|step| matches!(step.mark, Mark::NotStarted | Mark::InProgress))
                        .map(|step| step.text.clone()),
                )
                .find(|next| !is_done(next))
        });
        let planned = self
            .plan
            .filter(|plan| plan.status != Verdict::Unknown || self.edited.is_none())
            .and_then(|plan| {
                let ((number, step), name) = (plan.next()?, code_span(&plan.name));
                let (title, status) = (&step.title, step.status.name(language));
                Some(tr!(
                    language,
                    "Step {number} of {name}: {title} ({status})",
                    "{name} 的第 {number} 步：{title}（{status}）"
                ))
            });
        stated.or(planned).map(|next| text::clip(&crate::redact::redact(&next), 400))
    }

    pub fn edited_since(&self) -> Vec<String> {
        let (project, Some(saved)) =
            (self.tracker.project, self.resumed.and_then(|resumed| resumed.at))
        else {
            return Vec::new();
        };
        let inside = self
            .edited
            .unwrap_or_default()
            .iter()
            .rev()
            .filter_map(|path| std::path::Path::new(path).strip_prefix(project).ok());
        let later = inside.filter(|path| {
            !path.starts_with(crate::internal::board::FOLDER)
                && store::modified(&project.join(path)) > Some(saved)
        });
        later.take(SHOWN_FILES).map(|path| code_span(&path.to_string_lossy())).collect()
    }

    /// The lines of Claude Code's `MEMORY.md` that name the task or the plan.
    pub fn memory_lines(&self) -> Vec<String> {
        let (env, project) = (self.tracker.env, self.tracker.project);
        let index = own_memory::folder(env, project)
            .and_then(|folder| store::read_text(&folder.join("MEMORY.md")).ok()?)
            .unwrap_or_default();
        let of_plan = self.plan.iter().flat_map(|plan| {
            [&*plan.title, plan.name.rsplit('/').next().unwrap_or_default().trim_end_matches(".md")]
        });
        let names: Vec<&str> =
            self.resumed.iter().map(|resumed| resumed.task.title()).chain(of_plan).collect();
        let names_one = |line: &&str| {
            !line.starts_with('#') && names.iter().any(|name| Wording::new(line).quotes(name))
        };
        index
            .lines()
            .take(1_000)
            .filter(names_one)
            .take(3)
            .map(|line| text::clip(text::list_item(line).unwrap_or(line), 200))
            .collect()
    }

    fn of_step(&self, number: usize, step: &StepProgress) -> Option<String> {
        let (language, status) = (self.tracker.language, step.status.name(self.tracker.language));
        let on_board: Option<&Step> = self.resumed.and_then(|resumed| {
            resumed.task.file.steps.iter().find(|own| is_same(&own.text, &step.title))
        });
        let (title, is_open) = (
            text::clip(&step.title, 80),
            matches!(step.status, Verdict::NotStarted | Verdict::PartlyDone),
        );
        match on_board.map(|own| (&own.id, own.mark)) {
            Some((id, Mark::Done)) if is_open => Some(tr!(
                language,
                "The board has CP-{id} ({title}) as done; by the evidence it is {status}.",
                "看板上 CP-{id}（{title}）已完成，但证据显示{status}。"
            )),
            Some((id, Mark::NotStarted | Mark::InProgress | Mark::Paused))
                if step.status == Verdict::Done =>
            {
                Some(tr!(
                    language,
                    "The board has CP-{id} ({title}) as open; by the evidence it is done. `handoff task update --done {id}` records that.",
                    "看板上 CP-{id}（{title}）未完成，但证据显示已完成。可用 `handoff task update --done {id}` 记录。"
                ))
            }
            _ if is_open && step.evidence.is_ticked() => Some(tr!(
                language,
                "The plan has step {number} ({title}) ticked; by the evidence it is {status}.",
                "计划中第 {number} 步（{title}）已勾选，但证据显示{status}。"
            )),
            _ => None,
        }
    }

    fn of_memory(&self) -> Option<String> {
        let is_open = self.resumed.is_some_and(|resumed| !resumed.task.is_finished())
            || self.plan.is_some_and(|plan| {
                matches!(plan.status, Verdict::PartlyDone | Verdict::NotStarted)
            });
        let says_done = |line: &String| {
            let words = phrase::normalize(line);
            phrase::matches("done|complete|completed|finished|shipped|已完成|已上线", &words)
                && !phrase::matches(
                    "not|partly|half|next|until|once|when|step|task|remaining|未|部分|还|步|任务",
                    &words,
                )
        };
        let line = self.memory_lines().into_iter().find(says_done).filter(|_| is_open)?;
        Some(tr!(
            self.tracker.language,
            "MEMORY.md says \"{line}\", but the work is still open.",
            "MEMORY.md 写着“{line}”，但这项工作尚未完成。"
        ))
    }
}

fn is_same(one: &str, other: &str) -> bool {
    phrase::normalize(one) == phrase::normalize(other)
}
