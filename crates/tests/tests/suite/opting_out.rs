//! Turning the plugin off and purging hold in every worktree, and after a rename.

use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use handoff_tests::simulated::{SESSION, Simulated};
use handoff_tests::{Ran, World, assert_has, files_below, plugin};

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
fn a_renamed_projects_layers_are_purged_and_pruned() {
    for arguments in [Some(["purge", SESSION]), Some(["purge", "--project"]), None] {
        let world = World::new().in_git();
        let claude = Simulated::new(&world);
        claude.say("The ledger is for Zanzibar.");
        claude.compact("Work went on.");
        let renamed = world.root.join("renamed");
        fs::rename(&world.project, &renamed).unwrap();
        fs::create_dir(world.root.join("elsewhere")).unwrap();
        let ours = || [files_below(&renamed.join(".claude")), files_below(&world.data())].concat();
        if let Some(arguments) = arguments {
            handoff_in(&world, &renamed, &arguments);
        } else {
            let long_ago = SystemTime::now() - Duration::from_secs(100 * 86_400);
            for file in ours() {
                fs::File::options().write(true).open(file).unwrap().set_modified(long_ago).unwrap();
            }
            fs::create_dir(&world.project).unwrap();
            let mut next = Simulated::with_id(&world, "next");
            next.project.clone_from(&renamed);
            next.start("startup");
        }
        let has_it =
            |file: &&_| String::from_utf8_lossy(&fs::read(file).unwrap()).contains("Zanzibar");
        assert_eq!(ours().iter().find(has_it), None, "{arguments:?}");
    }
}
