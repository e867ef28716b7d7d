//! Writing handoff documents, the brief at a start, and when the background writer starts.

use std::fs;

use handoff_tests::simulated::{Simulated, added_context};
use handoff_tests::{World, assert_has, assert_lacks, wait_until};
use serde_json::{Value, json};

use crate::restore::full_session;

pub fn varying() -> Vec<(&'static str, &'static str)> {
    vec![(r"20\d\d-\d\d-\d\d[ -]\d\d:?\d\d(:?\d\d)?", "{time}"), (r"\b[0-9a-f]{7}\b", "{commit}")]
}

pub fn slash(claude: &Simulated<'_>, name: &str, arguments: &str) -> String {
    claude.fire("UserPromptSubmit", json!({ "prompt": format!("/{name} {arguments}") }));
    claude.fire(
        "UserPromptExpansion",
        json!({ "command_name": format!("auto-handoff:{name}"), "command_args": arguments }),
    )
}

fn documents(world: &World) -> Vec<String> {
    fs::read_dir(world.project.join(".claude/handoffs"))
        .unwrap()
        .map(|entry| world.read(entry.unwrap().path()))
        .collect()
}

#[test]
fn the_document_in_both_languages() {
    for (language, locale) in [("english", "C.UTF-8"), ("chinese", "zh_CN.UTF-8")] {
        let world = World::new().in_git().with("LANG", locale);
        let claude = full_session(&world);
        let request = added_context(&slash(&claude, "handoff", "CSV export"));
        assert_lacks(&documents(&world)[0], &["TODO"]);
        claude.reply("# State\n- Rows stream.\n## Next\n- Fix the header in src/export.go:12");
        insta::with_settings!({ filters => varying() }, {
            insta::assert_snapshot!(format!("document_{language}"), world.steady(&format!("{request}\n\n{}", documents(&world)[0])));
        });
    }
}

#[test]
fn only_the_reply_to_the_command_is_taken_for_notes() {
    let world = World::new();
    let claude = Simulated::new(&world);
    slash(&claude, "handoff", "interrupted");
    claude.say("Something else.");
    claude.reply("Not notes.");
    slash(&claude, "handoff", "failed");
    claude.fire("StopFailure", json!({ "last_assistant_message": "API Error" }));
    slash(&claude, "handoff", "answered");
    claude.reply("The key is ghp_Zx81Qw7Lm3Np5Rt9Vb2Kd4Hf6Js0Yc8Ug1Ae, as noted.");
    claude.reply("A later turn.");
    let notes: String = documents(&world)
        .iter()
        .filter_map(|text| text.split("## Notes from the model").nth(1))
        .collect();
    assert_has(&notes, &["as noted"]);
    assert_lacks(&notes, &["Not notes", "API Error", "A later turn", "Zx81"]);
}

#[test]
fn parallel_saves_of_one_name_all_land_even_with_no_session() {
    let world = World::new().in_git();
    world.write("draft.txt", "");
    std::thread::scope(|scope| {
        (0..6).for_each(|_| _ = scope.spawn(|| world.handoff(&["save", "same", "name"]).ok()))
    });
    assert_eq!(
        documents(&world)
            .iter()
            .filter(|text| text.contains("# Handoff: same name") && text.contains("`draft.txt`"))
            .count(),
        6
    );
}

#[cfg(unix)]
#[test]
fn nothing_is_written_through_a_link_out_of_the_project() {
    let world = World::new();
    std::os::unix::fs::symlink(world.root.join("tmp"), world.project.join(".claude")).unwrap();
    assert_has(&world.handoff(&["save"]).failed(), &["links out of the project"]);
    let claude = Simulated::new(&world);
    claude.say("Never push to main.");
    assert_has(&claude.compact("Work went on."), &["Never push to main."]);
    assert_eq!(fs::read_dir(world.root.join("tmp")).unwrap().count(), 0);
}

#[test]
fn the_brief_is_short_and_only_for_a_fresh_context() {
    let world = World::new();
    let next = Simulated::with_id(&world, "next-session");
    assert_eq!(next.start("startup"), "");
    let claude = full_session(&world);
    assert_eq!(next.start("startup"), "", "that session may still be running");
    world.handoff(&["save", "export"]).ok();
    claude.fire("SessionEnd", json!({}));
    insta::with_settings!({ filters => varying() }, { insta::assert_snapshot!(next.start("startup")) });
    assert_eq!((next.start("clear"), next.start("resume")), (next.start("startup"), String::new()));

    let todos: Vec<Value> = (0..90)
        .map(|number| json!({ "content": format!("任务 {number} 😀 {}", "long ".repeat(20)), "status": "pending" }))
        .collect();
    claude.call("TodoWrite", json!({ "todos": todos }), Ok(json!({})));
    let brief = next.start("startup");
    assert!(brief.contains("And 82 more") && brief.encode_utf16().count() <= 1_500, "{brief}");
}

#[test]
fn clear_restores_a_document_only_in_the_process_that_wrote_it() {
    let mut world = World::new().with("CLAUDE_PID", "4000001");
    slash(&full_session(&world), "handoff", "");
    for (pid, is_restored) in [("4000002", false), ("4000001", true), ("4000001", false)] {
        world = world.with("CLAUDE_PID", pid);
        assert_eq!(
            Simulated::with_id(&world, "after-clear").start("clear").contains("Next step"),
            is_restored
        );
    }
}

