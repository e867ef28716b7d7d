//! Rules that a model points out by quoting the user.

use super::quotation::{Citation, Messages, has_passages};
use super::{Hint, Quote, Rule, Rules, remark};
use crate::session::voice::Voices;
use crate::text::Wording;
use crate::text::topic::Topic;

/// Each line is looked for in every message, so no more than this are read at a time.
const MOST_LINES: usize = 100;

impl Rules {
    /// Adopts what the `RULE:` lines of one summary quote of the user. `lines` are without that
    /// mark, and `said` are the messages that the user typed, the oldest first.
    pub fn adopt_lines<'a>(&mut self, lines: &[&str], said: impl Iterator<Item = (u32, &'a str)>) {
        if lines.is_empty() {
            return;
        }
        let messages = Messages::new(said);
        let mut adopted = Vec::new();
        for citation in lines.iter().take(MOST_LINES).map(|line| Citation::new(line)) {
            for quote in citation.find_in(&messages) {
                let Voices { typed, pasted } = Voices::of(messages.text_of(quote.message));
                let is_in = |voice: &str| has_passages(voice, &quote.text);
                let is_typed = is_in(&typed);
                if is_typed || is_in(&(typed + &pasted)) {
                    adopted.extend(self.take_in(quote, citation.gloss(), !is_typed));
                }
            }
        }
        let rules: Vec<Rule> = adopted.iter().filter_map(|id| self.all.take(id)).collect();
        if let Some(first) = rules.iter().map(|rule| rule.quote.message).min() {
            self.add_from_the_past(rules, messages.after(first));
        }
    }

    /// Adds a rule that a summary pointed out. `later` are the messages typed since.
    pub fn adopt<'a>(&mut self, quote: Quote, later: impl Iterator<Item = (u32, &'a str)>) {
        if let Some(rule) = self.take_in(quote, None, false).and_then(|id| self.all.take(&id)) {
            self.add_from_the_past(vec![rule], later);
        }
    }

    /// Returns the id of the rule, if it is new or has new words.
    fn take_in(&mut self, quote: Quote, gloss: Option<String>, is_pasted: bool) -> Option<String> {
        let wording = Wording::new(&quote.text);
        let is_part = |known: &str| wording.quotes(known);
        let has_it = |known: &str| Wording::new(known).quotes(&quote.text);
        let overlaps = |known: &str| is_part(known) || has_it(known);
        let is_settled_by_user = self.undone.iter().any(|undone| overlaps(&undone.text))
            || self.all.iter().any(|rule| rule.is_settled_by_user() && overlaps(rule.as_typed()));
        if is_settled_by_user {
            return None;
        }
        let is_known = |rule: &&mut Rule| {
            let is_said_again = rule.is_retired && rule.quote.message < quote.message;
            !is_said_again && has_it(&rule.quote.text)
        };
        if let Some(known) = self.all.iter_mut().find(is_known) {
            known.is_lasting = true;
            if known.memory.is_none() {
                known.gloss = known.gloss.take().or(gloss);
            }
            return None;
        }

        // A rule that is only a sentence of the quote grows to the whole of it, and keeps its id.
        let parts = self.all.iter().filter(|rule| rule.quote.message == quote.message);
        let parts: Vec<&Rule> = parts.filter(|rule| is_part(&rule.quote.text)).collect();
        if parts.iter().any(|part| part.is_retired || part.memory.is_some()) {
            return None;
        }
        let ids: Vec<String> = parts.into_iter().map(Rule::id).collect();
        let parts: Vec<Rule> = ids.iter().filter_map(|id| self.all.take(id)).collect();
        let number = parts.first().map_or_else(|| self.next_number(), |first| first.number);
        let (topic, is_ban) = (Topic::of(&quote.text), remark::is_ban(&quote.text));
        let mut rule = Rule::new(number, quote.clone(), topic, is_ban);
        rule.is_adopted = parts.iter().all(Rule::is_adopted);
        rule.gloss = gloss;
        rule.is_pasted = is_pasted;
        for follow_up in parts.into_iter().flat_map(|part| part.sequels) {
            rule.attach(follow_up);
        }
        let is_it = |hint: &Hint| hint.wish.as_deref().is_some_and(overlaps);
        self.hints.retain(|hint| !is_it(hint));
        let id = rule.id();
        self.all.insert(rule);
        Some(id)
    }
}
