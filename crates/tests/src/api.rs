//! A Messages API on loopback that gives scripted replies and keeps the requests.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};
use uuid::Uuid;

use crate::reader::ReaderScript;

pub struct Api {
    server: Arc<Server>,
    script: Arc<Mutex<Script>>,
}

/// What is still to be said. Once a queue is empty, the answer is "ok".
#[derive(Default)]
pub struct Script {
    pub main: VecDeque<Reply>,
    pub subagent: VecDeque<Reply>,
    pub summaries: VecDeque<String>,
    pub requests: Vec<Request>,
    pub writer: VecDeque<Reply>,
    pub writer_requests: Vec<Request>,
    /// While this is set, the background writer gets no answer.
    pub holds_writer: bool,
    /// While this is set, a compaction gets no summary.
    pub holds_summary: bool,
    /// These are the questions of `doctor --model`.
    pub small_requests: Vec<Request>,
    pub reader: ReaderScript,
}

#[derive(Clone)]
pub struct Reply {
    block: Value,
    tokens: u64,
    stop: &'static str,
    status: u16,
    /// When the subscription's limit is lifted, if this reply says that it is reached.
    resets_at: Option<i64>,
}

#[derive(Clone)]
pub struct Request {
    pub body: Value,
    pub is_subagent: bool,
}

pub fn text(text: &str) -> Reply {
    Reply {
        block: json!({ "type": "text", "text": text }),
        tokens: 20_000,
        stop: "end_turn",
        status: 200,
        resets_at: None,
    }
}

pub fn tool(name: &str, input: Value) -> Reply {
    let id = format!("toolu_{}", Uuid::new_v4().simple());
    Reply {
        block: json!({ "type": "tool_use", "id": id, "name": name, "input": input }),
        stop: "tool_use",
        ..text("")
    }
}

pub fn bash(command: &str) -> Reply {
    tool("Bash", json!({ "command": command }))
}

pub fn refusal() -> Reply {
    Reply { stop: "refusal", ..text("I cannot help with that.") }
}

pub fn error(status: u16) -> Reply {
    Reply { status, ..text("") }
}

/// Claude Code takes it for that only if it has an OAuth token.
pub fn usage_limit(resets_at: i64) -> Reply {
    Reply { resets_at: Some(resets_at), ..error(429) }
}

impl Reply {
    /// Reports this much input. Claude Code puts off compacting if a session's first reply is large.
    pub fn at(self, tokens: u64) -> Self {
        Self { tokens, ..self }
    }

    fn events(&self, model: &Value) -> String {
        let usage = json!({
            "input_tokens": 10, "cache_creation_input_tokens": 90, "cache_read_input_tokens": self.tokens - 100, "output_tokens": 50,
        });
        let mut start = self.block.clone();
        let delta = match self.block["type"] == "text" {
            true => {
                json!({ "type": "text_delta", "text": std::mem::replace(&mut start["text"], json!("")) })
            }
            false => {
                json!({ "type": "input_json_delta", "partial_json": std::mem::replace(&mut start["input"], json!({})).to_string() })
            }
        };
        let id = format!("msg_{}", Uuid::new_v4().simple());
        let message = json!({ "id": id, "type": "message", "role": "assistant", "model": model, "content": [], "usage": usage });
        let events = [
            json!({ "type": "message_start", "message": message }),
            json!({ "type": "content_block_start", "index": 0, "content_block": start }),
            json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
            json!({ "type": "content_block_stop", "index": 0 }),
            json!({ "type": "message_delta", "delta": { "stop_reason": self.stop }, "usage": usage }),
            json!({ "type": "message_stop" }),
        ];
        events
            .map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap()))
            .concat()
    }
}

impl Request {
    pub fn messages(&self) -> &[Value] {
        self.body["messages"].as_array().unwrap()
    }

    /// All that the model reads in the messages.
    pub fn text(&self) -> String {
        flatten(&self.body["messages"])
    }

    /// What follows the last assistant message.
    pub fn latest(&self) -> String {
        flatten(
            &self
                .messages()
                .rsplit(|message| message["role"] == "assistant")
                .next()
                .unwrap()
                .into(),
        )
    }

    pub fn is_compaction(&self) -> bool {
        self.latest().contains("create a detailed summary of")
    }

    fn is_writer(&self) -> bool {
        self.text().contains("[AUTO-HANDOFF writer]")
    }

    /// The digest and then the conversation, or nothing.
    pub fn restored(&self) -> String {
        [self.digest(), self.conversation()].concat()
    }

    /// The parts of the carried conversation, in order.
    pub fn conversation(&self) -> String {
        conversation_in(&self.text())
    }

    /// The digest of a restore, or nothing. It must not be there twice.
    pub fn digest(&self) -> String {
        let text = self.text();
        let mut parts = text.split("[AUTO-HANDOFF restore]").skip(1);
        let restored = parts.next().unwrap_or_default().split("</system-reminder>").next().unwrap();
        let restored = crate::simulated::digest(restored).to_owned();
        assert_eq!(parts.count(), 0, "restored twice:\n{text}");
        restored
    }
}

