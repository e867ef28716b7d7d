//! The real Codex, with a Responses API on loopback that gives scripted replies and keeps the requests.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};
use uuid::Uuid;

use crate::reader::ReaderScript;
use crate::tmux::Tmux;
use crate::{Ran, World, files_below, plugin, wait_until};

pub const PINNED: &str = "0.177.3";
/// Codex is set to compact after a reply that reports this much input.
pub const FULL: u64 = 60_000;
/// A question of auto-handoff's own opens with one of these.
pub const QUESTION_MARKS: [&str; 2] = ["[AUTO-HANDOFF writer]", "[AUTO-HANDOFF doctor]"];

pub struct Codex<'a> {
    world: &'a World,
    script: Arc<Mutex<Script>>,
}

/// What is still to be said. Once the queue is empty, the answer is "ok".
#[derive(Default)]
pub struct Script {
    pub replies: VecDeque<Reply>,
    pub summary: String,
    /// All that the model reads in each, less those for a title or a summary.
    pub requests: Vec<String>,
    /// These are the same requests, whole.
    pub bodies: Vec<Value>,
    pub compactions: usize,
    /// The questions of auto-handoff's own get these replies, and are kept apart.
    pub answers: VecDeque<Reply>,
    pub questions: Vec<Value>,
    /// If this is set, all but 100 tokens of each input are said to come from the cache.
    pub has_cache: bool,
    pub reader: ReaderScript,
    held: Vec<(tiny_http::Request, Reply)>,
}

pub struct Reply {
    /// `None` is the usage limit.
    item: Option<Value>,
    tokens: u64,
    is_held: bool,
}

/// The first call needs the network, so make it before `isolated`.
pub fn program() -> PathBuf {
    plugin::from_npm("codex", "@openai/codex", PINNED)
}

pub fn text(text: &str) -> Reply {
    let content = json!([{ "type": "output_text", "text": text }]);
    let id = format!("msg_{}", Uuid::new_v4().simple());
    reply(json!({ "type": "message", "role": "assistant", "id": id, "content": content }))
}

/// Current models call their tools from JavaScript.
pub fn tool(name: &str, arguments: Value) -> Reply {
    let id = format!("call_{}", Uuid::new_v4().simple());
    let source = format!("text(await tools.{name}({arguments}))");
    reply(json!({ "type": "custom_tool_call", "call_id": id, "name": "exec", "input": source }))
}

pub fn shell(command: &str) -> Reply {
    tool("exec_command", json!({ "cmd": command, "login": false }))
}

pub fn patch(body: &str) -> Reply {
    tool("apply_patch", format!("*** Begin Patch\n{body}\n*** End Patch").into())
}

/// Calls a tool without JavaScript, as older models do. A patch is a string.
pub fn direct_call(name: &str, arguments: Value) -> Reply {
    let id = format!("call_{}", Uuid::new_v4().simple());
    let (kind, key, input) = match arguments {
        Value::String(text) => ("custom_tool_call", "input", text),
        other => ("function_call", "arguments", other.to_string()),
    };
    reply(json!({ "type": kind, "call_id": id, "name": name, key: input }))
}

pub fn usage_limit() -> Reply {
    Reply { item: None, tokens: 0, is_held: false }
}

fn reply(item: Value) -> Reply {
    Reply { item: Some(item), tokens: 20_000, is_held: false }
}

impl Reply {
    pub fn at(self, tokens: u64) -> Self {
        Self { tokens, ..self }
    }

    /// It is not given until `Codex::release`.
    pub fn held(self) -> Self {
        Self { is_held: true, ..self }
    }
}

