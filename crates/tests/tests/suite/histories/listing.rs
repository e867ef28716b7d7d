use handoff_tests::simulated::Simulated;
use handoff_tests::{Ran, World, assert_has};
use serde_json::{Value, json};

use super::{FIRST, Rollout, SECOND, UNHOOKED, export_session, gemini, unhooked_claude};
use crate::commands::dialogue;

fn listed(world: &World, flags: &[&str], field: &str) -> Vec<Value> {
    let rows = world.handoff(&[&["sessions", "--json"], flags].concat()).json();
    rows.as_array().unwrap().iter().map(|row| row[field].clone()).collect()
}

fn with_sessions(world: World) -> World {
    let second = world.root.join("kiln-税率");
    world.git(&["worktree", "add", "-b", "tax", second.to_str().unwrap()]);
    export_session(&world, FIRST, 90).hit_limit();
    let branch = "feature/round-the-tax-on-every-line-of-an-invoice";
    Rollout::in_folder(&world, SECOND, &second, branch, 30)
        .say(&"把发票的税额改成按行取整，不要按总额。\n".repeat(9));
    Rollout::in_folder(
        &world,
        &FIRST.replace("01a2b1cc", "01a2b000"),
        &world.root.join("atlas"),
        "main",
        200,
    )
    .say("Draw the map.");
    Rollout::new(&world, &FIRST.replace("01a2b1cc", "01a2bfff"), 1);
    gemini(&world, "7c1d09aa-0000-4000-8000-000000000004", 600, &["Why is the build slow?"]);
    let limit = json!({ "type": "assistant", "apiError": "usage_limit_reached", "quotaLimits": { "resetsAt": 4_102_444_800_u64 }, "message": { "content": [] } });
    unhooked_claude(&world, UNHOOKED, &world.project, &[limit]);
    world
}

#[test]
fn every_agent_and_worktree_in_both_languages() {
    for (language, locale) in [("english", "C.UTF-8"), ("chinese", "zh_CN.UTF-8")] {
        let world = with_sessions(World::new().in_git().with("LANG", locale));
        let commands = [
            "sessions",
            "sessions --all --since 4h",
            "sessions --since 2100-01-01",
            "sessions --since soon",
        ];
        let shown = dialogue(&world, &commands);
        let cells = |line: &str| line.chars().map(|it| 1 + usize::from(it > '\u{2e80}')).sum();
        let widest: usize = shown.lines().take(12).map(cells).max().unwrap();
        assert!(widest <= 80, "{widest}\n{shown}");
        insta::assert_snapshot!(language, shown);
    }
}

#[test]
fn a_session_reads_the_same_once_it_is_stored_and_its_short_id_resumes_it() {
    let world = with_sessions(World::new().in_git());
    let before = world.handoff(&["sessions", "--all", "--json"]).json();
    for row in before.as_array().unwrap() {
        let used = world.handoff(&["resume", "--json", row["short_id"].as_str().unwrap()]).json();
        assert_eq!(used["used"]["name"], row["id"]);
    }
    assert_eq!(world.handoff(&["sessions", "--all", "--json"]).json(), before);
    assert_eq!(listed(&world, &[], "agent"), ["codex", "codex", "gemini", "claude"]);
    assert_eq!(listed(&world, &[], "usage_limit")[3]["resets_at"], 4_102_444_800_u64);
}

#[cfg(unix)]
#[test]
fn how_a_session_with_hooks_ended() {
    let mut ended = World::new().command("true").spawn().unwrap();
    ended.wait().unwrap();
    let own = std::process::id();
    for (pid, is_closed, status) in [
        (own, false, "running"),
        (own, true, "closed"),
        (ended.id(), false, "cut_off"),
        (0, false, "unknown"),
    ] {
        let world = World::new().with("CLAUDE_PID", &pid.to_string());
        let claude = Simulated::new(&world);
        claude.start("startup");
        claude.say("Never push to main.");
        claude.say("Rename the flag.");
        claude.reply("Done.");
        if is_closed {
            let payload = claude.payload("SessionEnd", json!({ "reason": "other" }));
            Ran::with_input(&mut claude.hook("SessionEnd"), payload.to_string().as_bytes()).ok();
        }
        assert_eq!(listed(&world, &[], "status"), [status]);

        let next = Simulated::with_id(&world, UNHOOKED);
        let printed = next.fire("SessionStart", json!({ "source": "startup" }));
        let reply: Value = serde_json::from_str(&printed).unwrap_or_default();
        let notice = reply["systemMessage"].as_str().unwrap_or_default();
        let is_told = notice.contains("was cut off") && notice.contains("Rename the flag.");
        assert_eq!(is_told, status == "cut_off", "{printed}");
        assert_eq!(printed.contains("Never push to main."), is_told, "{printed}");
        let push =
            json!({ "tool_name": "Bash", "tool_input": { "command": "git push origin main" } });
        assert_eq!(next.fire("PreToolUse", push).contains("deny"), is_told);
    }
}

#[test]
fn a_long_transcript_is_known_by_its_two_ends() {
    let world = World::new();
    let codex = Rollout::new(&world, FIRST, 90);
    let filler = format!("{}\n", json!({ "type": "other", "payload": "x".repeat(300_000) }));
    codex
        .add_raw(&"{\"type\":\"other\"}\n".repeat(9))
        .add_raw(&filler)
        .say("Add a CSV export.")
        .hit_limit()
        .add_raw(&filler);
    codex.reply("Going on.").add_raw(&filler);
    assert_eq!(listed(&world, &[], "status"), ["unknown"]);
    codex.say("And the totals.").hit_limit().add_raw(&filler);
    assert_has(&world.handoff(&["sessions"]).ok(), &["usage limit", "Add a CSV export."]);
}
