//! Brings a task's file in line with its Issue.

use anyhow::Result;
use handoff_base::redact::redact;
use handoff_base::tr;

use super::body::Snapshot;
use super::contents::IssueContents;
use super::{Source, state};
use crate::file::{Field, TaskFile};
use crate::workspace::Workspace;
use crate::{Task, merge};

/// Merges the Issue into `task`. Content decides first, against the last version that both had. The
/// recorded times only settle a true conflict.
pub fn take_in(
    workspace: &mut Workspace<'_>,
    task: &mut Task,
    contents: &IssueContents,
) -> Result<Source> {
    let number = contents.number;
    let theirs = &contents.snapshot;
    let source = match joined(workspace, task, contents)? {
        None => Source::Local,
        Some((mut joined, source)) => {
            // Another clone may have finished it without knowing of the work here.
            if task.path.starts_with("archive/") || (source == Source::Both && joined.is_finished())
            {
                joined.phase.clone_from(&task.phase);
                joined.status.clone_from(&task.status);
            }
            let commit = joined.file.in_footer("git").map(str::to_owned);
            let at = theirs.at.max(workspace.saved_at(task).unwrap_or_default());
            *task = joined;
            task.file.set_issue(number);
            workspace.save_anywhere(task, commit.as_deref(), at)?;
            source
        }
    };
    state::save_base(workspace, number, theirs).map(|()| source)
}

pub fn rebuild(
    workspace: &mut Workspace<'_>,
    contents: &IssueContents,
    makes_active: bool,
) -> Result<Task> {
    let number = contents.number;
    let theirs = &contents.whole;
    let mut linked = workspace.tasks.iter().filter(|task| task.issue() == Some(number));
    let at_its_place = contents.path.as_ref().and_then(|path| workspace.task(path));
    let is_it =
        |task: &&Task| task.issue().map_or(task.title() == theirs.title(), |issue| issue == number);
    let mut task = match (at_its_place.filter(is_it).or(linked.next()).cloned(), &contents.path) {
        (Some(own), _) => {
            if own.file.substance() != theirs.file.substance() {
                keep_as_backup(workspace, &own)?;
            }
            in_place_of(&own, theirs)
        }
        (None, Some(path)) if !workspace.folder.has(path) => {
            Task { path: path.clone(), ..theirs.clone() }
        }
        (None, _) => {
            Task { path: workspace.blank_task("task", theirs.title())?.path, ..theirs.clone() }
        }
    };
    task.file.set_issue(number);
    let commit = task.file.in_footer("git").map(str::to_owned);
    workspace.save(&mut task, commit.as_deref(), contents.snapshot.at, makes_active)?;
    state::save_base(workspace, number, &contents.snapshot).map(|()| task)
}

/// Returns the merged task and its source, or `None` if the Issue has nothing new.
fn joined(
    workspace: &mut Workspace<'_>,
    task: &Task,
    contents: &IssueContents,
) -> Result<Option<(Task, Source)>> {
    let theirs = &contents.snapshot;
    let at = workspace.saved_at(task).unwrap_or_default();
    let ours = Snapshot::of(task, at, contents.room());
    let base = state::base(workspace, contents.number)?;
    let was_overwritten = base.as_ref().is_some_and(|base| !theirs.follows(base));
    let base = base.filter(|base| !was_overwritten && base.is_partial == theirs.is_partial);
    // What came with a clone may be ahead of the Issue.
    let is_nothing_new = |base: &Snapshot| {
        base.says_the_same(theirs) || (base.writes.is_empty() && theirs.at < base.at)
    };
    if theirs.says_the_same(&ours) || base.as_ref().is_some_and(is_nothing_new) {
        return Ok(None);
    }
    let other = in_place_of(task, &theirs.task());
    let text = task.file.sheet().text();
    // Redacted text and a cut-down copy must not replace the real thing.
    let may_replace = !theirs.is_partial && !ours.is_partial && redact(&text) == text;
    let is_unchanged = base.as_ref().is_some_and(|base| base.says_the_same(&ours));
    if may_replace && is_unchanged {
        return Ok(Some((other, Source::Remote)));
    }
    // Against an empty task, all that either side has counts as added.
    let empty = was_overwritten.then(|| Task { file: TaskFile::default(), ..task.clone() });
    let ancestor = base.as_ref().map(Snapshot::task).or(empty);
    let is_later = theirs.at > at;
    let joined = if !is_later {
        merge::join(task, &other, ancestor.as_ref())
    } else if may_replace {
        merge::join(&other, task, ancestor.as_ref())
    } else {
        with_progress_of(merge::join(task, &other, ancestor.as_ref()), &other, ancestor.as_ref())
    };
    if is_later && !is_unchanged && joined.file.substance() != task.file.substance() {
        keep_as_backup(workspace, task)?;
    } else if !is_later && ancestor.is_some() && !is_unchanged && !theirs.is_partial {
        keep_as_backup(workspace, &other)?;
    }
    let source = if is_unchanged || (is_later && ancestor.is_none()) {
        Source::Remote
    } else {
        Source::Both
    };
    Ok((joined != *task).then_some((joined, source)))
}

/// Gives `task` the next action, phase and status of `later`, if that has changed the next action.
fn with_progress_of(mut task: Task, later: &Task, ancestor: Option<&Task>) -> Task {
    if let Some(next) = later.file.next()
        && ancestor.is_none_or(|old| old.file.next() != Some(next))
    {
        task.file.set(Field::Next, next);
        task.phase.clone_from(&later.phase);
        task.status.clone_from(&later.status);
    }
    task
}

/// Returns `theirs` with the path, line ends and byte-order mark of `own`.
fn in_place_of(own: &Task, theirs: &Task) -> Task {
    let file = TaskFile::read(own.file.sheet().in_same_form(&theirs.file.sheet().text()));
    Task { path: own.path.clone(), file, ..theirs.clone() }
}

fn keep_as_backup(workspace: &mut Workspace<'_>, loser: &Task) -> Result<()> {
    let backup = workspace.back_up(loser)?;
    workspace.notices.push(tr!(
        workspace.language,
        "The file and the Issue differed. The version that gave way is {backup}.",
        "任务文件与 Issue 不一致，被取代的版本已保留为 {backup}。"
    ));
    Ok(())
}
