//! [`IssueContents`] is the task that an Issue holds: what was sent, with what people have changed
//! and reported since.

use std::collections::BTreeMap;

use anyhow::Result;
use handoff_base::text;
use handoff_base::text::{Language, time};

use super::body::{Body, FiveLines, MAX_BYTES, Snapshot};
use super::gh::{Issue, Post};
use super::layout::OtherText;
use super::report::Report;
use super::{comment, markdown};
use crate::file::TaskFile;
use crate::{Mark, PLANNING, Task};

/// This limits comments and their statements together. An edit of an older comment shows by its
/// time.
const MAX_HASHES: usize = 300;

pub struct IssueContents {
    pub number: u64,
    /// This leaves out what only this clone's own comments say, since its file may have moved on
    /// from those.
    pub snapshot: Snapshot,
    /// This includes those comments, for when the file is not to be used.
    pub whole: Task,
    /// The task's file belongs here, if the Issue names a place among the open tasks.
    pub path: Option<String>,
    pub comments: Vec<Post>,
    /// This is the body exactly as it was read.
    pub body: String,
    pub other_text: OtherText,
    has_snapshot: bool,
}

impl IssueContents {
    pub fn of(issue: &Issue, comments: Vec<Post>, clone: &str, language: Language) -> Result<Self> {
        let body = Body::read(issue.post.exact_text())?;
        let sent = body.snapshot.clone().unwrap_or_else(|| blank(issue, language));
        let mut news: Vec<&Post> =
            comments.iter().filter(|post| is_new_or_edited(post, &sent)).collect();
        news.sort_by_key(|post| post.changed_at());
        let whole = brought_up_to_date(&sent, issue, &body, &news).task();
        news.retain(|post| !comment::is_by(post, clone) || sent.stated.contains_key(&post.id));
        let mut snapshot = brought_up_to_date(&sent, issue, &body, &news);
        snapshot.seen = comments.iter().map(|post| post.id).max().unwrap_or_default();
        let named =
            if body.snapshot.is_some() { &FiveLines::with_path(&sent.path) } else { &body.shown };
        Ok(Self {
            number: issue.number,
            path: named.path().map(str::to_owned),
            snapshot,
            whole,
            comments,
            body: issue.post.exact_text().to_owned(),
            has_snapshot: body.snapshot.is_some(),
            other_text: body.other_text,
        })
    }

    /// Five lines that we did not write are replaced only if they are about `task`.
    pub fn keep_lines_of_other_task(&mut self, task: &Task) {
        let is_of_task = self.path.as_ref().is_some_and(|path| path.ends_with(task.name()));
        if !self.has_snapshot && !is_of_task {
            self.other_text = OtherText::all_of(&self.body);
        }
    }

    /// Returns how many bytes of the body are left for the task.
    pub fn room(&self) -> usize {
        MAX_BYTES.saturating_sub(self.other_text.bytes())
    }

    /// Returns hashes of what the comments state, including the one that was just `posted`.
    pub fn stated(&self, posted: Option<&Post>) -> BTreeMap<u64, Vec<u32>> {
        let mut posts: Vec<&Post> = self.comments.iter().chain(posted).collect();
        posts.sort_by_key(|post| post.changed_at());
        let mut stated = BTreeMap::new();
        let mut count = 0;
        for post in posts.into_iter().rev() {
            let hashes = Report::read(&post.text()).hashes();
            count += 1 + hashes.len();
            if count > MAX_HASHES {
                break;
            }
            stated.insert(post.id, hashes);
        }
        stated
    }
}

/// Returns whether the comment was written or edited since `sent` took account of the comments.
fn is_new_or_edited(post: &Post, sent: &Snapshot) -> bool {
    if let Some(earlier) = sent.stated.get(&post.id) {
        return *earlier != Report::read(&post.text()).hashes();
    }
    let is_unseen = post.id > sent.seen && post.id != sent.own_comment;
    is_unseen || (post.is_edited() && post.changed_at() > sent.at)
}

/// Makes an empty task for an Issue that a person or another tool wrote.
fn blank(issue: &Issue, language: Language) -> Snapshot {
    let heading = markdown::with_references(&issue.title);
    let (_, title) = crate::file::split_title(&heading);
    let file = TaskFile::blank("task", &text::clip(title, 200), language);
    let task = Task::new(String::new(), file, PLANNING, Mark::NotStarted);
    let created = time::read(&issue.post.created_at).unwrap_or_default();
    Snapshot { is_partial: true, ..Snapshot::of(&task, created, usize::MAX) }
}

fn brought_up_to_date(sent: &Snapshot, issue: &Issue, body: &Body, comments: &[&Post]) -> Snapshot {
    let mut task = sent.task();
    let mut at = sent.at;
    let as_sent = FiveLines::of(&task).as_read();
    let edited_at = issue.post.changed_at();
    // A comment moves the Issue's time too, so only a later time than every comment's is that of an
    // edit.
    let is_body_later = comments.iter().all(|post| post.changed_at() + 1 < edited_at);
    if !is_body_later && body.shown.apply(&as_sent, &mut task) {
        at = at.max(edited_at);
    }
    for (index, post) in comments.iter().enumerate() {
        // Nothing tells whether another tool's old blockers are over; since our own snapshot, all
        // are news.
        let is_current = body.snapshot.is_some()
            || comments[index + 1..].iter().all(|later| Report::read(&later.text()).is_empty());
        let was = task.clone();
        let report = Report::read(&post.text());
        match sent.stated.get(&post.id) {
            Some(earlier) => report.apply_edit(earlier, &mut task),
            None => report.apply(&mut task, is_current),
        }
        if task != was {
            at = at.max(post.changed_at());
        }
    }
    if is_body_later && body.shown.apply(&as_sent, &mut task) {
        at = at.max(edited_at);
    }
    let text = handoff_base::redact::redact(&task.file.sheet().text()).into_owned();
    Snapshot { at, phase: task.phase, status: task.status, text, ..sent.clone() }
}
