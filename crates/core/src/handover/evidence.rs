//! What the latest sessions of a project know of its plans.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use handoff_base::Environment;
use handoff_board::plan::Plan;
use handoff_board::plan::survey::SessionEvidence;

use super::saved::StateFinder;
use crate::sessions;

const READING_TIME: Duration = Duration::from_secs(3);

/// A session whose record cannot be read is passed over.
pub(crate) fn read(env: &Environment, project: &Path, sessions: usize) -> Result<SessionEvidence> {
    let deadline = Instant::now() + READING_TIME;
    let finder = StateFinder { env, project, current: None, deadline };
    let mut approved = Vec::new();
    let mut test_runs = Vec::new();
    for session in finder.sessions().iter().take(sessions).filter_map(|info| info.open(env)) {
        let Ok(record) = sessions::read(&session, deadline) else { continue };
        for plan in record.work.plan.iter().chain(&record.work.earlier_plans) {
            if !plan.text.is_empty() {
                approved.push(Plan::approved(&plan.text, plan.at));
            }
        }
        test_runs.extend(record.commands.last_test);
    }
    Ok(SessionEvidence { approved, last_test: test_runs.into_iter().max_by_key(|run| run.at) })
}
