//! Records how far the reader, which asks a model about rules, has come in a session.

use handoff_base::text;
use serde::{Deserialize, Serialize};

use crate::record::exchange::Message;
use crate::writer_state::{Spent, WriterRun};

const MAX_ATTEMPTS: u8 = 3;
const MAX_QUESTIONS: usize = 200;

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
    pub failures: Failures,
    /// A model has been asked what the memories with these hashes replace.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub compared: Vec<u64>,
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

/// This counts how often each question, by its hash, has got no reply that could be used.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Failures(Vec<(u64, u8)>);

impl Failures {
    /// Returns whether the question may be asked again.
    pub fn allow(&self, question: u64) -> bool {
        !self.0.contains(&(question, MAX_ATTEMPTS))
    }

    /// After a failure that `is_final`, the question is not asked again at all.
    pub fn note(&mut self, question: u64, is_final: bool) {
        let earlier = self.0.extract_if(.., |(hash, _)| *hash == question).last();
        let count = earlier.map_or(1, |(_, count)| count + 1);
        self.0.push((question, if is_final { MAX_ATTEMPTS } else { count.min(MAX_ATTEMPTS) }));
        self.0.drain(..self.0.len().saturating_sub(MAX_QUESTIONS));
    }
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
