//! What the model may do without a prompt. With no one to ask, Claude Code refuses anything else.

use std::collections::BTreeMap;
use std::path::PathBuf;

use handoff_tests::api::{Reply, bash, tool};
use handoff_tests::host::{Headless, isolated};
use handoff_tests::plugin::{OLDEST_HOST, PINNED_HOST};
use handoff_tests::simulated::Simulated;
use handoff_tests::{World, assert_has, assert_lacks, files_below, plugin};
use serde_json::{Value, json};

use super::world;

fn start(world: &World) -> Headless {
    Headless::bare(world, &["--plugin-dir", plugin::staged().to_str().unwrap()])
}

fn result_of(claude: &mut Headless, call: Reply) -> String {
    claude.turn("Go on.", [call]).pop().unwrap().latest()
}

#[test]
fn a_session_with_a_compaction_leaves_the_project_as_the_model_left_it() {
    isolated(|| {
        let world = world();
        world.write("package.json", "{}");
        let contents = || -> BTreeMap<PathBuf, String> {
            let mut files = files_below(&world.project);
            files.retain(|file| !file.starts_with(world.project.join(".git")));
            files.into_iter().map(|file| (file.clone(), world.read(file))).collect()
        };
        let mut expected = contents();
        expected.insert(world.project.join("notes.txt"), "rows\n".to_owned());
        let exclude = world.read(".git/info/exclude");

        let mut claude = Headless::start(&world, &[]);
        claude.turn("Never push to main.", [bash("echo rows > notes.txt; handoff search rows")]);
        claude.compact("Work went on.");
        assert_has(&claude.ask("Go on.").restored(), &["Never push to main."]);
        claude.exit();
        assert_eq!(contents(), expected);
        assert!(!world.project.join(".claude").exists());
        assert_lacks(&world.read(".git/info/exclude").replace(&exclude, ""), &["auto-handoff"]);
    });
}

#[test]
fn the_model_reads_and_greps_its_own_layers_and_no_others() {
    isolated(|| {
        for version in [PINNED_HOST, OLDEST_HOST] {
            let world = World::new().in_git().with_host(version);
            let other = Simulated::new(&world);
            other.say("The other client is Madagascar.");
            other.compact("Work went on.");
            let mut claude = start(&world);
            claude.ask("Our client is Zanzibar.");
            claude.compact("Work went on.");

            for (session, word, is_own) in [
                (claude.session.clone(), "Zanzibar", true),
                (other.id.clone(), "Madagascar", false),
            ] {
                let [full, log] = [2, 3].map(|layer| world.layer(layer, &session));
                for call in [
                    tool("Read", json!({ "file_path": full })),
                    bash(&format!("grep -n 'client is' '{}' | head -3", log.display())),
                    bash(&format!("sed -n '1,200p' \"{}\"", full.display())),
                ] {
                    let result = result_of(&mut claude, call);
                    assert_eq!(result.contains(word), is_own, "{version}: {result}");
                }
            }
            let log = world.layer(3, &claude.session);
            result_of(&mut claude, bash(&format!("cat '{}' > ../copy", log.display())));
            assert!(!world.root.join("copy").exists());
        }
    });
}

#[test]
fn our_allow_rules_read_nothing_that_the_user_denied() {
    isolated(|| {
        let world = world();
        world.handoff(&["setup"]).ok();
        let file = world.config.join("settings.json");
        let mut settings: Value = serde_json::from_str(&world.read(&file)).unwrap();
        settings["permissions"]["deny"] = json!(["Read(./hr/**)", "Read(./.plan/pay.md)"]);
        world.write(&file, settings.to_string());
        let secret = "# Pay\n## Goal\nAda earns 91357\n## Next steps\n- [ ] Ada earns 91357\n";
        for file in ["hr/pay.md", "hr/HANDOFF.md", ".plan/pay.md", "../outside.md"] {
            world.write(file, secret);
        }
        world
            .write(".claude/handoffs/2026-01-01-090000-old.md", "# Handoff\n## Next\n- Add rows\n");
        let link = world.project.join(".claude/handoffs/link.md");
        std::os::unix::fs::symlink("../../hr/pay.md", link).unwrap();
        world.handoff(&["search", "earns"]).ok();

        let mut claude = start(&world);
        for command in [
            "resume hr/pay.md",
            "resume hr/HANDOFF.md",
            "resume ../outside.md",
            "resume link.md",
            "resume --task hr/pay.md",
            "save --notes hr/pay.md",
            "save --notes=../outside.md",
            "save --notes - < hr/pay.md",
            "plans",
            "plans hr/pay.md",
            "task new --plan hr/pay.md",
            "search 'Ada earns'",
            "resume",
            "board",
        ] {
            let result = result_of(&mut claude, bash(&format!("handoff {command}")));
            assert!(!result.contains("91357"), "{command}: {result}");
        }
        assert_has(&result_of(&mut claude, bash("handoff resume old")), &["Add rows"]);
        assert_has(&result_of(&mut claude, bash("handoff resume hr/pay.md")), &["settings deny"]);

        world.handoff(&["task", "new", "Pay 91357", "--goal", "Ada earns 91357"]).ok();
        settings["permissions"]["deny"] = json!(["Read(**/ongoing/**)", "Read(.plan)"]);
        world.write(&file, settings.to_string());
        for command in ["board", "resume", "save", "search earns", "task update --next Rest"] {
            let result = result_of(&mut claude, bash(&format!("handoff {command}")));
            assert!(!result.contains("91357"), "{command}: {result}");
        }
        assert_has(&world.handoff(&["resume", "hr/pay.md"]).ok(), &["91357"]);
    });
}
