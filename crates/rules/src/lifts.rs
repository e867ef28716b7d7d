//! Attaches a `FollowUp` to each rule that a later sentence lifts, so the guard stops checking it.
//!
//! Such a sentence allows the very command or path that the rule bans, takes back what was just
//! said, or takes back every rule. Any other change is left to a model, which names the rule's id.

use std::ops::Not;

use handoff_base::text::phrase;
use serde::{Deserialize, Serialize};

use crate::grammar::{self, Ban};
use crate::remark::{Remark, remarks};
use crate::sentence::Sentence;
use crate::{Quote, Rule};

const PERMISSIONS: &str = "can|may|free|fine|ok|okay|allowed|allow|可以|允许|随便|放心";
/// "Scratch that" is about a rule only within so many messages of it.
const JUST_AFTER_MESSAGES: u32 = 2;
/// Reading a rule's bans is slow, so a sentence is compared with no more rules than this.
const MAX_COMPARED: usize = 32;
const MAX_FOLLOW_UPS: usize = 8;

/// A follow-up is a later sentence of the user's that lifts a rule, or a part of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FollowUp {
    pub quote: Quote,
    /// It is worded as taking something back.
    is_lift: bool,
    /// It is like "Ignore all my earlier rules."
    #[serde(default, skip_serializing_if = "Not::not")]
    is_of_all_rules: bool,
    /// Releases before 0.3.0 stored sentences that only shared words with the rule. Those lack this,
    /// and are shown to nobody.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(crate) is_about_rule: bool,
    /// A model found it, so a `Ruling` says what it does, and its wording is not read.
    #[serde(default, skip_serializing_if = "Not::not")]
    is_ruled: bool,
}

/// A bearing says what a follow-up does to its rule.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FollowUpEffect {
    /// It takes back the whole rule: "forget what I said about npm".
    Withdraws,
    /// It lifts the rule for what it names: "you can edit docs/ now".
    Permits,
    /// It is a rule or a change of course itself: "actually, use npm".
    Replaces,
    /// It is for that turn alone: "push this one to main".
    Passing,
}

/// Attaches `remark` to the rules of earlier messages that it lifts, and returns whether there
/// were any. `rules` are in the order of their messages.
pub(crate) fn attach(rules: &mut [Rule], remark: &Remark) -> bool {
    let message = remark.quote.message;
    let earlier = rules.partition_point(|rule| rule.quote.message < message);
    let rules = &mut rules[..earlier];
    let Some(latest) = rules.last().map(|rule| rule.quote.message) else { return false };
    if !(remark.takes_back() || remark.may_change_course || remark.is_worded_as_rule) {
        return false;
    }
    let follow_up = FollowUp {
        quote: remark.quote.clone(),
        is_lift: remark.takes_back(),
        is_of_all_rules: remark.retracts_all,
        is_about_rule: true,
        is_ruled: false,
    };
    let retracts_latest =
        remark.lifts_unnamed_rule || (remark.retracts && message - latest <= JUST_AFTER_MESSAGES);
    let bearing = follow_up.bearing();
    let mut comparisons = match bearing {
        FollowUpEffect::Passing => 0,
        FollowUpEffect::Replaces if !Ban::may_be_replaced_by(&remark.quote.text) => 0,
        _ => MAX_COMPARED,
    };
    let mut is_attached = false;
    for rule in rules.iter_mut().rev() {
        let mut is_meant = remark.retracts_all || (retracts_latest && rule.quote.message == latest);
        // The shared word only spares the comparison. The bans decide.
        if !is_meant && comparisons > 0 && rule.topic.shared_with(&remark.topic) > 0 {
            comparisons -= 1;
            let bans = grammar::read(&rule.quote.text);
            is_meant = bans.iter().any(|ban| bearing.allows(&remark.quote.text, ban));
        }
        if is_meant {
            rule.sequels.retain(|known| known.quote.text != follow_up.quote.text);
            rule.sequels.push(follow_up.clone());
            if rule.sequels.len() > MAX_FOLLOW_UPS {
                rule.sequels.remove(1);
            }
            is_attached = true;
        }
    }
    is_attached
}

impl FollowUp {
    pub(crate) fn ruled(quote: Quote) -> Self {
        Self { quote, is_lift: true, is_of_all_rules: false, is_about_rule: true, is_ruled: true }
    }

    pub fn bearing(&self) -> FollowUpEffect {
        if self.is_ruled {
            return FollowUpEffect::Passing;
        }
        let sentence = Sentence::new(&self.quote.text);
        let remarks = remarks(self.quote.message, &self.quote.text);
        let retracts = remarks.iter().any(|remark| remark.retracts || remark.lifts_unnamed_rule);
        if self.is_of_all_rules {
            FollowUpEffect::Withdraws
        } else if sentence.has(|cues| &cues.one_off) && !sentence.normalized.contains("for now") {
            FollowUpEffect::Passing
        } else if self.is_lift && !retracts && phrase::matches(PERMISSIONS, &sentence.normalized) {
            FollowUpEffect::Permits
        } else if self.is_lift {
            FollowUpEffect::Withdraws
        } else if remarks.iter().any(|remark| remark.is_worded_as_rule || remark.may_change_course)
        {
            FollowUpEffect::Replaces
        } else {
            FollowUpEffect::Passing
        }
    }
}

impl FollowUpEffect {
    /// Returns whether `words`, which have this bearing, allow all or part of what `ban` stops.
    fn allows(self, words: &str, ban: &Ban) -> bool {
        match self {
            FollowUpEffect::Passing => false,
            FollowUpEffect::Replaces => ban.is_replaced_by(words),
            FollowUpEffect::Withdraws => ban.is_named_in(words),
            FollowUpEffect::Permits => {
                let mut rest = ban.clone();
                !rest.narrow_by_permission(words) || rest != *ban
            }
        }
    }
}
