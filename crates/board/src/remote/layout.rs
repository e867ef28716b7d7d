//! Splits an Issue's body into [`OurLines`] and [`OtherText`]. The other text is someone else's,
//! and every byte of it is kept.

use handoff_base::text::inline;

use super::markdown::plain;
use crate::FOLDER;

/// The HTML comment with the task starts with this.
pub const OPENING: &str = "<!-- auto-handoff task ";
const GAP: &str = "\n\n";

/// Holds our lines as they stand in a body.
#[derive(Default)]
pub struct OurLines<'a> {
    /// The goal comes first, and then the lines labelled `Status`, `Next`, `Local` and `Git`.
    pub five: [Option<&'a str>; 5],
    pub comment: Option<&'a str>,
}

/// Holds what stands around the five lines and the comment, with its line breaks.
#[derive(Debug, Default)]
pub struct OtherText {
    before: String,
    between: String,
    after: String,
}

pub fn split(body: &str) -> (OurLines<'_>, OtherText) {
    let lines: Vec<&str> = body.split_inclusive('\n').collect();
    let comment = comment_among(&lines);
    let five = match comment {
        Some(comment) => five_above_comment(&lines[..comment]),
        None => five_at_top(&lines),
    };
    let line_at = |index: Option<usize>| index.map(|index| lines[index].trim_end());
    let ours = OurLines { five: five.map(line_at), comment: line_at(comment) };
    // Five lines that name a file off the board are read, but they are not ours to replace.
    let is_on_board = five[3].is_some_and(|local| names_board(lines[local]));
    let first = five.into_iter().flatten().min().or(comment);
    let Some(first) = first.filter(|first| is_on_board || Some(*first) == comment) else {
        return (ours, OtherText::all_of(body));
    };
    let last = comment.or(five.into_iter().flatten().max()).unwrap_or(first);
    let between = (first..last).filter(|index| !five.contains(&Some(*index)));
    let line_break = &lines[last][lines[last].trim_end().len()..];
    let other = OtherText {
        before: lines[..first].concat(),
        between: between.map(|index| lines[index]).collect(),
        after: line_break.to_owned() + &lines[last + 1..].concat(),
    };
    (ours, other)
}

impl OtherText {
    pub fn all_of(body: &str) -> Self {
        let after = if body.is_empty() { String::new() } else { format!("{GAP}{body}") };
        Self { after, ..Self::default() }
    }

    pub fn bytes(&self) -> usize {
        self.before.len() + self.between.len() + self.after.len()
    }

    /// `gh` hands us a terminal's escape as `^[`, so writing such a text back would change it.
    pub fn may_be_altered(&self) -> bool {
        let is_code = |rest: &str| rest.starts_with(|next: char| next.is_ascii_digit());
        let parts = [&self.before, &self.between, &self.after];
        parts.iter().any(|part| part.contains("\\^[") || part.split("^[[").skip(1).any(is_code))
    }

    pub fn around(&self, five_lines: &str, comment: &str) -> String {
        let Self { before, between, after } = self;
        let between = if between.is_empty() { "\n" } else { between };
        format!("{before}{five_lines}\n{between}{comment}{after}")
    }
}

/// Finds the line of our HTML comment. A copy that someone shows in a code block is not ours.
fn comment_among(lines: &[&str]) -> Option<usize> {
    let fences = |lines: &[&str]| lines.iter().filter(|line| line.starts_with("```")).count();
    (0..lines.len())
        .filter(|index| lines[*index].starts_with(OPENING))
        .find(|index| fences(&lines[..*index]) % 2 == 0 || fences(&lines[*index..]) % 2 == 0)
}

/// People also write `Status:` and `Next:`, so ours are those in one paragraph with our `Local:`.
fn five_above_comment(lines: &[&str]) -> [Option<usize>; 5] {
    let Some(local) = lines.iter().rposition(|line| names_board(line)) else { return [None; 5] };
    let is_blank = |index: &usize| lines[*index].trim().is_empty();
    let start = (0..local).rfind(is_blank).map_or(0, |blank| blank + 1);
    let end = (local..lines.len()).find(is_blank).unwrap_or(lines.len());
    let next = (start..local).rfind(|index| has_label(lines[*index], "next"));
    let status = (start..next.unwrap_or(local)).rfind(|index| has_label(lines[*index], "status"));
    let goal = (start..status.or(next).unwrap_or(local)).next_back();
    let git = (local..end).find(|index| has_label(lines[*index], "git"));
    [goal, status, next, Some(local), git]
}

/// Another tool writes the five lines alone. They count only in their order, with nothing above
/// them.
fn five_at_top(lines: &[&str]) -> [Option<usize>; 5] {
    let mut filled = (0..lines.len()).filter(|index| !lines[*index].trim().is_empty()).peekable();
    let goal = filled.next_if(|index| !has_label(lines[*index], "status"));
    let [status, next, local, git] = ["status", "next", "local", "git"]
        .map(|label| filled.next_if(|index| has_label(lines[*index], label)));
    let names_file = |line: &str| names_board(line) || line.trim_end().ends_with(".md");
    if status.is_none() || next.is_none() || !local.is_some_and(|local| names_file(lines[local])) {
        return [None; 5];
    }
    [goal, status, next, local, git]
}

fn has_label(line: &str, label: &str) -> bool {
    inline::labelled(line, label).is_some()
}

fn names_board(line: &str) -> bool {
    inline::labelled(line, "local")
        .is_some_and(|path| plain(path).trim_start_matches('`').starts_with(FOLDER))
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIVE: &str = "Goal\nStatus: ⬜ planning\nNext: Go\nLocal: .working-memory/a.md\nGit: -";
    const COMMENT: &str = "<!-- auto-handoff task {} -->";

    fn rewritten(body: &str) -> String {
        split(body).1.around(FIVE, COMMENT)
    }

    #[test]
    fn a_persons_text_is_kept_to_the_byte_at_every_write() {
        let quoted = format!("It wrote:\n```\n{FIVE}\n\n{COMMENT}\n```");
        for theirs in [
            "Crash\r\nStatus: open\r\nNext: bisect\r\nLocal: works\r\nGit: main\r\n",
            "\n    indented\n\n\ntrailing  \n\n",
            "Status: done\n\nNext: nothing",
            "<private>pay</private> password=hunter2-Xy9",
            &quoted,
        ] {
            assert_eq!(split(theirs).0.five, [None; 5], "{theirs}");
            let once = rewritten(theirs);
            assert_eq!(once, format!("{FIVE}\n\n{COMMENT}\n\n{theirs}"));
            assert_eq!(rewritten(&once), once);
        }
    }

    #[test]
    fn text_that_is_added_above_or_between_stays_in_its_place() {
        let theirs = "Status: blocked\r\nNext: ask\r\n\r\n";
        let body = format!("{theirs}{FIVE}\n\n{theirs}{COMMENT}\r\n{theirs}");
        assert_eq!(rewritten(&body.replace("Next: Go", "Next: Old")), body);
        let without_five = format!("{theirs}{COMMENT}");
        assert_eq!(rewritten(&without_five), format!("{theirs}{FIVE}\n\n{COMMENT}"));
    }

    #[test]
    fn another_tools_five_lines_are_replaced_only_if_they_name_the_board() {
        let ours = format!("{FIVE}\n\n{COMMENT}");
        assert_eq!(rewritten(&format!("{FIVE}\n\nMore")), format!("{ours}\n\nMore"));
        let elsewhere = FIVE.replace(".working-memory", "docs");
        assert_eq!(rewritten(&elsewhere), format!("{ours}\n\n{elsewhere}"));
    }
}
