//! What each release stored must open in every later one. A fixture is never edited: a new format gets a new folder.

use std::fs;

use handoff_tests::simulated::{SESSION, Simulated};
use handoff_tests::{World, assert_has, files_below, plugin};

use crate::memory::{self, found};

/// The fixtures have no transcript, so nothing can be rebuilt from one.
fn world_of(version: &str) -> World {
    let world = World::new();
    let fixture = plugin::repository().join("crates/tests/fixtures").join(version);
    for (part, place) in
        [("data", world.data()), ("layers", world.project.join(".claude")), ("memories", memory::root(&world))]
    {
        for file in files_below(&fixture.join(part)) {
            let localized = |text: String| {
                text.replace("{project}", world.project.to_str().unwrap())
                    .replace("{config}", world.config.to_str().unwrap())
                    .into_bytes()
            };
            let content =
                String::from_utf8(fs::read(&file).unwrap()).map_or_else(|binary| binary.into_bytes(), localized);
            world.write(place.join(file.strip_prefix(fixture.join(part)).unwrap()), content);
        }
    }
    world
}

#[test]
fn version_1_opens_whole() {
    let world = world_of("v1");
    let (errors_before, claude) = (world.hook_errors(), Simulated::new(&world));
    let status = world.handoff(&["status", "--json"]).json();
    assert_eq!((&status["settings"]["threshold"], &status["settings"]["writer"]), (&"180k".into(), &false.into()));
    assert_eq!((&status["session"]["messages"], &status["session"]["tool_calls"]), (&4.into(), &6.into()));
    assert_eq!(world.handoff(&["resume", "export", "--json"]).json()["next_step"], "Fix the header row");
    let kept = [
        "Never push to main.\"\n  - Later",
        "Always squash commits.",
        "Add the button",
        "--- FAIL: TestRows",
        "Stream rows, since",
        "Excel needs a BOM",
        "Handlers never touch",
        "Fix the header row",
        "日期列的格式不对",
        "src/export.go",
        "go vet",
    ];
    assert_has(&claude.compact("Work went on."), &kept);
    assert_eq!(world.hook_errors(), errors_before);
}

#[test]
fn version_1_memories_open_whole() {
    let world = world_of("v1");
    let states = |query: &str| found(&world, &[query], "status");
    assert_eq!(
        [states("SQLite"), states("Redis"), states("VPN"), states("结论")].concat(),
        ["superseded", "active", "resolved", "active"]
    );
    assert_eq!(
        [found(&world, &["SQLite"], "why"), found(&world, &["VPN"], "resolution")].concat(),
        ["it is one file", "a new profile"]
    );
    assert_has(&world.handoff(&["undo"]).ok(), &["Removed PREFERENCE", "我喜欢先看结论 ## Status Archived"]);
}

#[test]
fn a_newer_releases_files_are_left_as_they_are() {
    for name in
        ["config.json".to_owned(), format!("sessions/{SESSION}/state.json"), format!("sessions/{SESSION}/record.json")]
    {
        let world = world_of("v1");
        let newer = r#"{"version": 99, "data": []}"#;
        let file = world.write(world.data().join(name), newer);
        Simulated::new(&world).compact("Work went on.");
        assert_eq!(world.read(file), newer);
        assert_has(&world.handoff(&["doctor"]).stdout, &["written by a newer auto-handoff"]);
    }
}
