//! Answers the queries that name a time and no subject. "What did I work on yesterday?" lists the
//! sessions of that time, and "what did we decide this week?" the decisions that they noted.

use anyhow::Result;
use handoff_base::text;
use handoff_base::text::phrase;

use crate::Hit;
use crate::index::key::Part;
use crate::index::{Index, IndexedProject, Origin};
use crate::passage::Role;
use crate::passages::PassageSearch;
use crate::period::Period;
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
    query.filters.period.is_some()
        && query.filters.kind.is_none()
        && query.terms.iter().all(|term| is_of_timeline(&term.word))
}

/// Returns the latest `limit` sessions, the earliest first.
pub fn hits(search: &PassageSearch<'_>, query: &Query, limit: usize) -> Result<Vec<Hit>> {
    let PassageSearch { index, visible } = *search;
    let period = query.filters.period.unwrap_or(Period::since(0));
    let Period { start, end } = period;
    let condition = format!(
        "role = {} and not is_continued and at >= {start} and at < {end}",
        Role::User as u8
    );
    let mut projects = index.projects()?;
    projects.retain(|known| visible.has_project(known));
    let mut origins = index.origins_during(period)?;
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

/// Returns the decisions of the latest sessions, until there are at least `limit`.
pub fn decisions(
    index: &Index,
    projects: &[IndexedProject],
    is_visible: &dyn Fn(&Origin) -> bool,
    period: Option<Period>,
    limit: usize,
) -> Result<Vec<Hit>> {
    let period = period.unwrap_or(Period::since(0));
    let mut origins = index.origins_during(period)?;
    origins.sort_by_key(|origin| -origin.last_at);
    let mut found: Vec<Hit> = Vec::new();
    for origin in origins.iter().filter(|origin| origin.is_session()) {
        let Some(project) = projects.iter().find(|it| it.id == origin.project) else { continue };
        let mut notes = index.passages(origin.keys(Part::Notes))?;
        notes.retain(|(_, note)| {
            note.role == Role::Note && note.note_kind() == Some("decision") && period.has(note.at)
        });
        if notes.is_empty() || !is_visible(origin) {
            continue;
        }
        for (key, note) in notes.iter().rev() {
            // A session that resumes another has its notes too.
            if found.iter().all(|hit| hit.text != note.text) {
                let hit = Hit::of_passage(*key, note, origin, note.text.clone());
                found.push(Hit { project: project.name.clone(), ..hit });
            }
        }
        if found.len() >= limit {
            break;
        }
    }
    Ok(found)
}
