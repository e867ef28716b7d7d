use handoff_tests::api::{Reply, Request, bash, text, tool};
use handoff_tests::host::{Headless, Terminal, isolated};
use handoff_tests::{World, assert_has, assert_lacks, plugin, wait_until};
use serde_json::json;

use super::{Setup, world};

const REWOUND: [&str; 4] = ["Postgres", "gone.rs", "make migrate", "half done"];

fn work_to_rewind(world: &World) -> [Reply; 3] {
    let write = json!({ "file_path": world.project.join("gone.rs"), "content": "fn port() {}\n" });
    [tool("Write", write), bash("make migrate"), text("The port is half done.")]
}

fn terminal(world: &World) -> Terminal<'_> {
    let plugin = plugin::staged().to_str().unwrap();
    let flags = ["--plugin-dir", plugin, "--permission-mode=manual", "--allowedTools=Bash,Write"];
    Terminal::start(world, &flags)
}

fn say(claude: &Terminal<'_>, prompt: &str, reply: &str) {
    claude.send(prompt, [text(reply)]);
    claude.wait_for(reply);
}

fn compact(claude: &Terminal<'_>, summary: &str) {
    claude.api.script().summaries.push_back(summary.to_owned());
    claude.send("/compact", []);
    wait_until("it has compacted", || claude.api.script().summaries.is_empty());
    claude.wait_for("Compacted");
}

fn restored(claude: &Terminal<'_>) -> String {
    say(claude, "Go on.", "Going on.");
    let requests = claude.api.script().requests.clone();
    requests.iter().map(Request::restored).rfind(|text| !text.is_empty()).unwrap()
}

fn rewind_in_the_terminal(setup: Setup, prompt_between: Option<&str>) {
    let world = setup.world();
    let claude = terminal(&world);
    say(&claude, "Never push to main.", "Understood.");
    claude.send("Always use Postgres.", work_to_rewind(&world));
    claude.wait_for("half done");
    claude.rewind(1);
    if let Some(prompt) = prompt_between {
        say(&claude, prompt, "It streams.");
    }
    compact(&claude, "Work went on.");
    let restored = restored(&claude);
    assert_has(&restored, &["Never push to main."]);
    assert_lacks(&restored, &REWOUND);
    assert_eq!(world.hook_errors(), "");
}

#[test]
fn a_rewind_and_a_prompt_restore_nothing_of_the_abandoned_turn() {
    isolated(|| rewind_in_the_terminal(Setup::WithMod, Some("Now the export.")));
}

#[test]
fn nor_does_a_rewind_that_is_compacted_at_once() {
    isolated(|| rewind_in_the_terminal(Setup::WithMod, None));
}

#[test]
fn nor_do_they_without_the_mod() {
    isolated(|| {
        rewind_in_the_terminal(Setup::ModsOff, Some("Now the export."));
        rewind_in_the_terminal(Setup::ModsOff, None);
    });
}

#[test]
fn with_the_mod_a_rewind_is_in_the_record_at_once() {
    isolated(|| {
        let world = world();
        let claude = terminal(&world);
        say(&claude, "Never push to main.", "Understood.");
        say(&claude, "Always use Postgres.", "Postgres it is.");
        let notes = || world.handoff(&["notes"]).ok();
        assert_has(&notes(), &["Postgres"]);
        claude.rewind(1);
        wait_until("the later rule is gone", || !notes().contains("Postgres"));
        assert_has(&notes(), &["Never push to main."]);
        claude.rewind(1);
        wait_until("the first rule is gone too", || !notes().contains("Never push"));
        say(&claude, "Never use tabs.", "Spaces it is.");
        compact(&claude, "Work went on.");
        let restored = restored(&claude);
        assert_has(&restored, &["Never use tabs."]);
        assert_lacks(&restored, &["Postgres", "Never push"]);
    });
}

#[test]
fn nor_does_resuming_at_an_earlier_message() {
    isolated(|| {
        for prompt_between in [Some("Now the export."), None] {
            let world = world();
            let mut claude = Headless::start(&world, &[]);
            claude.ask("Never push to main.");
            let reply = claude.events.iter().rfind(|event| event["type"] == "assistant").unwrap();
            let point = reply["uuid"].as_str().unwrap().to_owned();
            claude.turn("Always use Postgres.", work_to_rewind(&world));
            let session = claude.session.clone();
            claude.exit();

            let flags = ["--resume", &session, "--resume-session-at", &point];
            let mut claude = Headless::start(&world, &flags);
            if let Some(prompt) = prompt_between {
                claude.ask(prompt);
            }
            for _ in 0..2 {
                claude.compact("Work went on.");
                let restored = claude.ask("Go on.").restored();
                assert_has(&restored, &["Never push to main."]);
                assert_lacks(&restored, &REWOUND);
            }
            assert_eq!(world.hook_errors(), "");
        }
    });
}

#[test]
fn a_forked_session_has_its_parents_rules_and_notes() {
    isolated(|| {
        for prompt_between in [Some("Never use tabs."), None] {
            let world = world();
            let mut parent = Headless::start(&world, &[]);
            parent.ask("Never push to main.");
            parent.ask("Build the ledger.");
            parent.compact("DECISION: Post in cents");
            world.wait_for_transcript("<local-command-stdout>");

            let mut fork =
                Headless::start(&world, &["--resume", &parent.session, "--fork-session"]);
            if let Some(prompt) = prompt_between {
                fork.ask(prompt);
            }
            fork.compact("Work went on.");
            parent.ask("Always use Postgres.");
            let restored = fork.ask("Go on.").restored();
            assert_has(&restored, &["Never push to main.", "Post in cents"]);
            assert_lacks(&restored, &["Postgres"]);

            fork.compact("More work went on.");
            let layer2 = world.read(world.layer(2, &fork.session));
            let messages = ["Never push to main.", "Build the ledger."].into_iter();
            let places = messages.chain(prompt_between).chain(["Go on."]).map(|message| {
                let quoted = format!("> {message}\n");
                assert_eq!(layer2.matches(&quoted).count(), 1, "{message} in {layer2}");
                layer2.find(&quoted)
            });
            assert!(places.is_sorted(), "{layer2}");
            assert_eq!(layer2.matches("### Summary ").count(), 3, "{layer2}");
            parent.compact("Work went on.");
            assert_lacks(&parent.ask("Go on.").restored(), &["tabs"]);
            assert_eq!(world.hook_errors(), "");
        }
    });
}

#[test]
fn so_has_a_branch() {
    isolated(|| {
        let world = world();
        let claude = terminal(&world);
        say(&claude, "Never push to main.", "Understood.");
        compact(&claude, "DECISION: Post in cents");
        claude.send("/branch", []);
        claude.wait_for("Branched");
        say(&claude, "Never use tabs.", "Spaces it is.");
        compact(&claude, "Work went on.");
        let restored = restored(&claude);
        assert_has(&restored, &["Never push to main.", "Post in cents", "Never use tabs."]);
        assert_eq!(restored.matches("\"Never push to main.").count(), 1, "{restored}");
        assert_eq!(world.hook_errors(), "");
    });
}
