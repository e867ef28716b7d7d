//! A rule or note that the user has kept is a long-term memory, and that memory is its one record.

use anyhow::Result;
use handoff_base::Environment;
use handoff_memory::store::Store;
use handoff_session::record::Record;
use handoff_session::record::review::{Entry, ReviewAction};

/// Gives each kept entry the words and the status that its memory has now. The record is not saved
/// afterwards, so that undoing a change to the memory undoes it here too.
pub(crate) fn follow_memories(env: &Environment, record: &mut Record) -> Result<()> {
    let kept: Vec<Entry> = record.kept_entries().into_iter().filter(Entry::is_active).collect();
    if kept.is_empty() {
        return Ok(());
    }
    let ids = || kept.iter().filter_map(|entry| entry.memory.as_deref());
    let mut store = Store::open_recent(env)?;
    if !ids().all(|id| store.find(id).is_ok_and(|memory| !store.is_stale(memory))) {
        store = Store::open(env, false)?;
    }
    for (entry, id) in kept.iter().zip(ids()) {
        match store.find(id) {
            Ok(memory) if !memory.is_active() => record.rule_on(&entry.id, ReviewAction::Drop),
            Ok(memory) if !memory.says(&entry.text) => {
                record.rule_on(&entry.id, ReviewAction::Edit(memory.text()));
            }
            // If the keeping was undone, it is the session's own again.
            _ => {}
        }
    }
    Ok(())
}
