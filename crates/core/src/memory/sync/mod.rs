//! Keeping the store in step through a git remote. Only the memories travel: no index, backup or
//! session summary.

mod repository;

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result};
use repository::{Repository, Versions};

use super::Memory;
use super::file::{self, Edit};
use super::store::{Store, id_of, root};
use crate::outbound::Allowed;
use crate::{Environment, store};

/// A push fails when another machine has pushed since our fetch.
const PUSH_ATTEMPTS: usize = 3;

#[derive(Default)]
pub struct Synced {
    pub sent: usize,
    pub received: usize,
    /// For each true conflict, the ids of this machine's version and of the other.
    pub conflicts: Vec<(String, String)>,
    /// Those that were active here, and were closed or forgotten elsewhere.
    pub closed: Vec<Memory>,
}

/// `remote` is needed the first time, and is remembered once it has answered.
pub fn run(env: &Environment, remote: Option<&str>) -> Result<Synced> {
    let root = root(env);
    let repository = Repository::open(&root, Allowed::load(env)?)?;
    let remote = remote
        .map(str::to_owned)
        .or_else(|| repository.remembered_remote())
        .context("no remote is set yet; give an empty, private git repository: handoff sync URL")?;
    // Git runs in the store, where a relative path would mean another folder.
    let remote =
        Path::new(&remote).canonicalize().map_or(remote, |path| path.display().to_string());
    let mut synced = Synced::default();
    let mut attempt = 1;
    loop {
        let has_fetched = repository.fetch(&remote)?;
        merge(env, &repository, has_fetched, &mut synced)?;
        match repository.push(&remote) {
            Ok(()) => return Ok(synced),
            Err(_) if attempt < PUSH_ATTEMPTS => attempt += 1,
            Err(error) => {
                let advice = "cannot push; the memories here are safe, so run it again";
                return Err(error.context(advice));
            }
        }
    }
}

/// Holds the store's lock, and so must not wait for the network.
fn merge(
    env: &Environment,
    repository: &Repository<'_>,
    has_fetched: bool,
    synced: &mut Synced,
) -> Result<()> {
    let mut store = Store::open_to_write(env)?;
    write_out_index(env, &mut store)?;
    let were_active: Vec<Memory> = active(&store).cloned().collect();
    store.commit()?;
    repository.commit()?;
    if has_fetched {
        let before = repository.head()?;
        for path in repository.start_merge()? {
            synced.conflicts.extend(settle(env, repository, &path)?);
        }
        repository.commit()?;
        synced.received += repository.count_changed_since(&before)?;
        synced.sent = repository.count_changed_since("FETCH_HEAD")?;
    } else {
        synced.sent = repository.count_all()?;
    }
    repository.clear_unsent(has_fetched)?;
    store.reload()?;
    let still_active: HashSet<&String> = active(&store).map(|memory| &memory.id).collect();
    let closed = were_active.into_iter().filter(|memory| !still_active.contains(&memory.id));
    synced.closed.extend(closed);
    store.clear_forgotten()
}

fn active<'a>(store: &'a Store<'_>) -> impl Iterator<Item = &'a Memory> {
    store.memories().iter().filter(|memory| memory.is_active())
}

/// A memory or a status that only the index knows must be in a file to travel.
fn write_out_index(env: &Environment, store: &mut Store<'_>) -> Result<()> {
    let may_differ = |memory: &&Memory| memory.file.is_none() || !memory.is_active();
    let memories: Vec<Memory> = store.memories().iter().filter(may_differ).cloned().collect();
    for memory in memories {
        let (path, text) = store.file_of(&memory)?;
        if file::read(&text, Memory::default()).status != memory.status {
            let mut edit = Edit::of(&text);
            edit.set_status(memory.kind, memory.status);
            store.put(&path, &edit.finish(env.now))?;
        } else if memory.file.is_none() {
            store.put(&path, &text)?;
        }
    }
    Ok(())
}

/// Ends the conflict in one file. If a version had to become a memory of its own, returns the id
/// of the file and the id of that copy.
fn settle(
    env: &Environment,
    repository: &Repository<'_>,
    path: &str,
) -> Result<Option<(String, String)>> {
    let file = repository.root.join(path);
    let versions = repository.versions(path);
    if let Some(text) = reconciled(&versions) {
        store::replace(&file, text.as_bytes())?;
        return Ok(None);
    }
    let (kept, moved) = match (versions.ours, versions.theirs) {
        (Some(ours), Some(theirs)) => (Some(ours), theirs),
        // One side forgot what the other changed. The change lives on under a new id.
        (ours, theirs) => (None, ours.or(theirs).unwrap_or_default()),
    };
    let id = id_of(path);
    let copy_id = uuid::Uuid::new_v4().to_string();
    let mut copy = Edit::of(&moved);
    copy.set_field("In conflict with", id);
    store::replace(&file.with_file_name(format!("{copy_id}.md")), copy.finish(env.now).as_bytes())?;
    match kept {
        Some(text) => store::replace(&file, text.as_bytes())?,
        None => store::remove(&file)?,
    }
    Ok(Some((id.to_owned(), copy_id)))
}

/// One text that says what both versions say, if there is one.
fn reconciled(versions: &Versions) -> Option<String> {
    let ours = versions.ours.as_ref()?;
    let theirs = versions.theirs.as_ref()?;
    if let Some(base) = &versions.base {
        return file::join(base, ours, theirs);
    }
    // Two clones of a project each made the record of one task's decision or blocker.
    let our_memory = file::read(ours, Memory::default());
    let their_memory = file::read(theirs, Memory::default());
    if our_memory.content != their_memory.content {
        return None;
    }
    let is_closed_only_here = their_memory.is_active() && !our_memory.is_active();
    Some(if is_closed_only_here { ours } else { theirs }.clone())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn of_a_record_that_two_clones_made_the_closed_one_is_kept() {
        let open = "# NOTE: a\n**Status**: Active\n";
        let closed = "# NOTE: a\n**Status**: Archived\n";
        for (ours, theirs, expected) in [
            (Some(open), Some(closed), Some(closed)),
            (Some(closed), Some(open), Some(closed)),
            (Some(open), Some("# NOTE: b\n"), None),
            (None, Some(open), None),
        ] {
            let versions = Versions {
                base: None,
                ours: ours.map(str::to_owned),
                theirs: theirs.map(str::to_owned),
            };
            assert_eq!(reconciled(&versions).as_deref(), expected);
        }
    }
}
