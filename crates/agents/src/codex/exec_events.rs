//! `Events` is what `codex exec --json` has printed, and gives the reply and its cost (0.177.3).

use std::path::Path;

use handoff_base::Tokens;
use handoff_base::store::json;
use handoff_session::writer_state::{Spent, WriterOutcome};
use serde_json::Value;

use super::tail;
use crate::calls::values::string;
use crate::model::NoReply;

/// An error has only its message, and one of these shows that a limit was reached.
const LIMIT_PHRASES: [&str; 2] = ["usage limit", "429 Too Many Requests"];

pub struct Events(Vec<Value>);

impl Events {
    pub fn read(output: &str) -> Self {
        Self(output.lines().filter_map(|line| json::decode(line.as_bytes()).ok()).collect())
    }

    fn last(&self, kind: &str) -> Option<&Value> {
        self.0.iter().rfind(|event| event["type"] == kind)
    }

    /// Returns `None` if the turn has not ended.
    pub fn reply(&self) -> Option<Result<String, NoReply>> {
        if let Some(failure) = self.last("turn.failed") {
            let message = string(&failure["error"]["message"]);
            let is_limit = LIMIT_PHRASES.iter().any(|phrase| message.contains(phrase));
            let outcome = if is_limit { WriterOutcome::RateLimited } else { WriterOutcome::Failed };
            return Some(Err(NoReply::new(outcome, message)));
        }
        self.last("turn.completed")?;
        let message = self.0.iter().rfind(|event| event["item"]["type"] == "agent_message");
        let text = message.map(|event| string(&event["item"]["text"]).to_owned());
        Some(text.ok_or(NoReply::new(WriterOutcome::Malformed, "")))
    }

    /// A fork's count goes on from that of its session, whose file is `forked`. A turn that fails
    /// has no count.
    pub fn spent(&self, forked: Option<&Path>) -> Spent {
        let Some(completed) = self.last("turn.completed") else { return Spent::default() };
        let total = &completed["usage"];
        let before = forked.and_then(|path| self.total_at_fork(path, total)).unwrap_or_default();
        let own = |key: &str| Tokens(count(total, key).saturating_sub(count(&before, key)));
        Spent {
            input: own("input_tokens"),
            cache_read: own("cached_input_tokens"),
            output: own("output_tokens"),
        }
    }

    /// The session has gone on meanwhile. The fork's id holds the time at which it was made.
    fn total_at_fork(&self, path: &Path, total: &Value) -> Option<Value> {
        let id = uuid::Uuid::try_parse(self.last("thread.started")?["thread_id"].as_str()?).ok()?;
        let (seconds, nanoseconds) = id.get_timestamp()?.to_unix();
        let made = chrono::DateTime::from_timestamp(seconds.try_into().ok()?, nanoseconds)?;
        let found = tail::find(path, &[r#""token_count""#], usize::MAX, |line| {
            let at = chrono::DateTime::parse_from_rfc3339(line.timestamp.as_str()?).ok()?;
            let before = line.payload["info"].get("total_token_usage")?;
            let is_part = count(before, "input_tokens") < count(total, "input_tokens");
            (at <= made && is_part).then(|| before.clone())
        });
        found.ok()?
    }
}

fn count(usage: &Value, key: &str) -> u64 {
    usage[key].as_u64().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::codex::testing::{event, jsonl};
    use crate::testing::Home;

    #[test]
    fn a_turn_gives_its_last_message_or_the_cause() {
        let message = |text| json!({ "item": { "type": "agent_message", "text": text } });
        let completed = || json!({ "type": "turn.completed" });
        let failed = |text| json!({ "type": "turn.failed", "error": { "message": text } });
        for (events, expected) in [
            (vec![message("A"), message("B"), completed()], Some(Ok("B".to_owned()))),
            (vec![message("A")], None),
            (vec![completed()], Some(Err(WriterOutcome::Malformed))),
            (vec![failed("You’ve hit your usage limit.")], Some(Err(WriterOutcome::RateLimited))),
            (vec![message("A"), failed("401 Unauthorized")], Some(Err(WriterOutcome::Failed))),
        ] {
            let reply = Events::read(&jsonl(&events)).reply();
            assert_eq!(reply.map(|reply| reply.map_err(|cause| cause.outcome)), expected);
        }
    }

    #[test]
    fn a_fork_has_spent_what_its_session_had_not_when_it_was_made() {
        let usage = |input: u64| json!({ "input_tokens": input, "output_tokens": input / 10 });
        let counted = |second: u8, input| {
            let info = json!({ "total_token_usage": usage(input) });
            let mut line = event(json!({ "type": "token_count", "info": info }));
            line["timestamp"] = format!("1970-01-01T00:00:0{second}.000Z").into();
            line
        };
        let home = Home::new();
        let path =
            home.write("a.jsonl", jsonl(&[counted(1, 100), counted(4, 300), counted(5, 600)]));
        // This id was made at 4.096 seconds.
        let events = Events::read(&jsonl(&[
            json!({ "type": "thread.started", "thread_id": "00000000-1000-7000-8000-000000000000" }),
            json!({ "type": "turn.completed", "usage": usage(700) }),
        ]));
        let Spent { input, output, .. } = events.spent(Some(&path));
        assert_eq!([input, output, events.spent(None).input], [400, 40, 700].map(Tokens));
    }
}
