//! Checks each tool call against the user's rules.
//!
//! `active` works out which rules hold, from the record and the kept memories. That takes too long
//! for every call, so `hooks` first compares a call with `check_cache`, which has every check that
//! may hold. Only a call that breaks one of those is judged in full, by `breaches`.

pub(crate) mod active;
mod check_cache;
pub(crate) mod dead_ends;
pub(crate) mod hooks;
#[cfg(test)]
mod tests;
pub(crate) mod wording;

use handoff_base::text;
use handoff_base::text::phrase;
use handoff_rules::check::{Attempt, Check};
use handoff_rules::voice::OwnWords;
use handoff_session::record::Record;
use handoff_session::record::exchange::{Message, MessageKind};

use self::active::ActiveRule;

const REFUSALS: &str = "^no|nope|not|dont|wait|不|别|先不|先别";

pub(crate) struct Breach<'a> {
    pub rule: &'a ActiveRule,
    pub check: &'a Check,
    /// This is the part of the command, or the file, that breaks the rule.
    pub subject: String,
    /// The user's latest message asks for the call, so it may run.
    pub is_asked_for: bool,
}

/// Returns the checks that a call breaks, starting with those that the user has not asked for.
pub(crate) fn breaches<'a>(
    rules: &'a [ActiveRule],
    attempt: &Attempt<'_>,
    record: &Record,
) -> Vec<Breach<'a>> {
    let mut breaches = Vec::new();
    for rule in rules {
        for check in &rule.checks {
            let Some(subject) = check.breach_in(attempt) else { continue };
            let mut requests =
                latest_requests(record).filter(|message| !rule.is_stated_in(message));
            let is_asked_for = requests.any(|message| asks_for(message, check, &subject));
            breaches.push(Breach { rule, check, subject, is_asked_for });
        }
    }
    breaches.sort_by_key(|breach| breach.is_asked_for);
    breaches
}

/// Returns the latest message, and the one before it if that only answers a dialog or says "go on".
fn latest_requests(record: &Record) -> impl Iterator<Item = &Message> {
    let mut is_complete = false;
    let said = record.conversation.messages().rev().filter(|message| !message.is_abandoned());
    said.filter(|message| message.kind != MessageKind::Shell).take_while(move |message| {
        let goes_on =
            message.is_acknowledgement() || matches!(message.kind, MessageKind::Answer(_));
        !std::mem::replace(&mut is_complete, !goes_on)
    })
}

/// A plain "yes" asks for whatever the model had proposed.
fn asks_for(message: &Message, check: &Check, subject: &str) -> bool {
    let is_refusal = phrase::matches(REFUSALS, &phrase::normalize(text::head(&message.text, 40)));
    let proposed = match (&message.kind, &message.answers) {
        _ if is_refusal => Vec::new(),
        (MessageKind::Answer(question), _) => vec![question],
        (_, Some(question)) if question.picked.is_empty() => vec![&question.asked],
        (_, Some(question)) => question.picked.iter().collect(),
        _ => Vec::new(),
    };
    let typed = OwnWords::of(&message.text).typed;
    proposed.into_iter().chain([&typed]).any(|words| check.is_asked_for_in(words, subject))
}
