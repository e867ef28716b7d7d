//! What goes when a session has lain unused, and that a start never waits for it.

use std::fs;
use std::time::{Duration, SystemTime};

use handoff_tests::simulated::Simulated;
use handoff_tests::{World, assert_has, assert_lacks, long_session, wait_until};
use serde_json::json;

use crate::memory::found;

/// Makes it unused for this long, and deletes its transcript as its agent would have.
fn leave_unused(claude: &Simulated<'_>, days: u64) {
    fs::remove_file(&claude.transcript).unwrap();
    let then = SystemTime::now() - Duration::from_secs(days * 86_400);
    for file in handoff_tests::files_below(&claude.world.session_folder(&claude.id)) {
        fs::File::open(file).unwrap().set_modified(then).unwrap();
    }
}

fn unused_session<'w>(world: &'w World, id: &str, days: u64) -> Simulated<'w> {
    let claude = Simulated::with_id(world, id);
    claude.say("Why is the zeppelin late?");
    claude.bash("make forecast", "Drizzle over Lakehurst");
    claude.reply("It waits for the fog.");
    claude.compact("DECISION: Fly at dawn");
    // It is killed before its record has this.
    claude.say("And the gondola?");
    leave_unused(&claude, days);
    claude
}

/// Starts a session, and waits for what that may have left to the background.
fn start(world: &World) -> String {
    let brief = Simulated::new(world).start("startup");
    world.handoff(&["tidy"]).ok();
    brief
}

#[test]
fn by_default_only_the_layers_go() {
    let world = World::new();
    let old = unused_session(&world, "old-session", 91);
    let recent = unused_session(&world, "recent-session", 89);
    world.handoff(&["search", "drizzle"]).ok();
    Simulated::new(&world).start("startup");
    wait_until("they have expired", || !world.layer(3, &old.id).exists());
    start(&world);
    assert!(!world.layer(2, &old.id).exists());
    assert_has(&recent.layer(3), &["Drizzle"]);
    assert_eq!(world.handoff(&["status", "--json"]).json()["session"]["id"], recent.id);

    world.handoff(&["purge", &recent.id]).ok();
    assert_lacks(&world.stored(), &["Drizzle"]);
    assert_eq!(found(&world, &["zeppelin"], "session"), [old.id.as_str()]);
    assert_has(&world.handoff(&["resume", &old.id]).ok(), &["Fly at dawn", "the gondola"]);
    assert_has(&old.whole_layer2(), &["zeppelin late", "for the fog", "the gondola"]);
}

#[test]
fn an_imported_session_outlives_its_transcript() {
    let world = World::new();
    let claude = Simulated::with_id(&world, "0ddba110-0000-4000-8000-000000000001");
    let message = json!({ "role": "user", "content": "Why is the zeppelin late?" });
    claude.append(json!({ "type": "user", "message": message, "cwd": world.project }));
    world.handoff(&["audit", "--import", claude.transcript.to_str().unwrap()]).ok();
    assert!(world.session_folder(&claude.id).is_dir());
    leave_unused(&claude, 4_000);
    start(&world);
    assert_eq!(found(&world, &["zeppelin"], "speaker"), ["user"]);
}

#[test]
fn only_a_limit_that_the_user_set_removes_a_session() {
    let written_by_a_release = r#"{ "version": 1, "enabled": true, "mode": "auto", "threshold": "80%",
        "language": "auto", "cooldown": 5, "retention": 90, "writer": true, "writer_timeout": 600,
        "disabled_projects": [] }"#;
    let ours = "auto-handoff/config.json";
    for (file, settings, command, has_layers, has_record) in [
        (ours, written_by_a_release, &["config"][..], false, true),
        (ours, written_by_a_release, &["config", "cooldown", "7"], false, true),
        (ours, written_by_a_release, &["config", "retention", "90"], false, false),
        (ours, r#"{ "retention": 30 }"#, &["config"], false, false),
        (ours, r#"{ "retention": 30 }"#, &["config", "retention", "default"], false, true),
        (ours, r#"{ "retention": 0 }"#, &["config"], true, true),
        ("settings.json", r#"{ "cleanupPeriodDays": 3650 }"#, &["config"], true, true),
        ("settings.json", "\u{feff}{ \"cleanupPeriodDays\": 20 }\r\n", &["config"], false, false),
    ] {
        let world = World::new();
        world.write(".claude/settings.json", r#"{ "cleanupPeriodDays": 1 }"#);
        world.write(world.config.join(file), settings);
        world.handoff(command).ok();
        let old = unused_session(&world, "old-session", 100);
        start(&world);
        let left = (!old.layer(3).is_empty(), world.stored().contains("zeppelin"));
        assert_eq!(left, (has_layers, has_record), "{settings} {command:?}");
    }
}

#[test]
fn every_start_has_its_rules_while_a_large_session_expires() {
    let world = World::new();
    world.handoff(&["config", "retention", "30"]).ok();
    world.handoff(&["rules", "add", "Never push to main"]).ok();
    let old = Simulated::with_id(&world, "old-session");
    old.append_user("Why is the zeppelin late?");
    long_session::append(&old, 11 << 20);
    old.compact("Work went on.");
    assert_eq!(found(&world, &["zeppelin"], "session"), ["old-session"]);
    leave_unused(&old, 40);
    wait_until("it has expired", || {
        assert_has(&Simulated::new(&world).start("startup"), &["Never push to main"]);
        !world.stored().contains("totals of report")
    });
    assert_eq!(world.hook_errors(), "");
}
