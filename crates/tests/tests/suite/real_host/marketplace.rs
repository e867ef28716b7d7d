//! Installing through `claude plugin`, from what `scripts/release.sh` makes.

use std::fs;
use std::path::{Path, PathBuf};

use handoff_tests::api::{text, tool};
use handoff_tests::host::{Headless, Terminal, isolated};
use handoff_tests::{Ran, World, assert_has, assert_lacks, plugin, wait_until};
use serde_json::json;

use super::install::{
    assert_first_session_works, assert_restores, clone_of_this, new_user, released_clone,
};
use super::world;

const ID: &str = "auto-handoff@auto-handoff";

fn add_and_install(world: &World, marketplace: &Path) {
    world.claude(&["plugin", "marketplace", "add", marketplace.to_str().unwrap()]).ok();
    world.claude(&["plugin", "install", ID]).ok();
}

fn cached(world: &World) -> PathBuf {
    world.config.join("plugins/cache/auto-handoff/auto-handoff").join(env!("CARGO_PKG_VERSION"))
}

/// Does what the workflow does to the main branch after a release.
fn point_at_release(world: &World, clone: &Path) {
    let address = format!("file://{}", clone.display());
    Ran::of(world.command(clone.join("scripts/release.sh")).args(["point", &address])).ok();
}

/// What the user is shown of our hooks in one short session. None may fail.
fn messages_at_a_start(world: &World) -> String {
    let mut claude = Headless::bare(world, &["--include-hook-events", "--allowedTools=Write"]);
    let big = json!({ "file_path": world.project.join("big"), "content": "x".repeat(300_000) });
    claude.turn("Hello.", [tool("Write", big)]);
    let responses = claude.events.iter().filter(|event| event["subtype"] == "hook_response");
    let said = responses
        .inspect(|event| assert_eq!(event["outcome"], "success", "{event}"))
        .filter_map(|event| event["output"].as_str())
        .collect();
    claude.exit();
    said
}

#[test]
fn the_marketplace_that_a_release_makes_works_at_the_first_start() {
    isolated(|| {
        let world = new_user();
        released_clone(&world);
        let marketplace = world.root.join("dist/marketplace");
        world
            .claude(&[
                "plugin",
                "install",
                "auto-handoff",
                "--marketplace",
                marketplace.to_str().unwrap(),
            ])
            .ok();
        assert_first_session_works(&world);
    });
}

#[test]
fn the_repository_leads_to_its_release_and_no_shell_stays_before_the_hooks() {
    isolated(|| {
        let world = new_user();
        let clone = released_clone(&world);
        point_at_release(&world, &clone);
        add_and_install(&world, &clone);
        let settings = world.read(world.config.join("settings.json"));

        let said = assert_first_session_works(&world);
        assert_has(&said, &[".local/bin/handoff", "handoff config writer off"]);
        assert_lacks(&messages_at_a_start(&world), &["/handoff-setup", "purge --imported"]);
        for name in ["handoff", "handoff-hook"] {
            assert!(
                fs::read(cached(&world).join("bin").join(name)).unwrap().starts_with(b"\x7fELF")
            );
        }
        assert_eq!(world.read(world.config.join("settings.json")), settings);
        assert_has(
            &Headless::bare(&world, &[]).command("/handoff-setup"),
            &["Set up the status line"],
        );
        assert_lacks(&Ran::of(world.command("handoff").arg("doctor")).ok(), &["note "]);

        // The reader may have started a Claude Code of its own, which writes into that folder.
        world.wait_for_reader();
        fs::remove_dir_all(cached(&world)).unwrap();
        assert_has(&Ran::of(world.command("handoff").arg("status")).ok(), &["auto-handoff is on"]);
        assert_has(
            &Ran::of(world.command("handoff").arg("doctor")).failed(),
            &["PROBLEM hooks", "ok      status line"],
        );
    });
}

#[test]
fn what_the_first_start_told_a_script_is_shown_once_in_a_terminal() {
    isolated(|| {
        let world = new_user();
        add_and_install(&world, plugin::staged());
        assert_has(&messages_at_a_start(&world), &["handoff purge --imported"]);
        world.wait_for_import();
        assert_lacks(&messages_at_a_start(&world), &["handoff purge --imported"]);

        let screen_of_a_session = || {
            let terminal = Terminal::start(&world, &[]);
            terminal.send("Hello.", [text("Good morning.")]);
            terminal.wait_for("Good morning.")
        };
        assert_has(&screen_of_a_session(), &["Your past sessions"]);
        assert_lacks(&screen_of_a_session(), &["Your past sessions"]);
    });
}

#[test]
fn the_first_start_after_an_update_renews_the_copies_and_makes_no_link_again() {
    isolated(|| {
        let world = world();
        let old = world.write(world.data().join("bin/handoff-statusline"), "an older release");
        let fetched = world.write(world.data().join("fetched/bin/handoff"), "an older release");
        add_and_install(&world, plugin::staged());
        assert_restores(&world);
        wait_until("the downloads are gone", || !fetched.exists());
        assert!(fs::read(old).unwrap().starts_with(b"\x7fELF"));
        assert!(!world.home.join(".local/bin/handoff").exists());
    });
}

#[test]
fn the_source_alone_says_what_to_do_and_fails_no_hook() {
    isolated(|| {
        let world = world();
        let clone = clone_of_this(&world);
        // After a release, the repository's own listing leads there.
        let listing = ".claude-plugin/marketplace.json";
        fs::copy(plugin::staged().join(listing), clone.join(listing)).unwrap();
        add_and_install(&world, &clone);
        assert_eq!(messages_at_a_start(&world).matches("Run install.sh").count(), 1);
        assert_has(&Headless::bare(&world, &[]).command("/handoff-status"), &["Run install.sh"]);
        assert_has(&world.handoff(&["doctor"]).failed(), &["is the source, which has no program"]);
    });
}
