//! In these tests a command prints a secret, and the model then repeats it. Every secret is made
//! up.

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

/// Has the model repeat the secret, and returns what the model and the user are then shown.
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

#[test]
fn a_secret_that_is_read_later_from_a_file_or_a_job_is_left_out() {
    for is_job in [false, true] {
        let world = World::new();
        let claude = Simulated::new(&world);
        claude.say("Connect to the database.");
        if is_job {
            let input = json!({ "command": ASKING, "run_in_background": true });
            claude.call("Bash", input, Ok(json!({ "stdout": "", "backgroundTaskId": "bx7k2" })));
            let content =
                json!({ "stdout": SECRET, "type": "text", "file": { "content": SECRET } });
            claude.call("Read", json!({ "file_path": "/tmp/tasks/bx7k2.output" }), Ok(content));
        } else {
            claude.bash(&format!("{ASKING} > ../tmp/k 2>/dev/null"), "");
            claude.bash("cat /tmp/k", SECRET);
        }
        claude.bash("ls 2>/dev/null", "orders.csv");
        let restored = repeat(&claude);
        assert_has(&claude.layer(3), &["orders.csv"]);
        assert_is_nowhere(&world, &restored);
    }
}

#[test]
fn what_the_users_own_command_printed_is_not_repeated() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.append_user(format!("<bash-input>{ASKING}</bash-input>"));
    claude.append_user(format!("<bash-stdout>{SECRET}</bash-stdout><bash-stderr></bash-stderr>"));
    claude.say("Connect with that.");
    claude.reply("Connecting.");
    let restored = repeat(&claude);
    assert_is_nowhere(&world, &restored);
}

#[test]
fn a_key_in_a_secret_file_is_known_under_any_name() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.say("Which services are set up?");
    claude.bash("cat conf/.env", "MAILER=k7Hq2LmZ9xWv4RtB\nREGION=eu-west-1\nSTAGE=development");
    claude.reply("The mailer has k7Hq2LmZ9xWv4RtB, in eu-west-1 for development.");
    assert_has(&world.stored(), &["The mailer has [REDACTED], in eu-west-1 for development."]);
}

#[test]
fn a_fork_hides_its_parents_secrets_before_it_has_a_transcript() {
    let world = World::new();
    let parent = Simulated::new(&world);
    parent.bash(ASKING, SECRET);
    let fork = Simulated::with_id(&world, "f02c0001-0000-4000-8000-000000000002");
    fork.start("fork");
    let mut remember = world.command(handoff_tests::plugin::staged().join("bin/handoff"));
    remember
        .env("CLAUDE_CODE_SESSION_ID", &fork.id)
        .args(["remember", &format!("It opens with {SECRET}")]);
    assert_has(&handoff_tests::Ran::of(&mut remember).ok(), &["It opens with [REDACTED]"]);
    let restored = repeat(&fork);
    assert_lacks(&(world.stored() + &restored), &["marlin"]);
}

#[test]
fn a_secret_that_a_nested_script_saves_is_left_out_when_it_is_read() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.say("Connect to the database.");
    claude.bash(&format!("bash -c '{ASKING} > a.txt'"), "");
    claude.bash("cat a.txt", SECRET);
    let restored = repeat(&claude);
    assert_is_nowhere(&world, &restored);
}
