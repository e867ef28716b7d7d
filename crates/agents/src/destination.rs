//! A `Destination` is an agent that `handoff to` starts, with a prompt and a file for it to read.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use handoff_base::{Environment, process, tr_error};
use serde_json::{Value, json};

use crate::{Host, claude, codex, gemini, opencode};

/// An agent sets these for its own commands. In the next agent they would name the wrong session.
const SESSION_VARIABLES: [&str; 8] = [
    "CLAUDECODE",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_PROJECT_DIR",
    "CODEX_SESSION_ID",
    "CODEX_THREAD_ID",
    "GEMINI_CLI",
    "OPENCODE",
    "OPENCODE_SESSION_ID",
];
const ENDS_A_REFERENCE: &str = " \t,;!?()[]{}\"'`\\";
/// This variable holds settings for one run, which OpenCode lays over the user's files.
const OPENCODE_SETTINGS: &str = "OPENCODE_CONFIG_CONTENT";
const VERSION_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, PartialEq)]
pub enum Destination {
    Claude,
    Codex,
    Gemini,
    OpenCode,
}

impl Destination {
    pub fn host(self) -> &'static dyn Host {
        match self {
            Self::Claude => &claude::ClaudeCode,
            Self::Codex => &codex::Codex,
            Self::Gemini => &gemini::Gemini,
            Self::OpenCode => &opencode::OpenCode,
        }
    }

    /// Returns how much text a hook may give this agent.
    pub fn max_bytes(self) -> usize {
        if self == Self::Codex { codex::CAP_BYTES } else { usize::MAX }
    }

    pub fn ensure_installed(self, env: &Environment) -> Result<()> {
        let name = self.name();
        let title = self.host().title();
        ensure!(
            process::is_on_path(env, &process::agent(env, name))
                || process::is_on_path(env, &format!("{name}.exe")),
            tr_error!(
                "`{name}` is not on PATH; install {title}, or add --print and paste the text yourself",
                "PATH 中没有 `{name}`；请安装 {title}，或加上 --print 后自己粘贴文字"
            )
        );
        Ok(())
    }

    /// Returns how a prompt names a file. Gemini CLI sends a file that follows `@` along with the
    /// prompt, once the user has allowed that. It takes quotes around the path only on Windows.
    pub fn reference(self, file: &Path) -> String {
        let path = file.to_string_lossy();
        match self {
            Self::Gemini if cfg!(windows) => format!("@\"{path}\""),
            Self::Gemini => path.chars().fold("@".to_owned(), |mut text, letter| {
                text.extend(ENDS_A_REFERENCE.contains(letter).then_some('\\'));
                text.push(letter);
                text
            }),
            _ => path.into_owned(),
        }
    }

    /// `flags` are the user's own, and go before the prompt.
    pub fn command(
        self,
        env: &Environment,
        flags: &[String],
        prompt: &str,
        file: &Path,
    ) -> Command {
        let mut command = Command::new(process::agent(env, self.name()));
        command.args(flags);
        for name in SESSION_VARIABLES {
            command.env_remove(name);
        }
        match self {
            // The last flag might take the prompt for one more of its values.
            Self::Claude | Self::Codex => command.args((!flags.is_empty()).then_some("--")),
            Self::Gemini => command.arg("-i"),
            // Its model would have to ask before reading a file outside the project.
            Self::OpenCode => {
                if !flags.iter().any(|flag| chooses_server(flag)) && has_background_service(env) {
                    command.arg("--standalone");
                }
                let settings = with_instructions(env.var(OPENCODE_SETTINGS), file);
                command.envs(settings.map(|json| (OPENCODE_SETTINGS, json))).arg("--prompt")
            }
        };
        command.arg(prompt);
        command
    }

    /// Each agent's program has the name under which its sessions are stored.
    fn name(self) -> &'static str {
        self.host().agent()
    }
}

/// OpenCode 2.2.5 runs its sessions in a background service, which does not see our variable.
/// `--standalone` does without that, and is an error in 1.19.
fn has_background_service(env: &Environment) -> bool {
    let mut command = Command::new(process::agent(env, Destination::OpenCode.name()));
    let finished = process::run(command.arg("--version"), b"", VERSION_TIMEOUT);
    finished.is_ok_and(|finished| is_version_2(&finished.stdout))
}

/// 1.19 prints only its number, and 2.2.5 prints `opencode v2.2.5`.
fn is_version_2(printed: &str) -> bool {
    printed.lines().any(|line| {
        let major = line.split_once('.').and_then(|(major, _)| major.parse::<u32>().ok());
        line.starts_with("opencode v") || major >= Some(2)
    })
}

/// OpenCode refuses `--standalone` beside `--server`.
fn chooses_server(flag: &str) -> bool {
    matches!(flag.split('=').next(), Some("--standalone" | "--no-standalone" | "--server"))
}

/// Returns `None` if the user's own settings are not plain JSON, and so are best left as they are.
fn with_instructions(users: Option<&str>, file: &Path) -> Option<String> {
    let mut settings: Value = serde_json::from_str(users.unwrap_or("{}")).ok()?;
    let instructions = settings.as_object_mut()?.entry("instructions").or_insert(json!([]));
    instructions.as_array_mut()?.push(file.to_str()?.into());
    Some(settings.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_opencode_2_needs_a_server_of_its_own_unless_the_user_chose_one() {
        assert!(is_version_2("opencode v2.2.5\n") && is_version_2("3.0.0\n"));
        assert!(!is_version_2("1.19.5\n") && !is_version_2(""));
        assert!(chooses_server("--server=http://127.0.0.1:1") && chooses_server("--standalone"));
        assert!(!chooses_server("--session"));
    }

    #[test]
    fn the_users_own_settings_for_opencode_are_kept() {
        let with = |users| with_instructions(users, Path::new("state.md"));
        assert_eq!(with(None).unwrap(), r#"{"instructions":["state.md"]}"#);
        assert_eq!(
            with(Some(r#"{"model":"m","instructions":["a.md"]}"#)).unwrap(),
            r#"{"model":"m","instructions":["a.md","state.md"]}"#
        );
        assert_eq!(with(Some("{ // mine\n}")), None);
    }
}
