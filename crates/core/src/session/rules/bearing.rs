//! What a later sentence does to a rule, for a reader that must decide and cannot weigh words.

use super::FollowUp;
use super::remark::remarks;
use super::sentence::Sentence;
use crate::text::phrase;

const PERMISSIONS: &str = "can|may|free|fine|ok|okay|allowed|allow|可以|允许|随便|放心";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bearing {
    /// It takes back the whole rule: "forget what I said about npm".
    Withdraws,
    /// It lifts the rule for what it names: "you can edit docs/ now".
    Permits,
    /// It is a rule or a change of course itself: "actually, use npm".
    Replaces,
    /// It is for that turn alone: "push this one to main".
    Passing,
}

impl FollowUp {
    pub fn bearing(&self) -> Bearing {
        let sentence = Sentence::new(&self.quote.text);
        let remarks = remarks(self.quote.message, &self.quote.text);
        let retracts = remarks.iter().any(|it| it.retracts || it.lifts_unnamed_rule);
        if self.is_of_all_rules {
            Bearing::Withdraws
        } else if sentence.has(|cues| &cues.one_off) && !sentence.normal.contains("for now") {
            Bearing::Passing
        } else if self.is_lift && !retracts && phrase::matches(PERMISSIONS, &sentence.normal) {
            Bearing::Permits
        } else if self.is_lift {
            Bearing::Withdraws
        } else if remarks.iter().any(|it| it.is_worded_as_rule || it.may_change_course) {
            Bearing::Replaces
        } else {
            Bearing::Passing
        }
    }
}
