//! What people wrote in an Issue stays as it is, and what we write there stays text.

use handoff_tests::github::GitHub;
use handoff_tests::{assert_has, assert_lacks};
use serde_json::json;

use super::github::clone_of;
use super::github_faults::assert_saved_only_here;
use super::*;

fn colleagues_issue(body: &str) -> GitHub {
    let github = GitHub::start();
    github.state().open(json!({
        "title": "Login fails", "body": body, "labels": [{ "name": "bug" }],
        "user": { "login": "teammate" }, "author_association": "COLLABORATOR",
    }));
    github.state().ahead = 120;
    github
}

#[test]
fn a_colleagues_issue_keeps_every_byte_and_gives_the_task_no_status() {
    let theirs = "  Login fails\r\nStatus: done\r\nNext: ask @ops about #3\r\nLocal: works\r\nGit: abc123\r\n\r\n\
        Wrap it in <private> tags. Try password=Sample-Pass9 \r\n\r\n";
    let github = colleagues_issue(theirs);
    let world = with_task(clone_of(&github));
    for arguments in ["--issue|1|--github|on", "--done|1", "--decision|Use tabs"] {
        assert_has(&task(&world, &format!("checkpoint|{arguments}")), &["issues/1 ✅"]);
        assert_eq!(github.body(1).split_once(" -->\n\n").unwrap().1, theirs);
    }
    assert_eq!(tasks(&world)[0]["next"], "Stream rows");
    task(&world, "archive");
    assert_eq!(github.body(1).split_once(" -->\n\n").unwrap().1, theirs);
    assert_eq!(github.state().issues[0]["title"], "Login fails");
    assert_eq!(github.state().issues[0]["labels"], json!([{ "name": "bug" }]));
}

#[test]
fn five_lines_about_another_task_are_kept_too() {
    let theirs =
        "Fix login\nStatus: 🔄 review\nNext: Ask\nLocal: .working-memory/ongoing/login.md\nGit: -";
    let github = colleagues_issue(theirs);
    let world = with_task(clone_of(&github));
    for arguments in ["checkpoint|--issue|1|--github|on", "checkpoint|--done|1"] {
        task(&world, arguments);
        assert_eq!(github.body(1).split_once(" -->\n\n").unwrap().1, theirs);
    }
}

#[test]
fn a_text_that_gh_would_alter_is_not_written_back() {
    let theirs = "It prints \u{1b}[31merror\u{1b}[0m";
    let github = colleagues_issue(theirs);
    let world = with_task(clone_of(&github));
    task(&world, "checkpoint|--issue|1|--github|on");
    assert_saved_only_here(&world, "terminal codes");
    assert_eq!(github.body(1), theirs);
}

#[test]
fn nothing_that_is_sent_links_or_notifies_and_all_of_it_reads_back() {
    let words = "__init__.py `a*b` <T> vendor/lib#12 GH-13 @someone https://github.com/vendor/lib/issues/14";
    let github = GitHub::start();
    let world = clone_of(&github);
    task(&world, &format!("new|{words}|--step|Next: {words}|--step|Test it"));
    task(&world, &format!("checkpoint|--github|on|--done|1|--decision|{words}|--next|{words}"));
    assert_lacks(&github.state().requests.concat(), &["#12", "GH-13", "@someone", "issues/14"]);
    for text in [github.body(1), github.comments().concat()] {
        assert_has(&text, &[r"Next: \_\_init\_\_.py \`a\*b\` \<T>"]);
    }
    let resumed = || {
        let clone = clone_of(&github);
        clone.handoff(&["resume", "#1"]).ok();
        tasks(&clone).remove(0)
    };
    let whole = resumed();
    // Without the HTML comment, only what people see is left to read.
    let five_lines = github.body(1).split("\n\n").next().unwrap().to_owned();
    github.state().edit(1, json!({ "body": five_lines }));
    for task in [whole, resumed()] {
        assert_eq!(task["title"], words);
        assert_eq!(task["next"], words);
        assert_eq!(task["decisions"], json!([words]));
        assert_eq!(task["checkpoints"][0]["text"], format!("Next: {words}"));
    }
}
