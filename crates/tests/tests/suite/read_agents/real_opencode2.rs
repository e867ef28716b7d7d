//! The real OpenCode 2 writes a session against a scripted API.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::mpsc;

use handoff_tests::{Ran, World, assert_has, assert_lacks, host, plugin, wait_until};
use serde_json::json;

use super::real_opencode::{call, opencode as opencode1, set_up, text};
use super::rig::{self, Answer, FAILING_COMMAND, LAST_REQUEST, REQUEST, RULE, SUMMARY, TASK};

/// OpenCode's background service, which is stopped even if the test fails.
struct Service<'a>(&'a World);

impl<'a> Service<'a> {
    fn start(world: &'a World) -> Self {
        let service = Self(world);
        Ran::of(world.command("opencode").args(["service", "start"])).ok();
        service
    }
}

impl Drop for Service<'_> {
    fn drop(&mut self) {
        Ran::of(self.0.command("opencode").args(["service", "stop"]));
    }
}

fn opencode() -> PathBuf {
    plugin::from_npm("opencode", "@opencode/cli", "2.2.5")
}

fn run(world: &World, flags: &[&str], prompt: &str) -> Ran {
    let mut command = world.command("opencode");
    Ran::with_input(command.args(["run", "--standalone"]).args(flags), prompt.as_bytes())
}

fn wait_until_none_runs(world: &World) {
    let home = format!("HOME={}\0", world.home.display());
    wait_until("every process of this home has ended", || {
        let mut processes = std::fs::read_dir("/proc").unwrap().flatten();
        !processes.any(|process| world.read(process.path().join("environ")).contains(&home))
    });
}

#[test]
fn it_is_started_with_the_state_while_its_service_runs() {
    opencode();
    host::isolated(|| {
        let (sender, requests) = mpsc::channel();
        let url = rig::serve(move |_, body| {
            if !body["tools"].is_array() {
                return text("A title");
            }
            _ = sender.send(body.to_string());
            text(rig::GREETING)
        });
        let world = set_up(&url, &opencode());
        let service = Service::start(&world);
        rig::check_trip(&world, "opencode", None, &requests);
        drop(service);
        wait_until_none_runs(&world);
    });
}

#[test]
fn a_session_that_was_compacted_and_ran_out_of_quota_is_read_and_so_is_its_export() {
    opencode();
    host::isolated(|| {
        let todo = json!({ "content": TASK, "status": "pending", "priority": "high" });
        let errand = json!({ "description": "Look", "prompt": "Look around.", "agent": "general" });
        let spent = json!({ "error": { "message": "You exceeded your current quota." } });
        let mut replies = VecDeque::from([
            text("Noted."),
            call("write", json!({ "path": "parser.txt", "content": "x\n" }), 20_000),
            call("todowrite", json!({ "todos": [todo] }), 20_000),
            call("subagent", errand, 20_000),
            text("The subagent saw nothing."),
            call("shell", json!({ "command": FAILING_COMMAND }), 95_000),
            text(SUMMARY),
            text("The tests fail."),
        ]);
        let url = rig::serve(move |_, body| {
            if !body["tools"].is_array() {
                return text("A title");
            }
            replies.pop_front().unwrap_or_else(|| Answer::Json(402, spent.clone()))
        });
        let world = set_up(&url, &opencode())
            .with("OPENCODE_CONFIG_CONTENT", r#"{"experimental":{"todo":true}}"#);
        run(&world, &[], RULE).ok();
        run(&world, &["--continue"], REQUEST).ok();
        run(&world, &["--continue"], LAST_REQUEST).failed();
        wait_until_none_runs(&world);

        let folder = world.home.join(".local/share/opencode");
        let id = rig::check_commands(&world, "opencode", &folder);
        assert_has(&world.handoff(&["resume", &id]).ok(), &["usage limit", "error: no lexer"]);
        let export =
            Ran::of(world.command("opencode").args(["session", "export", "--standalone", &id]));
        let export = world.write(world.home.join("export.json"), export.ok());
        let audit = |file: PathBuf| {
            let mut audits = world.handoff(&["audit", "--json", file.to_str().unwrap()]).json();
            audits[0]["transcript"].take();
            audits
        };
        assert_eq!(audit(export), audit(folder.join("opencode.db")));
        wait_until_none_runs(&world);
    });
}

#[test]
fn a_session_of_version_1_that_goes_on_in_version_2_is_listed_once() {
    opencode();
    opencode1();
    host::isolated(|| {
        let world = set_up(&rig::serve(|_, _| text("Noted.")), &opencode());
        let run_old = |prompt: &str| {
            Ran::with_input(world.command(opencode1()).arg("run"), prompt.as_bytes()).ok()
        };
        let ids = || {
            let sessions = world.handoff(&["sessions", "--json"]).json();
            let rows = sessions.as_array().unwrap().iter();
            Vec::from_iter(rows.map(|row| row["id"].as_str().unwrap().to_owned()))
        };
        // Each session states a rule, since `resume` passes over one that is only small talk.
        run_old(RULE);
        let first = ids();
        // OpenCode 2 copies the old sessions in the background, during the first run.
        run(&world, &[], "Never use tabs.").ok();
        let resumed = world.handoff(&["resume"]).ok();
        assert_has(&resumed, &["#1 user: Never use tabs."]);
        assert_lacks(&resumed, &[&format!("user: {RULE}")]);

        run(&world, &["--session", &first[0]], LAST_REQUEST).ok();
        assert_eq!(ids().len(), 2);
        let resumed = world.handoff(&["resume"]).ok();
        assert_has(&resumed, &[&first[0], RULE, &format!("#2 user: {LAST_REQUEST}")]);

        run_old("Never use Redis.");
        assert_has(&world.handoff(&["resume"]).ok(), &["#1 user: Never use Redis."]);
        wait_until_none_runs(&world);
    });
}
