//! These tests read made-up sessions of OpenCode 2, as exports and in its database.

use std::path::Path;

use handoff_session::event::EventSource;
use handoff_session::record::Record;
use rusqlite::{Connection, params};
use serde_json::{Value, json};

use super::OpenCode;
use super::tests::{add_session as add_old_session, create};
use crate::Host;
use crate::testing::{Home, changed, replies, said};

const TABLES: &str = "
    create table session_v2 (id, parent_id, directory, path, version, revert, time_updated);
    create table session_message (id, session_id, type, seq, time_created, time_updated, data);
    create table session_part (message_id, session_id, ordinal, time_updated, data);
    create table session_inbox (id, session_id, type, payload, enqueued_seq, time_created);
    create table kv (key, value, time_updated);";

fn user(text: &str) -> Value {
    json!({ "type": "user", "text": text })
}

fn reply(content: Value) -> Value {
    json!({ "type": "assistant", "content": content, "time": { "created": 1_000 } })
}

fn synthetic(text: &str, metadata: Value) -> Value {
    json!({ "type": "synthetic", "text": text, "metadata": metadata })
}

fn done(name: &str, input: Value, metadata: Value) -> Value {
    let content = json!([{ "type": "text", "text": "out" }]);
    let state =
        json!({ "status": "completed", "input": input, "content": content, "metadata": metadata });
    json!({ "type": "tool", "name": name, "state": state })
}

fn failed(name: &str, input: Value, kind: &str) -> Value {
    let error = json!({ "type": kind, "message": "Never do that." });
    json!({ "type": "tool", "name": name, "state": { "status": "error", "input": input, "error": error } })
}

fn export(messages: &[Value]) -> Value {
    let info =
        json!({ "id": "ses_a", "location": { "directory": "/work/kiln/web" }, "subpath": "web" });
    let mut messages = messages.to_vec();
    for (index, message) in messages.iter_mut().enumerate() {
        message["id"] = format!("msg_{index}").into();
    }
    json!({ "info": info, "messages": messages })
}

fn record_of(export: &Value) -> Record {
    let home = Home::new();
    home.record(&home.write("export.json", export.to_string()))
}

fn add_session(connection: &Connection, id: &str, parent: Option<&str>, at: i64) {
    let session = "insert into session_v2 values (?, ?, '/work/kiln', '', '2.2.5', null, ?)";
    connection.execute(session, params![id, parent, at * 1_000]).unwrap();
    let message = "insert into session_message values (?1, ?1, 'user', 1, 1, 1, ?2)";
    connection.execute(message, [id, &json!({ "text": format!("New {id}") }).to_string()]).unwrap();
}

#[test]
fn only_what_was_typed_is_the_users() {
    let goal = |opening: &str| {
        let text = format!(
            "{opening}\n<untrusted_objective>\nFix &lt;a&gt;\n</untrusted_objective>\nNever stop."
        );
        synthetic(&text, json!({ "source": "goal" }))
    };
    let record = record_of(&export(&[
        user("See a.md\n\n[Attachment unavailable after migration: a.md (text/plain)]"),
        json!({ "type": "system", "text": "The available tools have changed." }),
        reply(json!([{ "type": "reasoning", "text": "Hm." }, { "type": "text", "text": "Seen." }])),
        json!({ "type": "compaction", "status": "running", "summary": "Half a" }),
        json!({ "type": "compaction", "status": "completed", "summary": "We read a.md." }),
        json!({ "type": "shell", "command": "ls", "exit": 0 }),
        synthetic(
            "The following shell command was executed by the user:",
            json!({ "shellID": "1" }),
        ),
        goal("A goal is now active for this session."),
        goal("Continue working toward the active goal."),
        json!({ "type": "idle", "outcome": "succeeded" }),
    ]));
    assert_eq!(said(&record), ["See a.md", "ls", "/goal Fix <a>"]);
    assert_eq!(replies(&record), ["Seen."]);
    assert_eq!(Vec::from_iter(record.summaries.iter().map(|it| &it.text)), ["We read a.md."]);
}

#[test]
fn calls_pass_fail_or_end_in_the_background() {
    let mut first = reply(json!([
        done("write", json!({ "path": "a.rs", "content": "x" }), json!({})),
        done("shell", json!({ "command": "cargo test" }), json!({ "exit": 101 })),
        done("shell", json!({ "command": "make lint" }), json!({ "shellID": "sh_1" })),
        failed("edit", json!({ "path": "e.rs" }), "tool.execution"),
        failed("shell", json!({ "command": "npm test" }), "aborted"),
        failed("shell", json!({ "command": "go test" }), "permission.rejected"),
        done("todowrite", json!({ "todos": [{ "content": "Parse", "status": "pending" }] }), json!({})),
        { "type": "tool", "name": "write", "state": { "status": "streaming", "input": "{\"pa" } },
    ]));
    first["snapshot"] = json!({ "files": ["web/a.rs", "web/Cargo.lock"] });
    let moved = json!({
        "type": "location-switched",
        "location": { "directory": "/work/kiln/web" },
        "previous": { "location": { "directory": "/work/old/web" }, "subpath": "web" },
    });
    let ended = "<shell id=\"sh_1\" command=\"make lint\">\nerror: tabs\n</shell>";
    let record = record_of(&export(&[
        first,
        synthetic(ended, json!({ "shellID": "sh_1", "exit": 2 })),
        moved,
        reply(json!([done("edit", json!({ "path": "b.rs" }), json!({}))])),
    ]));
    assert_eq!(
        changed(&record),
        ["/work/old/web/a.rs", "/work/old/web/Cargo.lock", "/work/kiln/web/b.rs"]
    );
    let failures = Vec::from_iter(record.commands.unresolved());
    assert_eq!(Vec::from_iter(failures.iter().map(|it| &it.command)), ["make lint", "cargo test"]);
    assert!(failures[0].error.contains("error: tabs"), "{}", failures[0].error);
    assert_eq!(Vec::from_iter(record.work.open_tasks().map(|task| &task.subject)), ["Parse"]);
    assert_eq!(said(&record), [""; 0]);
}

