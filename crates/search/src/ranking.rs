//! Scores passages with BM25, in which a word in a neighbouring passage counts for a part.
//!
//! The index has a list of keys for each term, and these lists alone give a rough score. Only the
//! passages that are best by that score are read and scored in full.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use anyhow::Result;
use handoff_base::Timestamp;

use crate::index::Index;
use crate::index::key::{Key, Part};
use crate::passage::{Passage, Role};
use crate::wanted::{Counter, Counts, IndexedTerm};

/// A word has these weights at a distance of 0, 1 and 2 passages.
const DISTANCE_WEIGHTS: [f32; 3] = [1.0, 0.55, 0.25];
/// A note or call is whole in itself, and has no neighbours to add to it.
const STANDALONE_WEIGHT: f32 = 1.3;
const SATURATION: f32 = 1.2;
const MAX_REPEATS: f32 = 3.0;
/// The rest of the session adds this share.
const SESSION_SHARE: f32 = 0.5;
/// Two terms in a row add this share.
const PHRASE_SHARE: f32 = 0.3;
const OWN_PROJECT_WEIGHT: f32 = 1.3;
/// A passage gains at most this much by being whole sentences, or by being new.
const LENGTH_GAIN: f32 = 0.2;
const NEWNESS_GAIN: f32 = 0.05;
const NEW_SECONDS: f32 = 30.0 * 86_400.0;
/// A tool call is one passage however long it is, so past this size its words count for less.
const LONG_BYTES: f32 = 600.0;
const LENGTH_LOSS: f32 = 0.3;
/// A question shares its words with a later one, and does not hold the answer.
const QUESTION_WEIGHT: f32 = 0.8;
/// An index is taken to have this many more passages, since in a small one every word is frequent.
const UNSEEN_PASSAGES: f32 = 500.0;

/// This says where to look, and how much work that may be.
pub struct Scope<'a> {
    pub ranges: Vec<Range<Key>>,
    /// The ranges hold this many passages.
    pub passages: u32,
    /// These are the ids of the user's project.
    pub here: &'a [i64],
    pub is_wanted: &'a dyn Fn(Key) -> bool,
    pub max_list_length: u32,
    pub max_candidates: usize,
    pub max_read: usize,
    pub now: Timestamp,
}

#[derive(Clone)]
pub struct Scored {
    pub key: Key,
    pub passage: Passage,
    pub score: f32,
    /// This says of each term whether the passage or one next to it has it.
    pub has_term: Vec<bool>,
}

pub struct Ranking<'a> {
    index: &'a Index,
    pub terms: &'a [IndexedTerm],
    pub scope: &'a Scope<'a>,
    counter: Counter<'a>,
    lists: Vec<Vec<Key>>,
    /// Each is a term's inverse frequency times its own weight.
    weights: Vec<f32>,
    read: BTreeMap<Key, (Passage, Counts)>,
}

impl<'a> Ranking<'a> {
    pub fn new(index: &'a Index, terms: &'a [IndexedTerm], scope: &'a Scope<'a>) -> Result<Self> {
        let mut lists = Vec::new();
        let mut weights = Vec::new();
        for term in terms {
            let (list, is_cut) = matching_keys(index, &term.expression(), scope)?;
            let holders = list.len() as f32 * if is_cut { 3.0 } else { 1.0 };
            let all = scope.passages as f32 + UNSEEN_PASSAGES;
            let of_term = (1.0 + all / (holders + 1.0)).ln();
            // Two characters that no passage has side by side are most likely no word.
            let doubt = if term.is_guess && list.is_empty() { 0.3 } else { 1.0 };
            weights.push(of_term * term.weight * doubt);
            lists.push(list);
        }
        let counter = Counter::new(terms);
        Ok(Self { index, terms, scope, counter, lists, weights, read: BTreeMap::new() })
    }

    /// Returns for each term whether any passage has it.
    pub fn known_terms(&self) -> Vec<bool> {
        self.lists.iter().map(|list| !list.is_empty()).collect()
    }

