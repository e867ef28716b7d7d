//! `Known` is the one list of what the agent knows here: a session's rules and notes, and the
//! long-term memories. An item is picked from it by any id that it has had, or by its words.

use std::path::Path;
use std::time::Instant;

use anyhow::{Result, bail};
use handoff_base::id::MIN_ID_PREFIX;
use handoff_base::project::Project;
use handoff_base::project::missing::MissingFiles;
use handoff_base::text::{Language, time};
use handoff_base::{Environment, Timestamp, text, tr_error};
use handoff_memory::store::Store;
use handoff_memory::{Kind, Memory};
use handoff_session::Session;
use handoff_session::describe::Describer;
use handoff_session::record::Record;
use handoff_session::record::notes::{Source, Status};
use handoff_session::record::review::{Entry, RULE_KIND};
use serde::Serialize;

use crate::sessions;

/// An id that is given at this length is meant as one. A shorter one could also be a word or a port.
const SHOWN_ID_CHARS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    Session,
    Repository,
    Everywhere,
}

/// `notes --json` prints these fields.
#[derive(Clone, Serialize)]
pub struct Item {
    #[serde(flatten)]
    pub entry: Entry,
    pub scope: Scope,
    #[serde(rename = "timestamp", serialize_with = "as_iso")]
    pub at: Option<Timestamp>,
    /// This says which of the files that it names are no longer there.
    pub missing_files: Option<String>,
    /// The session's record has the id of its memory.
    #[serde(skip)]
    pub is_linked: bool,
}

pub struct Known<'a> {
    env: &'a Environment,
    project: &'a Path,
    store: Store<'a>,
    /// Those that no longer hold are among them.
    items: Vec<Item>,
}

impl Item {
    /// A kept item goes by the id of its memory, which is the same in every session.
    pub fn id(&self) -> &str {
        self.entry.memory.as_deref().map_or(&self.entry.id, handoff_memory::short_id)
    }

    /// Returns its id in the session's record, unless it is only in long-term memory.
    pub fn note_id(&self) -> Option<&str> {
        Some(self.entry.id.as_str()).filter(|id| is_note_id(id))
    }

    pub fn of_note(
        env: &Environment,
        entry: &Entry,
        record: &Record,
        describer: Describer<'_>,
    ) -> Self {
        let missing = MissingFiles::among(env, describer.project, [entry.text.as_str()]);
        Self {
            entry: entry.clone(),
            scope: if entry.memory.is_some() { Scope::Repository } else { Scope::Session },
            at: record.time_of(entry),
            missing_files: missing.remark(&entry.text, describer.language),
            is_linked: entry.memory.is_some(),
        }
    }

    fn of_memory(memory: &Memory) -> Self {
        let entry = Entry {
            id: memory.short_id().to_owned(),
            kind: match memory.kind {
                _ if memory.is_kept_rule() => RULE_KIND,
                Kind::Decision => "decision",
                Kind::Blocker => "blocker",
                Kind::Context => "context",
                Kind::Preference => "preference",
                Kind::Procedure => "procedure",
                Kind::Note => "note",
            },
            text: memory.text(),
            source: if memory.is_from_repository() || memory.is_from_instructions() {
                Source::Repository
            } else if memory.is_by_model {
                Source::Model
            } else {
                Source::User
            },
            status: match memory.status {
                handoff_memory::Status::Active => Status::Active,
                handoff_memory::Status::Resolved => Status::Resolved,
                handoff_memory::Status::Superseded => Status::Superseded,
                handoff_memory::Status::Archived => Status::Dropped,
            },
            message: 0,
            summary: None,
            memory: Some(memory.id.clone()),
        };
        let scope = if memory.project.is_some() { Scope::Repository } else { Scope::Everywhere };
        Self { entry, scope, at: Some(memory.at), missing_files: None, is_linked: false }
    }
}

