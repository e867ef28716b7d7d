//! Keeping the store in step through a git remote. Only the memories travel: no index, backup or session summary.

use std::collections::HashSet;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

use super::file::{Edit, UPDATED};
use super::store::{
    FORGOTTEN, LOCAL, Store, {self as memories},
};
use super::{Kind, Memory, file};
use crate::redact::redact;
use crate::{Environment, store};

/// A branch of its own, so that naming a repository that has other content does no harm.
const BRANCH: &str = "memories";
const PUSH_ATTEMPTS: usize = 3;
/// The user's hooks, signing and line-end conversion are for their code. Their credentials still apply.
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
    "diff.renames=false",
];

#[derive(Default)]
pub struct Synced {
    pub sent: usize,
    pub received: usize,
    /// For each true conflict, the ids of this machine's version and of the other.
    pub conflicts: Vec<(String, String)>,
    /// Those that were active here, and were closed or forgotten elsewhere.
    pub closed: Vec<Memory>,
}

struct Git<'a>(&'a Path);

/// `remote` is needed the first time, and is remembered once it has answered.
pub fn run(env: &Environment, remote: Option<&str>) -> Result<Synced> {
    let root = memories::root(env);
    let git = Git(&root);
    git.prepare()?;
    let known = git.run(&["config", "handoff.remote"]).ok();
    let remote = remote
        .or(known.as_deref().map(str::trim))
        .context("no remote is set yet; give an empty, private git repository: handoff sync URL")?;
    let remote = Path::new(remote)
        .canonicalize()
        .map_or_else(|_| remote.to_owned(), |folder| folder.display().to_string());
    let mut synced = Synced::default();
    for attempt in 1.. {
        let is_there = !git
            .run(&["ls-remote", "--heads", "--", &remote, BRANCH])
            .context("cannot reach the remote; nothing was changed")?
            .is_empty();
        git.run(&["config", "handoff.remote", &remote])?;
        if is_there {
            git.run(&["fetch", "--quiet", "--", &remote, BRANCH])?;
        }
        merge(env, &git, is_there, &mut synced)?;
        match git.run(&["push", "--quiet", "--", &remote, &format!("HEAD:refs/heads/{BRANCH}")]) {
            Ok(_) => break,
            Err(error) if attempt == PUSH_ATTEMPTS => {
                return Err(
                    error.context("cannot push; the memories here are safe, so run it again")
                );
            }
            Err(_) => {}
        }
    }
    Ok(synced)
}

/// Holds the store's lock, and so must not wait for the network.
fn merge(env: &Environment, git: &Git<'_>, is_there: bool, synced: &mut Synced) -> Result<()> {
    let mut store = Store::open_to_write(env)?;
    // What only the index knows must be in a file to travel.
    for memory in store
        .memories()
        .iter()
        .filter(|memory| memory.file.is_none() || !memory.is_active())
        .cloned()
        .collect::<Vec<_>>()
    {
        let (path, text) = store.file_of(&memory)?;
        if file::read(&text, Memory::default()).status != memory.status {
            let mut edit = Edit::of(&text);
            edit.set_status(memory.kind, memory.status);
            store.put(&path, &edit.finish(env.now))?;
        } else if memory.file.is_none() {
            store.put(&path, &text)?;
        }
    }
    let active: Vec<Memory> =
        store.memories().iter().filter(|memory| memory.is_active()).cloned().collect();
    store.commit()?;
    git.commit_local()?;
    let before = git.run(&["rev-parse", "HEAD"])?;
    if is_there {
        if let Some(stranger) = git
            .run(&["ls-tree", "--name-only", "FETCH_HEAD"])?
            .lines()
            .find(|name| !folders().any(|folder| folder == *name))
        {
            bail!(
                "the remote's branch {BRANCH} holds {stranger}, which is no memory; remove it there, or give another remote"
            );
        }
        let merged = git.run(&[
            "merge",
            "--quiet",
            "--no-commit",
            "--no-edit",
            "--ff",
            "--allow-unrelated-histories",
            "FETCH_HEAD",
        ]);
        let conflicts = git.run(&["diff", "--name-only", "--diff-filter=U"])?;
        ensure!(
            merged.is_ok() || !conflicts.is_empty(),
            merged.err().map(|error| format!("{error:#}")).unwrap_or_default()
        );
        for path in conflicts.lines() {
            synced.conflicts.extend(settle(env, git, path)?);
        }
        git.commit_local()?;
    }
    let changed = |range: &[&str]| {
        Ok::<_, anyhow::Error>(git.run(&[range, &["--", "*.md"]].concat())?.lines().count())
    };
    synced.received += changed(&["diff", "--name-only", before.trim(), "HEAD"])?;
    synced.sent = changed(if is_there {
        &["diff", "--name-only", "FETCH_HEAD", "HEAD"]
    } else {
        &["ls-files"]
    })?;
    store.reload()?;
    let still_active: HashSet<&String> = store
        .memories()
        .iter()
        .filter(|memory| memory.is_active())
        .map(|memory| &memory.id)
        .collect();
    synced.closed.extend(active.into_iter().filter(|memory| !still_active.contains(&memory.id)));
    store.clear_forgotten()
}

