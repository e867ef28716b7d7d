//! A secret that a command prints, and that the model then repeats. Every secret here is made up.

use handoff_tests::simulated::Simulated;
use handoff_tests::{World, assert_has, assert_lacks};
use serde_json::{Value, json};

const SECRET: &str = "marlin.quay@Dusk";
const ASKING: &str = "terraform output -raw db_password";

fn assert_is_nowhere(world: &World, shown: &str) {
    let found = world.handoff(&["search", "connected"]).ok();
    assert_has(&found, &["Connected with [REDACTED]"]);
    assert_lacks(&(world.stored() + shown + &found), &["marlin", "Dusk"]);
    assert_eq!(world.hook_errors(), "");
}

/// Returns what the model and the user are then shown.
fn repeat(claude: &Simulated<'_>) -> String {
    claude.bash("psql postgres://db/shop?p=marlin.quay%40Dusk", "1 row");
    claude.call("Bash", json!({ "command": format!("./login -x{SECRET}") }), Err(SECRET));
    claude.reply(&format!("Connected with {SECRET}."));
    let restored = claude.compact(&format!("VALUE: The database takes {SECRET}"));
    let transcript = claude.transcript.to_str().unwrap();
    let audit = claude.world.handoff(&["audit", transcript, "--json"]).ok();
    restored + &audit + &claude.world.handoff(&["report", transcript, "-o", "-"]).ok()
}

#[test]
fn a_printed_secret_and_its_repeats_are_in_no_file_and_no_report() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.say("Connect to the database.");
    claude.bash("terraform output -raw url", "shop.example.com");
    claude.bash(ASKING, SECRET);
    let restored = repeat(&claude);
    assert_has(&world.stored(), &[ASKING, "shop.example.com"]);
    assert_is_nowhere(&world, &restored);
}

#[test]
fn a_subagents_secret_is_known_in_the_main_conversation() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.say("Connect to the database.");
    claude.fire(
        "PostToolUseFailure",
        json!({
            "agent_id": "a1", "agent_type": "Explore", "tool_name": "Bash", "tool_use_id": "t1",
            "tool_input": { "command": "printenv DB_PASSWORD DB_PORT" }, "error": format!("Exit code 1\n{SECRET}"),
        }),
    );
    let restored = repeat(&claude);
    assert_is_nowhere(&world, &restored);
}

#[test]
fn a_secret_that_no_hook_saw_is_known_from_the_transcript() {
    // A result that comes much later than its call is joined with it in another place.
    for replies_between in [0, 200] {
        let world = World::new();
        let claude = Simulated::new(&world);
        let said = |block: Value| claude.append_assistant(block, json!({}));
        claude.append_user("Connect to the database.");
        said(
            json!({ "type": "tool_use", "id": "t1", "name": "Bash", "input": { "command": ASKING } }),
        );
        for _ in 0..replies_between {
            said(json!({ "type": "text", "text": "Waiting." }));
        }
        claude.append_user(
            json!([{ "type": "tool_result", "tool_use_id": "t1", "content": SECRET }]),
        );
        claude.reply("Done.");
        let restored = repeat(&claude);
        assert_is_nowhere(&world, &restored);
    }
}

#[test]
fn a_secret_that_is_decoded_in_a_second_call_is_not_stored() {
    let world = World::new();
    let claude = Simulated::new(&world);
    let encoded = "bWFybGluLnF1YXlARHVzaw==";
    claude.say("Connect to the database.");
    claude.bash("kubectl get secret db -o jsonpath={.data.pw}", encoded);
    claude.bash(&format!("echo {encoded} | base64 -d"), SECRET);
    let restored = repeat(&claude);
    assert_is_nowhere(&world, &restored);
    assert_lacks(&world.stored(), &[encoded]);
}
