//! The figures in docs/recall.md. The cases are model-written and model-labelled. That model had
//! not seen the cues, and neither the cues nor the scorer are tuned on them: to mend a miss, first
//! get a new set.

use std::fmt;

use super::Rules;
use super::tests::{LATER_MESSAGE, cases, heard, heard_apart};

/// What became of the messages of one kind.
#[derive(Default)]
struct Tally {
    cases: usize,
    /// Shown under Rules.
    shown: usize,
    /// Not shown there, but favoured in the history.
    hinted: usize,
}

impl Tally {
    fn of_messages(table: &str) -> Self {
        Self::of(cases(table).map(|case| heard(&[case])), 1)
    }

    /// Counts the second message of each pair whose first is recognised as a rule.
    fn of_pairs(table: &str) -> Self {
        Self::of(cases(table).filter_map(heard_apart), LATER_MESSAGE)
    }

    fn of(sessions: impl Iterator<Item = Rules>, message: u32) -> Self {
        let mut tally = Self::default();
        for rules in sessions {
            let is_rule = rules.iter().any(|rule| rule.quote.message == message);
            let is_attached = rules.iter().any(|rule| !rule.sequels.is_empty());
            tally.cases += 1;
            if is_rule || is_attached || rules.loose_changes().next().is_some() {
                tally.shown += 1;
            } else if rules.is_hinted(message) {
                tally.hinted += 1;
            }
        }
        tally
    }

    fn noticed(&self) -> usize {
        self.shown + self.hinted
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { cases, shown, hinted } = self;
        write!(out, "of {cases}, {shown} under Rules and {hinted} favoured in the history")
    }
}

#[test]
fn wordings() {
    let rules = Tally::of_messages(include_str!("cases/held-out/rules.txt"));
    let not_rules = Tally::of_messages(include_str!("cases/held-out/not-rules.txt"));
    let lifts = Tally::of_pairs(include_str!("cases/held-out/lifts.txt"));
    let not_lifts = Tally::of_pairs(include_str!("cases/held-out/not-lifts.txt"));
    let figures =
        format!("rules: {rules}\nnot rules: {not_rules}\nlifts: {lifts}\nnot lifts: {not_lifts}");

    // The worst that is accepted. Tighten these when the figures improve.
    assert!(rules.shown >= 55 && rules.noticed() >= 75, "{figures}");
    assert!(not_rules.shown <= 1 && not_rules.noticed() <= 8, "{figures}");
    assert!(lifts.shown >= 35 && lifts.noticed() >= 44, "{figures}");
    assert!(not_lifts.shown <= 8 && not_lifts.noticed() <= 22, "{figures}");
    insta::assert_snapshot!(figures);
}
