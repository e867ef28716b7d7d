//! The watchdog is a thread that ends a hook when it is late, be it stuck on a pipe, a lock or a
//! dead network drive.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

/// Silence is counted in polls of the input, and not by the clock. A pause of the whole machine, in
/// which nobody could write or read, then counts as one poll.
const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// Claude Code begins to write at once. A pipe that is silent for a second will stay so.
const MAX_POLLS_BEFORE_INPUT: u32 = 20;
/// Once it has begun, a gap is more likely a busy writer than a dead one.
const MAX_POLLS_WITHIN_INPUT: u32 = 60;

/// This says how far the reading of the input has come.
#[derive(Default)]
pub struct Progress {
    bytes: AtomicUsize,
    is_over: AtomicBool,
}

impl Progress {
    pub fn reach(&self, bytes: usize) {
        self.bytes.store(bytes, Ordering::Relaxed);
    }

    pub fn finish(&self) {
        self.is_over.store(true, Ordering::Relaxed);
    }
}

/// Calls `give_up` with the cause once the input has stopped short, or `limit` has passed.
pub fn start(limit: Duration, give_up: impl FnOnce(&str) + Send + 'static) -> Arc<Progress> {
    let deadline = Instant::now() + limit;
    let progress = Arc::new(Progress::default());
    let watched = Arc::clone(&progress);
    let watch = move || {
        let mut silence = Silence::default();
        while Instant::now() < deadline {
            std::thread::sleep(POLL_INTERVAL);
            let is_reading = !watched.is_over.load(Ordering::Relaxed);
            if is_reading && silence.is_too_long(watched.bytes.load(Ordering::Relaxed)) {
                return give_up("no complete input came, and the pipe has gone silent");
            }
        }
        give_up(&format!("gave up after {limit:?}"));
    };
    // A hook that cannot have a second thread still does its work, under Claude Code's own timeout.
    _ = std::thread::Builder::new().spawn(watch);
    progress
}

#[derive(Default)]
struct Silence {
    bytes: usize,
    polls: u32,
}

impl Silence {
    /// Counts one poll, at which `bytes` have been read in all.
    fn is_too_long(&mut self, bytes: usize) -> bool {
        self.polls = if bytes == self.bytes { self.polls + 1 } else { 0 };
        self.bytes = bytes;
        self.polls >= if bytes == 0 { MAX_POLLS_BEFORE_INPUT } else { MAX_POLLS_WITHIN_INPUT }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn poll_that_gives_up(bytes_at_poll: impl Fn(usize) -> usize) -> Option<usize> {
        let mut silence = Silence::default();
        (1..1_000).find(|poll| silence.is_too_long(bytes_at_poll(*poll)))
    }

    #[test]
    fn a_silent_pipe_is_given_up_sooner_than_one_that_has_begun() {
        assert_eq!(poll_that_gives_up(|_| 0), Some(20));
        assert_eq!(poll_that_gives_up(|_| 100), Some(61));
    }

    #[test]
    fn input_that_keeps_coming_is_waited_for_across_long_gaps() {
        assert_eq!(poll_that_gives_up(|poll| 1 + poll / 50), None);
    }
}
