//! The folder that `install.sh --stage` writes: its size, and the programs in it.

use std::fs;
use std::path::Path;

use handoff_tests::simulated::Simulated;
use handoff_tests::{Ran, World, assert_has, files_below, plugin};
use serde_json::json;

const LARGEST_PLUGIN: u64 = 25_000_000;

/// The programs that released versions of `hooks.json` and of users' settings name, with their events.
const RELEASED_NAMES: [(&str, &str); 8] = [
    ("handoff-session-start", "SessionStart"),
    ("handoff-user-prompt-submit", "UserPromptSubmit"),
    ("handoff-post-tool-use", "PostToolUse"),
    ("handoff-pre-compact", "PreCompact"),
    ("handoff-subagent-stop", "SubagentStop"),
    ("handoff-post-compact", "PostCompact"),
    ("handoff-stop", "Stop"),
    ("handoff-statusline", "StatusLine"),
];

/// A hook that is given no input logs that under the name of the event that it serves.
#[track_caller]
fn assert_serves(world: &World, hook: &mut std::process::Command, event: &str) {
    _ = fs::remove_file(world.data().join("errors.log"));
    Ran::of(hook).ok();
    assert_has(&world.hook_errors(), &[&format!("\"{event}: the input is empty")]);
}

#[test]
fn it_is_small() {
    let size = |file: &Path| fs::metadata(file).unwrap().len();
    let total: u64 = files_below(plugin::staged()).iter().map(|file| size(file)).sum();
    assert!(total <= LARGEST_PLUGIN, "the staged plugin has {total} bytes");
}

#[test]
fn each_released_name_runs_its_own_event() {
    let world = World::new();
    for (name, event) in RELEASED_NAMES {
        assert_serves(&world, &mut world.command(plugin::staged().join("bin").join(name)), event);
    }
}

#[test]
fn each_entry_of_the_hooks_table_runs_its_own_event() {
    let world = World::new();
    let claude = Simulated::new(&world);
    for (_, event) in RELEASED_NAMES {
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
fn the_stand_in_passes_an_event_to_the_program_that_had_it_before() {
    let world = World::new();
    let fetched = world.data().join("fetched/bin");
    fs::create_dir_all(&fetched).unwrap();
    let program = plugin::staged().join("bin/handoff-hook");
    std::os::unix::fs::symlink(program, fetched.join("handoff-stop")).unwrap();
    let mut stand_in = world.command(plugin::repository().join("bin/handoff-hook"));
    assert_serves(&world, stand_in.arg("stop"), "Stop");
}
