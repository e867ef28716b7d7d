//! Times the board with many tasks, and `resume` with many plans and a long history.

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
        let (title, decision) =
            (format!("Export part {number}"), format!("Part {number} streams its rows"));
        world
            .handoff(&[
                "task",
                "new",
                &title,
                "--step",
                "Design",
                "--step",
                "Build",
                "--step",
                "Test",
                "--decision",
                &decision,
            ])
            .ok();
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
}

/// The plans are spread over it, so that the task's own, the oldest, has every commit after it.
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
        let (at, subject) =
            (1_700_000_000 + number * 600, format!("Change the handling of case {number}"));
        let data = |text: &str| format!("data {}\n{text}\n", text.len());
        format!(
            "commit refs/heads/main\ncommitter dev <dev@example.com> {at} +0000\n{}M 100644 inline {path}\n{}",
            data(&subject),
            data(&content)
        )
    };
    (0..commits).map(commit).collect()
}
