//! This module finds what the user said with `/goal`, which calls no hook and is stored as no
//! message.
//!
//! A `thread_goal_updated` event has the words, but does not say whose they are: it is written again
//! when only the status or the token use changes, and the model can set a goal too. Codex 0.177.3
//! puts a notice of what the user did before each event. Without one, the earlier lines must tell.

use std::collections::HashMap;
use std::io;
use std::path::Path;

use anyhow::Result;
use handoff_base::store::{self, lines};
use handoff_base::text;
use handoff_session::Session;
use memchr::memmem::Finder;
use serde_json::Value;

use super::files;
use super::rollout::RolloutLine;
use super::tool::text_of;
use crate::blocks::Content;
use crate::calls::values::string;

/// Only a line that has one of these can hold something that the user did with `/goal`.
pub const MARKERS: [&str; 2] = [r#""thread_goal_updated""#, r#"source=\"user_goal\""#];
const MODEL_TOOL: &str = "create_goal";
const NOTICE_OPENING: &str = r#"<codex_internal_context source="user_goal">"#;
const NOTICE_OF_WORDS: &str = "User set the goal:";
const NOTICE_OF_CLEARING: &str = "User cleared the goal.";
/// This stands in the record for a clearing, so that the goal is not the latest request any more.
const CLEARING: &str = "/goal clear";
/// The terminal puts a long goal in a file, and makes this sentence the goal (0.177.3).
const FILE_SENTENCE: (&str, &str) =
    ("Read the Codex goal objective file at ", " before continuing.");
const MAX_FILE_BYTES: u64 = 4 << 20;
/// Searching this much again at a tool call costs less than storing how far the search got.
const SEARCHED_AGAIN_BYTES: u64 = 256 << 10;
/// With more than this to search, the guard reads its rules again instead.
const MAX_SEARCHED_BYTES: u64 = 8 << 20;

/// This has the user's words by the offset of their line. They are not redacted.
pub type Said = HashMap<u64, String>;

#[derive(Default)]
struct Search {
    said: Said,
    /// The file goes on from another, where a goal may have been set.
    has_base: bool,
    /// This is the goal of the latest event.
    goal: Value,
    /// If a notice has come since that event, this says whether the user gave new words.
    has_new_words: Option<bool>,
    /// These are the model's calls to set a goal since that event.
    model_calls: String,
    /// This is the offset of a clearing that no turn has followed yet.
    clearing: Option<u64>,
}

pub fn find(path: &Path, content: &Content, end: u64) -> io::Result<Said> {
    let [event, notice] = MARKERS;
    let markers = [event, notice, MODEL_TOOL, r#""task_started""#, r#""history_base""#];
    let markers = markers.map(Finder::new);
    let mut search = Search::default();
    content.for_each_line(0..end, |bytes, offset| {
        if let Some(line) = RolloutLine::if_marked(bytes, &markers) {
            search.take(&line, offset);
        }
    })?;
    for words in search.said.values_mut() {
        if let Some(whole) = from_file(path, words) {
            *words = whole;
        }
    }
    Ok(search.said)
}

/// Has the guard read its rules again if a goal may have been set since the last tool call.
pub fn tell_guard(session: &mut Session<'_>) -> Result<()> {
    let Some(path) = &session.state.transcript else { return Ok(()) };
    let Some((file, length)) = lines::open(path)? else { return Ok(()) };
    let name = text::fingerprint(path.as_os_str().as_encoded_bytes());
    let start = match session.state.searched {
        Some((searched, offset)) if searched == name && offset <= length => offset,
        _ => 0,
    };
    // A line that is still being written is left for the next call.
    let end = lines::Backward::new(&file, start..length)?.end;
    let may_have_goal = end - start > MAX_SEARCHED_BYTES
        || Finder::new(MARKERS[0]).find(&lines::read_range(&file, start..end)?).is_some();
    if may_have_goal {
        session.note_rule_change()?;
    }
    if may_have_goal || end - start > SEARCHED_AGAIN_BYTES {
        session.try_change(|state| state.searched = Some((name, end)))?;
    }
    Ok(())
}

impl Search {
    fn take(&mut self, line: &RolloutLine, offset: u64) {
        let payload = &line.payload;
        if line.kind == "session_meta" {
            self.has_base |= payload["history_base"].is_object();
        } else if line.is_event("task_started") {
            self.clearing = None;
        } else if line.is_event("thread_goal_updated") {
            self.take_event(payload, offset);
        } else if line.kind == "response_item" && payload["role"] == "user" {
            self.take_notice(&text_of(&payload["content"]), offset);
        } else if line.kind == "response_item" && string(&payload["type"]).ends_with("_call") {
            let call = ["name", "arguments", "input"].map(|key| string(&payload[key])).concat();
            if call.contains(MODEL_TOOL) {
                self.model_calls += &call;
            }
        }
    }

    fn take_notice(&mut self, text: &str, offset: u64) {
        let Some(notice) = text.strip_prefix(NOTICE_OPENING).map(str::trim_start) else { return };
        if notice.starts_with(NOTICE_OF_CLEARING) {
            self.said.insert(offset, CLEARING.to_owned());
            self.clearing = Some(offset);
            self.goal = Value::Null;
        } else {
            self.has_new_words = Some(notice.starts_with(NOTICE_OF_WORDS));
        }
    }

    fn take_event(&mut self, event: &Value, offset: u64) {
        let goal = &event["goal"];
        if self.has_new_words.take().unwrap_or_else(|| self.shows_new_words(event)) {
            // The terminal clears a goal by itself when the user sets another.
            if let Some(clearing) = self.clearing.take() {
                self.said.remove(&clearing);
            }
            self.said.insert(offset, string(&goal["objective"]).to_owned());
        }
        self.goal = goal.clone();
        self.model_calls.clear();
    }

    /// Judges an event that has no notice.
    fn shows_new_words(&self, event: &Value) -> bool {
        // The model's tools and the counting of tokens name their turn, and the user's changes do not.
        if !event["turnId"].is_null() {
            return false;
        }
        let goal = &event["goal"];
        let is_just_made =
            goal["tokensUsed"].as_u64().unwrap_or(0) == 0 && goal["createdAt"] == goal["updatedAt"];
        if !self.model_calls.is_empty() {
            // The model's goal may have no event until the user pauses it.
            return is_just_made && !is_quoted_in(&self.model_calls, &goal["objective"]);
        }
        if self.goal.is_null() {
            return is_just_made || !self.has_base;
        }
        goal["objective"] != self.goal["objective"]
            || (is_just_made && goal["createdAt"] != self.goal["createdAt"])
    }
}

fn is_quoted_in(call: &str, words: &Value) -> bool {
    call.contains(string(words)) || call.contains(&words.to_string())
}

/// A session's file may come from anywhere, so only an attachment in its own Codex home is read.
fn from_file(transcript: &Path, words: &str) -> Option<String> {
    let named = Path::new(words.strip_prefix(FILE_SENTENCE.0)?.strip_suffix(FILE_SENTENCE.1)?);
    let id = uuid::Uuid::try_parse(named.parent()?.file_name()?.to_str()?).ok()?;
    let file = files::home_of(transcript)?.join(format!("attachments/{id}/goal-objective.md"));
    if !file.is_file() || store::size(&file) > MAX_FILE_BYTES {
        return None;
    }
    store::read_text_lossy(&file).ok()?
}
