//! Gemini CLI and OpenCode, whose sessions are read with nothing installed in them. The core's own
//! tests have each format.

#[cfg(target_os = "linux")]
mod real_gemini;
#[cfg(target_os = "linux")]
mod real_opencode;
#[cfg(target_os = "linux")]
mod real_opencode2;
#[cfg(target_os = "linux")]
mod rig;

use std::path::PathBuf;

use handoff_tests::{World, assert_has, assert_lacks};
use serde_json::{Value, json};

use crate::audit::SECRET;
use crate::memory::found;

const GEMINI_ID: &str = "5e551011-0000-4000-8000-00000000000a";
const OPENCODE_ID: &str = "ses_0123456789abKilnKilnKilnKi";

fn gemini_session(world: &World, later: &[Value]) -> PathBuf {
    let edit =
        json!({ "name": "write_file", "args": { "file_path": "export.go" }, "status": "success" });
    let lines = [
        json!({ "sessionId": GEMINI_ID, "projectHash": "0", "kind": "main" }),
        json!({ "id": "1", "type": "user", "content": "Never push to main." }),
        json!({ "id": "2", "type": "gemini", "content": format!("Zanzibar wants {SECRET}"), "toolCalls": [edit] }),
        json!({ "id": "3", "type": "user", "content": "Add a teapot" }),
    ];
    let folder = world.home.join(".gemini/tmp/kiln");
    world.write(folder.join(".project_root"), world.project.to_str().unwrap());
    let text: String = lines.iter().chain(later).map(|line| format!("{line}\n")).collect();
    world.write(folder.join("chats/session-1.jsonl"), text)
}

fn opencode_export(world: &World, role: &str) -> PathBuf {
    let text = |text: &str| json!({ "type": "text", "text": text });
    let state = json!({ "status": "completed", "input": { "filePath": "export.go" } });
    let edit = json!({ "type": "tool", "tool": "write", "state": state });
    let export = json!({
        "info": { "id": OPENCODE_ID, "directory": world.project, "version": "7.0.1" },
        "messages": [
            { "info": { "role": role }, "parts": [text("Never push to main.")] },
            { "info": { "role": "assistant" }, "parts": [text(&format!("Zanzibar wants {SECRET}")), edit] },
        ],
    });
    world.write(world.home.join("export.json"), format!("{export:#}"))
}

#[test]
fn a_session_of_either_is_imported_searched_resumed_and_reported_without_its_secret() {
    let of_gemini: fn(&World) -> PathBuf = |world| gemini_session(world, &[]);
    let of_opencode: fn(&World) -> PathBuf = |world| opencode_export(world, "user");
    for (write, id, title) in
        [(of_gemini, GEMINI_ID, "Gemini CLI"), (of_opencode, OPENCODE_ID, "OpenCode")]
    {
        let world = World::new();
        let path = write(&world);
        let path = path.to_str().unwrap();
        world.handoff(&["audit", path, "--import"]).ok();
        assert_eq!(found(&world, &["zanzibar"], "text"), ["Zanzibar wants [REDACTED]"]);
        assert_has(
            &world.handoff(&["resume", id]).ok(),
            &[title, "Never push to main.", "export.go"],
        );
        let page = world.handoff(&["report", path, "--output", "-"]).ok();
        assert_lacks(&(page + &world.stored()), &[SECRET]);
        assert_eq!(world.hook_errors(), "");
    }
}

#[test]
fn a_turn_that_is_rewound_after_an_import_leaves_the_record_and_the_search() {
    let world = World::new();
    gemini_session(&world, &[]);
    world.handoff(&["audit", "--import"]).ok();
    assert_eq!(found(&world, &["teapot"], "text"), ["Add a teapot"]);
    let instead = json!({ "id": "4", "type": "user", "content": "Add a kettle" });
    gemini_session(&world, &[json!({ "$rewindTo": "3" }), instead]);
    let resumed = world.handoff(&["resume", GEMINI_ID]).ok();
    assert_has(&resumed, &["#2 user: Add a kettle"]);
    assert_lacks(&resumed, &["teapot"]);
    assert_eq!(found(&world, &["teapot"], "text"), [""; 0]);
}

#[test]
fn a_format_that_is_not_known_is_named_even_if_the_session_was_read_before() {
    let world = World::new();
    gemini_session(&world, &[]);
    world.handoff(&["audit", "--import"]).ok();
    let paths =
        [gemini_session(&world, &[json!({ "$move": "3" })]), opencode_export(&world, "human")];
    let refusals = paths.map(|path| world.handoff(&["audit", path.to_str().unwrap()]).failed());
    insta::assert_snapshot!(world.steady(&refusals.concat()));
    assert_has(&world.handoff(&["resume", GEMINI_ID]).failed(), &["Gemini CLI", "`$move`"]);
}
