//! These tests check what the record takes from tool calls, as the model then reads it.

use std::path::Path;

use handoff_base::text::Language;
use handoff_session::describe::Describer;
use handoff_session::journal::Entry;
use handoff_session::record::Record;
use serde_json::{Value, json};

use super::ClaudeCode;
use super::tool::{self, ToolOutcome};

struct Session(Record);

fn say() -> Describer<'static> {
    Describer { language: Language::English, project: Path::new("/p") }
}

impl Session {
    fn new() -> Self {
        let mut record = Record::default();
        record.folder = Some("/p".to_owned());
        Self(record)
    }

    /// Output that opens with an exit code is an error.
    fn of(commands: &[(&str, &str)]) -> Self {
        let mut session = Self::new();
        for (command, output) in commands {
            match *command {
                "EDIT" => session.call("Edit", json!({ "file_path": output }), ""),
                _ => session.call("Bash", json!({ "command": command }), output),
            }
        }
        session
    }

    fn call(&mut self, name: &str, input: Value, output: &str) {
        let is_error = output.starts_with("Exit code");
        let outcome =
            ToolOutcome { streams: vec![output.to_owned()], data: &Value::Null, is_error };
        let call = tool::finish(tool::begin("1", name, &input), &outcome);
        self.0.note_entry(&Entry::of_call(0, call), &ClaudeCode);
        // Each hook loads the record anew.
        self.0 = serde_json::from_value(json!(self.0)).unwrap();
    }

    fn failing(&self) -> Vec<String> {
        self.0.commands.unresolved().map(|failure| say().failed_command(failure)).collect()
    }

    fn recipes(&self) -> Vec<String> {
        self.0.commands.best_recipes().iter().map(|recipe| say().recipe(recipe)).collect()
    }

    fn corrections(&self) -> Vec<String> {
        self.0.corrections.iter().map(|correction| say().correction(correction)).collect()
    }

    fn made(&self) -> Vec<String> {
        self.0.made.iter().map(|made| say().made(made)).collect()
    }

    fn files(&self) -> Vec<String> {
        let work = &self.0.work;
        work.changed.iter().map(|file| say().changed_file(work, &file.path)).collect()
    }
}

const RED: &str = "Exit code 1\nFAILED tests/b.py::test_b\n2 failed";
const NOTHING: [&str; 0] = [];

#[test]
fn only_the_same_command_clears_a_failure() {
    for (failed, passed) in [
        ("python migrate.py --apply", "python migrate.py"),
        ("cargo test -p a -p b", "cargo test -p b"),
        ("golangci-lint run", "golangci-lint run --new-from-rev HEAD~1"),
        ("pytest tests/a.py", "pytest"),
        ("pytest", "cd docs && pytest"),
    ] {
        let mut session = Session::of(&[(failed, RED), (passed, "3 passed")]);
        let later = session.0.commands.failures[0].later.clone().unwrap();
        assert_eq!((session.failing().len(), later.has_passed), (1, Some(true)), "{failed}");
        assert!(passed.ends_with(&later.command));
        let again = format!("{failed} 2>&1 | tail -3");
        session.call("Bash", json!({ "command": again }), "9 passed");
        assert_eq!(session.0.commands.failures[0].fixed_by, Some(again));
    }
}

#[test]
fn a_failure_is_told_with_its_age_and_the_latest_run_of_its_program() {
    let mut session = Session::of(&[("pytest", RED), ("make docs", "ok"), ("ls", "")]);
    let told = |session: &Session| {
        let commands = &session.0.commands;
        String::from_iter(commands.unresolved().map(|failure| say().failure(commands, failure)))
    };
    assert_eq!(
        told(&session),
        "- `pytest` (2 calls ago)\n  > FAILED tests/b.py::test_b\n  > 2 failed"
    );
    session.call("Bash", json!({ "command": "uv run pytest -x" }), "9 passed");
    let expected = "- `pytest` (3 calls ago: \"FAILED tests/b.py::test_b\"). Later, `uv run pytest -x` passed.";
    assert_eq!(told(&session), expected);
    for _ in 0..48 {
        session.call("Read", json!({ "file_path": "/p/a.py" }), "");
    }
    assert_eq!(told(&session), "");
}

#[test]
fn a_chore_that_failed_is_kept_for_the_report_and_a_look_up_is_not() {
    let session = Session::of(&[
        ("git fetch upstream", "Exit code 128\nfatal: no such remote"),
        ("cp a.toml b/", "Exit code 1\ncp: cannot stat 'a.toml'"),
        ("grep -r todo src", "Exit code 1"),
        ("mise run lint | tail -1", "[lint] ERROR task failed"),
    ]);
    let failed = Vec::from_iter(session.0.commands.failures.iter().map(|run| run.command.as_str()));
    assert_eq!(failed, ["git fetch upstream", "cp a.toml b/", "mise run lint | tail -1"]);
    assert_eq!(session.failing(), ["`mise run lint | tail -1`"]);
}

