//! Whatever GitHub does, the task is saved here, and is sent once in the end.

use handoff_tests::github::{Fault, GitHub};
use handoff_tests::simulated::Simulated;
use handoff_tests::{World, assert_has, assert_lacks};
use serde_json::json;

use super::github::{backed_up, clone_of};
use super::*;

#[track_caller]
pub fn assert_saved_only_here(world: &World, cause: &str) {
    let receipt = task(world, "checkpoint|--done|1");
    assert_has(&receipt, &["saved here, but not on GitHub", cause]);
    assert_lacks(&receipt, &["Remote:"]);
    assert_has(&file_text(world), &["Fix the columns | ✅"]);
}

#[test]
fn logged_out_or_offline_it_is_sent_with_the_next_checkpoint_of_any_task() {
    for (file, text, cause) in [
        ("hosts.yml", "", "gh auth login"),
        ("config.yml", "http_unix_socket: /nowhere\n", "cannot be reached"),
    ] {
        let (github, world) = backed_up();
        world.write(world.home.join(".config/gh").join(file), text);
        assert_saved_only_here(&world, cause);
        assert_has(&world.handoff(&["resume"]).ok(), &["Source: local", cause]);
        assert_has(&world.handoff(&["resume", "#1"]).failed(), &[cause]);
        let world = github.connect(world);
        task(&world, "new|Another");
        task(&world, "checkpoint");
        assert_eq!((github.comments().len(), github.state().issues.len()), (1, 2));
    }
}

#[test]
fn nothing_is_sent_while_a_rate_limit_lasts() {
    let reset = (chrono::Utc::now().timestamp() + 600).to_string();
    let limits = [
        (403, vec![("x-ratelimit-remaining", "0".into()), ("x-ratelimit-reset", reset)]),
        (429, vec![("retry-after", "600".into())]),
    ];
    for (status, headers) in limits {
        let (github, world) = backed_up();
        github.state().faults.push(Fault { status, headers, ..Fault::default() });
        assert_saved_only_here(&world, "rate limit");
        let count = github.state().requests.len();
        assert_saved_only_here(&world, "rate limit");
        assert_eq!(github.state().requests.len(), count);
    }
}

#[test]
fn each_refusal_names_its_cause_and_a_new_issue_is_a_way_out() {
    let (github, world) = backed_up();
    for (status, cause) in [
        (401, "gh auth login"),
        (403, "may write Issues"),
        (404, "has no Issue #1"),
        (410, "was deleted"),
        (502, "try again later"),
    ] {
        github.state().faults.push(Fault { status, ..Fault::default() });
        assert_saved_only_here(&world, cause);
    }
    github.state().edit(1, json!({ "pull_request": {} }));
    assert_saved_only_here(&world, "#1 is a pull request");
    assert_eq!(github.comments().len(), 0);
    assert_has(&task(&world, "checkpoint|--issue|new"), &["Saved #2", "issues/2 ✅"]);
    assert_has(&world.read(BOARD), &["[#2]"]);
}

#[test]
fn a_retry_posts_nothing_twice_wherever_the_first_try_broke() {
    for request in ["POST issues {", "POST issues/1/comments", "PATCH"] {
        for is_after_effect in [false, true] {
            let github = GitHub::start();
            let world = with_task(clone_of(&github));
            github.state().faults.push(Fault {
                request,
                status: 502,
                is_after_effect,
                ..Fault::default()
            });
            assert_has(
                &task(&world, "checkpoint|--github|on|--done|1|--blocker|No data|--next|Old"),
                &["not on GitHub"],
            );
            assert_has(&task(&world, "checkpoint|--unblock|--next|New"), &["issues/1 ✅"]);
            assert_eq!((github.comments().len(), github.state().issues.len()), (1, 1), "{request}");
            assert_has(&file_text(&world), &["Blocker: none", "Next action: New"]);
            assert_eq!(files(&world, ".bak").len(), 0, "{request} {is_after_effect}");
        }
    }
}

#[test]
fn no_hook_asks_github() {
    let (github, world) = backed_up();
    github.state().requests.clear();
    let claude = Simulated::new(&world);
    claude.start("startup");
    claude.say("Go on.");
    claude.compact("Work went on.");
    let slash = |name: &str, arguments: &str| {
        claude.fire(
            "UserPromptExpansion",
            json!({ "command_name": format!("auto-handoff:{name}"), "command_args": arguments }),
        )
    };
    assert_has(&slash("handoff-resume", ""), &["Resumed #1"]);
    assert_has(&slash("handoff-resume", "#1"), &["Run `handoff resume '#1'`"]);
    std::fs::remove_file(&files(&world, ".md")[0]).unwrap();
    assert_has(&slash("handoff-board", ""), &["to rebuild"]);
    assert_eq!(github.state().requests, [""; 0]);
}

#[test]
fn a_task_that_was_finished_locally_is_reported_with_the_next_checkpoint() {
    let (github, world) = backed_up();
    task(&world, "update|--status|cancelled");
    assert_has(&github.body(1), &["Status: ⬜"]);
    task(&world, "new|Another");
    task(&world, "checkpoint");
    assert_has(&github.body(1), &["Status: ❌ done"]);
}
