//! A [`Project`] says which project a folder is, by a name that is the same in every worktree and
//! clone.

mod identity;
pub mod missing;
pub mod spelling;

use std::path::{Path, PathBuf};

use anyhow::Result;

pub use self::identity::{Identity, Repository};
use crate::git::remote::{self, RemoteUrl};
use crate::{git, store};

/// This file in git's own folder has a line for each name and address under which a memory was
/// saved.
const NAMES_FILE: &str = "auto-handoff-names";

#[derive(Clone, Debug, Default)]
pub struct Project {
    /// The name is that of the repository at its origin, or else that of the main checkout's
    /// folder, in lower case.
    pub name: String,
    /// This is `owner/name`, which tells two projects of one name apart.
    pub repository: Option<String>,
    /// This host serves its origin.
    pub host: Option<String>,
    /// The root is the main checkout, which worktrees share.
    pub root: PathBuf,
    /// This is the text of `NAMES_FILE`.
    former_names: String,
    present: Repository,
}

impl Project {
    pub fn at(folder: &Path) -> Self {
        let folder = &spelling::real(folder);
        let shared = git::common_dir(folder).and_then(|shared| dunce::canonicalize(shared).ok());
        let main = shared.as_ref().filter(|shared| shared.ends_with(".git"));
        let main = main.and_then(|shared| shared.parent());
        let root = main.or(git::top_level(folder)).unwrap_or(folder).to_owned();
        let read_names = |shared: &Path| store::read_text_lossy(&shared.join(NAMES_FILE)).ok()?;
        let origin = shared.as_deref().and_then(remote::origin);
        let url = origin.as_deref().and_then(RemoteUrl::parse);
        let mut former = shared.as_deref().and_then(read_names).unwrap_or_default();
        let first_name = former.split_once('\t').map(|(name, _)| name.to_owned());
        // A clone of a folder goes by that folder's names too.
        if let (Some(folder), None) = (&origin, &url) {
            former.extend(git::common_dir(Path::new(folder)).as_deref().and_then(read_names));
        }
        let remote_name = origin.as_deref().and_then(|url| url.rsplit(['/', '\\', ':']).next());
        let name = remote_name.map(str::to_lowercase).or(first_name);
        Self {
            name: name.unwrap_or_else(|| folder_name(&root)),
            host: url.as_ref().map(|url| url.host.to_lowercase()),
            repository: url.map(|url| url.repository),
            present: Repository::at(folder),
            root,
            former_names: former,
        }
    }

    /// Names the project of a folder that is not on this machine, in any system's spelling.
    pub fn of_missing(folder: &Path) -> Self {
        let path = folder.to_string_lossy();
        Self::named(path.rsplit(['/', '\\']).find(|name| !name.is_empty()).unwrap_or_default())
    }

    /// Returns the project of a session whose repository has since made way for another in
    /// `folder`.
    pub fn of_former(folder: &Path, identity: &Identity) -> Self {
        let address = format!("{}#{}", folder.display(), identity.commit);
        let origin = identity.origin.clone().filter(|origin| !is_folder_address(origin));
        let name = identity.origin.as_deref().map_or(folder, Path::new);
        Self { repository: origin.or(Some(address)), ..Self::of_missing(name) }
    }

    /// Returns a project that the user names, wherever it is.
    pub fn named(name: &str) -> Self {
        Self { name: name.trim().to_lowercase(), ..Self::default() }
    }

