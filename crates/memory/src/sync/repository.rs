//! A `Repository` is the git repository that one sync works in.
//!
//! It is made for that sync and removed after it. So it keeps no forgotten text, a killed sync
//! leaves no lock, and it can have the remote's object format. Only git's plumbing is used, and git
//! never writes in the store, so the user's filters, hooks and merge settings play no part.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use handoff_base::redact::redact;
use handoff_base::{store, tr_error};
use tempfile::TempDir;

use crate::Kind;
use crate::store::{FORGOTTEN, LOCAL, MAX_FILE};

pub const FOLDER_PREFIX: &str = "git-";
/// A branch of its own, so that naming a repository that has other content does no harm.
const BRANCH: &str = "memories";
/// A bare name would also match `feature/memories`, or a tag.
const REFERENCE: &str = "refs/heads/memories";
const SHA256_DIGITS: usize = 64;
/// The user's hooks and signing are for their code. Their credentials still apply.
const SETTINGS: &[&str] = &[
    "user.name=auto-handoff",
    "user.email=auto-handoff@localhost",
    "commit.gpgSign=false",
    "push.gpgSign=false",
    "push.recurseSubmodules=no",
    "fetch.recurseSubmodules=no",
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "gc.auto=0",
    "maintenance.auto=false",
];
/// These would lead git into another repository, as when a git hook runs the sync.
const FOREIGN_VARIABLES: [&str; 7] = [
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
    "GIT_NAMESPACE",
];

/// This maps a file's path in the store to git's id for its content.
pub type Tree = BTreeMap<String, String>;

pub struct Repository<'a> {
    root: &'a Path,
    folder: TempDir,
    /// These are the remote's commits, the latest first.
    pub history: Vec<String>,
}

impl<'a> Repository<'a> {
    /// An empty remote does not show its object format, so `may_be_sha256` decides for it.
    pub fn fetch(root: &'a Path, remote: &str, may_be_sha256: bool) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix(FOLDER_PREFIX).tempdir_in(root.join(LOCAL));
        let folder = folder
            .with_context(|| tr_error!("cannot write in {}", "无法在 {} 中写入", root.display()))?;
        let mut repository = Self { root, folder, history: Vec::new() };
        let branches =
            repository.git(&["ls-remote", "--heads", "--", remote]).with_context(|| {
                tr_error!(
                    "cannot reach the remote; nothing was changed",
                    "无法连接远程仓库；没有做任何改动"
                )
            })?;
        let is_sha256 = branches.find('\t').map_or(may_be_sha256, |end| end == SHA256_DIGITS);
        let mut init = command(root, repository.folder.path());
        init.env("GIT_DEFAULT_HASH", if is_sha256 { "sha256" } else { "sha1" });
        output(init, &["init", "--quiet", "--bare", "--template="])?;
        if branches.lines().any(|line| line.split('\t').nth(1) == Some(REFERENCE)) {
            repository.git(&["fetch", "--quiet", "--no-tags", "--", remote, REFERENCE])?;
            let history = repository.git(&["rev-list", "FETCH_HEAD", "--"])?;
            repository.history = history.lines().map(str::to_owned).collect();
        }
        Ok(repository)
    }

    pub fn tree_of(&self, commit: Option<&String>) -> Result<Tree> {
        let mut tree = Tree::new();
        let Some(commit) = commit else { return Ok(tree) };
        for entry in self.git(&["ls-tree", "-r", "-l", "-z", commit])?.split_terminator('\0') {
            let (facts, path) = entry.split_once('\t').unwrap_or_default();
            let (folder, name) = path.split_once('/').unwrap_or((path, ""));
            ensure!(
                folders().any(|ours| ours == folder),
                tr_error!(
                    "the remote's branch {BRANCH} holds {folder}, which is no memory; \
                remove it there, or give another remote",
                    "远程分支 {BRANCH} 中的 {folder} 不是记忆；请在那边删除它，或换一个远程仓库"
                )
            );
            if let [_, "blob", id, size] = facts.split_whitespace().collect::<Vec<_>>()[..]
                && travels(folder, name)
            {
                ensure!(
                    size.parse().is_ok_and(|size: u64| size <= MAX_FILE),
                    tr_error!(
                        "{path} on the remote's branch {BRANCH} is over 1 MB; remove it there",
                        "远程分支 {BRANCH} 中的 {path} 超过了 1 MB；请在那边删除它"
                    )
                );
                tree.insert(path.to_owned(), id.to_owned());
            }
        }
        Ok(tree)
    }

    /// Takes in the store's files as they are, byte for byte.
    pub fn tree_of_store(&self) -> Result<Tree> {
        let paths = files_to_send(self.root)?;
        let arguments = ["hash-object", "-w", "--no-filters", "--stdin-paths"];
        let ids = self.feed(&arguments, paths.iter().map(|path| format!("{path}\n")))?;
        let ids = String::from_utf8_lossy(&ids);
        Ok(paths.into_iter().zip(ids.lines().map(str::to_owned)).collect())
    }

