//! Times what lists sessions, beside a long history in many projects.

use std::fs;
use std::process::Command;
use std::time::Instant;

use handoff_tests::simulated::Simulated;
use handoff_tests::{World, long_session, plugin};
use serde_json::{Value, json};

use crate::measure::prepared_medians;

const PROJECTS: usize = 25;
const RUNS: usize = 21;
/// A session's transcript has each of these sizes in turn, in kilobytes.
const SIZES: [usize; 7] = [100, 100, 100, 200, 300, 600, 1_500];

/// `SESSIONS=500` leaves out the larger history, which takes some minutes and 5 GB.
pub fn run() {
    let chosen = std::env::var("SESSIONS").ok().and_then(|count| count.parse().ok());
    let mut imports = Vec::new();
    println!("\n| What | Sessions | Median | `cat` | Ratio |\n|---|---|---|---|---|");
    for count in chosen.map_or(vec![500, 5_000], |count| vec![count]) {
        let world = World::new().in_git();
        let megabytes =
            (0..count).map(|number| write_transcript(&world, number)).sum::<u64>() >> 20;
        let started = Instant::now();
        world.handoff(&["audit", "--all", "--import"]).ok();
        imports.push(format!("| {count} | {megabytes} MB | {:.1?} |", started.elapsed()));
        time_all(&world, count);
    }
    println!("\n| Sessions | Transcripts | First import, with the index |\n|---|---|---|");
    println!("{}", imports.join("\n"));
}

fn time_all(world: &World, count: usize) {
    let row = |name: &str, before: &dyn Fn(), command: &mut Command, input: &[u8]| {
        let mut cat = world.command("/bin/cat");
        let (ours, cat) = prepared_medians(before, command, &mut cat, input, RUNS);
        let ratio = ours.as_secs_f64() / cat.as_secs_f64();
        println!("| {name} | {count} | {ours:.1?} | {cat:.1?} | {ratio:.1} |");
    };
    let handoff = |words: &str| {
        let mut command = world.command(plugin::staged().join("bin/handoff"));
        command.args(words.split(' '));
        command
    };
    row("An import with nothing new", &|| {}, &mut handoff("audit --all --import"), b"");

    (0..count).for_each(|number| pass_off_as_recorded(world, number));
    let latest = Simulated::new(world);
    long_session::append(&latest, 600 << 10);
    latest.compact("Work went on.");
    // One session has changed before each run, so that nothing is timed on a cache that is wholly fresh.
    let turn = || {
        latest.say("Go on.");
        latest.bash("make", "ok");
        latest.fire("Stop", json!({}));
        latest.fire("SessionEnd", json!({ "reason": "other" }));
    };
    turn();
    // The day's look for expired sessions is timed with the other growth.
    world.handoff(&["tidy"]).ok();
    world.handoff(&["search", "totals"]).ok();

    let next = Simulated::with_id(world, "0e0e0000-0000-4000-8000-000000000001");
    let payload = next.payload("SessionStart", json!({ "source": "startup" })).to_string();
    row("A session's start", &turn, &mut next.hook("SessionStart"), payload.as_bytes());
    let subagent = json!({ "agent_id": "a1", "agent_type": "Explore" });
    let payload = latest.payload("SubagentStart", subagent).to_string();
    row("A subagent's start", &turn, &mut latest.hook("SubagentStart"), payload.as_bytes());
    for words in
        ["status", "sessions", "sessions --all", "rules suggest", "resume", "to codex --print"]
    {
        row(&format!("`{words}`"), &turn, &mut handoff(words), b"");
    }
    latest.say("Add the tax.");
    let content = "TAX_RATE_PERCENT = 19\n";
    let input = json!({ "file_path": world.write("tax.py", content), "content": content });
    latest.call("Write", input, Ok(json!({})));
    row("`why tax.py:1`", &turn, &mut handoff("why tax.py:1"), b"");
    assert_eq!(world.hook_errors(), "", "a hook that fails is not being measured");
}

fn id_of(number: usize) -> String {
    format!("{number:08x}-0000-4000-8000-000000000000")
}

/// Returns its bytes.
fn write_transcript(world: &World, number: usize) -> u64 {
    let mut session = Simulated::with_id(world, &id_of(number));
    if !number.is_multiple_of(PROJECTS) {
        session.project = world.root.join(format!("project{}", number % PROJECTS));
        fs::create_dir_all(&session.project).unwrap();
    }
    let slug = session
        .project
        .to_str()
        .unwrap()
        .replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
    let transcript =
        world.write(world.config.join(format!("projects/{slug}/{}.jsonl", session.id)), "");
    fs::remove_file(std::mem::replace(&mut session.transcript, transcript)).unwrap();
    session.append_user(format!("Always run the tests of module {} first.", number % 7));
    long_session::append(&session, SIZES[number % SIZES.len()] << 10);
    session.transcript.metadata().unwrap().len()
}

/// Most of a heavy user's sessions were followed by the hooks, and only those are resumed.
fn pass_off_as_recorded(world: &World, number: usize) {
    let path = world.session_folder(&id_of(number)).join("state.json");
    let mut state: Value = serde_json::from_str(&world.read(&path)).unwrap();
    state["data"]["is_imported"] = number.is_multiple_of(7).into();
    world.write(path, state.to_string());
}
