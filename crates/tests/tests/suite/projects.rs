//! Which project a memory or a session belongs to.

use std::fs;

use handoff_tests::simulated::Simulated;
use handoff_tests::{World, assert_has, assert_lacks};
use serde_json::json;

use crate::memory::{found, remember};

fn enter(world: &mut World, folder: &str, origin: Option<&str>) {
    world.project = world.root.join(folder);
    fs::create_dir_all(&world.project).unwrap();
    world.git(&["init"]);
    if let Some(origin) = origin {
        world.git(&["remote", "add", "origin", origin]);
    }
}

fn brief(world: &World) -> String {
    Simulated::new(world).start("startup")
}

#[test]
fn folders_of_one_name_have_their_own_memories() {
    let mut world = World::new();
    let projects = [
        ("a/backend", None, "MySQL"),
        ("b/backend", Some("git@example.com:acme/billing.git"), "Oracle"),
        ("c/backend", Some("git@example.com:acme/backend.git"), "SQLite"),
        ("d/backend", None, "Redis"),
    ];
    for (folder, origin, store) in projects {
        enter(&mut world, folder, origin);
        remember(&world, &format!("We decided to use {store}"), &[]);
    }
    for (folder, _, own) in projects {
        world.project = world.root.join(folder);
        let brief = brief(&world);
        for (_, _, store) in projects {
            assert_eq!(brief.contains(store), store == own, "{folder}: {brief}");
        }
    }
}

#[test]
fn memories_follow_a_clone_a_rename_and_a_new_origin() {
    let mut world = World::new();
    enter(&mut world, "kiln", None);
    remember(&world, "We decided to use MySQL", &[]);
    world.git(&["clone", ".", "../copy/kiln"]);
    world.project = world.root.join("copy/kiln");
    assert_has(&brief(&world), &["MySQL"]);

    fs::rename(world.root.join("kiln"), world.root.join("oven")).unwrap();
    world.project = world.root.join("oven");
    remember(&world, "We decided to use tabs", &[]);
    assert_has(&brief(&world), &["MySQL", "tabs"]);
    world.git(&["remote", "add", "origin", "git@example.com:acme/furnace.git"]);
    remember(&world, "We decided to use Redis", &[]);
    world.git(&["remote", "set-url", "origin", "git@example.com:acme/Forge.git"]);
    assert_has(&brief(&world), &["MySQL", "tabs", "Redis"]);
}

#[test]
fn the_sessions_of_a_removed_worktree_are_found_and_purged_with_the_repository() {
    let world = World::new().in_git();
    world.git(&["worktree", "add", "../second"]);
    let mut claude = Simulated::new(&world);
    claude.project = world.root.join("second");
    claude.say("Why is the marmalade export slow?");
    claude.reply("It sorts twice.");
    claude.fire("SessionEnd", json!({}));
    world.git(&["worktree", "remove", "../second"]);
    assert_eq!(found(&world, &["marmalade", "--project", "my 项目"], "project"), ["my 项目"]);
    world.handoff(&["purge", "--project"]).ok();
    assert_lacks(&world.stored(), &["marmalade"]);
}

#[test]
fn a_cd_into_another_worktree_does_not_move_the_session() {
    let world = World::new().in_git();
    world.git(&["worktree", "add", "../second"]);
    let claude = Simulated::new(&world);
    claude.fire("UserPromptSubmit", json!({ "prompt": "Look.", "cwd": world.root.join("second") }));
    assert_has(&claude.compact("Work went on."), &["main"]);
    assert_lacks(&claude.layer(1), &["second"]);
}
