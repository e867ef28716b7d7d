//! Finds each `Trigger` in a call: a part of it that meets a check's conditions, duties aside.

use handoff_shell::folder;

use super::attempt::{Attempt, Change, FileChange, Step, stages};
use super::pattern::Haystack;
use super::site::Site;
use super::{Check, Moment, Pattern, branch, globs};

/// This is the part of a call that breaks a check. It is not redacted.
#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    Command(String),
    /// The file is changed or committed.
    File(String),
    Read(String),
    /// This line is added to the file.
    Line {
        path: String,
        line: String,
    },
    /// This is a commit's message, or a line of it or of a command's text.
    Message(String),
    TurnEnd,
}

impl Subject {
    pub fn file(&self) -> Option<&str> {
        match self {
            Self::File(path) | Self::Read(path) | Self::Line { path, .. } => Some(path),
            _ => None,
        }
    }
}

pub(super) struct Trigger {
    pub moment: Moment,
    pub subject: Subject,
    /// This many steps of the call come before it.
    pub position: usize,
    /// This is the file that it is about, or else the folder that it happens in.
    pub path: String,
}

impl Check {
    pub(super) fn triggers<'a>(
        &'a self,
        attempt: &'a Attempt,
        site: &'a Site,
    ) -> impl Iterator<Item = Trigger> + 'a {
        let of_steps = attempt.steps.iter().enumerate().filter_map(move |(position, step)| {
            let of_run = || Some((Moment::Run, self.in_run(step, attempt, site)?));
            let of_commit = || Some((Moment::Commit, self.in_commit(step, attempt, site)?));
            let (moment, subject) = of_run().or_else(of_commit)?;
            Some(Trigger { moment, subject, position, path: step.run.folder.clone() })
        });
        let of_changes = attempt.changes.iter().filter_map(move |change| {
            let subject = self.in_change(change, site)?;
            let Change { position, path, .. } = &**change;
            Some(Trigger { moment: Moment::Edit, subject, position: *position, path: path.clone() })
        });
        let of_read = attempt.read.iter().filter(move |path| {
            self.is_on(Moment::Read)
                && globs::cover(&self.path, path, site)
                && self.is_on_branch(site)
        });
        let of_read = of_read.map(|path| Trigger {
            moment: Moment::Read,
            subject: Subject::Read(path.clone()),
            position: 0,
            path: path.clone(),
        });
        let of_end = attempt.last_words.iter().filter(move |words| {
            self.is_on(Moment::Stop)
                && self.text.as_ref().is_none_or(|pattern| pattern.is_match(words))
                && !self.excuses(words)
                && self.is_on_branch(site)
        });
        let of_end = of_end.map(|_| Trigger {
            moment: Moment::Stop,
            subject: Subject::TurnEnd,
            position: 0,
            path: site.folder.clone(),
        });
        of_steps.chain(of_changes).chain(of_read).chain(of_end)
    }

    fn in_run(&self, step: &Step, attempt: &Attempt, site: &Site) -> Option<Subject> {
        if !self.is_on(Moment::Run) {
            return None;
        }
        let index = self.program_in(step)?;
        let call = &step.run.programs[index];
        let is_covered =
            |word| globs::cover(&self.path, &site.resolve(&step.run.folder, word), site);
        let holds = self.holds_around(step, index, attempt, site)
            && (self.path.is_empty() || call.operands().any(is_covered))
            && (self.line.is_none() || !self.excuses(attempt.line()));
        if !holds {
            return None;
        }
        if self.text.is_some() {
            return self.in_message(step);
        }
        let is_whole_line = self.command.is_empty() && self.cmd.is_none() && self.line.is_some();
        let shown = if is_whole_line { attempt.line().text.clone() } else { call.to_string() };
        let given = step.run.given_text.as_ref();
        (!given.is_some_and(|text| self.excuses(&text.into()))).then_some(Subject::Command(shown))
    }

    fn in_commit(&self, step: &Step, attempt: &Attempt, site: &Site) -> Option<Subject> {
        let call = step.run.program().filter(|call| self.is_on(Moment::Commit) && stages(call))?;
        let is_only_about_files = !self.path.is_empty()
            && self.text.is_none()
            && self.unless.is_none()
            && !self.has_duty();
        // Beside `run`, the command that a check names is another occasion than the commit.
        let index = match self.is_on(Moment::Run) {
            true => step.run.programs.len() - 1,
            false => self.program_in(step)?,
        };
        let is_occasion = call.is_git("commit") || is_only_about_files;
        if !is_occasion || !self.holds_around(step, index, attempt, site) {
            return None;
        }
        let mut subject = Subject::Command(call.to_string());
        if self.text.is_some() || self.unless.is_some() {
            subject = self.in_message(step)?;
        }
        if self.path.is_empty() {
            return Some(subject);
        }
        let mut committed = attempt.committed(site).iter();
        let file = committed.find(|file| globs::cover(&self.path, file, site))?;
        Some(if is_only_about_files { Subject::File(file.clone()) } else { subject })
    }

    /// Tests the conditions on what stands around the program with this index.
    fn holds_around(&self, step: &Step, index: usize, attempt: &Attempt, site: &Site) -> bool {
        let run = &step.run;
        let is_in_place = |pattern: &Pattern| {
            let inner = || site.split_at_root(&run.folder).map(|(_, inner)| inner);
            pattern.is_match(&run.text.as_str().into())
                || inner()
                    .is_some_and(|inner| pattern.is_match(&inner.trim_start_matches('/').into()))
        };
        // The step's own text has its variables, and a commit's message is judged by itself.
        let is_excused = || {
            step.spellings()[..=index].iter().flatten().any(|line| self.excuses(line))
                || run.step.environment().into_iter().any(|setting| self.excuses(&setting.into()))
        };
        self.line.as_ref().is_none_or(|pattern| pattern.is_match(attempt.line()))
            && self.place.as_ref().is_none_or(is_in_place)
            && (self.unless.is_none() || !is_excused())
            && (self.branch.is_empty()
                || branch::bears_on(
                    &self.branch,
                    &run.programs[index],
                    run,
                    &attempt.command,
                    site,
                ))
    }

    /// A message that the command does not show breaks nothing.
    fn in_message(&self, step: &Step) -> Option<Subject> {
        let message = Haystack::from(step.run.given_text.as_ref()?);
        if self.excuses(&message) {
            return None;
        }
        let line = match &self.text {
            Some(pattern) => matching_lines(pattern, &message).into_iter().next()?,
            None => message.text.lines().next().unwrap_or_default(),
        };
        Some(Subject::Message(line.to_owned()))
    }

    fn in_change(&self, change: &Change, site: &Site) -> Option<Subject> {
        let is_removal = change.kind == FileChange::Delete;
        let occasions: &[Moment] = if is_removal {
            &[Moment::Delete]
        } else {
            &[Moment::Edit, Moment::Create, Moment::Modify]
        };
        if !occasions.iter().any(|moment| self.is_on(*moment)) {
            return None;
        }
        // This is tried first, since it is what most calls fail, and it needs no look at the disk.
        if let Some(pattern) = &self.text {
            pattern.regex_for(change.new.as_ref()?)?;
        }
        let is_covered = |path: &str| {
            globs::cover(&self.path, path, site)
                || (is_removal && globs::go_with(&self.path, path, site))
        };
        let is_occasion = || match change.kind {
            _ if is_removal || self.is_on(Moment::Edit) => true,
            FileChange::Add => self.is_on(Moment::Create),
            FileChange::Update => self.is_on(Moment::Modify),
            _ => site.exists(&change.path).is_some_and(|exists| {
                self.is_on(if exists { Moment::Modify } else { Moment::Create })
            }),
        };
        if !change.paths(site).any(is_covered) || !is_occasion() || !self.is_on_branch(site) {
            return None;
        }
        let path = change.path.clone();
        match (&self.text, &self.unless) {
            (Some(pattern), _) => {
                Some(Subject::Line { line: self.added_line(pattern, change, site)?, path })
            }
            (None, Some(excuse)) => {
                (!excuse.is_match(change.new.as_ref()?)).then_some(Subject::File(path))
            }
            (None, None) => Some(Subject::File(path)),
        }
    }

    /// Returns a line that breaks the check, if the change leaves more of those than there were.
    fn added_line(&self, pattern: &Pattern, change: &Change, site: &Site) -> Option<String> {
        let (old, new) = whole_lines(change, site)?;
        let breaking = |text| {
            let mut lines = matching_lines(pattern, text);
            lines.retain(|line| !self.excuses(&(*line).into()));
            lines
        };
        let added = breaking(&new);
        let known = if added.is_empty() { Vec::new() } else { breaking(&old) };
        if added.len() <= known.len() {
            return None;
        }
        let known = std::collections::HashSet::<&str>::from_iter(known);
        added
            .iter()
            .find(|line| !known.contains(*line))
            .or(added.first())
            .map(|it| (*it).to_owned())
    }

    fn excuses(&self, text: &Haystack) -> bool {
        self.unless.as_ref().is_some_and(|pattern| pattern.is_match(text))
    }

    fn is_on_branch(&self, site: &Site) -> bool {
        let is_meant = |name: String| branch::is_among(&self.branch, &name);
        self.branch.is_empty() || site.branch_in(&site.folder).is_some_and(is_meant)
    }
}

