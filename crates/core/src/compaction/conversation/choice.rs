//! Decides which turns get room, and how much of each.

use std::collections::BTreeMap;

use handoff_rules::voice;
use handoff_session::call::CallKind;

use super::turns::{Turn, TurnKind};
use super::wording::Gap;
use super::{History, Line};

/// A longer text keeps its two ends, until all else has had its turn.
const MESSAGE_UNITS: usize = 2_000;
const REPLY_UNITS: usize = 3_500;
const LONG_UNITS: usize = 8_000;
const WHOLE: usize = usize::MAX;
const LATEST_CALLS: usize = 30;
/// With less room than this, no turn is worth trying.
const MIN_LINE_BYTES: usize = 40;
/// Once so many turns have been written out only to find no room, what is left of it is given up.
const MAX_MISSES: usize = 100;

/// A role says what a turn is to the reader.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Message,
    /// The user pasted it beside typed words, so it is most often a log.
    Paste,
    /// It is the last reply before a message or the end, or a plan that the user approved.
    Answer,
    /// It is one of the latest calls, or what the model said between them.
    LatestWork,
    OtherReply,
    FailedCommand,
    Nothing,
}

/// Each gives room to the turns of one role, the newest first, up to so many units each.
const ROUNDS: [(Role, usize); 13] = [
    (Role::Message, MESSAGE_UNITS),
    (Role::Answer, REPLY_UNITS),
    (Role::Paste, MESSAGE_UNITS),
    (Role::LatestWork, REPLY_UNITS),
    (Role::Message, LONG_UNITS),
    (Role::OtherReply, REPLY_UNITS),
    (Role::FailedCommand, WHOLE),
    (Role::Message, WHOLE),
    (Role::Answer, LONG_UNITS),
    (Role::Answer, WHOLE),
    (Role::LatestWork, WHOLE),
    (Role::OtherReply, WHOLE),
    (Role::Paste, WHOLE),
];

struct Choice<'h, 'a> {
    history: &'h History<'a>,
    /// This counts what comes before each turn, and before the end.
    before: Vec<Gap>,
    /// This maps a turn's index to its text and the most units that it was given.
    chosen: BTreeMap<usize, (String, usize)>,
    room: usize,
    misses: usize,
}

impl History<'_> {
    /// Returns the turns and gaps in order. With their line breaks, they fit in `room` bytes.
    pub(super) fn choose(&self, room: usize) -> Vec<Line> {
        let mut before = vec![Gap::default()];
        for turn in &self.turns {
            before.push(before[before.len() - 1].with(turn));
        }
        let mut choice = Choice { history: self, before, chosen: BTreeMap::new(), room, misses: 0 };
        let Some(left) = room.checked_sub(choice.gap(None, None).len()) else { return Vec::new() };
        choice.room = left;

        // However much the user has said, the reader learns where the work stands and what it is for.
        let roles = roles(&self.turns);
        let latest = |role| roles.iter().rposition(|own| *own == role);
        let first = roles.iter().position(|role| *role == Role::Message);
        for index in [latest(Role::Message), latest(Role::Answer), first].into_iter().flatten() {
            choice.offer(index, MESSAGE_UNITS.min(room / 8));
        }
        for (role, units) in ROUNDS {
            // In a small budget, no one turn may crowd out the others.
            let units = if units == WHOLE { units } else { units.min(room / 4) };
            for index in (0..roles.len()).rev().filter(|index| roles[*index] == role) {
                choice.offer(index, units);
            }
        }
        choice.into_lines()
    }
}

impl Choice<'_, '_> {
    /// Takes a turn, or more of one that is taken, if there is room.
    fn offer(&mut self, index: usize, units: usize) {
        let length = self.history.min_bytes(index);
        let (old_bytes, old_units) =
            self.chosen.get(&index).map_or((0, 0), |it| (it.0.len(), it.1));
        let is_all_there = old_units >= units.min(length) && old_bytes > 0;
        let is_too_long = length.min(units).max(MIN_LINE_BYTES) > self.room + old_bytes;
        if is_all_there || is_too_long || self.misses == MAX_MISSES {
            return;
        }
        let text = self.history.turn(index, units);
        let mut freed = old_bytes;
        let mut taken = text.len();
        if old_bytes == 0 {
            let previous = self.chosen.range(..index).next_back().map(|(index, _)| *index);
            let next = self.chosen.range(index..).next().map(|(index, _)| *index);
            freed = self.gap(previous, next).len();
            taken += 1 + self.gap(previous, Some(index)).len() + self.gap(Some(index), next).len();
        }
        if let Some(left) = (self.room + freed).checked_sub(taken) {
            self.room = left;
            self.chosen.insert(index, (text, units));
        } else {
            self.misses += 1;
        }
    }

    /// Returns the line, with its break, for the gap between two turns. `None` is the start or end.
    fn gap(&self, previous: Option<usize>, next: Option<usize>) -> String {
        let turns = &self.history.turns;
        let start = previous.map_or(0, |index| index + 1);
        let end = next.unwrap_or(turns.len());
        let hides_answer = previous.is_some_and(|index| {
            let mut own =
                turns[start..].iter().take_while(|it| it.is_in_exchange_of(&turns[index]));
            turns[index].is_users()
                && next.is_none_or(|next| !turns[next].is_in_exchange_of(&turns[index]))
                && own.any(|turn| matches!(turn.kind, TurnKind::Reply(_)))
        });
        self.before[end]
            .since(self.before[start])
            .line(hides_answer, self.history.describer.language)
    }

    fn into_lines(self) -> Vec<Line> {
        let mut lines = Vec::new();
        for (&index, (text, _)) in &self.chosen {
            let mut text = text.clone();
            if lines.is_empty() {
                text.insert_str(0, &self.gap(None, Some(index)));
            }
            // A gap stays with the turn before it, so that no part ends on a request without its answer.
            let next = self.chosen.range(index + 1..).next().map(|(index, _)| *index);
            text.extend(["\n", &self.gap(Some(index), next)]);
            text.pop();
            let is_users = self.history.turns[index].is_users();
            lines.push(Line { text, continuation: self.history.continuation(index), is_users });
        }
        lines
    }
}

fn roles(turns: &[Turn<'_>]) -> Vec<Role> {
    let mut roles = Vec::new();
    let mut calls = 0;
    let mut awaits_answer = true;
    for turn in turns.iter().rev() {
        roles.push(match turn.kind {
            TurnKind::Paste(message) if voice::has_typed_words(&message.text) => Role::Paste,
            TurnKind::Message(_) | TurnKind::Paste(_) => Role::Message,
            TurnKind::Reply(_) if std::mem::take(&mut awaits_answer) => Role::Answer,
            TurnKind::Plan => Role::Answer,
            TurnKind::Reply(_) | TurnKind::Call(_) if calls < LATEST_CALLS => Role::LatestWork,
            TurnKind::Reply(_) | TurnKind::Report => Role::OtherReply,
            TurnKind::Call(call) if call.kind == CallKind::Shell && call.has_failed() => {
                Role::FailedCommand
            }
            TurnKind::Call(_) | TurnKind::Unread => Role::Nothing,
        });
        calls += usize::from(matches!(turn.kind, TurnKind::Call(_)));
        awaits_answer |= turn.is_users();
    }
    roles.reverse();
    roles
}
