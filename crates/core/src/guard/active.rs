//! Works out which rules hold in a session: its own, and those that the user has kept.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use handoff_base::Environment;
use handoff_base::project::Project;
use handoff_base::text::{WordIndex, phrase};
use handoff_memory::Memory;
use handoff_memory::store::{Store, Thoroughness};
use handoff_rules::check::{Check, Permissions};
use handoff_rules::voice::OwnWords;
use handoff_rules::{FollowUp, FollowUpEffect, Rule, Rules, check, memory_request};
use handoff_session::record::Record;
use handoff_session::record::exchange::Message;
use serde::Serialize;

const ONE_TURN_PHRASES: &[&str] = &[
    "just|only review|explain|analyze|analyse|look|plan|investigate|tell|read",
    "right_now|at_the_moment|i_already|ive_already",
    "i|me * first",
    "我先|只分析|只看|只解释|只审|正在|我已经",
];

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    #[default]
    Session,
    Project,
    Global,
}

#[derive(Clone, Default)]
pub struct ActiveRule {
    /// This is the rule's id in the session, or else its memory's.
    pub id: String,
    pub text: String,
    pub scope: Scope,
    /// A kept rule has the id of its memory here.
    pub memory: Option<String>,
    /// The checks that the user has lifted are left out.
    pub checks: Vec<Check>,
    /// With these later words, the user lifted the rule or a part of it.
    pub lifted_by: Option<String>,
    /// The rule had checks before anything was lifted.
    pub was_checked: bool,
    pub is_pasted: bool,
    /// The message with this number states the rule.
    message: Option<u32>,
}

/// Returns the kept rules that apply in `project`, the newest first.
pub fn kept(env: &Environment, project: &Path) -> Result<Vec<Memory>> {
    let mut store = Store::open_with(env, false, Thoroughness::Quick)?;
    if store.memories().iter().any(|memory| memory.is_kept_rule() && store.is_stale(memory)) {
        store.check(false)?;
    }
    let project = std::cell::LazyCell::new(|| Project::at(project));
    let holds = |memory: &&Memory| {
        memory.is_kept_rule() && memory.is_active() && memory.applies_to(&project)
    };
    let rules = store.memories().iter().filter(holds).cloned().collect();
    store.drop_in_background();
    Ok(rules)
}

/// Returns the rules that hold, starting with the session's own.
pub fn rules(record: &Record, kept: &[Memory]) -> Vec<ActiveRule> {
    let conversation = &record.conversation;
    let message = |number: u32| conversation.messages().rfind(|it| it.number == number);
    let mut unstated: Vec<&Memory> = kept.iter().collect();
    let mut permissions = HashMap::new();
    let mut rules = Vec::new();
    for rule in conversation.rules.in_force() {
        let text = &rule.quote.text;
        let number = rule.quote.message;
        let words = WordIndex::new(text);
        let is_its_memory = |memory: &&Memory| {
            rule.memory.as_ref() == Some(&memory.id)
                || memory.content == *text
                // "Remember: never push" is a rule, and its memory has only the last words.
                || (memory_request::read(text).is_some() && words.quotes(&memory.content))
        };
        let memory = unstated.iter().position(is_its_memory).map(|index| unstated.remove(index));
        let exceptions = permissions.entry(number).or_insert_with(|| {
            let typed = message(number).map(|it| OwnWords::of(&it.text).typed);
            Permissions::in_message(&typed.unwrap_or_default())
        });
        let mut active = ActiveRule::new(rule.id(), rule, memory);
        active.message = Some(number);
        // Keeping a pasted rule makes it the user's own.
        active.is_pasted = rule.is_pasted() && memory.is_none();
        if !active.is_pasted {
            active.checks = check::read_with_exceptions(text, exceptions);
        }
        active.apply(rule.sequels.iter());
        if memory.is_none() && is_for_one_turn(rule) && number < conversation.latest_number() {
            active.checks.clear();
        }
        rules.push(active);
    }
    let said = conversation.history().map(|message| (message.number, message.text.as_str()));
    let texts: Vec<String> = unstated.iter().map(|memory| memory.text()).collect();
    for (memory, rule) in unstated.iter().zip(Rules::as_heard_before(&texts, said)) {
        let is_later =
            |it: &&FollowUp| message(it.quote.message).is_some_and(|it| it.at >= memory.at);
        let mut active = ActiveRule::new(memory.short_id().to_owned(), &rule, Some(memory));
        active.checks = check::read(&rule.quote.text);
        active.apply(rule.sequels.iter().filter(is_later));
        rules.push(active);
    }
    rules
}

impl ActiveRule {
    fn new(id: String, rule: &Rule, memory: Option<&Memory>) -> Self {
        let scope = match memory.map(|memory| &memory.project) {
            None => Scope::Session,
            Some(Some(_)) => Scope::Project,
            Some(None) => Scope::Global,
        };
        let memory = memory.map(|memory| memory.id.clone());
        Self { id, text: rule.quote.text.clone(), scope, memory, ..Self::default() }
    }

    /// Removes or narrows the checks that the user's later words lift.
    fn apply<'f>(&mut self, follow_ups: impl Iterator<Item = &'f FollowUp>) {
        self.was_checked = !self.checks.is_empty();
        for follow_up in follow_ups {
            let words = &follow_up.quote.text;
            let effect = follow_up.bearing();
            let before = self.checks.len();
            self.checks.retain_mut(|check| match effect {
                FollowUpEffect::Withdraws => false,
                FollowUpEffect::Permits => check.narrow_by_permission(words),
                FollowUpEffect::Replaces => !check.is_replaced_by(words),
                FollowUpEffect::Passing => true,
            });
            let lifts_reminder = !self.was_checked
                && matches!(effect, FollowUpEffect::Withdraws | FollowUpEffect::Permits);
            if lifts_reminder || self.checks.len() < before {
                self.lifted_by = Some(words.clone());
            }
        }
    }

    pub(super) fn is_stated_in(&self, message: &Message) -> bool {
        self.message == Some(message.number) || message.text.contains(&self.text)
    }
}

/// "Don't push, I want to look first" is over when the user speaks again, in whatever words.
fn is_for_one_turn(rule: &Rule) -> bool {
    !rule.is_lasting && phrase::any(ONE_TURN_PHRASES, &phrase::normalize(&rule.quote.text))
}
