//! One folder is one project, through a link above it and in either of Unicode's normal forms.
//!
//! macOS opens a name in either form. Here the other form is a link, or is only stated.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use handoff_tests::simulated::{SESSION, Simulated};
use handoff_tests::{World, assert_has, assert_lacks};
use serde_json::json;

use crate::histories::{FIRST, Rollout, UNHOOKED};
use crate::memory::{found, remember};

const COMPOSED: &str = "disk/caf\u{e9}";
const DECOMPOSED: &str = "disk/cafe\u{301}";

fn world_in(folder: &str) -> World {
    let mut world = World::new();
    world.project = world.root.join(folder);
    fs::create_dir_all(&world.project).unwrap();
    world
}

/// Returns worlds with a project, each with another spelling of its folder.
fn worlds() -> Vec<(World, PathBuf)> {
    let above = world_in("disk/kiln").in_git();
    symlink("disk", above.root.join("link")).unwrap();
    let itself = world_in("disk/kiln");
    symlink("disk/kiln", itself.root.join("oven")).unwrap();
    let opened = world_in(DECOMPOSED);
    symlink(&opened.project, opened.root.join(COMPOSED)).unwrap();
    let stated = world_in(COMPOSED).in_git();
    let all = [(above, "link/kiln"), (itself, "oven"), (opened, COMPOSED), (stated, DECOMPOSED)];
    let with_path = |(world, other): (World, &str)| {
        let other = world.root.join(other);
        (world, other)
    };
    all.into_iter().map(with_path).collect()
}

fn claude_in<'a>(world: &'a World, folder: &Path, id: &str) -> Simulated<'a> {
    let mut claude = Simulated::with_id(world, id);
    claude.project = folder.to_owned();
    claude
}

fn is_recorded_in(world: &World, folder: &Path) -> bool {
    let claude = claude_in(world, folder, &uuid::Uuid::new_v4().to_string());
    claude.say("Never push to main.");
    world.session_folder(&claude.id).exists()
}

#[test]
fn a_session_and_a_memory_are_found_from_the_other_spelling() {
    for (world, other) in worlds() {
        remember(&world, "We decided to use MySQL", &[]);
        world.write("src/glaze.rs", "");
        let claude = claude_in(&world, &other, SESSION);
        assert_has(&claude.start("startup"), &["MySQL"]);
        claude.say("Build the zanzibar parser.");
        claude.call("Write", json!({ "file_path": other.join("src/glaze.rs") }), Ok(json!({})));
        claude.fire("Stop", json!({}));
        assert_has(&world.handoff(&["sessions", "--json"]).ok(), &[SESSION]);
        assert_eq!(found(&world, &["zanzibar"], "text"), ["Build the zanzibar parser."]);
        let resumed = world.handoff(&["resume"]).ok();
        assert_has(&resumed, &["zanzibar", "src/glaze.rs"]);
        assert_lacks(&resumed, &[other.to_str().unwrap(), "/src/glaze.rs"]);
        assert_eq!(world.hook_errors(), "");
    }
}

#[test]
fn the_agents_own_sessions_are_found_from_the_other_spelling() {
    for (world, other) in worlds() {
        Rollout::in_folder(&world, FIRST, &other, "main", 5).say("Codex was here.");
        let line = json!({ "type": "user", "uuid": "1", "cwd": other, "message": { "role": "user", "content": "Hello." } });
        let slug = other.to_str().unwrap().replace(|it: char| !it.is_ascii_alphanumeric(), "-");
        let transcript = world.config.join(format!("projects/{slug}/{UNHOOKED}.jsonl"));
        world.write(transcript, format!("{line}\n"));
        let gemini = world.home.join(".gemini/tmp/kiln");
        world.write(gemini.join(".project_root"), other.to_str().unwrap());
        let header = json!({ "sessionId": SESSION, "projectHash": "0" });
        let said = json!({ "id": "1", "type": "user", "content": "Gemini was here." });
        world.write(gemini.join("chats/session-1.jsonl"), format!("{header}\n{said}\n"));
        assert_has(&world.handoff(&["sessions", "--json"]).ok(), &[FIRST, UNHOOKED, SESSION]);
        assert_has(&world.handoff(&["audit", "--json"]).ok(), &[FIRST, UNHOOKED, SESSION]);
    }
}

