//! Keeps a task's decisions and blockers in step with their records in long-term memory. `filing`
//! goes from the task to memory, and `reflecting` goes back. A line's record follows from its text,
//! so that every clone arrives at the same one; a comment in the line names it only where that
//! fails.

mod departed;
mod filing;
mod ledger;
mod reflecting;

use handoff_base::project::Project;
use handoff_base::text;
use handoff_memory::{Kind, Memory};

pub(crate) use self::filing::file;
pub(crate) use self::reflecting::reflect;
pub use self::reflecting::{leave_out_closed, update_tasks_from_memory};
use crate::Task;
use crate::file::{Entry, Field};

fn entries(task: &Task) -> Vec<Entry> {
    task.file.decisions_and_blockers().cloned().collect()
}

fn kind_of(entry: &Entry) -> Kind {
    if entry.field == Field::Decision { Kind::Decision } else { Kind::Blocker }
}

fn id_of(entry: &Entry, project: &Project) -> String {
    entry.record.clone().unwrap_or_else(|| derived_id(entry, project))
}

/// A line may name any id, so it reaches only a decision or blocker of this project, and no rule.
fn is_within_reach(memory: &Memory, project: &Project) -> bool {
    matches!(memory.kind, Kind::Decision | Kind::Blocker)
        && memory.applies_to(project)
        && !memory.is_kept_rule()
}

fn derived_id(entry: &Entry, project: &Project) -> String {
    let project = project.repository.as_ref().unwrap_or(&project.name);
    let key = format!("{}\n{project}\n{}", kind_of(entry).name(), entry.text);
    // The hash's last rounds must mix the whole text, since people name a memory by its id's start.
    let [high, low] =
        ["high half", "low half"].map(|half| text::fingerprint(format!("{half}{key}{half}")));
    uuid::Uuid::from_u64_pair(high, low).to_string()
}
