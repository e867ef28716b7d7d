//! Running other programs, without waiting for any of them for ever.

use std::io::{Read, Write};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use crate::Environment;

const LONGEST_OUTPUT: u64 = 16 << 20;
#[cfg(windows)]
const CREATE_NO_WINDOW: u32 = 0x800_0000;
/// On Windows a child inherits every pipe of its parent, unless the shell starts it.
const START_HIDDEN: &str =
    "Start-Process -WindowStyle Hidden $env:AUTO_HANDOFF_PROGRAM $env:AUTO_HANDOFF_WORDS";

pub struct Finished {
    pub status: ExitStatus,
    pub stdout: String,
}

/// Gives `input` to `command` and collects its output. Past `limit` it is killed.
pub fn run(command: &mut Command, input: &[u8], limit: Duration) -> Result<Finished> {
    let program = command.get_program().to_string_lossy().into_owned();
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    #[cfg(windows)]
    std::os::windows::process::CommandExt::creation_flags(command, CREATE_NO_WINDOW);
    let mut child = command.spawn().with_context(|| format!("cannot start {program}"))?;
    let Some(finished) = collect(&mut child, input.to_vec(), Instant::now() + limit) else {
        _ = child.kill();
        _ = child.wait();
        bail!("{program} did not finish within {limit:?}");
    };
    Ok(finished)
}

fn collect(child: &mut Child, input: Vec<u8>, deadline: Instant) -> Option<Finished> {
    let (mut stdin, stdout) = child.stdin.take().zip(child.stdout.take())?;
    let (sender, receiver) = mpsc::channel();
    // A program is free not to read its input.
    std::thread::spawn(move || _ = stdin.write_all(&input));
    std::thread::spawn(move || {
        let mut output = Vec::new();
        _ = stdout.take(LONGEST_OUTPUT).read_to_end(&mut output);
        _ = sender.send(output);
    });
    let output = receiver.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok()?;
    while Instant::now() < deadline {
        if let Some(status) = child.try_wait().ok()? {
            return Some(Finished {
                status,
                stdout: String::from_utf8_lossy(&output).into_owned(),
            });
        }
        std::thread::sleep(Duration::from_micros(200));
    }
    None
}

/// Starts a program that outlives this one. It holds none of our pipes, which Claude Code would wait for.
pub fn detach(program: &Path, plain_words: &[&str]) -> Result<()> {
    let mut command = if cfg!(windows) { powershell(START_HIDDEN) } else { Command::new(program) };
    match cfg!(windows) {
        true => command
            .env("AUTO_HANDOFF_PROGRAM", program.with_extension("exe"))
            .env("AUTO_HANDOFF_WORDS", plain_words.join(" ")),
        false => command.args(plain_words),
    };
    own_group(&mut command).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    command.spawn().map(drop).with_context(|| format!("cannot start {}", program.display()))
}

/// `line` in the shell that Claude Code would give it to. On Windows that is Git Bash if it is there, or PowerShell.
pub fn shell(env: &Environment, line: &str) -> Command {
    if cfg!(windows) && env.var("MSYSTEM").is_none() {
        return powershell(line);
    }
    let mut shell = Command::new("sh");
    shell.args(["-c", line]);
    shell
}

fn powershell(line: &str) -> Command {
    let mut powershell = Command::new("powershell");
    powershell.args(["-NoProfile", "-NonInteractive", "-Command", line]);
    powershell
}

/// The name to start Claude Code by. On Windows, npm installs a script, which is not found by its bare name.
pub fn claude(env: &Environment) -> &'static str {
    let is_on_path = |name: &str| {
        std::env::split_paths(env.var("PATH").unwrap_or_default())
            .any(|folder| folder.join(name).is_file())
    };
    if cfg!(windows) && !is_on_path("claude.exe") { "claude.cmd" } else { "claude" }
}

/// Keeps a program and its children out of reach of the user's Ctrl-C, and within reach of `end_group`.
pub fn own_group(command: &mut Command) -> &mut Command {
    #[cfg(unix)]
    return std::os::unix::process::CommandExt::process_group(command, 0);
    #[cfg(windows)]
    {
        const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
        std::os::windows::process::CommandExt::creation_flags(
            command,
            CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW,
        )
    }
}

/// Gives `leader` some time to end by itself and then some to clean up, and kills what is left of its group.
pub fn end_group(leader: &mut Child, patience: Duration) {
    let wait = |leader: &mut Child, patience: Duration| {
        let deadline = Instant::now() + patience;
        while matches!(leader.try_wait(), Ok(None)) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(20));
        }
    };
    wait(leader, patience);
    #[cfg(unix)]
    for signal in [rustix::process::Signal::TERM, rustix::process::Signal::KILL] {
        _ = rustix::process::kill_process_group(rustix::process::Pid::from_child(leader), signal);
        wait(leader, Duration::from_secs(2));
    }
    _ = leader.kill();
    _ = leader.wait();
}

/// `None` where that cannot be told.
pub fn is_alive(pid: &str) -> Option<bool> {
    let _pid: i32 = pid.parse().ok().filter(|pid| *pid > 0)?;
    #[cfg(unix)]
    return Some(
        rustix::process::test_kill_process(rustix::process::Pid::from_raw(_pid)?)
            != Err(rustix::io::Errno::SRCH),
    );
    #[cfg(not(unix))]
    None
}
