//! A long session's transcript, with the mix of lines and sizes that real ones have.

use std::fmt::Write;

use serde_json::{Value, json};

use crate::simulated::{Simulated, merged};

const CALLS_PER_TURN: usize = 24;
const TURNS_PER_COMPACTION: usize = 28;

/// Appends turns until the transcript has grown by `bytes`. Returns the counts of tool calls and compactions.
pub fn append(claude: &Simulated<'_>, bytes: usize) -> (usize, usize) {
    let (mut written, mut turns, mut lines) = (0, 0, 0);
    while written < bytes {
        written += append_lines(claude, turn(claude, turns), &mut lines);
        turns += 1;
    }
    (turns * CALLS_PER_TURN, turns / TURNS_PER_COMPACTION)
}

/// Appends so many messages, each with a reply. One in a hundred lays down a rule.
pub fn append_talk(claude: &Simulated<'_>, messages: usize) {
    let mut lines = 0;
    for number in 0..messages {
        let message = match number % 100 {
            99 => format!("Never edit legacy{number}.sql by hand."),
            _ => format!("Please look at the rounding in report {number}, then run the tests."),
        };
        let reply = json!([{ "type": "text", "text": format!("Report {number} adds up now.") }]);
        let said = vec![
            json!({ "type": "user", "message": { "role": "user", "content": message } }),
            json!({ "type": "assistant", "message": { "role": "assistant", "content": reply } }),
        ];
        append_lines(claude, said, &mut lines);
    }
}

/// Gives each line the fields that all have, counting them in `lines`. Returns the bytes written.
fn append_lines(claude: &Simulated<'_>, own_fields: Vec<Value>, lines: &mut u64) -> usize {
    let mut text = String::new();
    for fields in own_fields {
        *lines += 1;
        let [parent, id] =
            [*lines - 1, *lines].map(|line| uuid::Uuid::from_u64_pair(7, line).to_string());
        let at = chrono::DateTime::from_timestamp(1_760_000_000 + *lines as i64, 0).unwrap();
        let common = json!({
            "parentUuid": parent, "isSidechain": false, "uuid": id, "timestamp": at.to_rfc3339(),
            "sessionId": claude.id, "cwd": claude.project, "version": "2.1.358", "gitBranch": "main",
        });
        writeln!(text, "{}", merged(common, fields)).unwrap();
    }
    claude.append_raw(&text);
    text.len()
}

fn turn(claude: &Simulated<'_>, number: usize) -> Vec<Value> {
    let user = |content: Value| json!({ "type": "user", "message": { "role": "user", "content": content } });
    let assistant = |block: Value| {
        let usage = json!({ "input_tokens": 4, "cache_read_input_tokens": 90_000, "output_tokens": 200, "service_tier": "standard" });
        json!({ "type": "assistant", "message": { "role": "assistant", "model": "claude-opus-5-6", "content": [block], "usage": usage } })
    };
    let prompt = format!(
        "The totals of report {number} differ from the export. Please look at the rounding in module {number}, then run the tests. 顺便看一下日志。"
    );
    let mut lines = vec![user(prompt.into())];
    for call in 0..CALLS_PER_TURN {
        let (id, path) = (
            format!("toolu_{number}_{call}"),
            claude.project.join(format!("src/module_{}.rs", (number + call) % 150)),
        );
        let code = |count: usize| {
            format!("    let total = rows.iter().map(|row| row.price * {call}).sum();\n")
                .repeat(count)
        };
        let (name, input, output, data) = match call % 4 {
            0 => (
                "Read",
                json!({ "file_path": path }),
                code(50),
                json!({ "type": "text", "file": { "content": code(50) } }),
            ),
            1 => {
                let data = json!({ "originalFile": code(40), "structuredPatch": [{ "newStart": 12, "lines": [code(1)] }] });
                (
                    "Edit",
                    json!({ "file_path": path, "old_string": code(2), "new_string": code(4) }),
                    "Updated.".into(),
                    data,
                )
            }
            _ => {
                let output = "test report::rounds_half_up ... ok\n".repeat(15);
                (
                    "Bash",
                    json!({ "command": format!("cargo test report_{call} 2>&1 | tail -20") }),
                    output.clone(),
                    json!({ "stdout": output }),
                )
            }
        };
        lines
            .push(assistant(json!({ "type": "tool_use", "id": id, "name": name, "input": input })));
        lines.push(merged(
            user(json!([{ "type": "tool_result", "tool_use_id": id, "content": output }])),
            json!({ "toolUseResult": data }),
        ));
    }
    lines.push(assistant(
        json!({ "type": "text", "text": "The rounding is fixed, and the tests pass. ".repeat(10) }),
    ));
    if (number + 1).is_multiple_of(TURNS_PER_COMPACTION) {
        let summary = format!(
            "- The rounding of report {number} was looked at, and its module was changed.\n"
        )
        .repeat(170);
        lines.push(
            json!({ "type": "system", "subtype": "compact_boundary", "compactMetadata": { "postTokens": 20_000 } }),
        );
        lines.push(merged(
            user(format!("{summary}DECISION: Round report {number} half up").into()),
            json!({ "isCompactSummary": true }),
        ));
        lines.push(assistant(json!({ "type": "text", "text": "Going on." })));
    }
    lines
}
