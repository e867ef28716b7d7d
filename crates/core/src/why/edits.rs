//! Gathers what this repository's sessions wrote into a file.
//!
//! The record says which exchange edited which file. The text of an edit is in the transcript, and
//! in Layer 3 with its middle cut out. Both expire before the record does.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use handoff_base::cache::{Computed, Memo};
use handoff_base::config::pauses;
use handoff_base::redact::redact;
use handoff_base::{Environment, Timestamp, git, parallel, text, tr_error};
use handoff_rules::check::{FileEdit, Intent};
use handoff_session::Session;
use handoff_session::call::CallKind;
use handoff_session::past_calls::{self, Happening, What};
use handoff_session::record::Record;
use handoff_session::record::exchange::{Call, Exchange, Message, Step};
use handoff_session::replay::Hidden;
use handoff_session::worktree::Worktrees;

use super::Talk;
use super::author::without_layout;
use super::subject::File;
use crate::guard::past;
use crate::sessions::history::History;
use crate::sessions::{self, Scope, SessionInfo};

/// Of the sessions that edited a file before its lines were committed, so many of the latest are read.
const MAX_SESSIONS: usize = 40;
const READ_TIMEOUT: Duration = Duration::from_secs(8);
/// The hooks and the transcript may give one call times that are so far apart.
const CLOCK_SECONDS: u64 = 5;
const QUOTED_UNITS: usize = 600;

/// A session has here the hash of each edited file's name, with the time of its first edit.
const EDITED_FILES: Memo<HashMap<u64, Timestamp>> = Memo::new("edited_files");

pub struct Edit {
    pub talk: Talk,
    /// This is `None` if the whole file was replaced. Neither text has its layout.
    pub old: Option<String>,
    pub new: String,
    /// This is false if `new` is cut short or not known.
    pub is_whole_text: bool,
}

pub struct Sessions<'a> {
    env: &'a Environment,
    worktrees: Worktrees,
    listed: Vec<(SessionInfo, HashMap<u64, Timestamp>)>,
    read: HashMap<String, SessionEdits>,
    pub faults: Vec<String>,
}

struct SessionEdits {
    project: PathBuf,
    record: Record,
    texts: Vec<LoggedEdit>,
}

struct LoggedEdit {
    at: Timestamp,
    path: String,
    parts: Vec<FileEdit>,
    is_whole_text: bool,
    /// Only Layer 3 has the calls of a subagent.
    is_in_transcript: bool,
}

impl<'a> Sessions<'a> {
    pub fn of(env: &'a Environment, project: &Path) -> Result<Self> {
        let history = History::new(env, project)?;
        let mut listed = sessions::list(env, project, Scope::RepositoryPaths);
        listed.retain(|info| {
            history.holds(&info.location) && history.may_show(&info.location.project)
        });
        let files = EDITED_FILES.get_or_compute(
            env,
            &listed,
            |info| info.cache_key(env),
            |info| {
                let (_, record) = open(env, info)?;
                Ok(Computed { value: edited_files(&record), may_be_kept: !record.is_incomplete })
            },
        );
        let worktrees = history.worktrees;
        let mut sessions =
            Self { env, worktrees, listed: Vec::new(), read: HashMap::new(), faults: Vec::new() };
        for (info, files) in listed.into_iter().zip(files) {
            match files {
                Ok(files) => sessions.listed.push((info, files)),
                Err(error) => sessions.faults.push(format!("{error:#}")),
            }
        }
        Ok(sessions)
    }

    /// Returns the edits of a file, the latest first.
    pub fn edits_of(&mut self, file: &File) -> Vec<Edit> {
        let until = file.lines.iter().map(|line| line.written_by).max().unwrap_or_default();
        let hashes = Vec::from_iter(file.names.iter().map(|name| hash_of_name(name)));
        let mut editors = Vec::from_iter(self.listed.iter().filter_map(|(info, files)| {
            let first = *hashes.iter().filter_map(|hash| files.get(hash)).min()?;
            (first <= until).then_some((first, info))
        }));
        editors.sort_by_key(|(first, _)| std::cmp::Reverse(*first));
        editors.truncate(MAX_SESSIONS);
        let unread =
            editors.iter().map(|(_, info)| *info).filter(|it| !self.read.contains_key(&it.id));
        let unread = Vec::from_iter(unread);
        for (info, read) in
            unread.iter().zip(parallel::map(&unread, |it| SessionEdits::of(self.env, it)))
        {
            match read {
                Ok(read) => _ = self.read.insert(info.id.clone(), read),
                Err(error) => self.faults.push(format!("{error:#}")),
            }
        }
        let mut edits = Vec::new();
        for (_, info) in editors.iter().rev() {
            let Some(session) = self.read.get(&info.id) else { continue };
            let is_meant = |path: &str| {
                hashes.contains(&hash_of_name(path))
                    && self
                        .name_of(path, &session.project)
                        .is_some_and(|it| file.names.contains(&it))
            };
            edits.extend(session.edits(&info.id, &is_meant));
        }
        edits.sort_by_key(|edit| edit.talk.at);
        edits.reverse();
        edits
    }

    /// Returns a path from the root of its worktree, which may have been removed since.
    fn name_of(&self, path: &str, project: &Path) -> Option<String> {
        let path = project.join(path);
        let own = git::top_level(project).filter(|_| project.exists()).unwrap_or(project);
        let roots = self.worktrees.of(&path).into_iter().chain([own]);
        let name = roots
            .filter_map(|root| path.strip_prefix(root).ok())
            .min_by_key(|it| it.as_os_str().len())?;
        Some(name.to_str()?.replace('\\', "/"))
    }
}

