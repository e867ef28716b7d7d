//! Reads and writes files so that they survive crashes and parallel hooks.

mod decode;
pub mod json;
pub mod lines;
mod lock;
pub mod problems;
pub mod versioned;

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::tr_error;
pub use decode::{
    BOM, decode, decode_file, read_editable, read_text, read_text_lossy, without_bom,
};
pub use lock::Lock;

/// With this name, a leftover beside layers in a project is hidden from git as they are.
const TEMP_PREFIX: &str = "auto-handoff-tmp-";
const RENAME_TIMEOUT: Duration = Duration::from_millis(500);
const RENAME_PAUSE: Duration = Duration::from_millis(2);

/// Returns the file's content, or `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    unless_missing(fs::read(path))
        .with_context(|| tr_error!("cannot read {}", "无法读取 {}", path.display()))
}

/// Returns whether `path` is a temporary file, as a killed writer leaves behind.
pub fn is_leftover(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(TEMP_PREFIX.as_bytes()))
}

/// Removes the temporary files in `folder`. Nobody else may be writing there.
pub fn remove_leftovers(folder: &Path) -> Result<()> {
    let files = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    files.filter(|file| is_leftover(file)).try_for_each(|file| remove(&file))
}

pub fn remove(path: &Path) -> Result<()> {
    unless_missing(fs::remove_file(path))
        .map(drop)
        .with_context(|| tr_error!("cannot remove {}", "无法删除 {}", path.display()))
}

pub fn remove_dir(path: &Path) -> Result<()> {
    unless_missing(fs::remove_dir_all(path))
        .map(drop)
        .with_context(|| tr_error!("cannot remove {}", "无法删除 {}", path.display()))
}

pub fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error)
            if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) =>
        {
            Ok(None)
        }
        other => other.map(Some),
    }
}

/// Returns whether writing is forbidden in `folder`, or where it would be made. A full disk does
/// not count.
pub fn is_read_only(folder: &Path) -> bool {
    let nearest = folder.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(folder);
    tempfile::tempfile_in(nearest).is_err_and(|error| {
        matches!(error.kind(), io::ErrorKind::ReadOnlyFilesystem | io::ErrorKind::PermissionDenied)
    })
}

/// Returns the size of a file, or 0 if it is missing.
pub fn size(path: &Path) -> u64 {
    fs::metadata(path).map_or(0, |metadata| metadata.len())
}

pub fn modified(path: &Path) -> Option<crate::Timestamp> {
    fs::metadata(path).ok()?.modified().ok().map(timestamp)
}

pub fn created(path: &Path) -> Option<crate::Timestamp> {
    fs::metadata(path).ok()?.created().ok().map(timestamp)
}

pub fn timestamp(time: std::time::SystemTime) -> crate::Timestamp {
    chrono::DateTime::<chrono::Utc>::from(time).timestamp()
}

/// Replaces one of our own files, readable by the user alone. A symlink there is replaced, not followed.
///
/// A killed process leaves the old content or the new. Nothing is synced to disk, since these files
/// can be rebuilt from the transcript.
pub fn replace(path: &Path, content: &[u8]) -> Result<()> {
    let is_unchanged = fs::symlink_metadata(path)
        .is_ok_and(|file| file.is_file() && file.len() == content.len() as u64)
        && fs::read(path).is_ok_and(|old| old == content);
    if is_unchanged { Ok(()) } else { write_atomically(path, content, |_| Ok(())) }
}

/// Replaces and syncs a file whose content exists nowhere else, and so must outlast a power cut.
pub fn replace_and_sync(path: &Path, content: &[u8]) -> Result<()> {
    write_atomically(path, content, File::sync_all)
}

/// Replaces a file with content that is too large to be worth holding in memory.
pub fn replace_with(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
) -> Result<()> {
    write_atomically(path, b"", |file| {
        let mut writer = BufWriter::with_capacity(128 << 10, file);
        write(&mut writer).and_then(|()| writer.flush())
    })
}

/// Replaces a file that belongs to the user, keeping its symlink and mode, and syncs it to disk.
pub fn replace_users_file(path: &Path, content: &[u8]) -> Result<()> {
    let target =
        dunce::canonicalize(path).unwrap_or_else(|_| match (fs::read_link(path), path.parent()) {
            (Ok(dangling), Some(folder)) => folder.join(dangling),
            _ => path.to_owned(),
        });
    write_atomically(&target, content, |file| {
        if let Ok(old) = fs::metadata(&target) {
            file.set_permissions(old.permissions())?;
        }
        file.sync_all()
    })
}

fn write_atomically(
    path: &Path,
    content: &[u8],
    finish: impl FnOnce(&File) -> io::Result<()>,
) -> Result<()> {
    let write = || -> io::Result<()> {
        let mut sibling = tempfile::Builder::new()
            .prefix(TEMP_PREFIX)
            .tempfile_in(path.parent().unwrap_or(path))?;
        sibling.write_all(content)?;
        finish(sibling.as_file())?;
        let (_, sibling) = sibling.keep()?;
        rename_over(&sibling, path).inspect_err(|_| _ = fs::remove_file(&sibling))
    };
    write().with_context(|| tr_error!("cannot write {}", "无法写入 {}", path.display()))
}

/// Windows may refuse to replace a file while another hook or a virus scanner reads it.
fn rename_over(from: &Path, to: &Path) -> io::Result<()> {
    let deadline = Instant::now() + RENAME_TIMEOUT;
    loop {
        match fs::rename(from, to) {
            Err(_) if cfg!(windows) && Instant::now() < deadline => {
                std::thread::sleep(RENAME_PAUSE)
            }
            result => return result,
        }
    }
}

/// Writes a new file, adding a number to its name if that is taken, and syncs it to disk.
pub fn create_numbered(
    folder: &Path,
    stem: &str,
    extension: &str,
    content: &[u8],
) -> Result<PathBuf> {
    let create = || -> io::Result<PathBuf> {
        let mut file = tempfile::Builder::new().prefix(TEMP_PREFIX).tempfile_in(folder)?;
        file.write_all(content)?;
        file.as_file().sync_all()?;
        let mut path = folder.join(format!("{stem}.{extension}"));
        let mut number = 1;
        loop {
            match file.persist_noclobber(&path) {
                Ok(_) => return Ok(path),
                Err(taken) if taken.error.kind() == io::ErrorKind::AlreadyExists => {
                    file = taken.file
                }
                Err(other) => return Err(other.error),
            }
            number += 1;
            path = folder.join(format!("{stem}-{number}.{extension}"));
        }
    };
    create().with_context(|| tr_error!("cannot write in {}", "无法在 {} 中写入", folder.display()))
}

/// Creates a folder and its parents, closed to other users.
pub fn create_private_dir(path: &Path) -> Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder
        .recursive(true)
        .create(path)
        .with_context(|| tr_error!("cannot create {}", "无法创建 {}", path.display()))
}

/// Opens a file to be appended to and locked. Windows refuses to lock one that cannot be read.
pub fn append_options() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.read(true).append(true).create(true);
    #[cfg(unix)]
    {
        use std::os::unix::fs::OpenOptionsExt;
        options.mode(0o600).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
    }
    options
}
