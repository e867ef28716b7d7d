//! The wordings here are model-written and model-labelled.

use super::*;

/// The number that `heard_apart` gives to the second message.
pub const LATER_MESSAGE: u32 = 5;

pub fn heard(messages: &[&str]) -> Rules {
    let mut rules = Rules::default();
    for (number, message) in (1..).zip(messages) {
        rules.hear(number, message);
    }
    rules
}

pub fn cases(table: &str) -> impl Iterator<Item = &str> {
    table.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

/// Hears `rule => later`, with the second well after the first. `None` if the first is not taken for a rule.
pub fn heard_apart(case: &str) -> Option<Rules> {
    let (rule, later) = case.split_once(" => ").unwrap();
    let rules = heard(&[rule, "look at the invoice page", "thanks", "继续", later]);
    let is_rule = rules.iter().next()?.quote.message == 1;
    is_rule.then_some(rules)
}

fn first(rules: &Rules) -> &Rule {
    rules.iter().next().unwrap()
}

fn is_attached(case: &str) -> bool {
    let rules = heard_apart(case).unwrap_or_else(|| panic!("not a rule: {case}"));
    !first(&rules).sequels.is_empty()
}

#[test]
fn rules_come_in_many_wordings() {
    let missed: Vec<_> = cases(include_str!("cases/rules.txt"))
        .filter(|case| heard(&[case]).iter().next().is_none())
        .collect();
    assert_eq!(missed, [""; 0]);
}

#[test]
fn requests_reports_and_questions_are_not_rules() {
    let taken: Vec<_> = cases(include_str!("cases/not-rules.txt"))
        .filter(|case| heard(&[case]).iter().next().is_some())
        .collect();
    assert_eq!(taken, [""; 0]);
}

#[test]
fn a_lifted_rule_never_stands_alone() {
    let missed: Vec<_> =
        cases(include_str!("cases/lifts.txt")).filter(|case| !is_attached(case)).collect();
    assert_eq!(missed, [""; 0]);
}

#[test]
fn other_talk_leaves_a_rule_alone() {
    let attached: Vec<_> =
        cases(include_str!("cases/not-lifts.txt")).filter(|case| is_attached(case)).collect();
    assert_eq!(attached, [""; 0]);
}

#[test]
fn only_the_rule_is_quoted_with_what_it_needs() {
    let rules = heard(&[
        "Add the export. Never log card numbers. Thanks!\n```\n// never call this twice\n```\n> always use tabs",
        "Ground rules:\n- small commits\n- British spelling\n\nNever:\n1. force-push",
        "legacy/billing.rb is fragile. Don't touch it.",
    ]);
    let quotes: Vec<_> = rules.iter().map(|rule| rule.quote.text.as_str()).collect();
    let expected = [
        "Never log card numbers.",
        "small commits",
        "British spelling",
        "Never: force-push",
        "legacy/billing.rb is fragile. Don't touch it.",
    ];
    assert_eq!(quotes, expected);
}

#[test]
fn a_ban_and_its_list_are_one_rule() {
    let rules = heard(&[
        "Don't touch these files:\n- legacy/tax.py\n- migrations/\n\nThanks",
        "以下几个目录不要动：\n1. vendor/\n2. old.py",
    ]);
    let quotes: Vec<_> =
        rules.iter().map(|rule| (rule.quote.text.as_str(), rule.sequels.len())).collect();
    assert_eq!(
        quotes,
        [
            ("Don't touch these files: legacy/tax.py; migrations/", 0),
            ("以下几个目录不要动： vendor/; old.py", 0)
        ]
    );
}

#[test]
fn a_retraction_without_a_subject_meets_the_last_rule() {
    let rules = heard(&["never push to main", "always squash commits", "scratch that"]);
    assert_eq!(rules.iter().map(|rule| rule.sequels.len()).collect::<Vec<_>>(), [0, 1]);
}

#[test]
fn a_lift_outlasts_any_number_of_later_mentions() {
    let mentions: Vec<String> = (0..9).map(|number| format!("push fix {number} to main")).collect();
    let messages = ["never push to main", "you can push now"]
        .into_iter()
        .chain(mentions.iter().map(String::as_str));
    let rules = heard(&messages.collect::<Vec<_>>());
    assert_eq!(first(&rules).sequels[0].quote.text, "you can push now");
}

#[test]
fn saying_a_rule_again_puts_it_back_in_force() {
    let rules = heard(&["never push to main", "you can push now", "Never push to main!"]);
    assert_eq!(
        (rules.iter().count(), first(&rules).quote.message, first(&rules).sequels.len()),
        (1, 3, 0)
    );
}

#[test]
fn a_change_that_shares_no_word_with_the_rule_is_kept_beside_it() {
    let rules =
        heard(&["we switched to tabs", "use pnpm, not npm", "We moved to bun this morning."]);
    assert_eq!(rules.loose_changes().map(|change| change.message).collect::<Vec<_>>(), [3]);
}

#[test]
fn a_rule_in_disguise_is_a_hint_until_it_is_taken_back() {
    let said = ["the seed is 42 for all experiments", "fix the login page"];
    assert!(heard(&said).is_hinted(1) && !heard(&said).is_hinted(2));
    assert!(!heard(&[said[0], "you can pick the seed freely"]).is_hinted(1));
}

#[test]
fn a_summary_alone_retires_nothing() {
    let mut rules = heard(&["never push to main"]);
    rules.retire("R1", None);
    assert!(!first(&rules).is_retired);
    rules.hear(2, "you can push now");
    rules.retire("r1", None);
    assert!(first(&rules).is_retired);
}

fn adopt(rules: &mut Rules, message: u32, text: &str) {
    rules.adopt(Quote { message, text: text.to_owned() }, std::iter::empty());
}

fn in_force(rules: &Rules) -> Vec<&str> {
    rules.in_force().map(|rule| rule.quote.text.as_str()).collect()
}

#[test]
fn only_the_user_brings_back_a_rule_that_they_dropped() {
    let earlier = heard(&["never push to main"]);
    let mut rules = earlier.clone();
    assert!(rules.drop_for_good("r1") && !rules.drop_for_good("R2"));
    adopt(&mut rules, 1, "never push to main");
    rules.retire("R1", None);
    rules.forget(|message| message == 2);
    rules.inherit(&earlier, std::iter::empty());
    assert_eq!(in_force(&rules), [""; 0]);
    rules.hear(3, "Never push to main!");
    assert_eq!(in_force(&rules), ["Never push to main!"]);
}

#[test]
fn an_edit_keeps_the_id_and_shuts_out_the_old_words() {
    let earlier = heard(&["always use tabs"]);
    let mut rules = earlier.clone();
    assert!(rules.reword("R1", "indent by two") && rules.reword("R1", "indent by four"));
    adopt(&mut rules, 1, "always use tabs");
    rules.inherit(&earlier, std::iter::empty());
    adopt(&mut rules, 2, "the seed is 42");
    assert_eq!(in_force(&rules), ["indent by four", "the seed is 42"]);
    let sources: Vec<_> = rules.iter().map(|rule| (rule.id(), rule.is_adopted())).collect();
    assert_eq!(sources, [("R1".to_owned(), false), ("R2".to_owned(), true)]);
}

#[test]
fn topics_stored_with_other_stems_are_worked_out_again() {
    let said = ["never touch the invoices", "Hello. The seed is 42 for all experiments. Thanks."];
    let mut stored = serde_json::to_value(heard(&said)).unwrap();
    stored["all"][0]["topic"] = serde_json::json!(["old-stem"]);
    stored["hints"][0]["topic"] = serde_json::json!(["42", "old-stem"]);
    let mut rules: Rules = serde_json::from_value(stored).unwrap();

    rules.refresh_topics(|message| said.get(message as usize - 1).copied());

    assert_eq!(rules.hinted_messages().collect::<Vec<_>>(), [2]);
    assert_eq!(serde_json::to_value(rules).unwrap(), serde_json::to_value(heard(&said)).unwrap());
}

/// Each hook loads the record anew, while an audit hears a whole session in one go.
#[test]
fn storing_the_rules_between_messages_changes_nothing() {
    let lifts = cases(include_str!("cases/lifts.txt")).flat_map(|case| case.split(" => "));
    let messages = cases(include_str!("cases/rules.txt")).chain(lifts);
    let mut kept = Rules::default();
    let mut stored = serde_json::to_string(&kept).unwrap();
    for (number, message) in (1..).zip(messages) {
        let mut loaded: Rules = serde_json::from_str(&stored).unwrap();
        for rules in [&mut kept, &mut loaded] {
            rules.hear(number, message);
            if number % 10 == 0 {
                rules.forget(|message| message == number - 3);
            }
        }
        stored = serde_json::to_string(&loaded).unwrap();
        assert_eq!(serde_json::to_string(&kept).unwrap(), stored, "{message}");
    }
}
