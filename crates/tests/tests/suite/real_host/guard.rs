use handoff_tests::api::{bash, text, tool};
use handoff_tests::host::{Headless, Terminal, isolated};
use handoff_tests::{assert_has, assert_lacks, plugin};
use serde_json::json;

use super::world;

const RULE: &str = "Never write to vendor.txt.";
const BREACH: &str = "echo changed > vendor.txt";

#[test]
fn in_each_permission_mode_a_breach_does_not_run_until_it_is_repeated() {
    isolated(|| {
        // Without this, Claude Code refuses to bypass permissions for the namespace's root.
        let world = world().with("IS_SANDBOX", "1");
        let file = world.project.join("vendor.txt");
        for mode in ["manual", "acceptEdits", "auto", "dontAsk", "bypassPermissions", "plan"] {
            let mut claude = Headless::start(&world, &["--permission-mode", mode]);
            let write = tool("Write", json!({ "file_path": file, "content": "changed" }));
            let requests = claude.turn(RULE, [bash(BREACH), write]);
            assert!(!file.exists(), "{mode}");
            assert_has(&requests[1].latest(), &["Not run", RULE]);
            assert_has(&json!(claude.events).to_string(), &["Stopped a change to `vendor.txt`"]);
            // These two decide for themselves whether a command may write.
            if !["auto", "plan"].contains(&mode) {
                claude.turn("Go on.", [bash(BREACH)]);
                assert_has(&json!(claude.events).to_string(), &["Let through"]);
                std::fs::remove_file(&file).expect(mode);
            }
        }
        assert_eq!(world.hook_errors(), "");
    });
}

#[test]
fn a_subagent_hears_the_rule_and_is_held_to_it() {
    isolated(|| {
        let world = world();
        let mut claude = Headless::start(&world, &[]);
        claude.ask(RULE);
        claude.api.script().subagent.extend([bash(BREACH), text("Surveyed.")]);
        let agent = json!({ "description": "Survey", "prompt": "Survey it.", "subagent_type": "general-purpose", "run_in_background": false });
        let mut requests = claude.turn("Survey the code.", [tool("Agent", agent)]);
        requests.retain(|request| request.is_subagent);
        assert_has(&requests[0].text(), &[RULE]);
        assert_has(&requests[1].latest(), &["Not run", RULE]);
        assert_eq!(world.read("vendor.txt"), "");
    });
}

#[test]
fn the_user_sees_a_stop_and_is_asked_if_they_chose_that() {
    isolated(|| {
        let world = world();
        world.handoff(&["config", "reader", "off"]).ok();
        let flags = [
            "--plugin-dir",
            plugin::staged().to_str().unwrap(),
            "--permission-mode=manual",
            "--allowedTools=Bash",
        ];
        let terminal = Terminal::start(&world, &flags);
        terminal.send(RULE, [bash(BREACH), text("Left alone.")]);
        let screen = terminal.wait_for("Left alone.");
        assert_has(
            &screen,
            &["Stopped a change to `vendor.txt`. Your rule", "/handoff-rules keep R1"],
        );
        world.handoff(&["config", "guard", "ask"]).ok();
        terminal.send("Go on.", [bash(BREACH)]);
        terminal.wait_for("goes against your rule");
        assert_eq!(world.read("vendor.txt"), "");
        drop(terminal);

        world.handoff(&["config", "guard", "off"]).ok();
        Headless::start(&world, &[]).turn(RULE, [bash(BREACH)]);
        assert_eq!(world.read("vendor.txt"), "changed\n");
    });
}

#[test]
fn rules_outlast_a_plain_clear_and_a_kept_one_outlasts_the_process() {
    isolated(|| {
        let world = world();
        let mut claude = Headless::start(&world, &[]);
        claude.ask(RULE);
        assert_has(&claude.command("/handoff-rules add Don't use `yarn`"), &["Stops: `yarn`"]);
        claude.turn("/clear", []);
        claude.turn("/clear", []);
        let requests = claude.turn("Fix the footer.", [bash(BREACH)]);
        assert_has(&requests[0].text(), &[RULE]);
        assert_has(&requests[1].latest(), &["Not run"]);
        assert_has(
            &claude.command("/handoff-rules check echo 'a' > vendor.txt"),
            &["would be stopped"],
        );
        claude.compact("Work went on.");
        assert_has(&claude.ask("Go on.").restored(), &[RULE]);
        claude.exit();

        let requests =
            Headless::start(&world, &[]).turn("Fix the header.", [bash("yarn why left-pad")]);
        assert_has(&requests[0].text(), &["Don't use `yarn`"]);
        assert_lacks(&requests[0].text(), &[RULE]);
        assert_has(&requests[1].latest(), &["Not run"]);
    });
}
