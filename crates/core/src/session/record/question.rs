//! What a short message answers, so that the guard lets pass what the user has just agreed to.
//! A "yes" or a "B" alone names nothing.

use serde::{Deserialize, Serialize};

use crate::text::lexicon::{Grain, tokens};
use crate::text::markdown::Fences;
use crate::text::{self, phrase};

/// A longer message explains itself.
const ANSWER_UNITS: usize = 600;
const OPENING_UNITS: usize = 100;
const MOST_BARE_WORDS: usize = 8;
const REPLY_OPENINGS: &str = "^yes|yeah|yep|y|sure|ok|okay|no|nope|nah|both|neither|lets|go|do|please|\
    好|是|对|可以|行|不|要|别|都|就";
/// Of the reply's end.
const READ_UNITS: usize = 8_000;
/// The question is among so many of the last lines, not counting a list of options after it.
const CLOSING_LINES: usize = 2;
const LINE_UNITS: usize = 200;
const OPTION_NAMES: [&str; 3] = ["option", "方案", "选项"];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Question {
    /// The line with which the reply closed.
    pub asked: String,
    /// The lines of the reply that open with a letter or digit which stands alone in the message.
    pub picked: Vec<String>,
}

impl Question {
    pub(super) fn answered_by(message: &str, reply: &str) -> Option<Self> {
        let reply = text::tail(reply, READ_UNITS);
        let is_short = text::head(message, ANSWER_UNITS) == message;
        if !(is_short && reply.contains(['?', '？']) && leans_on_question(message)) {
            return None;
        }
        let mut fences = Fences::default();
        let lines: Vec<&str> =
            reply.lines().filter(|line| !fences.is_code(line) && !line.trim().is_empty()).collect();
        let option = |word: &str| {
            let has_label =
                |line: &&&str| label_of(line).is_some_and(|it| it.eq_ignore_ascii_case(word));
            lines.iter().rfind(has_label).map(|line| text::clip(line, LINE_UNITS))
        };
        let picked = tokens(text::head(message, OPENING_UNITS), Grain::Path).filter_map(option);
        Some(Self { asked: closing_question(&lines)?, picked: picked.collect() })
    }
}

/// Whether it is a yes, a no or a few words, and not a question or request of its own.
fn leans_on_question(message: &str) -> bool {
    phrase::matches(REPLY_OPENINGS, &phrase::normalize(text::head(message, OPENING_UNITS)))
        || (text::words(message).nth(MOST_BARE_WORDS).is_none() && !message.contains(['?', '？']))
}

fn closing_question(lines: &[&str]) -> Option<String> {
    let is_listed = |line: &&&str| text::list_item(line).is_some() || label_of(line).is_some();
    let unlisted = lines.iter().rev().filter(|line| !is_listed(line));
    let line = unlisted.take(CLOSING_LINES).find(|line| line.contains(['?', '？']))?;
    let end = line.rmatch_indices(['?', '？']).next().map(|(start, mark)| start + mark.len())?;
    // What comes before the question on its line often says what "it" is.
    Some(text::clip_start(&line[..end].replace("**", ""), LINE_UNITS))
}

/// The label that a line opens with, as in "2. …", "**Option B:** …" and "方案 A：…".
fn label_of(line: &str) -> Option<&str> {
    let line = line.trim_start_matches(['#', '*', '-', '|', '•', ' ']);
    let name = OPTION_NAMES
        .iter()
        .find(|it| line.get(..it.len()).is_some_and(|start| start.eq_ignore_ascii_case(it)));
    let line = line[name.map_or(0, |name| name.len())..].trim_start_matches([' ', '(', '（']);
    let (label, rest) = line.split_at_checked(1)?;
    let is_closed = rest.trim_start_matches('*').starts_with([')', '）', ':', '：', '、', '.']);
    (is_closed && label.starts_with(char::is_alphanumeric)).then_some(label)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_brings_the_line_that_it_opens() {
        for (message, reply, option) in [
            ("B", "A) Poll\nB) Push\nWhich?", "B) Push"),
            ("b", "Which?\n- **A:** Poll\n- **B:** Push", "- **B:** Push"),
            ("do 2 for now", "Which one?\n1. Poll\n2. Push", "2. Push"),
            ("option 2 please", "Option 1: Poll\nOption 2: Push\nYour call?", "Option 2: Push"),
            ("就用方案B吧", "方案 A：轮询\n方案 B：推送\n你选哪个？", "方案 B：推送"),
            ("选2吧", "1、轮询\n2、推送\n选哪个？", "2、推送"),
        ] {
            assert_eq!(Question::answered_by(message, reply).unwrap().picked, [option]);
        }
        assert_eq!(Question::answered_by("raise it to 2", "Done:\n1. Built\n2. Tested"), None);
    }

    #[test]
    fn a_yes_has_the_question_that_closed_the_reply() {
        let asked =
            |reply: &str| Question::answered_by("yes", reply).map(|question| question.asked);
        assert_eq!(
            asked("It is unused.\n\nNothing reads `legacy_id`. Shall I **drop** it? It is quick.")
                .unwrap(),
            "Nothing reads `legacy_id`. Shall I drop it?"
        );
        assert_eq!(asked("Why did it fail?\nThe disk was full.\nI freed it.\nIt passes."), None);
    }
}
