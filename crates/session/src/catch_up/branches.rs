//! Finds which lines of a transcript the user has rewound.
//!
//! Abandoned lines stay in the file, and nothing marks them: a later line only names an early one
//! as its parent. Parallel calls and retries do that too, so a branch counts as a rewind only where
//! a new turn or a compaction passes over something that was said.
//!
//! A position is the number of lines that were read before, as `Seen` counts them.

use std::collections::VecDeque;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::cursors::push_bounded;
use crate::event::Parent;
use crate::seen::Seen;

/// Further back than this, a rewind is still seen, since it passes over all of these.
const MAX_TURNS: usize = 100;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Branches {
    rewinds: Vec<Rewind>,
    /// The lines before this position have been looked at, so a rereading finds nothing new there.
    pub examined: u64,
    tip: Option<Tip>,
    /// This says how the first prompt was marked as the first, and where it is.
    opening: Option<(Parent, u64)>,
    /// These are the positions of the latest prompts that opened a turn.
    turns: VecDeque<u64>,
    /// These locate the latest words of either side, and the model's latest reply or call.
    last_words: Option<u64>,
    last_answer: Option<u64>,
}

/// The line at `from` follows the one before `to`.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Rewind {
    from: u64,
    to: u64,
}

/// This is the latest line that names its parent.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Tip {
    id: u64,
    position: u64,
    /// An agent may write bookkeeping between a rewind and the prompt that shows it.
    departure: Option<Departure>,
}

/// This is a line whose parent is not the line before it.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Departure {
    position: u64,
    parent: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Bookkeeping,
    /// The user opened a turn in their own words.
    Request,
    /// The user opened a turn with a command.
    Command,
    /// The agent itself put this text before the model.
    Notice,
    Boundary,
    Reply,
    Call,
    Other,
}

#[derive(Clone, Copy)]
pub struct Line {
    pub id: u64,
    pub position: u64,
    pub parent: Parent,
    pub role: Role,
}

impl Branches {
    /// Returns whether any line that names its parent has been read.
    pub fn has_begun(&self) -> bool {
        self.tip.is_some() || !self.rewinds.is_empty()
    }

    /// Returns the abandoned ranges, the latest first. Going back into one brings its branch back.
    pub fn abandoned(&self) -> Vec<Range<u64>> {
        let mut ranges: Vec<Range<u64>> = Vec::new();
        for rewind in self.rewinds.iter().rev() {
            if ranges.last().is_none_or(|later| rewind.from < later.start) {
                ranges.push(rewind.to..rewind.from);
            }
        }
        ranges
    }

    /// Takes in a line that is not abandoned, and returns whether it shows a new rewind.
    pub fn follow(&mut self, line: Line, seen: &mut Seen) -> bool {
        let departure = match (line.parent, self.tip) {
            (Parent::Line(parent), Some(tip)) if parent == tip.id => tip.departure,
            (Parent::Line(parent), _) => Some(Departure { position: line.position, parent }),
            _ => None,
        };
        let is_new = line.position >= self.examined;
        let rewind = if is_new { self.rewind_at(line, departure, seen) } else { None };
        if let Some(rewind) = rewind {
            self.add(rewind);
        }
        self.examined = self.examined.max(line.position + 1);
        if line.parent != Parent::Unknown {
            let is_aside = matches!(line.role, Role::Bookkeeping | Role::Notice);
            let departure = if is_aside && rewind.is_none() { departure } else { None };
            self.tip = Some(Tip { id: line.id, position: line.position, departure });
        }
        self.note(line);
        rewind.is_some()
    }

    /// Notes that a summary was asked for of the lines up to `last`, while `end` lines are known,
    /// and returns whether that shows a rewind. The agent may hold back the last answer and a prompt
    /// after it, so only a later turn that was answered does.
    pub fn summarised_up_to(&mut self, last: u64, end: u64) -> bool {
        let next_turn = self.turn_after(last).filter(|turn| self.last_answer > Some(*turn));
        next_turn.is_some() && self.rewound_to(Some(last), end)
    }

