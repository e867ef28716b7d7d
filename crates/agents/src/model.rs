//! A `Question` is put to the user's own agent, which passes it to a model. Each host has its own
//! way to do that, and all of them give an `Answer`.

use std::time::Duration;

use handoff_base::redact::redact;
use handoff_base::text;
use handoff_session::Session;
use handoff_session::writer_state::{Spent, WriterOutcome};
use serde_json::Value;

/// This variable is set for an agent that we start, and for all that it starts. Where it is set,
/// our hooks do nothing.
pub const MARK: &str = "AUTO_HANDOFF_WRITER";

pub struct Question<'a> {
    /// It is redacted.
    pub prompt: &'a str,
    pub reach: Reach,
    pub limit: Duration,
}

/// This says what the model sees besides the prompt. It can run no tool in any case.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reach {
    /// The request repeats the session's own, and so is read from the prompt cache.
    Conversation,
    TextAlone,
    /// The text is alone, but the question is rare and needs more than the smallest model.
    HardText,
}

pub struct Answer {
    pub reply: Result<String, NoReply>,
    /// A reply that is of no use was paid for too.
    pub spent: Spent,
}

/// This says why a question got no reply that can be used.
#[derive(Debug, PartialEq)]
pub struct NoReply {
    pub outcome: WriterOutcome,
    pub detail: String,
}

impl NoReply {
    pub fn new(outcome: WriterOutcome, detail: &str) -> Self {
        Self { outcome, detail: text::clip(&redact(detail), 160) }
    }
}

impl From<anyhow::Error> for NoReply {
    fn from(error: anyhow::Error) -> Self {
        Self::new(WriterOutcome::Failed, &format!("{error:#}"))
    }
}

impl From<NoReply> for Answer {
    fn from(cause: NoReply) -> Self {
        Self { reply: Err(cause), spent: Spent::default() }
    }
}

/// Takes the secrets and the private text out of a reply. In JSON that is done text by text, since
/// a cut across its quotation marks would spoil the whole reply.
pub fn cleaned(session: &Session<'_>, reply: &str) -> String {
    let clean = |text: &str| session.without_hidden(redact(text));
    let unfenced = reply.trim().trim_start_matches("```json").trim_matches('`');
    match serde_json::from_str::<Value>(unfenced) {
        Ok(mut json) if json.is_object() || json.is_array() => {
            change_texts(&mut json, &clean);
            json.to_string()
        }
        _ => clean(reply),
    }
}

fn change_texts(json: &mut Value, change: &dyn Fn(&str) -> String) {
    match json {
        Value::String(text) => *text = change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| change_texts(item, change)),
        Value::Object(fields) => fields.values_mut().for_each(|field| change_texts(field, change)),
        _ => {}
    }
}
