//! Gives a saved state's rules and decisions to the session that goes on from it. Text that was
//! only injected would be gone at that session's first compaction.

use std::time::Instant;

use anyhow::Result;
use handoff_base::config::Config;
use handoff_session::Session;
use handoff_session::record::{Inheritance, Record, Resumed};

use crate::handover::saved::{Content, Document, SavedState, shown_record};
use crate::sessions::{self, Update};

pub fn take_over(
    saved: &SavedState<'_>,
    next_step: Option<&str>,
    config: &Config,
    current: Option<&Session<'_>>,
    deadline: Instant,
) -> Result<()> {
    // A session that was killed or only read has no Layer 2 yet, and the text points there.
    if let Content::Session(session, _) = &saved.content
        && config.is_on_in(&session.state.project)
    {
        // What git shows now need not be its work, and a second resume must still see the changes.
        Update::until(deadline).with_layers(config).run(&mut session.clone())?;
    }
    let Some(current) = current else { return Ok(()) };
    let Inheritance { source, earlier, .. } = inheritance(saved, None, deadline)?;
    if current.state.layers.full() == source.path {
        return Ok(());
    }
    current.inherit_task(saved.task());
    let mut how = Update::until(deadline).required();
    // At a session's very start there is no transcript yet, which is no fault.
    if !current.state.transcript.as_ref().is_some_and(|transcript| transcript.exists()) {
        how = how.without_catching_up();
    }
    let inherited = sessions::update(&mut current.clone(), how, |open| {
        open.record_mut().inherit(source, next_step, earlier.as_ref());
        Ok(())
    });
    inherited.map(drop)
}

pub fn inheritance(
    saved: &SavedState<'_>,
    next_step: Option<String>,
    deadline: Instant,
) -> Result<Inheritance> {
    let earlier = match &saved.content {
        Content::Transcript(_, record) => Some(Record::clone(record)),
        _ => saved.session().map(|session| shown_record(session, deadline)).transpose()?,
    };
    let path = match &saved.content {
        Content::Document(Document { path, .. }, _) | Content::Log(path, _) => path.clone(),
        Content::Session(session, _) => session.state.layers.full(),
        Content::Transcript(listed, _) => listed.transcript.clone(),
    };
    let earlier = if earlier.is_some() && saved.is_from_repository() { None } else { earlier };
    Ok(Inheritance { source: Resumed { path, title: saved.title() }, next_step, earlier })
}
