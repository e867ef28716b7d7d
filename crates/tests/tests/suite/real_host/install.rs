use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use handoff_tests::api::bash;
use handoff_tests::host::{Headless, isolated};
use handoff_tests::{Ran, World, assert_has, files_below, plugin};

use super::world;

const SETTINGS: &str = "{\n\t\"statusLine\": { \"type\": \"command\", \"command\": \"echo mine\", \"padding\": 1 },\n\
    \t\"hooks\": { \"Stop\": [{ \"hooks\": [{ \"type\": \"command\", \"command\": \"touch \\\"$HOME/ran\\\"\" }] }] }\n}\n";

fn install(world: &World) -> Ran {
    Ran::of(plugin::with_rust(&mut world.command(plugin::repository().join("install.sh"))))
}

/// A repository with the project's files as they are now, committed or not.
pub fn clone_of_this(world: &World) -> PathBuf {
    let clone = world.root.join("clone");
    fs::create_dir(&clone).unwrap();
    let entries = fs::read_dir(plugin::repository()).unwrap().map(|entry| entry.unwrap());
    let sources =
        entries.filter(|entry| entry.file_name() != "target" && entry.file_name() != ".git");
    Ran::of(world.command("cp").arg("-R").args(sources.map(|entry| entry.path())).arg(&clone)).ok();
    for arguments in
        [&["init"][..], &["add", "--all"], &["commit", "-m", "Release"], &["clean", "-fdX"]]
    {
        world.git(&[&["-C", clone.to_str().unwrap()], arguments].concat());
    }
    clone
}

/// Packs a release into `dist/`, and returns its archive.
fn pack(world: &World) -> PathBuf {
    let mut pack = world.command(plugin::repository().join("scripts/release.sh"));
    Ran::of(plugin::with_rust(&mut pack).arg("pack").arg(world.root.join("dist")))
        .ok()
        .trim()
        .into()
}

/// Returns a repository with the source and the release branches, as the workflow leaves it.
pub fn released_clone(world: &World) -> PathBuf {
    pack(world);
    let mut release = world.command(plugin::repository().join("scripts/release.sh"));
    let marketplace = Ran::of(release.arg("marketplace").arg(world.root.join("dist"))).ok();
    let clone = clone_of_this(world);
    let branches = "refs/heads/*:refs/heads/*";
    world.git(&["-C", clone.to_str().unwrap(), "fetch", marketplace.trim(), branches]);
    clone
}

/// Returns a world with one past session, from before the plugin was installed.
pub fn new_user() -> World {
    let world = world().with_first_import();
    let mut claude = Headless::bare(&world, &[]);
    claude.ask("The celadon glaze fires at cone ten.");
    claude.exit();
    world
}

/// Has the first session of a `new_user`, with no toolchain on PATH, and returns what they are told.
pub fn assert_first_session_works(world: &World) -> String {
    let bare = world.root.join("no toolchain");
    fs::create_dir(&bare).unwrap();
    let needed = "sh bash env uname ln mv cp rm cat git grep sed".split(' ');
    for program in needed.map(|name| plugin::system_programs().join(name)) {
        symlink(&program, bare.join(program.file_name().unwrap())).unwrap();
    }
    let path = format!("{}/bin:{}", world.root.display(), bare.display());
    let mut claude =
        Headless::with_path(world, &path, &["--include-hook-events", "--allowedTools=Bash"]);
    claude.ask("Never push to main.");
    world.wait_for_import();
    claude.compact("Work went on.");
    assert_has(&claude.ask("Go on.").restored(), &["Never push to main."]);
    let found = claude.turn("Look it up.", [bash("handoff search celadon")]);
    assert_has(&found.last().unwrap().text(), &["fires at cone ten"]);
    let responses = claude.events.iter().filter(|event| event["subtype"] == "hook_response");
    let said: String = responses
        .inspect(|event| assert_eq!(event["outcome"], "success", "{event}"))
        .filter_map(|event| event["output"].as_str())
        .collect();
    claude.exit();
    assert_eq!(said.matches("handoff purge --imported").count(), 1, "{said}");
    assert_eq!(world.hook_errors(), "");
    said
}

pub fn assert_restores(world: &World) {
    let mut claude = Headless::bare(world, &[]);
    claude.ask("Never push to main.");
    claude.compact("Work went on.");
    assert_has(&claude.ask("Go on.").restored(), &["Never push to main."]);
    claude.exit();
}

#[test]
fn the_manifests_are_valid() {
    isolated(|| {
        let world = world();
        for manifest in ["plugin.json", "marketplace.json"] {
            let path = plugin::staged().join(".claude-plugin").join(manifest);
            assert_has(
                &world.claude(&["plugin", "validate", path.to_str().unwrap()]).ok(),
                &["Validation passed"],
            );
        }
    });
}

#[test]
fn installing_twice_and_uninstalling_leaves_linked_settings_as_they_began() {
    isolated(|| {
        let world = world();
        let (real, link) = (
            world.write(world.home.join("dotfiles/settings.json"), SETTINGS),
            world.config.join("settings.json"),
        );
        symlink(&real, &link).unwrap();
        insta::assert_snapshot!(world.steady(&install(&world).ok()));
        let once = world.read(&real);
        install(&world).ok();
        assert_eq!(world.read(&real), once);
        assert_has(&once, &[SETTINGS.lines().nth(2).unwrap(), "\"padding\": 1 }"]);

        assert_restores(&world);
        assert!(world.home.join("ran").exists(), "the user's own hook no longer runs");
        assert_has(
            &Ran::of(world.command("handoff").arg("doctor")).ok(),
            &["ok      hooks", "ok      status line"],
        );

        Ran::of(world.command("handoff").arg("uninstall")).ok();
        assert_eq!((world.read(&real), fs::read_link(&link).unwrap()), (SETTINGS.to_owned(), real));
        assert_has(&world.stored(), &["Never push to main."]);
        assert!(world.home.join(".local/bin/handoff").symlink_metadata().is_err());
        assert!(!world.claude(&["plugin", "list"]).ok().contains("auto-handoff"));
    });
}

