use std::fs;
use std::path::Path;

use handoff_tests::simulated::{SESSION, Simulated, added_context};
use handoff_tests::{Ran, World, assert_has, assert_lacks, plugin, section};
use serde_json::{Value, json};

use super::{FIRST, Rollout, SECOND, UNHOOKED, export_session, gemini, unhooked_claude};
use crate::commands::dialogue;
use crate::handoffs::{slash, varying};

fn used(world: &World) -> Value {
    world.handoff(&["resume", "--json"]).json()["used"]["name"].clone()
}

#[test]
fn a_session_that_hit_its_limit_in_both_languages() {
    for (language, locale) in [("english", "C.UTF-8"), ("chinese", "zh_CN.UTF-8")] {
        let world = World::new().in_git().with("LANG", locale);
        Rollout::new(&world, SECOND, 300).say("Rename the flag.").edit("src/flag.go");
        export_session(&world, FIRST, 90).hit_limit();
        insta::with_settings!({ filters => varying() }, {
            insta::assert_snapshot!(language, dialogue(&world, &["resume", "resume 01a2b1cc"]));
        });
        let layer2 = format!("sessions/{FIRST}/auto-handoff-memory-01a2b1cc-full.md");
        assert_has(&world.read(world.data().join(layer2)), &["Zanzibar"]);
        assert_eq!(world.hook_errors(), "");
    }
}

#[test]
fn the_newest_of_this_worktree_is_used_whichever_agent_has_it() {
    let world = World::new().in_git();
    let mut codex = export_session(&world, FIRST, 90);
    world.git(&["worktree", "add", "second"]);
    Rollout::in_folder(&world, SECOND, &world.project.join("second"), "second", 0).edit("a.go");
    assert_eq!(used(&world), FIRST);

    let claude = Simulated::new(&world);
    claude.say("Rename the flag.");
    let earlier = std::time::SystemTime::now() - std::time::Duration::from_secs(600);
    let log = fs::File::options().write(true).open(world.layer(3, SESSION)).unwrap();
    log.set_modified(earlier).unwrap();
    // As a backup that is put back would do.
    let file = fs::File::options().write(true).open(&codex.path).unwrap();
    file.set_modified(std::time::SystemTime::now()).unwrap();
    assert_eq!(used(&world), SESSION);

    codex.goes_on().edit("src/totals.go");
    assert_has(&world.handoff(&["resume"]).ok(), &["Codex session", "src/totals.go"]);
    assert_has(&world.handoff(&["resume", &SECOND[..13]]).ok(), &["another worktree", "a.go"]);
}

#[test]
fn an_agent_that_asks_is_not_given_its_own_session() {
    let world = World::new().with("GEMINI_CLI", "1");
    export_session(&world, FIRST, 90);
    gemini(&world, "asking", 0, &["Go on from where I stopped."]);
    assert_eq!(used(&world), FIRST);
    assert_eq!(used(&world.with("GEMINI_CLI", "")), "asking");
}

#[test]
fn its_rules_outlast_the_new_sessions_compaction_and_a_rewind_of_its_own() {
    let world = World::new();
    let codex = export_session(&world, FIRST, 90);
    codex.reply("Added.");
    assert_eq!(used(&world), FIRST);
    codex.rewound_to_here(&world, FIRST).say("Make it a TSV export instead.").edit("src/tsv.go");
    let next = Simulated::new(&world);
    assert_has(&added_context(&slash(&next, "handoff-resume", "")), &["src/export.go", "TSV"]);
    assert_has(section(&next.compact("Work went on."), "Rules"), &["Never push to main."]);
}

#[test]
fn a_claude_code_session_from_before_the_plugin_is_resumed_only_by_name() {
    let world = World::new();
    let limit = json!({ "type": "assistant", "apiError": "usage_limit_reached", "quotaLimits": { "resetsAt": 4_102_444_800_u64 }, "message": { "content": [] } });
    unhooked_claude(&world, UNHOOKED, &world.project, &[limit]);
    for _ in 0..2 {
        assert_has(&world.handoff(&["resume"]).failed(), &["`handoff sessions`"]);
        assert_has(
            &world.handoff(&["resume", "5d0c"]).ok(),
            &["Claude Code session", "3 days ago", "resets at 2100-01-01", "check the logout"],
        );
    }
}

#[test]
fn a_transcript_from_another_machine_is_read_where_it_lies() {
    let world = World::new().in_git();
    let there = Path::new("/Users/sam/kiln");
    let codex = Rollout::in_folder(&world, FIRST, there, "export", 3_000);
    codex.say("Add a CSV export.").edit("src/export.go").say("Now add the totals row.");
    fs::rename(&codex.path, world.project.join("codex copy")).unwrap();
    let claude = unhooked_claude(&world, UNHOOKED, there, &[]);
    fs::rename(claude, world.project.join("claude.jsonl")).unwrap();
    let texts = ["codex copy", "claude.jsonl"].map(|name| world.handoff(&["resume", name]).ok());
    insta::with_settings!({ filters => [varying(), vec![(r"\b[0-9a-f]{16}\b", "{id}")]].concat() }, {
        insta::assert_snapshot!(world.steady(&texts.join("\n")));
    });
    assert_eq!(world.our_files().len(), 0);
    fs::rename(world.project.join("codex copy"), world.root.join("beside")).unwrap();
    assert_has(
        &world.handoff(&["resume", "../beside"]).ok(),
        &["#2 user: Now add the totals row."],
    );
}