#[test]
fn what_is_undone_is_left_out() {
    let write = reply(json!([done("write", json!({ "path": "a.rs" }), json!({}))]));
    let mut session = export(&[user("Add it"), user("Break it"), write]);
    session["info"]["revert"] = json!({ "messageID": "msg_1" });
    let record = record_of(&session);
    assert_eq!((said(&record), changed(&record).len()), (vec!["Add it"], 0));
}

#[test]
fn a_spent_allowance_is_noted_wherever_it_is_stored() {
    let resets_at = |mut message: Value| {
        message["time"] = json!({ "created": 1_000 });
        record_of(&export(&[user("Go"), message])).usage_limit.map(|limit| limit.resets_at)
    };
    let error = |kind: &str| json!({ "type": kind, "message": "No.", "retryAfterMs": 60_000 });
    for message in [
        json!({ "type": "assistant", "content": [], "error": error("provider.quota") }),
        json!({ "type": "assistant", "content": [], "retry": { "error": error("provider.rate-limit") } }),
        json!({ "type": "compaction", "status": "failed", "error": error("provider.go-limit") }),
        json!({ "type": "idle", "error": error("provider.chatgpt-limit") }),
    ] {
        assert_eq!(resets_at(message.clone()), Some(Some(61)), "{message}");
    }
    assert_eq!(resets_at(json!({ "type": "idle", "error": error("provider.auth") })), None);
}

#[test]
fn a_session_in_both_versions_tables_is_listed_once_and_read_where_it_went_on() {
    let home = Home::new();
    let (database, connection) = create(&home, "opencode.db");
    connection.execute_batch(TABLES).unwrap();
    for (id, at) in [("ses_copied", 10), ("ses_back", 10), ("ses_deleted", 10), ("ses_old", 30)] {
        add_old_session(&connection, id, None, "/work/kiln", at);
    }
    add_session(&connection, "ses_copied", None, 40);
    add_session(&connection, "ses_back", None, 10);
    add_session(&connection, "ses_child", Some("ses_copied"), 50);
    let later = r#"insert into kv values ('migration.v1-v2', '{"phase":"completed"}', 20000);
        update message set time_updated = 35000 where session_id = 'ses_back'"#;
    connection.execute_batch(later).unwrap();
    let listed = crate::transcripts(&home.env, Some("/work/kiln".as_ref()));
    assert_eq!(listed, ["ses_old", "ses_back", "ses_copied"].map(|id| database.join(id)));
    let first_words = listed.iter().map(|session| said(&home.record(session)).concat());
    assert_eq!(Vec::from_iter(first_words), ["I am ses_old", "I am ses_back", "New ses_copied"]);
}

#[test]
fn a_reply_in_parts_and_a_waiting_prompt_are_read_and_change_the_revision() {
    let home = Home::new();
    let database = home.write("opencode.db", "");
    let connection = Connection::open(&database).unwrap();
    connection.execute_batch(TABLES).unwrap();
    add_session(&connection, "ses_a", None, 1);
    let session = database.join("ses_a");
    let revision = || OpenCode.extent(&session).unwrap().unwrap().revision;
    for change in [
        r#"insert into session_message values ('m', 'ses_a', 'assistant', 2, 1, 1, '{"content":[]}')"#,
        r#"insert into session_part values ('m', 'ses_a', 0, 1, '{"type":"text","text":"Done."}')"#,
        r#"insert into session_inbox values ('n', 'ses_a', 'user', '{"text":"Then this"}', 3, 1)"#,
    ] {
        let before = revision();
        connection.execute_batch(change).unwrap();
        assert_ne!(revision(), before, "{change}");
    }
    let record = home.record(&session);
    assert_eq!((said(&record), replies(&record)), (vec!["New ses_a", "Then this"], vec!["Done."]));
}

#[test]
fn what_is_not_known_is_refused_in_its_own_project_only() {
    let home = Home::new();
    let listed = |project: &str| OpenCode.transcripts(&home.env, Some(Path::new(project)));
    let (_, later) = create(&home, "opencode.db");
    let (_, renamed) = create(&home, "opencode-dev.db");
    let tables = "create table session_v3 as select 'ses_a' id, null parent_id,
                  '/work/kiln' directory, '3.0.0' version, 1 time_updated";
    later.execute_batch(tables).unwrap();
    add_old_session(&renamed, "ses_b", None, "/work/oven", 1);
    renamed.execute_batch("alter table session rename to conversation").unwrap();
    assert_eq!(listed("/work/other").len(), 0);
    for (project, wanted) in [("/work/kiln", "OpenCode 3.0.0"), ("/work/oven", "does not know")] {
        let [session] = &listed(project)[..] else { panic!("not one session in {project}") };
        let refusal = home.refusal(session);
        assert!(refusal.contains(wanted), "{refusal}");
    }
    for message in
        [json!({ "type": "human", "text": "Hi" }), json!({ "type": "user", "body": "Hi" })]
    {
        let refusal = home.refusal(&home.write("export.json", export(&[message]).to_string()));
        assert!(refusal.contains("does not know"), "{refusal}");
    }
}
