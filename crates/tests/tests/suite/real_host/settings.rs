use std::fs;

use handoff_tests::api::text;
use handoff_tests::host::{Headless, Terminal, isolated};
use handoff_tests::{World, assert_has, plugin};
use serde_json::{Value, json};

use super::world;
use crate::memory::remember;

fn window(tokens: u64) -> Value {
    json!({ "autoCompactWindow": tokens })
}

/// Both `/autocompact` and `status` must give `thousands`. Returns where `status` says it compacts.
fn assert_window(world: &World, flags: &[&str], thousands: u64) -> Value {
    let mut claude = Headless::start(world, flags);
    claude.ask("Hello.");
    let stated = claude.command("/autocompact");
    assert!(stated.contains(&format!("{thousands}k tokens")), "{stated}");
    let session = world.handoff(&["status", "--json"]).json()["session"].take();
    assert_eq!(session["window"], thousands * 1_000);
    session["compacts_at"].clone()
}

#[test]
fn the_window_is_the_one_that_claude_code_states() {
    isolated(|| {
        let of_model = |window| json!({ "modelSettings": { "claude-opus-5-6": window } });
        let (local, shared) = (".claude/settings.local.json", "api/.claude/settings.json");
        for (file, settings, users, flags, thousands) in [
            (local, window(150_000), window(300_000), &[][..], 150),
            (shared, window(50_000), window(300_000), &[], 300),
            (shared, window(150_000), of_model(window(300_000)), &[], 150),
            (local, of_model(json!({ "autoCompactWindow": "auto" })), window(300_000), &[], 400),
            (shared, window(150_000), window(300_000), &["--setting-sources", "user"], 300),
        ] {
            let mut world = world();
            world.write(file, settings.to_string());
            world.write(world.config.join("settings.json"), users.to_string());
            world.project.push("api");
            fs::create_dir_all(&world.project).unwrap();
            assert_window(&world, flags, thousands);
        }
        assert_window(&world().with("CLAUDE_CODE_AUTO_COMPACT_WINDOW", "50000"), &[], 100);
        let off =
            world().with("DISABLE_COMPACT", "1").with("CLAUDE_CODE_MAX_CONTEXT_TOKENS", "300000");
        assert_eq!(assert_window(&off, &[], 300), 300_000);
    });
}

#[test]
fn the_last_managed_file_wins() {
    isolated(|| {
        let world = world();
        for (name, tokens) in [
            ("managed-settings.json", 120_000),
            ("managed-settings.d/10-first.json", 130_000),
            ("managed-settings.d/20-last.json", 140_000),
        ] {
            world.write_managed(name, &window(tokens).to_string());
        }
        world.write(".claude/settings.local.json", window(150_000).to_string());
        assert_window(&world, &[], 140);
    });
}

#[test]
fn a_memory_is_promoted_to_where_claude_code_reads() {
    isolated(|| {
        let mut of_bare = world();
        of_bare.git(&["clone", "--bare", ".", "../bare.git"]);
        of_bare.git(&["-C", "../bare.git", "worktree", "add", "../tree"]);
        of_bare.project = of_bare.root.join("tree");
        for world in [of_bare, world().with("CLAUDE_CODE_PROJECT_DIR_NAME", "work_1")] {
            let id = remember(&world, "We queue jobs in SQLite", &[]);
            world.handoff(&["promote", &id]).ok();
            assert_has(
                &Headless::bare(&world, &[]).ask("Hello.").text(),
                &["We queue jobs in SQLite"],
            );
        }
    });
}

#[test]
fn a_slow_status_line_of_the_users_is_shown_with_ours() {
    isolated(|| {
        let world = world();
        let theirs = json!({ "statusLine": { "type": "command", "command": "sleep 2.5; echo slow-$((6*7))" } });
        world.write(world.config.join("settings.json"), theirs.to_string());
        world.handoff(&["setup"]).ok();
        let terminal =
            Terminal::start(&world, &["--plugin-dir", plugin::staged().to_str().unwrap()]);
        terminal.send("Hello.", [text("Greetings.")]);
        assert_has(&terminal.wait_for("slow-42"), &["%/70%"]);
    });
}
