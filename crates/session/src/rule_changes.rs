//! A count that goes up whenever a session may have gained a rule, so that a hook can tell without
//! reading the record. It is the length of a file, which racing writers cannot set back.

use std::path::Path;

use anyhow::Result;
use handoff_base::store;
use handoff_base::store::lines;

use crate::Session;

const FILE: &str = "rule-changes";

/// For after the change is on disk.
pub fn note(session: &Session<'_>) -> Result<()> {
    lines::append(&session.folder.join(FILE), |_| Ok(b"\n".to_vec())).map(drop)
}

pub fn count(folder: &Path) -> u64 {
    store::size(&folder.join(FILE))
}
