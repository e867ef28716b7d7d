//! Defines a session's events for any agent, and the trait by which a host supplies them.

use std::io;
use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use handoff_base::redact::redact;
use handoff_base::store::lines;
use handoff_base::{Timestamp, text};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::call::{CallKind, ToolCall};
use crate::private::Fingerprints;

/// A longer message or reply keeps its two ends.
pub const MAX_MESSAGE_UNITS: usize = 200_000;

/// This is the tool's name where the agent saw a file change that no call names.
pub(crate) const NO_TOOL: &str = "(file changed)";

/// This is all that the record needs to know about an agent. Each host implements it.
pub trait EventSource: Sync {
    /// The name is stored, so it must not change.
    fn agent(&self) -> &'static str;

    /// Returns `None` if there is no such transcript.
    fn extent(&self, transcript: &Path) -> Result<Option<Extent>> {
        Ok(lines::open(transcript)?.map(|(_, length)| Extent { length, revision: None }))
    }

    /// Returns a stretch of the bytes that `extent` counts.
    fn bytes_in(&self, transcript: &Path, bytes: Range<u64>) -> Option<Vec<u8>> {
        lines::read_range(&lines::open(transcript).ok()??.0, bytes).ok()
    }

    /// Returns whether this stretch takes back earlier lines, which `read` then leaves out. The
    /// record is built anew in that case.
    fn has_rollback(&self, _transcript: &Path, _bytes: Range<u64>) -> bool {
        false
    }

    /// Returns whether this transcript, if it does not continue what was read, tells the whole
    /// session again, with the same ids and without what was rewound. The record is then built
    /// anew. Otherwise it is taken to go on from the record as it is.
    fn is_rewritten(&self, _transcript: &Path) -> bool {
        false
    }

    /// Gives `take` the blocks of a stretch of a transcript in order, until that returns false.
    /// Fails, naming the agent and its version, if the format is not known.
    fn read(
        &self,
        transcript: &Path,
        bytes: Range<u64>,
        take: &mut dyn FnMut(Block) -> bool,
    ) -> io::Result<()>;

    /// Returns what a person typed in a prompt, or `None` if all of it is the agent's own text.
    fn speech(&self, prompt: &str) -> Option<Speech>;

    /// Returns what a shell command of the user's own printed, if the agent files that as a prompt.
    fn shell_output<'p>(&self, _prompt: &'p str) -> Option<&'p str> {
        None
    }

    /// Returns what a subagent in the background reported, if the agent files that as a prompt.
    fn report<'p>(&self, _prompt: &'p str) -> Option<&'p str> {
        None
    }

    fn kind_of(&self, tool: &str) -> CallKind;

    fn finish(&self, call: ToolCall, result: &CallResult) -> EndedCall;
}

#[derive(Clone, Copy, Debug)]
pub struct Extent {
    /// This counts the bytes that `EventSource::read` takes a range of.
    pub length: u64,
    /// This is set if the transcript is not a plain file that only grows. It changes whenever the
    /// transcript no longer continues what it was.
    pub revision: Option<u64>,
}

/// This holds the lines that begin in one block of a transcript.
#[derive(Default)]
pub struct Block {
    pub entries: Vec<Entry>,
    /// The last complete line ends at this offset.
    pub end: Option<u64>,
    /// This is the first line that is no JSON, with its offset.
    pub fault: Option<(u64, serde_json::Error)>,
}

/// This is one line of the main conversation. One with no events only links others.
#[derive(Clone, Debug, Default)]
pub struct Entry {
    /// The id stays the same when a resume writes the line again.
    pub id: Option<String>,
    pub at: Option<Timestamp>,
    pub has_parent: bool,
    pub parent: Parent,
    pub branch: Option<String>,
    /// The shell is in this folder after the line.
    pub folder: Option<String>,
    pub events: Vec<Event>,
}

/// A line's parent in the conversation need not be the line before it in the file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Parent {
    #[default]
    Unknown,
    /// It states that it follows no line.
    Nothing,
    /// It states that it opens the conversation's first turn, whatever line it names.
    FirstTurn,
    /// It follows the line whose id has this fingerprint.
    Line(u64),
}

