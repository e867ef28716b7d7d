//! Codex's hooks, and a session's start beside a large history of Codex's.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use handoff_tests::simulated::{Simulated, merged};
use handoff_tests::{Ran, World};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::hooks::padded;
use crate::measure::{medians, peak_megabytes, prepared_medians};
use crate::memory::fill_store;

const RUNS: usize = 500;
const COMPACTIONS: usize = 51;
const CALLS_IN_A_TURN: u64 = 25;
const TURNS_IN_A_CONTEXT: u64 = 25;

struct Rollout {
    file: BufWriter<File>,
    lines: u64,
    bytes: usize,
}

pub fn run() {
    println!(
        "| Hook | Session file | Median | `cat` | Ratio | Peak memory |\n|---|---|---|---|---|---|"
    );
    for megabytes in [4, 400] {
        hooks(megabytes);
    }
    println!("\n| What | Codex sessions | Median | `cat` | Ratio |\n|---|---|---|---|---|");
    for sessions in [0, 5_000] {
        beside_history(sessions);
    }
}

fn hooks(megabytes: usize) {
    let world = World::new().in_git();
    world.handoff(&["setup", "codex"]).ok();
    world.handoff(&["config", "carry", "18k"]).ok();
    fill_store(&world);
    let (id, path) = (Uuid::new_v4(), world.root.join("rollout.jsonl"));
    Rollout::begin(&path, id, &world.project).fill(megabytes << 20);
    File::open(&path).unwrap().sync_all().unwrap();
    let hook = |argument: &str| {
        let mut hook = world.command(world.data().join("bin/handoff-hook"));
        hook.arg(argument);
        hook
    };
    let payload = |event: &str, fields: Value| {
        let common = json!({
            "session_id": id.to_string(), "transcript_path": path, "cwd": world.project, "hook_event_name": event,
        });
        padded(merged(common, fields))
    };
    let compacted = payload("PostCompact", json!({}));
    let compact = || _ = Ran::with_input(&mut hook("codex"), &compacted).ok();
    (0..3).for_each(|_| compact());
    let row = |name: &str, argument: &str, payload: &[u8], runs: usize, before: &dyn Fn()| {
        let mut cat = world.command("/bin/cat");
        let (time, cat) = prepared_medians(before, &mut hook(argument), &mut cat, payload, runs);
        let ratio = time.div_duration_f64(cat);
        let memory = peak_megabytes(&hook(argument), payload);
        println!(
            "| {name} | {megabytes} MB | {time:.2?} | {cat:.2?} | {ratio:.2} | {memory:.1} MB |"
        );
    };
    row("PostCompact", "codex", &compacted, COMPACTIONS, &|| {});
    let start = payload("SessionStart", json!({ "source": "compact" }));
    row("Restore: the digest", "codex", &start, COMPACTIONS, &compact);
    row("Restore: all of it", "codex-conversation", &start, COMPACTIONS, &compact);
    let call = json!({
        "tool_name": "Bash", "tool_use_id": "exec-last", "tool_input": { "command": "cargo test" },
    });
    let prompt =
        json!({ "prompt": "The totals on the second page differ from the export. ".repeat(8) });
    for (event, fields) in
        [("PreToolUse", &call), ("PostToolUse", &call), ("UserPromptSubmit", &prompt)]
    {
        row(event, "codex", &payload(event, fields.clone()), RUNS, &|| {});
    }
    assert_eq!(world.hook_errors(), "", "a hook that fails is not being measured");
}

/// One session in a hundred is of this project.
fn beside_history(sessions: usize) {
    let world = World::new().in_git();
    for number in 0..sessions {
        let (id, day) = (Uuid::new_v4(), number % 28 + 1);
        let name = format!(".codex/sessions/2026/03/{day:02}/rollout-2026-03-{day:02}-{id}.jsonl");
        let project = if number % 100 == 0 { &world.project } else { Path::new("/another") };
        Rollout::begin(&world.write(world.home.join(name), ""), id, project).fill(100 << 10);
    }
    let claude = Simulated::new(&world);
    claude.say("Never push to main.");
    claude.reply("I will not.");
    let start = padded(claude.payload("SessionStart", json!({ "source": "startup" })));
    let command = |words: &[&str]| {
        let mut command = world.command(handoff_tests::plugin::staged().join("bin/handoff"));
        command.args(words);
        command
    };
    for (name, mut command, runs) in [
        ("A session's start", claude.hook("SessionStart"), RUNS),
        ("`sessions`", command(&["sessions"]), 21),
        ("`search ledger`", command(&["search", "ledger"]), 21),
        ("`to claude --print`", command(&["to", "claude", "--print"]), 21),
    ] {
        let (time, cat) = medians(&mut command, &mut world.command("/bin/cat"), &start, runs);
        println!(
            "| {name} | {sessions} | {time:.2?} | {cat:.2?} | {:.1} |",
            time.div_duration_f64(cat)
        );
    }
}

impl Rollout {
    fn begin(path: &Path, id: Uuid, project: &Path) -> Self {
        let mut rollout =
            Self { file: BufWriter::new(File::create(path).unwrap()), lines: 0, bytes: 0 };
        let instructions = "You are a coding agent. ".repeat(800);
        rollout.add(
            "session_meta",
            json!({ "id": id.to_string(), "cwd": project, "base_instructions": instructions }),
        );
        rollout.item(json!({ "type": "UserMessage", "content": "Never push to main." }));
        rollout
    }

    /// A call for every 4 KB. It ends as a file does when PostToolUse is called just after a compaction.
    fn fill(mut self, bytes: usize) {
        for turn in 1.. {
            self.item(
                json!({ "type": "UserMessage", "content": format!("Split ledger module {turn}.") }),
            );
            (0..CALLS_IN_A_TURN).for_each(|call| self.command(&format!("exec-{turn}-{call}")));
            let changes = json!({ format!("src/ledger{}.rs", turn % 200): { "type": "add", "content": "fn a() {}" } });
            self.item(
                json!({ "type": "FileChange", "id": format!("patch-{turn}"), "changes": changes }),
            );
            let reply =
                format!("Ledger module {turn} is split, and its totals match the export again.");
            self.item(json!({ "type": "AgentMessage", "content": reply }));
            if turn % TURNS_IN_A_CONTEXT == 0 || self.bytes >= bytes {
                self.add("compacted", json!({ "message": "", "replacement_history": [] }));
            }
            if self.bytes >= bytes {
                return self.command("exec-last");
            }
        }
    }

    fn command(&mut self, id: &str) {
        let usage = json!({ "last_token_usage": { "total_tokens": 20_000 }, "model_context_window": 258_400 });
        self.add("event_msg", json!({ "type": "token_count", "info": usage }));
        let output = "test queue::retries_after_a_timeout ... ok\n".repeat(32);
        self.add(
            "response_item",
            json!({ "type": "reasoning", "encrypted_content": "x".repeat(2_000) }),
        );
        self.item(json!({
            "type": "CommandExecution", "id": id, "command": ["bash", "-lc", "cargo test"],
            "aggregated_output": output, "exit_code": 0,
        }));
    }

    fn item(&mut self, item: Value) {
        self.add("event_msg", json!({ "type": "item_completed", "item": item }));
    }

    fn add(&mut self, kind: &str, payload: Value) {
        let at = "2026-03-02T09:00:00Z";
        let line =
            json!({ "timestamp": at, "ordinal": self.lines, "type": kind, "payload": payload });
        let line = format!("{line}\n");
        self.file.write_all(line.as_bytes()).unwrap();
        (self.lines, self.bytes) = (self.lines + 1, self.bytes + line.len());
    }
}
