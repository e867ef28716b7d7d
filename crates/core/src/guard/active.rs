//! Works out which rules hold in a session, its own and the kept ones, and the checks of each.

use std::collections::HashMap;
use std::path::Path;

use handoff_base::text::{WordIndex, phrase};
use handoff_rules::check::{Check, StoredChecks};
use handoff_rules::grammar::{self, Ban, Permissions};
use handoff_rules::reading::{Effect, Lasts, Ruling};
use handoff_rules::voice::OwnWords;
use handoff_rules::{EARLIER_SESSION, FollowUp, FollowUpEffect, Rule, Rules, memory_request};
use handoff_session::record::Record;
use handoff_session::record::conversation::Conversation;
use handoff_session::record::exchange::Message;
use serde::Serialize;

use super::kept::KeptRule;

/// These say that a whole message asks only for a look.
const LOOKING_PHRASES: &[&str] = &[
    "just|only review|explain|analyze|analyse|look|plan|investigate|tell|read",
    "只分析|只看|只解释|只审",
];
const PASSING_REASONS: &[&str] =
    &["right_now|at_the_moment|i_already|ive_already", "i|me * first", "我先|正在|我已经"];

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
    pub lasts: Option<Lasts>,
    /// A kept rule has the id of its memory here.
    pub memory: Option<String>,
    /// The checks that the user has lifted are left out.
    pub checks: Vec<ActiveCheck>,
    /// This is what the grammar reads in its words, whichever checks hold.
    pub bans: Vec<Ban>,
    pub stored: StoredChecks,
    /// Its checks are written for these words, which have any exception that the user made later.
    pub checked_words: String,
    /// Its checks are stored in its memory, and not in the session's record.
    pub has_kept_checks: bool,
    /// This says why the checks in its memory's file cannot be used.
    pub fault: Option<String>,
    /// With these later words, the user lifted the rule or a part of it.
    pub lifted_by: Option<String>,
    /// The user has lifted all of it for this session.
    pub is_lifted: bool,
    pub is_pasted: bool,
    pub gloss: Option<String>,
    /// The message with this number states the rule.
    pub message: Option<u32>,
    /// A model found that the message with this number asks for what the rule stops.
    pub allowed_in: Option<u32>,
}

#[derive(Clone)]
pub struct ActiveCheck {
    pub check: Check,
    pub origin: Origin,
    pub is_off: bool,
}

#[derive(Clone)]
pub enum Origin {
    Grammar(Ban),
    /// It was stored with this line on what it stops.
    Stored(String),
}

/// Returns the rules that hold, starting with the session's own.
pub fn rules(record: &Record, kept: &[KeptRule], project: &Path) -> Vec<ActiveRule> {
    let conversation = &record.conversation;
    let message = |number: u32| conversation.messages().rfind(|it| it.number == number);
    let mut unstated = Vec::from_iter(kept.iter().filter(|kept| !kept.is_dormant));
    let mut permissions = HashMap::new();
    let mut rules = Vec::new();
    for rule in conversation.rules.in_force() {
        let text = &rule.quote.text;
        let number = rule.quote.message;
        let words = WordIndex::new(text);
        let is_its_memory = |KeptRule { memory, .. }: &&KeptRule| {
            rule.memory.as_ref() == Some(&memory.id)
                || memory.content == *text
                // "Remember: never push" is a rule, and its memory has only the last words.
                || (memory_request::read(text).is_some() && words.quotes(&memory.content))
        };
        let kept = unstated.iter().position(is_its_memory).map(|index| unstated.remove(index));
        let exceptions = permissions.entry(number).or_insert_with(|| {
            let typed = message(number).map(|it| OwnWords::of(&it.text).typed);
            Permissions::in_message(&typed.unwrap_or_default())
        });
        let mut active = ActiveRule::new(rule.id(), rule, kept, conversation);
        active.message = Some(number);
        // Keeping a pasted rule makes it the user's own.
        active.is_pasted = rule.is_pasted() && kept.is_none();
        active.bans = grammar::read_with_exceptions(text, exceptions);
        active.choose_checks(rule.sequels.iter(), project);
        let is_over =
            || number < conversation.latest_number() && is_for_one_turn(rule, conversation);
        if active.is_pasted || (kept.is_none() && is_over()) {
            active.checks.clear();
        }
        rules.push(active);
    }
    let said = conversation.history().map(|message| (message.number, message.text.as_str()));
    let texts = Vec::from_iter(unstated.iter().map(|kept| kept.memory.text()));
    for (kept, rule) in unstated.iter().zip(Rules::as_heard_before(&texts, said)) {
        let is_later =
            |it: &&FollowUp| message(it.quote.message).is_some_and(|it| it.at >= kept.memory.at);
        let id = kept.memory.short_id().to_owned();
        let mut active = ActiveRule::new(id, &rule, Some(kept), conversation);
        active.bans = grammar::read(&rule.quote.text);
        active.choose_checks(rule.sequels.iter().filter(is_later), project);
        rules.push(active);
    }
    rules
}

