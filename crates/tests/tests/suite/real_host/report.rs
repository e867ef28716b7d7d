use handoff_tests::api::{Request, bash, text, tool};
use handoff_tests::host::{Headless, isolated};
use handoff_tests::plugin::{OLDEST_HOST, PINNED_HOST};
use handoff_tests::simulated::digest;
use handoff_tests::{World, assert_has, assert_lacks};
use serde_json::{Value, json};

use super::world;
use crate::memory::remember;
use crate::report::{read_as_text, restores_in};
use crate::tasks::with_task;

const FIRST: &str = "Build the ledger for March. Never push to main. Begin with the postings.";

/// A manual compaction and an automatic one. Returns the first request after each.
fn session(world: &World, mut claude: Headless) -> [Request; 2] {
    let write = json!({ "file_path": world.project.join("src/ledger.rs"), "content": "\n" });
    claude.turn(FIRST, [tool("Write", write)]);
    claude.turn("Make the export stream its rows.", [bash("true")]);
    claude.ask("The dates in column three look wrong to me.");
    claude.compact("The user said: Make the export stream its rows.");
    let after_manual = claude.ask("Always indent with tabs.");
    let replies = [bash("true"), bash("echo two").at(970_000), text("The site is built.")];
    let mut requests = claude.turn("Now build the site.", replies);
    assert!(requests.iter().any(Request::is_compaction));
    world.wait_for_transcript("The site is built.");
    claude.exit();
    [after_manual, requests.pop().unwrap()]
}

/// Each item is said to be there as far as the model's request has it.
fn assert_agrees(compaction: &Value, request: &Request) {
    let (received, items) = (request.text(), compaction["items"].as_array().unwrap());
    assert!(items.len() >= 4, "{compaction}");
    for item in items.iter().filter(|item| item["kind"] == "message") {
        let sentences: Vec<_> = item["text"].as_str().unwrap().split(". ").collect();
        let there = sentences.iter().filter(|sentence| received.contains(**sentence)).count();
        let expected = match (item["outcome"].as_str().unwrap(), compaction["is_injected"] == true)
        {
            ("kept", _) | ("restored", true) => sentences.len()..sentences.len() + 1,
            ("partly_kept", _) | ("partly_restored", true) => 1..sentences.len(),
            _ => 0..1,
        };
        assert!(expected.contains(&there), "{item} against:\n{received}");
    }
}

/// Returns the page.
fn report_that_agrees(world: &World, requests: &[Request; 2]) -> String {
    let audit = world.handoff(&["audit", "--json"]).json();
    assert_eq!(audit[0]["compactions"].as_array().unwrap().len(), 2);
    for (index, request) in requests.iter().enumerate() {
        assert_agrees(&audit[0]["compactions"][index], request);
    }
    let page = world.handoff(&["report", "--output", "-"]).ok();
    assert_lacks(&page, &["starts in the middle", "damaged", "cut off"]);
    page
}

fn with_the_plugin_on(version: &str) {
    let world = with_task(World::new().in_git().with_host(version));
    remember(&world, "We decided to keep money in cents", &[]);
    remember(&world, "I prefer small commits", &[]);
    let requests = session(&world, Headless::start(&world, &[]));
    let page = report_that_agrees(&world, &requests);
    let restores = restores_in(&page);
    assert_eq!(restores.len(), 2);
    for (shown, request) in restores.iter().zip(&requests) {
        // The hooks finish in any order.
        assert_has(&request.text(), &[digest(shown).trim_end()]);
        assert_has(shown, &[&request.conversation()]);
        assert_has(
            shown,
            &["money in cents", "small commits", "Export CSV", "handoff search WORDS"],
        );
    }
    assert_has(&read_as_text(&page), &["Followed by a restore: 2"]);
    assert_lacks(&page, &["ould have"]);
}

#[test]
fn with_the_plugin_on_the_report_shows_what_the_model_received() {
    isolated(|| with_the_plugin_on(PINNED_HOST));
}

#[test]
fn and_so_it_does_in_the_oldest_supported_release() {
    isolated(|| with_the_plugin_on(OLDEST_HOST));
}

#[test]
fn with_the_plugin_off_the_report_claims_no_restore() {
    isolated(|| {
        let world = world();
        let requests = session(&world, Headless::bare(&world, &["--allowedTools=Bash,Write"]));
        for request in &requests {
            assert_lacks(&request.text(), &["AUTO-HANDOFF", "Never push to main"]);
        }
        let page = read_as_text(&report_that_agrees(&world, &requests));
        assert_has(&page, &["Followed by a restore: 0", "Would have restored"]);
        assert_lacks(&page, &["Restored", "as the model got it"]);
    });
}
