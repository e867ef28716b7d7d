//! A script that reads a release's `--json` output must go on working. Fields may only be added.

use std::collections::BTreeSet;
use std::fs;

use handoff_tests::{Ran, plugin};
use serde_json::Value;

use super::{home, running};

const RELEASE: &str = "0.2.0";

/// Each path in a value, with its type. All items of an array share the path `[]`.
pub fn shape_of(value: &Value) -> BTreeSet<(String, &'static str)> {
    let mut shape = BTreeSet::new();
    let mut waiting = vec![("$".to_owned(), value)];
    while let Some((path, value)) = waiting.pop() {
        let kind = match value {
            Value::Null => "null",
            Value::Bool(_) => "boolean",
            Value::Number(_) => "number",
            Value::String(_) => "string",
            Value::Array(items) => {
                waiting.extend(items.iter().map(|item| (format!("{path}[]"), item)));
                "array"
            }
            Value::Object(fields) => {
                waiting.extend(fields.iter().map(|(key, field)| (format!("{path}.{key}"), field)));
                "object"
            }
        };
        shape.insert((path, kind));
    }
    shape
}

fn frozen_commands() -> Vec<Value> {
    serde_json::from_slice(&fs::read(home::fixture(RELEASE).join("json-shapes.json")).unwrap())
        .unwrap()
}

/// The commands run in their stored order, since the later ones change the state.
#[test]
fn every_json_output_keeps_its_paths_and_types() {
    let (world, _github) = home::unpack(RELEASE);
    let transcript = running::begin_transcript(RELEASE, &world);
    running::go_on_under_old_hooks(RELEASE, &world);
    for (path, subject) in [("docs", "Plan the export"), ("table.csv", "Name the columns")] {
        world.git(&["add", path]);
        world.git(&["commit", "-m", subject]);
    }
    let hits = world.handoff(&["search", "celadon", "--json"]).json();

    let mut lost = Vec::new();
    for frozen in frozen_commands() {
        let arguments = &frozen["arguments"];
        let mut command = world.command(plugin::staged().join("bin/handoff"));
        for argument in arguments.as_array().unwrap() {
            match argument.as_str().unwrap() {
                "{transcript}" => command.arg(&transcript),
                "{hit}" => command.arg(hits[0]["id"].as_str().unwrap()),
                plain => command.arg(plain),
            };
        }
        if let Some(session) = frozen["session"].as_str() {
            command.env("CLAUDE_CODE_SESSION_ID", session);
        }
        // The exit code is left aside, because `doctor` finds that nothing is installed here.
        let ran = Ran::of(&mut command);
        let printed = serde_json::from_str(&ran.stdout)
            .unwrap_or_else(|error| panic!("{arguments}: {error} in {ran:?}"));
        let shape = shape_of(&printed);
        for (path, kind) in frozen["shape"].as_object().unwrap() {
            // Where the release printed only null, it is not known what else may stand.
            let is_kept =
                shape.iter().any(|now| now.0 == *path && (kind == "null" || kind == now.1));
            if !is_kept {
                lost.push(format!("{arguments} has no {kind} at {path}"));
            }
        }
    }
    assert!(lost.is_empty(), "{}", lost.join("\n"));
}
