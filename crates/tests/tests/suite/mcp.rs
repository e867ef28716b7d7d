//! `handoff mcp`, with the official SDK's client.

use handoff_tests::{Ran, World, assert_has, assert_lacks, node, plugin};
use serde_json::{Value, json};

use crate::audit::SECRET;
use crate::memory::found;
use crate::tasks::{task, with_task};

/// The client starts the server in the home folder, as a desktop application does.
fn session(world: &World, calls: &Value) -> Value {
    let mut client = node::script(world, "client.mjs");
    client
        .arg(calls.to_string())
        .arg(plugin::staged().join("bin/handoff"))
        .args(["mcp", "--project"])
        .arg(&world.project);
    Ran::of(&mut client).json()
}

#[test]
fn each_tool_does_what_its_command_does() {
    let world = with_task(World::new());
    world.write("by-hand.txt", "Typed by a person.");
    task(&world, "update|--blocker|No data");
    let id = found(&world, &[], "id").remove(0);
    let calls = json!([
        ["remember", { "text": format!("--global 我们决定用 Redis, {SECRET}"), "type": "decision", "why": "It is there" }],
        ["search", { "query": "redis", "limit": 1 }],
        ["show", { "id": id }],
        ["resolve", { "id": id, "fix": "A sample came" }],
        ["board", {}],
        ["resume", {}],
        ["checkpoint", { "done": ["1"], "next": "Stream them" }],
        ["why", { "target": "by-hand.txt:1" }],
        ["save", { "name": "--export", "notes": ["PITFALL: Excel needs a BOM", SECRET] }],
    ]);
    let session = session(&world, &calls);
    let texts: Vec<&str> = session["results"]
        .as_array()
        .unwrap()
        .iter()
        .map(|result| result["content"][0]["text"].as_str().unwrap())
        .collect();
    let wanted = [
        "Saved to: decisions/",
        "Project: my 项目",
        "No data",
        "Blocker resolved: No data",
        "▶ Export CSV",
        "Resumed Export CSV",
        "Saved Export CSV",
        "Not known",
        "-export.md",
    ];
    texts.iter().zip(wanted).for_each(|(text, wanted)| assert_has(text, &[wanted]));
    assert_lacks(texts[4], &["No data"]);
    assert_lacks(&session.to_string(), &[SECRET, "\"isError\":true"]);
    assert_has(&world.stored(), &["Excel needs a BOM"]);
    assert_lacks(&world.stored(), &[SECRET]);
    insta::assert_snapshot!(format!("{:#}", session["tools"]));
}

#[test]
fn a_wrong_call_is_answered_with_its_cause_and_the_server_goes_on() {
    let calls = json!([["show", {}], ["show", { "id": "nothing" }], ["search", { "limit": "many" }], ["board", { "id": "x" }], ["forget", {}], ["search"]]);
    let results = session(&World::new(), &calls)["results"].take();
    for (place, cause) in
        ["give `id`", "there is no memory", "do not fit", "no argument"].into_iter().enumerate()
    {
        assert_eq!(results[place]["isError"], true);
        assert_has(&results[place].to_string(), &[cause]);
    }
    assert_eq!(results[4]["code"], -32_602);
    assert_has(&results[4].to_string(), &["no tool"]);
    assert_eq!(results[5]["isError"], false);
}

/// What a client of that name is answered, for one call.
pub fn call_as(world: &World, client: &str, call: Value) -> String {
    use std::io::{BufRead, BufReader, Write};
    use std::process::Stdio;

    let mut command = world.command(plugin::staged().join("bin/handoff"));
    let mut server =
        command.arg("mcp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let client = json!({ "name": client, "version": "1" });
    let opening =
        json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client });
    let mut input = server.stdin.take().unwrap();
    for message in [
        json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": opening }),
        json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }),
        json!({ "jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": call }),
    ] {
        writeln!(input, "{message}").unwrap();
    }
    let reply = BufReader::new(server.stdout.take().unwrap()).lines().nth(1).unwrap().unwrap();
    drop(input);
    server.wait().unwrap();
    let reply: Value = serde_json::from_str(&reply).unwrap();
    reply["result"]["content"][0]["text"].as_str().unwrap().to_owned()
}

#[cfg(unix)]
#[test]
fn a_checkpoint_is_posted_only_after_the_user_has_consented() {
    let github = handoff_tests::github::GitHub::start();
    let world = with_task(github.connect(World::new().in_git()));
    let calls = json!([
        ["checkpoint", { "done": [1], "next": "Stream them", "blockers": "No data" }],
        ["checkpoint", { "github": "on" }],
    ]);
    let results = session(&world, &calls)["results"].take();
    assert_has(&results[0].to_string(), &["Saved Export CSV", "Next: Stream them"]);
    assert_lacks(&results[0].to_string(), &["--github"]);
    assert_eq!(results[1]["isError"], true);
    assert_eq!(github.state().requests, [""; 0]);
    assert_eq!(found(&world, &["--type", "blocker"], "text"), ["No data"]);

    task(&world, "checkpoint|--github|on");
    session(&world, &json!([["checkpoint", { "next": "Add the button" }]]));
    assert_has(&github.body(1), &["Add the button"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_server_does_not_grow_with_its_searches() {
    use std::io::{BufRead, BufReader, Write};
    use std::process::Stdio;

    let world = World::new();
    for number in 0..3_000 {
        let file = format!(".claude-memories/notes/{number:04}.md");
        world.write(
            world.home.join(file),
            format!("# NOTE: Queue {number} drains through worker {number}\n"),
        );
    }
    let mut command = world.command(plugin::staged().join("bin/handoff"));
    let mut server =
        command.arg("mcp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut replies) =
        (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()).lines());
    let mut ask = |method: &str, params: Value| {
        writeln!(
            input,
            "{}",
            json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params })
        )
        .unwrap();
        let reply = replies.next().unwrap().unwrap();
        if method == "initialize" {
            writeln!(input, r#"{{"jsonrpc": "2.0", "method": "notifications/initialized"}}"#)
                .unwrap();
        }
        reply
    };
    let client = json!({ "name": "test", "version": "1" });
    ask(
        "initialize",
        json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client }),
    );
    let [few, many] = [20, 80].map(|searches| {
        for _ in 0..searches {
            assert_has(
                &ask("tools/call", json!({ "name": "search", "arguments": { "query": "worker" } })),
                &["drains"],
            );
        }
        let pages = world.read(format!("/proc/{}/statm", server.id()));
        pages.split(' ').nth(1).unwrap().parse::<u64>().unwrap()
    });
    drop(input);
    server.wait().unwrap();
    assert!(many < 2 * few, "{few} pages grew to {many}");
}
