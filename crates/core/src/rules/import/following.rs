//! Makes the kept rules of a file of instructions what its latest reading says.

use std::path::PathBuf;

use anyhow::Result;
use handoff_base::project::Project;
use handoff_base::text;
use handoff_memory::actions::Draft;
use handoff_memory::store::Store;
use handoff_memory::{FROM_INSTRUCTIONS, KEPT_RULE, Kind, Memory, Status};
use handoff_rules::Letters;
use handoff_rules::check::StoredChecks;

use super::files::{self, InstructionFile};
use super::ledger::{FileReading, Ledger, ReadRule};
use crate::guard::kept::{self, KeptRule};
use crate::rules::RuleCommands;
use crate::rules::storing::save_in_memory;

impl RuleCommands<'_> {
    /// Returns how many rules were added, and how many have ended. Unless `adds`, the rules that
    /// are not kept by now count as declined.
    pub(super) fn follow(
        &self,
        ledger: &mut Ledger,
        file: &InstructionFile,
        reading: &FileReading,
        adds: bool,
    ) -> Result<(usize, usize)> {
        let kept = kept::load(self.env, self.project)?;
        let is_kept = |rule: &ReadRule| kept.iter().any(|kept| kept.memory.says(&rule.words));
        let before = ledger.applied_to(&file.path).to_vec();
        // The same file of another worktree may still state a rule that this one has lost.
        let is_elsewhere = |path: &&PathBuf| **path != file.path && path.ends_with(&file.name);
        let others = ledger.applied.keys().filter(is_elsewhere);
        let elsewhere = Vec::from_iter(others.flat_map(|path| ledger.applied_to(path)).cloned());
        let mut store = Store::open_to_write(self.env)?.approved();
        // A rule that was offered and is not kept was left or dropped, unless an edit ended it.
        let was_outdated = |rule: &ReadRule| outdated(&store, rule).is_some();
        let offered = before.iter().chain(if adds { &[][..] } else { &reading.rules });
        for rule in offered.filter(|rule| !is_kept(rule) && !was_outdated(rule)) {
            if !ledger.declined.contains(&rule.words) {
                ledger.declined.push(rule.words.clone());
            }
        }
        let is_new = |rule: &&ReadRule| {
            adds && !is_kept(rule)
                && !ledger.declined.iter().any(|words| overlap(words, &rule.words))
        };
        let added = Vec::from_iter(reading.rules.iter().filter(is_new));
        let letters = Letters::of(&file.text);
        let mut ended = 0;
        store.batch(|store| -> Result<()> {
            for KeptRule { memory, checks, .. } in &kept {
                let Some(checks) =
                    checks.as_ref().filter(|it| it.file.as_ref() == Some(&file.name))
                else {
                    continue;
                };
                let words = memory.text();
                let is_among = |rules: &[ReadRule]| rules.iter().any(|it| memory.says(&it.words));
                let is_stated = letters.have(files::quote_in(&words));
                // Words that are still there are no rule any more only if a model says so.
                let has_gone = is_among(&before)
                    && if is_stated { reading.is_by_model } else { !is_among(&elsewhere) };
                match reading.rules.iter().find(|rule| memory.says(&rule.words)) {
                    Some(rule) => renew(store, memory, checks, rule, reading.is_by_model)?,
                    None if has_gone || added.iter().any(|rule| overlap(&words, &rule.words)) => {
                        store.outdate(&memory.id, &file.name)?;
                        ended += 1;
                    }
                    None => {}
                }
            }
            added
                .iter()
                .try_for_each(|rule| self.keep_from_file(store, file, rule, false).map(drop))
        })?;
        ledger.add_reading(reading.clone());
        ledger.applied.insert(file.path.clone(), reading.fingerprint);
        Ok((added.len(), ended))
    }

    /// Returns the id of each rule's memory.
    pub(super) fn keep_from_files(
        &self,
        rules: &[(&InstructionFile, &ReadRule)],
        is_global: bool,
    ) -> Result<Vec<String>> {
        let mut store = Store::open_to_write(self.env)?.approved();
        store.batch(|store| {
            rules
                .iter()
                .map(|(file, rule)| self.keep_from_file(store, file, rule, is_global))
                .collect()
        })
    }

    /// A rule for every project does not follow this project's file.
    fn keep_from_file(
        &self,
        store: &mut Store<'_>,
        file: &InstructionFile,
        rule: &ReadRule,
        is_global: bool,
    ) -> Result<String> {
        let tags = [KEPT_RULE, FROM_INSTRUCTIONS].map(str::to_owned);
        let draft = Draft {
            text: &rule.words,
            kind: Some(Kind::Preference),
            tags: &tags[..if is_global { 1 } else { 2 }],
            project: (!is_global).then(|| Project::at(self.project)),
            ..Draft::default()
        };
        // A rule that comes back, as with its branch, keeps off what the user had turned off.
        let earlier = outdated(store, rule).and_then(|memory| store.checks_of(memory).ok()?);
        let earlier = earlier.and_then(|json| StoredChecks::parse(&json).ok());
        let saved = store.remember(&draft)?;
        let mut checks = earlier.unwrap_or_default().moved_to(&saved.memory.text());
        checks.file = saved.memory.is_from_instructions().then(|| file.name.clone());
        checks.written = Some(rule.checks.clone());
        checks.was_asked = true;
        save_in_memory(store, &saved.memory.id, &checks)?;
        Ok(saved.memory.id)
    }
}

/// Returns the latest memory with a rule's words, if an edit of its file has ended that.
fn outdated<'s>(store: &'s Store<'_>, rule: &ReadRule) -> Option<&'s Memory> {
    let latest =
        store.memories().iter().find(|it| it.is_from_instructions() && it.says(&rule.words));
    latest.filter(|memory| memory.status == Status::Superseded)
}

/// The words around a rule may have changed its checks. But once the user has turned one off, new
/// checks would bring back what they did not want, and the grammar's are no match for a model's.
fn renew(
    store: &mut Store<'_>,
    memory: &Memory,
    known: &StoredChecks,
    rule: &ReadRule,
    is_by_model: bool,
) -> Result<()> {
    if known.has_any_off() || !is_by_model || known.written.as_ref() == Some(&rule.checks) {
        return Ok(());
    }
    let mut checks = known.clone();
    checks.written = Some(rule.checks.clone());
    save_in_memory(store, &memory.id, &checks)
}

/// Two readings may quote more or less of one sentence.
fn overlap(one: &str, other: &str) -> bool {
    text::states(one, other) || text::states(other, one)
}
