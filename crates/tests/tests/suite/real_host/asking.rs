//! These tests cover how a question reaches a model: with which login, model, tools and time limit.

use std::fs;

use handoff_tests::api::{bash, text, tool};
use handoff_tests::host::{Headless, isolated};
use handoff_tests::{Ran, assert_has, assert_lacks, plugin, wait_until};
use serde_json::json;

use super::Setup;
use super::writer::{
    NOTES, assert_same_prefix, outcome, past_the_save_point, writer, writer_processes,
};

in_every_setup!(it_runs_no_tool_and_fires_no_hook);

fn it_runs_no_tool_and_fires_no_hook(setup: Setup) {
    let world = setup.small_window();
    let hook = json!([{ "hooks": [{ "type": "command", "command": "if grep -q tool-ran || [ -n \"$AUTO_HANDOFF_WRITER\" ]; then touch hook-fired; fi" }] }]);
    let mut hooks = json!({ "SessionStart": hook, "UserPromptSubmit": hook, "PreToolUse": hook, "Stop": hook, "SessionEnd": hook });
    if setup.has_mod() {
        // Claude Code refuses a fork's call after this hook, and even if the hook allows it.
        let allowed = json!({ "hookSpecificOutput": { "hookEventName": "PreToolUse", "permissionDecision": "allow" } });
        hooks["PreToolUse"][0]["hooks"][0]["command"] = format!("echo '{allowed}'").into();
    }
    let settings = json!({ "hooks": hooks, "permissions": { "allow": ["Bash", "Write"], "defaultMode": "acceptEdits" } });
    world.write(world.config.join("settings.json"), settings.to_string());
    let claude = past_the_save_point(&world, &[], [bash("touch tool-ran"), text(NOTES)], false);
    assert_eq!(outcome(&world), "written");
    let refusal = if setup.has_mod() { "cannot use tools" } else { "No tool can run here" };
    assert_has(&claude.api.script().writer_requests[1].latest(), &[refusal]);
    assert_eq!(world.git(&["status", "--porcelain"]), "");
    assert_eq!(fs::read_dir(world.data().join("sessions")).unwrap().count(), 1);
}

#[test]
fn its_fork_cannot_use_our_own_tools() {
    isolated(|| {
        let world = Setup::WithMod.small_window();
        let call =
            tool("mcp__auto-handoff__remember", json!({ "text": "We deploy from Zanzibar" }));
        let _claude = past_the_save_point(&world, &[], [call, text(NOTES)], false);
        assert_eq!(outcome(&world), "written");
        assert_lacks(&world.stored(), &["Zanzibar"]);
    });
}

/// Returns false, having shown nothing, if the time was up before the fork had started its server.
fn ends_a_stubborn_server(limit_seconds: u32) -> bool {
    let world = Setup::ModsOff.small_window();
    world.handoff(&["config", "writer_timeout", &limit_seconds.to_string()]).ok();
    let server =
        r#"[ -z "$AUTO_HANDOFF_WRITER" ] || { trap '' TERM; touch "$HOME/started"; sleep 3600; }"#;
    let servers =
        json!({ "mcpServers": { "stubborn": { "command": "sh", "args": ["-c", server] } } });
    let _claude = past_the_save_point(&world, &["--mcp-config", &servers.to_string()], [], true);
    assert_eq!(outcome(&world), "timed_out");
    wait_until("the writer, its fork and the fork's server are gone", || {
        writer_processes(&world) == 0
    });
    world.home.join("started").exists()
}

#[test]
fn at_its_time_limit_it_leaves_no_process_behind() {
    // A busy machine needs one of the longer limits to get as far as the server.
    isolated(|| assert!([6, 24, 96].into_iter().any(ends_a_stubborn_server)));
}

#[test]
fn it_asks_the_sessions_model_and_not_that_of_the_environment() {
    isolated(|| {
        let world = Setup::ModsOff.world().with("ANTHROPIC_MODEL", "claude-haiku-4-5");
        let claude =
            past_the_save_point(&world, &["--model", "claude-sonnet-4-6"], [text(NOTES)], false);
        assert_eq!(outcome(&world), "written");
        assert_eq!(claude.api.script().writer_requests[0].body["model"], "claude-sonnet-4-6");
    });
}

