//! Undoes what a merge of lines does to any Markdown file: conflict marks, doubled headings and
//! stray rows.

use handoff_base::text::sheet::{Sheet, Table};

/// Holds a file with both sides of each conflict, one after the other, as `merge=union` leaves it.
pub(crate) struct Unmarked {
    pub text: String,
    /// These lines stood between the marks.
    pub disputed: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum ConflictPart {
    Agreed,
    Ours,
    /// Only the `diff3` and `zdiff3` styles show the ancestor.
    Ancestor,
    Theirs,
}

pub fn without_marks(text: &str) -> Unmarked {
    let is_disputed = |(part, _): &(ConflictPart, &str)| {
        matches!(part, ConflictPart::Ours | ConflictPart::Theirs)
    };
    let disputed = parts(text).into_iter().filter(is_disputed);
    Unmarked {
        text: with_parts(text, &[ConflictPart::Ours, ConflictPart::Theirs]),
        disputed: disputed.map(|(_, line)| line.trim_end().to_owned()).collect(),
    }
}

/// Returns the file with our side of each conflict, and the file with theirs.
pub fn sides(text: &str) -> [String; 2] {
    [ConflictPart::Ours, ConflictPart::Theirs].map(|side| with_parts(text, &[side]))
}

fn with_parts(text: &str, wanted: &[ConflictPart]) -> String {
    let is_kept =
        |(part, _): &(ConflictPart, &str)| *part == ConflictPart::Agreed || wanted.contains(part);
    parts(text).into_iter().filter(is_kept).map(|(_, line)| line).collect()
}

/// Returns each line but the marks, with its line end and the part that it belongs to.
fn parts(text: &str) -> Vec<(ConflictPart, &str)> {
    let body = handoff_base::store::without_bom(text);
    let mut part = ConflictPart::Agreed;
    let mut lines = vec![(part, &text[..text.len() - body.len()])];
    for line in body.split_inclusive('\n') {
        match (part, line.trim_end().split(' ').next().unwrap_or_default()) {
            (ConflictPart::Agreed, "<<<<<<<") => part = ConflictPart::Ours,
            (ConflictPart::Ours, "|||||||") => part = ConflictPart::Ancestor,
            (ConflictPart::Ours | ConflictPart::Ancestor, "=======") => part = ConflictPart::Theirs,
            (ConflictPart::Theirs, ">>>>>>>") => part = ConflictPart::Agreed,
            _ => lines.push((part, line)),
        }
    }
    lines
}

/// Git joins two conflicts that are up to three lines apart, and so doubles a heading between them.
/// Keeps the first of `headings`, and returns whether there were more.
pub(super) fn keep_first_heading(sheet: &mut Sheet, headings: &[usize]) -> bool {
    let Some((first, others)) = headings.split_first() else { return false };
    let repeats: Vec<usize> =
        others.iter().copied().filter(|line| sheet.line(*line) == sheet.line(*first)).collect();
    for &line in repeats.iter().rev() {
        if line + 1 < sheet.end() && sheet.is_blank(line + 1) {
            sheet.remove(line + 1);
        }
        remove_with_gap(sheet, line);
    }
    !repeats.is_empty()
}

/// Removes a line, and the blank one that sets it off from those above.
pub(super) fn remove_with_gap(sheet: &mut Sheet, line: usize) {
    sheet.remove(line);
    if line > 0 && sheet.is_blank(line - 1) {
        sheet.remove(line - 1);
    }
}

/// Takes out the rows that stand outside every table and that `is_wanted` accepts.
pub(super) fn take_stray_rows(
    sheet: &mut Sheet,
    is_wanted: impl Fn(&Sheet, usize) -> bool,
) -> Vec<String> {
    let tables = sheet.tables();
    let is_in_table =
        |line| tables.iter().any(|table| (table.header..=last_line(table)).contains(&line));
    let strays: Vec<usize> = sheet
        .prose()
        .filter(|(line, text)| text.starts_with('|') && !is_in_table(*line))
        .map(|(line, _)| line)
        .filter(|line| is_wanted(sheet, *line))
        .collect();
    take(sheet, &strays)
}

/// Returns the table's last row, or its rule if it has no rows.
pub(super) fn last_line(table: &Table) -> usize {
    table.rows.last().copied().unwrap_or(table.header + 1)
}

/// Removes `lines`, which must be in order, and returns their text.
pub(super) fn take(sheet: &mut Sheet, lines: &[usize]) -> Vec<String> {
    let texts = lines.iter().map(|line| sheet.line(*line).to_owned()).collect();
    for line in lines.iter().rev() {
        sheet.remove(*line);
    }
    texts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_sides_stay_and_the_ancestor_goes() {
        let text = "\u{feff}<<<<<<< HEAD\r\na\r\n||||||| base\r\nb\r\n=======\r\nc\r\n>>>>>>> x\r\nTitle\r\n=======\r\n";
        let unmarked = without_marks(text);
        assert_eq!(unmarked.text, "\u{feff}a\r\nc\r\nTitle\r\n=======\r\n");
        assert_eq!(unmarked.disputed, ["a", "c"]);
    }
}
