//! All JSON from outside is decoded here.

use serde::de::DeserializeOwned;

/// Decodes `bytes`, allowing the half emoji (`\ud83d`) that Claude Code writes when it cuts a
/// string.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> serde_json::Result<T> {
    match serde_json::from_slice(bytes) {
        // With `from_str`, the programs would hold a second decoder for each type.
        Err(error) if !error.is_eof() => serde_json::from_slice(repair(bytes).as_bytes()),
        result => result,
    }
}

/// Returns `bytes` as text, with each lone surrogate escape turned into U+FFFD.
fn repair(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    let mut repaired = String::with_capacity(text.len());
    let mut rest = super::without_bom(&text);
    while let Some(backslash) = rest.find('\\') {
        repaired.push_str(&rest[..backslash]);
        rest = &rest[backslash..];
        let (len, replacement) = match (escaped_unit(rest), rest.get(6..).and_then(escaped_unit)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => (12, None),
            (Some(0xd800..0xe000), _) => (6, Some("\\ufffd")),
            _ if rest.starts_with("\\\\") => (2, None),
            _ => (1, None),
        };
        repaired.push_str(replacement.unwrap_or(&rest[..len]));
        rest = &rest[len..];
    }
    repaired + rest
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
