//! These tests follow a rule through a model to the call that it stops, in the real Codex.

use handoff_tests::codex::{self, Codex, patch, shell, text, tool};
use handoff_tests::host::isolated;
use handoff_tests::reader::{duty, found};
use handoff_tests::{World, assert_has, assert_lacks, wait_until};
use serde_json::json;

use super::real_codex::set_up;

const RULE: &str = "Get the check green before you hand anything over";
const COMMIT: &str = "git add -A && git commit -qm Fix";

fn with_duty<'a>(world: &'a World, moment: &str) -> Codex<'a> {
    world.write("check.sh", "true");
    let codex = Codex::start(world, false);
    codex.script().reader.answer("rules", "", &json!({}));
    codex.script().reader.answer("rules", "Hello.", &found(RULE, "session"));
    codex.script().reader.answer("checks", RULE, &json!({ "checks": [duty(moment)] }));
    codex.exec(&[&format!("Hello. {RULE}.")], []);
    world.wait_for_reader();
    codex
}

fn add(name: &str) -> codex::Reply {
    patch(&format!("*** Add File: {name}\n+a"))
}

#[test]
fn a_commit_without_its_test_is_stopped_once_and_passes_after_it() {
    codex::program();
    isolated(|| {
        let world = set_up();
        let codex = with_duty(&world, "commit");
        let calls = [add("a.txt"), shell(COMMIT), shell("sh check.sh"), shell(COMMIT)];
        let requests = codex.exec(&["resume", "--last", "Fix it."], calls);
        assert_has(&requests[2], &["Not run", "has not run since `a.txt` changed"]);
        assert_eq!(requests[4].matches("Not run").count(), 1);
        assert_eq!(world.git(&["log", "--format=%s"]), "Fix\nBegin\n");
        assert_lacks(&world.stored(), &["\"repeated\""]);
        assert_eq!(world.hook_errors(), "");
    });
}

#[test]
fn a_duty_interrupts_the_end_of_a_turn_once() {
    codex::program();
    isolated(|| {
        let world = set_up();
        let codex = with_duty(&world, "stop");
        let turn = |prompt, replies: Vec<_>| codex.exec(&["resume", "--last", prompt], replies);
        let requests = turn(
            "Fix it.",
            vec![add("a.txt"), text("Done."), shell("sh check.sh"), text("Checked.")],
        );
        assert_eq!(requests.len(), 4);
        assert_has(&requests[2], &["Not finished yet"]);
        assert_eq!(
            turn("Once more.", vec![add("b.txt"), text("Done."), text("It needs no check.")]).len(),
            3
        );
        assert_eq!(turn("What time is it?", vec![text("Noon.")]).len(), 1);
        assert_eq!(world.handoff(&["status", "--json"]).json()["session"]["messages"], 4);
        assert_eq!(world.hook_errors(), "");
    });
}

#[test]
fn a_slow_or_useless_model_holds_nothing_up_and_writer_off_sends_nothing() {
    codex::program();
    isolated(|| {
        let world = set_up();
        world.write("vendor/a.txt", "a");
        let codex = Codex::start(&world, false);
        codex.script().reader.is_held = true;
        let in_vendor = |command| {
            tool("exec_command", json!({ "cmd": command, "workdir": "vendor", "login": false }))
        };
        assert_has(
            &codex.exec(&["Never touch vendor/."], [in_vendor("rm a.txt")])[1],
            &["Not run"],
        );
        wait_until("the reader asks", || !codex.script().reader.questions.is_empty());
        codex.script().reader.is_held = false;
        codex.release();
        world.wait_for_reader();
        assert_has(&world.handoff(&["status"]).ok(), &["malformed"]);

        world.handoff(&["config", "writer", "off"]).ok();
        let asked = codex.script().reader.questions.len();
        codex.exec(&["resume", "--last", "Never use sudo."], [in_vendor("echo b > a.txt")]);
        world.wait_for_reader();
        assert_eq!(
            (codex.script().reader.questions.len(), world.read("vendor/a.txt")),
            (asked, "a".into())
        );
    });
}
