//! These tests read Codex's sessions with nothing installed in it. The unit tests of
//! `handoff-agents` cover each format.

use std::path::PathBuf;

use handoff_tests::{World, assert_has, assert_lacks};
use serde_json::{Value, json};

use crate::audit::SECRET;
use crate::memory::found;

const ID: &str = "01a2b1cc-0000-7000-8000-000000000001";

/// Writes a session with one compaction whose summary is encrypted, and one whose summary is plain.
fn session(world: &World, name: &str, header: Value) -> PathBuf {
    let text = |text: &str| json!([{ "type": "text", "text": text }]);
    let item = |item: Value| ("event_msg", json!({ "type": "item_completed", "item": item }));
    let kept = json!([{ "role": "user", "content": text("Add an export") }]);
    let usage =
        json!({ "last_token_usage": { "total_tokens": 90_000 }, "model_context_window": 100_000 });
    let changes = json!({ world.project.join("export.go").to_str().unwrap(): { "type": "add" } });
    let lines = [
        ("session_meta", header),
        item(json!({ "type": "UserMessage", "content": text("Add an export") })),
        item(json!({ "type": "FileChange", "changes": changes })),
        item(
            json!({ "type": "AgentMessage", "content": text(&format!("Zanzibar wants {SECRET}")) }),
        ),
        item(json!({ "type": "UserMessage", "content": text("Never push to main.") })),
        ("event_msg", json!({ "type": "token_count", "info": usage })),
        ("compacted", json!({ "message": "", "replacement_history": kept })),
        ("compacted", json!({ "message": "I wrote export.go.", "replacement_history": [] })),
    ];
    let line = |(ordinal, (kind, payload))| {
        let at = "2026-03-02T09:00:00Z";
        format!(
            "{}\n",
            json!({ "timestamp": at, "ordinal": ordinal, "type": kind, "payload": payload })
        )
    };
    let path = world.home.join(format!(".codex/sessions/2026/03/02/rollout-{name}.jsonl"));
    world.write(path, lines.into_iter().enumerate().map(line).collect::<String>())
}

#[test]
fn audit_finds_this_projects_sessions_and_says_which_summary_it_cannot_read() {
    let world = World::new();
    session(&world, "main", json!({ "id": ID, "cwd": world.project }));
    session(&world, "helper", json!({ "cwd": world.project, "thread_source": "subagent" }));
    session(&world, "elsewhere", json!({ "cwd": "/another/project" }));
    insta::with_settings!({ filters => vec![(r"\d+ characters", "{n} characters")] }, {
        insta::assert_snapshot!(world.steady(&world.handoff(&["audit"]).ok()));
    });
    let audit = &world.handoff(&["audit", "--json"]).json()[0];
    assert_eq!([&audit["agent"], &audit["session"]], ["codex", ID]);
    assert_eq!(audit["encrypted_summaries"], json!([1]));
    assert_eq!(world.handoff(&["audit", "--all", "--json"]).json().as_array().unwrap().len(), 2);
}

#[test]
fn a_session_can_be_imported_and_reported() {
    let world = World::new();
    let path = session(&world, "main", json!({ "id": ID, "cwd": world.project }));
    world.handoff(&["audit", "--import"]).ok();
    assert_eq!(found(&world, &["zanzibar"], "text"), ["Zanzibar wants [REDACTED]"]);
    assert_has(&world.handoff(&["resume", ID]).ok(), &["Never push to main.", "export.go"]);
    let page = world.handoff(&["report", path.to_str().unwrap(), "--output", "-"]).ok();
    assert_has(&page, &["Threshold 70k", "encrypted"]);
    assert_lacks(&(page + &world.stored()), &[SECRET]);
    assert_eq!(world.hook_errors(), "");
}

#[test]
fn a_session_from_a_removed_worktree_belongs_to_its_repository_and_to_no_other() {
    let world = World::new().in_git();
    world.git(&["remote", "add", "origin", "https://example.com/acme/kiln"]);
    let head = world.git(&["rev-parse", "HEAD"]);
    let name = world.project.file_name().unwrap().to_str().unwrap();
    let other =
        json!({ "commit_hash": "a".repeat(40), "repository_url": "git@example.com:b/kiln" });
    let cases = [
        ("renamed/src", json!({ "repository_url": "git@example.com:acme/kiln.git" })),
        (name, json!({ "commit_hash": head.trim() })),
        (name, other),
        (name, json!({})),
    ];
    let id = |number: usize| format!("{number}{}", &ID[1..]);
    for (number, (folder, git)) in cases.into_iter().enumerate() {
        let cwd = world.home.join(format!(".codex/worktrees/{number}f3a/{folder}"));
        session(&world, &id(number), json!({ "id": id(number), "cwd": cwd, "git": git }));
    }
    for verb in ["sessions", "audit"] {
        let listed = world.handoff(&[verb, "--json"]).ok();
        assert_has(&listed, &[&id(0), &id(1)]);
        assert_lacks(&listed, &[&id(2), &id(3)]);
    }
    assert_eq!(found(&world, &["zanzibar"], "text")[0], "Zanzibar wants [REDACTED]");
}
