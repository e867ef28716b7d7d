//! The rules that hold in a session: its own, and those that the user has kept.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use handoff_base::project::Project;
use handoff_base::text::{WordIndex, phrase};
use handoff_base::{Environment, Timestamp};
use handoff_memory::Memory;
use handoff_memory::store::{Care, Store};
use handoff_rules::check::{Check, Permissions};
use handoff_rules::voice::OwnWords;
use handoff_rules::{FollowUp, FollowUpEffect, Rule, Rules, check, memory_request};
use handoff_session::record::Record;
use handoff_session::record::exchange::Message;
use serde::Serialize;

const FOR_ONE_TURN: &[&str] = &[
    "just|only review|explain|analyze|analyse|look|plan|investigate|tell|read",
    "right_now|at_the_moment|i_already|ive_already",
    "i|me * first",
    "我先|只分析|只看|只解释|只审|正在|我已经",
];

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    Session,
    Project,
    Global,
}

#[derive(Clone, Debug)]
pub struct HeldRule {
    /// Its id in the session, or else its memory's.
    pub id: String,
    pub text: String,
    pub scope: Scope,
    /// The id of its memory, if it is kept.
    pub memory: Option<String>,
    /// Without those that the user has lifted.
    pub checks: Vec<Check>,
    /// The user's later words that lift it, or a part of it.
    pub lifted_by: Option<String>,
    /// Whether it had checks before that.
    pub was_checked: bool,
    pub is_pasted: bool,
    /// The number of the message that states it.
    message: Option<u32>,
}

#[derive(Default)]
pub struct RulesInForce {
    /// The session's own come first.
    pub rules: Vec<HeldRule>,
}

/// The kept rules that apply in `project`, the newest first.
pub fn kept(env: &Environment, project: &Path) -> Result<Vec<Memory>> {
    let mut store = Store::open_with(env, false, Care::Quick)?;
    if store.memories().iter().any(|memory| memory.is_kept_rule() && store.is_stale(memory)) {
        store.check(false)?;
    }
    let project = std::cell::LazyCell::new(|| Project::at(project));
    let holds = |memory: &&Memory| {
        memory.is_kept_rule() && memory.is_active() && memory.applies_to(&project)
    };
    let rules = store.memories().iter().filter(holds).cloned().collect();
    store.abandon();
    Ok(rules)
}

impl RulesInForce {
    pub fn of(record: &Record, kept: &[Memory]) -> Self {
        let conversation = &record.conversation;
        let message = |number: u32| conversation.messages().rfind(|it| it.number == number);
        let mut unstated: Vec<&Memory> = kept.iter().collect();
        let (mut rules, mut permissions) = (Vec::new(), HashMap::new());
        for rule in conversation.rules.in_force() {
            let wording = WordIndex::new(&rule.quote.text);
            let is_its = |memory: &&Memory| {
                rule.memory.as_ref() == Some(&memory.id)
                    || memory.content == rule.quote.text
                    || (is_remembered(&rule.quote.text) && wording.quotes(&memory.content))
            };
            let memory = unstated.iter().position(is_its).map(|index| unstated.remove(index));
            let beside = permissions.entry(rule.quote.message).or_insert_with(|| {
                let typed = message(rule.quote.message).map(|it| OwnWords::of(&it.text).typed);
                Permissions::in_message(&typed.unwrap_or_default())
            });
            let mut held = HeldRule::of_rule(rule, memory, beside);
            if memory.is_none()
                && is_for_one_turn(rule)
                && rule.quote.message < conversation.count()
            {
                held.checks.clear();
            }
            rules.push(held);
        }
        let said = conversation.history().map(|message| (message.number, message.text.as_str()));
        let texts: Vec<String> = unstated.iter().map(|memory| memory.text()).collect();
        for (memory, rule) in unstated.iter().zip(Rules::as_heard_before(&texts, said)) {
            let is_since = |at: Timestamp| at >= memory.at;
            let later = rule
                .sequels
                .iter()
                .filter(|it| message(it.quote.message).is_some_and(|it| is_since(it.at)));
            let held = HeldRule {
                id: memory.short_id().to_owned(),
                scope: scope_of(Some(memory)),
                memory: Some(memory.id.clone()),
                checks: check::read(&rule.quote.text),
                text: rule.quote.text.clone(),
                lifted_by: None,
                was_checked: false,
                is_pasted: false,
                message: None,
            };
            rules.push(held.after(later));
        }
        Self { rules }
    }
}

impl HeldRule {
    fn of_rule(rule: &Rule, memory: Option<&Memory>, beside: &Permissions) -> Self {
        // Keeping a pasted rule makes it the user's own.
        let is_pasted = rule.is_pasted() && memory.is_none();
        let held = Self {
            id: rule.id(),
            text: rule.quote.text.clone(),
            scope: scope_of(memory),
            memory: memory.map(|memory| memory.id.clone()),
            checks: if is_pasted {
                Vec::new()
            } else {
                check::read_with_exceptions(&rule.quote.text, beside)
            },
            lifted_by: None,
            was_checked: false,
            is_pasted,
            message: Some(rule.quote.message),
        };
        held.after(rule.sequels.iter())
    }

    fn after<'f>(mut self, follow_ups: impl Iterator<Item = &'f FollowUp>) -> Self {
        self.was_checked = !self.checks.is_empty();
        for follow_up in follow_ups {
            let (words, bearing, before) =
                (&follow_up.quote.text, follow_up.bearing(), self.checks.len());
            self.checks.retain_mut(|check| match bearing {
                FollowUpEffect::Withdraws => false,
                FollowUpEffect::Permits => check.narrow_by_permission(words),
                FollowUpEffect::Replaces => !check.is_replaced_by(words),
                FollowUpEffect::Passing => true,
            });
            let lifts_reminder = !self.was_checked
                && matches!(bearing, FollowUpEffect::Withdraws | FollowUpEffect::Permits);
            if lifts_reminder || self.checks.len() < before {
                self.lifted_by = Some(words.clone());
            }
        }
        self
    }

    pub(super) fn is_stated_in(&self, message: &Message) -> bool {
        self.message == Some(message.number) || message.text.contains(&self.text)
    }
}

/// "Don't push, I want to look first" is over when the user speaks again, in whatever words.
fn is_for_one_turn(rule: &Rule) -> bool {
    !rule.is_lasting && phrase::any(FOR_ONE_TURN, &phrase::normalize(&rule.quote.text))
}

/// "Remember: never push" is a rule, and its memory has only the last words.
fn is_remembered(rule: &str) -> bool {
    memory_request::read(rule).is_some()
}

fn scope_of(memory: Option<&Memory>) -> Scope {
    match memory.map(|memory| &memory.project) {
        None => Scope::Session,
        Some(Some(_)) => Scope::Project,
        Some(None) => Scope::Global,
    }
}
