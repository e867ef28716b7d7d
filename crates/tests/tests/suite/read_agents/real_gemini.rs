//! The real Gemini CLI writes a session against a scripted API.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::mpsc;

use handoff_tests::{Ran, World, assert_has, host, node, plugin};
use serde_json::{Value, json};

use super::rig::{self, Answer, FAILING_COMMAND, LAST_REQUEST, REQUEST, RULE, SUMMARY, TASK};

fn gemini() -> PathBuf {
    plugin::from_npm("gemini", "@google/gemini-cli", "0.72.0")
}

fn reply(part: Value, tokens: u64) -> Value {
    json!({
        "candidates": [{ "content": { "role": "model", "parts": [part] }, "finishReason": "STOP" }],
        "usageMetadata": { "promptTokenCount": tokens, "totalTokenCount": tokens },
    })
}

fn call(name: &str, args: Value, tokens: u64) -> Value {
    reply(json!({ "functionCall": { "name": name, "args": args } }), tokens)
}

/// When the replies run out, so does the quota.
fn serve(mut replies: VecDeque<Value>) -> String {
    rig::serve(move |path, body| {
        if path.contains(":countTokens") {
            return Answer::Json(200, json!({ "totalTokens": body.to_string().len() / 4 }));
        } else if !path.contains(":streamGenerateContent") {
            let snapshot = format!("<state_snapshot>{SUMMARY}</state_snapshot>");
            return Answer::Json(200, reply(json!({ "text": snapshot }), 100));
        }
        let spent = json!({
            "@type": "type.googleapis.com/google.rpc.QuotaFailure",
            "violations": [{ "quotaId": "RequestsPerDay" }],
        });
        let error = json!({ "error": { "code": 429, "message": "Spent.", "details": [spent] } });
        replies
            .pop_front()
            .map_or(Answer::Json(429, error), |it| Answer::Stream(vec![it.to_string()]))
    })
}

fn set_up(url: &str) -> World {
    let world = World::new().in_git();
    world.add_script("make", "echo 'error: no lexer'; exit 3");
    let (node, program) = (node::program(), gemini());
    world
        .add_script("gemini", &format!("exec '{}' '{}' \"$@\"", node.display(), program.display()));
    let folder = world.home.join(".gemini");
    let settings = json!({
        "security": { "auth": { "selectedType": "gemini-api-key" } },
        "model": { "name": "gemini-2.5-pro" },
        "privacy": { "usageStatisticsEnabled": false },
        "general": { "enableAutoUpdate": false, "enableAutoUpdateNotification": false },
    });
    world.write(folder.join("settings.json"), settings.to_string());
    let trusted = json!({ world.project.to_str().unwrap(): "TRUST_FOLDER" });
    world.write(folder.join("trustedFolders.json"), trusted.to_string());
    world.with("GEMINI_API_KEY", "made-up").with("GOOGLE_GEMINI_BASE_URL", url)
}

#[test]
fn it_is_started_with_the_state_and_hands_it_on() {
    gemini();
    host::isolated(|| {
        let (sender, requests) = mpsc::channel();
        let url = rig::serve(move |path, body| match path.contains(":streamGenerateContent") {
            true => {
                _ = sender.send(body.to_string());
                Answer::Stream(vec![reply(json!({ "text": rig::GREETING }), 20_000).to_string()])
            }
            false => Answer::Json(404, json!({})),
        });
        rig::check_trip(&set_up(&url), "gemini", Some("allow this read"), &requests);
    });
}

#[test]
fn a_session_that_it_stores_as_under_the_sandbox_of_macos_is_found() {
    gemini();
    host::isolated(|| {
        let world = set_up(&serve(VecDeque::from([reply(json!({ "text": "Noted." }), 20_000)])));
        // Gemini CLI sets this variable when it starts itself again inside the sandbox.
        let mut gemini = world.command("gemini");
        Ran::of(gemini.env("SANDBOX", "sandbox-exec").args(["--skip-trust", "-p", REQUEST])).ok();
        assert!(!world.home.join(".gemini/tmp").exists());
        assert_has(&world.handoff(&["resume"]).ok(), &["Gemini CLI", REQUEST]);
    });
}

#[test]
fn a_session_that_was_compacted_and_ran_out_of_quota_is_read() {
    gemini();
    host::isolated(|| {
        // It cuts only at a prompt that is 70% into the history, and stops a reply that repeats itself.
        let padding = (0..3_000).map(|number| format!("{number} ")).collect::<String>();
        let url = serve(VecDeque::from([
            reply(json!({ "text": padding }), 20_000),
            call("write_file", json!({ "file_path": "parser.txt", "content": "x\n" }), 20_000),
            call(
                "write_todos",
                json!({ "todos": [{ "description": TASK, "status": "pending" }] }),
                20_000,
            ),
            call("run_shell_command", json!({ "command": FAILING_COMMAND }), 600_000),
            reply(json!({ "text": "The tests fail." }), 20_000),
        ]));
        let world = set_up(&url);
        let run = |prompt: &str, flags: &[&str]| {
            Ran::of(
                world.command("gemini").args(["--approval-mode=yolo", "-p", prompt]).args(flags),
            )
        };
        run(RULE, &[]).ok();
        run(REQUEST, &["--resume", "latest"]).ok();
        run(LAST_REQUEST, &["--resume", "latest"]).failed();
        rig::check_commands(&world, "gemini", &world.home.join(".gemini"));
    });
}
