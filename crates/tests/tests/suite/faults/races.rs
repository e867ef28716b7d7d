//! Hooks that run at the same moment, as real processes.

use std::collections::HashSet;

use handoff_tests::World;
use handoff_tests::simulated::Simulated;
use serde_json::{Value, json};

fn at_once<T: Send>(count: usize, act: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let act = &act;
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..count).map(|number| scope.spawn(move || act(number))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

fn log_call(claude: &Simulated<'_>, number: usize) -> String {
    let input = json!({ "command": format!("job {number}") });
    let response = json!({ "stdout": "x".repeat(2_000) });
    claude.fire("PostToolUse", json!({ "tool_name": "Bash", "tool_input": input, "tool_use_id": format!("t{number}"), "tool_response": response }))
}

#[test]
fn parallel_first_calls_of_several_sessions_all_land_whole() {
    let world = World::new().with_layers_in_project().in_git();
    let id = |number: usize| format!("session{}", number % 8);
    at_once(64, |number| log_call(&Simulated::with_id(&world, &id(number)), number));
    for session in 0..8 {
        let log = world.read(world.layer(3, &id(session)));
        let inputs: HashSet<Value> = log
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap()["input"].take())
            .collect();
        assert_eq!(
            inputs,
            (session..64).step_by(8).map(|number| json!(format!("job {number}"))).collect()
        );
    }
    assert_eq!(world.read(".git/info/exclude").matches("auto-handoff").count(), 1);
}

#[test]
fn one_of_many_hooks_announces_the_save() {
    let world = World::new();
    Simulated::new(&world).append_assistant(
        json!({ "type": "text", "text": "Hm." }),
        json!({ "input_tokens": 150_000 }),
    );
    let printed = at_once(16, |number| log_call(&Simulated::new(&world), number));
    assert_eq!(printed.concat().matches("the record is saved").count(), 1);
}

#[test]
fn a_plugin_that_is_loaded_twice_restores_once() {
    let world = World::new();
    Simulated::new(&world).say("Never push to main.");
    at_once(2, |_| Simulated::new(&world).fire("PreCompact", json!({})));
    let restored = at_once(2, |_| Simulated::new(&world).start("compact"));
    assert_eq!(restored.concat().matches("[AUTO-HANDOFF restore]").count(), 1);
}
