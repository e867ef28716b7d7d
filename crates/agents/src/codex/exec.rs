//! `ask` puts one question to a model with `codex exec`, in a fork of the session or by itself.
//!
//! No one setting takes the tools away (0.177.3), so each source of them is turned off. Codex offers
//! `apply_patch` all the same, and the read-only sandbox refuses it.

use std::fs::File;
use std::io::{ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, anyhow};
use handoff_base::{process, tr_error};
use handoff_session::Session;
use handoff_session::writer_state::WriterOutcome;
use serde::Deserialize;
use serde_json::Value;

use super::config::{LIMIT_KEY, NO_LIMIT};
use super::exec_events::Events;
use super::launch::Launch;
use super::tail;
use crate::model::{Answer, MARK, NoReply, Question, Reach};

/// Without `code_mode_host`, a script that calls tools is not run at all.
const FEATURES_OFF: [&str; 17] = [
    "apps",
    "browser_use",
    "code_mode_host",
    "computer_use",
    "goals",
    "hooks",
    "image_generation",
    "memories",
    "multi_agent",
    "multi_agent_v2",
    "plugins",
    "shell_snapshot",
    "shell_tool",
    "sleep_tool",
    "tool_suggest",
    "unbounded_connection_retries",
    "view_image",
];
const WITHOUT_TOOLS: [&str; 7] = [
    "agents.enabled=false",
    r#"approval_policy="never""#,
    "notify=[]",
    r#"sandbox_mode="read-only""#,
    "tools.experimental_request_user_input.enabled=false",
    "tools.update_plan.enabled=false",
    r#"web_search="disabled""#,
];
const WITHOUT_CONTEXT: [&str; 6] = [
    r#"developer_instructions="""#,
    "include_environment_context=false",
    "include_permissions_instructions=false",
    r#"model_reasoning_effort="low""#,
    "project_doc_max_bytes=0",
    "skills.include_instructions=false",
];
/// These take the place of Codex's own instructions, which are 18 KB long.
const INSTRUCTIONS: &str = "Answer the message from its text alone. No tool can run.";
/// A fork takes these from `config.toml` and not from its session. Each has its name in the
/// session's file, and then its key.
const MODEL_SETTINGS: [(&str, &str); 2] =
    [("model", "model"), ("model_provider_id", "model_provider")];
const REQUEST_SETTINGS: [(&str, &str); 3] = [
    ("reasoning_effort", "model_reasoning_effort"),
    ("reasoning_summary", "model_reasoning_summary"),
    ("service_tier", "service_tier"),
];
const MAX_OUTPUT_BYTES: u64 = 16 << 20;

/// This is what the runs of Codex for one question have in common.
struct Runner<'a> {
    session: &'a Session<'a>,
    launch: Launch,
    folder: PathBuf,
    /// Each is a `KEY=VALUE` for `-c`, and a later one wins.
    settings: Vec<String>,
    deadline: Instant,
}

struct Output {
    stdout: String,
    stderr: String,
    is_late: bool,
}

#[derive(Deserialize)]
struct McpServer {
    name: String,
    enabled: bool,
}

pub fn ask(session: &Session<'_>, question: &Question<'_>) -> Answer {
    let output = match run(session, question) {
        Ok(output) => output,
        Err(cause) => return cause.into(),
    };
    let events = Events::read(&output.stdout);
    let forked = match question.reach {
        Reach::Conversation => session.state.transcript.as_deref(),
        Reach::TextAlone | Reach::HardText => None,
    };
    let spent = events.spent(forked);
    Answer { reply: events.reply().unwrap_or_else(|| Err(output.failure())), spent }
}

/// Returns whether there is a `codex` to start.
pub fn is_installed(session: &Session<'_>) -> bool {
    process::has_agent(session.env, "codex")
        || Launch::of(&session.state.host.pid).program.is_some()
}

fn run(session: &Session<'_>, question: &Question<'_>) -> Result<Output, NoReply> {
    let empty_folder = tempfile::tempdir()
        .with_context(|| tr_error!("cannot create a temporary folder", "无法创建临时目录"))?;
    let own = session.state.transcript.as_deref().map(tail::settings).transpose()?.flatten();
    let own = own.unwrap_or_default();
    let mut runner = Runner::new(session, Instant::now() + question.limit);
    runner.repeat(&own, &MODEL_SETTINGS);
    let mut words = vec!["exec", "--ephemeral", "--json", "--skip-git-repo-check"];
    if runner.launch.ignores_user_config {
        words.push("--ignore-user-config");
    }
    if question.reach == Reach::Conversation {
        runner.repeat(&own, &REQUEST_SETTINGS);
        runner.settings.push(format!("{LIMIT_KEY}={}", NO_LIMIT.0));
        // `resume` would write to the session's file, even with `--ephemeral`.
        words.extend(["fork", &session.id]);
    } else {
        runner.leave_out_context(empty_folder.path())?;
    }
    runner.turn_off_mcp_servers()?;
    words.push("-");
    runner.run(&words, question.prompt)
}

