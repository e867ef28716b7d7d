//! Times `handoff search` and `handoff remember` on a large store.

use std::time::Instant;

use handoff_tests::{World, plugin};
use uuid::Uuid;

use crate::measure::{medians, peak_megabytes};

const MEMORIES: usize = 10_000;
const RUNS: usize = 21;

pub fn run() {
    println!("\n| Command | Stored | Median | Peak memory |\n|---|---|---|---|");
    let world = World::new().in_git();
    let handoff = |arguments: &[&str]| {
        let mut command = world.command(plugin::staged().join("bin/handoff"));
        command.args(arguments);
        command
    };
    let search = |query: &str, stored: &str| {
        let (median, _) =
            medians(&mut handoff(&["search", query]), &mut world.command("true"), b"", RUNS);
        println!(
            "| `search {query}` | {stored} | {median:.0?} | {:.0} MB |",
            peak_megabytes(&handoff(&["search", query]), b"")
        );
    };
    fill_store(&world);
    for query in [
        "redis",
        "what did we decide about the database?",
        "我们之前定的缓存方案是什么",
        "zanzibar",
    ] {
        search(query, "10,000 memories");
    }
    let save = |number: usize| {
        let start = Instant::now();
        world
            .handoff(&["remember", &format!("We decided to use PostgreSQL for service {number}")])
            .ok();
        start.elapsed()
    };
    let median = *(0..RUNS).map(save).collect::<Vec<_>>().select_nth_unstable(RUNS / 2).1;
    println!(
        "| `remember` | 10,000 memories | {median:.0?} | {:.0} MB |",
        peak_megabytes(&handoff(&["remember", "We use Kafka"]), b"")
    );
}

/// The ranking test's memories, over and over, as files that the store then takes in.
pub fn fill_store(world: &World) {
    let samples = include_str!("../../../search/src/cases/memories.tsv")
        .lines()
        .map(|row| row.split('\t').collect::<Vec<_>>());
    for (number, sample) in samples.cycle().take(MEMORIES).enumerate() {
        let (kind, project, text) = (sample[1], sample[2], sample[4]);
        let folder =
            if kind == "CONTEXT" { "context".to_owned() } else { kind.to_lowercase() + "s" };
        let file = format!(
            "# {kind}: {number}\n\n**Project**: {project}\n**Tags**: database, backend, t{}\n\n## Decision\n{text} ({number})\n",
            number % 200
        );
        world.write(
            world.home.join(format!(".claude-memories/{folder}/{}.md", Uuid::new_v4())),
            file,
        );
    }
    world.handoff(&["search"]).ok();
}
