//! What is under test, each made once under `target/`: the staged plugin, and the agents from npm.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use crate::{Ran, World};

pub const PINNED_HOST: &str = "2.1.358";

pub const OLDEST_HOST: &str = "2.1.139";

/// This is the first release that loads a mod.
pub const FIRST_HOST_WITH_MODS: &str = "2.1.287";

static STAGED: OnceLock<PathBuf> = OnceLock::new();

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

/// The plugin under test: an incremental build, unless `use_release_build` was called first.
pub fn staged() -> &'static Path {
    // The space and the Chinese in its name are part of every test.
    STAGED.get_or_init(|| stage("plugin 插件", "dev"))
}

/// The plugin as users get it, which takes minutes to build.
pub fn release_build() -> PathBuf {
    stage("release", "release")
}

/// Makes `staged` give the release build, for a benchmark.
pub fn use_release_build() {
    STAGED.set(release_build()).expect("a plugin is staged already");
}

fn stage(name: &str, profile: &str) -> PathBuf {
    let folder = work_dir().join(name);
    if !crate::host::is_isolated() {
        let (_lock, world) = (lock("stage"), World::new());
        let mut install = world.command(repository().join("install.sh"));
        with_rust(&mut install).env("AUTO_HANDOFF_PROFILE", profile);
        Ran::of(install.arg("--stage").arg(&folder)).ok();
    }
    folder
}

pub fn claude(version: &str) -> PathBuf {
    from_npm("claude", "@anthropic-ai/claude-code", version)
}

/// An agent's program. The first call needs the network, so make it before `isolated` too.
pub fn from_npm(program: &str, package: &str, version: &str) -> PathBuf {
    let folder = work_dir().join(format!("{program}-{version}"));
    let (done, _lock) = (folder.join("installed"), lock(version));
    if !done.exists() {
        let mut npm = Command::new("npm");
        npm.args(["install", "--silent", "--prefix"])
            .arg(&folder)
            .arg(format!("{package}@{version}"));
        Ran::of(&mut npm).ok();
        fs::write(done, "").unwrap();
    }
    folder.join("node_modules/.bin").join(program)
}

/// Lends a command the Rust toolchain, without the rest of the user's PATH, which may hold their own `claude`.
pub fn with_rust(command: &mut Command) -> &mut Command {
    let toolchain = Path::new(env!("CARGO")).parent().unwrap();
    let path = command
        .get_envs()
        .find(|(name, _)| *name == "PATH")
        .and_then(|(_, path)| path)
        .unwrap()
        .to_owned();
    let path =
        std::env::join_paths(std::env::split_paths(&path).chain([toolchain.to_owned()])).unwrap();
    let home = std::env::var_os("CARGO_HOME")
        .map_or_else(|| std::env::home_dir().unwrap().join(".cargo"), PathBuf::from);
    command
        .env("PATH", path)
        .env("CARGO_HOME", home)
        .env("CARGO_NET_OFFLINE", "true")
        .env("AUTO_HANDOFF_PROFILE", "dev")
        .env("CARGO_TARGET_DIR", target_dir())
}

/// The system's programs, less any agent and Rust of its own: each test says which of those it has.
pub fn system_programs() -> &'static Path {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    FOLDER.get_or_init(|| {
        let (folder, _lock) = (work_dir().join("system"), lock("system"));
        fs::create_dir_all(&folder).unwrap();
        let programs = ["/usr/bin", "/bin", "/usr/sbin", "/sbin"]
            .iter()
            .flat_map(fs::read_dir)
            .flatten()
            .flatten();
        for program in programs.filter(|program| {
            let own = ["claude", "codex", "gemini", "opencode", "cargo", "rustc"];
            !own.map(Into::into).contains(&program.file_name())
        }) {
            #[cfg(unix)]
            std::os::unix::fs::symlink(program.path(), folder.join(program.file_name())).ok();
        }
        folder
    })
}

fn target_dir() -> PathBuf {
    repository().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

pub fn work_dir() -> PathBuf {
    let folder = target_dir().join("end-to-end");
    fs::create_dir_all(&folder).unwrap();
    folder
}

pub(crate) fn lock(name: &str) -> File {
    let file = File::create(work_dir().join(format!("{name}.lock"))).unwrap();
    file.lock().unwrap();
    file
}
