//! What git knows of the plans, and of the commits since. Two walks of the log serve for all of them.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::{FOLDERS, Plan};
use crate::text::phrase;
use crate::{Timestamp, git};

const MOST_COMMITS: &str = "-50000";
const DAY_SECONDS: i64 = 86_400;

#[derive(Default)]
pub struct History {
    /// The latest first.
    commits: Vec<Commit>,
    /// By a plan's path: the commit that added it, and the files that this also modified.
    arrivals: HashMap<String, (String, Vec<String>)>,
    /// `None` outside a repository.
    pub(super) uncommitted: Option<HashSet<String>>,
}

pub(super) struct Commit {
    pub hash: String,
    pub at: Timestamp,
    pub subject: String,
    /// Of its subject.
    pub gist: String,
}

impl History {
    /// Empty outside a repository.
    pub fn read(project: &Path) -> Self {
        if git::top_level(project).is_none() {
            return Self::default();
        }
        let ((commits, uncommitted), arrivals) = std::thread::scope(|scope| {
            let arrivals = scope.spawn(|| arrivals(project));
            ((commits(project), uncommitted(project)), arrivals.join().unwrap_or_default())
        });
        Self { commits, arrivals, uncommitted }
    }

    /// When it was written. A clone gives every file a new time, so git is asked first.
    pub fn time_of(&self, plan: &Plan) -> Timestamp {
        let known = self.arrival(plan).map_or(plan.at, |index| self.commits[index].at);
        plan.dated.filter(|dated| dated + DAY_SECONDS <= known).unwrap_or(known)
    }

    /// Those that may have carried it out.
    pub(super) fn commits_since(&self, plan: &Plan) -> &[Commit] {
        let since = self.time_of(plan);
        let by_time = self.commits.iter().rposition(|commit| commit.at >= since);
        &self.commits[..by_time.max(self.arrival(plan)).map_or(0, |oldest| oldest + 1)]
    }

    /// The files that differ from what they were when it was written. `None` if git does not know that state.
    pub(super) fn changed_since(&self, plan: &Plan, project: &Path) -> Option<HashSet<String>> {
        let mut changed = changed_since(project, self.base(plan)?)?;
        let with_it = self.arrivals.get(&plan.name).map_or(&[][..], |(_, modified)| modified);
        changed.extend(with_it.iter().chain(self.uncommitted.iter().flatten()).cloned());
        Some(changed)
    }

    /// The commit that changes are counted from.
    pub(super) fn base(&self, plan: &Plan) -> Option<&str> {
        let before = |moment: Timestamp| {
            self.commits.iter().find(|commit| commit.at <= moment).map(|commit| &commit.hash)
        };
        let added_in = self.arrivals.get(&plan.name).map(|(commit, _)| commit);
        added_in.or_else(|| before(self.time_of(plan)).or(before(plan.at))).map(String::as_str)
    }

    fn arrival(&self, plan: &Plan) -> Option<usize> {
        let (hash, _) = self.arrivals.get(&plan.name)?;
        self.commits.iter().position(|commit| commit.hash == *hash)
    }
}

fn log(project: &Path, arguments: &[&str]) -> String {
    git::patient_output(
        project,
        &[&["log", "--no-show-signature", MOST_COMMITS], arguments].concat(),
    )
    .unwrap_or_default()
}

fn commits(project: &Path) -> Vec<Commit> {
    let commit = |line: &str| {
        let (hash, rest) = line.split_once(' ')?;
        let (at, subject) = rest.split_once(' ')?;
        Some(Commit {
            hash: hash.to_owned(),
            at: at.parse().ok()?,
            subject: subject.to_owned(),
            gist: gist(subject),
        })
    };
    log(project, &["--format=%H %ct %s"]).lines().filter_map(commit).collect()
}

fn arrivals(project: &Path) -> HashMap<String, (String, Vec<String>)> {
    let options =
        ["--format=%x01%H", "--name-status", "-M", "--full-diff", "--relative", "-z", "--"];
    let log = log(project, &[&options[..], &FOLDERS].concat());
    let mut arrivals = HashMap::new();
    let mut later_names = HashMap::new();
    let is_plan = |path: &str| FOLDERS.iter().any(|folder| path.starts_with(folder));
    for entry in log.split('\u{1}') {
        let mut fields = entry.split('\0').map(|field| field.trim_start_matches('\n'));
        let hash = fields.next().unwrap_or_default();
        let mut added = Vec::new();
        let mut modified = Vec::new();
        while let Some((status, path)) = fields.next().zip(fields.next()) {
            let renamed = status.starts_with('R').then(|| fields.next()).flatten();
            let name: &str =
                later_names.get(renamed.unwrap_or(path)).copied().or(renamed).unwrap_or(path);
            match status {
                "M" => modified.push(path.to_owned()),
                _ if renamed.is_some() && is_plan(path) => _ = later_names.insert(path, name),
                _ if status != "D" && is_plan(name) => added.push(name),
                _ => {}
            }
        }
        arrivals.extend(
            added.into_iter().map(|name| (name.to_owned(), (hash.to_owned(), modified.clone()))),
        );
    }
    arrivals
}

fn uncommitted(project: &Path) -> Option<HashSet<String>> {
    let untracked = names(project, &["ls-files", "--others", "--exclude-standard", "-z"])?;
    Some(&untracked | &changed_since(project, "HEAD").unwrap_or_default())
}

fn changed_since(project: &Path, commit: &str) -> Option<HashSet<String>> {
    names(project, &["diff", "--name-only", "--no-renames", "--relative", "-z", commit, "--"])
}

fn names(project: &Path, arguments: &[&str]) -> Option<HashSet<String>> {
    Some(
        git::patient_output(project, arguments)?
            .split_terminator('\0')
            .map(str::to_owned)
            .collect(),
    )
}

/// A subject without its `feat(scope):` and its `(#12)`.
pub(super) fn gist(subject: &str) -> String {
    let text = subject
        .split_once(": ")
        .filter(|(kind, _)| !kind.contains(' '))
        .map_or(subject, |(_, text)| text);
    phrase::normalize(text.rsplit_once(" (#").map_or(text, |(text, _)| text))
}
