//! `ask` puts one question to a `claude -p` of its own, where no mod can ask it. For a question with
//! the conversation that is a fork, whose request repeats the session's own and so is read from the
//! prompt cache.
//!
//! `disableAllHooks` keeps the user's hooks quiet, but also silences a hook of ours that would deny
//! tools, and a deny rule would take the tools out of the request (2.1.358). So every tool is made
//! to ask where nobody may be asked, and we refuse each one again as the callback of the stream
//! protocol, which that setting leaves alone.

use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use handoff_base::store::json;
use handoff_base::{Tokens, process, store, tr_error};
use handoff_session::Session;
use handoff_session::writer_state::{Spent, WriterOutcome};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::launch::Launch;
use crate::calls::values::{items, string};
use crate::model::{Answer, MARK, NoReply, Question, Reach};

/// This is the detail of a run that could not log in. Without the mod, no other run is tried in that session.
pub const NO_LOGIN: &str = "it has no login, since Claude Code gives hooks no CLAUDE_CODE_OAUTH_TOKEN; run /login, or `handoff config writer off`";
const MANY: usize = usize::MAX;
/// These flags shape the tools and the system prompt. Each has the most values that it takes.
const PREFIX_FLAGS: &[(&str, usize)] = &[
    ("--add-dir", MANY),
    ("--agent", 1),
    ("--agents", 1),
    ("--append-system-prompt", 1),
    ("--append-system-prompt-file", 1),
    ("--betas", MANY),
    ("--chrome", 0),
    ("--disable-slash-commands", 0),
    ("--disallowedTools", MANY),
    ("--disallowed-tools", MANY),
    ("--effort", 1),
    ("--mcp-config", MANY),
    ("--no-chrome", 0),
    ("--plugin-dir", 1),
    ("--setting-sources", 1),
    ("--strict-mcp-config", 0),
    ("--system-prompt", 1),
    ("--system-prompt-file", 1),
    ("--tools", MANY),
];
const OWN_FLAGS: &str = "-p --no-session-persistence --permission-mode dontAsk --max-turns 2 --verbose \
    --input-format stream-json --output-format stream-json";
/// These would make the fork take itself for the session, or for one of its hooks.
const PARENT_VARIABLES: &[&str] = &[
    "CLAUDECODE",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_PID",
    "CLAUDE_PLUGIN_ROOT",
    "CLAUDE_PLUGIN_DATA",
    "CLAUDE_ENV_FILE",
];
const EXIT_TIMEOUT: Duration = Duration::from_secs(3);

pub fn ask(session: &Session<'_>, question: &Question<'_>) -> Answer {
    match run(session, question) {
        Ok(result) => Answer { reply: reply_in(&result), spent: spent_in(&result["usage"]) },
        Err(cause) => cause.into(),
    }
}

/// Returns the fork's closing `result` event.
fn run(session: &Session<'_>, question: &Question<'_>) -> Result<Value, NoReply> {
    let launch = Launch::of(&session.state.host.pid);
    let settings = settings_file(session, &launch)?;
    let errors = NamedTempFile::new()
        .with_context(|| tr_error!("cannot create a temporary file", "无法创建临时文件"))?;
    let stderr = errors
        .reopen()
        .with_context(|| tr_error!("cannot open a temporary file", "无法打开临时文件"))?;
    let mut command = command(session, &launch, &settings);
    match model_for(question.reach) {
        None => add_conversation(&mut command, session, &launch),
        Some(model) => leave_out_context(&mut command, model),
    }
    let mut fork = match command.stderr(stderr).spawn() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            return Err(NoReply::new(WriterOutcome::MissingClaude, ""));
        }
        spawned => spawned.with_context(|| tr_error!("cannot start claude", "无法启动 claude"))?,
    };
    let result = converse(&mut fork, question.prompt, Instant::now() + question.limit);
    process::end_group(&mut fork, if result.is_ok() { EXIT_TIMEOUT } else { Duration::ZERO });
    let errors = std::io::read_to_string(errors).unwrap_or_default();
    Ok(result?.with_context(|| {
        tr_error!("claude gave no result. {errors}", "claude 没有给出结果。{errors}")
    })?)
}

fn command(session: &Session<'_>, launch: &Launch, settings: &NamedTempFile) -> Command {
    // The session's own binary is used, since an update may have put another release on PATH.
    let mut command =
        Command::new(launch.program.clone().unwrap_or(process::claude(session.env).into()));
    command.args(OWN_FLAGS.split(' '));
    command.arg("--settings").arg(settings.path()).current_dir(&session.state.project);
    command.envs([(MARK, "1"), ("DISABLE_AUTO_COMPACT", "1"), ("CLAUDE_CODE_MAX_RETRIES", "1")]);
    for name in PARENT_VARIABLES {
        command.env_remove(name);
    }
    process::own_group(command.stdin(Stdio::piped()).stdout(Stdio::piped()));
    command
}

fn add_conversation(command: &mut Command, session: &Session<'_>, launch: &Launch) {
    command.args(launch.repeat(PREFIX_FLAGS)).args(["--fork-session", "--resume", &session.id]);
    // Otherwise ANTHROPIC_MODEL or a setting would win over the model that has the cache.
    let seen = Some(session.state.host.model.as_str()).filter(|model| !model.is_empty());
    if let Some(model) = seen.or(launch.value("--model")) {
        command.arg(format!("--model={model}"));
    }
}

