//! Checks the files that notes and memories name, and says which of them are no longer there.
//!
//! Git is asked once about a name, and again only when the disk no longer bears its answer out.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::cache::{Memo, Stamp};
use crate::redact::redact;
use crate::text::{Language, code_span, file_names};
use crate::{Environment, git, text, tr};

const FATES: Memo<Fate> = Memo::new("named_files");
const MAX_NAMES: usize = 2_000;
const MAX_COMMITS: &str = "--max-count=500";

#[derive(Clone, Debug, Default)]
pub struct MissingFiles(BTreeMap<String, Fate>);

/// Each path starts at the top of the worktree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Fate {
    Present(String),
    Deleted(String),
    Renamed {
        from: String,
        to: String,
    },
    /// It was seen once, and git does not know what became of it.
    Vanished(String),
    /// No such file was ever seen, so it may be no file at all.
    Unknown,
}

struct Worktree<'a> {
    top: &'a Path,
    project: &'a Path,
}

impl MissingFiles {
    pub fn among<'t>(
        env: &Environment,
        project: &Path,
        texts: impl IntoIterator<Item = &'t str>,
    ) -> Self {
        let names =
            BTreeSet::from_iter(texts.into_iter().flat_map(file_names::all).take(MAX_NAMES));
        let worktree = Worktree::of(project);
        let id =
            |name| format!("{:x}", text::fingerprint(format!("{}\n{name}", project.display())));
        let ids = Vec::from_iter(names.iter().map(id));
        let keys = Vec::from_iter(ids.iter().map(|id| (id.as_str(), Stamp::default())));
        let known = FATES.get(env, &keys);
        let history = std::cell::LazyCell::new(|| History::of(worktree.top));
        let fate = |(name, known): (&&str, &Option<Fate>)| match (worktree.find(name), known) {
            (Some(path), _) => Fate::Present(path),
            (None, Some(known)) if worktree.bears_out(known) => known.clone(),
            (None, known) => history.fate_of(&worktree.inner(name), known.as_ref(), &worktree),
        };
        let fates = Vec::from_iter(names.iter().zip(&known).map(fate));
        let is_new = |index: &usize| known[*index].as_ref() != Some(&fates[*index]);
        let new = Vec::from_iter((0..fates.len()).filter(is_new));
        if !new.is_empty() {
            FATES.put(env, new.into_iter().map(|index| (keys[index], &fates[index])));
        }
        let all = names.into_iter().map(str::to_owned).zip(fates);
        Self(all.filter(|(_, fate)| !matches!(fate, Fate::Present(_) | Fate::Unknown)).collect())
    }

    pub fn note_present(env: &Environment, project: &Path, text: &str) {
        let worktree = Worktree::of(project);
        Self::among(env, project, file_names::all(text).filter(|it| worktree.find(it).is_some()));
    }

    /// Returns what is to be said after `text`, which is nothing if all its files are there.
    pub fn remark(&self, text: &str, language: Language) -> Option<String> {
        if self.0.is_empty() {
            return None;
        }
        let names = BTreeSet::from_iter(file_names::all(text));
        let remarks = Vec::from_iter(names.into_iter().filter_map(|name| {
            let file = code_span(name);
            Some(match self.0.get(name)? {
                Fate::Renamed { to, .. } => {
                    let to = code_span(&redact(to));
                    tr!(language, "{file} has been renamed to {to}", "{file} 已改名为 {to}")
                }
                Fate::Deleted(_) => tr!(language, "{file} has been deleted", "{file} 已被删除"),
                _ => tr!(language, "{file} has been deleted or moved", "{file} 已被删除或移走"),
            })
        }));
        (!remarks.is_empty()).then(|| remarks.join("; "))
    }

    pub fn mark(&self, line: String, language: Language) -> String {
        match self.remark(&line, language) {
            Some(remark) => format!("{line} [{remark}]"),
            None => line,
        }
    }

    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }
}

impl<'a> Worktree<'a> {
    fn of(project: &'a Path) -> Self {
        Self { top: git::top_level(project).unwrap_or(project), project }
    }

    fn inner(&self, name: &str) -> String {
        let path = Path::new(name);
        path.strip_prefix(self.top).unwrap_or(path).to_string_lossy().replace('\\', "/")
    }

    /// What lies outside the worktree is not looked at, since it may be on a drive that hangs.
    fn find(&self, name: &str) -> Option<String> {
        let mut places = [self.project, self.top].into_iter().map(|folder| folder.join(name));
        let is_inside = |path: &PathBuf| path.starts_with(self.top) && !name.contains("..");
        Some(self.inner(&places.find(|path| is_inside(path) && path.exists())?.to_string_lossy()))
    }

    fn has(&self, path: &str) -> bool {
        self.top.join(path).exists()
    }

    fn bears_out(&self, fate: &Fate) -> bool {
        match fate {
            Fate::Present(path) => self.has(path),
            Fate::Deleted(path) | Fate::Vanished(path) => !self.has(path),
            Fate::Renamed { from, to } => !self.has(from) && self.has(to),
            Fate::Unknown => true,
        }
    }
}

#[derive(Default)]
struct History {
    /// The paths are divided by NUL. They are `None` if git did not list them in time.
    files: Option<String>,
    /// Each is a path that went, with the one that it became. The latest comes first.
    removals: Vec<(String, Option<String>)>,
}

impl History {
    fn of(top: &Path) -> Self {
        if !top.join(".git").exists() {
            return Self { files: Some(String::new()), ..Self::default() };
        }
        let options = ["-z", "-M", "--name-status", "--diff-filter=DR"];
        let commands = [
            vec!["ls-files", "-z"],
            [&["diff", "--no-ext-diff"][..], &options, &["HEAD", "--"]].concat(),
            [&["log", "--no-show-signature", "--format=", MAX_COMMITS][..], &options, &["--"]]
                .concat(),
        ];
        let mut outputs = crate::parallel::map(&commands, |it| git::output(top, it)).into_iter();
        let files = outputs.next().flatten();
        let changes = String::from_iter(outputs.flatten());
        let mut fields = changes.split('\0');
        let removals = std::iter::from_fn(|| {
            let is_rename = fields.next()?.trim_start().starts_with('R');
            let from = fields.next()?.to_owned();
            Some((from, if is_rename { fields.next().map(str::to_owned) } else { None }))
        });
        Self { files, removals: removals.collect() }
    }

    fn fate_of(&self, name: &str, known: Option<&Fate>, worktree: &Worktree<'_>) -> Fate {
        let is_named = |path: &str| {
            path.strip_suffix(name).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
        };
        let Some(files) = &self.files else { return Fate::Unknown };
        if let Some(path) = files.split('\0').find(|path| is_named(path) && worktree.has(path)) {
            return Fate::Present(path.to_owned());
        }
        let Some(index) = self.removals.iter().position(|(from, _)| is_named(from)) else {
            return match known {
                Some(Fate::Present(path)) => Fate::Vanished(path.clone()),
                _ => Fate::Unknown,
            };
        };
        let (from, mut to) = self.removals[index].clone();
        for (later_from, later_to) in self.removals[..index].iter().rev() {
            if to.as_ref() == Some(later_from) {
                to.clone_from(later_to);
            }
        }
        match to.filter(|to| worktree.has(to)) {
            _ if worktree.has(&from) => Fate::Present(from),
            Some(to) => Fate::Renamed { from, to },
            None => Fate::Deleted(from),
        }
    }
}
