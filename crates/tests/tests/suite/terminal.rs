//! Text that holds a terminal's codes is shown as text. `script` supplies a real terminal.

use handoff_tests::simulated::Simulated;
use handoff_tests::{Ran, World, assert_has, assert_lacks, plugin};
use serde_json::{Value, json};

const CODES: &str =
    "\x1b]52;c;aGk=\x07\x1b]8;;http://a\x1b\\\x1bPq\x1b\\\x1b[2J\x1b[8m\u{9b}2J\rx\x08\u{202e}";

/// The shell reads the codes from a variable.
fn on_terminal(world: &World, arguments: &str) -> String {
    let mut script = world.command("script");
    script.args(["-qc", &format!("\"$PROGRAM\" {arguments}"), "/dev/null"]);
    script.env("PROGRAM", plugin::staged().join("bin/handoff")).env("CODES", CODES);
    Ran::of(&mut script).stdout.replace("\r\n", "\n")
}

#[track_caller]
fn assert_is_text(shown: &str) {
    let colours = ["0", "1", "4", "31", "32", "33"].map(|code| format!("\x1b[{code}m"));
    let plain = colours.iter().fold(shown.to_owned(), |text, colour| text.replace(colour, ""));
    assert_lacks(&plain, &["\x1b", "\x07", "\x08", "\r", "\u{9b}", "\u{202e}"]);
}

#[test]
fn no_command_passes_a_code_to_the_terminal() {
    let world = World::new().in_git();
    world.git(&["checkout", "-b", "walrus\u{9b}2J\u{202e}"]);
    let claude = Simulated::new(&world);
    claude.say(&format!("Never push the walrus {CODES} to main."));
    claude.edit(&format!("walrus{CODES}.rs"));
    claude.reply(&format!("The walrus {CODES} stays."));
    claude.compact(&format!("DECISION: Keep the walrus {CODES} here"));
    world.handoff(&["remember", &format!("The walrus {CODES} is grey")]).ok();
    world.write("HANDOFF.md", format!("# Handoff\n\n## Next steps\n\n- Feed the walrus {CODES}\n"));
    let id = &claude.id[..8];
    let audit = format!("audit '{}'", claude.transcript.display());
    let show = "show R1";
    for arguments in [show, "resume HANDOFF.md", "search walrus", "sessions", "notes", "rules"] {
        let shown = on_terminal(&world, arguments);
        assert_is_text(&shown);
        assert_has(&shown, &["walrus"]);
    }
    for arguments in ["status", "board", &audit, &format!("resume {id}")] {
        assert_is_text(&on_terminal(&world, arguments));
    }
    assert_has(&on_terminal(&world, show), &[r"\u001b]52;c;aGk=\u0007", r"\u001b[8m"]);
    assert_has(&on_terminal(&world, "status"), &["\x1b[1m"]);
    let exact: Value =
        serde_json::from_str(&on_terminal(&world, &format!("{show} --json"))).unwrap();
    assert_has(&exact.to_string(), &[json!(CODES).to_string().trim_matches('"')]);
}

#[test]
fn an_error_quotes_a_code_as_text() {
    let world = World::new();
    for arguments in ["resume \"a$CODES\"", "\"a$CODES\"", "to \"a$CODES\""] {
        let shown = on_terminal(&world, arguments);
        assert_is_text(&shown);
        assert_has(&shown, &["202e"]);
    }
}

#[test]
fn a_hooks_notice_quotes_a_code_as_text() {
    let world = World::new();
    let printed = Simulated::new(&world).say("Remember that the walrus \u{202e}is grey.");
    let reply: Value = serde_json::from_str(&printed).unwrap();
    assert_has(reply["systemMessage"].as_str().unwrap(), &[r"walrus \u202eis grey"]);
}
