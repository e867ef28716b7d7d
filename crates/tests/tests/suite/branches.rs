//! Rewinds and forks: which lines of a transcript belong to the conversation.

use std::fs;

use handoff_tests::simulated::{Simulated, added_context, merged};
use handoff_tests::{World, assert_has, assert_lacks};
use serde_json::{Value, json};

const FORK: &str = "f02c0000-0000-4000-8000-000000000002";
const KEPT: [&str; 3] = ["Never push to main.", "src/kept.rs", "make lint"];
const REWOUND: [&str; 6] =
    ["Postgres", "src/gone.rs", "make migrate", "Port the schema", "src/helper.rs", "half done"];

/// Returns the line that the turn ends with.
fn work_that_stays(claude: &Simulated<'_>) -> Value {
    claude.say("Build the ledger. Never push to main.");
    claude.edit("src/kept.rs");
    claude.call("Bash", json!({ "command": "make lint" }), Err("Exit code 2\nerror: unused"));
    claude.reply("The ledger posts.");
    claude.parent.borrow().clone()
}

fn work_to_rewind(claude: &Simulated<'_>) {
    claude.say("Always use Postgres.");
    claude.edit("src/gone.rs");
    let input = json!({ "file_path": claude.project.join("src/helper.rs"), "content": "x" });
    claude.world.write("src/helper.rs", "x");
    let edit = json!({ "agent_id": "b2", "tool_name": "Write", "tool_use_id": "toolu_b2", "tool_input": input });
    claude.fire("PostToolUse", edit);
    claude.bash("make lint", "ok");
    claude.call("Bash", json!({ "command": "make migrate" }), Err("Exit code 2\nerror: no db"));
    let todos = json!({ "todos": [{ "content": "Port the schema", "status": "pending" }] });
    claude.call("TodoWrite", todos, Ok(json!({})));
    claude.reply("The port is half done.");
}

fn hand_off(claude: &Simulated<'_>, decision: &str) {
    claude.say("/handoff");
    let command = json!({ "command_name": "auto-handoff:handoff", "command_args": "" });
    claude.fire("UserPromptExpansion", command);
    claude.reply(&format!("## Decisions\n- {decision}\n\n## Next\n- Go on with the ledger"));
}

/// Gives a fork the parent's lines from its last compaction on, or else all of them.
fn copy_lines(parent: &Simulated<'_>, fork: &Simulated<'_>) {
    let all = fs::read_to_string(&parent.transcript).unwrap();
    let boundary = all.rfind("compact_boundary").and_then(|at| all[..at].rfind('\n'));
    fork.append_raw(&all[boundary.map_or(0, |end| end + 1)..]);
    fork.parent.replace(parent.parent.borrow().clone());
}

#[test]
fn nothing_of_a_rewound_turn_is_restored_and_what_it_fixed_fails_again() {
    let world = World::new();
    let claude = Simulated::new(&world);
    let point = work_that_stays(&claude);
    work_to_rewind(&claude);
    claude.parent.replace(point);
    // A resumed session writes such a line before the prompt.
    claude.append(json!({ "type": "attachment", "attachment": { "type": "date" } }));
    claude.say("Now the export.");
    let restored = claude.compact("Work went on.");
    assert_has(&restored, &KEPT);
    assert_has(&restored, &["error: unused", "Now the export."]);
    assert_lacks(&restored, &REWOUND);
    assert_eq!(claude.layer(3).matches("Always use Postgres.").count(), 1);
    assert_eq!(world.hook_errors(), "");
}

#[test]
fn a_boundary_shows_a_rewind_that_no_prompt_followed() {
    let world = World::new();
    let claude = Simulated::new(&world);
    let point = work_that_stays(&claude);
    work_to_rewind(&claude);
    claude.fire("PostCompact", json!({ "compact_summary": "DECISION: Post in cents" }));
    let boundary = json!({ "type": "system", "subtype": "compact_boundary", "parentUuid": null });
    claude.append(merged(boundary, json!({ "logicalParentUuid": point })));
    claude.say("Now the export.");
    let restored = claude.compact("Work went on.");
    assert_has(&restored, &KEPT);
    assert_has(&restored, &["Post in cents"]);
    assert_lacks(&restored, &REWOUND);
}

