//! Puts a task's file in order when it has the lines of both sides of a merge.

use handoff_base::text;
use handoff_base::text::sheet::Sheet;
use handoff_base::text::{inline, phrase};

use super::history::LineHistory;
use super::lines;
use crate::Mark;
use crate::file::read::{CONTEXT, is_footer, step_tables};
use crate::file::{Entry, Field, Step, TaskFile};

/// Returns whether `repair` knows what to do with two versions of this line. Prose is for its
/// writers to judge.
pub(super) fn can_repair(line: &str) -> bool {
    let is_field = |field: &Field| inline::labelled(line, field.names()).is_some();
    line.trim_matches(['-', ' ']).is_empty()
        || line.starts_with('|')
        || text::checkbox(line).is_some()
        || is_footer(line)
        || Field::ALL.iter().any(is_field)
        || (line.starts_with("##") && phrase::matches(CONTEXT, &phrase::normalize(line)))
}

/// Returns the lines of the footers that stand as we write them: below a rule, or below another.
pub(super) fn footers(file: &TaskFile) -> Vec<usize> {
    let sheet = file.sheet();
    let is_closing = |line: usize| {
        line > 0 && (sheet.line(line - 1).trim_end() == "---" || is_footer(sheet.line(line - 1)))
    };
    let found = sheet.prose().filter(|(line, text)| is_footer(text) && is_closing(*line));
    found.map(|(line, _)| line).collect()
}

/// Returns whether words that one side wrote have given way to those of the other.
pub(super) fn repair(file: &mut TaskFile, history: &LineHistory<'_>) -> bool {
    join_footers(file, history);
    put_strays_back(file);
    join_steps(file, history);
    for field in [Field::Decision, Field::Blocker] {
        join_list(file, field, history);
    }
    let gave_way = [Field::Next, Field::Plan].map(|field| keep_latest(file, field, history));
    keep_latest_goal(file, history) || gave_way.contains(&true)
}

/// Leaves only the latest footer, in the place of the last.
fn join_footers(file: &mut TaskFile, history: &LineHistory<'_>) {
    let footers = footers(file);
    let [ref others @ .., last] = footers[..] else { return };
    if others.is_empty() {
        return;
    }
    let alone: Vec<TaskFile> =
        footers.iter().map(|line| TaskFile::read(Sheet::new(file.sheet().line(*line)))).collect();
    let issue = alone.iter().find_map(|footer| footer.issue);
    let latest = alone
        .iter()
        .max_by_key(|footer| (footer.updated(), history.recency(footer.sheet().line(0))));
    let latest = latest.map_or("", |footer| footer.sheet().line(0));
    file.edit(|sheet| {
        sheet.replace(last, 0..sheet.line(last).len(), latest);
        for &line in others.iter().rev() {
            // Two footers in a row share one rule.
            let has_own_rule = !is_footer(sheet.line(line + 1)) && !is_footer(sheet.line(line - 1));
            sheet.remove(line);
            if has_own_rule && sheet.line(line - 1).trim_end() == "---" {
                lines::remove_with_gap(sheet, line - 1);
            }
        }
    });
    if let (Some(number), None) = (issue, file.issue) {
        file.set_issue(number);
    }
}

/// Where the merge has doubled the context's heading, returns the steps above the copy to their
/// list.
fn put_strays_back(file: &mut TaskFile) {
    let headings = file.sheet().headings();
    let contexts: Vec<usize> = headings
        .iter()
        .filter(|heading| heading.level > 1 && heading.is(CONTEXT))
        .map(|heading| heading.line)
        .collect();
    if contexts.len() < 2 {
        return;
    }
    let table = step_tables(file.sheet(), &headings).pop();
    let last_box = file.steps.last().map(|step| step.line);
    file.edit(|sheet| {
        let last_row = table.as_ref().map(lines::last_line);
        let Some(end) = last_row.or(last_box).filter(|end| *end < contexts[0]) else {
            lines::keep_first_heading(sheet, &contexts);
            return;
        };
        // The other side's steps stand just above its copy of the heading.
        let is_step = |line: &usize| match table {
            Some(_) => sheet.line(*line).starts_with('|'),
            None => text::checkbox(sheet.line(*line)).is_some(),
        };
        let mut strays = Vec::new();
        let title = sheet.line(contexts[0]).to_owned();
        for &repeat in contexts[1..].iter().filter(|line| sheet.line(**line) == title) {
            let above = (0..repeat).rev().skip_while(|line| sheet.is_blank(*line));
            strays.extend(above.take_while(is_step));
        }
        strays.sort_unstable();
        let steps = lines::take(sheet, &strays);
        if !steps.is_empty() {
            sheet.insert(end + 1, &steps.join("\n"));
        }
        let copies: Vec<usize> =
            sheet.prose().filter(|(_, text)| *text == title).map(|(line, _)| line).collect();
        lines::keep_first_heading(sheet, &copies);
    });
}

