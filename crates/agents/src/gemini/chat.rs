//! A session's file, played through to the messages that it comes to.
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
use handoff_base::store::json;
use serde_json::Value;

use super::{LATEST_KNOWN, TITLE, speech};
use crate::whole;
use crate::whole::{items, string};

const MESSAGE_TYPES: [&str; 5] = ["user", "gemini", "info", "warning", "error"];

#[derive(Default)]
pub struct Chat {
    pub header: Value,
    pub messages: Vec<Message>,
    /// The first line that is no JSON, with its offset.
    pub fault: Option<(u64, serde_json::Error)>,
    /// Where a last line begins that is cut off.
    pub unfinished_line: Option<u64>,
    places: HashMap<String, usize>,
    /// How many messages there were at the last removal.
    settled: usize,
}

pub struct Message {
    pub json: Value,
    pub standing: Standing,
    is_in_context: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    Said,
    Copy,
    Rewound,
}

impl Chat {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = whole::read_file(path)?;
        let mut chat = Self::default();
        let outcome = match json::decode(whole::without_mark(&bytes)) {
            Ok(object) => chat.take(object, false),
            Err(error) if bytes.split(|byte| *byte == b'\n').next().is_some_and(is_lone_brace) => {
                bail!("this session of {TITLE} is damaged or cut off ({error}); copy it again")
            }
            Err(_) => chat.take_lines(&bytes),
        };
        let lacks_header = chat.header["sessionId"].is_null() && chat.messages.is_empty();
        match outcome {
            Err(what) => Err(chat.unknown(&what)),
            Ok(()) if lacks_header && !bytes.is_empty() => Err(chat.unknown("it has no header")),
            Ok(()) => Ok(chat),
        }
    }

    fn unknown(&self, what: &str) -> anyhow::Error {
        let stated = ["cliVersion", "version"].iter().find_map(|name| self.header.get(name));
        let stated = stated.map(|version| version.to_string().replace('"', ""));
        whole::unknown_format(TITLE, stated.as_deref(), LATEST_KNOWN, what)
    }

    fn take_lines(&mut self, bytes: &[u8]) -> Result<(), String> {
        let (mut offset, mut earlier) = (0, None);
        for line in bytes.split_inclusive(|byte| *byte == b'\n') {
            match json::decode::<Value>(whole::without_mark(line)) {
                Ok(record) => {
                    let is_stamp = record["$set"]["lastUpdated"].is_string();
                    earlier.replace(record).map_or(Ok(()), |it| self.take(it, is_stamp))?;
                }
                Err(_) if line.trim_ascii().is_empty() => {}
                Err(_) if !line.ends_with(b"\n") => self.unfinished_line = Some(offset),
                Err(error) => _ = self.fault.get_or_insert((offset, error)),
            }
            offset += line.len() as u64;
        }
        earlier.map_or(Ok(()), |record| self.take(record, false))
    }

    /// `is_stamped` if the next line notes the time of the change. Fails with what is not known.
    fn take(&mut self, mut record: Value, is_stamped: bool) -> Result<(), String> {
        if let Some(id) = record["$rewindTo"].as_str() {
            self.rewind(id, is_stamped);
        } else if record["$patch"].is_object() {
            let removed = items(&record["$patch"]["removeIds"]).iter();
            self.remove(removed.filter_map(|id| self.places.get(string(id)).copied()).collect());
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
                Some(Value::Array(all)) => all.into_iter().try_for_each(|it| self.put(it))?,
                Some(_) => return Err("its messages are no list".to_owned()),
                None => self.ensure_plain_header()?,
            }
        } else {
            let name = record.as_object().and_then(|fields| fields.keys().next());
            return Err(format!("an entry opens with `{}`", name.map_or("", String::as_str)));
        }
        Ok(())
    }

    /// A list of objects in it would be the messages, under another name.
    fn ensure_plain_header(&self) -> Result<(), String> {
        let mut fields = self.header.as_object().into_iter().flatten();
        let list = fields.find(|(_, value)| value[0].is_object());
        list.map_or(Ok(()), |(name, _)| Err(format!("it has `{name}` and no `messages`")))
    }

    fn put(&mut self, mut json: Value) -> Result<(), String> {
        if !MESSAGE_TYPES.contains(&string(&json["type"])) {
            return Err(format!("a message has the type {}", json["type"]));
        }
        let calls = &json["toolCalls"];
        let has_known_calls = (calls.is_null() || calls.is_array())
            && items(calls).iter().all(|call| call["name"].is_string());
        let may_be_empty = json["content"].is_null() && calls.is_array();
        if !has_known_calls || !(may_be_empty || speech::is_content(&json["content"])) {
            return Err("a message has content of another shape".to_owned());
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
        let place = *self.places.entry(id).or_insert(next);
        match self.messages.get_mut(place) {
            Some(known) => known.json = json,
            None => {
                self.messages.push(Message { json, standing: Standing::Said, is_in_context: true });
            }
        }
        Ok(())
    }

    fn replace_context(&mut self, messages: Vec<Value>) -> Result<(), String> {
        let mut removed: HashSet<usize> =
            (0..self.messages.len()).filter(|place| self.messages[*place].is_in_context).collect();
        for message in messages {
            match self.places.get(string(&message["id"])) {
                Some(place) => _ = removed.remove(place),
                None => self.put(message)?,
            }
        }
        self.remove(removed);
        Ok(())
    }

    /// Finds the copies among the messages that were written just before.
    fn remove(&mut self, removed: HashSet<usize>) {
        let Some(last_removed) = removed.iter().max() else { return };
        let later = &self.messages[self.settled.max(last_removed + 1)..];
        let fresh = later.iter().rev().take_while(|it| it.is_in_context && !it.is_from_model());
        let fresh = self.messages.len() - fresh.count()..self.messages.len();
        self.settled = fresh.end;
        let words = |place: usize| self.messages[place].users_texts();
        let gone: Vec<&str> = removed.iter().flat_map(|place| words(*place)).collect();
        let is_repeat = |place: &usize| words(*place).iter().any(|text| gone.contains(text));
        // A summary that stays with everything after it is no new one.
        let keeps_all = fresh.clone().flat_map(words).count() >= gone.len();
        let first_copy = match fresh.clone().find(|place| self.is_summary(*place)) {
            Some(summary) if !(keeps_all && is_repeat(&summary)) => Some(summary + 1),
            _ => fresh.clone().find(is_repeat),
        };
        for message in &mut self.messages[first_copy.unwrap_or(fresh.end)..] {
            message.standing = Standing::Copy;
        }
        for place in removed {
            self.messages[place].is_in_context = false;
        }
    }

    fn rewind(&mut self, id: &str, is_stamped: bool) {
        let Some(&target) = self.places.get(id) else { return };
        let latest = self.messages.iter().rfind(|it| it.is_in_context && !it.is_notice());
        let is_answered = latest.is_some_and(|it| it.is_from_model() && !it.has_calls());
        let is_rollback = is_stamped && !is_answered;
        if !is_rollback {
            for place in self.original_of(target)..self.messages.len() {
                // The summary that stands before a copy stays in the context.
                if place >= target || !self.is_summary(place) {
                    self.messages[place].standing = Standing::Rewound;
                }
            }
        }
        for message in &mut self.messages[target..] {
            message.is_in_context = false;
        }
    }

    /// Copies are of the latest messages, so the same words are counted from the end.
    fn original_of(&self, place: usize) -> usize {
        let Some(text) = self.messages[place].users_texts().first().copied() else { return place };
        let is_same = |it: &Message| it.users_texts().contains(&text);
        let copies = self.messages[place..].iter().take_while(|it| it.standing == Standing::Copy);
        let earlier = self.messages[..place].iter().enumerate().rev();
        let mut said = earlier.filter(|(_, it)| it.standing == Standing::Said && is_same(it));
        let later_copies = copies.filter(|it| is_same(it)).count().checked_sub(1);
        later_copies.and_then(|count| said.nth(count)).map_or(place, |(original, _)| original)
    }

    /// A model may leave out the tags, but the made-up answer to its summary is always the same.
    pub fn is_summary(&self, place: usize) -> bool {
        let message = &self.messages[place];
        let is_thanks = |next: &Message| !next.is_from_model() && next.text() == speech::THANKS;
        message.json["type"] == "user"
            && message.json["displayContent"].is_null()
            && (speech::is_snapshot(&message.text())
                || self.messages.get(place + 1).is_some_and(is_thanks))
    }
}

impl Message {
    pub fn text(&self) -> String {
        speech::texts(&self.json["content"]).concat()
    }

    /// What stands under the user's name, whoever wrote it. One copy may join several messages.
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
    whole::without_mark(line).trim_ascii() == b"{"
}
