//! `handoff audit`, on transcripts that no hook has seen.

use std::fs;
use std::path::PathBuf;

use handoff_tests::simulated::Simulated;
use handoff_tests::{World, assert_has, assert_lacks, files_below};
use serde_json::json;

use crate::memory::found;

pub const SECRET: &str = "ghp_Zx81Qw7Lm3Np5Rt9Vb2Kd4Hf6Js0Yc8Ug1Ae";

/// Two compactions, filed as Claude Code does for a session in `folder`.
pub fn past_session(world: &World, id: &str, folder: &str, first_prompt: &str) -> PathBuf {
    let (claude, project) = (Simulated::with_id(world, id), world.root.join(folder));
    claude
        .append(json!({ "type": "user", "cwd": project, "message": { "content": first_prompt } }));
    let call = |name: &str, input, output: &str| {
        let id = uuid::Uuid::new_v4().to_string();
        claude.append_assistant(
            json!({ "type": "tool_use", "id": id, "name": name, "input": input }),
            json!({ "input_tokens": 150_000 }),
        );
        claude.append_user(json!([{ "type": "tool_result", "tool_use_id": id, "content": output, "is_error": output.starts_with("Exit") }]));
    };
    let compact = |summary: &str| {
        claude.append(
            json!({ "type": "user", "isCompactSummary": true, "message": { "content": summary } }),
        )
    };
    claude.append_user("永远不要推送到 main。");
    claude.append_user(format!("Log in with {SECRET} and export the orders"));
    claude.append_user("ok");
    call("Write", json!({ "file_path": project.join("src/export.py"), "content": "pass" }), "Done");
    call("Write", json!({ "file_path": project.join("src/money.py"), "content": "pass" }), "Done");
    call("TaskCreate", json!({ "subject": "Add the button" }), "Task #1 created");
    call(
        "Bash",
        json!({ "command": "make zanzibar" }),
        "Exit code 2\nerror: no rule for <b>zanzibar</b>",
    );
    compact("The user said: 永远不要推送到 main。 I wrote export.py.");
    claude.append_assistant(
        json!({ "type": "text", "text": "Going on." }),
        json!({ "input_tokens": 30_000 }),
    );
    compact("Work went on.");
    let slug: String = project
        .to_str()
        .unwrap()
        .chars()
        .map(|mark| if mark.is_ascii_alphanumeric() { mark } else { '-' })
        .collect();
    let filed = world.write(
        world.config.join("projects").join(slug).join(format!("{id}.jsonl")),
        world.read(&claude.transcript),
    );
    fs::remove_file(&claude.transcript).unwrap();
    filed
}

#[test]
fn it_shows_what_each_summary_dropped_and_changes_nothing() {
    let world = World::new();
    past_session(&world, "first", "my 项目", "Add an export");
    let before = files_below(&world.root);
    insta::with_settings!({ filters => vec![(r"\d+ characters", "{n} characters"), (r"projects/[^/]*", "projects/{folder}")] }, {
        insta::assert_snapshot!(world.steady(&world.handoff(&["audit"]).ok()));
    });
    let audit = world.handoff(&["audit", "--json"]).json();
    // This holds whatever the snapshot says: all that a summary dropped would be put back.
    let outcomes =
        json!({ "kept": 0, "restored": 6, "partly_restored": 0, "partly_kept": 0, "left_out": 0 });
    assert_eq!(audit[0]["outcomes"], outcomes);
    assert_eq!(
        audit[0]["compactions"][0]["files"],
        json!({ "kept": 1, "restored": 1, "left_out": 0 })
    );
    assert_has(
        audit[0]["compactions"][1]["restored"].as_str().unwrap(),
        &["永远不要推送到 main", "make zanzibar"],
    );
    assert_lacks(
        &[audit.to_string(), world.handoff(&["audit", "--verbose"]).ok()].concat(),
        &[SECRET],
    );
    assert_eq!(files_below(&world.root), before);
}

