//! A Messages API on loopback that gives scripted replies and keeps the requests.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};
use uuid::Uuid;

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
}

#[derive(Clone)]
pub struct Reply {
    block: Value,
    tokens: u64,
}

#[derive(Clone)]
pub struct Request {
    pub body: Value,
    pub is_subagent: bool,
}

pub fn text(text: &str) -> Reply {
    Reply { block: json!({ "type": "text", "text": text }), tokens: 20_000 }
}

pub fn tool(name: &str, input: Value) -> Reply {
    let id = format!("toolu_{}", Uuid::new_v4().simple());
    Reply { block: json!({ "type": "tool_use", "id": id, "name": name, "input": input }), ..text("") }
}

pub fn bash(command: &str) -> Reply {
    tool("Bash", json!({ "command": command }))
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
        let (delta, stop) = match self.block["type"] == "text" {
            true => {
                (json!({ "type": "text_delta", "text": std::mem::replace(&mut start["text"], json!("")) }), "end_turn")
            }
            false => {
                let input = std::mem::replace(&mut start["input"], json!({})).to_string();
                (json!({ "type": "input_json_delta", "partial_json": input }), "tool_use")
            }
        };
        let id = format!("msg_{}", Uuid::new_v4().simple());
        let message =
            json!({ "id": id, "type": "message", "role": "assistant", "model": model, "content": [], "usage": usage });
        let events = [
            json!({ "type": "message_start", "message": message }),
            json!({ "type": "content_block_start", "index": 0, "content_block": start }),
            json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
            json!({ "type": "content_block_stop", "index": 0 }),
            json!({ "type": "message_delta", "delta": { "stop_reason": stop }, "usage": usage }),
            json!({ "type": "message_stop" }),
        ];
        events.map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap())).concat()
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
        flatten(&self.messages().rsplit(|message| message["role"] == "assistant").next().unwrap().into())
    }

    pub fn is_compaction(&self) -> bool {
        self.latest().contains("create a detailed summary of")
    }

    /// Our restored text, or nothing. It must not be there twice.
    pub fn restored(&self) -> String {
        let text = self.text();
        let mut parts = text.split("[AUTO-HANDOFF restore]").skip(1);
        let restored = parts.next().unwrap_or_default().split("</system-reminder>").next().unwrap().to_owned();
        assert_eq!(parts.count(), 0, "restored twice:\n{text}");
        restored
    }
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
        let api = Self { server: Arc::new(Server::http("127.0.0.1:0").unwrap()), script: Arc::default() };
        let (server, script) = (Arc::clone(&api.server), Arc::clone(&api.script));
        std::thread::spawn(move || server.incoming_requests().for_each(|request| answer(request, &script)));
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
    let body: Value = serde_json::from_reader(std::io::BufReader::new(http.as_reader())).unwrap_or_default();
    if http.url().split('?').next() != Some("/v1/messages") || body["stream"] != true {
        _ = http.respond(Response::from_string("{}").with_status_code(404));
        return;
    }
    let is_subagent = http.headers().iter().any(|header| header.field.equiv("x-claude-code-agent-id"));
    let (request, mut script) = (Request { body, is_subagent }, script.lock().unwrap());
    // Titles and other side requests come without tools.
    let has_tools = request.body["tools"].as_array().is_some_and(|tools| !tools.is_empty());
    let reply = match () {
        () if request.is_compaction() => {
            let summary = script.summaries.pop_front().unwrap_or_else(|| "Work went on.".to_owned());
            Some(text(&format!("<analysis>Scripted.</analysis><summary>{summary}</summary>")))
        }
        () if is_subagent => script.subagent.pop_front(),
        () if has_tools => script.main.pop_front(),
        () => None,
    };
    let events = reply.unwrap_or_else(|| text("ok")).events(&request.body["model"]);
    if has_tools || request.is_compaction() {
        script.requests.push(request);
    }
    drop(script);
    _ = http.respond(
        Response::from_string(events).with_header(Header::from_bytes("content-type", "text/event-stream").unwrap()),
    );
}
