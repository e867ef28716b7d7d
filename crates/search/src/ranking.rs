//! The one scorer of passages. It is BM25, where a word in a neighbouring passage counts for a part.
//!
//! The index's lists alone give a rough score. Only the best by that are read and scored in full.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use anyhow::Result;
use handoff_base::{Timestamp, text};

use crate::index::Index;
use crate::index::key::{Key, Part};
use crate::passage;
use crate::passage::{Passage, Role};
use crate::wanted::{Counter, Counts, IndexedTerm};

/// What a word counts for, by its distance in passages.
const NEARNESS: [f32; 3] = [1.0, 0.55, 0.25];
/// A note or call is whole in itself, and has no neighbours to add to it.
const ALONE: f32 = 1.3;
const SATURATION: f32 = 1.2;
const MAX_REPEATS: f32 = 3.0;
/// What the rest of the session adds, and two terms in a row.
const SESSION_SHARE: f32 = 0.3;
const PHRASE_SHARE: f32 = 0.3;
const THIS_PROJECT: f32 = 1.3;
/// The most that a passage gains by being whole sentences rather than a few words, or by being new.
const LENGTH_GAIN: f32 = 0.2;
const NEWNESS_GAIN: f32 = 0.05;
const NEW_SECONDS: f32 = 30.0 * 86_400.0;
/// An index is taken to have so many more passages, since in a small one every word is frequent.
const UNSEEN_PASSAGES: f32 = 500.0;

/// Stands between the user's words and the reply, in one hit.
pub const REPLY_MARK: &str = " ⏎ assistant: ";

/// Where to look, and how much work that may be.
pub struct Scope<'a> {
    pub ranges: Vec<Range<Key>>,
    /// How many passages those have.
    pub passages: u32,
    /// The ids of the user's project.
    pub here: &'a [i64],
    pub is_wanted: &'a dyn Fn(Key) -> bool,
    pub longest_list: u32,
    pub max_rough: usize,
    pub max_read: usize,
    pub now: Timestamp,
}

#[derive(Clone)]
pub struct Scored {
    pub key: Key,
    pub passage: Passage,
    pub score: f32,
    /// Which terms it or a passage next to it has.
    pub has: Vec<bool>,
}

pub struct Ranking<'a> {
    index: &'a Index,
    terms: &'a [IndexedTerm],
    counter: Counter<'a>,
    lists: Vec<Vec<Key>>,
    /// Each term's inverse frequency, and that times its own weight.
    pub rarity: Vec<f32>,
    pub weights: Vec<f32>,
    read: BTreeMap<Key, (Passage, Counts)>,
}

impl<'a> Ranking<'a> {
    pub fn new(index: &'a Index, terms: &'a [IndexedTerm], scope: &Scope<'_>) -> Result<Self> {
        let (mut lists, mut rarity, mut weights) = (Vec::new(), Vec::new(), Vec::new());
        for term in terms {
            let (list, is_cut) = list_of(index, &term.expression(), scope)?;
            let holders = list.len() as f32 * if is_cut { 3.0 } else { 1.0 };
            let all = scope.passages as f32 + UNSEEN_PASSAGES;
            let of_term = (1.0 + all / (holders + 1.0)).ln();
            // Two characters that no passage has side by side are most likely no word.
            let doubt = if term.is_guess && list.is_empty() { 0.3 } else { 1.0 };
            weights.push(of_term * term.weight * doubt);
            rarity.push(of_term);
            lists.push(list);
        }
        let (counter, read) = (Counter::new(terms), BTreeMap::new());
        Ok(Self { index, terms, counter, lists, rarity, weights, read })
    }

    /// Which terms any passage has.
    pub fn known_terms(&self) -> Vec<bool> {
        self.lists.iter().map(|list| !list.is_empty()).collect()
    }

    /// The share of the query's weight that the terms in `has` make up.
    pub fn coverage(&self, has: &[bool]) -> f32 {
        let found = self.weights.iter().zip(has).filter(|(_, has)| **has).map(|(weight, _)| weight);
        found.sum::<f32>() / self.weights.iter().sum::<f32>()
    }

