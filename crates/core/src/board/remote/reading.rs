//! The task that an Issue holds: what was sent, with what people have changed and reported since.

use anyhow::Result;

use super::body::{Body, Shown, Snapshot};
use super::comment;
use super::gh::{Issue, Post};
use crate::board::file::TaskFile;
use crate::board::{Mark, PLANNING, Task};
use crate::text;
use crate::text::{Language, time};

pub struct Reading {
    pub number: u64,
    /// Without what only this clone's own comments say, since its file may have moved on from those.
    pub snapshot: Snapshot,
    /// With that, for when the file is not to be used.
    pub whole: Task,
    /// Where its file belongs, if the Issue names a place among the open tasks.
    pub path: Option<String>,
    pub comments: Vec<Post>,
    pub other_text: String,
}

impl Reading {
    pub fn of(issue: &Issue, comments: Vec<Post>, clone: &str, language: Language) -> Result<Self> {
        let body = Body::read(&issue.post.text())?;
        let sent = body.snapshot.clone().unwrap_or_else(|| blank(issue, language));
        let unseen =
            || comments.iter().filter(|post| post.id > sent.seen && post.id != sent.own_comment);
        let mut snapshot = brought_up_to_date(
            &sent,
            issue,
            &body,
            unseen().filter(|post| !comment::is_by(post, clone)),
        );
        snapshot.seen = comments.iter().map(|post| post.id).max().unwrap_or_default();
        let whole = brought_up_to_date(&sent, issue, &body, unseen()).task();
        let named =
            if body.snapshot.is_some() { &Shown::with_path(&sent.path) } else { &body.shown };
        Ok(Self {
            number: issue.number,
            path: named.path().map(str::to_owned),
            snapshot,
            whole,
            comments,
            other_text: body.other_text,
        })
    }
}

/// For an Issue that a person or another tool wrote.
fn blank(issue: &Issue, language: Language) -> Snapshot {
    let (_, title) = crate::board::file::split_title(&issue.title);
    let task = Task {
        path: String::new(),
        file: TaskFile::blank("task", &text::clip(title, 200), language),
        phase: PLANNING.to_owned(),
        status: Mark::NotStarted.symbol().to_owned(),
    };
    Snapshot {
        is_partial: true,
        ..Snapshot::of(&task, time::read(&issue.post.created_at).unwrap_or_default(), usize::MAX)
    }
}

fn brought_up_to_date<'a>(
    sent: &Snapshot,
    issue: &Issue,
    body: &Body,
    comments: impl Iterator<Item = &'a Post>,
) -> Snapshot {
    let mut task = sent.task();
    let mut at = sent.at;
    let comments = comments.collect::<Vec<_>>();
    let as_sent = Shown::of(&task).as_read();
    let edited_at = time::read(&issue.updated_at).unwrap_or(at);
    let posted_at = |post: &Post| time::read(&post.created_at).unwrap_or_default();
    // A comment moves the Issue's time too, so only a later time than every comment's is that of an edit.
    let is_body_later = comments.iter().all(|post| posted_at(post) + 1 < edited_at);
    if !is_body_later && body.shown.apply(&as_sent, &mut task) {
        at = at.max(edited_at);
    }
    for (index, post) in comments.iter().enumerate() {
        // Nothing tells whether another tool's old blockers are over; since our own snapshot, all are news.
        let is_current = body.snapshot.is_some()
            || comments[index + 1..].iter().all(|later| !comment::is_report(&later.text()));
        if comment::apply(&post.text(), &mut task, is_current) {
            at = at.max(posted_at(post));
        }
    }
    if is_body_later && body.shown.apply(&as_sent, &mut task) {
        at = at.max(edited_at);
    }
    let text = crate::redact::redact(&task.file.sheet().text()).into_owned();
    Snapshot { at, phase: task.phase, status: task.status, text, ..sent.clone() }
}
