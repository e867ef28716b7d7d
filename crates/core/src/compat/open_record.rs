//! A session's record for callers that take it as format version 1: whole, with nothing sealed.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use anyhow::Result;

use super::version_1::Record;
use crate::Environment;
use crate::internal::host;
use crate::internal::session::record::written::Place;
use crate::internal::session::{self as current, Session};
use crate::store::problems;

/// A session's record, locked for as long as this lives.
#[deprecated(note = "it loads all that is sealed, so its cost grows with the session")]
pub struct OpenRecord {
    env: Environment,
    folder: PathBuf,
    /// `save` and `place` take a shared reference, and must first write `lent` back.
    open: Box<Mutex<current::OpenRecord>>,
    /// What `record_mut` gave out.
    lent: Option<Record>,
}

impl OpenRecord {
    pub fn load(session: &Session<'_>, deadline: Instant) -> Result<Self> {
        let open = current::OpenRecord::load(session, host::of(session), deadline)?;
        let open = Box::new(Mutex::new(open));
        Ok(Self { env: session.env.clone(), folder: session.folder.clone(), open, lent: None })
    }

    pub fn peek(session: &Session<'_>, deadline: Instant) -> Result<Record> {
        let mut record = host::peek_record(session, deadline)?;
        record.unseal(&session.folder)?;
        Ok(Record::of(record))
    }

    pub fn catch_up(&mut self, session: &Session<'_>, deadline: Instant) {
        self.current().catch_up(session, deadline);
        self.lent = None;
    }

    pub fn is_locked(&self) -> bool {
        self.current().is_locked()
    }

    pub fn record_mut(&mut self) -> &mut Record {
        let open = self.open.get_mut().unwrap_or_else(PoisonError::into_inner);
        self.lent.get_or_insert_with(|| {
            problems::or_log(&self.env, open.record_mut().unseal(&self.folder));
            Record::of(open.record_mut().clone())
        })
    }

    pub fn save(&self, session: &Session<'_>) -> Result<()> {
        self.current().save(session)
    }

    pub fn save_or_fail(&self, session: &Session<'_>) -> Result<()> {
        self.current().save_or_fail(session)
    }

    pub fn take_current(&mut self) -> Record {
        let mut record = self.current().take_current();
        self.lent = None;
        problems::or_log(&self.env, record.unseal(&self.folder));
        Record::of(record)
    }

    pub fn place(&self) -> Place {
        self.current().place()
    }

    /// With whatever the caller has changed.
    fn current(&self) -> MutexGuard<'_, current::OpenRecord> {
        let mut open = self.open.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(lent) = self.lent.clone() {
            let record = open.record_mut();
            problems::or_log(&self.env, record.unseal(&self.folder));
            lent.write_into(record);
            record.needs_spare = true;
        }
        open
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use serde_json::json;

    use super::*;
    use crate::compat::session::record::Source;

    #[test]
    fn a_sealed_record_is_lent_whole_and_a_change_to_it_loses_no_reply() {
        let folder = tempfile::tempdir().unwrap();
        let env = Environment::new(folder.path().into(), [], 0);
        let transcript = folder.path().join("transcript.jsonl");
        let exchange = |number: usize| {
            let said =
                json!({ "type": "user", "message": { "content": format!("Step {number}") } });
            let reply =
                json!({ "type": "assistant", "message": { "content": "Done. ".repeat(200) } });
            format!("{said}\n{reply}\n")
        };
        std::fs::write(&transcript, (0..300).map(exchange).collect::<String>()).unwrap();
        let session = Session::imported(&env, "s", folder.path(), &transcript).unwrap();
        let deadline = Instant::now() + Duration::from_secs(600);

        let mut open = OpenRecord::load(&session, deadline).unwrap();
        open.catch_up(&session, deadline);
        assert_eq!(open.record_mut().conversation.messages.len(), 300);
        open.record_mut().file_summary("DECISION: Use tabs".to_owned(), 0, Source::Hook);
        open.save_or_fail(&session).unwrap();
        open.save(&session).unwrap();
        drop(open);

        let released = OpenRecord::peek(&session, deadline).unwrap();
        assert_eq!((released.conversation.history().count(), released.summaries.len()), (300, 1));
        let mut record = host::peek_record(&session, deadline).unwrap();
        assert!(record.sealed.count() > 1);
        record.unseal(&session.folder).unwrap();
        assert!(record.conversation.exchanges.iter().all(|exchange| exchange.steps.len() == 1));
    }
}
