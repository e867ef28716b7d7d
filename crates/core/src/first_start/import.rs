//! Imports past sessions unasked. So it leaves out all that the user has turned off, purged or let
//! expire, even if they do that while it runs.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use handoff_agents::catalog;
use handoff_base::config::{Config, opt_out, pauses};
use handoff_base::store::{Lock, problems};
use handoff_base::text::Language;
use handoff_base::{Environment, process, tr_error};
use handoff_session::list;
use handoff_session::purged::Purged;

use super::{Import, NO_IMPORT_VARIABLE, Progress, wording};
use crate::audit::{Batch, Importer, Totals};
use crate::cleanup::Retention;

/// The import looks whether it should stop after each transcript, and the largest take seconds.
const STOP_TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Default)]
pub(super) struct Imported {
    pub sessions: usize,
    pub compactions: usize,
    pub totals: Totals,
}

/// `current` is the session that has just begun, which its hooks record. `runs_in` says whether the
/// agent would run our hooks in a project.
pub fn run(
    env: &Environment,
    here: &Path,
    current: &str,
    runs_in: &dyn Fn(&Path) -> bool,
) -> Result<()> {
    if env.flag(NO_IMPORT_VARIABLE) || Progress::load(env)?.import != Import::Begun {
        return Ok(());
    }
    // Whoever holds the lock is doing the same work.
    let Ok(_lock) = lock(env, Duration::ZERO) else { return Ok(()) };
    process::lower_priority();
    let mut allowed = HashMap::new();
    let mut transcripts = Vec::new();
    for (_, transcript, project) in catalog::with_projects(env, unknown_transcripts(env, current)?)
    {
        let project = project.unwrap_or_default();
        let is_here = project.starts_with(here);
        if *allowed
            .entry(project)
            .or_insert_with_key(|project| runs_in(project) && !opt_out::was_ever_off(project))
        {
            transcripts.push((is_here, transcript));
        }
    }
    // The first search is most likely to be about this project.
    transcripts.sort_by_key(|(is_here, _)| !is_here);
    let transcripts = Vec::from_iter(transcripts.into_iter().map(|(_, transcript)| transcript));

    let language = Config::load(env)?.language(env);
    let imported = import_all(env, here, &transcripts, language);
    Progress::change(env, |progress| {
        if progress.import != Import::Begun {
            return Ok(());
        }
        let imported = imported?;
        progress.import = Import::Ended;
        progress.notices.extend(wording::ended(&imported, language));
        Ok(())
    })?
}

fn import_all(
    env: &Environment,
    here: &Path,
    transcripts: &[PathBuf],
    language: Language,
) -> Result<Imported> {
    let importer = Importer::new(env, here, transcripts, "")?.unasked();
    let batch = Batch {
        env,
        language,
        transcripts,
        importer: Some(&importer),
        word: &|_| Ok(Vec::new()),
        progress: &|_, _| {},
    };
    let mut imported = Imported::default();
    batch.run(&mut |report| {
        // `handoff audit` names a transcript that cannot be read, and the rest must not wait for it.
        if let Some(report) = report.ok().filter(|report| report.is_imported) {
            imported.sessions += 1;
            imported.compactions += report.compactions;
            imported.totals = imported.totals.plus(report.totals);
        }
        ensure!(Progress::load(env)?.import == Import::Begun, "the import was stopped");
        Ok(())
    })?;
    if imported.sessions > 0 {
        problems::or_log(env, handoff_search::catch_up(env, here, &|_, _| {}));
    }
    Ok(imported)
}

/// Returns the transcripts of the sessions that have no record and may get one, oldest first.
pub(super) fn unknown_transcripts(env: &Environment, current: &str) -> Result<Vec<PathBuf>> {
    let known = HashSet::<String>::from_iter(list::ids(env));
    let purged = Purged::load(env)?;
    let retention = Retention::of(env, &Config::load(env)?);
    let maybe_off = pauses::unknown(env).unwrap_or_default();
    let mut transcripts = Vec::new();
    for host in handoff_agents::ALL {
        for transcript in host.transcripts(env, None) {
            let id = host.session_of(&transcript);
            if id == current || known.contains(&id) || purged.has(&id) {
                continue;
            }
            let changed = host.last_changed(&transcript).unwrap_or(env.now);
            if !retention.ends_session(env, changed) && !maybe_off.contains(&changed) {
                transcripts.push((changed, transcript));
            }
        }
    }
    transcripts.sort();
    Ok(transcripts.into_iter().map(|(_, transcript)| transcript).collect())
}

/// Returns whether the import may have this session, as things stand now.
pub(crate) fn is_wanted(env: &Environment, id: &str, project: &Path) -> Result<bool> {
    Ok(Progress::load(env)?.import == Import::Begun
        && Config::load(env)?.is_on_in(project)
        && !Purged::load(env)?.has(id))
}

pub fn is_importing(env: &Environment) -> bool {
    Progress::load(env).is_ok_and(|progress| progress.import == Import::Begun)
        && lock(env, Duration::ZERO).is_err()
}

/// Ends the import for good, and waits until its process writes no more.
pub fn stop(env: &Environment) -> Result<()> {
    Progress::change(env, |progress| {
        progress.import = Import::Ended;
        progress.notices.clear();
        progress.unseen.clear();
    })?;
    let ended = lock(env, STOP_TIMEOUT).map(drop);
    ended.context(tr_error!(
        "the import of past sessions has not stopped yet; run this again",
        "以前会话的导入还没有停止；请重新运行"
    ))
}

fn lock(env: &Environment, timeout: Duration) -> Result<Lock> {
    Lock::acquire(&env.data_dir().join("import.lock"), timeout)
}
