//! Tells a duty what a session has done, from the end of its Layer 3.
//!
//! That log has every call as it ends, a subagent's too. It is read backwards, and only as far as
//! some check asks.

use std::cell::RefCell;
use std::ops::ControlFlow;

use handoff_agents::Host;
use handoff_base::store::{json, lines};
use handoff_base::text::CUT_MARK;
use handoff_rules::check::{Attempt, Deed, FileChange, FileEdit, Intent, Past, Site};
use handoff_session::Session;
use handoff_session::call::{CallKind, ToolCall};
use handoff_session::journal::Entry;

/// This is about a thousand calls. A duty that is not settled within them counts as done.
const MAX_BYTES: u64 = 1 << 20;
const CHUNK_BYTES: u64 = 16 << 10;

pub struct LoggedPast<'a> {
    session: Option<&'a Session<'a>>,
    site: &'a Site,
    progress: RefCell<Progress>,
}

#[derive(Default)]
struct Progress {
    /// The latest comes first.
    deeds: Vec<Deed>,
    /// These lines have been read from the file but not decoded. The latest comes last.
    lines: Vec<Vec<u8>>,
    /// The file has been read back to this offset.
    start: Option<u64>,
    is_done: bool,
}

impl<'a> LoggedPast<'a> {
    pub fn new(session: Option<&'a Session<'a>>, site: &'a Site) -> Self {
        Self { session, site, progress: RefCell::default() }
    }

    /// Decodes one more line, and returns `None` at the start of the log.
    fn read_on(&self, progress: &mut Progress) -> Option<()> {
        let session = self.session?;
        if progress.lines.is_empty() {
            let (file, length) = lines::open(&session.state.layers.journal()).ok()??;
            let end = progress.start.unwrap_or(length);
            if end > 0 && length.saturating_sub(end) > MAX_BYTES {
                progress.deeds.push(Deed::Gap);
                return None;
            }
            let mut reader = lines::Backward::new(&file, 0..end).ok()?;
            let last = reader.next_line().ok()??;
            while last.end - reader.end < CHUNK_BYTES && reader.next_line().ok()?.is_some() {}
            let bytes = lines::read_range(&file, reader.end..last.end).ok()?;
            progress.lines =
                bytes.split_inclusive(|byte| *byte == b'\n').map(<[u8]>::to_vec).collect();
            progress.start = Some(reader.end);
        }
        // A line that a crash tore is skipped.
        let Ok(entry) = json::decode::<Entry>(&progress.lines.pop()?) else { return Some(()) };
        if entry.prompt().is_some() {
            progress.deeds.push(Deed::Prompt);
        } else if let Some(intent) = intent_of(&entry.call, handoff_agents::of(session)) {
            let deeds = Attempt::new(&intent, self.site).deeds(entry.call.error.as_deref());
            progress.deeds.extend(deeds.into_iter().rev());
        }
        Some(())
    }
}

impl Past for LoggedPast<'_> {
    fn walk(&self, visit: &mut dyn FnMut(&Deed) -> ControlFlow<()>) {
        let progress = &mut *self.progress.borrow_mut();
        for index in 0.. {
            while index >= progress.deeds.len() && !progress.is_done {
                progress.is_done = self.read_on(progress).is_none();
            }
            if progress.deeds.get(index).is_none_or(|deed| visit(deed).is_break()) {
                return;
            }
        }
    }
}

/// Returns what a call did, as far as the record has kept that. A call that was refused did nothing.
pub(crate) fn intent_of(call: &ToolCall, host: &dyn Host) -> Option<Intent> {
    if call.is_unfinished() && call.error.is_some() {
        return None;
    }
    match host.kind_of(&call.tool) {
        CallKind::Shell => Some(Intent::Command(call.command().to_owned())),
        CallKind::Read => Some(Intent::Read(call.input.clone())),
        CallKind::Edit => {
            let diff = call.output.lines().filter(|line| !line.contains(CUT_MARK));
            Some(Intent::Edits(vec![FileEdit::of_diff(FileChange::Write, &call.input, diff)]))
        }
        _ => None,
    }
}
