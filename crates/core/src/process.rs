//! Running another program without waiting for it for ever.

use std::io::{Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

const LONGEST_OUTPUT: u64 = 16 << 20;

pub struct Finished {
    pub status: ExitStatus,
    pub stdout: String,
}

/// Gives `input` to `command` and collects its output. Past `limit` it is killed.
pub fn run(command: &mut Command, input: &[u8], limit: Duration) -> Result<Finished> {
    let program = command.get_program().to_string_lossy().into_owned();
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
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
            return Some(Finished { status, stdout: String::from_utf8_lossy(&output).into_owned() });
        }
        std::thread::sleep(Duration::from_micros(200));
    }
    None
}