#[test]
fn a_rewind_past_a_compaction_drops_its_notes_and_keeps_earlier_ones() {
    let world = World::new();
    let claude = Simulated::new(&world);
    work_that_stays(&claude);
    claude.compact("DECISION: Post in cents");
    hand_off(&claude, "Queue jobs in SQLite");
    let point = claude.parent.borrow().clone();
    work_to_rewind(&claude);
    hand_off(&claude, "Shard by tenant");
    assert_has(&claude.compact("DECISION: Cache in Redis"), &["Shard by tenant"]);
    claude.parent.replace(point);
    claude.say("Now the export.");
    let restored = claude.compact("Work went on.");
    assert_has(&restored, &["Post in cents", "Queue jobs in SQLite", "Never push to main."]);
    assert_lacks(&restored, &["Redis", "Shard", "Postgres"]);
}

#[test]
fn going_back_to_an_abandoned_branch_brings_it_back() {
    let world = World::new();
    let claude = Simulated::new(&world);
    let point = work_that_stays(&claude);
    work_to_rewind(&claude);
    let first_branch = claude.parent.replace(point);
    claude.say("Always use MySQL.");
    claude.reply("Noted.");
    claude.parent.replace(first_branch);
    claude.say("Now the export.");
    let restored = claude.compact("Work went on.");
    assert_has(
        &restored,
        &["Always use Postgres.", "src/gone.rs", "src/helper.rs", "make migrate"],
    );
    assert_lacks(&restored, &["MySQL"]);
}

#[test]
fn a_rewind_to_the_first_prompt_leaves_nothing() {
    let world = World::new();
    let claude = Simulated::new(&world);
    let first = |text: &str| {
        let message = json!({ "role": "user", "content": text });
        claude.append(
            json!({ "type": "user", "message": message, "turnPosition": { "turnIndex": 1 } }),
        );
    };
    first("Never use tabs.");
    work_to_rewind(&claude);
    first("Never push to main.");
    let restored = claude.compact("Work went on.");
    assert_has(&restored, &["Never push to main."]);
    assert_lacks(&restored, &[&REWOUND[..], &["tabs"]].concat());
}

#[test]
fn branches_that_are_no_rewind_lose_nothing() {
    let world = World::new();
    let claude = Simulated::new(&world);
    let early = work_that_stays(&claude);
    claude.say("Always use Postgres.");
    let prompt = claude.parent.borrow().clone();
    claude.edit("src/one.rs");
    // Parallel calls, or a retry.
    claude.parent.replace(prompt);
    claude.edit("src/two.rs");
    claude.reply("Both are done.");
    // A late word from a hook of an earlier turn, and a subagent's prompt.
    let end = claude.parent.replace(early.clone());
    claude.append(json!({ "type": "progress" }));
    let message = json!({ "role": "user", "content": "Survey the code." });
    claude.append(
        json!({ "type": "user", "isSidechain": true, "parentUuid": early, "message": message }),
    );
    claude.parent.replace(end);
    claude.say("Now the export.");
    claude.reply("It streams.");
    // "Summarize from here" names the last line that it keeps.
    let kept = json!({ "anchorUuid": "b0", "tailUuid": early });
    claude.append(json!({
        "type": "system", "subtype": "compact_boundary", "uuid": "b0", "parentUuid": null,
        "logicalParentUuid": early, "compactMetadata": { "messagesSummarized": 9, "preservedSegment": kept },
    }));
    claude.say("And the import.");
    let restored = claude.compact("Work went on.");
    assert_has(&restored, &["Always use Postgres.", "src/one.rs", "src/two.rs", "Now the export."]);
    assert_lacks(&claude.layer(2), &["abandoned"]);
}

