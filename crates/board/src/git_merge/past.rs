//! What git's log says of a file's lines. A merge that keeps both sides does not tell which of two
//! lines is the changed one, and the log does, after a rebase too.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::Path;

use handoff_base::git;

use crate::FOLDER;

const MAX_COMMITS: &str = "-200";

/// Git is asked only once two lines are to be compared.
pub(super) struct Past<'a> {
    project: &'a Path,
    path: &'a str,
    lines: OnceCell<HashMap<String, Life>>,
}

/// Commits are counted from the oldest.
#[derive(Clone, Copy, Default)]
struct Life {
    first_added: usize,
    /// Set unless it was added again since.
    removed: Option<usize>,
}

impl<'a> Past<'a> {
    /// `path` is from `.working-memory/`.
    pub fn of(project: &'a Path, path: &'a str) -> Self {
        Self { project, path, lines: OnceCell::new() }
    }

    /// Whether a commit took it out, so that only the merge has brought it back.
    pub fn has_removed(&self, line: &str) -> bool {
        self.life(line).is_some_and(|life| life.removed.is_some())
    }

    /// Of two versions of a line, the greater is the later. One that was never committed is the latest.
    pub fn recency(&self, line: &str) -> (bool, usize) {
        self.life(line)
            .map_or((true, usize::MAX), |life| (life.removed.is_none(), life.first_added))
    }

    /// Of the lines that were taken out and that `fits`, the one that went last.
    pub fn last_removed(&self, fits: impl Fn(&str) -> bool) -> Option<&str> {
        let removed =
            self.lines().iter().filter(|(line, life)| life.removed.is_some() && fits(line));
        removed.max_by_key(|(line, life)| (life.removed, *line)).map(|(line, _)| line.as_str())
    }

    fn life(&self, line: &str) -> Option<Life> {
        self.lines().get(line.trim_end()).copied()
    }

    fn lines(&self) -> &HashMap<String, Life> {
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

fn read(log: &str) -> HashMap<String, Life> {
    let mut lives = HashMap::<String, Life>::new();
    for (commit, patch) in log.split('\u{1}').enumerate() {
        let with = |sign: char| patch.lines().filter_map(move |line| line.strip_prefix(sign));
        for line in with('-') {
            lives.entry(line.trim_end().to_owned()).or_default().removed = Some(commit);
        }
        for line in with('+') {
            let new = Life { first_added: commit, removed: None };
            lives.entry(line.trim_end().to_owned()).or_insert(new).removed = None;
        }
    }
    lives
}
