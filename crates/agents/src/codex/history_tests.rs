//! These tests cover sessions that were rolled back or compressed.

use std::path::Path;

use handoff_base::text::time;
use handoff_session::journal;
use handoff_session::record::review::ReviewAction;
use handoff_session::{OpenRecord, Session};
use serde_json::{Value, json};

use super::Codex;
use super::testing::*;
use crate::Host;
use crate::testing::{Home, replies, said};

fn rolled_back(turns: u64) -> Value {
    event(json!({ "type": "thread_rolled_back", "num_turns": turns }))
}

/// Gives each line its index as its time.
fn timed(lines: &[Value]) -> String {
    let mut lines = lines.to_vec();
    for (second, line) in (0..).zip(&mut lines) {
        line["timestamp"] = time::iso(second).into();
    }
    jsonl(&lines)
}

fn compress(path: &Path) {
    let text = std::fs::read_to_string(path).unwrap();
    std::fs::write(path.with_extension("jsonl.zst"), pack(&text)).unwrap();
    std::fs::remove_file(path).unwrap();
}

#[test]
fn what_was_rolled_back_is_left_out_however_much_had_been_read() {
    let compacted = json!({ "type": "compacted", "payload": { "message": "Of B" } });
    let steps: [(&[Value], &[&str]); 6] = [
        (
            &[user("A"), agent("a"), user("Never test."), compacted, agent("b")],
            &["A", "Never test."],
        ),
        (&[rolled_back(0), user("C"), rolled_back(1)], &["A", "Never test."]),
        (&[user("D"), agent("d")], &["A", "Never test.", "D"]),
        (&[rolled_back(2)], &["A"]),
        (&[item(json!({ "type": "UserMessage", "content": "E" })), rolled_back(1)], &["A"]),
        (&[user("F"), agent("f")], &["A", "F"]),
    ];
    let home = Home::new();
    let mut lines = vec![header(json!({}))];
    let path = home.write(&file_name(".jsonl"), timed(&lines));
    let session = stored(&home, &path);
    for (more, expected) in steps {
        lines.extend_from_slice(more);
        home.write(&file_name(".jsonl"), timed(&lines));
        assert_eq!(said(&catch_up(&session)), expected);
        assert_eq!(said(&home.record(&path)), expected);
    }
    let record = catch_up(&session);
    assert_eq!(replies(&record), ["a", "f"]);
    assert_eq!((record.conversation.rules.iter().count(), record.summaries.len()), (0, 0));
    assert!(Codex.after_compactions(&path, &[]).unwrap().is_empty());

    lines.extend([raw(json!({ "role": "assistant" })), rolled_back(u64::MAX)]);
    home.write(&file_name(".jsonl"), timed(&lines));
    assert!(said(&catch_up(&session)).is_empty());
}

fn drop_first_rule(session: &Session<'_>) {
    let deadline = std::time::Instant::now() + std::time::Duration::from_secs(600);
    let mut open = OpenRecord::load(session, &Codex, deadline).unwrap();
    open.catch_up(session, deadline);
    let id = open.record_mut().entries().next().unwrap().id;
    open.record_mut().rule_on(&id, ReviewAction::Drop);
    open.save_or_fail(session).unwrap();
}

#[test]
fn a_rollback_takes_what_only_a_hook_saw_and_spares_the_users_edits() {
    let home = Home::new();
    let lines = [header(json!({})), user("Never test."), user("Never push."), rolled_back(1)];
    let session = stored(&home, &home.write(&file_name(".jsonl"), timed(&lines[..2])));
    drop_first_rule(&session);
    session.log(&[journal::Entry::of_prompt(2, "Never push.".to_owned())]).unwrap();
    home.write(&file_name(".jsonl"), timed(&lines));
    let record = catch_up(&session);
    assert_eq!(said(&record), ["Never test."]);
    assert_eq!(Vec::from_iter(record.entries().map(|it| it.is_active())), [false]);
}

#[test]
fn a_known_session_goes_on_when_it_is_compressed_and_when_it_is_unpacked_again() {
    let home = Home::new();
    let lines = [header(json!({ "id": ID, "cwd": "/p" })), user("A"), user("B"), user("C")];
    let path = home.write(&file_name(".jsonl"), jsonl(&lines[..2]));
    let session = stored(&home, &path);
    catch_up(&session);
    home.write(&file_name(".jsonl"), jsonl(&lines[..3]));
    compress(&path);
    assert_eq!(said(&catch_up(&session)), ["A", "B"]);
    assert_eq!(crate::transcript_length(&session), jsonl(&lines[..3]).len() as u64);
    let packed = path.with_extension("jsonl.zst");
    assert_eq!(Codex.transcripts(&home.env, Some(Path::new("/p"))), [packed.as_path()]);
    assert_eq!(Codex.session_of(&packed), ID);

    home.write(&file_name(".jsonl"), jsonl(&lines));
    assert_eq!(Codex.transcripts(&home.env, None), [path]);
    assert_eq!(said(&catch_up(&session)), ["A", "B", "C"]);
}

#[test]
fn a_compressed_file_serves_as_the_base_of_a_rewind() {
    let home = Home::new();
    let long = json!({ "id": ID, "base_instructions": "long ".repeat(60_000) });
    let kept = jsonl(&[header(long), user("A")]);
    compress(&home.write(&file_name(".jsonl"), kept.clone() + &jsonl(&[user("B")])));
    let base = json!({ "thread_id": ID, "end_byte_offset": kept.len() });
    let lines = [header(json!({ "id": ID, "history_base": base })), user("C")];
    let path = home.write(&file_name("_2.jsonl"), jsonl(&lines));
    assert_eq!(said(&home.record(&path)), ["A", "C"]);
    assert_eq!(Codex.transcripts(&home.env, None), [path]);
}

#[test]
fn a_damaged_compressed_file_is_refused() {
    let home = Home::new();
    let refusal = home.refusal(&home.write(&file_name(".jsonl.zst"), "not packed"));
    assert!(refusal.contains("cannot unpack"), "{refusal}");
}
