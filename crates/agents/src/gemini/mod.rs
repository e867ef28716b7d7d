//! `Gemini` reads what Gemini CLI stores of its sessions, up to 0.72.

mod chat;
mod events;
mod files;
mod speech;
#[cfg(test)]
mod tests;
mod tool;

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Result;
use handoff_base::{Environment, Tokens};
use handoff_session::call::{CallKind, ToolCall};
use handoff_session::event::{Block, CallResult, EndedCall, EventSource, Extent, Speech};
use handoff_session::gauge::Window;

use self::chat::Chat;
use crate::{Host, UsageHistory, id_of_path, whole_session};

const TITLE: &str = "Gemini CLI";
const LATEST_KNOWN: &str = "0.72.0";
/// A session states neither its window nor where it compacts, so the defaults are assumed.
const WINDOW: Tokens = Tokens(1_048_576);
const COMPACTS_AT_PERCENT: u64 = 50;

pub struct Gemini;

impl EventSource for Gemini {
    fn agent(&self) -> &'static str {
        "gemini"
    }

    fn extent(&self, transcript: &Path) -> Result<Option<Extent>> {
        whole_session::extent_of_file(transcript)
    }

    fn is_rewritten(&self, _: &Path) -> bool {
        true
    }

    fn read(
        &self,
        path: &Path,
        bytes: Range<u64>,
        take: &mut dyn FnMut(Block) -> bool,
    ) -> io::Result<()> {
        whole_session::read(bytes, take, &|| {
            let chat = Chat::read(path)?;
            let project = files::project_of(path, Some(&chat));
            let entries = events::of(&chat, project.as_deref().and_then(Path::to_str));
            Ok(Block { entries, end: chat.unfinished_line, fault: chat.fault })
        })
    }

    fn speech(&self, prompt: &str) -> Option<Speech> {
        speech::read(prompt)
    }

    fn kind_of(&self, tool: &str) -> CallKind {
        tool::kind_of(tool)
    }

    /// A call is stored with its result, so none is finished later.
    fn finish(&self, call: ToolCall, _: &CallResult) -> EndedCall {
        call.into()
    }
}

impl Host for Gemini {
    fn title(&self) -> &'static str {
        TITLE
    }

    fn resume_command(&self) -> &'static str {
        "gemini --resume"
    }

    fn claims(&self, transcript: &Path) -> bool {
        files::is_session(transcript)
    }

    fn folder(&self, env: &Environment) -> PathBuf {
        files::folder(env)
    }

    fn transcripts(&self, env: &Environment, project: Option<&Path>) -> Vec<PathBuf> {
        files::transcripts(env, project)
    }

    fn session_of(&self, transcript: &Path) -> String {
        let header = whole_session::opening_fields(transcript);
        let stated = header["sessionId"].as_str().filter(|id| handoff_session::is_plain_id(id));
        stated.map_or_else(|| id_of_path(transcript), str::to_owned)
    }

    fn project_of(&self, transcript: &Path) -> Option<PathBuf> {
        files::project_of(transcript, None)
    }

    fn usage_history(&self, _: &Environment, transcript: &Path) -> Result<(UsageHistory, Window)> {
        let window = Window { tokens: WINDOW, compacts_at: WINDOW.share(COMPACTS_AT_PERCENT) };
        Ok((events::curve(&Chat::read(transcript)?), window))
    }
}
