//! Whatever a hook is given, it exits 0, logs the cause, and loses nothing that was stored.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use handoff_tests::simulated::Simulated;
use handoff_tests::{Ran, World, assert_has, assert_lacks};
use serde_json::json;

use super::with_a_rule;

const EVENTS: &[&str] = &[
    "SessionStart",
    "UserPromptSubmit",
    "UserPromptExpansion",
    "PostToolUse",
    "PreCompact",
    "SubagentStop",
    "PostCompact",
    "Stop",
    "StatusLine",
];

#[test]
fn broken_input_is_logged_for_doctor() {
    let world = World::new();
    let claude = with_a_rule(&world);
    let deep = format!("{{\"tool_input\":{}", "[".repeat(100_000));
    for event in EVENTS {
        for input in [
            &b""[..],
            b"{",
            b"[]",
            b"null",
            b"\xff\xfe",
            b"{}",
            br#"{"session_id":7}"#,
            deep.as_bytes(),
        ] {
            let printed = Ran::with_input(claude.hook(event).arg("--unknown-flag"), input).ok();
            assert!(printed.is_empty() || *event == "StatusLine", "{event}: {printed}");
        }
    }
    assert_has(
        &world.hook_errors(),
        &["PreCompact: the input is empty", "Stop: the input is not the JSON of a hook"],
    );
    assert_has(&world.handoff(&["doctor"]).stdout, &["the input is not the JSON of a hook"]);
    assert_has(&claude.compact("Work went on."), &["Never push to main."]);
}

#[test]
fn a_pipe_that_stays_open_holds_no_hook() {
    let world = World::new();
    let claude = with_a_rule(&world);
    let whole = claude.payload("PreCompact", json!({})).to_string();
    for (input, answer) in [(whole.as_str(), "DECISION:"), ("", ""), (&whole[..20], "")] {
        let mut hook =
            claude.hook("PreCompact").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut pipe = hook.stdin.take().unwrap();
        pipe.write_all(input.as_bytes()).unwrap();
        assert_has(&Ran::from(hook.wait_with_output().unwrap()).ok(), &[answer]);
    }
    assert_has(&world.hook_errors(), &["PreCompact: no complete input came"]);
    assert_lacks(&world.hook_errors(), &["gave up after"]);
}

#[test]
fn without_a_transcript_the_log_is_the_record() {
    let world = World::new();
    let claude = Simulated::new(&world);
    fs::remove_file(&claude.transcript).unwrap();
    claude.fire("UserPromptSubmit", json!({ "prompt": "Never push to main." }));
    claude.fire("PreCompact", json!({}));
    assert_has(&claude.start("compact"), &["Never push to main."]);
    assert_has(&world.hook_errors(), &["does not exist"]);
}

#[test]
fn corrupt_settings_are_not_taken_for_on() {
    let world = World::new();
    let settings = world.write(world.data().join("config.json"), "{\"enabled\": fal");
    assert_eq!(with_a_rule(&world).compact("Work went on."), "");
    assert_has(&world.handoff(&["config", "80%"]).failed(), &["config.json is not a JSON object"]);
    assert_has(&world.handoff(&["doctor"]).failed(), &["PROBLEM configuration"]);
    assert_eq!(
        (world.read(settings).as_str(), world.project.join(".claude").exists()),
        ("{\"enabled\": fal", false)
    );
}

#[test]
fn a_broken_transcript_line_costs_only_itself() {
    let world = World::new();
    let claude = with_a_rule(&world);
    claude.append_raw(b"{\"type\":\"user\",\"message\n\xff\xfe\n\n");
    claude.append_raw(
        r#"{"type":"user","message":{"role":"user","content":"Half an emoji \ud83d stays"}}"#
            .to_owned()
            + "\r\n",
    );
    let payload = claude
        .payload("UserPromptSubmit", json!({ "prompt": "Lone HALF too" }))
        .to_string()
        .replace("HALF", r"\ud83d");
    Ran::with_input(&mut claude.hook("UserPromptSubmit"), payload.as_bytes()).ok();
    assert_has(
        &claude.compact("Work went on."),
        &["Never push", "Half an emoji \u{fffd} stays", "Lone \u{fffd} too"],
    );
    assert_has(&world.hook_errors(), &["skipped the transcript's line"]);
}

#[test]
fn megabytes_of_labels_without_a_secret_are_logged() {
    let world = World::new();
    let claude = Simulated::new(&world);
    ["cookie: ", "key=&"].iter().for_each(|label| _ = claude.bash("make", &label.repeat(600_000)));
    assert_eq!((claude.layer(3).lines().count(), world.hook_errors()), (2, String::new()));
}

#[test]
fn a_session_id_is_never_a_path() {
    let world = World::new();
    Simulated::new(&world)
        .fire("UserPromptSubmit", json!({ "session_id": "../../escape", "prompt": "hello" }));
    assert_eq!(world.our_files(), [world.data().join("errors.log")]);
    assert_has(&world.hook_errors(), &["is not a session id"]);
}

#[cfg(target_os = "linux")]
mod storage {
    use handoff_tests::host::isolated;

    use super::*;

    fn mount(world: &World, arguments: &[&str]) {
        Ran::of(world.command("mount").args(arguments).arg(world.project.join(".claude"))).ok();
    }

    /// `spoil` makes the project's `.claude` folder unwritable.
    fn still_restores(spoil: impl Fn(&World), cause: &str) {
        let world = World::new().with_layers_in_project();
        fs::create_dir(world.project.join(".claude")).unwrap();
        mount(&world, &["-t", "tmpfs", "-o", "size=256k", "small"]);
        let claude = with_a_rule(&world);
        claude.compact("Work went on.");
        let before = claude.layer(2);
        spoil(&world);
        claude.tokens.set(190_000);
        claude.say("Always sign your commits.");
        assert_eq!(claude.reply("Noted."), "", "it must not say that it saved");
        assert_has(
            &claude.compact("More went on."),
            &["Never push to main.", "Always sign your commits."],
        );
        assert_eq!(claude.layer(2), before);
        assert_has(&world.handoff(&["doctor"]).failed(), &[cause, "PROBLEM storage"]);
    }

    #[test]
    fn a_read_only_folder() {
        isolated(|| {
            still_restores(
                |world| mount(world, &["-o", "remount,bind,ro"]),
                "Read-only file system",
            )
        });
    }

    #[test]
    fn a_full_disk() {
        let fill =
            |world: &World| _ = fs::write(world.project.join(".claude/filler"), vec![0; 1 << 20]);
        isolated(|| still_restores(fill, "No space left"));
    }
}
