//! An [`Identity`] tells a [`Repository`] from another that was at its path before.
//!
//! A repository notes one of its commits in git's own folder. Another repository lacks that commit,
//! while a new clone has the commit or the origin.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

use crate::git::remote::{self, RemoteUrl};
use crate::{Timestamp, git, store};

const FILE: &str = "auto-handoff-id";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    pub(super) commit: String,
    /// The origin is `owner/name`, or the folder that the repository was cloned from.
    pub(super) origin: Option<String>,
}

/// Stands for the repository that is in a folder now.
#[derive(Clone, Debug, Default)]
pub struct Repository {
    folder: PathBuf,
    pub(super) noted_commit: Option<String>,
    origin: Option<String>,
    /// This caches whether git has other commits, since the same one is asked about many times.
    checked: Arc<Mutex<BTreeMap<String, bool>>>,
}

impl Identity {
    /// Makes an identity from the commit and the origin's URL that an agent has stored.
    pub fn stated(commit: &str, url: Option<&str>) -> Self {
        let url = url.map(|url| url.trim_end_matches('/').trim_end_matches(".git"));
        let origin = url.map(|url| RemoteUrl::parse(url).map_or(url.into(), |it| it.repository));
        Self { commit: commit.to_owned(), origin }
    }

    /// Returns the identity of the repository in `folder`, and notes a commit for it if none is
    /// noted. One with no commit has no identity yet.
    pub fn note(folder: &Path) -> Option<Self> {
        let file = git::common_dir(folder)?.join(FILE);
        let Repository { noted_commit, origin, .. } = Repository::at(folder);
        let commit = noted_commit.or_else(|| {
            let head = git::output(folder, &["rev-parse", "--verify", "--quiet", "HEAD"])?;
            // If this fails, a later commit is noted, and git is asked about this one.
            _ = store::replace(&file, head.as_bytes());
            Some(head.trim().to_owned())
        })?;
        Some(Self { commit, origin })
    }
}

impl Repository {
    pub fn at(folder: &Path) -> Self {
        let shared = git::common_dir(folder);
        let origin = shared.as_deref().and_then(remote::origin);
        let noted = shared.and_then(|shared| store::read_text_lossy(&shared.join(FILE)).ok()?);
        Self {
            folder: folder.to_owned(),
            noted_commit: noted.map(|text| text.trim().to_owned()).filter(|text| is_commit(text)),
            origin: origin
                .map(|origin| RemoteUrl::parse(&origin).map_or(origin, |url| url.repository)),
            checked: Arc::default(),
        }
    }

    pub fn is(&self, identity: &Identity) -> bool {
        (self.origin.is_some() && self.origin == identity.origin) || self.has(&identity.commit)
    }

    /// Returns when the repository was made or cloned in this place, if the file system says.
    pub fn created(&self) -> Option<Timestamp> {
        store::created(&git::common_dir(&self.folder)?)
    }

    pub(super) fn has(&self, commit: &str) -> bool {
        if self.noted_commit.as_deref() == Some(commit) {
            return true;
        }
        let ask_git = || {
            is_commit(commit)
                && git::top_level(&self.folder).is_some()
                && git::output(&self.folder, &["cat-file", "-e", commit]).is_some()
        };
        let Ok(mut checked) = self.checked.lock() else { return ask_git() };
        *checked.entry(commit.to_owned()).or_insert_with(ask_git)
    }
}

pub(super) fn is_commit(text: &str) -> bool {
    text.len() >= 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
