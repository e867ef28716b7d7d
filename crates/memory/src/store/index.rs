//! Reads and writes `index.json`, in the form that the original skill and its hook use.

use std::collections::{BTreeMap, HashMap};
use std::io::Write;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};
use handoff_base::redact::redact;
use handoff_base::text::time;
use handoff_base::{Timestamp, store, tr_error};
use memchr::memmem;
use serde::{Deserialize, Serialize, Serializer as _};
use serde_json::{Map, Value, json};

use crate::{Kind, Memory, Status, file, similar};

const WRITTEN_BY: &str = "written_by";
const OUR_KEYS: &[&str] = &[
    "last_updated",
    "total_memories",
    "memories_by_type",
    "memories",
    "tags_index",
    "project_index",
    "session_index",
];
const OUR_ENTRY_KEYS: &[&str] = &[
    "id",
    "type",
    "content",
    "timestamp",
    "tags",
    "project",
    "status",
    "context",
    "first_indexed",
    "outdated",
];

/// This is the JSON of the index's fields that are not made from the memories.
#[derive(Default, Serialize, Deserialize)]
pub struct Header(String);

type Keys = fn(&Memory) -> &[String];

/// The index lists the ids by tag, by project and by session.
const LOOKUPS: [(&str, Keys); 3] = [
    ("tags_index", |memory| &memory.tags),
    ("project_index", |memory| memory.project.as_slice()),
    ("session_index", |memory| memory.session.as_slice()),
];

/// A memory is written to the index in this form.
#[derive(Serialize)]
struct Entry<'a> {
    id: &'a str,
    #[serde(rename = "type")]
    kind: &'static str,
    content: &'a str,
    timestamp: String,
    tags: &'a [String],
    project: Option<&'a str>,
    status: &'static str,
    context: Value,
    #[serde(skip_serializing_if = "str::is_empty")]
    first_indexed: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    outdated: &'a str,
    #[serde(flatten)]
    foreign: Map<String, Value>,
}

/// Returns `None` if there is no index, and an error if it is damaged.
pub fn read(path: &Path) -> Result<Option<(Header, Vec<Memory>)>> {
    let Some(text) = store::read_text_lossy(path)? else { return Ok(None) };
    let mut fields: Map<String, Value> = serde_json::from_str(&text)?;
    let entries = fields.get("memories").and_then(Value::as_array);
    let entries =
        entries.with_context(|| tr_error!("it has no list of memories", "其中没有记忆列表"))?;
    let mut memories: Vec<Memory> = entries.iter().filter_map(memory_of).collect();
    // The original skill words an entry and its file differently. The file will win, and the
    // entry's words must not be lost.
    if !fields.contains_key(WRITTEN_BY) {
        for memory in &mut memories {
            memory.first_indexed = memory.content.clone();
        }
    }
    fields.retain(|key, _| !OUR_KEYS.contains(&key.as_str()));
    Ok(Some((Header(Value::Object(fields).to_string()), memories)))
}

