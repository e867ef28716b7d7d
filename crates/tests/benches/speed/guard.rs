//! Times the hook that runs before a tool call, in turn with `/bin/cat` on the same payload.

use handoff_tests::simulated::Simulated;
use handoff_tests::{World, long_session};
use serde_json::json;

use crate::hooks::padded;
use crate::measure::prepared_medians;
use crate::memory::fill_store;

const RUNS: usize = 500;
/// Each breach adds a line to the log that the next one reads.
const BREACHES: usize = 51;

pub fn run() {
    println!("| Call | Checkable rules | Median | `cat` | Ratio |\n|---|---|---|---|---|");
    for count in [0, 200] {
        let world = World::new().in_git();
        let claude = Simulated::new(&world);
        fill_store(&world);
        long_session::append(&claude, 4 << 20);
        let rule = |number: usize| match number % 3 {
            0 => format!("- Never edit legacy{number}/ by hand.\n"),
            1 => format!("- Never run make deploy{number}.\n"),
            _ => format!("- Never push to release/{number}.\n"),
        };
        claude.say(&format!("Here is the work.\n{}", (0..count).map(rule).collect::<String>()));
        claude.reply("Understood.");
        let listed = world.handoff(&["rules", "--json"]).json();
        assert!(
            listed.as_array().unwrap().iter().filter(|it| it["checks"] != json!([])).count()
                == count
        );
        let command =
            |command| json!({ "tool_name": "Bash", "tool_input": { "command": command } });
        let edit = json!({ "tool_name": "Edit", "tool_input": { "file_path": world.project.join("src/pay.rs") } });
        let calls = [
            (
                "A command",
                command("cd api && cargo test 2>&1 | tail -5 && git push origin fix"),
                RUNS,
            ),
            ("An edit", edit, RUNS),
            ("A breach", command("make deploy1"), BREACHES),
        ];
        for (name, call, runs) in calls.into_iter().take(if count == 0 { 2 } else { 3 }) {
            let payload = padded(claude.payload("PreToolUse", call));
            let (mut hook, mut cat) = (claude.hook("PreToolUse"), world.command("/bin/cat"));
            let (hook, cat) = prepared_medians(&|| {}, &mut hook, &mut cat, &payload, runs);
            let ratio = hook.as_secs_f64() / cat.as_secs_f64();
            println!("| {name} | {count} | {hook:.2?} | {cat:.2?} | {ratio:.2} |");
        }
        assert_eq!(world.hook_errors(), "", "a hook that fails is not being measured");
    }
}
