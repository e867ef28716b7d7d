//! `handoff why` is asked about files that simulated sessions have edited.

use handoff_tests::simulated::Simulated;
use handoff_tests::{Ran, World, assert_has, assert_lacks, plugin};
use serde_json::{Value, json};

const FIRST: &str =
    "def total(rows):\n    check(rows)\n    return sum(row.price for row in rows)\n";

fn write(world: &World, claude: &Simulated<'_>, content: &str) {
    let path = world.write("src/pay.py", content);
    claude.call("Write", json!({ "file_path": path, "content": content }), Ok(json!({})));
}

fn edit(world: &World, claude: &Simulated<'_>, old: &str, new: &str) {
    let path = world.write("src/pay.py", world.read("src/pay.py").replace(old, new));
    let input = json!({ "file_path": path, "old_string": old, "new_string": new });
    claude.call("Edit", input, Ok(json!({})));
}

fn commit(world: &World, subject: &str) {
    world.git(&["add", "-A"]);
    world.git(&["commit", "-qm", subject]);
}

fn with_two_exchanges(world: &World) -> Simulated<'_> {
    let claude = Simulated::new(world);
    claude.say("Add up the invoice.");
    write(world, &claude, FIRST);
    claude.reply("It is summed. Shall I round it too?");
    commit(world, "Sum the rows");
    claude.say("yes");
    edit(
        world,
        &claude,
        "sum(row.price for row in rows)",
        "round(sum(row.price for row in rows), 2)",
    );
    claude.reply("It rounds once, so that the cents add up.");
    commit(world, "Round the total");
    claude
}

fn exchanges(world: &World, target: &str) -> Vec<Value> {
    let found = world.handoff(&["why", target, "--json"]).json();
    found["exchanges"].as_array().unwrap().iter().map(|it| it["exchange"].clone()).collect()
}

#[test]
fn a_line_a_file_and_a_commit_lead_to_their_exchanges() {
    let world = World::new().in_git();
    with_two_exchanges(&world);
    world.write("src/pay.py", world.read("src/pay.py") + "CURRENCY = 'EUR by hand'\n");
    let shown =
        ["src/pay.py:3", "src/pay.py", "src/pay.py:4"].map(|it| world.handoff(&["why", it]).ok());
    insta::with_settings!({ filters => vec![(r"Commit \w+, [\d-]+", "Commit {hash}, {day}")] }, {
        insta::assert_snapshot!(shown.join("\n=====\n"));
    });
    assert_eq!(exchanges(&world, "src/pay.py:2-3"), [1, 2]);
    assert_eq!(exchanges(&world, "src/pay.py:3:1"), [2]);
    assert_eq!(exchanges(&world, "HEAD"), [2]);
    assert_eq!(exchanges(&world, "HEAD~"), [1]);
    let mut below = world.command(plugin::staged().join("bin/handoff"));
    below.current_dir(world.project.join("src")).args(["why", "pay.py:1"]);
    assert_has(&Ran::of(&mut below).ok(), &["Add up the invoice."]);
}

#[test]
fn neither_a_formatter_a_rename_nor_a_rewrite_takes_a_line_over() {
    let world = World::new().in_git();
    let claude = with_two_exchanges(&world);
    claude.say("Add the tax.");
    write(&world, &claude, &(world.read("src/pay.py") + "TAX_RATE_PERCENT = 19\n"));
    commit(&world, "Tax");
    let formatted =
        world.read("src/pay.py").replace("round(", "round(\n        ").replace('\n', "\r\n");
    world.write("src/pay.py", formatted);
    commit(&world, "Format");
    world.git(&["mv", "src/pay.py", "src/付款 a.py"]);
    commit(&world, "Rename");
    for (line, exchange) in [(1, 1), (2, 1), (3, 2), (5, 3)] {
        assert_eq!(exchanges(&world, &format!("src/付款 a.py:{line}")), [exchange], "line {line}");
    }
}

#[test]
fn an_edit_of_one_word_or_of_brackets_is_traced() {
    let world = World::new().in_git();
    let claude = Simulated::new(&world);
    claude.say("Add up the invoice.");
    write(&world, &claude, "RETRIES = 3\ntotal = base + extra * factor\n");
    claude.say("Try more often.");
    edit(&world, &claude, "RETRIES = 3", "RETRIES = 5");
    claude.say("The total is wrong.");
    edit(&world, &claude, "base + extra", "(base + extra)");
    assert_eq!(exchanges(&world, "src/pay.py"), [2, 3]);
}

#[test]
fn a_subagents_edit_in_a_worktree_that_is_gone_is_traced() {
    let world = World::new().in_git();
    let mut claude = Simulated::new(&world);
    claude.project = world.root.join("fix");
    let worktree = claude.project.to_str().unwrap();
    world.git(&["worktree", "add", "-q", worktree]);
    claude.say("Have the invoice added up.");
    let input =
        json!({ "file_path": world.write(claude.project.join("pay.py"), FIRST), "content": FIRST });
    let call = json!({ "agent_id": "a1", "tool_name": "Write", "tool_use_id": "t1", "tool_input": input, "tool_response": {} });
    claude.fire("PostToolUse", call);
    claude.reply("It is done.");
    world.git(&["worktree", "remove", "--force", worktree]);
    world.write("pay.py", FIRST);
    assert_has(&world.handoff(&["why", "pay.py:1"]).ok(), &["Have the invoice", "A subagent"]);
}

#[test]
fn without_the_text_it_names_who_edited_and_after_a_purge_nobody() {
    let world = World::new().in_git();
    let claude = with_two_exchanges(&world);
    claude.fire("SessionEnd", json!({ "reason": "other" }));
    std::fs::remove_file(&claude.transcript).unwrap();
    std::fs::remove_file(world.layer(3, &claude.id)).unwrap();
    let shown = world.handoff(&["why", "src/pay.py:3"]).ok();
    assert_has(&shown, &["Not known", "edited the file earlier", "the cents add up"]);
    world.handoff(&["purge", &claude.id]).ok();
    assert_lacks(&world.handoff(&["why", "src/pay.py:3"]).ok(), &["cents"]);
}

#[test]
fn a_wrong_target_is_named_and_no_git_is_needed() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.say("Add up the invoice.");
    write(&world, &claude, FIRST);
    assert_eq!(exchanges(&world, "src/pay.py:3"), [1]);
    let outside = world.write(world.home.join("a.txt"), "a");
    for (target, cause) in [
        ("src/pay.py:9", "has 3 lines"),
        ("src/pay.py:0", "has 3 lines"),
        ("src", "is a folder"),
        ("src/gone.py", "neither a file nor a commit"),
        (outside.to_str().unwrap(), "not in this repository"),
    ] {
        assert_has(&world.handoff(&["why", target]).failed(), &[cause]);
    }
}
