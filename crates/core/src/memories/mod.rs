//! The prompt hook, the command line and MCP all use long-term memory through these commands.
//!
//! A memory may also stand in a task on the board, and in a copy that the agent loads by itself.
//! Each change here keeps all three in step.

pub mod briefing;
pub(crate) mod hooks;
mod sweep;
pub mod wording;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use handoff_agents::claude::{own_memory, promote};
use handoff_base::config::Config;
use handoff_base::project::Project;
use handoff_base::project::missing::MissingFiles;
use handoff_base::redact::redact;
use handoff_base::store::problems;
use handoff_base::text::Language;
use handoff_base::{Environment, tr_error};
use handoff_board::records;
use handoff_memory::actions::Draft;
use handoff_memory::outcome::{Effect, MemoryOutcome, Renewal};
use handoff_memory::store::{Store, Thoroughness, undo};
use handoff_memory::{KEPT_RULE, Kind, Memory, actions, changes, sync};
use handoff_rules::grammar;
use handoff_rules::memory_request::Request;
use handoff_search::{Findings, Hit};
use handoff_session::forgotten::{Forgotten, Reach, files_below, words};

use crate::memories::wording::Shown;

/// For this long after a change, a prompt that says "undo" is about that change.
const UNDO_SECONDS: i64 = 30;

pub struct MemoryCommands<'a> {
    env: &'a Environment,
    project: &'a Path,
    language: Language,
    /// This is false while a prompt is held up, when there is little time to wait for a writer.
    may_wait: bool,
    is_approved: bool,
    /// This is false where there is no time, or where a session's record is locked already.
    may_sweep: bool,
}

/// This is something to remember. What is not given is worked out from the text.
#[derive(Default)]
pub struct NewMemory<'a> {
    pub text: &'a str,
    pub kind: Option<Kind>,
    pub why: Option<&'a str>,
    pub tags: &'a [String],
    pub scope: MemoryScope<'a>,
    /// It replaces the memory with this id.
    pub supersedes: Option<&'a str>,
    /// This is true if the model saves it of its own accord.
    pub is_unasked: bool,
}

/// A scope says which projects a new memory holds for.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum MemoryScope<'a> {
    /// It holds for the present project, unless the text names another or all of them.
    #[default]
    FromText,
    Project(&'a str),
    Global,
}

impl<'a> NewMemory<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, ..Self::default() }
    }
}

/// Returns the tags for what the user has typed. A checkable rule becomes a kept rule.
pub fn tags_of_typed(text: &str) -> Vec<String> {
    if grammar::read(text).is_empty() { Vec::new() } else { vec![KEPT_RULE.to_owned()] }
}

impl<'a> MemoryCommands<'a> {
    pub fn new(env: &'a Environment, project: &'a Path, language: Language) -> Self {
        Self { env, project, language, may_wait: true, is_approved: false, may_sweep: true }
    }

    /// Marks a command that `setup` does not allow beforehand, so that an agent has asked the user.
    /// Without this, a model cannot make, change or end a kept rule.
    pub fn approved(self) -> Self {
        Self { is_approved: true, ..self }
    }

    pub(crate) fn for_prompt(env: &'a Environment, project: &'a Path, language: Language) -> Self {
        Self { may_wait: false, may_sweep: false, ..Self::new(env, project, language) }
    }

    /// A change to a session's notes holds that session's lock.
    pub(crate) fn for_notes(env: &'a Environment, project: &'a Path, language: Language) -> Self {
        Self { may_sweep: false, ..Self::new(env, project, language) }
    }

    /// Does what a prompt asks. Returns `None` for an "undo" that is about the model's work.
    pub(crate) fn carry_out(&self, request: Request<'_>) -> Result<Option<MemoryOutcome>> {
        let outcome = match request {
            Request::Remember(text) => {
                self.remember(&NewMemory { tags: &tags_of_typed(text), ..NewMemory::new(text) })?
            }
            Request::Resolve(fix) => self.resolve_described(fix)?,
            Request::Undo if self.has_just_changed()? => self.undo()?,
            Request::Undo | Request::RememberMeant => return Ok(None),
        };
        Ok(Some(outcome))
    }

