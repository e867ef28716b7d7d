//! Brings the remote's changes into the store's files. `Sides::merge` picks an `Action` for each
//! file.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use handoff_base::{Environment, store};

use super::Synced;
use super::repository::{Repository, Tree};
use crate::file::Edit;
use crate::store::{FORGOTTEN, id_of, root};
use crate::{Kind, Memory, file};

/// These are the files as they were at the last sync, as they are here, and as the remote has them.
pub struct Sides<'a> {
    pub base: &'a Tree,
    pub ours: &'a Tree,
    pub theirs: &'a Tree,
}

#[derive(Debug, PartialEq)]
enum Action {
    TakeTheirs,
    Remove,
    ResolveConflict,
}

/// These are the texts of a file in conflict. One is `None` where the file does not exist.
struct Versions {
    base: Option<String>,
    ours: Option<String>,
    theirs: Option<String>,
}

impl Sides<'_> {
    /// Each file is replaced whole, so a sync that is killed here is simply run again.
    pub fn merge(
        &self,
        env: &Environment,
        repository: &Repository<'_>,
        synced: &mut Synced,
    ) -> Result<()> {
        let root = root(env);
        let paths = differences(self.ours, self.theirs).into_iter();
        let actions = Vec::from_iter(paths.filter_map(|path| Some((path, self.action(path)?))));
        let trees = [self.base, self.ours, self.theirs];
        let ids = actions.iter().flat_map(|(path, _)| trees.map(|tree| tree.get(*path)));
        let contents = repository.contents(&ids.flatten().collect::<Vec<_>>())?;
        for (path, action) in actions {
            let [base, ours, theirs] = trees.map(|tree| contents.get(tree.get(path)?));
            match action {
                Action::TakeTheirs => write(&root.join(path), theirs.map_or(&[], Vec::as_slice))?,
                Action::Remove => {
                    if !has_memory(self.theirs, path) {
                        write(&root.join(mark_of(path)), b"")?;
                    }
                    store::remove(&root.join(path))?;
                }
                Action::ResolveConflict => {
                    let [base, ours, theirs] = [base, ours, theirs]
                        .map(|bytes| Some(String::from_utf8_lossy(bytes?).into_owned()));
                    synced.conflicts.extend(resolve_conflict(
                        env,
                        path,
                        Versions { base, ours, theirs },
                    )?);
                }
            }
            if action == Action::TakeTheirs && base.is_some() && ours.is_none() {
                synced.restored += usize::from(is_memory(path));
            } else {
                synced.received += usize::from(is_memory(path));
            }
        }
        Ok(())
    }

    /// Decides about a file in which the two sides differ. `None` leaves ours as it is.
    fn action(&self, path: &str) -> Option<Action> {
        let [base, ours, theirs] = [self.base, self.ours, self.theirs].map(|tree| tree.get(path));
        if !is_memory(path) {
            return ours.is_none().then_some(Action::TakeTheirs);
        }
        let mark = mark_of(path);
        let has_just_forgotten =
            |tree: &Tree| tree.contains_key(&mark) && !self.base.contains_key(&mark);
        if base.is_none() && ours.is_none() && has_just_forgotten(self.ours) {
            None
        } else if base.is_none() && theirs.is_none() && has_just_forgotten(self.theirs) {
            Some(Action::Remove)
        } else if ours.is_none() && !self.ours.contains_key(&mark) && !has_memory(self.ours, path) {
            // Nobody has asked to delete a file that is merely missing.
            Some(Action::TakeTheirs)
        } else if theirs == base {
            None
        } else if ours != base {
            Some(Action::ResolveConflict)
        } else if theirs.is_some() {
            Some(Action::TakeTheirs)
        } else {
            Some(Action::Remove)
        }
    }
}

pub fn differences<'a>(one: &'a Tree, other: &'a Tree) -> Vec<&'a String> {
    let paths: BTreeSet<&String> = one.keys().chain(other.keys()).collect();
    paths.into_iter().filter(|path| one.get(*path) != other.get(*path)).collect()
}

pub fn is_memory(path: &str) -> bool {
    !path.starts_with(FORGOTTEN)
}

/// Returns whether `tree` has that memory in any folder, since a user may move its file to another
/// type's.
fn has_memory(tree: &Tree, path: &str) -> bool {
    let id = id_of(path);
    Kind::ALL.iter().any(|kind| tree.contains_key(&format!("{}/{id}.md", kind.folder())))
}

/// Returns the path of the empty file that marks a memory as forgotten.
fn mark_of(path: &str) -> String {
    format!("{FORGOTTEN}/{}", id_of(path))
}

fn write(file: &Path, content: &[u8]) -> Result<()> {
    store::create_private_dir(file.parent().unwrap_or(file))?;
    store::replace(file, content)
}

/// Ends the conflict in one file. If a version had to become a memory of its own, returns the id
/// of the file and the id of that copy.
fn resolve_conflict(
    env: &Environment,
    path: &str,
    versions: Versions,
) -> Result<Option<(String, String)>> {
    let file = root(env).join(path);
    if let Some(text) = reconciled(&versions) {
        write(&file, text.as_bytes())?;
        return Ok(None);
    }
    // If one side forgot what the other changed, the change lives on under a new id.
    let is_forgotten = versions.ours.is_none() || versions.theirs.is_none();
    let mut copy = Edit::of(&versions.theirs.or(versions.ours).unwrap_or_default());
    let id = id_of(path);
    let copy_id = uuid::Uuid::new_v4().to_string();
    copy.set_field("In conflict with", id);
    write(&file.with_file_name(format!("{copy_id}.md")), copy.finish(env.now).as_bytes())?;
    if is_forgotten {
        store::remove(&file)?;
    }
    Ok(Some((id.to_owned(), copy_id)))
}

/// Returns one text that says what both versions say, if there is one.
fn reconciled(versions: &Versions) -> Option<String> {
    let ours = versions.ours.as_ref()?;
    let theirs = versions.theirs.as_ref()?;
    if let Some(base) = &versions.base {
        return file::merge(base, ours, theirs);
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
