//! The hits that the index gives for a query.

use std::collections::HashSet;
use std::ops::Range;

use anyhow::Result;
use handoff_base::project::Project;
use handoff_base::text::lexicon::folding::fold;
use handoff_base::{Environment, Timestamp};

use crate::analysis::tokens_of;
use crate::index::key::{Key, Part};
use crate::index::{Index, Origin};
use crate::passage::{Passage, Role};
use crate::query::Query;
use crate::ranking::{Ranking, Scope};
use crate::term::Match;
use crate::visibility::Visibility;
use crate::{Hit, mark_of, wanted};

const HIT_UNITS: usize = 590;
/// A passage with less of the best one's score shares only a word or two with the query.
const MIN_SHARE: f32 = 0.35;
/// A hit with so many percent of its tokens in an earlier one only repeats that.
const REPEAT_PERCENT: usize = 75;
/// What a word counts for that was read as a type, a project or a time.
const FILTER_WORD: f32 = 0.4;

/// One search of the index.
pub struct Finder<'a> {
    pub index: &'a Index,
    pub env: &'a Environment,
    pub visible: &'a Visibility<'a>,
    /// The query as it was typed.
    pub text: &'a str,
    pub until: Option<Timestamp>,
}

/// The texts that have been given, so that none is given twice.
#[derive(Default)]
pub struct Given(Vec<HashSet<String>>);

impl Given {
    /// Returns false if it only repeats one.
    pub fn add(&mut self, text: &str) -> bool {
        let tokens = HashSet::from_iter(tokens_of(text));
        let repeats = |earlier: &HashSet<String>| {
            tokens.intersection(earlier).count() * 100 > tokens.len() * REPEAT_PERCENT
        };
        let is_new = !self.0.iter().any(repeats);
        self.0.extend(is_new.then_some(tokens));
        is_new
    }

    /// Whether the lines of `text` that answer `query` only have what was given, as a task has its
    /// decisions beside their memories.
    fn has_answers_of(&self, text: &str, query: &Query) -> bool {
        let answers =
            |line: &&str| query.terms.iter().any(|term| term.find(&fold(line)).0 != Match::None);
        let is_given = |line: &str| {
            let tokens = HashSet::from_iter(tokens_of(line));
            self.0.iter().any(|earlier| !earlier.is_empty() && earlier.is_subset(&tokens))
        };
        let mut lines = text.lines().filter(answers).peekable();
        lines.peek().is_some() && lines.all(is_given)
    }
}

impl Finder<'_> {
    /// The best first, each with how well it answers: 1 if it has the whole query.
    pub fn hits(&self, query: &Query, most: usize, given: &mut Given) -> Result<Vec<(f32, Hit)>> {
        let Self { index, env, .. } = *self;
        let filters = &query.filters;
        let mut all = Query::literal(self.text, filters).terms;
        all.retain(|term| query.terms.iter().all(|it| it.word != term.word));
        let is_plain = filters.project.is_none() && filters.since.is_none();
        let mut terms = wanted::of_terms(&query.terms, self.text);
        for mut term in wanted::of_terms(&all, self.text).into_iter().filter(|_| is_plain) {
            term.weight *= FILTER_WORD;
            terms.push(term);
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
        let (here, named) = (ids_of(&self.visible.here), filters.project.as_ref().map(ids_of));
        let recent = filters.since.map(|since| index.origins_since(since)).transpose()?;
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
            longest_list: 6_000,
            max_rough: 5_000,
            max_read: (most * 6).clamp(80, 2_000),
            now: env.now,
        };
        let mut ranking = Ranking::new(index, &terms, &scope)?;
        let (mut hits, mut shown) = (Vec::new(), Vec::<Range<Key>>::new());
        let mut best = None;
        for scored in ranking.best(&scope)? {
            let is_free = |key: Key| !shown.iter().any(|keys| keys.contains(&key));
            let Passage { role, number, at, .. } = scored.passage;
            let Some(origin) = index.origin_of(scored.key)? else { continue };
            let is_own_question = role == Role::User
                && Some(origin.name.as_str()) == env.session_id()
                && number == origin.progress.latest_message;
            let is_in_time = filters.since.is_none_or(|since| at >= since)
                && self.until.is_none_or(|until| at < until);
            let is_there = self.visible.has_origin(index, &origin);
            let is_others_rule =
                role == Role::Rule && origin.project > 0 && !scope.here.contains(&origin.project);
            if role == Role::Memory
                || is_own_question
                || is_others_rule
                || (role == Role::Task && given.has_answers_of(&scored.passage.text, query))
                || !(is_in_time && is_there && is_free(scored.key))
            {
                continue;
            }
            let (top, coverage) =
                *best.get_or_insert((scored.score, ranking.coverage(&scored.has)));
            if scored.score < top * MIN_SHARE || hits.len() == most {
                break;
            }
            let (text, keys) = ranking.window(&scored, HIT_UNITS, &is_free)?;
            if given.add(&text) {
                let project = projects.iter().find(|known| known.id == origin.project);
                let project = project.and_then(|known| known.name.clone());
                let hit = hit_of(scored.key, &scored.passage, &origin, project, text);
                hits.push((coverage * scored.score / top, hit));
                shown.push(keys);
            }
        }
        Ok(hits)
    }
}

pub fn hit_of(
    key: Key,
    passage: &Passage,
    origin: &Origin,
    project: Option<String>,
    text: String,
) -> Hit {
    let path = if key.part() == Part::Calls { &origin.log } else { &origin.path };
    let is_of_record = origin.is_session() && key.part() != Part::Calls;
    let place = match is_of_record {
        true => key.0 - origin.key(Part::Text, 0).0 + 1,
        false => passage.number.into(),
    };
    let kind = match passage.role {
        Role::User | Role::Reply => "session",
        Role::Abandoned => "rewound",
        Role::Report => "report",
        Role::Error => "error",
        _ => &passage.label,
    };
    Hit {
        id: format!("{}:{place}", mark_of(path)),
        source: passage.role.source(),
        kind: kind.to_owned(),
        status: if passage.role == Role::ClosedNote { "superseded" } else { "recorded" },
        text,
        timestamp: passage.at,
        project,
        path: Some(path.clone()),
        session: origin.is_session().then(|| origin.name.clone()),
        speaker: match passage.role {
            Role::Memory if passage.number > 0 => Role::Reply.speaker(),
            role => role.speaker(),
        },
        ..Hit::default()
    }
}