    pub fn remember(&self, new: &NewMemory<'_>) -> Result<MemoryOutcome> {
        self.ensure_on()?;
        let here = Project::at(self.project);
        let project = match new.scope {
            MemoryScope::Global => None,
            MemoryScope::Project(name) if !here.is(&name.to_lowercase(), None) => {
                Some(Project::named(name))
            }
            MemoryScope::Project(_) | MemoryScope::FromText => Some(here),
        };
        // Asking git takes about as long as opening a large store.
        let (store, anchor) = std::thread::scope(|scope| {
            let anchor = scope.spawn(|| actions::anchor(self.project, self.env.now));
            let store = if self.may_wait { Store::open_to_add(self.env) } else { self.lock() };
            (store, anchor.join().unwrap_or_default())
        });
        let mut store = self.with_approval(store?);
        let saved = store.remember(&Draft {
            text: new.text,
            kind: new.kind,
            why: new.why,
            tags: new.tags,
            project,
            is_project_open: new.scope == MemoryScope::FromText,
            anchor,
            supersedes: new.supersedes,
            id: None,
        })?;
        store.drop_in_background();
        // A file that git does not track is known to be gone only if it was seen once.
        MissingFiles::note_present(self.env, self.project, new.text);
        self.propagate(Effect::Remembered { saved: Box::new(saved), is_unasked: new.is_unasked })
    }

    pub fn edit(&self, id: &str, text: &str) -> Result<MemoryOutcome> {
        self.ensure_on()?;
        let memory = self.lock()?.edit(id, text)?;
        self.propagate_edit(memory)
    }

    /// Returns a memory's whole file, to be edited and given to `rewrite`.
    pub fn file_to_edit(&self, id: &str) -> Result<String> {
        self.ensure_on()?;
        let store = Store::open(self.env, true)?;
        Ok(store.file_of(store.find(id)?)?.1)
    }

    pub fn rewrite(&self, id: &str, file: &str) -> Result<MemoryOutcome> {
        self.ensure_on()?;
        let memory = self.lock()?.rewrite(id, file)?;
        self.propagate_edit(memory)
    }

    pub fn resolve(&self, id: &str, fix: &str) -> Result<MemoryOutcome> {
        self.ensure_on()?;
        let memory = self.lock()?.resolve(id, fix)?;
        self.propagate(Effect::Resolved(memory))
    }

    /// Resolves the one blocker that the words of its fix can be about.
    fn resolve_described(&self, fix: &str) -> Result<MemoryOutcome> {
        self.ensure_on()?;
        let mut store = self.lock()?;
        let id = store.blocker_meant(fix, &Project::at(self.project))?.id.clone();
        let memory = store.resolve(&id, fix)?;
        drop(store);
        self.propagate(Effect::Resolved(memory))
    }

    pub fn archive(&self, id: &str, successor: Option<&str>) -> Result<MemoryOutcome> {
        self.ensure_on()?;
        let memory = self.lock()?.archive(id, successor)?;
        self.propagate(Effect::Archived(memory))
    }

    /// Like `undo`, this works while we are turned off, so that a user can always remove things.
    pub fn forget(&self, id: &str) -> Result<MemoryOutcome> {
        let memory = self.lock()?.forget(id)?;
        sweep::run(self.env, self.project, Some(&memory))?;
        self.propagate(Effect::Forgotten(memory))
    }

