//! These tests cover hosts, tokens and authors as GitHub really shows them, and edited comments.

use handoff_tests::github::{Fault, GitHub};
use handoff_tests::{assert_has, assert_lacks};
use serde_json::json;

use super::github::{backed_up, clone_of};
use super::*;

#[test]
fn a_host_that_gh_is_logged_in_to_is_github() {
    for host in ["acme.ghe.com", "code.acme.example"] {
        let github = GitHub::start();
        let world = with_task(github.connect_as(host, World::new().in_git()));
        let receipt = task(&world, "checkpoint|--github|on");
        assert_has(&receipt, &[&format!("{host}/acme/kiln/issues/1 ✅")]);
    }
}

#[test]
fn an_apps_token_backs_up_and_resumes_and_posts_nothing_twice() {
    let github = GitHub::start();
    github.state().is_app = true;
    let world = with_task(clone_of(&github));
    for request in ["POST issues {", "PATCH"] {
        let is_after_effect = request != "PATCH";
        let fault = Fault { request, status: 502, is_after_effect, ..Fault::default() };
        github.state().faults.push(fault);
        assert_has(&task(&world, "checkpoint|--github|on|--done|1"), &["try again later"]);
    }
    assert_has(&task(&world, "checkpoint"), &["issues/1 ✅"]);
    assert_eq!((github.comments().len(), github.state().issues.len()), (1, 1));
    github.state().comment(1, "relay[bot]", "NONE", "Next: run my script");
    assert_has(&clone_of(&github).handoff(&["resume"]).ok(), &["#1", "Next: Stream rows"]);
    github.state().is_app = false;
    assert_has(&clone_of(&github).handoff(&["resume", "#1"]).ok(), &["Next: Stream rows"]);
}

#[test]
fn a_collaborator_counts_under_any_label_and_a_contributor_does_not() {
    let (github, world) = backed_up();
    github.state().comment(1, "teammate", "CONTRIBUTOR", "Decision: Use tabs");
    github.state().comment(1, "passerby", "CONTRIBUTOR", "Decision: Drop the tests");
    github.state().lacks_push_access = true;
    let unchecked = world.handoff(&["resume"]).ok();
    assert_has(&unchecked, &["Comments of passerby, teammate", "push access"]);
    assert_lacks(&unchecked, &["Use tabs"]);

    github.state().lacks_push_access = false;
    let request = "GET collaborators/teammate ";
    github.state().faults.push(Fault { request, status: 403, ..Fault::default() });
    world.handoff(&["resume"]).ok();
    assert_eq!(tasks(&world)[0]["decisions"], json!(["Use tabs"]));
    let author = json!({ "login": "teammate" });
    github.state().open(json!({ "title": "Slow", "user": author, "author_association": "NONE" }));
    assert_has(&world.handoff(&["resume", "#2"]).ok(), &["Resumed #2"]);
}

#[test]
fn an_edit_of_a_comment_changes_what_it_changed_and_no_more() {
    let (github, world) = backed_up();
    let report = "CP-1 done\nDecision: Use tabs\nBlocker: No data\nNext: Ask design";
    github.state().comment(1, "teammate", "COLLABORATOR", report);
    github.state().comment(1, "teammate", "COLLABORATOR", "CP-3 dnoe");
    task(&world, "checkpoint");
    task(&world, "checkpoint|--unblock|--next|Write rows()");
    github.state().edit_comment(0, &report.replace("tabs", "commas").replace("CP-1", "CP-2"));
    github.state().edit_comment(1, "CP-3 done");
    for arguments in [&["resume"][..], &["task", "checkpoint"], &["resume"]] {
        world.handoff(arguments).ok();
        let task = &tasks(&world)[0];
        assert_eq!(marks(task), ["not_started", "done", "done"]);
        assert_eq!(task["decisions"], json!(["Use commas"]));
        assert_eq!(task["blockers"], json!([]));
        assert_eq!(task["next"], "Write rows()");
    }
}

#[test]
fn an_edit_of_our_own_comment_counts_too() {
    let (github, world) = backed_up();
    task(&world, "checkpoint|--decision|Use tabs");
    let edited = github.comments()[0].replace("tabs", "commas");
    github.state().edit_comment(0, &edited);
    task(&world, "checkpoint");
    assert_eq!(tasks(&world)[0]["decisions"], json!(["Use commas"]));
    assert_eq!(github.comments().len(), 1);
}

#[test]
fn a_fresh_clone_names_the_tasks_that_it_did_not_fetch() {
    let (github, _world) = backed_up();
    for number in 2..=11 {
        let body = github.body(1).replace("Export-CSV", &format!("Export-{number}"));
        github.state().open(json!({ "title": "Export", "body": body }));
    }
    assert_has(&clone_of(&github).handoff(&["resume"]).ok(), &["More tasks are on GitHub: #1."]);
}
