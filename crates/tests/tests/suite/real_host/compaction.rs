use handoff_tests::api::{Request, bash, text, tool};
use handoff_tests::host::{Headless, isolated};
use handoff_tests::plugin::OLDEST_HOST;
use handoff_tests::{assert_has, assert_lacks, section};
use serde_json::json;

use super::{Setup, world};

in_every_setup!(
    fifteen_empty_summaries_lose_nothing,
    a_manual_compaction_is_steered_and_its_restore_is_seen_to_arrive,
    a_manual_compaction_shows_the_ids_so_that_a_note_can_be_struck,
    an_automatic_compaction_in_mid_turn_after_a_cd_restores_to_that_turn,
    two_sessions_in_one_project_each_get_their_own,
    a_subagents_compaction_neither_gets_nor_changes_the_parents_text,
);

fn chatter(number: usize) -> String {
    format!(
        "Look at report {number}. {}That was report {number}.",
        "The totals on the second page differ from the export. ".repeat(7)
    )
}

fn fifteen_empty_summaries_lose_nothing(setup: Setup) {
    let version = setup.version();
    let world = setup
        .world()
        .with("CLAUDE_CODE_ENABLE_TODO_TOOLS", "1")
        .with("CLAUDE_CODE_ENABLE_TASKS", "1");
    let mut claude = Headless::start(&world, &[]);
    let task = tool(
        "TaskCreate",
        json!({ "subject": "Backfill the ledger", "description": "All of March" }),
    );
    let write = tool(
        "Write",
        json!({ "file_path": world.project.join("src/ledger.rs"), "content": "fn post() {}\n" }),
    );
    claude.turn("Build the ledger. Never push to main.", [task, write]);
    claude.ask("不要改数据库结构");
    claude.ask("Don't add new dependencies.");
    claude.ask("Please add a retry to the upload.");
    claude.compact("Work began.\nDECISION: Queue jobs in SQLite, since nobody can run a broker");
    claude.ask("You can add dependencies now.");
    for round in 0..15 {
        (0..4).for_each(|turn| _ = claude.ask(&chatter(round * 4 + turn)));
        claude.compact("Work went on.");
    }
    assert!((0..60).map(|number| chatter(number).len()).sum::<usize>() > 20_000);

    let request = claude.ask("Go on.");
    assert_has(&request.conversation(), &["#6 user: You can add dependencies now.", &chatter(59)]);
    let restored = request.digest();
    assert!(restored.encode_utf16().count() <= 10_000 && restored.lines().count() <= 200);
    let rules = section(&restored, "Rules");
    assert_has(rules, &["Never push to main.", "不要改数据库结构"]);
    assert_lacks(rules, &["retry", "report"]);
    assert_has(
        &restored,
        &["[to do] Backfill the ledger", "src/ledger.rs", "Queue jobs in SQLite"],
    );
    let layer2 = world.read(world.layer(2, &claude.session));
    (0..60).for_each(|number| {
        assert_eq!(layer2.matches(&format!("> {}\n", chatter(number))).count(), 1)
    });
    assert_eq!(layer2.matches("### Summary ").count(), 16);
    assert_eq!(
        (world.hook_errors(), world.git(&["status", "--porcelain"])),
        (String::new(), "?? src/\n".to_owned())
    );
    assert_has(
        &world.handoff(&["doctor"]).stdout,
        &[&format!("ok      Claude Code: {version}; the oldest supported is {OLDEST_HOST}")],
    );
}

fn a_manual_compaction_is_steered_and_its_restore_is_seen_to_arrive(setup: Setup) {
    let world = setup.world();
    let mut claude = Headless::start(&world, &[]);
    claude.turn("Make the export stream its rows.", [bash("make check")]);
    claude.ask("The dates in column three look wrong to me.");
    let request = claude.compact("The user said: Make the export stream its rows.");
    assert_eq!(request.text().matches("DECISION: <what was chosen").count(), 1);
    let doctor = world.handoff(&["doctor"]).stdout;
    assert_has(
        &doctor,
        &[if setup.has_mod() { "mod: it is in use" } else { "mod: it did not load" }],
    );
    let restored = claude.ask("Go on.").restored();
    assert_has(&restored, &["The dates in column three look wrong to me.", "`make check`"]);
    assert_has(&world.handoff(&["doctor"]).stdout, &["reached the transcript"]);
    assert_lacks(&world.handoff(&["doctor"]).stdout, &["never reached"]);
}

