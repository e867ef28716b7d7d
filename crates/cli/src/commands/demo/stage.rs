//! Plays Claude Code's part in the demo: writes the transcript and calls the hooks, in a folder
//! that is thrown away.

use std::cell::Cell;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use handoff_agents::claude::Reply;
use handoff_base::store::lines;
use handoff_base::text::{Language, time};
use handoff_base::{Environment, store, tr, tr_error};
use handoff_core::hook::Hook;
use handoff_core::sessions;
use handoff_session::Session;
use handoff_session::record::Record;
use serde_json::{Value, json};
use tempfile::TempDir;
use uuid::Uuid;

use super::script::{Call, Step};

const SESSION_ID: &str = "demo";

pub struct Stage {
    pub env: Environment,
    pub project: PathBuf,
    /// This is the time of the transcript's last line.
    clock: Cell<i64>,
    _folder: TempDir,
}

impl Stage {
    pub fn new(language: Language, now: i64) -> Result<Self> {
        let folder = tempfile::tempdir().with_context(|| {
            tr!(language, "cannot create a temporary folder", "无法创建临时目录")
        })?;
        let project = folder.path().join("shop");
        // Its own repository keeps the demo out of one that the temporary folder may lie in.
        store::create_private_dir(&project.join(".git"))?;
        store::replace(&project.join(".git/HEAD"), b"")?;
        let locale = ("LANG".to_owned(), language.pick("en", "zh").to_owned());
        Ok(Self {
            env: Environment::new(folder.path().to_owned(), [locale], now),
            project,
            clock: Cell::new(now - 3 * 3_600),
            _folder: folder,
        })
    }

    /// Returns what the hooks answered.
    pub fn play(&self, step: &Step) -> Result<Reply> {
        match step {
            Step::Prompt { user } => {
                let reply = self.run_hook(Hook::UserPromptSubmit, json!({ "prompt": user }));
                self.write("user", json!(user), 0).and(reply)
            }
            Step::Reply { reply, tokens } => {
                self.write("assistant", json!([{ "type": "text", "text": reply }]), *tokens)?;
                self.run_hook(Hook::Stop, json!({}))
            }
            Step::Compaction { compacted } => {
                self.compact("manual", compacted).map(|_| Reply::Nothing)
            }
            Step::Call(call) => self.call(call),
        }
    }

    pub fn status_line(&self) -> Result<String> {
        Ok(self.run_hook(Hook::StatusLine, json!({}))?.into_stdout().unwrap_or_default())
    }

    pub fn record(&self) -> Result<Record> {
        let session = Session::find(&self.env, SESSION_ID)?
            .with_context(|| tr_error!("the demo left no session", "演示没有留下会话"))?;
        sessions::read(&session, Instant::now() + Duration::from_secs(5))
    }

    /// Returns the text that the model gets afterwards.
    pub fn compact(&self, trigger: &str, summary: &str) -> Result<String> {
        self.run_hook(Hook::PreCompact, json!({ "trigger": trigger }))?;
        let stop = json!({ "agent_type": "", "last_assistant_message": summary });
        self.run_hook(Hook::SubagentStop, stop)?;
        let mut pieces = Vec::new();
        while let Reply::SessionContext(piece) =
            self.run_hook(Hook::SessionStart, json!({ "source": "compact" }))?
        {
            pieces.push(piece);
        }
        self.run_hook(Hook::PostCompact, json!({ "compact_summary": summary }))?;
        let message = json!({ "content": summary });
        self.append(json!({ "type": "user", "isCompactSummary": true, "message": message }))?;
        let added = json!({ "type": "hook_additional_context", "content": pieces });
        self.append(json!({ "type": "attachment", "attachment": added }))?;
        Ok(pieces.join("\n"))
    }

    fn call(&self, call: &Call) -> Result<Reply> {
        let id = Uuid::new_v4().to_string();
        // A file that is not on the disk is not restored.
        if let Some(file) = call.input["file_path"].as_str().map(|path| self.project.join(path)) {
            file.parent().into_iter().try_for_each(store::create_private_dir)?;
            store::replace(&file, b"")?;
        }
        let tool_use =
            json!({ "type": "tool_use", "id": id, "name": call.tool, "input": call.input });
        self.write("assistant", json!([tool_use]), call.tokens)?;
        let outcome = if call.fails { "error" } else { "tool_response" };
        let fields = json!({ "tool_name": call.tool, "tool_input": call.input, "tool_use_id": id, outcome: call.output });
        let reply = self.run_hook(Hook::PostToolUse, fields);
        let result = json!([{ "type": "tool_result", "tool_use_id": id, "content": call.output, "is_error": call.fails }]);
        self.write("user", result, 0).and(reply)
    }

    fn run_hook(&self, hook: Hook, mut payload: Value) -> Result<Reply> {
        payload["session_id"] = SESSION_ID.into();
        payload["transcript_path"] = json!(self.transcript());
        payload["cwd"] = json!(self.project);
        handoff_core::hook::run_for_claude(&self.env, hook, &serde_json::from_value(payload)?)
    }

    fn write(&self, role: &str, content: Value, tokens: u64) -> Result<()> {
        let message =
            json!({ "role": role, "content": content, "usage": { "input_tokens": tokens } });
        self.append(json!({ "type": role, "message": message }))
    }

    fn append(&self, mut line: Value) -> Result<()> {
        self.clock.set(self.clock.get() + 240);
        line["uuid"] = Uuid::new_v4().to_string().into();
        line["timestamp"] = time::iso(self.clock.get()).into();
        line["cwd"] = json!(self.project);
        lines::append(&self.transcript(), |_| Ok(format!("{line}\n").into_bytes())).map(drop)
    }

    pub fn transcript(&self) -> PathBuf {
        self.env.home.join("transcript.jsonl")
    }
}
