//! Two branches both work on the board, and git merges them.

use handoff_tests::simulated::Simulated;
use handoff_tests::{Ran, World, assert_has, assert_lacks};
use serde_json::json;

use super::*;

const CHECKPOINT: &str = ".working-memory/.checkpoint";
const WAYS: [&str; 2] = ["merge", "rebase"];

/// Runs `theirs` on the branch `side` and `ours` on `main`, with a commit after each command.
fn diverge(world: &World, ours: &[&str], theirs: &[&str]) {
    commit(world, "Common");
    world.git(&["branch", "side"]);
    for (branch, commands) in [("side", theirs), ("main", ours)] {
        world.git(&["switch", branch]);
        for command in commands {
            task(world, command);
            commit(world, command);
        }
    }
}

/// Git must leave nothing to the user.
#[track_caller]
fn join(world: &World, way: &str) {
    world.git(&[way, "side"]);
    assert_eq!(world.git(&["status", "--short"]), "");
    serde_json::from_str::<Value>(&world.read(CHECKPOINT)).unwrap();
}

fn titles(world: &World) -> Vec<String> {
    let mut titles: Vec<_> =
        tasks(world).iter().map(|task| task["title"].as_str().unwrap().to_owned()).collect();
    titles.sort();
    titles
}

#[track_caller]
fn assert_settled(world: &World) {
    assert_lacks(&world.handoff(&["board"]).ok(), &["⚠️"]);
    assert_eq!(world.read(CHECKPOINT).matches("active_tasks").count(), 1);
}

#[test]
fn tasks_made_in_two_worktrees_are_both_there_after_a_merge() {
    let mut world = World::new().in_git();
    let main = world.project.clone();
    let other = world.root.join("other");
    world.git(&["worktree", "add", "-b", "side", other.to_str().unwrap()]);
    for (folder, title) in [(other, "Login page"), (main, "Export CSV")] {
        world.project = folder;
        task(&world, &format!("new|{title}|--next|Begin {title}"));
        commit(&world, title);
    }
    let settings = world.read(".git/config");
    join(&world, "merge");
    assert_eq!(titles(&world), ["Export CSV", "Login page"]);
    assert_has(&task(&world, "update|--step|Rows"), &["Updated Export CSV"]);
    assert_settled(&world);
    assert_eq!(
        (world.read(".git/config"), world.read(".gitattributes")),
        (settings, String::new())
    );
}

#[test]
fn a_row_that_one_side_changed_beside_a_new_one_is_there_once() {
    for way in WAYS {
        for is_swapped in [false, true] {
            let world = with_task(World::new().in_git());
            let mut sides = ["update|--status|paused|--next|Wait", "new|Login page"];
            sides.rotate_left(usize::from(is_swapped));
            diverge(&world, &sides[..1], &sides[1..]);
            join(&world, way);
            assert_eq!(titles(&world), ["Export CSV", "Login page"]);
            let export =
                tasks(&world).into_iter().find(|task| task["title"] == "Export CSV").unwrap();
            assert_eq!([&export["status"], &export["next"]], ["paused", "Wait"], "{way}");
            assert_settled(&world);
        }
    }
}

#[test]
fn both_sides_of_one_task_are_joined() {
    for way in WAYS {
        let world = with_task(World::new().in_git());
        diverge(
            &world,
            &["checkpoint|--done|1|--step|Time it|--decision|Use tabs|--next|Write rows()"],
            &["checkpoint|--done|2|--step|Write the docs|--blocker|No data|--status|paused"],
        );
        // The footers differ in their time as well.
        edit_file(&world, "*Updated: 20", "*Updated: 19");
        world.git(&["commit", "--all", "--amend", "--no-edit"]);
        join(&world, way);
        assert_has(&Simulated::new(&world).start("startup"), &["done: 2 of 5", "Write rows()"]);
        let [joined] = &tasks(&world)[..] else { panic!("{}", world.read(BOARD)) };
        assert_eq!(marks(joined), ["done", "done", "not_started", "not_started", "not_started"]);
        assert_eq!(
            [&joined["decisions"], &joined["blockers"], &joined["next"]],
            [&json!(["Use tabs"]), &json!(["No data"]), &json!("Write rows()")]
        );
        assert_settled(&world);
        let text = file_text(&world);
        for part in ["| 4 |", "| 5 |", "## Current context", "Next action", "\n---\n", "Updated"] {
            assert_eq!(text.matches(part).count(), 1, "{text}");
        }
    }
}

