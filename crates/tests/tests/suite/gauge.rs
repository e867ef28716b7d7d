//! These tests cover the context figure, the save point and the status line.

use handoff_tests::simulated::Simulated;
use handoff_tests::{Ran, World, assert_has, plugin};
use serde_json::{Value, json};

fn large_model() -> Value {
    json!({ "model": { "id": "claude-opus-5-6" }, "context_window": { "context_window_size": 1_000_000 } })
}

fn used(claude: &Simulated<'_>, usage: Value) {
    claude.append_assistant(json!({ "type": "text", "text": "Done." }), usage);
}

/// Returns the bar's figure when the payload states nothing but the model.
fn figure(claude: &Simulated<'_>) -> String {
    claude.status_line(large_model()).split(' ').nth(1).unwrap().to_owned()
}

#[test]
fn the_four_states_in_both_languages() {
    let mut lines = String::new();
    for locale in ["en_GB.UTF-8", "zh_CN.UTF-8"] {
        let world = World::new().with("LANG", locale);
        let claude = Simulated::new(&world);
        for tokens in [70_000, 104_000, 136_000, 190_000] {
            claude.tokens.set(tokens);
            lines += &claude.bash("true", "");
            lines += &claude.fire("StatusLine", json!({})).replace('\x1b', "␛");
        }
    }
    insta::assert_snapshot!(lines);
}

#[test]
fn before_the_boundary_is_written_it_is_already_an_estimate() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.tokens.set(190_000);
    claude.bash("true", "");
    claude.start("compact");
    assert_eq!(figure(&claude), "~4%/70%");
}

#[test]
fn usage_past_the_stated_window_raises_no_alarm() {
    let world = World::new();
    let claude = Simulated::new(&world);
    used(&claude, json!({ "input_tokens": 360_000 }));
    assert_eq!(
        claude.status_line(json!({ "context_window": { "context_window_size": 200_000 } })),
        "████░░░░░░ 36%/70%"
    );
}

#[test]
fn the_mods_window_holds_unless_the_status_line_is_told_of_another() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.say("Begin.");
    used(&claude, json!({ "input_tokens": 100_000 }));
    let window = json!({ "tokens": 1_000_000, "compacts_at": 967_000 });
    let event = json!({ "kind": "report", "window": window, "is_idle": false });
    let report = claude.payload("StatusLine", json!({ "mod_event": event })).to_string();
    let mut ours = world.command(plugin::staged().join("bin/handoff"));
    Ran::with_input(ours.arg("mod"), report.as_bytes()).ok();
    assert_eq!(figure(&claude), "10%/70%");

    let mut stated = large_model();
    stated["context_window"]["current_usage"] = json!({ "input_tokens": 100_000 });
    stated["context_window"]["used_percentage"] = 25.into();
    assert_has(&claude.status_line(stated), &["25%/70%"]);
}

#[test]
fn the_percentage_is_of_the_compaction_window() {
    let world = World::new();
    let claude = Simulated::new(&world);
    used(&claude, json!({ "input_tokens": 100_000 }));
    for (window, expected) in [(400_000, "25%/70%"), (500_000, "20%/70%")] {
        world.write(
            ".claude/settings.json",
            format!("\u{feff}{{\r\n\"autoCompactWindow\": {window}\r\n}}"),
        );
        assert_eq!(figure(&claude), expected);
    }
    world.handoff(&["config", "180k"]).ok();
    assert_eq!(figure(&claude), "100k/180k");
}

#[test]
fn an_early_compaction_shows_a_smaller_window_unless_the_session_was_idle() {
    for (minutes, compacts_at) in [(1, 100_000), (55, 167_000)] {
        let replied = (chrono::Utc::now() - chrono::TimeDelta::minutes(minutes)).to_rfc3339();
        let world = World::new();
        let claude = Simulated::new(&world);
        claude.say("Begin.");
        let reply = json!({ "role": "assistant", "content": "Done.", "usage": { "input_tokens": 100_000 } });
        claude.append(json!({ "type": "assistant", "timestamp": replied, "message": reply }));
        claude.fire("PreCompact", json!({ "trigger": "auto" }));
        claude.say("Go on.");
        let status = world.handoff(&["status", "--json"]).json();
        assert_eq!(status["session"]["compacts_at"], compacts_at, "{replied}");
    }
}

