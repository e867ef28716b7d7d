//! Judges a check's duties by what the session has really done.
//!
//! A duty falls due at its cause, which is a change or a command. Only a cause in the present
//! window counts: since the last commit for a commit, since the last push for a push, and since
//! the user's message for the end of a turn. So a duty that was let go is not asked for again.

use std::collections::HashSet;
use std::ops::ControlFlow;

use handoff_base::text;
use handoff_shell::writes;

use super::attempt::{Attempt, Change, FileChange, stages};
use super::site::Site;
use super::trigger::{Trigger, matching_lines};
use super::{Breach, Check, Deed, Moment, Past, command, globs};

/// This is what a duty still lacks.
#[derive(Clone, Debug, PartialEq)]
pub enum Debt {
    /// The command has not run, or not since this file changed.
    NotRun {
        since: Option<String>,
    },
    /// The latest run of this command is not known to have passed.
    NotPassed(String),
    /// None of these files has changed.
    NotChanged(Vec<String>),
    NotRead(String),
}

/// This looks back from one trigger of one check.
struct Inquiry<'a> {
    check: &'a Check,
    moment: Moment,
    site: &'a Site,
    /// The call itself does these before it comes to the trigger.
    own: Vec<Deed>,
    past: &'a dyn Past,
    /// If git has said which files a commit takes, changes to others do not count.
    committed: Option<&'a [String]>,
}

impl Check {
    pub(super) fn judge(
        &self,
        trigger: Trigger,
        attempt: &Attempt,
        site: &Site,
        past: &dyn Past,
    ) -> Option<Breach> {
        let Trigger { moment, subject, position, path } = trigger;
        let own = attempt.deeds_up_to(position);
        let mut inquiry = Inquiry { check: self, moment, site, own, past, committed: None };
        if self.changed.is_empty() && !inquiry.is_within(&path) {
            return None;
        }
        let cause = if self.has_cause() { inquiry.cause() } else { Some(0) };
        // Git also knows the changes that were made by a script, by hand or in an earlier session.
        let asks_git = moment == Moment::Commit && !self.changed.is_empty();
        let may_be_due = cause.is_some() || (asks_git && self.changed_text.is_none());
        if !may_be_due || (self.has_duty() && inquiry.debt().is_none()) {
            return None;
        }
        let committed =
            &if asks_git && site.is_live() { attempt.surely_committed(site) } else { Vec::new() };
        if committed.is_empty() {
            cause?;
        } else {
            committed.iter().find(|file| inquiry.is_watched(file))?;
            inquiry.committed = Some(committed);
        }
        let debt = if self.has_duty() { Some(inquiry.debt()?) } else { None };
        if matches!(debt, Some(Debt::NotChanged(_))) && inquiry.git_shows_companion() {
            return None;
        }
        Some(Breach { subject, debt, cause: cause.unwrap_or_default() })
    }
}

