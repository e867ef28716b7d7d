//! This is the way in to sessions: `list` chooses them, `read` returns a record, and `update` changes one.
//!
//! `history` adds the sessions that only their agents have, and `listing` is `handoff sessions`.

pub mod history;
pub mod listing;
mod update;
pub mod wording;

use std::time::Instant;

use anyhow::Result;
use handoff_base::store::problems;
use handoff_session::Session;
pub use handoff_session::list::{Scope, SessionInfo, list};
use handoff_session::record::Record;
pub use update::{Update, Updated, update};

use crate::notes::kept;

/// Returns the record as of now. It has caught up with the transcript until `deadline`, and each
/// kept note has the words of its memory. Nothing is written, and no lock is waited for.
pub fn read(session: &Session<'_>, deadline: Instant) -> Result<Record> {
    let mut record = handoff_agents::peek_record(session, deadline)?;
    lay_over(session, &mut record, deadline);
    Ok(record)
}

/// Returns the session whose teammate this one is.
pub(crate) fn leader_of<'a>(session: &Session<'a>) -> Option<Session<'a>> {
    Session::find(session.env, session.state.leader.as_ref()?).ok()?
}

/// Adds what is stored elsewhere, and may change there, to a record that is not saved afterwards.
fn lay_over(session: &Session<'_>, record: &mut Record, deadline: Instant) {
    let of_leader = leader_of(session).map(|it| handoff_agents::peek_record(&it, deadline));
    if let Some(Some(leader)) = problems::or_log(session.env, of_leader.transpose()) {
        record.inherit_rules(&leader.conversation.rules);
    }
    problems::or_log(session.env, kept::follow_memories(session.env, record));
}
