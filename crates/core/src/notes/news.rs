//! Telling the model, at the next prompt, what the user has changed by a command.

use anyhow::Result;
use handoff_agents::hook_input::Response;
use handoff_base::project::Project;
use handoff_memory::changes;
use handoff_memory::store::{Care, Store};
use handoff_session::record::review::Entry;

use crate::hook::Call;
use crate::notes::news_text;
use crate::sessions;

/// What was changed before a session's first prompt is in its brief.
pub(crate) fn begin_listening(call: &mut Call<'_>) {
    let end = changes::end(call.session.env);
    call.session.change(|state| state.news.listen_from(end));
}

pub(crate) fn tell(call: &mut Call<'_>) -> Result<Response> {
    let env = call.session.env;
    let end = changes::end(env);
    let (ids, log) = call.session.change(|state| state.news.take(end));
    let mut entries: Vec<Entry> = Vec::new();
    if !ids.is_empty() {
        let record = sessions::read(&call.session, call.deadline)?;
        entries.extend(record.entries().filter(|entry| ids.contains(&entry.id)));
    }
    let mut changed = changes::unknown_to(env, &call.session.id, log)?;
    changed.retain(|id| entries.iter().all(|entry| entry.memory.as_ref() != Some(id)));
    let (mut memories, mut deleted) = (Vec::new(), Vec::new());
    if !changed.is_empty() {
        let store = Store::open_with(env, false, Care::Quick)?;
        let project = Project::at(&call.session.state.project);
        for id in changed {
            match store.find(&id) {
                Ok(memory) if memory.applies_to(&project) => memories.push(memory.clone()),
                Ok(_) => {}
                Err(_) => deleted.push(id),
            }
        }
        store.abandon();
    }
    Ok(Response::tell_model(news_text::text(
        &entries,
        &memories,
        &deleted,
        call.config.language(env),
    )))
}