    /// Returns the contents that have these ids.
    pub fn contents<'i>(&self, ids: &[&'i String]) -> Result<HashMap<&'i String, Vec<u8>>> {
        let lines = ids.iter().map(|id| format!("{id}\n"));
        let all = self.feed(&["cat-file", "--batch=%(objectsize)"], lines)?;
        let mut rest = &all[..];
        let mut next = || {
            let start = memchr::memchr(b'\n', rest)? + 1;
            let size: usize = str::from_utf8(&rest[..start]).ok()?.trim().parse().ok()?;
            let content = rest.get(start..start + size)?.to_vec();
            rest = rest.get(start + size + 1..)?;
            Some(content)
        };
        ids.iter()
            .map(|id| {
                Ok((
                    *id,
                    next().with_context(|| {
                        tr_error!("git lacks a file; run it again", "git 缺少一个文件；请重新运行")
                    })?,
                ))
            })
            .collect()
    }

    /// Makes a commit after the remote's latest, in which `paths` are as `tree` has them.
    pub fn commit(&self, paths: &[&String], tree: &Tree) -> Result<String> {
        let parent = self.history.first();
        if let Some(parent) = parent {
            self.git(&["read-tree", parent])?;
        }
        let entry = |path: &&String| match tree.get(*path) {
            Some(id) => format!("100644 {id}\t{path}\0"),
            None => format!("0 {}\t{path}\0", "0".repeat(parent.map_or(0, String::len))),
        };
        self.feed(&["update-index", "-z", "--index-info"], paths.iter().map(entry))?;
        let tree = self.git(&["write-tree"])?;
        let mut arguments = vec!["commit-tree", tree.trim(), "-m", "Update memories"];
        if let Some(parent) = parent {
            arguments.extend(["-p", parent]);
        }
        Ok(self.git(&arguments)?.trim().to_owned())
    }

    pub fn push(&self, remote: &str, commit: &str) -> Result<()> {
        self.git(&["push", "--quiet", "--", remote, &format!("{commit}:{REFERENCE}")]).map(drop)
    }

    fn git(&self, arguments: &[&str]) -> Result<String> {
        git_in(self.root, self.folder.path(), arguments)
    }

    /// The input goes through a file, since a pipe could fill while git waits to write.
    fn feed(&self, arguments: &[&str], input: impl Iterator<Item = String>) -> Result<Vec<u8>> {
        let path = self.folder.path().join("input");
        store::replace(&path, input.collect::<String>().as_bytes())?;
        let mut git = command(self.root, self.folder.path());
        git.stdin(File::open(path)?);
        output(git, arguments)
    }
}

/// Refuses a file that is too large to be a memory, before anything has read it.
pub fn files_to_send(root: &Path) -> Result<Vec<String>> {
    let mut paths = Vec::new();
    for folder in folders() {
        let entries =
            store::unless_missing(fs::read_dir(root.join(folder))).with_context(|| {
                tr_error!("cannot list {}", "无法列出 {}", root.join(folder).display())
            })?;
        for entry in entries.into_iter().flatten() {
            let entry = entry?;
            let name = entry.file_name();
            let Some(name) = name.to_str().filter(|name| travels(folder, name)) else { continue };
            let file = entry.metadata()?;
            if !file.is_file() || file.len() > MAX_FILE {
                bail!(tr_error!(
                    "{} is no memory, since it is over 1 MB or not a plain file; move it away, and run this again",
                    "{} 超过了 1 MB 或不是普通文件，不能算作记忆；请把它移走后重新运行",
                    entry.path().display()
                ));
            }
            paths.push(format!("{folder}/{name}"));
        }
    }
    Ok(paths)
}

fn folders() -> impl Iterator<Item = &'static str> {
    Kind::ALL.map(Kind::folder).into_iter().chain([FORGOTTEN])
}

/// Returns whether a file is synced. Any other is left as it is, here and on the remote.
fn travels(folder: &str, name: &str) -> bool {
    let is_odd = |letter: char| letter.is_control() || ['/', '\\'].contains(&letter);
    let is_plain = !name.is_empty() && !name.starts_with('.') && !name.contains(is_odd);
    is_plain
        && !store::is_leftover(Path::new(name))
        && (folder == FORGOTTEN || name.ends_with(".md"))
}

pub fn git_in(root: &Path, repository: &Path, arguments: &[&str]) -> Result<String> {
    Ok(String::from_utf8_lossy(&output(command(root, repository), arguments)?).into_owned())
}

/// It has no time limit and keeps the terminal, because git may ask the user for a password.
fn command(root: &Path, repository: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(root).env("GIT_DIR", repository).env("LANGUAGE", "en").stdin(Stdio::inherit());
    for variable in FOREIGN_VARIABLES {
        git.env_remove(variable);
    }
    git.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
    git
}

fn output(mut git: Command, arguments: &[&str]) -> Result<Vec<u8>> {
    let output = git.args(arguments).output();
    let output = output.with_context(|| {
        tr_error!(
            "cannot start git; install it and run this again",
            "无法启动 git；请安装后重新运行"
        )
    })?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "git {}: {}", arguments[0], redact(complaint.trim()));
    Ok(output.stdout)
}
