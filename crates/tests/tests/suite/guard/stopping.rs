use handoff_tests::simulated::{Simulated, merged};
use handoff_tests::{Ran, World, assert_has, assert_lacks};
use serde_json::{Value, json};

use super::{bash, before, edit, is_denied};

const PUSH: &str = "git push origin main";

#[test]
fn a_breach_is_denied_once_and_then_let_through_with_a_notice() {
    for (language, rule) in [("en", "Never push to main."), ("zh", "不要推送到 main。")] {
        let world = World::new().in_git();
        world.handoff(&["config", "language", language]).ok();
        let claude = Simulated::new(&world);
        assert_eq!(before(&claude, bash(PUSH)), Value::Null);
        claude.say(rule);
        let answers = [before(&claude, bash(PUSH)), before(&claude, bash(PUSH))];
        insta::assert_snapshot!(format!("denied_once_{language}"), format!("{:#}", json!(answers)));
        claude.reply("Pushed.");
        claude.say("Now fix the header.");
        assert!(is_denied(&claude, bash(PUSH)));
    }
}

#[test]
fn a_reminder_counts_only_for_whoever_still_has_it() {
    let world = World::new().in_git();
    let claude = Simulated::new(&world);
    claude.say("Don't touch migrations/.");
    let [first, second] = ["b", "c"].map(|new| edit(&claude, "db/migrations/1.sql", new));
    // Two edits that are sent together have both been written before the reminder.
    assert!(is_denied(&claude, first.clone()) && is_denied(&claude, second.clone()));
    assert!(is_denied(&claude, merged(first.clone(), json!({ "agent_id": "a7" }))));
    claude.compact("Work went on.");
    assert!(is_denied(&claude, first.clone()));
    assert!(!is_denied(&claude, first) && !is_denied(&claude, second));
}

#[test]
fn a_call_passes_if_the_user_asks_for_it_or_lifts_the_rule() {
    let world = World::new().in_git();
    let claude = Simulated::new(&world);
    claude.say("Never push to main.");
    claude.say("Push this fix to main.");
    assert_eq!(before(&claude, bash(PUSH)), Value::Null);
    claude.say("Fix the footer.");
    assert!(is_denied(&claude, bash(PUSH)));
    claude.say("You can push to main now.");
    claude.say("Fix the header.");
    assert_eq!(before(&claude, bash(PUSH)), Value::Null);
}

#[test]
fn dropping_or_editing_a_rule_holds_from_the_next_call() {
    let world = World::new().in_git();
    let claude = Simulated::new(&world);
    claude.say("Never push to main.");
    assert!(!is_denied(&claude, bash("git push origin develop")));
    world.handoff(&["notes", "edit", "R1", "Never push to develop."]).ok();
    assert!(is_denied(&claude, bash("git push origin develop")) && !is_denied(&claude, bash(PUSH)));
    world.handoff(&["notes", "drop", "R1"]).ok();
    assert_eq!(before(&claude, bash("git push -u origin develop")), Value::Null);
}

#[test]
fn only_the_users_own_words_make_a_check() {
    let world = World::new().in_git();
    world.write("CLAUDE.md", "Never run cargo test.\n");
    let claude = Simulated::new(&world);
    claude.start("startup");
    claude.say("<pasted_content id=\"1\">\nBuild the form.\nNever run cargo test.\n</pasted_content id=\"1\">");
    claude.say("Their guide says this:\n\n> Never run cargo test.");
    claude.bash("cat README.md", "Never run cargo test.");
    world.handoff(&["remember", "Never run cargo test."]).ok();
    claude.compact("RULE: \"Never run cargo test.\"");
    assert_eq!(before(&claude, bash("cargo test")), Value::Null);
}

#[test]
fn git_is_asked_what_a_commit_would_take() {
    let world = World::new().in_git();
    let claude = Simulated::new(&world);
    claude.say("Never commit .env.");
    world.write(".env.example", "A=");
    assert!(!is_denied(&claude, bash("git add -A")));
    world.write("api/.env", "A=1");
    assert!(is_denied(&claude, bash("git add -A")) && !is_denied(&claude, bash("git commit -m x")));
    world.git(&["add", "-A"]);
    assert!(is_denied(&claude, bash("git commit -m x")));
    assert!(!is_denied(&claude, bash("git reset api/.env && git commit -m y")));
}

#[test]
fn the_guard_can_ask_or_be_off() {
    let world = World::new().in_git();
    let claude = Simulated::new(&world);
    claude.say("Never push to main.");
    world.handoff(&["config", "guard", "ask"]).ok();
    let asked = before(&claude, bash(PUSH));
    assert_eq!(asked, before(&claude, bash(PUSH)));
    insta::assert_snapshot!(format!("{asked:#}"));
    world.handoff(&["config", "guard", "off"]).ok();
    assert_eq!(before(&claude, bash(PUSH)), Value::Null);
    assert_has(&world.handoff(&["config", "guard", "block"]).failed(), &["remind or ask or off"]);
}

#[test]
fn damaged_checks_are_made_again_and_a_stop_that_cannot_be_stored_is_told() {
    let world = World::new().in_git();
    let claude = Simulated::new(&world);
    claude.say("Never push to main.");
    before(&claude, bash("ls"));
    let folder = world.data().join("sessions").join(&claude.id);
    world.write(folder.join("rules.json"), "{\"version\":1,");
    assert!(is_denied(&claude, bash(PUSH)));

    // A stop that is not logged would be repeated for ever.
    std::fs::remove_file(folder.join("stops.jsonl")).unwrap();
    std::fs::create_dir(folder.join("stops.jsonl")).unwrap();
    let answer = before(&claude, bash(PUSH));
    assert_eq!(answer["hookSpecificOutput"], Value::Null);
    assert_has(&answer["systemMessage"].to_string(), &["Never push to main.", "was not stopped"]);
    assert_has(&world.handoff(&["doctor"]).stdout, &["stops.jsonl"]);
}

#[test]
fn a_rule_that_is_typed_while_subagents_work_is_not_missed() {
    let world = World::new().in_git();
    let claude = Simulated::new(&world);
    claude.say("Survey the code.");
    let payload =
        claude.payload("PreToolUse", merged(bash("ls"), json!({ "agent_id": "a1" }))).to_string();
    for round in 0..10 {
        std::thread::scope(|scope| {
            for mut hook in [(); 3].map(|()| claude.hook("PreToolUse")) {
                let payload = payload.as_bytes();
                scope.spawn(move || {
                    (0..3).for_each(|_| _ = Ran::with_input(&mut hook, payload).ok())
                });
            }
            claude.say(&format!("Never edit part{round}/."));
        });
        assert!(is_denied(&claude, bash(&format!("tee part{round}/a"))));
    }
}

#[test]
fn a_stopped_call_is_in_the_report_without_its_secrets() {
    let world = World::new().in_git();
    let claude = Simulated::new(&world);
    claude.say("Never run npm publish.");
    let answer = before(&claude, bash("npm publish --otp 1 --password=Vx81kQz07mPa # <b>"));
    claude.reply("I will not.");
    world.handoff(&["report", "-o", "report.html"]).ok();
    let page = world.read("report.html");
    assert_has(
        &page,
        &["Calls that went against your rules", "npm publish --otp", "Never run npm publish."],
    );
    assert_lacks(&format!("{answer}{page}{}", world.stored()), &["Vx81kQz07mPa"]);
    assert_lacks(&page, &["# <b>"]);
}