    /// Returns the share of the query's weight that the terms in `has` make up.
    pub fn coverage(&self, has: &[bool]) -> f32 {
        let found = self.weights.iter().zip(has).filter(|(_, has)| **has).map(|(weight, _)| weight);
        found.sum::<f32>() / self.weights.iter().sum::<f32>()
    }

    /// Returns how many words of the subject the terms in `has` are.
    pub fn specificity(&self, has: &[bool]) -> f32 {
        self.terms.iter().zip(has).filter(|(_, has)| **has).map(|(term, _)| term.specificity).sum()
    }

    /// Returns how many passages have the rarest word of the subject that is in `has`.
    pub fn fewest_holders(&self, has: &[bool]) -> usize {
        let found = self.terms.iter().zip(&self.lists).zip(has);
        let specific = found.filter(|((term, _), has)| **has && term.specificity > 0.0);
        specific.map(|((_, list), _)| list.len()).min().unwrap_or(usize::MAX)
    }

    /// Returns a score that can be compared across queries and indexes. As in a cosine, it is divided
    /// by the root of the query's weight, so that a short query must match whole and a long one need not.
    pub fn strength(&self, scored: &Scored) -> f32 {
        let rarest = (self.scope.passages as f32 + UNSEEN_PASSAGES).ln();
        scored.score / (self.weights.iter().sum::<f32>() * rarest).sqrt()
    }

    /// Returns the passages that were scored in full, the best first.
    pub fn best(&mut self) -> Result<Vec<Scored>> {
        let scope = self.scope;
        let mut session_scores = HashMap::new();
        let mut rough: Vec<(f32, Key)> = Vec::new();
        for key in self.candidates() {
            let session =
                *session_scores.entry(key.origin()).or_insert_with(|| self.session_score(key));
            let part = if key.part() == Part::Calls { Role::Call.weight() } else { 1.0 };
            let score = (self.rough_score(key) + session) * part * project_weight(key, scope);
            rough.push((score, key));
        }
        rough.sort_unstable_by(|one, other| other.0.total_cmp(&one.0).then(other.1.cmp(&one.1)));
        let mut scored = Vec::new();
        for (_, key) in rough.into_iter().take(scope.max_read) {
            self.read(key.around(2))?;
            let Some((passage, _)) = self.read.get(&key) else { continue };
            let age = (scope.now - passage.at).max(0) as f32;
            let factor = passage.role.weight()
                * project_weight(key, scope)
                * (1.0 + NEWNESS_GAIN / (1.0 + age / NEW_SECONDS));
            let score = (self.full_score(key) + session_scores[&key.origin()]) * factor;
            let near = |term: usize| {
                self.read.range(key.around(1)).any(|(_, it)| it.1.of_term[term] > 0.0)
            };
            let has_term = (0..self.terms.len()).map(near).collect();
            scored.push(Scored { key, passage: passage.clone(), score, has_term });
        }
        scored.sort_by(|one, other| other.score.total_cmp(&one.score));
        Ok(scored)
    }

    /// Returns a passage that has been read.
    pub fn passage(&self, key: Key) -> Option<&Passage> {
        self.read.get(&key).map(|(passage, _)| passage)
    }

    pub fn terms_in(&self, text: &str) -> Vec<bool> {
        self.counter.count(text).of_term.iter().map(|count| *count > 0.0).collect()
    }

    pub fn score_of_text(&self, text: &str) -> f32 {
        let counts = self.counter.count(text).of_term;
        self.weights.iter().zip(counts).map(|(weight, count)| weight * saturated(count)).sum()
    }

    /// Takes the keys from the lists of the rare terms. Frequent terms only add to their scores.
    fn candidates(&self) -> Vec<Key> {
        let scope = self.scope;
        let mut lists: Vec<&Vec<Key>> = self.lists.iter().collect();
        lists.sort_by_key(|list| list.len());
        let mut keys: Vec<Key> = Vec::new();
        for list in lists {
            if keys.len() < scope.max_read || keys.len() + list.len() <= scope.max_candidates {
                keys.extend(list.iter().filter(|key| (scope.is_wanted)(**key)));
            }
        }
        keys.sort_unstable();
        keys.dedup();
        keys
    }

