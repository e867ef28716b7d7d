//! [`History`] holds what git knows of the plans, and of the commits since. Two walks of the log
//! serve for all of them.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::path::Path;

use handoff_base::{Timestamp, git};

use super::commits::{Commits, RecentCommits};
use super::timeline::{ChangedFiles, Timeline};
use super::{FOLDERS, Plan};

const MAX_COMMITS: &str = "-50000";
const DAY_SECONDS: i64 = 86_400;

#[derive(Default)]
pub struct History {
    commits: Commits,
    /// This maps a plan's path to the commit that added it, and the files that the commit also
    /// modified.
    arrivals: HashMap<String, (String, Vec<String>)>,
    /// This is `None` outside a repository.
    pub(super) uncommitted: Option<HashSet<String>>,
}

impl History {
    /// Returns an empty history outside a repository.
    pub fn read(project: &Path) -> Self {
        if git::top_level(project).is_none() {
            return Self::default();
        }
        std::thread::scope(|scope| {
            let arrivals = scope.spawn(|| arrivals(project));
            let commits = Commits::read(&log(project, &["--format=%H %ct %s"]));
            let uncommitted = uncommitted(project);
            Self { commits, uncommitted, arrivals: arrivals.join().unwrap_or_default() }
        })
    }

    /// Returns when the plan was written. A clone gives every file a new time, so git is asked
    /// first.
    pub fn time_of(&self, plan: &Plan) -> Timestamp {
        let known = self.arrival(plan).map_or(plan.at, |index| self.commits.all[index].at);
        plan.dated.filter(|dated| dated + DAY_SECONDS <= known).unwrap_or(known)
    }

    /// Returns the commits that may have carried the plan out.
    pub(super) fn commits_since(&self, plan: &Plan) -> RecentCommits<'_> {
        let since = self.time_of(plan);
        let by_time = self.commits.all.iter().rposition(|commit| commit.at >= since);
        let count = by_time.max(self.arrival(plan)).map_or(0, |oldest| oldest + 1);
        RecentCommits { commits: &self.commits, count }
    }

    /// Reads how the files have changed since each of `plans` was written.
    pub(super) fn timeline(&self, plans: &[Plan], project: &Path) -> Timeline {
        let mut bases: Vec<&str> = plans.iter().filter_map(|plan| self.base(plan)).collect();
        bases.sort_by_key(|base| (Reverse(self.commits.place_of(base)), *base));
        bases.dedup();
        if bases.is_empty() {
            return Timeline::default();
        }
        let Some(head) = self.commits.all.first() else { return Timeline::default() };
        let uncommitted = self.uncommitted.clone().unwrap_or_default();
        Timeline::read(project, &bases, &head.hash, &uncommitted)
    }

    /// Returns the files that differ from when the plan was written, or `None` if git lacks that
    /// state.
    pub(super) fn changed_since<'a>(
        &'a self,
        plan: &Plan,
        timeline: &'a Timeline,
    ) -> Option<ChangedFiles<'a>> {
        let with_it = self.arrivals.get(&plan.name).map_or(&[][..], |(_, modified)| modified);
        timeline.since(self.base(plan)?, with_it)
    }

    /// Returns the commit that the plan's changes are counted from.
    pub(super) fn base(&self, plan: &Plan) -> Option<&str> {
        let before = |moment: Timestamp| {
            self.commits.all.iter().find(|commit| commit.at <= moment).map(|commit| &commit.hash)
        };
        let added_in = self.arrivals.get(&plan.name).map(|(commit, _)| commit);
        added_in.or_else(|| before(self.time_of(plan)).or(before(plan.at))).map(String::as_str)
    }

    fn arrival(&self, plan: &Plan) -> Option<usize> {
        let (hash, _) = self.arrivals.get(&plan.name)?;
        self.commits.place_of(hash)
    }
}

fn log(project: &Path, arguments: &[&str]) -> String {
    let arguments = [&["log", "--no-show-signature", MAX_COMMITS], arguments].concat();
    git::output_with_long_timeout(project, &arguments).unwrap_or_default()
}

/// Finds the commit that added each plan, following it through renames.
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
            let renamed = if status.starts_with('R') { fields.next() } else { None };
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
    let changed = ["diff", "--name-only", "--no-renames", "--relative", "-z", "HEAD", "--"];
    Some(&untracked | &names(project, &changed).unwrap_or_default())
}

fn names(project: &Path, arguments: &[&str]) -> Option<HashSet<String>> {
    let output = git::output_with_long_timeout(project, arguments)?;
    Some(output.split_terminator('\0').map(str::to_owned).collect())
}
