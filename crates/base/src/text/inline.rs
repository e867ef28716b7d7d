//! Works within one line of Markdown. It escapes text, and reads labels and each `Link`.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use super::{list_item, one_line, phrase};

const MAX_LABEL_CHARACTERS: usize = 48;
/// Put before a line, this keeps the parser from taking it for a heading, a fence or HTML.
const PARAGRAPH_START: &str = "p ";

/// Returns `text` on one line, with no HTML or link in it. Code spans stay as they are.
pub fn escape(text: &str) -> String {
    outside_code(&one_line(text), |prose| {
        let mut escaped = String::with_capacity(prose.len());
        let mut characters = prose.chars().peekable();
        while let Some(character) = characters.next() {
            let would_escape_next =
                character == '\\' && characters.peek().is_none_or(char::is_ascii_punctuation);
            if would_escape_next || "<[]".contains(character) {
                escaped.push('\\');
            }
            escaped.push(character);
        }
        escaped
    })
}

/// Undoes `escape`. Other backslashes stay, since they are mostly those of a Windows path.
pub fn unescape(markdown: &str) -> String {
    if !markdown.contains('\\') {
        return markdown.to_owned();
    }
    outside_code(markdown, |prose| {
        let mut text = String::with_capacity(prose.len());
        let mut characters = prose.chars().peekable();
        while let Some(character) = characters.next() {
            let escaped = characters.next_if(|next| character == '\\' && "\\<[]".contains(*next));
            text.push(escaped.unwrap_or(character));
        }
        text
    })
}

/// Applies `change` to all of `text` but its code spans.
///
/// Files that are already stored rely on which spans are spared: those in single backticks, and
/// only in a text with an even number of backticks.
pub fn outside_code(text: &str, change: impl Fn(&str) -> String) -> String {
    if has_stray_backtick(text) {
        return change(text);
    }
    let mut changed = String::with_capacity(text.len());
    let mut done = 0;
    for span in code_ranges(text) {
        if !text[span.clone()].starts_with("``") {
            changed += &change(&text[done..span.start]);
            changed += &text[span.clone()];
            done = span.end;
        }
    }
    changed + &change(&text[done..])
}

/// Returns what each code span holds.
pub fn code_spans(line: &str) -> impl Iterator<Item = &str> {
    code_ranges(line).into_iter().map(|span| line[span].trim_matches('`'))
}

/// Returns the code spans of `text`, with their backticks.
fn code_ranges(text: &str) -> Vec<Range<usize>> {
    if !text.contains('`') {
        return Vec::new();
    }
    // The parser sees only the backticks, so that a text and its escaped form have the same spans.
    let backticks: String = text.bytes().map(|byte| if byte == b'`' { '`' } else { 'x' }).collect();
    let mut spans = Vec::new();
    parse(&backticks, |event, bytes| {
        if let Event::Code(_) = event {
            spans.push(bytes);
        }
    });
    spans
}

fn has_stray_backtick(text: &str) -> bool {
    !text.matches('`').count().is_multiple_of(2)
}

/// Reads `line` as one paragraph, and gives each event with its bytes in `line`.
fn parse(line: &str, mut visit: impl FnMut(Event<'_>, Range<usize>)) {
    let in_line = |offset: usize| offset.saturating_sub(PARAGRAPH_START.len());
    let paragraph = [PARAGRAPH_START, line].concat();
    for (event, bytes) in Parser::new(&paragraph).into_offset_iter() {
        visit(event, in_line(bytes.start)..in_line(bytes.end));
    }
}

/// Reads a line such as `- **Next**: text` or `> 目标：text`. Returns the normalized label, and the
/// offset of the text.
pub fn label(line: &str) -> Option<(String, usize)> {
    let mut start_of_line = line.char_indices().take(MAX_LABEL_CHARACTERS);
    let (offset, colon) = start_of_line.find(|(_, mark)| matches!(mark, ':' | '：'))?;
    let name = &line[..offset];
    let mut text = &line[offset + colon.len_utf8()..];
    let is_colon_in_bold = name.matches("**").count() == 1;
    if is_colon_in_bold {
        text = text.strip_prefix("**").unwrap_or(text);
    }
    Some((phrase::normalize(list_item(name).unwrap_or(name)), line.len() - text.trim_start().len()))
}

/// Returns the text after one of `names`, which are the alternatives of a `phrase` group.
pub fn labelled<'a>(line: &'a str, names: &str) -> Option<&'a str> {
    let (name, text_start) = label(line)?;
    is_one_of(&name, names).then(|| line[text_start..].trim_end())
}

/// `names` are divided by `|`, and have `_` for a space.
pub fn is_one_of(normalized: &str, names: &str) -> bool {
    names.split('|').any(|name| {
        name.bytes().map(|byte| if byte == b'_' { b' ' } else { byte }).eq(normalized.bytes())
    })
}

