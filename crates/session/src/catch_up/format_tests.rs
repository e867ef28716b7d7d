//! Reading what a release stored, and writing it again, must keep every value.
//!
//! Most stored fields have a default, so a renamed one would be read as empty and without an error.
//! If a test here fails after a rename, migrate the old name and say here where its value goes.

use std::fs;
use std::path::{Path, PathBuf};

use handoff_base::Environment;
use handoff_base::store::problems::Problem;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::file;
use super::rebuild::PlacedAmendment;
use crate::record::exchange::Exchange;
use crate::stops::Stop;
use crate::trip::Trip;
use crate::{State, journal};

/// Releases before 0.3.0 stored these, and none holds anything of the user's. The first five were
/// guessed from messages and commands that the record has, and the last served one compaction.
#[rustfmt::skip]
const NO_LONGER_READ: [&str; 6] = [
    "hints", "loose_changes", "excerpts_made", "task_scripts", "could_not_start",
    "compaction",
];

fn files_below(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_below(&path) } else { vec![path] }).collect()
}

/// The JSON values in every fixture whose name fits. A file of JSON lines gives one for each line.
fn stored(fits: impl Fn(&str) -> bool) -> Vec<(PathBuf, Value)> {
    let mut values = Vec::new();
    for path in files_below(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures")) {
        if fits(path.file_name().unwrap().to_str().unwrap()) {
            let bytes = fs::read(&path).unwrap();
            let in_file = serde_json::Deserializer::from_slice(&bytes).into_iter();
            values.extend(in_file.map(|value| (path.clone(), value.unwrap())));
        }
    }
    assert!(!values.is_empty(), "no fixture has such a file");
    values
}

/// Each value that holds no other, with its JSON pointer.
fn leaves(pointer: &str, value: &Value) -> Vec<(String, Value)> {
    let children: Vec<(String, &Value)> = match value {
        Value::Array(items) => (0..).map(|index| format!("{index}")).zip(items).collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, field)| (key.replace('~', "~0").replace('/', "~1"), field))
            .collect(),
        _ => Vec::new(),
    };
    if children.is_empty() {
        return vec![(pointer.to_owned(), value.clone())];
    }
    children.iter().flat_map(|(key, child)| leaves(&format!("{pointer}/{key}"), child)).collect()
}

#[track_caller]
fn assert_holds(path: &Path, written: &Value, expected: &Value) {
    let mut lost = leaves("", expected);
    lost.retain(|(pointer, _)| !pointer.split('/').any(|field| NO_LONGER_READ.contains(&field)));
    lost.retain(|(pointer, _)| !(pointer.contains("/failures/") && pointer.ends_with("/is_check")));
    lost.retain(|(pointer, value)| written.pointer(pointer) != Some(value));
    let lost: Vec<_> = lost.iter().map(|(pointer, value)| format!("{pointer}: {value}")).collect();
    assert!(lost.is_empty(), "{} loses\n{}", path.display(), lost.join("\n"));
}

#[track_caller]
fn assert_survives<T: Serialize + DeserializeOwned>(path: &Path, value: &Value) {
    let read = T::deserialize(value).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    assert_holds(path, &serde_json::to_value(read).unwrap(), value);
}

/// Each stored record of a version, before and after it is loaded.
fn records(version: u32) -> Vec<(PathBuf, Value, Value)> {
    let folder = tempfile::tempdir().unwrap();
    let env = Environment::new(folder.path().to_owned(), [], 0);
    let mut records = Vec::new();
    for (path, envelope) in stored(|name| name.starts_with("record.") && name.ends_with(".json")) {
        if envelope["version"] == version {
            fs::copy(&path, file::path(folder.path())).unwrap();
            let agent = envelope["data"]["record"]["conversation"]["agent"].as_str();
            let (stored, _) = file::load(&env, folder.path(), agent.unwrap_or("any")).unwrap();
            records.push((path, envelope["data"].clone(), serde_json::to_value(stored).unwrap()));
        }
    }
    assert!(!records.is_empty(), "no fixture has a record of version {version}");
    records
}

fn take(object: &mut Value, key: &str) -> Value {
    object.as_object_mut().unwrap().remove(key).unwrap_or_default()
}

fn items(array: &mut Value) -> impl Iterator<Item = &mut Value> {
    array.as_array_mut().into_iter().flatten()
}

/// Puts each value of a record of version 1 where version 2 has it.
fn move_to_version_2(record: &mut Value) {
    let conversation = &mut record["conversation"];
    let mut messages = take(conversation, "messages");
    conversation["exchanges"] = items(&mut messages).map(|it| json!({ "message": it })).collect();
    // The stemmer has changed, so the topics are worked out again.
    for rule in items(&mut conversation["rules"]["all"]) {
        take(rule, "topic");
    }

    for note in items(&mut record["notes"]["all"]) {
        let (kind, retired) = match note["kind"].as_str().unwrap() {
            "architecture" => (json!("finding"), "superseded"),
            "next" => (json!("open"), "resolved"),
            same => (json!(same), "superseded"),
        };
        note["kind"] = kind;
        note["status"] = json!(if take(note, "is_obsolete") == true { retired } else { "active" });
        note["source"] = json!(if take(note, "is_marked") == true { "model" } else { "record" });
    }

    let sealed_files = take(record, "sealed_files");
    if !sealed_files.is_null() {
        record["sealed"] = json!({ "markdown": sealed_files });
    }
}

#[test]
fn a_record_of_version_1_keeps_every_value() {
    for (path, mut before, after) in records(1) {
        move_to_version_2(&mut before["record"]);
        assert_holds(&path, &after, &before);
    }
}

#[test]
fn a_record_of_version_2_keeps_every_value() {
    for (path, before, after) in records(2) {
        assert_holds(&path, &after, &before);
    }
}

#[test]
fn a_state_and_a_trip_keep_every_value() {
    for (path, envelope) in stored(|name| name == "state.json" || name == "state.spare.json") {
        assert_survives::<State>(&path, &envelope["data"]);
    }
    for (path, envelope) in stored(|name| name.starts_with("trip") && name.ends_with(".json")) {
        assert_survives::<Trip>(&path, &envelope["data"]);
    }
}

#[test]
fn each_line_of_a_log_keeps_every_value() {
    for (path, mut line) in stored(|name| name.starts_with("auto-handoff-obs-")) {
        // The first line has these two beside its entry, and they are read apart.
        take(&mut line, "version");
        take(&mut line, "session");
        assert_survives::<journal::Entry>(&path, &line);
    }
    for (path, line) in stored(|name| name == "amendments.jsonl") {
        assert_survives::<PlacedAmendment>(&path, &line);
    }
    for (path, line) in stored(|name| name.starts_with("sealed-") && name.ends_with(".jsonl")) {
        if let Some(exchange) = line.get("exchange") {
            assert_survives::<Exchange>(&path, exchange);
        }
    }
    for (path, line) in stored(|name| name == "stops.jsonl") {
        if line.get("version").is_none() {
            assert_survives::<Stop>(&path, &line);
        }
    }
    for (path, line) in stored(|name| name == "errors.log") {
        assert_survives::<Problem>(&path, &line);
    }
}
