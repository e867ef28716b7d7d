//! The one place where JSON from outside is decoded.

use serde::de::DeserializeOwned;

/// Decodes `bytes`, allowing the half emoji (`\ud83d`) that Claude Code writes when it cuts a string.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> serde_json::Result<T> {
    serde_json::from_slice(bytes).or_else(|error| match error.is_eof() {
        true => Err(error),
        // With `from_str`, the programs would hold a second decoder for each type.
        false => serde_json::from_slice(mend(bytes).as_bytes()),
    })
}

/// `bytes` as text, with each lone surrogate escape turned into U+FFFD.
fn mend(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    let mut mended = String::with_capacity(text.len());
    let mut rest = super::without_bom(&text);
    while let Some(backslash) = rest.find('\\') {
        mended.push_str(&rest[..backslash]);
        rest = &rest[backslash..];
        let (length, replacement) = match (escaped_unit(rest), rest.get(6..).and_then(escaped_unit))
        {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => (12, None),
            (Some(0xd800..0xe000), _) => (6, Some("\\ufffd")),
            _ => (if rest.starts_with("\\\\") { 2 } else { 1 }, None),
        };
        mended.push_str(replacement.unwrap_or(&rest[..length]));
        rest = &rest[length..];
    }
    mended + rest
}

fn escaped_unit(text: &str) -> Option<u16> {
    u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_lone_surrogate_costs_one_character() {
        let text: String = super::decode(br#""a\ud83d \ud83d\ude00 \\ud83d \ude00""#).unwrap();
        assert_eq!(text, "a\u{fffd} 😀 \\ud83d \u{fffd}");
    }
}
