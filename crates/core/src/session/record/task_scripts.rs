//! What the project's tasks run, as their runner has printed it. When `mise run test` passes, so
//! has the `go test ./...` behind it, even if this time that line was cut off.

use serde::{Deserialize, Serialize};

use super::shell_run::ShellRun;
use crate::shell::chain;
use crate::shell::invocation::{Form, Invocation};
use crate::shell::steps::Step;
use crate::text;

const MOST_SCRIPTS: usize = 20;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct TaskScripts(Vec<TaskScript>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct TaskScript {
    action: String,
    folder: Option<String>,
    script: String,
}

impl TaskScripts {
    /// Learns from the run, and returns the steps behind those of its tasks that passed.
    pub(super) fn note(&mut self, run: &ShellRun<'_>) -> Vec<Step> {
        let tasks: Vec<_> =
            run.working().filter_map(|step| Some((step, plain_task(step)?))).collect();
        let mut behind = Vec::new();
        for (step, action) in &tasks {
            let is_same =
                |known: &TaskScript| known.action == *action && known.folder == step.folder;
            if let Some(script) = printed_script(action, &run.call.output, tasks.len() == 1) {
                self.0.retain(|known| !is_same(known));
                self.0.drain(..self.0.len().saturating_sub(MOST_SCRIPTS - 1));
                let (action, folder) = (action.clone(), step.folder.clone());
                self.0.push(TaskScript { action, folder, script: script.to_owned() });
            }
            if let Some(known) = self.0.iter().find(|known| is_same(known))
                && run.has_passed(step)
            {
                let steps = chain::read(&known.script, step.folder.as_deref()).into_iter();
                behind.extend(steps.filter(|step| step.does_work() && step.setting.decides_exit));
            }
        }
        behind
    }
}

/// The action of a task that checks something and is given no arguments.
fn plain_task(step: &Step) -> Option<String> {
    let task = step.is_check().then(|| Invocation::of(step))?;
    (task.form == Form::Task && task.targets.is_empty() && task.options.is_empty())
        .then_some(task.action)
}

/// mise labels the line with the task. npm and its kin do not, so there must be only one of each.
fn printed_script<'o>(action: &str, output: &'o str, is_only_task: bool) -> Option<&'o str> {
    let label = format!("[{}] $ ", action.rsplit(' ').next()?);
    let script = |line: &'o str| {
        let unlabelled = || line.strip_prefix("> ").or(line.strip_prefix("$ "));
        let is_heading =
            |rest: &str| rest.split(' ').next().is_some_and(|first| first.contains('@'));
        let unlabelled = unlabelled()
            .filter(|rest| is_only_task && action.starts_with("npm ") && !is_heading(rest));
        line.strip_prefix(&label).or(unlabelled)
    };
    let mut scripts = output.lines().filter_map(script);
    let (first, second) = (scripts.next()?, scripts.next());
    (second.is_none() && !first.contains('…') && !first.contains(text::CUT_MARK)).then_some(first)
}
