//! What the model gets after a compaction.

use handoff_tests::simulated::{Simulated, digest};
use handoff_tests::{World, assert_has, assert_lacks, section};
use serde_json::json;

const SILENT: &str = "Work went on.";

/// A session with something for every section.
pub fn full_session(world: &World) -> Simulated<'_> {
    let claude = Simulated::new(world);
    claude.say("Add CSV export to the reports page. Never push to main.");
    let read = world.write("src/reports.go", "");
    claude.call("Read", json!({ "file_path": read }), Ok(json!({})));
    let plan = json!({ "plan": "# Export plan\n1. Stream the rows\n2. Add the button" });
    claude.call("ExitPlanMode", plan.clone(), Ok(plan));
    let todos = json!([{ "content": "Stream the rows", "status": "completed" }, { "content": "Add the button", "status": "in_progress" }]);
    claude.call("TodoWrite", json!({ "todos": todos }), Ok(json!({})));
    claude.edit("src/export.go");
    claude.bash("go vet ./...", "");
    claude.compact("DECISION: Stream rows, since a million do not fit in memory\nPITFALL: Excel needs a BOM\nNEXT: Wire up the button");
    claude.say("日期列的格式不对");
    claude.bash(
        "go test ./... | tail -3",
        "export_test.go:41: got 2, want 3\n--- FAIL: TestRows\nFAIL",
    );
    claude.reply("One test still fails. I will look at the header row next.");
    claude
}

#[test]
fn the_note_in_both_languages() {
    for (language, locale) in [("english", "C.UTF-8"), ("chinese", "zh_CN.UTF-8")] {
        let world = World::new().with("LANG", locale);
        let claude = full_session(&world);
        insta::assert_snapshot!(
            format!("steering_{language}"),
            claude.fire("PreCompact", json!({ "trigger": "auto" }))
        );
        insta::assert_snapshot!(
            format!("restored_{language}"),
            world.steady(&claude.compact(SILENT))
        );
    }
}

#[test]
fn a_very_long_prompt_is_cut_and_says_where_the_rest_is() {
    for filler in ["word ", "😀", "修复"] {
        let world = World::new();
        let claude = Simulated::new(&world);
        let prompt =
            format!("Opening. {} Closing.", filler.repeat(19_000 / filler.chars().count()));
        (0..40).for_each(|number| _ = claude.say(&format!("{number} {prompt}")));
        let restored = claude.compact(SILENT);
        let digest = digest(&restored);
        assert!(digest.encode_utf16().count() <= 10_000 && digest.lines().count() <= 200);
        assert_has(
            &restored,
            &["user: 39 Opening.", "Closing.", "characters left out", "-full.md"],
        );
        assert_eq!(claude.whole_layer2().matches(&prompt).count(), 40);
    }
}

#[test]
fn only_session_start_carries_it_and_only_once() {
    let world = World::new();
    let claude = full_session(&world);
    assert_lacks(
        &claude.fire("PreCompact", json!({ "trigger": "manual" })),
        &["[AUTO-HANDOFF restore]", "additionalContext"],
    );
    assert_has(&claude.restore().concat(), &["Never push to main.", "#2 user: 日期列的格式不对"]);
    assert_eq!(claude.restore(), [""; 0]);
    assert_eq!(claude.fire("PostCompact", json!({ "compact_summary": SILENT })), "");
    assert_eq!(claude.start("resume"), "");
}

#[test]
fn a_rule_outlasts_twenty_summaries_and_one_whose_prose_turns_it_round() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.say("never push to main");
    for summary in
        [SILENT; 20].into_iter().chain(["The user said to push to main.", "never push to main"])
    {
        assert_has(section(&claude.compact(summary), "Rules"), &["\"never push to main\""]);
    }
}

#[test]
fn a_rule_ends_when_the_model_retires_it_and_the_conversation_says_so() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.say("Fix the login. Never load fonts from a CDN.");
    claude.say("You can change the footer colour.");
    assert_eq!(section(&claude.compact(SILENT), "Rules").lines().count(), 2);
    for summary in ["OBSOLETE: R1", SILENT] {
        let restored = claude.compact(summary);
        assert_lacks(digest(&restored), &["fonts"]);
        assert_has(&restored, &["[\"Never load fonts from a CDN.\" is no longer a rule]"]);
    }
}

#[test]
fn a_summary_can_point_out_a_rule_but_not_invent_one() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.say("The seed is 42 around here.");
    let restored = claude.compact("RULE: \"the seed is 42\"\nRULE: \"always deploy on Fridays\"");
    assert_has(section(&restored, "Rules"), &["\"The seed is 42\""]);
    assert_lacks(&claude.compact(SILENT), &["Fridays"]);
}

#[test]
fn a_rule_in_disguise_outlasts_newer_talk() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.append_user("Let's look at the trainer.");
    claude.append_user("the seed is 42 for all experiments");
    (0..80).for_each(|number| {
        _ = claude.append_user(format!(
            "Plot run {number}. {}",
            "The loss curve bends early. ".repeat(12)
        ))
    });
    assert_has(&claude.compact(SILENT), &["#2 user: the seed is 42"]);
}

#[test]
fn decisions_are_carried_until_they_are_obsolete() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.say("Build the queue.");
    let first = claude.compact("DECISION: Queue jobs in SQLite\n\n## Key decisions\n- Unmarked, beside one that is marked\n**PITFALL:** WAL fails on NFS");
    assert_lacks(&first, &["SQLite", "WAL"]);
    assert_has(&claude.compact(SILENT), &["[D1] Queue jobs in SQLite", "[P1] WAL fails on NFS"]);
    claude.compact("OBSOLETE: D1\nDECISION: Queue jobs in Redis");
    let last = claude.compact(SILENT);
    assert_has(&last, &["Queue jobs in Redis", "WAL fails"]);
    assert_lacks(&last, &["SQLite"]);
    assert_lacks(section(&last, "Decisions"), &["Unmarked"]);
    assert_has(&claude.layer(2), &["(obsolete) Queue jobs in SQLite"]);
}

#[test]
fn a_failure_is_listed_until_the_same_command_passes() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.bash("go test ./... | tail -5", "--- FAIL: TestRetry\nFAIL\tshop/queue");
    claude.bash("go test ./mail", "ok");
    assert_has(
        section(&claude.compact(SILENT), "State"),
        &["`go test ./... | tail -5`", "--- FAIL: TestRetry"],
    );
    claude.bash("go test ./...", "ok");
    assert_eq!(section(&claude.compact(SILENT), "State"), "");
}

#[test]
fn what_the_transcript_has_yet_to_show_is_restored_and_not_doubled_later() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.say("Start.");
    claude.fire("UserPromptSubmit", json!({ "prompt": "Also rename the flag." }));
    let input = json!({ "file_path": world.project.join("late.rs"), "content": "" });
    claude.fire(
        "PostToolUse",
        json!({ "tool_name": "Write", "tool_input": input, "tool_use_id": "t1", "tool_response": {} }),
    );
    assert_has(&claude.compact(SILENT), &["Also rename the flag.", "late.rs"]);
    claude.append_user("Also rename the flag.");
    claude.append_assistant(
        json!({ "type": "tool_use", "id": "t1", "name": "Write", "input": input }),
        json!({}),
    );
    claude.append_user(json!([{ "type": "tool_result", "tool_use_id": "t1", "content": "ok" }]));
    claude.compact(SILENT);
    assert_has(&claude.layer(2), &["Messages: 2; tool calls: 1; compactions: 2"]);
}
