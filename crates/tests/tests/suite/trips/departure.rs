//! `handoff to`, with a script in each agent's place that notes how it was started.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use handoff_tests::simulated::{Simulated, added_context};
use handoff_tests::{World, assert_has, assert_lacks, files_below};
use serde_json::json;

use crate::audit::SECRET;
use crate::histories::{FIRST, Rollout, SECOND, export_session};

const AGENTS: [&str; 4] = ["claude", "codex", "gemini", "opencode"];

fn with_agents(world: World) -> World {
    for agent in AGENTS {
        world.add_script(
            agent,
            r#"printf '%s\n' "$@"; env > "$HOME/variables"; pwd > "$HOME/folder""#,
        );
    }
    world
}

/// The prompt, which is the last argument.
fn depart(world: &World, agent: &str) -> String {
    world.handoff(&["to", agent]).ok().lines().last().unwrap().to_owned()
}

fn state_files(world: &World) -> Vec<PathBuf> {
    let files = files_below(&world.data().join("trips"));
    files.into_iter().filter(|file| file.ends_with("state.md")).collect()
}

#[test]
fn each_agent_is_given_a_private_file_and_none_of_its_text() {
    let mut started = String::new();
    for agent in AGENTS {
        let world = with_agents(World::new().in_git()).with("CLAUDE_CODE_SESSION_ID", "another");
        export_session(&world, FIRST, 5).say(&format!("Try $(touch owned) with the key {SECRET}"));
        world.handoff(&["remember", "--type", "decision", "Use SQLite for the queue"]).ok();
        let ran = world.handoff(&["to", agent, "--", "--model", "a b"]);
        started += &format!("$ handoff to {agent} -- --model 'a b'\n{}", ran.stderr);
        started += &ran.ok();

        let [file] = &state_files(&world)[..] else { panic!("not one file") };
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o077, 0);
        let text = world.read(file);
        assert_has(&text, &["Never push to main.", "$(touch owned)", "src/export.go", "SQLite"]);
        assert_lacks(&world.stored(), &[SECRET]);
        let variables = world.read(world.home.join("variables"));
        assert_lacks(&variables, &["Never push", "CLAUDE_CODE_SESSION_ID"]);
        assert_eq!(variables.contains(file.to_str().unwrap()), agent == "opencode");
        assert_eq!(world.read(world.home.join("folder")).trim(), world.project.to_str().unwrap());
        assert!(!world.project.join("owned").exists());
        started = world.steady(&started);
    }
    insta::with_settings!({ filters => vec![(r"[0-9a-f]{16}-\d+", "{trip}"), (r"@.*/my", "@{root}/my"), (r"\d+ minutes", "{some} minutes")] }, {
        insta::assert_snapshot!(started);
    });
}

#[test]
fn print_starts_nothing_and_a_failure_names_the_next_step() {
    let world = World::new().in_git();
    assert_has(&world.handoff(&["to", "codex"]).failed(), &["no session, document or task"]);
    export_session(&world, FIRST, 5);
    assert_has(&world.handoff(&["to", "gemini", "--print"]).ok(), &["Now add the totals row."]);
    assert_has(&world.handoff(&["to", "gemini"]).failed(), &["`gemini` is not on PATH", "--print"]);
    let world = with_agents(world);
    world.handoff(&["config", "off", "--project"]).ok();
    assert_has(&world.handoff(&["to", "gemini"]).failed(), &["handoff config on --project"]);
    assert!(!world.data().join("trips").exists());

    world.handoff(&["config", "on", "--project"]).ok();
    world.add_script("codex", "exit 7");
    assert_eq!(world.handoff(&["to", "codex"]).code, Some(7));
}

