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
/// Its parts that tell what the files hold, which the files themselves say better.
const FILE_PARTS: &str = "files|文件";
/// A passage with these words tells how things stood, and would be false by now.
const PASSING_WORDS: &str = "not_yet|currently|current_failing|still_failing|still_waiting|in_progress|\
    needs_investigation|all_tests_pass|all_tests_passing|尚未|还没|目前|正在|全部通过";
/// A sentence that opens so announces an action.
const ANNOUNCEMENTS: [&str; 2] = [
    "^let_me|lets|ill|i_will|im_going|now_let|now_lets|now_ill|now_i|now_add|next_ill|first_let|waiting",
    "^让我|我来|现在|接下来|下面|先|我先",
];

/// `title` is the line that its list hangs under, or the heading above it.
pub struct Passage<'a> {
    pub title: Option<&'a str>,
    pub text: String,
}

impl Passage<'_> {
    /// On one line, without emphasis.
    pub fn plain(&self) -> String {
        let title = self.title.map(|title| format!("{title}: ")).unwrap_or_default();
        text::clip(&(title + &self.text).replace("**", ""), PASSAGE_UNITS + 2 * TITLE_UNITS)
    }
}

pub fn of_reply(reply: &str) -> Vec<Passage<'_>> {
    passages(lines_of_prose(reply))
}

/// Without its marked lines, which are notes already.
pub fn of_summary(summary: &str) -> Vec<Passage<'_>> {
    let mut is_skipped = false;
    passages(lines_of_prose(summary).filter_map(|line| {
        let is_outermost = !line.starts_with([' ', '\t', '-']);
        if let Some(heading) = prose::heading(line).filter(|_| is_outermost) {
            is_skipped = phrase::any(&[PASSING_PARTS, FILE_PARTS], &heading);
            // It ends the list before it, and is too general to be a title.
            return Some("#");
        }
        (!is_skipped && !is_marked(line)).then_some(line)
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
    let mut found: Vec<Passage<'a>> = Vec::new();
    // The lines that lead into what follows, each with the least depth of a line under it.
    let mut titles: Vec<(usize, &str)> = Vec::new();
    // The depth of the list item that the last passage began with.
    let mut open_item = None;
    for line in lines {
        let item = text::list_item(line);
        let depth = line.len() - line.trim_start().len() + usize::from(item.is_some());
        let words = item.unwrap_or(line).trim();
        titles.retain(|(least, _)| *least <= depth && !words.starts_with('#'));
        let bare = words.trim_matches(['#', '*', ' ', ':', '：']);
        let is_short = text::units(bare) <= TITLE_UNITS;
        if is_short && (words.starts_with('#') || leads_on(words) || is_all_bold(words)) {
            let title = if announces(bare) { "" } else { bare };
            titles.push((depth + usize::from(!words.starts_with('#')), title));
            open_item = None;
            continue;
        }
        let title = titles.last().map(|(_, title)| *title).filter(|title| !title.is_empty());
        for text in pieces(words) {
            // An item's details, and the items under one title, are read together.
            let belongs = |first: usize| depth > first || (depth == first && title.is_some());
            let last =
                found.last_mut().filter(|_| item.is_some() && open_item.is_some_and(belongs));
            match last.filter(|last| fits(&last.text, &text)) {
                Some(last) => {
                    last.text = format!("{}; {text}", last.text.trim_end_matches(['.', '。']))
                }
                None => {
                    found.push(Passage { title, text });
                    open_item = item.map(|_| depth);
                }
            }
        }
    }
    found.retain(|passage| !phrase::matches(PASSING_WORDS, &phrase::normalize(&passage.plain())));
    found
}

fn fits(passage: &str, more: &str) -> bool {
    text::units(passage) + text::units(more) <= PASSAGE_UNITS
}

fn announces(sentence: &str) -> bool {
    phrase::any(&ANNOUNCEMENTS, &phrase::normalize(text::head(sentence, TITLE_UNITS)))
}

fn leads_on(line: &str) -> bool {
    line.trim_end_matches('*').ends_with([':', '：'])
}

fn is_all_bold(line: &str) -> bool {
    line.starts_with("**") && line.ends_with("**") && line.matches("**").count() == 2
}

/// Runs of whole sentences, without those that ask, announce, or lead on to code.
fn pieces(line: &str) -> Vec<String> {
    let ends = line.match_indices(['.', '!', '?', '。', '！', '？']).filter_map(|(start, mark)| {
        let end = start + mark.len();
        let next = line[end..].strip_prefix(' ');
        (!mark.is_ascii() || next.is_some_and(|next| !next.starts_with(char::is_lowercase)))
            .then_some(end)
    });
    let (mut pieces, mut start) = (Vec::<String>::new(), 0);
    for end in ends.chain((!leads_on(line)).then_some(line.len())) {
        let sentence = &line[std::mem::replace(&mut start, end)..end];
        if sentence.is_empty() || sentence.ends_with(['?', '？']) || announces(sentence) {
            continue;
        }
        match pieces
            .last_mut()
            .filter(|piece| text::units(piece) + text::units(sentence) <= PASSAGE_UNITS)
        {
            Some(piece) => piece.push_str(sentence),
            None => pieces.push(sentence.trim().to_owned()),
        }
    }
    pieces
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

    #[test]
    fn an_item_is_read_with_its_details_unless_it_tells_a_passing_state() {
        let summary = "1. Errors and fixes:\n   - The id was refused.\n     - It must be 12 hex digits\n\
            \x20  - Lint fails\n     - Not yet fixed\n2. Files:\n   - a.go has a new import";
        assert_eq!(plain(&of_summary(summary)), ["The id was refused; It must be 12 hex digits"]);
    }
}
