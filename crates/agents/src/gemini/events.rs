//! This module reduces a `Chat` to what happened.

use handoff_base::Tokens;
use handoff_base::redact::redact;
use handoff_session::event::{Compacted, Entry, Event, Route, storable};

use super::chat::{Chat, ChatMessage, MessageStatus};
use super::{speech, tool};
use crate::calls::values::{items, string};
use crate::whole_session::EntryBuilder;
use crate::{UsageHistory, UsagePoint, time_of};

/// The notice of a spent quota has one of these, once it is in lower case.
const LIMIT_PHRASES: [&str; 4] =
    ["quota", "resource_exhausted", "usage limit reached", "exhausted your capacity"];

pub fn of(chat: &Chat, project: Option<&str>) -> Vec<Entry> {
    let mut builder = EntryBuilder::new(project);
    let mut previous = String::new();
    for (place, message) in said(chat) {
        let json = &message.json;
        let id = string(&json["id"]);
        let at = time_of(&json["timestamp"]);
        let events = match string(&json["type"]) {
            "user" if chat.is_summary(place) => {
                let later = &chat.messages[place + 1..];
                vec![Event::Boundary, Event::Compacted(compacted(message, later))]
            }
            "user" => Vec::from_iter(speech::typed(json, &previous).and_then(|typed| {
                if typed.is_mid_turn {
                    return Event::prompt(&typed.text, Route::MidTurn);
                }
                previous = typed.text;
                Event::prompt(&previous, Route::Turn { parent: None })
            })),
            "gemini" => {
                let text = message.text();
                let is_made_up = speech::is_made_up_reply(&text);
                if is_made_up { Vec::new() } else { Vec::from_iter(Event::reply(&text)) }
            }
            "error" if is_usage_limit(message) => vec![Event::UsageLimit { resets_at: None }],
            _ => Vec::new(),
        };
        builder.add(id, at, events);
        for (index, call) in items(&json["toolCalls"]).iter().enumerate() {
            let id = format!("{id}-{index}");
            let Some(ended) = tool::ended(&id, call, &builder) else { continue };
            let folder = call["args"]["dir_path"].as_str().or(call["args"]["directory"].as_str());
            builder.set_folder(folder.unwrap_or("."));
            builder.add(&id, time_of(&call["timestamp"]).or(at), vec![Event::CallEnded(ended)]);
        }
    }
    builder.set_folder(".");
    builder.entries
}

pub fn curve(chat: &Chat) -> UsageHistory {
    let mut curve = UsageHistory::default();
    let mut compactions = 0;
    for (place, ChatMessage { json, .. }) in said(chat) {
        compactions += usize::from(chat.is_summary(place));
        if let Some(tokens) = json["tokens"]["input"].as_u64().map(Tokens) {
            let at = time_of(&json["timestamp"]).unwrap_or_default();
            curve.points.push(UsagePoint { at, tokens, compactions });
            curve.model = json["model"].as_str().map(str::to_owned);
        }
    }
    curve
}

fn said(chat: &Chat) -> impl Iterator<Item = (usize, &ChatMessage)> {
    chat.messages.iter().enumerate().filter(|(_, message)| message.status == MessageStatus::Said)
}

fn compacted(summary: &ChatMessage, later: &[ChatMessage]) -> Compacted {
    let text = summary.text();
    let inner = text.rsplit_once("<state_snapshot>").map_or(text.as_str(), |(_, inner)| inner);
    let inner = inner.split("</state_snapshot>").next().unwrap_or_default();
    let copies = later.iter().take_while(|message| message.status == MessageStatus::Copy);
    let kept = copies.map(|copy| storable(&copy.text()));
    Compacted {
        summary: Some(redact(inner.trim()).into_owned()),
        kept: kept.filter(|text| !text.is_empty() && !speech::is_made_up_reply(text)).collect(),
    }
}

fn is_usage_limit(notice: &ChatMessage) -> bool {
    let text = notice.text().to_lowercase();
    LIMIT_PHRASES.iter().any(|sign| text.contains(sign))
}
