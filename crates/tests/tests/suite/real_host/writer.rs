//! These tests cover when the background writer runs, and what becomes of its reply.

use std::fs;

use chrono::TimeDelta;
use handoff_tests::api::{Reply, Request, bash, error, refusal, text, tool};
use handoff_tests::host::{Headless, Terminal, isolated};
use handoff_tests::plugin;
use handoff_tests::{Ran, World, assert_has, assert_lacks, files_below, section, wait_until};
use serde_json::{Value, json};

use super::Setup;

in_every_setup!(a_reply_after_the_compaction_is_dropped_and_the_session_never_waited,);

pub(super) const NOTES: &str = "## 1. Current task and progress\nThe export.\n## 2. Key context: architecture and conventions\nThree layers, at length.\n\
    ## 3. Completed work\nNone\n## 4. Key decisions and reasons\nAt length.\n## 5. Failed attempts and pitfalls\nNone\n\
    ## 6. Key code and interfaces\n```sh\n# build\nmake TOKEN=ghp_Zx81Qw7Lm3Np5Rt9Vb2Kd4Hf6Js0Yc8Ug1Ae\n```\n## 7. Current state\nGreen.\n## 8. Recovery instructions\n1. Go on.\n\
    # Digest\n## Rules\n- \"always deploy on Fridays\"\n## Architecture\n- Handlers never touch the database\n## Decisions\n- Rows are streamed, to save memory\n\
    ## Pitfalls\n- Excel needs a BOM\n## State\n- The header row is half done\n## Next\n- Finish the header row";

pub(super) fn writer(world: &World) -> Value {
    world.handoff(&["status", "--json"]).json()["session"]["writer"].take()
}

/// The hook after a call takes the usage from the transcript, which lags. So this call ends only
/// once it finds itself there.
pub(super) fn call_past_the_save_point(world: &World) -> Reply {
    let wait = r#"until grep -rqs '"command":"await-own-call"' "$CLAUDE_CONFIG_DIR/projects"; do sleep 0.1; done"#;
    world.add_script("await-own-call", wait);
    bash("await-own-call").at(125_000)
}

/// Takes a new session past the save point, where the writer will be given `replies`.
pub(super) fn past_the_save_point(
    world: &World,
    flags: &[&str],
    replies: impl IntoIterator<Item = Reply>,
    is_held: bool,
) -> Headless {
    let mut claude = Headless::start(world, flags);
    claude.api.script().writer.extend(replies);
    claude.api.script().holds_writer = is_held;
    claude.ask("Never push to main.");
    claude.turn("Build the export.", [call_past_the_save_point(world), text("Built.").at(125_000)]);
    claude
}

pub(super) fn outcome(world: &World) -> String {
    wait_until("the writer ends", || {
        writer(world)["last"]["outcome"].as_str().is_some_and(|outcome| outcome != "running")
    });
    writer(world)["last"]["outcome"].as_str().unwrap().to_owned()
}

/// The processes that were started in this world by the writer, or are the writer.
pub(super) fn writer_processes(world: &World) -> usize {
    let is_one = |process: &fs::DirEntry| {
        let [variables, command] =
            ["environ", "cmdline"].map(|part| world.read(process.path().join(part)));
        variables.contains(world.home.to_str().unwrap())
            && (variables.contains("AUTO_HANDOFF_WRITER") || command.contains("\0writer\0"))
    };
    fs::read_dir("/proc").unwrap().flatten().filter(is_one).count()
}

/// The breakpoints move with each request, and lone text is sent in two shapes.
fn as_cached(value: &Value) -> Value {
    match value {
        Value::Array(items) if items.len() == 1 && items[0]["type"] == "text" => {
            items[0]["text"].clone()
        }
        Value::Array(items) => items.iter().map(as_cached).collect(),
        Value::Object(fields) => fields
            .iter()
            .filter(|(key, _)| *key != "cache_control")
            .map(|(key, value)| (key.clone(), as_cached(value)))
            .collect(),
        other => other.clone(),
    }
}

pub(super) fn assert_same_prefix(parent: &Value, fork: &Value) {
    assert_eq!((&fork["model"], &fork["tools"]), (&parent["model"], &parent["tools"]));
    // The first block is the billing line.
    let system = |body: &Value| as_cached(&body["system"].as_array().unwrap()[1..].into());
    assert_eq!(system(fork), system(parent));
    for (ours, theirs) in
        fork["messages"].as_array().unwrap().iter().zip(parent["messages"].as_array().unwrap())
    {
        assert_eq!(as_cached(ours), as_cached(theirs));
    }
}