#[test]
fn what_a_restore_has_no_room_for_is_not_counted_as_put_back() {
    let world = World::new();
    let claude = Simulated::new(&world);
    (0..900).for_each(|number| {
        _ = claude.append_user(format!(
            "Look at the totals of report {number}, which differ from the export"
        ))
    });
    claude.append(json!({ "type": "user", "isCompactSummary": true, "message": { "content": "Reports were read." } }));
    let compaction = world
        .handoff(&["audit", "--json", claude.transcript.to_str().unwrap()])
        .json()[0]["compactions"][0]
        .take();
    let shown =
        compaction["restored"].as_str().unwrap().matches("user: Look at the totals").count();
    assert_eq!(
        compaction["messages"],
        json!({ "kept": 0, "restored": shown, "left_out": 900 - shown })
    );
    assert!((1..900).contains(&shown));
}

#[test]
fn it_takes_this_project_or_all_or_the_files_given() {
    let world = World::new();
    assert_has(&world.handoff(&["audit"]).failed(), &["has no transcript", "--all"]);
    let own = past_session(&world, "own", "my 项目/web", "Add an export");
    past_session(&world, "namesake", "my 别的", "Add a login");
    let sessions = |flag: &[&str]| {
        world.handoff(&[&["audit", "--json"], flag].concat()).json().as_array().unwrap().len()
    };
    assert_eq!([sessions(&[]), sessions(&["--all"])], [1, 2]);
    world.write("packed.gz", b"\x1f\x8b\x08\n\xff\n");
    let printed =
        world.handoff(&["audit", "missing.jsonl", "packed.gz", own.to_str().unwrap()]).failed();
    assert_has(
        &printed,
        &[
            "no transcript missing.jsonl",
            "packed.gz is not a Claude Code transcript",
            "Transcripts read: 1.",
        ],
    );
}

#[test]
fn an_import_is_searchable_redacted_repeatable_and_never_the_latest_session() {
    let world = World::new();
    past_session(&world, "first", "my 项目", "Add an export");
    for _ in 0..2 {
        assert_has(&world.handoff(&["audit", "--import"]).ok(), &["now covers, redacted: 1."]);
    }
    assert_eq!(found(&world, &["export the orders"], "timestamp")[0], "2026-03-02T09:00:00Z");
    assert_has(&found(&world, &["zanzibar"], "source").concat(), &["log"]);
    assert_lacks(&world.stored(), &[SECRET]);
    assert_eq!(fs::read_dir(&world.project).unwrap().count(), 0);
    world.handoff(&["resume"]).failed();
    world.handoff(&["purge", "--imported"]).ok();
    assert_eq!(found(&world, &["zanzibar"], "id").len(), 0);
}

#[test]
fn namesakes_are_told_apart_and_no_time_is_made_up() {
    let world = World::new();
    for folder in ["one", "two"] {
        let write = |id: &str| json!({ "type": "tool_use", "id": id, "name": "Write", "input": { "file_path": format!("{id}/mod.rs") } });
        let results = ["a", "b"].map(|id| json!({ "type": "tool_result", "tool_use_id": id }));
        let lines = [
            json!({ "type": "assistant", "gitBranch": SECRET, "message": { "content": [write("a"), write("b")] } }),
            json!({ "type": "user", "message": { "content": results } }),
            json!({ "type": "user", "isCompactSummary": true, "message": { "content": "I wrote a/mod.rs." } }),
        ];
        world.write(format!("{folder}/s.jsonl"), lines.map(|line| format!("{line}\n")).concat());
    }
    let audits =
        world.handoff(&["audit", "--json", "--import", "one/s.jsonl", "two/s.jsonl"]).json();
    assert_ne!(audits[0]["session"], audits[1]["session"]);
    let compaction = &audits[0]["compactions"][0];
    assert_eq!(
        (&compaction["files"]["restored"], &compaction["timestamp"]),
        (&json!(1), &json!(null))
    );
    assert_lacks(&world.stored(), &[SECRET]);
}

#[test]
fn the_report_takes_the_id_that_sessions_shows() {
    let world = World::new();
    past_session(
        &world,
        "0a570000-0000-4000-8000-000000000000",
        "other",
        "Price the celadon glaze",
    );
    assert_has(
        &world.handoff(&["report", "0a570000", "-o", "-"]).ok(),
        &["Price the celadon glaze"],
    );
    assert_has(&world.handoff(&["report", "0b0b0000"]).failed(), &["0b0b0000"]);
}