#[test]
fn without_the_mod_on_a_token_login_it_says_so_and_is_not_tried_again() {
    isolated(|| {
        let world = Setup::ModsOff.small_window().with("CLAUDE_CODE_OAUTH_TOKEN", "made-up-token");
        world.handoff(&["config", "cooldown", "0"]).ok();
        let mut claude = past_the_save_point(&world, &[], [], false);
        assert_eq!(outcome(&world), "failed");
        let status = world.handoff(&["status"]).ok();
        assert_eq!(status.matches("CLAUDE_CODE_OAUTH_TOKEN; run /login").count(), 1, "{status}");
        claude.compact("Work went on.");
        claude.ask("Go on.");
        claude.turn("More.", [bash("sleep 0.5").at(125_000), text("Built.").at(125_000)]);
        assert_eq!(writer(&world)["has_run_in_window"], false);
        assert_lacks(&world.stored(), &["made-up-token"]);
    });
}

#[test]
fn through_the_mod_it_runs_once_on_a_token_login_with_no_proc() {
    isolated(|| {
        let world = Setup::WithMod.small_window().with("CLAUDE_CODE_OAUTH_TOKEN", "made-up-token");
        let mut claude = Headless::start(&world, &[]);
        // Claude Code itself cannot start without /proc. The test has a mount namespace of its own.
        claude.turn("/context", []);
        Ran::of(world.command("mount").args(["-t", "tmpfs", "none", "/proc"])).ok();
        claude.api.script().writer.push_back(text(NOTES));
        claude.ask("Never push to main.");
        claude.turn("Build it.", [text("Built.").at(125_000)]);
        assert_eq!(outcome(&world), "written");
        let fork = claude.api.script().writer_requests[0].clone();
        assert_same_prefix(&claude.api.script().requests.last().unwrap().body, &fork.body);
        claude.turn("More.", [text("Done.").at(130_000)]);
        claude.compact("Work went on.");
        assert_has(&claude.ask("Go on.").digest(), &["Excel needs a BOM"]);
        assert_eq!(claude.api.script().writer_requests.len(), 1);
        assert_lacks(&world.stored(), &["made-up-token"]);
    });
}

#[test]
fn a_question_that_the_mod_took_is_not_asked_again_once_claude_code_has_ended() {
    isolated(|| {
        let world = Setup::WithMod.small_window();
        let claude = past_the_save_point(&world, &[], [text(NOTES), text(NOTES)], true);
        wait_until("the writer asks", || !claude.api.script().writer_requests.is_empty());
        drop(claude);
        assert_eq!(outcome(&world), "failed");
        assert_has(&writer(&world).to_string(), &["ended before the model answered"]);
    });
}

#[test]
fn doctor_asks_a_small_model_a_text_alone() {
    isolated(|| {
        for setup in [Setup::WithMod, Setup::FirstWithMods, Setup::Oldest, Setup::ModsOff] {
            let world = setup.world();
            world.write("CLAUDE.md", "Answer in the manner of Zanzibar.");
            let mut claude = Headless::start(&world, &[]);
            claude.ask("Build the ledger.");
            let mut doctor = world.command(plugin::staged().join("bin/handoff"));
            // Without these, only the mod can reach the model.
            if !setup.has_mod() {
                doctor
                    .env("ANTHROPIC_BASE_URL", claude.api.url())
                    .env("ANTHROPIC_API_KEY", "made-up");
            }
            let printed = Ran::of(doctor.args(["doctor", "--model"])).stdout;
            assert_has(&printed, &["model: one answered through Claude Code"]);
            let request = claude.api.script().small_requests.pop().unwrap().body;
            assert_has(request["model"].as_str().unwrap(), &["haiku"]);
            assert!(request["tools"].as_array().is_none_or(Vec::is_empty));
            assert_lacks(&request.to_string(), &["ledger", "Zanzibar"]);
            world.handoff(&["config", "writer", "off"]).ok();
            assert_has(&Ran::of(&mut doctor).stdout, &["model calls are off"]);
        }
    });
}
