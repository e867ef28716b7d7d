//! Times whole hook processes as `hooks.json` runs them, in turn with `/bin/cat` on the same payload.

use handoff_tests::World;
use handoff_tests::simulated::Simulated;
use serde_json::{Value, json};

use crate::measure::{medians, peak_megabytes};
use crate::memory::fill_store;

const RUNS: usize = 500;
const PAYLOAD_BYTES: usize = 2_048;

pub fn run() {
    println!("| Hook | Transcript | Median | `cat` | Ratio | Peak memory |\n|---|---|---|---|---|---|");
    for megabytes in [4, 400] {
        let world = World::new().in_git();
        let claude = Simulated::new(&world);
        claude.say("Never push to main.");
        fill_store(&world);
        fill_transcript(&claude, megabytes << 20);
        for (event, fields) in events() {
            let payload = padded(claude.payload(event, fields));
            let (hook, cat) = medians(&mut claude.hook(event), &mut world.command("/bin/cat"), &payload, RUNS);
            let (ratio, memory) =
                (hook.as_secs_f64() / cat.as_secs_f64(), peak_megabytes(&claude.hook(event), &payload));
            println!("| {event} | {megabytes} MB | {hook:.2?} | {cat:.2?} | {ratio:.2} | {memory:.1} MB |");
        }
        assert_eq!(world.hook_errors(), "", "a hook that fails is not being measured");
    }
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
        ("UserPromptSubmit", json!({ "prompt": "The totals on the second page differ from the export. ".repeat(8) })),
        ("StatusLine", json!({ "model": { "id": "claude-opus-5-6" }, "context_window": window })),
    ]
}

fn padded(mut payload: Value) -> Vec<u8> {
    payload["unused"] = "x".repeat(PAYLOAD_BYTES.saturating_sub(payload.to_string().len())).into();
    payload.to_string().into_bytes()
}

fn fill_transcript(claude: &Simulated<'_>, bytes: usize) {
    let call =
        claude.append_assistant(json!({ "type": "text", "text": "Reading on." }), json!({ "input_tokens": 90_000 }));
    let result =
        claude.append_user(json!([{ "type": "tool_result", "tool_use_id": "t", "content": "a line\n".repeat(600) }]));
    let block = format!("{call}\n{result}\n").repeat(100);
    (0..bytes / block.len()).for_each(|_| claude.append_raw(&block));
}