fn memory_of(entry: &Value) -> Option<Memory> {
    let text = |key: &str| entry[key].as_str().filter(|text| !text.is_empty());
    let content = redact(text("content")?).into_owned();
    let mut project = text("project");
    // The original hook's project is a hash of the path, but it also stores the path.
    if project
        .is_some_and(|name| name.len() == 32 && name.bytes().all(|byte| byte.is_ascii_hexdigit()))
        && let Some(folder) = text("git_repo").or(text("cwd"))
    {
        project = folder.trim_end_matches(['/', '\\']).rsplit(['/', '\\']).next();
    }
    let time_keys = ["timestamp", "created", "last_mentioned"];
    let tags = entry["tags"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let is_foreign = has_other_keys(entry, OUR_ENTRY_KEYS)
        || has_other_keys(&entry["context"], &["conversation_id"]);
    let gist = similar::gist(&content);
    Some(Memory {
        id: text("id").map_or_else(|| format!("mem_{gist:x}"), str::to_owned),
        kind: text("type").and_then(Kind::read).unwrap_or_default(),
        status: text("status").and_then(Status::read).unwrap_or_default(),
        at: time_keys.iter().find_map(|key| time::read(text(key)?)).unwrap_or_default(),
        tags: tags.flat_map(file::tags_of).collect(),
        project: project.and_then(file::project_of),
        session: entry["context"]["conversation_id"].as_str().map(str::to_owned),
        first_indexed: text("first_indexed").unwrap_or_default().to_owned(),
        outdated: text("outdated").unwrap_or_default().to_owned(),
        gist,
        foreign: is_foreign.then(|| entry.to_string()),
        content,
        ..Memory::default()
    })
}

fn has_other_keys(object: &Value, known: &[&str]) -> bool {
    object.as_object().is_some_and(|fields| fields.keys().any(|key| !known.contains(&key.as_str())))
}

pub fn write(path: &Path, header: &mut Header, memories: &[Memory], now: Timestamp) -> Result<()> {
    let opening = opening(header, memories, now)?;
    store::replace_with(path, |file| {
        file.write_all(opening.as_bytes())?;
        serde_json::Serializer::new(&mut *file).collect_seq(memories.iter().map(entry_of))?;
        for (name, keys) in LOOKUPS {
            write!(file, ",\"{name}\":")?;
            serde_json::to_writer(&mut *file, &lookup(memories, keys))?;
        }
        file.write_all(b"}")
    })
}

/// Gives the same result as `write`, for a file of ours that lacks only the first of `memories`.
/// Copying the rest takes a third of the time.
pub fn add_newest(
    path: &Path,
    header: &mut Header,
    memories: &[Memory],
    now: Timestamp,
) -> Result<()> {
    let old = store::read(path)?.unwrap_or_default();
    let Some(insertions) = insertions(&old, &memories[0]) else {
        return write(path, header, memories, now);
    };
    let opening = opening(header, memories, now)?;
    store::replace_with(path, |file| {
        file.write_all(opening.as_bytes())?;
        let ends = insertions.iter().skip(1).map(|(offset, _)| *offset).chain([old.len()]);
        for ((offset, text), end) in insertions.iter().zip(ends) {
            file.write_all(text.as_bytes())?;
            file.write_all(&old[*offset..end])?;
        }
        Ok(())
    })
}

/// Returns what to insert at which offset of the old index, in order. A quotation mark within a
/// string is escaped, so none of the marks that are searched for can be in one.
fn insertions(old: &[u8], memory: &Memory) -> Option<Vec<(usize, String)>> {
    let after = |within: Range<usize>, mark: &str| {
        Some(within.start + memmem::find(&old[within], mark.as_bytes())? + mark.len())
    };
    let first = after(0..old.len(), "},\"memories\":[{")? - 1;
    let mut insertions =
        vec![(first, format!("[{},", serde_json::to_string(&entry_of(memory)).ok()?))];
    let mut end = old.len();
    for (name, keys) in LOOKUPS.iter().rev() {
        let mark = format!(",\"{name}\":{{");
        let id = Value::from(memory.id.as_str());
        let start = memmem::rfind(&old[..end], mark.as_bytes())? + mark.len();
        let mut new_keys = Vec::new();
        for key in keys(memory).iter().map(|key| Value::from(key.as_str())) {
            // The first key follows the brace, and each other a list.
            match after(start - 1..end, &format!("{{{key}:["))
                .or_else(|| after(start..end, &format!("],{key}:[")))
            {
                Some(offset) => insertions.push((offset, format!("{id},"))),
                None => new_keys.push(format!("{key}:[{id}]")),
            }
        }
        let comma = if new_keys.is_empty() || old[start] == b'}' { "" } else { "," };
        insertions.push((start, new_keys.join(",") + comma));
        end = start;
    }
    insertions.sort();
    Some(insertions)
}

/// Returns the JSON of the index up to its list of memories.
fn opening(header: &mut Header, memories: &[Memory], now: Timestamp) -> Result<String> {
    let mut fields: Map<String, Value> = serde_json::from_str(&header.0).unwrap_or_default();
    fields.entry("version").or_insert("1.0.0".into());
    fields.insert(WRITTEN_BY.to_owned(), "auto-handoff".into());
    // The original installer writes a shell command here.
    if fields.get("created").and_then(Value::as_str).and_then(time::read).is_none() {
        let created = time::iso(memories.last().map_or(now, |oldest| oldest.at));
        fields.insert("created".to_owned(), created.into());
    }
    header.0 = serde_json::to_string(&fields)?;
    let count = |kind: Kind| memories.iter().filter(|memory| memory.kind == kind).count();
    let by_type = Value::from_iter(Kind::ALL.map(|kind| (kind.name(), count(kind))));
    let kept = &header.0[..header.0.len() - 1];
    let updated = time::iso(now);
    let total = memories.len();
    Ok(format!(
        r#"{kept},"last_updated":"{updated}","total_memories":{total},"memories_by_type":{by_type},"memories":"#
    ))
}

fn entry_of(memory: &Memory) -> Entry<'_> {
    let foreign = memory.foreign.as_ref().and_then(|entry| serde_json::from_str(entry).ok());
    let mut foreign: Map<String, Value> = foreign.unwrap_or_default();
    let mut context = foreign.remove("context").filter(Value::is_object).unwrap_or(json!({}));
    if let Some(session) = &memory.session {
        context["conversation_id"] = session.as_str().into();
    }
    foreign.retain(|key, _| !OUR_ENTRY_KEYS.contains(&key.as_str()));
    let is_reworded = memory.first_indexed != memory.content;
    Entry {
        id: &memory.id,
        kind: memory.kind.name(),
        content: &memory.content,
        timestamp: time::iso(memory.at),
        tags: &memory.tags,
        project: memory.project.as_deref(),
        status: memory.status.name(),
        context,
        first_indexed: if is_reworded { &memory.first_indexed } else { "" },
        outdated: &memory.outdated,
        foreign,
    }
}

fn lookup(memories: &[Memory], keys: Keys) -> BTreeMap<&str, Vec<&str>> {
    let mut lookup: HashMap<&str, Vec<&str>> = HashMap::new();
    for memory in memories {
        for key in keys(memory) {
            lookup.entry(key).or_default().push(&memory.id);
        }
    }
    lookup.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use proptest::collection::{btree_set, vec};
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    const WORDS: &str = r#"a|b|修|tags_index|x"a|,"tags_index":\{"#;

    proptest! {
        #![proptest_config(Config { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn adding_one_gives_what_writing_all_gives(words in vec(btree_set(WORDS, 0..3), 1..6)) {
            let memory = |(number, words): (usize, &std::collections::BTreeSet<String>)| Memory {
                id: number.to_string(),
                content: words.iter().cloned().collect(),
                tags: words.iter().cloned().collect(),
                project: words.first().cloned(),
                ..Memory::default()
            };
            let memories = words.iter().enumerate().map(memory).collect::<Vec<_>>();
            let folder = tempfile::tempdir().unwrap();
            let [added, whole] = ["added", "whole"].map(|name| folder.path().join(name));
            write(&added, &mut Header::default(), &memories[1..], 0).unwrap();
            add_newest(&added, &mut Header::default(), &memories, 0).unwrap();
            write(&whole, &mut Header::default(), &memories, 0).unwrap();
            let parse = |path| serde_json::from_slice::<Value>(&std::fs::read(path).unwrap()).unwrap();
            prop_assert_eq!(parse(added), parse(whole));
        }
    }
}
