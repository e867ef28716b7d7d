//! The folder that `install.sh --stage` writes: its size, and the programs in it.

use std::fs;
use std::path::Path;

use handoff_tests::simulated::Simulated;
use handoff_tests::{Ran, World, assert_has, files_below, plugin};
use serde_json::json;

const LARGEST_PLUGIN: u64 = 25_000_000;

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
    let size = |file: &Path| fs::metadata(file).unwrap().len();
    let total: u64 = files_below(&release).iter().map(|file| size(file)).sum();
    assert!(total <= LARGEST_PLUGIN, "the staged plugin has {total} bytes");

    let world = World::new();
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

/// After an update from git, the programs of the version before serve until the new ones are there.
#[cfg(unix)]
#[test]
fn the_stand_in_passes_an_event_to_the_program_that_was_fetched() {
    let world = World::new();
    let fetched = world.data().join("fetched/bin");
    fs::create_dir_all(&fetched).unwrap();
    let program = plugin::staged().join("bin/handoff-hook");
    std::os::unix::fs::symlink(program, fetched.join("handoff-hook")).unwrap();
    let mut stand_in = world.command(plugin::repository().join("bin/handoff-hook"));
    assert_serves(&world, stand_in.arg("stop"), "Stop");
}
