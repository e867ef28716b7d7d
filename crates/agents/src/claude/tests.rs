use std::time::Instant;

use handoff_base::Environment;
use handoff_session::record::Record;
use handoff_session::{OpenRecord, Session};
use serde_json::json;

use super::ClaudeCode;

#[test]
fn out_of_time_it_keeps_its_progress_and_has_the_newest_work() {
    let folder = tempfile::tempdir().unwrap();
    let (env, path) =
        (Environment::new(folder.path().into(), [], 0), folder.path().join("transcript.jsonl"));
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
