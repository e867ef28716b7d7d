use handoff_tests::api::tool;
use handoff_tests::host::{Headless, isolated};
use handoff_tests::{assert_has, plugin};
use serde_json::json;

use super::world;
use crate::memory::found;

#[test]
fn the_server_is_off_until_it_is_added_and_then_claude_code_calls_it() {
    isolated(|| {
        let (world, handoff) = (world(), plugin::staged().join("bin/handoff"));
        let listed = || {
            world.claude(&["--plugin-dir", plugin::staged().to_str().unwrap(), "mcp", "list"]).ok()
        };
        assert_has(&listed(), &["No MCP servers"]);
        world
            .claude(&[
                "mcp",
                "add",
                "--scope",
                "user",
                "handoff",
                "--",
                handoff.to_str().unwrap(),
                "mcp",
            ])
            .ok();
        assert_has(&listed(), &["Connected"]);
        let mut claude = Headless::bare(&world, &["--allowedTools=mcp__handoff"]);
        let steps = [
            tool("mcp__handoff__remember", json!({ "text": "我们决定用 Redis" })),
            tool("mcp__handoff__search", json!({ "query": "redis" })),
        ];
        assert_has(
            &claude.turn("Note it.", steps).pop().unwrap().latest(),
            &["1. DECISION: 我们决定用 Redis"],
        );
        assert_eq!(found(&world, &[], "project"), ["my 项目"]);
    });
}
