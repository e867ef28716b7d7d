//! `handoff plans`: the plans of the project and of its sessions, held against the evidence.

use std::cmp::Reverse;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};

use super::Tracker;
use crate::config::Config;
use crate::internal::board::changes::Changes;
use crate::internal::board::plan::index::Index;
use crate::internal::board::plan::{
    Assessor, History, Plan, Progress, StepProgress, Verdict, index,
};
use crate::internal::board::{Mark, plan};
use crate::internal::resume::saved::Search;
use crate::internal::session::OpenRecord;
use crate::internal::session::record::Record;
use crate::internal::session::record::commands::TestRun;
use crate::text::{Language, code_span, time};
use crate::{text, tr};

const LISTED_SESSIONS: usize = 30;
const READING_TIME: Duration = Duration::from_secs(3);
/// In a list of more, only the newest that are open show their steps.
const DETAILED_PLANS: usize = 5;

/// The plans, the newest first, with all that they are judged by.
pub(crate) struct Survey {
    pub plans: Vec<Plan>,
    pub last_test: Option<TestRun>,
    pub problems: Vec<String>,
    history: History,
}

impl Tracker<'_> {
    /// In the form of `plans --json`.
    pub fn plans(&self, name: Option<&str>, updates_index: bool) -> Result<Value> {
        let (survey, language) = (self.survey(LISTED_SESSIONS, name)?, self.language);
        let chosen = name.map(|name| plan::named(&survey.plans, name, self.project)).transpose()?;
        let plans = chosen.as_ref().map_or(&survey.plans[..], std::slice::from_ref);
        let progress: Vec<Progress> = plans.iter().map(|plan| self.assess(&survey, plan)).collect();
        let (mut lines, mut detailed) = (Vec::new(), 0);
        for plan in &progress {
            lines.push(headline(plan, language));
            if progress.len() <= DETAILED_PLANS
                || (plan.status != Verdict::Done && detailed < DETAILED_PLANS)
            {
                lines.extend(
                    (1..)
                        .zip(&plan.steps)
                        .map(|(number, step)| step_line(number, step, language))
                        .chain([String::new()]),
                );
                detailed += 1;
            }
        }
        lines.extend((detailed < progress.len()).then(|| {
            tr!(
                language,
                "`handoff plans NAME` shows the steps of any plan.",
                "用 `handoff plans 名称` 查看任一计划的步骤。"
            )
        }));
        lines.extend(progress.is_empty().then(|| {
            tr!(
                language,
                "There is no plan in .plan/ or docs/superpowers/plans/, and none from plan mode.",
                "在 .plan/、docs/superpowers/plans/ 和计划模式中都没有找到计划。"
            )
        }));
        lines.extend(survey.last_test.iter().map(|run| self.test_line(run)));
        let mut added = Vec::new();
        if updates_index {
            Config::load(self.env)?.ensure_on_in(self.project)?;
            added = Index::update(self.project, &survey.plans, language)?;
            let (count, path) = (added.len(), index::PATH);
            lines.push(tr!(
                language,
                "Rows added to {path}: {count}.",
                "已向 {path} 添加 {count} 行。"
            ));
        }
        let notices = [survey.problems.clone(), self.index_problems(&survey)].concat();
        lines.extend(notices.iter().map(|notice| format!("⚠️ {notice}")));
        let last_test = survey.last_test.map(|run| json!({ "command": run.command, "passed": run.error.is_none(), "timestamp": run.at }));
        Ok(
            json!({ "plans": progress, "last_test": last_test, "added_to_index": added, "notices": notices, "text": text::strip_ansi(lines.join("\n").trim_end()) }),
        )
    }

    /// Of the newest plans.
    pub fn progress(&self, most: usize) -> Result<Vec<Progress>> {
        let survey = self.survey(LISTED_SESSIONS, None)?;
        Ok(survey.plans.iter().take(most).map(|plan| self.assess(&survey, plan)).collect())
    }

    /// Adds the plan's goal and steps to `changes`, marked as the evidence has them. Returns its title.
    pub fn take_plan(&self, name: &str, changes: &mut Changes) -> Result<String> {
        let survey = self.survey(LISTED_SESSIONS, Some(name))?;
        let progress = self.assess(&survey, &plan::named(&survey.plans, name, self.project)?);
        let mut steps: Vec<String> = Vec::new();
        for (number, step) in (1..).zip(&progress.steps) {
            let text = if steps.contains(&step.title) {
                format!("{} ({number})", step.title)
            } else {
                step.title.clone()
            };
            let mark = [(Verdict::Done, Mark::Done), (Verdict::PartlyDone, Mark::InProgress)]
                .into_iter()
                .find(|(verdict, _)| *verdict == step.status);
            changes.marks.splice(..0, mark.map(|(_, mark)| (text.clone(), mark)));
            steps.push(text);
        }
        changes.steps.splice(..0, steps);
        changes.goal = changes.goal.take().or(progress.goal);
        changes.plan = Some(progress.name);
        Ok(progress.title)
    }

    /// Git is left alone unless there is a plan, or one is `named` that may lie elsewhere.
    pub(crate) fn survey(&self, sessions: usize, named: Option<&str>) -> Result<Survey> {
        let (mut problems, records) = (Vec::new(), self.records(sessions)?);
        let mut plans = plan::files(self.project, &mut problems);
        let approved = records
            .iter()
            .flat_map(|record| record.work.plan.iter().chain(&record.work.earlier_plans));
        for plan in approved
            .filter(|plan| !plan.text.is_empty())
            .map(|plan| Plan::approved(&plan.text, plan.at))
        {
            // It may have been saved in the project since, or approved again after a change.
            if plans.iter().all(|known| known.title != plan.title) {
                plans.push(plan);
            }
        }
        let history = if plans.is_empty() && named.is_none() {
            History::default()
        } else {
            History::read(self.project)
        };
        plans.sort_by_cached_key(|plan| Reverse(history.time_of(plan)));
        let last_test = records
            .into_iter()
            .filter_map(|record| record.commands.last_test)
            .max_by_key(|run| run.at);
        Ok(Survey { plans, last_test, problems, history })
    }

    pub(crate) fn assess(&self, survey: &Survey, plan: &Plan) -> Progress {
        Assessor {
            project: self.project,
            history: &survey.history,
            last_test: survey.last_test.as_ref(),
        }
        .assess(plan)
    }

    pub(crate) fn index_problems(&self, survey: &Survey) -> Vec<String> {
        let (language, path) = (self.language, index::PATH);
        let index = match Index::read(self.project) {
            Ok(Some(index)) => index,
            other => return other.err().iter().map(|error| format!("{error:#}")).collect(),
        };
        let listed = |names: Vec<String>| {
            Some(text::clip(&names.join(", "), 200)).filter(|names| !names.is_empty())
        };
        let lacking = listed(
            index.lacking(&survey.plans).iter().map(|plan| plan.file_name().to_owned()).collect(),
        );
        let problems = [
            lacking.map(|names| {
                tr!(
                    language,
                    "{path} lacks {names}; `handoff plans --update-index` mends that.",
                    "{path} 缺少 {names}；可用 `handoff plans --update-index` 补上。"
                )
            }),
            listed(index.orphans(&survey.plans)).map(|names| {
                tr!(
                    language,
                    "{path} lists files that are not there: {names}",
                    "{path} 列出的文件不存在：{names}"
                )
            }),
        ];
        problems.into_iter().flatten().collect()
    }

    pub(crate) fn test_line(&self, run: &TestRun) -> String {
        let (command, age) = (
            code_span(&text::clip(&run.command, 120)),
            time::relative(run.at, self.env.now, self.language),
        );
        match run.error {
            None => tr!(
                self.language,
                "The last test run, {command}, passed {age}.",
                "最近一次测试 {command} 于{age}通过。"
            ),
            Some(_) => tr!(
                self.language,
                "The last test run, {command}, failed {age}.",
                "最近一次测试 {command} 于{age}失败。"
            ),
        }
    }

    fn records(&self, count: usize) -> Result<Vec<Record>> {
        let search = Search {
            env: self.env,
            project: self.project,
            current: None,
            deadline: Instant::now() + READING_TIME,
        };
        Ok(search
            .sessions()?
            .iter()
            .take(count)
            .filter_map(|session| OpenRecord::peek(session, search.deadline).ok())
            .collect())
    }
}

pub(crate) fn headline(plan: &Progress, language: Language) -> String {
    let (title, name, status, done, total) = (
        &plan.title,
        code_span(&plan.name),
        plan.status.name(language),
        plan.done(),
        plan.steps.len(),
    );
    match total {
        0 => tr!(
            language,
            "{title} ({name}): no steps were found in it",
            "{title}（{name}）：其中没有找到步骤"
        ),
        _ => tr!(
            language,
            "{title} ({name}): {status}; steps done: {done} of {total}",
            "{title}（{name}）：{status}；已完成 {done}/{total} 步"
        ),
    }
}

pub(crate) fn step_line(number: usize, step: &StepProgress, language: Language) -> String {
    let (symbol, status) = (step.status.symbol(), step.status.name(language));
    format!(
        "- {symbol} {number}. {} — {status} ({})",
        text::clip(&step.title, 100),
        step.evidence.describe(language)
    )
}
