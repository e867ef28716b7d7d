//! These tests read made-up sessions in each of Codex's formats.

use std::time::{Duration, Instant};

use handoff_base::Environment;
use handoff_base::text::time;
use handoff_session::Session;
use handoff_session::record::Record;
use handoff_session::record::exchange::Step;
use serde_json::{Value, json};

use super::testing::{call, event, item, output, raw};

fn record_of(lines: Vec<Value>, has_ordinals: bool) -> Record {
    let folder = tempfile::tempdir().unwrap();
    let header = json!({ "type": "session_meta", "payload": { "git": { "branch": "export" } } });
    let mut text = String::new();
    for (ordinal, mut line) in [header].into_iter().chain(lines).enumerate() {
        if has_ordinals {
            line["ordinal"] = ordinal.into();
        }
        text += &format!("{line}\n");
    }
    let path = folder.path().join("rollout.jsonl");
    std::fs::write(&path, text).unwrap();
    let env = Environment::new(folder.path().into(), [], 0);
    let agent = crate::of_transcript(&path).agent();
    let session = Session::of_transcript(&env, agent, "s", folder.path(), &path).unwrap();
    crate::peek_record(&session, Instant::now() + Duration::from_secs(600)).unwrap()
}

fn outline(record: &Record) -> Vec<String> {
    let mut lines = Vec::new();
    for exchange in &record.conversation.exchanges {
        lines.extend(
            exchange.message.iter().map(|said| format!("{}: {}", exchange.agent, said.text)),
        );
        lines.extend(exchange.steps.iter().map(|step| match step {
            Step::Reply { text, .. } => format!("> {text}"),
            Step::Call(call) if call.error.is_some() => format!("failed {}", call.input),
            Step::Call(call) if call.is_unfinished => format!("unknown {}", call.input),
            Step::Call(call) => {
                format!("{:?} {}", call.kind, handoff_base::text::head(&call.input, 9))
            }
        }));
    }
    lines
}

