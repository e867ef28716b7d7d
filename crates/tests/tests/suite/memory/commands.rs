use handoff_tests::{Ran, World, assert_has, assert_lacks, plugin};

use super::{backdate, everything, file, found, remember, root, varying};
use crate::commands::dialogue;

#[test]
fn receipts_and_files() {
    let world = World::new().in_git();
    let commands = [
        "remember We're using PostgreSQL because orders need transactions",
        "remember we use postgresql because orders need transactions.",
        "remember We decided to keep everything in MongoDB",
        "remember I can't access the staging bucket",
        "remember --unasked --global I prefer small commits",
        "remember How to deploy: make build, then make ship",
        "search database",
        "search any blockers?",
        "undo",
        "undo",
        "show nothing",
        "config language zh",
        "remember 我们决定用 Redis 做缓存",
        "search 缓存",
    ];
    let talk = dialogue(&world, &commands);
    let files: String = ["postgresql", "bucket"]
        .iter()
        .map(|word| world.read(&found(&world, &[word], "path")[0]))
        .collect();
    insta::with_settings!({ filters => varying() }, { insta::assert_snapshot!(talk + &files) });
}

#[test]
fn a_blocker_resolves_with_its_duration_and_is_still_found() {
    let world = World::new();
    let id = remember(&world, "I can't access the staging bucket", &[]);
    let then = Ran::of(world.command("date").args(["-d", "-51 hours", "+%FT%TZ"])).ok();
    backdate(&world, &id, then.trim());
    assert_has(
        &world.handoff(&["resolve", &id[..8], "ops", "sent", "a", "role"]).ok(),
        &["✅ Blocker resolved: I can't", "⏱️ Blocked for: 2 days 3 hours"],
    );
    assert_has(
        &world.handoff(&["search", "bucket"]).ok(),
        &["BLOCKER [resolved]", "(2 days ago)", "✅ ops sent a role"],
    );
    assert_eq!(
        (
            found(&world, &["any blockers?"], "id").len(),
            found(&world, &["显示所有障碍"], "id").len()
        ),
        (0, 1)
    );
    assert_has(&world.handoff(&["resolve", &id]).failed(), &["resolved already"]);
}

#[test]
fn each_change_can_be_undone_to_the_byte() {
    let world = World::new();
    let id = remember(&world, "We use SQLite because it is one file", &["--tag", "mine"]);
    let before = world.read(file(&world, &id));
    let changes = [
        (&["edit", &id, "We use Redis"][..], "active"),
        (&["archive", &id], "archived"),
        (&["remember", "We use Kafka", "--supersedes", &id], "superseded"),
    ];
    for (change, status) in changes {
        world.handoff(change).ok();
        assert_eq!(world.handoff(&["show", &id, "--json"]).json()["status"], status);
        assert_eq!(
            world.read(file(&world, &id)).to_lowercase().contains("sqlite"),
            change[0] != "edit"
        );
        assert_has(&world.read(file(&world, &id)), &["**Tags**: mine"]);
        world.handoff(&["undo"]).ok();
        assert_eq!(
            (world.read(file(&world, &id)), found(&world, &[], "id")),
            (before.clone(), vec![id.clone()])
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn an_editor_changes_the_file() {
    let world = World::new().with("EDITOR", "sed -i s/tabs/spaces/");
    world.handoff(&["edit", &remember(&world, "I prefer tabs", &[])]).ok();
    assert_eq!(found(&world, &[], "text"), ["I prefer spaces"]);
}

#[test]
fn forget_leaves_no_word_of_it_even_after_a_rebuild() {
    let world = World::new();
    let id = remember(&world, "We use Redis at Zanzibar", &[]);
    remember(&world, "We keep Redis small", &[]);
    assert_has(
        &world
            .read(root(&world).join("backups").read_dir().unwrap().next().unwrap().unwrap().path()),
        &["Zanzibar"],
    );
    world.handoff(&["forget", &id]).ok();
    std::fs::remove_file(root(&world).join("index.json")).unwrap();
    assert_eq!(found(&world, &[], "text"), ["We keep Redis small"]);
    assert_lacks(&everything(&world).to_lowercase(), &["zanzibar"]);
}

#[test]
fn secrets_are_redacted_and_off_stops_the_write() {
    let world = World::new();
    remember(
        &world,
        "The key is ghp_Zx81Qw7Lm3Np5Rt9Vb2Kd4Hf6Js0Yc8Ug1Ae <private>salary</private>",
        &["--why", "password=Zx81Qw7Lm3Np5Rt9"],
    );
    world.handoff(&["config", "off"]).ok();
    assert_has(&world.handoff(&["remember", "unwanted"]).failed(), &["handoff config on"]);
    assert_lacks(&everything(&world), &["Zx81", "salary", "unwanted"]);
}

#[test]
fn the_project_is_the_same_in_a_worktree_and_a_clone_but_not_in_a_namesake() {
    let world = World::new().in_git();
    world.git(&["remote", "add", "origin", "git@example.com:acme/kiln.git"]);
    remember(&world, "I prefer short functions", &[]);
    world.git(&["worktree", "add", "../second"]);
    for (folder, origin) in
        [("clone", "https://example.com/acme/kiln"), ("namesake", "https://example.com/other/kiln")]
    {
        world.git(&["clone", ".", &format!("../{folder}")]);
        world.git(&["-C", &format!("../{folder}"), "remote", "set-url", "origin", origin]);
    }
    for (folder, is_known) in [("second", true), ("clone", true), ("namesake", false)] {
        let mut again = world.command(plugin::staged().join("bin/handoff"));
        let receipt = Ran::of(
            again
                .args(["remember", "I prefer short functions"])
                .current_dir(world.root.join(folder)),
        )
        .ok();
        assert_eq!(receipt.contains("Already"), is_known, "{folder}");
    }
    remember(&world, "In all projects, sign commits", &[]);
    assert_eq!(found(&world, &[], "project"), ["null", "kiln", "kiln"]);
}
