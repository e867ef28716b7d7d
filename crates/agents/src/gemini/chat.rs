//! `Chat` replays a session's file into the `ChatMessage`s that it comes to.
//!
//! The older form is one object with `messages`. The newer is a log: a header, each message again
//! whenever it changes, and `$set`, `$patch` and `$rewindTo`. That log follows the model's context,
//! and we want what happened, so we differ from Gemini CLI's own reading:
//!
//! - A message that is removed or patched was still said, as it was first written.
//! - When the context is replaced, what stays is written again under new ids. Those are copies.
//! - A request that fails or is cancelled is rolled back with `$rewindTo` too. It was still made,
//!   and its edits stay on the disk.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::{Result, bail};
use handoff_base::store::{json, without_bom};
use handoff_base::tr_error;
use serde_json::Value;

use super::{LATEST_KNOWN, TITLE, speech};
use crate::calls::values::{items, string};
use crate::whole_session;

const MESSAGE_TYPES: [&str; 5] = ["user", "gemini", "info", "warning", "error"];

#[derive(Default)]
pub struct Chat {
    pub header: Value,
    pub messages: Vec<ChatMessage>,
    /// This is the offset and the error of the first line that is no JSON.
    pub fault: Option<(u64, serde_json::Error)>,
    /// If the last line is cut off, it begins at this offset.
    pub unfinished_line: Option<u64>,
    /// This gives the index of each message by its id.
    indices: HashMap<String, usize>,
    /// There were this many messages at the last removal.
    settled: usize,
}

pub struct ChatMessage {
    pub json: Value,
    pub status: MessageStatus,
    is_in_context: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum MessageStatus {
    Said,
    Copy,
    Rewound,
}

impl Chat {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = whole_session::read_file(path)?;
        let mut chat = Self::default();
        let outcome = match json::decode(&bytes) {
            Ok(object) => chat.take(object, false),
            Err(error) if bytes.split(|byte| *byte == b'\n').next().is_some_and(is_lone_brace) => {
                bail!(tr_error!(
                    "this session of {TITLE} is damaged or cut off ({error}); copy it again",
                    "{TITLE} 的这个会话已损坏或不完整（{error}）；请重新复制"
                ))
            }
            Err(_) => chat.take_lines(&bytes),
        };
        let lacks_header = chat.header["sessionId"].is_null() && chat.messages.is_empty();
        match outcome {
            Err(what) => Err(chat.unknown(&what)),
            Ok(()) if lacks_header && !bytes.is_empty() => {
                Err(chat.unknown(&tr_error!("it has no header", "它没有文件头").to_string()))
            }
            Ok(()) => Ok(chat),
        }
    }

    fn unknown(&self, what: &str) -> anyhow::Error {
        let stated = ["cliVersion", "version"].iter().find_map(|name| self.header.get(name));
        let stated = stated.map(|version| version.to_string().replace('"', ""));
        whole_session::unknown_format(TITLE, stated.as_deref(), LATEST_KNOWN, what)
    }

    fn take_lines(&mut self, bytes: &[u8]) -> Result<(), String> {
        let mut offset = 0;
        let mut earlier = None;
        for line in bytes.split_inclusive(|byte| *byte == b'\n') {
            match json::decode::<Value>(line) {
                Ok(record) => {
                    let is_stamp = record["$set"]["lastUpdated"].is_string();
                    if let Some(earlier) = earlier.replace(record) {
                        self.take(earlier, is_stamp)?;
                    }
                }
                Err(_) if line.trim_ascii().is_empty() => {}
                Err(_) if !line.ends_with(b"\n") => self.unfinished_line = Some(offset),
                Err(error) => _ = self.fault.get_or_insert((offset, error)),
            }
            offset += line.len() as u64;
        }
        earlier.map_or(Ok(()), |record| self.take(record, false))
    }

