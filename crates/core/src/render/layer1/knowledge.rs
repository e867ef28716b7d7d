//! What Layer 1 says of rules, notes and memories.

use super::history::last_words;
use super::sections::{from_both_ends, newest_first};
use super::{Digest, MOST_OFFERED};
use crate::render::compose::{Item, in_order};
use crate::session::record::Remembered;
use crate::session::record::notes::{
    Focus, Mark, Note, NoteKind, Source, Statement, Status, marked_lines,
};
use crate::text::Wording;
use crate::tr;

const MOST_REMEMBERED: usize = 8;
const MOST_RETRACTIONS: usize = 25;

/// The notes that the model lacks, those that bear most on the work in hand first.
pub(super) struct Ranked<'a>(Vec<&'a Note>);

impl<'a> Digest<'a> {
    /// Always restored, since a summary that seems to have a rule may have turned it round.
    /// Also gives how many were not looked at.
    pub(super) fn rules(&self) -> (Vec<Item>, usize) {
        let in_force = self
            .record
            .conversation
            .rules
            .in_force()
            .filter(|rule| !self.record.recalled.has_closed(&rule.quote.text))
            .enumerate();
        let (lasting, others): (Vec<_>, Vec<_>) = in_force.partition(|(_, rule)| rule.is_lasting);
        let unlisted = (lasting.len() + others.len()).saturating_sub(MOST_OFFERED);
        let wanted = from_both_ends(lasting).into_iter().chain(from_both_ends(others));
        let rules =
            wanted.take(MOST_OFFERED).map(|(order, rule)| Item::new(order, self.say.rule(rule)));
        // Shown last, but chosen first: no rule may come without what may have lifted it.
        let changes = self
            .say
            .loose_changes(&self.record.conversation.rules)
            .map(|text| Item::new(usize::MAX, text));
        (changes.into_iter().chain(rules).collect(), unlisted)
    }

    pub(super) fn ranked_notes(&self) -> Ranked<'a> {
        let missing = self.record.notes.carried().filter(|note| self.lacks(note));
        Ranked(Focus::rank(self.record, &self.known.text, missing))
    }

    /// Also gives how many were not looked at.
    pub(super) fn notes(&self, ranked: &Ranked<'_>, kind: NoteKind) -> (Vec<Item>, usize) {
        let of_kind = ranked.0.iter().enumerate().filter(|(_, note)| note.kind == kind);
        let (offered, rest): (Vec<_>, Vec<_>) = of_kind.partition(|(turn, _)| *turn < MOST_OFFERED);
        let items = offered.into_iter().map(|(turn, note)| {
            // In the order in which they were last stated, since later ones override earlier ones.
            let number: usize = note.id[1..].parse().unwrap_or(0);
            let order = (note.summary as usize) << 20 | number;
            Item { turn, ..Item::new(order, self.say.note_line(note)) }
        });
        (items.collect(), rest.len())
    }

    pub(super) fn excerpts(&self) -> Vec<Item> {
        let reply = self.record.conversation.last_reply.as_ref();
        let shown = Wording::new(&reply.map(|reply| last_words(&reply.text)).unwrap_or_default());
        let missing = self.record.notes.excerpts();
        let missing = missing.filter(|note| self.lacks(note) && !shown.quotes(&note.text));
        let items =
            missing.enumerate().map(|(order, note)| Item::new(order, self.say.note_line(note)));
        items.collect::<Vec<_>>().into_iter().rev().collect()
    }

    /// What the context may still state though it no longer holds. Its words are not given again.
    pub(super) fn retractions(&self) -> Vec<Item> {
        if !self.known.is_summary {
            return Vec::new();
        }
        let (language, notes) = (self.say.language, &self.record.notes);
        let lines = marked_lines(&self.known.text);
        let struck = NoteKind::ALL.into_iter().flat_map(|kind| {
            let of_kind = lines.iter().filter(move |line| line.mark == Mark::Note(kind));
            (1..).zip(of_kind).filter_map(move |(number, line)| {
                let (note, label) = (notes.struck_as(&Statement::new(&line.text))?, kind.label());
                let id = &note.id;
                Some(match note.status {
                    Status::Active => tr!(
                        language,
                        "- The summary's {label} line {number} is wrong: the user corrected it to {id} below.",
                        "- 摘要中第 {number} 条 {label} 有误：用户已更正为下文的 {id}。"
                    ),
                    _ => tr!(
                        language,
                        "- Disregard the summary's {label} line {number}: the user has struck it.",
                        "- 请忽略摘要中第 {number} 条 {label}：用户已将其删除。"
                    ),
                })
            })
        });
        let rules = self.record.conversation.rules.iter().filter(|rule| rule.is_settled_by_user());
        let changed = rules.filter(|rule| self.known.says(rule.as_typed())).map(|rule| {
            let (id, number) = (rule.id(), rule.quote.message);
            match rule.is_retired {
                true => tr!(
                    language,
                    "- The summary repeats a rule from #{number} that is not under Rules: the user has struck it.",
                    "- 摘要重复了 #{number} 中一条未列在“用户规则”下的规则：用户已将其删除。"
                ),
                false => tr!(
                    language,
                    "- The summary has the old wording of {id}: the user has corrected it as above.",
                    "- 摘要中是 {id} 的旧说法：用户已更正，以上文为准。"
                ),
            }
        });
        in_order(changed.chain(struck).take(MOST_RETRACTIONS))
    }

    fn lacks(&self, note: &Note) -> bool {
        let is_known = note.source != Source::User && self.known.says(&note.text);
        !is_known && !self.record.recalled.has_closed_note(&note.text)
    }

    pub(super) fn remembered(&self, memories: &[Remembered]) -> Vec<Item> {
        let is_rule = |words: &str| {
            self.record
                .conversation
                .rules
                .iter()
                .any(|rule| Wording::new(&rule.quote.text).quotes(words))
        };
        let is_note = |words: &str| {
            // The memory of one that this summary retires is closed only after the restore.
            let latest = self.record.summaries.len() as u32;
            let mut kept = self.record.notes.iter().filter(|note| note.memory.is_some());
            kept.any(|note| {
                (note.is_active() || note.summary == latest)
                    && Wording::new(&note.text).quotes(words)
            })
        };
        let missing = memories
            .iter()
            .filter(|memory| !self.known.says(&memory.words) && !is_rule(&memory.words))
            .filter(|memory| !is_note(&memory.words));
        newest_first(missing.take(MOST_REMEMBERED).map(|memory| memory.line.clone()))
    }
}