    /// The best first.
    pub fn best(&mut self, scope: &Scope<'_>) -> Result<Vec<Scored>> {
        let mut of_session = HashMap::new();
        let mut rough: Vec<(f32, Key)> = Vec::new();
        for key in self.candidates(scope) {
            let session = *of_session.entry(key.origin()).or_insert_with(|| self.of_session(key));
            let part = if key.part() == Part::Calls { Role::Call.weight() } else { 1.0 };
            rough.push((
                (self.rough_score(key) + session) * part * nearness_to_user(key, scope),
                key,
            ));
        }
        rough.sort_unstable_by(|one, other| other.0.total_cmp(&one.0).then(other.1.cmp(&one.1)));
        let mut scored = Vec::new();
        for (_, key) in rough.into_iter().take(scope.max_read) {
            self.read(key.around(2))?;
            let Some((passage, _)) = self.read.get(&key) else { continue };
            let age = (scope.now - passage.at).max(0) as f32;
            let factor = passage.role.weight()
                * nearness_to_user(key, scope)
                * (1.0 + NEWNESS_GAIN / (1.0 + age / NEW_SECONDS));
            let score = (self.full_score(key) + of_session[&key.origin()]) * factor;
            let near = |term: usize| {
                self.read.range(key.around(1)).any(|(_, it)| it.1.of_term[term] > 0.0)
            };
            let has = (0..self.terms.len()).map(near).collect();
            scored.push(Scored { key, passage: passage.clone(), score, has });
        }
        scored.sort_by(|one, other| other.score.total_cmp(&one.score));
        Ok(scored)
    }

    /// The passage with as much around it as fits in `units`, on one line, and the keys of those.
    /// It stays within one message, except that a question runs on into its reply.
    pub fn window(
        &mut self,
        best: &Scored,
        units: usize,
        is_free: &dyn Fn(Key) -> bool,
    ) -> Result<(String, Range<Key>)> {
        let key = best.key;
        if text::units(&best.passage.text) > units {
            return Ok((self.best_stretch(&best.passage.text, units), key..key.plus(1)));
        }
        self.read(key.around(5))?;
        let mut keys = key..key.plus(1);
        let mut text = self.joined(&keys);
        loop {
            let passage = |key: Key| self.read.get(&key).map(|(passage, _)| passage);
            let is_reply = |it: &Passage| {
                best.passage.role == Role::User
                    && it.role == Role::Reply
                    && it.number == best.passage.number
            };
            let after = passage(keys.end).filter(|it| it.is_continued || is_reply(it));
            let before =
                passage(keys.start).filter(|it| it.is_continued).and(passage(keys.start.plus(-1)));
            let mut wider = Vec::new();
            wider.extend(after.map(|_| (keys.end, 1.1, keys.start..keys.end.plus(1))));
            wider.extend(before.map(|_| (keys.start.plus(-1), 1.0, keys.start.plus(-1)..keys.end)));
            let fitting = wider.into_iter().filter(|(added, ..)| is_free(*added)).filter_map(
                |(added, bias, keys)| {
                    let text = self.joined(&keys);
                    (text::units(&text) <= units)
                        .then(|| (self.full_score(added) * bias, keys, text))
                },
            );
            let Some((_, wider, joined)) = fitting.max_by(|one, other| one.0.total_cmp(&other.0))
            else {
                return Ok((text, keys));
            };
            (keys, text) = (wider, joined);
        }
    }

    pub fn terms_in(&self, text: &str) -> Vec<bool> {
        self.counter.count(text).of_term.iter().map(|count| *count > 0.0).collect()
    }

    pub fn score_of_text(&self, text: &str) -> f32 {
        let counts = self.counter.count(text).of_term;
        self.weights.iter().zip(counts).map(|(weight, count)| weight * saturated(count)).sum()
    }

