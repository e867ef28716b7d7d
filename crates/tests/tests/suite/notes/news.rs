//! What the user changes by a command reaches the model at the next prompt.

use handoff_tests::simulated::{Simulated, added_context};
use handoff_tests::{World, assert_has, assert_lacks};

fn session(world: &World) -> Simulated<'_> {
    let claude = Simulated::new(world);
    claude.say("Build the login. Never use tabs.");
    claude.compact("VALUE: Staging is on port 8443\nDECISION: Cache sessions in Redis");
    claude
}

#[test]
fn an_edit_a_drop_and_a_new_rule_are_told_once() {
    let world = World::new();
    let claude = session(&world);
    world.handoff(&["notes", "edit", "V1", "Staging is on port 9443"]).ok();
    world.handoff(&["notes", "drop", "D1"]).ok();
    world.handoff(&["rules", "drop", "R1"]).ok();
    world.handoff(&["rules", "add", "Never run terraform apply."]).ok();
    let told = added_context(&claude.say("Go on."));
    insta::with_settings!({ filters => vec![(r"R-[0-9a-f]+", "R-{id}")] }, {
        insta::assert_snapshot!(told);
    });
    assert_eq!(claude.say("And on."), "");
}

#[test]
fn a_dropped_rule_that_the_prompt_states_again_is_not_called_ended() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.say("Never push to main.");
    world.handoff(&["rules", "drop", "R1"]).ok();
    assert_lacks(&claude.say("Never push to main."), &["no longer holds"]);
}

#[test]
fn the_news_waits_for_a_prompt_that_reaches_the_model() {
    let world = World::new();
    let claude = session(&world);
    world.handoff(&["notes", "edit", "V1", "Staging is on port 9443"]).ok();
    let command = serde_json::json!({ "prompt": "/handoff-status" });
    assert_lacks(&claude.fire("UserPromptSubmit", command), &["9443"]);
    assert_has(&claude.say("Go on."), &["9443"]);
}

#[test]
fn a_rule_of_another_project_is_not_news_here() {
    let world = World::new();
    let claude = session(&world);
    let mut add = world.command(handoff_tests::plugin::staged().join("bin/handoff"));
    add.current_dir(world.root.join("tmp")).args(["rules", "add", "Never run helm upgrade."]);
    handoff_tests::Ran::of(&mut add).ok();
    assert_eq!(claude.say("Go on."), "");
}

#[test]
fn it_is_told_again_after_a_rewind() {
    let world = World::new();
    let claude = session(&world);
    claude.say("Now the logout.");
    claude.reply("It is there.");
    let point = claude.parent.borrow().clone();
    world.handoff(&["notes", "edit", "V1", "Staging is on port 9443"]).ok();
    world.handoff(&["rules", "add", "Always use uv."]).ok();
    assert_has(&claude.say("Try a dark theme."), &["9443", "Always use uv."]);
    claude.reply("It is dark.");
    claude.parent.replace(point);
    claude.say("Now the signup.");
    claude.reply("It is there too.");
    assert_has(&claude.say("Deploy it."), &["9443", "Always use uv."]);
    claude.reply("It is deployed.");
    assert_eq!(claude.say("And on."), "");
}

#[test]
fn a_forgotten_rule_is_told_by_its_id_alone() {
    let world = World::new();
    let claude = session(&world);
    world.handoff(&["rules", "add", "Never run terraform apply."]).ok();
    let told = added_context(&claude.say("Go on."));
    let id = &told.split("R-").nth(1).unwrap()[..8];
    world.handoff(&["forget", id]).ok();
    let told = claude.say("And on.");
    assert_has(&told, &[&format!("{id} is deleted")]);
    assert_lacks(&told, &["terraform"]);
}
