//! Implements `handoff rules import`, and keeps the imported rules in step with their files.
//!
//! `files` finds the files, `reading` gets their rules, and the `ledger` has what was read, so that
//! a model is asked once for each text. A rule that the user takes becomes a kept rule that holds
//! wherever its file states it.

pub(crate) mod files;
mod following;
mod ledger;
mod reading;

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow};
use handoff_agents::claude::instructions;
use handoff_agents::hook_input::{HookInput, Response};
use handoff_agents::model::NoReply;
use handoff_base::config::{Config, GuardMode};
use handoff_base::store::{self, Lock};
use handoff_base::{Environment, tr_error};

use self::files::InstructionFile;
use self::ledger::{FileReading, Ledger, ReadRule};
use super::RuleCommands;
use super::notices;
use super::reader::asker::{Asker, is_final};
use super::wording::{Candidate, ListedRule};
use crate::guard::kept;

/// Another import may be waiting for a model.
const LOCK_TIMEOUT: Duration = Duration::from_secs(900);

/// This is what `rules import` has found.
pub struct Offers {
    /// These are not kept yet.
    pub candidates: Vec<Candidate>,
    /// If no model has read the files, this says why.
    pub no_model: Option<String>,
    files: Vec<(InstructionFile, FileReading)>,
}

/// Tells the user of `rules import` at the first start in a repository that has such a file.
pub(crate) fn offer(
    env: &Environment,
    input: &dyn HookInput,
    config: &Config,
    project: &Path,
) -> Result<Response> {
    let first = || instructions::files(files::root(env, project)).into_iter().next();
    if config.guard == GuardMode::Off
        || input.subagent().is_some()
        || Ledger::load(env, project)?.is_some()
    {
        return Ok(Response::default());
    }
    let Some(file) = first() else { return Ok(Response::default()) };
    Ledger::default().save(env, project)?;
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    Ok(Response::tell_user(notices::import_offer(&name, config.language(env))))
}

pub(crate) fn is_followed(env: &Environment, project: &Path) -> bool {
    Ledger::load(env, project).is_ok_and(|ledger| ledger.is_some_and(|it| it.follows_any()))
}