    /// Each comes from the list of a rare term. The frequent terms only add to their scores.
    fn candidates(&self, scope: &Scope<'_>) -> Vec<Key> {
        let mut lists: Vec<&Vec<Key>> = self.lists.iter().collect();
        lists.sort_by_key(|list| list.len());
        let mut keys: Vec<Key> = Vec::new();
        for list in lists {
            if keys.len() < scope.max_read || keys.len() + list.len() <= scope.max_rough {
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
            let near = near.take_while(|it| **it < around.end).map(|it| nearness(key, *it));
            weight * saturated(near.sum())
        };
        self.lists.iter().zip(&self.weights).map(of_term).sum()
    }

    fn full_score(&self, key: Key) -> f32 {
        let Some((passage, own)) = self.read.get(&key) else { return 0.0 };
        let (mut words, mut phrases) = (0.0, 0.0);
        for (term, weight) in self.weights.iter().enumerate() {
            let near = self.read.range(key.around(2));
            let counts = near
                .map(|(other, (_, it))| nearness(key, *other) * it.of_term[term].min(MAX_REPEATS));
            words += weight * saturated(counts.sum());
            if own.follows[term] {
                phrases += weight.min(self.weights[term - 1]);
            }
        }
        let is_talk = passage.role.speaker().is_some();
        let length = if is_talk { (passage.text.len() as f32 / 200.0).min(1.0) } else { 1.0 };
        words * (1.0 + LENGTH_GAIN * length) + PHRASE_SHARE * phrases
    }

    fn of_session(&self, key: Key) -> f32 {
        let all = key.all_of(Part::Text).start..key.all_of(Part::Notes).end;
        let of_term = |(list, weight): (&Vec<Key>, &f32)| {
            let before = |end: Key| list.partition_point(|it| *it < end);
            let count = (before(all.end) - before(all.start)) as f32;
            weight * count / (count + 1.5)
        };
        SESSION_SHARE * self.lists.iter().zip(&self.weights).map(of_term).sum::<f32>()
    }

    fn read(&mut self, keys: Range<Key>) -> Result<()> {
        for (key, passage) in self.index.passages(keys)? {
            self.read.entry(key).or_insert_with(|| {
                let counts = self.counter.count(&passage.text);
                (passage, counts)
            });
        }
        Ok(())
    }

    fn joined(&self, keys: &Range<Key>) -> String {
        let mut joined = String::new();
        for (key, (passage, _)) in self.read.range(keys.clone()) {
            joined += match (*key == keys.start, passage.is_continued) {
                (true, true) => "…",
                (false, false) => REPLY_MARK,
                _ => "",
            };
            joined += &passage.text;
        }
        text::one_line(&joined)
    }

    /// Of a passage that is too long to be shown whole.
    fn best_stretch(&self, text: &str, units: usize) -> String {
        let line = text::one_line(text);
        let starts = passage::pieces(&line)
            .scan(0, |end, piece| Some(std::mem::replace(end, *end + piece.len())));
        let stretches = starts.map(|start| (start, text::clip(&line[start..], units - 1)));
        let scored: Vec<_> =
            stretches.map(|(start, text)| (self.score_of_text(&text), start, text)).collect();
        match scored.into_iter().rev().max_by(|one, other| one.0.total_cmp(&other.0)) {
            Some((_, 1.., stretch)) => format!("…{stretch}"),
            _ => text::clip(&line, units),
        }
    }
}

/// Also whether the list is too long to be read whole. The user's project then keeps its share.
fn list_of(index: &Index, expression: &str, scope: &Scope<'_>) -> Result<(Vec<Key>, bool)> {
    let (mut list, mut is_cut) = (Vec::new(), false);
    for range in &scope.ranges {
        let keys = index.matching(expression, range, scope.longest_list)?;
        if keys.len() == scope.longest_list as usize {
            is_cut = true;
            let own = scope.here.iter().map(|project| Key::of_project(*project));
            for own in own.filter(|own| own != range && range.contains(&own.start)) {
                list.extend(index.matching(expression, &own, scope.longest_list)?);
            }
        }
        list.extend(keys);
    }
    list.sort();
    list.dedup();
    Ok((list, is_cut))
}

fn nearness(key: Key, other: Key) -> f32 {
    match key.part() {
        Part::Text | Part::Summaries => NEARNESS[key.0.abs_diff(other.0) as usize],
        Part::Notes | Part::Calls => ALONE,
    }
}

fn nearness_to_user(key: Key, scope: &Scope<'_>) -> f32 {
    if key.project() == 0 || scope.here.contains(&key.project()) { THIS_PROJECT } else { 1.0 }
}

fn saturated(count: f32) -> f32 {
    count * (SATURATION + 1.0) / (count + SATURATION)
}
