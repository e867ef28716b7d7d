//! Does the reader's part in long-term memory. It saves the facts that a message states in passing,
//! and asks a model which older memories each new one of this session replaces.

use std::cmp::Reverse;

use anyhow::Result;
use handoff_agents::model::{NoReply, Reach};
use handoff_base::project::Project;
use handoff_base::text::terms::Terms;
use handoff_base::text::{self, time};
use handoff_memory::outcome::Effect;
use handoff_memory::store::Store;
use handoff_memory::{Kind, Memory};
use serde::Deserialize;

use super::Reader;
use super::asker::{Asker, tagged};
use super::message::Fact;
use crate::memories::{MemoryCommands, MemoryScope, NewMemory};
use crate::rules::notices;

const QUESTION: &str = include_str!("replacing.md");
/// The model is shown so many older memories, those that share the most words first.
const MAX_SHOWN: usize = 30;
const ITEM_UNITS: usize = 240;
/// A memory that was saved while no model could be asked is not compared much later.
const NEW_SECONDS: i64 = 86_400;
const MAX_PER_RUN: usize = 8;

#[derive(Deserialize)]
struct Reply {
    #[serde(default)]
    replaces: Vec<String>,
}

impl Reader<'_> {
    pub(super) fn keep_facts(&mut self, facts: &[Fact]) -> Result<()> {
        for fact in facts {
            self.ensure_wanted()?;
            let project = Project::at(&self.session.state.project).name;
            let scope = MemoryScope::Project(&project);
            let new = NewMemory { kind: Some(fact.kind), scope, ..NewMemory::new(&fact.words) };
            if let Effect::Remembered { saved, .. } = self.memory().remember(&new)?.effect
                && saved.is_new
            {
                self.tell(&notices::remembered(&saved.memory, self.language));
            }
        }
        Ok(())
    }

    pub(super) fn replace_outdated(&mut self, asker: &mut Asker<'_>) -> Result<(), NoReply> {
        let env = self.session.env;
        let project = Project::at(&self.session.state.project);
        for _ in 0..MAX_PER_RUN {
            let store = Store::open_recent(env)?;
            let is_new = |memory: &&Memory| {
                memory.session.as_ref() == Some(&self.session.id)
                    && env.now - memory.at < NEW_SECONDS
                    && may_change(memory)
                    && !self.session.state.reader.compared.contains(&text::fingerprint(&memory.id))
            };
            let Some(index) = store.memories().iter().rposition(|it| is_new(&it)) else { break };
            let new = &store.memories()[index];
            let older = nearest(new, &store.memories()[index + 1..], &project);
            let reply = match older[..] {
                [] => Ok(Reply { replaces: Vec::new() }),
                _ => asker.ask(&question(new, &older), Reach::TextAlone),
            };
            let replaces = match reply {
                Err(cause) if super::asker::is_final(&cause) => Vec::new(),
                reply => reply?.replaces,
            };
            self.ensure_wanted()?;
            self.session.change(|state| state.reader.compared.push(text::fingerprint(&new.id)));
            for old in
                older.iter().filter(|it| replaces.iter().any(|id| id.trim() == it.short_id()))
            {
                // The user may have changed either one while the model answered.
                if self.memory().is_unchanged(new) && self.memory().is_unchanged(old) {
                    self.memory().archive(&old.id, Some(&new.id))?;
                    self.tell(&notices::replaced(old, new, self.language));
                }
            }
        }
        Ok(())
    }

    fn memory(&self) -> MemoryCommands<'_> {
        MemoryCommands::new(self.session.env, &self.session.state.project, self.language)
    }
}

/// What follows a file of the repository changes with that file, and a blocker is resolved instead.
fn may_change(memory: &Memory) -> bool {
    memory.is_active()
        && memory.kind != Kind::Blocker
        && !memory.is_from_repository()
        && !memory.is_from_instructions()
}

/// Returns those that `new` has the authority to replace. Only the user's words replace the user's,
/// only a kept rule replaces a kept rule, and nothing reaches beyond its own scope.
fn nearest<'m>(new: &Memory, older: &'m [Memory], here: &Project) -> Vec<&'m Memory> {
    let is_in_reach = |old: &&Memory| {
        may_change(old)
            && old.applies_to(here)
            && new.applies_to(here)
            && old.project.is_none() == new.project.is_none()
            && (old.is_by_model || !new.is_by_model)
            && (new.is_kept_rule() || !old.is_kept_rule())
    };
    let terms = Terms::of(&new.text());
    let mut nearest = Vec::from_iter(older.iter().filter(is_in_reach));
    nearest.sort_by_cached_key(|old| Reverse(terms.shared_with(&Terms::of(&old.text()))));
    nearest.truncate(MAX_SHOWN);
    nearest
}

fn question(new: &Memory, older: &[&Memory]) -> String {
    let words = |memory: &Memory| text::clip(&memory.text(), ITEM_UNITS);
    let line =
        |old: &&Memory| format!("{} ({}): {}", old.short_id(), time::day(old.at), words(old));
    let older = Vec::from_iter(older.iter().map(line)).join("\n");
    [QUESTION.trim_end(), &tagged("older", &older), &tagged("new", &words(new))].concat()
}
