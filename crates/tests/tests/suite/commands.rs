//! The `handoff` command, as a user meets it.

use std::fs;

use handoff_tests::simulated::{SESSION, Simulated};
use handoff_tests::{Ran, World, assert_has, plugin};
use serde_json::json;

use crate::restore::full_session;

/// Commands with their output, as a terminal would show them.
pub fn dialogue(world: &World, commands: &[&str]) -> String {
    let run = |command: &&str| {
        let ran = world.handoff(&command.split(' ').collect::<Vec<_>>());
        format!("$ handoff {command}\n{}{}[exit {}]\n\n", ran.stdout, ran.stderr, ran.code.unwrap())
    };
    world.steady(&commands.iter().map(run).collect::<String>())
}

#[test]
fn demo_leaves_nothing_behind() {
    let world = World::new();
    insta::with_settings!({ filters => vec![(r"\d{3,} (characters|个字符)", "{n} $1")] }, {
        insta::assert_snapshot!(dialogue(&world, &["demo", "demo --zh"]));
    });
    assert_eq!(
        (world.our_files().len(), fs::read_dir(world.root.join("tmp")).unwrap().count()),
        (0, 0)
    );
}

#[test]
fn config_and_mode() {
    let commands = [
        "config",
        "config 80%",
        "config 180K",
        "config 70",
        "config colour red",
        "config threshold",
        "mode",
        "mode auto",
        "mode fast",
        "config off",
        "config on",
        "config off --project",
        "config 80% --project",
        "config --json",
        "config on --project",
        "config language zh",
        "config 70%",
    ];
    insta::assert_snapshot!(dialogue(&World::new(), &commands));
}

#[test]
fn config_keeps_what_it_does_not_know() {
    let world = World::new();
    let file = world.write(
        world.data().join("config.json"),
        "\u{feff}{\r\n\"Threshold\": \"60 %\",\r\n\"theme\": [1]\r\n}\r\n",
    );
    world.handoff(&["mode", "manual"]).ok();
    let stored: serde_json::Value = serde_json::from_str(&world.read(file)).unwrap();
    assert_eq!((&stored["threshold"], &stored["theme"]), (&json!("60%"), &json!([1])));
}

#[test]
fn the_node_plugins_settings_are_taken_over() {
    let world = World::new();
    world.write(
        world.config.join("cache/auto-handoff-config.json"),
        r#"{"enabled":true,"mode":"manual","threshold":"200k"}"#,
    );
    let settings = world.handoff(&["config", "--json"]).json();
    assert_eq!((&settings["mode"], &settings["threshold"]), (&json!("manual"), &json!("200k")));
}

