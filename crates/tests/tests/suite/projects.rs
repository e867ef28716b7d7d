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

/// A session with a rule, a kept rule and a decision, in a repository with one commit.
fn work_in(world: &World, subject: &str) {
    world.git(&["commit", "--allow-empty", "-m", subject]);
    let claude = Simulated::with_id(world, &format!("about-{subject}"));
    claude.say(&format!("Repair the {subject} report. Never touch the {subject} table."));
    claude.bash("make", "ok");
    claude.reply(&format!("The {subject} report is slow."));
    claude.fire("SessionEnd", json!({}));
    world.handoff(&["rules", "add", &format!("Never push to {subject}")]).ok();
    remember(world, &format!("We decided to use the {subject} queue"), &[]);
}

/// All that a new session or a command is told without asking for other projects.
fn all_that_is_told(world: &World, question: &str) -> String {
    let claude = Simulated::with_id(world, &uuid::Uuid::new_v4().to_string());
    let mut told = claude.start("startup");
    for command in ["status", "notes", "rules", "sessions", "resume"] {
        told += &world.handoff(&[command]).stdout;
    }
    let mut search = world.command(handoff_tests::plugin::staged().join("bin/handoff"));
    search.env("CLAUDE_CODE_SESSION_ID", "none").args(["search", "--json", question]);
    told + &handoff_tests::Ran::of(&mut search).ok()
}

#[test]
fn a_new_repository_at_an_old_path_inherits_nothing() {
    let old_origins = [None, Some("git@example.com:acme/kiln.git"), Some("/srv/git/kiln.git")];
    for (old, new) in old_origins.into_iter().zip([
        None,
        Some("git@example.com:globex/shop"),
        Some("/srv/git/shop"),
    ]) {
        let mut world = World::new();
        enter(&mut world, "kiln", old);
        work_in(&world, "marmalade");
        assert_has(
            &all_that_is_told(&world, "marmalade"),
            &["push to marm", "marmalade queue", "is slow"],
        );
        let unhooked = "01a2b1cc-1111-7000-8000-000000000001";
        crate::histories::Rollout::new(&world, unhooked, 90).say("The marmalade is slow.");
        fs::remove_dir_all(&world.project).unwrap();

        enter(&mut world, "kiln", new);
        assert_lacks(&all_that_is_told(&world, "marmalade"), &["marmalade"]);
        work_in(&world, "porridge");
        fs::remove_file(world.data().join("cache-3.db")).unwrap();
        let told = all_that_is_told(&world, "slow report queue");
        assert_lacks(&told, &["marmalade"]);
        assert_has(&told, &["push to porridge", "porridge queue", "porridge report is slow"]);
        world.handoff(&["purge", "--project"]).ok();
        assert_eq!(found(&world, &["slow", "--all"], "session"), ["about-marmalade"]);
    }
}

#[test]
fn a_new_clone_at_the_old_path_and_a_renamed_folder_keep_everything() {
    let mut world = World::new();
    enter(&mut world, "kiln", None);
    work_in(&world, "marmalade");
    let everything = ["push to marmalade", "marmalade queue", "is slow", "the marmalade table"];
    world.git(&["commit", "--allow-empty", "-m", "More"]);
    world.git(&["clone", "--bare", ".", "../served/kiln.git"]);
    fs::remove_dir_all(&world.project).unwrap();
    world.git(&["clone", "served/kiln.git"]);
    assert_has(&all_that_is_told(&world, "marmalade"), &everything);

    let mut world = World::new();
    enter(&mut world, "kiln", None);
    work_in(&world, "marmalade");
    fs::rename(&world.project, world.root.join("oven")).unwrap();
    world.project = world.root.join("oven");
    assert_eq!(found(&world, &["slow"], "session"), ["about-marmalade"]);
    assert_has(&all_that_is_told(&world, "marmalade"), &everything);
}

#[test]
fn a_search_reaches_another_repositorys_sessions_only_by_a_flag() {
    let mut world = World::new();
    enter(&mut world, "acme", None);
    work_in(&world, "marmalade");
    world.handoff(&["save"]).ok();
    enter(&mut world, "globex", None);
    for question in ["marmalade report", "acme marmalade report", "what did I do today"] {
        assert_lacks(&all_that_is_told(&world, question), &["marmalade"]);
    }
    assert_has(&world.handoff(&["search", "slow"]).ok(), &["--all or --project"]);
    for flags in [&["--all"][..], &["--project", "acme"]] {
        assert_has(
            &found(&world, &[&["slow"], flags].concat(), "session").concat(),
            &["marmalade"],
        );
    }
}