#[test]
fn an_audit_does_not_count_rewound_work_as_dropped() {
    let world = World::new();
    let claude = Simulated::new(&world);
    let point = work_that_stays(&claude);
    work_to_rewind(&claude);
    claude.parent.replace(point);
    claude.say("Now the export.");
    claude.compact("Work went on.");
    let audit = world.handoff(&["audit", claude.transcript.to_str().unwrap(), "--json"]).ok();
    assert_has(&audit, &["Never push to main.", "kept.rs"]);
    assert_lacks(&audit, &["gone.rs", "make migrate"]);
}

#[test]
fn a_fork_has_what_its_parent_had_and_then_they_part() {
    let world = World::new();
    let (parent, fork) = (Simulated::new(&world), Simulated::with_id(&world, FORK));
    work_that_stays(&parent);
    parent.compact("DECISION: Post in cents");
    hand_off(&parent, "Queue jobs in SQLite");
    assert_eq!(fork.start("fork"), "");
    fork.append_raw(format!(
        "{}\n",
        json!({ "type": "queue-operation", "operation": "enqueue", "timestamp": "2026-03-02T09:00:00Z", "content": "Never use tabs." })
    ));
    copy_lines(&parent, &fork);
    // The parent goes on before the fork's first turn is over.
    work_to_rewind(&parent);
    hand_off(&parent, "Shard by tenant");
    fork.say("Never use tabs.");

    let restored = fork.compact("Work went on.");
    assert_has(&restored, &KEPT);
    assert_has(&restored, &["Post in cents", "Queue jobs in SQLite", "Never use tabs."]);
    assert_lacks(&restored, &[&REWOUND[..], &["Shard"]].concat());
    let layer2 = fork.layer(2);
    let places = ["> Build the ledger.", "> Never use tabs."].map(|message| {
        assert_eq!(layer2.matches(message).count(), 1, "{layer2}");
        layer2.find(message)
    });
    assert!(places.is_sorted(), "{layer2}");
    assert_lacks(&parent.compact("Work went on."), &["tabs"]);
    assert_eq!(world.hook_errors(), "");
}

#[test]
fn a_fork_can_be_rewound_and_forked_without_its_parent() {
    let world = World::new();
    let (parent, fork) = (Simulated::new(&world), Simulated::with_id(&world, FORK));
    work_that_stays(&parent);
    // Enough to be sealed.
    for page in 0..40 {
        parent.append_user(format!("Look at page {page}. {}", "very long ".repeat(480)));
    }
    parent.compact("DECISION: Post in cents");
    let point = parent.parent.borrow().clone();
    work_to_rewind(&parent);
    copy_lines(&parent, &fork);
    fork.start("fork");
    world.handoff(&["purge", &parent.id]).ok();
    fork.parent.replace(point);
    fork.say("Never use tabs.");
    fork.compact("Work went on.");

    let second = Simulated::with_id(&world, "f02c0001-0000-4000-8000-000000000003");
    copy_lines(&fork, &second);
    second.start("fork");
    let restored = second.compact("Work went on.");
    assert_has(&restored, &["Never push to main.", "Never use tabs.", "Post in cents"]);
    assert_lacks(&restored, &REWOUND);
    assert_eq!(world.hook_errors(), "");
}

#[test]
fn a_fork_that_is_compacted_before_it_has_a_transcript_is_restored_at_its_first_prompt() {
    let world = World::new();
    let (parent, fork) = (Simulated::new(&world), Simulated::with_id(&world, FORK));
    work_that_stays(&parent);
    parent.compact("DECISION: Post in cents");
    fork.start("fork");
    fork.fire("PreCompact", json!({ "trigger": "manual" }));
    assert_eq!(fork.start("compact"), "");
    fork.fire("PostCompact", json!({ "compact_summary": "Work went on." }));
    copy_lines(&parent, &fork);
    assert_has(&added_context(&fork.say("Go on.")), &["Never push to main.", "Post in cents"]);
    assert_has(&added_context(&fork.say("And on.")), &["<conversation part=\"1/1\">"]);
    assert_eq!(fork.say("And further."), "");
}
