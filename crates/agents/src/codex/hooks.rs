//! `Input` says what the payload of each of Codex's hooks means, and gives our answer the form that
//! the hook takes (0.177.3).
//!
//! Payloads and answers have Claude Code's shape, so its `Payload` and `Reply` serve here too.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use handoff_base::config::Threshold;
use handoff_base::store::problems;
use handoff_base::{Environment, running};
use handoff_rules::check::Intent;
use handoff_session::call::{CallKind, Detail, ToolCall};
use handoff_session::event::{Compacted, storable};
use handoff_session::gauge::{CompactionSettings, Gauge, Usage, Window};
use handoff_session::private::Fingerprints;
use handoff_session::{Session, State};

use super::files::{USUAL_WINDOW, header, home, window_of};
use super::launch::Launch;
use super::{Codex, config, goal, tail, tool};
use crate::calls::{CallInput, edits};
use crate::claude::{Payload, Reply};
use crate::hook_input::{Abilities, HookEvent, HookInput, Measurement, Response};
use crate::{Host, calls};

/// Past this, Codex takes out the middle of a hook's text.
pub const CAP_BYTES: usize = 10_000;
/// `handoff-hook` is given this argument, whatever the event.
pub const HOOK_ARGUMENT: &str = "codex";
/// A second SessionStart hook is given this one. Its cap is lifted, so that it can carry the
/// conversation.
pub const UNCAPPED_ARGUMENT: &str = "codex-conversation";
/// This is under the timeout of every hook but SessionEnd, which reads for less time.
pub const TIME_LIMIT: Duration = Duration::from_secs(9);
/// These are our events, each with its timeout in seconds. Codex asks the user again if any of this
/// changes, and warns of a SessionEnd with more than 3. It passes nothing from PreCompact on, so
/// that has no hook.
pub const HOOK_EVENTS: [(&str, u32); 8] = [
    ("SessionStart", 10),
    ("UserPromptSubmit", 10),
    ("PreToolUse", 10),
    ("PostToolUse", 10),
    ("PostCompact", 10),
    ("SubagentStart", 10),
    ("Stop", 10),
    ("SessionEnd", 3),
];
/// A hook's payload calls the shell by this name.
const SHELL: &str = "Bash";

pub struct Input<'a> {
    env: &'a Environment,
    payload: &'a Payload,
    is_uncapped: bool,
}

struct UsageReading {
    found: Option<(Usage, Window)>,
    process: Option<String>,
    launch: CompactionSettings,
}

pub fn hooks_file(env: &Environment) -> PathBuf {
    home(env).join("hooks.json")
}

impl<'a> Input<'a> {
    pub fn new(env: &'a Environment, payload: &'a Payload, is_uncapped: bool) -> Self {
        Self { env, payload, is_uncapped }
    }

    pub fn reply(&self, response: Response) -> Reply {
        let Response { for_model, for_user, hold, .. } = response;
        if let Some(hold) = hold {
            return Reply::holding(hold, for_model, for_user);
        }
        match for_model.zip(self.event_name()) {
            Some((text, event)) => {
                let text = if self.is_uncapped { text } else { within_cap(text) };
                Reply::Context { event, text, notice: for_user }
            }
            None => for_user.map_or(Reply::Nothing, Reply::Notice),
        }
    }

