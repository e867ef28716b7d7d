//! Keeps the store in step through a git remote. Only the memories travel, and no index, backup or
//! session summary. `run` fetches into a `Repository`, merges, pushes, and reports that as
//! `Synced`.

mod merge;
mod repository;
mod state;

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use handoff_base::outbound::Allowed;
use handoff_base::store::Lock;
use handoff_base::{Environment, store, tr_error};

use self::merge::Sides;
use self::repository::{Repository, Tree};
use self::state::State;
use crate::file::Edit;
use crate::store::{LOCAL, Store, id_of, root};
use crate::{Memory, file};

/// A push fails when another machine has pushed since our fetch.
const PUSH_ATTEMPTS: usize = 3;
const LOCK_TIMEOUT: Duration = Duration::from_secs(5);
/// Git says this to a push in another object format than the remote's.
const OTHER_FORMAT: &str = "hash algorithm";

#[derive(Default)]
pub struct Synced {
    pub sent: usize,
    pub received: usize,
    /// This counts the files that were lost here, and came back from the remote.
    pub restored: usize,
    /// Each true conflict is listed with the ids of this machine's version and of the other.
    pub conflicts: Vec<(String, String)>,
    /// These were active here, and were closed or forgotten elsewhere.
    pub closed: Vec<Memory>,
}

/// `remote` is needed the first time, and is remembered once it has answered.
pub fn run(env: &Environment, remote: Option<&str>) -> Result<Synced> {
    let root = root(env);
    let _lock = lock(&root, LOCK_TIMEOUT).with_context(|| {
        tr_error!("another sync is running; let it finish", "另一次同步正在进行；请等它结束")
    })?;
    let mut state = State::take_over(env)?;
    let remote = remote.map(str::to_owned).or(state.remote.take()).with_context(|| {
        tr_error!(
            "no remote is set yet; give an empty, private git repository: handoff sync URL",
            "还没有设置远程仓库；请指定一个空的私有 git 仓库：handoff sync 地址"
        )
    })?;
    // Git runs in the store, where a relative path would mean another folder.
    let remote = dunce::canonicalize(&remote).map_or(remote, |path| path.display().to_string());
    state.remote = Some(remote.clone());
    let mut synced = Synced::default();
    let mut may_be_sha256 = false;
    let mut attempt = 1;
    loop {
        let repository = Repository::fetch(&root, &remote, may_be_sha256)?;
        state.save(&root)?;
        let Some(commit) = exchange(env, &repository, &mut state, &mut synced)? else {
            return Ok(synced);
        };
        let Err(error) = repository.push(&remote, &commit) else { return Ok(synced) };
        if attempt == PUSH_ATTEMPTS {
            return Err(error.context(tr_error!(
                "cannot push; the memories here are safe, so run it again",
                "无法推送；本机的记忆没有受影响，请重新运行"
            )));
        }
        may_be_sha256 |= error.to_string().contains(OTHER_FORMAT);
        attempt += 1;
    }
}

/// A repository that an earlier release or a killed sync left has every memory that it ever saw.
/// A sync that is running removes its own.
pub fn remove_repositories(env: &Environment) -> Result<()> {
    match lock(&root(env), Duration::ZERO) {
        Ok(_lock) => State::take_over(env).map(drop),
        Err(_) => Ok(()),
    }
}

fn lock(root: &Path, timeout: Duration) -> Result<Lock> {
    store::create_private_dir(&root.join(LOCAL))?;
    Lock::acquire(&root.join(LOCAL).join("sync.lock"), timeout)
}

/// Takes in the remote's changes, and returns the commit with ours, if there are any. It holds the
/// store's lock, and so must not wait for the network.
fn exchange(
    env: &Environment,
    repository: &Repository<'_>,
    state: &mut State,
    synced: &mut Synced,
) -> Result<Option<String>> {
    let latest = repository.history.first();
    let theirs = repository.tree_of(latest)?;
    let base = state.commits.iter().find(|commit| repository.history.contains(commit));
    let base = repository.tree_of(base)?;

    let mut store = Store::open_to_write(env)?;
    write_out_index(env, &mut store, &theirs)?;
    let were_active: Vec<Memory> = active(&store).cloned().collect();
    store.commit()?;
    let ours = repository.tree_of_store()?;
    refuse_secrets(env, &ours, [&base, &theirs])?;
    Sides { base: &base, ours: &ours, theirs: &theirs }.merge(env, repository, synced)?;
    state.commits = Vec::from_iter(latest.cloned());
    state.save(&store.root)?;
    store.reload()?;
    store.clear_forgotten()?;
    let still_active: HashSet<&String> = active(&store).map(|memory| &memory.id).collect();
    let closed = were_active.into_iter().filter(|memory| !still_active.contains(&memory.id));
    synced.closed.extend(closed);

    let merged = repository.tree_of_store()?;
    let changed = merge::differences(&merged, &theirs);
    synced.sent = changed.iter().filter(|path| merge::is_memory(path)).count();
    if changed.is_empty() {
        return Ok(None);
    }
    let commit = repository.commit(&changed, &merged)?;
    state.commits.insert(0, commit.clone());
    state.save(&store.root)?;
    Ok(Some(commit))
}

/// What the remote has or had is not sent again, and so is not looked at.
fn refuse_secrets(env: &Environment, ours: &Tree, sent: [&Tree; 2]) -> Result<()> {
    let allowed = Allowed::load(env)?;
    for (path, id) in ours {
        if sent.iter().any(|tree| tree.get(path) == Some(id)) {
            continue;
        }
        let path = root(env).join(path);
        let text = store::read_text(&path)?.unwrap_or_default();
        allowed.ensure_no_secret(&path.to_string_lossy(), &text)?;
    }
    Ok(())
}

fn active<'a>(store: &'a Store<'_>) -> impl Iterator<Item = &'a Memory> {
    store.memories().iter().filter(|memory| memory.is_active())
}

/// A memory or a status that only the index knows must be in a file to travel. If the remote has
/// the file, that is the fuller copy.
fn write_out_index(env: &Environment, store: &mut Store<'_>, theirs: &Tree) -> Result<()> {
    // A file that grew too large has no place in the store, and must not be written over.
    repository::files_to_send(&store.root)?;
    let on_remote: HashSet<&str> = theirs.keys().map(|path| id_of(path)).collect();
    let may_differ = |memory: &&Memory| match memory.file {
        Some(_) => !memory.is_active(),
        None => !on_remote.contains(memory.id.as_str()),
    };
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
