//! The wordings here are model-written and model-labelled.

use super::*;

fn heard(messages: &[&str]) -> Rules {
    let mut rules = Rules::default();
    for (number, message) in (1..).zip(messages) {
        rules.hear(number, message);
    }
    rules
}

fn cases(table: &str) -> impl Iterator<Item = &str> {
    table.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

/// Hears `rule => later`, with the second well after the first.
/// Returns `None` if the first is not taken for a rule.
fn heard_apart(case: &str) -> Option<Rules> {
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
fn a_sentence_that_allows_what_a_rule_bans_is_attached_to_it() {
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
        "永远不要动这些：\n1. vendor/\n2. old.py",
    ]);
    let quotes: Vec<_> =
        rules.iter().map(|rule| (rule.quote.text.as_str(), rule.sequels.len())).collect();
    assert_eq!(
        quotes,
        [
            ("Don't touch these files: legacy/tax.py; migrations/", 0),
            ("永远不要动这些： vendor/; old.py", 0)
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
    let rules =
        heard(&["Never run terraform apply.", "Never use npm.", "Forget the rule about npm."]);
    assert_eq!(follow_ups(&rules), [vec![], vec!["Forget the rule about npm."]]);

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
        "dont change anything, just explain",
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
    let said = ["Never use the VPN. It drops uploads.", "how many servers are up?"];
    let mut rules = heard(&said);
    let lines = [
        "\"Never use the VPN. It drops uploads.\"",
        "\"how many servers are up?\" (stop the old server first)",
        "\"always deploy on Fridays\"",
    ];
    for _ in 0..2 {
        rules.adopt_lines(&lines, (1..).zip(said));
        assert_eq!(in_force(&rules), said);
        let found: Vec<_> =
            rules.iter().map(|rule| (rule.number, rule.is_adopted, rule.gloss())).collect();
        assert_eq!(found, [(1, false, None), (2, true, Some("stop the old server first"))]);
    }
}

#[test]
fn a_rule_is_no_more_than_the_words_that_the_model_quotes() {
    let mut rules = Rules::default();
    let said = ["Let's go with csv, I don't want pandas", "ok but leave `legacy/` alone; go on"];
    rules.adopt_lines(&["\"I don't want pandas\"", "\"leave legacy/\""], (1..).zip(said));
    assert_eq!(in_force(&rules), ["I don't want pandas", "leave `legacy/`"]);
}

#[test]
fn two_rules_that_differ_in_a_sign_are_two_rules() {
    let said = ["Always pin pandas >= 2.", "Always pin pandas < 2."];
    assert_eq!(in_force(&heard(&said)), said);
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
fn a_models_later_word_on_a_rule_wins_unless_the_user_has_kept_it() {
    let mut rules = heard(&["never push to main", "always squash commits"]);
    rules.link_to_memory("R2", "a memory");
    rules.retire("r1");
    rules.retire("R2");
    assert_eq!(in_force(&rules), ["always squash commits"]);
    adopt(&mut rules, 1, "never push to main");
    assert_eq!(first(&rules).id(), "R1");
    assert_eq!(in_force(&rules), ["never push to main", "always squash commits"]);
}

fn adopt(rules: &mut Rules, message: u32, text: &str) {
    rules.adopt_lines(&[text], [(message, text)].into_iter());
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
    rules.retire("R1");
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
    let sources: Vec<_> = rules.iter().map(|rule| (rule.id(), rule.is_adopted)).collect();
    assert_eq!(sources, [("R1".to_owned(), false), ("R2".to_owned(), true)]);
}

#[test]
fn topics_stored_with_other_stems_are_worked_out_again() {
    let heard = serde_json::to_value(heard(&["never touch the invoices"])).unwrap();
    let mut stored = heard.clone();
    stored["all"][0]["topic"] = serde_json::json!(["old-stem"]);
    let mut rules: Rules = serde_json::from_value(stored).unwrap();
    rules.refresh_topics();
    assert_eq!(serde_json::to_value(rules).unwrap(), heard);
}
