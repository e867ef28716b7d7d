//! Recalls at the prompt a passage of this repository that the user's message strongly matches, and
//! that the context lacks. Silence is the usual answer.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use handoff_base::cache::Stamp;
use handoff_base::config::Config;
use handoff_base::project::Project;
use handoff_base::store::lines;
use handoff_base::text::terms::Terms;
use handoff_base::{cache, store, text};
use handoff_memory::Kind;
use handoff_memory::store::Store;
use handoff_memory::store::deleted::Trace;
use handoff_rules::voice::OwnWords;
use handoff_session::Session;

use crate::index::key::{Key, Part};
use crate::index::{Index, Origin};
use crate::passage::{Passage, Role};
use crate::passages::SeenTexts;
use crate::ranking::{REPLY_MARK, Ranking, Scope, Scored};
use crate::term::{MAX_TERMS, terms_of};
use crate::wanted::IndexedTerm;
use crate::{Hit, passage, wanted};

const BUSY_TIMEOUT: Duration = Duration::from_millis(30);
const MAX_PROMPT_UNITS: usize = 2_000;
/// With a lead and two dates, the quotations stay within 800 characters.
const MAX_QUOTE_UNITS: usize = 400;
const MAX_TOTAL_UNITS: usize = 520;
const MIN_QUOTE_UNITS: usize = 120;
/// A passage must have this many words of the subject, and this share of the message's weight.
const MIN_SPECIFICITY: f32 = 2.0;
const MIN_COVERAGE: f32 = 0.6;
/// A passage that has only the fewest words needs more of the weight.
const MIN_COVERAGE_OF_FEW: f32 = 0.8;
/// The words must be this much rarer together than chance, which grows with the history.
const RARITY_OVER_CHANCE: f32 = 1.3;
const EVERYDAY_WEIGHT: f32 = 0.4;
const SECOND_HIT_SHARE: f32 = 0.85;
/// A text says what another does if it has this percentage of that one's terms.
const SAME_PERCENT: usize = 70;
const MAX_TURN_PASSAGES: i64 = 400;
const BYTES_PER_SYMBOL: usize = 40;
const BRIEFED_SECONDS: i64 = 7 * 86_400;

struct Recall<'a> {
    session: &'a Session<'a>,
    config: &'a Config,
    index: &'a Index,
    project: Project,
}

/// Returns at most two hits. They are noted, and never given to this session again.
pub fn at_prompt(session: &Session<'_>, config: &Config, prompt: &str) -> Result<Vec<Hit>> {
    // A fork has its parent's conversation in its context, and does not know that parent yet.
    if !cache::path(session.env).exists() || session.state.forked_at.is_some() {
        return Ok(Vec::new());
    }
    let Some(terms) = subject_of(prompt) else { return Ok(Vec::new()) };
    let Some(index) = Index::to_read(session.env, BUSY_TIMEOUT)? else { return Ok(Vec::new()) };
    index.begin_reading()?;
    let project = Project::at(&session.state.project);
    Recall { session, config, index: &index, project }.find(&terms)
}

/// Returns the terms of the message's questions, or else of all of it. Returns `None` if those are
/// too few to mean one thing, or too many.
fn subject_of(prompt: &str) -> Option<Vec<IndexedTerm>> {
    let OwnWords { typed, pasted } = OwnWords::of(text::head(prompt, MAX_PROMPT_UNITS));
    let words = typed + &pasted;
    let sentences = words
        .split_inclusive(['\n', '。', '？', '?', '！'])
        .flat_map(|it| it.split_inclusive(". "));
    let questions = String::from_iter(sentences.filter(|it| it.ends_with(['?', '？'])));
    [questions, words].into_iter().find_map(|text| {
        let terms = terms_of(&text, false);
        let mut wanted = wanted::of_terms(&terms, &text);
        for term in wanted.iter_mut().filter(|term| term.specificity == 0.0) {
            term.weight *= EVERYDAY_WEIGHT;
        }
        let specificity: f32 = wanted.iter().map(|term| term.specificity).sum();
        (specificity >= MIN_SPECIFICITY && terms.len() < MAX_TERMS).then_some(wanted)
    })
}

