//! Tests what a restore says of the session's files, commands and last words.

use std::fs;

use handoff_tests::simulated::Simulated;
use handoff_tests::{Ran, World, assert_has, assert_lacks, section, wait_until};
use serde_json::json;

const SILENT: &str = "Work went on.";

/// File times are coarse, so two writes in a row may have the same one.
fn let_the_file_clock_move(world: &World) {
    let now =
        || fs::metadata(world.write(world.root.join("clock"), "x")).unwrap().modified().unwrap();
    let before = now();
    wait_until("the file clock has moved", || now() > before);
}

#[test]
fn git_names_what_a_script_changed_but_not_what_was_dirty_before() {
    let world = World::new();
    world.git(&["init", "--quiet"]);
    for name in ["by_script.rs", "committed.rs", "dirty.rs", "dirty_and_touched.rs", "old.rs"] {
        world.write(name, name);
    }
    world.git(&["add", "."]);
    let mut commit = world.command("git");
    commit.env("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z").args(["commit", "-m", "First"]);
    Ran::of(&mut commit).ok();
    for name in ["dirty.rs", "dirty_and_touched.rs", "stray.txt"] {
        world.write(name, "before");
    }
    let claude = Simulated::new(&world);
    let_the_file_clock_move(&world);
    claude.say("Run the codemod.");
    claude.edit("old.rs");
    claude.bash("./codemod.sh", "");
    for name in ["by_script.rs", "committed.rs", "dirty_and_touched.rs", "new dir/生成.rs"] {
        world.write(name, "after");
    }
    world.git(&["commit", "--quiet", "-m", "Second", "committed.rs"]);
    world.git(&["mv", "old.rs", "renamed.rs"]);
    let listed = |restored: String| section(&restored, "Done").to_owned();
    let files = listed(claude.compact(SILENT));
    let new = ["by_script.rs", "committed.rs", "dirty_and_touched.rs", "new dir/生成.rs"];
    assert_has(&files, &new);
    assert_has(&files, &["renamed.rs (was old.rs)"]);
    assert_lacks(&files, &["dirty.rs", "stray.txt", "auto-handoff"]);

    world.git(&["checkout", "by_script.rs"]);
    assert_lacks(&listed(claude.compact(SILENT)), &["by_script.rs"]);
}

#[test]
fn a_command_has_the_folder_that_an_earlier_one_went_to() {
    let world = World::new();
    let claude = Simulated::new(&world);
    world.write("web/package.json", "{}");
    claude.append(json!({ "type": "user", "cwd": world.project.join("web"), "message": { "content": "Test it." } }));
    claude.bash("npm test", "4 passing");
    assert_has(&claude.compact(SILENT), &["`npm test` in web"]);
}

#[test]
fn ids_and_dead_ends_come_back() {
    for (locale, expected) in [
        (
            "C.UTF-8",
            ["Pull request 12 \"Export\"", "`python gen.py` failed", "`python3 gen.py` worked"],
        ),
        (
            "zh_CN.UTF-8",
            ["拉取请求 12 \"Export\"", "`python gen.py` 失败", "`python3 gen.py` 可用"],
        ),
    ] {
        let world = World::new().with("LANG", locale);
        let claude = Simulated::new(&world);
        let missing = "Exit code 127\nbash: python: command not found";
        claude.call("Bash", json!({ "command": "python gen.py" }), Err(missing));
        claude.bash("python3 gen.py", "");
        claude.bash("gh pr create --title Export", "https://example.com/a/b/pull/12");
        assert_has(&claude.compact(SILENT), &expected);
    }
}

#[test]
fn the_last_words_of_a_long_turn_are_its_last_reply() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.say("Go through the list.");
    for number in 1..=300 {
        let text = format!("Item {number} is finished. {}", "More on it. ".repeat(20));
        claude.append_assistant(json!({ "type": "text", "text": text }), json!({}));
    }
    claude
        .append_assistant(json!({ "type": "text", "text": "Only the index is left." }), json!({}));
    let restored = claude.compact(SILENT);
    assert_has(&restored, &["Only the index is left."]);
    assert_lacks(&restored, &["Item 1 is finished"]);
}

#[test]
fn what_is_gone_from_the_disk_is_not_offered() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.say("Build the site.");
    ["kept.rs", "deleted.rs", "removed.rs", "web/app.js"].iter().for_each(|path| claude.edit(path));
    claude.bash("cd web && npm test", "4 passing");
    assert_has(section(&claude.compact(SILENT), "Project"), &["npm test"]);
    claude.bash("rm removed.rs", "");
    std::fs::remove_file(world.project.join("deleted.rs")).unwrap();
    std::fs::remove_dir_all(world.project.join("web")).unwrap();
    let restored = claude.compact(SILENT);
    assert_eq!(section(&restored, "Done"), "Files changed: kept.rs\n");
    assert_lacks(section(&restored, "Project"), &["npm test"]);
}

#[test]
fn another_command_that_passes_clears_no_failure_and_an_old_one_is_not_listed() {
    for (failing, passing) in [
        ("python migrate.py --apply", "python migrate.py"),
        ("cargo test -p a -p b", "cargo test -p b"),
        ("golangci-lint run", "golangci-lint run --new-from-rev HEAD"),
    ] {
        let world = World::new();
        let claude = Simulated::new(&world);
        claude.say("Make it pass.");
        claude.call("Bash", json!({ "command": failing }), Err("Exit code 1\nerror: it broke"));
        claude.bash(passing, "ok");
        let state = section(&claude.compact(SILENT), "State").to_owned();
        assert_has(&state, &[&format!("`{failing}`"), "1 call ago", &format!("`{passing}`")]);
        (0..60).for_each(|number| _ = claude.bash(&format!("echo {number}"), ""));
        assert_eq!(section(&claude.compact(SILENT), "State"), "");
    }
}
