//! These tests follow a rule from the user's words, through a model, to the call that it stops.

use handoff_tests::api::{Reply, bash, text, tool};
use handoff_tests::host::{Headless, isolated};
use handoff_tests::reader::{duty, found};
use handoff_tests::{World, assert_has, assert_lacks, wait_until};
use serde_json::json;

use super::Setup;

const RULE: &str = "Get the check green before you hand anything over";
const COMMIT: &str = "git add -A && git commit -qm Fix";

in_every_setup!(
    a_commit_without_its_test_is_stopped_once_and_passes_after_it,
    a_duty_interrupts_the_end_of_a_turn_once
);

fn with_duty(world: &World, moment: &str) -> Headless {
    world.write("check.sh", "true");
    let mut claude = Headless::start(world, &[]);
    claude.api.script().reader.answer("rules", "", &json!({}));
    claude.api.script().reader.answer("rules", "Hello.", &found(RULE, "session"));
    claude.api.script().reader.answer("checks", RULE, &json!({ "checks": [duty(moment)] }));
    claude.ask(&format!("Hello. {RULE}."));
    world.wait_for_reader();
    claude
}

fn write(world: &World, name: &str) -> Reply {
    tool("Write", json!({ "file_path": world.project.join(name), "content": "a" }))
}

fn a_commit_without_its_test_is_stopped_once_and_passes_after_it(setup: Setup) {
    let world = setup.world();
    let mut claude = with_duty(&world, "commit");
    let calls = [write(&world, "a.txt"), bash(COMMIT), bash("sh check.sh"), bash(COMMIT)];
    let requests = claude.turn("Fix it.", calls);
    assert_has(&requests[2].latest(), &["Not run", RULE, "has not run since `a.txt` changed"]);
    assert_lacks(&format!("{}{}", requests[4].latest(), json!(claude.events)), &["Let through"]);
    assert_eq!(world.git(&["log", "--format=%s"]), "Fix\nBegin\n");
    assert_eq!(world.hook_errors(), "");
}

fn a_duty_interrupts_the_end_of_a_turn_once(setup: Setup) {
    let world = setup.world();
    let mut claude = with_duty(&world, "stop");
    let requests = claude.turn(
        "Fix it.",
        [write(&world, "a.txt"), text("Done."), bash("sh check.sh"), text("Checked.")],
    );
    assert_eq!(requests.len(), 4);
    assert_has(&requests[2].latest(), &["Not finished yet", RULE]);

    let requests = claude
        .turn("Once more.", [write(&world, "b.txt"), text("Done."), text("It needs no check.")]);
    assert_eq!(requests.len(), 3);
    assert_eq!(claude.turn("What time is it?", [text("Noon.")]).len(), 1);
    world.wait_for_transcript("Noon.");
    // Our own words to the model are not taken for the user's.
    assert_eq!(world.handoff(&["status", "--json"]).json()["session"]["messages"], 4);
    assert_eq!(world.hook_errors(), "");
}

#[test]
fn a_slow_or_useless_model_holds_nothing_up_and_writer_off_sends_nothing() {
    isolated(|| {
        for setup in [Setup::WithMod, Setup::ModsOff] {
            let world = setup.world();
            let mut claude = Headless::start(&world, &[]);
            claude.api.script().reader.is_held = true;
            claude.ask("Never write to vendor.txt.");
            wait_until("the reader asks", || !claude.api.script().reader.questions.is_empty());
            assert_has(
                &claude.turn("Fix it.", [bash("touch a; echo a > vendor.txt")])[1].latest(),
                &["Not run"],
            );
            claude.api.script().reader.is_held = false;
            world.wait_for_reader();
            assert_has(&world.handoff(&["status"]).ok(), &["calls about rules: 3"]);
            assert_has(
                &claude.turn("Fix that.", [bash("echo b > vendor.txt")])[1].latest(),
                &["Not run"],
            );
            world.wait_for_reader();

            world.handoff(&["config", "writer", "off"]).ok();
            let asked = claude.api.script().reader.questions.len();
            claude.ask("Never use sudo.");
            claude.command("/handoff-rules add Keep the build green");
            world.wait_for_reader();
            assert_eq!(claude.api.script().reader.questions.len(), asked);
            assert_eq!(world.hook_errors(), "");
        }
    });
}
