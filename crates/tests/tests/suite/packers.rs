//! Layers that the user keeps in the project stay out of what git and npm pack.

use handoff_tests::simulated::Simulated;
use handoff_tests::{Ran, World, assert_has, assert_lacks};

fn compacted(world: &World) -> String {
    let claude = Simulated::new(world);
    claude.say("Never push to main.");
    claude.compact("Work went on.")
}

fn added(world: &World) -> String {
    world.git(&["add", "--all"]);
    world.git(&["ls-files"])
}

#[test]
fn git_adds_none_whatever_the_ignore_files_let_in() {
    for (file, rules) in [
        (".gitignore", "!.claude/**\n"),
        (".gitignore", "!*.md\n"),
        (".claude/.gitignore", "!*.md\n"),
    ] {
        let world = World::new().with_layers_in_project().in_git();
        world.write(file, rules);
        assert_has(&compacted(&world), &["Never push to main."]);
        assert_lacks(&added(&world), &["auto-handoff"]);
        assert_eq!(world.read(file), rules);
    }
}

#[test]
fn nor_does_a_repository_that_is_the_folder_itself() {
    let world = World::new().with_layers_in_project();
    world.git(&["init", ".claude"]);
    compacted(&world);
    assert_eq!(world.git(&["-C", ".claude", "status", "--porcelain"]), "");
}

#[test]
fn npm_packs_none() {
    for users_own in
        [None, Some(".claude/.gitignore"), Some(".claude/.npmignore"), Some(".npmignore")]
    {
        let world = World::new().with_layers_in_project().in_git();
        world.write("package.json", r#"{ "name": "kiln", "version": "1.0.0" }"#);
        users_own.map(|file| world.write(file, "settings.local.json\n"));
        assert_has(&compacted(&world), &["Never push to main."]);
        let npm = std::env::split_paths(&std::env::var_os("PATH").unwrap())
            .map(|folder| folder.join("npm"))
            .find(|npm| npm.exists())
            .unwrap();
        let mut pack = world.command(npm);
        pack.env("PATH", std::env::var_os("PATH").unwrap());
        let packed = Ran::of(pack.args(["pack", "--dry-run", "--json", "--offline"])).ok();
        assert_has(&packed, &["package.json"]);
        assert_lacks(&packed, &["auto-handoff"]);
    }
}

#[test]
fn doctor_warns_of_docker_and_the_layers_can_stay_at_home() {
    let world = World::new().with_layers_in_project().in_git();
    world.write("Dockerfile", "COPY . .\n");
    let doctor = || world.handoff(&["doctor"]).stdout;
    assert_has(&doctor(), &["Docker can copy", ".dockerignore", "layers home"]);
    assert_eq!(world.handoff(&["config", "layers", "home"]).ok(), "layers: home\n");
    assert_lacks(&doctor(), &["Docker"]);
    assert_has(&compacted(&world), &["Never push to main.", world.data().to_str().unwrap()]);
    assert!(!world.project.join(".claude").exists());
    world.handoff(&["config", "layers", "project"]).ok();
    world.write(".dockerignore", "target\r\n.claude/\r\n");
    assert_lacks(&doctor(), &["Docker"]);
    assert_has(&world.handoff(&["config", "layers", "there"]).failed(), &["home or project"]);
}