#[test]
fn of_a_test_that_one_command_runs_twice_the_second_run_counts() {
    let twice = "git stash; pytest | tail -1; git stash pop; pytest | tail -1";
    assert_eq!(Session::of(&[("pytest", RED), (twice, "1 failed\n9 passed")]).failing(), NOTHING);
    assert_eq!(Session::of(&[(twice, "9 passed\n1 failed")]).failing().len(), 1);
}

#[test]
fn a_pull_request_stands_for_the_branch_that_was_made_for_it() {
    let mut session = Session::of(&[("git switch -c export", "")]);
    session.0.branch = Some("export".to_owned());
    session.call("Bash", json!({ "command": "gh pr create --fill" }), "https://a.example/b/pull/3");
    assert_eq!(session.made(), ["- Pull request 3 on branch `export` https://a.example/b/pull/3"]);
}

#[test]
fn a_test_is_seen_after_a_long_here_document_and_in_a_loop() {
    let written = format!("cat > a.py <<'E'\n{}E\npytest a.py | tail", "x = 1\n".repeat(900));
    let looped = "for p in a b; do go test ./$p; done";
    let session = Session::of(&[(&written, "1 failed"), (looped, "FAIL\tshop/a\nok  \tshop/b")]);
    assert_eq!(session.failing(), [format!("`{looped}`"), "`pytest a.py`".to_owned()]);
}

#[test]
fn a_command_is_said_to_have_worked_whole_or_not_at_all() {
    let mut session = Session::of(&[
        ("npx playwright test 2>&1 | tail -3", "Error: No tests found"),
        ("cd e2e && npx playwright test 2>&1 | tail -3", "4 passed"),
        ("source .venv/bin/activate && DB=test pytest -q", "9 passed"),
        ("source .venv/bin/activate && DB=test pytest -q -k one", "1 passed"),
        ("npm run seed < rows.json", ""),
        ("make lint; echo \"exit $?\"", "exit 2"),
        ("for p in a b; do cargo build -p $p; done", ""),
        ("gh api repos/a/b/pulls; git log -3; curl -s localhost; pip install pytest", ""),
        ("python3 tools/once.py", ""),
    ]);
    session.0.folder = Some("/p/web".to_owned());
    session.call("Bash", json!({ "command": "PORT=81 pnpm dev", "run_in_background": true }), "");
    assert_eq!(
        session.recipes(),
        [
            "- `PORT=81 pnpm dev` in web (started in the background)",
            "- `source .venv/bin/activate && DB=test pytest -q`",
            "- `npx playwright test` in e2e",
            "- `npm run seed < rows.json`",
        ]
    );
}

#[test]
fn a_command_that_fails_now_is_not_offered_as_working() {
    let runs = [("pytest", "9 passed"), ("pytest", RED), ("pytest", "9 passed")];
    assert_eq!(Session::of(&runs[..2]).recipes(), NOTHING);
    assert_eq!(Session::of(&runs).recipes(), ["- `pytest`"]);
}

#[test]
fn a_dead_end_comes_with_the_form_that_worked() {
    let session = Session::of(&[
        ("python tools/gen.py", "Exit code 127\nzsh: command not found: python"),
        ("which python3", "/usr/bin/python3"),
        ("python3 tools/gen.py", ""),
        ("gh pr view 7 && gh pr diff 7 --stat", "Exit code 1\nunknown flag: --stat"),
        ("gh pr diff 7 --name-only", "a.rs"),
        ("npm test", "Exit code 1\nnpm error Missing script: \"test\""),
        ("cd web && npm test", "4 passing"),
        ("go test ./db", "Exit code 1\ndb_test.go:9: connection refused\nFAIL"),
        ("DB_PORT=5433 go test ./db", "ok"),
        ("git commit -m \"$(cat <<E\nAdd\nE\n)\"", "Exit code 128\nerror: gpg failed to sign"),
        ("git commit --no-gpg-sign -m \"$(cat <<E\nAdd\nE\n)\"", "[main 1a2b3c4] Add"),
    ]);
    insta::assert_snapshot!("dead_ends", session.corrections().join("\n"));
}

