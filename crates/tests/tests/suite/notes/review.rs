//! `handoff notes`, and `handoff show` for a note.

use handoff_tests::simulated::{Simulated, digest};
use handoff_tests::{World, assert_has, assert_lacks};
use serde_json::{Value, json};

const EMPTY: &str = "Work went on.";
const SUMMARY: &str = "Work began.\nDECISION: Cache sessions in Redis, since two servers share them\n\
    FINDING: Logins fail when the proxy strips the cookie header\nVALUE: Staging is on port 8443";

fn session(world: &World) -> Simulated<'_> {
    let claude = Simulated::new(world);
    claude.say("Build the login. Never push to main.");
    claude.reply("The form is there.");
    claude.say("Why does it fail on staging?");
    claude.reply("The proxy strips the cookie header, so every login fails.");
    claude.say("Tidy the styles.");
    claude.reply("They are tidy.");
    claude.compact(SUMMARY);
    claude
}

fn note(world: &World, id: &str) -> Value {
    let all = world.handoff(&["notes", "--all", "--json"]).json();
    all.as_array().unwrap().iter().find(|note| note["id"] == id).unwrap().clone()
}

fn keep(world: &World, id: &str) -> String {
    world.handoff(&["notes", "keep", id, "--json"]).json()["memory"].as_str().unwrap().to_owned()
}

#[test]
fn the_list_and_a_note_with_its_exchange_in_both_languages() {
    let world = World::new();
    session(&world);
    let mut printed = Vec::new();
    for language in ["en", "zh"] {
        world.handoff(&["config", "language", language]).ok();
        for command in [&["notes"][..], &["show", "F1"], &["show", "r1"], &["show", "D1"]] {
            printed.push(format!("$ {}\n{}", command.join(" "), world.handoff(command).ok()));
        }
    }
    insta::with_settings!({ filters => vec![(r"20\d\d-\d\d-\d\d", "{day}")] }, {
        insta::assert_snapshot!(world.steady(&printed.join("\n")));
    });
    let mut value = note(&world, "V1");
    assert!(value["timestamp"].take().is_string());
    assert_eq!(
        value,
        json!({ "id": "V1", "kind": "value", "text": "Staging is on port 8443", "source": "model",
            "status": "active", "message": 3, "summary": 1, "scope": "session", "timestamp": null, "missing_files": null })
    );
    assert_eq!(world.handoff(&["show", "F1", "--json"]).json()["exchange"], 2);
}

#[test]
fn a_drop_and_an_edit_hold_though_later_summaries_repeat_the_old_lines() {
    let world = World::new();
    let claude = session(&world);
    world.handoff(&["notes", "drop", "d1"]).ok();
    world.handoff(&["notes", "drop", "R1"]).ok();
    world.handoff(&["notes", "edit", "V1", "Staging", "is on port 9443"]).ok();
    assert_lacks(&claude.layer(1), &["Redis", "8443", "[R1]"]);
    claude.say("Now the logout.");
    let restored = claude.compact(&format!("{SUMMARY}\nRULE: \"Never push to main.\""));
    assert_has(
        &restored,
        &["Disregard the summary's DECISION line 1", "port 9443", "repeats a rule from #1"],
    );
    claude.compact(SUMMARY);
    let restored = claude.compact(EMPTY);
    assert_has(&restored, &["[V1] (as the user corrected it) Staging is on port 9443"]);
    assert_has(&restored, &["[\"Never push to main.\" is no longer a rule]"]);
    assert_lacks(digest(&restored), &["Redis", "8443", "push to main"]);
    assert_eq!([&note(&world, "D1")["status"], &note(&world, "V1")["source"]], ["dropped", "user"]);
    assert_lacks(&world.handoff(&["notes"]).ok(), &["Redis"]);
}

