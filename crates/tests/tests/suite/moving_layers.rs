//! Layers that are in a project leave it, unless the user has chosen that place.

use std::fs;

use handoff_tests::simulated::Simulated;
use handoff_tests::{World, assert_has, assert_lacks, files_below, wait_until};
use serde_json::json;

/// Leaves the settings and the layers as they are after an upgrade from when that place was the default.
fn session_in_project<'w>(world: &'w World, id: &str) -> Simulated<'w> {
    world.handoff(&["config", "layers", "project"]).ok();
    let claude = Simulated::with_id(world, id);
    claude.say("Never push to main.");
    claude.bash("make", "Zanzibar owes 12");
    claude.compact("Work went on.");
    fs::remove_file(world.data().join("config.json")).unwrap();
    claude
}

#[test]
fn a_running_session_takes_them_along_at_its_next_hook() {
    let world = World::new().in_git();
    let exclude = world.read(".git/info/exclude");
    let claude = session_in_project(&world, "running-session");
    let old_log = world.layer(3, &claude.id);
    let layer2 = claude.layer(2);
    claude.bash("make check", "9 passed");
    assert!(!world.project.join(".claude").exists());
    assert_eq!(world.read(".git/info/exclude"), exclude);
    assert_eq!(world.layer(3, &claude.id).file_name(), old_log.file_name());
    assert_eq!(claude.layer(2), layer2);

    // A hook that had read the state before the move adds its line at the old place.
    let line = json!({ "ts": 1, "tool": "Bash", "input": "make late", "version": 1, "session": claude.id });
    let mut options = fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    fs::create_dir(world.project.join(".claude")).unwrap();
    options.create(true).append(true).open(&old_log).unwrap();
    world.write(&old_log, format!("{line}\n"));
    wait_until("the line has moved", || {
        Simulated::new(&world).start("startup");
        !old_log.exists()
    });
    for once in ["Zanzibar owes", "9 passed", "make late"] {
        assert_eq!(claude.layer(3).matches(once).count(), 1, "{once}");
    }
    assert_has(&claude.compact("More went on."), &["Never push to main."]);
    assert_eq!(world.hook_errors(), "");
}

#[test]
fn a_start_moves_those_of_every_project_and_keeps_their_order() {
    let mut world = World::new().in_git();
    world.write(".claude/settings.json", "{}");
    let first = world.project.clone();
    session_in_project(&world, "older-session");
    session_in_project(&world, "newer-session");
    world.project = world.root.join("tmp");
    Simulated::new(&world).start("startup");
    world.project = first;
    let is_left = [world.project.join(".claude/settings.json")];
    wait_until("they have moved", || files_below(&world.project.join(".claude")) == is_left);
    let status = world.handoff(&["status", "--json"]).json();
    assert_eq!(status["session"]["id"], "newer-session");
    assert_has(&world.read(world.layer(3, "older-session")), &["Zanzibar"]);
}

#[test]
fn another_tools_files_stay_where_they_are_and_stay_hidden() {
    let world = World::new().in_git();
    let claude = session_in_project(&world, "running-session");
    let theirs = world.write(".claude/auto-handoff-obs-a8c49974.jsonl", "{\"ts\":1}\n");
    claude.reply("Done.");
    world.handoff(&["tidy"]).ok();
    assert!(theirs.exists());
    assert_lacks(&format!("{:?}", files_below(&world.project.join(".claude"))), &["running"]);
    assert_eq!(world.git(&["status", "--porcelain"]), "");
}

#[test]
fn hooks_that_all_find_them_in_the_project_lose_no_line() {
    let world = World::new().in_git();
    let claude = session_in_project(&world, "running-session");
    std::thread::scope(|scope| {
        for number in 0..16 {
            let world = &world;
            scope.spawn(move || {
                let input = json!({ "command": format!("job {number}.") });
                let call = json!({ "tool_name": "Bash", "tool_input": input, "tool_use_id": format!("t{number}") });
                Simulated::with_id(world, "running-session").fire("PostToolUse", call)
            });
        }
    });
    wait_until("no line is left in the project", || {
        Simulated::new(&world).start("startup");
        files_below(&world.project.join(".claude")).is_empty()
    });
    let log = claude.layer(3);
    assert_eq!((log.matches("job ").count(), log.matches("Zanzibar owes").count()), (16, 1));
}
