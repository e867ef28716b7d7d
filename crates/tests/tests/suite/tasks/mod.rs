//! These tests cover the task board, its backup on GitHub, and plans.

mod board;
mod cloned;
#[cfg(unix)]
mod github;
#[cfg(unix)]
mod github_faults;
#[cfg(unix)]
mod github_logins;
#[cfg(unix)]
mod github_moves;
#[cfg(unix)]
mod github_text;
mod growth;
mod in_session;
mod merging;
mod plans;
mod records;
mod two_sessions;
mod users_files;
mod worktrees;

use std::path::PathBuf;

use handoff_tests::{World, files_below};
use serde_json::Value;

const BOARD: &str = ".working-memory/board.md";

/// The arguments are split at `|`, so that they may have spaces.
#[track_caller]
pub fn task(world: &World, arguments: &str) -> String {
    world.handoff(&["task"].into_iter().chain(arguments.split('|')).collect::<Vec<_>>()).ok()
}

pub fn with_task(world: World) -> World {
    task(
        &world,
        "new|Export CSV|--goal|A million rows in ten seconds|--step|Fix the columns|--step|Stream rows|--step|Add the button",
    );
    world
}

fn tasks(world: &World) -> Vec<Value> {
    serde_json::from_value(world.handoff(&["board", "--json"]).json()["tasks"].take()).unwrap()
}

fn marks(task: &Value) -> Vec<&str> {
    task["checkpoints"]
        .as_array()
        .unwrap()
        .iter()
        .map(|step| step["status"].as_str().unwrap())
        .collect()
}

fn files(world: &World, ending: &str) -> Vec<PathBuf> {
    let mut files = files_below(&world.project.join(".working-memory/ongoing"));
    files.retain(|file| file.to_str().unwrap().ends_with(ending));
    files.sort();
    files
}

/// Returns the text of the only task's file.
fn file_text(world: &World) -> String {
    world.read(&files(world, ".md")[0])
}

#[track_caller]
fn edit_file(world: &World, old: &str, new: &str) {
    assert!(file_text(world).contains(old), "{}", file_text(world));
    world.write(&files(world, ".md")[0], file_text(world).replace(old, new));
}

fn commit(world: &World, subject: &str) {
    world.git(&["add", "-A"]);
    world.git(&["commit", "--allow-empty", "-m", subject]);
}

fn varying() -> Vec<(&'static str, &'static str)> {
    vec![
        (r"20\d\d-\d\d-\d\d([T ]\d\d:\d\d(:\d\dZ)?)?", "{time}"),
        (r"archive/20\d\d-\d\d", "archive/{month}"),
        (r"\| \d\d-\d\d\b", "| {day}"),
        (r#""at":\d+"#, r#""at":0"#),
        (r"\b[0-9a-f]{7,8}\b", "{id}"),
    ]
}
