//! The git repository that the memories are synced through.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

use crate::memory::Kind;
use crate::memory::store::{FORGOTTEN, LOCAL};
use crate::outbound::Allowed;
use crate::redact::redact;
use crate::store;

/// A branch of its own, so that naming a repository that has other content does no harm.
const BRANCH: &str = "memories";
/// A bare name would also match `feature/memories`, or a tag.
const REFERENCE: &str = "refs/heads/memories";
/// The user's hooks, signing and line-end conversion are for their code. Their credentials still
/// apply.
const SETTINGS: &[&str] = &[
    "user.name=auto-handoff",
    "user.email=auto-handoff@localhost",
    "commit.gpgsign=false",
    "core.hooksPath=/dev/null",
    "core.autocrlf=false",
    "core.symlinks=false",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "merge.renames=false",
    "merge.verifySignatures=false",
    "push.gpgSign=false",
    "diff.renames=false",
];

/// Its history is kept apart from any repository that the user has in the store.
pub struct Repository<'a> {
    pub root: &'a Path,
    allowed: Allowed,
}

/// The texts of a file in conflict. One is `None` where the file does not exist.
pub struct Versions {
    pub base: Option<String>,
    pub ours: Option<String>,
    pub theirs: Option<String>,
}

impl<'a> Repository<'a> {
    pub fn open(root: &'a Path, allowed: Allowed) -> Result<Self> {
        let repository = Self { root, allowed };
        store::create_private_dir(&root.join(LOCAL))?;
        repository.git(&["init", "--quiet"])?;
        // A merge that was interrupted may have left conflict marks in the files.
        _ = repository.git(&["merge", "--abort"]);
        Ok(repository)
    }

    pub fn remembered_remote(&self) -> Option<String> {
        Some(self.git(&["config", "handoff.remote"]).ok()?.trim().to_owned())
    }

    /// Returns whether the remote has memories, which are then at `FETCH_HEAD`.
    pub fn fetch(&self, remote: &str) -> Result<bool> {
        let branches = self
            .git(&["ls-remote", "--heads", "--", remote, REFERENCE])
            .context("cannot reach the remote; nothing was changed")?;
        self.git(&["config", "handoff.remote", remote])?;
        if branches.is_empty() {
            return Ok(false);
        }
        self.git(&["fetch", "--quiet", "--", remote, REFERENCE])?;
        Ok(true)
    }

    pub fn push(&self, remote: &str) -> Result<()> {
        self.git(&["push", "--quiet", "--", remote, &format!("HEAD:{REFERENCE}")]).map(drop)
    }

    /// An earlier release may have committed a secret that it did not know for one. If the files no
    /// longer have it, the commits that the remote lacks become one, without it.
    pub fn clear_unsent(&self, has_fetched: bool) -> Result<()> {
        let (paths, range) = match has_fetched {
            true => (self.git(&["diff", "--name-only", "FETCH_HEAD", "HEAD"])?, "FETCH_HEAD..HEAD"),
            false => (self.git(&["ls-files"])?, "HEAD"),
        };
        for path in paths.lines() {
            self.refuse_secrets(path)?;
        }
        let log =
            self.git(&["log", "--patch", "--no-color", "--no-ext-diff", "--format=", range, "--"])?;
        let added = log
            .lines()
            .filter(|line| !line.starts_with("+++ "))
            .filter_map(|line| line.strip_prefix('+'));
        if self.allowed.first_doubt(&added.collect::<Vec<_>>().join("\n")).is_none() {
            return Ok(());
        }
        let mut arguments = vec!["commit-tree", "HEAD^{tree}", "-m", "Update memories"];
        arguments.extend(["-p", "FETCH_HEAD"].iter().filter(|_| has_fetched));
        let commit = self.git(&arguments)?;
        self.git(&["reset", "--soft", commit.trim()]).map(drop)
    }

    fn refuse_secrets(&self, path: &str) -> Result<()> {
        let path = self.root.join(path);
        let text = store::read_sound_text(&path)?.unwrap_or_default();
        self.allowed.ensure_fit(&path.to_string_lossy(), &text)
    }