#[test]
fn the_summary_is_steered_only_if_work_went_on_after_its_notes() {
    isolated(|| {
        for has_gone_on in [false, true] {
            let world = World::new().in_git().with_host(plugin::PINNED_HOST);
            let mut claude = past_the_save_point(
                &world,
                &["--model", "claude-sonnet-4-6"],
                [text(NOTES)],
                false,
            );
            assert_eq!(outcome(&world), "written");
            if has_gone_on {
                claude.ask("Now the import.");
            }
            let request = claude.compact("Work went on.").latest();
            assert_eq!(request.contains("After the summary, go through"), has_gone_on);
            assert_has(&claude.ask("Go on.").digest(), &["Excel needs a BOM"]);
        }
    });
}

#[test]
fn its_request_repeats_the_prefix_and_its_notes_reach_the_model() {
    isolated(|| [Setup::WithMod, Setup::ModsOff].into_iter().for_each(repeats_the_prefix));
}

fn repeats_the_prefix(setup: Setup) {
    let world = setup.world();
    let flags = [
        "--model",
        "claude-sonnet-4-6",
        "--append-system-prompt",
        "Be terse.",
        "--disallowedTools",
        "WebSearch",
        "WebFetch",
    ];
    let mut claude = past_the_save_point(&world, &flags, [text(NOTES).at(126_000)], false);
    assert_eq!(outcome(&world), "written");
    let fork = claude.api.script().writer_requests[0].clone();
    assert_same_prefix(&claude.api.script().requests.last().unwrap().body, &fork.body);
    insta::assert_snapshot!(
        "prompt",
        fork.latest()
            .split("<system-reminder>")
            .find(|part| part.contains("writer]"))
            .unwrap()
            .rsplit("</system-reminder>")
            .next()
            .unwrap()
            .trim()
    );
    assert_has(
        &world.handoff(&["status"]).ok(),
        &["wrote its notes", "spent 126k tokens in, 100% of them read from the cache, and 50 out"],
    );
    assert_has(
        section(
            &world.read(world.layer(2, &claude.session)),
            "2. Key context: architecture and conventions",
        ),
        &["Never push", "> Three layers"],
    );

    let lasting = [
        "Handlers never touch the database",
        "Rows are streamed",
        "Excel needs a BOM",
        "Never push to main.",
    ];
    claude.compact("Work went on.");
    let restored = claude.turn("Go on.", [bash("true")])[0].restored();
    assert_has(
        &restored,
        &[&lasting[..], &["The header row is half done", "Finish the header row"]].concat(),
    );
    claude.compact("More went on.");
    let later = claude.ask("And on.").restored();
    assert_has(&later, &lasting);
    assert_lacks(&later, &["header row", "Fridays"]);
    assert_lacks(&world.stored(), &["Zx81Qw7"]);
    // The reader's process for the last prompt has the same mark as the writer's.
    world.wait_for_reader();
    assert_eq!(
        (claude.api.script().writer_requests.len(), writer_processes(&world), world.hook_errors()),
        (1, 0, String::new())
    );
}

#[test]
fn it_repeats_the_prefix_of_an_interactive_session_too() {
    isolated(|| {
        [Setup::WithMod, Setup::ModsOff].into_iter().for_each(repeats_the_prefix_in_a_terminal)
    });
}

fn repeats_the_prefix_in_a_terminal(setup: Setup) {
    let world = setup.small_window();
    // An interactive session starts in auto mode, which ignores a rule as wide as `Bash`.
    let terminal = Terminal::start(
        &world,
        &[
            "--plugin-dir",
            plugin::staged().to_str().unwrap(),
            "--allowedTools=Bash(await-own-call)",
        ],
    );
    terminal.api.script().writer.push_back(text(NOTES));
    terminal.send("Say hello", [text("Greetings.")]);
    terminal.wait_for("Greetings.");
    terminal.send("Build it", [call_past_the_save_point(&world), text("Built.").at(125_000)]);
    assert_eq!(outcome(&world), "written");
    let script = terminal.api.script();
    assert_same_prefix(&script.requests.last().unwrap().body, &script.writer_requests[0].body);
}

#[test]
fn a_bad_reply_shows_in_status_and_leaves_the_layers() {
    isolated(|| [Setup::WithMod, Setup::ModsOff].into_iter().for_each(shows_bad_replies));
}

fn shows_bad_replies(setup: Setup) {
    let write = || tool("Write", json!({ "file_path": "notes.md", "content": NOTES }));
    let cases = [
        (vec![error(429); 9], "rate_limited", "met a rate limit"),
        (vec![error(500); 9], "failed", "500"),
        // A mod is not told that a reply was a refusal.
        if setup.has_mod() {
            (vec![refusal(); 9], "malformed", "I cannot help")
        } else {
            (vec![refusal(); 9], "refused", "was refused")
        },
        (vec![text("Sure, carrying on with the export.")], "malformed", "malformed reply"),
        (vec![write(), write(), write()], "malformed", "malformed reply"),
    ];
    for (replies, expected, shown) in cases {
        let world = setup.small_window().with("CLAUDE_CODE_MAX_RETRIES", "1");
        let mut claude = past_the_save_point(&world, &[], replies, true);
        let before = world.read(world.layer(2, &claude.session));
        claude.api.script().holds_writer = false;
        assert_eq!(outcome(&world), expected, "{}", writer(&world));
        assert_has(&world.handoff(&["status"]).ok(), &[shown]);
        assert_eq!(world.read(world.layer(2, &claude.session)), before);
        claude.compact("Work went on.");
        assert_has(&claude.ask("Go on.").restored(), &["Never push to main."]);
    }
}

