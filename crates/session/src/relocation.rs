//! Moves layers out of a project, and follows a project that was renamed.

use std::collections::HashSet;
use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use handoff_base::store::{Lock, problems};
use handoff_base::{Environment, store, text, tr_error};

use crate::list::changed;
use crate::{Ending, Layers, Session, journal, layers};

const LOCK_TIMEOUT: Duration = Duration::from_secs(1);

impl Session<'_> {
    /// Calls `move_layers_home` for a session that this process does not serve. One that is running
    /// may still have an earlier release's hooks, and moves them itself if it has ours.
    pub fn move_idle_layers_home(&mut self) -> Result<()> {
        if self.state.layers.project().is_none() || self.ending() == Ending::Running {
            return Ok(());
        }
        self.move_layers_home()
    }

    /// Its layers keep their names. A hook that is still running on the old state may then add a
    /// line at the old place, which `take_out_of` brings in.
    pub fn move_layers_home(&mut self) -> Result<()> {
        // The project may have been renamed, or be on a drive that is not there now.
        if !self.state.layers.project().is_some_and(Path::is_dir) {
            return Ok(());
        }
        let _lock = Lock::acquire(&self.folder.join("layers.lock"), LOCK_TIMEOUT)?;
        // Another hook may have moved them meanwhile.
        self.reload()?;
        let old = self.state.layers.clone();
        let Some(project) = old.project() else { return Ok(()) };
        let new = old.moved_into(&self.folder);
        self.keeping_times(|session| {
            for file in old.own_files() {
                link_or_copy(&file, &session.folder.join(file.file_name().unwrap_or_default()))?;
            }
            session.change(|state| state.layers = new.clone());
            let stored = Session::find(session.env, &session.id)?;
            anyhow::ensure!(
                stored.is_some_and(|stored| stored.state.layers == new),
                tr_error!(
                    "the record's files stay in {} for now",
                    "记录的文件暂时留在 {} 中",
                    project.display()
                )
            );
            session.save_spare_state()?;
            session.take_in(&old)
        })
    }

    /// Removes layers of this session that lie elsewhere, once its own Layer 3 has all their lines.
    fn take_in(&self, stray: &Layers) -> Result<()> {
        let own = self.state.layers.journal();
        let files = stray.own_files();
        if files.contains(&stray.journal()) && store::size(&stray.journal()) != store::size(&own) {
            let line =
                |entry: &journal::Entry| serde_json::to_vec(entry).ok().map(text::fingerprint);
            let known: HashSet<_> = journal::read_from(&own, &mut 0)?.iter().map(line).collect();
            let mut missing = journal::read_from(&stray.journal(), &mut 0)?;
            missing.retain(|entry| !known.contains(&line(entry)));
            self.log(&missing)?;
        }
        files.iter().rev().try_for_each(|file| store::remove(file))?;
        changed::mark(self.env, &self.id);
        stray.stop_hiding()
    }

    /// Notes what tells its project from another at the same path, and finds it again at another.
    pub fn note_identity(&mut self) {
        if self.state.folder_mark.is_none() {
            let mark = folder_mark(&self.state.project);
            self.change(|state| state.folder_mark.clone_from(&mark));
        }
        if self.state.repository.is_none() {
            let identity = handoff_base::project::Identity::note(&self.state.project);
            self.change(|state| state.repository.clone_from(&identity));
        }
    }

    /// Follows its project if that was renamed to `project`, whose `folder_mark` is `mark`.
    pub fn follow_rename(&mut self, project: &Path, mark: Option<&str>) {
        if self.state.project == project {
            return;
        }
        let is_same_folder = mark.is_some() && self.state.folder_mark.as_deref() == mark;
        let layers = match self.state.layers.project() {
            Some(_) => self.state.layers.moved_to(project),
            None => self.state.layers.clone(),
        };
        let has_layers_there = || layers.project().is_some() && layers.belong_to(&self.id);
        if (is_same_folder || has_layers_there()) && !self.state.project.exists() {
            let moved = self.keeping_times(|session| {
                session.change(|state| {
                    project.clone_into(&mut state.project);
                    state.layers = layers.clone();
                });
                changed::mark(session.env, &session.id);
                session.save_spare_state()
            });
            problems::or_log(self.env, moved);
        }
    }

    /// Runs `work` and then puts back the times of the session's files. Upkeep is no use of a
    /// session, and must not make it the latest or put off its expiry.
    pub fn keeping_times(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let time_of = |file: &Path| file.metadata().and_then(|it| it.modified()).ok();
        let before = self.files_of_use().map(|file| time_of(&file));
        let latest = before.into_iter().flatten().max();
        let outcome = work(self);
        for (file, before) in self.files_of_use().iter().zip(before) {
            let Some((time, now)) = before.or(latest).zip(time_of(file)) else { continue };
            if time != now {
                self.set_file_time(file, time)?;
            }
        }
        outcome
    }

    /// Sets when one of its files was last written, and tells the list, which goes by those times.
    pub fn set_file_time(&self, file: &Path, time: SystemTime) -> Result<()> {
        let set = File::options().write(true).open(file).and_then(|file| file.set_modified(time));
        set.with_context(|| {
            tr_error!("cannot set the time of {}", "无法设置 {} 的时间", file.display())
        })?;
        changed::mark(self.env, &self.id);
        Ok(())
    }
}

/// Moves home the layers in `project` that belong to a session that is known here. Any others are
/// another tool's or came with the repository, and stay.
pub fn take_out_of(env: &Environment, project: &Path) -> Result<()> {
    for stray in layers::logged_in(project)? {
        let Some(id) = journal::owner(&stray.journal()) else { continue };
        let Some(mut session) = Session::find(env, &id).ok().flatten() else { continue };
        session.follow_rename(project, None);
        let is_current = session.state.layers == stray;
        session.move_idle_layers_home()?;
        if !is_current && stray.belong_to(&id) && session.state.layers.project().is_none() {
            session.keeping_times(|session| session.take_in(&stray))?;
        }
    }
    Ok(())
}

/// The mark stays the same when the folder is renamed. A file number alone may be reused.
pub fn folder_mark(folder: &Path) -> Option<String> {
    let metadata = folder.metadata().ok()?;
    let created = metadata.created().ok()?.duration_since(UNIX_EPOCH).ok()?.as_nanos();
    #[cfg(unix)]
    return Some(format!("{created} {}", std::os::unix::fs::MetadataExt::ino(&metadata)));
    #[cfg(not(unix))]
    Some(created.to_string())
}

/// With a link, a line that a hook is appending at this moment arrives too.
fn link_or_copy(source: &Path, destination: &Path) -> Result<()> {
    store::remove(destination)?;
    if fs::hard_link(source, destination).is_ok() {
        return Ok(());
    }
    store::replace_with(destination, |copy| std::io::copy(&mut File::open(source)?, copy).map(drop))
}
