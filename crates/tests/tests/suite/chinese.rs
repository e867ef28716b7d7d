//! The help, the errors and `doctor`, as a Chinese user meets them.

use handoff_tests::{World, assert_has};

use crate::commands::dialogue;

fn world() -> World {
    World::new().with("LANG", "zh_CN.UTF-8")
}

#[test]
fn help() {
    let commands =
        ["--help", "search -h", "help config", "rules --help", "task new --help", "to -h"];
    insta::assert_snapshot!(dialogue(&world(), &commands));
}

#[test]
fn argument_errors() {
    let commands = [
        "serch",
        "search --jsno",
        "remember -x",
        "remember",
        "search --limit",
        "search --limit many",
        "search --type idea",
        "to codx",
        "purge --project --imported",
        "status --json=yes",
    ];
    insta::assert_snapshot!(dialogue(&world(), &commands));
}

#[test]
fn errors_of_commands() {
    let commands = [
        "config cooldown soon",
        "search --since never",
        "forget abcdef12",
        "notes --session abc",
        "resume nothing",
        "why missing.rs",
        "audit missing.jsonl",
        "sync",
    ];
    insta::assert_snapshot!(dialogue(&world().in_git(), &commands));
}

#[test]
fn the_setting_counts_before_the_locale() {
    let world = world();
    world.handoff(&["config", "language", "en"]).ok();
    assert_has(&world.handoff(&["--help"]).ok(), &["Usage:"]);
    assert_has(&world.handoff(&["mode", "fast"]).failed(), &["is not a mode"]);
}

#[test]
fn doctor() {
    let world = world();
    world.write(world.data().join("config.json"), r#"{"mode":"fast"}"#);
    insta::assert_snapshot!(dialogue(&world, &["doctor"]));
}

#[test]
fn json_is_the_same_in_both_languages() {
    let [english, chinese] = [World::new(), world()].map(|world| {
        world.write(world.data().join("config.json"), r#"{"mode":"fast"}"#);
        dialogue(&world, &["doctor --json"])
    });
    assert_has(&english, &["is not a mode"]);
    assert_eq!(chinese, english);
}

#[test]
fn what_a_command_logs_stays_in_english() {
    let world = world();
    world.handoff(&["remember", "用 pnpm"]).ok();
    world.write(world.home.join(".claude-memories/notes/gbk.md"), b"\xd6\xd0\xce\xc4");
    world.handoff(&["search"]).ok();
    assert_has(&world.hook_errors(), &["is not UTF-8 text"]);
}