impl Recall<'_> {
    fn find(&self, terms: &[IndexedTerm]) -> Result<Vec<Hit>> {
        let mut projects = self.index.projects()?;
        projects.retain(|known| known.passages > 0 && (known.id == 0 || known.is(&self.project)));
        let here = Vec::from_iter(projects.iter().map(|known| known.id));
        let scope = Scope {
            ranges: here.iter().map(|project| Key::of_project(*project)).collect(),
            passages: projects.iter().map(|known| known.passages).sum(),
            here: &here,
            is_wanted: &|_| true,
            max_list_length: 400,
            max_candidates: 600,
            max_read: 10,
            now: self.session.env.now,
        };
        let mut ranking = Ranking::new(self.index, terms, &scope)?;
        if !is_strong(&ranking, &ranking.known_terms()) {
            return Ok(Vec::new());
        }
        let mut strong = ranking.best()?;
        strong.retain(|scored| is_strong(&ranking, &scored.has_term));
        let mut found = Vec::new();
        let mut seen = SeenTexts::default();
        let mut room = MAX_TOTAL_UNITS;
        let mut top = 0.0f32;
        // The log has two lines for each hit: where it is, and the hashes of its terms.
        let log_file = self.session.folder.join("recalled");
        let log = store::read_text_lossy(&log_file)?.unwrap_or_default();
        let mut new_lines = String::new();
        for scored in strong {
            let Some(origin) = self.index.origin_of(scored.key)? else { continue };
            let is_in_context = self.is_in_context(&origin, &scored);
            if is_in_context && scored.passage.role == Role::User
                || !may_be_recalled(&origin, &scored.passage)
                || !self.config.may_show(Path::new(&origin.folder), &self.session.state.project)
            {
                continue;
            }
            let location = format!("{}#{}\n", origin.name, scored.passage.number);
            let text = self.quotation(&mut ranking, &scored, room.min(MAX_QUOTE_UNITS))?;
            let Some(text) = text else { continue };
            // What is quoted must bear the match out by itself.
            let is_good = is_strong(&ranking, &ranking.terms_in(&text)) && is_prose(&text);
            if !is_good || new_lines.contains(&location) {
                continue;
            }
            // If the model has the best match already, the next best would only distract it.
            let is_known =
                is_in_context || log.contains(&location) || self.is_known(&text, &log)?;
            if is_known || scored.score < top * SECOND_HIT_SHARE {
                break;
            }
            if !self.is_closed(&origin, &text)? && seen.insert(&text) {
                room = room.saturating_sub(text::units(&text));
                top = top.max(scored.score);
                new_lines += &format!("{location}{}\n", term_hashes(&text));
                found.push(Hit::of_passage(scored.key, &scored.passage, &origin, text));
            }
            if found.len() == 2 || room < MIN_QUOTE_UNITS {
                break;
            }
        }
        if !found.is_empty() {
            lines::append(&log_file, |_| Ok(new_lines.into_bytes()))?;
        }
        Ok(found)
    }

    /// A message of the user's is of use only with the reply that ended its turn.
    fn quotation(
        &self,
        ranking: &mut Ranking<'_>,
        scored: &Scored,
        units: usize,
    ) -> Result<Option<String>> {
        if scored.passage.role != Role::User {
            return Ok(Some(ranking.window(scored, units, &|_| true)?.0));
        }
        let Scored { key, passage, .. } = scored;
        let later = *key..key.plus(MAX_TURN_PASSAGES).min(key.all_of(Part::Text).end);
        let condition = format!("role = {} and number = {}", Role::Reply as u8, passage.number);
        let replies = self.index.passages_where(&condition, later)?;
        let last = replies.iter().rposition(|(_, reply)| !reply.is_continued).unwrap_or_default();
        let fit = |(_, reply): &&(Key, Passage)| ranking.score_of_text(&reply.text);
        let best =
            replies[last..].iter().rev().max_by(|one, other| fit(one).total_cmp(&fit(other)));
        let said = text::clip(&passage.text, units / 2);
        let Some((key, passage)) = best.cloned() else {
            return Ok((!said.contains(['?', '？'])).then_some(said));
        };
        let room = units - text::units(&said) - text::units(REPLY_MARK);
        let (reply, _) =
            ranking.window(&Scored { key, passage, ..scored.clone() }, room, &|_| true)?;
        Ok(Some(format!("{said}{REPLY_MARK}{reply}")))
    }

    fn is_in_context(&self, origin: &Origin, scored: &Scored) -> bool {
        let Passage { role, label, number, at, .. } = &scored.passage;
        if *role == Role::Memory {
            // The brief at a session's start has these.
            let is_new = self.session.env.now - at < BRIEFED_SECONDS;
            return match Kind::read(label) {
                Some(Kind::Blocker | Kind::Preference) => true,
                kind => kind == Some(Kind::Decision) && is_new,
            };
        }
        origin.name == self.session.id
            && scored.key.part() == Part::Text
            && origin.progress.compacted_after.is_none_or(|after| *number > after)
    }

    /// Returns whether the last summary, the restore or an earlier recall has said `text`.
    fn is_known(&self, text: &str, log: &str) -> Result<bool> {
        let mut context =
            store::read_text_lossy(&self.session.prepared_restore())?.unwrap_or_default();
        if let Some(own) = self.index.origin_named(&self.session.id)? {
            let all = own.keys(Part::Summaries);
            let latest = format!(
                "number = (select max(number) from passages where key >= {} and key < {})",
                all.start.0, all.end.0
            );
            context
                .extend(self.index.passages_where(&latest, all)?.into_iter().map(|it| it.1.text));
        }
        let terms = Terms::of(text);
        let hashes = term_hashes(text);
        let is_logged = |line: &str| {
            let shared = hashes.split(' ').filter(|hash| line.contains(hash)).count();
            shared * 100 >= terms.len() * SAME_PERCENT
        };
        let mut pieces = Vec::from_iter(passage::pieces(&context));
        pieces.resize(pieces.len().max(3), "");
        let says_it = |near: &[&str]| terms.is_covered_by(&Terms::of(&near.concat()), SAME_PERCENT);
        Ok(log.lines().any(is_logged) || pieces.windows(3).any(says_it))
    }

    /// Returns whether `text` says what a closed memory, or a closed note of its session, said.
    fn is_closed(&self, origin: &Origin, text: &str) -> Result<bool> {
        if !origin.is_session() {
            return Ok(false);
        }
        let terms = Terms::of(text);
        let says = |closed: &str| {
            let closed = Terms::of(closed);
            !closed.is_empty() && closed.is_covered_by(&terms, SAME_PERCENT - 10)
        };
        let is_closed_note = format!("role = {}", Role::ClosedNote as u8);
        let notes = self.index.passages_where(&is_closed_note, origin.keys(Part::Notes))?;
        let store = Store::open_recent(self.session.env)?;
        // A hook has no time to blank what quotes a memory whose file was just deleted.
        if Trace::all(store.env).iter().any(|trace| trace.may_concern(&origin.name, text)) {
            return Ok(true);
        }
        let mut closed =
            store.memories().iter().filter(|it| !it.is_active() && it.applies_to(&self.project));
        Ok(notes.iter().any(|(_, note)| says(&note.text))
            || closed.any(|memory| says(&memory.content)))
    }
}

