//! These tests run the board's commands from a task's start to its archive, with their checks.

use std::process::Stdio;

use handoff_tests::{Ran, World, assert_has, assert_lacks, plugin};

use super::*;

#[test]
fn a_task_from_new_to_archive_in_both_languages() {
    for language in ["en", "zh"] {
        let world = World::new().in_git();
        world.handoff(&["config", "language", language]).ok();
        let mut shown =
            task(&world, "new|导出 CSV|--step|定列名|--step|流式写入|--next|`write_rows()`");
        shown += &task(
            &world,
            "checkpoint|--done|1|--start|2|--decision|逐行写入|--blocker|没有测试数据|--insight|先量再改",
        );
        shown += &[world.read(BOARD), file_text(&world), world.read(".working-memory/.checkpoint")]
            .concat();
        shown += &[world.handoff(&["board"]).ok(), world.handoff(&["resume"]).ok()].concat();
        shown += &[
            task(&world, "update|--unblock|--phase|review"),
            task(&world, "archive"),
            world.read(BOARD),
        ]
        .concat();
        insta::with_settings!({ filters => varying() }, { insta::assert_snapshot!(format!("life_{language}"), shown) });
    }
}

#[test]
fn nothing_is_created_until_there_is_a_task_or_while_it_is_off() {
    let world = World::new();
    assert_has(&world.handoff(&["board"]).ok(), &["No task is open"]);
    assert_has(&world.handoff(&["plans"]).ok(), &["There is no plan"]);
    assert_has(&world.handoff(&["task", "checkpoint"]).failed(), &["handoff task new"]);
    assert_has(
        &world.handoff(&["task", "new", "A", "--done", "1"]).failed(),
        &["no checkpoint \"1\""],
    );
    world.handoff(&["resume"]).failed();
    world.handoff(&["config", "off"]).ok();
    world.handoff(&["task", "new", "A"]).failed();
    assert_eq!(std::fs::read_dir(&world.project).unwrap().count(), 0);
}

#[test]
fn text_stays_text_and_secrets_stay_out() {
    let world = World::new();
    let title = "../a | b <img src=x> [c](d) $(e)";
    world
        .handoff(&[
            "task",
            "new",
            title,
            "--next",
            "one |\n## two",
            "--goal",
            "use ghp_0123456789abcdefghijklmnopqrstuvwxyzAB",
        ])
        .ok();
    let [task] = &tasks(&world)[..] else { panic!() };
    assert_eq!((&task["title"], &task["next"]), (&title.into(), &"one | ## two".into()));
    assert_has(&world.read(BOARD), &[r"../a \| b \<img src=x> \[c\](d)"]);
    assert_lacks(&file_text(&world), &["ghp_0123"]);
}

#[test]
fn the_board_is_repaired_without_asking() {
    let world = with_task(World::new());
    let lost = files(&world, ".md").remove(0);
    let text = world.read(&lost);
    std::fs::remove_file(&lost).unwrap();
    world.write(".working-memory/ongoing/by-hand.md", "# Login page\n\n- Next action: draw it\n");
    assert_has(
        &world.handoff(&["board"]).ok(),
        &["Added .working-memory/ongoing/by-hand.md", "marked to rebuild"],
    );
    assert_has(&world.read(BOARD), &["⚠️ to rebuild", "| draw it |"]);
    world.write(&lost, text.replace("Next action: none", "Next action: edited by hand"));
    world.handoff(&["board"]).ok();
    assert_lacks(&world.read(BOARD), &["to rebuild"]);
    assert_has(&world.read(BOARD), &["| edited by hand |"]);
}

/// The file says that nothing is done and is from 2020; the checkpoint has CP-1.
fn with_disagreement() -> World {
    let world = with_task(World::new());
    let old = file_text(&world);
    task(&world, "checkpoint|--done|1");
    world.write(
        &files(&world, ".md")[0],
        old.split("*Updated").next().unwrap().to_owned() + "*Updated: 2020-01-05 09:00*\n",
    );
    world
}

