//! Gives a forked session what its parent knew.
//!
//! A fork's transcript opens with a copy of its parent's lines, often only those since the last
//! compaction. Nothing names the parent, but the lines keep their ids. So the fork's base is the
//! parent's record as it was before the first of those lines, and from there the two share nothing.

use std::collections::HashSet;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use handoff_base::store::problems;
use handoff_base::{Timestamp, store, text};

use super::rebuild::{Base, PlacedAmendment};
use super::{OpenRecord, Scan, StoredRecord, Transcript, file, seen_path};
use crate::Session;
use crate::event::Parent;
use crate::list::{Scope, list};
use crate::seen::Seen;

/// A running session may not have read its own latest lines yet, so its ids do not tell. This many
/// of the latest sessions are brought up to date before they are asked.
const RECENT_SESSIONS: usize = 8;
/// This limits finding and reading the parent. It is less than any hook that does so is given.
const PARENT_TIMEOUT: Duration = Duration::from_secs(2);

/// This is a session that has the fork's first line.
struct Relative<'a, 's> {
    session: Session<'a>,
    open: OpenRecord<'s>,
    /// These are its positions of the lines that the two share, in the fork's order.
    shared: Vec<u64>,
}

impl Session<'_> {
    /// Notes that it begins with a copy of another session's conversation.
    ///
    /// Its transcript does not show which until its first turn is over. Its model can repeat a
    /// secret before that, so it hides what any of the project's latest sessions hides.
    pub fn mark_as_fork(&mut self) -> Result<()> {
        let env = self.env;
        let others = list(env, &self.state.project, Scope::Folder);
        let others = others.iter().filter(|other| other.id != self.id).take(RECENT_SESSIONS);
        for other in others.filter_map(|other| other.open(env)) {
            problems::or_log(env, self.hide_as(&other));
        }
        self.try_change(|state| state.forked_at = Some(env.now))
    }
}

impl<'s> OpenRecord<'s> {
    /// If the session is a fork, makes its record that of its parent before the lines that they
    /// share, and returns true.
    pub(super) fn go_back_to_parent(
        &mut self,
        session: &Session<'_>,
        transcript: &Transcript<'_>,
    ) -> bool {
        let StoredRecord { record, cursors } = &self.stored;
        let is_fork = record.lacks_beginning || session.state.forked_at.is_some();
        if !self.is_locked() || !cursors.branches.has_begun() || !is_fork {
            return false;
        }
        self.has_read_copy = true;
        let adopt = || -> Result<Option<Base>> {
            let own = self.base(session)?.amendments;
            let Some(mut base) = self.base_from_parent(session, transcript.path)? else {
                return Ok(None);
            };
            base.amendments.extend(own);
            base.save(&session.folder).map(|()| Some(base))
        };
        let Some(base) = problems::or_log(session.env, adopt()).flatten() else { return false };
        self.replace(base.into_stored());
        self.saved_files = 0;
        true
    }

    /// Returns the base for a session whose transcript has just been read for the first time. It is
    /// `None` if the parent is not known here.
    fn base_from_parent(&self, session: &Session<'_>, transcript: &Path) -> Result<Option<Base>> {
        let deadline = Instant::now() + PARENT_TIMEOUT;
        let ids = self.linked_ids(transcript)?;
        let Some(parent) = self.closest_relative(session, &ids, deadline)? else { return Ok(None) };
        session.hide_as(&parent.session)?;
        session.inherit_task(parent.session.state.task.as_deref());
        let positions = || parent.shared.iter().copied();
        let last = positions().max().unwrap_or_default();
        let Base { stored, amendments } =
            self.base_before_fork(&parent, last, session, deadline)?;
        let start = stored.cursors.seen.count;

        // The copy leaves out what was rewound, so a position there is found by counting again.
        let copied_before =
            |position: u64| positions().filter(move |it| (start..position).contains(it));
        let next_turn = parent.open.stored.cursors.branches.turn_after(last).unwrap_or(u64::MAX);
        let forked_at = session.state.forked_at.unwrap_or(Timestamp::MAX);
        let amendments = amendments
            .into_iter()
            .filter(|placed| placed.at <= forked_at)
            .filter(|placed| !placed.amendment.is_rewindable() || placed.position <= next_turn)
            .map(|it| PlacedAmendment {
                position: start + copied_before(it.position).count() as u64,
                ..it
            })
            .collect();
        Ok(Some(Base { stored, amendments }))
    }