/// Every text in it is redacted, except a `CallResult`, which is never stored.
#[derive(Clone, Debug)]
pub enum Event {
    /// Text reached the model under the user's name. `EventSource::speech` says who wrote it.
    Prompt {
        text: String,
        route: Route,
        /// These are the fingerprints of what was taken out of it as private.
        private: Fingerprints,
    },
    Reply(String),
    CallBegan(ToolCall),
    CallResult(CallResult),
    CallEnded(EndedCall),
    /// What came before this is no longer in the context.
    Boundary,
    Compacted(Compacted),
    /// The model was not called, because the user's allowance is used up.
    UsageLimit {
        resets_at: Option<Timestamp>,
    },
}

/// This says how a call ended, in its agent's own words, which only its host reads.
#[derive(Clone, Debug)]
pub struct CallResult {
    pub id: String,
    pub text: String,
    pub is_error: bool,
    /// This is the structured response, where there is one.
    pub data: Value,
    /// This says whether the user refused the call, if the agent marks that.
    pub was_refused: Option<bool>,
}

#[derive(Clone, Debug)]
pub struct EndedCall {
    pub call: ToolCall,
    /// This is the reason that the user gave, if they refused the call.
    pub refusal: Option<String>,
}

/// This is what a compaction left in the context.
#[derive(Clone, Debug, Default)]
pub struct Compacted {
    /// This is `None` if the agent stores it in a form that only its server can read.
    pub summary: Option<String>,
    /// The agent itself kept these messages word for word.
    pub kept: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Route {
    /// It opened a turn. A later prompt with the same parent marks a rewind.
    Turn {
        parent: Option<u64>,
    },
    MidTurn,
    /// It was typed while the model worked. That may be the only trace of a message given mid-turn.
    Queued,
    /// It was taken back out of the queue, to be edited.
    Withdrawn,
    /// It was filed under the user's name, but not typed by anyone.
    Machine,
}

#[derive(Debug, PartialEq)]
pub enum Speech {
    Words(String),
    /// This is a slash command with its arguments.
    Command(String),
    /// The user ran this shell command.
    Shell(String),
    /// The model wrote this plan, and the user approved it.
    Plan(String),
}

impl Event {
    pub fn prompt(text: &str, route: Route) -> Option<Self> {
        (!text.trim().is_empty()).then(|| Self::Prompt {
            text: storable(text),
            route,
            private: Fingerprints::of_prompt(text),
        })
    }

    /// It counts as an edit of the file, and as no call.
    pub fn file_changed(path: String) -> Self {
        Self::CallEnded(
            ToolCall { tool: NO_TOOL.to_owned(), input: path, ..ToolCall::default() }.into(),
        )
    }

    pub fn reply(text: &str) -> Option<Self> {
        (!text.trim().is_empty()).then(|| Self::Reply(storable(text.trim())))
    }
}

impl Compacted {
    pub(crate) fn texts(&mut self) -> impl Iterator<Item = &mut String> {
        self.summary.iter_mut().chain(&mut self.kept)
    }
}

impl From<ToolCall> for EndedCall {
    fn from(call: ToolCall) -> Self {
        Self { call, refusal: None }
    }
}

/// Redacts and cuts a prompt or reply, so that it may be stored.
pub fn storable(prompt: &str) -> String {
    let half = MAX_MESSAGE_UNITS / 2;
    text::head_and_tail(&redact(prompt), half, half).replace("\r\n", "\n")
}

/// Returns whether a prompt is one of our slash commands, which a hook may answer by itself.
pub fn is_our_command(prompt: &str) -> bool {
    prompt.starts_with("/handoff") || prompt.starts_with("/auto-handoff:")
}

/// Returns whether a prompt, as typed, is a slash command and not a path.
pub fn is_slash_command(prompt: &str) -> bool {
    let name = prompt.strip_prefix('/').and_then(|rest| rest.split(char::is_whitespace).next());
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_:".contains(letter);
    name.is_some_and(|name| !name.is_empty() && name.chars().all(is_plain))
}
