//! [`LineHistory`] says when git's log added and removed each line of a file. A merge that keeps
//! both sides does not tell which of two lines is the changed one, but the log does, after a rebase
//! too.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::Path;

use handoff_base::git;

use crate::FOLDER;

const MAX_COMMITS: &str = "-200";

/// Git is asked only once two lines are to be compared.
pub(super) struct LineHistory<'a> {
    project: &'a Path,
    path: &'a str,
    lines: OnceCell<HashMap<String, Lifespan>>,
}

/// Commits are counted from the oldest.
#[derive(Clone, Copy, Default)]
struct Lifespan {
    first_added: usize,
    /// This is `None` if the line was never removed, or was added again since.
    removed: Option<usize>,
}

impl<'a> LineHistory<'a> {
    /// `path` is relative to `.working-memory/`.
    pub fn of(project: &'a Path, path: &'a str) -> Self {
        Self { project, path, lines: OnceCell::new() }
    }

    /// Returns whether a commit took the line out, so that only the merge has brought it back.
    pub fn has_removed(&self, line: &str) -> bool {
        self.lifespan(line).is_some_and(|lifespan| lifespan.removed.is_some())
    }

    /// Returns a key that is greater for the later of two versions of a line. One that was never
    /// committed is the latest.
    pub fn recency(&self, line: &str) -> (bool, usize) {
        self.lifespan(line).map_or((true, usize::MAX), |lifespan| {
            (lifespan.removed.is_none(), lifespan.first_added)
        })
    }

    /// Returns the line that was removed last, of those that `fits` accepts.
    pub fn last_removed(&self, fits: impl Fn(&str) -> bool) -> Option<&str> {
        let removed =
            self.lines().iter().filter(|(line, lifespan)| lifespan.removed.is_some() && fits(line));
        removed
            .max_by_key(|(line, lifespan)| (lifespan.removed, *line))
            .map(|(line, _)| line.as_str())
    }

    fn lifespan(&self, line: &str) -> Option<Lifespan> {
        self.lines().get(line.trim_end()).copied()
    }

    fn lines(&self) -> &HashMap<String, Lifespan> {
        self.lines.get_or_init(|| read(&self.log().unwrap_or_default()))
    }

    fn log(&self) -> Option<String> {
        git::top_level(self.project)?;
        // A task keeps its name when it is archived, so the log of both places is read.
        let name = self.path.rsplit('/').next()?;
        let escaped: String = name
            .chars()
            .flat_map(|mark| "*?[\\".contains(mark).then_some('\\').into_iter().chain([mark]))
            .collect();
        let files = format!(":(glob){FOLDER}/**/{escaped}");
        let order = ["log", MAX_COMMITS, "--full-history", "--author-date-order", "--reverse"];
        let form = ["--format=%x01", "--patch", "--unified=0", "--find-renames", "--no-color"];
        let plain = ["--no-show-signature", "--no-ext-diff", "--no-textconv", "--no-follow"];
        // `MERGE_HEAD` is there only while a merge has stopped.
        let commits = ["--ignore-missing", "HEAD", "MERGE_HEAD", "--", &files];
        git::output(self.project, &[&order[..], &form, &plain, &commits].concat())
    }
}

fn read(log: &str) -> HashMap<String, Lifespan> {
    let mut lifespans = HashMap::<String, Lifespan>::new();
    for (commit, patch) in log.split('\u{1}').enumerate() {
        let with = |sign: char| patch.lines().filter_map(move |line| line.strip_prefix(sign));
        for line in with('-') {
            lifespans.entry(line.trim_end().to_owned()).or_default().removed = Some(commit);
        }
        for line in with('+') {
            let new = Lifespan { first_added: commit, removed: None };
            lifespans.entry(line.trim_end().to_owned()).or_insert(new).removed = None;
        }
    }
    lifespans
}
