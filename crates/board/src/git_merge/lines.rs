//! What a merge of lines does to any Markdown file: conflict marks, doubled headings and stray rows.

use handoff_base::text::sheet::Sheet;

/// A file with both sides of each conflict, one after the other, as `merge=union` would have left it.
pub(crate) struct Unmarked {
    pub text: String,
    /// The lines that stood between the marks.
    pub disputed: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Agreed,
    Ours,
    /// Only in the `diff3` and `zdiff3` styles.
    Ancestor,
    Theirs,
}

pub fn without_marks(text: &str) -> Unmarked {
    let is_disputed = |(part, _): &(Part, &str)| matches!(part, Part::Ours | Part::Theirs);
    let disputed = parts(text).into_iter().filter(is_disputed);
    Unmarked {
        text: with_parts(text, &[Part::Ours, Part::Theirs]),
        disputed: disputed.map(|(_, line)| line.trim_end().to_owned()).collect(),
    }
}

/// The file with our side of each conflict, and with theirs.
pub fn sides(text: &str) -> [String; 2] {
    [Part::Ours, Part::Theirs].map(|side| with_parts(text, &[side]))
}

fn with_parts(text: &str, wanted: &[Part]) -> String {
    let is_kept = |(part, _): &(Part, &str)| *part == Part::Agreed || wanted.contains(part);
    parts(text).into_iter().filter(is_kept).map(|(_, line)| line).collect()
}

/// Each line but the marks, with its line end.
fn parts(text: &str) -> Vec<(Part, &str)> {
    let body = handoff_base::store::without_bom(text);
    let mut part = Part::Agreed;
    let mut lines = vec![(part, &text[..text.len() - body.len()])];
    for line in body.split_inclusive('\n') {
        match (part, line.trim_end().split(' ').next().unwrap_or_default()) {
            (Part::Agreed, "<<<<<<<") => part = Part::Ours,
            (Part::Ours, "|||||||") => part = Part::Ancestor,
            (Part::Ours | Part::Ancestor, "=======") => part = Part::Theirs,
            (Part::Theirs, ">>>>>>>") => part = Part::Agreed,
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

/// Takes out the rows that have come to stand outside every table, of those that `is_wanted`.
pub(super) fn take_stray_rows(
    sheet: &mut Sheet,
    is_wanted: impl Fn(&Sheet, usize) -> bool,
) -> Vec<String> {
    let tables = sheet.tables();
    let is_in_table = |line: usize| {
        tables.iter().any(|table| {
            (table.header..=table.rows.last().copied().unwrap_or(table.header + 1)).contains(&line)
        })
    };
    let strays: Vec<usize> = sheet
        .prose()
        .filter(|(line, text)| text.starts_with('|') && !is_in_table(*line))
        .map(|(line, _)| line)
        .filter(|line| is_wanted(sheet, *line))
        .collect();
    take(sheet, &strays)
}

/// `lines` are in order.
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
