//! Comments: one for each save that has key points, and what a collaborator's can change.

use super::body;
use super::body::{MOST_BYTES, inert, plain};
use super::gh::Post;
use crate::board::file::{Field, TaskFile, step_id};
use crate::board::{Mark, Task};
use crate::text::{inline, phrase};
use crate::{text, tr};

const OPENING: &str = "<!-- auto-handoff points ";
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
        point(Some(step.id.as_str()), &step.id, &step.text, format!("- {} ✅", shown(&step.text)))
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
        apply(&post.text(), &mut told, false);
    }
    let texts: Vec<String> = comments.iter().map(Post::text).collect();
    let old: Vec<String> = base
        .into_iter()
        .flat_map(points)
        .chain(points(&told).into_iter().filter(|point| point.step.is_some()))
        .map(|point| point.mark)
        .collect();
    let is_posted = |point: &Point<'_>| {
        texts.iter().any(|text| {
            text.contains(&point.mark) || (point.step.is_none() && text.contains(&point.line))
        })
    };
    let mut room = MOST_BYTES / 2;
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
    let progress = inert(&format!("{} {}", task.phase, task.status));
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

fn is_ours(post: &Post) -> bool {
    post.text().lines().any(|line| line.starts_with(OPENING))
}

pub fn is_by(post: &Post, clone: &str) -> bool {
    post.text()
        .lines()
        .any(|line| line.starts_with(OPENING) && line.ends_with(&format!(" by {clone} -->")))
}

/// Takes what a comment states in our form, and none of its other words. Returns whether that changed anything.
///
/// Unless it `is_latest`, its next action, phase and blockers may be out of date, and only its progress is taken.
pub fn apply(comment: &str, task: &mut Task, is_latest: bool) -> bool {
    let was = task.clone();
    let sheet = text::sheet::Sheet::new(comment);
    let lines: Vec<&str> = sheet
        .prose()
        .map(|(_, line)| line.trim())
        .filter(|line| !line.is_empty() && !line.starts_with('>'))
        .collect();
    let (first, progress) = lines.first().map_or(("", None), |line| {
        line.split_once('|').map_or((*line, None), |(first, rest)| (first, Some(rest)))
    });
    let reports_done =
        phrase::matches("^cp", &phrase::normalize(&first.replace("CP", "CP "))) && says_done(first);
    let names = first.split([' ', ',', '、', '，', ':', '：']).filter(|word| {
        reports_done && word.trim_start_matches('*').to_lowercase().starts_with("cp")
    });
    let ids: Vec<&str> = names
        .map(|name| step_id(name.trim_end_matches(text::is_cjk)))
        .filter(|id| !id.is_empty())
        .collect();
    let items: Vec<String> = lines
        .iter()
        .filter_map(|line| Some(plain(text::list_item(line)?.strip_suffix('✅')?)))
        .collect();
    for (index, id) in ids.iter().enumerate() {
        let stated = if items.len() == ids.len() { items[index].clone() } else { items.join("; ") };
        // Two clones may have given one number to different checkpoints.
        match task
            .file
            .step(&stated)
            .or(task.file.step(id).filter(|_| !comment.contains(OPENING)))
            .cloned()
        {
            Some(step) => task.file.set_mark(&step, Mark::Done),
            None if stated.ends_with('…') => {}
            None => task.file.add_step(
                Some(id),
                if stated.is_empty() { id } else { &stated },
                Mark::Done,
            ),
        }
    }
    if reports_done
        && is_latest
        && let Some(status) = progress
    {
        body::set_progress(task, status);
    }
    for line in lines {
        let value = |field: Field| {
            inline::labelled(line, field.names())
                .map(plain)
                .filter(|text| !text::says_nothing(text))
        };
        for (field, text) in [Field::Decision, Field::Blocker, Field::Next]
            .into_iter()
            .filter_map(|field| Some((field, value(field)?)))
        {
            let is_known = task
                .file
                .all(field)
                .any(|entry| entry.text.starts_with(text.trim_end_matches('…')));
            match field {
                Field::Next if is_latest => task.file.set(field, &text),
                _ if !is_known && (is_latest || field == Field::Decision) => {
                    task.file.add(field, &text, None)
                }
                _ => {}
            }
        }
    }
    *task != was
}

/// Whether it states anything in our form.
pub fn is_report(comment: &str) -> bool {
    let mut blank = Task {
        path: String::new(),
        file: TaskFile::default(),
        phase: String::new(),
        status: String::new(),
    };
    apply(comment, &mut blank, true)
}

/// "CP-2 done" does; "CP-2 is not done" and "CP-2 done?" do not.
fn says_done(line: &str) -> bool {
    let rest = line.trim_end_matches(['*', '.', '。', '!', ' ', '✅']);
    let before = ["done", "Done", "completed", "已完成", "完成"]
        .iter()
        .find_map(|word| rest.strip_suffix(word));
    before.is_some_and(|before| {
        before.trim_end_matches([' ', ':', '：', '*']).ends_with(|last: char| last.is_ascii_digit())
    })
}
