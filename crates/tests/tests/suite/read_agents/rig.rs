//! What the tests of the real Gemini CLI and OpenCode share.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc::Receiver;

use handoff_tests::tmux::Tmux;
use handoff_tests::{
    PATIENCE, World, assert_has, assert_lacks, files_below, host, plugin, wait_until,
};
use serde_json::Value;
use tiny_http::{Header, Response, Server};

use crate::histories::{FIRST, export_session};
use crate::memory::found;

pub const RULE: &str = "Never use Postgres.";
pub const REQUEST: &str = "Build the zanzibar parser.";
pub const LAST_REQUEST: &str = "Now write the manual.";
/// OpenCode 2 refuses a summary without one of its headings.
pub const SUMMARY: &str = "## Objective\nScripted summary.";
pub const FAILING_COMMAND: &str = "echo made > by-shell.txt; make test";
pub const TASK: &str = "Write the lexer";
pub const GREETING: &str = "I have taken over.";

pub enum Answer {
    Json(u16, Value),
    Stream(Vec<String>),
}

/// Serves `answer`, which gets each request's path and body, and returns its address.
pub fn serve(mut answer: impl FnMut(&str, &Value) -> Answer + Send + 'static) -> String {
    assert!(host::is_isolated(), "run the test inside `isolated`");
    let server = Server::http("127.0.0.1:0").unwrap();
    let url = format!("http://{}", server.server_addr());
    std::thread::spawn(move || {
        for mut request in server.incoming_requests() {
            let body = serde_json::from_reader(std::io::BufReader::new(request.as_reader()));
            let (status, kind, content) = match answer(request.url(), &body.unwrap_or_default()) {
                Answer::Json(status, json) => (status, "application/json", json.to_string()),
                Answer::Stream(events) => {
                    let events = events.iter().map(|event| format!("data: {event}\n\n"));
                    (200, "text/event-stream", events.collect())
                }
            };
            let response = Response::from_string(content).with_status_code(status);
            _ = request
                .respond(response.with_header(Header::from_bytes("content-type", kind).unwrap()));
        }
    });
    url
}

pub fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    files_below(folder)
        .into_iter()
        .map(|file| (file.clone(), std::fs::read(file).unwrap()))
        .collect()
}

/// Checks each command on a session that had the three prompts and one compaction, and was refused
/// its last request. Returns its id.
pub fn check_commands(world: &World, agent: &str, folder: &Path) -> String {
    // So that only the session can say what it changed.
    world.write(".git/info/exclude", "*.txt");
    let before = contents(folder);
    let audits = world.handoff(&["audit", "--json"]).json();
    let [audit] = &audits.as_array().unwrap()[..] else { panic!("not one session: {audits:#}") };
    assert_eq!((&audit["agent"], &audit["messages"]), (&agent.into(), &3.into()), "{audit:#}");
    assert_eq!(audit["compactions"].as_array().unwrap().len(), 1, "{audit:#}");
    assert_eq!(audit["compactions"][0]["summary"], SUMMARY);

    let id = audit["session"].as_str().unwrap();
    assert_has(&world.handoff(&["sessions", "--json"]).ok(), &[id]);
    let resumed = world.handoff(&["resume"]).ok();
    let last = format!("#3 user: {LAST_REQUEST}");
    assert_has(&resumed, &[id, RULE, &last, "parser.txt", "by-shell.txt", "make test", TASK]);
    assert_lacks(&resumed, &["#4", "session_context", "Continue if you have", "Got it."]);
    assert_eq!(found(world, &["zanzibar"], "text"), [REQUEST]);
    world.handoff(&["report", audit["transcript"].as_str().unwrap(), "--output", "-"]).ok();
    assert!(contents(folder) == before, "{} was changed", folder.display());
    assert_eq!(world.hook_errors(), "");
    id.to_owned()
}

/// Goes to the agent with `handoff to`, whose model answers with `GREETING`, and resumes from there.
/// `question` is what the agent first asks the user, who agrees.
pub fn check_trip(world: &World, agent: &str, question: Option<&str>, requests: &Receiver<String>) {
    export_session(world, FIRST, 5);
    let handoff = plugin::staged().join("bin/handoff");
    let terminal = Tmux::start(world, &[handoff.to_str().unwrap(), "to", agent]);
    if let Some(question) = question {
        terminal.wait_for(question);
        terminal.press("Enter");
    }
    let handed_on = ["Never push to main.", "Now add the totals row.", "src/export.go"];
    assert_has(&requests.recv_timeout(PATIENCE).unwrap(), &handed_on);
    terminal.wait_for(GREETING);

    let sessions = world.handoff(&["sessions", "--json"]).json();
    let mut rows = sessions.as_array().unwrap().iter();
    let id = rows.find(|row| row["agent"] == agent).unwrap()["id"].as_str().unwrap();
    let mut resumed = String::new();
    wait_until("its reply is stored", || {
        resumed = world.handoff(&["resume", id]).ok();
        resumed.contains(GREETING)
    });
    assert_has(&resumed, &handed_on);
    assert_lacks(&resumed, &["Take over my work", "#1 user:"]);
}
