//! This module reduces a `StoredSession` to what happened.

use handoff_base::redact::redact;
use handoff_base::{Timestamp, Tokens};
use handoff_session::call::CallKind;
use handoff_session::event::{Compacted, Entry, Event, Route, Speech, is_slash_command, storable};
use handoff_session::gauge::Window;
use handoff_session::trip;
use serde_json::Value;

use super::commands::Commands;
use super::stored::{StoredMessage, StoredSession};
use super::tool;
use crate::calls::clean;
use crate::calls::values::{items, string};
use crate::whole_session::EntryBuilder;
use crate::{UsageHistory, UsagePoint};

/// OpenCode stores this message of its own before a command that the user ran.
pub const SHELL_NOTICE: &str = "The following tool was executed by the user";
/// The error of a spent allowance has one of these, once it is in lower case.
const LIMIT_PHRASES: [&str; 6] =
    ["usagelimit", "usage limit", "usage_limit", "quota", "credit balance", "insufficient balance"];
/// A session does not state its model's window. It is taken to be the least of these that fits.
const WINDOWS: [Tokens; 3] = [Tokens(200_000), Tokens(400_000), Tokens(1_048_576)];
/// OpenCode compacts when no more than the longest reply still fits.
const MAX_REPLY_TOKENS: u64 = 32_000;

pub fn of(stored: &StoredSession, commands: &Commands) -> Vec<Entry> {
    let mut builder = EntryBuilder::new(stored.info["directory"].as_str());
    // After a request that was too long, the prompt is stored again behind the summary.
    let mut may_repeat = false;
    let mut previous = String::new();
    for (index, message) in stored.messages.iter().enumerate() {
        let id = id_of(&message.info, index);
        let at = time_of(&message.info["time"]["created"]);
        if let Some(directory) = message.info["directory"].as_str() {
            builder.move_to(directory);
        }
        if let Some(compaction) = message.parts_of("compaction").next() {
            may_repeat = compaction["overflow"] == true;
        } else if message.info["role"] == "user" {
            let text = typed(message, stored.messages.get(index + 1), commands);
            if !(std::mem::take(&mut may_repeat) && text == previous) {
                let prompt = Event::prompt(&text, Route::Turn { parent: None });
                builder.add(&id, at, Vec::from_iter(prompt));
            }
            previous = text;
        } else if is_summary(message) {
            let compacted = Event::Compacted(compacted(message, &stored.messages[..index]));
            builder.add(&id, at, vec![Event::Boundary, compacted]);
        } else if message.info["summary"] != true {
            add_work(message, &id, at, &mut builder);
        }
        let ended = time_of(&message.info["time"]["completed"]).or(at);
        let limit = usage_limit(&message.info["error"], ended);
        builder.add(&format!("{id}-limit"), ended, Vec::from_iter(limit));
    }
    builder.set_folder(".");
    builder.entries
}

fn add_work(
    message: &StoredMessage,
    id: &str,
    at: Option<Timestamp>,
    builder: &mut EntryBuilder<'_>,
) {
    let mut edited = Vec::new();
    let mut may_change_unnamed = false;
    for (index, part) in message.parts.iter().enumerate() {
        let id = format!("{id}-{}", id_of(part, index));
        if is_spoken(part) {
            let at = time_of(&part["time"]["start"]).or(at);
            builder.add(&id, at, Vec::from_iter(Event::reply(string(&part["text"]))));
        } else if part["type"] == "tool" {
            let name = string(&part["tool"]);
            let state = &part["state"];
            let calls = tool::ended(&id, part, builder);
            if tool::kind_of(name) == CallKind::Edit {
                edited.extend(calls.iter().map(|ended| ended.call.input.clone()));
            }
            may_change_unnamed |= tool::may_change_unnamed_files(name);
            builder.set_folder(state["input"]["workdir"].as_str().unwrap_or("."));
            let at = time_of(&state["time"]["end"]).or(at);
            builder.add(&id, at, calls.into_iter().map(Event::CallEnded).collect());
        }
    }
    // A patch part lists all that changed during the step, the user's own edits too.
    if may_change_unnamed {
        let files = message.parts_of("patch").flat_map(|patch| items(&patch["files"]));
        let paths = files.map(|file| clean(&builder.absolute_path(string(file))));
        let changed = paths.filter(|path| !edited.contains(path));
        builder.add(&format!("{id}-files"), at, changed.map(Event::file_changed).collect());
    }
}

fn typed(message: &StoredMessage, next: Option<&StoredMessage>, commands: &Commands) -> String {
    if let Some(command) = message.parts_of("subtask").find_map(|part| part["command"].as_str()) {
        return format!("/{command}");
    }
    if message.parts_of("text").any(|part| part["text"] == SHELL_NOTICE) {
        let call = next.and_then(|next| next.parts_of("tool").next());
        let command = call.and_then(|call| call["state"]["input"]["command"].as_str());
        return command.map(|command| format!("{SHELL_NOTICE}\n{command}")).unwrap_or_default();
    }
    let text = text_of(message);
    commands.typed_for(&text).unwrap_or(text)
}

