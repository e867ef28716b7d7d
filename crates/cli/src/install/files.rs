//! This module puts our programs on disk: the plugin folder, the copies that outlive an update, and
//! the `handoff` link.

use std::collections::BTreeSet;
use std::env::consts::EXE_SUFFIX;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use handoff_base::{Environment, store, text, tr_error};
pub use handoff_hooks::programs::HOOK_PROGRAM;
use handoff_hooks::programs::STATUS_LINE_PROGRAM;

const OTHER_NAMES: [&str; 2] = [HOOK_PROGRAM, STATUS_LINE_PROGRAM];

/// `install.sh` puts the plugin here, so that the clone can be deleted.
pub fn plugin_dir(env: &Environment) -> PathBuf {
    env.data_dir().join("plugin")
}

/// An update removes the old version's folder, so the settings and the link point here instead.
pub fn programs_dir(env: &Environment) -> PathBuf {
    env.data_dir().join("bin")
}

/// Releases before 0.3.0 downloaded their programs to here, where they would only take up room.
fn fetched_dir(env: &Environment) -> PathBuf {
    env.data_dir().join("fetched")
}

pub fn program(env: &Environment, name: &str) -> PathBuf {
    program_in(&programs_dir(env), name)
}

fn program_in(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{name}{EXE_SUFFIX}"))
}

pub fn link(env: &Environment) -> PathBuf {
    program_in(&env.home.join(".local").join("bin"), "handoff")
}

fn own_program() -> Result<PathBuf> {
    std::env::current_exe()
        .and_then(dunce::canonicalize)
        .context(tr_error!("cannot find this program", "找不到本程序"))
}

pub fn runs_from(plugin: &Path) -> bool {
    let own = own_program().ok().zip(dunce::canonicalize(plugin).ok());
    own.is_some_and(|(program, plugin)| program.starts_with(plugin))
}

pub fn copy_plugin(env: &Environment) -> Result<()> {
    let own = own_program()?;
    let source = own.ancestors().nth(2).unwrap_or(&own);
    ensure!(
        source.join("hooks/hooks.json").is_file(),
        tr_error!(
            "this program is not in a plugin folder; run install.sh",
            "本程序不在插件目录中；请运行 install.sh"
        )
    );
    mirror(source, &plugin_dir(env))?;
    give_other_names(&plugin_dir(env).join("bin"))
}

pub fn copy_programs(env: &Environment) -> Result<()> {
    store::create_private_dir(&programs_dir(env))?;
    copy(&own_program()?, &program(env, "handoff"))?;
    give_other_names(&programs_dir(env))?;
    if copy_mark(env).exists() {
        copy(&program(env, "handoff"), &link(env))?;
    }
    store::remove_dir(&fetched_dir(env))
}

/// The three programs are one file, where the file system has hard links.
fn give_other_names(folder: &Path) -> Result<()> {
    let program = program_in(folder, "handoff");
    OTHER_NAMES.iter().try_for_each(|name| {
        replace(&program, &program_in(folder, name), |from, to| {
            fs::hard_link(from, to).or_else(|_| fs::copy(from, to).map(drop))
        })
    })
}

/// Returns false if another program has the name. Links need a privilege on Windows, which gets a
/// copy.
pub fn make_link(env: &Environment) -> Result<bool> {
    let link = link(env);
    let target = program(env, "handoff");
    if link.symlink_metadata().is_ok() && !is_linked(env) {
        return Ok(false);
    }
    let make = || -> Result<()> {
        fs::create_dir_all(env.home.join(".local/bin"))?;
        #[cfg(unix)]
        if !is_linked(env) {
            std::os::unix::fs::symlink(&target, &link)?;
        }
        #[cfg(windows)]
        store::replace(&copy_mark(env), b"").and_then(|()| copy(&target, &link))?;
        Ok(())
    };
    make()
        .map(|()| true)
        .with_context(|| tr_error!("cannot create {}", "无法创建 {}", link.display()))
}

