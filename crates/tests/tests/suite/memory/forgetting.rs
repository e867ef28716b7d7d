//! A deleted memory is in no file of ours, and does not come back from a transcript.

use std::fs;

use handoff_tests::simulated::Simulated;
use handoff_tests::{World, assert_has, assert_lacks, files_below};
use serde_json::json;

use super::{file, found, hits, remember};

const FACT: &str = "the walrus staging host is at zq7731.internal behind the amber gate";
const TRACES: [&str; 4] = ["walrus", "zq7731", "amber gate", "tusked"];
const QUESTION: &str = "Where is the walrus staging host, behind which amber gate?";

/// All but the transcripts, which are the agent's.
#[track_caller]
fn assert_nowhere(world: &World, sessions: &[&Simulated<'_>], traces: &[&str]) {
    let mut files = [files_below(&world.home), files_below(&world.project)].concat();
    files.retain(|file| sessions.iter().all(|session| session.transcript != *file));
    let mut left = Vec::new();
    for file in files {
        let content = String::from_utf8_lossy(&fs::read(&file).unwrap()).to_lowercase();
        for start in traces.iter().filter_map(|trace| content.find(trace)) {
            let words: String = content[start..].chars().take(80).collect();
            left.push(format!("{}: {words:?}", file.display()));
        }
    }
    assert!(left.is_empty(), "{left:#?}");
}

fn told(world: &World) -> (Simulated<'_>, String) {
    let first = Simulated::new(world);
    first.say("Count the penguins.");
    first.reply("There are nine penguins.");
    first.say(&format!("Remember that {FACT}"));
    first.reply("Noted: the tusked one stages on a machine that sits past the amber gate.");
    first.say("Now feed them.");
    first.bash("make feed", "fed");
    first.reply("They are fed.");
    (first, found(world, &[], "id").remove(0))
}

#[test]
fn forget_leaves_nothing_also_after_the_records_are_built_again() {
    let world = World::new();
    let (first, id) = told(&world);
    // Enough talk for the exchange to be sealed.
    for number in 0..3 {
        first.say(&format!("Describe pen {number}."));
        first.reply(&"The pen is clean. ".repeat(3_000));
    }
    first.compact(&format!("VALUE: {FACT}"));
    first.fire("SessionEnd", json!({}));
    let second = Simulated::with_id(&world, "second00");
    second.say("Check the host.");
    second.bash("handoff search host", &format!("1. NOTE: {FACT}"));
    second.bash("curl https://zq7731.internal/up", "up");
    second.reply("ZQ7731.internal is up.");
    world.handoff(&["promote", &id]).ok();
    world.handoff(&["report"]).ok();
    assert!(hits(&world, &["tusked"]).len() == 1 && world.stored().contains("zq7731"));
    let both = [&first, &second];

    assert_lacks(&world.handoff(&["forget", &id]).ok(), &TRACES);
    assert_nowhere(&world, &both, &TRACES);
    second.bash("ping zq7731.internal", "pong");
    second.reply(&format!("I recall that {FACT}."));
    assert_lacks(&second.compact(&format!("VALUE: {FACT}")), &TRACES);

    for session in both {
        let folder = world.data().join("sessions").join(&session.id);
        for name in ["record.json", "record.spare.json", "seen.bin"] {
            _ = fs::remove_file(folder.join(name));
        }
        assert_lacks(&session.compact("Work went on."), &TRACES);
    }
    assert_has(&first.whole_layer2(), &["nine penguins", "They are fed."]);
    assert_eq!(first.whole_layer2().matches("Remember that ***").count(), 1);
    world.handoff(&["report", first.transcript.to_str().unwrap()]).ok();
    assert!(hits(&world, &["walrus"]).is_empty() && !hits(&world, &["penguins"]).is_empty());
    assert_nowhere(&world, &both, &TRACES);
    assert_eq!(world.hook_errors(), "");
}

#[test]
fn what_a_model_saved_goes_with_its_exchange_and_the_users_rule_stays() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.say("Never push to main. By the way, our tusked friend has moved out to the coast.");
    let id = remember(&world, FACT, &[]);
    claude.bash(&format!("handoff remember --unasked '{FACT}'"), "Saved");
    claude.reply("Saved, tusked friend.");
    world.handoff(&["forget", &id]).ok();
    assert_has(&claude.compact("Work went on."), &["Never push to main."]);
    assert_nowhere(&world, &[&claude], &TRACES);
}

#[test]
fn a_forgotten_rule_ends_and_can_be_laid_down_again() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.say("Remember: never push to main");
    claude.reply("Understood.");
    world.handoff(&["forget", &found(&world, &[], "id")[0]]).ok();
    assert_lacks(&claude.compact("Work went on."), &["push to main", "[R"]);
    assert_has(&claude.say("Remember: never push to main"), &["Remembered"]);
    assert_has(&world.handoff(&["rules"]).ok(), &["Stops: `git push`"]);
    let push = json!({ "tool_name": "Bash", "tool_input": { "command": "git push origin main" } });
    assert_has(&claude.fire("PreToolUse", push), &["never push to main"]);
}

#[test]
fn deleting_the_file_forgets_it_too() {
    let world = World::new();
    let (first, id) = told(&world);
    first.fire("SessionEnd", json!({}));
    fs::remove_file(file(&world, &id)).unwrap();
    let other = Simulated::with_id(&world, "other000");
    assert_lacks(&other.say(QUESTION), &["zq7731", "tusked"]);
    world.handoff(&["status"]).ok();
    assert_nowhere(&world, &[&first], &["zq7731", "tusked"]);
    assert!(hits(&world, &["zq7731"]).is_empty());
}

#[test]
fn a_promoted_rule_goes_wherever_the_memory_is_archived() {
    let mut world = World::new();
    Simulated::new(&world).say("Hello.");
    let id = remember(&world, "I prefer port 1", &[]);
    world.handoff(&["promote", &id, "--rule"]).ok();
    let rules = world.project.join(".claude/rules");
    world.project = world.root.join("tmp");
    world.handoff(&["archive", &id]).ok();
    assert!(files_below(&rules).is_empty());
}

#[test]
fn a_rule_ends_only_if_it_is_the_memory_and_then_leaves_no_stem() {
    let world = World::new();
    let claude = Simulated::new(&world);
    let rule = "Always run the full test suite before you commit to main.";
    claude.say(rule);
    claude.say("remember: I prefer to run the full test suite before lunch on Fridays");
    claude.reply("Noted.");
    claude.say("Remember: never mention Okafor or his bankruptcy to Zylqor");
    claude.compact("Work went on.");
    for id in found(&world, &[], "id") {
        world.handoff(&["forget", &id]).ok();
    }
    assert_has(&claude.compact("More went on."), &[rule]);
    assert_nowhere(&world, &[&claude], &["lunch", "okafor", "bankruptc", "zylqor"]);
}

#[test]
fn the_receipt_names_a_task_that_still_quotes_it() {
    let world = World::new();
    let id = remember(&world, FACT, &[]);
    world.handoff(&["task", "new", "Deploy", "--next", &format!("Note that {FACT}")]).ok();
    assert_has(
        &world.handoff(&["forget", &id]).ok(),
        &["still quotes it", "Deploy.md", "board.md"],
    );
}
