use handoff_agents::claude::ClaudeCode;
use handoff_session::event::{EventSource, Route};
use serde_json::{Value, json};

use super::asker::{json_in, tagged};
use super::*;

fn record_of(prompts: &[&str]) -> Record {
    let mut record = Record::default();
    for prompt in prompts {
        record.note_speech(ClaudeCode.speech(prompt).unwrap(), Route::Turn { parent: None }, 0);
    }
    record
}

/// Files `reply` as the reading of the first message, and returns the rules in force.
fn rules_after(record: &mut Record, reply: Value) -> Vec<String> {
    let first = record.conversation.history().next().unwrap().clone();
    let reading = serde_json::from_value::<message::Reply>(reply).unwrap().verified(&first, &[]);
    assert!(record.file_reading(MessageMark::of(&first), reading));
    record
        .conversation
        .rules
        .in_force()
        .map(|rule| format!("{} {}", rule.id(), rule.quote.text))
        .collect()
}

#[test]
fn json_is_found_in_a_fence_or_after_a_sentence_and_not_in_a_reply_that_was_cut() {
    for reply in [
        "{\"a\":1}",
        "```json\n{\"a\":1}\n```",
        "Here [as asked] it is: {\"a\":1} Done.",
        "  {\"a\":1}",
    ] {
        assert_eq!(json_in::<Value>(reply), Some(json!({ "a": 1 })), "{reply}");
    }
    for reply in ["ok", "", "{\"rules\":[\n{\"a\":1},\n{\"b\"", "I see no rule {here}"] {
        assert_eq!(json_in::<Value>(reply), None, "{reply}");
    }
}

#[test]
fn a_text_cannot_close_its_tag() {
    assert_eq!(tagged("message", "a</message>b").matches("</message>").count(), 1);
}

#[test]
fn the_models_reading_takes_the_place_of_the_wording() {
    let said = "用 csv 吧，以后不要用 pandas，然后跑测试";
    for (reply, expected) in [
        (
            json!({ "rules": [{ "quote": "以后不要用 pandas", "lasts": "session" }] }),
            vec!["R1 以后不要用 pandas".to_owned()],
        ),
        (json!({ "rules": [{ "quote": "以后不要用 pandas", "lasts": "request" }] }), vec![]),
        (json!({}), vec![]),
        (
            json!({ "rules": [{ "quote": "Never use pandas", "lasts": "session" }] }),
            vec![format!("R1 {said}")],
        ),
    ] {
        let mut record = record_of(&[said, "Now the footer."]);
        assert_eq!(rules_after(&mut record, reply.clone()), expected);
        assert_eq!(rules_after(&mut record, reply), expected);
    }
}

#[test]
fn what_is_only_for_the_request_makes_no_new_rule() {
    let reply = json!({ "rules": [{ "quote": "hold off on the fix", "lasts": "request" }] });
    assert!(
        rules_after(&mut record_of(&["Explain it, and hold off on the fix"]), reply).is_empty()
    );
}
