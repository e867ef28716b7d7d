//! Runs other programs, and never waits for one for ever.

#[cfg(windows)]
mod windows;

use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
#[cfg(unix)]
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process};
// process_control 5.2 is not used, because it panics when the child is stopped by a signal, and
// waits without a limit for a pipe that a grandchild holds.
use wait_timeout::ChildExt;

use crate::{Environment, tr_error};

const MAX_OUTPUT_BYTES: u64 = 16 << 20;
/// A group has this long to clean up, once it has been asked to end.
const CLEANUP_TIME: Duration = Duration::from_secs(2);
/// This is what `nice` gives. At the lowest, a hook could wait long for a lock that the process holds.
#[cfg(unix)]
const BACKGROUND_NICENESS: i32 = 10;

pub struct Finished {
    pub status: ExitStatus,
    pub stdout: String,
}

/// Gives `input` to `command` and collects its output. Past `timeout` it is killed, together with
/// every program that it has started.
pub fn run(command: &mut Command, input: &[u8], timeout: Duration) -> Result<Finished> {
    run_watched(command, input, timeout, |_| None)
}

/// This is like `run`, but the programs are also killed if this process is, by whatever signal.
pub fn run_tied(command: &mut Command, input: &[u8], timeout: Duration) -> Result<Finished> {
    run_watched(command, input, timeout, watcher)
}

/// Starts a shell in the child's group that reads a pipe from us, and kills the group when that
/// ends.
fn watcher(_child: &Child) -> Option<Child> {
    #[cfg(unix)]
    {
        let mut shell = Command::new("sh");
        shell.args(["-c", "trap '' TERM HUP; read -r _; kill -KILL 0"]);
        std::os::unix::process::CommandExt::process_group(&mut shell, _child.id().try_into().ok()?);
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()
    }
    #[cfg(not(unix))]
    None
}

fn run_watched(
    command: &mut Command,
    input: &[u8],
    timeout: Duration,
    watch: fn(&Child) -> Option<Child>,
) -> Result<Finished> {
    let program = command.get_program().to_string_lossy().into_owned();
    own_group(command).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command
        .spawn()
        .with_context(|| tr_error!("cannot start {program}", "无法启动 {program}"))?;
    let watcher = watch(&child);
    let finished = collect(&mut child, input, timeout);
    if let Some(mut watcher) = watcher {
        _ = watcher.kill();
        _ = watcher.wait();
    }
    let Some(finished) = finished else {
        kill_group(&mut child);
        bail!(tr_error!(
            "{program} did not finish within {timeout:?}",
            "{program} 未能在 {timeout:?} 内结束"
        ));
    };
    Ok(finished)
}

/// Returns `None` if the output or the child has not ended within `timeout`.
fn collect(child: &mut Child, input: &[u8], timeout: Duration) -> Option<Finished> {
    let started = Instant::now();
    let mut stdin = child.stdin.take()?;
    let stdout = child.stdout.take()?;
    if input.is_empty() {
        drop(stdin);
    } else {
        let input = input.to_vec();
        // A program is free not to read its input.
        std::thread::spawn(move || _ = stdin.write_all(&input));
    }
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut output = Vec::new();
        _ = stdout.take(MAX_OUTPUT_BYTES).read_to_end(&mut output);
        _ = sender.send(output);
    });
    let output = receiver.recv_timeout(timeout).ok()?;
    let status = child.wait_timeout(timeout.saturating_sub(started.elapsed())).ok()??;
    Some(Finished { status, stdout: String::from_utf8_lossy(&output).into_owned() })
}

/// Starts a program that outlives this one. It holds none of our pipes, which Claude Code would
/// wait for.
pub fn detach(mut command: Command) -> Result<()> {
    let program = PathBuf::from(command.get_program());
    #[cfg(windows)]
    windows::keep_pipes_from_children();
    spawn_silent(&mut command)
        .map(drop)
        .with_context(|| format!("cannot start {}", program.display()))
}

/// Lets other programs go first. On Linux this covers only the threads that are started from this
/// one afterwards.
pub fn lower_priority() {
    #[cfg(unix)]
    let _ = rustix::process::nice(BACKGROUND_NICENESS);
    #[cfg(windows)]
    windows::lower_priority();
}

fn spawn_silent(command: &mut Command) -> std::io::Result<Child> {
    own_group(command).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
}

/// Returns a command that runs `line` in the shell that Claude Code would give it to. On Windows
/// that is Git Bash if it is there, or PowerShell.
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

