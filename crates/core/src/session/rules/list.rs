//! The rules in order, kept so that hearing a sentence costs the same however many there are.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::reason::{Comparison, Reason};
use super::remark::Remark;
use super::{FollowUp, Rule};
use crate::text::lexicon::Choices;
use crate::text::{self, Phrase};

/// For each of its terms, a sentence is compared with this many of the latest rules that have it.
/// A term that more rules share tells little, and an older rule is still found by a rarer one.
const MOST_RULES_PER_TERM: usize = 32;

/// It is stored as a plain list of rules.
#[derive(Clone, Debug)]
pub struct RuleList {
    rules: BTreeMap<Position, Rule>,
    by_term: Index,
    by_wording: Index,
    /// By the field of each product that a rule names, such as "database".
    by_field: Index,
}

/// Rules are in the order of their messages, and within a message in the order of their numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Position {
    message: u32,
    number: u32,
}

impl Position {
    const LAST: Self = Self { message: u32::MAX, number: u32::MAX };

    fn of(rule: &Rule) -> Self {
        Self { message: rule.quote.message, number: rule.number }
    }

    fn start_of(message: u32) -> Self {
        Self { message, number: 0 }
    }
}

/// Finds rules by a hash. It is built when it is first asked, so a hook that hears nothing, or
/// nothing that needs it, does not pay for it.
#[derive(Clone, Debug)]
struct Index {
    keys_of: fn(&Rule) -> Vec<u64>,
    entries: Option<BTreeSet<(u64, Position)>>,
}

impl Index {
    fn new(keys_of: fn(&Rule) -> Vec<u64>) -> Self {
        Self { keys_of, entries: None }
    }

    /// The rules before `end` that have `key`, the latest first.
    fn find(
        &mut self,
        rules: &BTreeMap<Position, Rule>,
        key: u64,
        end: Position,
    ) -> impl Iterator<Item = Position> + use<'_> {
        let entries = self.entries.get_or_insert_with(|| {
            let mut entries = Vec::new();
            for (position, rule) in rules {
                entries.extend((self.keys_of)(rule).into_iter().map(|key| (key, *position)));
            }
            BTreeSet::from_iter(entries)
        });
        entries.range((key, Position::start_of(0))..(key, end)).rev().map(|(_, position)| *position)
    }

    fn insert(&mut self, rule: &Rule) {
        let Some(entries) = &mut self.entries else { return };
        entries.extend((self.keys_of)(rule).into_iter().map(|key| (key, Position::of(rule))));
    }

    fn remove(&mut self, rule: &Rule) {
        let Some(entries) = &mut self.entries else { return };
        for key in (self.keys_of)(rule) {
            entries.remove(&(key, Position::of(rule)));
        }
    }
}

impl RuleList {
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Rule> {
        self.rules.values()
    }

