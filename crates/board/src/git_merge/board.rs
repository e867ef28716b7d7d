//! Puts `board.md` in order when it has the lines of both sides of a merge.

use std::collections::{BTreeMap, HashMap, HashSet};

use handoff_base::text::inline;
use handoff_base::text::sheet::Sheet;

use super::history::LineHistory;
use super::lines;
use crate::folder::Folder;
use crate::table::{Block, Board, Row};

/// Returns whether two rows of one title link the same file, or one links the place that it has
/// left.
pub(super) fn has_task_twice(board: &Board, folder: &Folder) -> bool {
    let rows = [board.rows(Block::Open), board.rows(Block::Archived)].concat();
    let mut paths = HashMap::new();
    rows.iter().any(|row| {
        let Some(path) = row.path.as_deref() else { return false };
        let earlier = paths.insert((file_name(row), &row.title), path);
        earlier.is_some_and(|other| other == path || folder.has(other) != folder.has(path))
    })
}

/// Moves rows and links that stand under the wrong heading back to their own.
pub(super) fn put_strays_back(board: &mut Board) {
    let mut was_doubled = false;
    for block in [Block::Analysis, Block::Insights] {
        let headings: Vec<usize> =
            board.sections(block).iter().map(|heading| heading.line).collect();
        was_doubled |= lines::keep_first_heading(&mut board.sheet, &headings);
    }
    for (block, folder) in [(Block::Open, "ongoing/"), (Block::Archived, "archive/")] {
        if board.tables(block).is_empty() {
            continue;
        }
        let is_task = |sheet: &Sheet, line: usize| links_into(sheet.line(line), folder);
        let strays = lines::take_stray_rows(&mut board.sheet, is_task);
        if !strays.is_empty()
            && let Some(table) = board.tables(block).first()
        {
            board.sheet.insert(lines::last_line(table) + 1, &strays.join("\n"));
        }
    }
    if !was_doubled {
        return;
    }
    for (block, folder) in [(Block::Analysis, "analysis/"), (Block::Insights, "aha-moments/")] {
        let own = board.sections(block);
        let is_stray = |(line, text): &(usize, &str)| {
            text.starts_with("- [")
                && text.ends_with(')')
                && links_into(text, folder)
                && !own.iter().any(|heading| heading.body.contains(line))
        };
        let strays: Vec<usize> =
            board.sheet.prose().filter(is_stray).map(|(line, _)| line).collect();
        for text in lines::take(&mut board.sheet, &strays).iter().rev() {
            for link in inline::links(text).1 {
                board.add_link(block, &link);
            }
        }
    }
}

fn links_into(line: &str, folder: &str) -> bool {
    let (_, links) = inline::links(line);
    links.iter().any(|link| link.target.trim_start_matches("./").starts_with(folder))
}

/// One side archived or reopened a task, and the other side's row still links its old place.
pub(super) fn drop_rows_of_moved_files(board: &mut Board, folder: &Folder) {
    let rows = [board.rows(Block::Open), board.rows(Block::Archived)].concat();
    let (filed, lost): (Vec<&Row>, Vec<&Row>) =
        rows.iter().partition(|row| row.path.as_ref().is_some_and(|path| folder.has(path)));
    let filed: HashSet<&str> = filed.into_iter().filter_map(file_name).collect();
    let has_moved = |row: &&Row| file_name(row).is_some_and(|name| filed.contains(name));
    board.remove(&lost.into_iter().filter(has_moved).collect::<Vec<_>>());
}

fn file_name(row: &Row) -> Option<&str> {
    row.path.as_deref()?.rsplit('/').next()
}

/// Leaves one row for each task, and returns the paths of those that had more.
pub(super) fn join_doubled_rows(board: &mut Board, history: &LineHistory<'_>) -> Vec<String> {
    let mut paths = Vec::new();
    for block in [Block::Open, Block::Archived] {
        let rows = board.rows(block);
        let mut by_task = BTreeMap::<_, Vec<&Row>>::new();
        for row in &rows {
            let issue = if row.path.is_none() { row.issue } else { None };
            by_task.entry((&row.path, issue, &row.title)).or_default().push(row);
        }
        let mut spare = Vec::new();
        for mut versions in by_task.into_values().filter(|versions| versions.len() > 1) {
            let place = versions[0];
            spare.extend_from_slice(&versions[1..]);
            paths.extend(place.path.clone());
            versions.sort_by_key(|row| history.recency(board.sheet.line(row.line)));
            let joined = joined_row(board, &versions, history);
            board.sheet.replace(place.line, 0..board.sheet.line(place.line).len(), &joined);
        }
        board.remove(&spare);
    }
    paths
}

/// Returns the last of `versions`, which is the latest, with each cell that only an earlier one has
/// changed.
fn joined_row(board: &Board, versions: &[&Row], history: &LineHistory<'_>) -> String {
    let sheet = &board.sheet;
    let Some((latest, earlier)) = versions.split_last() else { return String::new() };
    let mut joined = Sheet::new(sheet.line(latest.line));
    let is_of_this_task = |line: &str| {
        line.contains('|') && line.contains(&latest.title) && {
            let then = Board::read(Some(Sheet::new(line)), board.language);
            then.row(0, latest.columns).path == latest.path
        }
    };
    let Some(ancestor) = history.last_removed(is_of_this_task).map(Sheet::new) else {
        return joined.text();
    };
    for row in earlier.iter().rev().filter(|row| !history.has_removed(sheet.line(row.line))) {
        for column in (0..sheet.line(row.line).matches('|').count()).map(Some) {
            if joined.cell(0, column) == ancestor.cell(0, column) {
                joined.set_cell(0, column, &sheet.cell(row.line, column));
            }
        }
    }
    joined.text()
}
