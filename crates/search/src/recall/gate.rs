//! Decides whether a passage matches a prompt well enough to be given unasked.

use handoff_base::Timestamp;

use super::subject::Form;
use crate::passage::{Passage, Role};
use crate::ranking::{Ranking, Scored};

/// The best passage must match an open question this strongly, as `Ranking::strength` measures it,
/// and a closed one more.
const MIN_STRENGTH: f32 = 2.3;
const MIN_STRENGTH_IF_CLOSED: f32 = 3.2;
/// A fact that was stated once scores little, so it is enough that it has this much of the question.
const MIN_COVERAGE_OF_FACT: f32 = 0.6;
/// A plain match has this much of the message, in this many words that name its subject.
const PLAIN_COVERAGE: f32 = 0.8;
const MIN_SPECIFICITY: f32 = 2.0;
/// Talk that scores little may still be the answer, if no more passages than this have its word.
const MAX_HOLDERS: usize = 8;
const BYTES_PER_SYMBOL: usize = 100;

pub fn is_strong(ranking: &Ranking<'_>, form: Form, scored: &Scored) -> bool {
    let min_strength = match form {
        Form::Open => MIN_STRENGTH,
        Form::Closed => MIN_STRENGTH_IF_CLOSED,
        Form::Aside | Form::Statement => return false,
    };
    ranking.strength(scored) >= min_strength
        && ranking.specificity(&scored.has_term) >= MIN_SPECIFICITY
}

/// Returns whether one passage has most of what the message is about. The less the message asks,
/// the more must that passage have been written down on purpose.
pub fn is_stated(ranking: &Ranking<'_>, form: Form, scored: &Scored) -> bool {
    let passage = &scored.passage;
    let has = ranking.terms_in(&passage.text);
    let is_users_word = passage.role == Role::User && is_plain_statement(&passage.text);
    let has_enough =
        ranking.specificity(&has) >= 1.0 && ranking.coverage(&has) >= MIN_COVERAGE_OF_FACT;
    if matches!(passage.role, Role::Memory | Role::Note) {
        return if form > Form::Aside { has_enough } else { is_plain_match(ranking, &has) };
    }
    let is_match = match form {
        Form::Open => (is_users_word && has_enough) || is_plain_match(ranking, &scored.has_term),
        Form::Closed => is_users_word && is_plain_match(ranking, &has),
        Form::Aside | Form::Statement => false,
    };
    is_match && ranking.fewest_holders(&scored.has_term) <= MAX_HOLDERS
}

/// A later statement with the same rare word may have changed a fact, in other words than the question's.
pub fn may_correct(ranking: &Ranking<'_>, scored: &Scored, stated_at: Timestamp) -> bool {
    let Passage { role, text, at, .. } = &scored.passage;
    *role == Role::User
        && *at > stated_at
        && is_plain_statement(text)
        && ranking.fewest_holders(&ranking.terms_in(text)) <= MAX_HOLDERS
}

pub fn is_plain_match(ranking: &Ranking<'_>, has: &[bool]) -> bool {
    ranking.specificity(has) >= MIN_SPECIFICITY && ranking.coverage(has) >= PLAIN_COVERAGE
}

/// A question states nothing, and nor does a pasted log or piece of code, which has many symbols.
fn is_plain_statement(text: &str) -> bool {
    let symbols = text.matches(['=', '|', '{', '}', '[', ']', '<', '>']).count();
    !text.contains(['?', '？']) && symbols <= 1 + text.len() / BYTES_PER_SYMBOL
}