/// Says what kind of speech a prompt from `typed` is. A command with arguments is a request in the
/// user's words.
pub fn speech(prompt: &str) -> Option<Speech> {
    let prompt = prompt.trim();
    match prompt.strip_prefix(SHELL_NOTICE) {
        Some(command) => Some(Speech::Shell(command.trim().to_owned())),
        None if trip::is_prompt(prompt) => None,
        None if is_slash_command(prompt) && !prompt.contains(char::is_whitespace) => {
            Some(Speech::Command(prompt.to_owned()))
        }
        None => (!prompt.is_empty()).then(|| Speech::Words(prompt.to_owned())),
    }
}

/// OpenCode's own text is `synthetic`, and a plugin's notice to the user is `ignored`.
fn is_spoken(part: &Value) -> bool {
    part["type"] == "text" && part["synthetic"] != true && part["ignored"] != true
}

fn text_of(message: &StoredMessage) -> String {
    let is_stand_in = |text: &str| text.starts_with("[Attached ") && text.ends_with(']');
    let spoken = message.parts.iter().filter(|part| is_spoken(part));
    let texts = spoken.map(|part| string(&part["text"]));
    texts.filter(|text| !is_stand_in(text)).collect::<Vec<_>>().join("\n")
}

/// A summary that failed or is still being written has replaced nothing.
fn is_summary(StoredMessage { info, .. }: &StoredMessage) -> bool {
    let has_ended = !info["finish"].is_null() || !info["time"]["completed"].is_null();
    info["summary"] == true && info["error"].is_null() && has_ended
}

fn compacted(summary: &StoredMessage, earlier: &[StoredMessage]) -> Compacted {
    let request = earlier.iter().rev().find_map(|message| message.parts_of("compaction").next());
    let first_kept = request.and_then(|request| request["tail_start_id"].as_str());
    let tail = earlier.iter().skip_while(|old| first_kept.is_none_or(|id| old.info["id"] != id));
    let kept = tail.map(|message| storable(&text_of(message))).filter(|text| !text.is_empty());
    // A compaction that OpenCode 2 has copied from version 1 holds the kept text itself.
    let copied = request.and_then(|request| request["recent"].as_str()).map(storable);
    let text = redact(text_of(summary).trim()).into_owned();
    // A provider's own compaction leaves no text that we can read.
    let summary = if text.is_empty() { None } else { Some(text) };
    Compacted { summary, kept: kept.chain(copied).collect() }
}

fn usage_limit(error: &Value, at: Option<Timestamp>) -> Option<Event> {
    let data = &error["data"];
    let words = [string(&data["message"]), string(&data["responseBody"])].concat().to_lowercase();
    let is_limit =
        data["statusCode"] == 429 || LIMIT_PHRASES.iter().any(|sign| words.contains(sign));
    let wait = string(&data["responseHeaders"]["retry-after"]).parse::<u32>().ok();
    let resets_at = at.zip(wait).map(|(at, wait)| at + i64::from(wait));
    is_limit.then_some(Event::UsageLimit { resets_at })
}

pub fn usage_history(stored: &StoredSession) -> (UsageHistory, Window) {
    let mut curve = UsageHistory::default();
    let mut compactions = 0;
    for message @ StoredMessage { info, .. } in &stored.messages {
        let used = &info["tokens"];
        let counts =
            [&used["input"], &used["output"], &used["cache"]["read"], &used["cache"]["write"]];
        let tokens =
            Tokens(counts.into_iter().filter_map(Value::as_u64).fold(0, u64::saturating_add));
        if is_summary(message) {
            compactions += 1;
        } else if tokens.0 > 0 {
            let at = time_of(&info["time"]["created"]).unwrap_or_default();
            curve.points.push(UsagePoint { at, tokens, compactions });
            curve.model = info["modelID"].as_str().map(str::to_owned);
        }
    }
    let fits = |window: &Tokens| curve.points.iter().all(|point| point.tokens.0 <= window.0);
    let tokens = WINDOWS.into_iter().find(fits).unwrap_or(WINDOWS[2]);
    (curve, Window { tokens, compacts_at: Tokens(tokens.0 - MAX_REPLY_TOKENS) })
}

fn id_of(holder: &Value, index: usize) -> String {
    holder["id"].as_str().map_or_else(|| index.to_string(), str::to_owned)
}

fn time_of(milliseconds: &Value) -> Option<Timestamp> {
    chrono::DateTime::from_timestamp_millis(milliseconds.as_i64()?).map(|time| time.timestamp())
}
