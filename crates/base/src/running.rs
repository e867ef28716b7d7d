//! `Running` is what the system shows of another process, on Linux, macOS and Windows.

use std::path::{Path, PathBuf};

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

pub struct Running {
    pub program: Option<PathBuf>,
    /// This is its command line. On Linux, sysinfo trims each word and leaves out the empty ones.
    pub words: Vec<String>,
    pub parent: Option<u32>,
}

impl Running {
    /// Returns `None` if there is no such process, or the system hides it.
    pub fn find(pid: u32) -> Option<Self> {
        let pid = Pid::from_u32(pid);
        let wanted = ProcessRefreshKind::nothing()
            .without_tasks()
            .with_exe(UpdateKind::Always)
            .with_cmd(UpdateKind::Always);
        let mut system = System::new();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, wanted);
        let process = system.process(pid)?;
        Some(Self {
            program: process.exe().map(Path::to_owned),
            words: process.cmd().iter().map(|word| word.to_string_lossy().into_owned()).collect(),
            parent: process.parent().map(Pid::as_u32),
        })
    }
}

/// Returns the id of the process that started this one.
pub fn parent_id() -> Option<u32> {
    #[cfg(unix)]
    return Some(std::os::unix::process::parent_id());
    #[cfg(not(unix))]
    Running::find(std::process::id())?.parent
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn this_process_is_found_with_its_program_words_and_parent() {
        let own = Running::find(std::process::id()).unwrap();
        assert_eq!(own.program, std::env::current_exe().ok());
        assert_eq!(own.words, Vec::from_iter(std::env::args()));
        assert_eq!(own.parent, parent_id());
    }
}
