//! `kill -9` at random moments. `HANDOFF_KILLS=1000 cargo test killed` is the long run.

use std::collections::BTreeMap;
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use handoff_tests::simulated::Simulated;
use handoff_tests::{Ran, World, assert_has, plugin};
use serde_json::json;

use super::with_a_rule;
use crate::memory::found;
use crate::tasks::with_task;

const WRITERS: [&str; 13] = [
    "PostToolUse",
    "UserPromptSubmit",
    "PreCompact",
    "SubagentStop",
    "SessionStart",
    "PostCompact",
    "Stop",
    "remember",
    "checkpoint",
    "new",
    "save",
    "config",
    "plans",
];

/// The process, and its input. What it stores has `mark` in it.
fn writer(world: &World, claude: &Simulated<'_>, name: &str, mark: &str) -> (Command, String) {
    let mut handoff = world.command(plugin::staged().join("bin/handoff"));
    let arguments = match name {
        "remember" => vec!["remember", mark],
        "checkpoint" => vec![
            "task",
            "checkpoint",
            "Export CSV",
            "--step",
            mark,
            "--next",
            mark,
            "--decision",
            mark,
        ],
        "new" => vec!["task", "new", mark],
        "save" => vec!["save", mark],
        "config" => vec!["config", "80%"],
        "plans" => {
            world.write(format!(".plan/{mark}.md"), "# A plan\n");
            vec!["plans", "--update-index", mark]
        }
        event => {
            claude.append_user(format!("About {mark}"));
            let call = json!({ "tool_name": "Bash", "tool_use_id": mark, "tool_input": { "command": format!("make {mark}") } });
            let rest = json!({ "prompt": format!("About {mark}"), "source": "compact", "agent_type": "", "compact_summary": mark, "last_assistant_message": mark });
            return (
                claude.hook(event),
                claude.payload(event, handoff_tests::simulated::merged(call, rest)).to_string(),
            );
        }
    };
    handoff.args(arguments);
    (handoff, String::new())
}

#[test]
fn every_writer_can_be_killed_at_any_moment() {
    let kills: usize = std::env::var("HANDOFF_KILLS").map_or(80, |count| count.parse().unwrap());
    // A world serves for only so many, since each is slower than the one before.
    (0..kills.div_ceil(80)).for_each(|seed| kill_in_one_world(seed as u64 + 1, 80));
}

fn kill_in_one_world(mut seed: u64, kills: usize) {
    let world = with_task(World::new().in_git());
    let claude = with_a_rule(&world);
    let (mut usual, mut acknowledged, mut killed) =
        (BTreeMap::<&str, Duration>::new(), Vec::new(), 0);
    for (round, name) in WRITERS.into_iter().cycle().enumerate() {
        let mark = format!("mark{round}x");
        let (mut command, input) = writer(&world, &claude, name, &mark);
        let (start, mut child) = (
            Instant::now(),
            command
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::piped())
                .spawn()
                .unwrap(),
        );
        _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        if let Some(usual) = usual.get(name) {
            seed = seed
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1_442_695_040_888_963_407);
            std::thread::sleep(
                usual
                    .mul_f64((seed >> 40) as f64 / f64::from(1 << 24) * 1.3)
                    .saturating_sub(start.elapsed()),
            );
            child.kill().unwrap();
        }
        let output = child.wait_with_output().unwrap();
        if output.status.signal().is_some() {
            killed += 1;
        } else {
            Ran::from(output).ok();
            usual.insert(name, start.elapsed());
            acknowledged.push((name, mark));
        }
        if killed == kills {
            break;
        }
    }

    assert_has(&claude.compact("Work went on."), &["Never push to main."]);
    let (board, memories) = (
        world.handoff(&["board", "--json"]).ok(),
        found(&world, &["--limit", "1000"], "text").concat(),
    );
    let documents: String = handoff_tests::files_below(&world.project.join(".claude/handoffs"))
        .iter()
        .map(|file| world.read(file))
        .collect();
    for (name, mark) in &acknowledged {
        let places = match *name {
            "PostToolUse" | "UserPromptSubmit" => vec![claude.layer(3)],
            "remember" => vec![memories.clone()],
            "checkpoint" => vec![board.clone(), memories.clone()],
            "new" => vec![board.clone()],
            "save" => vec![documents.clone()],
            "plans" => vec![world.read(".plan/plan_index.md")],
            "config" => continue,
            _ => vec![claude.whole_layer2()],
        };
        places.iter().for_each(|place| assert!(place.contains(mark), "{name} lost {mark}"));
    }
    world.handoff(&["task", "checkpoint", "Export CSV"]).ok();
    world.handoff(&["plans", "--update-index"]).ok();
    world.handoff(&["save", "last"]).ok();
    assert_eq!(world.handoff(&["config", "--json"]).json()["threshold"], "80%");
    assert_eq!(world.hook_errors(), "");
    handoff_tests::assert_lacks(
        &world.git(&["status", "--short", "--untracked-files=all"]),
        &["auto-handoff-", ".bak"],
    );
}