#[test]
fn only_the_end_of_a_huge_transcript_is_needed() {
    let world = World::new();
    let claude = Simulated::new(&world);
    std::fs::File::options()
        .write(true)
        .open(&claude.transcript)
        .unwrap()
        .set_len(400 << 20)
        .unwrap();
    claude.append_raw("\n");
    used(&claude, json!({ "input_tokens": 100_000 }));
    claude.append_user(
        json!([{ "type": "tool_result", "tool_use_id": "t", "content": "x".repeat(1 << 20) }]),
    );
    claude.append_raw(r#"{"type":"assistant","message":{"usage":{"input_tokens":3"#);
    assert_eq!(figure(&claude), "25%/70%");
}

#[test]
fn saving_waits_for_the_cooldown_and_not_in_manual_mode() {
    for (setting, is_saved, is_saved_again) in [
        (["cooldown", "5"], true, false),
        (["cooldown", "0"], true, true),
        (["mode", "manual"], false, false),
    ] {
        let world = World::new();
        world.handoff(&["config", setting[0], setting[1]]).ok();
        let claude = Simulated::new(&world);
        claude.tokens.set(120_000);
        claude.edit("first.rs");
        claude.edit("second.rs");
        assert_eq!(
            (claude.layer(1).contains("first.rs"), claude.layer(1).contains("second.rs")),
            (is_saved, is_saved_again)
        );
        assert_has(&claude.compact("Work went on."), &["second.rs"]);
    }
}

#[test]
fn saved_is_shown_only_while_the_files_are_there() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.tokens.set(120_000);
    claude.bash("true", "");
    assert_has(&claude.status_line(json!({})), &["memory saved"]);
    std::fs::remove_file(world.layer(2, &claude.id)).unwrap();
    assert_has(&claude.status_line(json!({})), &["near save point"]);
}

#[cfg(unix)]
#[test]
fn the_users_own_status_line_gets_the_input_and_cannot_hang_ours() {
    let world = World::new().with("NO_COLOR", "1");
    let claude = Simulated::new(&world);
    let input = claude.payload("StatusLine", json!({})).to_string();
    let run = |theirs: &str| {
        Ran::with_input(claude.hook("StatusLine").args(["--after", theirs]), input.as_bytes()).ok()
    };
    assert_eq!(run("cat"), format!("{input}\n░░░░░░░░░░ 0%/70%\n"));
    assert_eq!(run("exec sleep 60"), "░░░░░░░░░░ 0%/70%\n");
}

#[cfg(target_os = "linux")]
#[test]
fn nothing_of_the_users_status_line_outlives_ours() {
    use std::io::Write;
    let world = World::new();
    let claude = Simulated::new(&world);
    let mut command = claude.hook("StatusLine");
    command.args(["--after", "sleep 600 & sleep 0.2; echo $! > pid; wait"]);
    let mut ours = command.stdin(std::process::Stdio::piped()).spawn().unwrap();
    let input = claude.payload("StatusLine", json!({})).to_string();
    ours.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    handoff_tests::wait_until("theirs has begun", || world.read("pid").ends_with('\n'));
    ours.kill().unwrap();
    ours.wait().unwrap();
    let command_line = format!("/proc/{}/cmdline", world.read("pid").trim());
    handoff_tests::wait_until("theirs has ended", || world.read(&command_line).is_empty());
}

#[test]
fn near_a_usage_limit_it_shows_the_reset_and_an_agent_that_is_installed() {
    let world = World::new();
    let claude = Simulated::new(&world);
    let now = chrono::Utc::now().timestamp();
    let line = |percent: u32, seconds_ahead: i64| {
        let figures = json!({ "used_percentage": percent, "resets_at": now + seconds_ahead });
        claude.status_line(json!({ "rate_limits": { "five_hour": figures } }))
    };
    let time = chrono::DateTime::from_timestamp(now + 3_600, 0).unwrap().format("%H:%M");
    assert_has(&line(93, 3_600), &["93% of usage limit", &format!("{time} → handoff to codex")]);
    world.write(world.root.join("bin/opencode"), "");
    assert_has(&line(100, 3_600), &["usage limit reached", "handoff to opencode"]);
    for quiet in [line(89, 3_600), line(100, -60)] {
        assert!(!quiet.contains("limit"), "{quiet}");
    }
}
