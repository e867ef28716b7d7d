//! Each session in a folder has its own active task.

use handoff_tests::simulated::Simulated;
use handoff_tests::{Ran, assert_has, assert_lacks, plugin};
use serde_json::json;

use super::*;

/// Runs a command as that session's model. The arguments are split at `|`.
fn run(world: &World, session: &str, arguments: &str) -> Ran {
    let mut command = world.command(plugin::staged().join("bin/handoff"));
    Ran::of(command.env("CLAUDE_CODE_SESSION_ID", session).args(arguments.split('|')))
}

fn working_on<'a>(world: &'a World, id: &str, title: &str) -> Simulated<'a> {
    let session = Simulated::with_id(world, id);
    session.say("Track this work.");
    run(world, id, &format!("task|new|{title}")).ok();
    session
}

fn next_of(world: &World, title: &str) -> Value {
    tasks(world).iter().find(|task| task["title"] == title).unwrap()["next"].clone()
}

#[test]
fn commands_restores_and_documents_go_by_the_sessions_own_task() {
    let world = World::new();
    let first = working_on(&world, "first", "Export");
    let second = working_on(&world, "second", "Login");
    run(&world, "first", "task|checkpoint|--next|Write rows").ok();
    run(&world, "second", "task|update|--next|Draw the form").ok();
    assert_eq!(next_of(&world, "Export"), "Write rows");
    assert_eq!(next_of(&world, "Login"), "Draw the form");
    assert_has(&world.handoff(&["board"]).ok(), &["▶ Login"]);
    assert_has(&run(&world, "first", "board").ok(), &["▶ Export"]);
    assert_has(&first.compact("Work went on."), &["Active on the board: \"Export\""]);
    run(&world, "first", "save").ok();
    let document = world.read(&files_below(&world.project.join(".claude/handoffs"))[0]);
    assert_has(&document, &["Write rows"]);
    assert_lacks(&document, &["Draw the form"]);
    assert_has(&run(&world, "first", "resume").ok(), &["Resumed Export"]);
    assert_has(&second.compact("Work went on."), &["Active on the board: \"Login\""]);

    assert_has(&run(&world, "second", "task|archive").ok(), &["Archived Login"]);
    assert_has(&run(&world, "second", "task|checkpoint|--next|Rest").failed(), &["Which task"]);
    assert_has(&second.compact("It is done."), &["no active task", "\"Export\""]);
    assert_eq!(next_of(&world, "Export"), "Write rows");
}

#[test]
fn a_new_session_gets_anothers_task_only_by_name_or_once_that_has_ended() {
    let world = World::new();
    let first = working_on(&world, "first", "Export");
    assert_has(&Simulated::with_id(&world, "second").start("startup"), &["no active task"]);
    assert_has(&run(&world, "second", "task|checkpoint").failed(), &["Which task"]);
    first.fire("SessionEnd", json!({ "reason": "prompt_input_exit" }));
    assert_has(&run(&world, "second", "task|checkpoint").ok(), &["Saved Export"]);

    // No hook has seen these two.
    run(&world, "third", "task|new|Login").ok();
    assert_has(&run(&world, "second", "task|checkpoint").ok(), &["Saved Export"]);
    run(&world, "third", "resume|--task|Export").ok();
    task(&world, "update|Login");
    assert_has(&run(&world, "third", "task|checkpoint").ok(), &["Saved Export"]);
}

#[test]
fn after_clear_the_session_and_its_server_go_on_with_the_same_task() {
    let world = World::new().with("CLAUDE_PID", "4000001");
    let cleared = working_on(&world, "cleared", "Export");
    task(&world, "new|Login");
    cleared.fire("SessionEnd", json!({ "reason": "clear" }));
    let brief = Simulated::with_id(&world, "next").start("clear");
    assert_has(&brief, &["Active on the board: \"Export\""]);
    assert_has(&run(&world, "next", "task|checkpoint").ok(), &["Saved Export"]);

    run(&world, "next", "task|new|Search").ok();
    task(&world, "update|Login");
    let world = world.with("CLAUDE_CODE_SESSION_ID", "cleared");
    let call = json!({ "name": "checkpoint", "arguments": {} });
    assert_has(&crate::mcp::call_as(&world, "claude-code", call), &["Saved Search"]);
}