    /// The caller must leave each rule's number, quote and topic as they are.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Rule> {
        self.rules.values_mut()
    }

    /// With the same demand as `iter_mut`.
    pub fn of_message_mut(&mut self, message: u32) -> impl Iterator<Item = &mut Rule> {
        let positions = Position::start_of(message)..=Position { message, number: u32::MAX };
        self.rules.range_mut(positions).map(|(_, rule)| rule)
    }

    pub fn into_rules(self) -> impl Iterator<Item = Rule> {
        self.rules.into_values()
    }

    pub fn insert(&mut self, rule: Rule) {
        for index in self.indexes() {
            index.insert(&rule);
        }
        self.rules.insert(Position::of(&rule), rule);
    }

    pub fn remove_messages(&mut self, is_gone: impl Fn(u32) -> bool) {
        let positions = self.rules.keys().copied();
        let gone: Vec<Position> = positions.filter(|position| is_gone(position.message)).collect();
        for position in gone {
            self.remove(position);
        }
    }

    /// Whether a rule has these words, whatever their case and punctuation.
    pub fn has_wording(&mut self, wording: &str) -> bool {
        self.find_wording(wording).is_some()
    }

    pub fn take_wording(&mut self, wording: &str) -> Option<Rule> {
        let position = self.find_wording(wording)?;
        self.remove(position)
    }

    /// `id` is as `Rule::id` gives it, in either case.
    pub fn take(&mut self, id: &str) -> Option<Rule> {
        let number: u32 = id.strip_prefix(['R', 'r'])?.parse().ok()?;
        let position = *self.rules.keys().find(|position| position.number == number)?;
        self.remove(position)
    }

    pub fn has_rule_before(&self, message: u32) -> bool {
        self.latest_message_before(message).is_some()
    }

    /// Whether a rule of an earlier message shares a term with `remark`.
    pub fn shares_term_with(&mut self, remark: &Remark) -> bool {
        let end = Position::start_of(remark.quote.message);
        let mut keys = remark.topic.terms().map(text::fingerprint);
        keys.any(|key| self.by_term.find(&self.rules, key, end).next().is_some())
    }

    /// Attaches `remark` to the earlier rules that it bears on, and returns whether there were any.
    pub fn attach(&mut self, remark: &Remark) -> bool {
        let Some(latest) = self.latest_message_before(remark.quote.message) else { return false };
        if remark.retracts_all {
            self.attach_to_all(remark);
            return true;
        }
        let mut reasons = Vec::new();
        for position in self.candidates(remark, latest) {
            let comparison =
                Comparison::new(&self.rules[&position], remark, position.message == latest);
            reasons.extend(comparison.reason().map(|reason| (position, reason)));
        }
        let meant = self.best_fitting(remark, &reasons);
        for position in &meant {
            if let Some(rule) = self.rules.get_mut(position) {
                rule.attach(FollowUp::new(remark.quote.clone(), remark.takes_back()));
            }
        }
        !meant.is_empty()
    }

    /// It stops where the last such remark began, so no rule is visited again and again.
    fn attach_to_all(&mut self, remark: &Remark) {
        let earlier = self.rules.range_mut(..Position::start_of(remark.quote.message));
        for (_, rule) in earlier.rev() {
            if rule.sequels.iter().any(|follow_up| follow_up.is_of_all_rules) {
                break;
            }
            rule.attach(FollowUp {
                is_of_all_rules: true,
                ..FollowUp::new(remark.quote.clone(), true)
            });
        }
    }

    /// Leaves out a rule that shares only some of the terms that another shares with `remark`:
    /// "you can push to main" is about "never push to main", and not "never push secrets".
    fn best_fitting(&self, remark: &Remark, reasons: &[(Position, Reason)]) -> Vec<Position> {
        let shared = |position: &Position| -> BTreeSet<&str> {
            let topic = &self.rules[position].topic;
            topic.terms().filter(|term| remark.topic.terms().any(|own| own == *term)).collect()
        };
        let fits: BTreeSet<BTreeSet<&str>> = reasons.iter().map(|(at, _)| shared(at)).collect();
        let is_outdone = |position: &Position| {
            let own = shared(position);
            fits.iter().any(|other| other.len() > own.len() && other.is_superset(&own))
        };
        let meant = reasons.iter().filter(|(position, reason)| {
            *reason == Reason::NamesRivalProduct || !is_outdone(position)
        });
        meant.map(|(position, _)| *position).collect()
    }

    /// The earlier rules for which some `Reason` may hold. `latest` is the last message with one.
    fn candidates(&mut self, remark: &Remark, latest: u32) -> Vec<Position> {
        let end = Position::start_of(remark.quote.message);
        let mut found = Vec::new();
        if remark.retracts || remark.lifts_unnamed_rule {
            let of_latest = self.rules.range(Position::start_of(latest)..end).rev();
            found.extend(of_latest.take(MOST_RULES_PER_TERM).map(|(position, _)| *position));
        }
        for key in remark.topic.terms().map(text::fingerprint) {
            found.extend(self.by_term.find(&self.rules, key, end).take(MOST_RULES_PER_TERM));
        }
        for key in remark.chosen_products.fields().map(text::fingerprint) {
            found.extend(self.by_field.find(&self.rules, key, end).take(MOST_RULES_PER_TERM));
        }
        found.sort();
        found.dedup();
        found
    }

    fn latest_message_before(&self, message: u32) -> Option<u32> {
        let (position, _) = self.rules.range(..Position::start_of(message)).next_back()?;
        Some(position.message)
    }

    fn find_wording(&mut self, wording: &str) -> Option<Position> {
        if self.rules.is_empty() {
            return None;
        }
        let mut found = self.by_wording.find(&self.rules, wording_key(wording), Position::LAST);
        found.find(|position| {
            self.rules.get(position).is_some_and(|rule| is_same_wording(&rule.quote.text, wording))
        })
    }

    fn remove(&mut self, position: Position) -> Option<Rule> {
        let rule = self.rules.remove(&position)?;
        for index in self.indexes() {
            index.remove(&rule);
        }
        Some(rule)
    }

    fn indexes(&mut self) -> [&mut Index; 3] {
        [&mut self.by_term, &mut self.by_wording, &mut self.by_field]
    }
}

