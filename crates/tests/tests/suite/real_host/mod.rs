//! Claude Code from npm against a scripted API. The tests assert on the requests that the model receives.

/// Runs each of these functions as a test in each `Setup`.
macro_rules! in_every_setup {
    ($($test:ident),+ $(,)?) => {
        in_every_setup!(@in with_the_mod, WithMod, $($test),+);
        in_every_setup!(@in with_mods_turned_off, ModsOff, $($test),+);
        in_every_setup!(@in in_the_first_release_with_mods, FirstWithMods, $($test),+);
        in_every_setup!(@in in_the_oldest_release, Oldest, $($test),+);
    };
    (@in $module:ident, $setup:ident, $($test:ident),+) => {
        mod $module {
            $(#[test]
            fn $test() {
                handoff_tests::host::isolated(|| super::$test(crate::real_host::Setup::$setup));
            })+
        }
    };
}

mod asking;
mod branches;
mod claude_mod;
mod compaction;
mod conversation;
mod guard;
mod install;
mod marketplace;
mod mcp;
mod memory;
mod one_memory;
mod permissions;
mod quick;
mod report;
mod rules;
mod sandbox;
mod save_point;
mod settings;
mod slash;
mod speakers;
mod tasks;
mod worktrees;
mod writer;

use handoff_tests::World;
use handoff_tests::plugin::{FIRST_HOST_WITH_MODS, OLDEST_HOST, PINNED_HOST};

#[derive(Clone, Copy, PartialEq)]
enum Setup {
    WithMod,
    ModsOff,
    FirstWithMods,
    Oldest,
}

impl Setup {
    fn version(self) -> &'static str {
        match self {
            Self::WithMod | Self::ModsOff => PINNED_HOST,
            Self::FirstWithMods => FIRST_HOST_WITH_MODS,
            Self::Oldest => OLDEST_HOST,
        }
    }

    fn has_mod(self) -> bool {
        matches!(self, Self::WithMod | Self::FirstWithMods)
    }

    fn world(self) -> World {
        let world = World::new().in_git().with_host(self.version());
        if self == Self::ModsOff { world.without_mods() } else { world }
    }

    /// Every release then saves at 110,000 tokens and compacts at 167,000.
    fn small_window(self) -> World {
        self.world().with("CLAUDE_CODE_AUTO_COMPACT_WINDOW", "200000")
    }
}

fn world() -> World {
    World::new().in_git().with_host(PINNED_HOST)
}
