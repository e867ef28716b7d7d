//! Splits Markdown that a model or another tool wrote into `Section`s. `Fences` tells which of its
//! lines are code.

use super::outline::Outline;
use super::{list_item, one_line};

const MAX_HEADING_LEVEL: usize = 6;

#[derive(Debug, PartialEq)]
pub struct Section<'a> {
    /// The level is 0 for what stands before the first heading.
    pub level: usize,
    pub title: &'a str,
    pub lines: Vec<&'a str>,
}

/// Splits at every `#` heading that is not in a code block.
///
/// An underlined line starts no section, because `---` below a line of text is mostly meant as a
/// rule, and a memory may hold any text.
pub fn sections(text: &str) -> Vec<Section<'_>> {
    let lines: Vec<&str> = text.lines().map(str::trim_end).collect();
    let mut sections = Vec::new();
    let mut open = Section { level: 0, title: "", lines: Vec::new() };
    let mut body_start = 0;
    for found in Outline::of(lines.iter().copied()).headings {
        let Some((level, title)) = heading(lines[found.line]) else { continue };
        open.lines = lines[body_start..found.line].to_vec();
        sections.push(open);
        open = Section { level, title, lines: Vec::new() };
        body_start = found.line + 1;
    }
    open.lines = lines[body_start..].to_vec();
    sections.push(open);
    sections
}

/// Returns the level and title of a line that starts like a heading.
pub fn heading(line: &str) -> Option<(usize, &str)> {
    let title = line.trim_start_matches('#');
    let level = line.len() - title.len();
    let is_heading =
        (1..=MAX_HEADING_LEVEL).contains(&level) && title.starts_with(char::is_whitespace);
    is_heading.then(|| (level, title.trim().trim_matches([' ', '*'])))
}

impl Section<'_> {
    pub fn body(&self) -> String {
        self.lines.join("\n").trim_matches('\n').to_owned()
    }

    /// Returns the section with its heading, which is put at `level` or deeper.
    pub fn text(&self, level: usize) -> String {
        if self.level == 0 {
            return self.body();
        }
        let marks = "#".repeat(self.level.max(level));
        format!("{marks} {}\n{}", self.title, self.body()).trim_matches('\n').to_owned()
    }

    /// Returns the outermost list items, each on one line with what hangs under it, or else the
    /// paragraphs. People also mark items with `•` and `1、`, which CommonMark does not know.
    pub fn items(&self) -> Vec<String> {
        let has_list = self.lines.iter().any(|line| list_item(line).is_some());
        let mut items: Vec<String> = Vec::new();
        let mut is_item_open = false;
        for line in &self.lines {
            if line.is_empty() {
                is_item_open = false;
                continue;
            }
            let is_nested = line.starts_with([' ', '\t']) && !items.is_empty();
            let new_item = if is_nested { None } else { list_item(line) };
            let continues_item = new_item.is_none() && (is_item_open || (has_list && is_nested));
            if continues_item && let Some(item) = items.last_mut() {
                item.push(' ');
                item.push_str(line);
            } else if new_item.is_some() || !has_list {
                items.push(new_item.unwrap_or(line).to_owned());
                is_item_open = true;
            }
        }
        items.iter().map(|item| one_line(item)).collect()
    }
}

/// Pairs the fences of code blocks, given each line in turn.
///
/// Unlike CommonMark, it lets a `markdown` block hold other blocks with fences as long as its own,
/// which is how models write them.
#[derive(Default)]
pub struct Fences {
    /// The outermost fence comes first.
    open: Vec<Fence>,
}

struct Fence {
    mark: char,
    length: usize,
    holds_markdown: bool,
}

impl Fences {
    /// Takes the next line, and returns whether it is code. A fence counts as code.
    pub fn is_code(&mut self, line: &str) -> bool {
        let line = line.trim_start();
        let mark = match line.as_bytes() {
            [b'`', b'`', b'`', ..] => '`',
            [b'~', b'~', b'~', ..] => '~',
            _ => return !self.open.is_empty(),
        };
        let after_marks = line.trim_start_matches(mark);
        let language = after_marks.trim();
        let fence = Fence {
            mark,
            length: line.len() - after_marks.len(),
            holds_markdown: matches!(language, "markdown" | "md"),
        };
        match self.open.last() {
            // This is a code span at the start of a line.
            None if language.contains('`') => return false,
            None => self.open.push(fence),
            Some(open) if open.mark != fence.mark || fence.length < open.length => {}
            Some(_) if language.is_empty() => _ = self.open.pop(),
            Some(open) if open.holds_markdown => self.open.push(fence),
            Some(_) => {}
        }
        true
    }

    pub(super) fn is_in_markdown(&self) -> bool {
        self.open.first().is_some_and(|fence| fence.holds_markdown)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn titles(text: &str) -> Vec<&str> {
        sections(text).iter().map(|section| section.title).collect()
    }

    #[test]
    fn a_comment_in_code_is_no_heading_and_an_item_keeps_its_lines() {
        let text = "Intro\r\n## **Next**\r\nIn order:\n\n1. Ship it,\n   today\n   - then rest\n\
            2. Tell\n\n```sh\n# build\n```\n";
        assert_eq!(titles(text), ["", "Next"]);
        assert_eq!(sections(text)[0].items(), ["Intro"]);
        assert_eq!(sections(text)[1].items(), ["Ship it, today - then rest", "Tell"]);
    }

    #[test]
    fn a_rule_below_a_line_starts_no_section() {
        assert_eq!(titles("# A\ntext\n---\nmore\n===\n## B"), ["", "A", "B"]);
    }

    #[test]
    fn a_markdown_block_ends_at_its_own_fence() {
        let mut fences = Fences::default();
        let lines = ["```md", "```sh", "```", "inside", "```", "outside", "```a``` span"];
        let expected = [true, true, true, true, true, false, false];
        assert_eq!(lines.map(|line| fences.is_code(line)), expected);
    }
}
