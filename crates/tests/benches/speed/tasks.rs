//! Times the board with many tasks, and `resume` with many plans and a long history.

use std::time::{Duration, Instant};

use handoff_tests::simulated::Simulated;
use handoff_tests::{Ran, World, plugin};

use crate::measure::{medians, peak_megabytes};

const TASKS: usize = 200;
const PLANS: usize = 100;
const COMMITS: usize = 10_000;
const RUNS: usize = 21;

pub fn run() {
    println!("\n| Command | Project | Median | Peak memory |\n|---|---|---|---|");
    let world = World::new().in_git();
    let time = |arguments: &[&str], project: &str| {
        let mut command = world.command(plugin::staged().join("bin/handoff"));
        let (median, _) = medians(command.args(arguments), &mut world.command("true"), b"", RUNS);
        println!(
            "| `{}` | {project} | {median:.0?} | {:.0} MB |",
            arguments.join(" "),
            peak_megabytes(&command, b"")
        );
    };
    for number in 0..TASKS {
        let title = format!("Export part {number}");
        let steps = ["--step", "Design", "--step", "Build", "--step", "Test"];
        let decision = ["--decision", &decision(number)];
        world.handoff(&[&["task", "new", &title][..], &steps, &decision].concat()).ok();
    }
    time(&["board"], "200 tasks");
    time(&["task", "checkpoint", "--local"], "200 tasks");
    Ran::with_input(
        world.command("git").args(["fast-import", "--force", "--quiet"]),
        history(PLANS, COMMITS).as_bytes(),
    )
    .ok();
    world.git(&["reset", "--hard"]);
    world.handoff(&["task", "checkpoint", "--local", "--plan", "feature-0.md"]).ok();
    Simulated::new(&world).say("Go on with the export.");
    time(&["resume"], "and 100 plans, 10,000 commits");
    time(&["plans"], "and 100 plans, 10,000 commits");
    first_runs();
}

/// Times the commands that do their work only once. Twice the size should take twice as long.
fn first_runs() {
    println!("\n| Command | Size | Time |\n|---|---|---|");
    for count in [1_000, 2_000] {
        let world = World::new().in_git();
        let decisions: Vec<String> = (0..count).map(decision).collect();
        for (title, state) in [("Export", "new"), ("Import", "already in long-term memory")] {
            let mut arguments = vec!["task", "new", title];
            arguments.extend(decisions.iter().flat_map(|text| ["--decision", text]));
            let time = time_once(&world, &arguments);
            println!("| `task new` | {count} decisions, {state} | {time:.0?} |");
        }
    }
    for count in [2_000, 4_000] {
        let world = World::new().in_git();
        for number in 0..count {
            let text = format!("# Export part {number}\n\n- Next action: Stream the rows\n");
            world.write(format!(".working-memory/ongoing/part-{number}.md"), text);
        }
        let time = time_once(&world, &["board"]);
        println!("| `board` | {count} task files without a row | {time:.0?} |");
    }
}

fn time_once(world: &World, arguments: &[&str]) -> Duration {
    let start = Instant::now();
    world.handoff(arguments).ok();
    start.elapsed()
}

fn decision(number: usize) -> String {
    format!("Part {number} streams its rows")
}

/// Returns a history for `git fast-import`. The plans are spread over it, so that the task's own,
/// the oldest, has every commit after it.
pub fn history(plans: usize, commits: usize) -> String {
    let commit = |number: usize| {
        let step = |step| {
            format!(
                "### Task {step}: Build part {step}\n- Modify: `src/m{step}/f{step}.py`\n- [ ] `git commit -m \"Part {step}\"`\n"
            )
        };
        let (path, content) = match number % (commits / plans) {
            0 => (
                format!("docs/superpowers/plans/feature-{number}.md"),
                format!("# Feature {number}\n") + &(1..9).map(step).collect::<String>(),
            ),
            _ => (
                format!("src/m{}/f{}.py", number % 40, number % 1_000),
                format!("value = {number}\n"),
            ),
        };
        let at = 1_700_000_000 + number * 600;
        let subject = format!("Change the handling of case {number}");
        let data = |text: &str| format!("data {}\n{text}\n", text.len());
        format!(
            "commit refs/heads/main\ncommitter dev <dev@example.com> {at} +0000\n{}M 100644 inline {path}\n{}",
            data(&subject),
            data(&content)
        )
    };
    (0..commits).map(commit).collect()
}
