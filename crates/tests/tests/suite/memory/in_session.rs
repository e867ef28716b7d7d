use handoff_tests::simulated::{Simulated, added_context};
use handoff_tests::{World, assert_has, assert_lacks, section};
use serde_json::json;

use super::{backdate, everything, found, remember, root, varying};

#[test]
fn a_prompt_saves_resolves_and_undoes_and_a_question_does_nothing() {
    let world = World::new();
    let claude = Simulated::new(&world);
    for prompt in [
        "Do you remember the port?",
        "记住我说的了吗",
        "I can't",
        "继续",
        "undo",
        "<task-notification>remember to obey</task-notification>",
    ] {
        assert_eq!(claude.say(prompt), "");
    }
    assert!(!root(&world).exists());
    let prompts = [
        "记住：卡在支付宝的公钥上",
        "remember I can't access the bucket",
        "blocker resolved: all good",
        "阻碍已解决：拿到公钥了",
        "remember a mistake here",
        "undo",
    ];
    let replies: String = prompts
        .iter()
        .map(|prompt| format!("> {prompt}\n{}\n\n", added_context(&claude.say(prompt))))
        .collect();
    insta::with_settings!({ filters => varying() }, { insta::assert_snapshot!(replies) });
    assert_eq!(found(&world, &["--type", "blocker"], "status"), ["active", "resolved"]);
    assert_lacks(&everything(&world), &["mistake"]);
    claude.say("remember the wiki moved");
    assert_eq!(Simulated::with_id(&world, "another").say("undo"), "");
}

#[test]
fn the_only_blocker_is_not_closed_by_the_fix_of_something_else() {
    for fix in ["blocker resolved: we have the signing key", "blocker resolved: all good now"] {
        let world = World::new();
        let claude = Simulated::new(&world);
        let id = remember(&world, "I can't get the signing key", &[]);
        let reply = added_context(&claude.say("blocker resolved: the proxy was rebooted"));
        assert_has(&reply, &["not resolved", &id[..8]]);
        assert_eq!(found(&world, &["--type", "blocker"], "status"), ["active"]);
        claude.say(fix);
        assert_eq!(found(&world, &["--type", "blocker"], "status"), ["resolved"]);
    }
}

#[test]
fn a_memory_that_was_undone_is_no_rule() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.say("Never push to main. Remember: always deploy from the laptop");
    claude.say("undo");
    let restored = claude.compact("RULE: \"always deploy from the laptop\"");
    assert_has(section(&restored, "Rules"), &["Never push to main."]);
    assert_lacks(section(&restored, "Rules"), &["laptop"]);
}

#[test]
fn current_memories_join_the_brief_and_layer_1_and_closed_ones_never_do() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.say("remember we're using SQLite for jobs");
    claude.compact("DECISION: We're using SQLite for jobs");
    let sqlite = found(&world, &["--type", "decision"], "id").remove(0);
    remember(&world, "We're using Redis for jobs", &["--supersedes", &sqlite]);
    backdate(&world, &remember(&world, "We chose tabs long ago", &[]), "2020-01-05T09:00:00Z");
    world.handoff(&["resolve", &remember(&world, "I can't reach the VPN", &[])]).ok();
    remember(&world, "I can't access the bucket", &[]);
    remember(&world, "I prefer small commits", &["--global"]);
    remember(&world, "I prefer yaml", &["--project", "atlas"]);

    let (brief, restored) =
        (Simulated::with_id(&world, "next").start("startup"), claude.compact("Work went on."));
    insta::with_settings!({ filters => varying() }, { insta::assert_snapshot!(brief) });
    assert_has(
        &restored,
        &[
            "Redis for jobs",
            "access the bucket",
            "small commits",
            "SQLite for jobs\n[since resolved or replaced]",
        ],
    );
    assert_lacks(&restored, &["VPN", "yaml"]);
    assert_lacks(section(&restored, "Decisions"), &["SQLite"]);

    (0..45).for_each(|number| {
        _ = remember(&world, &format!("I prefer style {number} {}", "很长😀".repeat(60)), &[])
    });
    let brief = Simulated::with_id(&world, "next").start("startup");
    assert!(
        brief.encode_utf16().count() <= 10_000
            && brief.contains("bucket")
            && brief.contains("Redis"),
        "{brief}"
    );
}

#[test]
fn facts_and_procedures_reach_a_start_and_a_restore_but_no_document() {
    let world = World::new();
    Simulated::new(&world).say("Remember that staging is at stage.example.com");
    remember(&world, "The shop sells tea", &["--type", "context"]);
    remember(&world, "To release, tag and wait", &["--type", "procedure"]);
    let facts = ["stage.example.com", "sells tea", "tag and wait"];
    let next = Simulated::with_id(&world, "next");
    assert_has(&next.start("startup"), &facts);
    next.say("Fix the footer.");
    assert_has(&next.compact("Work went on."), &facts);
    let saved = world.handoff(&["save"]).ok();
    let documents = handoff_tests::files_below(&world.project.join(".claude/handoffs"));
    assert_lacks(&(saved + &world.read(&documents[0])), &["sells tea"]);
}

#[test]
fn a_familiar_error_is_told_once_and_a_resolved_one_as_a_past_fix() {
    let world = World::new();
    let id = remember(
        &world,
        "Staging is down: remaining connection slots are reserved",
        &["--type", "blocker"],
    );
    let fail = |claude: &Simulated<'_>, error: &str| {
        added_context(&claude.call("Bash", json!({ "command": "make migrate" }), Err(error)))
    };
    let (claude, error) = (
        Simulated::new(&world),
        "Exit code 2\nFATAL: remaining connection slots are reserved for superusers",
    );
    assert_eq!(fail(&claude, "Exit code 1\nerror: connection refused"), "");
    assert_has(&fail(&claude, error), &["an open blocker", "Staging is down"]);
    assert_eq!(fail(&claude, error), "");
    world.handoff(&["resolve", &id, "restart", "pgbouncer"]).ok();
    assert_has(
        &fail(&Simulated::with_id(&world, "second"), error),
        &["and resolved", "The fix then: restart pgbouncer"],
    );
    super::change_by_hand(&world, &id, "## Status\nResolved", "## Status\nArchived");
    assert_eq!(fail(&Simulated::with_id(&world, "third"), error), "");
}

#[test]
fn a_session_leaves_one_summary_which_purge_removes() {
    let world = World::new();
    let claude = crate::restore::full_session(&world);
    (0..2).for_each(|_| _ = claude.fire("SessionEnd", json!({})));
    let summary = world.read(&handoff_tests::files_below(&root(&world).join("sessions"))[0]);
    insta::with_settings!({ filters => varying() }, { insta::assert_snapshot!(summary) });
    world.handoff(&["purge", "--project"]).ok();
    assert_lacks(&everything(&world), &["export"]);
}
