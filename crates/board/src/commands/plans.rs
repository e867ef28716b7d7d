//! Implements `handoff plans`, and makes a task's steps from a plan.

use anyhow::Result;
use handoff_base::Timestamp;
use handoff_base::config::Config;
use serde::Serialize;

use super::BoardCommands;
use crate::Mark;
use crate::changes::TaskChanges;
use crate::plan::index::Index;
use crate::plan::survey::Survey;
use crate::plan::{PlanProgress, Verdict};

/// Its fields are those of `plans --json`.
#[derive(Serialize)]
pub struct PlanList {
    pub plans: Vec<PlanProgress>,
    pub last_test: Option<LastTest>,
    pub added_to_index: Vec<String>,
    #[serde(skip)]
    pub is_index_updated: bool,
    pub notices: Vec<String>,
}

#[derive(Serialize)]
pub struct LastTest {
    pub command: String,
    pub passed: bool,
    pub timestamp: Timestamp,
}

impl LastTest {
    pub fn of(survey: &Survey<'_>) -> Option<Self> {
        let run = survey.last_test.as_ref()?;
        Some(Self { command: run.command.clone(), passed: run.error.is_none(), timestamp: run.at })
    }
}

impl BoardCommands<'_> {
    /// Assesses every plan, or only the one that `name` fits.
    pub fn plans(
        &self,
        survey: &Survey<'_>,
        name: Option<&str>,
        updates_index: bool,
    ) -> Result<PlanList> {
        let plans = match name {
            Some(name) => vec![survey.assess_named(name)?],
            None => survey.assess_newest(survey.plans.len()),
        };
        let mut added_to_index = Vec::new();
        if updates_index {
            Config::load(self.env)?.ensure_on_in(self.project)?;
            added_to_index = Index::update(self.project, &survey.plans, self.language)?;
        }
        Ok(PlanList {
            plans,
            last_test: LastTest::of(survey),
            added_to_index,
            is_index_updated: updates_index,
            notices: [survey.problems.clone(), survey.index_problems(self.language)].concat(),
        })
    }
}

/// Adds a plan's goal and steps to `changes`, marked as the evidence has them. They go in front,
/// so that what the user gave as well has the last word.
pub fn add_to_changes(plan: &PlanProgress, changes: &mut TaskChanges) {
    let mut steps: Vec<String> = Vec::new();
    for (number, step) in (1..).zip(&plan.steps) {
        // A task's steps are told apart by their text.
        let text = if steps.contains(&step.title) {
            format!("{} ({number})", step.title)
        } else {
            step.title.clone()
        };
        match step.status {
            Verdict::Done => changes.marks.insert(0, (text.clone(), Mark::Done)),
            Verdict::PartlyDone => changes.marks.insert(0, (text.clone(), Mark::InProgress)),
            Verdict::NotStarted | Verdict::Unknown => {}
        }
        steps.push(text);
    }
    changes.steps.splice(..0, steps);
    if changes.goal.is_none() {
        changes.goal.clone_from(&plan.goal);
    }
    changes.plan = Some(plan.name.clone());
}
