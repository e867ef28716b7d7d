//! Queues the commands that could not write to the home folder, for the session's next hook.
//!
//! An agent's sandbox leaves only the project and a temporary folder writable. They wait in the
//! latter, since what is in the project may be committed or published. Anything in the sandbox can
//! add one, so whoever carries them out must check that each is harmless.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};
use handoff_base::redact::redact;
use handoff_base::store::Lock;
use handoff_base::{Environment, LAYERS_FOLDER, store, tr_error};

use crate::{Session, layers};

const LOCK_TIMEOUT: Duration = Duration::from_secs(1);

fn folder(session: &Session<'_>) -> Option<PathBuf> {
    Some(session.state.scratch.as_ref()?.join(name(session)))
}

fn name(session: &Session<'_>) -> String {
    format!("auto-handoff-waiting-{}", session.id)
}

pub fn add(session: &Session<'_>, words: &[String]) -> Result<()> {
    let refusal = || {
        tr_error!("nothing was saved, because {}", "没有保存，因为{}", what_to_allow(session.env))
    };
    let folder = folder(session).with_context(refusal)?;
    let words: Vec<_> = words.iter().map(|word| session.without_private(redact(word))).collect();
    // A label and its value may be two words, which only together look like a secret.
    let joined = words.join(" ");
    ensure!(
        redact(&joined) == joined,
        tr_error!(
            "this seems to hold a secret; leave it out, or give the whole text in quotation marks",
            "其中似乎含有密钥；请去掉它，或把整段内容放在引号里"
        )
    );
    store::create_private_dir(&folder).with_context(refusal)?;
    ensure_own(&folder)?;
    let moment = SystemTime::now().duration_since(UNIX_EPOCH)?.as_nanos();
    store::create_numbered(&folder, &format!("{moment:024}"), "json", &serde_json::to_vec(&words)?)
        .map(drop)
}

/// Returns the advice for a write that cannot be handed over.
pub fn what_to_allow(env: &Environment) -> String {
    let folders = serde_json::json!(env.read_only_folders());
    let setting = env.sandbox_setting();
    tr_error!("this shell may not write to {folders}. Run the command in your own terminal. To allow it in the agent's sandbox, add those paths to {setting} in its settings", "当前 shell 不能写入 {folders}。请在你自己的终端运行这条命令。要在智能体的沙箱中允许写入，请把这些路径加到它的设置项 {setting} 中"
    ).into()
}

pub fn are_waiting(session: &Session<'_>) -> bool {
    folder(session).is_some_and(|folder| folder.is_dir())
}

/// Returns the commands that wait, the oldest first, and leaves them queued.
pub fn waiting(session: &Session<'_>) -> Vec<Vec<String>> {
    let own = folder(session).filter(|folder| ensure_own(folder).is_ok());
    let files = own.map(|folder| files_in(&folder)).unwrap_or_default();
    files.iter().filter_map(|file| read_command(file).ok()).collect()
}

fn read_command(file: &Path) -> Result<Vec<String>> {
    let text = store::read_editable(file)?.unwrap_or_default();
    serde_json::from_str(&text).context("a waiting command is damaged")
}

/// Gives `carry_out` each command, the oldest first. One stays until that has returned.
pub fn take_each(
    session: &Session<'_>,
    mut carry_out: impl FnMut(Result<Vec<String>>) -> Result<()>,
) -> Result<()> {
    let _lock = Lock::acquire(&session.folder.join("waiting.lock"), LOCK_TIMEOUT)?;
    let Some(folder) = folder(session).filter(|folder| folder.exists()) else { return Ok(()) };
    ensure_own(&folder)?;
    for file in files_in(&folder) {
        carry_out(read_command(&file))?;
        store::remove(&file)?;
    }
    // It stays if another command has just been added.
    _ = fs::remove_dir(&folder);
    Ok(())
}

/// Up to 0.2.0 they waited in the project, so a session that ran during the upgrade may have some there.
pub fn take_out_of_project(session: &Session<'_>) -> Result<()> {
    let Some((old, new)) = folder_in_project(session).zip(folder(session)) else { return Ok(()) };
    store::create_private_dir(&new)?;
    ensure_own(&new)?;
    for file in files_in(&old) {
        let words = store::read(&file)?.unwrap_or_default();
        store::replace(&new.join(file.file_name().unwrap_or_default()), &words)?;
    }
    store::remove_dir(&old)
}

fn folder_in_project(session: &Session<'_>) -> Option<PathBuf> {
    let parent = session.state.project.join(LAYERS_FOLDER);
    let folder = parent.join(name(session));
    (ensure_own(&folder).is_ok() && layers::ensure_inside(&parent).is_ok()).then_some(folder)
}

/// The oldest comes first.
fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let plain = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()));
    let mut files: Vec<PathBuf> = plain.map(|entry| entry.path()).collect();
    files.retain(|file| !store::is_leftover(file));
    files.sort();
    files
}

pub fn discard(session: &Session<'_>) -> Result<()> {
    let folders = [folder(session), folder_in_project(session)];
    folders.iter().flatten().try_for_each(|folder| store::remove_dir(folder))
}

/// Other users of the machine can write to the temporary folder too.
fn ensure_own(folder: &Path) -> Result<()> {
    let metadata = folder.symlink_metadata()?;
    #[cfg(unix)]
    ensure!(
        std::os::unix::fs::MetadataExt::uid(&metadata) == rustix::process::getuid().as_raw(),
        tr_error!(
            "{} is another user's; remove it",
            "{} 属于另一个用户；请删除它",
            folder.display()
        )
    );
    ensure!(
        metadata.is_dir(),
        tr_error!(
            "{} is not a plain folder; remove it",
            "{} 不是普通目录；请删除它",
            folder.display()
        )
    );
    Ok(())
}
