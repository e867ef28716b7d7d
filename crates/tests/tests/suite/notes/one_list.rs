//! One list has all that the agent knows, and each verb takes any of its ids, or words.

use handoff_tests::simulated::Simulated;
use handoff_tests::{World, assert_has, assert_lacks};
use serde_json::{Value, json};

use crate::memory::{found, remember, varying};

fn of_every_kind(world: &World) -> Simulated<'_> {
    let claude = Simulated::new(world);
    claude.say("Never push to main. Never edit vendor/.");
    claude.compact("DECISION: Cache sessions in Redis\nPITFALL: Staging drops idle sockets");
    world.handoff(&["notes", "keep", "R2"]).ok();
    remember(world, "Staging is at kiln.internal", &["--type", "context"]);
    remember(world, "I prefer short replies", &["--global"]);
    remember(world, "Staging of atlas is in Oslo", &["--project", "atlas"]);
    claude
}

fn listed(world: &World, field: &str) -> Vec<Value> {
    let items = world.handoff(&["notes", "--json"]).json();
    items.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

#[test]
fn everything_that_holds_here_is_listed_once_by_scope_with_its_author_and_day() {
    let world = World::new().in_git();
    of_every_kind(&world);
    insta::with_settings!({ filters => varying() }, { insta::assert_snapshot!(world.handoff(&["notes"]).ok()) });
    let scopes = ["session", "repository", "session", "session", "repository", "everywhere"];
    assert_eq!(listed(&world, "scope"), scopes);
}

#[test]
fn words_pick_one_item_of_any_kind_and_nothing_is_done_if_they_pick_several() {
    let world = World::new().in_git();
    of_every_kind(&world);
    let before = listed(&world, "text");
    for verb in [&["forget", "staging"][..], &["edit", "staging", "Gone"], &["show", "staging"]] {
        let refusal = world.handoff(verb).failed();
        assert_has(&refusal, &["2 items", "P1", "kiln.internal", "Nothing was changed"]);
        assert_lacks(&refusal, &["Oslo"]);
    }
    assert_has(&world.handoff(&["forget", "Oslo"]).failed(), &["no memory or note"]);
    assert_eq!(listed(&world, "text"), before);

    assert_has(&world.handoff(&["show", "the", "idle", "socket"]).ok(), &["P1"]);
    world.handoff(&["edit", "redis cache", "Cache sessions in Valkey"]).ok();
    world.handoff(&["edit", "short replies", "I prefer long replies"]).ok();
    world.handoff(&["forget", "p1"]).ok();
    world.handoff(&["forget", "staging"]).ok();
    world.handoff(&["forget", "R2"]).ok();
    let left = ["Never push to main.", "Cache sessions in Valkey", "I prefer long replies"];
    assert_eq!(listed(&world, "text"), left);
    assert_lacks(&world.handoff(&["rules"]).ok(), &["vendor"]);

    assert_has(&world.handoff(&["notes", "drop", "long replies"]).ok(), &["handoff undo"]);
    assert_eq!(listed(&world, "text"), left[..2]);
    world.handoff(&["undo"]).ok();
    assert_eq!(listed(&world, "text"), left);
}

#[test]
fn a_rule_that_the_hook_saved_is_one_item_and_ends_as_one() {
    let world = World::new().in_git();
    Simulated::new(&world).say("Remember: never push to main");
    assert_eq!(listed(&world, "scope"), ["repository"]);
    world.handoff(&["notes", "drop", "R1"]).ok();
    assert_eq!(listed(&world, "id"), [""; 0]);
}

#[test]
fn ids_stay_through_a_clear_and_a_resume_and_are_never_given_twice() {
    let world = World::new().in_git().with("CLAUDE_PID", "4000000");
    let first = Simulated::new(&world);
    first.say("Never push to main. Never edit vendor/. Never use sudo. Never run rm.");
    first.compact("DECISION: Use Redis\nDECISION: Use Postgres");
    for id in ["R1", "R2", "R4", "D1"] {
        world.handoff(&["forget", id]).ok();
    }
    first.fire("SessionEnd", json!({ "reason": "clear" }));
    let ids = |session: &str| {
        let items = world.handoff(&["notes", "--json", "--session", session]).json();
        Vec::from_iter(items.as_array().unwrap().iter().map(|item| item["id"].clone()))
    };
    let cleared = Simulated::with_id(&world, "cleared0");
    cleared.start("clear");
    cleared.say("Never commit secrets.");
    assert_eq!(ids("cleared0"), ["R3", "R5"]);

    let resumed = Simulated::with_id(&world, "resumed0");
    let command =
        json!({ "command_name": "auto-handoff:handoff-resume", "command_args": first.id });
    resumed.fire("UserPromptExpansion", command);
    assert_eq!(ids("resumed0"), ["R3", "D2"]);
}

#[test]
fn an_earlier_sessions_decisions_are_listed_as_the_models_and_changed_by_the_hits_id() {
    let world = World::new().in_git();
    let earlier = Simulated::with_id(&world, "earlier0");
    earlier.say("Design the export.");
    earlier.compact("DECISION: Export as CSV\nDECISION: Zip large exports\nVALUE: Port 8443");
    earlier.fire("SessionEnd", json!({}));
    remember(&world, "We chose Postgres", &[]);
    let question = "what did we decide this week?";
    let printed = world.handoff(&["search", question]).ok();
    assert_has(&printed, &["We chose Postgres", "decision (noted by a model): Export as CSV"]);
    assert_lacks(&printed, &["8443"]);

    let later = Simulated::with_id(&world, "later000");
    assert_has(
        &later.say("这周我们决定了什么？"),
        &["Export as CSV", "Zip large", "noted by a model"],
    );
    let [csv, zip] = ["CSV", "Zip"]
        .map(|word| found(&world, &[word], "id").into_iter().find(|id| id.contains(":D")).unwrap());
    assert_has(&world.handoff(&["show", &csv]).ok(), &["D1   Export as CSV"]);
    world.handoff(&["forget", &csv]).ok();
    world.handoff(&["edit", &zip, "Gzip large exports"]).ok();
    let printed = world.handoff(&["search", question]).ok();
    assert_has(&printed, &["decision: Gzip large exports"]);
    assert_lacks(&printed, &["CSV"]);
}

#[test]
fn an_edit_by_words_changes_a_saved_rule_as_one_and_needs_its_quotation_marks() {
    let world = World::new().in_git();
    Simulated::new(&world).say("Remember: never push to main");
    assert_has(
        &world.handoff(&["edit", "push", "main", "Never", "push"]).failed(),
        &["quotation marks"],
    );
    world.handoff(&["edit", "push main", "Never", "push", "to", "trunk"]).ok();
    assert_eq!(listed(&world, "text"), ["Never push to trunk"]);
}

#[test]
fn an_undo_brings_a_dropped_kept_note_back_for_its_own_session_too() {
    let world = World::new().in_git();
    let claude = Simulated::new(&world);
    claude.say("Design the export.");
    claude.compact("DECISION: Export as CSV");
    for command in [&["notes", "keep", "D1"][..], &["notes", "drop", "export", "csv"], &["undo"]] {
        world.handoff(command).ok();
    }
    assert_eq!(listed(&world, "text"), ["Export as CSV"]);
    assert_lacks(&claude.say("Go on."), &["no longer holds"]);
}