fn a_manual_compaction_shows_the_ids_so_that_a_note_can_be_struck(setup: Setup) {
    let world = setup.world();
    let mut claude = Headless::start(&world, &[]);
    claude.ask("Build the cache.");
    claude.compact("Work began.\nDECISION: use Redis\nFINDING: Misses come from the locale header");
    claude.ask("No, an in-process map is enough.");
    let request = claude.compact("Work went on.\nOBSOLETE: D1");
    assert_has(&request.latest(), &["OBSOLETE: <the id", "[D1] use Redis"]);
    let restored = claude.ask("Go on.").restored();
    assert_has(&restored, &["Misses come from the locale header"]);
    assert_lacks(&restored, &["Redis"]);
}

fn an_automatic_compaction_in_mid_turn_after_a_cd_restores_to_that_turn(setup: Setup) {
    let world = setup.small_window();
    let mut claude = Headless::start(&world, &[]);
    claude.ask("From now on, write comments in British English.");
    let requests = claude.turn(
        "Build it.",
        [bash("mkdir web && cd web"), bash("make site").at(170_000), text("Done.")],
    );
    assert_eq!(
        requests.iter().map(Request::is_compaction).collect::<Vec<_>>(),
        [false, false, true, false]
    );
    assert_has(&requests[2].latest(), &["[R1] From now on, write comments in British English."]);
    let layer2 = world.layer(2, &claude.session);
    assert_has(
        &requests[3].restored(),
        &["British English", "`make site`", layer2.to_str().unwrap()],
    );
    assert!(layer2.exists() && !world.project.join("web/.claude").exists());
    assert_eq!(world.hook_errors(), "");
}

fn a_subagents_compaction_neither_gets_nor_changes_the_parents_text(setup: Setup) {
    let world = &setup.world().with("CLAUDE_CODE_DISABLE_1M_CONTEXT", "1");
    let mut claude = Headless::start(world, &[]);
    claude.ask("Never push to main.");
    claude.api.script().subagent.extend([
        bash("echo one"),
        bash("echo two").at(370_000),
        text("Surveyed."),
    ]);
    claude
        .api
        .script()
        .summaries
        .push_back("DECISION: The helper reads files in reverse".to_owned());
    let agent = json!({ "description": "Survey", "prompt": "Always survey twice.", "subagent_type": "general-purpose", "run_in_background": false });
    let requests = claude.turn("Survey the code.", [tool("Agent", agent)]);
    assert!(requests.iter().any(|request| request.is_subagent && request.is_compaction()));
    requests.iter().for_each(|request| {
        assert_lacks(&request.text(), &["AUTO-HANDOFF restore", "<conversation part"]);
    });
    let after = requests.iter().rfind(|request| request.is_subagent).unwrap().text();
    assert_has(&after, &["in reverse", "Never push to main."]);

    claude.compact("The user said: Survey the code.");
    let restored = claude.ask("Go on.").restored();
    assert_has(&restored, &["Never push to main.", "#2 subagent: Surveyed."]);
    assert_lacks(&restored, &["in reverse", "survey twice"]);
    assert_eq!(world.read(world.layer(2, &claude.session)).matches("### Summary ").count(), 1);
}

fn two_sessions_in_one_project_each_get_their_own(setup: Setup) {
    let world = setup.world();
    let run = |rule: &str| {
        let mut claude = Headless::start(&world, &[]);
        claude.turn(rule, (0..5).map(|_| bash("true")));
        claude.compact("Work went on.");
        claude.ask("Go on.").restored()
    };
    let (first, second) = std::thread::scope(|scope| {
        let first = scope.spawn(|| run("Never touch the billing code."));
        let second = run("Always indent with tabs.");
        (first.join().unwrap(), second)
    });
    assert!(first.contains("billing") && !first.contains("tabs"), "{first}");
    assert!(second.contains("tabs") && !second.contains("billing"), "{second}");
}

#[test]
fn a_session_that_keeps_no_history_leaves_no_record() {
    isolated(|| {
        let by_variable = world().with("CLAUDE_CODE_SKIP_PROMPT_HISTORY", "1");
        for (world, flags) in [(world(), &["--no-session-persistence"][..]), (by_variable, &[])] {
            let mut claude = Headless::start(&world, flags);
            claude.turn("The ledger is for Zanzibar.", [bash("true")]);
            claude.command("/handoff-status");
            claude.exit();
            assert_eq!(world.stored(), "");
        }
    });
}
