//! A memory's words stand twice in its file, in the heading and in the body. A person often edits
//! only one, and then the other is outdated.

use handoff_base::text;

use super::TITLE_UNITS;
use super::read::repeats;
use crate::Memory;

pub struct Words {
    pub title: String,
    pub content: String,
    /// This is a hash of the heading or the body that an edit has left behind, and is else empty.
    pub outdated: String,
}

/// `before` is the memory as it was last known. Only if it was read from its file does it say what
/// the heading was then.
pub fn settle(heading: &str, body: String, before: &Memory) -> Words {
    let words = |title: &str, content: String, outdated: String| Words {
        title: title.to_owned(),
        content,
        outdated,
    };
    if repeats(heading, &body) {
        return words("", body, String::new());
    }
    let did_agree = before.file.is_some() && before.title.is_empty();
    let body_was_edited = did_agree && before.content != body && repeats(heading, &before.content);
    if before.outdated == hash(&body)
        || (did_agree && before.content == body && before.outdated.is_empty())
    {
        if let Some(content) = corrected(&body, heading) {
            return words("", content, hash(&body));
        }
    } else if before.outdated == hash(heading) || body_was_edited {
        return words("", body, hash(heading));
    }
    words(heading, body, String::new())
}

/// Returns the body as an edited heading corrects it. A heading that has kept less than half of
/// its words is a title for the body instead.
fn corrected(body: &str, heading: &str) -> Option<String> {
    let old = text::clip(body, TITLE_UNITS);
    let kept = text::words(&old).filter(|word| text::words(heading).any(|it| it == *word)).count();
    if kept * 2 < text::words(&old).count() {
        return None;
    }
    let whole = text::one_line(body);
    let rest = old.strip_suffix('…').and_then(|start| whole.strip_prefix(start));
    Some(match heading.strip_suffix('…').zip(rest) {
        Some((start, rest)) => format!("{start}{rest}"),
        None => heading.to_owned(),
    })
}

fn hash(words: &str) -> String {
    format!("{:x}", text::fingerprint(words))
}

#[cfg(test)]
mod tests {
    use crate::file::{read, render};
    use crate::{Memory, MemoryFile};

    #[test]
    fn the_part_that_was_edited_holds_also_when_the_file_is_read_again() {
        let long =
            format!("Staging is on port 8443, {}and nowhere else.", "behind the VPN ".repeat(6));
        for (content, from, to, is_heading, expected) in [
            ("Staging is on port 8443", "8443", "9443", false, "Staging is on port 9443"),
            ("Staging is on port 8443", "8443", "9443", true, "Staging is on port 9443"),
            (&long, "8443", "9443", true, &long.replace("8443", "9443")),
            ("测试环境的端口是 8443", "8443", "9443", true, "测试环境的端口是 9443"),
            (
                "It is on port 8443",
                "It is on port 8443",
                "Staging",
                true,
                "Staging: It is on port 8443",
            ),
        ] {
            let file = Some(MemoryFile::default());
            let saved = Memory { content: content.to_owned(), file, ..Memory::default() };
            let text = render(&saved, &[]);
            let (heading, body) = text.split_once('\n').unwrap();
            let edited = match is_heading {
                true => format!("{}\n{body}", heading.replace(from, to)),
                false => format!("{heading}\n{}", body.replace(from, to)),
            };
            let once = read(&edited, saved);
            assert_eq!(once.text(), expected);
            assert_eq!(read(&edited, once.clone()).text(), expected);
            assert_eq!(read(&edited, Memory { file: None, ..once }).text(), expected);
        }
    }
}