impl RuleCommands<'_> {
    /// Returns whether an import would have to wait for a model.
    pub fn import_needs_model(&self) -> Result<bool> {
        let ledger = Ledger::load(self.env, self.project)?.unwrap_or_default();
        let is_read = |file: &InstructionFile| {
            ledger.reading(file.fingerprint()).is_some_and(|it| it.is_by_model)
        };
        Ok(self.asker().is_some() && !files::find(self.env, self.project)?.iter().all(is_read))
    }

    /// Leaves an import to the session's reader, which the caller starts.
    pub fn queue_import(&self, takes_all: bool) -> Result<()> {
        if takes_all {
            let mut ledger = Ledger::load(self.env, self.project)?.unwrap_or_default();
            ledger.follows_all = true;
            ledger.applied.clear();
            ledger.declined.clear();
            ledger.save(self.env, self.project)?;
        }
        let session = self.session.ok_or_else(|| {
            anyhow!(tr_error!(
                "run `handoff rules import` in a terminal",
                "请在终端运行 `handoff rules import`"
            ))
        })?;
        session.clone().try_change(|state| state.reader.has_import = true)
    }

    /// Reads the files. `progress` is given the name of each that a model is asked about.
    pub fn importable(&self, progress: &dyn Fn(&str)) -> Result<Offers> {
        let mut asker = self.asker();
        let mut no_model = asker.is_none().then(|| notices::why_no_model(None, self.language));
        let _lock = if asker.is_some() { self.lock_ledger()? } else { None };
        let mut ledger = Ledger::load(self.env, self.project)?.unwrap_or_default();
        let mut read = Vec::new();
        for file in files::find(self.env, self.project)? {
            let reading = match self.read(&mut ledger, asker.as_mut(), &file, progress) {
                Ok(reading) => reading,
                Err(cause) => {
                    no_model = Some(notices::why_no_model(Some(&cause), self.language));
                    // After any other failure, the next file would most likely fail as slowly.
                    if !is_final(&cause) {
                        asker = None;
                    }
                    self.read_plainly(&file)?
                }
            };
            read.push((file, reading));
        }
        if read.iter().all(|(_, reading)| reading.is_by_model) {
            no_model = None;
        }
        let kept = kept::load(self.env, self.project)?;
        let candidate =
            |(number, (file, rule)): (usize, (&InstructionFile, &ReadRule))| Candidate {
                number,
                text: rule.words.clone(),
                checks: rule.checks.iter().map(|it| it.says.clone()).collect(),
                file: Some(file.name.clone()),
                times: None,
            };
        let mut candidates = Vec::from_iter((1..).zip(numbered(&read)).map(candidate));
        candidates.retain(|it| !kept.iter().any(|kept| kept.memory.says(&it.text)));
        Ok(Offers { candidates, no_model, files: read })
    }

    /// Keeps the rules with these numbers. From now on their files are followed, and with
    /// `takes_all` any new file is too.
    pub fn import(
        &self,
        offers: &Offers,
        numbers: &[usize],
        takes_all: bool,
        is_global: bool,
    ) -> Result<Vec<ListedRule>> {
        Config::load(self.env)?.ensure_on_in(self.project)?;
        let picked =
            (1..).zip(numbered(&offers.files)).filter(|(number, _)| numbers.contains(number));
        let picked = Vec::from_iter(picked.map(|(_, picked)| picked));
        let memories = self.keep_from_files(&picked, is_global)?;
        if !is_global {
            let _lock = self.lock_ledger()?;
            let mut ledger = Ledger::load(self.env, self.project)?.unwrap_or_default();
            ledger.follows_all |= takes_all;
            for (file, rule) in &picked {
                ledger.declined.retain(|words| *words != rule.words);
                ledger.followed.retain(|name| *name != file.name);
                ledger.followed.push(file.name.clone());
            }
            for (file, reading) in &offers.files {
                if ledger.follows(&file.name) {
                    self.follow(&mut ledger, file, reading, false)?;
                }
            }
            ledger.save(self.env, self.project)?;
        }
        self.listed(&memories)
    }

    /// Does the reader's part, and returns what to tell the user. `is_asked_for` is true after a
    /// slash command, and otherwise only the followed files are looked at.
    pub(super) fn import_in_background(
        &self,
        mut asker: Option<&mut Asker<'_>>,
        is_asked_for: bool,
    ) -> Result<Vec<String>, NoReply> {
        if !is_asked_for && !is_followed(self.env, self.project) {
            return Ok(Vec::new());
        }
        let _lock = self.lock_ledger()?;
        let mut ledger = Ledger::load(self.env, self.project)?.unwrap_or_default();
        let mut notices = Vec::new();
        let mut offered = 0;
        for file in files::find(self.env, self.project)? {
            let fingerprint = file.fingerprint();
            let is_due =
                ledger.follows(&file.name) && ledger.applied.get(&file.path) != Some(&fingerprint);
            if !is_asked_for && (!is_due || !ledger.failures.allow(fingerprint)) {
                continue;
            }
            let reading = match self.read(&mut ledger, asker.as_deref_mut(), &file, &|_| {}) {
                // It is not tried again unasked, so the user must hear of it.
                Err(cause) if !is_asked_for && !ledger.failures.allow(fingerprint) => {
                    notices.push(notices::not_followed(&file.name, &cause, self.language));
                    continue;
                }
                reading => reading?,
            };
            if ledger.follows(&file.name) {
                let (added, ended) = self.follow(&mut ledger, &file, &reading, true)?;
                ledger.save(self.env, self.project)?;
                notices.extend(
                    (added + ended > 0)
                        .then(|| notices::followed(&file.name, added, ended, self.language)),
                );
            } else {
                offered += reading.rules.len();
            }
        }
        if is_asked_for && (offered > 0 || notices.is_empty()) {
            notices.push(notices::import_is_ready(offered, self.language));
        }
        Ok(notices)
    }

    /// Returns the file's rules, and asks a model only if none has read this very text.
    fn read(
        &self,
        ledger: &mut Ledger,
        asker: Option<&mut Asker<'_>>,
        file: &InstructionFile,
        progress: &dyn Fn(&str),
    ) -> Result<FileReading, NoReply> {
        if let Some(known) = ledger.reading(file.fingerprint()).filter(|it| it.is_by_model) {
            return Ok(known.clone());
        }
        let Some(asker) = asker else { return Ok(self.read_plainly(file)?) };
        progress(&file.name);
        let outcome = self.read_by_model(asker, file, ledger.applied_to(&file.path));
        match &outcome {
            Ok(reading) => ledger.add_reading(reading.clone()),
            Err(cause) => ledger.failures.note(file.fingerprint(), is_final(cause)),
        }
        ledger.save(self.env, self.project)?;
        outcome
    }

    /// Returns `None` in a home that cannot be written, where no other import can change it either.
    fn lock_ledger(&self) -> Result<Option<Lock>> {
        let path = Ledger::path(self.env, self.project).with_extension("lock");
        if store::is_read_only(&self.env.data_dir()) {
            return Ok(None);
        }
        path.parent().into_iter().try_for_each(store::create_private_dir)?;
        Lock::acquire(&path, LOCK_TIMEOUT).map(Some)
    }
}

/// Returns the rules in the order that gives them their numbers. One that two files state counts once.
fn numbered(files: &[(InstructionFile, FileReading)]) -> Vec<(&InstructionFile, &ReadRule)> {
    let mut seen = std::collections::HashSet::new();
    let all =
        files.iter().flat_map(|(file, reading)| reading.rules.iter().map(move |rule| (file, rule)));
    all.filter(|(_, rule)| seen.insert(&rule.words)).collect()
}
