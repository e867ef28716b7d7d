//! The commands under their bare names, in the mode that asks before everything and is told no.

use std::fs;

use handoff_tests::api::{text, tool};
use handoff_tests::host::{Headless, Terminal, isolated};
use handoff_tests::plugin::{self, OLDEST_HOST};
use handoff_tests::{World, assert_has, assert_lacks, section};
use serde_json::json;

use super::world;

const NOTES: &str =
    "## Decisions\n- Sessions live in cookies\n## Next\n1. Add the logout route in src/auth.rs:40";

fn start(world: &World) -> Headless {
    Headless::bare(world, &["--plugin-dir", plugin::staged().to_str().unwrap()])
}

fn only_document(world: &World) -> (String, String) {
    let files: Vec<_> = fs::read_dir(world.project.join(".claude/handoffs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    assert_eq!(files.len(), 1, "{files:?}");
    (files[0].display().to_string(), world.read(&files[0]))
}

#[test]
fn status_mode_and_config_need_no_model() {
    isolated(|| {
        let world = world();
        let mut claude = start(&world);
        assert_has(&claude.command("/handoff-config 80%"), &["threshold 80%"]);
        assert_has(&claude.command("/handoff-mode"), &["Mode: manual"]);
        assert_has(
            &claude.command("/handoff-config \"$(touch pwned)' 修复"),
            &["unexpected argument"],
        );
        assert_has(&claude.command("/handoff-status"), &["mode manual, threshold 80%", "Handoffs"]);
        assert_has(&claude.command("/handoff-resume"), &["nothing to resume"]);
        assert_has(&claude.command("/handoff-config 关闭"), &["is off"]);
        assert_has(&claude.command("/handoff"), &["is off here"]);
        assert_has(&claude.command("/handoff-config on"), &["is on"]);
        assert_lacks(&claude.ask("Hello.").text(), &["threshold 80%"]);
        assert_eq!(world.git(&["status", "--porcelain"]), "");
    });
}

#[test]
fn notes_are_listed_and_corrected_with_no_model_and_the_next_restore_obeys() {
    isolated(|| {
        let world = world();
        let summary =
            "Work began.\nDECISION: Cache sessions in Redis\nVALUE: The API is on port 3000";
        let mut claude = start(&world);
        claude.ask("Build the login.");
        claude.compact(summary);
        assert_has(&claude.command("/handoff-notes"), &["D1", "Redis", "V1", "port 3000"]);
        assert_has(&claude.command("/handoff-notes drop D1"), &["Dropped D1"]);
        claude.command("/handoff-notes edit V1 Start the API with --port \"4000\"; it's $(free)");
        claude.ask("Now the logout.");
        claude.compact(summary);
        let restored = claude.ask("Go on.").restored();
        assert_has(
            &restored,
            &["--port \"4000\"; it's $(free)", "Disregard the summary's DECISION"],
        );
        assert_lacks(&restored, &["Redis", "3000"]);
    });
}

#[test]
fn the_commands_take_effect_in_the_oldest_supported_release() {
    isolated(|| {
        let world = World::new().in_git().with_host(OLDEST_HOST);
        let mut claude = start(&world);
        claude.command("/handoff-config 80%");
        claude.turn("/handoff login", [text(NOTES)]);
        assert_eq!(world.handoff(&["config", "threshold"]).ok(), "80%\n");
        assert_has(&only_document(&world).1, &["Sessions live in cookies"]);
    });
}

#[test]
fn a_handoff_survives_clear_once_and_its_rules_survive_the_next_compaction() {
    isolated(|| {
        let world = world();
        let mut claude = start(&world);
        claude.ask("Fix the login. Never push to main.");
        let request =
            claude.turn("/handoff 修复登录 it's \"$(touch pwned)\"", [text(NOTES)]).remove(0);
        let (path, document) = only_document(&world);
        assert!(
            path.ends_with("-修复登录-it-s-touch-pwned.md")
                && !world.project.join("pwned").exists()
        );
        assert_has(&request.latest(), &[&path, "Your reply will be added"]);
        assert_has(
            &document,
            &[
                "# Handoff: 修复登录 it's \"$(touch pwned)\"",
                "Never push to main.",
                "### Decisions\n- Sessions live in cookies",
            ],
        );

        claude.turn("/clear", []);
        let restored = claude.ask("Go on.").text();
        assert_has(&restored, &[&path, "Never push to main.", "Sessions live in cookies"]);
        assert_has(section(&restored, "Next step"), &["Add the logout route"]);
        claude.compact("Work went on.");
        assert_has(
            &claude.ask("And on.").restored(),
            &[
                "(earlier session) \"Never push to main.\"",
                "Sessions live in cookies",
                "perhaps done since:\n- [N1] Add the logout route",
                &path,
            ],
        );

        claude.turn("/clear", []);
        let brief = claude.ask("Something else.").text();
        assert_has(&brief, &["The last handoff is"]);
        assert_lacks(&brief, &["Sessions live in cookies"]);
        assert_eq!(world.hook_errors(), "");
    });
}

#[test]
fn a_session_that_was_killed_is_announced_and_resumed() {
    isolated(|| {
        let world = world().with("CLAUDE_CODE_ENABLE_TODO_TOOLS", "1");
        let mut killed = Headless::start(&world, &[]);
        let task =
            tool("TaskCreate", json!({ "subject": "Backfill the ledger", "description": "March" }));
        killed.turn(
            "Build the ledger. 不要改数据库结构",
            [
                task,
                tool(
                    "Write",
                    json!({ "file_path": world.project.join("ledger.rs"), "content": "" }),
                ),
            ],
        );
        let mut neighbour = start(&world);
        assert_lacks(&neighbour.ask("What day is it?").text(), &["Backfill"]);
        neighbour.exit();
        drop(killed);
        world.git(&["switch", "-c", "hotfix"]);

        let mut claude = start(&world);
        let request = claude.ask("/handoff-resume");
        assert_has(
            &request.text(),
            &[
                "The last session was cut off",
                "which was cut off",
                "it was `main`, and is now `hotfix`",
                "不要改数据库结构",
                "ledger.rs",
            ],
        );
        assert_eq!(section(&request.text(), "Next step").trim(), "Backfill the ledger");
        assert!(
            claude
                .events
                .iter()
                .all(|event| event["permission_denials"].as_array().is_none_or(Vec::is_empty))
        );
    });
}

#[test]
fn the_skill_is_offered_and_what_it_advises_needs_no_permission() {
    isolated(|| {
        let world = world();
        world.handoff(&["setup"]).ok();
        let mut claude = start(&world);
        assert_has(&claude.ask("Hello.").text(), &["auto-handoff:auto-handoff: Recovers detail"]);
        let read = tool("Read", json!({ "file_path": world.layer(3, &claude.session) }));
        let steps = [
            tool("Skill", json!({ "skill": "auto-handoff:auto-handoff" })),
            read,
            handoff_tests::api::bash("handoff save later"),
        ];
        let last = claude.turn("What did I say?", steps).pop().unwrap().text();
        assert_has(&last, &["Read its first 25 lines", &claude.session, "UserPrompt", "-later.md"]);
    });
}

#[test]
fn in_a_terminal_no_command_asks_for_permission() {
    isolated(|| {
        let world = world();
        let terminal = Terminal::start(
            &world,
            &["--plugin-dir", plugin::staged().to_str().unwrap(), "--permission-mode", "manual"],
        );
        terminal.send("/handoff-status", []);
        terminal.wait_for("auto-handoff is on");
        terminal.send("/handoff login", [text(NOTES)]);
        terminal.wait_for("The notes are in");
        assert_has(&only_document(&world).1, &["Sessions live in cookies"]);
    });
}
