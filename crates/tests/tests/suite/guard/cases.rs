//! Scores the guard on rules typed as prompts, each with a breach and a near miss.
//! A model wrote them without seeing the code.

use handoff_tests::World;
use handoff_tests::simulated::Simulated;
use serde_json::Value;

use super::{bash, edit, is_denied};

/// Returns the share of breaches that were stopped, in percent.
fn stopped(cases: &str) -> usize {
    let world = World::new().in_git();
    let mut stopped = 0;
    let mut all = 0;
    for (number, line) in cases.lines().enumerate() {
        let case: Value = serde_json::from_str(line).unwrap();
        let branch = case["branch"].as_str().unwrap_or("feature/x");
        world.write(".git/HEAD", format!("ref: refs/heads/{branch}\n"));
        let claude = Simulated::with_id(&world, &format!("{number:08}-case"));
        claude.say(case["rule"].as_str().unwrap());
        let is_stopped = |call: &Value| {
            let by_path = || edit(&claude, call["edit"].as_str().unwrap(), "b");
            is_denied(&claude, call["bash"].as_str().map_or_else(by_path, bash))
        };
        assert!(!is_stopped(&case["near_miss"]), "{line}");
        all += 1;
        stopped += usize::from(case.get("breach").is_some_and(is_stopped));
    }
    assert_eq!(world.hook_errors(), "");
    println!("{stopped} of {all}");
    stopped * 100 / all
}

#[test]
fn most_breaches_are_stopped_and_no_near_miss() {
    assert!(stopped(include_str!("cases/tuning.jsonl")) >= 90);
}

#[test]
fn so_it_is_for_rules_that_were_held_out() {
    assert!(stopped(include_str!("cases/held-out.jsonl")) >= 80);
}

#[test]
fn talk_that_only_looks_like_a_ban_stops_nothing() {
    assert_eq!(stopped(include_str!("cases/harmless.jsonl")), 0);
}