#[test]
fn invalid_settings_stop_the_install_and_are_left_alone() {
    isolated(|| {
        let world = world();
        let settings = world.write(world.config.join("settings.json"), "{ \"model\": ");
        assert_has(&install(&world).failed(), &["settings.json is not valid JSON"]);
        assert_eq!(
            (world.read(settings), world.data().exists()),
            ("{ \"model\": ".to_owned(), false)
        );
    });
}

#[test]
fn a_release_archive_needs_no_rust_and_can_be_deleted() {
    isolated(|| {
        let world = new_user();
        let archive = pack(&world);
        Ran::of(world.command("tar").arg("-xzf").arg(archive).current_dir(&world.home)).ok();
        Ran::of(&mut world.command(world.home.join("auto-handoff/install.sh"))).ok();
        fs::remove_dir_all(world.home.join("auto-handoff")).unwrap();
        assert_first_session_works(&world);
        Ran::of(world.command("handoff").arg("doctor")).ok();
        Ran::of(world.command("handoff").args(["remember", "Glazes are priced by weight."])).ok();
        Ran::of(world.command("handoff").args(["task", "new", "Price the glaze"])).ok();
        world.wait_for_reader();

        let said = Ran::of(world.command("handoff").arg("uninstall")).ok();
        insta::assert_snapshot!(world.steady(&said));
        assert!(!world.config.join("settings.json").exists());
        let removals = said.lines().filter(|line| line.starts_with("  "));
        Ran::of(world.command("sh").args(["-ec", &Vec::from_iter(removals).join("\n")])).ok();
        let left = files_below(&world.home).into_iter().chain(files_below(&world.project));
        let is_ours = |file: &PathBuf| {
            let path = file.to_str().unwrap();
            ["/auto-handoff/", ".git/auto-handoff", ".claude-memories", ".working-memory"]
                .iter()
                .any(|it| path.contains(it))
        };
        assert_eq!(Vec::from_iter(left.filter(is_ours)), [] as [PathBuf; 0]);
    });
}

#[test]
fn piped_to_bash_it_takes_the_release_of_the_repository_that_it_is_given() {
    isolated(|| {
        let world = new_user();
        let clone = released_clone(&world);
        let script = fs::read(clone.join("install.sh")).unwrap();
        assert_has(&Ran::with_input(&mut world.command("bash"), &script).failed(), &["--repo URL"]);
        Ran::with_input(
            world.command("bash").args([
                "-s",
                "--",
                "--repo",
                &format!("file://{}", clone.display()),
            ]),
            &script,
        )
        .ok();
        fs::remove_dir_all(clone).unwrap();
        assert_first_session_works(&world);
    });
}

#[test]
fn with_no_cargo_a_clone_takes_its_origins_release_or_says_that_there_is_none() {
    isolated(|| {
        let world = world();
        let origin = released_clone(&world);
        let install = |clone: &Path| Ran::of(&mut world.command(clone.join("install.sh")));
        assert_has(&install(&origin).failed(), &["there is no release for linux-", "Install Rust"]);
        world.git(&["clone", origin.to_str().unwrap(), "../second"]);
        install(&world.root.join("second")).ok();
        assert_restores(&world);
    });
}

#[test]
fn a_copy_for_one_project_in_a_moved_cache_is_seen_disabled_and_removed() {
    isolated(|| {
        let world = world();
        let cache = world.root.join("plugin cache");
        let mut world = world.with("CLAUDE_CODE_PLUGIN_CACHE_DIR", cache.to_str().unwrap());
        let id = "auto-handoff@auto-handoff";
        world.claude(&["plugin", "marketplace", "add", plugin::staged().to_str().unwrap()]).ok();
        world.claude(&["plugin", "install", id, "--scope", "project"]).ok();
        assert_has(&world.handoff(&["doctor"]).ok(), &["ok      plugin", "ok      hooks"]);
        assert_restores(&world);

        let project = std::mem::replace(&mut world.project, world.root.join("tmp"));
        assert_has(&world.handoff(&["status"]).ok(), &["installed only for"]);
        world.project = project;
        world.claude(&["plugin", "disable", id]).ok();
        assert_has(&world.handoff(&["status"]).ok(), &["does not run", "claude plugin enable"]);
        assert_eq!(world.handoff(&["status", "--json"]).json()["is_on"], false);
        assert_has(&world.handoff(&["doctor"]).failed(), &["installed but not enabled"]);
        assert_has(&install(&world).ok(), &["It will not run here yet"]);
        world.claude(&["plugin", "enable", id, "--scope", "project"]).ok();
        assert_has(&world.handoff(&["status"]).ok(), &["auto-handoff is on"]);

        world.claude(&["plugin", "install", id, "--scope", "local"]).ok();
        world.handoff(&["uninstall"]).ok();
        let left =
            world.claude(&["plugin", "list"]).ok() + &world.read(".claude/settings.local.json");
        assert!(!left.contains("auto-handoff"), "{left}");
    });
}
