//! Adopts the rules that a model points out by quoting the user.

use handoff_base::text;

use crate::quotation::{Citation, TypedMessages, has_passages};
use crate::reading::Lasts;
use crate::voice::OwnWords;
use crate::{Quote, Rule, Rules};

/// Each line is looked for in every message, so no more than this are read at a time.
const MAX_LINES: usize = 100;

impl Rules {
    /// Adopts what the `RULE:` lines of one text quote of the user. `lines` are without that mark,
    /// and `said` are the user's own words in each message, the oldest first.
    pub fn adopt_lines<'a>(&mut self, lines: &[&str], said: impl Iterator<Item = (u32, &'a str)>) {
        let messages = TypedMessages::new(said);
        let mut adopted = Vec::new();
        for citation in lines.iter().take(MAX_LINES).map(|line| Citation::new(line)) {
            for quote in citation.find_in(&messages) {
                let OwnWords { typed, pasted } = OwnWords::of(messages.text_of(quote.message));
                let is_typed = has_passages(&typed, &quote.text);
                if is_typed || has_passages(&(typed + &pasted), &quote.text) {
                    adopted.extend(self.adopt(quote, citation.gloss(), !is_typed));
                }
            }
        }
        let rules = Vec::from_iter(self.all.extract_if(.., |rule| adopted.contains(&rule.number)));
        let first = rules.first().map_or(u32::MAX, |rule| rule.quote.message);
        self.add_from_the_past(rules, messages.after(first));
    }

    /// Returns the number of the rule, if it is new or has new words.
    fn adopt(&mut self, quote: Quote, gloss: Option<String>, is_pasted: bool) -> Option<u32> {
        let is_part = |known: &str| text::states(&quote.text, known);
        let contains_quote = |known: &str| text::states(known, &quote.text);
        let overlaps = |known: &str| is_part(known) || contains_quote(known);
        let is_settled_by_user = self.undone.iter().any(|undone| overlaps(&undone.text))
            || self.all.iter().any(|rule| rule.is_settled_by_user() && overlaps(rule.as_typed()));
        if is_settled_by_user {
            return None;
        }
        // A model narrows a rule by retiring it and quoting a part, so only the same words renew
        // one.
        let is_known = |rule: &&mut Rule| {
            if rule.is_retired {
                text::is_same(&rule.quote.text, &quote.text)
            } else {
                contains_quote(&rule.quote.text)
            }
        };
        if let Some(known) = self.all.iter_mut().find(is_known) {
            known.is_lasting = true;
            known.lasts.take_if(|lasts| *lasts == Lasts::Request);
            known.is_retired = false;
            if known.memory.is_none() {
                known.gloss = gloss.or(known.gloss.take());
            }
            return None;
        }

        // A rule that is only a sentence of the quote grows to the whole of it, and keeps its id.
        let is_in_quote =
            |rule: &Rule| rule.quote.message == quote.message && is_part(&rule.quote.text);
        if self.all.iter().any(|rule| is_in_quote(rule) && rule.memory.is_some()) {
            return None;
        }
        let parts = Vec::from_iter(self.all.extract_if(.., |rule| is_in_quote(rule)));
        let number = parts.first().map_or_else(|| self.next_number(), |first| first.number);
        let is_adopted = parts.iter().all(|part| part.is_adopted);
        self.insert(Rule { is_adopted, gloss, is_pasted, ..Rule::new(number, quote) });
        Some(number)
    }
}
