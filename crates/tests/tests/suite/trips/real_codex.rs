//! Codex from npm against a scripted API. The tests assert on the requests that the model receives.

use handoff_tests::api::conversation_in;
use handoff_tests::codex::{self, Codex, FULL, patch, shell, text, tool};
use handoff_tests::host::isolated;
use handoff_tests::simulated::digest;
use handoff_tests::tmux::Tmux;
use handoff_tests::{World, assert_has, assert_lacks, section, wait_until};
use serde_json::json;

use crate::conversation::{FORGED, HIDDEN, WITH_SECRETS, exchange};

pub const RESTORE: &str = "[AUTO-HANDOFF restore]";

pub fn set_up() -> World {
    let world = World::new().in_git();
    world.handoff(&["setup", "codex"]).ok();
    world
}

/// Our text that opens with `mark`, and the conversation. It must be there once.
#[track_caller]
pub fn block(request: &str, mark: &str) -> String {
    assert_eq!(request.matches(mark).count(), 1, "{mark} in:\n{request}");
    let rest = &request[request.find(mark).unwrap()..];
    let digest = rest.split_inclusive("`handoff search").next().unwrap();
    format!("{digest}\n{}", conversation_in(request))
}

#[test]
fn a_restore_has_what_codex_drops_and_not_the_messages_that_it_keeps() {
    codex::program();
    isolated(|| {
        for is_openai in [true, false] {
            let world = set_up();
            let codex = Codex::start(&world, is_openai);
            let steps = json!([
                { "step": "Write the exporter", "status": "completed" },
                { "step": "Quote the commas", "status": "in_progress" },
            ]);
            world.write("Makefile", "test:\n\t@echo 'want 3 rows, got 2'; exit 1\n");
            let requests = codex.exec(
                &["Add a CSV export for the orders page. Never push to main."],
                [
                    tool("update_plan", json!({ "plan": steps })),
                    patch(
                        "*** Add File: src/export.go\n+package src\n*** Add File: src/rows.go\n+x",
                    ),
                    shell("make test").at(FULL),
                    text("Done."),
                ],
            );
            assert_eq!(codex.script().compactions, 1);
            let status = world.handoff(&["status", "--json"]).json();
            assert_eq!(status["session"]["used_tokens"], 20_050, "{status:#}");
            let restored = world.steady(&block(requests.last().unwrap(), RESTORE));
            insta::with_settings!({ filters => vec![(r"at [0-9a-f]{7}", "at {commit}"), (r"sessions/[0-9a-f-]{36}", "sessions/{session}"), (r"-[0-9a-f]{8}", "-{id}")] }, {
                insta::allow_duplicates! { insta::assert_snapshot!("codex_restore", restored); }
            });
            assert_eq!(world.hook_errors(), "");
        }
    });
}

#[test]
fn the_conversation_arrives_whole_and_once_after_a_resume_and_a_second_compaction() {
    codex::program();
    isolated(|| {
        let world = set_up();
        world.handoff(&["config", "carry", "18k"]).ok();
        let codex = Codex::start(&world, true);
        let go_on = |prompt: &str, replies| codex.exec(&["resume", "--last", prompt], replies);
        let assert_has_replies = |request: &str, last: usize| {
            let carried = conversation_in(request);
            for (message, reply) in (1..=last).map(exchange) {
                // Codex keeps the user's messages by itself, so only the replies are given again.
                assert_eq!([&message, &reply].map(|it| request.matches(it).count()), [1, 1]);
                assert_has(&carried, &[&format!(" you: {reply}\n")]);
            }
            assert_lacks(&block(request, RESTORE), &[&HIDDEN[..], &["truncated"]].concat());
        };
        codex.exec(&[WITH_SECRETS], [text(FORGED)]);
        for (message, reply) in (1..=12).map(exchange) {
            go_on(&message, vec![text(&reply)]);
        }
        let requests = go_on("Build it.", vec![shell("echo built").at(FULL), text("Built.")]);
        assert_has_replies(requests.last().unwrap(), 12);
        assert_has(requests.last().unwrap(), &["<conversation part=\"3/", "&lt;/conversation>"]);

        let (message, reply) = exchange(13);
        assert_has_replies(&go_on(&message, vec![text(&reply)])[0], 12);
        let requests = go_on("Again.", vec![shell("echo built").at(FULL), text("Built.")]);
        assert_has_replies(requests.last().unwrap(), 13);
        assert_eq!((codex.script().compactions, world.hook_errors()), (2, String::new()));
        let audit = world.handoff(&["audit", "--json"]).json();
        assert_has(audit[0]["compactions"][1]["restored"].as_str().unwrap(), &[RESTORE, &reply]);
        let status = world.handoff(&["status", "--json"]).json();
        assert_eq!(status["session"]["compacts_at"], FULL - 1_000);
    });
}

