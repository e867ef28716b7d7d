//! These locks are advisory. The system releases one when its holder dies, so none goes stale.

use std::fs::File;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::tr_error;

/// The lock is held until this is dropped.
pub struct Lock {
    _file: File,
}

impl Lock {
    pub fn acquire(path: &Path, timeout: Duration) -> Result<Self> {
        Self::on_file(super::append_options().open(path), path, timeout)
    }

    /// Takes the lock in a process that may not write there, since reading its file is enough. If
    /// there is no such file yet, these processes take turns by locking `instead`.
    pub fn acquire_read_only(path: &Path, instead: &Path, timeout: Duration) -> Result<Self> {
        Self::on_file(File::open(path).or_else(|_| File::open(instead)), path, timeout)
    }

    fn on_file(file: std::io::Result<File>, path: &Path, timeout: Duration) -> Result<Self> {
        let file =
            file.with_context(|| tr_error!("cannot open {}", "无法打开 {}", path.display()))?;
        ensure!(
            wait_for(&file, timeout),
            tr_error!("another process holds {}", "另一个进程正占用 {}", path.display())
        );
        Ok(Self { _file: file })
    }

    /// Returns false if the file system refuses every lock. The file at `path` is made to try one on.
    pub fn is_supported(path: &Path) -> bool {
        let file = File::open(path).or_else(|_| super::append_options().open(path));
        file.map_or(true, |file| fs2::FileExt::try_lock_shared(&file).is_ok())
    }
}

/// Returns whether the lock was granted in time. It lasts until `file` is closed.
pub(super) fn wait_for(file: &File, timeout: Duration) -> bool {
    let deadline = Instant::now() + timeout;
    loop {
        match fs2::FileExt::try_lock_exclusive(file) {
            Err(error) if error.raw_os_error() == fs2::lock_contended_error().raw_os_error() => {}
            // Some network file systems have no locks at all; waiting would not bring them.
            _ => return true,
        }
        if Instant::now() >= deadline {
            return false;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}
