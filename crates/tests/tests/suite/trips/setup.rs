//! These tests cover `handoff setup codex`, and what `doctor` and `uninstall` make of it.

use std::path::PathBuf;

use handoff_tests::{Ran, World, assert_has, files_below, plugin};
use serde_json::{Value, json};

const THEIRS: &str = "\u{feff}{\r\n\t\"note\": 1,\r\n\t\"hooks\": {\r\n\t\t\"Stop\": [{ \"hooks\": [{ \"type\": \"command\", \"command\": \"beep\" }] }]\r\n\t}\r\n}";

fn hooks_file(world: &World) -> PathBuf {
    world.home.join(".codex/hooks.json")
}

fn hooks(world: &World) -> Value {
    serde_json::from_str(world.read(hooks_file(world)).trim_start_matches('\u{feff}')).unwrap()
}

#[test]
fn it_adds_its_hooks_after_the_users_once_and_writes_no_trust() {
    let world = World::new();
    world.write(hooks_file(&world), THEIRS);
    insta::assert_snapshot!(world.steady(&world.handoff(&["setup", "codex"]).ok()));
    let first = world.read(hooks_file(&world));
    world.handoff(&["setup", "codex"]).ok();
    assert_eq!(world.read(hooks_file(&world)), first);
    let stop = &hooks(&world)["hooks"]["Stop"];
    assert_eq!(
        (stop.as_array().unwrap().len(), &stop[0]["hooks"][0]["command"]),
        (2, &json!("beep"))
    );
    assert!(!world.home.join(".codex/config.toml").exists());
    assert!(!world.config.join("settings.json").exists());

    world.handoff(&["uninstall"]).ok();
    assert_eq!(files_below(&world.home.join(".codex")), [hooks_file(&world)]);
    assert_eq!(world.read(hooks_file(&world)), THEIRS);
}

#[test]
fn uninstall_leaves_nothing_where_there_was_nothing_and_keeps_what_was_added_since() {
    let world = World::new();
    world.handoff(&["setup", "codex"]).ok();
    world.handoff(&["uninstall"]).ok();
    assert_eq!(files_below(&world.home.join(".codex")), [] as [PathBuf; 0]);

    world.handoff(&["setup", "codex"]).ok();
    let mut edited = hooks(&world);
    edited["hooks"]["Stop"][0]["hooks"].as_array_mut().unwrap().push(json!({ "command": "beep" }));
    world.write(hooks_file(&world), edited.to_string());
    world.handoff(&["uninstall"]).ok();
    assert_eq!(
        hooks(&world),
        json!({ "hooks": { "Stop": [{ "hooks": [{ "command": "beep" }] }] } })
    );
}

#[test]
fn a_file_that_it_cannot_read_is_left_alone() {
    for content in ["{ \"hooks\": ", "{ \"hooks\": [] }", "{ \"hooks\": { \"Stop\": 1 } }"] {
        let world = World::new();
        world.write(hooks_file(&world), content);
        assert_has(&world.handoff(&["setup", "codex"]).failed(), &["hooks.json", "left alone"]);
        assert_eq!(world.read(hooks_file(&world)), content);
    }
}

#[test]
fn doctor_names_a_missing_hook_and_a_missing_program() {
    let world = World::new();
    world.handoff(&["setup", "codex"]).ok();
    std::fs::remove_file(world.data().join("bin/handoff-hook")).unwrap();
    assert_has(&world.handoff(&["doctor"]).failed(), &["handoff-hook is missing", "setup codex"]);
    let mut edited = hooks(&world);
    edited["hooks"].as_object_mut().unwrap().remove("PreToolUse");
    world.write(hooks_file(&world), edited.to_string());
    assert_has(&world.handoff(&["doctor"]).failed(), &["lacks our hook for PreToolUse"]);
}

