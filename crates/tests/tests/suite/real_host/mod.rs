//! Claude Code from npm against a scripted API. The tests assert on the requests that the model receives.

mod branches;
mod compaction;
mod conversation;
mod guard;
mod install;
mod marketplace;
mod mcp;
mod memory;
mod permissions;
mod report;
mod sandbox;
mod save_point;
mod settings;
mod slash;
mod speakers;
mod tasks;
mod worktrees;
mod writer;

use handoff_tests::World;
use handoff_tests::plugin::PINNED_HOST;

fn world() -> World {
    World::new().in_git().with_host(PINNED_HOST)
}