#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Link {
    pub title: String,
    pub target: String,
}

impl Link {
    pub fn markdown(&self) -> String {
        let target = self
            .target
            .replace('%', "%25")
            .replace(' ', "%20")
            .replace('(', "%28")
            .replace(')', "%29");
        format!("[{}]({target})", escape(&self.title))
    }
}

/// Returns `markdown` as a reader sees it, and its links.
pub fn links(markdown: &str) -> (String, Vec<Link>) {
    let mut shown = String::new();
    let mut links = Vec::new();
    let mut done = 0;
    for LinkBytes { whole, title, target } in link_bytes(markdown) {
        shown += &markdown[done..whole.start];
        shown += &markdown[title.clone()];
        done = whole.end;
        links.push(Link { title: unescape(&markdown[title]), target: path_of(&markdown[target]) });
    }
    shown += &markdown[done..];
    (unescape(&shown), links)
}

struct LinkBytes {
    whole: Range<usize>,
    title: Range<usize>,
    target: Range<usize>,
}

fn link_bytes(markdown: &str) -> Vec<LinkBytes> {
    let mut links = Vec::new();
    if !markdown.contains("](") {
        return links;
    }
    // The copy has no emphasis, so the last event before the end of a link is its title's last.
    let mut title_end = 0;
    parse(&with_plain_targets(markdown), |event, bytes| match event {
        Event::Start(Tag::Link { .. }) => title_end = bytes.start + "[".len(),
        Event::End(TagEnd::Link) => {
            let title = bytes.start + "[".len()..title_end;
            let target = title_end + "](".len()..bytes.end - ")".len();
            links.push(LinkBytes { whole: bytes, title, target });
        }
        _ => title_end = bytes.end,
    });
    links
}

/// Returns a copy of the same length in which the parser sees only brackets, escapes and code
/// spans.
/// People write targets with spaces in them, which CommonMark does not take for links.
fn with_plain_targets(markdown: &str) -> String {
    let kept: &[u8] = if has_stray_backtick(markdown) { b"[]()\\" } else { b"[]()\\`" };
    let mask = |byte: u8| if kept.contains(&byte) { char::from(byte) } else { 'x' };
    markdown.bytes().map(mask).collect()
}

/// Returns the path in `path`, `<path>` or `path "tooltip"`.
fn path_of(target: &str) -> String {
    let target = target.trim();
    let path = match target.split_once(" \"") {
        Some((path, tooltip)) if tooltip.ends_with('"') => path.trim_end(),
        _ => target,
    };
    let path = percent_encoding::percent_decode_str(path.trim_matches(['<', '>']));
    path.decode_utf8_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { cases: 512, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn escaped_text_reads_back_the_same(text in "[a修<>!`|*()\\[\\]\\\\]{0,12}") {
            prop_assert_eq!(unescape(&escape(&text)), text);
        }

        #[test]
        fn the_links_of_any_text_are_parts_of_it(text in "([修 `()\\[\\]\\\\]|\\]\\(){0,16}") {
            for link in links(&text).1 {
                prop_assert!(text.contains(&link.target));
            }
        }
    }

    #[test]
    fn a_link_keeps_any_title_and_path() {
        for title in ["a [b](c) \\", "call `run[0](x)`", "a stray ` mark", ""] {
            let link = Link { title: title.into(), target: "ongoing/100% (修) x.md".into() };
            let line = format!("[#7] {}", link.markdown());
            assert_eq!(links(&line), (format!("[#7] {title}"), vec![link]));
        }
    }

    #[test]
    fn targets_as_people_write_them() {
        for (line, expected) in [
            ("[a](my notes.md)", vec!["my notes.md"]),
            ("[a](<my notes.md> \"Notes\")", vec!["my notes.md"]),
            ("[a](copy(1).md) and ![b](ongoing\\b.md)", vec!["copy(1).md", "ongoing\\b.md"]),
            ("    [[#7] a](a.md)", vec!["a.md"]),
            ("`[a](code.md)` \\[b](escaped.md) [c](open.md", vec![]),
        ] {
            let targets: Vec<String> = links(line).1.into_iter().map(|link| link.target).collect();
            assert_eq!(targets, expected, "{line}");
        }
    }

    #[test]
    fn only_a_real_code_span_is_spared() {
        assert_eq!(escape("`a[0]` <b>"), "`a[0]` \\<b>");
        assert_eq!(escape("`<b>```"), "`\\<b>```");
        assert_eq!(code_spans("`a`, ``b`c`` and `open").collect::<Vec<_>>(), ["a", "b`c"]);
    }

    #[test]
    fn a_label_may_be_bold_with_or_without_its_colon() {
        for line in ["- **Next step**: go", "**Next step:** go", "> next step：go"] {
            assert_eq!(labelled(line, "goal|next_step"), Some("go"), "{line}");
        }
    }
}
