//! Gemini CLI and OpenCode change what they have stored, so their sessions can only be read whole.
//! This module has what the two readers share, chiefly `EntryBuilder`.

use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use handoff_base::store::{lines, without_bom};
use handoff_base::{Timestamp, text, tr_error};
use handoff_session::event::{Block, Entry, Event, Extent};
use handoff_shell::folder;
use serde::Deserializer;
use serde::de::{MapAccess, Visitor};
use serde_json::{Map, Value};

use crate::calls::clean;

/// All of a session is held in memory.
const MAX_SESSION_BYTES: u64 = 512 << 20;
const OPENING_BYTES: u64 = 4 << 10;

/// This gathers the entries of a session.
pub struct EntryBuilder<'a> {
    project: Option<&'a str>,
    pub entries: Vec<Entry>,
}

impl<'a> EntryBuilder<'a> {
    pub fn new(project: Option<&'a str>) -> Self {
        let mut builder = Self { project, entries: Vec::new() };
        builder.set_folder(".");
        builder
    }

    pub fn add(&mut self, id: &str, at: Option<Timestamp>, events: Vec<Event>) {
        if !events.is_empty() {
            self.entries.push(Entry { id: Some(id.to_owned()), at, events, ..Entry::default() });
        }
    }

    /// Makes `project` the folder that later paths start from.
    pub fn move_to(&mut self, project: &'a str) {
        self.project = Some(project).filter(|project| !project.is_empty());
    }

    /// Each command starts afresh, in the project or in the folder that its call names.
    pub fn set_folder(&mut self, folder: &str) {
        let folder = self.project.is_some().then(|| clean(&self.absolute_path(folder)));
        self.entries.push(Entry { folder, ..Entry::default() });
    }

    pub fn absolute_path(&self, path: &str) -> String {
        folder::resolve(self.project, path)
    }
}

/// Implements `EventSource::read` for such a session. A range that starts later than 0 has nothing.
pub fn read(
    bytes: Range<u64>,
    take: &mut dyn FnMut(Block) -> bool,
    whole: &dyn Fn() -> Result<Block>,
) -> io::Result<()> {
    if bytes.start == 0 {
        let block = whole().map_err(|error| io::Error::other(format!("{error:#}")))?;
        take(Block { end: block.end.or(Some(bytes.end)), ..block });
    }
    Ok(())
}

pub fn extent_of_file(path: &Path) -> Result<Option<Extent>> {
    let Some((file, length)) = lines::open(path)? else { return Ok(None) };
    let revision = text::fingerprint(format!("{length} {:?}", file.metadata()?.modified()?));
    Ok(Some(Extent { length, revision: Some(revision) }))
}

pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    let (file, length) =
        lines::open(path)?.with_context(|| tr_error!("it is gone", "它已不存在"))?;
    ensure_fits(length)?;
    Ok(lines::read_range(&file, 0..length)?)
}

pub fn ensure_fits(bytes: u64) -> Result<()> {
    ensure!(
        bytes <= MAX_SESSION_BYTES,
        tr_error!(
            "the session has {} MB, and at most {} MB are read; ask its agent for a summary instead",
            "该会话有 {} MB，而最多只能读取 {} MB；请改为让它的智能体写一份摘要",
            bytes >> 20,
            MAX_SESSION_BYTES >> 20
        )
    );
    Ok(())
}

/// Returns the first fields of the JSON object that a file opens with, however long that is. The
/// field that runs past `OPENING_BYTES` is null.
pub fn opening_fields(path: &Path) -> Value {
    let mut opening = Vec::new();
    if let Ok(Some((file, _))) = lines::open(path) {
        _ = file.take(OPENING_BYTES).read_to_end(&mut opening);
    }
    let mut fields = Map::new();
    let opening = String::from_utf8_lossy(&opening);
    let mut reader = serde_json::Deserializer::from_slice(without_bom(&opening).as_bytes());
    _ = reader.deserialize_map(FieldsVisitor(&mut fields));
    Value::Object(fields)
}

struct FieldsVisitor<'a>(&'a mut Map<String, Value>);

impl<'de> Visitor<'de> for FieldsVisitor<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<(), A::Error> {
        while let Some(name) = object.next_key::<String>()? {
            let field = self.0.entry(name).or_insert(Value::Null);
            *field = object.next_value()?;
        }
        Ok(())
    }
}

/// `stated` is the version that wrote the session, and `known` the latest whose format we know.
pub fn unknown_format(agent: &str, stated: Option<&str>, known: &str, what: &str) -> anyhow::Error {
    let version =
        stated.map_or_else(|| tr_error!("(version not stated)", "（版本不详）").into(), shown);
    anyhow!(tr_error!(
        "{agent} {version} stored this in a format that auto-handoff does not know: {}. It knows \
         those up to {agent} {known}; update auto-handoff, or have {agent} write a summary and \
         resume that file",
        "{agent} {version} 保存时用了 auto-handoff 不认识的格式：{}。目前支持到 {agent} {known}；请更新 auto-handoff，或让 {agent} 写一份摘要，再从那个文件继续",
        shown(what)
    ))
}

fn shown(text: &str) -> String {
    text::clip(&clean(text), 160)
}
