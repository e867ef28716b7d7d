//! What the user said, each message once, and the model's last reply.

use serde::{Deserialize, Serialize};

use crate::internal::host::claude::speech;
use crate::internal::host::claude::speech::Speech;
use crate::internal::host::claude::tool::Answer;
use crate::internal::host::claude::transcript::Route;
use crate::internal::session::rules::Rules;
use crate::redact::redact;
use crate::text::phrase;
use crate::{Timestamp, text};

const REPLY_UNITS: usize = 2_000;
/// Without the question before them, these tell nothing.
const ACKNOWLEDGEMENTS: &str = "ok|okay|k|y|yes|yep|yeah|sure|please|thanks|thank_you|great|good|nice|cool|perfect|continue|go|go_on|\
    go_ahead|proceed|do_it|好|好的|可以|行|嗯|是|是的|对|继续|请继续|谢谢|吧";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Conversation {
    pub messages: Vec<Message>,
    pub rules: Rules,
    pub last_reply: Option<Reply>,
    /// Whether the transcript links its lines. Only then does a shared parent mean a rewind.
    pub has_parents: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Message {
    pub number: u32,
    pub at: Timestamp,
    pub text: String,
    pub kind: Kind,
    standing: Standing,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    parent: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Words,
    Command,
    Shell,
    /// Typed or picked in reply to this question of the model's.
    Answer(String),
    /// Given as the reason for refusing a call of this tool.
    Refusal(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Standing {
    Said,
    /// Typed while the model worked, and not yet seen to reach it.
    Queued,
    /// The user rewound to before it.
    Abandoned,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reply {
    pub text: String,
    /// The number of the message that it followed.
    pub after: u32,
}

impl Message {
    pub fn is_acknowledgement(&self) -> bool {
        text::units(&self.text) <= 80
            && phrase::strip_leading(ACKNOWLEDGEMENTS, &phrase::normalize(&self.text)).is_empty()
    }

    pub fn is_abandoned(&self) -> bool {
        self.standing == Standing::Abandoned
    }
}

impl Conversation {
    /// The number of the latest message.
    pub fn count(&self) -> u32 {
        self.messages.last().map_or(0, |message| message.number)
    }

    /// The messages that tell the model something: not abandoned, and no bare `/model` or `!ls`.
    pub fn history(&self) -> impl DoubleEndedIterator<Item = &Message> {
        self.messages.iter().filter(|message| match message.kind {
            _ if message.is_abandoned() => false,
            Kind::Command => message.text.contains(' '),
            Kind::Shell => false,
            _ => true,
        })
    }

    /// A title for the session. It leaves out the rules, which must not be read without what lifts them.
    pub fn subject(&self) -> Option<String> {
        let without_rules = |message: &Message| {
            let rules = self.rules.iter().filter(|rule| rule.quote.message == message.number);
            rules.fold(text::one_line(&message.text), |rest, rule| {
                rest.replacen(&rule.quote.text, "", 1)
            })
        };
        self.history()
            .map(without_rules)
            .find(|rest| !text::says_nothing(rest))
            .map(|subject| text::clip(&subject, 80))
    }

    pub(super) fn hear(&mut self, speech: Speech, route: Route, at: Timestamp) {
        let (text, kind) = match speech {
            Speech::Words(text) | Speech::Plan(text) => (text, Kind::Words),
            Speech::Command(text) => (text, Kind::Command),
            Speech::Shell(text) => (text, Kind::Shell),
        };
        match route {
            Route::Machine | Route::Withdrawn => self.withdraw(&text),
            Route::Queued if speech::is_slash_command(&text) || kind != Kind::Words => {}
            Route::Queued => self.push(text, kind, at).standing = Standing::Queued,
            Route::MidTurn => _ = self.deliver(text, kind, at),
            Route::Turn { parent } => self.begin_turn(text, kind, parent, at),
        }
    }

    pub(super) fn hear_answer(&mut self, answer: &Answer, at: Timestamp) {
        let number =
            self.push(answer.answer.clone(), Kind::Answer(answer.question.clone()), at).number;
        if answer.is_typed {
            self.rules.hear(number, &answer.answer);
        }
    }

    pub(crate) fn hear_refusal(&mut self, reason: &str, tool: &str, at: Timestamp) {
        self.push(reason.to_owned(), Kind::Refusal(tool.to_owned()), at);
    }

    pub(crate) fn note_reply(&mut self, reply: &str) {
        let text = text::head_and_tail(redact(reply).trim(), REPLY_UNITS, REPLY_UNITS);
        self.last_reply = Some(Reply { text, after: self.count() });
    }

    fn begin_turn(&mut self, text: String, kind: Kind, parent: Option<u64>, at: Timestamp) {
        let parent = parent.filter(|_| kind == Kind::Words);
        let sibling =
            self.messages.iter().rfind(|message| parent.is_some() && message.parent == parent);
        let rewound_to = sibling.filter(|_| self.has_parents).map(|message| message.number);
        let (count, is_typed) = (self.count(), kind == Kind::Words);
        let number = self.deliver(text, kind, at);
        for message in &mut self.messages {
            if message.number == number {
                message.parent = parent;
            } else if rewound_to.is_some_and(|first| (first..number).contains(&message.number)) {
                message.standing = Standing::Abandoned;
            } else if number > count && is_typed && message.standing == Standing::Queued {
                // A turn that skips the queue shows the queue to be empty: the rest was given mid-turn.
                message.standing = Standing::Said;
            }
        }
        if let Some(first) = rewound_to {
            self.rules.forget(|message| (first..number).contains(&message));
            self.last_reply.take_if(|reply| reply.after >= first);
        }
    }

    /// Notes that a message reached the model, and returns its number. Queued ones can arrive joined.
    fn deliver(&mut self, text: String, kind: Kind, at: Timestamp) -> u32 {
        let mut queued: Vec<&mut Message> = self
            .messages
            .iter_mut()
            .filter(|message| message.standing == Standing::Queued)
            .collect();
        if let Some(place) = queued.iter().position(|message| message.text == text) {
            queued = vec![queued.swap_remove(place)];
        }
        let is_known = queued
            .iter()
            .flat_map(|message| message.text.split_whitespace())
            .eq(text.split_whitespace());
        match queued.first().map(|first| first.number).filter(|_| is_known) {
            Some(number) => {
                queued.into_iter().for_each(|message| message.standing = Standing::Said);
                number
            }
            None => self.push(text, kind, at).number,
        }
    }

    fn withdraw(&mut self, text: &str) {
        let place = self
            .messages
            .iter()
            .rposition(|message| message.standing == Standing::Queued && message.text == text);
        if let Some(gone) = place.map(|place| self.messages.remove(place)) {
            self.rules.forget(|message| message == gone.number);
        }
    }

    fn push(&mut self, text: String, kind: Kind, at: Timestamp) -> &mut Message {
        let (number, place) = (self.count() + 1, self.messages.len());
        if matches!(kind, Kind::Words | Kind::Refusal(_)) {
            self.rules.hear(number, &text);
        }
        self.messages.push(Message {
            number,
            at,
            text,
            kind,
            standing: Standing::Said,
            parent: None,
        });
        &mut self.messages[place]
    }
}
