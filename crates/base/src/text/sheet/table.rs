//! Finds each `Table` of a sheet, and reads and edits it by cell.
//!
//! They are not left to the Markdown parser, which ends a table at a blank line and refuses one
//! whose rule has another number of cells than its header. People's boards have both.

use std::ops::Range;

use super::Sheet;
use crate::text::phrase;

#[derive(Clone, Debug)]
pub struct Table {
    /// This is the index of its first line.
    pub header: usize,
    /// The names are normalized for `phrase`.
    pub columns: Vec<String>,
    pub rows: Vec<usize>,
}

impl Table {
    /// Returns the first column whose name matches a `phrase` pattern.
    pub fn column(&self, pattern: &str) -> Option<usize> {
        self.columns.iter().position(|name| phrase::matches(pattern, name))
    }
}

impl Sheet {
    /// Blank lines among the rows do not end a table, since people leave them there.
    pub fn tables(&self) -> Vec<Table> {
        let mut tables: Vec<Table> = Vec::new();
        let mut is_table_open = false;
        let mut lines = self.prose().filter(|(_, line)| !line.trim().is_empty()).peekable();
        let mut previous = 0;
        while let Some((index, line)) = lines.next() {
            let follows_gap = previous + 1 < index;
            previous = index;
            if is_rule(line) {
                continue;
            }
            let has_bar = line.contains('|');
            let is_header = has_bar && lines.peek().is_some_and(|(_, next)| is_rule(next));
            let is_row = line.trim_start().starts_with('|') || (has_bar && !follows_gap);
            if is_header {
                let columns = cells(line).into_iter().map(|cell| phrase::normalize(&line[cell]));
                tables.push(Table { header: index, columns: columns.collect(), rows: Vec::new() });
            } else if is_table_open
                && is_row
                && let Some(table) = tables.last_mut()
            {
                table.rows.push(index);
            }
            is_table_open = is_header || (is_table_open && is_row);
        }
        tables
    }

    /// Returns a cell's Markdown, which is empty if the row is short or there is no such column.
    pub fn cell(&self, row: usize, column: Option<usize>) -> String {
        let line = self.line(row);
        let cell = column.and_then(|column| cells(line).get(column).cloned());
        cell.map(|cell| line[cell].trim().replace("\\|", "|")).unwrap_or_default()
    }

    /// The cell keeps its padding, and a short row is lengthened.
    pub fn set_cell(&mut self, row: usize, column: Option<usize>, markdown: &str) {
        let Some(column) = column else { return };
        if self.cell(row, Some(column)) == markdown {
            return;
        }
        while cells(self.line(row)).len() <= column {
            self.add_cell(row);
        }
        let text = markdown.replace('|', "\\|");
        let cell = cells(self.line(row))[column].clone();
        let old = &self.line(row)[cell.clone()];
        // A backslash must not end up before the bar that closes the cell.
        if old.trim().is_empty() || text.ends_with('\\') {
            self.replace(row, cell, &format!(" {text} "));
        } else {
            let content = cell.end - old.trim_start().len()..cell.start + old.trim_end().len();
            self.replace(row, content, &text);
        }
    }

    /// Adds a row as the table's last or first, or fills an empty one. `values` go by column.
    pub fn add_row(&mut self, table: &Table, values: &[(Option<usize>, &str)], is_first: bool) {
        let is_empty = |row: &usize| self.line(*row).chars().all(|mark| "| \t".contains(mark));
        let empty_row = table.rows.iter().copied().find(is_empty);
        let row = empty_row.unwrap_or_else(|| self.insert_empty_row(table, is_first));
        for (column, value) in values {
            self.set_cell(row, *column, value);
        }
    }

    fn insert_empty_row(&mut self, table: &Table, is_first: bool) -> usize {
        let rule = (table.header + 1..self.end()).find(|line| !self.is_blank(*line));
        let above = match table.rows.last() {
            Some(last) if !is_first => *last,
            _ => rule.unwrap_or(table.header),
        };
        self.insert(above + 1, &format!("|{}", " |".repeat(table.columns.len())));
        above + 1
    }

    fn add_cell(&mut self, row: usize) {
        let line = self.line(row).trim_end();
        let has_closing_bar = cells(line).last().is_none_or(|cell| cell.end < line.len());
        self.replace(row, line.len()..line.len(), if has_closing_bar { " |" } else { " | |" });
    }
}

/// Returns whether `line` is the `|---|---|` below a header.
fn is_rule(line: &str) -> bool {
    line.chars().all(|mark| "|-: \t".contains(mark)) && line.contains('|') && line.contains('-')
}

/// Returns the ranges between the bars. The outer two bars may be missing.
fn cells(line: &str) -> Vec<Range<usize>> {
    let mut cells = Vec::new();
    let mut start = 0;
    for (bar, _) in line.match_indices('|') {
        if !line[..bar].ends_with('\\') {
            cells.push(start..bar);
            start = bar + 1;
        }
    }
    if !line[start..].trim().is_empty() {
        cells.push(start..line.len());
    }
    if cells.first().is_some_and(|first| line[first.clone()].trim().is_empty()) {
        cells.remove(0);
    }
    cells
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { cases: 512, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_cell_takes_any_text_and_its_neighbours_keep_theirs(
            row in "\\|?([a修 ]{1,4}\\|){1,3}[a ]{0,2}",
            text in "[a修|\\\\`]{1,6}",
            column in 0_usize..4,
        ) {
            let mut sheet = Sheet::new(&format!("{row}\r\nnext"));
            let neighbours = |sheet: &Sheet| -> Vec<String> {
                let columns = (0..4).filter(|other| *other != column);
                columns.map(|other| sheet.cell(0, Some(other))).collect()
            };
            let before = neighbours(&sheet);
            sheet.set_cell(0, Some(column), &text);
            prop_assert_eq!(sheet.cell(0, Some(column)), text);
            prop_assert_eq!(neighbours(&sheet), before);
            prop_assert!(sheet.text().ends_with("\r\nnext"));
        }
    }

    #[test]
    fn a_table_goes_on_past_a_blank_line_and_ends_at_prose() {
        let text = "| A | B |\n|---|\n| 1 | 2 |\n\n| 3 | 4 |\n5 | 6\n\nthis | that\n| 7 | 8 |\n\
            ```\n| C |\n|---|\n```";
        let tables = Sheet::new(text).tables();
        assert_eq!(tables.len(), 1);
        assert_eq!(tables[0].columns, ["a", "b"]);
        assert_eq!(tables[0].rows, [2, 4, 5]);
    }

    #[test]
    fn a_row_fills_an_empty_one_before_it_takes_a_line() {
        let mut sheet = Sheet::new("| A |\n|---|\n| |\n");
        for (value, is_first) in [("filled", false), ("last", false), ("first", true)] {
            let table = sheet.tables().remove(0);
            sheet.add_row(&table, &[(Some(0), value)], is_first);
        }
        assert_eq!(sheet.text(), "| A |\n|---|\n| first |\n| filled |\n| last |\n");
    }
}
