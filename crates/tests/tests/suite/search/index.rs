use std::fs;
use std::process::Stdio;
use std::time::Duration;

use handoff_tests::simulated::Simulated;
use handoff_tests::{World, assert_has, assert_lacks, long_session, plugin};
use serde_json::json;

use super::{ended, index_bytes, leak_session};
use crate::memory::{found, hits, remember};

#[test]
fn one_that_is_lost_or_damaged_is_built_again() {
    let world = World::new();
    leak_session(&world);
    let (path, before) = (world.data().join("cache-3.db"), hits(&world, &["thumbnail"]));
    let sound = fs::read(&path).unwrap();
    for content in [None, Some(b"no database".repeat(900)), Some(sound[..sound.len() / 2].to_vec())]
    {
        fs::remove_file(&path).unwrap();
        content.inspect(|content| fs::write(&path, content).unwrap());
        assert_eq!((hits(&world, &["thumbnail"]), before.len()), (before.clone(), 1));
    }
}

#[test]
fn what_is_purged_forgotten_or_expired_leaves_its_file() {
    let world = World::new();
    world.handoff(&["config", "retention", "90"]).ok();
    leak_session(&world);
    let old = ended(&world, "old00000", "Why is the zeppelin late?", "Fog.");
    let id = remember(&world, "The marzipan server is in Oslo", &[]);
    ended(&world, "kept0000", "Count the penguins.", "Nine.");
    assert_has(&index_bytes(&world), &["thumbnail", "zeppelin", "marzipan"]);

    world.handoff(&["purge", "leak0000"]).ok();
    assert_lacks(&index_bytes(&world), &["thumbnail", "humbnail", "evict"]);
    world.handoff(&["forget", &id]).ok();
    assert_lacks(&index_bytes(&world), &["arzipan"]);

    let long_ago = std::time::SystemTime::now() - Duration::from_secs(100 * 86_400);
    for file in world.our_files().iter().filter(|file| file.to_string_lossy().contains(&old.id)) {
        fs::File::options().write(true).open(file).unwrap().set_modified(long_ago).unwrap();
    }
    // A start that has no time left for it leaves it to the next.
    handoff_tests::wait_until("it has expired", || {
        Simulated::new(&world).start("startup");
        !index_bytes(&world).contains("eppelin")
    });
    assert_eq!(found(&world, &["penguins"], "session"), ["kept0000"]);
}

#[test]
fn sessions_that_end_at_once_are_all_found() {
    let world = World::new();
    std::thread::scope(|scope| {
        for number in 0..16 {
            let world = &world;
            scope.spawn(move || {
                ended(
                    world,
                    &format!("race{number:04}"),
                    "Go on.",
                    &format!("Token{number}x is here."),
                );
                world.handoff(&["search", "here"]).ok();
            });
        }
    });
    for number in 0..16 {
        assert_eq!(
            found(&world, &[&format!("token{number}x")], "session"),
            [format!("race{number:04}")]
        );
    }
    assert_lacks(&world.hook_errors(), &["index"]);
}

#[test]
fn a_build_that_is_killed_again_and_again_loses_nothing() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.say("The first pelican.");
    long_session::append(&claude, 3 << 20);
    claude.compact("Work went on.");
    claude.say("The last pelican, in other words entirely.");
    let before = hits(&world, &["pelican"]);
    fs::remove_file(world.data().join("cache-3.db")).unwrap();
    for round in 1..=15 {
        let mut search = world.command(plugin::staged().join("bin/handoff"));
        let mut search = search.args(["search", "pelican"]).stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(Duration::from_millis(round * 12));
        search.kill().unwrap();
        search.wait().unwrap();
    }
    assert_eq!((hits(&world, &["pelican"]), before.len()), (before, 2));
}

#[test]
fn it_follows_files_rewinds_and_calls_and_is_not_written_where_we_are_off() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.say("Start.");
    claude.reply("Started.");
    let fork = claude.parent.borrow().clone();
    claude.say("Try the pelican.");
    claude.reply("The pelican flies backwards over mountains.");
    assert_has(&found(&world, &["mountains"], "text")[0], &["backwards"]);
    claude.parent.replace(fork);
    claude.say("Try another bird.");
    claude.bash("make", "albatross");
    assert_eq!(found(&world, &["pelican"], "type"), ["rewound"]);
    assert_eq!(found(&world, &["albatross"], "source"), ["log"]);

    let plan = world.write(".plan/birds.md", "# Birds\nFeed the cormorant.");
    assert_eq!(found(&world, &["cormorant"], "source"), ["plan"]);
    world.write(&plan, "# Birds\nFeed the heron first.");
    assert_eq!((hits(&world, &["cormorant"]).len(), hits(&world, &["heron"]).len()), (0, 1));
    fs::remove_file(plan).unwrap();
    assert_eq!(hits(&world, &["heron"]).len(), 0);

    claude.fire("SessionEnd", json!({}));
    world.handoff(&["config", "off"]).ok();
    fs::remove_file(world.data().join("cache-3.db")).unwrap();
    assert_eq!((found(&world, &["albatross"], "source").len(), &*index_bytes(&world)), (1, ""));
}
