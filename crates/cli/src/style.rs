//! Colours and columns. The output stream drops the colours when it is not a terminal.

use handoff_core::text::is_cjk;

pub fn heading(text: &str) -> String {
    paint("1", text)
}

pub fn good(text: &str) -> String {
    paint("32", text)
}

pub fn doubtful(text: &str) -> String {
    paint("33", text)
}

pub fn bad(text: &str) -> String {
    paint("31", text)
}

fn paint(code: &str, text: &str) -> String {
    format!("\x1b[{code}m{text}\x1b[0m")
}

/// Labels and their values, the values in one column. A Chinese character is two cells wide.
pub fn columns(rows: &[(&str, String)]) -> String {
    let cells = |label: &str| {
        label.chars().map(|character| 1 + usize::from(is_cjk(character))).sum::<usize>()
    };
    let width = rows.iter().map(|(label, _)| cells(label)).max().unwrap_or(0) + 2;
    rows.iter()
        .map(|(label, value)| format!("{label}{}{value}\n", " ".repeat(width - cells(label))))
        .collect()
}
