//! Which notes bear on the work in hand.

use std::collections::HashMap;

use super::{Note, Source};
use crate::session::record::Record;
use crate::text;
use crate::text::terms::{Term, Terms};

/// So few notes fit in any text, and need no ranking.
const ALWAYS_FITTING: usize = 8;
const LATEST_MESSAGES: usize = 8;
const LATEST_FILES: usize = 8;
const LATEST_FAILURES: usize = 3;
/// Of each end of a long message.
const MESSAGE_UNITS: usize = 600;
/// What a message counts, against the one after it.
const FADING: f64 = 0.6;
/// Of the last reply, open tasks, files and failures, against the latest message.
const WORK_WEIGHT: f64 = 0.5;
/// Of the summary, which speaks of all the work since the last compaction.
const SUMMARY_WEIGHT: f64 = 0.15;

/// What the session is about at this moment: how much each term counts.
#[derive(Default)]
pub struct Focus(HashMap<Term, f64>);

impl Focus {
    /// `notes` by how much they bear on the work in hand. The user's own corrections come first,
    /// and of notes that are equally near, the newest.
    pub fn rank<'a>(
        record: &Record,
        summary: &str,
        notes: impl Iterator<Item = &'a Note>,
    ) -> Vec<&'a Note> {
        let mut notes: Vec<&Note> = notes.collect();
        if notes.len() > ALWAYS_FITTING {
            return Self::of(record, summary).sorted(&notes);
        }
        notes.reverse();
        notes
    }

    fn of(record: &Record, summary: &str) -> Self {
        let mut focus = Self::default();
        let messages = record.conversation.history().rev();
        let telling = messages.filter(|message| !message.is_acknowledgement());
        for (age, message) in (0..).zip(telling.take(LATEST_MESSAGES)) {
            let words = text::head_and_tail(&message.text, MESSAGE_UNITS, MESSAGE_UNITS);
            focus.add(&words, FADING.powi(age).max(SUMMARY_WEIGHT));
        }
        let reply = record.conversation.last_reply.iter().map(|reply| reply.text.as_str());
        let tasks = record.work.open_tasks().map(|task| task.subject.as_str());
        let files = record.work.changed.iter().rev().take(LATEST_FILES);
        let names = files.filter_map(|file| file.path.rsplit(['/', '\\']).next());
        let failures = record.commands.unresolved().take(LATEST_FAILURES);
        let errors = failures.flat_map(|failure| [&*failure.command, &*failure.error]);
        for words in reply.chain(tasks).chain(names).chain(errors) {
            focus.add(words, WORK_WEIGHT);
        }
        focus.add(summary, SUMMARY_WEIGHT);
        focus
    }

    fn sorted<'a>(&self, notes: &[&'a Note]) -> Vec<&'a Note> {
        let shared =
            |note: &'a Note| note.statement().terms.iter().filter(|term| self.0.contains_key(term));
        let mut holders = HashMap::<Term, f64>::new();
        for term in notes.iter().flat_map(|note| shared(note)) {
            *holders.entry(term).or_default() += 1.0;
        }
        let nearness = |note: &'a Note| {
            // A term that few notes have says the most, and one that all have says nothing.
            let rarity = |term: &Term| (notes.len() as f64 / holders[term]).ln();
            let sum: f64 = shared(note).map(|term| self.0[&term] * rarity(&term).powi(2)).sum();
            sum / (note.statement().terms.len().max(1) as f64).sqrt()
        };
        let mut ranked: Vec<_> = notes.iter().rev().map(|note| (nearness(note), *note)).collect();
        ranked.sort_by(|(one_nearness, one), (other_nearness, other)| {
            let is_users = |note: &Note| note.source == Source::User;
            (is_users(other).cmp(&is_users(one)))
                .then(other_nearness.total_cmp(one_nearness))
                .then(other.summary.cmp(&one.summary))
        });
        ranked.into_iter().map(|(_, note)| note).collect()
    }

    fn add(&mut self, words: &str, weight: f64) {
        for term in Terms::of(words).iter() {
            let known = self.0.entry(term).or_default();
            *known = known.max(weight);
        }
    }
}