#[test]
fn the_older_format_gives_each_message_and_call_once() {
    let patch =
        "*** Begin Patch\n*** Update File: a.go\n-x\n+y\n*** Add File: b.go\n+z\n*** End Patch";
    let changes = json!({ "/p/a.go": { "type": "update" }, "/p/b.go": { "type": "add" } });
    let instructions = json!([{ "type": "input_text", "text": "# AGENTS.md\nNever use tabs." }]);
    let lines = vec![
        raw(json!({ "type": "message", "role": "user", "content": instructions })),
        event(json!({ "type": "user_message", "message": "Fix the export" })),
        call("1", "exec_command", r#"{"cmd":"go test ./..."}"#),
        output("1", "Process running with session ID 7\nOutput:\n"),
        call("2", "write_stdin", r#"{"session_id":7}"#),
        event(json!({ "type": "exec_command_end", "call_id": "1", "exit_code": 1 })),
        output("2", "Process exited with code 1\nOutput:\n"),
        call("3", "apply_patch", patch),
        event(json!({ "type": "patch_apply_end", "call_id": "3", "changes": changes })),
        output("3", r#"{"output":"Success.","metadata":{"exit_code":0}}"#),
        call("4", "apply_patch", "*** Update File: c.go\n-x"),
        output("4", "apply_patch verification failed"),
        call("5", "shell", r#"{"command":["bash","-lc","go vet"]}"#),
        output("5", "Exit code: 0\nOutput:\n"),
        event(json!({ "type": "agent_message", "message": "Shall I push?" })),
    ];
    let record = record_of(lines, false);
    let expected = [
        "codex: Fix the export",
        "failed go test ./...",
        "Edit /p/a.go",
        "Edit /p/b.go",
        "failed c.go",
        "Shell go vet",
        "> Shall I push?",
    ];
    assert_eq!(outline(&record), expected);
    assert_eq!((record.work.changed.len(), record.branch.as_deref()), (2, Some("export")));
}

#[test]
fn a_command_in_a_script_has_passed_only_if_its_exit_code_is_shown() {
    let script = |command: &str| format!("text(await tools.exec_command({{cmd:\"{command}\"}}))");
    let lines = vec![
        call("1", "exec", &script("make")),
        output("1", "Script completed\nOutput:\n\n{\"exit_code\":2,\"output\":\"no rule\"}"),
        call("2", "exec", &script("make")),
        output("2", "Script completed\nOutput:\n\nsome text"),
    ];
    let record = record_of(lines, false);
    assert_eq!(outline(&record), ["failed make", "unknown make"]);
    assert_eq!(record.commands.unresolved().next().unwrap().error, "Exit code 2\nno rule");
}

#[test]
fn the_current_format_is_read_from_its_items_and_the_plan_from_the_script() {
    let script = r#"await tools.update_plan({plan:[{step:"Add the \"CSV\" button",status:"pending"}]});
        await tools.exec_command({"cmd":"make"})"#;
    let text = |text: &str| json!([{ "type": "text", "text": text }]);
    let lines = vec![
        item(json!({ "type": "UserMessage", "content": text("Never push to main.") })),
        call("1", "exec", script),
        item(
            json!({ "type": "CommandExecution", "command": ["sh", "-c", "make"], "exit_code": 3 }),
        ),
        output("1", "Script completed\nOutput:\n"),
        item(json!({ "type": "FileChange", "changes": { "/p/a": { "move_path": "/p/b" } } })),
        item(json!({ "type": "AgentMessage", "content": text("Done.") })),
        json!({ "type": "compacted", "payload": { "message": "" } }),
    ];
    let record = record_of(lines, true);
    let expected = [
        "codex: Never push to main.",
        "failed make",
        "TaskChange {plan:[{s",
        "Edit /p/b",
        "> Done.",
    ];
    assert_eq!(outline(&record), expected);
    assert_eq!(record.work.open_tasks().next().unwrap().subject, "Add the \"CSV\" button");
    assert_eq!((record.conversation.rules.iter().count(), record.summaries.len()), (1, 1));
}

#[test]
fn what_an_import_or_an_editor_adds_is_not_the_users() {
    let said = |text: &str| event(json!({ "type": "user_message", "message": text }));
    let lines = vec![
        said("This session is being continued from a previous conversation. Never test."),
        said("<local-command-stdout>Compacted</local-command-stdout>"),
        event(json!({ "type": "agent_message", "message": "[external_agent_tool_call: Bash]" })),
        said("# Context from my IDE setup:\n## Open tabs:\n- a.go\n## My request for Codex:\nWhy?"),
        said("<error-message> does not render"),
    ];
    assert_eq!(
        outline(&record_of(lines, false)),
        ["codex: Why?", "codex: <error-message> does not render"]
    );
}

#[test]
fn a_usage_limit_has_its_reset_time_and_is_over_at_the_next_reply() {
    let limit = |when: &str| {
        let error = json!({ "message": format!("Try again at {when}."), "codex_error_info": "usage_limit_exceeded" });
        let mut line = event(json!({ "type": "task_complete", "error": error }));
        line["timestamp"] = time::iso(time::read("2026-03-02 09:00").unwrap()).into();
        line
    };
    for (when, expected) in
        [("3:05 PM", "2026-03-02 15:05"), ("Mar 3rd, 2026 9:00 AM", "2026-03-03 09:00")]
    {
        let noted = record_of(vec![limit(when)], true).usage_limit.unwrap();
        assert_eq!(noted.resets_at, time::read(expected));
    }
    let reply = item(json!({ "type": "AgentMessage", "content": "Back." }));
    assert_eq!(record_of(vec![limit("soon"), reply], true).usage_limit, None);
}

#[test]
fn a_secret_is_not_kept_from_a_script_whose_commands_share_one_output() {
    let script =
        r#"tools.exec_command({cmd: "make"}); tools.exec_command({cmd: "op read op://a/b"})"#;
    let lines = vec![
        event(json!({ "type": "user_message", "message": "Connect" })),
        call("1", "exec", script),
        output("1", "Exit code: 1\nOutput:\nmarlin.quay"),
        event(json!({ "type": "agent_message", "message": "It is marlin.quay." })),
    ];
    let stored = json!(record_of(lines, false)).to_string();
    assert!(stored.contains("It is [REDACTED].") && !stored.contains("marlin"), "{stored}");
}
