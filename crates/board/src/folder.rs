//! [`Folder`] reads and writes the files of `.working-memory/`. That folder may have come with a
//! clone, so no link in it is followed.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use handoff_base::{store, tr_error};

pub const NAME: &str = ".working-memory";
pub const SUBFOLDERS: [&str; 4] = ["ongoing", "archive", "analysis", "aha-moments"];
const MAX_DEPTH: usize = 4;
const MAX_FILES: usize = 10_000;

#[derive(Clone, Debug)]
pub struct Folder(PathBuf);

impl Folder {
    pub fn of(project: &Path) -> Self {
        Self(project.join(NAME))
    }

    pub fn exists(&self) -> bool {
        self.0.symlink_metadata().is_ok()
    }

    /// Returns whether every system reads `path` as a place inside the folder.
    pub fn is_inside(path: &str) -> bool {
        let is_plain = |part: &str| {
            !part.trim_end_matches(['.', ' ']).is_empty()
                && !part.eq_ignore_ascii_case(".git")
                && !part.contains(|mark: char| {
                    mark.is_control() || mark == '\\' || (cfg!(windows) && mark == ':')
                })
        };
        path.split('/').all(is_plain)
    }

    fn full_path(&self, path: &str) -> Result<PathBuf> {
        ensure!(
            Self::is_inside(path),
            tr_error!("{path:?} is not a place in {NAME}/", "{path:?} 不在 {NAME}/ 之内")
        );
        let full_path = self.0.join(path);
        for part in full_path.ancestors().take_while(|part| part.starts_with(&self.0)) {
            let shown = part.display();
            ensure!(
                !part.is_symlink(),
                tr_error!(
                    "{shown} is a symbolic link, which is not followed; put the real thing there",
                    "{shown} 是符号链接，不会跟随；请换成实际的文件或目录"
                )
            );
        }
        Ok(full_path)
    }

    pub fn has(&self, path: &str) -> bool {
        self.0.join(path).symlink_metadata().is_ok()
    }

    pub fn read(&self, path: &str) -> Result<Option<String>> {
        store::read_editable(&self.full_path(path)?)
    }

    pub fn write(&self, path: &str, text: &str) -> Result<()> {
        let full_path = self.full_path(path)?;
        if store::size(&full_path) == text.len() as u64
            && store::read(&full_path)?.is_some_and(|old| old == text.as_bytes())
        {
            return Ok(());
        }
        self.create_dir_for(&full_path)?;
        store::replace_users_file(&full_path, text.as_bytes())
    }

    pub fn create_dir(&self, path: &str) -> Result<()> {
        self.create_dir_for(&self.full_path(path)?.join("file"))
    }

    fn create_dir_for(&self, file: &Path) -> Result<()> {
        let folder = file.parent().unwrap_or(&self.0);
        fs::create_dir_all(folder)
            .with_context(|| tr_error!("cannot create {}", "无法创建 {}", folder.display()))
    }

    /// Keeps `text` beside `path`, without replacing an earlier backup, and returns the backup's
    /// path.
    pub fn back_up(&self, path: &str, text: &str) -> Result<String> {
        let is_usable = |name: &String| {
            !self.has(name) || self.read(name).is_ok_and(|old| old.as_deref() == Some(text))
        };
        let mut names = (1..).map(|number| {
            if number == 1 { format!("{path}.bak") } else { format!("{path}.{number}.bak") }
        });
        let name = names.find(is_usable).unwrap_or_default();
        self.write(&name, text).map(|()| format!("{NAME}/{name}"))
    }

    /// Returns `stem.extension`, with a number if that name is taken.
    pub fn unused(&self, stem: &str, extension: &str) -> String {
        let name = |number| match number {
            1 => format!("{stem}.{extension}"),
            _ => format!("{stem}-{number}.{extension}"),
        };
        (1..).map(name).find(|name| !self.has(name)).unwrap_or_default()
    }

    pub fn rename(&self, from: &str, to: &str) -> Result<()> {
        let from = self.full_path(from)?;
        let to = self.full_path(to)?;
        self.create_dir_for(&to)?;
        fs::rename(&from, &to).with_context(|| {
            tr_error!("cannot move {} to {}", "无法把 {} 移到 {}", from.display(), to.display())
        })
    }

    /// Returns the paths of the Markdown files below `path`, in order.
    pub fn markdown_below(&self, path: &str) -> Result<Vec<String>> {
        let mut files = self.files_below(path)?;
        files.retain(|file| file.to_lowercase().ends_with(".md"));
        files.sort();
        Ok(files)
    }

    fn files_below(&self, path: &str) -> Result<Vec<String>> {
        let mut files = Vec::new();
        let mut folders = vec![(path.to_owned(), 0)];
        while let Some((folder, depth)) = folders.pop() {
            let entries = store::unless_missing(fs::read_dir(self.full_path(&folder)?))
                .with_context(|| {
                    tr_error!("cannot list {NAME}/{folder}", "无法列出 {NAME}/{folder}")
                })?;
            for entry in entries.into_iter().flatten().flatten() {
                let name = entry.file_name().to_string_lossy().into_owned();
                let kind = entry.file_type()?;
                match format!("{folder}/{name}") {
                    _ if name.starts_with('.') => {}
                    path if kind.is_file() => files.push(path),
                    path if kind.is_dir() && depth < MAX_DEPTH => folders.push((path, depth + 1)),
                    _ => {}
                }
            }
            ensure!(
                files.len() <= MAX_FILES,
                tr_error!(
                    "{NAME}/{path} has over {MAX_FILES} files; move some elsewhere",
                    "{NAME}/{path} 中的文件超过 {MAX_FILES} 个；请移走一些"
                )
            );
        }
        Ok(files)
    }

    /// Removes what a killed writer left, which would show in `git status`.
    pub fn remove_leftovers(&self) -> Result<()> {
        let below = SUBFOLDERS.map(|path| self.files_below(path).unwrap_or_default());
        let files = below.iter().flatten().map(|path| self.0.join(path));
        for file in files.filter(|file| store::is_leftover(file)) {
            store::remove(&file)?;
        }
        store::remove_leftovers(&self.0)
    }
}
