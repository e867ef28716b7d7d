//! Names, claims and finds the files of a session's three layers.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use handoff_base::{LAYERS_FOLDER, git, store, text, tr_error};
use serde::{Deserialize, Serialize};

use crate::journal;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Layers {
    pub(crate) folder: PathBuf,
    /// This is as much of the session's id as tells it from the others in the folder.
    id: String,
}

impl Layers {
    pub fn named(folder: &Path, id: &str) -> Self {
        Self { folder: folder.to_owned(), id: id.to_owned() }
    }

    /// Takes the shortest file id that is free. A file that came with the repository is never taken for ours.
    pub(crate) fn claim_in_project(project: &Path, session: &str) -> Result<Self> {
        let folder = project.join(LAYERS_FOLDER);
        Self::named(&folder, "").ensure_folder()?;
        git::hide_layers(project)?;
        git::ensure_hidden(project)?;
        let ids = [8, 13, 18, 128].map(|length| text::head(session, length).to_owned());
        for id in ids.into_iter().chain((2..10).map(|number| format!("{session}_{number}"))) {
            let layers = Self::named(&folder, &id);
            let cannot_create =
                || tr_error!("cannot create {}", "无法创建 {}", layers.journal().display());
            if layers.claim(session).with_context(cannot_create)? {
                return Ok(layers);
            }
        }
        bail!(tr_error!(
            "every name for this session's record is taken in {}",
            "{} 中可供本会话的记录使用的文件名都已被占用",
            folder.display()
        ))
    }

    fn claim(&self, session: &str) -> std::io::Result<bool> {
        if self.belong_to(session) {
            return Ok(true);
        }
        if [self.digest(), self.full()].iter().any(|file| file.symlink_metadata().is_ok()) {
            return Ok(false);
        }
        match store::append_options().create_new(true).open(self.journal()) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
            created => created.map(|_| true),
        }
    }

    /// Brings the folder back after a `git clean`, but never a project that was deleted.
    pub fn ensure_folder(&self) -> Result<()> {
        if self.folder.is_dir() {
            return ensure_inside(&self.folder);
        }
        match fs::create_dir(&self.folder) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists && self.folder.is_dir() => {}
            made => made.with_context(|| {
                tr_error!("cannot create {}", "无法创建 {}", self.folder.display())
            })?,
        }
        self.hide_from_git()
    }

    pub fn hide_from_git(&self) -> Result<()> {
        self.project().map_or(Ok(()), git::hide_layers)
    }

    /// Takes out what hid them from git, if they were the last in their project.
    pub fn stop_hiding(&self) -> Result<()> {
        match self.project() {
            Some(project) if ensure_inside(&self.folder).is_ok() => git::stop_hiding(project),
            _ => Ok(()),
        }
    }

    /// Returns the project that they are in, unless they are kept outside of it.
    pub fn project(&self) -> Option<&Path> {
        if self.folder.ends_with(LAYERS_FOLDER) { self.folder.parent() } else { None }
    }

    /// Returns the same files in a project that has moved there.
    pub(crate) fn moved_to(&self, project: &Path) -> Self {
        Self::named(&project.join(LAYERS_FOLDER), &self.id)
    }

    pub(crate) fn moved_into(&self, folder: &Path) -> Self {
        Self::named(folder, &self.id)
    }

    /// Returns whether Layer 3 is there, was written by us, and is this session's.
    pub(crate) fn belong_to(&self, session: &str) -> bool {
        is_private(&self.journal()) && journal::owner(&self.journal()).as_deref() == Some(session)
    }

    /// Returns the path of Layer 1.
    pub fn digest(&self) -> PathBuf {
        self.folder.join(format!("auto-handoff-memory-{}.md", self.id))
    }

    /// Returns the path of Layer 2.
    pub fn full(&self) -> PathBuf {
        self.folder.join(format!("auto-handoff-memory-{}-full.md", self.id))
    }

    /// These numbered files hold what Layer 2 has no room for.
    pub fn overflow(&self, number: usize) -> PathBuf {
        self.folder.join(format!("auto-handoff-memory-{}-full-{number}.md", self.id))
    }

    /// Returns the path of Layer 3.
    pub fn journal(&self) -> PathBuf {
        self.folder.join(format!("auto-handoff-obs-{}.jsonl", self.id))
    }

    pub fn overflow_files(&self, first: usize) -> impl Iterator<Item = PathBuf> {
        (first..).map(|number| self.overflow(number)).take_while(|file| file.exists())
    }

    pub fn files(&self) -> Vec<PathBuf> {
        let fixed = [self.digest(), self.full(), self.journal()];
        fixed.into_iter().filter(|file| file.exists()).chain(self.overflow_files(1)).collect()
    }

    /// Returns `files`, less those that a checkout may have made a link.
    pub(crate) fn own_files(&self) -> Vec<PathBuf> {
        let mut files = self.files();
        files.retain(|file| !file.is_symlink() && ensure_inside(&self.folder).is_ok());
        files
    }
}

/// Returns the layers in a project, also those whose session is no longer known.
pub fn files_in(project: &Path) -> Result<Vec<PathBuf>> {
    let folder = project.join(LAYERS_FOLDER);
    if ensure_inside(&folder).is_err() {
        return Ok(Vec::new());
    }
    let entries = store::unless_missing(fs::read_dir(&folder))
        .with_context(|| tr_error!("cannot list {}", "无法列出 {}", folder.display()))?;
    let paths = entries.into_iter().flatten().flatten().map(|entry| entry.path());
    Ok(paths.filter(|path| is_layer_file(path) || store::is_leftover(path)).collect())
}

/// Returns the files that there were.
pub fn remove_all_in(project: &Path) -> Result<Vec<PathBuf>> {
    let files = files_in(project)?;
    files.iter().try_for_each(|file| store::remove(file))?;
    if !files.is_empty() {
        git::stop_hiding(project)?;
    }
    Ok(files)
}

/// Returns the layers in a project that have a Layer 3.
pub(crate) fn logged_in(project: &Path) -> Result<Vec<Layers>> {
    let of_log = |file: &PathBuf| {
        let name = file.file_name()?.to_str()?;
        let id = name.strip_prefix("auto-handoff-obs-")?.strip_suffix(".jsonl")?;
        Some(Layers::named(file.parent()?, id))
    };
    Ok(files_in(project)?.iter().filter_map(of_log).collect())
}

pub fn is_layer_file(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with("auto-handoff-memory-") || name.starts_with("auto-handoff-obs-")
}

/// A clone or a checkout may have made the folder a link.
pub fn ensure_inside(folder: &Path) -> Result<()> {
    let project = folder.parent().unwrap_or(folder);
    let is_inside = !folder.is_symlink()
        || dunce::canonicalize(folder)?.starts_with(dunce::canonicalize(project)?);
    ensure!(
        is_inside,
        tr_error!(
            "{} links out of the project, so no record is kept there",
            "{} 链接到了项目之外，因此不在那里保存记录",
            folder.display()
        )
    );
    Ok(())
}

/// Git gives the files that it checks out no such mode.
pub fn is_private(path: &Path) -> bool {
    #[cfg(unix)]
    return path
        .symlink_metadata()
        .is_ok_and(|file| std::os::unix::fs::MetadataExt::mode(&file) & 0o077 == 0);
    #[cfg(not(unix))]
    path.is_file()
}
