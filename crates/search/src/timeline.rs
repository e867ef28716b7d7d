//! "What did I work on yesterday?": each session of that time, with what was asked in it.

use anyhow::Result;
use handoff_base::text;
use handoff_base::text::phrase;

use crate::hits::Finder;
use crate::index::key::Part;
use crate::passage::Role;
use crate::query::Query;
use crate::{Hit, hits};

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

/// The latest `most` sessions, the earliest first.
pub fn hits(finder: &Finder<'_>, query: &Query, most: usize) -> Result<Vec<Hit>> {
    let (index, since) = (finder.index, query.filters.since.unwrap_or_default());
    let until = finder.until.unwrap_or(i64::MAX);
    let condition = format!(
        "role = {} and not is_continued and at >= {since} and at < {until}",
        Role::User as u8
    );
    let mut projects = index.projects()?;
    projects.retain(|known| finder.visible.has_project(known));
    let mut origins = index.origins_since(since)?;
    origins.sort_by_key(|origin| -origin.last_at);
    let mut found = Vec::new();
    for origin in
        origins.iter().filter(|it| it.is_session() && finder.visible.has_origin(index, it))
    {
        let Some(project) = projects.iter().find(|known| known.id == origin.project) else {
            continue;
        };
        if found.len() == most || query.filters.project.as_ref().is_some_and(|it| !project.is(it)) {
            continue;
        }
        let all = origin.key(Part::Text, 0).all_of(Part::Text);
        let mut requests = index.passages_where(&condition, all)?;
        requests.retain(|(_, it)| {
            let is_own_question = Some(origin.name.as_str()) == finder.env.session_id()
                && it.number == origin.progress.latest_message;
            !is_own_question && text::words(&it.text).count() >= MIN_WORDS
        });
        let Some((key, first)) = requests.first() else { continue };
        let spread = requests.iter().step_by(requests.len().div_ceil(MAX_REQUESTS));
        let text =
            Vec::from_iter(spread.map(|(_, it)| text::clip(&it.text, REQUEST_UNITS))).join(" → ");
        let mut hit = hits::hit_of(*key, first, origin, project.name.clone(), text);
        hit.kind = "timeline".to_owned();
        found.push(hit);
    }
    found.sort_by_key(|hit| hit.timestamp);
    Ok(found)
}
