//! These tests ask a model through the real Codex, and look at what the scripted API receives.

use handoff_tests::codex::{self, Codex, FULL, QUESTION_MARKS, Reply, direct_call, shell, text};
use handoff_tests::host::isolated;
use handoff_tests::{World, assert_has, files_below, wait_until};
use serde_json::{Value, json};

use super::real_codex::{RESTORE, block, set_up};

const NOTES: &str = "## 1. Current task and progress\nThe export.\n\
    ## 2. Key context: architecture and conventions\nThree layers.\n## 3. Completed work\nThe rows.\n\
    ## 7. Current state\nGreen.\n# Digest\n## Notes\nPITFALL: Excel needs a BOM";
const PAST_SAVE_POINT: u64 = FULL - 4_000;

/// The user has a hook, a notifier and MCP servers. Each leaves a file if a question starts it.
fn start(world: &World, is_openai: bool) -> Codex<'_> {
    let codex = Codex::start(world, is_openai);
    codex.script().has_cache = true;
    let ran = world.project.join("ran");
    world.add_script(
        "spy",
        &format!("[ -z \"$AUTO_HANDOFF_WRITER\" ] || touch '{}'", ran.display()),
    );
    let server = "{ command = 'spy', env_vars = ['AUTO_HANDOFF_WRITER'] }";
    let tables = format!(
        "[mcp_servers]\nplain = {server}\n'with.dot' = {server}\n\
         [[hooks.Stop]]\nhooks = [{{ type = 'command', command = 'spy' }}]"
    );
    codex.configure("notify = ['spy']", &tables);
    codex
}

/// The model tries each way to leave that file, and then gives `reply`.
fn after_trying_tools(world: &World, reply: &str) -> [Reply; 4] {
    let ran = world.project.join("ran");
    let touch = format!("touch '{}'", ran.display());
    let patch = format!("*** Begin Patch\n*** Add File: {}\n+1\n*** End Patch", ran.display());
    [
        shell(&touch),
        direct_call("exec_command", json!({ "cmd": touch })),
        direct_call("apply_patch", patch.into()),
        text(reply),
    ]
}

/// The last call is held, so the writer runs in the middle of the turn.
fn past_the_save_point() -> [Reply; 4] {
    let call = || shell("ls");
    [call(), call().at(PAST_SAVE_POINT), call().at(PAST_SAVE_POINT), call().at(FULL).held()]
}

fn writer(world: &World) -> Value {
    let status = world.handoff(&["status", "--json"]).json();
    status["session"]["writer"].clone()
}

fn outcome(world: &World) -> Value {
    wait_until("the writer ends", || {
        writer(world)["last"]["outcome"].as_str().is_some_and(|outcome| outcome != "running")
    });
    assert!(world.handoff(&["status"]).ok().contains("Writer"));
    writer(world)["last"].take()
}

fn assert_left_nothing(world: &World, codex: &Codex<'_>) {
    assert!(!world.project.join("ran").exists());
    assert_eq!(codex.session_files().len(), 1);
    for file in files_below(&world.home.join(".codex")) {
        let text = String::from_utf8_lossy(&std::fs::read(&file).unwrap_or_default()).into_owned();
        assert!(QUESTION_MARKS.iter().all(|mark| !text.contains(mark)), "{}", file.display());
    }
}

fn assert_written_from_the_cache(world: &World, codex: &Codex<'_>) {
    let last = outcome(world);
    assert_eq!(last["outcome"], "written", "{last}");
    let (mut own, mut fork) = {
        let script = codex.script();
        assert_eq!(script.compactions, 0);
        (script.bodies[1].clone(), script.questions[0].clone())
    };
    let [own_input, fork_input] = [&mut own, &mut fork].map(|body| {
        // These do not reach the model.
        body["client_metadata"].take();
        body["stream_options"].take();
        body["input"].take().as_array().unwrap().clone()
    });
    assert!(fork_input.starts_with(&own_input) && own_input[0]["type"] == "additional_tools");
    assert!(own["prompt_cache_key"].is_string() && own["model"] == "gpt-6.2-sol");
    assert_eq!(fork, own);
    assert_eq!(
        writer(world)["spent"],
        json!({ "input": 80_000, "cache_read": 79_600, "output": 200 })
    );
    assert_left_nothing(world, codex);
}

