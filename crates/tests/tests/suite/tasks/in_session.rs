//! A session is told its active task, and goes on without a board that cannot be read.

use handoff_tests::simulated::Simulated;
use handoff_tests::{World, assert_has, assert_lacks, section};

use super::*;

#[test]
fn the_active_task_is_in_layer_1_and_the_brief_until_it_is_archived() {
    let world = World::new();
    task(&world, "new|Login page");
    let world = with_task(world);
    task(&world, "update|--done|1|--next|Write `rows()`");
    let claude = Simulated::new(&world);
    claude.say("Go on with the export.");
    let wanted = [
        "\"Export CSV\", checkpoints done: 1 of 3",
        "next action: \"Write `rows()`\"",
        "\"Login page\"",
    ];
    for text in [
        claude.compact("Work went on."),
        claude.layer(1),
        Simulated::with_id(&world, "another").start("startup"),
    ] {
        assert_has(&text, &wanted);
    }
    task(&world, "archive");
    assert_lacks(&claude.compact("Work went on again."), &["Export CSV"]);
}

#[test]
fn a_board_that_cannot_be_read_stops_neither_a_restore_nor_a_resume() {
    let world = World::new();
    world.write(BOARD, b"\xff\xfe");
    let claude = Simulated::new(&world);
    claude.say("Never push to main.");
    assert_has(&claude.compact("Work went on."), &["Never push to main."]);
    assert_has(&world.handoff(&["resume"]).ok(), &["Never push to main.", "board.md is not UTF-8"]);
}

#[test]
fn resume_says_when_the_last_session_went_on_after_the_checkpoint() {
    let world = with_task(World::new());
    let claude = Simulated::new(&world);
    claude.say("Now escape the quotes.");
    assert_eq!(world.handoff(&["resume", "--json"]).json()["next_step"], "Fix the columns");
    claude.edit("quote.py");
    let later = std::time::SystemTime::now() + std::time::Duration::from_secs(90);
    std::fs::File::create(world.project.join("quote.py")).unwrap().set_modified(later).unwrap();
    let text = world.handoff(&["resume"]).ok();
    assert_has(
        section(&text, "Where they disagree"),
        &["went on after the task was saved", "quote.py"],
    );
    assert_has(
        section(&text, "Next step"),
        &["escape the quotes", "By the board or the plan: Fix the columns"],
    );
}

#[test]
fn hooks_give_no_task_that_the_user_denied() {
    for is_denied in [false, true] {
        let world = World::new();
        world.handoff(&["task", "new", "Raise for Ada", "--goal", "Pay the raise"]).ok();
        if is_denied {
            let settings = r#"{"permissions": {"deny": ["Read(./.working-memory/**)"]}}"#;
            world.write(world.config.join("settings.json"), settings);
        }
        let claude = Simulated::new(&world);
        let start = claude.start("startup");
        claude.say("Never push to main.");
        let restored = claude.compact("Work went on.");
        assert_has(&restored, &["Never push to main."]);
        for given in [start, restored, claude.layer(1)] {
            assert_eq!(given.contains("Raise for Ada"), !is_denied, "{given}");
        }
        assert_eq!(world.hook_errors(), "");
    }
}
