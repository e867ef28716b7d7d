//! Within one line of Markdown: keeping text as text, and reading labels and links.

use super::{list_item, one_line, phrase};

/// `text` on one line, with no HTML or link in it. Code spans stay as they are.
pub fn escape(text: &str) -> String {
    outside_code(&one_line(text), |piece| {
        let (mut escaped, mut characters) = (String::new(), piece.chars().peekable());
        while let Some(character) = characters.next() {
            let would_escape =
                character == '\\' && characters.peek().is_none_or(char::is_ascii_punctuation);
            escaped.extend((would_escape || "<[]".contains(character)).then_some('\\'));
            escaped.push(character);
        }
        escaped
    })
}

pub fn unescape(markdown: &str) -> String {
    outside_code(markdown, |piece| {
        let (mut text, mut characters) = (String::new(), piece.chars().peekable());
        while let Some(character) = characters.next() {
            text.push(
                characters
                    .next_if(|next| character == '\\' && "\\<[]".contains(*next))
                    .unwrap_or(character),
            );
        }
        text
    })
}

pub fn outside_code(text: &str, change: impl Fn(&str) -> String) -> String {
    let is_balanced = text.matches('`').count().is_multiple_of(2);
    let pieces = text.split('`').enumerate();
    let changed =
        pieces.map(
            |(place, piece)| {
                if is_balanced && place % 2 == 1 { piece.into() } else { change(piece) }
            },
        );
    changed.collect::<Vec<_>>().join("`")
}

pub fn code_spans(line: &str) -> impl Iterator<Item = &str> {
    line.split('`').skip(1).step_by(2)
}

/// Of a line such as `- **Next**: text` or `> 目标：text`: the normalized label, and where the text starts.
pub fn label(line: &str) -> Option<(String, usize)> {
    let (colon, mark) =
        line.char_indices().take(48).find(|(_, mark)| matches!(mark, ':' | '：'))?;
    let (name, rest) = (&line[..colon], &line[colon + mark.len_utf8()..]);
    let is_in_bold = name.matches("**").count() == 1;
    let rest = rest.strip_prefix("**").filter(|_| is_in_bold).unwrap_or(rest);
    Some((phrase::normalize(list_item(name).unwrap_or(name)), line.len() - rest.trim_start().len()))
}

/// The text after one of `names`, which are the alternatives of a `phrase` group.
pub fn labelled<'a>(line: &'a str, names: &str) -> Option<&'a str> {
    label(line)
        .filter(|(name, _)| is_one_of(name, names))
        .map(|(_, start)| line[start..].trim_end())
}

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

/// `markdown` as a reader sees it, and its links.
pub fn links(markdown: &str) -> (String, Vec<Link>) {
    let (mut shown, mut links, mut rest) = (String::new(), Vec::new(), markdown);
    let unescaped = |text: &str, place: &usize| {
        (*place - text[..*place].trim_end_matches('\\').len()).is_multiple_of(2)
    };
    while let Some(middle) =
        rest.match_indices("](").map(|(place, _)| place).find(|place| unescaped(rest, place))
    {
        let open = rest[..middle]
            .match_indices('[')
            .map(|(place, _)| place)
            .rfind(|place| unescaped(rest, place));
        let Some((open, (target, after))) = open.zip(rest[middle + 2..].split_once(')')) else {
            break;
        };
        let title = &rest[open + 1..middle];
        shown.extend([&rest[..open], title]);
        let target = percent_encoding::percent_decode_str(target.trim().trim_matches(['<', '>']))
            .decode_utf8_lossy();
        links.push(Link { title: unescape(title), target: target.into_owned() });
        rest = after;
    }
    (unescape(&(shown + rest)), links)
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
    }

    #[test]
    fn a_link_keeps_any_title_and_path() {
        let link = Link { title: "a [b](c) \\".into(), target: "ongoing/100% (修) x.md".into() };
        assert_eq!(
            links(&format!("[#7] {}", link.markdown())),
            ("[#7] a [b](c) \\".into(), vec![link])
        );
    }
}
