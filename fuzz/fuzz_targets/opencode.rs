//! Reads the input as an export, and then as the rows of a database with both versions' tables.
//!
//! Each line is one row: a word, a space and the row's JSON. The word is `message` or `part` for
//! version 1, `content` or `inbox` for version 2, or `revert` for both. Any other word is the type
//! of a message of version 2. A part or content belongs to the last message of its version.

#![no_main]

use std::path::Path;

use handoff_agents::Host;
use handoff_agents::opencode::OpenCode;
use handoff_session::replay::replay;
use rusqlite::{Connection, params};

const TABLES: &str = "pragma journal_mode = off; pragma synchronous = off; begin;
    create table session (id, parent_id, directory, version, revert, time_updated);
    create table message (id, session_id, time_created, time_updated, data);
    create table part (id, message_id, session_id, time_updated, data);
    create table session_v2 (id, parent_id, directory, path, version, revert, time_updated);
    create table session_message (id, session_id, type, seq, time_updated, data);
    create table session_part (message_id, session_id, ordinal, time_updated, data);
    create table session_inbox (id, session_id, type, payload, enqueued_seq, time_created);
    insert into session values ('ses_1', null, '/work/web', '1.19.5', null, 1);
    insert into session_v2 values ('ses_2', null, '/work/web', 'web', '2.2.5', null, 1);";

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let path = std::env::temp_dir().join(format!("handoff-fuzz-{}", std::process::id()));
    std::fs::write(&path, input).unwrap();
    read(&path);
    std::fs::remove_file(&path).unwrap();

    store_rows(&path, &String::from_utf8_lossy(input)).unwrap();
    read(&path.join("ses_1"));
    read(&path.join("ses_2"));
    std::fs::remove_file(path).unwrap();
});

fn read(path: &Path) {
    _ = (OpenCode.claims(path), OpenCode.session_of(path), OpenCode.project_of(path));
    _ = replay(&OpenCode, path, &Default::default(), |_, _, _| {}, |_| {});
}

fn store_rows(path: &Path, input: &str) -> rusqlite::Result<()> {
    let database = Connection::open(path)?;
    database.execute_batch(TABLES)?;
    let mut old_message = String::new();
    let mut new_message = String::new();
    for (number, line) in (0_i64..).zip(input.lines()) {
        let (word, data) = line.split_once(' ').unwrap_or((line, "{}"));
        let id = format!("msg_{number}");
        match word {
            "message" => {
                old_message = id;
                let insert = "insert into message values (?, 'ses_1', ?, 1, ?)";
                database.execute(insert, params![old_message, number, data])?
            }
            "part" => {
                let insert = "insert into part values (?, ?, 'ses_1', 1, ?)";
                database.execute(insert, params![id, old_message, data])?
            }
            "content" => {
                let insert = "insert into session_part values (?, 'ses_2', ?, 1, ?)";
                database.execute(insert, params![new_message, number, data])?
            }
            "inbox" => {
                let insert = "insert into session_inbox values (?, 'ses_2', 'user', ?, ?, 1)";
                database.execute(insert, params![id, data, number])?
            }
            "revert" => {
                database.execute("update session set revert = ?", [data])?;
                database.execute("update session_v2 set revert = ?", [data])?
            }
            kind => {
                new_message = id;
                let insert = "insert into session_message values (?, 'ses_2', ?, ?, 1, ?)";
                database.execute(insert, params![new_message, kind, number, data])?
            }
        };
    }
    database.execute_batch("commit")
}
