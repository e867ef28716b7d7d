//! An `Outline` says which lines of a Markdown text are headings, and which are fenced code.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use super::markdown::{self, Fences};

/// Lines are counted from 0, as `str::lines` gives them.
#[derive(Clone, Debug, Default)]
pub struct Outline {
    /// These are the headings outside every list and quotation, in order.
    pub headings: Vec<HeadingLine>,
    is_code: Vec<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HeadingLine {
    pub line: usize,
    pub level: usize,
    /// This is set if it is marked by `===` or `---` on the next line, and not by `#`.
    pub is_underlined: bool,
}

impl Outline {
    pub fn of<'a>(lines: impl Iterator<Item = &'a str>) -> Self {
        let source = Source::of(lines);
        let mut outline =
            Self { headings: Vec::new(), is_code: vec![false; source.line_starts.len()] };
        let mut depth = 0_usize;
        for (event, bytes) in Parser::new(&source.text).into_offset_iter() {
            match event {
                Event::Start(tag) => {
                    outline.add(&tag, depth == 0, || source.lines_of(&bytes));
                    depth += 1;
                }
                Event::End(_) => depth -= 1,
                _ => {}
            }
        }
        outline
    }

    /// The fences count as code too.
    pub fn is_code(&self, line: usize) -> bool {
        self.is_code.get(line) == Some(&true)
    }

    fn add(&mut self, tag: &Tag<'_>, is_outermost: bool, lines: impl Fn() -> Range<usize>) {
        match tag {
            Tag::CodeBlock(CodeBlockKind::Fenced(_)) => self.is_code[lines()].fill(true),
            Tag::Heading { level, .. } if is_outermost => {
                let lines = lines();
                let is_underlined = lines.len() > 1;
                // Of a paragraph above an underline, only the last line is meant as the title.
                let line = if is_underlined { lines.end - 2 } else { lines.start };
                self.headings.push(HeadingLine { line, level: *level as usize, is_underlined });
            }
            _ => {}
        }
    }
}

/// The parser is given this copy of the text. It matches line for line, but lacks the things that
/// CommonMark would read otherwise than their writer meant.
struct Source {
    text: String,
    line_starts: Vec<usize>,
}

impl Source {
    fn of<'a>(lines: impl Iterator<Item = &'a str>) -> Self {
        let mut source = Self { text: String::new(), line_starts: Vec::new() };
        let mut fences = Fences::default();
        for line in lines {
            source.line_starts.push(source.text.len());
            // Models nest blocks in a `markdown` block without lengthening its fence. The first
            // of them would close it, so what it holds is left out.
            let was_in_markdown = fences.is_in_markdown();
            fences.is_code(line);
            if !(was_in_markdown && fences.is_in_markdown()) {
                source.push(line.trim_end());
            }
            source.text.push('\n');
        }
        source
    }

    fn push(&mut self, line: &str) {
        match markdown::heading(line) {
            // A Chinese keyboard puts a wide space after the `#`. The title is not needed here.
            Some((level, _)) => self.text.push_str(&line[..level]),
            // A `<` can open a block of HTML, which would hide the headings below it. A lone
            // carriage return would count as a line end.
            None if memchr::memchr2(b'<', b'\r', line.as_bytes()).is_some() => {
                self.text.push_str(&line.replace(['<', '\r'], "."));
            }
            None => self.text.push_str(line),
        }
    }

    fn lines_of(&self, bytes: &Range<usize>) -> Range<usize> {
        let first = self.line_starts.partition_point(|start| *start <= bytes.start) - 1;
        // A block that ends with its list may take in the indentation of the next line.
        let end = self.text[..bytes.end].trim_end_matches([' ', '\t']).len();
        first..self.line_starts.partition_point(|start| *start < end).max(first + 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn heading_lines(text: &str) -> Vec<usize> {
        Outline::of(text.lines()).headings.iter().map(|heading| heading.line).collect()
    }

    #[test]
    fn only_headings_of_the_text_itself_count() {
        for (text, expected) in [
            ("# A\r\n```sh\r\n# comment\r\n```\r\n## B", vec![0, 4]),
            ("> # Quoted\n- # Listed\n# A", vec![2]),
            ("- ```sh\n  make\n  ```\n# A", vec![3]),
            ("1. Run\n   ```sh\n   never closed\n# A", vec![3]),
            ("```markdown\n```sh\n```\n# Inside\n```\n# A", vec![5]),
            ("````\n```\n# Inside\n````\n# A", vec![4]),
            ("<!-- never closed\n# A\n<details>\n# B", vec![1, 3]),
            ("##\u{3000}标题\n#7 is no heading", vec![0]),
            ("a\r```\n# A", vec![1]),
        ] {
            assert_eq!(heading_lines(text), expected, "{text:?}");
        }
    }

    #[test]
    fn an_underlined_heading_is_the_line_above_the_underline() {
        let outline = Outline::of("Some words\nTitle\n=====\n\n---\n".lines());
        assert_eq!(outline.headings, [HeadingLine { line: 1, level: 1, is_underlined: true }]);
    }

    #[test]
    fn code_is_a_fenced_block_with_its_fences() {
        let outline = Outline::of("a\n~~~\nb\n~~~\n\n    indented\n```\nc".lines());
        let code: Vec<usize> = (0..9).filter(|line| outline.is_code(*line)).collect();
        assert_eq!(code, [1, 2, 3, 6, 7]);
    }
}
