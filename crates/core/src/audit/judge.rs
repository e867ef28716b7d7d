//! Holding the record against one summary, and against the text that would have followed it.

use std::collections::{HashMap, HashSet};

use super::{Compaction, Counts, Fate, Item, Kind};
use crate::internal::render::describe::Describer;
use crate::internal::render::layer1;
use crate::internal::session::Layers;
use crate::internal::session::record::Record;
use crate::internal::session::record::conversation::Message;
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

    /// Of the summary that `record` has just taken in.
    pub fn latest(&mut self, record: &Record) -> Option<Compaction> {
        let (summary, say) = (record.summaries.last()?, self.say);
        let restored = layer1::restored(record, self.layers, say, Some(&summary.text));
        let (in_summary, in_restored, mut items) =
            (Wording::new(&summary.text), Wording::new(&restored), Vec::new());
        let fate = |has: &dyn Fn(&Wording) -> bool| match () {
            () if has(&in_summary) => Fate::Kept,
            () if has(&in_restored) => Fate::Restored,
            () => Fate::LeftOut,
        };
        let rules = record
            .conversation
            .rules
            .in_force()
            .filter(|rule| in_restored.quotes(&rule.quote.text));
        let (with_restored_rule, mut seen): (HashSet<u32>, _) =
            (rules.map(|rule| rule.quote.message).collect(), HashSet::new());
        let messages = record.conversation.history().rev().filter_map(|message| {
            let phrase = self
                .phrases
                .entry((message.at, message.number))
                .or_insert_with(|| phrase_of(message));
            let phrase = phrase.as_ref().filter(|phrase| seen.insert(phrase.fingerprint()))?;
            let fate = fate(&|wording| wording.has(phrase) || wording.has_opening_of(phrase));
            let is_rule_back =
                fate == Fate::LeftOut && with_restored_rule.contains(&message.number);
            Some((if is_rule_back { Fate::Restored } else { fate }, message.text.as_str()))
        });
        let messages = tally(Kind::Message, messages, &mut items);
        let paths: Vec<String> =
            record.work.changed.iter().rev().map(|file| say.path(&file.path)).collect();
        let mut namesakes = HashMap::<&str, usize>::new();
        paths.iter().for_each(|path| *namesakes.entry(ending(path, 1)).or_default() += 1);
        // The summary is given the benefit of a bare name, unless two files have it.
        let files = paths.iter().map(|path| {
            let name = ending(path, if namesakes[ending(path, 1)] > 1 { 2 } else { 1 });
            (fate(&|wording| wording.quotes(name)), path.as_str())
        });
        let files = tally(Kind::File, files, &mut items);
        let open: Vec<&str> = record.work.open_tasks().map(|task| task.subject.as_str()).collect();
        let tasks = tally(
            Kind::Task,
            open.iter()
                .rev()
                .map(|subject| (fate(&|wording| wording.says(text::head(subject, 150))), *subject)),
            &mut items,
        );
        Some(Compaction {
            timestamp: Some(summary.at).filter(|at| *at > 0),
            messages,
            files,
            tasks,
            items,
            summary: summary.text.clone(),
            restored,
        })
    }
}

fn ending(path: &str, parts: usize) -> &str {
    path.rmatch_indices(['/', '\\']).nth(parts - 1).map_or(path, |(place, _)| &path[place + 1..])
}

fn phrase_of(message: &Message) -> Option<Phrase> {
    (!message.is_acknowledgement()).then(|| Phrase::new(&message.text))
}

/// `facts` has the latest first, and `items` gets them the oldest first.
fn tally<'t>(
    kind: Kind,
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
