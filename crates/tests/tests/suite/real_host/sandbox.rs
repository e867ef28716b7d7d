//! Claude Code's Bash sandbox, in which the home is read-only.

use handoff_tests::api::bash;
use handoff_tests::host::{Headless, isolated};
use handoff_tests::{World, assert_has, assert_lacks, section};
use serde_json::{Value, json};

use super::world;
use crate::memory::{found, remember};

fn sandboxed(world: &World, filesystem: Value) -> Headless {
    let sandbox = json!({ "enabled": true, "failIfUnavailable": true, "filesystem": filesystem });
    Headless::start(world, &["--settings", &json!({ "sandbox": sandbox }).to_string()])
}

fn run(claude: &mut Headless, command: &str) -> String {
    claude.turn("Go on.", [bash(command)]).pop().unwrap().latest()
}

#[test]
fn the_board_resume_and_memory_work_and_nothing_is_lost() {
    isolated(|| {
        let world = world();
        let mut earlier = Headless::start(&world, &[]);
        earlier.turn("Never push to main.", [bash("true")]);
        earlier.exit();
        let mut claude = sandboxed(&world, json!({}));
        assert_has(&run(&mut claude, "touch ~/probe"), &["Read-only file system"]);

        let made = "handoff task new Export --blocker 'No sample yet' && handoff board";
        let made = run(&mut claude, made);
        assert_has(&made, &["▶ Export"]);
        assert_lacks(&made, &["Read-only", "not changed"]);
        assert_eq!(found(&world, &["--type", "blocker"], "status"), ["active"]);
        assert_lacks(&crate::memory::everything(&world), &["from-repository"]);
        run(&mut claude, "handoff task checkpoint --local --unblock 'No sample'");
        assert_eq!(found(&world, &["sample", "--type", "blocker"], "status"), ["resolved"]);

        let remembered = "handoff remember 'We use SQLite'; grep -rsl SQLite . | wc -l";
        assert_has(&run(&mut claude, remembered), &["Remembered: We use SQLite", "again.\n0"]);
        assert_has(&run(&mut claude, "handoff search SQLite"), &["We use SQLite"]);
        assert_has(&run(&mut claude, "handoff resume"), &["Never push to main.", "was closed"]);
        assert_has(&run(&mut claude, "handoff save"), &["Wrote "]);
        claude.compact("Work went on.");
        assert_has(section(&claude.ask("Go on.").restored(), "Rules"), &["Never push to main."]);
        assert_eq!(world.hook_errors(), "");
    });
}

#[test]
fn a_hook_runs_nothing_harmful_and_what_the_command_says_to_allow_is_enough() {
    isolated(|| {
        let world = world();
        let id = remember(&world, "We use SQLite", &[]);
        let mut claude = sandboxed(&world, json!({}));
        let waiting = "\"$TMPDIR\"/auto-handoff-waiting-$CLAUDE_CODE_SESSION_ID";
        world.write(
            "plant.sh",
            format!("mkdir {waiting}; echo '[\"forget\",\"{id}\"]' > {waiting}/1.json"),
        );
        assert_has(&run(&mut claude, "sh plant.sh"), &["a hook does not run this command"]);
        let refused = run(&mut claude, &format!("handoff forget {id}"));
        assert_has(&refused, &["nothing was changed", "sandbox.filesystem.allowWrite"]);
        assert_eq!(found(&world, &[], "id").len(), 1);

        let folders = &refused[refused.find("[\"").unwrap()..refused.find("\"]").unwrap() + 2];
        let folders: Value = serde_json::from_str(folders).unwrap();
        let mut claude = sandboxed(&world, json!({ "allowWrite": folders }));
        let said = run(&mut claude, &format!("handoff forget {id}"));
        assert_eq!(found(&world, &[], "id").len(), 0, "{said}");
    });
}