impl Inquiry<'_> {
    /// Returns the first answer that `look` gives for a deed, going back from the trigger.
    fn find<T>(&self, mut look: impl FnMut(&Deed) -> Option<T>) -> Option<T> {
        let mut found = self.own.iter().rev().find_map(&mut look);
        if found.is_none() {
            self.past.walk(&mut |deed| {
                found = look(deed);
                if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            });
        }
        found
    }

    /// A rule for some paths also holds for a command in the project's root, if this turn has worked
    /// on such a file.
    fn is_within(&self, path: &str) -> bool {
        let within = &self.check.within;
        let covers = |path: &str| globs::cover(within, path, self.site);
        let has_worked_there = || {
            self.find(|deed| match deed {
                Deed::Changed(change) => covers(&change.path).then_some(true),
                Deed::Read(path) => covers(path).then_some(true),
                Deed::Prompt => Some(false),
                _ => None,
            })
        };
        let is_root = || self.site.split_at_root(path).is_some_and(|(_, rest)| rest.is_empty());
        within.is_empty() || covers(path) || (is_root() && has_worked_there() == Some(true))
    }

    /// Returns a hash of the latest cause in the window.
    fn cause(&self) -> Option<u64> {
        self.find(|deed| match deed {
            _ if self.ends_window(deed) => Some(None),
            Deed::Gap => Some(None),
            _ if !self.is_cause(deed) => None,
            Deed::Changed(change) => {
                let new = change.new.as_ref().map_or("", |new| &new.text);
                Some(Some(text::fingerprint([&change.path, new].concat())))
            }
            _ => Some(Some(0)),
        })?
    }

    fn is_cause(&self, deed: &Deed) -> bool {
        match deed {
            Deed::Changed(change) => self.is_causing_change(change),
            Deed::Ran { step, has_passed } => {
                *has_passed && self.check.after.as_ref().is_some_and(|it| command::runs(it, step))
            }
            _ => false,
        }
    }

    fn is_causing_change(&self, change: &Change) -> bool {
        let Check { changed, changed_text, .. } = self.check;
        let has_text = |pattern: &super::Pattern| {
            // If a file was replaced whole, what it had before is not known.
            let old = change.old.as_deref().or((change.kind != FileChange::Update).then_some(""));
            let Some((old, new)) = old.zip(change.new.as_ref()) else { return false };
            let old = old.into();
            let known = HashSet::<&str>::from_iter(matching_lines(pattern, &old));
            matching_lines(pattern, new).iter().any(|line| !known.contains(line))
        };
        let root = self.site.roots().last().map(String::as_str);
        // What a session removes is mostly its own scratch.
        (!changed.is_empty() || changed_text.is_some())
            && change.kind != FileChange::Delete
            && self.is_watched(&change.path)
            && writes::is_worth_recording(&change.path, root)
            && changed_text.as_ref().is_none_or(has_text)
            && self.committed.is_none_or(|files| files.contains(&change.path))
    }

    fn is_watched(&self, path: &str) -> bool {
        let Check { changed, within, .. } = self.check;
        globs::cover(changed, path, self.site) && globs::cover(within, path, self.site)
    }

    fn ends_window(&self, deed: &Deed) -> bool {
        match (self.moment, deed) {
            (Moment::Stop, Deed::Prompt) => true,
            (Moment::Commit, Deed::Ran { step, has_passed: true }) => {
                step.run.program().is_some_and(|it| it.is_git("commit") && stages(it))
            }
            (Moment::Run, Deed::Ran { step, has_passed: true }) => {
                let Check { command, cmd, .. } = self.check;
                (!command.is_empty() || cmd.is_some()) && self.check.program_in(step).is_some()
            }
            _ => false,
        }
    }

    fn debt(&self) -> Option<Debt> {
        self.owed_run().or_else(|| self.owed_change()).or_else(|| self.owed_reading())
    }

    fn owed_run(&self) -> Option<Debt> {
        let wanted = self.check.ran.as_ref()?;
        // With no cause, a run holds for one commit, and otherwise for the whole session.
        let is_for_one_commit = self.moment == Moment::Commit && !self.check.has_cause();
        let verdict = self.find(|deed| match deed {
            Deed::Ran { step, has_passed } if command::runs(wanted, step) => {
                let has_failed = self.check.pass && !has_passed;
                Some(has_failed.then(|| Debt::NotPassed(step.run.step.text())))
            }
            Deed::Gap => Some(None),
            Deed::Changed(change) if self.is_cause(deed) => {
                Some(Some(Debt::NotRun { since: Some(change.path.clone()) }))
            }
            _ if self.is_cause(deed) || (is_for_one_commit && self.ends_window(deed)) => {
                Some(Some(Debt::NotRun { since: None }))
            }
            _ => None,
        });
        verdict.unwrap_or(Some(Debt::NotRun { since: None }))
    }

    /// The companion may have gone ahead, as a test that is committed first does. It then counts
    /// unless it had a cause of its own beside it.
    fn owed_change(&self) -> Option<Debt> {
        let also = &self.check.also;
        if also.is_empty() {
            return None;
        }
        let mut windows_passed = 0;
        let mut has_gone_ahead = false;
        let is_done = self.find(|deed| match deed {
            Deed::Gap => Some(true),
            Deed::Changed(change) if globs::cover(also, &change.path, self.site) => {
                has_gone_ahead = true;
                (windows_passed == 0 || !self.check.has_cause()).then_some(true)
            }
            _ if self.ends_window(deed) => {
                windows_passed += 1;
                (windows_passed == 2).then_some(has_gone_ahead)
            }
            _ => (windows_passed == 1 && self.is_cause(deed)).then_some(false),
        });
        (!is_done.unwrap_or(has_gone_ahead)).then(|| Debt::NotChanged(also.clone()))
    }

    /// A generator or a package manager may have changed the companion, which no call then names.
    fn git_shows_companion(&self) -> bool {
        let is_companion = |file: &String| globs::cover(&self.check.also, file, self.site);
        if let Some(files) = self.committed {
            return files.iter().any(is_companion);
        }
        let listings: [&[&str]; 4] = [
            &["ls-files", "-z", "-mo", "--exclude-standard"],
            &["diff", "HEAD", "-z", "--name-only", "--relative"],
            // A push or a pull request also takes what the branch has committed.
            &["diff", "@{upstream}...HEAD", "-z", "--name-only", "--relative"],
            &["diff", "origin/HEAD...HEAD", "-z", "--name-only", "--relative"],
        ];
        let listings = &listings[..if self.moment == Moment::Run { 4 } else { 2 }];
        let Some(root) = self.site.roots().first().filter(|_| self.site.is_live()) else {
            return false;
        };
        listings.iter().any(|it| self.site.files_by_git(root, it).iter().any(is_companion))
    }

    fn owed_reading(&self) -> Option<Debt> {
        let is_unread = |glob: &&String| {
            let names = |path: &str| globs::names(glob, path, self.site);
            let is_read = |deed: &Deed| match deed {
                Deed::Read(path) => names(path),
                Deed::Changed(change) => names(&change.path),
                Deed::Ran { step, .. } => {
                    let mut words = step.run.programs.iter().flat_map(|it| it.operands());
                    words.any(|word| names(&self.site.resolve(&step.run.folder, word)))
                }
                Deed::Prompt => false,
                Deed::Gap => true,
            };
            self.find(|deed| is_read(deed).then_some(())).is_none()
        };
        self.check.read.iter().find(is_unread).cloned().map(Debt::NotRead)
    }
}
