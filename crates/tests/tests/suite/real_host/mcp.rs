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

#[test]
fn notes_that_claude_code_saves_through_the_server_reach_its_own_session() {
    isolated(|| {
        let (world, handoff) = (world(), plugin::staged().join("bin/handoff"));
        let server =
            json!({ "mcpServers": { "handoff": { "command": handoff, "args": ["mcp"] } } });
        let flags = ["--allowedTools=mcp__handoff", "--mcp-config", &server.to_string()];
        let mut claude = Headless::start(&world, &flags);
        let save = tool("mcp__handoff__save", json!({ "notes": ["VALUE: The port is 8443"] }));
        let said = claude.turn("Hand it over.", [save]).pop().unwrap().latest();
        assert_has(&said, &["record of Claude Code session"]);
        claude.compact("Work went on.");
        assert_has(&claude.ask("Go on.").restored(), &["The port is 8443"]);
    });
}
