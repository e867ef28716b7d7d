//! The outline of a Markdown text that a model or another tool wrote.

use super::{list_item, one_line};

#[derive(Debug, PartialEq)]
pub struct Section<'a> {
    /// 0 for what stands before the first heading.
    pub level: usize,
    pub title: &'a str,
    pub lines: Vec<&'a str>,
}

/// Tells code from prose, given each line in turn.
#[derive(Default)]
pub struct Fences {
    /// Of each open block: its mark, the length of its fence, and whether it holds Markdown.
    open: Vec<(char, usize, bool)>,
}

impl Fences {
    /// A fence counts as code. Models nest blocks in a Markdown block without lengthening its fence.
    pub fn is_code(&mut self, line: &str) -> bool {
        let line = line.trim();
        let Some(mark) =
            line.chars().next().filter(|_| line.starts_with("```") || line.starts_with("~~~"))
        else {
            return !self.open.is_empty();
        };
        let rest = line.trim_start_matches(mark);
        let (length, kind) = (line.len() - rest.len(), rest.trim());
        let block = (mark, length, matches!(kind, "markdown" | "md"));
        match self.open.last() {
            None if kind.contains('`') => return false,
            None => self.open.push(block),
            Some(&(open, least, _)) if open != mark || length < least => {}
            Some(_) if kind.is_empty() => _ = self.open.pop(),
            Some(&(.., is_markdown)) => self.open.extend(is_markdown.then_some(block)),
        }
        true
    }
}

/// The level and title of a line that is a heading.
pub fn heading(line: &str) -> Option<(usize, &str)> {
    let level = line.len() - line.trim_start_matches('#').len();
    ((1..=6).contains(&level) && line[level..].starts_with(char::is_whitespace))
        .then(|| (level, line[level..].trim().trim_matches([' ', '*'])))
}

/// Splits at every heading that is not in a code block.
pub fn sections(text: &str) -> Vec<Section<'_>> {
    let (mut sections, mut fences) =
        (vec![Section { level: 0, title: "", lines: Vec::new() }], Fences::default());
    for line in text.lines().map(str::trim_end) {
        match (fences.is_code(line), heading(line)) {
            (false, Some((level, title))) => {
                sections.push(Section { level, title, lines: Vec::new() })
            }
            _ => sections.last_mut().into_iter().for_each(|section| section.lines.push(line)),
        }
    }
    sections
}

impl Section<'_> {
    pub fn body(&self) -> String {
        self.lines.join("\n").trim_matches('\n').to_owned()
    }

    /// With its heading, at `level` or deeper.
    pub fn text(&self, level: usize) -> String {
        let heading = if self.level == 0 {
            String::new()
        } else {
            format!("{} {}", "#".repeat(self.level.max(level)), self.title)
        };
        format!("{heading}\n{}", self.body()).trim_matches('\n').to_owned()
    }

    /// The outermost list items, each on one line with what hangs under it. Without a list, the paragraphs.
    pub fn items(&self) -> Vec<String> {
        let has_list = self.lines.iter().any(|line| list_item(line).is_some());
        let (mut items, mut is_open) = (Vec::<String>::new(), false);
        for line in &self.lines {
            let is_nested = line.starts_with([' ', '\t']) && !items.is_empty();
            match (list_item(line).filter(|_| !is_nested), items.last_mut()) {
                _ if line.is_empty() => is_open = false,
                (None, Some(last)) if is_open || (has_list && is_nested) => {
                    *last = format!("{last} {line}")
                }
                (None, _) if has_list => {}
                (item, _) => {
                    items.push(item.unwrap_or(line).to_owned());
                    is_open = true;
                }
            }
        }
        items.iter().map(|item| one_line(item)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_in_code_is_no_heading_and_an_item_keeps_its_lines() {
        let found = sections(
            "Intro\r\n## **Next**\r\nIn order:\n\n1. Ship it,\n   today\n   - then rest\n2. Tell\n\n```sh\n# build\n```\n",
        );
        assert_eq!(found.iter().map(|section| section.title).collect::<Vec<_>>(), ["", "Next"]);
        assert_eq!(
            (found[0].items(), found[1].items()),
            (vec!["Intro".into()], vec!["Ship it, today - then rest".into(), "Tell".into()])
        );
    }
}