#[test]
fn a_next_action_that_gives_way_is_kept_and_an_ended_blocker_stays_ended() {
    let world = with_task(World::new().in_git());
    task(&world, "update|--blocker|No data|--next|Old");
    diverge(&world, &["update|--next|Ours"], &["update|--unblock|--next|Theirs"]);
    // A teammate's machine has no record of the blocker.
    let teammate = World::new();
    teammate.git(&["clone", world.project.to_str().unwrap(), "."]);
    teammate.git(&["merge", "origin/side"]);
    assert_has(&teammate.handoff(&["board"]).ok(), &["The later stands", ".bak has both"]);
    assert_has(&teammate.read(&files(&teammate, ".bak")[0]), &["Ours", "Theirs"]);
    assert_eq!(file_text(&teammate).matches("Next action").count(), 1);
    assert_eq!(tasks(&teammate)[0]["blockers"], json!([]));
}

#[test]
fn a_task_that_one_side_finished_keeps_what_the_other_added() {
    for way in WAYS {
        let world = with_task(World::new().in_git());
        let theirs = ["update|--decision|Use tabs|--next|Go on", "new|Login page"];
        diverge(&world, &["archive|--cancelled"], &theirs);
        join(&world, way);
        assert_has(&world.handoff(&["board"]).ok(), &["Recently archived: Export CSV ❌\n"]);
        assert_eq!(titles(&world), ["Login page"]);
        assert_settled(&world);
        task(&world, "update|csv|--status|doing");
        assert_has(&world.handoff(&["resume"]).ok(), &["Use tabs", "Next: Go on"]);
    }
}

#[test]
fn a_task_that_both_sides_archived_has_one_row_and_the_words_of_both() {
    let world = with_task(World::new().in_git());
    diverge(&world, &["update|--next|Ours", "archive"], &["update|--decision|Theirs", "archive"]);
    join(&world, "merge");
    world.handoff(&["board"]).ok();
    assert_settled(&world);
    assert_eq!(world.read(BOARD).matches("[Export CSV]").count(), 1);
    task(&world, "update|csv|--status|doing");
    assert_has(&world.handoff(&["resume"]).ok(), &["Next: Ours", "Decision: Theirs"]);
}

#[test]
fn the_same_title_and_notes_on_both_sides() {
    let world = World::new().in_git();
    diverge(
        &world,
        &["new|Export|--step|Columns|--analysis|Rows are wide|--insight|Measure first"],
        &["new|Export|--step|Rows|--analysis|Disks are slow|--insight|Stream it"],
    );
    join(&world, "merge");
    let board = world.handoff(&["board", "--json"]).json();
    let counts =
        ["tasks", "analysis", "insights"].map(|list| board[list].as_array().unwrap().len());
    assert_eq!((counts, marks(&board["tasks"][0]).len()), ([1, 2, 2], 2), "{}", world.read(BOARD));
    assert_eq!(world.read(BOARD).matches("## Aha").count(), 1);
}

#[test]
fn conflict_marks_are_settled_where_git_was_not_told_to_keep_both_sides() {
    for style in ["merge", "diff3"] {
        let world = with_task(World::new().in_git());
        world.write(".git/info/attributes", "* !merge\n");
        world.git(&["config", "merge.conflictStyle", style]);
        diverge(
            &world,
            &["update|--done|1|--decision|Use tabs", "new|Login page"],
            &["update|--done|2|--decision|Quote cells", "new|Search"],
        );
        Ran::of(world.command("git").args(["merge", "side"])).failed();
        assert_has(&world.handoff(&["board"]).ok(), &["`git add .working-memory`"]);
        assert_eq!(titles(&world), ["Export CSV", "Login page", "Search"]);
        assert_eq!(tasks(&world)[0]["decisions"], json!(["Use tabs", "Quote cells"]));
        assert_eq!(marks(&tasks(&world)[0]), ["done", "done", "not_started"]);
        commit(&world, "Merge");
        assert_lacks(&world.git(&["grep", "-h", ""]), &["<<<<<<<", "=======", "|||||||"]);
        assert_settled(&world);
    }
}

#[test]
fn marks_in_an_archived_task_alone_are_settled_too() {
    let world = with_task(World::new());
    task(&world, "archive");
    let path = files_below(&world.project.join(".working-memory/archive")).remove(0);
    let text = world.read(&path);
    let footer = text.lines().last().unwrap();
    let conflict =
        format!("<<<<<<< HEAD\n{footer}\n=======\n*Updated: 2020-01-05 09:00*\n>>>>>>> side");
    world.write(&path, text.replace(footer, &conflict));
    assert_has(&world.handoff(&["board"]).ok(), &["`git add .working-memory`"]);
    assert_eq!(world.read(&path), text);
}

#[test]
fn without_a_merge_doubled_lines_are_the_users_and_so_are_rules_about_merging() {
    let world = with_task(World::new().in_git());
    edit_file(&world, "Next action: none", "Next action: One\n- Next action: Two");
    world.write(".working-memory/.gitattributes", "* merge=text\n");
    task(&world, "checkpoint");
    assert_has(&file_text(&world), &["One\n- Next action: Two"]);
    assert_eq!(world.read(".working-memory/.gitattributes"), "* merge=text\n");
}
