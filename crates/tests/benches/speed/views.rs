//! Times `handoff audit` on a gigabyte, and `handoff report` on ten thousand tool calls.

use handoff_tests::simulated::Simulated;
use handoff_tests::{Ran, World, long_session, node, plugin};

use crate::measure::{medians, peak_megabytes};

pub fn run() {
    println!("\n| Command | Transcript | Median | Peak memory |\n|---|---|---|---|");
    for (arguments, megabytes) in
        [(&["audit"][..], 1_024), (&["report", "--output", "page.html"], 38)]
    {
        let world = World::new();
        let claude = Simulated::new(&world);
        let (calls, compactions) = long_session::append(&claude, megabytes << 20);
        std::fs::File::open(&claude.transcript).unwrap().sync_all().unwrap();
        let mut command = world.command(plugin::staged().join("bin/handoff"));
        let (median, _) = medians(
            command.args(arguments).arg(&claude.transcript),
            &mut world.command("true"),
            b"",
            3,
        );
        let (name, memory) = (arguments[0], peak_megabytes(&command, b""));
        println!(
            "| `{name}` | {megabytes} MB, {calls} tool calls, {compactions} compactions | {median:.2?} | {memory:.0} MB |"
        );
        if name == "report" {
            let milliseconds =
                Ran::of(node::in_browser(&world, "load.mjs").arg(world.project.join("page.html")))
                    .ok();
            println!("| That page, in Chromium | | {}ms | |", milliseconds.trim());
        }
    }
}
