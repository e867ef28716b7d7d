//! Imports a past session, so that it can be searched.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use handoff_agents::Host;
use handoff_agents::catalog::{self, Agents, Listed};
use handoff_agents::claude::ClaudeCode;
use handoff_base::cache::{Memo, Stamp};
use handoff_base::config::{Config, pauses};
use handoff_base::git::GitState;
use handoff_base::project::Project;
use handoff_base::{Environment, git, parallel};
use handoff_session::event::EventSource;
use handoff_session::purged::Purged;
use handoff_session::record::Record;
use handoff_session::{LastImport, Session, forgotten, list};

use super::Report;
use crate::sessions::{SessionInfo, Update, history};
use crate::{cleanup, first_start};

/// This is longer than any transcript takes.
const READING_TIME: Duration = Duration::from_secs(3_600);

/// These stand between a checkout and its worktrees, in the layouts that agents and people use.
const WORKTREE_FOLDERS: [&str; 6] = [
    "/.claude/worktrees/",
    "/.worktrees/",
    "/worktrees/",
    "/.conductor/",
    ".worktrees/",
    "-worktrees/",
];

const REPORTS: Memo<Report> = Memo::new("audits");

/// This is the report of a transcript that has just been imported.
pub(super) struct NewReport<'a> {
    transcript: &'a Path,
    transcript_stamp: Stamp,
    key: (&'a str, Stamp),
    report: Report,
}

/// Imports transcripts, and keeps the report of each, so that one with nothing new need not be read again.
pub struct Importer<'a> {
    env: &'a Environment,
    config: Config,
    /// It covers all that a report depends on, other than its session.
    settings: Stamp,
    /// For each transcript, this has its session's id and the folder to file that under.
    targets: HashMap<PathBuf, (String, PathBuf)>,
    /// Git is asked once about each of those folders.
    git: HashMap<PathBuf, OnceLock<Option<GitState>>>,
    is_unasked: bool,
}

impl<'a> Importer<'a> {
    /// `form` tells the ways of wording a report apart.
    pub fn new(
        env: &'a Environment,
        here: &Path,
        transcripts: &[PathBuf],
        form: &str,
    ) -> Result<Self> {
        let config = Config::load(env)?;
        config.ensure_on_in(here)?;
        let zone = chrono::Local::now().offset().to_string();
        let settings =
            Stamp::of_file(&forgotten::everywhere_path(env)).with(config.to_json().to_string());
        let settings = settings.with(env!("CARGO_PKG_VERSION")).with(zone).with(form);
        let local = LazyCell::new(|| local_projects(env, here));
        let mut homes = HashMap::new();
        let mut targets = HashMap::new();
        for (id, transcript, project) in catalog::with_projects(env, transcripts.to_vec()) {
            let project = project.unwrap_or_default();
            let home = homes.entry(project).or_insert_with_key(|project| {
                let home =
                    if project.is_dir() { project.clone() } else { home_of(env, project, &local) };
                Some(home).filter(|home| config.is_on_in(project) && config.is_on_in(home))
            });
            targets.extend(home.clone().map(|home| (transcript, (id, home))));
        }
        let git = homes.into_values().flatten().map(|home| (home, OnceLock::new())).collect();
        Ok(Self { env, config, settings, targets, git, is_unasked: false })
    }

    /// Makes it give way to what the user turns off or purges while it runs.
    pub(crate) fn unasked(self) -> Self {
        Self { is_unasked: true, ..self }
    }

    /// Returns the report of each transcript that has not changed since it was imported.
    pub(super) fn unchanged(&self, transcripts: &[PathBuf]) -> Vec<Option<Report>> {
        let keys = parallel::map(transcripts, |transcript| {
            self.key(transcript, self.stamp_of(transcript))
        });
        REPORTS.get(self.env, &keys)
    }

    /// Take this before the transcript is read, so that what is added meanwhile counts as new.
    pub(super) fn stamp_of(&self, transcript: &Path) -> Stamp {
        // A session in a database has no file of its own, and its agent knows when it changed.
        let in_database =
            || handoff_agents::of_transcript(transcript).extent(transcript).ok()??.revision;
        let revision = if transcript.is_file() { None } else { in_database() };
        let stamp =
            self.settings.with_file(transcript).with(revision.unwrap_or_default().to_le_bytes());
        stamp.with(transcript.as_os_str().as_encoded_bytes())
    }

    /// Returns the session's id, or `None` where we are turned off.
    pub(super) fn import(
        &self,
        transcript: &Path,
        source: &dyn EventSource,
    ) -> Result<Option<&str>> {
        let Some((id, project)) = self.targets.get(transcript) else { return Ok(None) };
        let is_wanted =
            || anyhow::Ok(!self.is_unasked || first_start::is_wanted(self.env, id, project)?);
        if !is_wanted()? {
            return Ok(None);
        }
        let transcript = std::path::absolute(transcript).context("the current folder is gone")?;
        let before = SessionInfo::read(self.env, id);
        let mut session =
            Session::of_transcript(self.env, source.agent(), id, project, &transcript)?;
        let own_project = &session.state.project;
        let git = self.git.get(own_project).map(|git| git.get_or_init(|| git::state(own_project)));
        let how = Update::until(Instant::now() + READING_TIME)
            .with_spare()
            .with_git_and_layers(&self.config);
        let how = how.with_known(source, git);
        if session.state.is_imported {
            // It is taken first, so that what is added during the reading does not count as read.
            let listed = Listed::of_transcript(handoff_agents::of(&session), &transcript);
            let import = LastImport { stamp: history::stamp_of(&listed), at: self.env.now };
            let saved = how.run(&mut session)?;
            saved.written?;
            session.try_change(|state| state.last_import = Some(import.clone()))?;
            date_layers(&session, &saved.record)?;
            before.map_or(Ok(()), |before| keep_last_use(&session, &before))?;
        } else {
            // An import is no use of a session that the hooks have recorded.
            session.keeping_times(|session| how.run(session)?.written)?;
        }
        // A purge that began during the reading may have missed this session.
        if session.state.is_imported && !is_wanted()? {
            cleanup::remove_session(&session)?;
            return Ok(None);
        }
        Ok(Some(id))
    }

