//! Holding the record against one summary, and against the restore that followed it or would have.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use handoff_agents::AfterCompaction;
use handoff_base::text;
use handoff_base::text::WordIndex;
use handoff_session::Layers;
use handoff_session::describe::Describer;
use handoff_session::event::Compacted;
use handoff_session::record::Record;

use super::matching::{Part, Split, Texts};
use super::outcome::WorstOutcomes;
use super::{ItemKind, ItemOutcome, JudgedCompaction, JudgedItem, Tally, Totals};
use crate::compaction::conversation::Reader;
use crate::compaction::pieces::Restoration;

/// A task is known by so much of its subject.
const SUBJECT_UNITS: usize = 150;

pub struct Judge<'a> {
    layers: &'a Layers,
    say: Describer<'a>,
    max_listed: usize,
    conversation_bytes: &'a dyn Fn() -> usize,
    /// By time and number. `None` for a bare "yes". Each compaction asks for every earlier message again.
    messages: HashMap<(i64, u32), Option<Split>>,
    worst: WorstOutcomes,
}

struct Fact {
    /// Tells it from the others of its kind, at every compaction.
    key: u64,
    text: Rc<str>,
    outcome: ItemOutcome,
    part: Option<Part>,
}

impl<'a> Judge<'a> {
    pub fn new(
        layers: &'a Layers,
        say: Describer<'a>,
        max_listed: usize,
        conversation_bytes: &'a dyn Fn() -> usize,
    ) -> Self {
        Self {
            layers,
            say,
            max_listed,
            conversation_bytes,
            messages: HashMap::new(),
            worst: WorstOutcomes::default(),
        }
    }

    pub fn totals(&self) -> Totals {
        self.worst.totals()
    }

    /// Of the compaction that `record` has just taken in, whose summary is the file's `place`th.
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
                say: self.say,
                compacted: Some(compacted),
                reader: Reader::of_agent(&record.conversation.agent),
                digest_bytes: usize::MAX,
                conversation_bytes: (self.conversation_bytes)(),
            }
            .text()
        });
        let context = after_compaction.kept.iter().fold(known, joined);
        let texts = Texts { context: WordIndex::new(&context), restore: WordIndex::new(&restore) };
        let facts =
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
        for (kind, facts) in ItemKind::ALL.into_iter().zip(facts) {
            self.enter(kind, facts, &mut compaction);
        }
        compaction
    }

    /// `facts` has the latest first, and the compaction lists them the oldest first.
    fn enter(&mut self, kind: ItemKind, facts: Vec<Fact>, compaction: &mut JudgedCompaction) {
        let (mut tally, start) = (Tally::default(), compaction.items.len());
        for Fact { key, text, outcome, part } in facts {
            tally.count(outcome);
            self.worst.note(key ^ kind as u64, outcome, compaction.is_injected);
            if tally.of(outcome) <= self.max_listed {
                compaction.items.push(JudgedItem { kind, outcome, text, part });
            }
        }
        compaction.items[start..].reverse();
        compaction.tallies[kind as usize] = tally;
    }

    fn messages(&mut self, record: &Record, texts: &Texts) -> Vec<Fact> {
        let mut rules = HashMap::<u32, Vec<ItemOutcome>>::new();
        for rule in record.conversation.rules.in_force() {
            let outcome = texts.outcome(|text| text.quotes(&rule.quote.text));
            rules.entry(rule.quote.message).or_default().push(outcome);
        }
        let mut seen = HashSet::new();
        let facts = record.conversation.history().rev().filter_map(|message| {
            let split = self.messages.entry((message.at, message.number)).or_insert_with(|| {
                (!message.is_acknowledgement()).then(|| Split::new(&message.text))?
            });
            let split = split.as_ref().filter(|split| seen.insert(split.fingerprint))?;
            let (outcome, part) =
                split.judge(texts, rules.get(&message.number).map_or(&[], Vec::as_slice));
            Some(Fact { key: split.fingerprint, text: Rc::clone(&split.text), outcome, part })
        });
        facts.collect()
    }

    /// The summary is given the benefit of a bare name, unless two files have it.
    fn files(&self, record: &Record, texts: &Texts) -> Vec<Fact> {
        let changed = record.work.changed.iter().rev();
        let paths: Vec<String> = changed.map(|file| self.say.path(&file.path)).collect();
        let mut namesakes = HashMap::<&str, usize>::new();
        for path in &paths {
            *namesakes.entry(ending(path, 1)).or_default() += 1;
        }
        let facts = paths.iter().map(|path| {
            let name = ending(path, if namesakes[ending(path, 1)] > 1 { 2 } else { 1 });
            let outcome = texts.outcome(|text| text.quotes(name));
            Fact { key: text::fingerprint(path), text: path.as_str().into(), outcome, part: None }
        });
        facts.collect()
    }
}

fn tasks(record: &Record, texts: &Texts) -> Vec<Fact> {
    let open: Vec<_> = record.work.open_tasks().collect();
    let facts = open.into_iter().rev().map(|task| Fact {
        key: text::fingerprint(format!("{} {}", task.id, task.subject)),
        text: task.subject.as_str().into(),
        outcome: texts.outcome(|text| text.says(text::head(&task.subject, SUBJECT_UNITS))),
        part: None,
    });
    facts.collect()
}

fn ending(path: &str, parts: usize) -> &str {
    path.rmatch_indices(['/', '\\']).nth(parts - 1).map_or(path, |(place, _)| &path[place + 1..])
}
