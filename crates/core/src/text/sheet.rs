//! A Markdown file of the user's that is edited by line and by cell. Every other byte stays as it was.

use std::ops::Range;

use super::{markdown, phrase};

const BOM: char = '\u{feff}';

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sheet {
    has_bom: bool,
    /// With their line ends.
    lines: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Heading {
    pub level: usize,
    pub title: String,
    pub line: usize,
    /// Up to the next heading that is no deeper.
    pub body: Range<usize>,
}

#[derive(Clone, Debug)]
pub struct Table {
    pub header: usize,
    /// Normalized for `phrase`.
    pub columns: Vec<String>,
    pub rows: Vec<usize>,
}

impl Sheet {
    pub fn new(text: &str) -> Self {
        let body = text.strip_prefix(BOM).unwrap_or(text);
        Self {
            has_bom: body.len() < text.len(),
            lines: body.split_inclusive('\n').map(str::to_owned).collect(),
        }
    }

    pub fn text(&self) -> String {
        self.has_bom.then_some(BOM).into_iter().collect::<String>() + &self.lines.concat()
    }

    /// `text` with this sheet's kind of line end and its byte-order mark.
    pub fn in_same_form(&self, text: &str) -> Self {
        let lines = text.lines().map(|line| format!("{line}{}", self.line_end())).collect();
        Self { has_bom: self.has_bom, lines }
    }

    pub fn end(&self) -> usize {
        self.lines.len()
    }

    pub fn line(&self, index: usize) -> &str {
        self.lines.get(index).map_or("", |line| line.trim_end_matches(['\r', '\n']))
    }

    pub fn lines(&self) -> impl Iterator<Item = &str> {
        (0..self.end()).map(|index| self.line(index))
    }

    /// The lines that are not code, with their places.
    pub fn prose(&self) -> impl Iterator<Item = (usize, &str)> {
        let mut fences = markdown::Fences::default();
        self.lines().enumerate().filter(move |(_, line)| !fences.is_code(line))
    }

    pub fn replace(&mut self, index: usize, bytes: Range<usize>, text: &str) {
        self.lines[index].replace_range(bytes, text);
    }

    pub fn insert(&mut self, index: usize, text: &str) {
        let ending = self.line_end();
        let is_after_open_line =
            index == self.end() && self.lines.last().is_some_and(|last| !last.ends_with('\n'));
        if is_after_open_line {
            self.lines[index - 1] += ending;
        }
        self.lines.splice(index..index, text.split('\n').map(|line| format!("{line}{ending}")));
    }

    pub fn remove(&mut self, index: usize) {
        self.lines.remove(index);
    }

    /// Where a line is added to `lines`: before the blank and ruled ones that close them.
    pub fn end_of_text(&self, lines: Range<usize>) -> usize {
        let is_text = |index: &usize| !self.line(*index).trim().trim_matches('-').is_empty();
        lines.clone().rfind(is_text).map_or(lines.start, |last| last + 1)
    }

    pub fn has_merge_conflict(&self) -> bool {
        ["<<<<<<< ", ">>>>>>> "]
            .iter()
            .all(|mark| self.prose().any(|(_, line)| line.starts_with(mark)))
    }

    pub fn headings(&self) -> Vec<Heading> {
        let (mut headings, mut open) = (Vec::<Heading>::new(), Vec::<usize>::new());
        for (line, (level, title)) in
            self.prose().filter_map(|(line, text)| Some((line, markdown::heading(text)?)))
        {
            while let Some(closed) = open.pop_if(|outer| headings[*outer].level >= level) {
                headings[closed].body.end = line;
            }
            open.push(headings.len());
            headings.push(Heading {
                level,
                title: title.to_owned(),
                line,
                body: line + 1..self.end(),
            });
        }
        headings
    }

    /// Blank lines among the rows do not end a table, since people leave them there.
    pub fn tables(&self) -> Vec<Table> {
        let lines: Vec<_> = self.prose().filter(|(_, line)| !line.trim().is_empty()).collect();
        let is_rule = |place: usize| {
            lines.get(place).is_some_and(|(_, line)| {
                line.contains('|')
                    && line.contains('-')
                    && line.chars().all(|mark| "|-: \t".contains(mark))
            })
        };
        let (mut tables, mut is_open) = (Vec::<Table>::new(), false);
        for (place, &(index, line)) in
            lines.iter().enumerate().filter(|(place, _)| !is_rule(*place))
        {
            let follows_gap = place > 0 && lines[place - 1].0 + 1 < index;
            let is_row = line.trim_start().starts_with('|') || (line.contains('|') && !follows_gap);
            match tables.last_mut() {
                _ if line.contains('|') && is_rule(place + 1) => {
                    let columns = cells(line)
                        .into_iter()
                        .map(|cell| phrase::normalize(&line[cell]))
                        .collect();
                    tables.push(Table { header: index, columns, rows: Vec::new() });
                    is_open = true;
                }
                Some(table) if is_open && is_row => table.rows.push(index),
                _ => is_open = false,
            }
        }
        tables
    }

    /// Its Markdown; empty if the row is short or the table has no such column.
    pub fn cell(&self, row: usize, column: Option<usize>) -> String {
        let line = self.line(row);
        let cell = column.and_then(|column| cells(line).get(column).cloned());
        cell.map(|cell| line[cell].trim().replace("\\|", "|")).unwrap_or_default()
    }

    pub fn set_cell(&mut self, row: usize, column: Option<usize>, markdown: &str) {
        let Some(column) = column.filter(|_| self.cell(row, column) != markdown) else { return };
        while cells(self.line(row)).len() <= column {
            let line = self.line(row).trim_end();
            let is_closed = cells(line).last().is_none_or(|cell| cell.end < line.len());
            self.replace(row, line.len()..line.len(), if is_closed { " |" } else { " | |" });
        }
        let (line, text) = (self.line(row), markdown.replace('|', "\\|"));
        let cell = cells(line)[column].clone();
        let (old, padded) = (&line[cell.clone()], format!(" {text} "));
        let content = cell.end - old.trim_start().len()..cell.start + old.trim_end().len();
        // A backslash must not end up before the bar that closes the cell.
        match old.trim().is_empty() || text.ends_with('\\') {
            true => self.replace(row, cell, &padded),
            false => self.replace(row, content, &text),
        }
    }

    /// Adds a row as the table's last or first, or fills an empty one. `values` go by column.
    pub fn add_row(&mut self, table: &Table, values: &[(Option<usize>, &str)], is_first: bool) {
        let is_empty = |row: &&usize| self.line(**row).chars().all(|mark| "| \t".contains(mark));
        let row = table.rows.iter().find(is_empty).copied().unwrap_or_else(|| {
            let rule =
                (table.header + 1..self.end()).find(|line| !self.line(*line).trim().is_empty());
            let row =
                table.rows.last().copied().filter(|_| !is_first).or(rule).unwrap_or(table.header)
                    + 1;
            self.insert(row, &format!("|{}", " |".repeat(table.columns.len())));
            row
        });
        values.iter().for_each(|(column, value)| self.set_cell(row, *column, value));
    }

    fn line_end(&self) -> &'static str {
        if self.lines.first().is_some_and(|line| line.ends_with("\r\n")) { "\r\n" } else { "\n" }
    }
}