#[test]
fn a_disagreement_stops_the_command_with_the_choices_as_flags() {
    for (side, mark, backups) in [("file", "not_started", 0), ("checkpoint", "done", 1)] {
        let world = with_disagreement();
        let before = file_text(&world);
        for command in [&["task", "checkpoint", "--next", "x"][..], &["resume"]] {
            assert_has(
                &world.handoff(command).failed(),
                &["--use file", "--use checkpoint", "--use manual"],
            );
        }
        assert_has(
            &world.handoff(&["task", "update", "--use", "manual"]).failed(),
            &["nothing was changed"],
        );
        assert_eq!(file_text(&world), before);
        task(&world, &format!("checkpoint|--use|{side}"));
        assert_eq!((marks(&tasks(&world)[0])[0], files(&world, ".bak").len()), (mark, backups));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_terminal_asks() {
    let world = with_disagreement();
    let mut script = world.command("script");
    script.env("HANDOFF", plugin::staged().join("bin/handoff")).args([
        "-qec",
        "\"$HANDOFF\" task checkpoint",
        "/dev/null",
    ]);
    assert_has(
        &Ran::with_input(&mut script, b"7\n2\n").ok(),
        &["2. The checkpoint is newer", "Saved Export CSV"],
    );
    assert_eq!(marks(&tasks(&world)[0])[0], "done");
}

#[test]
fn commits_of_code_are_drift_and_those_of_the_board_are_not() {
    let world = with_task(World::new().in_git());
    commit(&world, "Keep the board");
    assert_lacks(&world.handoff(&["resume"]).ok(), &["baseline"]);
    world.write("export.py", "pass");
    commit(&world, "Begin the export");
    for command in ["update", "checkpoint"] {
        assert_has(&task(&world, command), &["left the checkpoint's baseline", "Begin the export"]);
    }
    assert_lacks(&task(&world, "checkpoint"), &["baseline"]);
}

#[test]
fn commands_mean_the_task_that_was_saved_or_resumed_last() {
    let world = with_task(World::new());
    task(&world, "new|Export PDF");
    assert_has(&task(&world, "update|--next|a"), &["Updated Export PDF"]);
    assert_has(&world.handoff(&["task", "update", "export"]).failed(), &["Which task", "--task"]);
    assert_has(&world.handoff(&["resume", "csv"]).ok(), &["Resumed Export CSV"]);
    assert_has(&task(&world, "update|--status|cancelled"), &["Export CSV | done ❌", "archive/"]);
    assert_eq!(tasks(&world).len(), 1);
}

#[test]
fn commands_that_race_lose_nothing() {
    let world = with_task(World::new());
    let start = |number: usize| {
        let mut command = world.command(plugin::staged().join("bin/handoff"));
        let step = format!("Step {number}");
        let decision = format!("Use tool{number}");
        command
            .args(["task", "checkpoint", "--step", &step, "--decision", &decision])
            .stdout(Stdio::piped())
            .spawn()
            .unwrap()
    };
    for child in (0..12).map(start).collect::<Vec<_>>() {
        Ran::from(child.wait_with_output().unwrap()).ok();
    }
    let task = &tasks(&world)[0];
    assert_eq!((marks(task).len(), task["decisions"].as_array().unwrap().len()), (15, 12));
}

#[test]
fn a_row_that_is_edited_a_file_that_is_renamed_and_a_task_that_is_reopened() {
    let world = with_task(World::new());
    world.write(BOARD, world.read(BOARD).replace("| Fix the columns |", "| Ask design |"));
    assert_has(&task(&world, "checkpoint"), &["Next: Ask design"]);
    std::fs::rename(
        &files(&world, ".md")[0],
        world.project.join(".working-memory/ongoing/renamed.md"),
    )
    .unwrap();
    task(&world, "archive");
    assert_has(&task(&world, "update|csv|--status|doing"), &["Updated Export CSV | planning 🔄"]);
    assert_eq!(world.read(BOARD).matches("renamed.md").count(), 1);
}
