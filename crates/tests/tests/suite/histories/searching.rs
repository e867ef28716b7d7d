use std::fs::File;
use std::time::{Duration, SystemTime};

use handoff_tests::{World, assert_has, assert_lacks};

use super::{FIRST, Rollout, SECOND, export_session, gemini};
use crate::memory::found;

const DAY_MINUTES: i64 = 24 * 60;

fn sessions_with(world: &World, word: &str) -> Vec<String> {
    found(world, &[word], "session")
}

#[test]
fn what_was_said_in_any_worktree_is_found_and_stays_current() {
    let world = World::new().in_git();
    let second = world.root.join("second");
    world.git(&["worktree", "add", second.to_str().unwrap()]);
    let mut codex = export_session(&world, FIRST, 90);
    Rollout::in_folder(&world, "", &world.root.join("other"), "main", 5).say("Feed the okapi.");
    // Old enough for the list of files to be remembered.
    for folder in codex.path.ancestors().skip(1).take(4) {
        let earlier = SystemTime::now() - Duration::from_secs(60);
        File::open(folder).unwrap().set_modified(earlier).unwrap();
    }
    assert_eq!(sessions_with(&world, "zanzibar"), [FIRST]);
    for word in ["quagga", "narwhal"] {
        codex.goes_on().reply(&format!("It names the {word}."));
        assert_eq!(sessions_with(&world, word), [FIRST]);
    }
    Rollout::in_folder(&world, SECOND, &second, "second", 1).say("Count the ibexes.");
    assert_eq!(sessions_with(&world, "ibexes"), [SECOND]);
    assert_lacks(&world.stored(), &["okapi"]);
    assert_eq!(world.hook_errors(), "");
}

#[test]
fn a_session_whose_file_is_rewritten_stays_current() {
    let world = World::new();
    gemini(&world, "chat", 0, &["Feed the okapi.", "Count the ibexes."]);
    assert_eq!(sessions_with(&world, "ibexes"), ["chat"]);
    gemini(&world, "chat", 0, &["Feed the okapi.", "Count the quaggas instead."]);
    let counts = ["okapi", "ibexes", "quaggas"].map(|word| sessions_with(&world, word).len());
    assert_eq!(counts, [1, 0, 1]);
}

#[test]
fn a_purged_session_comes_back_only_when_it_is_named() {
    for purge in [FIRST, "--project", "--imported"] {
        for is_read in [true, false].into_iter().filter(|is_read| *is_read || purge != "--imported")
        {
            let world = World::new();
            let mut codex = export_session(&world, FIRST, 90);
            if is_read {
                assert_eq!(sessions_with(&world, "zanzibar"), [FIRST]);
            }
            assert_has(&world.handoff(&["purge", purge]).ok(), &["only if you name it"]);
            codex.goes_on().reply("More of it.");
            assert_eq!(sessions_with(&world, "zanzibar"), [""; 0]);
            world.handoff(&["resume"]).failed();
            assert_has(&world.handoff(&["sessions"]).ok(), &["No session was found"]);
            assert_lacks(&world.stored(), &["Zanzibar"]);
            assert_has(&world.handoff(&["resume", FIRST]).ok(), &["the totals row"]);
        }
    }
}

#[test]
fn a_session_expires_as_long_after_its_last_use_as_any_other() {
    let world = World::new();
    export_session(&world, FIRST, 40 * DAY_MINUTES);
    Rollout::new(&world, SECOND, 100 * DAY_MINUTES).say("Ship it to Zanzibar.");
    world.handoff(&["config", "retention", "90"]).ok();
    assert_eq!(sessions_with(&world, "zanzibar"), [FIRST]);
    world.handoff(&["config", "retention", "30"]).ok();
    assert_eq!(sessions_with(&world, "zanzibar"), [""; 0]);
    assert_lacks(&world.stored(), &["Zanzibar"]);
}

#[test]
fn nothing_is_written_while_it_is_off() {
    for off in [&["config", "off"][..], &["config", "off", "--project"]] {
        let world = World::new();
        export_session(&world, FIRST, 90).add_raw("not JSON\n");
        world.handoff(off).ok();
        let before = world.our_files();
        world.handoff(&["search", "zanzibar"]).ok();
        assert_has(&world.handoff(&["sessions"]).ok(), &["Add a CSV export."]);
        assert_has(&world.handoff(&["resume"]).ok(), &["the totals row", "src/export.go"]);
        assert_eq!(world.our_files(), before);
    }
}
