//! The folder that `install.sh --stage` writes: its size, and the programs in it.

use std::fs;

use handoff_tests::simulated::Simulated;
use handoff_tests::{Ran, World, assert_has, plugin};
use serde_json::json;

const LARGEST_DOWNLOAD: usize = 12_000_000;

/// A hook that is given no input logs that under the name of the event that it serves.
#[track_caller]
fn assert_serves(world: &World, hook: &mut std::process::Command, event: &str) {
    _ = fs::remove_file(world.data().join("errors.log"));
    Ran::of(hook).ok();
    assert_has(&world.hook_errors(), &[&format!("\"{event}: the input is empty")]);
}

/// The one test of the release build. Leave it out with `--skip release_build` while you work.
#[test]
fn the_release_build_is_small_and_restores_a_rule() {
    let release = plugin::release_build();
    let world = World::new();
    let archive = world.command("tar").arg("-czf-").arg("-C").arg(&release).arg(".").output();
    let size = archive.unwrap().stdout.len();
    assert!((1..=LARGEST_DOWNLOAD).contains(&size), "the archive has {size} bytes");

    let demo = Ran::of(world.command(release.join("bin/handoff")).arg("demo")).ok();
    assert_has(&demo, &["[AUTO-HANDOFF restore]", "Never push to main."]);
    let mut hook = world.command(release.join("bin/handoff-hook"));
    assert_serves(&world, hook.arg("stop"), "Stop");
}

#[test]
fn each_entry_of_the_hooks_table_runs_its_own_event() {
    let world = World::new();
    let claude = Simulated::new(&world);
    let events = "SessionStart UserPromptSubmit PreToolUse PostToolUse PreCompact SubagentStart \
        SubagentStop PostCompact Stop StatusLine";
    for event in events.split_whitespace() {
        assert_serves(&world, &mut claude.hook(event), event);
    }
    assert_serves(&world, &mut claude.hook("PostToolUseFailure"), "PostToolUse");
    assert_serves(&world, &mut claude.hook("StopFailure"), "Stop");
    assert_serves(&world, &mut claude.hook("SessionEnd"), "Stop");
}

#[test]
fn no_shell_is_on_the_path_of_a_tool_call_or_the_status_line() {
    for name in ["handoff-hook", "handoff-statusline"] {
        let program = fs::read(plugin::staged().join("bin").join(name)).unwrap();
        assert!(!program.starts_with(b"#!"), "{name} is a script");
    }
}

#[test]
fn an_unknown_event_is_logged_and_blocks_nothing() {
    let world = World::new();
    let payload = Simulated::new(&world).payload("Future", json!({})).to_string();
    let mut hook = world.command(plugin::staged().join("bin/handoff-hook"));
    assert_eq!(Ran::with_input(hook.arg("future"), payload.as_bytes()).ok(), "");
    assert_has(&world.hook_errors(), &["future", "is not an event"]);
}

#[test]
fn the_smoke_test_of_other_systems_passes_on_this_one() {
    let world = World::new();
    let script = plugin::repository().join("scripts/smoke.sh");
    assert_has(&Ran::of(world.command(script).arg(plugin::staged())).ok(), &["All passed."]);
}
