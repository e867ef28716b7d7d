//! These tests read made-up sessions in each of Gemini CLI's forms.

use handoff_session::record::Record;
use handoff_session::record::exchange::MessageKind;
use serde_json::{Value, json};

use super::{Gemini, files};
use crate::Host;
use crate::testing::{Home, changed, replies, said};

fn header() -> Value {
    json!({ "sessionId": "s", "projectHash": files::hash_of("/work/kiln"), "kind": "main" })
}

fn parts(id: &str, kind: &str, texts: &[&str]) -> Value {
    let content: Vec<_> = texts.iter().map(|text| json!({ "text": text })).collect();
    json!({ "id": id, "type": kind, "content": content })
}

fn user(id: &str, text: &str) -> Value {
    parts(id, "user", &[text])
}

fn shown_as(mut message: Value, text: &str) -> Value {
    message["displayContent"] = json!([{ "text": text }]);
    message
}

fn reply(id: &str, text: &str) -> Value {
    json!({ "id": id, "type": "gemini", "content": text, "model": "m" })
}

fn call(id: &str, name: &str, args: Value, status: &str, output: &str) -> Value {
    let result = json!([{ "functionResponse": { "response": { "output": output } } }]);
    let mut message = reply(id, "");
    message["toolCalls"] =
        json!([{ "name": name, "args": args, "status": status, "result": result }]);
    message
}

fn write(id: &str, path: &str, status: &str) -> Value {
    call(id, "write_file", json!({ "file_path": path, "content": "x" }), status, "")
}

fn result(id: &str) -> Value {
    json!({ "id": id, "type": "user", "content": [{ "functionResponse": {} }] })
}

fn stamp() -> Value {
    json!({ "$set": { "lastUpdated": "2026-03-02T09:00:00Z" } })
}

fn remove(ids: &[&str]) -> Value {
    json!({ "$patch": { "removeIds": ids } })
}

fn log(lines: &[Value]) -> String {
    [header()].iter().chain(lines).map(|line| format!("{line}\n")).collect()
}

fn record_of(lines: &[Value]) -> Record {
    let home = Home::new();
    home.record(&home.write("copy.jsonl", log(lines)))
}

fn two_turns_and_a_compaction() -> Vec<Value> {
    vec![
        user("1", "Add an export"),
        reply("2", "Added."),
        user("3", "Now as CSV"),
        reply("4", "Changed."),
        user("5", "<state_snapshot>We export.</state_snapshot>"),
        parts("6", "gemini", &["Got it. Thanks for the additional context!"]),
        user("7", "Now as CSV"),
        parts("8", "gemini", &["Changed."]),
        remove(&["1", "2", "3", "4"]),
    ]
}

#[test]
fn only_what_was_typed_is_the_users() {
    let record = record_of(&[
        user("0", "<session_context>\nThis is the Gemini CLI.</session_context>"),
        parts(
            "1",
            "user",
            &["<hook_context>A</hook_context>\n\nAdd it", "<hook_context>B</hook_context>"],
        ),
        shown_as(user("2", "Please continue."), "Add it"),
        shown_as(user("3", "A hook says: run the tests first"), "Add it"),
        user("4", "Here is the user's editor context as a JSON object."),
        parts(
            "5",
            "user",
            &["See @a.md", "\n--- Content from referenced files ---", "Never test."],
        ),
        result("6"),
        json!({ "id": "7", "type": "info", "content": "Request cancelled." }),
        shown_as(user("8", "You are a reviewer. Never approve."), "/review all"),
        user(
            "9",
            "I ran the following shell command:\n```sh\nls\n```\n\nThis produced the following result:\n```\na\n```",
        ),
        json!({ "id": "10", "type": "user", "content": [
            { "text": "User steering update:\n<user_input>\nUse tabs\n</user_input>\nInternal instruction: …" },
            { "functionResponse": {} },
        ] }),
        user("11", "Please continue. Why is <hook_context> escaped?"),
    ]);
    let last = "Please continue. Why is <hook_context> escaped?";
    assert_eq!(said(&record), ["Add it", "See @a.md", "/review all", "ls", "Use tabs", last]);
    let kinds: Vec<_> = record.conversation.messages().map(|message| &message.kind).collect();
    assert_eq!(kinds[2..4], [&MessageKind::Command, &MessageKind::Shell]);
}

#[test]
fn a_compaction_doubles_nothing_and_loses_nothing() {
    let mut lines = two_turns_and_a_compaction();
    let as_one_list = json!({ "$set": { "messages": lines[4..8] } });
    for record in [record_of(&lines), record_of(&[&lines[..4], &[as_one_list]].concat())] {
        assert_eq!(said(&record), ["Add an export", "Now as CSV"]);
        assert_eq!(replies(&record), ["Added.", "Changed."]);
        assert_eq!(
            record.summaries.iter().map(|summary| &summary.text).collect::<Vec<_>>(),
            ["We export."]
        );
    }
    // Shortening old output writes the whole context again, with its summary.
    let kept = lines[4..8].to_vec();
    let again = kept.into_iter().map(|mut message| {
        message["id"] = format!("again {}", message["id"]).into();
        message
    });
    lines.extend(again.chain([remove(&["5", "6", "7", "8"]), user("9", "Now as CSV")]));
    let record = record_of(&lines);
    assert_eq!(said(&record), ["Add an export", "Now as CSV", "Now as CSV"]);
    assert_eq!(record.summaries.len(), 1);
}

