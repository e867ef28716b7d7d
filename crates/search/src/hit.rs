//! A `Hit` is one result of a search or of recall. It is made from a memory or from a passage.

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};

use handoff_base::config::Config;
use handoff_base::project::Project;
use handoff_base::project::missing::MissingFiles;
use handoff_base::text::lexicon::folding::fold;
use handoff_base::text::{Language, time};
use handoff_base::{Environment, Timestamp, text, tr};
use handoff_memory::store::Store;
use handoff_memory::{Kind, Memory};
use handoff_session::Session;
use serde::Serialize;

use crate::index::Origin;
use crate::index::key::{Key, Part};
use crate::passage::{Passage, Role};
use crate::term::{Match, Term};

const SNIPPET_UNITS: usize = 240;
/// A memory is said to follow a decision that was made less than this long before it.
const AFTER_DECISION_SECONDS: i64 = 3 * 86_400;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    #[default]
    Memory,
    AutoMemory,
    Rule,
    Task,
    Plan,
    Handoff,
    Session,
    Log,
}

/// `search --json` prints these fields.
#[derive(Default, Serialize)]
pub struct Hit {
    pub id: String,
    pub source: Source,
    #[serde(rename = "type")]
    pub kind: String,
    /// A memory gives its status. Other hits are `recorded`: they held once, and may not now.
    pub status: &'static str,
    pub text: String,
    #[serde(serialize_with = "as_iso")]
    pub timestamp: Timestamp,
    pub project: Option<String>,
    pub tags: Vec<String>,
    pub why: Option<String>,
    pub resolution: Option<String>,
    pub after: Option<Event>,
    pub path: Option<PathBuf>,
    pub session: Option<String>,
    pub speaker: Option<&'static str>,
    /// This says which of the files that a note or a memory names are no longer there.
    pub missing_files: Option<String>,
    /// This command opens its session again.
    pub reopen: Option<String>,
    #[serde(skip)]
    pub(crate) is_note: bool,
}

/// This is the commit or decision that a memory followed.
pub enum Event {
    Commit(String),
    Decision(String),
}

impl Event {
    /// Returns the words that say that something came after it.
    pub(crate) fn after(&self, language: Language) -> String {
        match self {
            Self::Commit(commit) => tr!(language, "after {self}", "在提交 {commit} 之后"),
            Self::Decision(words) => tr!(language, "after {self}", "在决策“{words}”之后"),
        }
    }
}

impl fmt::Display for Event {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Commit(commit) => write!(formatter, "commit {commit}"),
            Self::Decision(words) => write!(formatter, "decision \"{words}\""),
        }
    }
}

impl Serialize for Event {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl Hit {
    pub fn about(store: &Store<'_>, memory: &Memory) -> Self {
        Self::of_memory(store, memory, &[])
    }

    pub fn is_models_memory(&self) -> bool {
        self.source == Source::Memory && self.speaker.is_some()
    }

    pub(crate) fn is_current(&self) -> bool {
        ["active", "recorded"].contains(&self.status)
    }

    pub(crate) fn of_memory(store: &Store<'_>, memory: &Memory, terms: &[Term]) -> Self {
        let is_before = |other: &&Memory| {
            other.kind == Kind::Decision
                && other.is_active()
                && !other.is_from_repository()
                && !other.is_by_model
                && other.project == memory.project
                && (1..AFTER_DECISION_SECONDS).contains(&(memory.at - other.at))
        };
        let after = match &memory.anchor {
            Some(commit) => Some(Event::Commit(text::clip(commit, 60))),
            None => {
                let decision = store.memories().iter().find(is_before);
                decision.map(|it| Event::Decision(text::clip(&it.text(), 50)))
            }
        };
        let short = |text: &str| Some(text::clip(text, 160)).filter(|text| !text.is_empty());
        Self {
            id: memory.id.clone(),
            source: Source::Memory,
            kind: memory.kind.name().to_owned(),
            status: memory.status.name(),
            text: snippet(&memory.text(), terms),
            timestamp: memory.at,
            project: memory.project.clone(),
            tags: memory.tags.clone(),
            why: short(&memory.why),
            resolution: short(memory.fix()),
            after,
            path: memory.file.as_ref().map(|file| store.root.join(&file.path)),
            session: memory.session.clone(),
            speaker: if memory.is_by_model { Role::Reply.speaker() } else { None },
            ..Self::default()
        }
    }