fn open<'a>(env: &'a Environment, info: &SessionInfo) -> Result<(Session<'a>, Record)> {
    let session = info
        .open(env)
        .with_context(|| tr_error!("session {} is gone", "会话 {} 已不存在", info.id))?;
    let mut record = handoff_agents::peek_record(&session, Instant::now() + READ_TIMEOUT)?;
    record.unseal(&session.folder)?;
    Ok((session, record))
}

fn hash_of_name(path: &str) -> u64 {
    text::fingerprint(path.rsplit(['/', '\\']).next().unwrap_or(path))
}

fn edited_files(record: &Record) -> HashMap<u64, Timestamp> {
    let mut files = HashMap::new();
    for call in record.conversation.exchanges.iter().flat_map(|it| &it.steps).filter_map(edit_in) {
        files.entry(hash_of_name(&call.input)).or_insert(call.at);
    }
    // A subagent's edit is no step of an exchange, and is only known to be within the session.
    let start = record.conversation.messages().next().map_or(0, |message| message.at);
    for file in &record.work.changed {
        files.entry(hash_of_name(&file.path)).or_insert(start);
    }
    files
}

fn edit_in(step: &Step) -> Option<&Call> {
    match step {
        Step::Call(call) if call.kind == CallKind::Edit && call.error.is_none() => Some(call),
        _ => None,
    }
}

impl SessionEdits {
    fn of(env: &Environment, info: &SessionInfo) -> Result<Self> {
        let (session, record) = open(env, info)?;
        let host = handoff_agents::of(&session);
        let project = session.state.project.clone();
        let mut happenings = Vec::new();
        let mut intents = HashMap::new();
        if let Some(path) =
            session.state.transcript.as_ref().filter(|it| host.last_changed(it).is_some())
        {
            let mut hidden = Hidden::of(env, &session.id);
            happenings =
                past_calls::in_transcript(host, path, &pauses::of(env, &project), &mut hidden)?;
            intents = host.intents(path);
        }
        let in_transcript = happenings.len();
        happenings.extend(past_calls::in_journal(host, &session.state.layers.journal())?);
        let mut seen = HashSet::new();
        let mut texts = Vec::new();
        for (index, Happening { at, what, .. }) in happenings.into_iter().enumerate() {
            let What::Called(call) = what else { continue };
            if host.kind_of(&call.tool) != CallKind::Edit
                || call.error.is_some()
                || !seen.insert((call.id.clone(), call.input.clone()))
            {
                continue;
            }
            let whole = intents.remove(&call.id);
            let is_whole_text = whole.is_some();
            if let Some(Intent::Edits(parts)) = whole.or_else(|| past::intent_of(&call, host)) {
                let is_in_transcript = index < in_transcript;
                texts.push(LoggedEdit {
                    at,
                    path: call.input,
                    parts,
                    is_whole_text,
                    is_in_transcript,
                });
            }
        }
        Ok(Self { project, record, texts })
    }

    /// A call that only the transcript has was rewound or purged, and is left out.
    fn edits(&self, id: &str, is_meant: &dyn Fn(&str) -> bool) -> Vec<Edit> {
        let exchanges = &self.record.conversation.exchanges;
        let mut texts = Vec::from_iter(self.texts.iter().filter(|it| is_meant(&it.path)));
        let mut edits = Vec::new();
        for (index, exchange) in exchanges.iter().enumerate() {
            for call in exchange.steps.iter().filter_map(edit_in).filter(|it| is_meant(&it.input)) {
                let distance = |index: &usize| texts[*index].at.abs_diff(call.at);
                let nearest = (0..texts.len())
                    .filter(|it| distance(it) <= CLOCK_SECONDS)
                    .min_by_key(distance);
                let talk = talk(id, &exchanges[..index], exchange, call.at);
                match nearest {
                    Some(nearest) => edits.extend(texts.remove(nearest).edits(&talk)),
                    None => edits.push(Edit {
                        talk,
                        old: None,
                        new: String::new(),
                        is_whole_text: false,
                    }),
                }
            }
        }
        for text in texts.iter().filter(|text| !text.is_in_transcript) {
            let had_begun = |it: &Exchange| it.message.as_ref().is_some_and(|it| it.at <= text.at);
            if let Some(index) = exchanges.iter().rposition(had_begun) {
                let talk = talk(id, &exchanges[..index], &exchanges[index], text.at);
                edits.extend(text.edits(&Talk { is_by_subagent: true, ..talk }));
            }
        }
        edits
    }
}

impl LoggedEdit {
    fn edits(&self, talk: &Talk) -> Vec<Edit> {
        let edit = |part: &FileEdit| Edit {
            talk: talk.clone(),
            old: part.old.as_deref().map(without_layout),
            new: without_layout(part.new.as_deref().unwrap_or_default()),
            is_whole_text: self.is_whole_text,
        };
        self.parts.iter().map(edit).collect()
    }
}

fn talk(session: &str, earlier: &[Exchange], exchange: &Exchange, at: Timestamp) -> Talk {
    fn last_reply(exchange: &Exchange) -> Option<&str> {
        exchange.steps.iter().rev().find_map(Step::reply)
    }
    // A record may be from a release that knew fewer forms of secret.
    let quote = |words: &str| text::clip(&redact(words), QUOTED_UNITS);
    let message = exchange.message.as_ref();
    let only_agrees = message.is_some_and(Message::is_acknowledgement);
    let proposal = earlier.iter().rev().find_map(last_reply).filter(|_| only_agrees);
    Talk {
        session: session.to_owned(),
        agent: exchange.agent.clone(),
        exchange: exchange.number,
        at,
        is_by_subagent: false,
        request: message.map(|message| quote(&message.text)).unwrap_or_default(),
        agreed_to: proposal.map(|reply| quote(text::tail(reply, QUOTED_UNITS))),
        reply: last_reply(exchange).map(quote),
    }
}