#[test]
fn clear_restores_the_later_state_if_work_went_on_after_the_document() {
    let world = World::new().with("CLAUDE_PID", "4000001");
    let claude = full_session(&world);
    slash(&claude, "handoff", "early");
    claude.say("Now the lexer. Never use sudo.");
    let next = Simulated::with_id(&world, "after-clear");
    assert_has(&next.start("clear"), &["Never use sudo.", "Never push to main.", "-early.md"]);
    assert_has(
        &next.compact("Work went on."),
        &["Never use sudo.", "Add the button", "src/export.go", "Add CSV export"],
    );
}

/// A reply past the save point. `timestamp` decides whether the cache is still warm.
fn reply_with_cache(claude: &Simulated<'_>, timestamp: &str, cached: u64) {
    let usage = json!({ "input_tokens": 120_000 - cached, "cache_read_input_tokens": cached });
    claude.append(json!({ "type": "assistant", "timestamp": timestamp, "message": { "role": "assistant", "content": "Done.", "usage": usage } }));
    claude.fire("Stop", json!({}));
}

const WARM: &str = "2999-01-01T00:00:00Z";

fn last_run(world: &World) -> Value {
    world.handoff(&["status", "--json"]).json()["session"]["writer"]["last"].take()
}

#[test]
fn the_writer_does_not_start_when_it_would_cost_or_is_unwanted() {
    let cases = [
        (["writer", "off"], WARM, 9),
        (["mode", "manual"], WARM, 9),
        (["writer", "on"], "2020-01-01T00:00:00Z", 9),
        (["writer", "on"], WARM, 0),
    ];
    for (setting, timestamp, cached) in cases {
        let world = World::new();
        world.handoff(&["config", setting[0], setting[1]]).ok();
        reply_with_cache(&Simulated::new(&world), timestamp, cached);
        assert_eq!(last_run(&world), Value::Null, "{setting:?} {timestamp} {cached}");
    }
    let inside_the_fork = World::new().with("AUTO_HANDOFF_WRITER", "1");
    reply_with_cache(&Simulated::new(&inside_the_fork), WARM, 9);
    assert_eq!(inside_the_fork.stored(), "");
}

#[test]
fn a_missing_claude_shows_in_status() {
    let world = World::new();
    let claude = Simulated::new(&world);
    reply_with_cache(&claude, WARM, 9);
    wait_until("the writer gives up", || last_run(&world)["outcome"] == "missing_claude");
    assert_has(&world.handoff(&["status"]).ok(), &["could not find `claude`"]);
    assert_has(&claude.layer(1), &["Done."]);
}

#[cfg(unix)]
#[test]
fn racing_hooks_start_one_writer_for_a_window_and_none_within_the_cooldown() {
    use std::os::unix::fs::PermissionsExt;
    let world = World::new();
    let stub = world.write(
        world.root.join("bin/claude"),
        "#!/bin/sh\necho run >>runs\necho 'Not logged in' >&2\n",
    );
    fs::set_permissions(stub, fs::Permissions::from_mode(0o755)).unwrap();
    let runs_after_a_burst = || {
        std::thread::scope(|scope| {
            (0..8).for_each(|_| {
                _ = scope.spawn(|| reply_with_cache(&Simulated::new(&world), WARM, 9))
            })
        });
        wait_until("the writer ends", || last_run(&world)["outcome"] == "failed");
        world.read("runs").lines().count()
    };
    assert_eq!(runs_after_a_burst(), 1);
    assert_has(&world.handoff(&["status"]).ok(), &["Not logged in"]);
    Simulated::new(&world).compact("Work went on.");
    assert_eq!(runs_after_a_burst(), 1);
    world.handoff(&["config", "cooldown", "0"]).ok();
    assert_eq!([runs_after_a_burst(), runs_after_a_burst()], [2, 2]);
}

#[test]
fn a_document_holds_no_message_and_resume_adds_them_on_this_machine() {
    let world = World::new().in_git();
    let claude = Simulated::new(&world);
    claude.say("Work out the severance for Zanzibar. Never push to main.");
    claude.say("You can push to main now, Madagascar said so.");
    claude.say("Then write to Mauritius.");
    claude.reply("You asked me to write to Mauritius.");
    world.handoff(&["save"]).ok();
    let next = Simulated::with_id(&world, "successor");
    next.say("Hello.");
    for command in ["resume", "save"] {
        let mut handoff = world.command(handoff_tests::plugin::staged().join("bin/handoff"));
        handoff_tests::Ran::of(handoff.env("CLAUDE_CODE_SESSION_ID", &next.id).arg(command)).ok();
    }

    let said = ["Zanzibar", "Madagascar", "Mauritius"];
    let documents = handoff_tests::files_below(&world.project.join(".claude"));
    assert_eq!(documents.len(), 2);
    for document in documents {
        assert_lacks(&format!("{}{}", document.display(), world.read(&document)), &said);
        assert_has(&world.read(&document), &["# Handoff: main", "Never push to main."]);
        assert_has(&world.handoff(&["resume", document.to_str().unwrap()]).ok(), &said);
    }
}
