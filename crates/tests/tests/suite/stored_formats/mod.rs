//! What each release stored must open in every later one. A fixture is never edited: a new format gets a new folder.

#[cfg(unix)]
mod home;
#[cfg(unix)]
mod json_shapes;
#[cfg(unix)]
mod running;
#[cfg(unix)]
mod whole_homes;

use std::fs;
use std::path::PathBuf;

use handoff_tests::simulated::{SESSION, Simulated};
use handoff_tests::{Ran, World, assert_has, files_below, plugin};
use serde_json::{Value, json};

use crate::memory::{self, found};

/// The fixtures have no transcript, so nothing can be rebuilt from one.
fn world_of(version: &str, parts: &[&str]) -> World {
    let world = World::new();
    let fixture = plugin::repository().join("crates/tests/fixtures").join(version);
    for (part, place) in [
        ("data", world.data()),
        ("layers", world.project.join(".claude")),
        ("memories", memory::root(&world)),
        ("board", world.project.join(".working-memory")),
        ("board-state", board_state(&world)),
    ] {
        for file in files_below(&fixture.join(part)).into_iter().filter(|_| parts.contains(&part)) {
            let localized = |text: String| {
                text.replace("{project}", world.project.to_str().unwrap())
                    .replace("{config}", world.config.to_str().unwrap())
                    .into_bytes()
            };
            let content = String::from_utf8(fs::read(&file).unwrap())
                .map_or_else(|binary| binary.into_bytes(), localized);
            world.write(place.join(file.strip_prefix(fixture.join(part)).unwrap()), content);
        }
    }
    world
}

fn board_state(world: &World) -> PathBuf {
    world.data().join("boards").join(project_hash(world))
}

/// What we keep of a project is named after its path.
fn project_hash(world: &World) -> String {
    let hash = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x}", world.project.to_str().unwrap().bytes().fold(0xcbf2_9ce4_8422_2325, hash))
}

#[cfg(unix)]
#[test]
fn version_1_of_the_checks_holds_and_no_model_is_asked_again() {
    let world = world_of("checks-v1", &["data", "memories"]).with_model();
    world.write("CLAUDE.md", "Never publish by hand.\nCheck before you commit.\n");
    let imports = world.data().join(format!("imports/{}.json", project_hash(&world)));
    world.write(imports, include_str!("../../../fixtures/checks-v1/imports.json"));
    assert_has(
        &world.handoff(&["rules"]).ok(),
        &[
            "1. Stops: gh pr merge --squash",
            "2. Off, and would stop: git merge --squash",
            "(CLAUDE.md)\n    Stops: a commit before check.sh has passed",
        ],
    );
    assert_eq!(
        world.handoff(&["rules", "--json", "check", "npm publish"]).json()["verdict"],
        "stop"
    );
    assert_eq!(world.handoff(&["rules", "import", "--json"]).json(), json!([]));
    assert_eq!(world.model_questions(), [""; 0]);
}

#[cfg(unix)]
#[test]
fn version_1_of_a_board_and_its_issue_opens_whole() {
    let github = handoff_tests::github::GitHub::start();
    let body =
        fs::read_to_string(plugin::repository().join("crates/tests/fixtures/v1/issue.md")).unwrap();
    github.state().open(json!({ "title": "Export CSV", "body": body }));
    let kept = ["✅ CP-1 Fix the columns", "Decision: Write row by row", "Blocker: No data"];
    assert_has(&github.connect(World::new().in_git()).handoff(&["resume", "#1"]).ok(), &kept);
    // The file is one step ahead of the Issue. That step is unsent, and consent was given.
    let world = github.connect(world_of("v1", &["data", "board", "board-state"]).in_git());
    assert_has(
        &world.handoff(&["resume"]).ok(),
        &[&kept[..], &["Source: local", "✅ CP-2"]].concat(),
    );
    world.handoff(&["task", "new", "Another"]).ok();
    world.handoff(&["task", "checkpoint"]).ok();
    assert_has(&github.comments()[0], &["CP-2 done"]);
}

