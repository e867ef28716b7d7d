use handoff_tests::api::{bash, tool};
use handoff_tests::host::{Headless, isolated};
use handoff_tests::{assert_has, assert_lacks, plugin};
use serde_json::json;

use super::world;
use crate::tasks::with_task;

#[test]
fn the_skill_checkpoints_without_permission_but_cannot_publish() {
    isolated(|| {
        let world = with_task(world());
        world.handoff(&["setup"]).ok();
        let mut claude =
            Headless::bare(&world, &["--plugin-dir", plugin::staged().to_str().unwrap()]);
        assert_has(
            &claude.ask("Hello.").text(),
            &["auto-handoff:board", "auto-handoff:plans", "next action: \"Fix the columns\""],
        );
        let steps = [
            tool("Skill", json!({ "skill": "auto-handoff:board" })),
            bash("handoff task checkpoint --local --done 1 --next 'Write rows'"),
            bash("handoff task checkpoint --github on --next 'Publish'"),
        ];
        let last = claude.turn("存档", steps).pop().unwrap();
        assert_has(
            &last.text(),
            &["## Checkpoint unasked", "Saved Export CSV | implementation 🔄 | Next: Write rows"],
        );
        assert_lacks(&last.latest(), &["Saved Export"]);
        assert_has(&claude.command("/handoff-board"), &["▶ Export CSV", "Next: Write rows"]);
        claude.compact("Work went on.");
        assert_has(&claude.ask("Go on.").restored(), &["next action: \"Write rows\""]);
    });
}
