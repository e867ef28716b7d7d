//! Writes our comments on an Issue. A save gets one if it has a new [`Point`] to report.

use handoff_base::{text, tr};

use super::body::MAX_BYTES;
use super::gh::Post;
use super::markdown::{escape, escape_line, plain};
use super::report::Report;
use crate::{Mark, Task};

pub const OPENING: &str = "<!-- auto-handoff points ";
const POINT_UNITS: usize = 1_000;

/// A point is a finished checkpoint, a decision or a blocker.
struct Point<'a> {
    step: Option<&'a str>,
    line: String,
    /// This hash is the same on every machine, so that no retry and no other clone posts it again.
    hash: String,
}

fn points(task: &Task) -> Vec<Point<'_>> {
    let point = |step, kind: &str, text: &str, line| Point {
        step,
        line,
        hash: format!("{:08x}", text::fingerprint(format!("{kind} {text}")) as u32),
    };
    let shown = |text: &str| escape(&text::clip(text, POINT_UNITS));
    let language = task.file.language();
    let steps = task.file.done_steps().map(|step| {
        let line = format!("- {} ✅", escape_line(&text::clip(&step.text, POINT_UNITS)));
        point(Some(step.id.as_str()), &step.id, &step.text, line)
    });
    let entries = task.file.decisions_and_blockers().map(|entry| {
        let label = entry.field.label(language).trim_start_matches("- ");
        let line = format!("{label}{}", shown(&entry.text));
        point(None, &format!("{:?}", entry.field), &entry.text, line)
    });
    steps.chain(entries).collect()
}

/// Returns a comment signed by `clone`, or `None` if `task` has no new point.
pub fn write(task: &Task, base: Option<&Task>, comments: &[Post], clone: &str) -> Option<String> {
    let new = new_points(task, base, comments);
    if new.is_empty() {
        return None;
    }
    let (steps, others): (Vec<_>, Vec<_>) = new.iter().partition(|point| point.step.is_some());
    let ids = steps.iter().filter_map(|point| point.step);
    let ids =
        ids.map(|id| format!("CP-{}", escape(text::head(id, 10)))).collect::<Vec<_>>().join(", ");
    let progress = escape_line(&format!("{} {}", task.phase, task.status));
    let mut lines = vec![if steps.is_empty() {
        progress
    } else {
        tr!(
            task.file.language(),
            "{ids} done | {progress}\n\nCompleted:",
            "{ids} 完成 | {progress}\n\nCompleted:"
        )
    }];
    lines.extend(steps.iter().map(|point| point.line.clone()));
    lines.push(String::new());
    lines.extend(others.iter().map(|point| point.line.clone()));
    if let Some(next) = task.next_action() {
        lines.push(format!("Next: {}", escape(&text::clip(&next, POINT_UNITS))));
    }
    let hashes: Vec<&str> = new.iter().map(|point| point.hash.as_str()).collect();
    Some(format!("{}\n\n{OPENING}{} by {clone} -->", lines.join("\n"), hashes.join(" ")))
}

/// Returns the points that are neither in `base` nor in a comment, as many as fit in one.
fn new_points<'a>(task: &'a Task, base: Option<&Task>, comments: &[Post]) -> Vec<Point<'a>> {
    // In this copy, only those steps are done that other people's comments have reported.
    let mut reported = task.clone();
    for step in task.file.done_steps() {
        reported.file.set_mark(step, Mark::NotStarted);
    }
    for post in comments.iter().filter(|post| !is_ours(post)) {
        Report::read(&post.text()).apply(&mut reported, false);
    }
    let mut old = base.map(points).unwrap_or_default();
    old.extend(points(&reported).into_iter().filter(|point| point.step.is_some()));
    let as_plain = |post: &Post| post.text().lines().map(|line| plain(line) + "\n").collect();
    let texts: Vec<String> = comments.iter().map(as_plain).collect();
    let is_new = |point: &Point<'_>| {
        let line = plain(&point.line);
        let is_in = |text: &String| {
            text.contains(&point.hash) || (point.step.is_none() && text.contains(&line))
        };
        old.iter().all(|old| old.hash != point.hash) && !texts.iter().any(is_in)
    };
    let mut bytes = 0;
    let fits = |point: &Point<'_>| {
        bytes += point.line.len() + 40;
        bytes <= MAX_BYTES / 2
    };
    points(task).into_iter().filter(is_new).take_while(fits).collect()
}

pub fn is_ours(post: &Post) -> bool {
    post.text().lines().any(|line| line.starts_with(OPENING))
}

pub fn is_by(post: &Post, clone: &str) -> bool {
    let signature = format!(" by {clone} -->");
    post.text().lines().any(|line| line.starts_with(OPENING) && line.ends_with(&signature))
}
