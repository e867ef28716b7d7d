//! Cutting a reply or a summary into passages that can be read alone.

use super::marks::is_marked;
use super::prose;
use crate::text::markdown::Fences;
use crate::text::{self, phrase};

const PASSAGE_UNITS: usize = 300;
const TITLE_UNITS: usize = 70;
/// A summary's parts that are out of date at the next one, or that the record has word for word.
const PASSING_PARTS: &str = "pending|current_work|current_state|next_step|next_steps|user_messages|\
    待办|待处理|当前工作|下一步|用户消息";

/// `title` is the line that its list hangs under, or the heading above it.
pub struct Passage<'a> {
    pub title: Option<&'a str>,
    pub text: &'a str,
}

impl Passage<'_> {
    /// On one line, without emphasis.
    pub fn plain(&self) -> String {
        let title = self.title.map(|title| format!("{title}: ")).unwrap_or_default();
        text::clip(&(title + self.text).replace("**", ""), PASSAGE_UNITS + 2 * TITLE_UNITS)
    }
}

pub fn of_reply(reply: &str) -> Vec<Passage<'_>> {
    passages(lines_of_prose(reply))
}

/// Without its marked lines, which are notes already.
pub fn of_summary(summary: &str) -> Vec<Passage<'_>> {
    let mut is_passing = false;
    passages(lines_of_prose(summary).filter(|line| {
        let is_outermost = !line.starts_with([' ', '\t', '-']);
        if let Some(heading) = prose::heading(line).filter(|_| is_outermost) {
            is_passing = phrase::matches(PASSING_PARTS, &heading);
            return false;
        }
        !is_passing && !is_marked(line)
    }))
}

/// Code, tables and quotations make no sense once they are taken out and cut.
fn lines_of_prose(text: &str) -> impl Iterator<Item = &str> {
    let mut fences = Fences::default();
    text.lines().filter(move |line| {
        let is_prose = |start: char| !"|>│┌└├─".contains(start);
        !fences.is_code(line) && line.trim_start().starts_with(is_prose) && !line.contains("───")
    })
}

fn passages<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<Passage<'a>> {
    let mut found = Vec::new();
    // The lines that lead into what follows, each with the least depth of a line under it.
    let mut titles: Vec<(usize, &str)> = Vec::new();
    for line in lines {
        let item = text::list_item(line);
        let depth = line.len() - line.trim_start().len() + usize::from(item.is_some());
        let words = item.unwrap_or(line).trim();
        titles.retain(|(least, _)| *least <= depth && !words.starts_with('#'));
        let bare = words.trim_matches(['#', '*', ' ', ':', '：']);
        let is_short = text::units(bare) <= TITLE_UNITS;
        if is_short && (words.starts_with('#') || leads_on(words) || is_all_bold(words)) {
            titles.push((depth + usize::from(!words.starts_with('#')), bare));
            continue;
        }
        let title = titles.last().map(|(_, title)| *title).filter(|title| !title.is_empty());
        let pieces = pieces(words).filter(|piece| !piece.ends_with(['?', '？']));
        found.extend(pieces.map(|text| Passage { title, text }));
    }
    found
}

fn leads_on(line: &str) -> bool {
    line.trim_end_matches('*').ends_with([':', '：'])
}

fn is_all_bold(line: &str) -> bool {
    line.starts_with("**") && line.ends_with("**") && line.matches("**").count() == 2
}

/// Runs of whole sentences. A last one that only leads on to code or an action is left out.
fn pieces(line: &str) -> impl Iterator<Item = &str> {
    let ends = line.match_indices(['.', '!', '?', '。', '！', '？']).filter_map(|(start, mark)| {
        let end = start + mark.len();
        let next = line[end..].strip_prefix(' ');
        (!mark.is_ascii() || next.is_some_and(|next| !next.starts_with(char::is_lowercase)))
            .then_some(end)
    });
    let mut ends: Vec<usize> = ends.collect();
    if !leads_on(line) {
        ends.push(line.len());
    }
    let mut start = 0;
    std::iter::from_fn(move || {
        let mut later = ends.iter().filter(|end| **end > start);
        let first = later.next()?;
        let fitting = later.take_while(|end| text::units(&line[start..**end]) <= PASSAGE_UNITS);
        let end = *fitting.last().unwrap_or(first);
        Some(line[std::mem::replace(&mut start, end)..end].trim())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plain(passages: &[Passage<'_>]) -> Vec<String> {
        passages.iter().map(Passage::plain).collect()
    }

    #[test]
    fn an_item_keeps_its_title_and_narration_is_left_out() {
        let reply = "The lock is held twice. Let me look at the file that takes it, and at each of its callers:\n\
            ```go\nmu.Lock()\n```\n**Why it hangs:**\n- `flush` takes **it** first\n\n| a | b |\n\
            That is all.\nShall I fix it?";
        assert_eq!(
            plain(&of_reply(reply)),
            ["The lock is held twice.", "Why it hangs: `flush` takes it first", "That is all."]
        );
    }

    #[test]
    fn a_summarys_passing_parts_and_marked_lines_are_left_out() {
        let summary = "1. Problem Solving:\n   - Uploads:\n     - 分块上传。\n   - Retries work\n\
            2. Pending Tasks:\n   - Ship it\n## Errors\nIt hung.\nDECISION: tabs";
        assert_eq!(
            plain(&of_summary(summary)),
            ["Uploads: 分块上传。", "Retries work", "It hung."]
        );
    }
}