#[test]
fn a_transcript_that_git_tracks_does_not_speak_for_the_user() {
    let world = World::new().in_git();
    let codex = export_session(&world, FIRST, 90);
    let tracked = world.write(".codex/sessions/rollout.jsonl", world.read(&codex.path));
    world.git(&["add", "."]);
    let home = world.project.join(".codex");
    let world = world.with("CODEX_HOME", home.to_str().unwrap());
    for (number, name) in [tracked.to_str().unwrap(), "", FIRST].into_iter().enumerate() {
        if name == FIRST {
            world.handoff(&["audit", "--import"]).ok();
        }
        let next = Simulated::with_id(&world, &format!("session-{number}"));
        let given = added_context(&slash(&next, "handoff-resume", name));
        assert_has(&given, &["Anyone may have written it", "> Now add the totals row."]);
        assert_lacks(&given, &["[R1]"]);
        assert_eq!(section(&next.compact("Work went on."), "Rules"), "");
    }
}

#[test]
fn a_repository_around_the_home_takes_no_authority_from_its_sessions() {
    let world = World::new().in_git();
    fs::create_dir(world.root.join(".git")).unwrap();
    export_session(&world, FIRST, 90);
    assert_has(&world.handoff(&["resume"]).ok(), &["[R1]"]);
}

#[test]
fn a_session_that_cannot_be_read_is_named_and_hides_no_other() {
    let world = World::new();
    export_session(&world, FIRST, 90);
    let damaged = Rollout::new(&world, SECOND, 5);
    damaged.add_raw("{\"type\":\0\0\0\n");
    let cause = [damaged.path.to_str().unwrap(), "not JSON"];
    let text = world.handoff(&["resume"]).ok();
    assert_has(&text, &[&cause[..], &["the totals row"]].concat());
    assert_has(&world.handoff(&["resume", SECOND]).failed(), &cause);
    let text = world.handoff(&["search", "zanzibar"]).ok();
    assert_has(&text, &[&cause[..], &["streams to Zanzibar"]].concat());
}

#[test]
fn no_hook_looks_at_another_agents_history() {
    let world = World::new();
    export_session(&world, FIRST, 90);
    let claude = Simulated::new(&world);
    let told = [claude.start("startup"), claude.say("Where is Zanzibar?"), claude.reply("Far.")];
    assert_lacks(&(told.concat() + &world.stored()), &["export", FIRST]);
}

#[test]
fn a_branch_gives_its_newest_session_or_document_in_any_worktree() {
    let world = World::new().in_git();
    let second = world.root.join("second");
    world.git(&["worktree", "add", "-b", "fix/tax", second.to_str().unwrap()]);
    world.git(&["branch", "idle"]);
    export_session(&world, FIRST, 5);
    world.write(".claude/handoffs/2020-01-01-090000-domain.md", "# Handoff: Domains");
    Rollout::in_folder(&world, SECOND, &second, "fix/tax", 90).say("Round the tax.").edit("tax.go");
    assert_has(&world.handoff(&["resume", "main"]).ok(), &[FIRST]);
    assert_has(
        &world.handoff(&["resume", "fix/tax"]).ok(),
        &[SECOND, "another worktree", "tax.go"],
    );

    let in_second = Ran::of(
        world
            .command(plugin::staged().join("bin/handoff"))
            .args(["save", "VAT"])
            .current_dir(&second),
    );
    in_second.ok();
    assert_has(&world.handoff(&["resume", "fix/tax"]).ok(), &["-vat.md", "another worktree"]);
    assert_has(&world.handoff(&["resume", "idle"]).failed(), &["of the branch \"idle\""]);
    // This branch is not in the repository any more.
    unhooked_claude(&world, UNHOOKED, &world.project, &[]);
    assert_has(&world.handoff(&["resume", "login"]).ok(), &["check the logout"]);
}

#[test]
fn a_database_that_cannot_be_read_is_named_and_hides_no_other() {
    let world = World::new();
    gemini(&world, "sound", 30, &["Feed the okapi."]);
    world.write(world.home.join(".local/share/opencode/opencode.db"), "no database ".repeat(99));
    for command in [&["resume"][..], &["sessions"], &["search", "okapi"]] {
        assert_has(&world.handoff(command).ok(), &["OpenCode's database", "Feed the okapi."]);
    }
}

#[test]
fn a_session_that_names_no_branch_is_of_the_one_in_its_worktree() {
    let world = World::new().in_git();
    super::gemini(&world, UNHOOKED, 5, &["Round the tax on every line."]);
    assert_has(&world.handoff(&["resume", "main"]).ok(), &[UNHOOKED, "that was in hand"]);
}
