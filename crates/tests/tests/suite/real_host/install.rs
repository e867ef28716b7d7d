use std::fs;
use std::os::unix::fs::symlink;

use handoff_tests::host::{Headless, isolated};
use handoff_tests::{Ran, World, assert_has, plugin};

use super::world;

const SETTINGS: &str = "{\n\t\"statusLine\": { \"type\": \"command\", \"command\": \"echo mine\", \"padding\": 1 },\n\
    \t\"hooks\": { \"Stop\": [{ \"hooks\": [{ \"type\": \"command\", \"command\": \"touch \\\"$HOME/ran\\\"\" }] }] }\n}\n";

fn install(world: &World) -> Ran {
    Ran::of(plugin::with_rust(&mut world.command(plugin::repository().join("install.sh"))))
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
            assert_has(&world.claude(&["plugin", "validate", path.to_str().unwrap()]).ok(), &["Validation passed"]);
        }
    });
}

#[test]
fn installing_twice_and_uninstalling_leaves_linked_settings_as_they_began() {
    isolated(|| {
        let world = world();
        let (real, link) =
            (world.write(world.home.join("dotfiles/settings.json"), SETTINGS), world.config.join("settings.json"));
        symlink(&real, &link).unwrap();
        insta::assert_snapshot!(world.steady(&install(&world).ok()));
        let once = world.read(&real);
        install(&world).ok();
        assert_eq!(world.read(&real), once);
        assert_has(&once, &[SETTINGS.lines().nth(2).unwrap(), "\"padding\": 1 }"]);

        assert_restores(&world);
        assert!(world.home.join("ran").exists(), "the user's own hook no longer runs");
        assert_has(&Ran::of(world.command("handoff").arg("doctor")).ok(), &["ok      hooks", "ok      status line"]);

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
        assert_eq!((world.read(settings), world.data().exists()), ("{ \"model\": ".to_owned(), false));
    });
}
