use handoff_tests::simulated::{Simulated, added_context};
use handoff_tests::{World, assert_has, assert_lacks};
use serde_json::json;

use super::{TOMORROW, bash, is_denied};

fn fail_then_work(claude: &Simulated<'_>, number: u32) {
    claude.say("Review the pull request.");
    let command = json!({ "command": format!("gh pr diff {number} --stat") });
    claude.call("Bash", command, Err("Exit code 1\nunknown flag: --stat"));
    claude.bash(&format!("gh pr diff {number} --name-only"), "a.rs");
    claude.reply("Reviewed.");
}

#[test]
fn a_subagent_is_told_the_rules_and_dead_ends_within_its_budget() {
    let world = World::new().in_git();
    let claude = Simulated::new(&world);
    let start = |kind| {
        added_context(
            &claude.fire("SubagentStart", json!({ "agent_id": "a1", "agent_type": kind })),
        )
    };
    claude.say("Survey the code.");
    assert_eq!(start("Explore"), "");
    world.handoff(&["rules", "add", "Use pnpm, not npm."]).ok();
    claude.say("Never push to main. Always write comments in English.");
    fail_then_work(&claude, 7);
    claude.compact("PITFALL: The sandbox API rejects batches over 50 rows.");
    insta::assert_snapshot!(start("Explore"));
    assert_eq!(start(""), "");
    let after_compaction =
        claude.fire("SessionStart", json!({ "source": "compact", "agent_id": "a1" }));
    assert_eq!(added_context(&after_compaction), start("Explore"));

    claude.say(
        &(0..90)
            .map(|number| format!("- Never edit 旧的{number}/legacy{number}.sql by hand.\n"))
            .collect::<String>(),
    );
    let crowded = start("Plan");
    assert!(crowded.chars().count() <= 1_500, "{crowded}");
    assert_has(&crowded, &["comments in English", "--stat", "Rules not shown"]);
}

#[test]
fn a_lasting_rule_is_offered_once_and_holds_tomorrow_if_it_is_kept() {
    let world = World::new().in_git();
    let claude = Simulated::new(&world);
    assert_eq!(claude.say("Don't touch vendor/."), "");
    let rule = "From now on use pnpm, not npm.";
    insta::assert_snapshot!(claude.say(rule));
    assert_eq!(claude.say(rule), "");
    world.handoff(&["rules", "keep", "R2"]).ok();

    let tomorrow = Simulated::with_id(&world, TOMORROW);
    let brief = tomorrow.start("startup");
    assert_eq!(brief.matches(rule).count(), 1, "{brief}");
    assert_lacks(&brief, &["vendor"]);
    tomorrow.say("Add lodash.");
    assert!(
        is_denied(&tomorrow, bash("npm i lodash")) && !is_denied(&tomorrow, bash("rm -r vendor"))
    );
    assert_lacks(&tomorrow.say(rule), &["To keep"]);
}

#[test]
fn a_kept_rule_holds_in_its_repository_and_a_global_one_everywhere() {
    let world = World::new().in_git();
    world.git(&["worktree", "add", "../second"]);
    let mut in_worktree = Simulated::new(&world);
    in_worktree.project = world.root.join("second");
    let mut elsewhere = Simulated::with_id(&world, TOMORROW);
    elsewhere.project =
        world.write(world.root.join("other/a.txt"), "").parent().unwrap().to_owned();
    for claude in [&in_worktree, &elsewhere] {
        claude.say("Fix the footer.");
        assert!(!is_denied(claude, bash("sudo ls")));
    }
    world.handoff(&["rules", "add", "Never run terraform destroy"]).ok();
    let id = world.handoff(&["rules", "add", "不要用 sudo", "--global", "--json"]).json()[0]["id"]
        .clone();
    assert!(
        is_denied(&in_worktree, bash("terraform destroy"))
            && !is_denied(&elsewhere, bash("terraform destroy"))
    );
    assert!(is_denied(&elsewhere, bash("sudo ls")));

    // These have the hook's time, which is after the rule was kept.
    for prompt in ["现在可以用 sudo 了", "Fix the header."] {
        elsewhere.fire("UserPromptSubmit", json!({ "prompt": prompt }));
    }
    assert!(!is_denied(&elsewhere, bash("sudo id")) && is_denied(&in_worktree, bash("sudo id")));
    world.handoff(&["rules", "drop", id.as_str().unwrap()]).ok();
    assert!(!is_denied(&in_worktree, bash("sudo ls")));
}

#[test]
fn a_rule_that_the_user_asks_to_be_remembered_is_kept() {
    let world = World::new().in_git();
    Simulated::new(&world).say("Remember: never push to main.");
    let tomorrow = Simulated::with_id(&world, TOMORROW);
    tomorrow.say("Fix the footer.");
    assert!(is_denied(&tomorrow, bash("git push")));
}

#[test]
fn a_command_that_failed_in_two_sessions_is_in_the_brief_until_it_passes() {
    let world = World::new().in_git();
    let session = |number: u32| Simulated::with_id(&world, &format!("{number:08}-day"));
    let brief = || session(9).start("startup");
    fail_then_work(&session(1), 7);
    fail_then_work(&session(2), 12);
    assert_has(
        &brief(),
        &["Failed in several sessions", "unknown flag: --stat", "--name-only` worked"],
    );

    let claude = session(3);
    claude.say("Review the next one.");
    claude.bash("gh pr diff 13 --stat", "a.rs | 2");
    claude.reply("Reviewed.");
    assert_lacks(&brief(), &["--stat"]);
}

#[test]
fn the_files_of_version_1_are_still_read() {
    let world = World::new().in_git();
    let old = Simulated::new(&world);
    old.say("Never push to main.");
    let folder = world.data().join("sessions").join(&old.id);
    world.write(folder.join("stops.jsonl"), include_str!("version-1/stops.jsonl"));
    world.write(folder.join("dead-ends.json"), include_str!("version-1/dead-ends.json"));
    assert_eq!(world.handoff(&["rules", "--json"]).json()[0]["stopped"], 1);
    let claude = Simulated::with_id(&world, TOMORROW);
    fail_then_work(&claude, 12);
    assert_has(&claude.start("startup"), &["unknown flag: --stat"]);
}