    fn rough_score(&self, key: Key) -> f32 {
        let around = key.around(2);
        let of_term = |(list, weight): (&Vec<Key>, &f32)| {
            let near = list[list.partition_point(|it| *it < around.start)..].iter();
            let near = near.take_while(|it| **it < around.end).map(|it| distance_weight(key, *it));
            weight * saturated(near.sum())
        };
        self.lists.iter().zip(&self.weights).map(of_term).sum()
    }

    pub fn full_score(&self, key: Key) -> f32 {
        let Some((passage, own)) = self.read.get(&key) else { return 0.0 };
        let mut words = 0.0;
        let mut phrases = 0.0;
        for (term, weight) in self.weights.iter().enumerate() {
            let near = self.read.range(key.around(2));
            let counts = near
                .map(|(at, it)| distance_weight(key, *at) * it.1.of_term[term].min(MAX_REPEATS));
            words += weight * saturated(counts.sum());
            if own.follows[term] {
                phrases += weight.min(self.weights[term - 1]);
            }
        }
        let is_talk = passage.role.speaker().is_some();
        let length = if is_talk { (passage.text.len() as f32 / 200.0).min(1.0) } else { 1.0 };
        let excess = (passage.text.len() as f32 / LONG_BYTES - 1.0).max(0.0);
        let form = if passage.is_question() { QUESTION_WEIGHT } else { 1.0 };
        form * words * (1.0 + LENGTH_GAIN * length) / (1.0 + LENGTH_LOSS * excess)
            + PHRASE_SHARE * phrases
    }

    fn session_score(&self, key: Key) -> f32 {
        let all = key.all_of(Part::Text).start..key.all_of(Part::Notes).end;
        let of_term = |(list, weight): (&Vec<Key>, &f32)| {
            let before = |end: Key| list.partition_point(|it| *it < end);
            let count = (before(all.end) - before(all.start)) as f32;
            weight * count / (count + 1.5)
        };
        SESSION_SHARE * self.lists.iter().zip(&self.weights).map(of_term).sum::<f32>()
    }

    pub fn read(&mut self, keys: Range<Key>) -> Result<()> {
        for (key, passage) in self.index.passages(keys)? {
            self.read.entry(key).or_insert_with(|| {
                let counts = self.counter.count(&passage.text);
                (passage, counts)
            });
        }
        Ok(())
    }
}

/// Returns the keys that match, and whether there were too many to read them all. In that case the
/// user's project still gets a list of its own.
fn matching_keys(index: &Index, expression: &str, scope: &Scope<'_>) -> Result<(Vec<Key>, bool)> {
    let mut list = Vec::new();
    let mut is_cut = false;
    for range in &scope.ranges {
        let keys = index.matching(expression, range, scope.max_list_length)?;
        if keys.len() == scope.max_list_length as usize {
            is_cut = true;
            let own = scope.here.iter().map(|project| Key::of_project(*project));
            for own in own.filter(|own| own != range && range.contains(&own.start)) {
                list.extend(index.matching(expression, &own, scope.max_list_length)?);
            }
        }
        list.extend(keys);
    }
    list.sort();
    list.dedup();
    Ok((list, is_cut))
}

fn distance_weight(key: Key, other: Key) -> f32 {
    match key.part() {
        Part::Text | Part::Summaries => DISTANCE_WEIGHTS[key.0.abs_diff(other.0) as usize],
        Part::Notes | Part::Calls => STANDALONE_WEIGHT,
    }
}

fn project_weight(key: Key, scope: &Scope<'_>) -> f32 {
    if key.project() == 0 || scope.here.contains(&key.project()) { OWN_PROJECT_WEIGHT } else { 1.0 }
}

fn saturated(count: f32) -> f32 {
    count * (SATURATION + 1.0) / (count + SATURATION)
}
