//! A [`Survey`] gathers the plans of a project and of its sessions, with what they are judged by.

use std::cmp::Reverse;
use std::path::Path;

use anyhow::Result;
use handoff_base::text::Language;
use handoff_base::{Environment, text, tr};
use handoff_session::record::commands::TestRun;

use super::index::Index;
use super::{Assessor, History, Plan, PlanProgress, index};

/// Holds what the project's sessions know that its files do not.
#[derive(Default)]
pub struct SessionEvidence {
    /// The user approved these plans in a session. Of two with one title, the first is used.
    pub approved: Vec<Plan>,
    pub last_test: Option<TestRun>,
}

pub struct Survey<'a> {
    env: &'a Environment,
    project: &'a Path,
    /// The newest plan comes first.
    pub plans: Vec<Plan>,
    pub last_test: Option<TestRun>,
    /// Each problem says why a plan could not be read.
    pub problems: Vec<String>,
    history: History,
}

impl<'a> Survey<'a> {
    /// Git is left alone unless there is a plan, or one is `named` that may lie elsewhere.
    pub fn of(
        env: &'a Environment,
        project: &'a Path,
        sessions: SessionEvidence,
        named: Option<&str>,
    ) -> Self {
        let mut problems = Vec::new();
        let mut plans = super::files(env, project, &mut problems);
        for plan in sessions.approved {
            // It may have been saved in the project since, or approved again after a change.
            if plans.iter().all(|known| known.title != plan.title) {
                plans.push(plan);
            }
        }
        let history = if plans.is_empty() && named.is_none() {
            History::default()
        } else {
            History::read(project)
        };
        plans.sort_by_cached_key(|plan| Reverse(history.time_of(plan)));
        Self { env, project, plans, last_test: sessions.last_test, problems, history }
    }

    pub fn assess(&self, plan: &Plan) -> PlanProgress {
        self.assessor().assess(plan)
    }

    fn assessor(&self) -> Assessor<'_> {
        Assessor {
            project: self.project,
            history: &self.history,
            last_test: self.last_test.as_ref(),
        }
    }

    pub fn assess_named(&self, name: &str) -> Result<PlanProgress> {
        Ok(self.assess(&super::named(self.env, &self.plans, name, self.project)?))
    }

    pub fn assess_newest(&self, most: usize) -> Vec<PlanProgress> {
        self.assessor().assess_all(&self.plans[..most.min(self.plans.len())])
    }

    /// Describes where the index of plans and the files differ.
    pub fn index_problems(&self, language: Language) -> Vec<String> {
        let index = match Index::read(self.project) {
            Ok(Some(index)) => index,
            Ok(None) => return Vec::new(),
            Err(error) => return vec![format!("{error:#}")],
        };
        let path = index::PATH;
        let mut problems = Vec::new();
        let lacking = index.lacking(&self.plans);
        if !lacking.is_empty() {
            let names: Vec<&str> = lacking.iter().map(|plan| plan.file_name()).collect();
            let names = text::clip(&names.join(", "), 200);
            problems.push(tr!(
                language,
                "{path} lacks {names}; `handoff plans --update-index` mends that.",
                "{path} 缺少 {names}；可用 `handoff plans --update-index` 补上。"
            ));
        }
        let names = text::clip(&index.orphans(&self.plans).join(", "), 200);
        if !names.is_empty() {
            problems.push(tr!(
                language,
                "{path} lists files that are not there: {names}",
                "{path} 列出的文件不存在：{names}"
            ));
        }
        problems
    }
}
