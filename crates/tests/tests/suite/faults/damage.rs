//! Files, locks, clocks and transcripts that are not as they were left.

use std::fs::{self, File};

use handoff_tests::simulated::{Simulated, digest};
use handoff_tests::{World, assert_has, assert_lacks, files_below, long_session};
use serde_json::json;

use super::with_a_rule;
use crate::memory::{self, found, remember};
use crate::tasks::{task, with_task};

#[test]
fn any_stored_file_can_be_cut_short_anywhere() {
    let world = with_task(World::new());
    let claude = with_a_rule(&world);
    claude.compact("DECISION: Queue jobs in SQLite");
    remember(&world, "I prefer small commits", &[]);
    task(&world, "checkpoint|--done|1|--blocker|No data");
    let stored = || {
        [
            world.our_files(),
            files_below(&memory::root(&world)),
            files_below(&world.project.join(".working-memory")),
        ]
        .concat()
    };
    let whole: Vec<_> = stored()
        .into_iter()
        .chain([claude.transcript.clone()])
        .map(|file| (fs::read(&file).unwrap(), file))
        .collect();
    for (content, file) in
        whole.iter().filter(|(content, file)| !content.is_empty() && *file != claude.transcript)
    {
        for length in [0, 1, content.len() / 3, content.len() * 2 / 3, content.len() - 2] {
            stored().iter().for_each(|file| fs::remove_file(file).unwrap());
            whole.iter().for_each(|(content, file)| _ = world.write(file, content));
            world.write(file, &content[..length]);
            let name = file.to_str().unwrap();
            claude.say("Go on with the export.");
            let restored = claude.compact("Work went on.");
            assert_has(&restored, &["Queue jobs in SQLite", "#2 user: Go on with the export."]);
            assert_eq!(
                digest(&restored).matches("Never push to main.").count(),
                1,
                "{name} at {length}: {restored}"
            );
            // What was cut from a memory's or a task's own file is gone, and the rest must still be there.
            assert!(
                name.contains("preferences/")
                    || found(&world, &["small commits"], "text")[0] == "I prefer small commits",
                "{name} at {length}"
            );
            let board = world.handoff(&["board", "--json"]);
            assert!(
                name.contains("ongoing/")
                    || board.stdout.contains("Stream rows")
                    || board.stderr.contains("is not UTF-8"),
                "{name} at {length}: {board:?}"
            );
        }
    }
}

#[test]
fn a_lock_that_is_stale_or_held_for_ever_holds_no_hook() {
    let world = World::new();
    let claude = with_a_rule(&world);
    let locks = ["record.lock", "state.lock"]
        .map(|name| world.data().join("sessions").join(&claude.id).join(name));
    locks.iter().for_each(|lock| _ = world.write(lock, "99999"));
    assert_has(&claude.compact("Work went on."), &["Never push to main."]);
    assert_eq!(world.hook_errors(), "");
    let held: Vec<File> = locks
        .iter()
        .chain([&world.layer(3, &claude.id)])
        .map(|path| File::open(path).unwrap())
        .collect();
    held.iter().for_each(|file| file.lock().unwrap());
    claude.say("Always sign your commits.");
    assert_has(
        &claude.compact("More went on."),
        &["Never push to main.", "Always sign your commits."],
    );
    assert_has(&claude.layer(3), &["Always sign"]);
    assert_has(&world.hook_errors(), &["another process holds"]);
    drop(held);
    assert_eq!(digest(&claude.compact("Still more.")).matches("Always sign").count(), 1);
}

#[test]
fn a_deleted_project_is_not_brought_back_and_the_rules_are() {
    let world = World::new();
    let claude = with_a_rule(&world);
    fs::remove_dir_all(&world.project).unwrap();
    claude.bash("make", "ok");
    assert_has(&claude.compact("Work went on."), &["Never push to main."]);
    assert!(!world.project.exists());
    fs::create_dir(&world.project).unwrap();
    claude.compact("More went on.");
    assert_has(&claude.layer(2), &["Never push to main."]);
}

#[test]
fn a_clock_that_jumps_back_stops_no_save_and_no_restore() {
    let world = World::new();
    let claude = with_a_rule(&world);
    claude.compact("Work went on.");
    claude.tokens.set(190_000);
    assert_has(&claude.reply("Full."), &["the record is saved"]);
    // Every time that was stored now lies years ahead.
    let now = chrono::Utc::now().timestamp().to_string();
    for file in world.our_files().iter().filter(|file| file.to_str().unwrap().contains(".json")) {
        world.write(
            file,
            world.read(file).replace(&format!(":{}", &now[..6]), &format!(":2{}", &now[1..6])),
        );
    }
    claude.say("Always sign your commits.");
    assert_has(&claude.layer(1), &["Always sign"]);
    assert_has(&claude.compact("More went on."), &["Never push to main.", "Always sign"]);
    assert_eq!(world.hook_errors(), "");
}

#[test]
fn a_transcript_that_shrinks_or_is_replaced_loses_and_repeats_nothing() {
    let changes: [fn(&str, &str) -> String; 3] = [
        |_, new| new.to_owned(),
        |old, new| format!("{new}{old}"),
        // As long as before, and with a line's end at the same place.
        |old, new| format!("{new}{}\n", " ".repeat(old.len() - new.len() - 1)),
    ];
    for change in changes {
        let world = World::new();
        let claude = with_a_rule(&world);
        let new = json!({ "type": "user", "uuid": "other", "message": { "content": "Always sign your commits." } });
        world.write(
            &claude.transcript,
            change(&world.read(&claude.transcript), &format!("{new}\n")),
        );
        let restored = claude.compact("Work went on.");
        assert_eq!(
            ["Never push", "Always sign"].map(|rule| digest(&restored).matches(rule).count()),
            [1, 1],
            "{restored}"
        );
    }
}

#[test]
fn a_long_session_keeps_every_message_and_summary_once_even_if_its_layers_are_removed() {
    let world = World::new().with_layers_in_project();
    let claude = Simulated::new(&world);
    claude.append_user("Never push to main.");
    let (calls, compactions) = long_session::append(&claude, 32 << 20);
    assert_has(&claude.compact("Work went on."), &["Never push to main."]);
    assert_eq!(claude.layer(3).matches("\"id\":\"toolu_").count(), calls);
    fs::remove_dir_all(world.project.join(".claude")).unwrap();
    claude.compact("More went on.");
    let layer2 = claude.whole_layer2();
    assert_eq!(layer2.matches("### Summary ").count(), compactions + 2);
    assert_eq!(layer2.matches("\n> The totals of report").count(), calls / 24);
    assert_lacks(
        &world.read(world.data().join("sessions").join(&claude.id).join("record.json")),
        &["rounding of report 27 "],
    );
}