    /// Abandons the turns after the line at `last`, or else all of them, while `end` lines are
    /// known. Returns whether there were any.
    pub fn rewound_to(&mut self, last: Option<u64>, end: u64) -> bool {
        let first_abandoned = last.map_or(0, |last| last + 1);
        let Some(&turn) = self.turns.iter().find(|turn| **turn >= first_abandoned) else {
            return false;
        };
        let is_turn_forgotten = self.turns.len() == MAX_TURNS && self.turns[0] == turn;
        self.add(Rewind { from: end, to: if is_turn_forgotten { first_abandoned } else { turn } });
        true
    }

    /// Returns the position of the first turn after a line, of those that are not abandoned.
    pub fn turn_after(&self, position: u64) -> Option<u64> {
        self.turns.iter().copied().find(|turn| *turn > position)
    }

    /// Takes the rewinds that `later` has found, up to the line at `last`, before a rereading.
    pub fn learn_from(&mut self, later: &Self, last: u64) {
        self.rewinds = later.rewinds.iter().copied().filter(|rewind| rewind.from <= last).collect();
        self.examined = later.examined;
    }

    /// The lines from `position` on will come from another file.
    pub fn break_off(&mut self, position: u64) {
        self.rewinds.retain(|rewind| rewind.from <= position);
        self.examined = position;
        self.tip = None;
    }

    fn rewind_at(
        &self,
        line: Line,
        departure: Option<Departure>,
        seen: &mut Seen,
    ) -> Option<Rewind> {
        let can_show_rewind = match line.role {
            Role::Request | Role::Command | Role::Notice | Role::Boundary => true,
            // It can only show that an abandoned branch goes on, as in a second terminal.
            Role::Reply => !self.rewinds.is_empty(),
            Role::Bookkeeping | Role::Call | Role::Other => false,
        };
        if !can_show_rewind {
            return None;
        }
        let Parent::Line(_) = line.parent else {
            let (mark, first) = self.opening?;
            let starts_again = line.parent == mark && line.role == Role::Request;
            return starts_again.then_some(Rewind { from: line.position, to: first });
        };
        // A line that follows the one before it abandons nothing.
        let Departure { position, parent } = departure?;
        let parent = seen.position(parent).filter(|parent| *parent < position)?;
        let passes_turn = self.turn_after(parent).is_some_and(|turn| match line.role {
            Role::Request | Role::Command => self.last_words.max(self.last_answer) >= Some(turn),
            Role::Notice | Role::Boundary => self.last_answer > Some(turn),
            _ => false,
        });
        let passes_words = line.role == Role::Request && self.last_words > Some(parent);
        let goes_back = || self.abandoned().iter().any(|range| range.contains(&parent));
        (passes_turn || passes_words || goes_back())
            .then_some(Rewind { from: position, to: parent + 1 })
    }

    fn add(&mut self, rewind: Rewind) {
        self.rewinds.push(rewind);
        self.turns.retain(|turn| *turn < rewind.to);
        // Where they were before is not known until the rereading, and too early is harmless.
        for last in [&mut self.last_words, &mut self.last_answer] {
            last.take_if(|last| *last >= rewind.to);
        }
        self.tip = None;
    }

    fn note(&mut self, Line { position, parent, role, .. }: Line) {
        if matches!(role, Role::Request | Role::Command) {
            push_bounded(&mut self.turns, position, MAX_TURNS);
        }
        if matches!(parent, Parent::Nothing | Parent::FirstTurn) && self.turns == [position] {
            self.opening = Some((parent, position));
        }
        if matches!(role, Role::Request | Role::Reply) {
            self.last_words = Some(position);
        }
        if matches!(role, Role::Reply | Role::Call) {
            self.last_answer = Some(position);
        }
    }
}
