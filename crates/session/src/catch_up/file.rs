//! Loads and saves `record.json` and its spare.
//!
//! A model's notes and inherited rules are in no transcript, and a transcript may be pruned. So
//! whenever the record takes in such a thing, a spare copy is synced to disk first. A record that
//! is damaged or gone is replaced by the spare, and catches up from there.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use handoff_base::store::problems;
use handoff_base::store::versioned::{Envelope, Versioned};
use handoff_base::{Environment, store, tr_error};
use serde::{Deserialize, Serialize};

use super::{Cursors, version_1};
use crate::Session;
use crate::record::Record;

/// This is what `record.json` holds. Format versions differ only in `R`.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StoredRecord<R = Record> {
    pub record: R,
    #[serde(flatten)]
    pub cursors: Cursors,
}

impl Versioned for StoredRecord {
    const VERSION: u32 = 2;
}

impl StoredRecord {
    pub fn new(agent: &str) -> Self {
        let mut empty = Self::default();
        agent.clone_into(&mut empty.record.conversation.agent);
        empty
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LoadedFrom {
    Current,
    Version1,
    /// There was a record, but no copy of it can be read.
    Lost,
    Nothing,
}

pub fn path(folder: &Path) -> PathBuf {
    folder.join("record.json")
}

fn spare_path(folder: &Path) -> PathBuf {
    folder.join("record.spare.json")
}

/// Damage is logged. A newer release's file is an error, so that it is never overwritten.
pub fn load(env: &Environment, folder: &Path, agent: &str) -> Result<(StoredRecord, LoadedFrom)> {
    let mut origin = LoadedFrom::Nothing;
    for (path, remedy) in
        [(path(folder), "its spare or the transcript"), (spare_path(folder), "the transcript")]
    {
        let Some(bytes) = store::read(&path)? else { continue };
        match decode(&path, &bytes, agent)? {
            Ok((mut stored, origin)) => {
                agent.clone_into(&mut stored.record.conversation.agent);
                return Ok((stored, origin));
            }
            Err(error) => {
                origin = LoadedFrom::Lost;
                let path = path.display();
                problems::log(env, &anyhow!("{path} is damaged, so {remedy} is used: {error}"));
            }
        }
    }
    Ok((StoredRecord::new(agent), origin))
}

/// A record that starts afresh would write over the sealed files and Layer 2, which may hold the
/// last copy of something. So they are copied to a folder that nothing writes to.
pub fn set_aside(session: &Session<'_>) -> Result<()> {
    let sealed = |number: usize| {
        let names = ["jsonl", "md"].map(|extension| format!("sealed-{number}.{extension}"));
        names.into_iter().map(|name| session.folder.join(name)).find(|file| file.is_file())
    };
    let layers = &session.state.layers;
    let layer2 = [layers.full()].into_iter().chain(layers.overflow_files(1));
    let files: Vec<_> =
        (1..).map_while(sealed).chain(layer2.filter(|file| file.is_file())).collect();
    if files.is_empty() {
        return Ok(());
    }
    let aside = session.folder.join(format!("set-aside-{}", session.env.now));
    store::create_private_dir(&aside)?;
    for file in &files {
        copy(file, &aside.join(file.file_name().unwrap_or_default()))?;
    }
    let notice = anyhow!("the record starts afresh; its old files are in {}", aside.display());
    problems::log(session.env, &notice);
    Ok(())
}

pub fn copy(from: &Path, to: &Path) -> Result<()> {
    fs::copy(from, to)
        .map(drop)
        .with_context(|| tr_error!("cannot write {}", "无法写入 {}", to.display()))
}

/// The sealed files up to `synced_files` are known to be on the disk already.
pub fn save(folder: &Path, stored: &StoredRecord, synced_files: usize) -> Result<()> {
    let content = serde_json::to_vec(&Envelope { version: StoredRecord::VERSION, data: stored })?;
    if stored.record.needs_spare {
        let sealed = &stored.record.sealed;
        for file in (synced_files + 1..=sealed.count()).map(|number| sealed.path(folder, number)) {
            let synced = File::options().write(true).open(&file).and_then(|file| file.sync_all());
            synced.with_context(|| tr_error!("cannot write {}", "无法写入 {}", file.display()))?;
        }
        store::replace_and_sync(&spare_path(folder), &content)?;
    }
    store::replace(&path(folder), &content)
}

/// The outer error is for a newer release's file, and the inner one for a damaged file.
fn decode(
    path: &Path,
    bytes: &[u8],
    agent: &str,
) -> Result<serde_json::Result<(StoredRecord, LoadedFrom)>> {
    #[derive(Deserialize)]
    struct Header {
        version: u32,
    }

    let current = serde_json::from_slice::<Envelope<StoredRecord>>(bytes);
    let version = match &current {
        Ok(envelope) => Some(envelope.version),
        Err(_) => serde_json::from_slice::<Header>(bytes).ok().map(|header| header.version),
    };
    Ok(match version {
        Some(version) if version > StoredRecord::VERSION => {
            bail!(tr_error!(
                "{} was written by a newer auto-handoff; update the plugin",
                "{} 由更新版本的 auto-handoff 写入；请更新插件",
                path.display()
            ))
        }
        Some(1) => version_1::decode(bytes, agent).map(|stored| (stored, LoadedFrom::Version1)),
        _ => current.map(|envelope| (envelope.data, LoadedFrom::Current)),
    })
}
