//! Whatever goes wrong, nothing that was acknowledged is lost, and the next run recovers by itself.

mod damage;
mod input;
#[cfg(unix)]
mod killed;
#[cfg(unix)]
mod planted;
mod races;

use handoff_tests::World;
use handoff_tests::simulated::Simulated;

fn with_a_rule(world: &World) -> Simulated<'_> {
    let claude = Simulated::new(world);
    claude.say("Never push to main.");
    claude.reply("Noted.");
    claude
}
