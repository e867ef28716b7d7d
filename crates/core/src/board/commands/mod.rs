//! The board's commands. Each runs the checks, keeps tasks, long-term memory and Issues in step, and gives a receipt.

pub(crate) mod backup;
pub mod overview;
pub mod plans;
pub(crate) mod receipts;

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};

pub use self::backup::Backup;
use super::records;
use crate::config::Config;
use crate::internal::board::changes::{Changes, storable};
use crate::internal::board::desk::Desk;
use crate::internal::board::file::Field;
use crate::internal::board::integrity::Side;
use crate::internal::board::table::Block;
use crate::internal::board::{Mark, Question, Task, desk, remote};
use crate::redact::redact;
use crate::text::Language;
use crate::{Environment, git, text, tr};

/// Another command may be waiting for GitHub.
const PATIENCE: Duration = Duration::from_secs(90);
const HOOK_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
pub struct Tracker<'a> {
    pub env: &'a Environment,
    pub project: &'a Path,
    pub language: Language,
    /// False in a hook, which must not wait for the network or for a command that does.
    pub may_wait: bool,
}

/// What to do to which task.
#[derive(Default)]
pub struct Order {
    pub task: Option<String>,
    pub changes: Changes,
    pub side: Option<Side>,
    /// Analyses and insights.
    pub notes: Vec<(Block, String)>,
}

pub struct Outcome {
    pub text: String,
    pub task: Task,
    /// What the user is asked once the local work is done.
    pub question: Option<Question>,
}

/// A task that has been changed and saved.
struct Saved<'a> {
    desk: Desk<'a>,
    /// The board as it was, and the notes that were written.
    lines: Vec<String>,
    task: Task,
    head: Option<String>,
}

impl<'a> Tracker<'a> {
    pub fn new_task(&self, kind: &str, title: &str, order: &Order) -> Result<Outcome> {
        let (mut desk, title) = (self.open()?, storable(title)?);
        ensure!(!title.is_empty(), "a task needs a title: `handoff task new TITLE`");
        let same = desk.tasks.iter().find(|task| task.title() == title).map(Task::shown_path);
        ensure!(
            same.is_none(),
            "{} has that title already; go on with `handoff task update`, or choose another",
            same.unwrap_or_default()
        );
        let (overview, mut task, head) = (
            overview::brief(&desk),
            desk.blank_task(&storable(kind)?, &title)?,
            git::head(self.project),
        );
        let lines =
            [vec![overview], self.change(&mut desk, &mut task, order, head.as_deref())?].concat();
        self.finish(Saved { desk, lines, task, head }, ("Created", "已创建"), None)
    }

    /// Leaves the baseline and the Issue as they are.
    pub fn update(&self, order: &Order) -> Result<Outcome> {
        self.finish(self.save(order, false, false)?, ("Updated", "已更新"), None)
    }

    pub fn checkpoint(&self, order: &Order, backup: Backup) -> Result<Outcome> {
        let mut saved = self.save(order, true, backup.is_local)?;
        self.archive_if_finished(&mut saved.desk, &mut saved.task)?;
        self.finish(saved, ("Saved", "已存档"), Some(backup))
    }

    pub fn archive(&self, mut order: Order, mark: Mark, backup: Backup) -> Result<Outcome> {
        order.changes.status = Some(mark);
        self.checkpoint(&order, backup)
    }

