//! Excerpts that stand in for the notes that no model wrote.
//!
//! A subject is forgotten if the session spoke of it and the new summary does not. The passages of
//! earlier summaries and replies that bring back the most forgotten subjects in the least room are
//! chosen, one after the other. This needs no list of cues, and works in any language.

use std::collections::{HashMap, HashSet};

use super::likeness::Statement;
use super::passages::{self, Passage};
use super::{Note, NoteKind, Source};
use crate::session::record::Record;
use crate::session::record::exchange::{Exchange, Step};
use crate::text;
use crate::text::terms::{Term, Terms};

/// So much of the latest talk is read, which is more than a context holds.
pub const TALK_BYTES: usize = 400 << 10;
/// What is older than so many earlier summaries lives on only in the excerpts that were chosen.
const SUMMARIES_READ: usize = 2;
/// Of one reply or message.
const READ_UNITS: usize = 12_000;
/// The room for excerpts at the first compaction. Later ones have twice as much, since by then the
/// summaries have dropped much more.
const ROOM_UNITS: usize = 3_000;
/// The same beside marked lines: what the two share, and the least and the most of that.
const SHARED_ROOM_UNITS: (usize, usize, usize) = (3_200, 800, 1_500);
/// The same for another session. With more, real sessions gave mostly talk that was spent.
const SUCCESSORS_ROOM_UNITS: usize = 1_500;
/// A reply that is shorter only says what the model is about to do.
const NARRATION_UNITS: usize = 400;
/// It is added to each passage's length, so that a fragment does not win by being short.
const READING_COST_UNITS: usize = 30;
/// What an excerpt takes beside its words.
const FRAME_UNITS: usize = 9;
const FEWEST_TERMS: usize = 5;
/// A passage is known if two lines of the summary have so many percent of its terms.
const KNOWN_SHARE: usize = 70;
/// Only so many of the best passages are weighed again after each choice.
const FINALISTS: usize = 150;
/// A model once found an earlier summary's passage worth keeping, so it counts so many times.
const SUMMARY_WEIGHT: f64 = 2.0;
/// What is left of a subject's worth once it is in the summary or in a chosen passage.
const SAID_WEIGHT: f64 = 0.15;

struct Candidate {
    note: Note,
    terms: Terms,
}

/// For each term, in how many replies, messages and summaries it stands.
#[derive(Default)]
struct Mentions(HashMap<Term, u32>);

/// What the model has anyway, and what it must not be told again.
struct Context {
    /// Of each note and rule, and of each two lines of the summary that follow each other.
    parts: Vec<Terms>,
    all: Terms,
    retired: Vec<Statement>,
}

impl Record {
    /// Chooses the excerpts that go with the latest summary. `sealed` are the exchanges just before
    /// the open ones.
    pub fn glean(&mut self, sealed: &[Exchange]) {
        let Some(summary) = self.summaries.last() else { return };
        let context = Context::new(self, &summary.text);
        let mut mentions = Mentions::default();
        let mut candidates = self.passages_of_summaries(self.summaries.len() - 1, &mut mentions);
        let of_replies = self.passages_of_replies(sealed, is_narration, &mut mentions);
        // What a reply said in passing, and nobody came back to, did not matter.
        let was_taken_up = |candidate: &Candidate| {
            let forgotten = candidate.terms.iter().filter(|term| !context.all.has(*term));
            forgotten.filter(|term| mentions.count(*term) > 1).nth(1).is_some()
        };
        candidates.extend(of_replies.into_iter().filter(was_taken_up));

        let room = room(&summary.text, self.summaries.len());
        self.notes.replace_excerpts(choose(candidates, &mentions, &context, room));
    }

    /// Chooses the excerpts for another session, which has no summary at all. After a usage limit or
    /// a crash, what the model said in passing is all that tells of the last turn.
    pub fn glean_for_successor(&mut self, sealed: &[Exchange]) {
        let context = Context::new(self, "");
        let mut mentions = Mentions::default();
        let mut candidates = self.passages_of_summaries(self.summaries.len(), &mut mentions);
        let is_said_again: fn(&[Step], usize) -> bool = |steps, index| {
            index + 1 < steps.len() && steps.last().is_some_and(|last| last.reply().is_some())
        };
        candidates.extend(self.passages_of_replies(sealed, is_said_again, &mut mentions));
        self.notes.replace_excerpts(choose(candidates, &mentions, &context, SUCCESSORS_ROOM_UNITS));
    }

