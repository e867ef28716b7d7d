//! Records how far the reader, which asks a model about rules, has come in a session.

use handoff_base::text;
use serde::{Deserialize, Serialize};

use crate::record::exchange::Message;
use crate::writer_state::{Spent, WriterRun};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReaderState {
    /// The hooks have seen this many messages that it has not read.
    pub waiting: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_read: Option<MessageMark>,
    /// A slash command has asked it to read the project's files of instructions.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_import: bool,
    /// The questions with these hashes got a reply of no use, and are not asked again in this session.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub given_up: Vec<u64>,
    /// The next hook shows these lines to the user.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<String>,
    /// This says why its latest call got no reply that could be used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<WriterRun>,
    pub calls: u32,
    pub spent: Spent,
}

/// A mark finds a message again. Its number may go up once the transcript shows the commands that
/// were typed before it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct MessageMark {
    pub number: u32,
    text: u64,
}

impl ReaderState {
    pub fn is_unused(&self) -> bool {
        *self == Self::default()
    }
}

impl MessageMark {
    pub fn of(message: &Message) -> Self {
        Self { number: message.number, text: text::fingerprint(text::one_line(&message.text)) }
    }

    pub fn is_of(self, message: &Message) -> bool {
        message.number >= self.number && Self::of(message).text == self.text
    }
}
