//! Searching sessions, the index behind it, and recall at the prompt.

mod history;
mod index;
mod questions;
mod recall;

use handoff_tests::World;
use handoff_tests::simulated::Simulated;
use serde_json::json;

const CAUSE: &str = "The leak came from the thumbnail cache, which never evicted its entries.";

/// A session that has one exchange, and has ended.
fn ended<'a>(world: &'a World, id: &str, prompt: &str, reply: &str) -> Simulated<'a> {
    let claude = Simulated::with_id(world, id);
    claude.say(prompt);
    claude.reply(reply);
    claude.fire("SessionEnd", json!({}));
    claude
}

fn leak_session(world: &World) -> Simulated<'_> {
    ended(world, "leak0000", "The gallery worker has a memory leak. Find it.", CAUSE)
}

fn index_bytes(world: &World) -> String {
    world.read(world.data().join("cache-3.db")).to_lowercase()
}