    pub fn head(&self) -> Result<String> {
        Ok(self.git(&["rev-parse", "HEAD"])?.trim().to_owned())
    }

    /// Merges what was fetched, without committing. Returns the paths that are in conflict.
    pub fn start_merge(&self) -> Result<Vec<String>> {
        let fetched = self.git(&["ls-tree", "--name-only", "FETCH_HEAD"])?;
        let is_ours =
            |name: &str| name == FORGOTTEN || Kind::ALL.iter().any(|kind| kind.folder() == name);
        if let Some(stranger) = fetched.lines().find(|name| !is_ours(name)) {
            bail!(
                "the remote's branch {BRANCH} holds {stranger}, which is no memory; \
                remove it there, or give another remote"
            );
        }
        let merged = self.git(&[
            "merge",
            "--quiet",
            "--no-commit",
            "--no-edit",
            "--ff",
            "--allow-unrelated-histories",
            "FETCH_HEAD",
        ]);
        let conflicts = self.git(&["diff", "--name-only", "--diff-filter=U"])?;
        if conflicts.is_empty() {
            merged?;
        }
        Ok(conflicts.lines().map(str::to_owned).collect())
    }

    pub fn versions(&self, path: &str) -> Versions {
        let at_stage = |stage: u8| self.git(&["show", &format!(":{stage}:{path}")]).ok();
        Versions { base: at_stage(1), ours: at_stage(2), theirs: at_stage(3) }
    }

    /// How many memories differ between `commit` and `HEAD`.
    pub fn count_changed_since(&self, commit: &str) -> Result<usize> {
        Ok(self.git(&["diff", "--name-only", commit, "HEAD", "--", "*.md"])?.lines().count())
    }

    pub fn count_all(&self) -> Result<usize> {
        Ok(self.git(&["ls-files", "--", "*.md"])?.lines().count())
    }

    /// Commits the memories as they are on disk, which also concludes a merge.
    pub fn commit(&self) -> Result<()> {
        let changed = self.changed_paths()?;
        for path in changed.lines() {
            self.refuse_secrets(path)?;
        }
        if !changed.is_empty() {
            // There may be more paths than a command line can hold.
            let list = self.root.join(LOCAL).join("changed");
            store::replace(&list, changed.as_bytes())?;
            let from_list = format!("--pathspec-from-file={}", list.display());
            self.git(&["--literal-pathspecs", "add", "--all", "--force", &from_list])?;
        }
        if !changed.is_empty() || self.has("MERGE_HEAD") || !self.has("HEAD") {
            self.git(&["commit", "--quiet", "--allow-empty", "--message", "Update memories"])?;
        }
        Ok(())
    }

    /// One on each line.
    fn changed_paths(&self) -> Result<String> {
        let memories = Kind::ALL.map(|kind| format!("{}/*.md", kind.folder()));
        let forgotten = format!("{FORGOTTEN}/*");
        let mut arguments = vec!["ls-files", "--others", "--modified", "--deleted", "--"];
        arguments.extend(memories.iter().map(String::as_str));
        arguments.push(&forgotten);
        self.git(&arguments)
    }

    fn has(&self, reference: &str) -> bool {
        self.git(&["rev-parse", "--quiet", "--verify", reference]).is_ok()
    }

    /// It has no time limit and keeps the terminal, because git may ask the user for a password.
    fn git(&self, arguments: &[&str]) -> Result<String> {
        let output = Command::new("git")
            .current_dir(self.root)
            .env("GIT_DIR", self.root.join(LOCAL).join("git"))
            .env("GIT_WORK_TREE", self.root)
            .env_remove("GIT_INDEX_FILE")
            .args(SETTINGS.iter().flat_map(|setting| ["-c", setting]))
            .args(arguments)
            .stdin(Stdio::inherit())
            .output()
            .context("cannot start git; install it and run this again")?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "git {}: {}", arguments[0], redact(complaint.trim()));
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}