/// Returns the text before and after a change. An edit may begin and end in the middle of a line,
/// so the rest of those lines is taken from the file.
fn whole_lines(change: &Change, site: &Site) -> Option<(Haystack, Haystack)> {
    let new = change.new.as_ref()?;
    let content =
        || if folder::is_literal(&change.path) { site.content(&change.path) } else { None };
    let old = match &change.old {
        None if change.kind == FileChange::Add => "",
        None => return Some((content()?.into(), new.clone())),
        Some(old) => old,
    };
    let content = if old.is_empty() { None } else { content() };
    let (before, after) = content.as_deref().and_then(|it| it.split_once(old)).unwrap_or_default();
    let before = before.rsplit('\n').next().unwrap_or_default();
    let after = if old.ends_with('\n') { "" } else { after.lines().next().unwrap_or_default() };
    Some(([before, old, after].concat().into(), [before, &new.text, after].concat().into()))
}

/// Returns each match with the rest of its lines. A line is given once, however many it has.
pub(super) fn matching_lines<'t>(pattern: &Pattern, haystack: &'t Haystack) -> Vec<&'t str> {
    let text = haystack.text.as_str();
    let mut lines = Vec::new();
    let mut offset = 0;
    let Some(regex) = pattern.regex_for(haystack) else { return lines };
    while offset < text.len()
        && let Some(found) = regex.find_at(text, offset)
    {
        let start = text[..found.start()].rfind('\n').map_or(0, |index| index + 1);
        let last = found.start() + found.as_str().trim_end_matches('\n').len();
        let end = text[last..].find('\n').map_or(text.len(), |length| last + length);
        lines.push(&text[start..end]);
        offset = end + 1;
    }
    lines
}