impl Heading {
    pub fn is(&self, pattern: &str) -> bool {
        phrase::matches(pattern, &phrase::normalize(&self.title))
    }
}

impl Table {
    pub fn column(&self, pattern: &str) -> Option<usize> {
        self.columns.iter().position(|name| phrase::matches(pattern, name))
    }
}

/// The bytes between the bars. The outer two may be missing.
fn cells(line: &str) -> Vec<Range<usize>> {
    let bars = line
        .match_indices('|')
        .map(|(place, _)| place)
        .filter(|place| !line[..*place].ends_with('\\'));
    let mut start = 0;
    let mut cells: Vec<_> =
        bars.chain([line.len()]).map(|end| std::mem::replace(&mut start, end + 1)..end).collect();
    cells.pop_if(|last| line[last.clone()].trim().is_empty());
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
        fn any_text_is_written_back_byte_for_byte(text in "\u{feff}?([|#`~ a修\\\\-]|\r\n|\n|\r){0,80}") {
            let sheet = Sheet::new(&text);
            sheet.headings();
            sheet.tables();
            prop_assert_eq!(sheet.text(), text);
        }

        #[test]
        fn a_cell_takes_any_text_and_its_neighbours_keep_theirs(
            row in "\\|?([a修 ]{1,4}\\|){1,3}[a ]{0,2}",
            text in "[a修|\\\\`]{1,6}",
            column in 0_usize..4,
        ) {
            let mut sheet = Sheet::new(&format!("{row}\r\nnext"));
            let others = |sheet: &Sheet| (0..4).filter(|other| *other != column).map(|other| sheet.cell(0, Some(other))).collect::<Vec<_>>();
            let before = others(&sheet);
            sheet.set_cell(0, Some(column), &text);
            prop_assert_eq!((sheet.cell(0, Some(column)), others(&sheet)), (text, before));
            prop_assert!(sheet.text().ends_with("\r\nnext"));
        }
    }
}
