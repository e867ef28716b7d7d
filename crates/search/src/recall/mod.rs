//! Recalls at the prompt the passages of this repository that answer the user's message, and that
//! the context lacks. Silence is the usual answer.

mod context;
mod gate;
mod subject;

use std::cell::OnceCell;
use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use handoff_base::cache::Stamp;
use handoff_base::config::Config;
use handoff_base::project::Project;
use handoff_base::store::lines;
use handoff_base::{store, text};
use handoff_session::Session;

use self::subject::{Form, Subject};
use crate::index::key::{Key, Part};
use crate::index::{Index, Origin};
use crate::passage::{Passage, Role};
use crate::passages::SeenTexts;
use crate::query::Query;
use crate::ranking::{Ranking, Scope, Scored};
use crate::window::{REPLY_MARK, Window};
use crate::{Hit, hit, timeline};

const MAX_QUOTES: usize = 4;
/// With a lead and four dates, the quotations stay within 3,200 characters.
const QUOTE_UNITS: usize = 590;
const QUESTION_UNITS: usize = 100;
/// What is quoted beside a strong match must have this share of its score.
const MIN_SCORE_SHARE: f32 = 0.6;
const MAX_DECISIONS: usize = 12;
const DECISION_UNITS: usize = 180;
const MAX_TURN_PASSAGES: i64 = 400;

struct Recall<'a> {
    session: &'a Session<'a>,
    config: &'a Config,
    index: &'a Index,
    project: Project,
    /// These are the words of the memories that no longer hold.
    closed: OnceCell<Vec<String>>,
}

/// The hits are noted, and never given to this session again.
pub fn at_prompt(session: &Session<'_>, config: &Config, prompt: &str) -> Result<Vec<Hit>> {
    // A fork has its parent's conversation in its context, and does not know that parent yet.
    if session.state.forked_at.is_some() {
        return Ok(Vec::new());
    }
    let listing = subject::asks_for_decisions(prompt, session.env.now);
    let subject = Subject::of(prompt);
    if listing.is_none() && subject.is_none() {
        return Ok(Vec::new());
    }
    let Some(index) = Index::for_hook(session.env)? else { return Ok(Vec::new()) };
    let project = Project::at(&session.state.project);
    let recall = Recall { session, config, index: &index, project, closed: OnceCell::new() };
    let mut hits = match (listing, subject) {
        (Some(query), _) => recall.decisions(&query)?,
        (None, subject) => subject.map_or(Ok(Vec::new()), |subject| recall.find(&subject))?,
    };
    hit::check_files(&mut hits, session.env, &session.state.project);
    Ok(hits)
}

