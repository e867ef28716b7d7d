//! Fits the conversation of a saved state into the room that the rest of a resume leaves.

use handoff_base::store::problems;
use handoff_base::text;
use handoff_session::Session;
use handoff_session::describe::Describer;
use handoff_session::record::Record;

use super::BUDGET;
use crate::compaction::conversation::{History, Reader};

/// With less room, the conversation would be little but its frame.
const MIN_ROOM: usize = 800;

/// Whoever receives a resume takes no longer text than this.
#[derive(Clone, Copy)]
pub struct OutputLimit {
    pub units: usize,
    pub bytes: usize,
}

impl OutputLimit {
    pub const HOOK: Self = Self { units: BUDGET.units, bytes: usize::MAX };
    /// Claude Code cuts a command's output at 30,000 characters, and Codex at about 40,000 bytes.
    pub const COMMAND: Self = Self { units: 28_000, bytes: 36_000 };

    /// Returns what is left after `text` and an empty line.
    pub(crate) fn after(self, text: &str) -> Self {
        Self {
            units: self.units.saturating_sub(text::units(text) + 2),
            bytes: self.bytes.saturating_sub(text.len() + 2),
        }
    }
}

/// Returns the conversation, or an empty text if there is no room for it.
pub(super) fn within(
    record: &Record,
    session: Option<&Session<'_>>,
    describer: Describer<'_>,
    room: OutputLimit,
) -> String {
    if room.units.min(room.bytes) < MIN_ROOM {
        return String::new();
    }
    let sealed = session.and_then(|it| problems::or_log(it.env, record.latest_sealed(&it.folder)));
    let sealed = sealed.unwrap_or_default();
    let reader = session.map(Reader::after).unwrap_or_default();
    let history = History::new(record, &sealed, describer, &reader, &[]);
    // How many bytes a unit takes depends on what is chosen, so it has to be tried.
    let mut bytes = room.bytes.min(3 * room.units);
    loop {
        let text = history.in_one(bytes);
        match text::units(&text) {
            units if units <= room.units => return text,
            units => bytes = text.len() * room.units / units,
        }
    }
}
