//! [`Commits`] indexes a project's commits, so that a step finds its own without reading all the
//! others.

use std::collections::{BTreeMap, HashMap};
use std::ops::Bound;
use std::sync::OnceLock;

use handoff_base::Timestamp;
use handoff_base::text::phrase;

pub(super) struct Commit {
    pub hash: String,
    pub at: Timestamp,
    pub subject: String,
    /// This is the subject as [`gist`] gives it.
    pub gist: String,
}

/// Each index holds places in `all`, in their order.
#[derive(Default)]
pub(super) struct Commits {
    /// The latest commit comes first.
    pub all: Vec<Commit>,
    by_hash: BTreeMap<String, usize>,
    reverts: Vec<usize>,
    by_word: OnceLock<HashMap<String, Vec<usize>>>,
}

/// Stands for the latest `count` commits, which may have carried out a plan.
#[derive(Clone, Copy)]
pub(super) struct RecentCommits<'a> {
    pub commits: &'a Commits,
    pub count: usize,
}

impl Commits {
    /// Each line of `log` is a hash, a time and a subject.
    pub fn read(log: &str) -> Self {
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
        let all: Vec<Commit> = log.lines().filter_map(commit).collect();
        Self {
            by_hash: all.iter().map(|commit| commit.hash.clone()).zip(0..).collect(),
            reverts: (0..all.len()).filter(|at| all[*at].subject.starts_with("Revert ")).collect(),
            by_word: OnceLock::new(),
            all,
        }
    }

    pub fn place_of(&self, hash: &str) -> Option<usize> {
        self.by_hash.get(hash).copied()
    }

    /// Returns the commits that have the rarest of `words`, or `None` if there are no words.
    fn with_rarest(&self, words: &[&str]) -> Option<&[usize]> {
        let by_word = self.by_word.get_or_init(|| {
            let mut by_word = HashMap::<&str, Vec<usize>>::new();
            for (place, commit) in self.all.iter().enumerate() {
                for word in commit.gist.split(' ') {
                    by_word.entry(word).or_default().push(place);
                }
            }
            by_word.into_iter().map(|(word, places)| (word.to_owned(), places)).collect()
        });
        let lists = words.iter().map(|word| by_word.get(*word).map_or(&[][..], Vec::as_slice));
        lists.min_by_key(|places| places.len())
    }
}

impl<'a> RecentCommits<'a> {
    /// Returns the latest commit with just that gist, unless it was reverted since.
    pub fn with_gist(self, gist: &str) -> Option<&'a Commit> {
        let Commits { all, reverts, .. } = self.commits;
        let words: Vec<&str> = gist.split(' ').collect();
        let place = self.first(&words, |commit| commit.gist == gist)?;
        let mut later = reverts.iter().take_while(|revert| **revert < place);
        (!later.any(|revert| all[*revert].gist.ends_with(gist))).then(|| &all[place])
    }

    /// Returns the latest commit whose gist has `text` in it.
    pub fn containing(self, text: &str) -> Option<&'a Commit> {
        let words: Vec<&str> = text.split(' ').collect();
        // The first and the last may be parts of longer words.
        let whole = words.get(1..words.len() - 1).unwrap_or_default();
        self.first(whole, |commit| commit.gist.contains(text)).map(|place| &self.commits.all[place])
    }

    pub fn with_hash(self, start: &str) -> Option<&'a Commit> {
        let from = self.commits.by_hash.range::<str, _>((Bound::Included(start), Bound::Unbounded));
        let places = from.take_while(|(hash, _)| hash.starts_with(start)).map(|(_, place)| *place);
        places.min().filter(|place| *place < self.count).map(|place| &self.commits.all[place])
    }

    /// Returns the place of the latest commit that `fits` accepts. Any such commit must have all of
    /// `words`.
    fn first(self, words: &[&str], fits: impl Fn(&Commit) -> bool) -> Option<usize> {
        let fits = |place: &usize| fits(&self.commits.all[*place]);
        match self.commits.with_rarest(words) {
            Some(places) => places.iter().copied().take_while(|at| *at < self.count).find(fits),
            None => (0..self.count).find(fits),
        }
    }
}

/// Returns a subject normalized, and without its `feat(scope):` and its `(#12)`.
pub(super) fn gist(subject: &str) -> String {
    let text = subject
        .split_once(": ")
        .filter(|(kind, _)| !kind.contains(' '))
        .map_or(subject, |(_, text)| text);
    phrase::normalize(text.rsplit_once(" (#").map_or(text, |(text, _)| text))
}