pub fn claude(env: &Environment) -> String {
    agent(env, "claude")
}

/// Returns the name to start an agent's program by. On Windows, npm installs a script, which is not
/// found by its bare name.
pub fn agent(env: &Environment, name: &str) -> String {
    let is_script = cfg!(windows) && !is_on_path(env, &format!("{name}.exe"));
    if is_script { format!("{name}.cmd") } else { name.to_owned() }
}

pub fn has_agent(env: &Environment, name: &str) -> bool {
    is_on_path(env, &agent(env, name)) || (cfg!(windows) && is_on_path(env, &format!("{name}.exe")))
}

pub fn is_on_path(env: &Environment, name: &str) -> bool {
    let mut folders = std::env::split_paths(env.var("PATH").unwrap_or_default());
    folders.any(|folder| folder.join(name).is_file())
}

/// Keeps a program and its children out of reach of the user's Ctrl-C, and within reach of
/// `end_group`.
pub fn own_group(command: &mut Command) -> &mut Command {
    #[cfg(unix)]
    return std::os::unix::process::CommandExt::process_group(command, 0);
    #[cfg(windows)]
    {
        const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
        const CREATE_NO_WINDOW: u32 = 0x800_0000;
        std::os::windows::process::CommandExt::creation_flags(
            command,
            CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW,
        )
    }
}

/// Gives `leader` some time to end by itself and then some to clean up, and kills what is left of
/// its group.
pub fn end_group(leader: &mut Child, timeout: Duration) {
    // `wait_timeout` would close the leader's input, which is for the caller to decide.
    let stdin = leader.stdin.take();
    _ = leader.wait_timeout(timeout);
    #[cfg(unix)]
    {
        _ = kill_process_group(Pid::from_child(leader), Signal::TERM);
        _ = leader.wait_timeout(CLEANUP_TIME);
    }
    kill_group(leader);
    drop(stdin);
}

fn kill_group(leader: &mut Child) {
    #[cfg(unix)]
    let _ = kill_process_group(Pid::from_child(leader), Signal::KILL);
    // Windows has no signal for a group, but finds the children of a process that still runs.
    #[cfg(windows)]
    if let Ok(None) = leader.try_wait() {
        let mut taskkill = Command::new("taskkill");
        taskkill.args(["/T", "/F", "/PID", &leader.id().to_string()]);
        if let Ok(mut taskkill) = spawn_silent(&mut taskkill) {
            _ = taskkill.wait_timeout(CLEANUP_TIME);
        }
    }
    _ = leader.kill();
    _ = leader.wait();
}

/// Returns `None` where that cannot be told.
pub fn is_alive(pid: &str) -> Option<bool> {
    let pid: i32 = pid.parse().ok().filter(|pid| *pid > 0)?;
    #[cfg(unix)]
    return Some(test_kill_process(Pid::from_raw(pid)?) != Err(rustix::io::Errno::SRCH));
    #[cfg(not(unix))]
    Some(crate::running::Running::find(pid.unsigned_abs()).is_some())
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    const AMPLE: Duration = Duration::from_secs(60);
    const SHORT: Duration = Duration::from_millis(200);

    fn sh(script: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        command
    }

    #[test]
    fn input_output_and_status_pass_through() {
        let input = "line\n".repeat(100_000);
        let finished = run(&mut sh("cat; exit 3"), input.as_bytes(), AMPLE).unwrap();
        assert_eq!(finished.status.code(), Some(3));
        assert_eq!(finished.stdout, input);
        assert_eq!(run(&mut sh("cat"), b"", AMPLE).unwrap().stdout, "");
    }

    #[test]
    fn a_child_that_does_not_finish_is_an_error() {
        for script in ["sleep 600", "sleep 600 &", "exec >&-; sleep 600", "kill -STOP $$"] {
            let error = run(&mut sh(script), b"", SHORT).err().unwrap();
            assert!(error.to_string().contains("did not finish"), "{script}");
        }
    }

    #[test]
    fn no_grandchild_is_left() {
        let mut command = sh("sleep 600 & echo started; wait");
        let mut leader = own_group(&mut command).stdout(Stdio::piped()).spawn().unwrap();
        let mut stdout = leader.stdout.take().unwrap();
        stdout.read_exact(&mut [0; 8]).unwrap();
        kill_group(&mut leader);
        // The pipe ends only when the last program that holds it has.
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || sender.send(stdout.read(&mut [0]).unwrap()));
        assert_eq!(receiver.recv_timeout(AMPLE), Ok(0));
    }
}