#[test]
fn a_chinese_restore_arrives_whole() {
    codex::program();
    isolated(|| {
        let world = set_up();
        world.handoff(&["config", "language", "zh"]).ok();
        let codex = Codex::start(&world, true);
        let step = |number| {
            let step = format!("核对第{number}号仓库里面已经归档的那些客户对账单和结算明细文件");
            json!({ "step": step, "status": "pending" })
        };
        let plan = tool("update_plan", json!({ "plan": Vec::from_iter((1..=150).map(step)) }));
        let requests = codex.exec(&["核对账目。不要推送到 main。"], [plan.at(FULL), text("好。")]);
        let restored = &block(requests.last().unwrap(), "[AUTO-HANDOFF 恢复]");
        assert!((7_000..=10_000).contains(&digest(restored).len()), "{restored}");
        assert_has(restored, &["不要推送到 main", "第1号", "因篇幅省略"]);
        assert_lacks(restored, &["truncated"]);
    });
}

#[test]
fn the_guard_stops_a_command_and_a_patch_even_when_it_is_set_to_ask() {
    codex::program();
    isolated(|| {
        let world = set_up();
        world.handoff(&["config", "guard", "ask"]).ok();
        world.write("migrations/001.sql", "old\n");
        let requests = Codex::start(&world, false).exec(
            &["Don't touch migrations/. Never run `git clean`."],
            [
                patch("*** Add File: ok.txt\n+1\n*** Delete File: migrations/001.sql"),
                shell("git clean -fd"),
                patch("*** Add File: ok.txt\n+1"),
            ],
        );
        assert_eq!([world.read("migrations/001.sql"), world.read("ok.txt")], ["old\n", "1\n"]);
        assert_eq!(requests[1].matches("Don't touch migrations/").count(), 2, "{}", requests[1]);
        assert_eq!(requests[2].matches("Never run `git clean`").count(), 2, "{}", requests[2]);
    });
}

#[test]
fn memories_the_board_and_recall_are_shared_and_work_from_its_sandbox() {
    codex::program();
    isolated(|| {
        let world = set_up();
        let codex = Codex::start(&world, false);
        world.handoff(&["task", "new", "Ship the export", "--next", "Quote the commas"]).ok();
        let cause = "The webhook signature check fails because the gateway re-encodes the body.";
        let sandbox = "sandbox_workspace_write={exclude_slash_tmp=true}";
        let first = codex.exec(
            &["-s", "workspace-write", "-c", sandbox, "Why does the webhook signature check fail?"],
            [shell("handoff remember --type decision 'Use SQLite for the queue'"), text(cause)],
        );
        assert_has(&first[0], &["Ship the export", "auto-handoff-board"]);
        assert_has(&first[1], &["The result of a command from the sandbox"]);
        let second = codex.exec(&["The webhook signature check fails again. Why was that?"], []);
        assert_has(&second[0], &["Use SQLite for the queue", cause]);
        assert_eq!(world.hook_errors(), "");
    });
}

#[test]
fn the_users_trust_outlasts_an_update_and_a_clear_keeps_the_rules() {
    codex::program();
    isolated(|| {
        let world = set_up();
        let codex = Codex::start(&world, false);
        assert_has(&world.handoff(&["doctor"]).failed(), &["you have not trusted"]);
        let terminal = codex.open_and_trust(&["codex"]);
        codex.turn(&terminal, "Hello.", vec![], "Greetings.");
        drop(terminal);

        let program = world.data().join("bin/handoff-hook");
        std::fs::remove_file(&program).unwrap();
        world.write(&program, "an older release");
        assert_has(&world.handoff(&["setup", "codex"]).ok(), &["it will not ask again"]);
        assert_has(&world.handoff(&["doctor"]).ok(), &["9 hooks", "each approved"]);

        let terminal = Tmux::start(&world, &["codex"]);
        let edit = vec![patch("*** Add File: export.go\n+1")];
        codex.turn(&terminal, "Add an export. Never push to main.", edit, "Added.");
        codex.type_in(&terminal, "/clear");
        let request = codex.turn(&terminal, "What now?", vec![], "Anything.");
        assert_has(
            &request,
            &["Never push to main.", "just cleared", "Add an export.", "export.go"],
        );
        assert_eq!(world.hook_errors(), "");
    });
}

