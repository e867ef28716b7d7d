//! Finds the blocks that are hidden whole: what the user puts in `<private>`, and private keys.

use std::ops::Range;

use super::starts_ignoring_case;

const OPENING_TAG: &str = "<private>";
const CLOSING_TAG: &str = "</private>";

/// Returns whether `text` may have a block or a Kubernetes Secret. Only these hide text that lies
/// far from what announces it.
pub fn may_have_checks(text: &str) -> bool {
    let bytes = text.as_bytes();
    let has = |mark: &str| memchr::memmem::find(bytes, mark.as_bytes()).is_some();
    has("-----BEGIN")
        || has("kind: Secret")
        || memchr::memchr_iter(b'<', bytes)
            .any(|start| starts_ignoring_case(&bytes[start..], OPENING_TAG))
}

/// Returns the content of each `<private>` block that is closed.
pub fn private_texts(text: &str) -> Vec<&str> {
    let mut texts = Vec::new();
    let mut done = 0;
    for start in memchr::memchr_iter(b'<', text.as_bytes()) {
        if start >= done
            && let Some(block) = private_block(text, start)
        {
            done = block.end;
            let inside = text[start + OPENING_TAG.len()..block.end].rsplit_once("</");
            texts.extend(inside.map(|(inside, _)| inside));
        }
    }
    texts
}

/// A block that is never closed runs to the end, because what follows was meant to be private.
pub fn private_block(text: &str, start: usize) -> Option<Range<usize>> {
    let rest = &text.as_bytes()[start..];
    let is_at = |offset: usize, tag: &str| starts_ignoring_case(&rest[offset..], tag);
    if !is_at(0, OPENING_TAG) {
        return None;
    }
    let mut depth = 0;
    for offset in memchr::memchr_iter(b'<', rest) {
        depth += i32::from(is_at(offset, OPENING_TAG)) - i32::from(is_at(offset, CLOSING_TAG));
        if depth == 0 {
            return Some(start..start + offset + CLOSING_TAG.len());
        }
    }
    Some(start..text.len())
}

/// Returns the private key whose `-----BEGIN` stands at `start`, with its header and footer.
pub fn key_block(text: &str, start: usize) -> Option<Range<usize>> {
    let rest = &text[start..];
    if !crate::text::head(rest, 50).contains("PRIVATE KEY") {
        return None;
    }
    let end = rest
        .find("-----END")
        .and_then(|footer| Some(footer + 8 + rest[footer + 8..].find("-----")? + 5));
    Some(start..start + end.unwrap_or(rest.len()))
}
