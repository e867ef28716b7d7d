//! Turning the plugin off holds in every worktree, after a rename, and from other projects.

use std::fs;
use std::path::Path;

use handoff_tests::simulated::{SESSION, Simulated};
use handoff_tests::{Ran, World, assert_has, assert_lacks, files_below, plugin};

fn is_recorded_in(world: &World, project: &Path) -> bool {
    let mut claude = Simulated::with_id(world, &uuid::Uuid::new_v4().to_string());
    claude.project = project.to_owned();
    claude.say("Never push to main.");
    world.data().join("sessions").join(&claude.id).exists()
}

fn handoff_in(world: &World, folder: &Path, arguments: &[&str]) -> String {
    let mut command = world.command(plugin::staged().join("bin/handoff"));
    Ran::of(command.current_dir(folder).args(arguments)).ok()
}

#[test]
fn a_project_is_off_in_its_other_worktrees_and_after_a_rename() {
    let world = World::new().in_git();
    let (sibling, renamed) = (world.root.join("sibling"), world.root.join("renamed"));
    world.git(&["worktree", "add", sibling.to_str().unwrap()]);
    for (here, there) in [(&world.project, &sibling), (&sibling, &world.project)] {
        handoff_in(&world, here, &["config", "off", "--project"]);
        assert!(!is_recorded_in(&world, there));
        handoff_in(&world, there, &["config", "on", "--project"]);
        assert!(is_recorded_in(&world, here));
    }
    world.handoff(&["config", "off", "--project"]).ok();
    fs::rename(&world.project, &renamed).unwrap();
    fs::create_dir(&world.project).unwrap();
    assert!(!is_recorded_in(&world, &renamed));
}

#[test]
fn an_opt_out_written_by_hand_holds_or_doctor_names_it() {
    let world = World::new();
    let project = world.home.join("secret");
    fs::create_dir(&project).unwrap();
    let settings = world.data().join("config.json");
    for written in [
        r#"{"enable": false}"#,
        r#"{"Disabled": "yes"}"#,
        r#"{"disabled_projects": ["~/secret/"]}"#,
        r#"{"disabledProjects": "$HOME/secret"}"#,
        r#"{"disabled_projects": ["secret"]}"#,
    ] {
        world.write(&settings, written);
        assert!(!is_recorded_in(&world, &project), "{written}");
    }
    assert_has(&world.handoff(&["doctor"]).stdout, &["disabled_projects", "not a whole path"]);
    world.write(&settings, r#"{"enable": false, "ignore": ["~/secret"]}"#);
    assert_has(&world.handoff(&["doctor"]).stdout, &[r#"do nothing: ["ignore"]"#]);
    world.handoff(&["config", "on"]).ok();
    assert!(is_recorded_in(&world, &project));
}

#[test]
fn what_was_recorded_before_is_shown_in_that_project_only() {
    let world = World::new().in_git();
    let claude = Simulated::new(&world);
    claude.say("The ledger is for Zanzibar.");
    claude.reply("Zanzibar pays in shillings.");
    world.handoff(&["remember", "Zanzibar is the client"]).ok();
    world.handoff(&["task", "new", "Invoice Zanzibar"]).ok();
    let elsewhere = world.root.join("tmp");
    let hits = handoff_in(&world, &elsewhere, &["search", "shillings", "--all", "--json"]);
    let hits: serde_json::Value = serde_json::from_str(&hits).unwrap();

    world.handoff(&["config", "off", "--project"]).ok();
    for arguments in [
        &["search", "zanzibar", "--all"][..],
        &["search", "zanzibar", "--project", "my 项目"],
        &["search", "what did I do today", "--all"],
        &["search"],
        &["sessions", "--all"],
        &["show", hits[0]["id"].as_str().unwrap()],
        &["resume", SESSION],
        &["notes", "--session", SESSION],
    ] {
        let mut command = world.command(plugin::staged().join("bin/handoff"));
        let ran = Ran::of(command.current_dir(&elsewhere).args(arguments));
        assert_lacks(&(ran.stdout + &ran.stderr), &["Zanzibar"]);
    }
    assert_has(&world.handoff(&["search", "zanzibar"]).ok(), &["shillings", "is the client"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_command_of_codex_in_another_folder_is_of_the_project_where_the_session_began() {
    use handoff_tests::codex::{self, Codex, text, tool};

    codex::program();
    handoff_tests::host::isolated(|| {
        let world = World::new().in_git();
        world.handoff(&["setup", "codex"]).ok();
        let elsewhere = world.root.join("tmp");
        let codex = Codex::start(&world, false);
        let run = || {
            let command = serde_json::json!({ "cmd": "echo Zanzibar", "workdir": elsewhere });
            codex.exec(&["Bill Madagascar."], [tool("exec_command", command), text("Done.")])
        };
        world.handoff(&["config", "off", "--project"]).ok();
        run();
        assert_eq!(files_below(&world.data().join("sessions")), [] as [&Path; 0]);
        assert_lacks(
            &handoff_in(&world, &elsewhere, &["search", "--all", "bill"]),
            &["Madagascar"],
        );

        world.handoff(&["config", "on", "--project"]).ok();
        handoff_in(&world, &elsewhere, &["config", "off", "--project"]);
        run();
        let status = world.handoff(&["status", "--json"]).json();
        let log = world.read(status["session"]["layer3"]["path"].as_str().unwrap());
        assert_has(&log, &["echo Zanzibar"]);
        assert!(!log.contains("\"late\""), "no hook saw the call: {log}");
    });
}

#[test]
fn what_is_said_while_it_is_off_is_not_read_when_it_is_on_again() {
    for scope in [&[][..], &["--project"]] {
        let world = World::new();
        let say = |claude: &Simulated<'_>, prompt: &str| {
            claude.fire("UserPromptSubmit", serde_json::json!({ "prompt": prompt }));
            let message = serde_json::json!({ "role": "user", "content": prompt });
            let now = chrono::Utc::now().to_rfc3339();
            claude.append(
                serde_json::json!({ "type": "user", "message": message, "timestamp": now }),
            );
        };
        let [before, meanwhile] =
            ["begun-before", "begun-meanwhile"].map(|id| Simulated::with_id(&world, id));
        say(&before, "Never push to main.");
        // A pause is kept in whole seconds, and takes in the one in which it began.
        std::thread::sleep(std::time::Duration::from_secs(1));
        world.handoff(&[&["config", "off"], scope].concat()).ok();
        say(&before, "Zanzibar is off the record.");
        say(&meanwhile, "So is Madagascar.");
        world.handoff(&[&["config", "on"], scope].concat()).ok();
        for claude in [&before, &meanwhile] {
            say(claude, "Never use tabs.");
            assert_has(&claude.compact("Work went on."), &["Never use tabs."]);
        }
        assert_has(&before.layer(1), &["Never push to main."]);
        assert_lacks(&world.stored(), &["Zanzibar", "Madagascar"]);
    }
}