impl<'a> Known<'a> {
    pub fn load(
        env: &'a Environment,
        project: &'a Path,
        session: Option<&Session<'_>>,
        deadline: Instant,
    ) -> Result<Self> {
        let store = Store::open(env, false)?;
        let record =
            session.map(|it| sessions::read(it, deadline)).transpose()?.unwrap_or_default();
        let here = Project::at(project);
        let mut memories =
            Vec::from_iter(store.memories().iter().filter(|it| it.applies_to(&here)));
        let mut items = Vec::new();
        for mut entry in record.entries() {
            let is_its_memory = |memory: &&Memory| match &entry.memory {
                // An undo may have brought the memory of a dropped note back.
                Some(id) => *id == memory.id && (entry.is_active() || !memory.is_active()),
                None => entry.is_active() && memory.is_active() && is_saved_as(&entry, memory),
            };
            let memory =
                memories.iter().position(is_its_memory).map(|index| memories.remove(index));
            let kept = memory.map(Item::of_memory);
            let is_linked = entry.memory.is_some();
            entry.memory = memory.map(|memory| memory.id.clone());
            items.push(Item {
                scope: kept.as_ref().map_or(Scope::Session, |kept| kept.scope),
                at: kept.and_then(|kept| kept.at).or(record.time_of(&entry)),
                missing_files: None,
                is_linked,
                entry,
            });
        }
        items.extend(memories.into_iter().rev().map(Item::of_memory));
        Ok(Self { env, project, store, items })
    }

    /// Returns the items that hold, or all of them.
    pub fn list(mut self, has_all: bool, language: Language) -> Vec<Item> {
        self.items.retain(|item| has_all || item.entry.is_active());
        let is_of_here = |item: &&mut Item| item.scope != Scope::Everywhere;
        let of_here = Vec::from_iter(self.items.iter_mut().filter(is_of_here));
        let texts = of_here.iter().map(|item| item.entry.text.as_str());
        let missing = MissingFiles::among(self.env, self.project, texts);
        for item in of_here {
            item.missing_files = missing.remark(&item.entry.text, language);
        }
        self.items
    }

    /// Returns the items that `words` may mean, which are at least one. An id reaches any memory,
    /// and words only what holds here.
    pub fn pick(&self, words: &str) -> Result<Vec<Item>> {
        let bare = words.trim().trim_matches(['[', ']']);
        let bare = bare.strip_prefix("R-").unwrap_or(bare);
        if let Some(note) = self.items.iter().find(|it| it.entry.id.eq_ignore_ascii_case(bare)) {
            return Ok(vec![note.clone()]);
        }
        let by_id = self.store.find(bare).map(|memory| {
            let listed = self.items.iter().find(|it| it.entry.memory.as_ref() == Some(&memory.id));
            listed.cloned().unwrap_or_else(|| Item::of_memory(memory))
        });
        let is_id = bare.len() >= SHOWN_ID_CHARS && by_id.is_ok();
        let may_be_meant = |item: &&Item| {
            item.entry.is_active() && handoff_search::has_words(&item.entry.text, words)
        };
        let mut found = Vec::new();
        if !is_id && !is_note_id(bare) {
            found.extend(self.items.iter().filter(may_be_meant).cloned());
        }
        if found.iter().any(|item| text::is_same(&item.entry.text, words)) {
            found.retain(|item| text::is_same(&item.entry.text, words));
        }
        let starts_several_ids = || {
            let mut ids = self.store.memories().iter().filter(|it| it.id.starts_with(bare));
            bare.len() >= MIN_ID_PREFIX && ids.nth(1).is_some()
        };
        let words = text::clip(words, 60);
        match by_id {
            Ok(item) if found.iter().all(|it| it.id() != item.id()) => found.insert(0, item),
            _ if !found.is_empty() => {}
            Err(ambiguous) if starts_several_ids() => return Err(ambiguous),
            _ if is_note_id(bare) => {
                bail!(tr_error!(
                    "this session has no note {words:?}; `handoff notes` lists them, and `handoff search` finds those of earlier sessions",
                    "本会话没有笔记 {words:?}；用 `handoff notes` 查看，或用 `handoff search` 查找以前会话的笔记"
                ))
            }
            _ => bail!(tr_error!(
                "there is no memory or note {words:?}; `handoff notes` lists them",
                "没有记忆或笔记 {words:?}；用 `handoff notes` 查看"
            )),
        }
        Ok(found)
    }
}

/// A note's id is a letter and a number, as in D3.
pub fn is_note_id(id: &str) -> bool {
    let number = id.strip_prefix(|first: char| first.is_ascii_alphabetic());
    number.is_some_and(|number| number.parse::<u16>().is_ok())
}

/// "Remember: never push" is a rule of its session, and the hook has saved its last words.
fn is_saved_as(entry: &Entry, memory: &Memory) -> bool {
    entry.kind == RULE_KIND
        && !memory.is_by_model
        && !memory.is_from_repository()
        && (memory.content == entry.text
            || handoff_rules::memory_request::read(&entry.text).is_some()
                && text::states(&entry.text, &memory.content))
}

fn as_iso<S: serde::Serializer>(at: &Option<Timestamp>, serializer: S) -> Result<S::Ok, S::Error> {
    at.map(time::iso).serialize(serializer)
}