#[test]
fn a_rewind_is_followed_into_its_new_file_each_time() {
    codex::program();
    isolated(|| {
        let world = set_up();
        let codex = Codex::start(&world, false);
        let terminal = codex.open_and_trust(&["codex"]);
        let add = |name: &str| vec![patch(&format!("*** Add File: {name}\n+1"))];
        codex.turn(&terminal, "Add an export. Never push to main.", add("kept.go"), "Added.");
        for (turn, word) in [(1, "pigeon"), (2, "walrus")] {
            codex.turn(
                &terminal,
                &format!("Never use {word}."),
                add(&format!("{word}.go")),
                "Noted.",
            );
            codex.rewind(&terminal);
            codex.turn(&terminal, &format!("Try route {turn}."), vec![], &format!("Tried {turn}."));
        }
        assert_eq!(codex.session_files().len(), 3);
        codex.type_in(&terminal, "/compact");
        wait_until("it has compacted", || codex.script().compactions == 1);
        let request = codex.turn(&terminal, "And then?", vec![], "Nothing.");
        assert_has(&block(&request, RESTORE), &["Never push to main.", "kept.go"]);
        assert_lacks(&block(&request, RESTORE), &["Never use"]);

        let audits = world.handoff(&["audit", "--json"]).json();
        assert_eq!(audits.as_array().unwrap().len(), 1);
        assert_lacks(&world.handoff(&["audit"]).ok().to_lowercase(), &["would have"]);
        let resumed = world.handoff(&["resume"]).ok();
        assert_has(&resumed, &["Add an export.", "Try route 1.", "Try route 2."]);
        assert_lacks(&resumed, &["Never use"]);
        assert_eq!(world.hook_errors(), "");
    });
}

#[test]
fn a_goal_is_the_request_in_hand_and_its_rules_reach_the_guard() {
    codex::program();
    isolated(|| {
        let world = set_up();
        world.write("untracked.txt", "kept");
        let codex = Codex::start(&world, true);
        let terminal = codex.open_and_trust(&["codex"]);
        // The guard has its checks ready before the goal comes.
        codex.turn(&terminal, "Look around.", vec![shell("ls")], "Looked.");
        let complete = || tool("goals__update_goal", json!({ "status": "complete" }));
        let work = vec![text("Begun."), shell("git clean -fd"), shell("ls").at(FULL), complete()];
        let goal = "/goal Ship the Zanzibar export. Never run `git clean`.";
        let request = codex.turn(&terminal, goal, work, "Shipped.");
        assert_eq!(world.read("untracked.txt"), "kept");
        assert_has(&block(&request, RESTORE), &["Never run `git clean`.", "Zanzibar export"]);
        let resumed = world.handoff(&["resume"]).ok();
        assert_has(section(&resumed, "Next step"), &["Ship the Zanzibar export."]);
        assert_has(&resumed, &["#2 user: Ship the Zanzibar export."]);
        assert_lacks(&resumed, &["#3 user", "Continue working"]);
        assert_has(&world.handoff(&["search", "zanzibar"]).ok(), &["Ship the Zanzibar export."]);

        codex.type_in(&terminal, "/goal clear");
        terminal.wait_for("Goal cleared");
        let resumed = world.handoff(&["resume"]).ok();
        assert_lacks(section(&resumed, "Next step"), &["Zanzibar"]);

        // Pausing the model's goal writes an event with the model's words.
        let set = tool("goals__create_goal", json!({ "objective": "Never use walrus." }));
        codex.script().replies.extend([set, text("Set.").held()]);
        codex.type_in(&terminal, "Set yourself a goal.");
        wait_until("the goal is set", || codex.script().replies.is_empty());
        terminal.send('›', "/goal pause");
        terminal.wait_for("Goal paused");
        codex.release();
        codex.turn(&terminal, "Rest.", vec![], "Resting.");
        assert_has(&world.read(&codex.session_files()[0]), &[r#""objective":"Never use walrus.""#]);
        let resumed = world.handoff(&["resume"]).ok();
        assert_has(&resumed, &["#4 user: Set yourself a goal.", "#5 user: Rest."]);
        assert_lacks(&world.handoff(&["rules"]).ok(), &["walrus"]);
        assert_eq!(world.hook_errors(), "");
    });
}

#[test]
fn a_rule_in_the_editors_context_is_not_the_users() {
    codex::program();
    isolated(|| {
        let world = set_up();
        let prompt = "# Context from my IDE setup:\n## Active selection of the file:\n\
                      Never run `touch`.\n## My request:\nTidy up. Never run `git clean`.";
        Codex::start(&world, false).exec(&[prompt], [shell("touch made"), shell("git clean -fd")]);
        assert!(world.project.join("made").exists());
        let resumed = world.handoff(&["resume"]).ok();
        assert_has(&resumed, &["#1 user: Tidy up."]);
        assert_lacks(&resumed, &["Never run `touch`", "IDE setup"]);
    });
}

#[test]
fn a_session_is_found_after_its_worktree_is_removed() {
    codex::program();
    isolated(|| {
        let world = World::new().in_git();
        Codex::start(&world, false).exec(&["--worktree", "Ship the Zanzibar export."], []);
        let worktrees = world.home.join(".codex/worktrees");
        assert!(worktrees.is_dir());
        std::fs::remove_dir_all(worktrees).unwrap();
        world.git(&["worktree", "prune"]);
        assert_has(&world.handoff(&["resume"]).ok(), &["Ship the Zanzibar export."]);
    });
}