impl ActiveRule {
    fn new(id: String, rule: &Rule, kept: Option<&KeptRule>, conversation: &Conversation) -> Self {
        let session = &conversation.rules;
        let text = &rule.quote.text;
        let mut active = Self {
            id,
            text: text.clone(),
            scope: match kept.map(|kept| &kept.memory.project) {
                None => Scope::Session,
                Some(Some(_)) => Scope::Project,
                Some(None) => Scope::Global,
            },
            lasts: rule.lasts.filter(|lasts| kept.is_none() || *lasts > Lasts::Request),
            memory: kept.map(|kept| kept.memory.id.clone()),
            checked_words: kept.map_or_else(|| text.clone(), |kept| kept.memory.text()),
            has_kept_checks: kept.is_some(),
            fault: kept.and_then(|kept| kept.fault.clone()),
            gloss: rule.gloss().map(str::to_owned),
            ..Self::default()
        };
        // The same words may have been said or added again after they were lifted.
        let is_later = |ruling: &&Ruling| {
            let number = ruling.quote.message;
            let said_at =
                || conversation.messages().rfind(|it| it.number == number).map(|it| it.at);
            let is_before_keeping = |kept: &KeptRule| {
                rule.quote.message == EARLIER_SESSION
                    && said_at().is_some_and(|at| at < kept.memory.at)
            };
            number >= rule.quote.message && !kept.is_some_and(is_before_keeping)
        };
        for ruling in session.rulings_on(text).filter(is_later) {
            let later = &ruling.quote.text;
            match ruling.effect {
                Effect::Allows => {
                    active.allowed_in = Some(ruling.quote.message);
                    continue;
                }
                Effect::Ends => active.is_lifted = true,
                Effect::Narrows => {
                    active.checked_words += &format!("\nLater the user said: {later}");
                    active.has_kept_checks = false;
                }
            }
            active.lifted_by = Some(later.clone());
        }
        let words = &active.checked_words;
        let own = kept.filter(|_| active.has_kept_checks).and_then(|kept| kept.checks.as_ref());
        let stored = own.or(session.checks_for(words)).cloned();
        active.stored = stored.unwrap_or_else(|| StoredChecks::new(words));
        active.stored.file = kept.and_then(|kept| kept.checks.as_ref()?.file.clone());
        active
    }

    /// A model's checks come first. But plain words that lift a ban are heeded at once, and then
    /// only what the grammar leaves of the rule is checked.
    fn choose_checks<'f>(
        &mut self,
        follow_ups: impl Iterator<Item = &'f FollowUp>,
        project: &Path,
    ) {
        let is_narrowed_by_model = self.lifted_by.is_some();
        let mut bans = self.bans.clone();
        let mut is_narrowed = false;
        for follow_up in follow_ups {
            let words = &follow_up.quote.text;
            let effect = follow_up.bearing();
            let before = bans.clone();
            bans.retain_mut(|ban| match effect {
                FollowUpEffect::Withdraws => false,
                FollowUpEffect::Permits => ban.narrow_by_permission(words),
                FollowUpEffect::Replaces => !ban.is_replaced_by(words),
                FollowUpEffect::Passing => true,
            });
            let lifts_reminder = self.bans.is_empty()
                && matches!(effect, FollowUpEffect::Withdraws | FollowUpEffect::Permits);
            is_narrowed |= lifts_reminder || bans != before;
            if lifts_reminder || bans.len() < before.len() {
                self.lifted_by = Some(words.clone());
            }
        }
        self.is_lifted |= !self.bans.is_empty() && bans.is_empty() && !is_narrowed_by_model;
        let active = |check: Check, origin| ActiveCheck {
            is_off: self.stored.is_off(&check),
            check,
            origin,
        };
        self.checks = match &self.stored.written {
            _ if self.is_lifted => Vec::new(),
            Some(written) if is_narrowed_by_model || !is_narrowed => {
                let stored = written.iter().cloned();
                stored.map(|it| active(it.check, Origin::Stored(it.says))).collect()
            }
            // The old checks would stop what the user has just allowed.
            _ if is_narrowed_by_model && !is_narrowed => Vec::new(),
            _ => bans
                .into_iter()
                .map(|ban| active(ban.compile(project), Origin::Grammar(ban)))
                .collect(),
        };
    }

    pub fn checks_in_use(&self) -> impl Iterator<Item = &ActiveCheck> {
        self.checks.iter().filter(|check| !check.is_off)
    }

    /// Returns whether a model is yet to be asked for its checks. Those of a file are written when
    /// that is read, and a person's damaged ones are left for them to mend.
    pub fn awaits_checks(&self) -> bool {
        let is_of_file = self.stored.file.is_some() && self.has_kept_checks;
        !(self.stored.was_asked || self.is_pasted || self.is_lifted || is_of_file)
            && self.lasts != Some(Lasts::Request)
            && self.fault.is_none()
    }

    pub(super) fn is_stated_in(&self, message: &Message) -> bool {
        self.message == Some(message.number) || message.text.contains(&self.text)
    }
}

/// "Don't push, I want to look first" is over when the user speaks again, in whatever words. This
/// judges only a rule that no model has read.
pub(crate) fn is_for_one_turn(rule: &Rule, conversation: &Conversation) -> bool {
    let has = |phrases, text: &str| phrase::any(phrases, &phrase::normalize(text));
    let message = || conversation.messages().rfind(|it| it.number == rule.quote.message);
    let words = &rule.quote.text;
    rule.lasts.is_none()
        && !rule.is_lasting
        && (has(PASSING_REASONS, words)
            || has(LOOKING_PHRASES, message().map_or(words, |message| &message.text)))
}