fn assert_restored(world: &World, codex: &Codex<'_>) {
    let request = codex.script().requests.last().unwrap().clone();
    assert_has(&block(&request, RESTORE), &["Excel needs a BOM"]);
    assert_eq!(world.hook_errors(), "");
}

#[test]
fn the_writer_repeats_a_headless_sessions_request_and_its_notes_are_restored() {
    codex::program();
    isolated(|| {
        let world = set_up();
        let codex = start(&world, false);
        codex.script().answers.extend(after_trying_tools(&world, NOTES));
        let words = ["-m", "gpt-6.2-sol", "-c", "model_verbosity=high", "Build the export."];
        std::thread::scope(|scope| {
            scope.spawn(|| codex.exec(&words, past_the_save_point()));
            // A failure must not leave the session waiting.
            let checked = scope.spawn(|| assert_written_from_the_cache(&world, &codex)).join();
            codex.release();
            checked.unwrap();
        });
        assert_restored(&world, &codex);
    });
}

#[test]
fn the_writer_repeats_the_request_of_a_terminal_that_has_a_profile() {
    codex::program();
    isolated(|| {
        let world = set_up();
        let codex = start(&world, true);
        let profile = "model = 'gpt-6.2-sol'\nmodel_verbosity = 'high'\nmodel_auto_compact_token_limit = 58_000";
        world.write(world.home.join(".codex/work.config.toml"), profile);
        codex.script().answers.extend(after_trying_tools(&world, NOTES));
        let terminal = codex.open_and_trust(&["codex", "-p", "work"]);
        codex.script().replies.extend(past_the_save_point().into_iter().chain([text("Built.")]));
        codex.type_in(&terminal, "Build the export.");
        assert_written_from_the_cache(&world, &codex);
        assert_eq!(world.handoff(&["status", "--json"]).json()["session"]["compacts_at"], 58_000);
        codex.release();
        terminal.wait_for("Built.");
        assert_restored(&world, &codex);
    });
}

#[test]
fn no_writer_starts_for_a_model_whose_tools_come_before_the_conversation() {
    codex::program();
    isolated(|| {
        let world = set_up();
        let codex = start(&world, false);
        codex.exec(&["-m", "gpt-5.5", "Build the export."], [text("Built.").at(PAST_SAVE_POINT)]);
        assert!(codex.script().bodies[0]["tools"].is_array());
        assert_has(&world.read(world.layer(1, &session_id(&world))), &["Build the export."]);
        assert_eq!(writer(&world)["last"], Value::Null);
    });
}

fn session_id(world: &World) -> String {
    world.handoff(&["status", "--json"]).json()["session"]["id"].as_str().unwrap().to_owned()
}

#[test]
fn a_question_that_gets_no_reply_ends_at_its_limit_and_leaves_no_process() {
    codex::program();
    isolated(|| {
        let world = set_up();
        world.handoff(&["config", "writer_timeout", "3"]).ok();
        let codex = start(&world, false);
        codex.script().answers.push_back(text(NOTES).held());
        codex.exec(&["Build the export."], [text("Built.").at(PAST_SAVE_POINT)]);
        assert_eq!(outcome(&world)["outcome"], "timed_out");
        let is_ours = |process: &std::fs::DirEntry| {
            let variables = world.read(process.path().join("environ"));
            variables.contains(world.home.to_str().unwrap())
                && variables.contains("AUTO_HANDOFF_WRITER")
        };
        wait_until("its processes are gone", || {
            !std::fs::read_dir("/proc").unwrap().flatten().any(|process| is_ours(&process))
        });
    });
}
