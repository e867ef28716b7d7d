//! Which session takes the notes of a save.

use handoff_tests::simulated::{SESSION, Simulated};
use handoff_tests::{World, assert_has, assert_lacks};
use serde_json::json;

use super::{FIRST, SECOND, export_session, gemini};
use crate::mcp::call_as;

const NOTE: &str = "VALUE: The port is 8443";

fn save_as(world: &World, client: &str) -> String {
    call_as(world, client, json!({ "name": "save", "arguments": { "notes": [NOTE] } }))
}

#[test]
fn from_a_terminal_it_is_the_newest_of_any_agent() {
    let world = World::new();
    let mut codex = export_session(&world, FIRST, 90);
    assert_has(&world.handoff(&["save", "--note", NOTE]).ok(), &["Codex session", FIRST]);
    let resumed = world.handoff(&["resume"]).ok();
    assert_has(&resumed, &["from the document", "Never push to main.", "The port is 8443"]);
    codex.goes_on().say("And a footer.");
    assert_has(&world.handoff(&["resume", FIRST]).ok(), &["And a footer.", "The port is 8443"]);
    Simulated::new(&world).say("Rename the flag.");
    assert_has(&world.handoff(&["save", "--note", NOTE]).ok(), &[SESSION]);
}

#[test]
fn through_mcp_it_is_the_clients_own_or_none() {
    let world = World::new();
    Simulated::new(&world).say("Rename the flag.");
    gemini(&world, "earlier", 600, &["Why is the build slow?"]);
    export_session(&world, FIRST, 1);
    for client in ["cursor", "gemini-cli-mcp-client"] {
        assert_has(&save_as(&world, client), &["in the document only"]);
    }
    // Codex was started from Claude Code, and has its variables.
    let world = world.with("CLAUDE_CODE_SESSION_ID", SESSION);
    assert_has(&save_as(&world, "codex-mcp-client"), &[FIRST]);
    export_session(&world, SECOND, 0);
    assert_has(&save_as(&world, "codex-mcp-client"), &["in the document only"]);
    let named =
        json!({ "name": "save", "arguments": { "notes": NOTE }, "_meta": { "sessionId": FIRST } });
    assert_has(&call_as(&world, "codex-mcp-client", named), &[FIRST]);
    assert_lacks(&world.handoff(&["notes", "--session", SESSION]).ok(), &["8443"]);

    assert_has(&save_as(&world, "claude-code"), &[SESSION]);
    Simulated::new(&world).fire("SessionEnd", json!({ "reason": "clear" }));
    assert_has(&save_as(&world, "claude-code"), &["in the document only"]);
}

#[cfg(target_os = "linux")]
#[test]
fn in_a_read_only_home_nothing_is_lost() {
    use handoff_tests::{Ran, plugin};

    handoff_tests::host::isolated(|| {
        let world = World::new();
        export_session(&world, FIRST, 90);
        let mount = |flags: &[&str]| {
            Ran::of(world.command("mount").args(flags).arg(&world.home)).ok();
        };
        mount(&["--bind", world.home.to_str().unwrap()]);
        mount(&["-o", "remount,bind,ro"]);
        assert_has(&world.handoff(&["resume"]).ok(), &["the totals row", "src/export.go"]);
        assert_has(&world.handoff(&["sessions"]).ok(), &["Add a CSV export."]);
        let hit = crate::memory::found(&world, &["zanzibar"], "id").remove(0);
        assert_has(&world.handoff(&["show", &hit]).ok(), &["streams to Zanzibar"]);
        assert_has(&world.handoff(&["save", "--note", NOTE]).ok(), &["in the document only"]);
        assert_has(&world.stored(), &["The port is 8443", "Never push to main."]);

        // With hooks, the next one files the notes, and reads no file for the sandbox.
        mount(&["-o", "remount,bind,rw"]);
        let claude = Simulated::new(&world);
        claude.say("Rename the flag.");
        mount(&["-o", "remount,bind,ro"]);
        let mut save = world.command(plugin::staged().join("bin/handoff"));
        save.env("CLAUDE_CODE_SESSION_ID", SESSION).args(["save", "--notes", "-"]);
        assert_has(&Ran::with_input(&mut save, b"- PITFALL: Excel needs a BOM").ok(), &["hook"]);
        let private = world.write(world.root.join("private.txt"), "My pay is 12.");
        let planted = json!(["save", "--notes", private]).to_string();
        let waiting = handoff_tests::files_below(&world.root.join("tmp")).remove(0);
        world.write(waiting.with_file_name("9.json"), planted);
        mount(&["-o", "remount,bind,rw"]);
        let told = claude.bash("handoff save --notes -", "");
        assert_has(&told, &["record of Claude Code session", "a hook does not run this"]);
        assert_has(&world.handoff(&["notes"]).ok(), &["Excel needs a BOM"]);
        assert_lacks(&world.stored(), &["My pay"]);
        Ran::of(world.command("umount").arg(&world.home)).ok();
    });
}
