//! Measures and cuts text by UTF-16 units, which is how Claude Code measures it.

use std::borrow::Cow;

pub const CUT_MARK: &str = "...[truncated]...";

pub fn units(text: &str) -> usize {
    if text.is_ascii() {
        return text.len();
    }
    // Only a character of four bytes takes two units.
    text.chars().count() + text.bytes().filter(|byte| *byte >= 0xf0).count()
}

/// Returns the longest start of `text` that has at most `limit` units.
pub fn head(text: &str, limit: usize) -> &str {
    if text.len() <= limit {
        return text;
    }
    // No character has more units than bytes, so the first `limit` bytes always fit.
    let fitting = (0..=limit).rfind(|end| text.is_char_boundary(*end)).unwrap_or(0);
    let (start, rest) = text.split_at(fitting);
    &text[..fitting + bytes_within(rest.chars(), limit - units(start))]
}

/// Returns the longest end of `text` that has at most `limit` units.
pub fn tail(text: &str, limit: usize) -> &str {
    if text.len() <= limit {
        return text;
    }
    let mut starts = text.len() - limit..text.len();
    let fitting = starts.find(|start| text.is_char_boundary(*start)).unwrap_or(text.len());
    let (rest, end) = text.split_at(fitting);
    &text[fitting - bytes_within(rest.chars().rev(), limit - units(end))..]
}

fn bytes_within(characters: impl Iterator<Item = char>, limit: usize) -> usize {
    let mut used = 0;
    let fitting = characters.take_while(|character| {
        used += character.len_utf16();
        used <= limit
    });
    fitting.map(char::len_utf8).sum()
}

/// Returns one line of at most `limit` units, which ends in `…` if it was cut.
pub fn clip(text: &str, limit: usize) -> String {
    // A unit takes at most three bytes, so a line of more bytes than this is cut anyway.
    let line = one_line_up_to(text, limit.saturating_mul(3));
    if units(&line) <= limit {
        line
    } else {
        format!("{}…", head(&line, limit.saturating_sub(1)).trim_end())
    }
}

/// Returns one line of at most `limit` units, which starts with `…` if it was cut.
pub fn clip_start(text: &str, limit: usize) -> String {
    let line = one_line(text);
    if units(&line) <= limit {
        line
    } else {
        format!("…{}", tail(&line, limit.saturating_sub(1)).trim_start())
    }
}

/// Keeps both ends of a long text, because output states its subject first and its error last.
pub fn head_and_tail(text: &str, head_units: usize, tail_units: usize) -> String {
    let start = head(text, head_units);
    let end = tail(text, tail_units);
    if start.len() + end.len() + CUT_MARK.len() >= text.len() {
        text.to_owned()
    } else {
        [start, CUT_MARK, end].concat()
    }
}

pub fn one_line(text: &str) -> String {
    one_line_up_to(text, usize::MAX)
}

/// Stops after the word that takes the line past `max_bytes`.
fn one_line_up_to(text: &str, max_bytes: usize) -> String {
    let mut line = String::with_capacity(text.len().min(max_bytes));
    for word in text.split(|character: char| character.is_whitespace() || character.is_control()) {
        if word.is_empty() {
            continue;
        }
        if !line.is_empty() {
            line.push(' ');
        }
        line.push_str(word);
        if line.len() > max_bytes {
            break;
        }
    }
    line
}

/// Removes a terminal's colour and cursor codes.
pub fn strip_ansi(text: &str) -> Cow<'_, str> {
    if memchr::memchr(0x1b, text.as_bytes()).is_none() {
        return text.into();
    }
    let mut pieces = text.split("\x1b[");
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let last_of_code = piece.find(|character| ('@'..='~').contains(&character));
        plain += &piece[last_of_code.map_or(0, |last| last + 1)..];
    }
    plain.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_cut_point_keeps_whole_characters_within_the_limit() {
        let text = "a修复😀登录é👨‍👩‍👧z";
        for limit in 1..=units(text) + 1 {
            assert!(text.starts_with(head(text, limit)) && units(head(text, limit)) <= limit);
            assert!(text.ends_with(tail(text, limit)) && units(tail(text, limit)) <= limit);
            assert!(units(&clip(text, limit)) <= limit && units(&clip_start(text, limit)) <= limit);
        }
    }

    #[test]
    fn long_text_keeps_both_ends() {
        assert_eq!(
            head_and_tail(&format!("start{}end", "-".repeat(99)), 5, 3),
            "start...[truncated]...end"
        );
        assert_eq!(head_and_tail("short", 2, 2), "short");
    }

    #[test]
    fn colour_codes_are_removed() {
        assert_eq!(strip_ansi("\x1b[1;31mFAIL\x1b[0m 测试\x1b["), "FAIL 测试");
    }
}
