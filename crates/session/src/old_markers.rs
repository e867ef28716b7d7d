//! Releases before 0.3.0 kept some of a session's state in small files of their own. This takes them
//! into the state.

use std::fs;
use std::path::Path;

use anyhow::Result;
use handoff_base::store;

use crate::compaction::Event;
use crate::state::LastImport;
use crate::{Ending, Session, State};

const MAIN_CHECKOUT: &str = "main-checkout";
const FORKED: &str = "forked";
const SCHEDULED: &str = "scheduled";
const RULE_CHANGES: &str = "rule-changes";
const READ_AS_OF: &str = "read-as-of";
/// Before 0.3.0, this file said that Codex was owed a restore.
const OWED: &str = "owed-cbf29ce484222325";
/// Nothing in these is needed any more.
const SPENT_PREFIXES: [&str; 4] = ["compacted-by-hand", "compacting-", "restore-owed", "owed-"];

/// The files stay for now. A session that is still open may run an earlier release's hooks, which
/// need them and drop from the state the fields that they do not know.
pub(crate) fn take_in(state: &mut State, folder: &Path) {
    if std::mem::replace(&mut state.has_taken_in_markers, true) {
        return;
    }
    let text = |name: &str| store::read_text_lossy(&folder.join(name)).ok().flatten();
    state.rule_changes = store::size(&folder.join(RULE_CHANGES));
    state.main_checkout = text(MAIN_CHECKOUT).map(Into::into);
    state.forked_at = text(FORKED).and_then(|time| time.parse().ok());
    let hashes = text(SCHEDULED).unwrap_or_default();
    state.scheduled =
        hashes.lines().filter_map(|hash| u64::from_str_radix(hash, 16).ok()).collect();
    let import = text(READ_AS_OF).zip(store::modified(&folder.join(READ_AS_OF)));
    state.last_import = import.map(|(stamp, at)| LastImport { stamp, at });
    if let Some(at) = store::modified(&folder.join(OWED)) {
        state.compacting.step(Event::Deferred, at);
    }
}

impl Session<'_> {
    /// Stores what the files said and removes them, unless the session may still be running.
    pub fn remove_old_markers(&mut self) -> Result<()> {
        let is_marker = |name: &str| {
            [MAIN_CHECKOUT, FORKED, SCHEDULED, RULE_CHANGES, READ_AS_OF].contains(&name)
                || SPENT_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        };
        let mut markers: Vec<_> =
            fs::read_dir(&self.folder).into_iter().flatten().flatten().collect();
        markers.retain(|file| is_marker(&file.file_name().to_string_lossy()));
        if markers.is_empty() || !(self.state.is_closed || self.ending() == Ending::Killed) {
            return Ok(());
        }
        self.keeping_times(|session| {
            session.store_change(|_| ())?;
            session.save_spare_state()
        })?;
        markers.iter().try_for_each(|file| store::remove(&file.path()))
    }
}

#[cfg(test)]
mod tests {
    use handoff_base::{Environment, text};

    use super::*;

    #[test]
    fn each_marker_is_taken_in_once_and_its_file_goes_when_the_session_is_over() {
        let home = tempfile::tempdir().unwrap();
        let env = Environment::new(home.path().to_owned(), [], 0);
        let folder = crate::list::folder(&env).join("old");
        fs::create_dir_all(&folder).unwrap();
        let hash = format!("{:016x}\n", text::fingerprint("Check the build"));
        for (name, content) in [
            ("state.json", r#"{"version":1,"data":{"project":"/gone"}}"#),
            (MAIN_CHECKOUT, "/main"),
            (FORKED, "17"),
            (SCHEDULED, &hash),
            (READ_AS_OF, "5 6 0"),
            (OWED, ""),
            (RULE_CHANGES, "\n"),
        ] {
            fs::write(folder.join(name), content).unwrap();
        }
        let find = || Session::find(&env, "old").unwrap().unwrap();
        assert_eq!(find().state.forked_at, Some(17));
        assert_eq!(find().state.rule_changes, 1);
        assert!(find().state.compacting.is_owing());

        find().change(|state| state.forked_at = None);
        find().remove_old_markers().unwrap();
        assert!(folder.join(FORKED).exists(), "an earlier release's hooks may still need it");

        find().change(|state| state.is_closed = true);
        let used = find().last_used();
        find().remove_old_markers().unwrap();
        let mut left: Vec<_> =
            fs::read_dir(&folder).unwrap().map(|file| file.unwrap().file_name()).collect();
        left.sort();
        assert_eq!(left, ["state.json", "state.lock", "state.spare.json"]);
        let session = find();
        assert_eq!(session.last_used(), used);
        assert_eq!(session.state.forked_at, None);
        assert_eq!(session.location().existing_project(), Path::new("/main"));
        assert!(session.state.is_scheduled("Check the build"));
        assert_eq!(session.state.last_import.unwrap().stamp, "5 6 0");
    }
}