#[test]
fn a_failure_that_something_else_mended_is_no_dead_end() {
    let missing = ("pytest", "Exit code 127\nbash: pytest: command not found");
    let rejected = ("git push", "Exit code 1\n! [rejected] main (fetch first)");
    for commands in [
        &[("pytest", RED), ("EDIT", "/p/a.py"), ("CI=1 pytest", "9 passed")][..],
        &[("pytest", RED), ("sed -i s/a/b/ a.py && CI=1 pytest", "9 passed")],
        &[("pytest", RED), ("docker compose up -d", ""), ("CI=1 pytest", "9 passed")],
        &[("pytest", RED), ("pytest -x", "9 passed")],
        &[("pytest", RED), ("CI=1 pytest tests/a.py", "9 passed")],
        &[("pytest", RED), ("UPDATE_SNAPSHOTS=1 pytest", "9 passed")],
        &[missing, ("pip install pytest", ""), ("pytest -q", "9 passed")],
        &[missing, ("uv run pytest", "9 passed"), ("pytest", "9 passed")],
        &[rejected, ("git push --force", "")],
        &[rejected, ("git pull", ""), ("git push origin HEAD", "")],
    ] {
        assert_eq!(Session::of(commands).corrections(), NOTHING, "{commands:?}");
    }
}

#[test]
fn what_was_made_is_listed_with_its_title() {
    let body = "word ".repeat(900);
    let mut session = Session::of(&[
        ("git checkout -b export && false", "Exit code 1\nSwitched to a new branch 'export'"),
        ("git worktree add ../p-fix -b fix origin/main", ""),
        ("git tag -a v1.0 -m First && git tag v1.1", ""),
        ("gh release create v1.1 --title Second", "https://example.com/a/b/releases/tag/v1.1"),
        (
            &format!("gh pr create --body '{body}' --title 'Add export'"),
            "Warning: 1 uncommitted change\nhttps://example.com/a/b/pull/12",
        ),
    ]);
    let long_reply = json!({ "identifier": "ENG-7", "title": "Slow rows", "text": body });
    session.call("mcp__tracker__create_issue", json!({}), &long_reply.to_string());
    session.call(
        "mcp__github__issue_write",
        json!({ "method": "create", "title": "慢查询" }),
        r#"{"id":"99","url":"https://example.com/a/b/issues/13"}"#,
    );
    insta::assert_snapshot!("made", session.made().join("\n"));
    let keys: Vec<&str> = session.0.made.iter().map(|made| made.key()).collect();
    assert_eq!(keys, ["export", "p-fix", "v1.0", "v1.1", "12", "ENG-7", "13"]);
}

#[test]
fn what_was_only_seen_failed_or_was_deleted_is_not_listed() {
    let address = "https://example.com/a/b/pull/12";
    let mut session = Session::of(&[
        ("gh pr view --json url -q .url", address),
        ("gh pr create --fill", &format!("Exit code 1\na pull request already exists:\n{address}")),
        ("git checkout -b old", "Exit code 128\nfatal: a branch named 'old' already exists"),
        ("git checkout theirs", "Switched to a new branch 'theirs'"),
        ("git tag -l 'v*'; git branch --contains abc", "v1"),
        ("git switch -c try && git worktree add ../try-2", ""),
        ("cd ../try-2 && make test", ""),
        ("git branch -D try && git worktree remove /try-2", ""),
    ]);
    session.call("mcp__github__create_issue_comment", json!({}), r#"{"number":4}"#);
    session.call("mcp__github__issue_write", json!({ "method": "update" }), r#"{"number":4}"#);
    assert_eq!(session.made(), NOTHING);
    assert_eq!(session.recipes(), NOTHING);
}

#[test]
fn the_lists_keep_only_the_latest() {
    let mut session = Session::new();
    for number in 0..50 {
        let mut run =
            |command: String, output| session.call("Bash", json!({ "command": command }), output);
        run(format!("git branch b{number}"), "");
        run(format!("python s{number}.py"), "Exit code 127\nbash: python: command not found");
        run(format!("python3 s{number}.py"), "");
    }
    assert_eq!((session.made().len(), session.corrections().len()), (40, 20));
    assert_eq!(session.made()[39], "- Branch `b49`");
}

#[test]
fn files_that_commands_write_are_listed_and_a_moved_one_has_its_new_name() {
    let session = Session::of(&[
        ("EDIT", "/p/old/a.rs"),
        ("cd src && sed -i s/a/b/ b.rs && make test", "Exit code 2\nmake: *** Error 1"),
        ("make && echo x > never.txt", "Exit code 2\nmake: *** Error 1"),
        ("sed -i s/a/b/ none.rs", "Exit code 2\nsed: can't read none.rs"),
        ("jq . c.json > c.new && mv c.new c.json", ""),
        ("echo x > try.py; python try.py; rm try.py", ""),
        ("git mv old new", ""),
    ]);
    assert_eq!(session.files(), ["src/b.rs", "c.json", "new/a.rs (was old/a.rs)"]);
}
