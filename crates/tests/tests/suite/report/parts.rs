//! A part is never shown as the whole.

use handoff_tests::simulated::Simulated;
use handoff_tests::{World, assert_has, assert_lacks};
use serde_json::json;

use super::restores::summarise;
use super::{page_of, read_as_text};

const NOTICES: [&str; 3] =
    ["starts in the middle", "lines are damaged", "last line has no line break"];

fn call(claude: &Simulated<'_>, id: &str, tool: &str, input: serde_json::Value, output: &str) {
    let block = json!({ "type": "tool_use", "id": id, "name": tool, "input": input });
    claude.append_assistant(block, json!({ "input_tokens": 20_000 }));
    let is_error = output.starts_with("Exit");
    claude.append_user(json!([{ "type": "tool_result", "tool_use_id": id, "content": output, "is_error": is_error }]));
}

#[test]
fn a_transcript_that_lacks_something_says_what() {
    let boundary = "{\"type\":\"system\",\"subtype\":\"compact_boundary\"}\n";
    let summary =
        "{\"type\":\"user\",\"isCompactSummary\":true,\"message\":{\"content\":\"Hm.\"}}\n";
    let orphan = "{\"type\":\"user\",\"uuid\":\"b\",\"parentUuid\":\"a\",\"message\":{\"content\":\"Go\"}}\n";
    for (before, after, expected) in [
        ("", "", None),
        (boundary, "", Some(0)),
        (summary, "", Some(0)),
        (orphan, "", Some(0)),
        ("", "{\"type\":\"us\n", Some(1)),
        ("", "{\"type\":\"us", Some(2)),
    ] {
        let world = World::new();
        let claude = Simulated::new(&world);
        claude.append_raw(before);
        claude.append_user("Add an export");
        claude.append_raw(after);
        let audit = world.handoff(&["audit", claude.transcript.to_str().unwrap()]).ok();
        for shown in [audit, page_of(&claude)] {
            let notices: Vec<_> = (0..3).filter(|index| shown.contains(NOTICES[*index])).collect();
            assert_eq!(notices, Vec::from_iter(expected), "{before}{after}");
        }
    }
}

#[test]
fn each_list_or_text_that_is_cut_says_so() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.append_user("Add an export");
    assert_lacks(&page_of(&claude), &["Only the", "not on this page"]);

    claude.append_user("lorem ".repeat(3_500).trim_end());
    for number in 0..503 {
        let input = json!({ "file_path": format!("src/file{number}.py"), "content": "" });
        call(&claude, &format!("write{number}"), "Write", input, "Done");
    }
    for number in 0..201 {
        let input = json!({ "command": format!("pytest tests/case_{number}_test.py") });
        call(&claude, &format!("run{number}"), "Bash", input, "Exit code 1\n1 failed");
    }
    for number in 0..31 {
        summarise(&claude, &format!("Round {number} is over."));
    }
    for number in 0..21 {
        world.write(format!(".plan/{number}.md"), format!("# Plan {number}\n\n- [ ] Begin\n"));
    }
    for number in 0..2_003 {
        let note = crate::memory::root(&world).join(format!("notes/{number}.md"));
        world.write(note, format!("Locker {number} is in the cellar.\n"));
    }
    let page = read_as_text(&page_of(&claude));
    assert_has(
        &page,
        &[
            "Only the latest 500 of 503 are listed",
            "The latest 200 are counted",
            "Only the last 30 compactions",
            "Only the newest 20 plans",
            "Only the newest 2000 are listed and searched here",
            "[999 more characters are not on this page]",
        ],
    );
}

#[test]
fn a_failure_names_the_later_run_and_is_not_cleared_by_it() {
    let world = World::new();
    let claude = Simulated::new(&world);
    call(
        &claude,
        "a",
        "Bash",
        json!({ "command": "pytest tests/test_a.py" }),
        "Exit code 1\n1 failed",
    );
    call(&claude, "b", "Bash", json!({ "command": "pytest" }), "9 passed");
    let page = page_of(&claude);
    assert_has(&page, &["pytest tests/test_a.py", "Later, `pytest` passed."]);
    assert_lacks(&page, &["passed later<"]);
}
