//! Defines an exchange: one message of the user's, and all that the model did until the next.

use std::borrow::Cow;

use handoff_base::text::phrase;
use handoff_base::{Timestamp, text};
use serde::{Deserialize, Serialize};

use super::question::Question;
use crate::call::{CallKind, Detail, ToolCall};
use crate::event::is_our_command;

/// The field names and numbers of one message or step take about so much when it is stored.
pub(super) const FRAME_BYTES: usize = 80;
/// Without the question before them, these tell nothing.
const ACKNOWLEDGEMENTS: &str = "ok|okay|k|y|yes|yep|yeah|sure|please|thanks|thank_you|great|good|\
    nice|cool|perfect|continue|go|go_on|go_ahead|proceed|do_it|\
    好|好的|可以|行|嗯|是|是的|对|继续|请继续|谢谢|吧";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Exchange {
    /// This is the number of its message. What happens before the first message is in exchange 0.
    pub number: u32,
    pub agent: String,
    /// This is `None` in exchange 0, and in the rest of a long exchange whose start is sealed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<Message>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<Step>,
    /// This says whether some of what followed its message is not at hand.
    #[serde(skip)]
    pub lacks_steps: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Message {
    pub number: u32,
    pub at: Timestamp,
    pub text: String,
    pub kind: MessageKind,
    /// This is what it answers, if the reply before it asked something or offered a choice.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answers: Option<Box<Question>>,
    /// This says whether the model went on to call tools, as it does for a request.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub was_acted_on: bool,
    /// The user only picked it among options that the model wrote.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_picked: bool,
    /// The model had written these passages of it, and the user only quotes them back.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) echoes: Vec<String>,
    pub(super) standing: Delivery,
    /// This is the line that it followed, if the transcript says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) parent: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MessageKind {
    Words,
    Command,
    Shell,
    /// It was typed or picked in reply to this question of the model's.
    Answer(String),
    /// It was given as the reason for refusing a call of this tool.
    Refusal(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Delivery {
    Said,
    /// It was typed while the model worked, and not yet seen to reach it.
    Queued,
    /// The user rewound to before it.
    Abandoned,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Reply { at: Timestamp, text: String },
    Call(Call),
}

/// An exchange keeps no output of a call, since that can be had again. Only Layer 3 has it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    pub at: Timestamp,
    pub kind: CallKind,
    pub tool: String,
    pub input: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub report: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_unfinished: bool,
}

impl Exchange {
    pub(crate) fn new(number: u32, agent: &str, message: Option<Message>) -> Self {
        Self { number, agent: agent.to_owned(), message, steps: Vec::new(), lacks_steps: false }
    }

    /// Returns about how much it takes when it is stored.
    pub fn bytes(&self) -> usize {
        self.message_bytes() + self.steps.iter().map(Step::bytes).sum::<usize>()
    }

    /// Takes off the message and the steps that first reach `bytes`. The rest stays.
    pub(super) fn split_off_start(&mut self, bytes: usize) -> Self {
        let mut taken = self.message_bytes();
        let mut count = 0;
        while taken < bytes && count < self.steps.len() {
            taken += self.steps[count].bytes();
            count += 1;
        }
        let steps = self.steps.drain(..count).collect();
        Self { steps, ..Self::new(self.number, &self.agent, self.message.take()) }
    }

    fn message_bytes(&self) -> usize {
        self.message.as_ref().map_or(0, |message| 2 * FRAME_BYTES + message.text.len())
    }
}

impl Message {
    pub(super) fn new(number: u32, at: Timestamp, text: String, kind: MessageKind) -> Self {
        Self {
            number,
            at,
            text,
            kind,
            answers: None,
            was_acted_on: false,
            is_picked: false,
            echoes: Vec::new(),
            standing: Delivery::Said,
            parent: None,
        }
    }

    /// Returns what the user says to the model in it, which alone may lay down a rule.
    pub fn own_words(&self) -> Cow<'_, str> {
        let words = match (&self.kind, self.text.split_once(char::is_whitespace)) {
            (MessageKind::Command, Some((name, arguments))) if reaches_model(name) => arguments,
            (MessageKind::Command | MessageKind::Shell, _) => "",
            _ => &self.text,
        };
        self.echoes.iter().fold(words.into(), |rest, echo| rest.replace(echo, "\n").into())
    }

    pub fn is_acknowledgement(&self) -> bool {
        text::units(&self.text) <= 80
            && phrase::strip_leading(ACKNOWLEDGEMENTS, &phrase::normalize(&self.text)).is_empty()
    }

    pub(super) fn is_queued(&self) -> bool {
        self.standing == Delivery::Queued
    }

    pub fn is_abandoned(&self) -> bool {
        self.standing == Delivery::Abandoned
    }

    /// Returns whether it tells the model something, unlike a bare `/model` or a shell command.
    pub fn is_history(&self) -> bool {
        match self.kind {
            _ if self.is_abandoned() => false,
            MessageKind::Command => self.text.contains(' '),
            MessageKind::Shell => false,
            _ => true,
        }
    }
}

impl Step {
    pub fn reply(&self) -> Option<&str> {
        match self {
            Self::Reply { text, .. } => Some(text),
            Self::Call(_) => None,
        }
    }

    fn bytes(&self) -> usize {
        let length = |text: &Option<String>| text.as_ref().map_or(0, String::len);
        let content = match self {
            Self::Reply { text, .. } => text.len(),
            Self::Call(call) => call.input.len() + length(&call.error) + length(&call.report),
        };
        FRAME_BYTES + content
    }
}

/// The arguments of these commands are for the agent's own program, or for ours.
fn reaches_model(command: &str) -> bool {
    !["/compact", "/rename", "/remember", "/recall"].contains(&command) && !is_our_command(command)
}

impl Call {
    pub fn has_failed(&self) -> bool {
        self.error.is_some() && !self.is_unfinished
    }

    pub(super) fn of(call: &ToolCall, kind: CallKind, at: Timestamp) -> Self {
        let report = match &call.detail {
            Some(Detail::Report(report)) => Some(report.clone()),
            None if kind == CallKind::Subagent && call.has_succeeded() => Some(call.output.clone()),
            _ => None,
        };
        Self {
            at,
            kind,
            tool: call.tool.clone(),
            input: call.input.clone(),
            error: call.error.clone(),
            report,
            is_unfinished: call.is_unfinished(),
        }
    }
}
