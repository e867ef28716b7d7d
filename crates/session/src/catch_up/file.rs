//! The record on disk: `record.json`, its spare, and the migration from format version 1.
//!
//! A model's notes and inherited rules are in no transcript, and a transcript may be pruned. So
//! whenever the record takes in such a thing, a spare copy is synced to disk first. A record that
//! is damaged or gone is replaced by the spare, and catches up from there.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use handoff_base::store::problems;
use handoff_base::store::versioned::{Envelope, Versioned};
use handoff_base::{Environment, store};
use serde::Deserialize;

use super::tracked::Tracked;
use super::version_1;
use crate::Session;
use crate::record::Record;

impl Versioned for Tracked {
    const VERSION: u32 = 2;
}

/// What a record was read from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    Current,
    Version1,
    /// There was a record, but no copy of it can be read.
    Lost,
    Nothing,
}

enum Content {
    Missing,
    Damaged(serde_json::Error),
    Sound(Box<Tracked>, Origin),
}

pub fn path(folder: &Path) -> PathBuf {
    folder.join("record.json")
}

fn spare_path(folder: &Path) -> PathBuf {
    folder.join("record.spare.json")
}

/// Damage is logged. A newer release's file is an error, so that it is never overwritten.
pub fn load(env: &Environment, folder: &Path, agent: &str) -> Result<(Tracked, Origin)> {
    let mut origin = Origin::Nothing;
    for (path, remedy) in
        [(path(folder), "its spare or the transcript"), (spare_path(folder), "the transcript")]
    {
        match read(&path, agent)? {
            Content::Sound(mut tracked, origin) => {
                agent.clone_into(&mut tracked.record.conversation.agent);
                return Ok((*tracked, origin));
            }
            Content::Damaged(error) => {
                origin = Origin::Lost;
                let path = path.display();
                problems::log(env, &anyhow!("{path} is damaged, so {remedy} is used: {error}"));
            }
            Content::Missing => {}
        }
    }
    let mut tracked = Tracked::<Record>::default();
    agent.clone_into(&mut tracked.record.conversation.agent);
    Ok((tracked, origin))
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
        let copy = aside.join(file.file_name().unwrap_or_default());
        fs::copy(file, &copy).with_context(|| format!("cannot write {}", copy.display()))?;
    }
    let notice = anyhow!("the record starts afresh; its old files are in {}", aside.display());
    problems::log(session.env, &notice);
    Ok(())
}

/// The sealed files up to `synced_files` are known to be on the disk already.
pub fn save(folder: &Path, tracked: &Tracked, synced_files: usize) -> Result<()> {
    let content = serde_json::to_vec(&Envelope { version: Tracked::VERSION, data: tracked })?;
    if tracked.record.needs_spare {
        let sealed = &tracked.record.sealed;
        for file in (synced_files + 1..=sealed.count()).map(|number| sealed.path(folder, number)) {
            let synced = File::options().write(true).open(&file).and_then(|file| file.sync_all());
            synced.with_context(|| format!("cannot write {}", file.display()))?;
        }
        store::replace_and_sync(&spare_path(folder), &content)?;
    }
    store::replace(&path(folder), &content)
}

fn read(path: &Path, agent: &str) -> Result<Content> {
    #[derive(Deserialize)]
    struct Header {
        version: u32,
    }

    let Some(bytes) = store::read(path)? else { return Ok(Content::Missing) };
    let current = serde_json::from_slice::<Envelope<Tracked>>(&bytes);
    let version = match &current {
        Ok(envelope) => Some(envelope.version),
        Err(_) => serde_json::from_slice::<Header>(&bytes).ok().map(|header| header.version),
    };
    let decoded = match version {
        Some(version) if version > Tracked::VERSION => {
            bail!("{} was written by a newer auto-handoff; update the plugin", path.display())
        }
        Some(1) => serde_json::from_slice::<Envelope<_>>(&bytes)
            .map(|envelope| (migrate(envelope.data, agent), Origin::Version1)),
        _ => current.map(|envelope| (envelope.data, Origin::Current)),
    };
    Ok(decoded.map_or_else(Content::Damaged, |(tracked, origin)| {
        Content::Sound(Box::new(tracked), origin)
    }))
}

/// Reading goes on where version 1 stopped.
fn migrate(old: Tracked<version_1::Record>, agent: &str) -> Tracked {
    Tracked { record: old.record.migrate(agent), cursors: old.cursors }
}
