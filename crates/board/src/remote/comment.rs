//! Our comments: one for each save that has key points.

use handoff_base::{text, tr};

use super::body::MAX_BYTES;
use super::gh::Post;
use super::markdown::{inert, inert_line, plain};
use super::report::Report;
use crate::file::Field;
use crate::{Mark, Task};

pub const OPENING: &str = "<!-- auto-handoff points ";
const POINT_UNITS: usize = 1_000;

/// A finished checkpoint, a decision or a blocker.
struct Point<'a> {
    step: Option<&'a str>,
    line: String,
    /// The same on every machine, so that no retry and no other clone posts it again.
    mark: String,
}

fn points(task: &Task) -> Vec<Point<'_>> {
    let point = |step, kind: &str, text: &str, line| Point {
        step,
        line,
        mark: format!("{:08x}", text::fingerprint(format!("{kind} {text}")) as u32),
    };
    let shown = |text: &str| inert(&text::clip(text, POINT_UNITS));
    let language = task.file.language();
    let steps = task.file.done_steps().map(|step| {
        let line = format!("- {} ✅", inert_line(&text::clip(&step.text, POINT_UNITS)));
        point(Some(step.id.as_str()), &step.id, &step.text, line)
    });
    let entries =
        task.file.all(Field::Decision).chain(task.file.all(Field::Blocker)).map(|entry| {
            let label = entry.field.label(language).trim_start_matches("- ");
            point(
                None,
                &format!("{:?}", entry.field),
                &entry.text,
                format!("{label}{}", shown(&entry.text)),
            )
        });
    steps.chain(entries).collect()
}

/// `None` if `task` has no key point that is new since `base` and in none of the comments. `clone` signs it.
pub fn write(task: &Task, base: Option<&Task>, comments: &[Post], clone: &str) -> Option<String> {
    // The task with only those steps done that other people's comments have reported.
    let mut told = task.clone();
    for step in task.file.done_steps() {
        told.file.set_mark(step, Mark::NotStarted);
    }
    for post in comments.iter().filter(|post| !is_ours(post)) {
        Report::read(&post.text()).apply(&mut told, false);
    }
    let texts: Vec<String> = comments
        .iter()
        .map(|post| post.text().lines().map(|line| plain(line) + "\n").collect())
        .collect();
    let old: Vec<String> = base
        .into_iter()
        .flat_map(points)
        .chain(points(&told).into_iter().filter(|point| point.step.is_some()))
        .map(|point| point.mark)
        .collect();
    let is_posted = |point: &Point<'_>| {
        let line = plain(&point.line);
        texts.iter().any(|text| {
            text.contains(&point.mark) || (point.step.is_none() && text.contains(&line))
        })
    };
    let mut room = MAX_BYTES / 2;
    let fits = |point: &Point<'_>| {
        room.checked_sub(point.line.len() + 40).map(|left| room = left).is_some()
    };
    let new: Vec<Point<'_>> = points(task)
        .into_iter()
        .filter(|point| !old.contains(&point.mark) && !is_posted(point))
        .take_while(fits)
        .collect();
    let (steps, others): (Vec<_>, Vec<_>) = new.iter().partition(|point| point.step.is_some());
    let ids = steps
        .iter()
        .map(|point| format!("CP-{}", inert(text::head(point.step.unwrap_or_default(), 10))));
    let progress = inert_line(&format!("{} {}", task.phase, task.status));
    let ids = ids.collect::<Vec<_>>().join(", ");
    let mut lines = vec![if steps.is_empty() {
        progress
    } else {
        tr!(
            task.file.language(),
            "{ids} done | {progress}\n\nCompleted:",
            "{ids} 完成 | {progress}\n\nCompleted:"
        )
    }];
    lines.extend(
        steps
            .iter()
            .map(|point| point.line.clone())
            .chain([String::new()])
            .chain(others.iter().map(|point| point.line.clone())),
    );
    lines.extend(
        task.next_action().map(|next| format!("Next: {}", inert(&text::clip(&next, POINT_UNITS)))),
    );
    let marks: Vec<&str> = new.iter().map(|point| point.mark.as_str()).collect();
    (!new.is_empty())
        .then(|| format!("{}\n\n{OPENING}{} by {clone} -->", lines.join("\n"), marks.join(" ")))
}

pub fn is_ours(post: &Post) -> bool {
    post.text().lines().any(|line| line.starts_with(OPENING))
}

pub fn is_by(post: &Post, clone: &str) -> bool {
    post.text()
        .lines()
        .any(|line| line.starts_with(OPENING) && line.ends_with(&format!(" by {clone} -->")))
}
