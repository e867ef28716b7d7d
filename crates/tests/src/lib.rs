//! What the tests and the benchmark stand on. Every process gets a cleared environment and a throw-away home.

pub mod api;
pub mod codex;
#[cfg(unix)]
pub mod github;
pub mod host;
pub mod long_session;
pub mod node;
pub mod plugin;
pub mod reader;
pub mod simulated;
pub mod tmux;
mod world;

use std::time::{Duration, Instant};

pub use world::{Ran, World, files_below};

/// How long a test waits for an event. It only keeps a failing test from hanging, so it is far more
/// than a busy machine needs.
pub const PATIENCE: Duration = Duration::from_secs(300);

/// Waits for something that another process does.
#[track_caller]
pub fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !is_so() {
        assert!(Instant::now() < deadline, "never happened: {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

#[track_caller]
pub fn assert_has(text: &str, wanted: &[&str]) {
    let missing: Vec<_> = wanted.iter().filter(|wanted| !text.contains(**wanted)).collect();
    assert!(missing.is_empty(), "{missing:?} not in:\n{text}");
}

#[track_caller]
pub fn assert_lacks(text: &str, unwanted: &[&str]) {
    let found: Vec<_> = unwanted.iter().filter(|unwanted| text.contains(**unwanted)).collect();
    assert!(found.is_empty(), "{found:?} in:\n{text}");
}

/// The body of one `##` section of a Markdown text; empty if there is none.
pub fn section<'a>(text: &'a str, heading: &str) -> &'a str {
    let rest = text.split_once(&format!("\n## {heading}\n")).map_or("", |(_, rest)| rest);
    rest.split("\n## ").next().unwrap_or_default()
}
