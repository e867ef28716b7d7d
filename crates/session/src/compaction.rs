//! Tracks where a session and its subagents stand in a compaction, in any agent.
//!
//! A restore has several pieces, since an agent caps each hook's text. The hooks run at once, and
//! each claims the next piece here. So each piece is given once, however many hooks there are, and
//! a piece that found no hook is given at the next prompt or tool call.

use std::collections::BTreeMap;
use std::ops::Range;

use handoff_base::Timestamp;
use serde::{Deserialize, Serialize};

/// A summary that has taken longer was cancelled or has failed.
const MAX_SUMMARY_SECONDS: u64 = 20 * 60;
/// The hooks of one restore all run within this time.
const MAX_RESTORE_SECONDS: u64 = 60;
/// A subagent that has not been heard of for this long has ended.
const MAX_SUBAGENT_SECONDS: u64 = 86_400;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Compaction {
    phase: Phase,
    /// It entered that phase at this time.
    since: Timestamp,
    /// This says whether the stored restore is the one for this compaction.
    is_prepared: bool,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    subagents: BTreeMap<String, Compaction>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Phase {
    #[default]
    Idle,
    Summarising {
        is_manual: bool,
    },
    /// The context has been replaced, and nothing has been given yet.
    Owed,
    Giving {
        next: usize,
        count: usize,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum Event {
    Began {
        is_manual: bool,
    },
    /// The context has been replaced, and the restore cannot be given yet.
    Deferred,
    /// The context has been replaced. Every hook of the restore reports this.
    Replaced,
    /// The restore has been stored.
    Prepared,
    /// A hook can give up to `most` of the restore's `count` pieces.
    Offered {
        count: usize,
        most: usize,
    },
    /// There was a prompt or a tool call, so the next replacement is another compaction.
    Worked,
}

impl Compaction {
    /// Returns the pieces that the hook is to give, which only `Offered` has.
    pub fn step(&mut self, event: Event, now: Timestamp) -> Range<usize> {
        match (event, self.phase) {
            (Event::Began { is_manual }, _) => self.restart(Phase::Summarising { is_manual }, now),
            (Event::Replaced, _) if self.is_under_way(now) => {}
            (Event::Deferred | Event::Replaced, _) => self.restart(Phase::Owed, now),
            // The pieces of a new text need not begin where those that were given ended.
            (Event::Prepared, Phase::Giving { .. }) if self.is_owing() => {
                self.phase = Phase::Owed;
                self.is_prepared = true;
            }
            (Event::Prepared, _) => self.is_prepared = true,
            (Event::Offered { count, most }, Phase::Summarising { .. } | Phase::Owed) => {
                self.since = now;
                return self.claim(0, count, most);
            }
            (Event::Offered { most, .. }, Phase::Giving { next, count }) => {
                return self.claim(next, count, most);
            }
            (Event::Worked, _) if self.is_all_given() => self.phase = Phase::Idle,
            (Event::Worked, _) | (Event::Offered { .. }, Phase::Idle) => {}
        }
        0..0
    }

    pub fn step_subagent(&mut self, name: &str, event: Event, now: Timestamp) -> Range<usize> {
        let pieces = self.subagents.entry(name.to_owned()).or_default().step(event, now);
        self.subagents.retain(|_, subagent| {
            subagent.phase != Phase::Idle && subagent.is_within(MAX_SUBAGENT_SECONDS, now)
        });
        pieces
    }

    pub fn subagent(&self, name: &str) -> Option<&Self> {
        self.subagents.get(name)
    }

    pub fn forget_subagent(&mut self, name: &str) {
        self.subagents.remove(name);
    }

    /// Returns whether a summary that names nobody is the session's own.
    pub fn awaits_summary(&self, now: Timestamp) -> bool {
        self.is_summarising(now) && !self.subagents.values().any(|it| it.is_summarising(now))
    }

    pub fn is_manual(&self) -> bool {
        self.phase == Phase::Summarising { is_manual: true }
    }

    pub fn is_prepared(&self) -> bool {
        self.is_prepared
    }

    /// Returns whether the context has been replaced, and still lacks a piece of the restore.
    pub fn is_owing(&self) -> bool {
        matches!(self.phase, Phase::Owed | Phase::Giving { .. }) && !self.is_all_given()
    }

    pub fn is_all_given(&self) -> bool {
        matches!(self.phase, Phase::Giving { next, count } if next >= count)
    }

    /// A hook that started later may have stored a time that is a moment ahead.
    pub fn is_within(&self, seconds: u64, now: Timestamp) -> bool {
        now.abs_diff(self.since) < seconds
    }

    fn is_summarising(&self, now: Timestamp) -> bool {
        matches!(self.phase, Phase::Summarising { .. }) && self.is_within(MAX_SUMMARY_SECONDS, now)
    }

    fn is_under_way(&self, now: Timestamp) -> bool {
        match self.phase {
            Phase::Idle => false,
            Phase::Summarising { .. } => self.is_summarising(now),
            Phase::Owed => true,
            Phase::Giving { .. } => self.is_within(MAX_RESTORE_SECONDS, now),
        }
    }

    fn restart(&mut self, phase: Phase, now: Timestamp) {
        self.phase = phase;
        self.since = now;
        self.is_prepared = false;
    }

    fn claim(&mut self, first: usize, count: usize, most: usize) -> Range<usize> {
        let next = first.saturating_add(most).min(count);
        self.phase = Phase::Giving { next, count };
        first..next
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BEGAN: Event = Event::Began { is_manual: false };
    const OFFER: Event = Event::Offered { count: 3, most: 1 };

    /// The pieces that `hooks` restoring hooks give between them.
    fn restore(compaction: &mut Compaction, hooks: usize, now: Timestamp) -> Vec<usize> {
        let hook = |_| {
            compaction.step(Event::Replaced, now);
            compaction.step(OFFER, now)
        };
        (0..hooks).flat_map(hook).collect()
    }

    #[test]
    fn each_piece_is_given_once_however_many_hooks_run() {
        let mut compaction = Compaction::default();
        for now in [0, 1] {
            compaction.step(BEGAN, now);
            compaction.step(Event::Prepared, now);
            assert_eq!(restore(&mut compaction, 20, now), [0, 1, 2]);
            assert!(compaction.is_prepared() && !compaction.is_owing());
        }
    }

    #[test]
    fn pieces_that_found_no_hook_stay_owed_through_later_work() {
        let mut compaction = Compaction::default();
        compaction.step(Event::Deferred, 0);
        assert_eq!(restore(&mut compaction, 1, 90_000), [0]);
        compaction.step(Event::Worked, 90_001);
        assert!(compaction.is_owing());
        assert_eq!(compaction.step(Event::Offered { count: 3, most: usize::MAX }, 90_002), 1..3);
    }

    #[test]
    fn a_compaction_whose_start_was_missed_is_prepared_anew() {
        let mut compaction = Compaction::default();
        for (work, now) in [(Event::Worked, 1), (Event::Worked, 2), (BEGAN, 4_000)] {
            compaction.step(work, 0);
            compaction.step(Event::Prepared, 0);
            assert_eq!(restore(&mut compaction, 4, now), [0, 1, 2]);
            assert!(!compaction.is_prepared());
        }
    }

    #[test]
    fn a_summary_is_not_the_sessions_while_a_subagent_compacts() {
        let mut compaction = Compaction::default();
        compaction.step(BEGAN, 0);
        compaction.step_subagent("a1", BEGAN, 1);
        assert!(!compaction.awaits_summary(2));
        assert_eq!(compaction.step_subagent("a1", OFFER, 2), 0..1);
        assert!(compaction.awaits_summary(2) && !compaction.awaits_summary(3_600));
        assert_eq!(restore(&mut compaction, 3, 3), [0, 1, 2]);
    }
}
