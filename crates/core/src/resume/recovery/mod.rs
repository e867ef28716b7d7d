//! The part of `handoff resume` that comes from the board, the plans and memory.

mod disagreements;
mod sections;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::internal::board::commands::plans::Survey;
use crate::internal::board::commands::{Tracker, backup, overview, receipts};
use crate::internal::board::desk::Desk;
use crate::internal::board::file::Field;
use crate::internal::board::integrity::{Drift, Side};
use crate::internal::board::plan::{Progress, Verdict};
use crate::internal::board::remote::{Remote, Repository, Source};
use crate::internal::board::table::Block;
use crate::internal::board::{Task, desk, plan, records};
use crate::{Timestamp, git, text, tr};

const SESSIONS: usize = 3;
/// Of the newest plans, so many are looked at for one that is still open.
const PLANS_TRIED: usize = 3;

#[derive(Default)]
pub struct Wish<'a> {
    pub task: Option<&'a str>,
    /// Rebuilds the task from this Issue, whatever its file says.
    pub issue: Option<u64>,
    pub side: Option<Side>,
    pub is_local: bool,
}

#[derive(Default)]
pub struct Recovery {
    /// Markdown sections; empty if there is neither a task nor a plan.
    pub text: String,
    pub task: Option<Value>,
    pub plan: Option<Progress>,
    pub disagreements: Vec<String>,
    pub notices: Vec<String>,
    pub next_step: Option<String>,
    /// When the task was saved, if its next action is not known to be overtaken.
    pub current_as_of: Option<Timestamp>,
    pub baseline: Option<String>,
}

struct Resumed {
    task: Task,
    source: Source,
    drift: Option<Drift>,
    receipt: String,
    at: Option<Timestamp>,
}

