//! Sessions that no hook saw, in `resume`, `sessions` and search. Nothing is installed in their agents.

mod listing;
mod resuming;
mod saving;
mod searching;

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use chrono::{DateTime, Duration, Utc};
use handoff_tests::World;
use serde_json::{Value, json};

/// Codex's ids open with the time, so those of one day have much in common.
pub const FIRST: &str = "01a2b1cc-1111-7000-8000-000000000001";
pub const SECOND: &str = "01a2b1cc-2222-7000-8000-000000000002";
pub const UNHOOKED: &str = "5d0c7e52-0000-4000-8000-000000000003";

/// A session's file, as Codex writes it.
pub struct Rollout {
    pub path: PathBuf,
    folder: PathBuf,
    at: DateTime<Utc>,
}

impl Rollout {
    pub fn new(world: &World, id: &str, minutes_ago: i64) -> Self {
        Self::in_folder(world, id, &world.project, "main", minutes_ago)
    }

    pub fn in_folder(
        world: &World,
        id: &str,
        folder: &Path,
        branch: &str,
        minutes_ago: i64,
    ) -> Self {
        let name = format!(".codex/sessions/2026/03/02/rollout-2026-03-02T09-00-00-{id}.jsonl");
        let path = world.write(world.home.join(name), "");
        let at = Utc::now() - Duration::minutes(minutes_ago);
        let rollout = Self { path, folder: folder.to_owned(), at };
        rollout
            .add("session_meta", json!({ "id": id, "cwd": folder, "git": { "branch": branch } }));
        rollout
    }

    /// The same session from here on, in a new file. What this one gets later is what was rewound.
    pub fn rewound_to_here(&self, world: &World, id: &str) -> Self {
        let name = format!("rollout-2026-03-02T10-00-00-{id}_{}.jsonl", uuid::Uuid::new_v4());
        let path = world.write(self.path.with_file_name(name), "");
        let next = Self { path, folder: self.folder.clone(), at: self.at + Duration::minutes(1) };
        let base =
            json!({ "thread_id": id, "end_byte_offset": self.path.metadata().unwrap().len() });
        next.add("session_meta", json!({ "id": id, "cwd": self.folder, "history_base": base }));
        next
    }

    /// What follows is written at the present time.
    pub fn goes_on(&mut self) -> &Self {
        self.at = Utc::now();
        self
    }

    pub fn say(&self, text: &str) -> &Self {
        self.item(json!({ "type": "UserMessage", "content": [{ "type": "text", "text": text }] }))
    }

    pub fn reply(&self, text: &str) -> &Self {
        self.item(json!({ "type": "AgentMessage", "content": [{ "type": "text", "text": text }] }))
    }

    pub fn edit(&self, file: &str) -> &Self {
        let path = self.folder.join(file);
        let changes = json!({ path.to_str().unwrap(): { "type": "add" } });
        self.item(json!({ "type": "FileChange", "id": file, "changes": changes }))
    }

    pub fn hit_limit(&self) -> &Self {
        let error = json!({ "codex_error_info": "usage_limit_exceeded" });
        self.add("event_msg", json!({ "type": "task_complete", "error": error }))
    }

    pub fn add_raw(&self, text: &str) -> &Self {
        let mut file = File::options().append(true).open(&self.path).unwrap();
        file.write_all(text.as_bytes()).unwrap();
        file.set_modified(self.at.into()).unwrap();
        self
    }

    fn item(&self, item: Value) -> &Self {
        self.add("event_msg", json!({ "type": "item_completed", "item": item }))
    }

    fn add(&self, kind: &str, payload: Value) -> &Self {
        let (at, ordinal) = (self.at.to_rfc3339(), self.path.metadata().unwrap().len());
        let line = json!({ "timestamp": at, "ordinal": ordinal, "type": kind, "payload": payload });
        self.add_raw(&format!("{line}\n"))
    }
}

/// A session with a rule, an edit and a last request.
pub fn export_session(world: &World, id: &str, minutes_ago: i64) -> Rollout {
    let rollout = Rollout::new(world, id, minutes_ago);
    rollout.say("Add a CSV export. Never push to main.").edit("src/export.go");
    rollout.reply("The export streams to Zanzibar.").say("Now add the totals row.");
    rollout
}

/// A transcript of Claude Code's, where it would be for `folder` if that is the project.
pub fn unhooked_claude(world: &World, id: &str, folder: &Path, more: &[Value]) -> PathBuf {
    let edit = json!({ "file_path": folder.join("src/login.rs"), "content": "" });
    let call = json!({ "type": "tool_use", "id": "t1", "name": "Write", "input": edit });
    let result = json!({ "type": "tool_result", "tool_use_id": "t1", "content": "Done" });
    let lines = [
        json!({ "type": "user", "message": { "content": "Repair the login page." } }),
        json!({ "type": "assistant", "message": { "content": [call] } }),
        json!({ "type": "user", "message": { "content": [result] } }),
        json!({ "type": "user", "message": { "content": "Then check the logout too." } }),
    ];
    let at = (Utc::now() - Duration::days(3)).to_rfc3339();
    let line = |(number, line): (usize, &Value)| {
        let uuid = format!("line-{number}");
        let common = json!({ "uuid": uuid, "cwd": folder, "timestamp": at, "gitBranch": "login" });
        format!("{}\n", handoff_tests::simulated::merged(common, line.clone()))
    };
    let slug: String = (folder.to_str().unwrap().chars())
        .map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '-' })
        .collect();
    let text: String = lines.iter().chain(more).enumerate().map(line).collect();
    world.write(world.config.join(format!("projects/{slug}/{id}.jsonl")), text)
}

/// A session of Gemini CLI's in the project, in its older form.
pub fn gemini(world: &World, id: &str, minutes_ago: i64, prompts: &[&str]) -> PathBuf {
    let at = Utc::now() - Duration::minutes(minutes_ago);
    let message = |(number, prompt): (usize, &&str)| json!({ "id": format!("m{number}"), "timestamp": at.to_rfc3339(), "type": "user", "content": prompt });
    let messages = Vec::from_iter(prompts.iter().enumerate().map(message));
    let chat = json!({ "sessionId": id, "projectHash": "0", "messages": messages });
    let folder = world.home.join(".gemini/tmp/project");
    world.write(folder.join(".project_root"), world.project.to_str().unwrap());
    let path = world.write(folder.join(format!("chats/session-{id}.json")), chat.to_string());
    File::open(&path).unwrap().set_modified(at.into()).unwrap();
    path
}