/// Returns the model that is asked a text alone. A fork has the session's own.
pub(super) fn model_for(reach: Reach) -> Option<&'static str> {
    match reach {
        Reach::Conversation => None,
        Reach::TextAlone => Some("haiku"),
        Reach::HardText => Some("sonnet"),
    }
}

/// Returns whether there is a `claude` to start.
pub(super) fn is_installed(session: &Session<'_>) -> bool {
    process::has_agent(session.env, "claude")
        || Launch::of(&session.state.host.pid).program.is_some()
}

fn leave_out_context(command: &mut Command, model: &str) {
    command.args(["--model", model, "--tools", "", "--system-prompt", "Answer as asked."]);
    command.args(["--strict-mcp-config", "--disable-slash-commands"]);
    command.env("CLAUDE_CODE_DISABLE_CLAUDE_MDS", "1").env("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1");
}

/// Lays our settings over the session's own `--settings`. They go in a file, since the session's
/// may hold a key.
fn settings_file(session: &Session<'_>, launch: &Launch) -> Result<NamedTempFile> {
    let theirs = match launch.value("--settings") {
        Some(path) if !path.trim_start().starts_with('{') => {
            store::read_text_lossy(&session.state.project.join(path))?
        }
        text => text.map(str::to_owned),
    };
    let mut settings =
        Value::Object(serde_json::from_str(theirs.as_deref().unwrap_or("{}")).with_context(
            || tr_error!("cannot read the session's --settings", "无法读取该会话的 --settings"),
        )?);
    settings["disableAllHooks"] = true.into();
    settings["permissions"] =
        json!({ "ask": ["*"], "deny": items(&settings["permissions"]["deny"]) });
    let mut file = NamedTempFile::with_suffix(".json")?;
    file.write_all(settings.to_string().as_bytes())?;
    Ok(file)
}

/// Returns the closing `result` event, or `None` if the fork ended without one.
fn converse(fork: &mut Child, prompt: &str, deadline: Instant) -> Result<Option<Value>, NoReply> {
    let (mut input, output) = fork
        .stdin
        .take()
        .zip(fork.stdout.take())
        .with_context(|| tr_error!("claude has no pipes", "无法连接 claude 的输入和输出"))?;
    let (sender, events) = mpsc::channel::<Value>();
    std::thread::spawn(move || {
        let lines = BufReader::new(output).split(b'\n').map_while(Result::ok);
        lines.filter_map(|line| json::decode(&line).ok()).try_for_each(|event| sender.send(event))
    });
    // If it has stopped reading, its output or the deadline will tell.
    let mut send = |message: Value| _ = input.write_all(format!("{message}\n").as_bytes());
    let hooks = json!({ "PreToolUse": [{ "hookCallbackIds": ["deny"] }] });
    let request = json!({ "subtype": "initialize", "hooks": hooks });
    send(json!({ "type": "control_request", "request_id": "start", "request": request }));
    send(json!({ "type": "user", "message": { "role": "user", "content": prompt } }));
    loop {
        match events.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            Ok(event) if event["type"] == "result" => return Ok(Some(event)),
            Ok(event) if event["type"] == "control_request" => send(denial(&event["request_id"])),
            Ok(_) => {}
            Err(RecvTimeoutError::Disconnected) => return Ok(None),
            Err(RecvTimeoutError::Timeout) => {
                return Err(NoReply::new(WriterOutcome::TimedOut, ""));
            }
        }
    }
}

fn denial(request_id: &Value) -> Value {
    let verdict = json!({
        "hookEventName": "PreToolUse", "permissionDecision": "deny",
        "permissionDecisionReason": "No tool can run here. Answer from what you have.",
    });
    let response = json!({ "subtype": "success", "request_id": request_id, "response": { "hookSpecificOutput": verdict } });
    json!({ "type": "control_response", "response": response })
}

fn reply_in(result: &Value) -> Result<String, NoReply> {
    let text = string(&result["result"]);
    if result["is_error"] == true && text.starts_with("Not logged in") {
        return Err(NoReply { outcome: WriterOutcome::Failed, detail: NO_LOGIN.to_owned() });
    }
    let outcome = match result["api_error_status"].as_u64() {
        Some(429 | 529) => WriterOutcome::RateLimited,
        _ if result["stop_reason"] == "refusal" => WriterOutcome::Refused,
        _ if result["subtype"] == "error_max_turns" => WriterOutcome::Malformed,
        _ if result["is_error"] == true => WriterOutcome::Failed,
        _ => return Ok(text.to_owned()),
    };
    Err(NoReply::new(outcome, result["errors"][0].as_str().unwrap_or(text)))
}

pub(super) fn spent_in(usage: &Value) -> Spent {
    let count = |key: &str| Tokens(usage[key].as_u64().unwrap_or(0));
    let cache_read = count("cache_read_input_tokens");
    Spent {
        input: count("input_tokens").plus(count("cache_creation_input_tokens")).plus(cache_read),
        cache_read,
        output: count("output_tokens"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_gives_its_reply_or_the_cause() {
        assert_eq!(reply_in(&json!({ "result": "Notes" })), Ok("Notes".to_owned()));
        for (result, expected) in [
            (json!({ "is_error": true, "api_error_status": 529 }), WriterOutcome::RateLimited),
            (json!({ "stop_reason": "refusal" }), WriterOutcome::Refused),
            (json!({ "is_error": true, "subtype": "error_max_turns" }), WriterOutcome::Malformed),
            (json!({ "is_error": true }), WriterOutcome::Failed),
        ] {
            assert_eq!(reply_in(&result).unwrap_err().outcome, expected);
        }
    }
}
