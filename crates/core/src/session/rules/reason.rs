//! Whether a sentence bears on an earlier rule, and why.
//!
//! One reason is enough, since missing a lift does harm. But a remark is shown as overriding the
//! rule, so each reason asks for more than a word in common.

use super::Rule;
use super::remark::Remark;
use crate::text::lexicon::Choices;

/// A retraction that comes within so many messages of a rule is about that rule.
const JUST_AFTER_MESSAGES: u32 = 2;
/// A sentence of more terms than this may share one with any rule by chance.
const SHORT_LIFT_TERMS: usize = 6;
/// A rule of no more terms than this is named by any one of them.
const SHORT_RULE_TERMS: usize = 2;

/// The examples follow "never push to main". `RuleList::candidates` must find the rules for which
/// a reason can hold, so a new reason may need a new way to look rules up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reason {
    /// "Scratch that", or "that rule no longer applies".
    RetractsLatest,
    /// "We moved to a new main."
    AnnouncesChange,
    /// "Feel free to push."
    Lifts,
    /// "Actually, push it to main."
    ChangesCourse,
    /// "Push this to main."
    AsksForWhatIsBanned,
    /// "Never push to main or staging."
    RestatesSubject,
    /// "Always use yarn", after "use npm".
    NamesRivalProduct,
}

impl Reason {
    /// The last is the costliest to check.
    const ALL: [Self; 7] = [
        Self::RetractsLatest,
        Self::AnnouncesChange,
        Self::Lifts,
        Self::ChangesCourse,
        Self::AsksForWhatIsBanned,
        Self::RestatesSubject,
        Self::NamesRivalProduct,
    ];
}

/// A rule beside a later sentence.
pub struct Comparison<'a> {
    rule: &'a Rule,
    remark: &'a Remark,
    /// Whether no message between the two states a rule.
    is_latest_rule: bool,
    shared_terms: usize,
}

impl<'a> Comparison<'a> {
    pub fn new(rule: &'a Rule, remark: &'a Remark, is_latest_rule: bool) -> Self {
        Self { rule, remark, is_latest_rule, shared_terms: rule.topic.shared_with(&remark.topic) }
    }

    /// The first reason to show the sentence beside the rule.
    pub fn reason(&self) -> Option<Reason> {
        Reason::ALL.into_iter().find(|reason| self.holds(*reason))
    }

    fn holds(&self, reason: Reason) -> bool {
        match reason {
            Reason::RetractsLatest => self.retracts_latest(),
            Reason::AnnouncesChange => self.announces_change(),
            Reason::Lifts => self.lifts(),
            Reason::ChangesCourse => self.changes_course(),
            Reason::AsksForWhatIsBanned => self.asks_for_what_is_banned(),
            Reason::RestatesSubject => self.restates_subject(),
            Reason::NamesRivalProduct => self.names_rival_product(),
        }
    }

    fn retracts_latest(&self) -> bool {
        let distance = self.remark.quote.message.saturating_sub(self.rule.quote.message);
        let is_prompt_retraction = self.remark.retracts && distance <= JUST_AFTER_MESSAGES;
        self.is_latest_rule && (is_prompt_retraction || self.remark.lifts_unnamed_rule)
    }

    fn announces_change(&self) -> bool {
        self.remark.announces_change && (self.dwells_on_it() || self.has_half_of_rule())
    }

    /// "You can" opens many a request, so the sentence must be about little else, or name the rule.
    fn lifts(&self) -> bool {
        let is_no_chance = self.shared_terms > 1 || self.remark.topic.len() <= SHORT_LIFT_TERMS;
        self.remark.lifts && (self.dwells_on_it() || self.has_half_of_rule() && is_no_chance)
    }

    /// Words such as "actually" are part of many requests, so more must be shared than for a lift.
    fn changes_course(&self) -> bool {
        let names_it = self.shared_terms > 1 || self.rule.topic.len() <= SHORT_RULE_TERMS;
        self.remark.may_change_course && self.is_same_subject() && names_it
    }

    fn asks_for_what_is_banned(&self) -> bool {
        let has_three_quarters = self.shared_terms * 4 >= self.rule.topic.len() * 3;
        self.rule.is_ban && !self.remark.is_ban && self.shared_terms > 0 && has_three_quarters
    }

    fn restates_subject(&self) -> bool {
        let has_over_half = self.shared_terms * 2 > self.rule.topic.len();
        self.remark.is_worded_as_rule && has_over_half
    }

    fn names_rival_product(&self) -> bool {
        let chosen = &self.remark.chosen_products;
        !chosen.is_empty() && chosen.differs_from(&Choices::in_text(&self.rule.quote.text))
    }

    /// Whether they share half of the rule's terms, or over half of the sentence's.
    fn is_same_subject(&self) -> bool {
        self.has_half_of_rule() || self.shared_terms * 2 > self.remark.topic.len()
    }

    fn has_half_of_rule(&self) -> bool {
        self.shared_terms > 0 && self.shared_terms * 2 >= self.rule.topic.len()
    }

    /// Whether a third of the sentence's terms are the rule's.
    fn dwells_on_it(&self) -> bool {
        self.shared_terms > 0 && self.shared_terms * 3 >= self.remark.topic.len()
    }
}

#[cfg(test)]
mod tests {
    use super::super::Rules;
    use super::super::remark::remarks;
    use super::*;

    const BAN: &str = "never push to main";

    /// The rule is in message 1.
    fn reason(rule: &str, message: u32, later: &str, is_latest_rule: bool) -> Option<Reason> {
        let mut rules = Rules::default();
        rules.hear(1, rule);
        let rule = rules.iter().next().unwrap();
        Comparison::new(rule, &remarks(message, later)[0], is_latest_rule).reason()
    }

    #[test]
    fn each_reason_has_a_sentence_that_gives_it_and_one_that_falls_short() {
        for (expected, rule, enough, too_little) in [
            (Reason::AnnouncesChange, BAN, "We moved to a new main.", "We moved to a new office."),
            (Reason::Lifts, BAN, "Feel free to push.", "You can delete the screenshots."),
            (
                Reason::Lifts,
                "never log card numbers in the payment service",
                "You can log it.",
                "You can log the slow queries of the nightly report job.",
            ),
            (
                Reason::ChangesCourse,
                "always indent with tabs",
                "Actually, indent by two.",
                "Indent it.",
            ),
            (Reason::AsksForWhatIsBanned, BAN, "Push this to main.", "Push the feature branch."),
            (Reason::RestatesSubject, BAN, "Never push to main or staging.", "Never push secrets."),
            (Reason::NamesRivalProduct, "always use npm", "Always use yarn.", "Yarn is slow."),
        ] {
            assert_eq!(reason(rule, 9, enough, false), Some(expected), "{enough}");
            assert_eq!(reason(rule, 9, too_little, false), None, "{too_little}");
        }
    }

    #[test]
    fn a_retraction_without_a_subject_must_come_soon_or_speak_of_a_rule() {
        let found = Some(Reason::RetractsLatest);
        assert_eq!(reason(BAN, 3, "scratch that", true), found);
        assert_eq!(reason(BAN, 4, "scratch that", true), None);
        assert_eq!(reason(BAN, 3, "scratch that", false), None);
        assert_eq!(reason(BAN, 9, "That rule no longer applies.", true), found);
        assert_eq!(reason(BAN, 9, "That rule no longer applies.", false), None);
    }
}