#[test]
fn the_guard_knows_a_path_in_either_spelling() {
    for (world, other) in worlds() {
        world.write("db/migrations/1.sql", "");
        let claude = claude_in(&world, &other, SESSION);
        claude.say(&format!("Never touch db/migrations/. Never edit {}/keys/.", other.display()));
        world.handoff(&["config", "guard", "ask"]).ok();
        let is_asked = |tool: &str, input| {
            let call = json!({ "tool_name": tool, "tool_input": input });
            claude.fire("PreToolUse", call).contains("\"ask\"")
        };
        for folder in [&world.project, &other] {
            let write = |file: &str| json!({ "file_path": folder.join(file), "content": "" });
            assert!(is_asked("Write", write("db/migrations/1.sql")), "{folder:?}");
            assert!(is_asked("Write", write("keys/a.txt")), "{folder:?}");
            assert!(!is_asked("Write", write("src/a.rs")), "{folder:?}");
            let removal = json!({ "command": format!("rm -r '{}/db'", folder.display()) });
            assert!(is_asked("Bash", removal), "{folder:?}");
        }
        assert!(is_asked("Bash", json!({ "command": "echo x > db/migrations/1.sql" })));
    }
}

#[test]
fn an_opt_out_in_one_spelling_holds_and_is_ended_in_the_other() {
    for (world, other) in worlds() {
        world.handoff(&["config", "off", "--project"]).ok();
        assert!(!is_recorded_in(&world, &other));
        let settings = world.data().join("config.json");
        let stored = world.read(&settings);
        let respelled = stored.replace(world.project.to_str().unwrap(), other.to_str().unwrap());
        assert_ne!(stored, respelled);
        world.write(&settings, respelled);
        assert!(!is_recorded_in(&world, &world.project));
        world.handoff(&["config", "on", "--project"]).ok();
        assert!(is_recorded_in(&world, &other));
    }
}

#[test]
fn what_was_stored_is_found_after_a_folder_above_has_become_a_link() {
    let mut world = world_in("code/kiln");
    remember(&world, "We decided to use MySQL", &[]);
    let claude = Simulated::new(&world);
    claude.say("Build the zanzibar parser.");
    claude.fire("SessionEnd", json!({}));
    assert_has(&world.handoff(&["sessions", "--json"]).ok(), &[SESSION]);
    assert_eq!(found(&world, &["zanzibar"], "text").len(), 1);

    fs::rename(world.root.join("code"), world.root.join("disk")).unwrap();
    symlink("disk", world.root.join("code")).unwrap();
    world.project = world.root.join("disk/kiln");
    assert_has(&world.handoff(&["sessions", "--json"]).ok(), &[SESSION]);
    assert_has(&world.handoff(&["resume"]).ok(), &["zanzibar"]);
    assert_eq!(found(&world, &["zanzibar"], "text").len(), 1);
    assert_has(&claude_in(&world, &world.project, UNHOOKED).start("startup"), &["MySQL"]);
    world.handoff(&["purge", "--project"]).ok();
    assert!(!world.session_folder(SESSION).exists());
}

#[test]
fn two_folders_that_differ_only_in_normal_form_are_two_projects() {
    let mut world = world_in(COMPOSED);
    let first = world.project.clone();
    fs::create_dir(world.root.join(DECOMPOSED)).unwrap();
    remember(&world, "We decided to use MySQL", &[]);
    Simulated::new(&world).say("Build the zanzibar parser.");

    world.project = world.root.join(DECOMPOSED);
    assert_lacks(&world.handoff(&["sessions", "--json"]).ok(), &[SESSION]);
    assert_eq!(found(&world, &["zanzibar"], "text"), [""; 0]);
    assert_lacks(&claude_in(&world, &world.project, UNHOOKED).start("startup"), &["MySQL"]);
    world.handoff(&["config", "off", "--project"]).ok();
    assert!(is_recorded_in(&world, &first));
}
