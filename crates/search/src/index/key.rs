//! A passage's `Key` is also its place: the keys of one project, of one origin in it and of one
//! conversation each form a range. So the index's lists alone say where a word stands.

use std::ops::Range;

const POSITION_BITS: u32 = 22;
const ORIGIN_SHIFT: u32 = POSITION_BITS + 2;
const PROJECT_SHIFT: u32 = ORIGIN_SHIFT + 22;
/// Tool calls have most of the words. Their keys come last, so that a hook can leave them out.
const CALLS_SHIFT: u32 = PROJECT_SHIFT + 16;

pub const MAX_POSITIONS: u32 = 1 << POSITION_BITS;
pub const MAX_ORIGINS: i64 = 1 << (PROJECT_SHIFT - ORIGIN_SHIFT);
pub const MAX_PROJECTS: i64 = 1 << (CALLS_SHIFT - PROJECT_SHIFT);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(pub i64);

/// Each part of an origin is numbered by itself, so that one can grow without moving the others.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    /// This is the conversation, or the text of a file.
    Text,
    Summaries,
    Notes,
    Calls,
}

impl Part {
    pub const ALL: [Self; 4] = [Self::Text, Self::Summaries, Self::Notes, Self::Calls];
}

impl Key {
    /// The first range has every key but those of the tool calls, and the second has those.
    pub const ALL: [Range<Self>; 2] =
        [Self(0)..Self(1 << CALLS_SHIFT), Self(1 << CALLS_SHIFT)..Self(i64::MAX)];

    pub fn new(project: i64, origin: i64, part: Part, position: u32) -> Self {
        let side = i64::from(part == Part::Calls) << CALLS_SHIFT;
        let place = project << PROJECT_SHIFT | origin << ORIGIN_SHIFT;
        Self((side | place | (part as i64) << POSITION_BITS) + i64::from(position))
    }

    /// Returns the keys of a project, without its tool calls.
    pub fn of_project(project: i64) -> Range<Self> {
        Self(project << PROJECT_SHIFT)..Self((project + 1) << PROJECT_SHIFT)
    }

    pub fn calls_of_project(project: i64) -> Range<Self> {
        let others = Self::of_project(project);
        others.start.plus(1 << CALLS_SHIFT)..Self(others.end.0.saturating_add(1 << CALLS_SHIFT))
    }

    pub fn project(self) -> i64 {
        self.0 >> PROJECT_SHIFT & (MAX_PROJECTS - 1)
    }

    pub fn origin(self) -> i64 {
        self.0 >> ORIGIN_SHIFT & (MAX_ORIGINS - 1)
    }

    pub fn part(self) -> Part {
        Part::ALL[(self.0 >> POSITION_BITS & 3) as usize]
    }

    pub fn position(self) -> u32 {
        (self.0 & i64::from(MAX_POSITIONS - 1)) as u32
    }

    /// Returns all keys of one part of its origin.
    pub fn all_of(self, part: Part) -> Range<Self> {
        let at = |position| Self::new(self.project(), self.origin(), part, position);
        at(0)..at(MAX_POSITIONS)
    }

    /// Returns this key and `reach` keys on each side. A note or a call has no neighbours.
    pub fn around(self, reach: i64) -> Range<Self> {
        let reach = if matches!(self.part(), Part::Text | Part::Summaries) { reach } else { 0 };
        let all = self.all_of(self.part());
        self.plus(-reach).max(all.start)..self.plus(reach + 1).min(all.end)
    }

    pub fn plus(self, steps: i64) -> Self {
        Self(self.0 + steps)
    }
}
