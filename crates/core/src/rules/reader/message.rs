//! Asks a model which words of one message are a rule or a lasting fact, and verifies each quotation of its reply.

use handoff_agents::model::{NoReply, Reach};
use handoff_base::text;
use handoff_memory::Kind;
use handoff_rules::memory_request::Request;
use handoff_rules::reading::{Effect, FoundRule, Lasts, Reading, Ruling, find_quotation};
use handoff_rules::voice::{self, OwnWords};
use handoff_rules::{EARLIER_SESSION, Quote, memory_request};
use handoff_session::event::is_our_command;
use handoff_session::record::Record;
use handoff_session::record::exchange::{Message, MessageKind, Step};
use handoff_session::record::notes::NOTE_UNITS;
use serde::Deserialize;

use super::asker::{Asker, tagged};
use crate::guard::active::{ActiveRule, Scope};

const QUESTION: &str = include_str!("message.md");
const ABOUT_RULINGS: &str = include_str!("rulings.md");
/// A longer message is sent with its two ends, each of this length.
const MESSAGE_UNITS: usize = 6_000;
const REPLY_UNITS: usize = 400;
const RULE_UNITS: usize = 160;
const GLOSS_UNITS: usize = 240;
const MAX_RULES_SHOWN: usize = 80;
const MAX_RULES_FOUND: usize = 100;
const MAX_FACTS: usize = 12;

#[derive(Deserialize)]
pub(super) struct Reply {
    #[serde(default)]
    rules: Vec<QuotedRule>,
    #[serde(default)]
    changes: Vec<QuotedChange>,
    #[serde(default)]
    facts: Vec<QuotedFact>,
}

#[derive(Deserialize)]
struct QuotedFact {
    quote: String,
    #[serde(default, rename = "type")]
    kind: String,
}

/// The user has typed these words.
#[derive(Debug, PartialEq)]
pub struct Fact {
    pub words: String,
    pub kind: Kind,
}

#[derive(Deserialize)]
struct QuotedRule {
    quote: String,
    lasts: Lasts,
    means: Option<String>,
}

#[derive(Deserialize)]
struct QuotedChange {
    id: String,
    effect: Effect,
    quote: Option<String>,
}

/// Returns `None` if the message is not worth a question.
pub fn read(
    asker: &mut Asker<'_>,
    message: &Message,
    record: &Record,
    rules: &[ActiveRule],
) -> Result<Option<(Reading, Vec<Fact>)>, NoReply> {
    let Some(question) = question(message, record, rules) else { return Ok(None) };
    let reply: Reply = asker.ask(&question, Reach::TextAlone)?;
    let facts = reply.facts(message);
    Ok(Some((reply.verified(message, rules), facts)))
}

pub(super) fn question(message: &Message, record: &Record, rules: &[ActiveRule]) -> Option<String> {
    let words = message.own_words();
    let OwnWords { typed, pasted } = OwnWords::of(&words);
    let can_only_agree = message.is_acknowledgement() || message.is_picked;
    let may_agree = message.answers.is_some() || message.is_picked;
    let has_checks = || rules.iter().any(|rule| !rule.checks.is_empty());
    if text::words(&(typed + &pasted)).next().is_none()
        || (can_only_agree && !(may_agree && has_checks()))
    {
        return None;
    }
    let mut question = QUESTION.trim_end().to_owned();
    if !rules.is_empty() {
        let line = |rule: &ActiveRule| {
            let kept = if rule.scope == Scope::Session { "" } else { " (kept)" };
            format!("{}{kept}: {}", rule.id, text::clip(&rule.text, RULE_UNITS))
        };
        let lines = Vec::from_iter(rules.iter().take(MAX_RULES_SHOWN).map(line));
        question +=
            &format!("\n\n{}{}", ABOUT_RULINGS.trim_end(), tagged("in_force", &lines.join("\n")));
    }
    if let Some(reply) = reply_before(message, record) {
        question += &tagged("end_of_the_agents_reply", text::tail(reply, REPLY_UNITS));
    }
    Some(question + &tagged("message", &voice::head_and_tail(&words, MESSAGE_UNITS, MESSAGE_UNITS)))
}

pub(super) fn reply_before<'r>(message: &'r Message, record: &'r Record) -> Option<&'r str> {
    if let MessageKind::Answer(question) = &message.kind {
        return Some(question);
    }
    let mut earlier = record.conversation.exchanges.iter().rev();
    let before =
        earlier.find(|exchange| exchange.number < message.number && !exchange.steps.is_empty())?;
    before.steps.iter().rev().find_map(Step::reply)
}

impl Reply {
    /// What a message asks to be remembered is seen to by the hook or by the session's model.
    pub(super) fn facts(&self, message: &Message) -> Vec<Fact> {
        let own = message.own_words();
        let request = memory_request::read(&message.text);
        if message.is_picked
            || request == Some(Request::RememberMeant)
            || is_our_command(&message.text)
        {
            return Vec::new();
        }
        let is_saved = |words: &str| matches!(request, Some(Request::Remember(saved)) if text::states(saved, words) || text::states(words, saved));
        let fact = |fact: &QuotedFact| {
            let (words, is_pasted) = find_quotation(&fact.quote, &own)?;
            let is_rule = |rule: &QuotedRule| {
                rule.lasts > Lasts::Session && text::states(&rule.quote, &words)
            };
            let is_wanted = !is_saved(&words)
                && !is_pasted
                && text::units(&words) <= NOTE_UNITS
                && !self.rules.iter().any(is_rule);
            let kind = if fact.kind == "decision" { Kind::Decision } else { Kind::Context };
            is_wanted.then_some(Fact { words, kind })
        };
        self.facts.iter().take(MAX_FACTS).filter_map(fact).collect()
    }

    pub(super) fn verified(self, message: &Message, rules: &[ActiveRule]) -> Reading {
        let words = message.own_words();
        let found = |rule: &QuotedRule| {
            let (words, is_pasted) =
                find_quotation(&rule.quote, &words).filter(|_| !message.is_picked)?;
            let gloss = rule.means.as_deref().filter(|means| !text::says_nothing(means));
            let gloss = gloss.map(|gloss| text::clip(gloss, GLOSS_UNITS));
            Some(FoundRule { words, lasts: rule.lasts, gloss, is_pasted })
        };
        let ruling = |change: &QuotedChange| {
            let rule = rules.iter().find(|rule| rule.id.eq_ignore_ascii_case(change.id.trim()))?;
            let quoted = change.quote.as_deref().unwrap_or_default();
            // A "yes" is too short to be looked for, and a call that is asked for needs no quotation.
            let text = match find_quotation(quoted, &words) {
                Some((text, _)) => text,
                None if change.effect == Effect::Allows => String::new(),
                None => {
                    Some(text::one_line(&words)).filter(|whole| text::is_same(whole, quoted))?
                }
            };
            let quote = Quote { message: EARLIER_SESSION, text };
            Some(Ruling { rule: rule.text.clone(), effect: change.effect, quote })
        };
        let found = Vec::from_iter(self.rules.iter().take(MAX_RULES_FOUND).filter_map(found));
        Reading {
            is_partial: found.len() < self.rules.len() || text::units(&words) > 2 * MESSAGE_UNITS,
            rules: found,
            rulings: self.changes.iter().take(MAX_RULES_FOUND).filter_map(ruling).collect(),
        }
    }
}