    pub(crate) fn of_passage(key: Key, passage: &Passage, origin: &Origin, text: String) -> Self {
        let is_call = key.part() == Part::Calls;
        let path = if is_call { &origin.log } else { &origin.path };
        let position = match passage.note_id() {
            Some(id) => id.to_owned(),
            None if origin.is_session() && !is_call => {
                (key.0 - origin.key(Part::Text, 0).0 + 1).to_string()
            }
            None => passage.number.to_string(),
        };
        let kind = match passage.role {
            Role::User | Role::Reply => "session",
            Role::Abandoned => "rewound",
            Role::Report => "report",
            Role::Error => "error",
            Role::Fix => "fix",
            _ => passage.note_kind().unwrap_or(&passage.label),
        };
        Self {
            id: format!("{}:{position}", path_hash(path)),
            source: passage.role.source(),
            kind: kind.to_owned(),
            status: if passage.role == Role::ClosedNote { "superseded" } else { "recorded" },
            text,
            timestamp: passage.at,
            path: Some(path.clone()),
            session: origin.is_session().then(|| origin.name.clone()),
            speaker: match passage.role {
                Role::Memory if passage.number > 0 => Role::Reply.speaker(),
                _ if passage.is_users_note() => Role::User.speaker(),
                role => role.speaker(),
            },
            is_note: passage.note_id().is_some(),
            ..Self::default()
        }
    }
}

impl Source {
    pub fn name(self) -> &'static str {
        ["memory", "auto-memory", "rule", "task", "plan", "handoff", "session", "log"]
            [self as usize]
    }

    pub(crate) fn shown_name(self, language: Language) -> &'static str {
        let chinese = ["记忆", "自动记忆", "规则", "任务", "计划", "交接文档", "会话", "日志"];
        language.pick(self.name(), chinese[self as usize])
    }
}

/// Says of each note and memory of the project in `folder` which of its files are no longer there.
pub fn check_files(hits: &mut [Hit], env: &Environment, folder: &Path) {
    let here = std::cell::LazyCell::new(|| Project::at(folder));
    let is_of_here = |hit: &&mut Hit| {
        (hit.is_note || hit.source == Source::Memory)
            && hit.project.as_ref().is_some_and(|name| here.is(name, None))
    };
    let items = Vec::from_iter(hits.iter_mut().filter(is_of_here));
    let missing = MissingFiles::among(env, folder, items.iter().map(|hit| hit.text.as_str()));
    let language = std::cell::LazyCell::new(|| Config::load(env).unwrap_or_default().language(env));
    for hit in items {
        hit.missing_files = missing.remark(&hit.text, *language);
    }
}

/// Gives each hit of a session the command that opens that session again from `folder`.
pub(crate) fn add_ways_back(hits: &mut [Hit], env: &Environment, folder: &Path) {
    let mut commands = HashMap::new();
    for hit in hits.iter_mut().filter(|hit| hit.source != Source::Memory) {
        let Some(id) = &hit.session else { continue };
        let command = || Some(handoff_agents::reopening(&Session::find(env, id).ok()??, folder));
        hit.reopen.clone_from(commands.entry(id.clone()).or_insert_with(command));
    }
}

/// Returns one line, cut so that the first term that is found stays in view.
fn snippet(text: &str, terms: &[Term]) -> String {
    let line = text::one_line(text);
    let folded = fold(&line);
    let mut found = terms.iter().map(|term| term.find(&folded));
    let offset = found.find(|(how, _)| *how != Match::None).map_or(0, |(_, offset)| offset);
    if text::units(&line[..offset]) <= SNIPPET_UNITS * 2 / 3 {
        return text::clip(&line, SNIPPET_UNITS);
    }
    let start = offset - text::tail(&line[..offset], SNIPPET_UNITS / 3).len();
    format!("…{}", text::clip(&line[start..], SNIPPET_UNITS))
}

fn as_iso<S: serde::Serializer>(moment: &Timestamp, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&time::iso(*moment))
}

/// Returns the part of a hit's id that names its file.
pub fn path_hash(path: &Path) -> String {
    format!("{:08x}", text::fingerprint(path.as_os_str().as_encoded_bytes()) as u32)
}
