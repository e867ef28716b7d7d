//! From the real Claude Code to the real Codex and back, twice. It asserts on what each model is sent.

use handoff_tests::api::{self, bash};
use handoff_tests::codex::{self, Codex, FULL};
use handoff_tests::host::{Headless, Terminal, isolated};
use handoff_tests::plugin::{self, PINNED_HOST};
use handoff_tests::tmux::Tmux;
use handoff_tests::{World, assert_has, assert_lacks, wait_until};
use serde_json::json;

use super::real_codex::block;

const STATE: &str = "[AUTO-HANDOFF resume]";
const RULE: &str = "Never touch migrations/.";
const REQUEST: &str = "Add a CSV export for the orders page.";
const FINDING: &str = "The root cause is that `rows.Next` skips the last order when the cursor is closed early in orders/query.go.";
const LAST_REQUEST: &str = "Now make the export test pass.";
const CODEX_RULE: &str = "Always quote the currency column.";
const CODEX_FINDING: &str =
    "The header was off because `csv.Writer` writes CRLF when UseCRLF is set in export/options.go.";

#[track_caller]
fn assert_said_once(request: &str, wanted: &[&str]) {
    let text = api::conversation_in(request);
    for words in wanted {
        assert_eq!(text.matches(words).count(), 1, "{words:?} in:\n{text}");
    }
}

fn work_in_claude_until_the_limit(world: &mut World) {
    world.variables.insert("CLAUDE_CODE_OAUTH_TOKEN".to_owned(), "made-up-token".to_owned());
    let mut claude = Headless::start(world, &[]);
    let edit = json!({ "file_path": world.project.join("export.go"), "content": "package x\n" });
    claude.turn(
        &format!("{REQUEST} {RULE}"),
        [api::tool("Write", edit), bash("make test"), api::text(FINDING)],
    );
    claude.turn("Thanks. How long is the file?", [api::text("One line.")]);
    claude.turn(LAST_REQUEST, [api::usage_limit(chrono::Utc::now().timestamp() + 7_200)]);
    world.wait_for_transcript("usage_limit_reached");
    drop(claude);
    world.variables.remove("CLAUDE_CODE_OAUTH_TOKEN");
}

#[test]
fn work_goes_to_codex_and_comes_back_with_more_and_a_second_trip_doubles_nothing() {
    codex::program();
    isolated(|| {
        let world = World::new().with("GIT_COMMITTER_DATE", "2026-03-02T09:00:00Z");
        let mut world = world.in_git().with_host(PINNED_HOST);
        world.add_script("make", "echo 'FAIL: want 3 rows, got 2'; exit 1");
        world.write("migrations/001.sql", "old\n");
        world.handoff(&["setup", "codex"]).ok();
        work_in_claude_until_the_limit(&mut world);
        let handoff = plugin::staged().join("bin/handoff");
        let handoff = handoff.to_str().unwrap();
        let of_claude = [RULE, REQUEST, FINDING, LAST_REQUEST];

        let codex = Codex::start(&world, false);
        codex.script().replies.extend([
            codex::patch("*** Delete File: migrations/001.sql"),
            codex::patch("*** Add File: quote.go\n+package x").at(FULL),
            codex::text(CODEX_FINDING),
        ]);
        let terminal = codex.open_and_trust(&[handoff, "to", "codex"]);
        terminal.wait_for("UseCRLF");
        let requests = codex.script().requests.clone();
        let arrived = &block(&requests[0], STATE);
        assert_has(arrived, &[RULE, REQUEST, FINDING, LAST_REQUEST]);
        assert_said_once(&requests[0], &of_claude);
        assert_has(arrived, &["usage limit (it resets"]);
        assert_has(arrived, &["export.go", "make test", "want 3 rows, got 2", "On branch"]);
        assert_eq!(world.read("migrations/001.sql"), "old\n");
        assert_eq!(codex.script().compactions, 1);
        assert_lacks(&requests[2], &[STATE]);
        let restored = &block(&requests[2], "[AUTO-HANDOFF restore]");
        assert_said_once(restored, &of_claude);
        assert_has(restored, &["export.go", "quote.go", "want 3 rows, got 2"]);
        codex.turn(&terminal, CODEX_RULE, vec![], "Understood.");
        drop(terminal);

        let plugin = plugin::staged().to_str().unwrap();
        let flags = ["--plugin-dir", plugin, "--allowedTools", "Bash", "Write"];
        let claude =
            Terminal::through(&world, &[&[handoff, "to", "claude", "--"], &flags[..]].concat());
        wait_until("Claude is asked", || !claude.api.script().requests.is_empty());
        let request = claude.api.script().requests[0].text();
        let of_both = [&of_claude[..], &[CODEX_RULE, CODEX_FINDING]].concat();
        assert_has(&request, &of_both);
        assert_said_once(&request, &[RULE, REQUEST, FINDING, LAST_REQUEST, CODEX_FINDING]);
        assert_has(
            &block(&request, STATE),
            &["Codex session", "export.go", "quote.go", "make test"],
        );
        assert_lacks(&request, &["usage limit"]);
        claude.wait_for("● ok");
        let edit =
            json!({ "file_path": world.project.join("totals.go"), "content": "package x\n" });
        claude.send("Add the totals row.", [api::tool("Write", edit), api::text("It is added.")]);
        claude.wait_for("It is added.");
        world.wait_for_transcript("It is added.");
        drop(claude);

        let first = codex.script().requests.len();
        let _terminal = Tmux::start(&world, &[handoff, "to", "codex"]);
        wait_until("Codex is asked", || codex.script().requests.len() > first);
        let request = codex.script().requests[first].clone();
        assert_said_once(&request, &[&of_both[..], &["Add the totals row."]].concat());
        let filters = vec![
            (r"[0-9a-f]{8}-[0-9a-f-]{27}", "{session}"),
            (r"-[0-9a-f]{8}", "-{id}"),
            (r"Saved .*", "Saved {when}."),
            (r"at [0-9a-f]{7}", "at {commit}"),
            (r"which (was cut off|is still open|was closed)", "which {ended}"),
        ];
        insta::with_settings!({ filters => filters }, {
            insta::assert_snapshot!("second_trip", world.steady(&block(&request, STATE)));
        });
        assert_eq!(world.hook_errors(), "");
    });
}