/// Changes to different parts of a file are joined. Otherwise the other version becomes a memory of its own.
fn settle(env: &Environment, git: &Git<'_>, path: &str) -> Result<Option<(String, String)>> {
    let [base, ours, theirs] =
        [1, 2, 3].map(|stage| git.run(&["show", &format!(":{stage}:{path}")]).ok());
    let (here, id) = (git.0.join(path), memories::id_of(path));
    if let Some(joined) = base
        .as_ref()
        .zip(ours.as_ref().zip(theirs.as_ref()))
        .and_then(|(base, (ours, theirs))| join(base, ours, theirs))
    {
        return store::replace(&here, joined.as_bytes()).map(|()| None);
    }
    // Two clones of a project each made the record of one task's decision or blocker.
    if let (None, Some(ours), Some(theirs)) = (&base, &ours, &theirs) {
        let [own, other] = [ours, theirs].map(|text| file::read(text, Memory::default()));
        if own.content == other.content {
            return store::replace(
                &here,
                if other.is_active() && !own.is_active() { ours } else { theirs }.as_bytes(),
            )
            .map(|()| None);
        }
    }
    // If one side forgot what the other changed, the change lives on under a new id.
    let (kept, moved) =
        if ours.is_some() && theirs.is_some() { (ours, theirs) } else { (None, ours.or(theirs)) };
    let (copy, mut edit) = (uuid::Uuid::new_v4().to_string(), Edit::of(&moved.unwrap_or_default()));
    edit.set_field("In conflict with", id);
    store::replace(&here.with_file_name(format!("{copy}.md")), edit.finish(env.now).as_bytes())?;
    kept.map_or_else(|| store::remove(&here), |kept| store::replace(&here, kept.as_bytes()))?;
    Ok(Some((id.to_owned(), copy)))
}

/// A three-way merge by field and by section. `None` if both sides changed the same one.
fn join(base: &str, ours: &str, theirs: &str) -> Option<String> {
    let [base, ours, theirs] = [base, ours, theirs].map(parts);
    let text_of = |parts: &[(String, String)], name: &str| {
        parts.iter().find(|(known, _)| known == name).map(|(_, text)| text.trim_end().to_owned())
    };
    let mut names: Vec<&String> = ours.iter().map(|(name, _)| name).collect();
    for (place, (name, _)) in
        theirs.iter().enumerate().filter(|(_, (name, _))| text_of(&ours, name).is_none())
    {
        let after = place
            .checked_sub(1)
            .and_then(|before| names.iter().position(|known| **known == theirs[before].0));
        names.insert(after.map_or(0, |after| after + 1), name);
    }
    let mut joined = String::new();
    for name in names {
        let part = match [&base, &ours, &theirs].map(|parts| text_of(parts, name)) {
            [base, ours, theirs] if theirs == base || theirs == ours => ours,
            [base, ours, theirs] if ours == base => theirs,
            [_, ours, theirs] if name.contains(UPDATED) => ours.max(theirs),
            _ => return None,
        };
        joined.extend(part.map(|part| {
            format!(
                "{}{part}\n{}",
                if part.starts_with("## ") { "\n" } else { "" },
                if part.starts_with("# ") { "\n" } else { "" }
            )
        }));
    }
    Some(joined)
}