    /// Returns the ids of a transcript's lines, less those that are no part of the conversation.
    fn linked_ids(&self, transcript: &Path) -> Result<Vec<u64>> {
        let mut ids = Vec::new();
        let mut known = HashSet::new();
        let read = self.source.read(transcript, 0..store::size(transcript), &mut |block| {
            let linked = block.entries.iter().filter(|it| it.parent != Parent::Unknown);
            let hashes = linked.filter_map(|entry| entry.id.as_ref()).map(text::fingerprint);
            ids.extend(hashes.filter(|id| known.insert(*id)));
            true
        });
        read.context("cannot read the transcript")?;
        Ok(ids)
    }

    /// Returns the session that shares most lines. A sibling fork may share as many.
    fn closest_relative<'a>(
        &self,
        fork: &Session<'a>,
        ids: &[u64],
        deadline: Instant,
    ) -> Result<Option<Relative<'a, 's>>> {
        let Some(first) = ids.first() else { return Ok(None) };
        let others = list(fork.env, &fork.state.project, Scope::Everywhere);
        let others = others.iter().filter(|other| other.id != fork.id);
        let sessions = crate::list::folder(fork.env);
        let candidates = others.enumerate().filter(|(rank, other)| {
            *rank < RECENT_SESSIONS
                || Seen::file_has(&sessions.join(&other.id).join(super::SEEN_FILE), *first)
        });
        let relatives = candidates.filter_map(|(_, info)| {
            let session = info.open(fork.env)?;
            let mut open = Self::with_lock(&session, self.source, None).ok()?;
            let mut scan = open.scan(&session);
            if let Some(transcript) = open.open_transcript(&session).ok()? {
                // A fault in another session's transcript is for its own hooks to report.
                _ = open.read(&session, &transcript, &mut scan, deadline);
            }
            scan.seen.position(*first)?;
            let shared = ids.iter().filter_map(|id| scan.seen.position(*id)).collect();
            Some(Relative { session, open, shared })
        });
        Ok(relatives.max_by_key(|it| (it.shared.len(), !it.open.stored.cursors.has_base)))
    }

    /// Returns the parent's record before the shared lines, and the amendments that came later.
    /// What it rewound after the `last` of those lines is still part of the fork.
    fn base_before_fork(
        &self,
        parent: &Relative<'_, '_>,
        last: u64,
        fork: &Session<'_>,
        deadline: Instant,
    ) -> Result<Base> {
        let session = &parent.session;
        let first = parent.shared[0];
        let mut stored = parent.open.base(session)?.start_over(&parent.open.stored, last);
        let seen = Seen::new(seen_path(session), stored.cursors.seen);
        let mut scan = Scan::new(self.source, seen, session.env.now, &stored.cursors);
        stored.take_journal(session, &mut scan);
        if let Some(path) = &session.state.transcript {
            let unread = stored.cursors.transcript_offset..store::size(path);
            let read = self.source.read(path, unread, &mut |block| {
                for entry in block.entries {
                    if scan.seen.count() < first {
                        stored.take(entry, &mut scan);
                    }
                }
                scan.unlogged.clear();
                scan.seen.count() < first && Instant::now() < deadline
            });
            problems::or_log(session.env, read.context("cannot read the parent's transcript"));
        }
        ensure!(scan.seen.count() >= first, "cannot read all of session {} in time", session.id);
        let amendments = std::mem::take(&mut stored.cursors.owed).into();
        stored.cursors = stored.cursors.for_fork(scan.seen.save_as(&seen_path(fork))?);
        // A fork has files of its own, so that either session can be purged without the other.
        let sealed = &stored.record.sealed;
        for number in 1..=sealed.count() {
            file::copy(&sealed.path(&session.folder, number), &sealed.path(&fork.folder, number))?;
        }
        Ok(Base { stored, amendments })
    }
}
