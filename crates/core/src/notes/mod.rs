//! These commands show, drop, edit and keep a session's rules and notes. `known` lists them together
//! with the long-term memories.

pub(crate) mod kept;
pub mod known;
pub(crate) mod news;
pub mod pane;
pub mod wording;

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use handoff_base::config::Config;
use handoff_base::redact::redact;
use handoff_base::{Environment, store, text, tr_error};
use handoff_memory::outcome::Effect;
use handoff_memory::{KEPT_RULE, Kind};
use handoff_session::Session;
use handoff_session::record::Record;
use handoff_session::record::notes::{NOTE_UNITS, NoteKind};
use handoff_session::record::review::{Entry, RULE_KIND, ReviewAction};

use crate::memories::{MemoryCommands, MemoryScope, NewMemory};
use crate::sessions;
use crate::sessions::Update;

const INDEX_TIMEOUT: Duration = Duration::from_secs(2);

pub struct NoteCommands<'a> {
    session: Session<'a>,
    /// It names this session, so that a memory does too, wherever the command is run.
    env: Environment,
    config: Config,
    deadline: Instant,
    /// The change follows from the user's words in this session, so its model needs no news of it.
    is_known_to_model: bool,
}

impl<'a> NoteCommands<'a> {
    pub fn new(session: Session<'a>, deadline: Instant) -> Result<Self> {
        let env = session.env.clone().with_session(&session.id);
        Ok(Self { config: Config::load(&env)?, session, env, deadline, is_known_to_model: false })
    }

    pub(crate) fn known_to_model(self) -> Self {
        Self { is_known_to_model: true, ..self }
    }

    /// Returns the record as a restore would see it now.
    fn record(&self) -> Result<Record> {
        sessions::read(&self.session, self.deadline)
    }

    /// Returns an entry, and the record with all its exchanges.
    pub fn open(&self, id: &str) -> Result<(Entry, Record)> {
        let mut record = self.record()?;
        record.unseal(&self.session.folder)?;
        Ok((find(&record, id)?, record))
    }

    /// Like `forget`, this works while we are turned off.
    pub fn drop(&mut self, id: &str) -> Result<Entry> {
        self.change(id, |memory, entry| {
            if let Some(id) = live_memory(memory, entry) {
                memory.archive(id, None)?;
            }
            Ok(ReviewAction::Drop)
        })
    }

    pub fn edit(&mut self, id: &str, text: &str) -> Result<Entry> {
        self.config.ensure_on_in(&self.session.state.project)?;
        let text = text::one_line(&redact(text));
        ensure!(
            text::words(&text).next().is_some(),
            tr_error!("give the new text after the id", "请在编号后给出新内容")
        );
        ensure!(
            text::units(&text) <= NOTE_UNITS,
            tr_error!(
                "a note holds at most {NOTE_UNITS} characters; shorten it, or use `handoff remember`",
                "一条笔记最多 {NOTE_UNITS} 个字符；请缩短，或改用 `handoff remember`"
            )
        );
        self.change(id, |memory, entry| {
            if let Some(id) = live_memory(memory, entry) {
                memory.edit(id, &text)?;
            }
            Ok(ReviewAction::Edit(text.clone()))
        })
    }

    pub fn keep(&mut self, id: &str) -> Result<Entry> {
        self.keep_for(id, false)
    }

    /// Keeps an entry for every project if `is_global`, and otherwise for this one.
    pub fn keep_for(&mut self, id: &str, is_global: bool) -> Result<Entry> {
        let project = handoff_base::project::Project::at(&self.session.state.project).name;
        self.change(id, |memory, entry| {
            let id = &entry.id;
            ensure!(
                entry.is_active(),
                tr_error!(
                    "{id} no longer holds; `handoff notes edit {id} TEXT` renews it",
                    "{id} 已不再有效；用 `handoff notes edit {id} 内容` 可以让它重新生效"
                )
            );
            let known = live_memory(memory, entry);
            if !is_global && let Some(known) = known {
                return Ok(ReviewAction::Keep(known.to_owned()));
            }
            let tags =
                if entry.kind == RULE_KIND { vec![KEPT_RULE.to_owned()] } else { Vec::new() };
            let new = NewMemory {
                kind: Some(memory_kind(entry)),
                tags: &tags,
                scope: if is_global { MemoryScope::Global } else { MemoryScope::Project(&project) },
                supersedes: known,
                ..NewMemory::new(&entry.text)
            };
            let Effect::Remembered { saved, .. } = memory.remember(&new)?.effect else {
                bail!(tr_error!(
                    "{id} was not saved; try `handoff remember`",
                    "{id} 没有保存；请试试 `handoff remember`"
                ));
            };
            Ok(ReviewAction::Keep(saved.memory.id))
        })
    }

    /// Changes an entry under the record's lock, so that no hook saves over it.
    fn change(
        &mut self,
        id: &str,
        decide: impl FnOnce(&MemoryCommands<'_>, &Entry) -> Result<ReviewAction>,
    ) -> Result<Entry> {
        let project = self.session.state.project.clone();
        let memory =
            MemoryCommands::for_notes(&self.env, &project, self.config.language(&self.env));
        let memory = if self.is_known_to_model { memory } else { memory.approved() };
        let mut is_news = false;
        let how = Update::until(self.deadline).required().with_layers(&self.config);
        let updated = sessions::update(&mut self.session, how, |open| {
            ensure!(
                open.is_locked(),
                tr_error!(
                    "the session's record is in use, so nothing was changed; try again",
                    "会话的记录正在使用中，没有做任何改动；请重试"
                )
            );
            if find(open.record_mut(), id).is_err() {
                open.take_unconfirmed();
            }
            let mut current = open.record_mut().clone();
            kept::follow_memories(&self.env, &mut current)?;
            let entry = find(&current, id)?;
            let ruling = decide(&memory, &entry)?;
            is_news = !matches!(ruling, ReviewAction::Keep(_)) && !self.env.is_for_model();
            open.record_mut().rule_on(&entry.id, ruling);
            Ok(())
        })?;
        let entry = find(&updated.record, id)?;
        store::remove(&self.session.prepared_restore())?;
        if is_news {
            self.session.change(|state| state.news.add(&entry.id));
        }
        updated.written?;
        let project = &self.session.state.project;
        // Otherwise another session could still recall it.
        handoff_search::index::in_hook(&self.env, Some(&self.session.id), project, INDEX_TIMEOUT);
        Ok(entry)
    }
}

fn find(record: &Record, id: &str) -> Result<Entry> {
    let bare = id.trim_matches(['[', ']']);
    record.entries().find(|entry| entry.id.eq_ignore_ascii_case(bare)).with_context(|| {
        tr_error!(
            "this session has no note {:?}; `handoff notes` lists them",
            "本会话没有笔记 {:?}；用 `handoff notes` 查看",
            text::clip(id, 60)
        )
    })
}

fn live_memory<'e>(memory: &MemoryCommands<'_>, entry: &'e Entry) -> Option<&'e str> {
    entry.memory.as_deref().filter(|id| memory.is_active(id))
}

fn memory_kind(entry: &Entry) -> Kind {
    match entry.kind {
        RULE_KIND => Kind::Preference,
        kind if kind == NoteKind::Decision.name() => Kind::Decision,
        kind if kind == NoteKind::Value.name() => Kind::Context,
        _ => Kind::Note,
    }
}