    /// Applies one record. It `is_stamped` if the next line notes the time of the change. The error
    /// says what is not known.
    fn take(&mut self, mut record: Value, is_stamped: bool) -> Result<(), String> {
        if let Some(id) = record["$rewindTo"].as_str() {
            self.rewind(id, is_stamped);
        } else if record["$patch"].is_object() {
            let removed = items(&record["$patch"]["removeIds"]).iter();
            self.remove(removed.filter_map(|id| self.indices.get(string(id)).copied()).collect());
        } else if record["$set"].is_object() {
            if let Some(Value::Array(messages)) = record["$set"].get_mut("messages") {
                self.replace_context(std::mem::take(messages))?;
            }
        } else if record["id"].is_string() {
            self.put(record)?;
        } else if record["sessionId"].is_string() {
            let messages = record.get_mut("messages").map(Value::take);
            self.header = record;
            match messages {
                Some(Value::Array(all)) => {
                    all.into_iter().try_for_each(|message| self.put(message))?
                }
                Some(_) => {
                    return Err(tr_error!("its messages are no list", "它的消息不是列表").into());
                }
                None => self.ensure_plain_header()?,
            }
        } else {
            let name = record.as_object().and_then(|fields| fields.keys().next());
            return Err(tr_error!(
                "an entry opens with `{}`",
                "有一个条目以 `{}` 开头",
                name.map_or("", String::as_str)
            )
            .into());
        }
        Ok(())
    }

    /// A list of objects in the header would be the messages, under another name.
    fn ensure_plain_header(&self) -> Result<(), String> {
        let mut fields = self.header.as_object().into_iter().flatten();
        let list = fields.find(|(_, value)| value[0].is_object());
        list.map_or(Ok(()), |(name, _)| {
            Err(tr_error!("it has `{name}` and no `messages`", "它有 `{name}`，却没有 `messages`")
                .into())
        })
    }

    fn put(&mut self, mut json: Value) -> Result<(), String> {
        if !MESSAGE_TYPES.contains(&string(&json["type"])) {
            return Err(tr_error!(
                "a message has the type {}",
                "有一条消息的类型是 {}",
                json["type"]
            )
            .into());
        }
        let calls = &json["toolCalls"];
        let has_known_calls = (calls.is_null() || calls.is_array())
            && items(calls).iter().all(|call| call["name"].is_string());
        let may_be_empty = json["content"].is_null() && calls.is_array();
        if !has_known_calls || !(may_be_empty || speech::is_content(&json["content"])) {
            return Err(tr_error!(
                "a message has content of another shape",
                "有一条消息的内容结构不同"
            )
            .into());
        }
        // Each edit holds its whole file twice.
        for call in json.get_mut("toolCalls").and_then(Value::as_array_mut).into_iter().flatten() {
            if let Some(Value::Object(shown)) = call.get_mut("resultDisplay") {
                shown.retain(|name, _| name == "filePath" || name == "fileDiff");
            }
        }
        let next = self.messages.len();
        let id = json["id"].as_str().map_or_else(|| next.to_string(), str::to_owned);
        json["id"] = id.as_str().into();
        let index = *self.indices.entry(id).or_insert(next);
        match self.messages.get_mut(index) {
            Some(known) => known.json = json,
            None => {
                self.messages.push(ChatMessage {
                    json,
                    status: MessageStatus::Said,
                    is_in_context: true,
                });
            }
        }
        Ok(())
    }

    fn replace_context(&mut self, messages: Vec<Value>) -> Result<(), String> {
        let mut removed: HashSet<usize> =
            (0..self.messages.len()).filter(|index| self.messages[*index].is_in_context).collect();
        for message in messages {
            match self.indices.get(string(&message["id"])) {
                Some(index) => _ = removed.remove(index),
                None => self.put(message)?,
            }
        }
        self.remove(removed);
        Ok(())
    }