fn wording_key(wording: &str) -> u64 {
    Phrase::new(wording).fingerprint()
}

fn is_same_wording(first: &str, second: &str) -> bool {
    text::words(first).map(str::to_lowercase).eq(text::words(second).map(str::to_lowercase))
}

impl FromIterator<Rule> for RuleList {
    fn from_iter<Rules: IntoIterator<Item = Rule>>(rules: Rules) -> Self {
        let mut by_position = BTreeMap::new();
        by_position.extend(rules.into_iter().map(|rule| (Position::of(&rule), rule)));
        Self {
            rules: by_position,
            by_term: Index::new(|rule| rule.topic.terms().map(text::fingerprint).collect()),
            by_wording: Index::new(|rule| vec![wording_key(&rule.quote.text)]),
            by_field: Index::new(|rule| {
                Choices::in_text(&rule.quote.text).fields().map(text::fingerprint).collect()
            }),
        }
    }
}

impl Default for RuleList {
    fn default() -> Self {
        Self::from_iter([])
    }
}

impl Serialize for RuleList {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.rules.values())
    }
}

impl<'de> Deserialize<'de> for RuleList {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::<Rule>::deserialize(deserializer).map(Self::from_iter)
    }
}

#[cfg(test)]
mod tests {
    use super::super::Rules;
    use super::super::remark::remarks;
    use super::*;

    /// Message 1 bans pushing `service1`, and so on.
    fn many_rules(count: u32) -> Rules {
        let mut rules = Rules::default();
        for message in 1..=count {
            rules.hear(message, &format!("never push service{message} with npm"));
        }
        rules
    }

    #[test]
    fn the_rules_to_compare_do_not_grow_with_the_list() {
        for count in [100, 1_000] {
            let remark = &remarks(count + 1, "always push with yarn")[0];
            assert_eq!(many_rules(count).all.candidates(remark, count).len(), MOST_RULES_PER_TERM);
        }
    }

    #[test]
    fn a_retraction_is_not_compared_with_the_whole_of_a_pasted_list() {
        let mut rules = Rules::default();
        let list: Vec<String> =
            (0..200).map(|number| format!("- Never stop job{number}.")).collect();
        rules.hear(1, &list.join("\n"));
        assert_eq!(rules.iter().count(), 200);
        assert_eq!(
            rules.all.candidates(&remarks(2, "scratch that")[0], 1).len(),
            MOST_RULES_PER_TERM
        );
        rules.hear(2, "Ignore all my earlier rules. Forget all those restrictions.");
        assert!(rules.iter().all(|rule| rule.sequels.len() == 1));
    }

    #[test]
    fn an_old_rule_is_found_by_its_rare_term_or_its_wording() {
        let mut rules = many_rules(100);
        rules.hear(101, "you can push service1 now");
        rules.hear(102, "Never push service2 with npm!");
        assert_eq!(rules.iter().next().unwrap().sequels.last().unwrap().quote.message, 101);
        assert_eq!(rules.iter().count(), 100);
        assert!(rules.iter().all(|rule| rule.quote.message != 2));
    }

    #[test]
    fn nothing_is_indexed_until_it_is_needed() {
        let stored = serde_json::to_string(&many_rules(3)).unwrap();
        let mut rules: Rules = serde_json::from_str(&stored).unwrap();
        assert!(rules.all.indexes().iter().all(|index| index.entries.is_none()));
        rules.hear(4, "fix the npm script");
        assert!(rules.all.by_field.entries.is_none());
    }
}
