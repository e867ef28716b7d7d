use handoff_tests::api::{text, tool};
use handoff_tests::host::{Terminal, isolated};
use handoff_tests::{assert_has, assert_lacks, plugin, section, wait_until};
use serde_json::json;

use super::world;
use crate::memory::found;

#[test]
fn a_pasted_prompt_keeps_its_rule_and_a_scheduled_one_has_none() {
    isolated(|| {
        let world = world();
        let flags = [
            "--plugin-dir",
            plugin::staged().to_str().unwrap(),
            "--permission-mode=manual",
            "--allowedTools=CronCreate",
        ];
        let terminal = Terminal::start(&world, &flags);
        let prompt = "Remember that deploys always go out on Friday.";
        let task = json!({ "cron": "* * * * *", "prompt": prompt, "recurring": false });
        terminal.paste(
            "Build the signup form.\nRemember that the old styles stay.\nNever push to main.\nStart now.",
            [tool("CronCreate", task), text("Scheduled."), text("Woken.")],
        );
        terminal.wait_for("Woken.");
        terminal.send("/compact", []);
        terminal.wait_for("Compacted");
        terminal.send("Go on.", [text("Going.")]);
        terminal.wait_for("Going.");
        let restored = terminal.api.script().requests.last().unwrap().restored();
        let rules = section(&restored, "Rules");
        assert_has(rules, &["#1 (pasted) \"Never push to main.\""]);
        assert_lacks(rules, &["Friday"]);
        assert_lacks(&restored, &["pasted_content"]);
        assert!(found(&world, &[], "id").is_empty());
        drop(terminal);
        wait_until("it can be resumed", || world.handoff(&["resume"]).code == Some(0));
        let title = &world.handoff(&["resume", "--json"]).json()["used"]["title"];
        assert!(title.as_str().unwrap().starts_with("Build the signup form."), "{title}");
    });
}
