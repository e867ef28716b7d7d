//! `Input` says what the payload of each of Claude Code's `Hook`s means, and gives our answer the
//! form that the hook takes (2.1.358).

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use handoff_base::{Environment, store};
use handoff_session::State;
use handoff_session::event::storable;
use handoff_session::private::Fingerprints;
use serde_json::{Value, json};

use super::launch::Launch;
use super::measurement::UsageReading;
use super::own_memory::slug;
use super::{ClaudeCode, Payload, Reply, file_reads, summary, tool, transcript};
use crate::Host;
use crate::calls::values::items;
use crate::hook_input::{Abilities, Allowance, HookEvent, HookInput, Measurement, Response};

/// Claude Code writes its logs about ten times a second.
const MAX_LOG_LAG: Duration = Duration::from_millis(400);

const FIRST_TO_NAME_COMPACTING_SUBAGENTS: [u32; 3] = [2, 1, 323];

const SCHEDULING_TOOLS: [&str; 2] = ["CronCreate", "ScheduleWakeup"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hook {
    PreToolUse,
    /// It also serves PostToolUseFailure.
    PostToolUse,
    UserPromptSubmit,
    PreCompact,
    SubagentStart,
    SubagentStop,
    SessionStart,
    /// Further SessionStart hooks carry the conversation. The number is this one's place among
    /// them.
    Restore(usize),
    PostCompact,
    /// It also serves StopFailure and SessionEnd.
    Stop,
    StatusLine,
}

pub struct Input<'a> {
    env: &'a Environment,
    hook: Hook,
    payload: &'a Payload,
}

impl Hook {
    pub fn name(self) -> &'static str {
        match self {
            Self::PreToolUse => "PreToolUse",
            Self::PostToolUse => "PostToolUse",
            Self::UserPromptSubmit => "UserPromptSubmit",
            Self::PreCompact => "PreCompact",
            Self::SubagentStart => "SubagentStart",
            Self::SubagentStop => "SubagentStop",
            Self::SessionStart | Self::Restore(_) => "SessionStart",
            Self::PostCompact => "PostCompact",
            Self::Stop => "Stop",
            Self::StatusLine => "StatusLine",
        }
    }

    /// Returns how long the hook may take. Each limit is under the timeout in `hooks/hooks.json`.
    pub fn time_limit(self) -> Duration {
        Duration::from_millis(match self {
            Self::PreCompact => 9_000,
            Self::PostToolUse | Self::SubagentStop | Self::PostCompact | Self::Stop => 4_500,
            Self::PreToolUse
            | Self::UserPromptSubmit
            | Self::SubagentStart
            | Self::SessionStart
            | Self::Restore(_)
            | Self::StatusLine => 2_700,
        })
    }
}

impl<'a> Input<'a> {
    pub fn new(env: &'a Environment, hook: Hook, payload: &'a Payload) -> Self {
        Self { env, hook, payload }
    }

    pub fn reply(&self, response: Response) -> Reply {
        let Response { for_model, for_user, hold, is_approved } = response;
        if is_approved {
            let decision = json!({ "hookEventName": "PreToolUse", "permissionDecision": "allow" });
            return Reply::Plain(json!({ "hookSpecificOutput": decision }).to_string());
        }
        if let Some(hold) = hold {
            return Reply::holding(hold, for_model, for_user);
        }
        let Some(text) = for_model else {
            let form = if self.hook == Hook::StatusLine { Reply::Plain } else { Reply::Notice };
            return for_user.map_or(Reply::Nothing, form);
        };
        match self.hook {
            Hook::PreCompact => Reply::Plain(text),
            Hook::SessionStart | Hook::Restore(_) if for_user.is_none() => {
                Reply::SessionContext(text)
            }
            // Claude Code drops an answer that names another event than the one it sent.
            _ if self.is_event("PostToolUseFailure") => {
                Reply::Context { event: "PostToolUseFailure", text, notice: for_user }
            }
            other => Reply::Context { event: other.name(), text, notice: for_user },
        }
    }

    fn is_event(&self, event: &str) -> bool {
        self.payload.hook_event_name.as_deref() == Some(event)
    }

    /// Reads the tasks that outlast their session. Any session of the project may be given one.
    fn durable_tasks(&self) -> Option<Value> {
        let path = self.project().ok()?.join(".claude/scheduled_tasks.json");
        serde_json::from_str(&store::read_editable(&path).ok()??).ok()
    }

    fn is_manual_compaction(&self) -> bool {
        self.payload.trigger.as_deref() == Some("manual")
    }
}