    /// Locked and repaired, with each task's records as long-term memory has them.
    pub(crate) fn open_offline(&self) -> Result<Desk<'a>> {
        Config::load(self.env)?.ensure_on_in(self.project)?;
        let mut desk = Desk::open(
            self.env,
            self.project,
            self.language,
            if self.may_wait { PATIENCE } else { HOOK_PATIENCE },
        )?;
        records::reflect(&mut desk);
        Ok(desk)
    }

    /// A file that is found to be lost is also looked for on GitHub, once.
    fn open(&self) -> Result<Desk<'a>> {
        let mut desk = self.open_offline()?;
        let lost = if self.may_wait { std::mem::take(&mut desk.lost_issues) } else { Vec::new() };
        backup::rebuild_lost(&mut desk, &lost).map(|_| desk)
    }

    /// Like `open`, but it writes nothing where there is no board, or where we are turned off.
    fn look(&self) -> Result<Desk<'a>> {
        if desk::exists_in(self.project) && self.is_on()? {
            self.open()
        } else {
            Desk::read(self.env, self.project, self.language)
        }
    }

    pub(crate) fn is_on(&self) -> Result<bool> {
        Ok(Config::load(self.env)?.is_on_in(self.project))
    }

    fn save(&self, order: &Order, moves_baseline: bool, is_local: bool) -> Result<Saved<'a>> {
        let (desk, head) = std::thread::scope(|scope| {
            let head = scope.spawn(|| git::head(self.project));
            (
                if is_local { self.open_offline() } else { self.open() },
                head.join().unwrap_or_default(),
            )
        });
        let mut desk = desk?;
        let goes_on = matches!(
            order.changes.status,
            Some(Mark::NotStarted | Mark::InProgress | Mark::Paused)
        );
        order.task.iter().filter(|_| goes_on).try_for_each(|name| desk.reopen(name))?;
        let (overview, mut task) = (overview::brief(&desk), desk.choose(order.task.as_deref())?);
        desk.settle_disagreement(&mut task, order.side)?;
        let drift = desk.drift(&task, head.as_deref());
        desk.notices.extend(drift.map(|drift| drift.warning(self.language)));
        let written =
            self.change(&mut desk, &mut task, order, head.as_deref().filter(|_| moves_baseline))?;
        Ok(Saved { desk, lines: [vec![overview], written].concat(), task, head })
    }

    fn change(
        &self,
        desk: &mut Desk<'_>,
        task: &mut Task,
        order: &Order,
        baseline: Option<&str>,
    ) -> Result<Vec<String>> {
        let before = task.clone();
        order.changes.apply(task)?;
        ensure!(
            order.notes.iter().all(|(_, note)| !text::says_nothing(note)),
            "an analysis or insight needs its text"
        );
        let has_finished_one = task.file.done_steps().count() > before.file.done_steps().count();
        if has_finished_one
            && order.changes.next.is_none()
            && task.file.next().is_some_and(|next| before.file.next() == Some(next))
        {
            desk.notices.push(tr!(
                self.language,
                "The next action is as it was. If that is done too, give --next.",
                "下一动作没有变；如果它也已完成，请用 --next 更新。"
            ));
        }
        desk.save(task, baseline, self.env.now, true)?;
        records::file(desk, task, &before);
        let write = |(block, note): &(Block, String)| {
            let path = desk.add_note(*block, &redact(note))?;
            Ok(tr!(
                self.language,
                "Wrote {path}, and linked it on the board.",
                "已写入 {path}，并链接到看板。"
            ))
        };
        order.notes.iter().map(write).collect()
    }

    pub(crate) fn archive_if_finished(&self, desk: &mut Desk<'_>, task: &mut Task) -> Result<()> {
        if !task.is_finished() || desk.task(&task.path).is_none() {
            return Ok(());
        }
        *task = desk.archive(
            task,
            task.mark().filter(|mark| *mark == Mark::Cancelled).unwrap_or(Mark::Done),
        )?;
        task.issue().into_iter().try_for_each(|_| remote::send_later(desk, task))?;
        desk.notices.extend(
            task.file
                .all(Field::Blocker)
                .map(|blocker| text::clip(&blocker.text, 100))
                .map(|blocker| tr!(self.language, "Its blocker \"{blocker}\" stays in long-term memory; `handoff search --type blocker` gives the id to resolve.", "它的阻塞“{blocker}”仍在长期记忆中；用 `handoff search --type blocker` 查到 id 后可以解决。")),
        );
        Ok(())
    }

    fn finish(
        &self,
        saved: Saved<'_>,
        words: (&'static str, &'static str),
        backup: Option<Backup>,
    ) -> Result<Outcome> {
        let Saved { mut desk, lines, mut task, head } = saved;
        let sent = backup
            .map(|backup| backup::send(&mut desk, &mut task, backup))
            .transpose()?
            .unwrap_or_default();
        // The Issue may have said that another clone finished it.
        self.archive_if_finished(&mut desk, &mut task)?;
        let words = if task.is_finished() { ("Archived", "已归档") } else { words };
        let receipt = receipts::saved(
            &mut desk,
            &task,
            self.language.pick(words.0, words.1),
            head.as_deref(),
            sent.repository.as_deref(),
        );
        let parts = lines
            .into_iter()
            .chain([receipts::notices(&desk), receipt])
            .filter(|part| !part.is_empty());
        Ok(Outcome {
            text: redact(&parts.collect::<Vec<_>>().join("\n")).into_owned(),
            task,
            question: sent.question,
        })
    }
}