/// Each field of the head and each section, under a name that is its own.
fn parts(text: &str) -> Vec<(String, String)> {
    let mut parts = vec![(String::new(), String::new())];
    for line in text.lines() {
        let is_in_head = parts.iter().all(|(name, _)| !name.starts_with("## "));
        let name = if line.starts_with("## ") {
            Some(line)
        } else {
            file::field_of(line).filter(|_| is_in_head).map(|(name, _)| name)
        };
        parts.extend(
            name.filter(|name| parts.iter().all(|(known, _)| known != name))
                .map(|name| (name.to_owned(), String::new())),
        );
        parts.last_mut().into_iter().for_each(|(_, text)| *text += &format!("{line}\n"));
    }
    parts
}

fn folders() -> impl Iterator<Item = &'static str> {
    Kind::ALL.map(Kind::folder).into_iter().chain([FORGOTTEN])
}

impl Git<'_> {
    /// Its repository is apart from any that the user keeps in the store.
    fn run(&self, arguments: &[&str]) -> Result<String> {
        let mut git = Command::new("git");
        git.current_dir(self.0)
            .env("GIT_DIR", self.0.join(LOCAL).join("git"))
            .env("GIT_WORK_TREE", self.0)
            .env_remove("GIT_INDEX_FILE");
        let output = git
            .args(SETTINGS.iter().flat_map(|setting| ["-c", setting]))
            .args(arguments)
            .stdin(Stdio::inherit())
            .output();
        let output = output.context("cannot start git; install it and run this again")?;
        ensure!(
            output.status.success(),
            "git {}: {}",
            arguments[0],
            redact(String::from_utf8_lossy(&output.stderr).trim())
        );
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    fn prepare(&self) -> Result<()> {
        store::create_private_dir(&self.0.join(LOCAL))?;
        self.run(&["init", "--quiet"])?;
        // A merge that was interrupted may have left conflict marks in the files.
        _ = self.run(&["merge", "--abort"]);
        Ok(())
    }

    fn commit_local(&self) -> Result<()> {
        let wanted: Vec<String> =
            folders()
                .map(|folder| {
                    if folder == FORGOTTEN {
                        format!("{folder}/*")
                    } else {
                        format!("{folder}/*.md")
                    }
                })
                .collect();
        let listing = [
            &["ls-files", "--others", "--modified", "--deleted", "--"][..],
            &wanted.iter().map(String::as_str).collect::<Vec<_>>(),
        ]
        .concat();
        let changed = self.run(&listing)?;
        for path in changed.lines() {
            let text = store::read_text(&self.0.join(path))?.unwrap_or_default();
            ensure!(
                redact(&text) == text,
                "{} seems to hold a secret or a private part, so nothing was sent; take that out and run this again",
                self.0.join(path).display()
            );
        }
        let list = self.0.join(LOCAL).join("changed");
        store::replace(&list, changed.as_bytes())?;
        let is_merging = self.run(&["rev-parse", "--quiet", "--verify", "MERGE_HEAD"]).is_ok();
        if !changed.is_empty() {
            self.run(&[
                "--literal-pathspecs",
                "add",
                "--all",
                "--force",
                &format!("--pathspec-from-file={}", list.display()),
            ])?;
        }
        if !changed.is_empty()
            || is_merging
            || self.run(&["rev-parse", "--quiet", "--verify", "HEAD"]).is_err()
        {
            self.run(&["commit", "--quiet", "--allow-empty", "--message", "Update memories"])?;
        }
        Ok(())
    }
}
