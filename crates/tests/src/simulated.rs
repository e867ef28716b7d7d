//! A stand-in for Claude Code that writes a transcript and runs what `hooks.json` names, for inputs
//! that the real one cannot be made to give.

use std::cell::{Cell, RefCell};
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use uuid::Uuid;

use crate::{Ran, World, plugin};

pub const SESSION: &str = "5e551011-0000-4000-8000-000000000001";

pub struct Simulated<'a> {
    pub world: &'a World,
    pub id: String,
    pub project: PathBuf,
    pub transcript: PathBuf,
    /// The usage that the next replies report.
    pub tokens: Cell<u64>,
    /// The uuid of the last line.
    pub parent: RefCell<Value>,
}

impl<'a> Simulated<'a> {
    pub fn new(world: &'a World) -> Self {
        Self::with_id(world, SESSION)
    }

    pub fn with_id(world: &'a World, id: &str) -> Self {
        let transcript = world.config.join(format!("{id}.jsonl"));
        File::options().create(true).append(true).open(&transcript).unwrap();
        let (id, project) = (id.to_owned(), world.project.clone());
        Self {
            world,
            id,
            project,
            transcript,
            tokens: Cell::new(20_000),
            parent: RefCell::default(),
        }
    }

    /// The process that Claude Code would start for `event`, or the first of them.
    pub fn hook(&self, event: &str) -> Command {
        if event == "StatusLine" {
            return self.world.command(plugin::staged().join("bin/handoff-statusline"));
        }
        self.command_of(&hook_groups(event)[0]["hooks"][0])
    }

    /// All that it would start after a compaction.
    pub fn restoring_hooks(&self) -> Vec<Command> {
        let groups = hook_groups("SessionStart");
        let hooks = groups.iter().flat_map(|group| group["hooks"].as_array().unwrap());
        hooks.map(|hook| self.command_of(hook)).collect()
    }

    fn command_of(&self, hook: &Value) -> Command {
        let root = plugin::staged();
        let mut command = self.world.command(
            hook["command"]
                .as_str()
                .unwrap()
                .replace("${CLAUDE_PLUGIN_ROOT}", root.to_str().unwrap()),
        );
        command.args(hook["args"].as_array().unwrap().iter().filter_map(Value::as_str));
        command
            .env("CLAUDE_PROJECT_DIR", &self.project)
            .env("CLAUDE_PLUGIN_ROOT", root)
            .env("CLAUDE_CODE_SESSION_ID", &self.id);
        command
    }

    pub fn payload(&self, event: &str, fields: Value) -> Value {
        let common = json!({
            "session_id": self.id, "transcript_path": self.transcript, "cwd": self.project, "hook_event_name": event,
        });
        merged(common, fields)
    }

    /// Returns what the hook printed. It must exit 0.
    #[track_caller]
    pub fn fire(&self, event: &str, fields: Value) -> String {
        Ran::with_input(&mut self.hook(event), self.payload(event, fields).to_string().as_bytes())
            .ok()
    }

    pub fn status_line(&self, fields: Value) -> String {
        let input = self.payload("StatusLine", fields).to_string();
        Ran::with_input(self.hook("StatusLine").env("NO_COLOR", "1"), input.as_bytes())
            .ok()
            .trim_end()
            .to_owned()
    }

    pub fn append_raw(&self, bytes: impl AsRef<[u8]>) {
        File::options()
            .append(true)
            .open(&self.transcript)
            .unwrap()
            .write_all(bytes.as_ref())
            .unwrap();
    }

    /// Adds a line as the child of the last one, and returns it.
    pub fn append(&self, fields: Value) -> Value {
        let uuid = json!(Uuid::new_v4().to_string());
        let common = json!({ "parentUuid": self.parent.replace(uuid.clone()), "uuid": uuid, "timestamp": "2026-03-02T09:00:00Z" });
        let line = merged(common, fields);
        self.append_raw(format!("{line}\n"));
        line
    }

    pub fn append_user(&self, content: impl Into<Value>) -> Value {
        self.append(
            json!({ "type": "user", "message": { "role": "user", "content": content.into() } }),
        )
    }

    pub fn append_assistant(&self, block: Value, usage: Value) -> Value {
        let message = json!({ "role": "assistant", "model": "claude-opus-5-6", "content": [block], "usage": usage });
        self.append(json!({ "type": "assistant", "message": message }))
    }

    /// The user types something.
    pub fn say(&self, prompt: &str) -> String {
        let printed = self.fire("UserPromptSubmit", json!({ "prompt": prompt }));
        self.append_user(prompt);
        printed
    }

    /// The model ends its turn.
    pub fn reply(&self, text: &str) -> String {
        self.append_assistant(
            json!({ "type": "text", "text": text }),
            json!({ "input_tokens": self.tokens.get() }),
        );
        self.fire("Stop", json!({ "last_assistant_message": text }))
    }