/// A step that is there twice keeps its later mark. Two that took the same number both stay.
fn join_steps(file: &mut TaskFile, history: &LineHistory<'_>) {
    while let Some((first, second)) = pair(&file.steps, |one, other| one.text == other.text) {
        let rank = |step: &&Step| {
            let (is_current, added) = history.recency(file.sheet().line(step.line));
            (is_current, step.mark == Mark::Done, step.mark != Mark::NotStarted, added)
        };
        let mark = std::cmp::max_by_key(&first, &second, rank).mark;
        file.remove_step(&second);
        file.set_mark(&first, mark);
    }
    // Each round settles one step, unless its number is too great to have a next.
    for _ in 0..file.steps.len() {
        let is_same_number = |one: &Step, other: &Step| !one.id.is_empty() && one.id == other.id;
        let Some((first, second)) = pair(&file.steps, is_same_number) else { break };
        match [&first, &second].map(|step| history.has_removed(file.sheet().line(step.line))) {
            [true, false] => file.remove_step(&first),
            [false, true] => file.remove_step(&second),
            _ => file.renumber_step(&second),
        }
    }
}

fn pair<T: Clone>(items: &[T], is_pair: impl Fn(&T, &T) -> bool) -> Option<(T, T)> {
    items.iter().enumerate().find_map(|(index, second)| {
        let first = items[..index].iter().find(|first| is_pair(first, second))?;
        Some((first.clone(), second.clone()))
    })
}

/// Leaves each entry once, without one that a side had taken out, and without a "none" beside
/// others.
fn join_list(file: &mut TaskFile, field: Field, history: &LineHistory<'_>) {
    loop {
        let entries = file.with_blanks(field);
        if entries.len() < 2 {
            return;
        }
        let doubled = pair(&entries, |one, other| one.text == other.text).map(|(_, later)| later);
        let is_over = |entry: &&Entry| {
            !entry.text.is_empty() && history.has_removed(file.sheet().line(entry.line))
        };
        let spare = doubled
            .or_else(|| entries.iter().find(is_over).cloned())
            .or_else(|| entries.iter().find(|entry| entry.text.is_empty()).cloned());
        let Some(spare) = spare else { return };
        file.edit(|sheet| sheet.remove(spare.line));
    }
}

/// Leaves the latest line of a field that has one value. Items that the user has listed under its
/// label are no rivals.
fn keep_latest(file: &mut TaskFile, field: Field, history: &LineHistory<'_>) -> bool {
    let mut rivals = file.with_blanks(field);
    rivals.retain(|entry| entry.has_own_label);
    let rivals: Vec<_> = rivals.into_iter().map(|entry| (entry.line, entry.text)).collect();
    keep_latest_of(file, &rivals, history)
}

/// Only the first goal is read as one, so a second is looked for just below it.
fn keep_latest_goal(file: &mut TaskFile, history: &LineHistory<'_>) -> bool {
    let Some(first) = file.with_blanks(Field::Goal).pop() else { return false };
    let goal = |line| {
        Some((line, inline::labelled(file.sheet().line(line), Field::Goal.names())?.to_owned()))
    };
    let rivals: Vec<_> = (first.line..).map_while(goal).collect();
    keep_latest_of(file, &rivals, history)
}

/// Each of `rivals` is a line and what it says. Returns whether words were lost that no commit had
/// replaced.
fn keep_latest_of(
    file: &mut TaskFile,
    rivals: &[(usize, String)],
    history: &LineHistory<'_>,
) -> bool {
    if rivals.len() < 2 {
        return false;
    }
    let recency = |(line, words): &(usize, String)| {
        let (is_current, added) = history.recency(file.sheet().line(*line));
        (is_current, added, !words.is_empty())
    };
    let Some((kept, said)) = rivals.iter().max_by_key(|rival| recency(rival)) else { return false };
    let has_given_way = rivals.iter().any(|rival @ (_, words)| {
        let (is_current, ..) = recency(rival);
        is_current && !words.is_empty() && words != said
    });
    let others: Vec<usize> =
        rivals.iter().map(|(line, _)| *line).filter(|line| line != kept).collect();
    file.edit(|sheet| _ = lines::take(sheet, &others));
    has_given_way
}
