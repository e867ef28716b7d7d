//! How time and memory grow with the plans, the sessions to be pruned, and the size of a tool's result.

use std::fs::File;
use std::time::{Duration, Instant, SystemTime};

use handoff_tests::simulated::Simulated;
use handoff_tests::{Ran, World, plugin, wait_until};
use serde_json::{Value, json};

use crate::measure::{medians, peak_megabytes};
use crate::tasks::history;

const RUNS: usize = 5;
const COMMITS_FOR_A_PLAN: usize = 20;

pub fn run() {
    plans();
    retention();
    rows();
}

fn plans() {
    println!("\n| Plans | Commits | `plans` | Peak memory |\n|---|---|---|---|");
    for plans in [50, 200, 800] {
        let (world, commits) = (World::new().in_git(), plans * COMMITS_FOR_A_PLAN);
        let mut import = world.command("git");
        import.args(["fast-import", "--force", "--quiet"]);
        Ran::with_input(&mut import, history(plans, commits).as_bytes()).ok();
        world.git(&["reset", "--hard"]);
        let mut command = world.command(plugin::staged().join("bin/handoff"));
        let (median, _) = medians(command.arg("plans"), &mut world.command("true"), b"", RUNS);
        println!(
            "| {plans} | {commits} | {median:.0?} | {:.0} MB |",
            peak_megabytes(&command, b"")
        );
    }
}

fn retention() {
    println!("\n| Expired sessions | The start | Until all are gone |\n|---|---|---|");
    for sessions in [1_000, 5_000] {
        let world = World::new().in_git();
        world.handoff(&["config", "retention", "90"]).ok();
        for number in 0..sessions {
            Simulated::with_id(&world, &format!("{number:08}")).say("Hello.");
        }
        let long_ago = SystemTime::now() - Duration::from_secs(100 * 86_400);
        for file in world.our_files() {
            File::open(file).unwrap().set_modified(long_ago).unwrap();
        }
        let folder = world.data().join("sessions");
        let start = Instant::now();
        Simulated::new(&world).start("startup");
        let answered = start.elapsed();
        let entries = || std::fs::read_dir(&folder).unwrap().flatten();
        wait_until("all are gone", || !entries().any(|entry| entry.path().is_dir()));
        assert_eq!(world.hook_errors(), "", "a hook that fails is not being measured");
        println!("| {sessions} | {answered:.0?} | {:.1?} |", start.elapsed());
    }
}

fn rows() {
    println!("\n| JSON rows in a result | PostToolUse | Peak memory |\n|---|---|---|");
    for count in [25_000, 125_000] {
        let world = World::new();
        let claude = Simulated::new(&world);
        let rows: Value =
            (0..count).map(|id| json!({ "id": id, "name": "kiln", "paid": true })).collect();
        let call = json!({ "tool_name": "mcp__db__query", "tool_response": { "rows": rows } });
        let payload = claude.payload("PostToolUse", call).to_string().into_bytes();
        let mut hook = claude.hook("PostToolUse");
        let (median, _) = medians(&mut hook, &mut world.command("true"), &payload, RUNS);
        let megabytes = payload.len() as f64 / 1e6;
        println!(
            "| {megabytes:.0} MB | {median:.0?} | {:.0} MB |",
            peak_megabytes(&hook, &payload)
        );
    }
}