impl<'a> Codex<'a> {
    /// Puts Codex on the world's PATH. With `is_openai`, the server compacts and encrypts the summary.
    pub fn start(world: &'a World, is_openai: bool) -> Self {
        assert!(crate::host::is_isolated(), "run the test inside `isolated`");
        let server = Server::http("127.0.0.1:0").unwrap();
        let url = format!("http://{}/v1", server.server_addr());
        let script = Arc::<Mutex<Script>>::default();
        let shared = Arc::clone(&script);
        std::thread::spawn(move || server.incoming_requests().for_each(|it| answer(it, &shared)));
        let provider = match is_openai {
            true => format!("openai_base_url = {url:?}"),
            false => "model_provider = 'scripted'".to_owned(),
        };
        let config = format!(
            "{provider}\napproval_policy = 'never'\nsandbox_mode = 'danger-full-access'\n\
             check_for_update_on_startup = false\nmodel_auto_compact_token_limit = {}\n\
             [analytics]\nenabled = false\n[tools.update_plan]\nenabled = true\n\
             [model_providers.scripted]\nname = 'scripted'\nbase_url = {url:?}\n\
             [projects.'{}']\ntrust_level = 'trusted'\n",
            FULL - 1_000,
            world.project.display()
        );
        world.write(world.home.join(".codex/config.toml"), config);
        let login = json!({ "auth_mode": "apikey", "OPENAI_API_KEY": "made-up" });
        world.write(world.home.join(".codex/auth.json"), login.to_string());
        // Without this flag it leaves a server running.
        #[cfg(unix)]
        world.add_script("codex", &format!("exec '{}' --no-daemon \"$@\"", binary().display()));
        Self { world, script }
    }

    /// Adds lines to the top of `config.toml`, and tables to its end.
    pub fn configure(&self, top: &str, tables: &str) {
        let file = self.world.home.join(".codex/config.toml");
        self.world.write(&file, format!("{top}\n{}{tables}\n", self.world.read(&file)));
    }

    pub fn script(&self) -> MutexGuard<'_, Script> {
        self.script.lock().unwrap()
    }

    /// Waits until a reply is being held, and gives it.
    pub fn release(&self) {
        wait_until("a reply is held", || !self.script().held.is_empty());
        let mut script = self.script();
        let (http, reply) = script.held.remove(0);
        respond(http, reply, script.has_cache);
    }

    /// One headless turn with the hooks trusted, and its requests. `words` end with the prompt.
    pub fn exec(&self, words: &[&str], replies: impl IntoIterator<Item = Reply>) -> Vec<String> {
        let first = self.script().requests.len();
        self.script().replies.extend(replies);
        let mut command = self.world.command(binary());
        let ran = Ran::of(command.args(["exec", "--dangerously-bypass-hook-trust"]).args(words));
        let requests = self.script().requests[first..].to_vec();
        assert!(!requests.is_empty(), "{ran:?}");
        requests
    }

    /// Runs a command that starts Codex in a terminal, and trusts the hooks as the user would.
    pub fn open_and_trust(&self, words: &[&str]) -> Tmux<'a> {
        let tmux = Tmux::start(self.world, words);
        tmux.wait_for("Hooks need review");
        tmux.press("Down");
        tmux.wait_for("› 2. Trust all");
        tmux.press("Enter");
        tmux
    }

    /// One turn in a terminal. Returns its last request, once `answer` is shown.
    pub fn turn(&self, tmux: &Tmux<'_>, line: &str, calls: Vec<Reply>, answer: &str) -> String {
        self.script().replies.extend(calls.into_iter().chain([text(answer)]));
        self.type_in(tmux, line);
        tmux.wait_for(answer);
        self.script().requests.last().unwrap().clone()
    }

    pub fn type_in(&self, tmux: &Tmux<'_>, line: &str) {
        wait_until_idle(tmux);
        tmux.send('›', line);
    }

    /// Goes back to before the last prompt.
    pub fn rewind(&self, tmux: &Tmux<'_>) {
        wait_until_idle(tmux);
        let files = self.session_files().len();
        tmux.press("Escape");
        tmux.wait_for("esc again");
        tmux.press("Escape");
        tmux.wait_for("↵");
        tmux.press("Enter");
        wait_until("it has rewound", || {
            self.session_files().len() > files && !tmux.typed('›').contains("Ask Codex")
        });
        tmux.press("C-u");
    }

    pub fn session_files(&self) -> Vec<PathBuf> {
        files_below(&self.world.home.join(".codex/sessions"))
    }
}