    fn event_name(&self) -> Option<&'static str> {
        let name = self.payload.hook_event_name.as_deref()?;
        HOOK_EVENTS.iter().map(|(known, _)| *known).find(|known| *known == name)
    }

    fn is_tool_call(&self) -> bool {
        matches!(self.event_name(), Some("PreToolUse" | "PostToolUse"))
    }

    fn intent(&self) -> Option<Intent> {
        let command = self.payload.tool_input["command"].as_str()?;
        match self.payload.tool_name.as_deref()? {
            SHELL => Some(Intent::Command(command.to_owned())),
            tool::PATCH => Some(Intent::Edits(edits::file_edits(command))),
            _ => None,
        }
    }

    /// The session's file has the exit code and the whole paths, so the payload is the last resort.
    fn ended_calls(&self) -> Result<Vec<ToolCall>> {
        let Payload { tool_name, tool_use_id, tool_input, tool_response, .. } = self.payload;
        let name = tool_name.as_deref().context("the hook's input names no tool")?;
        let id = tool_use_id.as_deref().unwrap_or_default();
        let has_item = [SHELL, tool::PATCH].contains(&name) && !id.is_empty();
        if has_item
            && let Some(transcript) = self.transcript()
            && let Some(Some(calls)) = problems::or_log(self.env, tail::ended_calls(transcript, id))
        {
            return Ok(calls);
        }
        let output = tool_response.as_str().map_or_else(|| tool_response.to_string(), Into::into);
        let command = tool::command_of(&tool_input["command"]);
        let mut began = match name {
            SHELL => vec![calls::begin(id, tool::COMMAND, CallInput::Command(&command))],
            tool::PATCH => tool::begin(id, name, &command),
            _ => tool::begin(id, name, &tool_input.to_string()),
        };
        for call in &mut began {
            match tool::kind_of(&call.tool) {
                // The hook is not called for a patch that does not apply.
                CallKind::Edit => call.input = self.absolute_path(&call.input),
                CallKind::TaskChange => {}
                kind => calls::end(call, kind, std::slice::from_ref(&output), false),
            }
            if name == SHELL && call.error.is_none() {
                call.detail = Some(Detail::Unfinished);
            }
        }
        Ok(began)
    }

    fn absolute_path(&self, path: &str) -> String {
        self.payload.cwd.clone().unwrap_or_default().join(path).display().to_string()
    }
}

impl HookInput for Input<'_> {
    fn host(&self) -> &'static dyn Host {
        &Codex
    }

    /// Codex runs a call that it is told to ask about.
    fn abilities(&self) -> Abilities {
        Abilities { asks_user: false, max_bytes: CAP_BYTES, takes_any_length: self.is_uncapped }
    }

    /// Codex names no process, and not every system shows one. It is then empty for all sessions.
    fn process(&self) -> Option<String> {
        Some(agent_process().unwrap_or_default())
    }

    fn own_command(&self) -> Option<Command> {
        let mut command = Command::new(std::env::current_exe().ok()?.with_file_name("handoff"));
        command.env("CLAUDE_CONFIG_DIR", &self.env.config_dir);
        Some(command)
    }

    /// At a tool call, `cwd` is the command's own folder.
    fn project(&self) -> Result<PathBuf> {
        let known = Session::find(self.env, self.session_id()?).ok().flatten();
        let stored = known.map(|session| session.state.project);
        let began_in = stored.or_else(|| header(self.transcript()?)?.cwd);
        let project = match began_in {
            Some(folder) if folder.is_dir() || self.is_tool_call() => Some(folder),
            _ => self.payload.cwd.clone(),
        };
        project.context("the hook's input names no project")
    }

    fn scratch(&self) -> PathBuf {
        std::env::temp_dir()
    }

    fn session_id(&self) -> Result<&str> {
        self.payload.session()
    }

    fn transcript(&self) -> Option<&Path> {
        self.payload.transcript_path.as_deref()
    }

    fn subagent(&self) -> Option<&str> {
        self.payload.subagent()
    }

    /// `codex exec --ephemeral` has no file.
    fn is_off_the_record(&self) -> bool {
        self.transcript().is_none()
    }

    fn notice_unhooked_words(&self, session: &mut Session<'_>) -> Result<()> {
        goal::tell_guard(session)
    }

    fn worktree(&self) -> Option<PathBuf> {
        if self.is_tool_call() { None } else { self.payload.cwd.clone() }
    }

    fn private_fingerprints(&self) -> Fingerprints {
        Fingerprints::of_prompt(self.payload.prompt.as_deref().unwrap_or_default())
    }

    fn event(&self) -> Result<Option<HookEvent>> {
        let payload = self.payload;
        payload.hook_event_name.as_ref().context("the hook's input names no event")?;
        Ok(Some(match (self.event_name().unwrap_or_default(), payload.source.as_deref()) {
            ("SessionStart", Some("compact")) => {
                HookEvent::ContextReplaced { place: usize::from(self.is_uncapped) }
            }
            ("SessionStart", Some("startup" | "clear")) if self.is_uncapped => return Ok(None),
            ("SessionStart", Some("startup")) => HookEvent::SessionBegan { follows_clear: false },
            ("SessionStart", Some("clear")) => HookEvent::SessionBegan { follows_clear: true },
            ("SessionStart", _) => HookEvent::SessionResumed,
            ("UserPromptSubmit", _) => {
                let prompt = payload.prompt.as_deref().context("the hook's input has no prompt")?;
                HookEvent::PromptSubmitted(storable(prompt))
            }
            ("PreToolUse", _) => {
                let Some(intent) = self.intent() else { return Ok(None) };
                let workdir = payload.tool_input["workdir"].as_str();
                let folder = workdir.map(|folder| self.absolute_path(folder).into());
                HookEvent::CallIntended { intent, folder: folder.or(payload.cwd.clone()) }
            }
            ("PostToolUse", _) => HookEvent::CallEnded(self.ended_calls()?),
            ("PostCompact", _) => HookEvent::CompactedAlone,
            ("SubagentStart", _) => HookEvent::SubagentBegan,
            ("Stop", _) => payload.turn_ended(),
            ("SessionEnd", _) => HookEvent::SessionEnded,
            _ => return Ok(None),
        }))
    }

    fn last_compaction(&self) -> Result<Option<Compacted>> {
        self.transcript().map_or(Ok(None), tail::compaction)
    }

    fn measure(&self, state: &State) -> Box<dyn Measurement + '_> {
        // A session changes its process only between turns, and one with a goal may have no prompt.
        let is_turn_start = matches!(self.event_name(), Some("UserPromptSubmit" | "SessionStart"));
        let process = if is_turn_start || state.window.is_none() { self.process() } else { None };
        let launch = match &process {
            Some(pid) => config::of_launch(self.env, &Launch::of(pid)),
            None => state.host.launch,
        };
        let found =
            self.transcript().and_then(|path| problems::or_log(self.env, tail::usage(path))?);
        let found =
            found.map(|(usage, window)| (usage, with_users_limit(self.env, launch, window)));
        Box::new(UsageReading { found, process, launch })
    }
}