    /// Lists the board's files that quote a memory. They are the user's, so `forget` leaves them.
    pub fn tasks_quoting(&self, memory: &Memory) -> Vec<PathBuf> {
        let mut quotations = Forgotten::default();
        quotations.add(words::quotations(&memory.content), Reach::default());
        let mut files = files_below(&self.project.join(handoff_board::FOLDER));
        files.retain(|file| quotations.is_in_file(file, 0).unwrap_or(false));
        files.sort();
        files
    }

    pub fn undo(&self) -> Result<MemoryOutcome> {
        let changes = self.lock()?.undo()?;
        self.propagate(Effect::Undone(changes))
    }

    /// Copies a memory into the agent's own memory, or into its rules.
    pub fn promote(&self, id: &str, as_rule: bool) -> Result<MemoryOutcome> {
        self.ensure_on()?;
        let store = Store::open(self.env, true)?;
        let path = self.write_copy(store.find(id)?, as_rule)?;
        self.propagate(Effect::Promoted(path))
    }

    pub fn sync(&self, remote: Option<&str>) -> Result<MemoryOutcome> {
        self.ensure_on()?;
        self.propagate(Effect::Synced(sync::run(self.env, remote)?))
    }

    pub fn search(&self, request: &handoff_search::Request<'_>) -> Result<Findings> {
        let may_repair = self.is_on();
        let mut store = Store::open_with(self.env, may_repair, Thoroughness::Quick)?;
        self.sweep();
        let mut results = handoff_search::find(&store, request)?;
        if results.is_stale {
            store.check(may_repair)?;
            results = handoff_search::find(&store, request)?;
        }
        store.drop_in_background();
        Ok(results)
    }

    /// Keeps a command that does not open the store itself from showing a memory whose file was
    /// deleted. If there is none, nothing is written.
    pub fn finish_deletions(&self) {
        let store = Store::open_with(self.env, false, Thoroughness::Quick);
        if store.is_ok_and(|store| store.has_deletions()) {
            problems::or_log(self.env, Store::open(self.env, self.is_on()));
        }
        self.sweep();
    }

    pub(crate) fn is_active(&self, id: &str) -> bool {
        Store::open(self.env, false).is_ok_and(|store| store.find(id).is_ok_and(Memory::is_active))
    }

    pub(crate) fn is_unchanged(&self, memory: &Memory) -> bool {
        Store::open(self.env, false).is_ok_and(|it| {
            it.find(&memory.id).is_ok_and(|now| now.is_active() && now.text() == memory.text())
        })
    }

    /// A summary is a model's word, and that never ends a kept rule.
    pub(crate) fn retire(&self, id: &str) -> Result<()> {
        let store = Store::open(self.env, false)?;
        if store.find(id).is_ok_and(|memory| memory.is_active() && !memory.is_kept_rule()) {
            self.archive(id, None)?;
        }
        Ok(())
    }

    pub fn show(&self, id: &str) -> Result<Shown> {
        let store = Store::open(self.env, self.is_on())?;
        let memory = store.find(id)?;
        let (_, file) = store.file_of(memory)?;
        let mut hit = Box::new(Hit::about(&store, memory));
        handoff_search::check_files(std::slice::from_mut(&mut hit), self.env, self.project);
        Ok(Shown::Memory { hit, whole: redact(&file).into_owned() })
    }