fn a_reply_after_the_compaction_is_dropped_and_the_session_never_waited(setup: Setup) {
    let world = setup.small_window();
    let mut claude = past_the_save_point(&world, &[], [text(NOTES)], true);
    wait_until("the writer asks", || !claude.api.script().writer_requests.is_empty());
    claude.compact("Work went on.");
    assert_has(&claude.ask("Go on.").restored(), &["Never push to main."]);
    assert_eq!(writer(&world)["last"]["outcome"], "running");
    claude.api.script().holds_writer = false;
    assert_eq!(outcome(&world), "late");
    assert_lacks(&world.stored(), &["Excel"]);
}

#[test]
fn a_reply_that_comes_during_a_compaction_is_not_taken_for_its_summary() {
    isolated(|| {
        let world = Setup::WithMod.small_window();
        let reply = text("DECISION: Deploy from Zanzibar");
        let mut claude = past_the_save_point(&world, &[], [reply], true);
        wait_until("the writer asks", || !claude.api.script().writer_requests.is_empty());
        claude.api.script().holds_summary = true;
        claude.send("/compact");
        wait_until("the summary is asked for", || {
            claude.api.script().requests.iter().any(Request::is_compaction)
        });
        claude.api.script().holds_writer = false;
        assert_eq!(outcome(&world), "malformed");
        let prepared = world.read(world.session_folder(&claude.session).join("restore.md"));
        assert_has(&prepared, &["Never push to main."]);
        assert_lacks(&prepared, &["Zanzibar"]);
    });
}

#[test]
fn it_runs_again_shortly_before_the_compaction() {
    isolated(|| {
        let world = Setup::WithMod.small_window();
        let later = text(&NOTES.replace("Excel needs a BOM", "Numbers needs semicolons"));
        let mut claude = past_the_save_point(&world, &[], [text(NOTES), later], false);
        assert_eq!(outcome(&world), "written");
        claude.turn("More.", [text("Nearly full.").at(155_000)]);
        wait_until("it asks again", || claude.api.script().writer_requests.len() == 2);
        assert_eq!(outcome(&world), "written");
        claude.turn("And more.", [text("Full.").at(165_000)]);
        claude.compact("Work went on.");
        assert_has(&claude.ask("Go on.").digest(), &["Excel needs", "Numbers needs semicolons"]);
        assert_eq!(claude.api.script().writer_requests.len(), 2);
    });
}

#[test]
fn it_runs_in_a_large_idle_session_just_before_the_cache_lapses() {
    isolated(|| {
        let world = Setup::WithMod.world();
        let mut claude = Headless::start(&world, &[]);
        claude.api.script().writer.push_back(text(NOTES));
        claude.ask("Begin.");
        claude.turn("Build the export.", [text("Built.").at(205_000)]);
        world.wait_for_transcript("Built.");
        // The mod's timer also comes due in a long turn, whose last reply is recent.
        let event = json!({ "kind": "report", "is_idle": true, "window": { "tokens": 400_000, "compacts_at": 367_000 } });
        let report =
            json!({ "session_id": claude.session, "cwd": world.project, "mod_event": event });
        let mut ours = world.command(plugin::staged().join("bin/handoff"));
        let view = Ran::with_input(ours.arg("mod"), report.to_string().as_bytes()).json();
        assert!(view["idle_at"].is_i64(), "{view}");
        assert_eq!(writer(&world)["last"], Value::Null);
        // The test cannot wait four minutes, so the reply is made that old.
        let transcript = files_below(&world.config.join("projects"));
        let transcript =
            transcript.into_iter().find(|it| world.read(it).contains("Built.")).unwrap();
        let lines = world.read(&transcript);
        let reply = lines.lines().rfind(|line| line.contains("cache_read_input_tokens")).unwrap();
        let mut aged: Value = serde_json::from_str(reply).unwrap();
        aged["timestamp"] = (chrono::Utc::now() - TimeDelta::seconds(238)).to_rfc3339().into();
        world.write(&transcript, lines.replace(reply, &aged.to_string()));
        claude.command("/handoff-status");
        assert_eq!(outcome(&world), "written");
        claude.compact("Work went on.");
        assert_has(&claude.ask("Go on.").digest(), &["Excel needs a BOM"]);
    });
}