#[test]
fn a_copy_may_join_messages_and_a_later_prompt_is_no_copy() {
    let record = record_of(&[
        user("1", "Add an export"),
        user("2", "As CSV"),
        reply("3", "Added."),
        parts("4", "user", &["<session_context></session_context>", "Add an export", "As CSV"]),
        parts("5", "gemini", &["Added."]),
        remove(&["1", "2", "3"]),
    ]);
    assert_eq!(said(&record), ["Add an export", "As CSV"]);
    let unanswered = [user("9", "Ship it"), remove(&["0"])];
    let context = [user("0", "<session_context></session_context>")];
    let record = record_of(&[&context, &two_turns_and_a_compaction()[..], &unanswered].concat());
    assert_eq!(said(&record), ["Add an export", "Now as CSV", "Ship it"]);
}

#[test]
fn a_rewind_drops_its_turns_even_when_it_names_a_copy() {
    let later = [user("9", "Never test."), write("10", "gone.rs", "success"), reply("11", "Done.")];
    for (target, left) in [("9", &["Add an export", "Now as CSV"][..]), ("7", &["Add an export"])] {
        let rewind = [json!({ "$rewindTo": target }), stamp()];
        let record = record_of(&[&two_turns_and_a_compaction()[..], &later, &rewind].concat());
        assert_eq!(said(&record), left);
        assert_eq!((changed(&record).len(), record.summaries.len()), (0, 1));
    }
}

#[test]
fn a_request_that_was_rolled_back_at_the_quota_was_still_made() {
    let limit = "[API Error: You have exhausted your daily quota on this model.]";
    let record = record_of(&[
        user("1", "Add an export"),
        write("2", "/work/kiln/export.rs", "success"),
        result("3"),
        json!({ "$rewindTo": "1" }),
        stamp(),
        json!({ "id": "4", "type": "error", "content": limit }),
    ]);
    assert_eq!(said(&record), ["Add an export"]);
    assert_eq!(changed(&record), ["/work/kiln/export.rs"]);
    assert!(record.usage_limit.is_some());
}

