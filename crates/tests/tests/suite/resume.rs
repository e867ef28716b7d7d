//! `handoff resume`.

use handoff_tests::simulated::{SESSION, Simulated, added_context, digest};
use handoff_tests::{World, assert_has, assert_lacks, section};
use serde_json::{Value, json};

use crate::commands::dialogue;
use crate::handoffs::{slash, varying};
use crate::restore::full_session;

fn resumed(world: &World, name: &[&str]) -> Value {
    world.handoff(&[&["resume", "--json"], name].concat()).json()
}

#[test]
fn a_document_with_what_changed_in_git_and_the_other_choices() {
    let world = World::new().in_git();
    let remote = world.root.join("remote.git");
    world.git(&["init", "--bare", remote.to_str().unwrap()]);
    world.git(&["remote", "add", "origin", remote.to_str().unwrap()]);
    world.git(&["push", "origin", "main"]);
    let older = world.write(
        ".claude/handoffs/2020-01-01-090000-older.md",
        "# Handoff: Older work\n## Next\n- Old step",
    );
    let claude = full_session(&world);
    slash(&claude, "handoff", "export");
    claude.reply("## Next\n- Fix the header in src/export.go:12");
    world.git(&["switch", "-c", "header"]);
    world.git(&["commit", "--allow-empty", "-m", "Fix the header"]);
    world.write("draft.txt", "");
    insta::with_settings!({ filters => [varying(), vec![(r"\d+ months", "{n} months")]].concat() }, {
        insta::assert_snapshot!(dialogue(&world, &["resume", "resume nothing-like-it"]));
    });
    for name in [older.to_str().unwrap(), ".claude/handoffs/2020-01-01-090000-older.md", "older"] {
        assert_eq!(resumed(&world, &[name])["next_step"], "Old step");
    }
}

#[test]
fn a_session_that_went_on_is_newer_than_its_document_and_an_idle_one_is_not() {
    let world = World::new();
    let claude = full_session(&world);
    world.handoff(&["save", "early"]).ok();
    slash(&Simulated::with_id(&world, "idle-session"), "handoff-status", "");
    assert_eq!(resumed(&world, &[])["used"]["kind"], "document");
    claude.edit("src/later.go");
    let newest = resumed(&world, &[]);
    assert_eq!(
        (&newest["used"]["name"], &newest["others"][0]["kind"]),
        (&json!(SESSION), &json!("document"))
    );
    assert_has(newest["text"].as_str().unwrap(), &["src/later.go", "Never push to main."]);
    assert_has(&world.handoff(&["resume", "early"]).ok(), &["Its session went on afterwards"]);
}

#[test]
fn a_session_that_never_saved_gets_its_layers_and_another_worktree_is_left_out() {
    let mut world = World::new().in_git();
    let claude = Simulated::new(&world);
    claude.say("Rename the flag.");
    assert_has(
        &world.handoff(&["resume", &SESSION[..6]]).ok(),
        &["Go on with the request that was in hand: \"Rename the flag.\""],
    );
    assert_has(&claude.layer(2), &["Rename the flag."]);
    world.git(&["worktree", "add", "second"]);
    world.project.push("second");
    assert_has(&world.handoff(&["resume"]).failed(), &["nothing to resume"]);
}

#[test]
fn an_inherited_rule_can_be_lifted() {
    let world = World::new();
    full_session(&world);
    let next = Simulated::with_id(&world, "next-session");
    assert_has(&added_context(&slash(&next, "handoff-resume", "")), &["Never push to main."]);
    slash(&next, "handoff-resume", "");
    next.say("you can push now");
    let restored = next.compact("Work went on.");
    assert_has(
        section(&restored, "Rules"),
        &["(earlier session) \"Never push to main.\"\n  - Later"],
    );
    assert_eq!(digest(&restored).matches("Never push").count(), 1);
}