#[test]
fn an_agent_without_hooks_hands_on_what_it_was_given_and_not_our_prompt() {
    let world = with_agents(World::new().in_git());
    export_session(&world, FIRST, 5);
    let prompt = depart(&world, "codex");
    Rollout::new(&world, SECOND, 1).say(&prompt).edit("src/totals.go").reply("The row is there.");
    let sessions = world.handoff(&["sessions"]).ok();
    assert_eq!(sessions.matches("Add a CSV export.").count(), 2, "{sessions}");
    let text = world.handoff(&["to", "claude", "--print"]).ok();
    assert_has(&text, &[SECOND, "Never push to main.", "Now add the totals row."]);
    assert_has(&text, &["src/export.go", "src/totals.go"]);
    assert_lacks(&text, &["Take over my work"]);
}

#[test]
fn a_document_on_the_way_loses_nothing() {
    let world = with_agents(World::new().in_git());
    export_session(&world, FIRST, 5);
    world.handoff(&["save", "first", "--note", "DECISION: Stream the rows"]).ok();
    assert_has(&world.handoff(&["notes"]).ok(), &["Stream the rows"]);
    let prompt = depart(&world, "codex");
    Rollout::new(&world, SECOND, 0).say(&prompt).edit("src/totals.go").reply("The row is there.");
    world.handoff(&["save", "second"]).ok();
    let text = world.handoff(&["to", "claude", "--print"]).ok();
    assert_has(&text, &["second.md", "Never push to main.", "Stream the rows", "src/export.go"]);
    assert_has(&text, &["Add a CSV export.", "Now add the totals row.", "src/totals.go"]);
    assert_lacks(&text, &["#0 user", "Take over"]);
}

#[test]
fn only_the_session_that_was_started_is_not_told_of_the_last_one_twice() {
    let world = with_agents(World::new().in_git());
    let earlier = Simulated::new(&world);
    earlier.say("Add a CSV export. Never push to main.");
    earlier.edit("src/export.go");
    earlier.append(json!({ "type": "assistant", "apiError": "usage_limit_reached" }));
    earlier.fire("SessionEnd", json!({}));
    let prompt = depart(&world, "claude");

    let next = Simulated::with_id(&world, "5e551012-0000-4000-8000-000000000002");
    assert_eq!(next.start("startup"), "");
    assert_has(&added_context(&next.say(&prompt)), &["usage limit", "Add a CSV export."]);
    let push = json!({ "tool_name": "Bash", "tool_input": { "command": "git push origin main" } });
    assert_has(&next.fire("PreToolUse", push), &["deny"]);

    let unrelated = Simulated::with_id(&world, "5e551013-0000-4000-8000-000000000003");
    assert_has(&unrelated.start("startup"), &["stopped at a usage limit"]);
    assert_eq!(world.hook_errors(), "");
}

#[test]
fn a_chinese_state_fits_what_codex_takes() {
    let world = World::new().in_git().with("LANG", "zh_CN.UTF-8");
    let rollout = Rollout::new(&world, FIRST, 5);
    for number in 0..150 {
        rollout
            .say(&format!("核对第{number}号仓库里面已经归档的那些客户对账单和结算明细文件"))
            .reply("好。");
    }
    let for_codex = world.handoff(&["to", "codex", "--print"]).ok();
    assert!((10_000..=36_000).contains(&for_codex.len()), "{for_codex}");
    assert_has(&for_codex, &["第149号", "第0号"]);
}

#[test]
fn a_trip_is_purged_with_its_session_or_its_project() {
    let world = with_agents(World::new().in_git());
    world.handoff(&["task", "new", "Ship the export", "--next", "Quote the commas"]).ok();
    depart(&world, "codex");
    export_session(&world, FIRST, 5);
    depart(&world, "codex");
    assert_eq!(state_files(&world).len(), 2);
    world.handoff(&["purge", FIRST]).ok();
    assert_lacks(&world.stored(), &["Never push"]);
    assert_eq!(state_files(&world).len(), 1);
    world.handoff(&["purge", "--project"]).ok();
    assert_eq!(state_files(&world).len(), 0);
}
