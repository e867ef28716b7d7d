//! A `StoredSession` is one session as OpenCode 1 stores it, which is the same in the database and
//! in an export. A session of OpenCode 2 is put in that form.

use std::path::Path;

use anyhow::{Context, Result};
use handoff_base::store::json;
use handoff_base::tr_error;
use serde::de::Error as _;
use serde_json::Value;

use super::{LATEST_KNOWN, TITLE, database, version2};
use crate::calls::values::string;
use crate::whole_session;

/// These parts say what a message is about.
const MAIN_PARTS: [&str; 6] = ["text", "tool", "reasoning", "file", "compaction", "subtask"];
const OTHER_PARTS: [&str; 6] = ["step-start", "step-finish", "snapshot", "patch", "agent", "retry"];
const CALL_STATUSES: [&str; 4] = ["pending", "running", "completed", "error"];

#[derive(Default)]
pub struct StoredSession {
    pub info: Value,
    pub messages: Vec<StoredMessage>,
    /// This says why the first row or part that was passed over could not be read.
    pub fault: Option<serde_json::Error>,
    /// This says what was met that makes it a format that we do not know.
    pub unknown: Option<String>,
}

pub struct StoredMessage {
    pub info: Value,
    pub parts: Vec<Value>,
}

/// Before the database, a session's own file held only what an export has under `info`.
pub fn is_export(path: &Path) -> bool {
    let fields = whole_session::opening_fields(path);
    let is_session = |info: &Value| string(&info["id"]).starts_with("ses_");
    fields.get("info").is_some_and(|info| info.is_null() || is_session(info)) || is_session(&fields)
}

pub fn exported_info(path: &Path) -> Value {
    match whole_session::opening_fields(path).get_mut("info").map(Value::take) {
        Some(Value::Null) => read_export(path).map(|stored| stored.info).unwrap_or_default(),
        info => info.unwrap_or_default(),
    }
}

fn read_export(path: &Path) -> Result<StoredSession> {
    let mut export: Value = json::decode(&whole_session::read_file(path)?).with_context(|| {
        tr_error!(
            "this export of {TITLE} is damaged or cut off; export the session again",
            "{TITLE} 的这份导出文件已损坏或不完整；请重新导出会话"
        )
    })?;
    let take = |holder: &mut Value, name: &str| holder.get_mut(name).map(Value::take);
    let info = take(&mut export, "info");
    let Some(Value::Array(messages)) = take(&mut export, "messages") else {
        return Err(unknown(
            &info.unwrap_or(export),
            &tr_error!("it has no list of messages", "其中没有消息列表").to_string(),
        ));
    };
    let mut stored = StoredSession { info: info.unwrap_or_default(), ..StoredSession::default() };
    if let Some(directory) = stored.info["location"].get("directory").cloned() {
        stored.info["directory"] = directory;
        version2::convert(messages, &mut stored);
        return Ok(stored);
    }
    for mut message in messages {
        match (take(&mut message, "info"), take(&mut message, "parts")) {
            (Some(info), Some(Value::Array(parts))) => {
                stored.messages.push(StoredMessage { info, parts })
            }
            _ => {
                return Err(unknown(
                    &stored.info,
                    &tr_error!(
                        "a message lacks `info` or `parts`",
                        "有一条消息缺少 `info` 或 `parts`"
                    )
                    .to_string(),
                ));
            }
        }
    }
    Ok(stored)
}

fn unknown(info: &Value, what: &str) -> anyhow::Error {
    whole_session::unknown_format(TITLE, info["version"].as_str(), LATEST_KNOWN, what)
}

impl StoredSession {
    /// Reads a session, without what the user has undone.
    pub fn read(transcript: &Path) -> Result<Self> {
        let mut stored = match database::locate(transcript) {
            Some((database, id)) => database::session(database, id)?,
            None if database::is_database(transcript) => {
                return Err(database::no_transcript_error(transcript));
            }
            None => read_export(transcript)?,
        };
        stored.check().map_err(|what| unknown(&stored.info, &what))?;
        stored.revert();
        Ok(stored)
    }

    /// The error says what is not known. A new kind of part beside known ones only counts as a
    /// fault.
    fn check(&mut self) -> Result<(), String> {
        if let Some(what) = self.unknown.take() {
            return Err(what);
        }
        let has_no_parts = self.messages.iter().all(|message| message.parts.is_empty());
        if has_no_parts && (self.messages.len() > 1 || self.fault.is_some()) {
            return Err(tr_error!(
                "no message has parts that can be read",
                "没有一条消息的内容可以读取"
            )
            .into());
        }
        for StoredMessage { info, parts } in &self.messages {
            if info["role"] != "user" && info["role"] != "assistant" {
                return Err(tr_error!(
                    "a message has the role {}",
                    "有一条消息的角色是 {}",
                    info["role"]
                )
                .into());
            }
            let is_main = |part: &Value| MAIN_PARTS.contains(&string(&part["type"]));
            for part in parts {
                let is_sound = match string(&part["type"]) {
                    "text" => part["text"].is_string(),
                    "tool" => {
                        part["tool"].is_string()
                            && CALL_STATUSES.contains(&string(&part["state"]["status"]))
                    }
                    kind if is_main(part) || OTHER_PARTS.contains(&kind) => true,
                    kind => {
                        let what = tr_error!(
                            "a part has the type `{kind}`",
                            "有一个部分的类型是 `{kind}`"
                        )
                        .to_string();
                        self.fault.get_or_insert(serde_json::Error::custom(&what));
                        let may_be_main = part.get("text").is_some() || part.get("tool").is_some();
                        if may_be_main || !parts.iter().any(is_main) {
                            return Err(what);
                        }
                        true
                    }
                };
                if !is_sound {
                    return Err(tr_error!(
                        "a {} part has another shape",
                        "有一个 {} 部分的结构不同",
                        part["type"]
                    )
                    .into());
                }
            }
        }
        Ok(())
    }

    /// `/undo` only marks the place, so that `/redo` can go back. The next prompt deletes the rows.
    fn revert(&mut self) {
        let revert = &self.info["revert"];
        let is = |id: &Value, name: &str| id.is_string() && *id == revert[name];
        let is_marked = |message: &StoredMessage| is(&message.info["id"], "messageID");
        let Some(index) = self.messages.iter().position(is_marked) else { return };
        let parts = &mut self.messages[index].parts;
        parts.truncate(parts.iter().position(|part| is(&part["id"], "partID")).unwrap_or(0));
        self.messages.truncate(index + 1);
    }
}

impl StoredMessage {
    pub fn parts_of(&self, kind: &'static str) -> impl Iterator<Item = &Value> {
        self.parts.iter().filter(move |part| part["type"] == kind)
    }
}