    /// Returns whether a stored name and address mean this project. The folder's name counts too,
    /// since a project may get its origin later.
    pub fn is(&self, name: &str, repository: Option<&str>) -> bool {
        let has_name = spelling::is_same_name(&self.name, name);
        let is_folder = || {
            self.root.file_name().is_some_and(|folder| {
                folder.eq_ignore_ascii_case(name)
                    || spelling::is_same_name(&folder_name(&self.root), name)
            })
        };
        let is_only_named = self.root.as_os_str().is_empty();
        match repository {
            None => has_name || is_folder(),
            Some(_) if is_only_named => has_name,
            Some(address) if self.went_by(name, address) => true,
            Some(address) if is_folder_address(address) => {
                let (folder, commit) = split_folder_address(address);
                // A search asks this of every memory, so most folders are ruled out by their names.
                let may_be_here = has_name || is_folder() || folder.is_symlink();
                if self.root == folder || (may_be_here && spelling::is_same(&self.root, folder)) {
                    let is_same_origin = || has_name && is_clone_of_folder(folder);
                    return commit
                        .is_none_or(|commit| self.present.has(commit) || is_same_origin());
                }
                has_name && self.may_be_in(folder)
            }
            Some(theirs) => match &self.repository {
                Some(ours) => ours == theirs && (has_name || is_folder()),
                None => has_name && is_clone_of_folder(&self.root),
            },
        }
    }

    /// Returns what a memory keeps to tell this project from another of its name: `owner/name`, or
    /// else the folder, with the commit that tells it from a later repository there.
    pub fn address(&self) -> Option<String> {
        self.address_with(self.present.noted_commit.as_deref())
    }

    /// Returns the address for something that is about to be stored, and notes a commit if none is.
    pub fn address_to_store(&self) -> Option<String> {
        let identity = if self.root.is_absolute() { Identity::note(&self.root) } else { None };
        self.address_with(identity.as_ref().map(|identity| identity.commit.as_str()))
    }

    fn address_with(&self, commit: Option<&str>) -> Option<String> {
        if self.repository.is_some() || !self.root.is_absolute() {
            return self.repository.clone();
        }
        let folder = self.root.to_str()?;
        Some(commit.map_or_else(|| folder.to_owned(), |commit| format!("{folder}#{commit}")))
    }

    /// Notes what a repository goes by now, so that its memories outlast a rename or a new origin.
    pub fn keep_name(&self) -> Result<()> {
        if !self.root.is_absolute() {
            return Ok(());
        }
        let Some(shared) = git::common_dir(&self.root) else { return Ok(()) };
        let path = shared.join(NAMES_FILE);
        let line = format!("{}\t{}", self.name, self.address_to_store().unwrap_or_default());
        let known = store::read_text_lossy(&path)?.unwrap_or_default();
        if known.lines().any(|known| known == line) {
            return Ok(());
        }
        store::replace(&path, format!("{known}{line}\n").as_bytes())
    }

    fn went_by(&self, name: &str, address: &str) -> bool {
        self.former_names.lines().any(|line| line.split_once('\t') == Some((name, address)))
    }

    /// A folder that is not there was renamed, or is on another machine, so only the name can tell.
    fn may_be_in(&self, folder: &Path) -> bool {
        let folder = &spelling::real(folder);
        let is_same_origin =
            || self.repository.is_some() && Self::at(folder).repository == self.repository;
        let main = |path: &Path| git::main_checkout(path).unwrap_or(path.to_owned());
        !folder.is_dir()
            || main(folder) == main(&self.root)
            || is_clone_of_folder(&self.root)
            || is_clone_of_folder(folder)
            || is_same_origin()
    }
}

/// Returns whether a memory's repository is a path, in any system's spelling, and not `owner/name`.
pub fn is_folder_address(address: &str) -> bool {
    address.starts_with('/') || address.contains('\\')
}

fn split_folder_address(address: &str) -> (&Path, Option<&str>) {
    match address.rsplit_once('#') {
        Some((folder, commit)) if identity::is_commit(commit) => (Path::new(folder), Some(commit)),
        _ => (Path::new(address), None),
    }
}

fn is_clone_of_folder(root: &Path) -> bool {
    let origin = git::common_dir(root).as_deref().and_then(remote::origin);
    origin.is_some_and(|origin| RemoteUrl::parse(&origin).is_none())
}

fn folder_name(folder: &Path) -> String {
    folder.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}