    /// The model calls a tool, which gives a response or an error.
    pub fn call(&self, tool: &str, input: Value, outcome: Result<Value, &str>) -> String {
        let id = format!("toolu_{}", Uuid::new_v4().simple());
        let block = json!({ "type": "tool_use", "id": id, "name": tool, "input": input });
        self.append_assistant(block, json!({ "input_tokens": self.tokens.get() }));
        let call = json!({ "tool_name": tool, "tool_input": input, "tool_use_id": id });
        let printed = match &outcome {
            Ok(response) => {
                self.fire("PostToolUse", merged(call, json!({ "tool_response": response })))
            }
            Err(error) => self.fire("PostToolUseFailure", merged(call, json!({ "error": error }))),
        };
        let text = outcome
            .as_ref()
            .map_or_else(|error| *error, |response| response["stdout"].as_str().unwrap_or("ok"));
        let result = json!({ "type": "tool_result", "tool_use_id": id, "content": text, "is_error": outcome.is_err() });
        let message = json!({ "role": "user", "content": [result] });
        self.append(
            json!({ "type": "user", "message": message, "toolUseResult": outcome.as_ref().ok() }),
        );
        printed
    }

    pub fn bash(&self, command: &str, stdout: &str) -> String {
        self.call(
            "Bash",
            json!({ "command": command }),
            Ok(json!({ "stdout": stdout, "stderr": "" })),
        )
    }

    /// The file is made if it is not there, since one that is gone is not restored.
    pub fn edit(&self, path: &str) {
        if !self.project.join(path).exists() {
            self.world.write(self.project.join(path), "after");
        }
        let input = json!({ "file_path": self.project.join(path), "old_string": "before", "new_string": "after" });
        self.call("Edit", input, Ok(json!({ "structuredPatch": [{ "newStart": 12 }] })));
    }

    /// A whole compaction. Returns the text that the model is given after it.
    pub fn compact(&self, summary: &str) -> String {
        let reply = format!("<analysis>Unseen.</analysis><summary>{summary}</summary>");
        self.fire("PreCompact", json!({ "trigger": "manual" }));
        self.fire(
            "SubagentStop",
            json!({ "agent_id": "a1", "agent_type": "", "last_assistant_message": reply }),
        );
        let restored = self.start("compact");
        self.fire("PostCompact", json!({ "trigger": "manual", "compact_summary": reply }));
        self.append(json!({ "type": "system", "subtype": "compact_boundary", "parentUuid": null }));
        let content =
            format!("This session is being continued from an earlier one.\n\nSummary:\n{summary}");
        self.append(
            json!({ "type": "user", "isCompactSummary": true, "message": { "role": "user", "content": content } }),
        );
        restored
    }

    /// Returns the text that SessionStart gives the model. A restore has its digest first.
    pub fn start(&self, source: &str) -> String {
        match source {
            "compact" => self.restore().join("\n"),
            _ => added_context(&self.fire("SessionStart", json!({ "source": source }))),
        }
    }

    /// What each of the restoring hooks gives, if anything. They run at once, as in Claude Code.
    pub fn restore(&self) -> Vec<String> {
        let input = self.payload("SessionStart", json!({ "source": "compact" })).to_string();
        let run = |mut hook: Command| Ran::with_input(&mut hook, input.as_bytes()).ok();
        let mut pieces: Vec<String> = std::thread::scope(|scope| {
            let hooks = self.restoring_hooks().into_iter();
            let running = Vec::from_iter(hooks.map(|hook| scope.spawn(|| run(hook))));
            running.into_iter().map(|hook| added_context(&hook.join().unwrap())).collect()
        });
        pieces.retain(|piece| !piece.is_empty());
        pieces.sort_by_key(|piece| (piece.starts_with('<'), piece.clone()));
        pieces
    }

    pub fn layer(&self, number: u8) -> String {
        self.world.read(self.world.layer(number, &self.id))
    }

    /// Layer 2 with its numbered files.
    pub fn whole_layer2(&self) -> String {
        let files = self
            .world
            .our_files()
            .into_iter()
            .filter(|file| file.to_string_lossy().contains("-full"));
        files.map(|file| self.world.read(file)).collect()
    }
}

fn hook_groups(event: &str) -> Vec<Value> {
    let table = fs::read(plugin::staged().join("hooks/hooks.json")).unwrap();
    serde_json::from_slice::<Value>(&table).unwrap()["hooks"][event].as_array().unwrap().clone()
}

/// A restore or a resume without its conversation: what the plugin says in its own voice.
pub fn digest(text: &str) -> &str {
    text.split("<conversation part=").next().unwrap_or_default()
}

pub fn added_context(printed: &str) -> String {
    let reply: Value =
        if printed.is_empty() { Value::Null } else { serde_json::from_str(printed).unwrap() };
    reply["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default().to_owned()
}

pub fn merged(mut object: Value, more: Value) -> Value {
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}
