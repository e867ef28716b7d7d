//! Finds the exchange that a rule or a note comes from.
//!
//! A model's note does not say where it was learned, so that is found by its words.

use std::collections::HashMap;

use handoff_base::text::terms::{Term, Terms};

use super::Record;
use super::exchange::{Message, Step};
use super::review::{Entry, RULE_KIND};

/// An exchange with less of a note's weight only happens to share some words with it.
const MIN_SHARE: f64 = 0.3;

pub struct Origin<'a> {
    pub number: u32,
    pub message: Option<&'a Message>,
    /// This is the reply or call that is nearest to the note.
    pub step: Option<&'a Step>,
}

impl Record {
    /// The record must be unsealed.
    pub fn origin_of(&self, entry: &Entry) -> Option<Origin<'_>> {
        let note = self.notes.get(&entry.id);
        let is_certain = entry.kind == RULE_KIND || note.is_some_and(|note| note.is_from_reply);
        let first_words = note.and_then(|note| note.corrected.first());
        let wanted = Terms::of(first_words.unwrap_or(&entry.text));
        let shared =
            |words: &str| Terms::of(words).iter().filter(|term| wanted.has(*term)).collect();

        let numbers = if is_certain { entry.message } else { 0 }..=entry.message;
        let mut candidates: Vec<(Origin<'_>, Terms)> = Vec::new();
        let mut message = None;
        for exchange in self.conversation.exchanges.iter().filter(|it| numbers.contains(&it.number))
        {
            // The rest of a long exchange has no message of its own.
            message = exchange.message.as_ref().or(message);
            if message.is_some_and(Message::is_abandoned) {
                continue;
            }
            let said: Terms = shared(message.map_or("", |message| &message.text));
            for step in exchange.steps.iter().map(Some).chain([None]) {
                let done: Terms = shared(&step.map(words_of).unwrap_or_default());
                let origin = Origin { number: exchange.number, message, step };
                candidates.push((origin, said.iter().chain(done.iter()).collect()));
            }
        }

        let mut holders = HashMap::<Term, f64>::new();
        for term in candidates.iter().flat_map(|(_, terms)| terms.iter()) {
            *holders.entry(term).or_default() += 1.0;
        }
        let count = candidates.len() as f64;
        let rarity = |term: Term| (1.0 + count / holders.get(&term).unwrap_or(&count)).ln();
        let weight = |terms: &Terms| terms.iter().map(rarity).sum::<f64>();
        // The first of equals wins, since that is where it was learned.
        let (best, terms) = (candidates.into_iter().rev())
            .max_by(|(_, one), (_, other)| weight(one).total_cmp(&weight(other)))?;
        let is_near = weight(&terms) >= MIN_SHARE * weight(&wanted);
        (is_near || (is_certain && entry.message > 0)).then_some(best)
    }
}

fn words_of(step: &Step) -> String {
    match step {
        Step::Reply { text, .. } => text.clone(),
        Step::Call(call) => {
            let outcome = call.error.as_ref().or(call.report.as_ref());
            format!("{}\n{}", call.input, outcome.map_or("", String::as_str))
        }
    }
}