    /// Takes messages out of the context, and marks the copies among those that were written just
    /// before.
    fn remove(&mut self, removed: HashSet<usize>) {
        let Some(last_removed) = removed.iter().max() else { return };
        let later = &self.messages[self.settled.max(last_removed + 1)..];
        let fresh = later
            .iter()
            .rev()
            .take_while(|message| message.is_in_context && !message.is_from_model());
        let fresh = self.messages.len() - fresh.count()..self.messages.len();
        self.settled = fresh.end;
        let words = |index: usize| self.messages[index].users_texts();
        let gone: Vec<&str> = removed.iter().flat_map(|index| words(*index)).collect();
        let is_repeat = |index: &usize| words(*index).iter().any(|text| gone.contains(text));
        // A summary that stays with everything after it is no new one.
        let keeps_all = fresh.clone().flat_map(words).count() >= gone.len();
        let first_copy = match fresh.clone().find(|index| self.is_summary(*index)) {
            Some(summary) if !(keeps_all && is_repeat(&summary)) => Some(summary + 1),
            _ => fresh.clone().find(is_repeat),
        };
        for message in &mut self.messages[first_copy.unwrap_or(fresh.end)..] {
            message.status = MessageStatus::Copy;
        }
        for index in removed {
            self.messages[index].is_in_context = false;
        }
    }

    fn rewind(&mut self, id: &str, is_stamped: bool) {
        let Some(&target) = self.indices.get(id) else { return };
        let latest =
            self.messages.iter().rfind(|message| message.is_in_context && !message.is_notice());
        let is_answered =
            latest.is_some_and(|latest| latest.is_from_model() && !latest.has_calls());
        let is_rollback = is_stamped && !is_answered;
        if !is_rollback {
            for index in self.original_of(target)..self.messages.len() {
                // The summary that stands before a copy stays in the context.
                if index >= target || !self.is_summary(index) {
                    self.messages[index].status = MessageStatus::Rewound;
                }
            }
        }
        for message in &mut self.messages[target..] {
            message.is_in_context = false;
        }
    }

    /// Copies are of the latest messages, so the same words are counted from the end.
    fn original_of(&self, index: usize) -> usize {
        let Some(text) = self.messages[index].users_texts().first().copied() else { return index };
        let is_same = |message: &ChatMessage| message.users_texts().contains(&text);
        let copies =
            self.messages[index..].iter().take_while(|later| later.status == MessageStatus::Copy);
        let earlier = self.messages[..index].iter().enumerate().rev();
        let mut said = earlier
            .filter(|(_, message)| message.status == MessageStatus::Said && is_same(message));
        let later_copies = copies.filter(|copy| is_same(copy)).count().checked_sub(1);
        later_copies.and_then(|count| said.nth(count)).map_or(index, |(original, _)| original)
    }

    /// A model may leave out the tags, but the made-up answer to its summary is always the same.
    pub fn is_summary(&self, index: usize) -> bool {
        let message = &self.messages[index];
        let is_thanks = |next: &ChatMessage| !next.is_from_model() && next.text() == speech::THANKS;
        message.json["type"] == "user"
            && message.json["displayContent"].is_null()
            && (speech::is_snapshot(&message.text())
                || self.messages.get(index + 1).is_some_and(is_thanks))
    }
}

impl ChatMessage {
    pub fn text(&self) -> String {
        speech::texts(&self.json["content"]).concat()
    }

    /// Returns the texts under the user's name, whoever wrote them. One copy may join several
    /// messages.
    fn users_texts(&self) -> Vec<&str> {
        let mut texts = speech::texts(&self.json["content"]);
        texts.retain(|text| self.json["type"] == "user" && !text.starts_with("<session_context>"));
        texts
    }

    /// Gemini CLI writes its copies and its own answers as parts, and names no model.
    fn is_from_model(&self) -> bool {
        self.json["type"] == "gemini"
            && (self.json["model"].is_string() || self.json["content"].is_string())
    }

    fn has_calls(&self) -> bool {
        !items(&self.json["toolCalls"]).is_empty()
    }

    fn is_notice(&self) -> bool {
        self.json["type"] != "user" && self.json["type"] != "gemini"
    }
}

fn is_lone_brace(line: &[u8]) -> bool {
    without_bom(&String::from_utf8_lossy(line)).trim_ascii() == "{"
}