    /// Of the latest among the first `count`. With them come the excerpts that were chosen last time,
    /// whose source may be out of reach by now.
    fn passages_of_summaries(&self, count: usize, mentions: &mut Mentions) -> Vec<Candidate> {
        let carried = self.notes.excerpts().cloned();
        let mut candidates: Vec<Candidate> = carried.filter_map(Candidate::new).collect();
        let earlier = (1..).zip(&self.summaries[..count]);
        for (number, summary) in earlier.skip(count.saturating_sub(SUMMARIES_READ)) {
            let start = candidates.len();
            candidates.extend(passages::of_summary(&summary.text).iter().filter_map(|passage| {
                let mut note = excerpt(passage);
                (note.summary, note.after) = (number, summary.after);
                Candidate::new(note)
            }));
            mentions.add_all(&candidates[start..]);
        }
        candidates
    }

    fn passages_of_replies(
        &self,
        sealed: &[Exchange],
        is_left_out: fn(&[Step], usize) -> bool,
        mentions: &mut Mentions,
    ) -> Vec<Candidate> {
        let mut candidates = Vec::new();
        let mut bytes = 0;
        let exchanges = || sealed.iter().chain(&self.conversation.exchanges);
        let messages = exchanges().filter_map(|exchange| exchange.message.as_ref());
        let rewound = messages.filter(|message| message.is_abandoned());
        let rewound: HashSet<u32> = rewound.map(|message| message.number).collect();
        let horizon =
            self.summaries.iter().rev().nth(SUMMARIES_READ + 1).map_or(0, |summary| summary.after);
        let latest = exchanges().rev().take_while(|exchange| exchange.number >= horizon);
        for exchange in latest.filter(|exchange| !rewound.contains(&exchange.number)) {
            for (index, step) in exchange.steps.iter().enumerate().rev() {
                let Some(reply) = step.reply() else { continue };
                let reply = text::head(reply, READ_UNITS);
                let start = candidates.len();
                candidates.extend(passages::of_reply(reply).iter().filter_map(|passage| {
                    let mut note = excerpt(passage);
                    (note.after, note.is_from_reply) = (exchange.number, true);
                    Candidate::new(note)
                }));
                mentions.add_all(&candidates[start..]);
                if is_left_out(&exchange.steps, index) {
                    candidates.truncate(start);
                }
                bytes += reply.len();
                if bytes > TALK_BYTES {
                    return candidates;
                }
            }
            if let Some(message) = &exchange.message {
                let words = text::head(&message.text, READ_UNITS);
                mentions.add(&Terms::of(words));
                bytes += words.len();
            }
            if bytes > TALK_BYTES {
                break;
            }
        }
        candidates
    }
}

/// Marked lines say the best of it already, and the more there are, the less is left to add.
fn room(summary: &str, compactions: usize) -> usize {
    let marked = super::marked_lines(summary);
    let noted: usize = marked.iter().map(|line| text::units(&line.text)).sum();
    let (shared, least, most) = SHARED_ROOM_UNITS;
    let first =
        if noted == 0 { ROOM_UNITS } else { shared.saturating_sub(noted).clamp(least, most) };
    first * compactions.min(2)
}

/// What a model says briefly in the middle of a turn is narration, unless a call has just failed.
fn is_narration(steps: &[Step], index: usize) -> bool {
    let mut just_before = steps[..index].iter().rev().take_while(|step| step.reply().is_none());
    index + 1 < steps.len()
        && steps[index].reply().is_some_and(|reply| text::units(reply) < NARRATION_UNITS)
        && !just_before.any(|step| matches!(step, Step::Call(call) if call.error.is_some()))
}

fn excerpt(passage: &Passage<'_>) -> Note {
    Note::new(NoteKind::Finding, passage.plain(), Source::Record)
}

