//! Escapes text so that it stays text on GitHub, and becomes no markup, link, mention or backlink.

use handoff_base::text;
use handoff_base::text::inline;

/// GitHub finds references after it has undone backslashes, so only a character can part them.
const UNSEEN: char = '\u{200b}';

/// Escapes `text` for use within a line of Markdown.
pub fn escape(text: &str) -> String {
    let text = without_references(&text::one_line(text));
    let mut escaped = String::with_capacity(text.len());
    for (before, mark, after) in in_context(&text) {
        let is_markup = match mark {
            // Within a word it opens no emphasis.
            '_' => {
                !before.ends_with(char::is_alphanumeric)
                    || after.starts_with(|next: char| next.is_ascii_punctuation())
            }
            // An address that became a link would show the backslashes in it.
            ':' => after.starts_with("//"),
            '.' => ends_with(before, "www"),
            _ => "\\`*[]<&~|$".contains(mark),
        };
        if is_markup {
            escaped.push('\\');
        }
        escaped.push(mark);
    }
    escaped
}

/// Escapes `text` for the start of a line or of a list's item, where a heading, a list or a quote
/// can open.
pub fn escape_line(text: &str) -> String {
    let mut line = escape(text);
    let rest = line.trim_start_matches(|digit: char| digit.is_ascii_digit());
    let digits = line.len() - rest.len();
    let openers: &[char] = if digits == 0 { &['#', '-', '+', '>', '='] } else { &['.', ')'] };
    if rest.starts_with(openers) {
        line.insert(digits, '\\');
    }
    line
}

/// Breaks only the references, which is enough for a title, since that is not Markdown.
pub fn without_references(text: &str) -> String {
    replace_references(text, |mark| format!("{mark}{UNSEEN}"))
}

/// Undoes `without_references`.
pub fn with_references(text: &str) -> String {
    text.replace(UNSEEN, "")
}

/// Replaces the one character that makes each mention, reference to an Issue, or name of an emoji.
pub fn replace_references(text: &str, replacement: impl Fn(char) -> String) -> String {
    let mut replaced = String::with_capacity(text.len());
    for (before, mark, after) in in_context(text) {
        let is_before_number = after.starts_with(|next: char| next.is_ascii_digit());
        let is_reference = match mark {
            '@' => true,
            '#' => is_before_number,
            '-' => is_before_number && ends_with(before, "gh"),
            '/' => {
                let pages = ["/issues", "/pull", "/pulls", "/discussions"];
                is_before_number && pages.iter().any(|page| ends_with(before, page))
            }
            ':' => {
                let is_in_name = |next: char| next.is_ascii_alphanumeric() || "_+-".contains(next);
                !before.ends_with(|last: char| last.is_ascii_alphanumeric() || last == ':')
                    && after.starts_with(is_in_name)
                    && after.trim_start_matches(is_in_name).starts_with(':')
            }
            _ => false,
        };
        if is_reference {
            replaced += &replacement(mark);
        } else {
            replaced.push(mark);
        }
    }
    replaced
}

/// Undoes `escape`. People and earlier releases write code spans too, in which a backslash is
/// itself.
pub fn plain(markdown: &str) -> String {
    let markdown = with_references(markdown);
    let has_code = markdown.replace("\\\\", "").replace("\\`", "").contains('`');
    let text =
        if has_code { inline::outside_code(&markdown, unescape) } else { unescape(&markdown) };
    text::one_line(&text)
}

fn unescape(markdown: &str) -> String {
    let mut text = String::with_capacity(markdown.len());
    let mut marks = markdown.chars().peekable();
    while let Some(mark) = marks.next() {
        let escaped = marks.next_if(|next| mark == '\\' && next.is_ascii_punctuation());
        text.push(escaped.unwrap_or(mark));
    }
    text
}

/// Yields each character, with the text before and after it.
fn in_context(text: &str) -> impl Iterator<Item = (&str, char, &str)> {
    text.char_indices().map(|(at, mark)| (&text[..at], mark, &text[at + mark.len_utf8()..]))
}

fn ends_with(text: &str, ending: &str) -> bool {
    let end = text.get(text.len().saturating_sub(ending.len())..);
    end.is_some_and(|end| end.eq_ignore_ascii_case(ending))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

    use super::*;

    const TEXT: &str = "([a1修 -/:-@\\[-`{-~]|&amp;|<T>|__|www\\.|://){1,12}";

    /// Returns the text that a reader sees, or `None` if any of it is markup.
    fn rendered(markdown: &str) -> Option<String> {
        let options = Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TABLES | Options::ENABLE_MATH;
        let pieces = Parser::new_ext(markdown, options).map(|event| match event {
            Event::Text(text) => Some(text.to_string()),
            Event::Start(Tag::Paragraph) | Event::End(TagEnd::Paragraph) => Some(String::new()),
            _ => None,
        });
        pieces.collect()
    }

    proptest! {
        #![proptest_config(Config { cases: 4_096, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_text_is_shown_as_it_is_and_reads_back(text in TEXT) {
            let text = text::one_line(&text);
            let line = escape_line(&text);
            prop_assert_eq!(rendered(&line).map(|shown| with_references(&shown)), Some(text.clone()));
            prop_assert_eq!(plain(&line), text);
        }

        #[test]
        fn what_earlier_releases_escaped_reads_back(text in TEXT) {
            prop_assert_eq!(plain(&inline::escape(&text)), text::one_line(&text));
        }
    }

    #[test]
    fn nothing_that_github_would_link_is_left_whole() {
        for (text, whole) in [
            ("see vendor/lib#12", "#12"),
            ("`#12`", "#12"),
            ("(gh-12)", "gh-12"),
            ("GH-12", "GH-12"),
            ("https://github.com/vendor/lib/issues/12#issuecomment-1", "issues/12"),
            ("github.com/vendor/lib/pull/12/files", "pull/12"),
            ("cc @someone and @acme/team", "@acme"),
            ("a :smile: here", ":smile:"),
        ] {
            assert!(!rendered(&escape(text)).unwrap().contains(whole), "{text}");
            assert!(!without_references(text).contains(whole), "{text}");
            assert_eq!(plain(&escape(text)), text);
        }
    }

    #[test]
    fn ordinary_words_stay_as_they_are() {
        let text = "Call write_rows() in std::fs::File at 12:30:00, for C# and 01_【plan】a.md";
        assert_eq!(escape_line(text), text);
    }
}
