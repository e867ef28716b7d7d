//! Times the hook that runs before a tool call, in turn with `/bin/cat` on the same payload.

use std::time::Duration;

use handoff_tests::simulated::Simulated;
use handoff_tests::{World, long_session, plugin};
use serde_json::{Value, json};

use crate::hooks::padded;
use crate::measure::prepared_medians;
use crate::memory::fill_store;

const RUNS: usize = 500;
/// Each breach adds a line to the log that the next one reads.
const BREACHES: usize = 51;

/// Returns one of five kinds of check. Two of them are duties, and none is like another.
fn check(number: usize) -> Value {
    let edit = |path: &str, text: &str| json!({ "edit": path, "text": text });
    let run = |command: &str| json!({ "run": command });
    let source = format!("part{number}/a.rs");
    let mut check = match number % 5 {
        0 => {
            let deploy = format!("make deploy{number}");
            json!({ "on": "run", "cmd": format!(r"^{deploy}\b"), "stops": [run(&deploy)] })
        }
        1 => {
            json!({ "on": ["edit", "delete"], "path": format!("part{number}/"), "stops": [edit(&source, "")] })
        }
        2 => {
            let text = format!(r"\bold_call{number}\s*\(");
            json!({ "on": "edit", "path": "*.rs", "text": text, "stops": [edit("a.rs", &format!("old_call{number}()"))] })
        }
        3 => json!({
            "on": "commit", "changed": "*.rs", "ran": format!("^(cargo test|make test{number})"), "pass": true,
            "stops": [edit("a.rs", ""), run("git commit -am a")],
        }),
        _ => json!({
            "on": "run", "command": "git push", "changed": format!("part{number}/"), "also": "docs/",
            "stops": [edit(&source, ""), run("git push")],
        }),
    };
    check["says"] = format!("check {number}").into();
    check["passes"] = json!([run("ls")]);
    check
}

/// Imports a file with so many checks, as a model would have read it.
fn import(world: &World, count: usize) {
    let words = |number| format!("Keep to convention number {number} here.");
    world.write("CLAUDE.md", Vec::from_iter((0..count / 2).map(words)).join("\n"));
    let rule = |number| json!({ "quote": words(number), "checks": [check(2 * number), check(2 * number + 1)] });
    world.model_answers(
        "import",
        "",
        &json!({ "rules": Vec::from_iter((0..count / 2).map(rule)) }),
    );
    let kept = world.handoff(&["rules", "import", "--all", "--json"]).json();
    let checks =
        kept.as_array().unwrap().iter().map(|rule| rule["checks"].as_array().unwrap().len());
    assert_eq!(checks.sum::<usize>(), count);
    world.handoff(&["config", "reader", "off"]).ok();
}

fn print_row(name: &str, count: usize, (own, cat): (Duration, Duration)) {
    let ratio = own.as_secs_f64() / cat.as_secs_f64();
    println!("| {name} | {count} | {own:.2?} | {cat:.2?} | {ratio:.2} |");
}

pub fn run() {
    println!("| Call | Checks | Median | `cat` | Ratio |\n|---|---|---|---|---|");
    for count in [0, 200] {
        let world = World::new().in_git().with_model();
        import(&world, count);
        let claude = Simulated::new(&world);
        fill_store(&world);
        long_session::append(&claude, 4 << 20);
        claude.say("Here is the work.");
        claude.reply("Understood.");
        claude.bash("git push", "");
        for number in 0..20 {
            claude.edit(&format!("src/file{number}.rs"));
            claude.bash("cd api && cargo test 2>&1 | tail -5", "test result: ok");
        }
        world.wait_for_reader();
        let command =
            |command| json!({ "tool_name": "Bash", "tool_input": { "command": command } });
        let code = "    let total = items.iter().map(price).sum::<u64>();\n".repeat(20);
        let edit = json!({ "file_path": world.project.join("src/file1.rs"), "old_string": "after", "new_string": code });
        let calls = [
            ("A command", command("cd api && cargo test 2>&1 | tail -5"), RUNS),
            ("An edit", json!({ "tool_name": "Edit", "tool_input": edit }), RUNS),
            ("A commit whose duties are done", command("git add -A && git commit -m Fix"), RUNS),
            ("A push for which none is due", command("git push origin fix"), RUNS),
            ("A breach", command("make deploy5"), BREACHES),
        ];
        for (name, call, runs) in calls.into_iter().take(if count == 0 { 2 } else { 5 }) {
            let payload = padded(claude.payload("PreToolUse", call));
            let (mut hook, mut cat) = (claude.hook("PreToolUse"), world.command("/bin/cat"));
            print_row(name, count, prepared_medians(&|| {}, &mut hook, &mut cat, &payload, runs));
        }
        world.handoff(&["config", "reader", "on"]).ok();
        let payload = padded(claude.payload("UserPromptSubmit", json!({ "prompt": "Go on." })));
        let (mut hook, mut cat) = (claude.hook("UserPromptSubmit"), world.command("/bin/cat"));
        let settle = || world.wait_for_reader();
        let times = prepared_medians(&settle, &mut hook, &mut cat, &payload, BREACHES);
        print_row("A prompt, which starts the reader", count, times);
        let mut audit = world.command(plugin::staged().join("bin/handoff"));
        audit.args(["rules", "audit"]);
        print_row(
            "`rules audit`, of that session",
            count,
            prepared_medians(&settle, &mut audit, &mut cat, b"", 11),
        );
        assert_eq!(world.hook_errors(), "", "a hook that fails is not being measured");
    }
}