impl<'a> Runner<'a> {
    fn new(session: &'a Session<'a>, deadline: Instant) -> Self {
        let launch = Launch::of(&session.state.host.pid);
        // The session's own may name its provider's address.
        let mut settings = launch.overrides.clone();
        settings.extend(FEATURES_OFF.map(|feature| format!("features.{feature}=false")));
        settings.extend(WITHOUT_TOOLS.map(str::to_owned));
        Self { session, launch, folder: session.state.project.clone(), settings, deadline }
    }

    /// A JSON string is also a TOML string.
    fn repeat(&mut self, own: &Value, names: &[(&str, &str)]) {
        for (name, key) in names {
            if own[name].is_string() {
                self.settings.push(format!("{key}={}", own[name]));
            }
        }
    }

    fn leave_out_context(&mut self, empty_folder: &Path) -> anyhow::Result<()> {
        let file = empty_folder.join("instructions.md");
        std::fs::write(&file, INSTRUCTIONS)
            .with_context(|| tr_error!("cannot write a temporary file", "无法写入临时文件"))?;
        let file = Value::from(file.to_string_lossy());
        self.settings.push(format!("model_instructions_file={file}"));
        self.settings.extend(WITHOUT_CONTEXT.map(str::to_owned));
        empty_folder.clone_into(&mut self.folder);
        Ok(())
    }

    /// Returns the names of the MCP servers that Codex would start.
    fn mcp_servers(&self) -> Result<Vec<String>, NoReply> {
        let output = self.run(&["mcp", "list", "--json"], "")?;
        let servers: Vec<McpServer> =
            serde_json::from_str(&output.stdout).map_err(|_| output.failure())?;
        Ok(servers.into_iter().filter(|it| it.enabled).map(|it| it.name).collect())
    }

    /// A server can only be turned off by its name.
    fn turn_off_mcp_servers(&mut self) -> Result<(), NoReply> {
        let names = self.mcp_servers()?;
        if names.is_empty() {
            return Ok(());
        }
        let mut quoted = Vec::new();
        for name in names {
            // A dotted key adds to what an earlier `-c` has set, but cannot have a dot in a name.
            if name.contains(['.', '=']) {
                quoted.push(format!("{}={{enabled=false}}", Value::from(name)));
            } else {
                self.settings.push(format!("mcp_servers.{name}.enabled=false"));
            }
        }
        if !quoted.is_empty() {
            self.settings.insert(0, format!("mcp_servers={{{}}}", quoted.join(",")));
        }
        match self.mcp_servers()?.first() {
            Some(name) => Err(anyhow!(tr_error!(
                "cannot turn off Codex's MCP server {name}",
                "无法关闭 Codex 的 MCP 服务器 {name}"
            ))
            .into()),
            None => Ok(()),
        }
    }

    fn run(&self, words: &[&str], input: &str) -> Result<Output, NoReply> {
        if !self.folder.is_dir() {
            return Err(
                anyhow!(tr_error!("{} is gone", "{} 已不存在", self.folder.display())).into()
            );
        }
        let (stdin, _) = stream(input)?;
        let (stdout, own_stdout) = stream("")?;
        let (stderr, own_stderr) = stream("")?;
        let mut command = self.command(words);
        let mut child = match command.stdin(stdin).stdout(stdout).stderr(stderr).spawn() {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Err(NoReply::new(WriterOutcome::MissingClaude, ""));
            }
            spawned => {
                spawned.with_context(|| tr_error!("cannot start codex", "无法启动 codex"))?
            }
        };
        process::end_group(&mut child, self.deadline.saturating_duration_since(Instant::now()));
        let is_late = Instant::now() >= self.deadline;
        Ok(Output { stdout: text_in(own_stdout), stderr: text_in(own_stderr), is_late })
    }

    fn command(&self, words: &[&str]) -> Command {
        let env = self.session.env;
        // The session's own binary is used, since the app and the editors bring theirs.
        let on_path = || process::agent(env, "codex").into();
        let mut command = Command::new(self.launch.program.clone().unwrap_or_else(on_path));
        if let Some(profile) = &self.launch.profile {
            command.args(["--profile", profile]);
        }
        for setting in &self.settings {
            command.args(["-c", setting]);
        }
        command.args(words).current_dir(&self.folder).env(MARK, "1");
        process::own_group(&mut command);
        command
    }
}

impl Output {
    fn failure(&self) -> NoReply {
        if self.is_late {
            return NoReply::new(WriterOutcome::TimedOut, "");
        }
        // Warnings come before the error.
        let cause = self.stderr.rfind("Error").map_or(&*self.stderr, |start| &self.stderr[start..]);
        anyhow!(tr_error!("codex gave no result. {}", "codex 没有给出结果。{}", cause.trim()))
            .into()
    }
}

/// Returns two handles of a file that has no name. Unlike a pipe, it cannot fill up, and reading it
/// does not wait for a child that has kept it open.
fn stream(text: &str) -> anyhow::Result<(File, File)> {
    let mut file = tempfile::tempfile()
        .with_context(|| tr_error!("cannot create a temporary file", "无法创建临时文件"))?;
    file.write_all(text.as_bytes())?;
    file.rewind()?;
    Ok((file.try_clone()?, file))
}

fn text_in(mut file: File) -> String {
    let mut bytes = Vec::new();
    _ = file.rewind().and_then(|()| file.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes));
    String::from_utf8_lossy(&bytes).into_owned()
}