pub fn is_linked(env: &Environment) -> bool {
    fs::read_link(link(env)).is_ok_and(|target| target == program(env, "handoff"))
        || copy_mark(env).exists()
}

/// A session's hooks, or their work in the background, may still be running any of these programs.
pub fn remove_all(env: &Environment) -> Result<()> {
    if is_linked(env) {
        move_if_running(&link(env));
        store::remove(&link(env))?;
    }
    for folder in [plugin_dir(env).join("bin"), programs_dir(env)] {
        for name in OTHER_NAMES.iter().chain(&["handoff"]) {
            move_if_running(&program_in(&folder, name));
        }
    }
    [plugin_dir(env), programs_dir(env), fetched_dir(env)]
        .iter()
        .try_for_each(|folder| store::remove_dir(folder))
}

/// This file says that the program at the link's place is our copy.
fn copy_mark(env: &Environment) -> PathBuf {
    programs_dir(env).join("copied")
}

/// Windows neither removes nor replaces a program that runs, but lets it be moved.
fn move_if_running(program: &Path) {
    if cfg!(windows) && fs::remove_file(program).is_err() {
        // Programs of one name may be moved from several folders.
        let place = text::fingerprint(program.as_os_str().as_encoded_bytes());
        let moved =
            std::env::temp_dir().join(format!("auto-handoff-{}-{place:x}.exe", std::process::id()));
        _ = fs::rename(program, moved);
    }
}

/// Copies a folder file by file, so that a session that is running never finds a hook missing.
fn mirror(source: &Path, destination: &Path) -> Result<()> {
    store::create_private_dir(destination)?;
    let wanted = names_in(source)?;
    for name in &wanted {
        let from = source.join(name);
        let to = destination.join(name);
        if from.is_dir() {
            mirror(&from, &to)?;
        } else {
            copy(&from, &to)?;
        }
    }
    for name in names_in(destination)?.iter().filter(|name| !wanted.contains(*name)) {
        let stale = destination.join(name);
        if stale.is_dir() { store::remove_dir(&stale) } else { store::remove(&stale) }?;
    }
    Ok(())
}

fn names_in(folder: &Path) -> Result<BTreeSet<OsString>> {
    let entries = fs::read_dir(folder)
        .with_context(|| tr_error!("cannot list {}", "无法列出 {}", folder.display()))?;
    Ok(entries.flatten().map(|entry| entry.file_name()).collect())
}

fn copy(source: &Path, destination: &Path) -> Result<()> {
    replace(source, destination, |from, to| fs::copy(from, to).map(drop))
}

/// A running program cannot be written to, but it can be replaced by a sibling that `make` writes.
fn replace(
    source: &Path,
    destination: &Path,
    make: fn(&Path, &Path) -> io::Result<()>,
) -> Result<()> {
    let sibling = destination.with_extension(format!("new-{}", std::process::id()));
    let replaced = make(source, &sibling).and_then(|()| {
        move_if_running(destination);
        fs::rename(&sibling, destination)
    });
    _ = fs::remove_file(&sibling);
    replaced.with_context(|| {
        tr_error!(
            "cannot copy {} to {}",
            "无法把 {} 复制到 {}",
            source.display(),
            destination.display()
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mirror_replaces_files_and_drops_what_is_stale() -> Result<()> {
        let source = tempfile::tempdir()?;
        let destination = tempfile::tempdir()?;
        fs::write(source.path().join("handoff-hook"), "new hook")?;
        for name in ["handoff-hook", "stale"] {
            fs::write(destination.path().join(name), "old hook")?;
        }

        mirror(source.path(), destination.path())?;
        // An installed plugin can be asked to install itself.
        mirror(destination.path(), destination.path())?;

        assert_eq!(fs::read_to_string(destination.path().join("handoff-hook"))?, "new hook");
        assert_eq!(names_in(destination.path())?, names_in(source.path())?);
        Ok(())
    }
}
