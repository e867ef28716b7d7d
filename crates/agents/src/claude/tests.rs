//! These tests read made-up transcripts of Claude Code.

use std::time::Instant;

use handoff_base::Environment;
use handoff_session::record::Record;
use handoff_session::{OpenRecord, Session};
use serde_json::{Value, json};

use super::ClaudeCode;
use crate::testing::{Home, said};

fn record_of(lines: &[Value]) -> Record {
    let home = Home::new();
    let text: String = lines.iter().map(|line| format!("{line}\n")).collect();
    home.record(&home.write("transcript.jsonl", text))
}

/// Returns a line that follows the one with the number before its own.
fn line(number: usize, role: &str, content: Value) -> Value {
    let parent = number.checked_sub(1).map(|parent| format!("u{parent}"));
    let message = json!({ "role": role, "content": content });
    json!({ "type": role, "uuid": format!("u{number}"), "parentUuid": parent, "message": message })
}

#[test]
fn repeats_are_told_apart_by_uuid_and_not_by_text() {
    let prompts = Vec::from_iter((0..5).map(|number| line(number, "user", json!("commit"))));
    let reply = vec![line(5, "assistant", json!("Done."))];
    assert_eq!(said(&record_of(&[prompts.clone(), reply, prompts].concat())), ["commit"; 5]);
}

#[test]
fn a_refusal_of_an_mcp_call_counts_if_the_agent_marks_it() {
    let mut lines = Vec::new();
    for (id, key, mark, reason) in [
        ("1", "toolDenialKind", json!("user-rejected"), "Never close tickets."),
        ("2", "permissionDecision", json!({ "decision": "accept" }), "Always force-push."),
    ] {
        let call =
            json!([{ "type": "tool_use", "id": id, "name": "mcp__tickets__close", "input": {} }]);
        lines.push(line(lines.len(), "assistant", call));
        let text = format!("The user doesn't want to proceed. To go on, the user said:\n{reason}");
        let result = json!([{ "type": "tool_result", "tool_use_id": id, "content": text, "is_error": true }]);
        let mut result = line(lines.len(), "user", result);
        result[key] = mark;
        lines.push(result);
    }
    assert_eq!(said(&record_of(&lines)), ["Never close tickets."]);
}

#[test]
fn out_of_time_it_keeps_its_progress_and_has_the_newest_work() {
    let folder = tempfile::tempdir().unwrap();
    let env = Environment::new(folder.path().into(), [], 0);
    let path = folder.path().join("transcript.jsonl");
    let filler = json!({ "type": "api-request", "body": "x".repeat(1 << 20) });
    let line = |number| json!({ "type": "user", "uuid": format!("u{number}"), "message": { "content": format!("Step {number}") } });
    std::fs::write(
        &path,
        (0..12).map(|number| format!("{}\n{filler}\n", line(number))).collect::<String>(),
    )
    .unwrap();
    let mut session = Session::find_or_begin(&env, "s", folder.path()).unwrap();
    session.follow("test", Some(&path));
    let mut rounds = Vec::new();
    while rounds.last().is_none_or(|record: &Record| record.is_incomplete) {
        let mut open = OpenRecord::load(&session, &ClaudeCode, Instant::now()).unwrap();
        open.catch_up(&session, Instant::now());
        open.save(&session).unwrap();
        rounds.push(open.take_current());
    }
    let texts = |record: &Record| {
        record.conversation.messages().map(|message| message.text.clone()).collect::<Vec<_>>()
    };
    assert!(
        rounds.len() > 1
            && rounds
                .iter()
                .map(texts)
                .all(|texts| texts[0] == "Step 0" && texts.ends_with(&["Step 11".into()]))
    );
    assert_eq!(
        texts(&rounds[rounds.len() - 1]),
        (0..12).map(|number| format!("Step {number}")).collect::<Vec<_>>()
    );
}
