//! Names what can become of an item at a compaction, and counts the outcomes.

use std::collections::HashMap;

use handoff_base::text::Language;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, PartialEq)]
pub enum ItemKind {
    Message,
    File,
    Task,
}

impl ItemKind {
    pub const ALL: [Self; 3] = [Self::Message, Self::File, Self::Task];

    pub fn name(self, language: Language) -> &'static str {
        match self {
            Self::Message => language.pick("message", "消息"),
            Self::File => language.pick("file", "文件"),
            Self::Task => language.pick("task", "任务"),
        }
    }
}

/// The outcomes are ordered from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ItemOutcome {
    /// All of it is in the summary, or in what the agent carried over itself.
    Kept,
    /// The restore has all that those lack.
    Restored,
    /// The restore has some of what they lack.
    PartlyRestored,
    /// They have some of it, and the restore adds nothing.
    PartlyKept,
    LeftOut,
}

/// A tally counts the items that had each outcome.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally([usize; 5]);

/// Each item of a session counts once, by its worst outcome, however many compactions it met.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Totals {
    pub all: Tally,
    /// This covers the compactions that were followed by a restore.
    pub injected: Tally,
    /// This covers the others, whose restore is only worked out.
    pub worked_out: Tally,
}

/// This holds each item's worst outcome without a real restore, and with one.
#[derive(Default)]
pub(super) struct WorstOutcomes(HashMap<u64, [Option<ItemOutcome>; 2]>);

impl ItemOutcome {
    pub const ALL: [Self; 5] =
        [Self::Kept, Self::Restored, Self::PartlyRestored, Self::PartlyKept, Self::LeftOut];

    pub fn name(self) -> &'static str {
        ["kept", "restored", "partly_restored", "partly_kept", "left_out"][self as usize]
    }
}

impl Tally {
    pub fn of(self, outcome: ItemOutcome) -> usize {
        self.0[outcome as usize]
    }

    pub fn all(self) -> usize {
        self.0.iter().sum()
    }

    /// Counts the items that were dropped wholly or in part.
    pub fn dropped(self) -> usize {
        self.all() - self.of(ItemOutcome::Kept)
    }

    /// Counts the items of which the restore has nothing that was dropped.
    pub fn not_restored(self) -> usize {
        self.of(ItemOutcome::PartlyKept) + self.of(ItemOutcome::LeftOut)
    }

    pub fn plus(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] + other.0[index]))
    }

    pub(super) fn count(&mut self, outcome: ItemOutcome) {
        self.0[outcome as usize] += 1;
    }
}

impl FromIterator<ItemOutcome> for Tally {
    fn from_iter<I: IntoIterator<Item = ItemOutcome>>(outcomes: I) -> Self {
        let mut tally = Self::default();
        outcomes.into_iter().for_each(|outcome| tally.count(outcome));
        tally
    }
}

impl Totals {
    pub fn plus(self, other: Self) -> Self {
        Self {
            all: self.all.plus(other.all),
            injected: self.injected.plus(other.injected),
            worked_out: self.worked_out.plus(other.worked_out),
        }
    }
}

impl WorstOutcomes {
    pub fn note(&mut self, item: u64, outcome: ItemOutcome, is_injected: bool) {
        let worst = &mut self.0.entry(item).or_default()[usize::from(is_injected)];
        *worst = (*worst).max(Some(outcome));
    }

    pub fn totals(&self) -> Totals {
        let items = || self.0.values().copied();
        Totals {
            all: items().filter_map(|[worked_out, injected]| worked_out.max(injected)).collect(),
            injected: items().filter_map(|[_, injected]| injected).collect(),
            worked_out: items().filter_map(|[worked_out, _]| worked_out).collect(),
        }
    }
}
