//! Searches the index for a query, and turns the best passages that may be shown into hits.

use std::collections::HashSet;
use std::ops::Range;

use anyhow::Result;
use handoff_base::project::Project;
use handoff_base::text::lexicon::folding::fold;

use crate::analysis::tokens_of;
use crate::index::Index;
use crate::index::key::Key;
use crate::passage::{Passage, Role};
use crate::query::Query;
use crate::ranking::{Ranking, Scope};
use crate::term::Match;
use crate::visibility::Visibility;
use crate::window::Window;
use crate::{Hit, wanted};

const MAX_HIT_UNITS: usize = 590;
/// A passage with less of the best one's score shares only a word or two with the query.
const MIN_SCORE_SHARE: f32 = 0.35;
/// A hit with more than this percentage of its tokens in an earlier one only repeats that.
const REPEAT_PERCENT: usize = 75;
/// A word that was read as a type, a project or a time has this weight.
const FILTER_WORD_WEIGHT: f32 = 0.4;

#[derive(Clone, Copy)]
pub struct PassageSearch<'a> {
    pub index: &'a Index,
    pub visible: &'a Visibility<'a>,
}

/// This holds the tokens of each hit so far, so that no text is shown twice.
#[derive(Default)]
pub struct SeenTexts(Vec<HashSet<String>>);

impl SeenTexts {
    /// Returns false, and keeps nothing, if `text` only repeats an earlier one.
    pub fn insert(&mut self, text: &str) -> bool {
        let tokens = HashSet::from_iter(tokens_of(text));
        let repeats = |earlier: &HashSet<String>| {
            tokens.intersection(earlier).count() * 100 > tokens.len() * REPEAT_PERCENT
        };
        let is_new = !self.0.iter().any(repeats);
        if is_new {
            self.0.push(tokens);
        }
        is_new
    }

    /// Returns whether the lines of `text` that answer `query` were all seen already. That happens
    /// with a task, whose decisions are memories too.
    fn has_answers_of(&self, text: &str, query: &Query) -> bool {
        let answers =
            |line: &&str| query.terms.iter().any(|term| term.find(&fold(line)).0 != Match::None);
        let is_seen = |line: &str| {
            let tokens = HashSet::from_iter(tokens_of(line));
            self.0.iter().any(|earlier| !earlier.is_empty() && earlier.is_subset(&tokens))
        };
        let mut lines = text.lines().filter(answers).peekable();
        lines.peek().is_some() && lines.all(is_seen)
    }
}

impl PassageSearch<'_> {
    /// Returns the hits and their scores, the best first. A hit with the whole query scores 1.
    pub fn hits(&self, query: &Query, max: usize, seen: &mut SeenTexts) -> Result<Vec<(f32, Hit)>> {
        let index = self.index;
        let Visibility { env, request, .. } = *self.visible;
        let filters = &query.filters;
        let mut terms = wanted::of_terms(&query.terms, request.text);
        if filters.project.is_none() && filters.period.is_none() {
            let mut filter_words = Query::literal(request.text, filters).terms;
            filter_words.retain(|term| query.terms.iter().all(|it| it.word != term.word));
            for mut term in wanted::of_terms(&filter_words, request.text) {
                term.weight *= FILTER_WORD_WEIGHT;
                terms.push(term);
            }
        }
        let mut projects = index.projects()?;
        let count = projects.len();
        projects.retain(|known| self.visible.has_project(known));
        let ranges = if projects.len() == count {
            Key::ALL.to_vec()
        } else {
            let of = |id| [Key::of_project(id), Key::calls_of_project(id)];
            projects.iter().flat_map(|known| of(known.id)).collect()
        };
        let ids_of = |project: &Project| -> Vec<i64> {
            projects.iter().filter(|known| known.is(project)).map(|known| known.id).collect()
        };
        let here = ids_of(&self.visible.here);
        let named = filters.project.as_ref().map(ids_of);
        let recent = filters.period.map(|it| index.origins_during(it)).transpose()?;
        let recent: Option<HashSet<i64>> = recent.map(|all| all.iter().map(|it| it.id).collect());
        let is_wanted = |key: Key| {
            named.as_ref().is_none_or(|ids| key.project() == 0 || ids.contains(&key.project()))
                && recent.as_ref().is_none_or(|ids| ids.contains(&key.origin()))
        };
        let scope = Scope {
            ranges,
            passages: projects.iter().map(|known| known.passages).sum(),
            here: named.as_ref().unwrap_or(&here),
            is_wanted: &is_wanted,
            max_list_length: 6_000,
            max_candidates: 5_000,
            max_read: (max * 6).clamp(80, 2_000),
            now: env.now,
        };
        let mut ranking = Ranking::new(index, &terms, &scope)?;
        let mut hits = Vec::new();
        let mut shown: Vec<Range<Key>> = Vec::new();
        let mut best = None;
        for scored in ranking.best()? {
            let is_free = |key: Key| !shown.iter().any(|keys| keys.contains(&key));
            let Passage { role, number, at, .. } = scored.passage;
            let Some(origin) = index.origin_of(scored.key)? else { continue };
            let is_own_question = role == Role::User && origin.is_current_message(env, number);
            let is_in_time = filters.period.is_none_or(|period| period.has(at));
            let is_visible = self.visible.has_origin(index, &origin);
            let is_others_rule =
                role == Role::Rule && origin.project > 0 && !scope.here.contains(&origin.project);
            if role == Role::Memory
                || is_own_question
                || is_others_rule
                || (role == Role::Task && seen.has_answers_of(&scored.passage.text, query))
                || !(is_in_time && is_visible && is_free(scored.key))
            {
                continue;
            }
            let (top, coverage) =
                *best.get_or_insert((scored.score, ranking.coverage(&scored.has_term)));
            if scored.score < top * MIN_SCORE_SHARE || hits.len() == max {
                break;
            }
            let Window { text, keys } = ranking.window(&scored, MAX_HIT_UNITS, &is_free)?;
            if seen.insert(&text) {
                let project = projects.iter().find(|known| known.id == origin.project);
                let mut hit = Hit::of_passage(scored.key, &scored.passage, &origin, text);
                hit.project = project.and_then(|known| known.name.clone());
                hits.push((coverage * scored.score / top, hit));
                shown.push(keys);
            }
        }
        Ok(hits)
    }
}
