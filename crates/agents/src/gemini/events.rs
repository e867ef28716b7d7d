//! A session's messages, reduced to what happened.

use handoff_base::Tokens;
use handoff_base::redact::redact;
use handoff_session::event::{Compacted, Entry, Event, Route, storable};

use super::chat::{Chat, Message, Standing};
use super::{speech, tool};
use crate::whole::{Telling, items, string};
use crate::{Curve, Point, time_of};

/// One of these is in the notice of a spent quota, in lower case.
const LIMIT_SIGNS: [&str; 4] =
    ["quota", "resource_exhausted", "usage limit reached", "exhausted your capacity"];

pub fn of(chat: &Chat, project: Option<&str>) -> Vec<Entry> {
    let mut telling = Telling::new(project);
    let mut previous = String::new();
    for (place, message) in said(chat) {
        let json = &message.json;
        let (id, at) = (string(&json["id"]), time_of(&json["timestamp"]));
        let events = match string(&json["type"]) {
            "user" if chat.is_summary(place) => {
                vec![Event::Boundary, Event::Compacted(compacted(message, &chat.messages[place..]))]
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
                Vec::from_iter(Event::reply(&text).filter(|_| !speech::is_made_up_reply(&text)))
            }
            "error" if is_usage_limit(message) => vec![Event::UsageLimit { resets_at: None }],
            _ => Vec::new(),
        };
        telling.add(id, at, events);
        for (index, call) in items(&json["toolCalls"]).iter().enumerate() {
            let id = format!("{id}-{index}");
            let Some(ended) = tool::ended(&id, call, &telling) else { continue };
            let folder = call["args"]["dir_path"].as_str().or(call["args"]["directory"].as_str());
            telling.go_to(folder.unwrap_or("."));
            telling.add(&id, time_of(&call["timestamp"]).or(at), vec![Event::CallEnded(ended)]);
        }
    }
    telling.go_to(".");
    telling.entries
}

pub fn curve(chat: &Chat) -> Curve {
    let (mut curve, mut compactions) = (Curve::default(), 0);
    for (place, Message { json, .. }) in said(chat) {
        compactions += usize::from(chat.is_summary(place));
        if let Some(tokens) = json["tokens"]["input"].as_u64().map(Tokens) {
            let at = time_of(&json["timestamp"]).unwrap_or_default();
            curve.points.push(Point { at, tokens, compactions });
            curve.model = json["model"].as_str().map(str::to_owned);
        }
    }
    curve
}

fn said(chat: &Chat) -> impl Iterator<Item = (usize, &Message)> {
    chat.messages.iter().enumerate().filter(|(_, message)| message.standing == Standing::Said)
}

/// `from_it` is the summary with all that follows.
fn compacted(summary: &Message, from_it: &[Message]) -> Compacted {
    let text = summary.text();
    let inner = text.rsplit_once("<state_snapshot>").map_or(text.as_str(), |(_, inner)| inner);
    let inner = inner.split("</state_snapshot>").next().unwrap_or_default();
    let copies = from_it.iter().skip(1).take_while(|it| it.standing == Standing::Copy);
    let kept = copies.map(|copy| storable(&copy.text()));
    Compacted {
        summary: Some(redact(inner.trim()).into_owned()),
        kept: kept.filter(|text| !text.is_empty() && !speech::is_made_up_reply(text)).collect(),
    }
}

fn is_usage_limit(notice: &Message) -> bool {
    let text = notice.text().to_lowercase();
    LIMIT_SIGNS.iter().any(|sign| text.contains(sign))
}
