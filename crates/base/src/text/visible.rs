//! Shows as text the characters that a terminal would act on.

use std::borrow::Cow;
use std::fmt::Write;

/// Escapes each such character as JSON would, so JSON that passes through here keeps its value.
pub fn visible(text: &str) -> Cow<'_, str> {
    if !text.contains(is_acted_on) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for character in text.replace("\r\n", "\n").chars() {
        if is_acted_on(character) {
            _ = write!(shown, "\\u{:04x}", u32::from(character));
        } else {
            shown.push(character);
        }
    }
    shown.into()
}

/// Every terminal code opens with a control character. The two ranges reorder the text around them.
fn is_acted_on(character: char) -> bool {
    character.is_control() && !matches!(character, '\n' | '\t')
        || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_are_spelled_out_and_text_is_kept() {
        for (text, shown) in [
            ("a\x1b[2Jb", r"a\u001b[2Jb"),
            ("\x1b]52;c;aGk=\x07", r"\u001b]52;c;aGk=\u0007"),
            ("\u{9b}1m\u{90}q\u{9c}", r"\u009b1m\u0090q\u009c"),
            ("safe\rrm\x08\x7f\0", r"safe\u000drm\u0008\u007f\u0000"),
            ("a\u{202e}txt.exe\u{2066}", r"a\u202etxt.exe\u2066"),
            ("one\r\n\ttwo 修复 👨‍👩‍👧 שלום", "one\n\ttwo 修复 👨‍👩‍👧 שלום"),
        ] {
            assert_eq!(visible(text), shown);
        }
    }

    #[test]
    fn json_keeps_its_value() {
        let value = serde_json::json!({ "a\u{9b}": "\\\u{202e}\x1b[0m\r\n\x7f" });
        let shown = visible(&format!("{value:#}")).into_owned();
        assert!(shown.is_ascii());
        assert_eq!(serde_json::from_str::<serde_json::Value>(&shown).unwrap(), value);
    }
}
