//! The real OpenCode 1 writes a session against a scripted API.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::mpsc;

use handoff_tests::{PATIENCE, Ran, World, assert_has, host, plugin};
use serde_json::{Value, json};

use super::rig::{self, Answer, FAILING_COMMAND, LAST_REQUEST, REQUEST, RULE, SUMMARY, TASK};

pub fn opencode() -> PathBuf {
    plugin::from_npm("opencode", "opencode-ai", "1.19.5")
}

fn reply(delta: Value, tokens: u64) -> Answer {
    let reason = if delta["tool_calls"].is_array() { "tool_calls" } else { "stop" };
    let usage = json!({ "prompt_tokens": tokens, "completion_tokens": 50 });
    let end = json!({ "choices": [{ "index": 0, "delta": {}, "finish_reason": reason }], "usage": usage });
    let start = json!({ "choices": [{ "index": 0, "delta": delta }] });
    Answer::Stream(vec![start.to_string(), end.to_string(), "[DONE]".to_owned()])
}

pub fn text(text: &str) -> Answer {
    reply(json!({ "role": "assistant", "content": text }), 20_000)
}

pub fn call(name: &str, arguments: Value, tokens: u64) -> Answer {
    let function = json!({ "name": name, "arguments": arguments.to_string() });
    let call = json!({ "index": 0, "id": "call_0", "type": "function", "function": function });
    reply(json!({ "role": "assistant", "tool_calls": [call] }), tokens)
}

pub fn set_up(url: &str, program: &Path) -> World {
    let world = World::new().in_git();
    world.add_script("make", "echo 'error: no lexer'; exit 3");
    world.add_script("opencode", &format!("exec '{}' \"$@\"", program.display()));
    let provider = json!({
        "npm": "@ai-sdk/openai-compatible",
        "options": { "baseURL": format!("{url}/v1"), "apiKey": "made-up" },
        "models": { "model": { "limit": { "context": 100_000, "output": 8_000 } } },
    });
    let settings = json!({ "model": "scripted/model", "provider": { "scripted": provider } });
    world.write(world.home.join(".config/opencode/opencode.json"), settings.to_string());
    (world.with("npm_config_offline", "true"))
        .with("OPENCODE_DISABLE_MODELS_FETCH", "1")
        .with("OPENCODE_DISABLE_AUTOUPDATE", "1")
}

#[test]
fn it_is_started_with_the_state_and_hands_it_on() {
    opencode();
    host::isolated(|| {
        let (sender, requests) = mpsc::channel();
        let url = rig::serve(move |_, body| match body["tools"].is_array() {
            true => {
                _ = sender.send(body.to_string());
                text(rig::GREETING)
            }
            false => text("A title"),
        });
        rig::check_trip(&set_up(&url, &opencode()), "opencode", None, &requests);
    });
}

#[test]
fn a_session_that_was_compacted_and_ran_out_of_quota_is_read_also_while_it_runs() {
    opencode();
    host::isolated(|| {
        let todo = json!({ "content": TASK, "status": "pending", "priority": "high" });
        let errand =
            json!({ "description": "Look", "prompt": "Look around.", "subagent_type": "general" });
        let spent = json!({ "error": { "message": "You exceeded your current quota." } });
        let mut replies = VecDeque::from([
            text("Noted."),
            call("write", json!({ "filePath": "parser.txt", "content": "x\n" }), 20_000),
            call("todowrite", json!({ "todos": [todo] }), 20_000),
            call("task", errand, 20_000),
            text("The subagent saw nothing."),
            call("bash", json!({ "command": FAILING_COMMAND, "description": "Test" }), 95_000),
            text("The tests fail."),
            Answer::Json(402, spent),
        ]);
        let (has_asked, asked) = mpsc::channel();
        let url = rig::serve(move |_, body| match body["tools"].is_array() {
            false => text(SUMMARY),
            // A further request is left waiting.
            true => replies.pop_front().unwrap_or_else(|| {
                has_asked.send(()).unwrap();
                loop {
                    std::thread::park();
                }
            }),
        });
        let world = set_up(&url, &opencode());
        let command = |arguments: &[&str]| {
            let mut command = world.command(opencode());
            command.args(arguments);
            command
        };
        Ran::with_input(&mut command(&["run"]), RULE.as_bytes()).ok();
        Ran::with_input(&mut command(&["run", "--continue"]), REQUEST.as_bytes()).ok();
        Ran::with_input(&mut command(&["run", "--continue"]), LAST_REQUEST.as_bytes());

        let folder = world.home.join(".local/share/opencode");
        let id = rig::check_commands(&world, "opencode", &folder);
        assert_has(&world.handoff(&["resume", &id]).ok(), &["usage limit"]);
        let export = world
            .write(world.home.join("export.json"), Ran::of(&mut command(&["export", &id])).ok());
        let audit = |file: PathBuf| {
            let mut audits = world.handoff(&["audit", "--json", file.to_str().unwrap()]).json();
            audits[0]["transcript"].take();
            audits
        };
        assert_eq!(audit(export), audit(folder.join("opencode.db")));

        let mut again = command(&["run", "--continue", "Translate"]);
        let mut running = again.stdin(Stdio::null()).stdout(Stdio::null()).spawn().unwrap();
        let has_asked = asked.recv_timeout(PATIENCE);
        let while_running = world.handoff(&["resume", &id]);
        running.kill().unwrap();
        running.wait().unwrap();
        has_asked.unwrap();
        let (left, wanted) = (rig::contents(&folder), ["#4 user: Translate"]);
        assert_has(&while_running.ok(), &wanted);
        assert!(left.contains_key(&folder.join("opencode.db-wal")));
        assert_eq!(audit(folder.join("opencode.db"))[0]["messages"], 4);
        assert!(rig::contents(&folder) == left, "what the killed OpenCode left was changed");
    });
}
