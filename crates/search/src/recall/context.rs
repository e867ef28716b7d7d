//! Says what a session need not be given: what its model has already, and what no longer holds.

use anyhow::Result;
use handoff_base::store;
use handoff_base::text::terms::Terms;
use handoff_memory::store::Store;
use handoff_memory::store::deleted::Trace;

use super::{MIN_SCORE_SHARE, Recall};
use crate::index::Origin;
use crate::index::key::Part;
use crate::passage::{self, Role};
use crate::ranking::Scored;

/// A text says what another does if it has this percentage of that one's terms.
const SAME_PERCENT: usize = 70;

impl Recall<'_> {
    pub(super) fn is_in_context(&self, origin: &Origin, scored: &Scored) -> bool {
        if scored.passage.role == Role::Memory {
            return self.session.state.news.has_all_memories;
        }
        origin.name == self.session.id
            && scored.key.part() == Part::Text
            && origin.progress.compacted_after.is_none_or(|after| scored.passage.number > after)
    }

    /// Returns whether the last summary, the restore or an earlier recall has said `text`.
    pub(super) fn is_known(&self, text: &str, log: &str) -> Result<bool> {
        let mut context =
            store::read_text_lossy(&self.session.prepared_restore())?.unwrap_or_default();
        if let Some(own) = self.index.origin_named(&self.session.id)? {
            let all = own.keys(Part::Summaries);
            let latest = format!(
                "number = (select max(number) from passages where key >= {} and key < {})",
                all.start.0, all.end.0
            );
            context
                .extend(self.index.passages_where(&latest, all)?.into_iter().map(|it| it.1.text));
        }
        let terms = Terms::of(text);
        let hashes = term_hashes(text);
        let is_logged = |line: &str| {
            let shared = hashes.split(' ').filter(|hash| line.contains(hash)).count();
            shared * 100 >= terms.len() * SAME_PERCENT
        };
        let mut pieces = Vec::from_iter(passage::pieces(&context));
        pieces.resize(pieces.len().max(3), "");
        let says_it = |near: &[&str]| terms.is_covered_by(&Terms::of(&near.concat()), SAME_PERCENT);
        Ok(log.lines().any(is_logged) || pieces.windows(3).any(says_it))
    }

    /// Returns whether `text` says what a closed memory, or a closed note of its session, said.
    pub(super) fn is_closed(&self, origin: &Origin, text: &str) -> Result<bool> {
        if !origin.is_session() {
            return Ok(false);
        }
        let terms = Terms::of(text);
        let says = |closed: &str| {
            let closed = Terms::of(closed);
            !closed.is_empty() && closed.is_covered_by(&terms, SAME_PERCENT - 10)
        };
        let is_closed_note = format!("role = {}", Role::ClosedNote as u8);
        let notes = self.index.passages_where(&is_closed_note, origin.keys(Part::Notes))?;
        let closed = self.closed_memories()?;
        // A hook has no time to blank what quotes a memory whose file was just deleted.
        if Trace::all(self.session.env).iter().any(|trace| trace.may_concern(&origin.name, text)) {
            return Ok(true);
        }
        Ok(notes.iter().map(|(_, note)| &note.text).chain(closed).any(|closed| says(closed)))
    }

    fn closed_memories(&self) -> Result<&[String]> {
        if let Some(closed) = self.closed.get() {
            return Ok(closed);
        }
        let store = Store::open_unchecked(self.session.env)?;
        let closed =
            store.memories().iter().filter(|it| !it.is_active() && it.applies_to(&self.project));
        Ok(self.closed.get_or_init(|| closed.map(|memory| memory.content.clone()).collect()))
    }

    /// Returns whether the conversation in the context is about the same thing as `best` are.
    pub(super) fn is_in_hand(&self, best: &[Scored]) -> Result<bool> {
        let Some(own) = self.index.origin_named(&self.session.id)? else { return Ok(false) };
        let min_score = best.first().map_or(0.0, |top| top.score * MIN_SCORE_SHARE);
        Ok(best.iter().any(|it| {
            it.key.origin() == own.id && it.score >= min_score && self.is_in_context(&own, it)
        }))
    }
}

/// Returns hashes of the terms, so that the session's log holds no text of another session.
pub(super) fn term_hashes(text: &str) -> String {
    Vec::from_iter(Terms::of(text).iter().map(|term| format!("{:08x}", term as u32))).join(" ")
}