#[test]
fn other_tools_documents_as_people_save_them() {
    let listed = "# Handoff: Invoices\n\n## Session Metadata\n\n- **Created**: 2025/3/2 09:00:00\n- Project: `D:\\work\\shop`\n- BRANCH: `tax`\n\n\
        ### Recent Commits\n\n- `1234abc` Add VAT\n\n## Immediate Next Steps\n\n1. [x] Add VAT\n2. Round per line,\n   not per invoice\n";
    let terse = "# Handoff: Invoices\n> 2025-03-02 · tax @ 1234abc · clean\n\n## NEXT\n\n\nRound per line, not per invoice\n\n## Verify\nmake test # all pass\n";
    let node = "# 交接文档: Invoices\n## 会话元数据\n- 创建时间：2025-03-02 09:00:00\n- Git 分支：tax\n### 近期提交\n  - 1234abc Add VAT\n\
        ## 待办工作\n### 下一步（按优先级）\n1. [TODO: 第一步]\n2. Round per line, not per invoice\n";
    for clean in [listed, terse, node] {
        for text in [clean.to_owned(), format!("\u{feff}{}", clean.replace('\n', " \r\n"))] {
            let world = World::new().in_git();
            world.write(".claude/handoffs/2025-03-02-0900-notes.md", &text);
            let found = resumed(&world, &[]);
            let facts = [
                &found["used"]["title"],
                &found["git"]["saved_branch"],
                &found["git"]["missing_commit"],
                &found["next_step"],
            ];
            assert_eq!(
                facts,
                ["Invoices", "tax", "1234abc", "Round per line, not per invoice"],
                "{text}"
            );
            assert_eq!(found["used"]["timestamp"], 1_740_906_000);
            assert_eq!(
                found["text"].as_str().unwrap().contains("The project differs"),
                clean == listed
            );
        }
    }
}

#[test]
fn the_node_plugins_digest_or_else_its_log() {
    let world = World::new();
    let edit = json!({ "ts": 1_760_000_000_000_u64, "tool": "Edit", "input": "{\"file_path\":\"src/pay.js\",\"old_string\":\"const a...[truncated]", "output": "" });
    world.write(".claude/auto-handoff-obs-a8c49974.jsonl", format!("{edit}\r\n\r\n"));
    assert_has(
        &world.handoff(&["resume"]).ok(),
        &["Resuming from the log", "Files changed: src/pay.js"],
    );
    world.write(
        ".claude/auto-handoff-memory-a8c49974.md",
        "# 会话记忆摘要\n## 任务\n支付\n## 下一步\n1. 补上退款\n",
    );
    let found = resumed(&world, &["a8c49974.md"]);
    assert_eq!(
        (&found["next_step"], &resumed(&world, &[])["used"]),
        (&json!("补上退款"), &found["used"])
    );
}

#[test]
fn a_long_document_keeps_what_tells_how_to_go_on() {
    let world = World::new();
    let filler: String =
        (0..60).map(|number| format!("## Part {number}\n{}\n", "😀 word ".repeat(200))).collect();
    world.write(
        "HANDOFF.md",
        format!(
            "# Big\n{filler}## Gotchas\n- token: ghp_Zx81Qw7Lm3Np5Rt9Vb2Kd4Hf6Js0Yc8Ug1Ae expires\n## Next\n- Ship it\n"
        ),
    );
    let text = world.handoff(&["resume"]).ok();
    assert!(text.encode_utf16().count() <= 10_000);
    assert_has(&text, &["> - Ship it", "expires", "This is not all of it", "HANDOFF.md"]);
    assert_lacks(&text, &["Zx81"]);
}

#[test]
fn what_is_no_document_is_refused_with_the_cause() {
    let world = World::new();
    for (name, content, cause) in [
        (".env", &b"A=1"[..], "not a handoff document"),
        ("empty.md", b"\n", "is empty"),
        ("wide.md", b"\xff\xfe#\0", "not UTF-8"),
    ] {
        world.write(name, content);
        assert_has(&world.handoff(&["resume", name]).failed(), &[cause]);
    }
}