/// In the order in which they were said.
fn choose(
    candidates: Vec<Candidate>,
    mentions: &Mentions,
    context: &Context,
    mut room: usize,
) -> Vec<Note> {
    let mut said = context.all.clone();
    let worth = |candidate: &Candidate, said: &Terms| candidate.worth(mentions, said);
    let mut ranked: Vec<(f64, Candidate)> =
        candidates.into_iter().map(|candidate| (worth(&candidate, &said), candidate)).collect();
    ranked.sort_by(|(one, _), (other, _)| other.total_cmp(one));
    let is_news = |(_, candidate): &(f64, Candidate)| context.lacks(candidate);
    let mut finalists: Vec<_> = ranked.into_iter().filter(is_news).take(FINALISTS).collect();
    let mut chosen = Vec::new();
    while !finalists.is_empty() {
        let (_, best) = finalists.remove(0);
        let Some(left) = room.checked_sub(best.units()) else { break };
        room = left;
        said = said.iter().chain(best.terms.iter()).collect();
        finalists.retain(|(_, other)| !other.terms.is_covered_by(&best.terms, KNOWN_SHARE));
        for (score, other) in &mut finalists {
            *score = worth(other, &said);
        }
        finalists.sort_by(|(one, _), (other, _)| other.total_cmp(one));
        chosen.push(best.note);
    }
    chosen.sort_by_key(|note| (note.after, !note.is_from_reply));
    chosen
}

impl Candidate {
    fn new(note: Note) -> Option<Self> {
        let terms = Terms::of(&note.text);
        (terms.len() >= FEWEST_TERMS).then_some(Self { note, terms })
    }

    fn units(&self) -> usize {
        text::units(&self.note.text) + FRAME_UNITS
    }

    fn worth(&self, mentions: &Mentions, said: &Terms) -> f64 {
        let of_term = |term: Term| {
            // A word that is everywhere is no subject, so mentions count only up to a few.
            let recurrence = 0.5 + f64::from(mentions.count(term).clamp(1, 4)).ln();
            recurrence * if said.has(term) { SAID_WEIGHT } else { 1.0 }
        };
        let weight = if self.note.is_from_reply { 1.0 } else { SUMMARY_WEIGHT };
        weight * self.terms.iter().map(of_term).sum::<f64>()
            / (self.units() + READING_COST_UNITS) as f64
    }
}

impl Mentions {
    fn add(&mut self, terms: &Terms) {
        for term in terms.iter() {
            *self.0.entry(term).or_default() += 1;
        }
    }

    /// The passages of one text.
    fn add_all(&mut self, passages: &[Candidate]) {
        self.add(&passages.iter().flat_map(|passage| passage.terms.iter()).collect());
    }

    fn count(&self, term: Term) -> u32 {
        self.0.get(&term).copied().unwrap_or(0)
    }
}

impl Context {
    fn new(record: &Record, summary: &str) -> Self {
        let lines = summary.lines().filter(|line| !line.trim().is_empty()).chain([""]);
        let lines: Vec<Terms> = lines.map(Terms::of).collect();
        let pairs = lines.windows(2).map(|pair| pair.iter().flat_map(Terms::iter).collect());
        let notes = record.notes.carried().map(|note| note.statement().terms.clone());
        let rules = &record.conversation.rules;
        let in_force = rules.in_force().map(|rule| Terms::of(&rule.quote.text));
        let parts: Vec<Terms> = pairs.chain(notes).chain(in_force).collect();

        // A rule is never given without what may have lifted it, nor a note after it was retired.
        let changed = rules.iter().filter(|rule| {
            rule.is_retired || !rule.sequels.is_empty() || rule.as_typed() != rule.quote.text
        });
        let retired = changed
            .map(|rule| rule.as_typed())
            .chain(record.notes.iter().flat_map(Note::void_wordings));
        Self {
            all: parts.iter().flat_map(Terms::iter).collect(),
            parts,
            retired: retired.map(Statement::new).collect(),
        }
    }

    fn lacks(&self, candidate: &Candidate) -> bool {
        let is_known = candidate.terms.is_covered_by(&self.all, KNOWN_SHARE)
            && self.parts.iter().any(|part| candidate.terms.is_covered_by(part, KNOWN_SHARE));
        !is_known && !self.retired.iter().any(|gone| candidate.note.statement().touches(gone))
    }
}
