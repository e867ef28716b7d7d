//! `Sheet` is the one editor of Markdown files: boards, tasks, plan indexes and memories. It
//! replaces lines, or bytes within a line, and every other byte stays as it was.

mod table;

use std::ops::Range;
use std::sync::OnceLock;

pub use table::Table;

use super::outline::Outline;
use super::{markdown, phrase};
use crate::store::BOM;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sheet {
    has_bom: bool,
    /// Each line keeps its line end.
    lines: Vec<String>,
    outline: CachedOutline,
}

/// The outline is parsed on first use, and again after an edit.
#[derive(Clone, Debug, Default)]
struct CachedOutline(Box<OnceLock<Outline>>);

/// It follows from the lines, so it makes no difference between two sheets.
impl PartialEq for CachedOutline {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

#[derive(Clone, Debug)]
pub struct Heading {
    pub level: usize,
    pub title: String,
    pub line: usize,
    /// The body runs up to the next heading that is no deeper.
    pub body: Range<usize>,
}

impl Sheet {
    pub fn new(text: &str) -> Self {
        let body = text.strip_prefix(BOM).unwrap_or(text);
        Self {
            has_bom: text.starts_with(BOM),
            lines: body.split_inclusive('\n').map(str::to_owned).collect(),
            outline: CachedOutline::default(),
        }
    }

    pub fn text(&self) -> String {
        let bom = if self.has_bom { BOM } else { "" };
        bom.to_owned() + &self.lines.concat()
    }

    /// Returns `text` with this sheet's kind of line end and its byte-order mark.
    pub fn in_same_form(&self, text: &str) -> Self {
        let lines = text.lines().map(|line| format!("{line}{}", self.line_end())).collect();
        Self { has_bom: self.has_bom, lines, outline: CachedOutline::default() }
    }

    /// Returns the number of lines.
    pub fn end(&self) -> usize {
        self.lines.len()
    }

    /// Returns a line without its line end, or an empty one past the last line.
    pub fn line(&self, index: usize) -> &str {
        self.lines.get(index).map_or("", |line| line.trim_end_matches(['\r', '\n']))
    }

    pub fn lines(&self) -> impl Iterator<Item = &str> {
        (0..self.end()).map(|index| self.line(index))
    }

    /// Returns the lines that are not code, each with its index.
    pub fn prose(&self) -> impl Iterator<Item = (usize, &str)> {
        let outline = self.outline();
        self.lines().enumerate().filter(|(index, _)| !outline.is_code(*index))
    }

    /// Returns the headings that are marked with `#`.
    pub fn headings(&self) -> Vec<Heading> {
        let mut headings: Vec<Heading> = Vec::new();
        // This holds the indexes of the headings whose bodies have not ended yet.
        let mut open: Vec<usize> = Vec::new();
        for line in self.outline().headings.iter().map(|found| found.line) {
            let Some((level, title)) = markdown::heading(self.line(line)) else { continue };
            while let Some(ended) = open.pop_if(|outer| headings[*outer].level >= level) {
                headings[ended].body.end = line;
            }
            open.push(headings.len());
            let body = line + 1..self.end();
            headings.push(Heading { level, title: title.to_owned(), line, body });
        }
        headings
    }

    /// Returns where to add a line to `lines`, which is before the blank and ruled ones that close
    /// them.
    pub fn end_of_text(&self, lines: Range<usize>) -> usize {
        let is_text = |index: &usize| !self.line(*index).trim().trim_matches('-').is_empty();
        lines.clone().rfind(is_text).map_or(lines.start, |last| last + 1)
    }

    pub fn has_merge_conflict(&self) -> bool {
        let has_mark = |mark: &str| self.prose().any(|(_, line)| line.starts_with(mark));
        has_mark("<<<<<<< ") && has_mark(">>>>>>> ")
    }

    /// Replaces `bytes` of one line.
    pub fn replace(&mut self, index: usize, bytes: Range<usize>, text: &str) {
        self.lines_to_edit()[index].replace_range(bytes, text);
    }

    /// Puts the lines of `text` before the line at `index`.
    pub fn insert(&mut self, index: usize, text: &str) {
        self.replace_lines(index..index, text);
    }

    pub fn remove(&mut self, index: usize) {
        self.lines_to_edit().remove(index);
    }

    pub fn replace_lines(&mut self, replaced: Range<usize>, text: &str) {
        let line_end = self.line_end();
        let lines = self.lines_to_edit();
        // The last line of a file may lack its line end.
        if let Some(before) = lines[..replaced.start].last_mut()
            && !before.ends_with('\n')
        {
            before.push_str(line_end);
        }
        lines.splice(replaced, text.split('\n').map(|line| format!("{line}{line_end}")));
    }

    pub fn is_blank(&self, index: usize) -> bool {
        self.line(index).trim().is_empty()
    }

    pub fn outline(&self) -> &Outline {
        self.outline.0.get_or_init(|| Outline::of(self.lines()))
    }

    fn lines_to_edit(&mut self) -> &mut Vec<String> {
        self.outline.0.take();
        &mut self.lines
    }

    fn line_end(&self) -> &'static str {
        if self.lines.first().is_some_and(|line| line.ends_with("\r\n")) { "\r\n" } else { "\n" }
    }
}

impl Heading {
    /// Returns whether the title matches a `phrase` pattern.
    pub fn is(&self, pattern: &str) -> bool {
        phrase::matches(pattern, &phrase::normalize(&self.title))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { cases: 512, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_text_is_written_back_byte_for_byte(text in "\u{feff}?([|#`~ a修<>=\t\\\\-]|```|\r\n|\n|\r){0,80}") {
            let sheet = Sheet::new(&text);
            sheet.headings();
            sheet.tables();
            prop_assert_eq!(sheet.text(), text);
        }
    }

    #[test]
    fn a_body_runs_to_the_next_heading_that_is_no_deeper() {
        let headings = Sheet::new("\u{feff}# A\n## B\n### C\ntext\n## D").headings();
        let bodies: Vec<_> = headings.into_iter().map(|heading| heading.body).collect();
        assert_eq!(bodies, [1..5, 2..4, 3..4, 5..5]);
    }

    #[test]
    fn new_lines_take_the_form_of_the_file_and_are_seen_at_once() {
        let mut sheet = Sheet::new("\u{feff}# A\r\nlast");
        assert_eq!(sheet.headings().len(), 1);
        sheet.insert(sheet.end(), "## B\ntext");
        assert_eq!(sheet.text(), "\u{feff}# A\r\nlast\r\n## B\r\ntext\r\n");
        assert_eq!(sheet.headings().len(), 2);
    }
}
