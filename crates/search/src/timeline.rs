//! Answers "What did I work on yesterday?" with each session of that time, with what was asked in
//! it.

use anyhow::Result;
use handoff_base::text;
use handoff_base::text::phrase;

use crate::Hit;
use crate::index::key::Part;
use crate::passage::Role;
use crate::passages::PassageSearch;
use crate::query::Query;

/// A query that has a time and no other words than these asks for a timeline.
const WORDS: &str = "^work|worked|working|done|doing|happen|happened|sessions|session|timeline|since|\
    last|past|做|干|忙|工作|做过|干过|做些|干些|忙些|些|事|事情|活|会话|发生|进展 $";
const REQUEST_UNITS: usize = 110;
const MAX_REQUESTS: usize = 5;
/// A shorter message, such as "go on", says nothing of the work.
const MIN_WORDS: usize = 3;

pub fn is_asked_for(query: &Query) -> bool {
    let is_of_timeline = |word: &str| {
        phrase::matches(WORDS, word) || text::words(word).all(|word| phrase::matches(WORDS, word))
    };
    query.filters.since.is_some()
        && query.filters.kind.is_none()
        && query.terms.iter().all(|term| is_of_timeline(&term.word))
}

/// Returns the latest `limit` sessions, the earliest first.
pub fn hits(search: &PassageSearch<'_>, query: &Query, limit: usize) -> Result<Vec<Hit>> {
    let PassageSearch { index, visible, until } = *search;
    let since = query.filters.since.unwrap_or_default();
    let until = until.unwrap_or(i64::MAX);
    let condition = format!(
        "role = {} and not is_continued and at >= {since} and at < {until}",
        Role::User as u8
    );
    let mut projects = index.projects()?;
    projects.retain(|known| visible.has_project(known));
    let mut origins = index.origins_since(since)?;
    origins.sort_by_key(|origin| -origin.last_at);
    let mut found = Vec::new();
    origins.retain(|it| it.is_session() && visible.has_origin(index, it));
    for origin in &origins {
        let Some(project) = projects.iter().find(|it| it.id == origin.project) else { continue };
        if found.len() == limit || query.filters.project.as_ref().is_some_and(|it| !project.is(it))
        {
            continue;
        }
        let mut requests = index.passages_where(&condition, origin.keys(Part::Text))?;
        requests.retain(|(_, it)| !origin.is_current_message(visible.env, it.number));
        requests.retain(|(_, it)| text::words(&it.text).count() >= MIN_WORDS);
        let Some((key, first)) = requests.first() else { continue };
        let spread = requests.iter().step_by(requests.len().div_ceil(MAX_REQUESTS));
        let text =
            Vec::from_iter(spread.map(|(_, it)| text::clip(&it.text, REQUEST_UNITS))).join(" → ");
        let hit = Hit::of_passage(*key, first, origin, text);
        found.push(Hit { kind: "timeline".to_owned(), project: project.name.clone(), ..hit });
    }
    found.sort_by_key(|hit| hit.timestamp);
    Ok(found)
}