#[test]
fn status() {
    let world = World::new();
    let before = dialogue(&world, &["status"]);
    full_session(&world).reply("Still here.");
    let filters = vec![
        (r"\(\S+ (tokens|KB)\)", "({size})"),
        (r"（\S+ (token|KB)）", "（{size}）"),
        (r#"("(bytes|tokens|last_used|last_restore)"): \d+"#, "$1: {n}"),
    ];
    insta::with_settings!({ filters => filters }, {
        insta::assert_snapshot!(before + &dialogue(&world, &["status", "status --json", "config language zh", "status"]));
    });
}

#[test]
fn a_command_finds_its_project_from_a_subfolder_or_by_the_session() {
    let world = World::new().in_git();
    Simulated::new(&world).say("Hello.");
    world.write("src/deep/file", "");
    for (folder, session) in [(world.project.join("src/deep"), ""), (world.home.clone(), SESSION)] {
        let mut status = world.command(plugin::staged().join("bin/handoff"));
        status
            .args(["status", "--json"])
            .current_dir(folder)
            .env("CLAUDE_CODE_SESSION_ID", session);
        assert_eq!(Ran::of(&mut status).json()["session"]["id"], SESSION);
    }
}

#[test]
fn purge_removes_what_is_named_and_no_more() {
    let world = World::new().in_git();
    let theirs = world.write(".claude/settings.local.json", "{}");
    ["first-one", "first-two", "other-one"]
        .iter()
        .for_each(|id| _ = Simulated::with_id(&world, id).say(id));
    insta::assert_snapshot!(dialogue(
        &world,
        &["purge", "purge first", "purge nobody", "purge other"]
    ));
    assert!(world.stored().contains("first-two") && !world.stored().contains("other-one"));
    world.handoff(&["purge", "--project"]).ok();
    assert_eq!(world.our_files(), [world.data().join("purged-1.txt"), theirs]);
}

#[test]
fn setup_and_uninstall_leave_any_layout_as_it_was() {
    let layouts = [
        None,
        Some("{}"),
        Some(r#"{"note": "\ud83d\ude00", "statusLine": {"padding": 1}}"#),
        Some(
            "\u{feff}{\r\n    \"permissions\": {\"allow\": [\"Bash(handoff status:*)\"]}\r\n}\r\n",
        ),
        Some(r#"{"statusLine":{"type":"command","command":"printf '%s\\n' \"$(echo it\\'s)\""}}"#),
    ];
    for layout in layouts {
        let world = World::new().with("NO_COLOR", "1");
        let settings = world.config.join("settings.json");
        layout.inspect(|layout| _ = world.write(&settings, layout));
        (0..2).for_each(|_| _ = world.handoff(&["setup"]).ok());
        let stored: serde_json::Value =
            serde_json::from_str(world.read(&settings).trim_start_matches('\u{feff}')).unwrap();
        let command = stored["statusLine"]["command"].as_str().unwrap();
        assert!(
            !command.contains(plugin::staged().to_str().unwrap()),
            "an update would remove {command}"
        );
        let input = Simulated::new(&world).payload("StatusLine", json!({})).to_string();
        let shown =
            Ran::with_input(world.command("sh").args(["-c", command]), input.as_bytes()).ok();
        let theirs =
            if layout.is_some_and(|layout| layout.contains("printf")) { "it's\n" } else { "" };
        assert_eq!(shown, format!("{theirs}░░░░░░░░░░ 0%/70%\n"));
        world.handoff(&["uninstall"]).ok();
        assert_eq!(fs::read_to_string(&settings).ok().as_deref(), layout);
    }
}

#[test]
fn uninstall_keeps_later_changes_and_removes_data_only_when_asked() {
    let world = World::new().in_git();
    let settings = world.write(world.config.join("settings.json"), "{\n  \"model\": \"opus\"\n}\n");
    world.handoff(&["setup"]).ok();
    world.write(&settings, world.read(&settings).replace("opus", "sonnet"));
    Simulated::new(&world).say("Hello.");
    world.handoff(&["uninstall"]).ok();
    assert_eq!(world.read(&settings), "{\n  \"model\": \"sonnet\"\n}\n");
    assert_has(&world.stored(), &["Hello."]);
    world.handoff(&["uninstall", "--purge"]).ok();
    assert_eq!(world.stored(), "");
}

#[test]
fn doctor_names_each_problem_with_its_fix() {
    let world = World::new();
    let claude = full_session(&world);
    claude.fire("PostToolUse", json!({}));
    insta::with_settings!({ filters => vec![(r"\d+ characters", "{n} characters")] }, {
        insta::assert_snapshot!(dialogue(&world, &["doctor"]));
    });
}

#[test]
fn staging_refuses_a_folder_that_holds_other_files() {
    let world = World::new();
    let theirs = world.write("hooks/mine.sh", "mine");
    let refusal =
        Ran::of(world.command(plugin::repository().join("install.sh")).args(["--stage", "."]))
            .failed();
    assert_has(&refusal, &["holds other files"]);
    assert_eq!(world.read(theirs), "mine");
}

#[test]
fn completions_work_in_bash() {
    let world = World::new();
    let script = world.handoff(&["completions", "bash"]).ok()
        + "COMP_WORDS=(handoff res); COMP_CWORD=1; _handoff handoff res handoff; echo $COMPREPLY";
    assert_eq!(Ran::with_input(&mut world.command("bash"), script.as_bytes()).ok(), "resume\n");
}

#[test]
fn a_session_in_which_nothing_was_asked_is_not_the_latest() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.say("Never push to main.");
    Simulated::with_id(&world, "only-a-command").say("/handoff-status");
    Simulated::with_id(&world, "only-opened").fire("Stop", serde_json::json!({}));
    assert_eq!(world.handoff(&["status", "--json"]).json()["session"]["id"], claude.id);

    // The two are used within one second.
    Simulated::with_id(&world, "next").say("Hello.");
    assert_eq!(world.handoff(&["status", "--json"]).json()["session"]["id"], "next");
}
