//! Joins two versions of a task that were changed apart, such as its file and its Issue.

use std::collections::HashSet;

use crate::file::{Field, Step, TaskFile};
use crate::{Mark, Task};

/// Returns `later`, with what `earlier` has changed since `base` wherever `later` has not changed
/// the same thing.
///
/// Without a base nothing tells an addition from a removal, so only progress and decisions are
/// taken over.
pub fn join(later: &Task, earlier: &Task, base: Option<&Task>) -> Task {
    let mut joined = later.clone();
    join_steps(&mut joined.file, &earlier.file, base.map(|base| &base.file));
    join_entries(&mut joined.file, &earlier.file, base.map(|base| &base.file), Field::Decision);
    let Some(base) = base else { return joined };
    join_entries(&mut joined.file, &earlier.file, Some(&base.file), Field::Blocker);
    for field in [Field::Goal, Field::Next, Field::Plan] {
        if joined.file.first(field) == base.file.first(field) {
            joined.file.set(field, earlier.file.first(field).unwrap_or_default());
        }
    }
    if joined.phase == base.phase {
        joined.phase.clone_from(&earlier.phase);
    }
    if joined.status == base.status {
        joined.status.clone_from(&earlier.status);
    }
    join_other_lines(&mut joined.file, &earlier.file, &base.file);
    joined
}

fn join_steps(joined: &mut TaskFile, other: &TaskFile, base: Option<&TaskFile>) {
    let has = |file: &TaskFile, text: &str| file.steps.iter().any(|step| step.text == text);
    for old in base.iter().flat_map(|base| &base.steps).filter(|old| !has(other, &old.text)) {
        let Some(own) = joined.steps.iter().find(|own| own.text == old.text).cloned() else {
            continue;
        };
        let is_new = |step: &Step| base.is_some_and(|base| !has(base, &step.text));
        match other.steps.iter().find(|step| step.id == old.id && is_new(step)) {
            Some(new) => joined.reword_step(&own, &new.text),
            None if own.mark == old.mark => joined.remove_step(&own),
            None => {}
        }
    }
    for step in &other.steps {
        let with_text =
            |file: &TaskFile| file.steps.iter().find(|own| own.text == step.text).cloned();
        let old: Option<Step> = base.and_then(with_text);
        // One side may have reworded it.
        let reworded =
            old.as_ref().and_then(|old| joined.steps.iter().find(|own| own.id == old.id).cloned());
        let old_mark = old.as_ref().map_or(Mark::NotStarted, |old| old.mark);
        match with_text(joined).or(reworded) {
            Some(own)
                if step.mark != old_mark && (own.mark == old_mark || step.mark == Mark::Done) =>
            {
                joined.set_mark(&own, step.mark)
            }
            None if old.is_none() => joined.add_step(Some(&step.id), &step.text, step.mark),
            _ => {}
        }
    }
}

fn join_entries(joined: &mut TaskFile, other: &TaskFile, base: Option<&TaskFile>, field: Field) {
    for old in base.iter().flat_map(|base| base.all(field)) {
        if !other.has(field, &old.text) {
            joined.remove(field, &old.text);
        }
    }
    for entry in other.all(field) {
        let is_added = base.is_none_or(|base| !base.has(field, &entry.text));
        if is_added && !joined.has(field, &entry.text) {
            joined.add(field, &entry.text, entry.record.as_deref());
        }
    }
}

/// Each run of lines that only `other` has goes after the line that it followed, or else at the
/// end.
fn join_other_lines(joined: &mut TaskFile, other: &TaskFile, base: &TaskFile) {
    let lines: Vec<&str> = other.sheet().lines().collect();
    let known: HashSet<&str> = base.sheet().lines().collect();
    let is_plain = |line: &str| line.chars().all(|mark| !mark.is_alphanumeric());
    let is_new = |index: usize| {
        !other.is_understood(index) && (is_plain(lines[index]) || !known.contains(lines[index]))
    };
    let indices: Vec<usize> = (0..other.end()).collect();
    for run in
        indices.chunk_by(|one, next| is_new(*one) == is_new(*next)).filter(|run| is_new(run[0]))
    {
        let added = &lines[run[0]..=run[run.len() - 1]];
        if added.iter().all(|line| is_plain(line) || joined.sheet().lines().any(|own| own == *line))
        {
            continue;
        }
        let followed = run[0]
            .checked_sub(1)
            .and_then(|before| joined.sheet().lines().position(|own| own == lines[before]));
        let is_section =
            added.iter().find(|line| !is_plain(line)).is_some_and(|line| line.starts_with('#'));
        let index = match followed {
            Some(line) if !is_section => line + 1,
            _ => joined.end(),
        };
        joined.edit(|sheet| sheet.insert(index, added.join("\n").trim_end()));
    }
}