impl HookInput for Input<'_> {
    fn host(&self) -> &'static dyn Host {
        &ClaudeCode
    }

    fn abilities(&self) -> Abilities {
        Abilities { asks_user: true, max_bytes: usize::MAX, takes_any_length: false }
    }

    fn process(&self) -> Option<String> {
        self.env.var("CLAUDE_PID").map(str::to_owned)
    }

    fn own_command(&self) -> Option<Command> {
        Some(Command::new(Path::new(self.env.var("CLAUDE_PLUGIN_ROOT")?).join("bin/handoff")))
    }

    fn project(&self) -> Result<PathBuf> {
        self.payload.stated_project(self.env).context("the hook's input names no project")
    }

    /// The sandbox gives commands this folder as their `TMPDIR`.
    fn scratch(&self) -> PathBuf {
        let base =
            self.env.var("CLAUDE_CODE_TMPDIR").map_or_else(std::env::temp_dir, PathBuf::from);
        #[cfg(unix)]
        return base.join(format!("claude-{}", rustix::process::getuid().as_raw()));
        #[cfg(not(unix))]
        base.join("claude")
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

    fn is_off_the_record(&self) -> bool {
        let has_flag = |pid| Launch::of(pid).has("--no-session-persistence");
        // Such a session never has a transcript, so the others are spared the look at the process.
        let may_have_flag = || !self.transcript().is_some_and(Path::exists);
        self.env.flag("CLAUDE_CODE_SKIP_PROMPT_HISTORY")
            || (may_have_flag() && self.env.var("CLAUDE_PID").is_some_and(has_flag))
    }

    /// Claude Code states its release to hooks as in `AI_AGENT=claude-code_2-1-358_harness`.
    fn names_compacting_subagents(&self) -> bool {
        let release = self.env.var("AI_AGENT").and_then(|agent| agent.split('_').nth(1));
        let numbers = release.unwrap_or_default().split('-').map_while(|it| it.parse::<u32>().ok());
        numbers.ge(FIRST_TO_NAME_COMPACTING_SUBAGENTS)
    }

    fn scheduled_prompts(&self) -> Vec<String> {
        let Payload { tool_name, tool_input, session_crons, .. } = self.payload;
        let mut tasks = Vec::from_iter(items(session_crons));
        let durable = if self.hook == Hook::UserPromptSubmit { self.durable_tasks() } else { None };
        tasks.extend(durable.iter().flat_map(|file| items(&file["tasks"])));
        if tool_name.as_deref().is_some_and(|tool| SCHEDULING_TOOLS.contains(&tool)) {
            tasks.push(tool_input);
        }
        tasks.iter().filter_map(|task| task["prompt"].as_str()).map(storable).collect()
    }

    fn leader(&self) -> Option<String> {
        let launch = Launch::of(self.env.var("CLAUDE_PID")?);
        launch.value("--parent-session-id").map(str::to_owned)
    }

    fn worktree(&self) -> Option<PathBuf> {
        let payload = self.payload;
        let project = self.project().ok()?;
        match payload.tool_name.as_deref() {
            Some("EnterWorktree") if payload.error.is_null() => return payload.cwd.clone(),
            Some("ExitWorktree") if payload.error.is_null() => return Some(project),
            _ => {}
        }
        // The transcript moves with the session, which shows where one is after `/clear` or a
        // resume.
        let cwd = payload.cwd.as_deref()?;
        let filed_under = self.transcript()?.parent()?.file_name()?;
        cwd.ancestors().find(|folder| *filed_under == *slug(folder)).map(Path::to_owned)
    }

    fn private_fingerprints(&self) -> Fingerprints {
        Fingerprints::of_prompt(self.payload.prompt.as_deref().unwrap_or_default())
    }

    fn event(&self) -> Result<Option<HookEvent>> {
        let payload = self.payload;
        Ok(Some(match self.hook {
            Hook::PreToolUse => match file_reads::layers_read(self.env, payload) {
                Some(files) => HookEvent::LayersWanted(files),
                None => {
                    let name = payload.tool_name.as_deref().unwrap_or_default();
                    let Some(intent) = tool::intent(name, &payload.tool_input) else {
                        return Ok(None);
                    };
                    HookEvent::CallIntended { intent, folder: payload.cwd.clone() }
                }
            },
            // The summary's writer has no type, and is steered in another way.
            Hook::SubagentStart if payload.agent_type.as_deref() == Some("") => return Ok(None),
            Hook::SubagentStart => HookEvent::SubagentBegan,
            Hook::Restore(place) if payload.source.as_deref() == Some("compact") => {
                HookEvent::ContextReplaced { place }
            }
            Hook::Restore(_) => return Ok(None),
            Hook::SessionStart => match payload.source.as_deref() {
                Some("compact") => HookEvent::ContextReplaced { place: 0 },
                Some("startup") => HookEvent::SessionBegan { follows_clear: false },
                Some("clear") => HookEvent::SessionBegan { follows_clear: true },
                Some("fork") => HookEvent::SessionForked,
                Some("resume") => HookEvent::SessionReopened,
                _ => return Ok(None),
            },
            Hook::UserPromptSubmit => {
                let prompt = payload.prompt.as_deref().context("the hook's input has no prompt")?;
                HookEvent::PromptSubmitted(storable(prompt))
            }
            Hook::PostToolUse => {
                ensure!(payload.tool_name.is_some(), "the hook's input names no tool");
                HookEvent::CallEnded(vec![tool::of_payload(payload)])
            }
            Hook::Stop if self.is_event("SessionEnd") => HookEvent::SessionEnded,
            Hook::Stop if self.is_event("Stop") => payload.turn_ended(),
            // After StopFailure the last message is the API's error.
            Hook::Stop => HookEvent::TurnEnded { reply: None, was_prolonged: false },
            Hook::PreCompact => {
                HookEvent::CompactionBegan { is_manual: self.is_manual_compaction() }
            }
            // The summary is written by a subagent that has no type, and so is a fork's reply.
            Hook::SubagentStop if payload.agent_type.as_deref() == Some("") => {
                let reply = payload.last_assistant_message.as_deref();
                let has_form = reply.is_some_and(summary::has_form);
                HookEvent::SummaryWritten { text: reply.map(summary::body), has_form }
            }
            Hook::SubagentStop => return Ok(None),
            Hook::PostCompact => {
                let reply = payload.compact_summary.as_deref();
                let reply = reply.or(payload.subagent().map(|_| ""));
                let reply = reply.context("the hook's input has no summary")?;
                HookEvent::CompactionEnded(summary::body(reply))
            }
            Hook::StatusLine => HookEvent::StatusWanted,
        }))
    }

    fn last_summarised(&self, was_instant: bool) -> Option<String> {
        let is_running = |pid| Launch::of(pid).program.is_some();
        let may_lag = was_instant && self.env.var("CLAUDE_PID").is_some_and(is_running);
        let timeout = if may_lag { MAX_LOG_LAG } else { Duration::ZERO };
        transcript::last_summarised(self.transcript()?, self.payload.prompt_id.as_ref()?, timeout)
    }

    fn summary_instructions(&self) -> &str {
        self.payload.custom_instructions.as_deref().unwrap_or_default()
    }

    fn allowances(&self) -> Vec<Allowance> {
        let read = |period: &str| {
            let figures = &self.payload.rate_limits[period];
            Some(Allowance {
                used_percent: figures["used_percentage"].as_f64()?,
                resets_at: figures["resets_at"].as_i64()?,
            })
        };
        ["five_hour", "seven_day"].into_iter().filter_map(read).collect()
    }

    fn measure(&self, state: &State) -> Box<dyn Measurement + '_> {
        let is_at_compaction = self.hook == Hook::PreCompact && !self.is_manual_compaction();
        Box::new(UsageReading::take(self.env, self.payload, state, is_at_compaction))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn with_input<T>(hook: Hook, payload: Value, look: impl Fn(&Input<'_>) -> T) -> T {
        let env = Environment::new("/home".into(), [], 0);
        look(&Input::new(&env, hook, &serde_json::from_value(payload).unwrap()))
    }

    #[test]
    fn a_payload_becomes_one_event_or_none() {
        let failed = json!({ "hook_event_name": "StopFailure", "last_assistant_message": "429" });
        for (hook, payload, expected) in [
            (
                Hook::SessionStart,
                json!({ "source": "compact" }),
                "Some(ContextReplaced { place: 0 })",
            ),
            (Hook::SessionStart, json!({ "source": "fork" }), "Some(SessionForked)"),
            (Hook::SessionStart, json!({ "source": "resume" }), "Some(SessionReopened)"),
            (Hook::SubagentStop, json!({ "agent_type": "Explore" }), "None"),
            (
                Hook::SubagentStop,
                json!({ "agent_type": "" }),
                "Some(SummaryWritten { text: None, has_form: false })",
            ),
            (Hook::Stop, json!({ "hook_event_name": "SessionEnd" }), "Some(SessionEnded)"),
            (Hook::Stop, failed, "Some(TurnEnded { reply: None, was_prolonged: false })"),
        ] {
            let event = with_input(hook, payload, |input| input.event().unwrap());
            assert_eq!(format!("{event:?}"), expected);
        }
    }

    #[test]
    fn an_answer_takes_the_form_of_its_event() {
        let reply = |hook, payload| {
            with_input(hook, payload, |input| input.reply(Response::tell_model("Hi".to_owned())))
        };
        assert_eq!(reply(Hook::PreCompact, json!({})), Reply::Plain("Hi".to_owned()));
        assert_eq!(
            reply(Hook::PostToolUse, json!({ "hook_event_name": "PostToolUseFailure" })),
            Reply::Context { event: "PostToolUseFailure", text: "Hi".to_owned(), notice: None }
        );
    }
}