#[test]
fn version_1_opens_whole() {
    let world = world_of("v1", &["data", "layers", "memories"]);
    let (errors_before, claude) = (world.hook_errors(), Simulated::new(&world));
    let status = world.handoff(&["status", "--json"]).json();
    assert_eq!(
        (&status["settings"]["threshold"], &status["settings"]["writer"]),
        (&"180k".into(), &false.into())
    );
    assert_eq!(
        (&status["session"]["messages"], &status["session"]["tool_calls"]),
        (&4.into(), &6.into())
    );
    assert_eq!(
        world.handoff(&["resume", "export", "--json"]).json()["next_step"],
        "Fix the header row"
    );
    let kept = [
        "Never push to main.",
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

fn stored_version(world: &World) -> Value {
    let record = world.read(world.data().join(format!("sessions/{SESSION}/record.json")));
    serde_json::from_str::<Value>(&record).unwrap()["version"].clone()
}

/// Each of these fixtures is a session that resumed another, was compacted six times, and has
/// sealed files and a model's notes.
fn assert_resumed_session_is_whole(world: &World, claude: &Simulated<'_>) {
    let kept = ["Never rename the invoices table.", "Round ledger 1 half up", "trailing comma"];
    assert_has(&claude.compact("Work went on."), &[&kept[..], &["orders is in use"]].concat());
    let layer2 = claude.whole_layer2();
    for number in 1..=6 {
        for text in [format!("> Check ledger {number}."), format!("> Summary of ledger {number}.")]
        {
            assert_eq!(layer2.matches(&text).count(), 1, "{text}");
        }
    }
    assert_has(&layer2, &["> Looking at the refunds."]);
    assert_eq!(world.hook_errors(), "");
}

#[test]
fn version_1_is_migrated_with_what_no_transcript_has() {
    let world = world_of("v1-resumed", &["data"]);
    let claude = Simulated::new(&world);
    claude.say("Go on.");
    claude.reply("The refunds add up.");
    assert_eq!(stored_version(&world), 2);
    assert_resumed_session_is_whole(&world, &claude);
    assert_has(&claude.layer(2), &["> The refunds add up."]);
}

#[test]
fn a_migrated_record_survives_damage_at_once() {
    let world = world_of("v1-resumed", &["data"]);
    let claude = Simulated::new(&world);
    claude.reply("Going on.");
    world.write(world.data().join(format!("sessions/{SESSION}/record.json")), "{\"vers");
    assert_has(&claude.compact("Work went on."), &["Never rename the invoices", "trailing comma"]);
}

/// A plugin from a marketplace is updated in a new folder, and a running session keeps the old one.
#[test]
fn a_record_is_not_migrated_under_the_earlier_hooks_of_a_running_session() {
    let world = world_of("v1-resumed", &["data"]);
    let state = world.data().join(format!("sessions/{SESSION}/state.json"));
    let running = format!(r#""pid":"{}""#, std::process::id());
    world.write(&state, world.read(&state).replace(r#""pid":"""#, &running));
    assert_has(&world.handoff(&["resume", SESSION]).ok(), &["Never rename the invoices table."]);
    world.handoff(&["save"]).ok();
    assert_eq!(stored_version(&world), 1);

    let claude = Simulated::new(&world);
    let stop = claude.payload("Stop", json!({})).to_string();
    let mut hook = claude.hook("Stop");
    Ran::with_input(hook.env("CLAUDE_PID", std::process::id().to_string()), stop.as_bytes()).ok();
    assert_eq!(stored_version(&world), 2);
    assert_resumed_session_is_whole(&world, &claude);
}

#[test]
fn version_2_opens_whole() {
    let world = world_of("v2", &["data"]);
    let claude = Simulated::new(&world);
    assert_resumed_session_is_whole(&world, &claude);
    assert_has(
        &claude.whole_layer2(),
        &["> Shall I drop the orders table?", "> Ledger 1 balances."],
    );
}

#[test]
fn version_1_memories_open_whole() {
    let world = world_of("v1", &["data", "layers", "memories"]);
    let states = |query: &str| found(&world, &[query], "status");
    assert_eq!(
        [states("SQLite"), states("Redis"), states("VPN"), states("结论")].concat(),
        ["superseded", "active", "resolved", "active"]
    );
    assert_eq!(
        [found(&world, &["SQLite"], "why"), found(&world, &["VPN"], "resolution")].concat(),
        ["it is one file", "a new profile"]
    );
    assert_has(
        &world.handoff(&["undo"]).ok(),
        &["Removed PREFERENCE", "我喜欢先看结论 ## Status Archived"],
    );
}

#[test]
fn a_newer_releases_files_are_left_as_they_are() {
    for name in [
        "config.json".to_owned(),
        format!("sessions/{SESSION}/state.json"),
        format!("sessions/{SESSION}/record.json"),
    ] {
        let world = world_of("v1", &["data", "layers", "memories"]);
        let newer = r#"{"version": 99, "data": []}"#;
        let file = world.write(world.data().join(name), newer);
        Simulated::new(&world).compact("Work went on.");
        assert_eq!(world.read(file), newer);
        assert_has(&world.handoff(&["doctor"]).stdout, &["written by a newer auto-handoff"]);
    }
}