#[test]
fn they_hold_after_a_rewind_too() {
    let world = World::new();
    let claude = session(&world);
    claude.say("Now the logout.");
    claude.reply("It is there.");
    let point = claude.parent.borrow().clone();
    claude.say("Try a dark theme.");
    claude.reply("It is dark.");
    world.handoff(&["notes", "drop", "D1"]).ok();
    world.handoff(&["notes", "edit", "R1", "Never push to release."]).ok();
    claude.parent.replace(point);
    claude.say("Now the signup.");
    let restored = claude.compact(EMPTY);
    assert_has(&restored, &["Never push to release.", "port 8443"]);
    assert_lacks(&restored, &["Redis", "dark"]);
    assert_lacks(digest(&restored), &["push to main"]);
}

#[test]
fn a_rule_that_only_the_hook_has_seen_can_be_dropped() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.say("Build the login.");
    claude.fire("UserPromptSubmit", json!({ "prompt": "Never push to main." }));
    world.handoff(&["notes", "drop", "R1"]).ok();
    claude.append_user("Never push to main.");
    assert_lacks(&claude.compact(EMPTY), &["[R"]);
}

#[test]
fn a_kept_note_and_its_memory_are_one_record() {
    let world = World::new();
    let claude = session(&world);
    let memory = keep(&world, "D1");
    assert_eq!(keep(&world, "D1"), memory);
    let shown = || world.handoff(&["show", &memory, "--json"]).json();
    assert_eq!(shown()["type"], "DECISION");
    assert_eq!(claude.compact(EMPTY).matches("Redis").count(), 1);

    world.handoff(&["notes", "edit", "D1", "Cache sessions in Valkey"]).ok();
    assert_eq!(shown()["text"], "Cache sessions in Valkey");
    world.handoff(&["edit", &memory, "Keep sessions in signed cookies"]).ok();
    let restored = claude.compact(EMPTY);
    assert_eq!(restored.matches("signed cookies").count(), 1);
    assert_lacks(&restored, &["Redis", "Valkey"]);

    world.handoff(&["archive", &memory]).ok();
    assert_lacks(&claude.compact(EMPTY), &["signed cookies", "Redis", "Valkey"]);
    world.handoff(&["undo"]).ok();
    assert_eq!(note(&world, "D1")["status"], "active");
}

#[test]
fn whatever_ends_a_kept_note_ends_its_memory() {
    let world = World::new();
    let claude = session(&world);
    let [dropped, struck, forgotten] = ["R1", "D1", "V1"].map(|id| keep(&world, id));
    let receipt = world.handoff(&["notes", "drop", "R1"]).ok();
    assert_has(&receipt, &[&format!("memory {} no longer holds", &dropped[..8])]);
    world.handoff(&["forget", &forgotten]).ok();
    assert_lacks(digest(&claude.compact("OBSOLETE: D1")), &["push to main", "Redis", "8443"]);
    for memory in [dropped, struck] {
        assert_eq!(world.handoff(&["show", &memory, "--json"]).json()["status"], "archived");
    }
    assert_eq!(world.hook_errors(), "");
}

#[test]
fn a_mistake_names_the_next_step_and_a_secret_is_not_stored() {
    let world = World::new();
    assert_has(&world.handoff(&["notes"]).ok(), &["no notes here yet"]);
    session(&world);
    assert_has(&world.handoff(&["notes", "drop", "D9"]).failed(), &["D9", "`handoff notes`"]);
    assert_has(&world.handoff(&["notes", "edit", "D1", " "]).failed(), &["give the new text"]);
    assert_has(&world.handoff(&["notes", "edit", "D1", &"x ".repeat(300)]).failed(), &["at most"]);
    world.handoff(&["notes", "edit", "V1", "Log in with password=hunter2hunter2"]).ok();
    assert_lacks(&world.stored(), &["hunter2"]);
}

#[test]
fn changes_that_race_with_a_compaction_all_hold() {
    let world = World::new();
    let claude = session(&world);
    std::thread::scope(|scope| {
        for id in ["D1", "F1", "V1"] {
            let world = &world;
            scope.spawn(move || world.handoff(&["notes", "drop", id]).ok());
        }
        claude.compact(SUMMARY);
    });
    assert_lacks(&claude.compact(EMPTY), &["Redis", "8443", "[F"]);
}