/// The parts of the carried conversation in `text`, in order. Each must be there, and only once.
#[track_caller]
pub fn conversation_in(text: &str) -> String {
    let starts = text.match_indices("<conversation part=\"").map(|(start, _)| &text[start..]);
    let mut parts =
        Vec::from_iter(starts.flat_map(|it| it.split_inclusive("</conversation>").next()));
    parts.sort_unstable();
    for (number, part) in (1..).zip(&parts) {
        let opening = format!("<conversation part=\"{number}/{}\">", parts.len());
        assert!(
            part.starts_with(&opening) && part.ends_with("</conversation>"),
            "{opening}: {text}"
        );
    }
    parts.join("\n")
}

fn flatten(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        Value::Array(parts) => parts.iter().map(flatten).collect::<Vec<_>>().join("\n"),
        Value::Object(_) => flatten(&content["text"]) + &flatten(&content["content"]),
        _ => String::new(),
    }
}

impl Api {
    pub fn start() -> Self {
        assert!(crate::host::is_isolated(), "run the test inside `isolated`");
        let api =
            Self { server: Arc::new(Server::http("127.0.0.1:0").unwrap()), script: Arc::default() };
        let (server, script) = (Arc::clone(&api.server), Arc::clone(&api.script));
        std::thread::spawn(move || {
            for (request, script) in server.incoming_requests().zip(std::iter::repeat(script)) {
                std::thread::spawn(move || answer(request, &script));
            }
        });
        api
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.server.server_addr())
    }

    pub fn script(&self) -> MutexGuard<'_, Script> {
        self.script.lock().unwrap()
    }
}

fn answer(mut http: tiny_http::Request, script: &Mutex<Script>) {
    let body: Value =
        serde_json::from_reader(std::io::BufReader::new(http.as_reader())).unwrap_or_default();
    let is_messages = http.url().split('?').next() == Some("/v1/messages");
    let request = Request { body: body.clone(), is_subagent: false };
    let asked = if is_messages { request.text() } else { String::new() };
    let small_reply = if asked.contains("[AUTO-HANDOFF doctor]") {
        script.lock().unwrap().small_requests.push(request);
        Some("ready".to_owned())
    } else {
        script.lock().unwrap().reader.take(&asked)
    };
    if let Some(reply) = small_reply {
        while script.lock().unwrap().reader.is_held {
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        // A mod's question about a text alone is not streamed.
        let usage = json!({ "input_tokens": 20, "output_tokens": 1 });
        let message = json!({ "type": "message", "role": "assistant", "content": [text(&reply).block], "usage": usage });
        let (kind, content) = match body["stream"] == true {
            true => ("text/event-stream", text(&reply).events(&body["model"])),
            false => ("application/json", message.to_string()),
        };
        let header = Header::from_bytes("content-type", kind).unwrap();
        _ = http.respond(Response::from_string(content).with_header(header));
        return;
    }
    if !is_messages || body["stream"] != true {
        _ = http.respond(Response::from_string("{}").with_status_code(404));
        return;
    }
    let is_subagent =
        http.headers().iter().any(|header| header.field.equiv("x-claude-code-agent-id"));
    let request = Request { body, is_subagent };
    let reply = script.lock().unwrap().take_reply(&request).unwrap_or_else(|| text("ok"));
    let is_held = || {
        let script = script.lock().unwrap();
        (request.is_writer() && script.holds_writer)
            || (request.is_compaction() && script.holds_summary)
    };
    while is_held() {
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    let (kind, content) = match reply.status {
        200 => ("text/event-stream", reply.events(&request.body["model"])),
        _ => (
            "application/json",
            json!({ "type": "error", "error": { "type": "api_error", "message": "Scripted." } })
                .to_string(),
        ),
    };
    let header = Header::from_bytes("content-type", kind).unwrap();
    let mut response =
        Response::from_string(content).with_status_code(reply.status).with_header(header);
    if let Some(at) = reply.resets_at.map(|at| at.to_string()) {
        for (name, value) in
            [("status", "rejected"), ("representative-claim", "five_hour"), ("reset", &at)]
        {
            let name = format!("anthropic-ratelimit-unified-{name}");
            response.add_header(Header::from_bytes(name, value).unwrap());
        }
    }
    _ = http.respond(response);
}

impl Script {
    fn take_reply(&mut self, request: &Request) -> Option<Reply> {
        if request.is_writer() {
            self.writer_requests.push(request.clone());
            return self.writer.pop_front();
        }
        // Titles and other side requests come without tools.
        if request.body["tools"].as_array().is_none_or(Vec::is_empty) && !request.is_compaction() {
            return None;
        }
        self.requests.push(request.clone());
        if request.is_compaction() {
            let summary = self.summaries.pop_front().unwrap_or_else(|| "Work went on.".to_owned());
            return Some(text(&format!(
                "<analysis>Scripted.</analysis><summary>{summary}</summary>"
            )));
        }
        if request.is_subagent { self.subagent.pop_front() } else { self.main.pop_front() }
    }
}