#[test]
fn a_list_that_the_work_has_left_behind_is_not_the_next_step() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.say("Add the export.");
    let todos = json!({ "todos": [{ "content": "Read the schema", "status": "in_progress" }] });
    claude.call("TodoWrite", todos, Ok(json!({})));
    let next_step = || world.handoff(&["resume", "--json"]).json()["next_step"].clone();
    for request in ["Quote the commas.", "Add a header.", "Add the totals row."] {
        assert_eq!(next_step(), "Read the schema");
        claude.say(request);
        claude.edit("export.go");
        claude.reply("That is done.");
    }
    assert_has(next_step().as_str().unwrap(), &["Add the totals row."]);
    assert_has(&world.handoff(&["resume"]).ok(), &["some may be done", "Read the schema"]);
}

#[test]
fn after_a_crash_it_gives_git_as_it_is_now_and_the_request_that_was_cut_off() {
    let world = World::new().in_git();
    let claude = Simulated::new(&world);
    claude.say("Run the tests.");
    claude.call("Bash", json!({ "command": "pytest" }), Err("Exit code 127\npytest: not found"));
    claude.reply("There is no pytest here.");
    claude.compact("Work went on.");
    claude.say("Add the totals row.");
    claude.edit("totals.py");
    for subject in ["Add the row", "Round the totals"] {
        world.git(&["commit", "--allow-empty", "-m", subject]);
    }
    assert_has(resumed(&world, &[])["next_step"].as_str().unwrap(), &["Add the totals row."]);
    let text = world.handoff(&["resume"]).ok();
    assert_has(&text, &[world.git(&["rev-parse", "--short=7", "HEAD"]).trim(), "Round the totals"]);
    assert_lacks(&text, &["No new commits"]);
}

#[test]
fn a_clone_is_the_same_project() {
    let world = World::new().in_git();
    let claude = full_session(&world);
    slash(&claude, "handoff", "export");
    claude.reply("## Next\n- Fix the header");
    let clone = world.root.join("clone");
    world.git(&["clone", ".", clone.to_str().unwrap()]);
    let document = handoff_tests::files_below(&world.project.join(".claude/handoffs"))
        .into_iter()
        .find(|file| file.extension().is_some_and(|it| it == "md"));
    let mut resume = world.command(handoff_tests::plugin::staged().join("bin/handoff"));
    let text = handoff_tests::Ran::of(resume.current_dir(clone).arg("resume").args(document)).ok();
    assert_has(&text, &["Fix the header"]);
    assert_lacks(&text, &["differs"]);
}

#[test]
fn a_later_question_that_did_no_work_does_not_win_over_the_open_session() {
    let world = World::new();
    full_session(&world);
    std::thread::sleep(std::time::Duration::from_secs(1));
    let one_shot = Simulated::with_id(&world, "one-shot");
    one_shot.say("What is 2 + 2?");
    one_shot.reply("4");
    one_shot.fire("SessionEnd", json!({ "reason": "other" }));
    assert_has(&world.handoff(&["resume"]).ok(), &["#1 user: Add CSV export"]);
}

#[test]
fn a_crash_in_a_call_leaves_the_request_in_hand_whatever_the_model_had_said() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.say("Migrate the database.");
    claude.append_assistant(json!({ "type": "text", "text": "Now migrating." }), json!({}));
    let call = json!({ "type": "tool_use", "id": "t1", "name": "Bash", "input": { "command": "make migrate" } });
    claude.append_assistant(call, json!({}));
    let cut_off = "#1 call: Bash make migrate → not run to its end\n";
    assert_has(&world.handoff(&["resume"]).ok(), &["The request in hand (#1)", cut_off]);
    claude.say("Never mind.");
    claude.reply("All right.");
    assert_lacks(&world.handoff(&["resume"]).ok(), &["#2 call", "in hand"]);
}

#[test]
fn nor_does_a_later_request_that_did_some_work_while_that_session_is_running() {
    let world = World::new().with("CLAUDE_PID", &std::process::id().to_string());
    full_session(&world);
    std::thread::sleep(std::time::Duration::from_secs(1));
    let one_shot = Simulated::with_id(&world, "one-shot");
    one_shot.say("Fix the typo.");
    one_shot.edit("README.md");
    one_shot.reply("It is fixed.");
    one_shot.fire("SessionEnd", json!({ "reason": "other" }));
    assert_has(&world.handoff(&["resume"]).ok(), &["#1 user: Add CSV export"]);
}
