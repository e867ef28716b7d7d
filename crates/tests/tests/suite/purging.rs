//! A purge leaves nothing in any file of ours, and nothing comes back.

use std::fs;

use handoff_tests::simulated::{SESSION, Simulated};
use handoff_tests::{World, assert_has, assert_lacks, files_below};
use serde_json::json;

use crate::memory::found;

fn work(world: &World) -> Simulated<'_> {
    let claude = Simulated::new(world);
    claude.say("The ledger is for Zanzibar. Never push to zanzibar.");
    claude.bash("make ledger", "Zanzibar owes 12");
    claude.reply("Zanzibar is done.");
    claude.compact("DECISION: Bill Zanzibar monthly");
    claude
}

/// The files that name the client or the session, other than the agent's transcript.
fn traces(world: &World) -> Vec<String> {
    let mut files = files_below(&world.root);
    files.retain(|file| file.parent() != Some(&world.config));
    files.retain(|file| {
        let text = format!("{}{}", file.display(), world.read(file)).to_lowercase();
        text.contains("zanzibar") || text.contains(&SESSION[..8])
    });
    files.iter().map(|file| file.display().to_string()).collect()
}

#[test]
fn nothing_is_left_in_any_file() {
    for arguments in [["purge", &SESSION[..6]], ["purge", "--project"]] {
        for layers in ["home", "project"] {
            let world = World::new().in_git();
            world.handoff(&["config", "layers", layers]).ok();
            let claude = work(&world);
            claude.fire("SessionEnd", json!({}));
            world.handoff(&["search", "ledger"]).ok();
            world.handoff(&["to", "codex", "--print"]).ok();
            let days = world.home.join(".claude-memories/sessions");
            assert_eq!(files_below(&days).len(), 1);
            let layers = world.layer(3, SESSION).with_file_name("");
            for folder in [&days, &layers, &world.data(), &world.session_folder(SESSION)] {
                world.write(folder.join("auto-handoff-tmp-k1LLed"), "Zanzibar");
            }
            world.write(world.data().join("index-1.db"), "Zanzibar");
            let problem = json!({ "ts": 1, "cause": format!("{SESSION}/record.json: Zanzibar") });
            world.write(world.data().join("errors.log"), format!("{problem}\n"));

            world.handoff(&arguments).ok();
            assert_eq!(traces(&world), [""; 0]);
            assert_eq!(files_below(&days).len(), 0);
            assert!(!world.project.join(".claude").exists());
            assert_lacks(&world.read(".git/info/exclude"), &["auto-handoff"]);
        }
    }
}

#[test]
fn a_session_that_goes_on_is_recorded_from_then_on() {
    let world = World::new();
    let claude = work(&world);
    world.handoff(&["purge", SESSION]).ok();
    claude.reply("It is purged.");
    let before = claude.parent.borrow().clone();
    claude.say("Always sign the madrigal.");
    claude.reply("Signed.");
    claude.parent.replace(before);
    claude.say("Never use tabs.");
    claude.reply("Noted.");
    assert_has(&claude.compact("Work went on."), &["Never use tabs."]);
    claude.fire("SessionEnd", json!({}));
    assert_lacks(&world.stored().to_lowercase(), &["zanzibar"]);
    assert_eq!(found(&world, &["tabs"], "session"), [SESSION]);
    assert_eq!(world.hook_errors(), "");
}

#[test]
fn a_session_whose_state_is_lost_can_be_purged() {
    let world = World::new();
    work(&world);
    for name in ["state.json", "state.spare.json"] {
        fs::remove_file(world.session_folder(SESSION).join(name)).unwrap();
    }
    world.handoff(&["purge", SESSION]).ok();
    assert_eq!(traces(&world), [""; 0]);
}

#[test]
fn a_renamed_projects_sessions_are_purged_in_its_new_folder() {
    for arguments in [["purge", SESSION], ["purge", "--project"]] {
        for layers in ["home", "project"] {
            let mut world = World::new();
            world.handoff(&["config", "layers", layers]).ok();
            work(&world);
            fs::rename(&world.project, world.root.join("renamed")).unwrap();
            world.project = world.root.join("renamed");
            world.handoff(&arguments).ok();
            assert_eq!(traces(&world), [""; 0], "{arguments:?} {layers}");
        }
    }
}
