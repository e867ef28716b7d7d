//! Ranks the memories for a query. They are read from their store, and not from the index.

use std::cmp::Reverse;

use handoff_base::project::Project;
use handoff_base::text::lexicon::folding::{fold_in_place, without_accents};
use handoff_memory::{Kind, Memory, Status};

use crate::query::Query;
use crate::term::Term;

/// Each kind of inexact match counts for this share of a term's weight.
const SYNONYM_WEIGHT: f32 = 0.9;
const TAG_WEIGHT: f32 = 0.8;
const PARTIAL_WEIGHT: f32 = 0.6;
const DETAILS_WEIGHT: f32 = 0.8;
const GUESS_WEIGHT: f32 = 0.4;
/// Coverage is compared in steps, so that near ties go to tag, project and recency.
const COVERAGE_STEPS: f32 = 10.0;

pub struct Ranked<'a> {
    pub memory: &'a Memory,
    /// This is the share of the query that it matches, with rare words counting more.
    pub coverage: f32,
    /// It has at least half of the query's words as they were typed.
    pub has_half: bool,
}

/// Returns the matches, the best first. They are ordered by how much of the query they match; then
/// by a tag in this project, a tag anywhere, text in this project and text anywhere; and then by
/// exactness, recency and type.
pub fn rank<'a>(memories: &'a [Memory], query: &Query, here: &Project) -> Vec<Ranked<'a>> {
    let filters = &query.filters;
    let wanted = memories.iter().filter(|memory| {
        filters.kind.is_none_or(|kind| kind == memory.kind)
            && filters.project.as_ref().is_none_or(|project| memory.applies_to(project))
            && filters.period.is_none_or(|period| period.has(memory.at))
            && (!query.wants_active || memory.is_active())
    });
    if query.terms.is_empty() {
        let mut listed: Vec<_> = wanted
            .filter(|memory| memory.status != Status::Archived)
            .map(|memory| Ranked { memory, coverage: 1.0, has_half: true })
            .collect();
        listed.sort_by_key(|ranked| filters.kind.is_some() && !ranked.memory.is_active());
        return listed;
    }
    let mut folded = String::new();
    let matched: Vec<(&Memory, Vec<f32>, bool)> =
        wanted.filter_map(|memory| strengths(memory, query, &mut folded)).collect();
    let weight = |(place, term): (usize, &Term)| {
        let holders = matched.iter().filter(|(_, strengths, _)| strengths[place] > 0.0).count();
        let rarity = (1.0 + memories.len() as f32 / (1 + holders) as f32).ln();
        match (term.is_guess, holders) {
            (true, 0) => rarity * GUESS_WEIGHT * GUESS_WEIGHT,
            (true, _) => rarity * GUESS_WEIGHT,
            _ => rarity,
        }
    };
    let weights: Vec<f32> = query.terms.iter().enumerate().map(weight).collect();
    let coverage = |strengths: &[f32]| {
        strengths.iter().zip(&weights).map(|(strength, weight)| strength * weight).sum::<f32>()
            / weights.iter().sum::<f32>()
    };
    let best = matched.iter().map(|(_, strengths, _)| coverage(strengths)).fold(0.0, f32::max);
    let project = filters.project.as_ref().unwrap_or(here);
    let mut ranked = Vec::new();
    for (memory, strengths, has_phrase) in &matched {
        let coverage = coverage(strengths);
        if coverage * 2.0 >= best {
            let has_half = strengths.iter().filter(|it| **it == 1.0).count() * 2 >= strengths.len();
            ranked.push((Ranked { memory, coverage, has_half }, *has_phrase));
        }
    }
    ranked.sort_by_cached_key(|(Ranked { memory, coverage, .. }, has_phrase)| {
        let has_tag = query.terms.iter().any(|term| is_tagged(memory, term));
        let leaning = 0.15 * f32::from(query.leaning == Some(memory.kind));
        let bonus = 0.15 * f32::from(*has_phrase) + 0.1 * f32::from(memory.is_of(project));
        let score = match query.terms.len() {
            1 => 1.0 + leaning,
            _ => coverage / best + (leaning + bonus),
        };
        let step = (COVERAGE_STEPS * score).round() as u32;
        let kind = [Kind::Blocker, Kind::Decision].map(|kind| memory.kind == kind);
        Reverse((
            step,
            memory.is_active(),
            has_tag,
            memory.is_of(project),
            memory.project.is_none(),
            (coverage * 100.0) as u32,
            memory.at,
            kind,
        ))
    });
    ranked.into_iter().map(|(ranked, _)| ranked).collect()
}

fn is_tagged(memory: &Memory, term: &Term) -> bool {
    memory.tags.iter().any(|tag| term.tags.contains(tag))
}

/// Returns how well `memory` matches each term, and whether it has the topic in one piece. Returns
/// `None` if it matches none.
fn strengths<'a>(
    memory: &'a Memory,
    query: &Query,
    folded: &mut String,
) -> Option<(&'a Memory, Vec<f32>, bool)> {
    folded.clear();
    let details = without_accents(&memory.details);
    folded.extend([
        &without_accents(&memory.title),
        "\n",
        &without_accents(&memory.content),
        "\n",
        &details,
    ]);
    fold_in_place(folded);
    let (main, details) = folded.split_at(folded.len() - details.len());
    let strength = |term: &Term| {
        let of =
            |text: &str| [0.0, PARTIAL_WEIGHT, SYNONYM_WEIGHT, 1.0][term.find(text).0 as usize];
        match of(main) {
            _ if term.word.len() >= 8 && memory.id.starts_with(&term.word) => 1.0,
            own if own >= SYNONYM_WEIGHT => own,
            other => other
                .max(of(details) * DETAILS_WEIGHT)
                .max(f32::from(is_tagged(memory, term)) * TAG_WEIGHT),
        }
    };
    let strengths: Vec<f32> = query.terms.iter().map(strength).collect();
    let is_real = |(term, strength): (&Term, &f32)| {
        *strength > 0.0 && (term.word.chars().count() > 1 || !term.is_guess)
    };
    let is_match = query.terms.iter().zip(&strengths).any(is_real);
    is_match.then(|| (memory, strengths, main.contains(&query.topic)))
}