    /// Carries a change in the store over to the promoted copies and to the board.
    fn propagate(&self, effect: Effect) -> Result<MemoryOutcome> {
        let mut withdrawn = Vec::new();
        let mut projects = vec![self.project.to_owned()];
        if self.may_wait && !effect.closed().is_empty() {
            let others = handoff_session::list::projects(self.env).into_iter();
            projects.extend(others.filter(|project| promote::may_have_rules(project)));
        }
        for memory in effect.closed() {
            for project in &projects {
                withdrawn.extend(promote::withdraw(self.env, memory, project)?);
            }
        }
        self.sweep();
        // A copy has its words in its line of MEMORY.md too, which search has indexed.
        let lists =
            Vec::from_iter(withdrawn.iter().map(|copy| copy.with_file_name(own_memory::INDEX)));
        let lists = Vec::from_iter(lists.iter().map(|list| list.to_string_lossy()));
        let mut deleted: Vec<&str> = Vec::new();
        if let Effect::Undone(changes) = &effect {
            deleted.extend(changes.iter().filter(|it| it.1).map(|it| &*it.0.id));
        }
        deleted.extend(lists.iter().map(|list| &**list));
        if !deleted.is_empty() {
            handoff_search::index::after_removal(self.env, &deleted)?;
        }
        // A model sees what a command prints in its session, except for the slash commands that
        // change rules and notes.
        let is_unseen = self.is_approved && !self.env.is_for_model();
        let seen_by = if is_unseen { None } else { self.env.session_id() };
        for memory in effect.changed() {
            problems::or_log(self.env, changes::note(self.env, &memory.id, seen_by));
        }
        if effect.may_concern_a_task() {
            records::update_tasks_from_memory(self.env, self.project, self.language);
        }
        Ok(MemoryOutcome { effect, withdrawn })
    }

    /// The edit is saved by now, so a copy that cannot be renewed is reported and is no failure.
    fn propagate_edit(&self, memory: Memory) -> Result<MemoryOutcome> {
        let mut renewals = Vec::new();
        for copy in promote::copies(self.env, &memory, self.project) {
            renewals.push(match self.write_copy(&memory, promote::is_rule(&copy)) {
                Ok(path) => Renewal::Written(path),
                Err(error) => Renewal::Failed { copy, error },
            });
        }
        self.propagate(Effect::Edited { memory, renewals })
    }

    fn write_copy(&self, memory: &Memory, as_rule: bool) -> Result<PathBuf> {
        let id = memory.short_id();
        let status = memory.status.name();
        ensure!(
            memory.is_active(),
            tr_error!(
                "{id} is {status}, and Claude Code would take it for current",
                "{id} 已不再有效，而 Claude Code 会把它当作仍然有效"
            )
        );
        ensure!(
            !memory.is_from_repository(),
            tr_error!(
                "{id} was copied from the repository's task board, and Claude Code would take it for your own rule; if you mean it, save it with `handoff remember` first",
                "{id} 是从仓库的任务看板复制来的，Claude Code 会把它当作你自己的规则；如果确实需要，请先用 `handoff remember` 保存"
            )
        );
        ensure!(
            memory.applies_to(&Project::at(self.project)),
            tr_error!(
                "it belongs to {}; run this in that project",
                "它属于 {}；请到那个项目里运行",
                memory.project.as_deref().unwrap_or_default()
            )
        );
        if as_rule {
            promote::as_rule(self.env, memory, self.project)
        } else {
            promote::as_topic(self.env, memory, self.project)
        }
    }

    fn has_just_changed(&self) -> Result<bool> {
        let Some(change) = undo::last(self.env)? else { return Ok(false) };
        let is_of_this_session = change.session.as_deref() == self.env.session_id();
        Ok(is_of_this_session && self.env.is_recent(change.at, UNDO_SECONDS + 1))
    }

    fn lock(&self) -> Result<Store<'a>> {
        let store = if self.may_wait {
            Store::open_to_write(self.env)
        } else {
            Store::open_in_hook(self.env)
        };
        Ok(self.with_approval(store?))
    }

    fn with_approval(&self, store: Store<'a>) -> Store<'a> {
        if self.is_approved { store.approved() } else { store }
    }

    /// Finishes the deletions that were noticed since the last command. Trouble with them does not
    /// stop this one.
    fn sweep(&self) {
        if self.may_sweep {
            problems::or_log(self.env, sweep::run(self.env, self.project, None));
        }
    }

    fn ensure_on(&self) -> Result<()> {
        Config::load(self.env)?.ensure_on_in(self.project)
    }

    fn is_on(&self) -> bool {
        self.ensure_on().is_ok()
    }
}
