//! Finds rules that the user may want to keep, in files of instructions and in what they repeat.

use std::collections::HashSet;
use std::time::Instant;

use anyhow::{Context, Result};
use handoff_agents::claude;
use handoff_base::cache::{Computed, Memo};
use handoff_base::redact::redact;
use handoff_base::text::markdown::Fences;
use handoff_base::text::topic::Topic;
use handoff_base::text::{markdown, phrase};
use handoff_base::{Timestamp, store, text};
use handoff_rules::check;
use handoff_rules::check::Check;
use handoff_session::Session;
use handoff_session::describe::Describer;
use handoff_session::record::exchange::MessageKind;
use serde::{Deserialize, Serialize};

use super::RuleCommands;
use crate::guard::active;
use crate::rules::wording::Candidate;
use crate::sessions;

const MAX_SESSIONS: usize = 300;
const MAX_SUGGESTIONS: usize = 20;
/// A longer sentence is a request, which may well be sent twice.
const MAX_CORRECTION_UNITS: usize = 300;
const BANNING_HEADINGS: [(&str, &str); 2] = [
    ("^never|dont|donts|do_not|forbidden|never_do_these|never_do_this $", "Never: "),
    ("^禁止|禁止事项|不要|严禁 $", "禁止："),
];

const INSTRUCTIONS: Memo<Vec<Instruction>> = Memo::new("instructions");

#[derive(Serialize, Deserialize)]
struct Instruction {
    text: String,
    /// The time and the hash of its message tell a repeat from a fork's copy of that message.
    message: (Timestamp, u64),
}

/// This gathers all the ways in which one instruction was given.
struct Repeat {
    /// This is the latest wording.
    text: String,
    topic: Topic,
    checks: Vec<Check>,
    messages: HashSet<(Timestamp, u64)>,
}

impl Repeat {
    fn of(text: String) -> Self {
        Self { topic: Topic::of(&text), checks: check::read(&text), text, messages: HashSet::new() }
    }

    /// Two that can be checked are the same if they ban the same, and others if they share three
    /// quarters of their terms.
    fn is_same(&self, other: &Self) -> bool {
        if !self.checks.is_empty() && !other.checks.is_empty() {
            let bans_same = |own: &Check| other.checks.iter().any(|it| own.bans_same_as(it));
            return self.checks.iter().any(bans_same);
        }
        let shared = self.topic.shared_with(&other.topic);
        shared > 0 && shared * 4 >= self.topic.len().max(other.topic.len()) * 3
    }
}

impl RuleCommands<'_> {
    /// Returns the checkable rules in the project's files of instructions that are not kept yet.
    pub fn importable(&self) -> Result<Vec<Candidate>> {
        let kept = self.kept_texts()?;
        let describer = Describer { language: self.language, project: self.project };
        let mut found: Vec<Candidate> = Vec::new();
        for file in claude::instructions::files(self.project) {
            let Some(text) = store::read_editable(&file)? else { continue };
            let text = store::without_bom(&text);
            if claude::instructions::is_for_some_paths(text) {
                continue;
            }
            for statement in statements(&redact(text).replace("**", "").replace('\u{a0}', " ")) {
                let checks = check::read(&statement);
                if !checks.is_empty() && found.iter().all(|known| known.text != statement) {
                    let mut new = Candidate::of(found.len() + 1, statement, &checks, self.language);
                    new.file = Some(describer.path(&file.to_string_lossy()));
                    found.push(new);
                }
            }
        }
        found.retain(|candidate| !kept.contains(&candidate.text));
        Ok(found)
    }

    /// Returns what the user has said more than once in this repository, the most frequent first.
    pub fn suggestions(&self) -> Result<Vec<Candidate>> {
        let mut repeats: Vec<Repeat> = Vec::new();
        let mut sessions = self.sessions_here();
        sessions.truncate(MAX_SESSIONS);
        let Self { env, deadline, .. } = *self;
        let given = INSTRUCTIONS.get_or_compute(
            env,
            &sessions,
            |info| info.cache_key(env),
            |info| instructions_in(&info.open(env).context("the session is gone")?, deadline),
        );
        for Instruction { text, message } in given.into_iter().flatten().flatten() {
            let new = Repeat::of(text);
            let index = repeats.iter().position(|known| known.is_same(&new)).unwrap_or_else(|| {
                repeats.push(new);
                repeats.len() - 1
            });
            repeats[index].messages.insert(message);
        }
        let kept: Vec<Repeat> = self.kept_texts()?.into_iter().map(Repeat::of).collect();
        repeats.retain(|repeat| repeat.messages.len() > 1);
        repeats.sort_by_key(|repeat| std::cmp::Reverse(repeat.messages.len()));
        let unkept =
            (1..).zip(&repeats).filter(|(_, it)| !kept.iter().any(|rule| rule.is_same(it)));
        let candidate = |(number, it): (usize, &Repeat)| Candidate {
            times: Some(it.messages.len()),
            ..Candidate::of(number, it.text.clone(), &it.checks, self.language)
        };
        Ok(unkept.take(MAX_SUGGESTIONS).map(candidate).collect())
    }

    fn kept_texts(&self) -> Result<Vec<String>> {
        Ok(active::kept(self.env, self.project)?.iter().map(|memory| memory.text()).collect())
    }
}

/// Returns the short instructions of a session, the latest first.
fn instructions_in(session: &Session<'_>, deadline: Instant) -> Result<Computed<Vec<Instruction>>> {
    let mut record = sessions::read(session, deadline)?;
    let is_unsealed =
        store::problems::or_log(session.env, record.unseal(&session.folder)).is_some();
    let mut found = Vec::new();
    for message in record.conversation.history().rev().filter(|it| it.kind != MessageKind::Command)
    {
        let sentences = handoff_rules::instructions(&message.text);
        let short = sentences.filter(|words| text::units(words) <= MAX_CORRECTION_UNITS);
        let message = (message.at, text::fingerprint(&message.text));
        found.extend(short.map(|text| Instruction { text, message }));
    }
    Ok(Computed { value: found, may_be_kept: is_unsealed && !record.is_incomplete })
}

/// Returns the sentences of a Markdown file, without its code. An item under a heading such as
/// "Never:" gets that word as a prefix, and a section for one folder is left out.
fn statements(markdown: &str) -> Vec<String> {
    let mut statements = Vec::new();
    let mut fences = Fences::default();
    let mut prefix = "";
    let mut is_for_a_folder = false;
    for line in markdown.lines().filter(|line| !fences.is_code(line)).map(str::trim) {
        let heading = markdown::heading(line).map(|(_, title)| title);
        if let Some(title) = heading {
            is_for_a_folder = title.contains("/ ") || title.ends_with('/');
        }
        let item = text::list_item(line);
        if item.is_none() && !line.is_empty() {
            let normal = phrase::normalize(heading.unwrap_or(line));
            let ban = BANNING_HEADINGS.iter().find(|(it, _)| phrase::matches(it, &normal));
            prefix = ban.map_or("", |(_, prefix)| prefix);
        }
        if heading.is_some() || is_for_a_folder {
            continue;
        }
        let prose = item.unwrap_or(line);
        let mut start = 0;
        for end in handoff_rules::sentence_ends(prose) {
            let sentence = prose[start..end].trim();
            let needs_prefix = start == 0 && item.is_some() && check::read(sentence).is_empty();
            statements.push(format!("{}{sentence}", if needs_prefix { prefix } else { "" }));
            start = end;
        }
    }
    statements
}
