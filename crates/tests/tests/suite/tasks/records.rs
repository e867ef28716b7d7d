//! A task's decisions and blockers stay in step with their records in long-term memory.

use handoff_tests::simulated::Simulated;
use handoff_tests::{World, assert_has, assert_lacks};
use serde_json::json;

use super::*;
use crate::memory::{found, remember};

fn blocked() -> World {
    let world = with_task(World::new());
    task(&world, "update|--blocker|No access to the bucket|--decision|Write row by row");
    world
}

fn blockers(world: &World, field: &str) -> Vec<String> {
    found(world, &["--type", "blocker"], field)
}

#[test]
fn a_blocker_that_is_resolved_anywhere_is_resolved_everywhere() {
    let ways: [fn(&World); 4] = [
        |world| _ = task(world, "update|--unblock|bucket"),
        |world| _ = world.handoff(&["resolve", &blockers(world, "id")[0]]).ok(),
        |world| _ = Simulated::new(world).say("blocker resolved: we have the bucket now"),
        |world| {
            edit_file(world, "No access to the bucket", "none");
            task(world, "checkpoint");
        },
    ];
    for resolve in ways {
        let world = blocked();
        resolve(&world);
        assert_has(&file_text(&world), &["- Blocker: none\n"]);
        assert_eq!(blockers(&world, "status"), ["resolved"]);
        task(&world, "update|--blocker|No access to the bucket");
        assert_eq!(
            (&tasks(&world)[0]["blockers"], blockers(&world, "id").len()),
            (&json!(["No access to the bucket"]), 2)
        );
    }
}

#[test]
fn a_decision_follows_its_record_and_the_record_its_line() {
    let world = blocked();
    let id = found(&world, &["--type", "decision"], "id").remove(0);
    world.handoff(&["edit", &id, "Write in batches"]).ok();
    assert_eq!(tasks(&world)[0]["decisions"], json!(["Write in batches"]));
    edit_file(&world, "in batches", "in large batches");
    task(&world, "checkpoint");
    assert_eq!(found(&world, &["--type", "decision"], "text"), ["Write in large batches"]);
    let successor =
        remember(&world, "Stream through a pipe", &["--type", "decision", "--supersedes", &id]);
    assert_eq!(tasks(&world)[0]["decisions"], json!(["Stream through a pipe"]));
    world.handoff(&["forget", &successor]).ok();
    assert_lacks(&file_text(&world), &["pipe"]);
}

#[test]
fn what_is_remembered_already_is_not_saved_twice() {
    let world = with_task(World::new());
    let id = remember(&world, "I can't reach the VPN", &[]);
    task(&world, "update|--blocker|I can't reach the VPN");
    task(&world, "checkpoint");
    assert_eq!(blockers(&world, "id"), [id]);
    task(&world, "update|--unblock");
    assert_eq!(blockers(&world, "status"), ["resolved"]);
}

#[test]
fn two_machines_that_made_the_same_record_keep_one() {
    let here = blocked();
    let there = blocked();
    let remote = here.root.join("memories.git");
    here.git(&["init", "--bare", remote.to_str().unwrap()]);
    task(&here, "update|--unblock");
    for world in [&here, &there] {
        assert_lacks(&world.handoff(&["sync", remote.to_str().unwrap()]).ok(), &["both sides"]);
    }
    assert_eq!(
        (blockers(&there, "status"), &tasks(&there)[0]["blockers"]),
        (vec!["resolved".to_owned()], &json!([]))
    );
}

#[test]
fn another_branch_and_another_task_keep_their_blockers() {
    let world = with_task(World::new().in_git());
    commit(&world, "Keep the board");
    world.git(&["checkout", "-b", "feature"]);
    task(&world, "checkpoint|--blocker|CI is red");
    commit(&world, "Blocked");
    world.git(&["checkout", "main"]);
    task(&world, "checkpoint");
    world.git(&["checkout", "--force", "feature"]);
    task(&world, "new|Another|--blocker|CI is red");
    assert_has(&task(&world, "update|--unblock"), &["still holds for Export CSV"]);
    assert_eq!(tasks(&world)[0]["blockers"], json!(["CI is red"]));
}

#[test]
fn by_hand_a_blocker_comes_back_and_a_decision_is_corrected() {
    let world = blocked();
    task(&world, "update|--unblock");
    edit_file(&world, "Blocker: none", "Blocker: No access to the bucket");
    edit_file(&world, "row by row", "it all at once");
    task(&world, "checkpoint");
    assert_eq!(tasks(&world)[0]["blockers"], json!(["No access to the bucket"]));
    assert_eq!(
        [found(&world, &["row", "--type=decision"], "status"), found(&world, &["once"], "status")],
        [["archived"], ["active"]]
    );
}

#[test]
fn an_undo_in_a_prompt_reaches_the_task_at_once() {
    let world = blocked().with("CLAUDE_CODE_SESSION_ID", "rewording");
    let id = found(&world, &["--type", "decision"], "id").remove(0);
    let claude = Simulated::with_id(&world, "rewording");
    claude.say("Reword that decision.");
    world.handoff(&["edit", &id, "Write in batches"]).ok();
    assert_has(&file_text(&world), &["Write in batches"]);
    claude.say("undo");
    assert_has(&file_text(&world), &["Write row by row"]);
}

#[test]
fn an_undo_gives_the_task_its_blocker_back() {
    let world = blocked();
    let claude = Simulated::new(&world);
    claude.say("blocker resolved: we have the bucket now");
    assert_lacks(&file_text(&world), &["No access"]);
    claude.say("undo");
    assert_has(&file_text(&world), &["- Blocker: No access to the bucket\n"]);
    task(&world, "checkpoint");
    assert_eq!(blockers(&world, "status"), ["active"]);
    task(&world, "update|--unblock|bucket");
    assert_eq!(
        (blockers(&world, "status"), &tasks(&world)[0]["blockers"]),
        (vec!["resolved".to_owned()], &json!([]))
    );
}

#[test]
fn in_a_reftable_repository_too_another_branch_closes_no_blocker() {
    let world = World::new();
    // Git before 2.45 ignores this, and makes an ordinary repository.
    let world = with_task(world.with("GIT_DEFAULT_REF_FORMAT", "reftable").in_git());
    let commit =
        || [&["add", "--all"][..], &["commit", "--message", "Save"]].map(|words| world.git(words));
    commit();
    world.git(&["switch", "--create", "side"]);
    task(&world, "update|--blocker|No access to the bucket");
    commit();
    world.git(&["switch", "main"]);
    task(&world, "checkpoint");
    assert_eq!(blockers(&world, "status"), ["active"]);
}
