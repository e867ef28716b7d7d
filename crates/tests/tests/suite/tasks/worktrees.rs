//! `handoff board --all` shows the tasks of every worktree.

use handoff_tests::{assert_has, assert_lacks};

use super::*;
use crate::commands::dialogue;
use crate::memory::found;

#[test]
fn every_worktrees_tasks_are_shown_and_nothing_is_changed() {
    let mut world = World::new().in_git();
    assert_has(&world.handoff(&["board", "--all"]).ok(), &["No task is open in any worktree"]);
    let main = world.project.clone();
    for name in ["tax", "idle", "gone"] {
        world.git(&["worktree", "add", world.root.join(name).to_str().unwrap()]);
    }
    std::fs::remove_dir_all(world.root.join("gone")).unwrap();
    world.project = world.root.join("tax");
    task(&world, "new|按行计算税额|--next|Round each line|--blocker|No rates|--blocker|No sample");
    world.project = main;
    let world = with_task(world);
    world.handoff(&["resolve", &found(&world, &["sample"], "id")[0]]).ok();
    // A plain `board` would write this again.
    std::fs::remove_file(world.root.join("tax").join(BOARD)).unwrap();

    let everything = || {
        let files = files_below(&world.root).into_iter();
        Vec::from_iter(files.map(|file| (world.read(&file), file)))
    };
    let before = everything();
    let shown = dialogue(&world, &["board --all"]).replace(world.root.to_str().unwrap(), "{root}");
    assert_lacks(&shown, &["No sample"]);
    insta::with_settings!({ filters => varying() }, { insta::assert_snapshot!(shown) });
    let boards = world.handoff(&["board", "--all", "--json"]).json()["worktrees"].take();
    let branches = [0, 1, 2].map(|place| boards[place]["branch"].as_str().unwrap());
    assert_eq!(branches, ["main", "idle", "tax"]);
    assert_eq!(boards[2]["tasks"][0]["blockers"], serde_json::json!(["No rates"]));
    assert!(everything() == before);
}
