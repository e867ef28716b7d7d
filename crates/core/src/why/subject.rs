//! Works out which lines `why` is asked about, and what `git blame` says of each.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use handoff_base::project::spelling;
use handoff_base::redact::redact;
use handoff_base::{Environment, Timestamp, access, git, store, tr_error};
use serde::Serialize;

const MAX_FILE_BYTES: u64 = 2 << 20;
const MAX_FILES: usize = 200;

pub struct Subject {
    pub files: Vec<File>,
    pub commit: Option<Commit>,
}

pub struct File {
    /// This is its path from the root, with forward slashes.
    pub name: String,
    /// These are its name and those under which its lines were committed.
    pub names: BTreeSet<String>,
    pub text: String,
    pub lines: Vec<Line>,
}

pub struct Line {
    pub number: usize,
    /// It was in a commit by then, so no later edit wrote it.
    pub written_by: Timestamp,
    commit: Option<Commit>,
}

#[derive(Clone, Default, Serialize)]
pub struct Commit {
    pub hash: String,
    pub subject: String,
    pub at: Timestamp,
}

impl Subject {
    pub fn named(env: &Environment, project: &Path, folder: &Path, target: &str) -> Result<Self> {
        let root = git::top_level(project).unwrap_or(project);
        let (name, numbers) =
            split_lines(target).map_or((target, None), |(name, it)| (name, Some(it)));
        let path = spelling::real(&folder.join(name));
        if path.is_file() {
            return Self::of_file(env, root, &path, numbers);
        }
        let revision = format!("{target}^{{commit}}");
        let hash = git::output_with_long_timeout(
            root,
            &["rev-parse", "--verify", "--end-of-options", &revision],
        );
        ensure!(
            hash.is_some() || !path.is_dir(),
            tr_error!(
                "{target:?} is a folder; give one of its files",
                "{target:?} 是目录；请指定其中的一个文件"
            )
        );
        let hash = hash.with_context(|| {
            tr_error!("{target:?} is neither a file nor a commit; give one, as in `handoff why src/main.rs:12`", "{target:?} 既不是文件也不是提交；请指定其中一种，如 `handoff why src/main.rs:12`")
        })?;
        Self::of_commit(env, root, hash.trim())
    }

    fn of_file(
        env: &Environment,
        root: &Path,
        path: &Path,
        asked: Option<RangeInclusive<usize>>,
    ) -> Result<Self> {
        let shown = path.display();
        let name = spelling::below(path, root).with_context(|| {
            tr_error!(
                "{shown} is not in this repository; run the command where the file is",
                "{shown} 不在本仓库中；请到该文件所在的仓库运行"
            )
        })?;
        let name = name.to_string_lossy().replace('\\', "/");
        ensure!(
            !access::is_denied(env, path),
            tr_error!(
                "{shown} was not read, because the user's settings deny that",
                "没有读取 {shown}，因为用户的设置不允许"
            )
        );
        ensure!(
            store::size(path) <= MAX_FILE_BYTES,
            tr_error!(
                "{name} is larger than 2 MB; use `git blame` for it",
                "{name} 超过了 2 MB；请改用 `git blame`"
            )
        );
        let text = store::read_text_lossy(path)?.unwrap_or_default();
        let count = text.lines().count();
        let numbers = asked.clone().unwrap_or(1..=count);
        ensure!(
            count > 0,
            tr_error!(
                "{name} is empty; give a file that has text",
                "{name} 是空的；请指定有内容的文件"
            )
        );
        ensure!(
            !numbers.is_empty() && *numbers.start() > 0 && *numbers.end() <= count,
            tr_error!(
                "{name} has {count} lines; give a number from 1 to {count}",
                "{name} 共 {count} 行；请给出 1 到 {count} 之间的行号"
            )
        );
        let mut file = File::new(name, text);
        if !file.blame(root, &format!("-L{},{}", numbers.start(), numbers.end())) {
            let untracked = |number| Line { number, written_by: Timestamp::MAX, commit: None };
            file.lines = numbers.map(untracked).collect();
        }
        let commit = match &file.lines[..] {
            [only] if asked.is_some() => only.commit.clone(),
            _ => None,
        };
        Ok(Self { files: vec![file], commit })
    }

