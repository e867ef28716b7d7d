//! Holding the user's rules at the tool call.
//!
//! The record and the kept memories say which rules hold. Reading them takes too long for every
//! call, so a call is first compared with the `watch`, which has every check that may hold. Only
//! one that breaks any of those is judged in full.

pub mod dead_ends;
pub mod held;
pub mod hooks;
pub mod subagent;
mod watch;
pub mod wording;

use anyhow::Result;
use handoff_base::redact::redact;
use handoff_base::text;
use handoff_base::text::phrase;
use handoff_rules::check::{Attempt, Check, Intent};
use handoff_rules::voice::OwnWords;
use handoff_session::Session;
use handoff_session::record::Record;
use handoff_session::record::exchange::{Message, MessageKind};
use handoff_session::stops::{Stop, StopOutcome};
pub use watch::Watch;

use self::held::{HeldRule, RulesInForce};

const SHOWN_CALL_UNITS: usize = 300;
const REFUSALS: &str = "^no|nope|not|dont|wait|不|别|先不|先别";

/// A rule that a call goes against.
pub struct Breach<'h> {
    pub rule: &'h HeldRule,
    pub check: &'h Check,
    /// The step or the file that does.
    pub subject: String,
    /// Whether the user's latest message asks for it.
    pub is_asked_for: bool,
}

/// Those that the user has not asked for come first.
pub fn breaches<'h>(
    in_force: &'h RulesInForce,
    attempt: &Attempt<'_>,
    record: &Record,
) -> Vec<Breach<'h>> {
    let mut breaches = Vec::new();
    for rule in &in_force.rules {
        for check in &rule.checks {
            let Some(subject) = check.breach_in(attempt) else { continue };
            let mut requests =
                requests_in_hand(record).filter(|message| !rule.is_stated_in(message));
            let is_asked_for = requests.any(|message| asks_for(message, check, &subject));
            breaches.push(Breach { rule, check, subject, is_asked_for });
        }
    }
    breaches.sort_by_key(|breach| breach.is_asked_for);
    breaches
}

/// The latest message, and the one before it if that only answers a dialog or says "go on".
fn requests_in_hand(record: &Record) -> impl Iterator<Item = &Message> {
    let mut is_complete = false;
    let said = record.conversation.messages().rev().filter(|message| !message.is_abandoned());
    said.filter(|message| message.kind != MessageKind::Shell).take_while(move |message| {
        let goes_on =
            message.is_acknowledgement() || matches!(message.kind, MessageKind::Answer(_));
        !std::mem::replace(&mut is_complete, !goes_on)
    })
}

/// "Yes" asks for what the model had proposed.
fn asks_for(message: &Message, check: &Check, subject: &str) -> bool {
    let proposed = match (&message.kind, &message.answers) {
        _ if phrase::matches(REFUSALS, &phrase::normalize(text::head(&message.text, 40))) => {
            Vec::new()
        }
        (MessageKind::Answer(question), _) => vec![question],
        (_, Some(question)) if question.picked.is_empty() => vec![&question.asked],
        (_, Some(question)) => question.picked.iter().collect(),
        _ => Vec::new(),
    };
    let typed = OwnWords::of(&message.text).typed;
    proposed.into_iter().chain([&typed]).any(|words| check.is_asked_for_in(words, subject))
}

/// Decides what becomes of a call that breaks a rule, and logs that. A stop that cannot be logged
/// is an error, since the same call would then be stopped for ever.
pub fn decide(
    session: &Session<'_>,
    record: &Record,
    (intent, subagent): (&Intent, Option<&str>),
    breach: &Breach<'_>,
    asks_user: bool,
) -> Result<StopOutcome> {
    let (shown, exact) = match intent {
        Intent::Command(command) => (command.clone(), text::fingerprint(command.trim())),
        Intent::Edit { path, fingerprint, .. } => (path.clone(), *fingerprint),
        Intent::Patch { fingerprint, .. } => (breach.subject.clone(), *fingerprint),
    };
    let call = session.without_private(redact(&shown));
    let mut stop = Stop {
        at: session.env.now,
        rule: breach.rule.text.clone(),
        call: text::clip(&call, SHOWN_CALL_UNITS),
        outcome: if asks_user { StopOutcome::Asked } else { StopOutcome::Stopped },
        subagent: subagent.map(str::to_owned),
        message: record.conversation.count(),
        compactions: record.summaries.len(),
        fingerprint: exact,
    };
    if !asks_user && stop.follows_reminder(&handoff_session::stops::read(session)?) {
        stop.outcome = StopOutcome::Repeated;
    }
    handoff_session::stops::add(session, &stop)?;
    Ok(stop.outcome)
}
