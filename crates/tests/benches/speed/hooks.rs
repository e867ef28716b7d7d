//! Times whole hook processes as `hooks.json` runs them, in turn with `/bin/cat` on the same payload.

use std::time::{Duration, Instant};

use handoff_tests::simulated::Simulated;
use handoff_tests::{World, long_session};
use serde_json::{Value, json};

use crate::measure::{peak_megabytes, prepared_medians};
use crate::memory::fill_store;

const RUNS: usize = 500;
const COMPACTIONS: usize = 51;
const PAYLOAD_BYTES: usize = 2_048;

pub fn run() {
    let mut first_readings = Vec::new();
    println!(
        "| Hook | Transcript | Median | `cat` | Ratio | Peak memory |\n|---|---|---|---|---|---|"
    );
    for megabytes in [4, 400] {
        let world = World::new().in_git();
        let claude = Simulated::new(&world);
        world.handoff(&["config", "carry", "18k"]).ok();
        claude.say("Never push to main.");
        fill_store(&world);
        let (calls, compactions) = long_session::append(&claude, megabytes << 20);
        // Otherwise the system would be writing it out while the hooks are timed.
        std::fs::File::open(&claude.transcript).unwrap().sync_all().unwrap();
        let (time, memory) = first_reading(&world, &claude);
        let speed = megabytes as f64 * 1.048_576 / time.as_secs_f64();
        first_readings.push(format!(
            "| {megabytes} MB | {calls} | {compactions} | {time:.2?} | {speed:.0} MB/s | {memory:.0} MB |"
        ));
        let row = |name: &str, event: &str, fields: Value, runs: usize, before: &dyn Fn()| {
            let payload = padded(claude.payload(event, fields));
            let (hook, cat) = prepared_medians(
                before,
                &mut claude.hook(event),
                &mut world.command("/bin/cat"),
                &payload,
                runs,
            );
            before();
            let (ratio, memory) = (
                hook.as_secs_f64() / cat.as_secs_f64(),
                peak_megabytes(&claude.hook(event), &payload),
            );
            println!(
                "| {name} | {megabytes} MB | {hook:.2?} | {cat:.2?} | {ratio:.2} | {memory:.1} MB |"
            );
        };
        row("PreCompact", "PreCompact", json!({ "trigger": "manual" }), COMPACTIONS, &|| {
            _ = claude.bash("make", "ok")
        });
        let compact = || _ = claude.fire("PreCompact", json!({ "trigger": "manual" }));
        let summary =
            "The ledger was split into modules, and its totals were checked.\n".repeat(200);
        let written =
            json!({ "agent_id": "a1", "agent_type": "", "last_assistant_message": summary });
        row("The summary", "SubagentStop", written, COMPACTIONS, &compact);
        let start = || json!({ "source": "compact" });
        for (name, given) in [("the digest", 0), ("a part", 1), ("nothing left", 10)] {
            row(&format!("Restore: {name}"), "SessionStart", start(), COMPACTIONS, &|| {
                compact();
                (0..given).for_each(|_| _ = claude.fire("SessionStart", start()));
            });
        }
        events().into_iter().for_each(|(event, fields)| row(event, event, fields, RUNS, &|| {}));
        assert_eq!(world.hook_errors(), "", "a hook that fails is not being measured");
    }
    println!(
        "\n| Transcript | Tool calls | Compactions | First reading | Speed | Peak memory |\n|---|---|---|---|---|---|"
    );
    println!("{}", first_readings.join("\n"));
    many_messages();
    pasted_rules();
}

fn pasted_rules() {
    println!("\n| Rules in each of two messages | First reading |\n|---|---|");
    for rules in [200, 2_000] {
        let world = World::new().in_git();
        let claude = Simulated::new(&world);
        for verb in ["edit", "delete"] {
            let rule = |number| format!("- Never {verb} legacy{number}.sql by hand.\n");
            claude.append_user((0..rules).map(rule).collect::<String>());
        }
        println!("| {rules} | {:.2?} |", first_reading(&world, &claude).0);
        assert_eq!(world.hook_errors(), "", "a hook that fails is not being measured");
    }
}

/// Sessions of nothing but talk, which were never compacted.
fn many_messages() {
    println!("\n| Messages | First reading | PreCompact | `cat` | Ratio |\n|---|---|---|---|---|");
    for messages in [5_000, 50_000] {
        let world = World::new().in_git();
        let claude = Simulated::new(&world);
        world.handoff(&["config", "carry", "18k"]).ok();
        claude.say("Never push to main.");
        long_session::append_talk(&claude, messages);
        let (first, _) = first_reading(&world, &claude);
        let payload = padded(claude.payload("PreCompact", json!({ "trigger": "manual" })));
        let (hook, cat) = prepared_medians(
            &|| _ = claude.bash("make", "ok"),
            &mut claude.hook("PreCompact"),
            &mut world.command("/bin/cat"),
            &payload,
            COMPACTIONS,
        );
        let ratio = hook.as_secs_f64() / cat.as_secs_f64();
        println!("| {messages} | {first:.2?} | {hook:.2?} | {cat:.2?} | {ratio:.2} |");
        assert_eq!(world.hook_errors(), "", "a hook that fails is not being measured");
    }
}

/// A whole PreCompact that knows nothing of the session. The median of three.
fn first_reading(world: &World, claude: &Simulated<'_>) -> (Duration, f64) {
    let payload = claude.payload("PreCompact", json!({ "trigger": "manual" })).to_string();
    let mut runs = [(); 3].map(|()| {
        world.handoff(&["purge", "--project"]).ok();
        world.handoff(&["tidy"]).ok();
        // This file would keep what was purged from being read again.
        _ = std::fs::remove_file(world.data().join("purged-1.txt"));
        let start = Instant::now();
        let memory = peak_megabytes(&claude.hook("PreCompact"), payload.as_bytes());
        (start.elapsed(), memory)
    });
    assert!(claude.layer(1).contains("Never "), "the transcript was not read from its start");
    runs.sort_by_key(|(time, _)| *time);
    runs[1]
}

fn events() -> [(&'static str, Value); 4] {
    let window = json!({ "context_window_size": 1_000_000 });
    let output = "test queue::retries_after_a_timeout ... ok\n".repeat(32);
    let call = json!({
        "model": "claude-opus-5-6", "context_window": window, "tool_name": "Bash", "tool_use_id": "toolu_1",
        "tool_input": { "command": "cargo test --workspace" }, "tool_response": { "stdout": output, "stderr": "" },
    });
    [
        ("PostToolUse", call),
        (
            "PostToolUseFailure",
            json!({ "tool_name": "Bash", "tool_input": { "command": "make" }, "error": "Exit code 2\nlink.c:9: error: undefined symbol pay_now" }),
        ),
        (
            "UserPromptSubmit",
            json!({ "prompt": "The totals on the second page differ from the export. ".repeat(8) }),
        ),
        ("StatusLine", json!({ "model": { "id": "claude-opus-5-6" }, "context_window": window })),
    ]
}

pub fn padded(mut payload: Value) -> Vec<u8> {
    payload["unused"] = "x".repeat(PAYLOAD_BYTES.saturating_sub(payload.to_string().len())).into();
    payload.to_string().into_bytes()
}