    fn of_commit(env: &Environment, root: &Path, hash: &str) -> Result<Self> {
        let git = |arguments: &[&str]| git::output_with_long_timeout(root, arguments);
        let changed = [
            "diff-tree",
            "-r",
            "-z",
            "--root",
            "--no-commit-id",
            "--numstat",
            "--diff-filter=d",
            hash,
        ];
        let changed = git(&changed).with_context(|| {
            tr_error!(
                "git cannot list the commit's files; try `git show`",
                "git 无法列出该提交的文件；请试试 `git show`"
            )
        })?;
        // A binary file has "-" for its count of lines.
        let changed = changed.split_terminator('\0').filter(|row| !row.starts_with('-'));
        let names = Vec::from_iter(changed.filter_map(|row| row.splitn(3, '\t').nth(2)));
        ensure!(
            names.len() <= MAX_FILES,
            tr_error!(
                "the commit has more than {MAX_FILES} files; ask about one of them",
                "该提交的文件超过 {MAX_FILES} 个；请只查询其中一个"
            )
        );
        let mut files = Vec::new();
        for name in names.into_iter().filter(|name| !access::is_denied(env, &root.join(name))) {
            let text = git(&["cat-file", "blob", &format!("{hash}:{name}")]).unwrap_or_default();
            let mut file = File::new(name.to_owned(), text);
            if file.text.len() as u64 <= MAX_FILE_BYTES && file.blame(root, &format!("{hash}^!")) {
                file.lines.retain(|line| line.commit.as_ref().is_some_and(|it| it.hash == hash));
                files.push(file);
            }
        }
        files.retain(|file| !file.lines.is_empty());
        let shown =
            git(&["log", "-1", "--no-show-signature", "--format=%ct %s", hash]).unwrap_or_default();
        let (at, subject) = shown.trim_end().split_once(' ').unwrap_or_default();
        let commit = Commit {
            hash: hash.to_owned(),
            subject: redact(subject).to_string(),
            at: at.parse().unwrap_or_default(),
        };
        Ok(Self { files, commit: Some(commit) })
    }
}

/// Reads `FILE:LINE` and `FILE:FIRST-LAST`, and `FILE:LINE:COLUMN` as a compiler prints it.
fn split_lines(target: &str) -> Option<(&str, RangeInclusive<usize>)> {
    let (name, lines) = target.rsplit_once(':')?;
    let (first, last) = lines.split_once('-').unwrap_or((lines, lines));
    let numbers = first.parse().ok()?..=last.parse().ok()?;
    split_lines(name).or(Some((name, numbers)))
}

impl File {
    fn new(name: String, text: String) -> Self {
        Self { names: BTreeSet::from([name.clone()]), name, text, lines: Vec::new() }
    }

    /// Adds the lines that `selection` names, and returns false if git does not know the file.
    fn blame(&mut self, root: &Path, selection: &str) -> bool {
        // With `-M`, a line that an edit copied would be dated by its original.
        let options = "-c core.quotePath=false blame --line-porcelain --no-textconv -w";
        let arguments = Vec::from_iter(options.split(' ').chain([selection, "--", &self.name]));
        let Some(output) = git::output_with_long_timeout(root, &arguments) else { return false };
        let mut number = None;
        let mut commit = Commit::default();
        for row in output.split('\n') {
            let (key, value) = row.split_once(' ').unwrap_or((row, ""));
            match (number, key) {
                (None, hash) => {
                    hash.clone_into(&mut commit.hash);
                    number = value.split(' ').nth(1).and_then(|it| it.parse().ok());
                }
                (Some(known), _) if row.starts_with('\t') => {
                    // Git gives a hash of zeros to a line that is not committed.
                    let is_committed = commit.hash.contains(|digit| digit != '0');
                    let commit = is_committed.then(|| commit.clone());
                    let written_by = commit.as_ref().map_or(Timestamp::MAX, |it| it.at);
                    self.lines.push(Line { number: known, written_by, commit });
                    number = None;
                }
                (_, "committer-time") => commit.at = value.parse().unwrap_or(Timestamp::MAX),
                (_, "summary") => commit.subject = redact(value).to_string(),
                (_, "filename") => _ = self.names.insert(value.to_owned()),
                _ => {}
            }
        }
        true
    }
}
