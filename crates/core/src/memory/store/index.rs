//! `index.json`, in the form that the original skill and its hook read and write.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::memory::{Kind, Memory, Status, file, similar};
use crate::redact::redact;
use crate::text::time;
use crate::{Timestamp, store};

const OUR_KEYS: &[&str] =
    &["last_updated", "total_memories", "memories_by_type", "memories", "tags_index", "project_index", "session_index"];
const OUR_ENTRY_KEYS: &[&str] = &["id", "type", "content", "timestamp", "tags", "project", "status", "context"];

/// The JSON of the index's fields that are not made from the memories.
#[derive(Default, Serialize, Deserialize)]
pub struct Header(String);

type Lookup<'a> = BTreeMap<&'a str, Vec<&'a str>>;

#[derive(Serialize)]
struct Index<'a> {
    #[serde(flatten)]
    header: &'a Map<String, Value>,
    last_updated: String,
    total_memories: usize,
    memories_by_type: Map<String, Value>,
    memories: Vec<Entry<'a>>,
    tags_index: Lookup<'a>,
    project_index: Lookup<'a>,
    session_index: Lookup<'a>,
}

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
    #[serde(flatten)]
    foreign: Option<Map<String, Value>>,
}

/// `None` if there is no index, and an error if it is damaged.
pub fn read(path: &Path) -> Result<Option<(Header, Vec<Memory>)>> {
    let Some(text) = store::read_text(path)? else { return Ok(None) };
    let mut fields: Map<String, Value> = serde_json::from_str(&text)?;
    let memories = fields
        .get("memories")
        .and_then(Value::as_array)
        .context("it has no list of memories")?
        .iter()
        .filter_map(memory_of)
        .collect();
    fields.retain(|key, _| !OUR_KEYS.contains(&key.as_str()));
    Ok(Some((Header(Value::Object(fields).to_string()), memories)))
}

fn memory_of(entry: &Value) -> Option<Memory> {
    let text = |key: &str| entry[key].as_str().filter(|text| !text.is_empty());
    let content = redact(text("content")?).into_owned();
    // The original hook's project is a hash of the path, but it also stores the path.
    let is_hash = |name: &&str| name.len() == 32 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
    let folder = || text("git_repo").or(text("cwd"))?.trim_end_matches(['/', '\\']).rsplit(['/', '\\']).next();
    let has_more = |fields: &Value, known: &[&str]| {
        fields.as_object().is_some_and(|fields| fields.keys().any(|key| !known.contains(&key.as_str())))
    };
    Some(Memory {
        id: text("id").map_or_else(|| format!("mem_{:x}", similar::gist(&content)), str::to_owned),
        kind: text("type").and_then(Kind::read).unwrap_or_default(),
        status: text("status").and_then(Status::read).unwrap_or_default(),
        at: ["timestamp", "created", "last_mentioned"]
            .iter()
            .find_map(|key| time::read(text(key)?))
            .unwrap_or_default(),
        tags: entry["tags"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
            .flat_map(file::tags_of)
            .collect(),
        project: text("project")
            .and_then(|name| if is_hash(&name) { folder().or(Some(name)) } else { Some(name) })
            .and_then(file::project_of),
        session: entry["context"]["conversation_id"].as_str().map(str::to_owned),
        gist: similar::gist(&content),
        foreign: (has_more(entry, OUR_ENTRY_KEYS) || has_more(&entry["context"], &["conversation_id"]))
            .then(|| entry.to_string()),
        content,
        ..Memory::default()
    })
}

pub fn render(header: &mut Header, memories: &[Memory], now: Timestamp) -> Result<Vec<u8>> {
    let mut fields: Map<String, Value> = serde_json::from_str(&header.0).unwrap_or_default();
    fields.entry("version").or_insert("1.0.0".into());
    // The original installer writes a shell command here.
    if fields.get("created").and_then(Value::as_str).and_then(time::read).is_none() {
        fields.insert("created".to_owned(), time::iso(memories.last().map_or(now, |oldest| oldest.at)).into());
    }
    header.0 = serde_json::to_string(&fields)?;
    let count =
        |kind: Kind| (kind.name().to_owned(), memories.iter().filter(|memory| memory.kind == kind).count().into());
    let index = Index {
        header: &fields,
        last_updated: time::iso(now),
        total_memories: memories.len(),
        memories_by_type: Kind::ALL.into_iter().map(count).collect(),
        memories: memories.iter().map(entry_of).collect(),
        tags_index: lookup(memories, |memory| &memory.tags),
        project_index: lookup(memories, |memory| memory.project.as_slice()),
        session_index: lookup(memories, |memory| memory.session.as_slice()),
    };
    Ok(serde_json::to_vec(&index)?)
}

fn entry_of(memory: &Memory) -> Entry<'_> {
    let mut foreign: Option<Map<String, Value>> =
        memory.foreign.as_ref().and_then(|entry| serde_json::from_str(entry).ok());
    let mut context =
        foreign.as_mut().and_then(|fields| fields.remove("context")).filter(Value::is_object).unwrap_or(json!({}));
    memory.session.iter().for_each(|session| context["conversation_id"] = session.as_str().into());
    foreign.iter_mut().for_each(|fields| fields.retain(|key, _| !OUR_ENTRY_KEYS.contains(&key.as_str())));
    let (kind, status, timestamp) = (memory.kind.name(), memory.status.name(), time::iso(memory.at));
    Entry {
        id: &memory.id,
        kind,
        content: &memory.content,
        timestamp,
        tags: &memory.tags,
        project: memory.project.as_deref(),
        status,
        context,
        foreign,
    }
}

fn lookup(memories: &[Memory], keys: fn(&Memory) -> &[String]) -> Lookup<'_> {
    let mut lookup = Lookup::new();
    for memory in memories {
        keys(memory).iter().for_each(|key| lookup.entry(key).or_default().push(&memory.id));
    }
    lookup
}
