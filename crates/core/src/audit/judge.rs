//! Compares the record with one summary, and with the restore that followed it or would have.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use handoff_agents::AfterCompaction;
use handoff_base::text;
use handoff_base::text::WordIndex;
use handoff_session::Layers;
use handoff_session::describe::Describer;
use handoff_session::event::Compacted;
use handoff_session::record::Record;

use super::matching::{IndexedMessage, PartialMatch, Texts};
use super::outcome::WorstOutcomes;
use super::{ItemKind, ItemOutcome, JudgedCompaction, JudgedItem, Tally};
use crate::compaction::conversation::Reader;
use crate::compaction::pieces::Restoration;

/// A task is known by so much of its subject.
const MAX_SUBJECT_UNITS: usize = 150;

pub struct Judge<'a> {
    layers: &'a Layers,
    describer: Describer<'a>,
    max_listed: usize,
    conversation_bytes: &'a dyn Fn() -> usize,
    /// Each compaction asks for every earlier message again, so they are cached by time and number.
    /// A bare "yes" is `None`.
    messages: HashMap<(i64, u32), Option<IndexedMessage>>,
    pub worst: WorstOutcomes,
}

struct Verdict {
    /// This tells it from the others of its kind, at every compaction.
    key: u64,
    text: Rc<str>,
    outcome: ItemOutcome,
    part: Option<PartialMatch>,
}

impl<'a> Judge<'a> {
    pub fn new(
        layers: &'a Layers,
        describer: Describer<'a>,
        max_listed: usize,
        conversation_bytes: &'a dyn Fn() -> usize,
    ) -> Self {
        let worst = WorstOutcomes::default();
        Self { layers, describer, max_listed, conversation_bytes, messages: HashMap::new(), worst }
    }

    /// Judges the compaction that `record` has just taken in. Its summary is the file's `place`th.
    pub fn judge(
        &mut self,
        record: &Record,
        compacted: &Compacted,
        after_compaction: AfterCompaction,
        place: usize,
    ) -> JudgedCompaction {
        let summary = compacted.summary.clone().unwrap_or_default();
        let joined = |text: String, kept: &String| text + "\n\n" + kept;
        let known = compacted.kept.iter().fold(summary.clone(), joined);
        let is_injected = after_compaction.injected.is_some();
        let restore = after_compaction.injected.unwrap_or_else(|| {
            Restoration {
                record,
                sealed: &[],
                layers: self.layers,
                describer: self.describer,
                compacted: Some(compacted),
                reader: Reader::of_agent(&record.conversation.agent),
                digest_bytes: usize::MAX,
                conversation_bytes: (self.conversation_bytes)(),
                has_short_summary: false,
            }
            .text()
        });
        let context = after_compaction.kept.iter().fold(known, joined);
        let texts = Texts { context: WordIndex::new(&context), restore: WordIndex::new(&restore) };
        let verdicts =
            [self.messages(record, &texts), self.files(record, &texts), tasks(record, &texts)];
        let mut compaction = JudgedCompaction {
            timestamp: record.summaries.last().map(|summary| summary.at).filter(|at| *at > 0),
            place,
            tallies: Default::default(),
            items: Vec::new(),
            is_summary_encrypted: compacted.summary.is_none(),
            summary,
            restore,
            is_injected,
        };
        for (kind, verdicts) in ItemKind::ALL.into_iter().zip(verdicts) {
            self.add_verdicts(kind, verdicts, &mut compaction);
        }
        compaction
    }

    /// `verdicts` has the latest first, and the compaction lists them the oldest first.
    fn add_verdicts(
        &mut self,
        kind: ItemKind,
        verdicts: Vec<Verdict>,
        compaction: &mut JudgedCompaction,
    ) {
        let mut tally = Tally::default();
        let start = compaction.items.len();
        for Verdict { key, text, outcome, part } in verdicts {
            tally.count(outcome);
            self.worst.note(key ^ kind as u64, outcome, compaction.is_injected);
            if tally.of(outcome) <= self.max_listed {
                compaction.items.push(JudgedItem { kind, outcome, text, part });
            }
        }
        compaction.items[start..].reverse();
        compaction.tallies[kind as usize] = tally;
    }

    fn messages(&mut self, record: &Record, texts: &Texts) -> Vec<Verdict> {
        let mut rules = HashMap::<u32, Vec<ItemOutcome>>::new();
        for rule in record.conversation.rules.in_force() {
            let outcome = texts.outcome(|text| text.quotes(&rule.quote.text));
            rules.entry(rule.quote.message).or_default().push(outcome);
        }
        let mut seen = HashSet::new();
        let verdicts = record.conversation.history().rev().filter_map(|message| {
            let indexed = self.messages.entry((message.at, message.number)).or_insert_with(|| {
                if message.is_acknowledgement() { None } else { IndexedMessage::new(&message.text) }
            });
            let indexed = indexed.as_ref().filter(|indexed| seen.insert(indexed.fingerprint))?;
            let (outcome, part) =
                indexed.judge(texts, rules.get(&message.number).map_or(&[], Vec::as_slice));
            let text = Rc::clone(&indexed.text);
            Some(Verdict { key: indexed.fingerprint, text, outcome, part })
        });
        verdicts.collect()
    }

    /// The summary is given the benefit of a bare name, unless two files have it.
    fn files(&self, record: &Record, texts: &Texts) -> Vec<Verdict> {
        let changed = record.work.changed.iter().rev();
        let paths: Vec<String> = changed.map(|file| self.describer.path(&file.path)).collect();
        let mut name_counts = HashMap::<&str, usize>::new();
        for path in &paths {
            *name_counts.entry(last_components(path, 1)).or_default() += 1;
        }
        let verdicts = paths.iter().map(|path| {
            let is_ambiguous = name_counts[last_components(path, 1)] > 1;
            let name = last_components(path, if is_ambiguous { 2 } else { 1 });
            let outcome = texts.outcome(|text| text.quotes(name));
            let key = text::fingerprint(path);
            Verdict { key, text: path.as_str().into(), outcome, part: None }
        });
        verdicts.collect()
    }
}

fn tasks(record: &Record, texts: &Texts) -> Vec<Verdict> {
    let open: Vec<_> = record.work.open_tasks().collect();
    let verdicts = open.into_iter().rev().map(|task| Verdict {
        key: text::fingerprint(format!("{} {}", task.id, task.subject)),
        text: task.subject.as_str().into(),
        outcome: texts.outcome(|text| text.says(text::head(&task.subject, MAX_SUBJECT_UNITS))),
        part: None,
    });
    verdicts.collect()
}

fn last_components(path: &str, parts: usize) -> &str {
    path.rmatch_indices(['/', '\\']).nth(parts - 1).map_or(path, |(place, _)| &path[place + 1..])
}