impl Tracker<'_> {
    pub fn has_task(&self, name: &str) -> bool {
        Desk::read(self.env, self.project, self.language)
            .is_ok_and(|desk| !desk.named(name).is_empty())
    }

    /// `edited` are the files that the last session changed; `None` if there is no session or document at all.
    pub fn recover(&self, wish: &Wish<'_>, edited: Option<&[String]>) -> Result<Recovery> {
        let (resumed, survey) = std::thread::scope(|scope| {
            let survey = scope.spawn(|| self.survey(SESSIONS, None));
            (self.resume_task(wish, edited.is_none()), survey.join())
        });
        let ((desk, resumed), survey) =
            (resumed?, survey.ok().context("the plans could not be read")??);
        let plan = self.plan_in_hand(&survey, resumed.as_ref().map(|resumed| &resumed.task));
        let findings = disagreements::Findings {
            tracker: self,
            resumed: resumed.as_ref(),
            plan: plan.as_ref(),
            survey: &survey,
            edited,
        };
        let (disagreements, next_step) = (findings.all(), findings.next_step());
        let notices = [desk.notices.clone(), survey.problems.clone()].concat();
        let text = if resumed.is_some() || plan.is_some() {
            sections::write(&findings, &overview::brief(&desk), &notices, &disagreements)
        } else {
            String::new()
        };
        let current_as_of = resumed
            .as_ref()
            .filter(|_| findings.edited_since().is_empty())
            .map(|resumed| resumed.at.unwrap_or_default());
        let baseline = resumed.as_ref().and_then(|resumed| desk.baseline(&resumed.task));
        let task = resumed.map(|resumed| {
            let mut task = overview::describe(&resumed.task, true);
            task["source"] = serde_json::json!(resumed.source);
            task
        });
        Ok(Recovery {
            text,
            task,
            plan,
            disagreements,
            notices,
            next_step,
            current_as_of,
            baseline,
        })
    }

    fn resume_task(
        &self,
        wish: &Wish<'_>,
        is_fresh_clone: bool,
    ) -> Result<(Desk<'_>, Option<Resumed>)> {
        let (is_on, language) = (self.is_on()?, self.language);
        let may_fetch = self.may_wait && !wish.is_local && is_on;
        // Locking writes nothing in the project, so a clone that has no board yet may be opened too.
        let has_use = is_on
            && (desk::exists_in(self.project) || Repository::of(self.env, self.project).is_some());
        let mut desk = if has_use {
            self.open_offline()?
        } else {
            Desk::read(self.env, self.project, language)?
        };
        let (named, rebuilt) = match wish.issue {
            Some(number) if may_fetch => {
                let mut remote = Remote::of(&desk)?.context(
                    "the origin is not on GitHub; set GH_REPO to the OWNER/NAME that has the Issue",
                )?;
                let path = remote.rebuild(&mut desk, number, true)?.path;
                (Some(path.clone()), vec![path])
            }
            Some(number) => {
                ensure!(
                    !desk.named(&format!("#{number}")).is_empty(),
                    "no task here has Issue #{number}; `handoff resume '#{number}'` in a terminal fetches it"
                );
                (Some(format!("#{number}")), Vec::new())
            }
            None => {
                let missing =
                    if may_fetch { missing_issues(&mut desk, is_fresh_clone)? } else { Vec::new() };
                (wish.task.map(str::to_owned), backup::rebuild_lost(&mut desk, &missing)?)
            }
        };
        let latest_rebuilt =
            rebuilt.iter().filter_map(|path| desk.task(path)).filter(|task| !task.is_finished());
        let in_hand =
            latest_rebuilt.chain(desk.active()).max_by_key(|task| desk.saved_at(task)).cloned();
        let Some(mut task) = named.map(|name| desk.choose(Some(&name))).transpose()?.or(in_hand)
        else {
            return Ok((desk, None));
        };
        if desk.disagreement(&task).is_some() && is_on {
            desk.settle_disagreement(&mut task, wish.side)?;
            desk.save(&mut task, None, self.env.now, true)?;
        }
        let source = match rebuilt.contains(&task.path) {
            true => Source::Remote,
            false if may_fetch => backup::refresh(&mut desk, &mut task)?,
            false => Source::Local,
        };
        if source != Source::Local {
            let as_fetched = task.clone();
            records::file(&mut desk, &mut task, &as_fetched);
            records::reflect(&mut desk);
            task = desk.task(&task.path).cloned().unwrap_or(task);
            self.archive_if_finished(&mut desk, &mut task)?;
        }
        if is_on {
            desk.make_active(&task)?;
        }
        let head = git::head(self.project);
        let drift = desk.drift(&task, head.as_deref());
        let receipt = receipts::resumed(
            &task,
            source,
            head.and(desk.baseline(&task)).map(|_| drift.is_some()),
            language,
        );
        let at = desk.saved_at(&task);
        Ok((desk, Some(Resumed { task, source, drift, receipt, at })))
    }

    /// The task's own plan, or else the newest that is not done.
    fn plan_in_hand(&self, survey: &Survey, task: Option<&Task>) -> Option<Progress> {
        if let Some(name) = task.and_then(|task| task.file.first(Field::Plan)) {
            let (shown, links) = text::inline::links(name);
            let name = links
                .first()
                .map_or(&*shown, |link| &link.target)
                .trim_matches('`')
                .trim_start_matches("../");
            // The task may have come with a clone, and must not name a file outside the project.
            let is_inside = !name.contains("..") && std::path::Path::new(name).is_relative();
            return plan::named(&survey.plans, name, self.project)
                .ok()
                .filter(|_| is_inside)
                .map(|plan| self.assess(survey, &plan));
        }
        let tried: Vec<Progress> =
            survey.plans.iter().take(PLANS_TRIED).map(|plan| self.assess(survey, plan)).collect();
        let open = tried
            .iter()
            .find(|plan| matches!(plan.status, Verdict::PartlyDone | Verdict::NotStarted));
        open.or(tried.first().filter(|_| task.is_none())).cloned()
    }
}

/// Those of rows without a file, and the user's own that this clone has not seen.
fn missing_issues(desk: &mut Desk<'_>, is_fresh_clone: bool) -> Result<Vec<u64>> {
    let mut issues: Vec<u64> = desk
        .board
        .rows(Block::Open)
        .iter()
        .filter(|row| row.is_to_rebuild())
        .filter_map(|row| row.issue)
        .collect();
    let is_worth_asking = |remote: &Remote<'_>| {
        remote.consent() == Some(true) || (is_fresh_clone && desk.tasks.is_empty())
    };
    if let Some(mut remote) = backup::readable(desk)?.filter(is_worth_asking) {
        match remote.unknown_issues(desk) {
            Ok(unknown) => issues.extend(
                unknown
                    .into_iter()
                    .rev()
                    .filter(|number| !issues.contains(number))
                    .collect::<Vec<_>>(),
            ),
            Err(error) => desk.notices.push(tr!(
                desk.language,
                "GitHub was not asked for tasks: {error:#}.",
                "未能从 GitHub 查找任务：{error:#}。"
            )),
        }
    }
    Ok(issues)
}