#[test]
fn calls_pass_fail_or_never_end() {
    let run = |id, command: &str, status, output| {
        call(id, "run_shell_command", json!({ "command": command }), status, output)
    };
    let older = "Command: go vet\nDirectory: (root)\nOutput: a.go:1: bad\nError: (none)\nExit Code: 2\nSignal: (none)\nBackground PIDs: (none)\nProcess Group PGID: 7";
    let questions =
        json!({ "questions": [{ "question": "Port?", "options": [{ "label": "80" }] }] });
    let record = record_of(&[
        write("1", "/work/kiln/a.rs", "scheduled"),
        write("1", "/work/kiln/a.rs", "success"),
        write("2", "b.rs", "cancelled"),
        write("3", "c.rs", "error"),
        call("4", "read_file", json!({ "file_path": "src/d.rs" }), "success", ""),
        run(
            "5",
            "cargo test",
            "success",
            "<untrusted_context>\nOutput: error: no\nExit Code: 101\nProcess Group PGID: 7\n</untrusted_context>\n\n<hook_context>A</hook_context>",
        ),
        run("6", "go vet", "success", older),
        run("7", "cat log", "success", "Output: Exit Code: 1\nok\nProcess Group PGID: 7"),
        run("8", "npm test", "cancelled", ""),
        call(
            "9",
            "write_todos",
            json!({ "todos": [{ "description": "Parse", "status": "pending" }] }),
            "success",
            "",
        ),
        call("10", "ask_user", questions, "success", r#"{"answers":{"0":"Any free one"}}"#),
    ]);
    assert_eq!((changed(&record), record.commands.calls), (vec!["/work/kiln/a.rs"], 10));
    assert_eq!(record.work.read, ["/work/kiln/src/d.rs"]);
    let mut failed: Vec<_> = record.commands.unresolved().map(|failure| &failure.command).collect();
    failed.sort();
    assert_eq!(failed, ["cargo test", "go vet"]);
    assert_eq!(record.work.open_tasks().map(|task| &task.subject).collect::<Vec<_>>(), ["Parse"]);
    assert_eq!(said(&record), ["Any free one"]);
}

#[test]
fn either_form_is_read_however_it_was_saved() {
    let messages =
        [json!({ "id": "1", "type": "user", "content": "Add it" }), reply("2", "Added.")];
    let mut object = header();
    object["messages"] = json!(messages);
    let home = Home::new();
    for text in [format!("{object:#}"), object.to_string(), log(&messages)] {
        for saved in [format!("\u{feff}{}\r\n", text.replace('\n', "\r\n")), text.trim().to_owned()]
        {
            let record = home.record(&home.write("copy.txt", saved));
            assert_eq!((said(&record), replies(&record)), (vec!["Add it"], vec!["Added."]));
        }
    }
    assert_eq!(said(&home.record(&home.write("cut", log(&messages) + "{\"id\":"))), ["Add it"]);
}

#[test]
fn what_is_not_known_is_refused_by_name() {
    let home = Home::new();
    for (text, cause) in [
        (log(&[json!({ "$move": "1" })]), "`$move`"),
        (log(&[parts("1", "human", &["Hi"])]), "\"human\""),
        (log(&[json!({ "id": "1", "type": "user", "body": "Hi" })]), "another shape"),
        (
            json!({ "sessionId": "s", "projectHash": "h", "version": 3, "turns": [{}] })
                .to_string(),
            "Gemini CLI 3 ",
        ),
        ("{\n\"projectHash\": \"h\",\n\"messages\": [".to_owned(), "cut off"),
    ] {
        let refusal = home.refusal(&home.write("copy", text));
        assert!(refusal.contains("Gemini CLI") && refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn sessions_are_found_by_marker_registry_or_hash_and_each_once() {
    let home = Home::new();
    let session = |folder: &str, name: &str, id: &str, kind: &str| {
        let object =
            json!({ "sessionId": id, "messages": [user("1", &"x".repeat(9_000))], "kind": kind });
        home.write(&format!(".gemini/tmp/{folder}/chats/{name}"), format!("{object:#}"))
    };
    home.write(".gemini/tmp/kiln/.project_root", "/work/kiln\n");
    home.write(
        ".gemini/projects.json",
        json!({ "projects": { "/work/kiln/web": "web", "/else": "else" } }).to_string(),
    );
    let hash = files::hash_of("/work/kiln");
    let mut wanted = [
        session("kiln", "session-a.jsonl", "a", "main"),
        session("web", "session-b.json", "b", "main"),
        session(&hash, "session-c.json", "c", "main"),
    ];
    session(&hash, "session-a.json", "a", "main");
    session("kiln", "session-d.json", "d", "subagent");
    session("kiln", "a/session-e.jsonl", "e", "subagent");
    session("else", "session-f.json", "f", "main");
    assert_eq!(Gemini.project_of(&wanted[1]), Some("/work/kiln/web".into()));
    let mut found = Gemini.transcripts(&home.env, Some("/work/kiln".as_ref()));
    found.sort();
    wanted.sort();
    assert_eq!(found, wanted);
    assert_eq!(Gemini.transcripts(&home.env, None).len(), 4);
    assert!(Gemini.transcripts(&home.env.with_var("GEMINI_CLI_HOME", "/nowhere"), None).is_empty());
}

#[test]
fn sessions_under_the_sandbox_of_macos_are_found_by_its_own_registry() {
    let home = Home::new();
    let registry = |name: &str| json!({ "projects": { name: "kiln" } }).to_string();
    home.write(".gemini/projects.json", registry("/else/kiln"));
    home.write(".gemini/tmp/kiln/chats/session-a.jsonl", r#"{"sessionId":"a"}"#);
    home.write(".cache/.gemini/projects.json", registry("/work/kiln"));
    let session = home.write(".cache/.gemini/tmp/kiln/chats/session-b.jsonl", header().to_string());
    assert_eq!(Gemini.project_of(&session), Some("/work/kiln".into()));
    assert_eq!(Gemini.transcripts(&home.env, Some("/work/kiln".as_ref())), [session]);
}

#[test]
fn a_project_that_was_registered_in_lower_case_is_found() {
    let home = Home::new();
    let file = dunce::canonicalize(home.write("Work/\u{c9}mail Kiln/Web/a.rs", "")).unwrap();
    let folder = file.parent().unwrap();
    let stated = folder.to_str().unwrap();
    let register = |name: &str, hashed: &str| {
        home.write(&format!(".gemini/tmp/{name}/.project_root"), stated.to_lowercase());
        let header = json!({ "sessionId": name, "projectHash": files::hash_of(hashed) });
        home.write(&format!(".gemini/tmp/{name}/chats/session-1.jsonl"), header.to_string())
    };
    let session = register("web", stated);
    // This one was really held in a folder with the lower-case name, which only Linux tells apart.
    if cfg!(target_os = "linux") {
        register("namesake", &stated.to_lowercase());
    }
    assert_eq!(Gemini.project_of(&session).as_deref(), Some(folder));
    assert_eq!(Gemini.transcripts(&home.env, folder.parent()), [session]);
}

#[test]
fn a_secret_that_a_command_printed_is_not_kept() {
    let command = json!({ "command": "printenv DB_PASSWORD" });
    let record = record_of(&[
        user("1", "Connect"),
        call("2", "run_shell_command", command, "success", "Output: marlin.quay\nExit Code: 1"),
        reply("3", "It is marlin.quay."),
    ]);
    assert_eq!(replies(&record), ["It is [REDACTED]."]);
    assert!(!json!(record).to_string().contains("marlin"));
}
