//! A session's messages, reduced to what happened.

use handoff_base::redact::redact;
use handoff_base::{Timestamp, Tokens};
use handoff_session::call::CallKind;
use handoff_session::event::{Compacted, Entry, Event, Route, Speech, is_slash_command, storable};
use handoff_session::gauge::Window;
use handoff_session::trip;
use serde_json::Value;

use super::commands::Commands;
use super::stored::{Message, Stored};
use super::tool;
use crate::calls::clean;
use crate::whole::{Telling, items, string};
use crate::{Curve, Point};

/// OpenCode's own message before a command that the user ran.
const SHELL_NOTICE: &str = "The following tool was executed by the user";
/// One of these is in the error of a spent allowance, in lower case.
const LIMIT_SIGNS: [&str; 6] =
    ["usagelimit", "usage limit", "usage_limit", "quota", "credit balance", "insufficient balance"];
/// A session does not state its model's window. It is taken to be the least of these that fits.
const WINDOWS: [Tokens; 3] = [Tokens(200_000), Tokens(400_000), Tokens(1_048_576)];
/// OpenCode compacts when no more than the longest reply still fits.
const LONGEST_REPLY: u64 = 32_000;

pub fn of(stored: &Stored, commands: &Commands) -> Vec<Entry> {
    let mut telling = Telling::new(stored.info["directory"].as_str());
    // After a request that was too long, the prompt is stored again behind the summary.
    let (mut previous, mut may_repeat) = (String::new(), false);
    for (place, message) in stored.messages.iter().enumerate() {
        let (id, at) = (id_of(&message.info, place), time_of(&message.info["time"]["created"]));
        if let Some(compaction) = message.parts_of("compaction").next() {
            may_repeat = compaction["overflow"] == true;
        } else if message.info["role"] == "user" {
            let text = typed(message, stored.messages.get(place + 1), commands);
            if !(std::mem::take(&mut may_repeat) && text == previous) {
                let prompt = Event::prompt(&text, Route::Turn { parent: None });
                telling.add(&id, at, Vec::from_iter(prompt));
            }
            previous = text;
        } else if is_summary(message) {
            let compacted = Event::Compacted(compacted(message, &stored.messages[..place]));
            telling.add(&id, at, vec![Event::Boundary, compacted]);
        } else if message.info["summary"] != true {
            tell_work(message, &id, at, &mut telling);
        }
        let ended = time_of(&message.info["time"]["completed"]).or(at);
        let limit = usage_limit(&message.info["error"], ended);
        telling.add(&format!("{id}-limit"), ended, Vec::from_iter(limit));
    }
    telling.go_to(".");
    telling.entries
}

fn tell_work(message: &Message, id: &str, at: Option<Timestamp>, telling: &mut Telling<'_>) {
    let (mut edited, mut may_change_unnamed) = (Vec::new(), false);
    for (place, part) in message.parts.iter().enumerate() {
        let id = format!("{id}-{}", id_of(part, place));
        if is_spoken(part) {
            let at = time_of(&part["time"]["start"]).or(at);
            telling.add(&id, at, Vec::from_iter(Event::reply(string(&part["text"]))));
        } else if part["type"] == "tool" {
            let (kind, state) = (tool::kind_of(string(&part["tool"])), &part["state"]);
            let calls = tool::ended(&id, part, telling);
            edited.extend(
                calls.iter().filter(|_| kind == CallKind::Edit).map(|it| it.call.input.clone()),
            );
            may_change_unnamed |= tool::may_change_unnamed_files(string(&part["tool"]));
            telling.go_to(state["input"]["workdir"].as_str().unwrap_or("."));
            let at = time_of(&state["time"]["end"]).or(at);
            telling.add(&id, at, calls.into_iter().map(Event::CallEnded).collect());
        }
    }
    // A patch part lists all that changed during the step, the user's own edits too.
    if may_change_unnamed {
        let files = message.parts_of("patch").flat_map(|patch| items(&patch["files"]));
        let paths = files.map(|file| clean(&telling.whole_path(string(file))));
        let changed = paths.filter(|path| !edited.contains(path));
        telling.add(&format!("{id}-files"), at, changed.map(Event::file_changed).collect());
    }
}

fn typed(message: &Message, next: Option<&Message>, commands: &Commands) -> String {
    if let Some(command) = message.parts_of("subtask").find_map(|it| it["command"].as_str()) {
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

/// Of a prompt that `typed` gave. A command with arguments is a request in the user's words.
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

fn text_of(message: &Message) -> String {
    let is_stand_in = |text: &str| text.starts_with("[Attached ") && text.ends_with(']');
    let texts = message.parts.iter().filter(|part| is_spoken(part)).map(|it| string(&it["text"]));
    texts.filter(|text| !is_stand_in(text)).collect::<Vec<_>>().join("\n")
}

/// One that failed or is still being written has replaced nothing.
fn is_summary(Message { info, .. }: &Message) -> bool {
    let has_ended = !info["finish"].is_null() || !info["time"]["completed"].is_null();
    info["summary"] == true && info["error"].is_null() && has_ended
}

fn compacted(summary: &Message, earlier: &[Message]) -> Compacted {
    let request = earlier.iter().rev().find_map(|message| message.parts_of("compaction").next());
    let first_kept = request.and_then(|request| request["tail_start_id"].as_str());
    let tail = earlier.iter().skip_while(|it| first_kept.is_none_or(|id| it.info["id"] != id));
    let kept = tail.map(|message| storable(&text_of(message))).filter(|text| !text.is_empty());
    Compacted { summary: Some(redact(text_of(summary).trim()).into_owned()), kept: kept.collect() }
}

fn usage_limit(error: &Value, at: Option<Timestamp>) -> Option<Event> {
    let data = &error["data"];
    let words = [string(&data["message"]), string(&data["responseBody"])].concat().to_lowercase();
    let is_limit = data["statusCode"] == 429 || LIMIT_SIGNS.iter().any(|sign| words.contains(sign));
    let wait = string(&data["responseHeaders"]["retry-after"]).parse::<u32>().ok();
    let resets_at = at.zip(wait).map(|(at, wait)| at + i64::from(wait));
    is_limit.then_some(Event::UsageLimit { resets_at })
}

pub fn usage_history(stored: &Stored) -> (Curve, Window) {
    let (mut curve, mut compactions) = (Curve::default(), 0);
    for message @ Message { info, .. } in &stored.messages {
        let used = &info["tokens"];
        let counts =
            [&used["input"], &used["output"], &used["cache"]["read"], &used["cache"]["write"]];
        let tokens =
            Tokens(counts.iter().filter_map(|it| it.as_u64()).fold(0, u64::saturating_add));
        if is_summary(message) {
            compactions += 1;
        } else if tokens.0 > 0 {
            let at = time_of(&info["time"]["created"]).unwrap_or_default();
            curve.points.push(Point { at, tokens, compactions });
            curve.model = info["modelID"].as_str().map(str::to_owned);
        }
    }
    let fits = |window: &Tokens| curve.points.iter().all(|point| point.tokens.0 <= window.0);
    let tokens = WINDOWS.into_iter().find(fits).unwrap_or(WINDOWS[2]);
    (curve, Window { tokens, compacts_at: Tokens(tokens.0 - LONGEST_REPLY) })
}

fn id_of(holder: &Value, place: usize) -> String {
    holder["id"].as_str().map_or_else(|| place.to_string(), str::to_owned)
}

fn time_of(milliseconds: &Value) -> Option<Timestamp> {
    chrono::DateTime::from_timestamp_millis(milliseconds.as_i64()?).map(|time| time.timestamp())
}
