//! Writes what Layer 1 says of rules, notes and memories.

use std::cmp::Reverse;

use handoff_base::{text, tr};
use handoff_rules::reading::Effect;
use handoff_session::record::notes::{Mark, Note, NoteKind, Source};
use handoff_session::record::{Recalled, Remembered};

use super::sections::newest_first;
use super::{Digest, MAX_OFFERED, Purpose};
use crate::compose::{Item, in_order};

const MAX_REMEMBERED: usize = 8;
const MAX_RETRACTIONS: usize = 25;

impl<'a> Digest<'a> {
    /// Returns the rules, and how many more were not looked at. They are always restored, since a
    /// summary that seems to have a rule may have turned it round.
    pub(super) fn rules(&self) -> (Vec<Item>, usize) {
        let rules = &self.record.conversation.rules;
        let recalled = &self.record.recalled;
        let own =
            Vec::from_iter(rules.in_force().filter(|it| !recalled.has_closed(&it.quote.text)));
        let kept = recalled.rules.iter().rev().filter(|memory| {
            !own.iter().any(|rule| memory.is_of(rule.memory.as_deref(), &rule.quote.text))
        });
        let lines = kept.map(|memory| {
            let words = text::one_line(&memory.words);
            let rulings = rules.rulings_on(&words).filter(|ruling| ruling.effect != Effect::Allows);
            memory.line.clone()
                + &String::from_iter(rulings.map(|it| self.describer.later(&it.quote)))
        });
        let lines = Vec::from_iter(
            lines.chain(own.iter().map(|rule| self.marked(self.describer.rule(rule)))),
        );
        let unlisted = lines.len().saturating_sub(MAX_OFFERED);
        // The oldest laid the ground and the newest bear on the work in hand, so the middle goes first.
        let mut rest = lines.into_iter().enumerate();
        let turns = 0..MAX_OFFERED;
        let wanted =
            turns.map_while(|turn| if turn % 2 == 0 { rest.next_back() } else { rest.next() });
        (wanted.map(|(order, line)| Item::new(order, line)).collect(), unlisted)
    }

    /// Returns the notes that the model lacks: the user's own first, and then the latest.
    pub(super) fn missing_notes(&self) -> Vec<&'a Note> {
        let is_in_summary = |note: &Note| {
            note.source != Source::User
                && self.known.marked.iter().any(|line| text::is_same(&line.text, &note.text))
        };
        let mut notes = Vec::from_iter(self.record.notes.carried().rev().filter(|note| {
            !is_in_summary(note) && !self.record.recalled.has_closed_note(&note.text)
        }));
        notes.sort_by_key(|note| (note.source != Source::User, Reverse(note.summary)));
        notes
    }

    /// Returns the missing notes of one kind, and how many more were not looked at.
    pub(super) fn notes(&self, missing: &[&Note], kind: NoteKind) -> (Vec<Item>, usize) {
        let of_kind = missing.iter().enumerate().filter(|(_, note)| note.kind == kind);
        let (offered, rest): (Vec<_>, Vec<_>) = of_kind.partition(|(turn, _)| *turn < MAX_OFFERED);
        let items = offered.into_iter().map(|(turn, note)| {
            // They are shown in the order in which they were last stated, since later ones win.
            let number: usize = note.id[1..].parse().unwrap_or(0);
            let order = (note.summary as usize) << 20 | number;
            Item { turn, ..Item::new(order, self.marked(self.describer.note_line(note))) }
        });
        (items.collect(), rest.len())
    }

    /// Points out what the summary states though the user has struck it, without repeating it.
    pub(super) fn retractions(&self) -> Vec<Item> {
        let language = self.describer.language;
        let struck = NoteKind::ALL.into_iter().flat_map(|kind| {
            let of_kind = self.known.marked.iter().filter(move |it| it.mark == Mark::Note(kind));
            (1..).zip(of_kind).filter_map(move |(number, line)| {
                let note = self.record.notes.find_rejected(&line.text)?;
                let label = kind.label();
                let id = &note.id;
                Some(if note.is_active() {
                    tr!(
                        language,
                        "- The summary's {label} line {number} is wrong: the user corrected it to {id} below.",
                        "- 摘要中第 {number} 条 {label} 有误：用户已更正为下文的 {id}。"
                    )
                } else {
                    tr!(
                        language,
                        "- Disregard the summary's {label} line {number}: the user has struck it.",
                        "- 请忽略摘要中第 {number} 条 {label}：用户已将其删除。"
                    )
                })
            })
        });
        let rules = self.record.conversation.rules.iter().filter(|rule| rule.is_settled_by_user());
        let changed = rules.filter(|rule| self.known.states(rule.as_typed())).map(|rule| {
            let id = rule.id();
            let number = rule.quote.message;
            if rule.is_retired {
                tr!(
                    language,
                    "- The text above repeats a rule from #{number} that is not under Rules: the user has struck it.",
                    "- 上文重复了 #{number} 中一条未列在“用户规则”下的规则：用户已将其删除。"
                )
            } else {
                tr!(
                    language,
                    "- The text above has the old wording of {id}: the user has corrected it as under Rules.",
                    "- 上文中是 {id} 的旧说法：用户已更正，以“用户规则”为准。"
                )
            }
        });
        in_order(changed.chain(struck).take(MAX_RETRACTIONS))
    }

    fn marked(&self, line: String) -> String {
        self.record.recalled.missing.mark(line, self.describer.language)
    }

    /// Returns the latest few of one kind, which are sure of some room.
    pub(super) fn remembered(&self, memories: &[Remembered]) -> Vec<Item> {
        newest_first(self.untold(memories).take(MAX_REMEMBERED))
    }

    /// Returns the other memories. They get what room is left in a restore.
    pub(super) fn more_remembered(&self) -> Vec<Item> {
        let Recalled { blockers, preferences, facts, decisions, .. } = &self.record.recalled;
        let lists = [blockers, preferences, facts, decisions].into_iter();
        let rest = lists.flat_map(|memories| self.untold(memories).skip(MAX_REMEMBERED));
        if self.purpose == Purpose::Restore { in_order(rest) } else { Vec::new() }
    }

    fn untold(&self, memories: &[Remembered]) -> impl Iterator<Item = String> {
        let is_told = move |memory: &Remembered| {
            let mut rules = self.record.conversation.rules.iter();
            // The memory of a note that this summary retires is closed only after the restore.
            let latest = self.record.summaries.len() as u32;
            let mut notes =
                self.record.notes.iter().filter(|it| it.is_active() || it.summary == latest);
            self.known.states(&memory.words)
                || rules.any(|rule| memory.is_of(rule.memory.as_deref(), &rule.quote.text))
                || notes.any(|note| note.memory.as_ref() == Some(&memory.id))
        };
        memories.iter().filter(move |memory| !is_told(memory)).map(|memory| memory.line.clone())
    }
}
