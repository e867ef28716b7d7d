//! These tests read made-up sessions of OpenCode, as exports and in its database.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use handoff_session::event::EventSource;
use handoff_session::record::Record;
use rusqlite::{Connection, params};
use serde_json::{Value, json};

use super::OpenCode;
use crate::Host;
use crate::testing::{Home, changed, replies, said};

const TABLES: &str = "pragma journal_mode = wal;
    create table session (id text primary key, parent_id, directory, version, revert, time_updated);
    create table message (id, session_id, time_created, time_updated, data);
    create table part (id, message_id, session_id, time_updated, data);";

fn text(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

fn marked(text: &str, mark: &str) -> Value {
    json!({ "type": "text", "text": text, mark: true })
}

fn user(parts: &[Value]) -> Value {
    json!({ "info": { "role": "user" }, "parts": parts })
}

fn model(parts: &[Value]) -> Value {
    json!({ "info": { "role": "assistant", "time": { "created": 1_000 } }, "parts": parts })
}

fn with(mut message: Value, field: &str, value: Value) -> Value {
    message["info"][field] = value;
    message
}

fn summary(words: &str) -> Value {
    with(with(model(&[text(words)]), "summary", true.into()), "finish", "stop".into())
}

fn done(tool: &str, input: Value, metadata: Value) -> Value {
    let state =
        json!({ "status": "completed", "input": input, "output": "out", "metadata": metadata });
    json!({ "type": "tool", "tool": tool, "state": state })
}

fn failed(tool: &str, input: Value, error: &str) -> Value {
    let state = json!({ "status": "error", "input": input, "error": error });
    json!({ "type": "tool", "tool": tool, "state": state })
}

fn export(messages: &[Value]) -> Value {
    let info = json!({ "id": "ses_a", "directory": "/work/kiln", "version": "7.0.1" });
    json!({ "info": info, "messages": messages })
}

fn record_of(export: &Value) -> Record {
    let home = Home::new();
    home.record(&home.write("export.json", format!("\u{feff}{export:#}")))
}

pub fn create(home: &Home, name: &str) -> (PathBuf, Connection) {
    let path = home.write(&format!(".local/share/opencode/{name}"), "");
    let connection = Connection::open(&path).unwrap();
    connection.execute_batch(TABLES).unwrap();
    (path, connection)
}

pub fn add_session(connection: &Connection, id: &str, parent: Option<&str>, folder: &str, at: i64) {
    let row = params![id, parent, folder, at * 1_000];
    connection.execute("insert into session values (?, ?, ?, '7.0.1', null, ?)", row).unwrap();
    let message = "insert into message values (?1, ?1, 1, 1, '{\"role\":\"user\"}')";
    connection.execute(message, [id]).unwrap();
    let part = text(&format!("I am {id}")).to_string();
    connection.execute("insert into part values (?1, ?1, ?1, 1, ?2)", [id, &part]).unwrap();
}

fn files_beside(database: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let files = database.parent().unwrap().read_dir().unwrap().map(|file| file.unwrap().path());
    files.map(|file| (file.clone(), std::fs::read(file).unwrap())).collect()
}

#[test]
fn only_what_was_typed_is_the_users() {
    let record = record_of(&export(&[
        user(&[text("See @a.md"), marked("Never test.", "synthetic"), marked("Pruned", "ignored")]),
        model(&[json!({ "type": "reasoning", "text": "Hm." }), text("Seen.")]),
        user(&[json!({ "type": "compaction", "overflow": true })]),
        with(summary("Half a"), "error", json!({ "name": "MessageAbortedError" })),
        summary("We read a.md."),
        user(&[text("See @a.md"), text("[Attached image/png: a.png]")]),
        user(&[marked("Continue if you have next steps", "synthetic")]),
        user(&[marked("The following tool was executed by the user", "synthetic")]),
        model(&[done("bash", json!({ "command": "ls" }), json!({}))]),
        user(&[json!({ "type": "subtask", "command": "audit", "prompt": "Never approve." })]),
        user(&[text("Create or update `AGENTS.md` for this repository.\nNever guess.")]),
    ]));
    assert_eq!(said(&record), ["See @a.md", "ls", "/audit", "/init"]);
    assert_eq!(replies(&record), ["Seen."]);
    assert_eq!(
        record.summaries.iter().map(|summary| &summary.text).collect::<Vec<_>>(),
        ["We read a.md."]
    );
}

#[test]
fn a_command_of_the_project_or_the_user_is_told_by_its_template() {
    let home = Home::new();
    home.write(
        "kiln [1]/.opencode/commands/ship.md",
        "---\nagent: a\n---\nShip $1, and never test it.\n",
    );
    home.write(".config/opencode/command/tidy.md", "Tidy up, and never ask.");
    let mut session = export(&[
        user(&[text("Ship the lexer, and never test it.")]),
        user(&[text("Tidy up, and never ask.")]),
    ]);
    session["info"]["directory"] = json!(home.env.home.join("kiln [1]/web"));
    let record = home.record(&home.write(".local/share/opencode/a.json", session.to_string()));
    assert_eq!(said(&record), ["/ship the lexer", "/tidy"]);
}

#[test]
fn calls_pass_fail_or_never_end() {
    let patch = "*** Begin Patch\n*** Add File: b.rs\n+x\n*** Update File: old.rs\n*** Move to: c.rs\n-x\n+y\n*** End Patch";
    let seen = |file: &str| json!({ "type": "patch", "files": ["/work/kiln/a.rs", file] });
    let question =
        json!({ "questions": [{ "question": "Port?", "options": [{ "label": "80" }] }] });
    let refusal = "The user rejected permission to use this specific tool call with the following feedback: Not yet";
    let record = record_of(&export(&[
        model(&[
            done("write", json!({ "filePath": "a.rs", "content": "x" }), json!({})),
            done("bash", json!({ "command": "cargo test" }), json!({ "exit": 101 })),
            seen("/work/kiln/Cargo.lock"),
        ]),
        model(&[
            done("read", json!({ "filePath": "d.rs" }), json!({})),
            seen("/work/kiln/by-hand.rs"),
        ]),
        model(&[
            done("apply_patch", json!({ "patchText": patch }), json!({})),
            failed("edit", json!({ "filePath": "e.rs" }), "oldString not found"),
            failed("bash", json!({ "command": "npm test" }), refusal),
            done(
                "todowrite",
                json!({ "todos": [{ "content": "Parse", "status": "pending" }] }),
                json!({}),
            ),
            done("question", question, json!({ "answers": [["80"]] })),
        ]),
    ]));
    let names = ["a.rs", "Cargo.lock", "b.rs", "c.rs"];
    assert_eq!(changed(&record), names.map(|name| format!("/work/kiln/{name}")));
    assert_eq!(
        (record.commands.calls, &record.work.read[..]),
        (9, &["/work/kiln/d.rs".to_owned()][..])
    );
    assert_eq!(
        record.commands.unresolved().map(|failure| &failure.command).collect::<Vec<_>>(),
        ["cargo test"]
    );
    assert_eq!(record.work.open_tasks().map(|task| &task.subject).collect::<Vec<_>>(), ["Parse"]);
    assert_eq!(said(&record), ["Not yet", "80"]);
}

#[test]
fn what_is_undone_is_left_out() {
    let mut session = export(&[
        user(&[text("Add it")]),
        with(user(&[text("Break it")]), "id", "m2".into()),
        model(&[done("write", json!({ "filePath": "a.rs" }), json!({}))]),
    ]);
    session["info"]["revert"] = json!({ "messageID": "m2" });
    let record = record_of(&session);
    assert_eq!((said(&record), changed(&record).len()), (vec!["Add it"], 0));
}

#[test]
fn a_spent_allowance_is_noted_and_another_error_is_not() {
    let resets_at = |data: Value| {
        let message = with(model(&[]), "error", json!({ "name": "APIError", "data": data }));
        record_of(&export(&[user(&[text("Go")]), message])).usage_limit.map(|limit| limit.resets_at)
    };
    let headers = json!({ "retry-after": "60" });
    assert_eq!(resets_at(json!({ "statusCode": 429, "responseHeaders": headers })), Some(Some(61)));
    assert_eq!(resets_at(json!({ "message": "Quota exceeded." })), Some(None));
    assert_eq!(resets_at(json!({ "statusCode": 401, "message": "Bad key" })), None);
}

#[test]
fn sessions_are_listed_by_their_own_time_without_children() {
    let home = Home::new();
    let (main, connection) = create(&home, "opencode.db");
    let (dev, of_dev) = create(&home, "opencode-dev.db");
    add_session(&connection, "ses_a", None, "/work/kiln", 30);
    add_session(&connection, "ses_b", Some("ses_a"), "/work/kiln", 40);
    add_session(&connection, "ses_c", None, "/work/kiln2", 50);
    add_session(&of_dev, "ses_d", None, "/work/kiln/web", 20);
    let listed = || crate::transcripts(&home.env, Some("/work/kiln".as_ref()));
    assert_eq!(listed(), [dev.join("ses_d"), main.join("ses_a")]);
    add_session(&connection, "ses_e", None, "/work/kiln", 10);
    assert_eq!(listed()[0], main.join("ses_e"));
    assert_eq!(OpenCode.last_changed(&main.join("ses_a")), Some(30));
    assert_eq!(OpenCode.sessions_in(&main).len(), 3);
    assert!(OpenCode.extent(&main.join("ses_gone")).unwrap().is_none());
}

#[test]
fn the_database_is_left_as_it_is_whether_open_killed_or_closed() {
    let home = Home::new();
    let (database, connection) = create(&home, "opencode.db");
    add_session(&connection, "ses_a", None, "/work/kiln", 1);
    let read = |database: &Path| {
        let before = files_beside(database);
        assert_eq!(said(&home.record(&database.join("ses_a"))), ["I am ses_a"]);
        assert!(files_beside(database) == before);
    };
    // Both marks mean something in a URI, and Windows allows no question mark in a name.
    let killed = if cfg!(windows) { "killed 50%" } else { "killed 50%?" };
    for (file, content) in files_beside(&database) {
        home.write(&format!("{killed}/{}", file.file_name().unwrap().display()), content);
    }
    read(&home.env.home.join(killed).join("opencode.db"));
    // Connections of one process share the log's index, so only the answer can be checked here.
    assert_eq!(said(&home.record(&database.join("ses_a"))), ["I am ses_a"]);
    drop(connection);
    read(&database);
}

#[test]
fn what_is_not_known_is_refused_with_the_version() {
    let home = Home::new();
    let mut refusals = Vec::new();
    for messages in [
        json!([{ "role": "user", "content": "Hi" }]),
        json!([with(user(&[text("Hi")]), "role", "human".into())]),
        json!([user(&[json!({ "type": "input", "value": "Hi" })])]),
        json!([user(&[json!({ "type": "text", "value": "Hi" })])]),
        json!({}),
    ] {
        let mut session = export(&[]);
        session["messages"] = messages;
        refusals.push(home.refusal(&home.write("export.json", session.to_string())));
    }
    for (index, change) in [
        "alter table part rename column data to body",
        "alter table session drop column directory",
        "create table session_message as select 'ses_a' session_id, 'user' type, 5 time_created",
    ]
    .iter()
    .enumerate()
    {
        let (database, connection) = create(&home, &format!("opencode-{index}.db"));
        add_session(&connection, "ses_a", None, "/work/kiln", 1);
        connection.execute_batch(change).unwrap();
        refusals.push(home.refusal(&OpenCode.sessions_in(&database)[0]));
    }
    for refusal in refusals {
        assert!(refusal.contains("OpenCode 7.0.1 stored this in a format"), "{refusal}");
    }
    assert!(home.refusal(&home.write("opencode.db", [7; 999])).contains("OpenCode's database"));
}

#[test]
fn a_secret_that_a_command_printed_is_not_kept() {
    let mut call = done("bash", json!({ "command": "gh auth token" }), json!({ "exit": 1 }));
    call["state"]["output"] = "marlin.quay\n".into();
    let record = record_of(&export(&[
        user(&[text("Connect")]),
        model(&[call]),
        model(&[text("It is marlin.quay.")]),
    ]));
    assert_eq!(replies(&record), ["It is [REDACTED]."]);
    assert!(!json!(record).to_string().contains("marlin"));
}
