//! `handoff mod` answers one event of the mod in `hooks/mod/`, which runs inside Claude Code. Both
//! the event and the answer are JSON, as `hooks/mod/protocol.ts` describes them.

use anyhow::{Context as _, Result};
use handoff_agents::claude::{Payload, Reply, mod_questions};
use handoff_base::text::visible;
use handoff_base::{Environment, running};
use handoff_core::claude_mod::{ModCall, Report};
use handoff_core::notes::pane::Pane;
use handoff_session::Session;
use handoff_session::gauge::Window;
use rmcp::model::JsonObject;
use serde::Deserialize;
use serde_json::{Value, json};

use super::mcp::tools;
use super::{notes, slash};
use crate::context::{Caller, Context, with_denied_reads};
use crate::install::entries::STATUS_LINE_PROGRAM;

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Event {
    Start,
    Report {
        window: Option<Window>,
        status_command: Option<String>,
        is_idle: bool,
    },
    Compact {
        is_ahead_of_time: bool,
        last_line: Option<String>,
    },
    Rewind {
        last_kept: Option<String>,
    },
    Command {
        can_draw: bool,
    },
    /// The user has dropped, edited or kept an item in the pane.
    Review {
        action: String,
        id: String,
        text: Option<String>,
    },
    Tool {
        name: String,
        arguments: JsonObject,
    },
    TakeQuestions,
    Answer {
        id: String,
        result: Value,
    },
}

pub fn reply(env: &Environment, payload: &Payload) -> Result<Reply> {
    let env = env.clone().with_session(payload.session()?);
    let event = Event::deserialize(&payload.mod_event).context("the mod's event is not known")?;
    // A mod is not told Claude Code's process id. Once a turn has begun, a hook has noted it.
    let is_before_turn =
        matches!(event, Event::Start | Event::Command { .. } | Event::Report { window: None, .. });
    let host = if is_before_turn { running::parent_id() } else { None };
    let env = &match host {
        Some(pid) => env.with_var("CLAUDE_PID", &pid.to_string()),
        None => env,
    };
    let call = ModCall::new(env, payload);
    let session = || Session::find(env, payload.session()?);
    let answer = match event {
        Event::Start if call.is_on()? => json!({ "tools": tools::without_approval() }),
        Event::Start => json!({ "tools": [] }),
        Event::Report { window, status_command, is_idle } => {
            let has_status_line = status_command.is_some_and(|it| it.contains(STATUS_LINE_PROGRAM));
            json!(call.report(&Report { window, has_status_line, is_idle })?)
        }
        Event::Compact { is_ahead_of_time, last_line } => {
            json!({ "instructions": call.steer(is_ahead_of_time, last_line.as_deref())? })
        }
        Event::Rewind { last_kept } => json!(call.rewound(last_kept.as_deref())?),
        Event::Command { can_draw } => command(env, &call, payload, can_draw)?,
        Event::Review { action, id, text } => {
            let words = ["notes", &action, "--", &id].into_iter().chain(text.as_deref());
            let receipt =
                slash::printed_by(env, words).unwrap_or_else(|error| format!("{error:#}"));
            json!({ "text": visible(&receipt), "pane": pane(env)? })
        }
        Event::Tool { name, arguments } => match tool(env, &name, arguments) {
            Ok(text) => json!({ "text": text }),
            Err(error) => json!({ "error": format!("{error:#}") }),
        },
        Event::TakeQuestions => {
            let questions = session()?.as_mut().map(mod_questions::take).transpose()?;
            json!({ "questions": questions.unwrap_or_default() })
        }
        Event::Answer { id, result } => {
            json!(session()?.map(|it| mod_questions::answer(&it, &id, result)).transpose()?)
        }
    };
    Ok(Reply::Plain(answer.to_string()))
}

/// A command whose reply is for the model gets no answer here, and goes on to its hook.
fn command(
    env: &Environment,
    call: &ModCall<'_>,
    payload: &Payload,
    can_draw: bool,
) -> Result<Value> {
    // Such a session has no folder in which a reply could be left.
    if call.is_off_the_record() {
        return Ok(Value::Null);
    }
    // The mod starts us in the plugin's folder, and a command may name a relative path.
    if let Some(folder) = &payload.cwd {
        _ = std::env::set_current_dir(folder);
    }
    // If the session cannot be begun, `config` must still be able to mend that.
    _ = call.begin_command();
    let (name, arguments) = slash::command_of(payload)?;
    if name == "handoff-notes"
        && arguments.is_empty()
        && can_draw
        && let Ok(Some(pane)) = pane(env)
    {
        return Ok(json!({ "pane": pane }));
    }
    match slash::run(env, payload)? {
        Reply::CommandAnswer(text) => Ok(json!({ "text": visible(&text) })),
        reply => slash::leave_for_hook(env, payload, reply).map(|()| Value::Null),
    }
}

fn pane(env: &Environment) -> Result<Option<Pane>> {
    notes::pane(&Context::new(env, Caller::Hook)?)
}

fn tool(env: &Environment, name: &str, arguments: JsonObject) -> Result<String> {
    let env = &with_denied_reads(env.clone().for_model())?;
    tools::call_without_approval(&Context::new(env, Caller::Hook)?, name, arguments)
}
