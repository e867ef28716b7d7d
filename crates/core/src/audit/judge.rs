//! Holding the record against one summary, and against the text that would have followed it.

use std::collections::{HashMap, HashSet};

use super::{Compaction, Counts, Fate, Item, ItemKind};
use crate::internal::render::describe::Describer;
use crate::internal::render::layer1;
use crate::internal::session::Layers;
use crate::internal::session::event::Compacted;
use crate::internal::session::record::Record;
use crate::internal::session::record::exchange::Message;
use crate::text;
use crate::text::{Phrase, Wording};

const MOST_LISTED: usize = 40;
const SHOWN_UNITS: usize = 200;

pub struct Judge<'a> {
    layers: &'a Layers,
    say: Describer<'a>,
    /// By its time and number. `None` for a bare "yes". Each compaction asks for every earlier message again.
    phrases: HashMap<(i64, u32), Option<Phrase>>,
}

impl<'a> Judge<'a> {
    pub fn new(layers: &'a Layers, say: Describer<'a>) -> Self {
        Self { layers, say, phrases: HashMap::new() }
    }

    /// Of the compaction that `record` has just taken in.
    pub fn judge(&mut self, record: &Record, compacted: &Compacted) -> Compaction {
        let summary = compacted.summary.clone().unwrap_or_default();
        let context =
            compacted.kept.iter().fold(summary.clone(), |text, kept| text + "\n\n" + kept);
        let restored = layer1::restored(record, self.layers, self.say, Some(&context));
        let texts = Texts { context: Wording::new(&context), restored: Wording::new(&restored) };
        let mut items = Vec::new();
        Compaction {
            timestamp: record.summaries.last().map(|summary| summary.at).filter(|at| *at > 0),
            messages: self.messages(record, &texts, &mut items),
            files: self.files(record, &texts, &mut items),
            tasks: tasks(record, &texts, &mut items),
            items,
            summary,
            restored,
        }
    }

    fn messages(&mut self, record: &Record, texts: &Texts, items: &mut Vec<Item>) -> Counts {
        let rules = record.conversation.rules.in_force();
        let restored_rules = rules.filter(|rule| texts.restored.quotes(&rule.quote.text));
        let with_restored_rule: HashSet<u32> =
            restored_rules.map(|rule| rule.quote.message).collect();
        let mut seen = HashSet::new();
        let fates = record.conversation.history().rev().filter_map(|message| {
            let key = (message.at, message.number);
            let phrase = self.phrases.entry(key).or_insert_with(|| phrase_of(message));
            let phrase = phrase.as_ref().filter(|phrase| seen.insert(phrase.fingerprint()))?;
            let fate = match texts.fate(|text| text.has(phrase) || text.has_opening_of(phrase)) {
                Fate::LeftOut if with_restored_rule.contains(&message.number) => Fate::Restored,
                fate => fate,
            };
            Some((fate, message.text.as_str()))
        });
        tally(ItemKind::Message, fates, items)
    }

    /// The summary is given the benefit of a bare name, unless two files have it.
    fn files(&self, record: &Record, texts: &Texts, items: &mut Vec<Item>) -> Counts {
        let changed = record.work.changed.iter().rev();
        let paths: Vec<String> = changed.map(|file| self.say.path(&file.path)).collect();
        let mut namesakes = HashMap::<&str, usize>::new();
        for path in &paths {
            *namesakes.entry(ending(path, 1)).or_default() += 1;
        }
        let fates = paths.iter().map(|path| {
            let name = ending(path, if namesakes[ending(path, 1)] > 1 { 2 } else { 1 });
            (texts.fate(|text| text.quotes(name)), path.as_str())
        });
        tally(ItemKind::File, fates, items)
    }
}

/// What the model had after a compaction, and what we would have added.
struct Texts {
    context: Wording,
    restored: Wording,
}

impl Texts {
    fn fate(&self, has_it: impl Fn(&Wording) -> bool) -> Fate {
        if has_it(&self.context) {
            Fate::Kept
        } else if has_it(&self.restored) {
            Fate::Restored
        } else {
            Fate::LeftOut
        }
    }
}

fn tasks(record: &Record, texts: &Texts, items: &mut Vec<Item>) -> Counts {
    let open: Vec<&str> = record.work.open_tasks().map(|task| task.subject.as_str()).collect();
    let fate = |subject: &str| texts.fate(|text| text.says(text::head(subject, 150)));
    tally(ItemKind::Task, open.into_iter().rev().map(|subject| (fate(subject), subject)), items)
}

fn ending(path: &str, parts: usize) -> &str {
    path.rmatch_indices(['/', '\\']).nth(parts - 1).map_or(path, |(place, _)| &path[place + 1..])
}

fn phrase_of(message: &Message) -> Option<Phrase> {
    (!message.is_acknowledgement()).then(|| Phrase::new(&message.text))
}

/// `facts` has the latest first, and `items` gets them the oldest first.
fn tally<'t>(
    kind: ItemKind,
    facts: impl Iterator<Item = (Fate, &'t str)>,
    items: &mut Vec<Item>,
) -> Counts {
    let (mut counts, start) = ([0; 3], items.len());
    for (fate, text) in facts {
        counts[fate as usize] += 1;
        if counts[fate as usize] <= MOST_LISTED {
            items.push(Item {
                kind,
                fate,
                text: text::clip(text::head(text, 4 * SHOWN_UNITS), SHOWN_UNITS),
            });
        }
    }
    items[start..].reverse();
    Counts { kept: counts[0], restored: counts[1], left_out: counts[2] }
}
