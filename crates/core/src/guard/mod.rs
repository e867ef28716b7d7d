//! Checks each tool call, and the end of each turn, against the user's rules.
//!
//! `active` works out which rules hold, from the record and the `kept` ones. That takes too long
//! for every call, so `hooks` first compares a call with `check_cache`, which has every check that
//! may hold. Only a call that breaks one of those is judged in full, by `breaches`, and `verdict`
//! says what becomes of it.

pub(crate) mod active;
pub(crate) mod briefing;
mod check_cache;
pub(crate) mod dead_ends;
pub(crate) mod hooks;
pub(crate) mod kept;
pub(crate) mod past;
#[cfg(test)]
mod tests;
mod verdict;
pub(crate) mod wording;

use handoff_base::text;
use handoff_base::text::phrase;
use handoff_rules::check::{Attempt, Breach, Past, Site, Subject};
use handoff_rules::grammar::Ban;
use handoff_rules::voice::OwnWords;
use handoff_session::record::Record;
use handoff_session::record::exchange::{Message, MessageKind};

use self::active::{ActiveCheck, ActiveRule};

const REFUSALS: &str = "^no|nope|not|dont|wait|不|别|先不|先别";

pub(crate) struct BrokenRule<'a> {
    pub rule: &'a ActiveRule,
    pub check: &'a ActiveCheck,
    pub breach: Breach,
    /// The user's latest message asks for the call, so it may run.
    pub is_asked_for: bool,
}

/// Returns the rules that a call breaks, starting with those that the user has not set aside. Each
/// comes with the first of its checks that is broken.
pub(crate) fn breaches<'a>(
    rules: &'a [ActiveRule],
    attempt: &Attempt,
    site: &Site,
    past: &dyn Past,
    record: &Record,
) -> Vec<BrokenRule<'a>> {
    let mut broken = Vec::new();
    for rule in rules {
        let breach_of = |active: &'a ActiveCheck| {
            let mut check = active.check.clone();
            check.follow_links(site);
            Some((active, check.breach(attempt, site, past)?))
        };
        let Some((check, breach)) = rule.checks_in_use().find_map(breach_of) else { continue };
        let bans = bans_broken(rule, attempt, site);
        let is_asked_for =
            latest_requests(record).filter(|it| !rule.is_stated_in(it)).any(|message| {
                rule.allowed_in == Some(message.number)
                    || bans.iter().any(|ban| asks_for(message, ban, &breach.subject))
            });
        broken.push(BrokenRule { rule, check, breach, is_asked_for });
    }
    broken.sort_by_key(|broken| broken.is_asked_for);
    broken
}

/// Returns the plain bans of a rule that a call breaks. A request that names one of those is known
/// at once, while a model's reading of it may still be on its way.
pub(crate) fn bans_broken<'a>(
    rule: &'a ActiveRule,
    attempt: &Attempt,
    site: &Site,
) -> Vec<&'a Ban> {
    let is_broken =
        |ban: &&Ban| ban.compile(site.project()).breach(attempt, site, &Vec::new()).is_some();
    rule.bans.iter().filter(is_broken).collect()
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
fn asks_for(message: &Message, ban: &Ban, subject: &Subject) -> bool {
    let is_refusal = phrase::matches(REFUSALS, &phrase::normalize(text::head(&message.text, 40)));
    let proposed = match (&message.kind, &message.answers) {
        _ if is_refusal => Vec::new(),
        (MessageKind::Answer(question), _) => vec![question],
        (_, Some(question)) if question.picked.is_empty() => vec![&question.asked],
        (_, Some(question)) => question.picked.iter().collect(),
        _ => Vec::new(),
    };
    let typed = OwnWords::of(&message.text).typed;
    let file = subject.file().unwrap_or_default();
    proposed.into_iter().chain([&typed]).any(|words| ban.is_asked_for_in(words, file))
}
