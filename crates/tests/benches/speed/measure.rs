//! Timing whole processes.

use std::process::Command;
use std::time::{Duration, Instant};

use handoff_tests::Ran;

/// The two run in turn, so that both meet the same load.
pub fn medians(
    first: &mut Command,
    second: &mut Command,
    input: &[u8],
    runs: usize,
) -> (Duration, Duration) {
    prepared_medians(&|| {}, first, second, input, runs)
}

/// `before` is done ahead of each pair, and is not timed.
pub fn prepared_medians(
    before: &dyn Fn(),
    first: &mut Command,
    second: &mut Command,
    input: &[u8],
    runs: usize,
) -> (Duration, Duration) {
    let time = |command: &mut Command| {
        let start = Instant::now();
        Ran::with_input(command, input).ok();
        start.elapsed()
    };
    let (mut firsts, mut seconds): (Vec<_>, Vec<_>) =
        (0..runs).inspect(|_| before()).map(|_| (time(first), time(second))).unzip();
    (*firsts.select_nth_unstable(runs / 2).1, *seconds.select_nth_unstable(runs / 2).1)
}

/// By GNU time, since a child of this process would inherit its peak.
pub fn peak_megabytes(command: &Command, input: &[u8]) -> f64 {
    let mut timed = Command::new("/usr/bin/time");
    timed.args(["-f", "%M"]).arg(command.get_program()).args(command.get_args()).env_clear();
    timed.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command.get_current_dir().into_iter().for_each(|folder| _ = timed.current_dir(folder));
    Ran::with_input(&mut timed, input).stderr.trim().parse::<f64>().unwrap() / 1024.0
}
