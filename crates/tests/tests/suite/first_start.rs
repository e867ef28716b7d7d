//! The import of past sessions that the first start begins.

use std::fs::File;
use std::path::Path;
use std::time::{Duration, SystemTime};

use handoff_tests::simulated::Simulated;
use handoff_tests::{World, assert_has, assert_lacks, wait_until};
use serde_json::json;

use crate::audit::{SECRET, past_session};

const PROJECT: &str = "my 项目";

fn id(number: usize) -> String {
    format!("{number:08x}-0000-4000-8000-000000000000")
}

fn state(world: &World) -> String {
    world.read(world.data().join("first-start.json"))
}

fn start(claude: &Simulated<'_>) -> String {
    claude.fire("SessionStart", json!({ "source": "startup" }))
}

/// Returns all that the user is told, up to the prompt after the import's end.
fn first_session(world: &World) -> String {
    let claude = Simulated::new(world);
    let at_start = start(&claude);
    world.wait_for_import();
    at_start + &claude.say("Hello.")
}

fn set_time(file: &Path, time: SystemTime) {
    File::options().append(true).open(file).unwrap().set_modified(time).unwrap();
}

fn has_record(world: &World, number: usize) -> bool {
    world.session_folder(&id(number)).exists()
}

#[test]
fn past_sessions_become_searchable_and_the_user_is_told_once_what_they_dropped() {
    let world = World::new().with_first_import();
    past_session(&world, &id(1), PROJECT, "Price the celadon glaze");
    past_session(&world, &id(2), "other", "Mend the kiln");
    let told = first_session(&world);
    let messages =
        told.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let messages =
        Vec::from_iter(messages.map(|it| it["systemMessage"].as_str().unwrap().to_owned()));
    insta::assert_snapshot!(messages.join("\n"));

    assert_has(&world.handoff(&["search", "celadon"]).ok(), &["Price the celadon glaze"]);
    assert_has(&world.handoff(&["search", "--all", "kiln"]).ok(), &["Mend the kiln"]);
    assert_lacks(&world.stored(), &[SECRET]);
    let next = Simulated::with_id(&world, &id(9));
    assert_lacks(&(start(&next) + &next.say("Hello.")), &["systemMessage"]);
    assert_eq!(world.hook_errors(), "");
}

#[test]
fn a_resume_is_a_first_start_too() {
    let world = World::new().with_first_import();
    past_session(&world, &id(1), PROJECT, "Price the celadon glaze");
    let told = Simulated::new(&world).fire("SessionStart", json!({ "source": "resume" }));
    assert_has(&told, &["purge --imported"]);
    world.wait_for_import();
    assert!(has_record(&world, 1));
}

#[test]
fn with_no_past_session_nothing_is_said() {
    let world = World::new().with_first_import();
    assert_eq!(first_session(&world), "");
}

#[test]
fn what_was_turned_off_purged_or_is_past_the_retention_is_left_out() {
    let mut world = World::new().with_first_import();
    past_session(&world, &id(1), PROJECT, "Wanted");
    past_session(&world, &id(2), PROJECT, "Purged");
    let old = past_session(&world, &id(3), PROJECT, "Expired");
    past_session(&world, &id(4), "off", "Turned off");
    past_session(&world, &id(5), "disabled", "Disabled in Claude Code");
    set_time(&old, SystemTime::now() - Duration::from_secs(365 * 86_400));
    world.handoff(&["purge", &id(2)]).ok();
    world.handoff(&["config", "retention", "30"]).ok();
    world.write(world.root.join("off/README"), "");
    let project = std::mem::replace(&mut world.project, world.root.join("off"));
    world.handoff(&["config", "off", "--project"]).ok();
    world.project = project;
    let plugin = "auto-handoff@auto-handoff";
    let installed = json!({ "plugins": { plugin: [{ "scope": "user", "installPath": world.root.join("none") }] } });
    world.write(world.config.join("plugins/installed_plugins.json"), installed.to_string());
    let settings = |is_on: bool| json!({ "enabledPlugins": { plugin: is_on } }).to_string();
    world.write(world.config.join("settings.json"), settings(true));
    world.write(world.root.join("disabled/.claude/settings.json"), settings(false));

    first_session(&world);
    assert_eq!(
        [1, 2, 3, 4, 5].map(|number| has_record(&world, number)),
        [true, false, false, false, false]
    );
}

#[test]
fn a_repository_stays_out_after_the_settings_that_turned_it_off_are_deleted() {
    let world = World::new().in_git().with_first_import();
    world.handoff(&["config", "off", "--project"]).ok();
    past_session(&world, &id(1), PROJECT, "Said while it was off");
    past_session(&world, &id(2), "other", "Wanted");
    std::fs::remove_dir_all(world.data()).unwrap();
    first_session(&world);
    assert_eq!([1, 2].map(|number| has_record(&world, number)), [false, true]);
}

#[test]
fn a_session_that_an_older_release_may_have_been_off_for_is_left_out() {
    let world = World::new().with_first_import();
    let settings = world.write(world.data().join("config.json"), r#"{"enabled": true}"#);
    let hour = Duration::from_secs(3_600);
    set_time(
        &past_session(&world, &id(1), PROJECT, "Before the install"),
        SystemTime::now() - hour,
    );
    set_time(&past_session(&world, &id(2), PROJECT, "While it was off"), SystemTime::now() + hour);
    set_time(&settings, SystemTime::now() + 2 * hour);
    first_session(&world);
    assert_eq!([1, 2].map(|number| has_record(&world, number)), [true, false]);
}

#[test]
fn the_undo_stops_an_import_that_runs_and_no_later_start_begins_it_again() {
    let world = World::new().with_first_import();
    let numbers = 1..=150;
    for number in numbers.clone() {
        past_session(&world, &id(number), PROJECT, "Price the celadon glaze");
    }
    start(&Simulated::new(&world));
    wait_until("the import has begun", || numbers.clone().any(|it| has_record(&world, it)));
    world.handoff(&["purge", "--imported"]).ok();

    assert_lacks(&first_session(&world), &["systemMessage"]);
    assert!(!numbers.clone().any(|number| has_record(&world, number)));
    assert_lacks(&world.handoff(&["search", "glaze"]).ok(), &["celadon"]);
}

#[test]
fn an_import_that_was_killed_goes_on_at_the_next_start() {
    let world = World::new().with_first_import();
    past_session(&world, &id(1), PROJECT, "Price the celadon glaze");
    world.write(
        world.data().join("first-start.json"),
        include_str!("../../fixtures/first-start-v1.json"),
    );
    let told = first_session(&world);
    assert_has(&told, &["Linked /home/you/.local/bin/handoff", "Past sessions read: 1."]);
    assert_lacks(&told, &["purge --imported"]);
    assert!(has_record(&world, 1), "{}", state(&world));
}

#[test]
fn a_variable_keeps_it_from_beginning() {
    let world = World::new().with("AUTO_HANDOFF_NO_IMPORT", "1");
    past_session(&world, &id(1), PROJECT, "Price the celadon glaze");
    assert_lacks(&start(&Simulated::new(&world)), &["systemMessage"]);
    assert_eq!(state(&world), "");
}
