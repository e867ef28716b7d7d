//! Which words are restored as the user's rules.

use handoff_tests::simulated::Simulated;
use handoff_tests::{World, assert_has, assert_lacks, section};

const SILENT: &str = "Work went on.";

fn rules(claude: &Simulated<'_>, summary: &str) -> Vec<String> {
    let restored = claude.compact(summary);
    let lines = section(&restored, "Rules").lines().filter(|line| line.starts_with("- [R"));
    lines.map(str::to_owned).collect()
}

#[test]
fn a_sentence_of_the_models_that_the_user_quotes_back_is_no_rule() {
    let claim = "Never call flush() inside a transaction.";
    for quoting in [
        format!("{claim} Are you sure? The docs say otherwise."),
        format!("You said: {claim}\nThat is wrong."),
        format!("{claim}\n\n这句话不对"),
    ] {
        let world = World::new();
        let claude = Simulated::new(&world);
        claude.say("Why does the import hang?");
        claude.reply(&format!("It waits for a lock. {claim} I have moved the call."));
        claude.say(&quoting);
        assert_eq!(rules(&claude, SILENT), [""; 0], "{quoting}");
    }
}

#[test]
fn a_hold_that_is_finished_goes_when_the_model_says_so() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.say("dont change anything, just explain");
    assert_eq!(rules(&claude, "RULE: \"dont change anything\"").len(), 1);
    claude.say("yes, do it");
    assert_eq!(rules(&claude, "OBSOLETE: R1"), [""; 0]);
    assert_eq!(rules(&claude, SILENT), [""; 0]);
}

#[test]
fn a_quotation_is_not_widened() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.say("Let's go with csv, I don't want pandas");
    assert_eq!(
        rules(&claude, "RULE: \"I don't want pandas\""),
        ["- [R1] #1 \"I don't want pandas\""]
    );
}

#[test]
fn twelve_kept_rules_all_come_back_and_no_model_ends_one() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.say("Build the shop.");
    for number in 1..=12 {
        world.handoff(&["rules", "add", &format!("Never edit vendor{number}/.")]).ok();
    }
    let kept = rules(&claude, SILENT);
    (1..=12).for_each(|number| assert_has(&kept.concat(), &[&format!("vendor{number}/")]));
    let id = kept[0]["- [".len()..].split(']').next().unwrap();
    assert_eq!(rules(&claude, &format!("OBSOLETE: {id}, R1")), kept);
}

#[test]
fn a_rule_may_stand_in_the_argument_of_a_slash_command() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.append_user(
        "<command-name>/plan</command-name>\n<command-args>Add the export. Never push to main.</command-args>",
    );
    let found = rules(&claude, SILENT).concat();
    assert_has(&found, &["Never push to main."]);
    assert_lacks(&found, &["export"]);
}
