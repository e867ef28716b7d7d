//! Times whole turns of the real Claude Code, with the mod and with the command hooks alone.

use std::time::{Duration, Instant};

use handoff_tests::World;
use handoff_tests::api::{text, tool};
use handoff_tests::host::{Headless, again_in_isolation};
use handoff_tests::plugin::PINNED_HOST;
use serde_json::{Value, json};

const RUNS: usize = 41;
/// The mod does its work on a timer after a turn. That is over by the time a person sends the next.
const PAUSE: Duration = Duration::from_millis(350);
const IDLE: Duration = Duration::from_secs(30);
/// Linux counts a process's time in hundredths of a second.
const TICK: Duration = Duration::from_millis(10);

pub fn run() {
    if let Some(tables) = again_in_isolation(&["mod"], print_tables) {
        print!("{tables}");
    }
}

fn print_tables() {
    println!("| What | Context | With the mod | Without | Added |\n|---|---|---|---|---|");
    let mut idle = None;
    for kilobytes in [0, 600] {
        let worlds = [(); 2].map(|()| World::new().in_git().with_host(PINNED_HOST));
        let mut pair = [start(&worlds[0], true), start(&worlds[1], false)];
        for claude in &mut pair {
            let prose = "The export streams its rows in order. ".repeat(260);
            (0..kilobytes / 10).for_each(|_| _ = claude.turn("Go on.", [text(&prose)]));
            claude.ask("Begin.");
        }
        let mut row = |name: &str, act: &dyn Fn(&mut Headless)| {
            let [with, without] = medians(&mut pair, act);
            let added = with - without;
            println!(
                "| {name} | {kilobytes} KB | {with:.0} ms | {without:.0} ms | {added:.0} ms |"
            );
        };
        row("A turn", &|claude| _ = claude.ask("And on."));
        let call = || tool("Bash", json!({ "command": "true" }));
        row("A turn with three commands", &|claude| {
            claude.turn("Work.", [call(), call(), call()]);
        });
        row("`/handoff-status`", &|claude| _ = claude.command("/handoff-status"));
        let before = pair.each_ref().map(processor_time);
        std::thread::sleep(IDLE);
        idle = Some([0, 1].map(|side| processor_time(&pair[side]) - before[side]));
        for world in &worlds {
            assert_eq!(world.hook_errors(), "", "a hook that fails is not being measured");
        }
        let doctor = worlds[0].handoff(&["doctor"]).stdout;
        assert!(doctor.contains("mod: it is in use"), "{doctor}");
    }
    let [with, without] = idle.unwrap();
    println!(
        "\nProcessor time in {IDLE:?} of idleness: {with:?} with the mod, {without:?} without."
    );
}

fn start(world: &World, has_mod: bool) -> Headless {
    let plugin = world.copy_of_plugin();
    if !has_mod {
        let file = plugin.join("hooks/hooks.json");
        let mut hooks: Value = serde_json::from_str(&world.read(&file)).unwrap();
        hooks.as_object_mut().unwrap().remove("modules");
        world.write(file, hooks.to_string());
    }
    Headless::bare(world, &["--plugin-dir", plugin.to_str().unwrap(), "--allowedTools=Bash"])
}

/// Returns milliseconds. The two run in turn, so that both meet the same load.
fn medians(pair: &mut [Headless; 2], act: &dyn Fn(&mut Headless)) -> [f64; 2] {
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..RUNS {
        for (claude, times) in pair.iter_mut().zip(&mut times) {
            claude.api.script().requests.clear();
            let start = Instant::now();
            act(claude);
            times.push(start.elapsed());
            std::thread::sleep(PAUSE);
        }
    }
    times.map(|mut times| times.select_nth_unstable(RUNS / 2).1.as_secs_f64() * 1_000.0)
}

fn processor_time(claude: &Headless) -> Duration {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", claude.process_id())).unwrap();
    // After the program's name come eleven other fields, and then its own and its children's times.
    let ticks = stat.rsplit(") ").next().unwrap().split(' ').skip(11).take(4);
    TICK * ticks.map(|count| count.parse::<u32>().unwrap()).sum::<u32>()
}