#[test]
fn doctor_names_the_hooks_that_are_not_trusted() {
    let world = World::new();
    world.handoff(&["setup", "codex"]).ok();
    let table = |place: &str| {
        let file = hooks_file(&world);
        format!("[hooks.state.'{}:{place}']\r\ntrusted_hash = 'h'\r\n", file.display())
    };
    let trusted = [
        "session_start:0:0",
        "session_start:1:0",
        "user_prompt_submit:0:0",
        "pre_tool_use:0:0",
        "post_tool_use:0:0",
        "post_compact:0:0",
        "subagent_start:0:0",
        "stop:0:0",
    ];
    let config = trusted.map(table).concat();
    let path =
        world.write(world.home.join(".codex/config.toml"), config.clone() + "enabled = false");
    assert_has(&world.handoff(&["doctor"]).failed(), &["not trusted: Stop, SessionEnd\n"]);
    world.write(path, config + &table("session_end:0:0"));
    assert_has(&world.handoff(&["doctor"]).ok(), &["each approved"]);
}

fn prompt(world: &World) -> String {
    let transcript = world.write(world.home.join("rollout.jsonl"), "");
    let payload = json!({
        "hook_event_name": "UserPromptSubmit", "session_id": "c0dec0de", "cwd": world.project,
        "transcript_path": transcript, "prompt": "Add an export",
    });
    payload.to_string()
}

#[test]
fn the_hook_goes_by_its_own_place_and_payload_and_not_by_inherited_variables() {
    let world = World::new();
    world.handoff(&["setup", "codex"]).ok();
    let line = &hooks(&world)["hooks"]["UserPromptSubmit"][0]["hooks"][0]["command"];
    let mut hook = world.command("sh");
    hook.args(["-c", line.as_str().unwrap()]);
    hook.env("CLAUDE_CONFIG_DIR", world.root.join("other")).env("CLAUDE_PROJECT_DIR", &world.root);
    Ran::with_input(&mut hook, prompt(&world).as_bytes()).ok();
    assert_has(&world.read(world.layer(3, "c0dec0de")), &["Add an export"]);
    assert!(world.data().join("sessions/c0dec0de").is_dir() && !world.root.join("other").exists());
    for garbage in ["", "{}", "[1]", "{\"hook_event_name\":\"PostToolUse\",\"cwd\":7}"] {
        assert_eq!(Ran::with_input(&mut hook, garbage.as_bytes()).ok(), "");
    }
}

#[test]
fn the_plugin_serves_codex_too_unless_our_own_hooks_do() {
    let world = World::new();
    let fire = || {
        let mut hook = world.command(plugin::staged().join("bin/handoff-hook"));
        Ran::with_input(hook.env("PLUGIN_ROOT", plugin::staged()), prompt(&world).as_bytes()).ok();
        world.read(world.layer(3, "c0dec0de")).lines().count()
    };
    assert_eq!(fire(), 1);
    world.handoff(&["setup", "codex"]).ok();
    assert_eq!(fire(), 1);
}

#[test]
fn it_is_offered_to_a_user_who_has_codex_until_it_is_set_up() {
    let world = World::new();
    let is_offered = || world.handoff(&["setup"]).ok().contains("`handoff setup codex`");
    assert!(!is_offered());
    world.write(world.home.join(".codex/config.toml"), "");
    assert!(is_offered());
    world.handoff(&["setup", "codex"]).ok();
    assert!(!is_offered());
}

#[test]
fn the_installed_command_sets_up_either_agent() {
    let world = World::new();
    world.handoff(&["setup"]).ok();
    for words in [&["setup", "codex"][..], &["setup"], &["setup", "codex"]] {
        Ran::of(world.command("handoff").args(words)).ok();
    }
    assert_has(&world.read(hooks_file(&world)), &["handoff-hook"]);
}

#[test]
fn setup_and_doctor_say_that_codex_has_hooks_turned_off() {
    let world = World::new();
    world.write(world.home.join(".codex/config.toml"), "[features]\nhooks = false\n");
    let cause = "config.toml has `hooks = false` under [features]";
    assert_has(&world.handoff(&["setup", "codex"]).ok(), &[cause]);
    assert_has(&world.handoff(&["doctor"]).failed(), &[cause, "remove that line"]);
}
