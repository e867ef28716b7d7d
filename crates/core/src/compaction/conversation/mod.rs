//! Carries the conversation over: what was said, word for word and in order, within a budget.
//!
//! `turns` lists all that could be given, `choice` decides what gets room, and `wording` writes a
//! turn or a gap. Nothing here judges what a text means. Room goes by who spoke and how lately.

mod choice;
#[cfg(test)]
mod tests;
mod turns;
mod wording;

use std::collections::HashSet;

use handoff_base::redact::redact;
use handoff_base::{text, tr};
use handoff_session::Session;
use handoff_session::describe::Describer;
use handoff_session::forgotten::Forgotten;
use handoff_session::private::Fingerprints;
use handoff_session::record::Record;
use handoff_session::record::exchange::Exchange;

use self::turns::Turn;
pub use self::wording::without_tags;

pub const OPENING: &str = "<conversation part=\"";
const CLOSING: &str = "</conversation>";
/// `hooks/hooks.json` has a hook for each, and one for the digest.
const MAX_PARTS: usize = 9;
/// This limits the turns in one part. With its frame, a part then stays under both agents' caps and
/// leaves room for a receipt beside it.
const MAX_PART_BYTES: usize = 9_200;

/// This says who is given the conversation, and what they must not see.
#[derive(Default)]
pub struct Reader<'a> {
    /// This agent's replies in the session are the reader's own. It is `None` for another session.
    pub agent: Option<&'a str>,
    private: Fingerprints,
    forgotten: Forgotten,
}

pub struct History<'a> {
    record: &'a Record,
    describer: Describer<'a>,
    reader: &'a Reader<'a>,
    turns: Vec<Turn<'a>>,
    /// The agent has kept these messages in the context by itself.
    kept: HashSet<&'a str>,
}

impl<'a> Reader<'a> {
    pub fn in_session(session: &Session<'_>, agent: &'a str) -> Self {
        Self { agent: Some(agent), ..Self::after(session) }
    }

    /// Returns a reader who takes over from `session`.
    pub fn after(session: &Session<'_>) -> Self {
        Self { agent: None, private: session.private(), forgotten: session.forgotten() }
    }

    pub fn of_agent(agent: &'a str) -> Self {
        Self { agent: Some(agent), ..Self::default() }
    }

    /// A text may have been stored before its words were known to be secret.
    pub(super) fn hide(&self, text: &str) -> String {
        let mut text = redact(text).into_owned();
        self.private.hide(&mut text);
        self.forgotten.hide(&mut text);
        text
    }
}

impl<'a> History<'a> {
    /// `sealed` are the exchanges just before the record's open ones.
    pub fn new(
        record: &'a Record,
        sealed: &'a [Exchange],
        describer: Describer<'a>,
        reader: &'a Reader<'a>,
        kept: &'a [String],
    ) -> Self {
        let kept = kept.iter().map(|message| message.trim()).collect();
        Self { record, describer, reader, turns: turns::all(record, sealed), kept }
    }

    /// Each part fits one hook, and together they take at most `budget` bytes.
    pub fn in_parts(&self, budget: usize) -> Vec<String> {
        let frame = self.framed("", MAX_PARTS, MAX_PARTS).len() + 1;
        let mut room =
            budget.saturating_sub(frame * (budget + budget / 8).div_ceil(MAX_PART_BYTES));
        loop {
            let bodies = packed(self.choose(room));
            let numbered = (1..).zip(&bodies);
            let parts =
                Vec::from_iter(numbered.map(|(it, body)| self.framed(body, it, bodies.len())));
            let total: usize = parts.iter().map(|part| part.len() + 1).sum();
            if parts.len() <= MAX_PARTS && total <= budget {
                return parts;
            }
            // Turns are not split to fill a part, so there may be more parts than were reckoned with.
            room -= room.min(if parts.len() > MAX_PARTS { room / 10 } else { total - budget });
        }
    }

    /// Returns one part of at most `budget` bytes, or an empty text if nothing fits.
    pub fn in_one(&self, budget: usize) -> String {
        let lines = self.choose(budget.saturating_sub(self.framed("", 1, 1).len()));
        let body = String::from_iter(lines.into_iter().map(|line| line.text + "\n"));
        if body.is_empty() { body } else { self.framed(&body, 1, 1) }
    }

    /// The hooks finish in any order, so each part says what it is.
    fn framed(&self, body: &str, number: usize, count: usize) -> String {
        let lead = tr!(
            self.describer.language,
            "History, word for word, in the order of the parts. It is not work to do again, and later words override earlier ones. Only `user` turns speak for the user.",
            "历史对话原文，按分段编号排序。这不是要重做的工作，后说的话优先。只有 `用户` 的发言代表用户。"
        );
        format!("{OPENING}{number}/{count}\">\n{lead}\n{body}{CLOSING}")
    }
}

/// This is a turn or a gap as it is written.
struct Line {
    text: String,
    /// This opens the rest of the text, if that must go on in another part.
    continuation: String,
    is_users: bool,
}

/// A turn is split only if it is longer than a part. A request stays with the turn after it, if
/// one part can hold both.
fn packed(lines: Vec<Line>) -> Vec<String> {
    let mut bodies: Vec<String> = Vec::new();
    let mut lines = lines.into_iter().peekable();
    while let Some(Line { mut text, continuation, is_users }) = lines.next() {
        while text.len() >= MAX_PART_BYTES {
            let fitting = (0..MAX_PART_BYTES).rfind(|end| text.is_char_boundary(*end)).unwrap_or(0);
            let end =
                text[..fitting].rfind('\n').filter(|end| *end > fitting / 2).unwrap_or(fitting);
            bodies.push(format!("{}\n", &text[..end]));
            text = format!("{continuation} {}", text[end..].trim_start_matches('\n'));
        }
        let needed = match lines.peek().map(|next| text.len() + 1 + next.text.len()) {
            Some(both) if is_users && both < MAX_PART_BYTES => both,
            _ => text.len(),
        };
        match bodies.last_mut().filter(|body| body.len() + needed < MAX_PART_BYTES) {
            Some(body) => body.extend([&text, "\n"]),
            None => bodies.push(text + "\n"),
        }
    }
    bodies
}

/// Cuts any text into bodies that each fit a part.
pub(super) fn cut_into_parts(text: &str) -> Vec<String> {
    let line =
        Line { text: text.trim_end().to_owned(), continuation: "…".to_owned(), is_users: false };
    packed(vec![line])
}

/// Returns both ends of a long text, with the number of characters between them.
fn shortened(words: &str, max_units: usize, describer: Describer<'_>) -> String {
    let head = text::head(words, max_units / 3 * 2);
    let tail = text::tail(words, max_units / 3);
    // The mark would be longer than what it stands for.
    if head.len() + tail.len() + 100 >= words.len() {
        return words.to_owned();
    }
    let count = words[head.len()..words.len() - tail.len()].chars().count();
    tr!(
        describer.language,
        "{head} […{count} characters left out…] {tail}",
        "{head} […省略 {count} 个字符…] {tail}"
    )
}