    /// A report is made from the whole transcript, so none is kept of a session that was purged in
    /// part, or while recording may have been off.
    pub(super) fn may_keep_report(&self, id: &str) -> bool {
        let Ok(Some(session)) = Session::find(self.env, id) else { return false };
        session.state.purged_bytes == 0 && pauses::of(self.env, &session.state.project).is_empty()
    }

    /// `transcript_stamp` is from `stamp_of`.
    pub(super) fn to_keep<'t>(
        &'t self,
        transcript: &'t Path,
        transcript_stamp: Stamp,
        report: Report,
    ) -> NewReport<'t> {
        NewReport {
            transcript,
            transcript_stamp,
            key: self.key(transcript, transcript_stamp),
            report,
        }
    }

    /// Leaves out a session that has changed since, which may be because it was purged.
    pub(super) fn keep(&self, reports: &[NewReport<'_>]) {
        if !reports.is_empty() {
            let unchanged = reports
                .iter()
                .filter(|new| self.key(new.transcript, new.transcript_stamp) == new.key);
            REPORTS.put(self.env, unchanged.map(|new| (new.key, &new.report)));
        }
    }

    fn key(&self, transcript: &Path, stamp: Stamp) -> (&str, Stamp) {
        let Some((id, project)) = self.targets.get(transcript) else { return ("", stamp) };
        let stored = SessionInfo::read(self.env, id).map(|info| info.cache_key(self.env).1);
        (id, stamp.and(stored.unwrap_or_default()).with(project.as_os_str().as_encoded_bytes()))
    }
}

/// An import that left the record as it was is no use of the session, though it wrote the state.
fn keep_last_use(session: &Session<'_>, before: &SessionInfo) -> Result<()> {
    let [state, record, _] = session.files_of_use();
    if record.metadata().and_then(|file| file.modified()).ok() == before.saved_at {
        session.set_file_time(&state, before.used_at)?;
    }
    Ok(())
}

/// An imported session's layers are as old as the session, and not as the import.
fn date_layers(session: &Session<'_>, record: &Record) -> Result<()> {
    let last = record.conversation.messages().next_back();
    let ended = last.and_then(|last| chrono::DateTime::from_timestamp(last.at, 0));
    if let Some(ended) = ended {
        for layer in session.state.layers.files() {
            session.set_file_time(&layer, ended.into())?;
        }
    }
    Ok(())
}

/// Returns how many of Claude Code's transcripts an import from `here` would add, leaving out those
/// that were purged. A search reads the other agents' by itself.
pub fn count_unimported(env: &Environment, here: &Path) -> usize {
    let Some(config) = Config::load(env).ok().filter(|config| config.is_on_in(here)) else {
        return 0;
    };
    let (known, purged) =
        (BTreeSet::from_iter(list::ids(env)), Purged::load(env).unwrap_or_default());
    let mut transcripts = ClaudeCode.transcripts(env, None);
    transcripts.retain(|file| {
        let id = ClaudeCode.session_of(file);
        !known.contains(&id) && !purged.has(&id)
    });
    // Finding a transcript's project means opening it.
    if config.disabled_projects.is_empty() {
        return transcripts.len();
    }
    let projects = catalog::with_projects(env, transcripts).into_iter().map(|(.., it)| it);
    projects.filter(|project| project.as_deref().is_none_or(|it| config.is_on_in(it))).count()
}

/// Returns the folders on this machine that sessions were held in.
fn local_projects(env: &Environment, here: &Path) -> Vec<PathBuf> {
    let mut others = list::projects(env);
    others.extend(
        catalog::list(env, Agents::All, None, false).into_iter().map(|listed| listed.project),
    );
    std::iter::once(here.to_owned()).chain(others).filter(|folder| folder.is_dir()).collect()
}

/// Returns the folder to file a session under whose own is a worktree that is gone, or is on another machine.
fn home_of(env: &Environment, folder: &Path, local: &[PathBuf]) -> PathBuf {
    let path = folder.to_string_lossy().replace('\\', "/");
    let mut ends = WORKTREE_FOLDERS.iter().filter_map(|inner| path.find(inner));
    let main = Path::new(ends.next().map_or(path.as_str(), |end| &path[..end]));
    if main.is_dir() {
        return main.to_owned();
    }
    // What was below a home that is a repository was a project of its own.
    let top = git::top_level(main).filter(|top| main.is_absolute() && *top != env.real_home());
    let name_of = |folder: &Path| Project::of_missing(folder).name;
    let projects = || local.iter().map(|folder| Project::at(folder));
    let named = |name: String| {
        let mut roots = projects().filter(|it| it.is(&name, None)).map(|it| it.root);
        let first = roots.next()?;
        roots
            .all(|other| Project::at(&other).address() == Project::at(&first).address())
            .then_some(first)
    };
    // `git worktree add ../kiln-export` is the usual way to name one.
    let is_main_of_sibling = |project: &Project| {
        project.root.parent() == main.parent()
            && name_of(main)
                .strip_prefix(&name_of(&project.root))
                .is_some_and(|it| it.starts_with(['-', '_', '.']))
    };
    (top.map(Path::to_owned))
        .or_else(|| named(name_of(main)))
        .or_else(|| projects().find(is_main_of_sibling).map(|project| project.root))
        .unwrap_or_else(|| main.to_owned())
}
