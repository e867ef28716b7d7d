//! Recall at the prompt: a passage of this repository that the user's message strongly matches, and
//! that the context lacks. Silence is the usual answer.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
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

use crate::hits::Given;
use crate::index::key::{Key, Part};
use crate::index::{Index, Origin};
use crate::passage::{Passage, Role};
use crate::ranking::{REPLY_MARK, Ranking, Scope, Scored};
use crate::term::{MAX_TERMS, terms_of};
use crate::wanted::IndexedTerm;
use crate::{Hit, hits, wanted};

const TIMEOUT: Duration = Duration::from_millis(30);
const READ_UNITS: usize = 2_000;
/// With a lead and two dates, the quotations stay within 800 characters.
const FIRST_UNITS: usize = 400;
const ALL_UNITS: usize = 520;
const MIN_QUOTATION: usize = 120;
/// A passage must have so many words of the subject, and so much of the message's weight.
const MIN_TELLING: f32 = 2.0;
const MIN_COVERAGE: f32 = 0.6;
/// With only the fewest words, more of the weight.
const COVERAGE_OF_FEW: f32 = 0.8;
/// In a longer history, words meet by chance more often. This is how much rarer they must be together.
const RARITY_OVER_CHANCE: f32 = 1.3;
const EVERYDAY_WEIGHT: f32 = 0.4;
const SECOND_HIT_SHARE: f32 = 0.85;
/// A text says what another does if it has so many percent of that one's terms.
const SAME_PERCENT: usize = 70;
/// In passages.
const MAX_TURN: i64 = 400;
const CHARACTERS_PER_SIGN: usize = 40;
const BRIEFED_SECONDS: i64 = 7 * 86_400;

struct Recall<'a> {
    session: &'a Session<'a>,
    config: &'a Config,
    index: &'a Index,
    project: Project,
}

/// At most two hits. They are noted, and never given to this session again.
pub fn at_prompt(session: &Session<'_>, config: &Config, prompt: &str) -> Result<Vec<Hit>> {
    // A fork has its parent's conversation in its context, and does not know that parent yet.
    if !cache::path(session.env).exists() || session.state.forked_at.is_some() {
        return Ok(Vec::new());
    }
    let Some(terms) = subject_of(prompt) else { return Ok(Vec::new()) };
    let Some(index) = Index::to_read(session.env, TIMEOUT)? else { return Ok(Vec::new()) };
    index.begin_reading()?;
    Recall { session, config, index: &index, project: Project::at(&session.state.project) }
        .find(&terms)
}