/// Files and tool output may be anyone's words, so they are never given unasked.
fn may_be_recalled(origin: &Origin, passage: &Passage) -> bool {
    match passage.role {
        // A summary lists the user's messages, which say nothing without their answers.
        Role::Summary if passage.text.lines().any(|it| it.trim_start().starts_with("- \"")) => {
            false
        }
        Role::User | Role::Reply | Role::Report | Role::Summary | Role::Note => origin.exists(),
        // A memory may have been edited or closed since it was indexed.
        Role::Memory => origin.stamp == Some(Stamp::of_file(&origin.path)),
        _ => false,
    }
}

/// A stretch of code, a table or a log has many symbols, and tells nothing by itself.
fn is_prose(text: &str) -> bool {
    let symbols = text.matches(['=', '|', '{', '}', '[', ']', '<', '>', '#', '(', ';']).count();
    symbols * BYTES_PER_SYMBOL <= text.len() + MIN_QUOTE_UNITS
}

/// Returns whether the terms in `has` are specific and rare enough to be no chance match.
fn is_strong(ranking: &Ranking<'_>, has: &[bool]) -> bool {
    let terms = ranking.terms.iter().zip(&ranking.rarity).zip(has);
    let found = || terms.clone().filter(|(_, has)| **has).map(|(it, _)| it);
    let specificity: f32 = found().map(|(term, _)| term.specificity).sum();
    let rarity: f32 = found().map(|(term, rarity)| term.specificity * rarity).sum();
    let min_coverage =
        if specificity < MIN_SPECIFICITY + 1.0 { MIN_COVERAGE_OF_FEW } else { MIN_COVERAGE };
    specificity >= MIN_SPECIFICITY
        && ranking.coverage(has) >= min_coverage
        && rarity >= RARITY_OVER_CHANCE * (ranking.scope.passages as f32).ln()
}

/// Returns hashes of the terms, so that the session's log holds no text of another session.
fn term_hashes(text: &str) -> String {
    Vec::from_iter(Terms::of(text).iter().map(|term| format!("{:08x}", term as u32))).join(" ")
}
