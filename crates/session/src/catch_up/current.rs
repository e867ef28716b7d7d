//! Lays what only the hooks have seen over the record, since the transcript lags.

use handoff_base::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Cursors, StoredRecord};
use crate::event::EventSource;
use crate::journal;
use crate::record::Record;

#[derive(Clone, Serialize, Deserialize)]
pub struct LateReply {
    /// This is the number of the message that it answers.
    pub after: u32,
    pub text: String,
    pub at: Timestamp,
}

impl StoredRecord {
    pub fn into_current(self, source: &dyn EventSource) -> Record {
        let mut record = self.record;
        let Cursors { running, latest_call, late_reply, passed, ahead, .. } = self.cursors;
        let is_running =
            |entry: &&journal::Entry| running.iter().any(|call| call.id == entry.call.id);
        let end_turn = |record: &mut Record| {
            if let Some(LateReply { after, text, at }) = &late_reply
                && record.conversation.latest_number() == *after
                && !record.conversation.has_ended_turn()
            {
                record.note_reply(text.clone(), *at);
            }
        };
        for entry in passed.iter().filter(is_running).chain(&ahead) {
            if entry.prompt().is_some() {
                end_turn(&mut record);
            }
            record.note_entry(entry, source);
        }
        end_turn(&mut record);
        // After a crash, this call is what the session was doing.
        if let Some((id, at)) = latest_call
            && let Some(call) = running.iter().find(|call| call.id == id)
            && ahead.is_empty()
            && late_reply.is_none()
            && passed.iter().all(|entry| entry.call.id != call.id)
        {
            record.note_running(call, source.kind_of(&call.tool), at);
        }
        record
    }
}