impl Measurement for UsageReading {
    fn apply(&self, state: &mut State, threshold: Threshold) -> Gauge {
        if let Some(process) = &self.process {
            state.host.pid.clone_from(process);
            state.host.launch = self.launch;
        }
        let (usage, window) = self.found.unwrap_or(unmeasured(state));
        state.window = Some(window);
        Gauge { usage, window, threshold }
    }
}

/// Measures for a reader outside the hooks, which has the transcript but no payload.
pub fn gauge_of(env: &Environment, state: &State, threshold: Threshold) -> Result<Gauge> {
    let found = state.transcript.as_deref().map(tail::usage).transpose()?.flatten();
    let (usage, window) = found.unwrap_or(unmeasured(state));
    Ok(Gauge { usage, window: with_users_limit(env, state.host.launch, window), threshold })
}

pub(super) fn with_users_limit(
    env: &Environment,
    launch: CompactionSettings,
    window: Window,
) -> Window {
    let limit = config::compaction_limit(env, launch).unwrap_or(window.compacts_at);
    Window { compacts_at: limit.min(window.compacts_at), ..window }
}

fn unmeasured(state: &State) -> (Usage, Window) {
    (Usage::estimate(0), state.window.unwrap_or(window_of(USUAL_WINDOW)))
}

/// Returns the id of the hook's parent, unless that is a shell which will end with the hook.
fn agent_process() -> Option<String> {
    let parent = running::parent_id()?.to_string();
    Launch::of(&parent).is_codex.then_some(parent)
}

/// Each text is made to fit by itself. If several are joined, the last lines are left out.
fn within_cap(mut text: String) -> String {
    if text.len() > CAP_BYTES {
        let end = text.as_bytes()[..=CAP_BYTES].iter().rposition(|byte| *byte == b'\n');
        text.truncate(end.unwrap_or(0));
    }
    text
}