impl Recall<'_> {
    /// The decisions in long-term memory are in the brief, so these are the sessions' notes.
    fn decisions(&self, query: &Query) -> Result<Vec<Hit>> {
        let projects = self.index.projects_at(&self.project)?;
        let is_visible = |origin: &Origin| origin.exists() && self.may_show(origin);
        let period = query.filters.period;
        let mut hits =
            timeline::decisions(self.index, &projects, &is_visible, period, MAX_DECISIONS)?;
        hits.truncate(MAX_DECISIONS);
        hits.iter_mut().for_each(|hit| hit.text = text::clip(&hit.text, DECISION_UNITS));
        Ok(hits)
    }

    fn may_show(&self, origin: &Origin) -> bool {
        self.config.may_show(Path::new(&origin.folder), &self.session.state.project)
    }

    fn find(&self, subject: &Subject) -> Result<Vec<Hit>> {
        let projects = self.index.projects_at(&self.project)?;
        let here = Vec::from_iter(projects.iter().map(|known| known.id));
        let scope = Scope {
            ranges: here.iter().map(|project| Key::of_project(*project)).collect(),
            passages: projects.iter().map(|known| known.passages).sum(),
            here: &here,
            is_wanted: &|_| true,
            max_list_length: 1_000,
            max_candidates: 600,
            max_read: 24,
            now: self.session.env.now,
        };
        let mut ranking = Ranking::new(self.index, &subject.terms, &scope)?;
        if subject.form <= Form::Aside && !gate::is_plain_match(&ranking, &ranking.known_terms()) {
            return Ok(Vec::new());
        }
        let mut found = Vec::new();
        let mut seen = SeenTexts::default();
        let mut shown: Vec<Range<Key>> = Vec::new();
        let mut min_score = None;
        // The log has two lines for each hit: where it is, and the hashes of its terms.
        let log_file = self.session.folder.join("recalled");
        let log = store::read_text_lossy(&log_file)?.unwrap_or_default();
        let mut new_lines = String::new();
        let best = ranking.best()?;
        let form = if subject.form > Form::Aside && self.is_in_hand(&best)? {
            Form::Aside
        } else {
            subject.form
        };
        for scored in best {
            let is_free = |key: Key| !shown.iter().any(|keys| keys.contains(&key));
            let is_strong = gate::is_strong(&ranking, form, &scored);
            let is_wanted = match min_score {
                Some(min_score) => scored.score >= min_score,
                None => is_strong || gate::is_stated(&ranking, form, &scored),
            };
            let may_correct = |fact: &Hit| gate::may_correct(&ranking, &scored, fact.timestamp);
            if !(is_wanted || found.first().is_some_and(may_correct)) || !is_free(scored.key) {
                continue;
            }
            let Some(origin) = self.index.origin_of(scored.key)? else { continue };
            let is_in_context = self.is_in_context(&origin, &scored);
            if is_in_context && scored.passage.role == Role::User
                || !may_be_recalled(&origin, &scored.passage)
                || !self.may_show(&origin)
            {
                continue;
            }
            let Some((role, window)) = self.quotation(&mut ranking, &scored, &is_free)? else {
                continue;
            };
            let Window { text, keys } = window;
            let location = format!("{}#{}\n", origin.name, scored.key.0);
            // If the model has the best match already, the next best would only distract it.
            if is_in_context || log.contains(&location) || self.is_known(&text, &log)? {
                break;
            }
            if self.is_closed(&origin, &text)? || !seen.insert(&text) {
                continue;
            }
            new_lines += &format!("{location}{}\n", context::term_hashes(&text));
            let passage = Passage { role, ..scored.passage };
            let project = (origin.project > 0).then(|| self.project.name.clone());
            found.push(Hit { project, ..Hit::of_passage(scored.key, &passage, &origin, text) });
            shown.push(keys);
            if is_strong {
                min_score.get_or_insert(scored.score * MIN_SCORE_SHARE);
            }
            if found.len() == MAX_QUOTES {
                break;
            }
        }
        if !found.is_empty() {
            lines::append(&log_file, |_| Ok(new_lines.into_bytes()))?;
        }
        Ok(found)
    }

    /// A reply is given with the message that it answers, and a question only with its reply.
    /// The role is that of the first words.
    fn quotation(
        &self,
        ranking: &mut Ranking<'_>,
        scored: &Scored,
        is_free: &dyn Fn(Key) -> bool,
    ) -> Result<Option<(Role, Window)>> {
        let Scored { key, passage, .. } = scored;
        let window = ranking.window(scored, QUOTE_UNITS, is_free)?;
        if passage.role == Role::User && passage.is_question() {
            let Some((key, passage)) = self.best_reply(ranking, *key, passage.number)? else {
                return Ok(None);
            };
            if !window.keys.contains(&key) {
                return self.quotation(
                    ranking,
                    &Scored { key, passage, ..scored.clone() },
                    is_free,
                );
            }
        }
        if passage.role != Role::Reply {
            return Ok(Some((passage.role, window)));
        }
        let earlier = key.plus(-MAX_TURN_PASSAGES).max(key.all_of(Part::Text).start)..*key;
        let message = self.passages_of(Role::User, passage.number, earlier)?;
        if message.is_empty() {
            return Ok(Some((Role::Reply, window)));
        }
        let asked = String::from_iter(message.iter().map(|(_, it)| it.text.as_str()));
        let text = [&text::clip(&asked, QUESTION_UNITS), REPLY_MARK, &window.text].concat();
        Ok(Some((Role::User, Window { text, ..window })))
    }

    /// Returns the part that matches best of the reply that ended the turn.
    fn best_reply(
        &self,
        ranking: &Ranking<'_>,
        message: Key,
        number: u32,
    ) -> Result<Option<(Key, Passage)>> {
        let later = message..message.plus(MAX_TURN_PASSAGES).min(message.all_of(Part::Text).end);
        let mut replies = self.passages_of(Role::Reply, number, later)?;
        let last = replies.iter().rposition(|(_, reply)| !reply.is_continued).unwrap_or_default();
        let fit = |(_, reply): &(Key, Passage)| ranking.score_of_text(&reply.text);
        Ok(replies.drain(last..).rev().max_by(|one, other| fit(one).total_cmp(&fit(other))))
    }

    fn passages_of(
        &self,
        role: Role,
        number: u32,
        keys: Range<Key>,
    ) -> Result<Vec<(Key, Passage)>> {
        self.index.passages_where(&format!("role = {} and number = {number}", role as u8), keys)
    }
}

/// Files and tool output may be anyone's words, so they are never given unasked.
fn may_be_recalled(origin: &Origin, passage: &Passage) -> bool {
    match passage.role {
        // A summary lists the user's messages, which say nothing without their answers.
        Role::Summary if passage.is_question() => false,
        Role::User | Role::Reply | Role::Report | Role::Summary | Role::Note => origin.exists(),
        // A memory may have been edited or closed since it was indexed.
        Role::Memory => origin.stamp == Some(Stamp::of_file(&origin.path)),
        _ => false,
    }
}
