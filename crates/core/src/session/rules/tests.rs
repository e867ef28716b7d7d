//! The wordings here are model-written and model-labelled.

use super::*;

/// The number that `heard_apart` gives to the second message.
pub const LATER_MESSAGE: u32 = 5;

const WISH: &str = "The seed has to stay 42 in the experiments.";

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

fn follow_ups(rules: &Rules) -> Vec<Vec<&str>> {
    let lists = rules.iter().map(|rule| rule.sequels.iter().map(|later| later.quote.text.as_str()));
    lists.map(Iterator::collect).collect()
}

#[test]
fn each_correction_meets_its_own_rule() {
    let rules = heard(&[
        "Use uv, not pip.",
        "Always use single quotes.",
        "Sorry, I was wrong about quotes. Double ones.",
        "Forget the rule about uv.",
        "Forget the rule about Redis.",
    ]);
    let expected =
        [["Forget the rule about uv."], ["Sorry, I was wrong about quotes. Double ones."]];
    assert_eq!(follow_ups(&rules), expected);

    let rules = heard(&["以后都用 uv", "以后都用单引号", "uv 那条规则取消"]);
    assert_eq!(follow_ups(&rules), [vec!["uv 那条规则取消"], vec![]]);

    let rules = heard(&["never push to main", "never push secrets", "you can push to main"]);
    assert_eq!(follow_ups(&rules), [vec!["you can push to main"], vec![]]);
}

#[test]
fn plain_wordings_are_rules_whatever_their_subject_and_company() {
    let mut missed = Vec::new();
    for rule in [
        "Never rename the ledger table.",
        "Always wrap gizmos in a frobnicator.",
        "Use bazel, not cmake.",
        "From now on the quokka job goes last.",
        "Don't touch tools/quokka.py.",
        "Do not modify the ledger module.",
        "Don't use moment.js.",
        "不要修改 quokka 目录。",
        "不要修改账单模块。",
        "不要改订单表。",
        "以后都用 bazel。",
        "用 bazel，不要用 cmake。",
    ] {
        for message in
            [rule.to_owned(), format!("Add an export. It is for the report. {rule} Thanks!")]
        {
            if in_force(&heard(&[&message])) != [rule] {
                missed.push(message);
            }
        }
    }
    assert_eq!(missed, [""; 0]);
}

#[test]
fn a_remark_for_the_moment_is_no_rule() {
    for remark in [
        "keep all three for now",
        "Don't edit the parser yet, only describe it",
        "Don't commit for now.",
        "记住了，往下做吧",
        "先不要修改配置",
    ] {
        assert_eq!(in_force(&heard(&[remark])), [""; 0], "{remark}");
    }
}

#[test]
fn a_models_line_adopts_widens_or_explains_a_rule() {
    let said = [
        "Never use the VPN. It drops uploads.",
        "how many servers are up?",
        "you can use the VPN now",
    ];
    let mut rules = heard(&said);
    let lines = [
        "\"Never use the VPN. It drops uploads.\"",
        "\"how many servers are up?\" (stop the old server first)",
        "\"always deploy on Fridays\"",
    ];
    for _ in 0..2 {
        rules.adopt_lines(&lines, (1..).zip(said));
        assert_eq!(in_force(&rules), said[..2]);
        let found: Vec<_> =
            rules.iter().map(|rule| (rule.number, rule.is_adopted(), rule.gloss())).collect();
        assert_eq!(found, [(1, false, None), (2, true, Some("stop the old server first"))]);
        assert_eq!(follow_ups(&rules), [vec![said[2]], vec![]]);
    }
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
    let mut rules = heard(&[WISH, "fix the login page"]);
    assert_eq!(Vec::from_iter(rules.hints()), [Quote { message: 1, text: WISH.to_owned() }]);
    assert!(rules.is_hinted(1) && !rules.is_hinted(2) && in_force(&rules).is_empty());
    assert_eq!(heard(&[WISH, "you can pick the seed freely"]).hints().count(), 0);
    adopt(&mut rules, 1, WISH);
    assert_eq!((rules.hints().count(), in_force(&rules)), (0, vec![WISH]));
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

#[test]
fn a_lift_that_a_summary_cites_need_not_share_a_word_with_the_rule() {
    let (lift, talk) =
        ("Scrap what I said about the package manager, we're on bun now.", "Thanks, that helps.");
    let mut rules = heard(&["Always use pnpm, not npm.", "Never push to main.", talk, lift]);
    rules.retire("R1", Some(Quote { message: 3, text: talk.to_owned() }));
    assert!(!first(&rules).is_retired);
    rules.retire("R1", Some(Quote { message: 4, text: lift.to_owned() }));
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
    let said = ["never touch the invoices", &format!("Hello. {WISH} Thanks.")];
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
