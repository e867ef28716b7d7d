//! Lists in `MadeList` what the session made that is known by a name or number: pull requests,
//! Issues, branches, tags, releases, worktrees and subagents in the background.

mod by_command;
mod by_tool;

use handoff_base::text;
use serde::{Deserialize, Serialize};

use super::shell_run::ShellRun;
use crate::call::ToolCall;

const MAX_MADE: usize = 40;
const MAX_SUBAGENTS: usize = 10;
const TITLE_UNITS: usize = 100;
const MAX_NAME_BYTES: usize = 300;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct MadeList(Vec<Made>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Made {
    pub kind: MadeKind,
    /// The name is a number, an id such as `ENG-12`, a name, or a worktree's folder.
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub address: Option<String>,
    /// Only a worktree or a pull request has a branch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MadeKind {
    PullRequest,
    Issue,
    Branch,
    Tag,
    Release,
    Worktree,
    Subagent,
}

enum MadeChange {
    Add(Made),
    Remove(MadeKind, String),
    RenameBranch { from: String, to: String },
}

impl Made {
    /// Returns the word by which a text would mention it: a number without its `#`, an id, a name,
    /// or the last part of a worktree's folder.
    pub fn key(&self) -> &str {
        match self.kind {
            MadeKind::Worktree => self.name.rsplit('/').next().unwrap_or_default(),
            _ => &self.name,
        }
    }

    fn new(kind: MadeKind, name: &str) -> Self {
        Self { kind, name: name.to_owned(), title: None, address: None, branch: None }
    }

    /// Reads the address of a pull request, an Issue or a release, on GitHub or a host like it.
    fn at_address(address: &str) -> Option<Self> {
        let path = address.strip_prefix("https://").or(address.strip_prefix("http://"))?;
        if path.contains(char::is_whitespace) || path.contains(text::CUT_MARK) {
            return None;
        }
        let (rest, name) = path.rsplit_once('/')?;
        let is_number = name.parse::<u32>().is_ok();
        let (kind, name) = match (rest.rsplit('/').next()?, path.split_once("/releases/tag/")) {
            (_, Some((_, tag))) => (MadeKind::Release, tag),
            ("pull" | "pulls" | "merge_requests", _) if is_number => (MadeKind::PullRequest, name),
            ("issues", _) if is_number => (MadeKind::Issue, name),
            _ => return None,
        };
        Some(Self { address: Some(address.to_owned()), ..Self::new(kind, name) })
    }

    fn with_title(self, title: Option<&str>) -> Self {
        Self { title: title.map(|title| text::clip(title, TITLE_UNITS)), ..self }
    }
}

impl MadeList {
    /// Returns what was made and not deleted again, the latest last.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Made> {
        self.0.iter()
    }

    /// `branch` is the one that is checked out. Returns the worktrees that the command removed.
    pub(super) fn note_command(&mut self, run: &ShellRun<'_>, branch: Option<&str>) -> Vec<String> {
        let is_elsewhere = || run.steps.iter().any(|step| step.folder != run.start);
        let mut removed = Vec::new();
        for change in by_command::changes(run) {
            match change {
                MadeChange::Add(mut made) => {
                    if made.kind == MadeKind::PullRequest && !is_elsewhere() {
                        made.branch = self.take_latest_branch(branch, run.call.command());
                    }
                    self.add(made);
                }
                MadeChange::Remove(kind, name) => {
                    self.0.retain(|made| made.kind != kind || made.name != name);
                    if kind == MadeKind::Worktree {
                        removed.push(name);
                    }
                }
                MadeChange::RenameBranch { from, to } => self.rename_branch(&from, &to),
            }
        }
        removed
    }

    pub(super) fn note_tool(&mut self, call: &ToolCall) {
        if let Some(made) = by_tool::made(call) {
            self.add(made);
        }
    }

    pub(super) fn note_subagent(&mut self, id: &str, title: &str) {
        let subagents =
            self.0.iter().enumerate().filter(|(_, made)| made.kind == MadeKind::Subagent);
        if let Some((oldest, _)) = subagents.rev().nth(MAX_SUBAGENTS - 1) {
            self.0.remove(oldest);
        }
        self.add(Made::new(MadeKind::Subagent, id).with_title(Some(title)));
    }

    /// Another session cannot reach a subagent.
    pub(super) fn inherit(&mut self, earlier: &Self) {
        let lasting = earlier.iter().filter(|made| made.kind != MadeKind::Subagent);
        for made in std::mem::replace(&mut self.0, lasting.cloned().collect()) {
            self.add(made);
        }
    }

    fn add(&mut self, made: Made) {
        let len = made.name.len().max(made.address.as_ref().map_or(0, String::len));
        if made.name.is_empty() || len > MAX_NAME_BYTES {
            return;
        }
        // A release says all that its tag would.
        let is_replaced = |old: &Made| {
            let is_its_tag = old.kind == MadeKind::Tag && made.kind == MadeKind::Release;
            old.name == made.name
                && (is_its_tag || (old.kind == made.kind && old.address == made.address))
        };
        self.0.retain(|old| !is_replaced(old));
        self.0.drain(..self.0.len().saturating_sub(MAX_MADE - 1));
        self.0.push(made);
    }

    /// A pull request stands for the branch that was made for it, unless its command may mean
    /// another.
    fn take_latest_branch(&mut self, checked_out: Option<&str>, command: &str) -> Option<String> {
        let names_head = ["--head", " -H ", "--source-branch", "git checkout", "git switch"];
        let is_its_own = |made: &mut Made| {
            made.kind == MadeKind::Branch
                && Some(made.name.as_str()) == checked_out
                && !names_head.iter().any(|word| command.contains(word))
        };
        self.0.pop_if(is_its_own).map(|made| made.name)
    }

    fn rename_branch(&mut self, from: &str, to: &str) {
        for made in &mut self.0 {
            if made.kind == MadeKind::Branch && made.name == from {
                to.clone_into(&mut made.name);
            } else if made.branch.as_deref() == Some(from) {
                made.branch = Some(to.to_owned());
            }
        }
    }
}