/// The terms of the message's questions, or else of all of it. `None` if those are too few to mean
/// one thing, or too many.
fn subject_of(prompt: &str) -> Option<Vec<IndexedTerm>> {
    let OwnWords { typed, pasted } = OwnWords::of(text::head(prompt, READ_UNITS));
    let words = typed + &pasted;
    let sentences = words
        .split_inclusive(['\n', '。', '？', '?', '！'])
        .flat_map(|it| it.split_inclusive(". "));
    let questions = String::from_iter(sentences.filter(|it| it.ends_with(['?', '？'])));
    [questions, words].into_iter().find_map(|text| {
        let terms = terms_of(&text, false);
        let mut wanted = wanted::of_terms(&terms, &text);
        for term in wanted.iter_mut().filter(|term| term.telling == 0.0) {
            term.weight *= EVERYDAY_WEIGHT;
        }
        let telling: f32 = wanted.iter().map(|term| term.telling).sum();
        (telling >= MIN_TELLING && terms.len() < MAX_TERMS).then_some(wanted)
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
            longest_list: 400,
            max_rough: 600,
            max_read: 10,
            now: self.session.env.now,
        };
        let mut ranking = Ranking::new(self.index, terms, &scope)?;
        if !is_strong(&ranking, terms, &ranking.known_terms(), &scope) {
            return Ok(Vec::new());
        }
        let mut strong = ranking.best(&scope)?;
        strong.retain(|scored| is_strong(&ranking, terms, &scored.has, &scope));
        let (mut found, mut given, mut room, mut top) =
            (Vec::new(), Given::default(), ALL_UNITS, 0.0f32);
        let mut marks = String::new();
        let told = store::read_text_lossy(&self.told_file())?.unwrap_or_default();
        for scored in strong {
            let Some(origin) = self.index.origin_of(scored.key)? else { continue };
            let is_in_context = self.is_in_context(&origin, &scored);
            if is_in_context && scored.passage.role == Role::User
                || !may_be_recalled(&origin, &scored.passage)
                || !self.config.may_show(Path::new(&origin.folder), &self.session.state.project)
            {
                continue;
            }
            let mark = format!("{}#{}\n", origin.name, scored.passage.number);
            let text = self.quotation(&mut ranking, &scored, room.min(FIRST_UNITS))?;
            let Some(text) = text.filter(|_| !marks.contains(&mark)) else { continue };
            // What is quoted must bear the match out by itself.
            if !is_strong(&ranking, terms, &ranking.terms_in(&text), &scope) || !is_prose(&text) {
                continue;
            }
            // If the model has the best match already, the next best would only distract it.
            let is_known = is_in_context || told.contains(&mark) || self.is_known(&text, &told)?;
            if is_known || scored.score < top * SECOND_HIT_SHARE {
                break;
            }
            if !self.is_closed(&origin, &text)? && given.add(&text) {
                (room, top) = (room.saturating_sub(text::units(&text)), top.max(scored.score));
                marks += &format!("{mark}{}\n", prints_of(&text));
                found.push(hits::hit_of(scored.key, &scored.passage, &origin, None, text));
            }
            if found.len() == 2 || room < MIN_QUOTATION {
                break;
            }
        }
        if !found.is_empty() {
            lines::append(&self.told_file(), |_| Ok(marks.into_bytes()))?;
        }
        Ok(found)
    }

    /// The user's earlier message is of use with what came of it: the reply that ended that turn.
    fn quotation(
        &self,
        ranking: &mut Ranking<'_>,
        scored: &Scored,
        units: usize,
    ) -> Result<Option<String>> {
        if scored.passage.role != Role::User {
            return Ok(Some(ranking.window(scored, units, &|_| true)?.0));
        }
        let later = scored.key..scored.key.plus(MAX_TURN).min(scored.key.all_of(Part::Text).end);
        let condition =
            format!("role = {} and number = {}", Role::Reply as u8, scored.passage.number);
        let replies = self.index.passages_where(&condition, later)?;
        let last = replies.iter().rposition(|(_, reply)| !reply.is_continued).unwrap_or_default();
        let fit = |(_, reply): &&(Key, Passage)| ranking.score_of_text(&reply.text);
        let best =
            replies[last..].iter().rev().max_by(|one, other| fit(one).total_cmp(&fit(other)));
        let said = text::clip(&scored.passage.text, units / 2);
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

    /// Whether the last summary, the restore or an earlier recall has said it.
    fn is_known(&self, text: &str, told: &str) -> Result<bool> {
        let mut context =
            store::read_text_lossy(&self.session.prepared_restore())?.unwrap_or_default();
        if let Some(own) = self.index.origin_named(&self.session.id)? {
            let all = own.key(Part::Summaries, 0).all_of(Part::Summaries);
            let latest = format!(
                "number = (select max(number) from passages where key >= {} and key < {})",
                all.start.0, all.end.0
            );
            context
                .extend(self.index.passages_where(&latest, all)?.into_iter().map(|it| it.1.text));
        }
        let terms = Terms::of(text);
        let prints = prints_of(text);
        let was_told = told.lines().any(|line| {
            prints.split(' ').filter(|print| line.contains(print)).count() * 100
                >= terms.len() * SAME_PERCENT
        });
        let mut pieces = Vec::from_iter(crate::passage::pieces(&context));
        pieces.resize(pieces.len().max(3), "");
        Ok(was_told
            || pieces
                .windows(3)
                .any(|near| terms.is_covered_by(&Terms::of(&near.concat()), SAME_PERCENT)))
    }

    /// Whether it says what a closed memory, or a closed note of its session, said.
    fn is_closed(&self, origin: &Origin, text: &str) -> Result<bool> {
        if !origin.is_session() {
            return Ok(false);
        }
        let terms = Terms::of(text);
        let says = |closed: &str| {
            let closed = Terms::of(closed);
            !closed.is_empty() && closed.is_covered_by(&terms, SAME_PERCENT - 10)
        };
        let notes = origin.key(Part::Notes, 0).all_of(Part::Notes);
        let notes =
            self.index.passages_where(&format!("role = {}", Role::ClosedNote as u8), notes)?;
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

    fn told_file(&self) -> PathBuf {
        self.session.folder.join("recalled")
    }
}

/// Files and tool output may be anyone's words, so they are never given unasked.
fn may_be_recalled(origin: &Origin, passage: &Passage) -> bool {
    match passage.role {
        // A summary lists the user's messages, which say nothing without their answers.
        Role::Summary if passage.text.lines().any(|it| it.trim_start().starts_with("- \"")) => {
            false
        }
        Role::User | Role::Reply | Role::Report | Role::Summary | Role::Note => origin.is_there(),
        Role::Memory => origin.is_unchanged(),
        _ => false,
    }
}

/// A stretch of code, a table or a log has many signs, and tells nothing by itself.
fn is_prose(text: &str) -> bool {
    let signs = text.matches(['=', '|', '{', '}', '[', ']', '<', '>', '#', '(', ';']).count();
    signs * CHARACTERS_PER_SIGN <= text.len() + MIN_QUOTATION
}

fn is_strong(
    ranking: &Ranking<'_>,
    terms: &[IndexedTerm],
    has: &[bool],
    scope: &Scope<'_>,
) -> bool {
    let found =
        || terms.iter().zip(&ranking.rarity).zip(has).filter(|(_, has)| **has).map(|(it, _)| it);
    let telling: f32 = found().map(|(term, _)| term.telling).sum();
    let rarity: f32 = found().map(|(term, rarity)| term.telling * rarity).sum();
    let least = if telling < MIN_TELLING + 1.0 { COVERAGE_OF_FEW } else { MIN_COVERAGE };
    telling >= MIN_TELLING
        && ranking.coverage(has) >= least
        && rarity >= RARITY_OVER_CHANCE * (scope.passages as f32).ln()
}

/// Hashes of its terms, so that the session's file holds no text of another session.
fn prints_of(text: &str) -> String {
    Vec::from_iter(Terms::of(text).iter().map(|term| format!("{:08x}", term as u32))).join(" ")
}