fn wait_until_idle(tmux: &Tmux<'_>) {
    wait_until("Codex is idle", || {
        tmux.typed('›').contains("Ask Codex") && !tmux.screen().contains("to interrupt")
    });
}

/// npm's program is a Node script that starts this one, and a world has no Node on its PATH.
fn binary() -> PathBuf {
    let packages = program().ancestors().nth(2).unwrap().join("@openai");
    files_below(&packages).into_iter().find(|file| file.ends_with("bin/codex")).unwrap()
}

fn answer(mut http: tiny_http::Request, script: &Mutex<Script>) {
    if http.url() != "/v1/responses" || *http.method() != tiny_http::Method::Post {
        // This sends Codex from WebSockets to plain HTTP at once.
        _ = http.respond(Response::from_string("{}").with_status_code(426));
        return;
    }
    let body: Value = serde_json::from_reader(std::io::BufReader::new(http.as_reader())).unwrap();
    let mut script = script.lock().unwrap();
    let reply = script.take_reply(&body);
    if reply.is_held {
        script.held.push((http, reply));
    } else {
        respond(http, reply, script.has_cache);
    }
}

fn respond(http: tiny_http::Request, Reply { item, tokens, .. }: Reply, has_cache: bool) {
    let Some(item) = item else {
        let error = json!({ "error": { "type": "usage_limit_reached", "plan_type": "plus" } });
        _ = http.respond(Response::from_string(error.to_string()).with_status_code(429));
        return;
    };
    let id = format!("resp_{}", Uuid::new_v4().simple());
    let usage = json!({
        "input_tokens": tokens, "output_tokens": 50, "total_tokens": tokens + 50,
        "input_tokens_details": { "cached_tokens": if has_cache { tokens - 100 } else { 0 } },
    });
    let events = [
        json!({ "type": "response.created", "response": { "id": id } }),
        json!({ "type": "response.output_item.done", "item": item }),
        json!({ "type": "response.completed", "response": { "id": id, "usage": usage } }),
    ];
    let content = events.map(|event| format!("data: {event}\n\n")).concat();
    let header = Header::from_bytes("content-type", "text/event-stream").unwrap();
    _ = http.respond(Response::from_string(content).with_header(header));
}

impl Script {
    fn take_reply(&mut self, body: &Value) -> Reply {
        let input = body["input"].as_array().unwrap();
        if input.iter().any(|item| item["type"] == "compaction_trigger") {
            self.compactions += 1;
            return reply(json!({ "type": "compaction", "encrypted_content": "opaque" }));
        }
        if strings(input.last().unwrap()).contains("CONTEXT CHECKPOINT COMPACTION") {
            self.compactions += 1;
            return text(&format!("Work went on. {}", self.summary));
        }
        // A title is asked for in a fixed format.
        if !body["text"]["format"].is_null() {
            return text("ok");
        }
        let request = strings(&body["input"]);
        if let Some(reply) = self.reader.take(&request) {
            return Reply { is_held: self.reader.is_held, ..text(&reply) };
        }
        if QUESTION_MARKS.iter().any(|mark| request.contains(mark)) {
            self.questions.push(body.clone());
            return self.answers.pop_front().unwrap_or_else(|| text("ok"));
        }
        self.requests.push(request);
        self.bodies.push(body.clone());
        self.replies.pop_front().unwrap_or_else(|| text("ok"))
    }
}

fn strings(value: &Value) -> String {
    let lines =
        |values: Vec<&Value>| values.into_iter().map(strings).collect::<Vec<_>>().join("\n");
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => lines(items.iter().collect()),
        Value::Object(fields) => lines(fields.values().collect()),
        _ => String::new(),
    }
}