#[test]
fn resuming_a_session_takes_up_its_task() {
    let world = World::new();
    working_on(&world, "earlier", "Export").edit("export.py");
    for (id, arguments) in [("plain", "resume"), ("named", "resume|earlier")] {
        task(&world, &format!("new|Other than {id}"));
        Simulated::with_id(&world, id).say("Go on.");
        run(&world, id, arguments).ok();
        assert_has(&run(&world, id, "task|update").ok(), &["Updated Export"]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn in_a_read_only_home_the_task_is_the_sessions_before_and_after_its_next_hook() {
    handoff_tests::host::isolated(|| {
        let world = World::new();
        let session = working_on(&world, "first", "Export");
        let mount = |flags: &[&str]| {
            Ran::of(world.command("mount").args(flags).arg(&world.home)).ok();
        };
        mount(&["--bind", world.home.to_str().unwrap()]);
        mount(&["-o", "remount,bind,ro"]);
        run(&world, "first", "task|new|Search").ok();
        task(&world, "new|Login");
        assert_has(&run(&world, "first", "task|checkpoint").ok(), &["Saved Search"]);
        mount(&["-o", "remount,bind,rw"]);
        session.bash("handoff task checkpoint", "Saved");
        task(&world, "update|Login");
        assert_has(&run(&world, "first", "task|checkpoint").ok(), &["Saved Search"]);
        assert_eq!(world.hook_errors(), "");
    });
}

#[test]
fn a_fork_goes_on_with_its_parents_task() {
    let world = World::new();
    let parent = working_on(&world, "parent", "Export");
    parent.reply("It is on the board.");
    task(&world, "new|Login");
    let fork = Simulated::with_id(&world, "fork");
    fork.append_raw(world.read(&parent.transcript));
    fork.start("fork");
    assert_has(&run(&world, "fork", "task|checkpoint").ok(), &["Saved Export"]);
}

#[cfg(unix)]
#[test]
fn the_session_that_a_trip_starts_has_the_task_of_the_one_that_left() {
    let world = World::new();
    world.add_script("claude", r#"printf '%s\n' "$@""#);
    working_on(&world, "leaving", "Export");
    task(&world, "new|Login");
    let started = run(&world, "leaving", "to|claude").ok();
    task(&world, "update|Login");
    Simulated::with_id(&world, "arriving").say(started.lines().last().unwrap());
    assert_has(&run(&world, "arriving", "task|checkpoint").ok(), &["Saved Export"]);
}

#[test]
fn resume_after_a_clear_takes_its_own_work_and_not_an_open_sessions() {
    let world = World::new();
    let mut other_process = std::process::Command::new("cat");
    let mut other_process = other_process.stdin(std::process::Stdio::piped()).spawn().unwrap();
    let say = |id: &str, process: u32, prompt: &str| {
        let session = Simulated::with_id(&world, id);
        let mut hook = session.hook("UserPromptSubmit");
        let payload = session.payload("UserPromptSubmit", json!({ "prompt": prompt })).to_string();
        Ran::with_input(hook.env("CLAUDE_PID", process.to_string()), payload.as_bytes()).ok();
        session
    };
    say("cleared", std::process::id(), "Export the orders. Never use tabs.")
        .fire("SessionEnd", json!({}));
    say("beside", other_process.id(), "Repair the login. Never run npm publish.");
    say("fresh", std::process::id(), "resume");
    let resumed = run(&world, "fresh", "resume|--json").json();
    assert_eq!(resumed["used"]["name"], "cleared");
    assert_eq!(resumed["others"][0]["name"], "beside");
    other_process.kill().unwrap();
    other_process.wait().unwrap();
}
