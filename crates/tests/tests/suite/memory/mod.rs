//! Long-term memory and search.

mod authority;
mod commands;
mod forgetting;
mod in_session;
mod own_memory;
mod reminders;
mod saying_once;
mod search;
mod store;
mod sync;

use std::path::PathBuf;

use handoff_tests::World;
use serde_json::Value;

pub fn root(world: &World) -> PathBuf {
    world.home.join(".claude-memories")
}

/// Returns its id.
pub fn remember(world: &World, text: &str, flags: &[&str]) -> String {
    let receipt = world.handoff(&[&["remember", text], flags].concat()).ok();
    receipt.split_once(".md").unwrap().0.rsplit('/').next().unwrap().to_owned()
}

pub fn hits(world: &World, arguments: &[&str]) -> Vec<Value> {
    serde_json::from_value(world.handoff(&[&["search", "--json"], arguments].concat()).json())
        .unwrap()
}

/// One field of each hit.
pub fn found(world: &World, arguments: &[&str], field: &str) -> Vec<String> {
    hits(world, arguments)
        .iter()
        .map(|hit| hit[field].as_str().unwrap_or("null").to_owned())
        .collect()
}

fn file(world: &World, id: &str) -> PathBuf {
    handoff_tests::files_below(&root(world))
        .into_iter()
        .find(|file| file.ends_with(format!("{id}.md")))
        .unwrap()
}

pub fn change_by_hand(world: &World, id: &str, old: &str, new: &str) {
    let text = world.read(file(world, id));
    assert!(text.contains(old), "{text}");
    world.write(file(world, id), text.replace(old, new));
}

pub fn backdate(world: &World, id: &str, date: &str) {
    let text = world.read(file(world, id));
    change_by_hand(
        world,
        id,
        text.lines().find(|line| line.starts_with("**Date**")).unwrap(),
        &format!("**Date**: {date}"),
    );
}

pub fn everything(world: &World) -> String {
    handoff_tests::files_below(&root(world)).iter().map(|file| world.read(file)).collect()
}

pub fn varying() -> Vec<(&'static str, &'static str)> {
    let times = r"20\d\d-\d\d-\d\d([T ]\d\d:\d\d(:\d\dZ)?)?";
    vec![
        (times, "{time}"),
        (r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "{uuid}"),
        (r"\b[0-9a-f]{7,8}\b", "{id}"),
    ]
}
