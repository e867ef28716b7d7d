//! Codex's files that we cannot read.

use handoff_tests::{World, assert_has};
use serde_json::json;

#[test]
fn a_format_that_is_not_known_is_refused_with_the_agent_and_its_version() {
    let world = World::new();
    let header = |mode: &str| {
        let payload =
            json!({ "cwd": world.project, "cli_version": "0.300.0", "history_mode": mode });
        format!("{}\n", json!({ "type": "session_meta", "payload": payload }))
    };
    let reply = "{\"type\":\"message\",\"role\":\"assistant\",\"content\":\"Done.\"}\n";
    for (name, content, named) in [
        ("a.jsonl", header("sharded"), "Codex 0.300.0"),
        ("b.jsonl", header("paginated") + &"{\"type\":\"utterance\"}\n".repeat(9), "Codex 0.300.0"),
        (
            "rollout-2025-05-01.jsonl",
            format!("{{\"id\":\"1\"}}\n{reply}"),
            "Codex (no version stated)",
        ),
        ("rollout-2026-05-01.jsonl.zst", "(\u{b5}/".to_owned(), "cannot unpack"),
    ] {
        let path = world.write(world.home.join(name), content);
        for verb in ["audit", "resume"] {
            assert_has(&world.handoff(&[verb, path.to_str().unwrap()]).failed(), &[named]);
        }
    }
}
