//! Installing through `claude plugin`, where git brings no binaries.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use handoff_tests::api::{bash, tool};
use handoff_tests::host::{Headless, isolated};
use handoff_tests::{Ran, World, assert_has, assert_lacks, plugin, wait_until};
use serde_json::json;

use super::install::{assert_restores, clone_of_this, with_release};
use super::world;

/// Returns the plugin's folder in Claude Code's cache.
fn install_from_git(world: &World) -> PathBuf {
    let source =
        json!({ "source": "url", "url": format!("file://{}", clone_of_this(world).display()) });
    let listing = json!({ "name": "auto-handoff", "owner": { "name": "tests" }, "plugins": [{ "name": "auto-handoff", "source": source }] });
    world.write(world.root.join("market/.claude-plugin/marketplace.json"), listing.to_string());
    add_and_install(world, "market");
    world.config.join("plugins/cache/auto-handoff/auto-handoff").join(env!("CARGO_PKG_VERSION"))
}

fn add_and_install(world: &World, folder: &str) {
    world.claude(&["plugin", "marketplace", "add", world.root.join(folder).to_str().unwrap()]).ok();
    world.claude(&["plugin", "install", "auto-handoff@auto-handoff"]).ok();
}

fn outcome(world: &World) -> String {
    world.read(world.data().join(concat!("fetched/attempt-", env!("CARGO_PKG_VERSION"))))
}

/// No limit suits every machine, so this waits for as long as the process that builds is alive.
fn wait_for_the_build(world: &World) {
    let builder = || fs::read_link(world.data().join("fetched/lock")).ok();
    wait_until("the build begins", || builder().is_some() || !outcome(world).is_empty());
    while builder().is_some_and(|pid| Path::new("/proc").join(pid).join("cwd").exists()) {
        std::thread::sleep(Duration::from_millis(200));
    }
}

/// What the user is shown of our hooks in one short session. None may fail.
fn messages_at_a_start(world: &World) -> String {
    let mut claude = Headless::bare(world, &["--include-hook-events", "--allowedTools=Write"]);
    claude.turn(
        "Hello.",
        [tool(
            "Write",
            json!({ "file_path": world.project.join("big"), "content": "x".repeat(300_000) }),
        )],
    );
    let responses = claude.events.iter().filter(|event| event["subtype"] == "hook_response");
    let said = responses
        .inspect(|event| assert_eq!(event["outcome"], "success", "{event}"))
        .filter_map(|event| event["output"].as_str())
        .collect();
    claude.exit();
    said
}

#[test]
fn the_first_start_builds_with_cargo_and_the_session_loses_nothing() {
    isolated(|| {
        let mut world = world();
        let cached = install_from_git(&world);
        let mut with_rust = world.command("true");
        let lent = plugin::with_rust(&mut with_rust)
            .env("CARGO_TARGET_DIR", plugin::work_dir().join("clone-target"))
            .env("AUTO_HANDOFF_OPT_LEVEL", "0")
            .get_envs();
        world.variables = lent
            .map(|(name, value)| (name.display().to_string(), value.unwrap().display().to_string()))
            .collect();

        // The build need not give way to the other tests.
        world.add_script("nice", r#"exec "$@""#);

        let mut claude = Headless::bare(&world, &[]);
        claude.turn("Never push to main.", [bash("true")]);
        assert_has(&claude.command("/handoff-status"), &["in the background"]);
        wait_for_the_build(&world);
        assert_eq!(outcome(&world), "ready\n", "{}", world.read(world.data().join("fetched/log")));
        assert!(fs::read(cached.join("bin/handoff-hook")).unwrap().starts_with(b"\x7fELF"));
        claude.compact("Work went on.");
        assert_has(&claude.ask("Go on.").restored(), &["Never push to main."]);
    });
}

#[test]
fn the_first_start_takes_a_release_archive_and_tells_the_user_once() {
    isolated(|| {
        let (world, _) = with_release(world());
        let cached = install_from_git(&world);
        assert_eq!(messages_at_a_start(&world).matches("/handoff-setup").count(), 1);
        wait_until("the binaries are there", || outcome(&world) == "ready\n");
        assert_lacks(&messages_at_a_start(&world), &["/handoff-setup"]);
        assert_has(
            &Headless::bare(&world, &[]).command("/handoff-setup"),
            &["Set up the status line"],
        );
        assert_restores(&world);
        assert_lacks(&Ran::of(world.command("handoff").arg("doctor")).ok(), &["note "]);

        // The reader may have started a Claude Code of its own, which writes into that folder.
        world.wait_for_reader();
        fs::remove_dir_all(cached).unwrap();
        assert_has(&Ran::of(world.command("handoff").arg("status")).ok(), &["rules: 1"]);
        assert_has(
            &Ran::of(world.command("handoff").arg("doctor")).failed(),
            &["PROBLEM hooks", "ok      status line"],
        );
    });
}

#[test]
fn a_checkout_works_and_is_never_changed() {
    isolated(|| {
        let (world, _) = with_release(world());
        let clone = clone_of_this(&world);
        add_and_install(&world, "clone");
        messages_at_a_start(&world);
        wait_until("the binaries are there", || outcome(&world) == "ready\n");
        assert_restores(&world);
        assert_has(&world.handoff(&["doctor"]).ok(), &["ok      hooks"]);
        assert_eq!(
            world.git(&["-C", clone.to_str().unwrap(), "status", "--porcelain", "--ignored"]),
            ""
        );
    });
}

#[test]
fn an_archive_that_fails_its_checksum_is_not_used() {
    isolated(|| {
        let (world, archive) = with_release(world());
        world.write(format!("{}.sha256", archive.display()), "0".repeat(64));
        let cached = install_from_git(&world);
        messages_at_a_start(&world);
        wait_until("it has given up", || outcome(&world) == "no-source\n");
        assert_has(&world.read(world.data().join("fetched/log")), &["does not match its checksum"]);
        assert_has(&messages_at_a_start(&world), &["Install Rust"]);
        assert!(world.read(cached.join("bin/handoff")).starts_with("#!"));
    });
}

#[test]
fn with_neither_source_one_message_says_what_to_do() {
    isolated(|| {
        let world = world();
        install_from_git(&world);
        assert_eq!(
            (messages_at_a_start(&world) + &messages_at_a_start(&world))
                .matches("Install Rust")
                .count(),
            1
        );
        assert_has(&world.handoff(&["doctor"]).failed(), &["the binaries are not there yet"]);
    });
}
