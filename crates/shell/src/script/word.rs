//! Reads one `Word` of a command, with its quotes, expansions and substitutions.

use super::{LONG_WORD_BYTES, Parsed, Parser, Unreadable, Until};

#[derive(Clone, Copy, Debug)]
pub struct Word<'a> {
    /// The text is as written, with its quotes.
    pub text: &'a str,
    /// This holds for `"$(cat <<EOF … EOF)"`, the usual way to pass a long message.
    pub holds_here_document: bool,
}

impl Word<'_> {
    /// Returns what the program is given, with nothing expanded, or `None` if a quote is left open.
    pub fn unquoted(&self) -> Option<String> {
        shlex::split(self.text).map(|parts| parts.join(" "))
    }
}

impl<'a> Parser<'a> {
    pub(super) fn word(&mut self) -> Parsed<Word<'a>> {
        let start = self.offset;
        let here_documents_before = self.script.here_documents.len();
        loop {
            match self.rest() {
                [b'<' | b'>', b'(', ..] => self.substitution()?,
                // This is an array such as `a=(b c)`, or a pattern such as `@(b|c)`.
                [b'=' | b'@' | b'?' | b'*' | b'+', b'(', ..] => {
                    self.offset += 1;
                    self.bracketed(b'(', b')')?;
                }
                [] | [b' ' | b'\t' | b'\r' | b'\n', ..] => break,
                [b';' | b'&' | b'|' | b'(' | b')' | b'<' | b'>', ..] => break,
                _ => self.piece()?,
            }
        }
        if self.offset - start > LONG_WORD_BYTES {
            self.script.bulk.push(start..self.offset);
        }
        Ok(Word {
            text: &self.text[start..self.offset],
            holds_here_document: self.script.here_documents.len() > here_documents_before,
        })
    }

    /// Reads from the `open` that the rest starts with to the `close` that matches it.
    pub(super) fn bracketed(&mut self, open: u8, close: u8) -> Parsed {
        self.nested(|parser| {
            let mut unclosed = 0_usize;
            loop {
                let byte = *parser.rest().first().ok_or(Unreadable)?;
                parser.piece()?;
                if byte == open {
                    unclosed += 1;
                } else if byte == close {
                    unclosed -= 1;
                }
                if unclosed == 0 {
                    return Ok(());
                }
            }
        })
    }

    /// Reads a quoted string, or else whatever may stand inside double quotes.
    fn piece(&mut self) -> Parsed {
        match self.rest() {
            [b'\'', inside @ ..] => {
                self.offset += memchr::memchr(b'\'', inside).ok_or(Unreadable)? + "''".len();
            }
            [b'$', b'\'', inside @ ..] => {
                self.offset += find_unescaped(b'\'', inside).ok_or(Unreadable)? + "$''".len();
            }
            [b'"', ..] => {
                self.offset += 1;
                while *self.rest().first().ok_or(Unreadable)? != b'"' {
                    self.expansion_or_byte()?;
                }
                self.offset += 1;
            }
            _ => self.expansion_or_byte()?,
        }
        Ok(())
    }

    /// The rest must not be empty.
    pub(super) fn expansion_or_byte(&mut self) -> Parsed {
        match self.rest() {
            [b'\\', _, ..] | [b'$', b'$', ..] => self.offset += 2,
            [b'$', b'(', ..] => return self.arithmetic_or_substitution(),
            [b'$', b'{', ..] => {
                self.offset += 1;
                return self.bracketed(b'{', b'}');
            }
            [b'`', ..] => self.backticks(),
            _ => self.offset += 1,
        }
        Ok(())
    }

    fn arithmetic_or_substitution(&mut self) -> Parsed {
        self.offset += 1;
        if self.is_at_arithmetic() {
            return self.bracketed(b'(', b')');
        }
        self.offset -= 1;
        self.substitution()
    }

    /// Reads `$(…)`, `<(…)` or `>(…)`.
    fn substitution(&mut self) -> Parsed {
        self.offset += "$(".len();
        self.nested(|parser| parser.list(Until::ClosingBracket))
    }

    /// A backtick without a partner is passed over, since PowerShell escapes with it.
    fn backticks(&mut self) {
        self.offset += 1;
        match find_unescaped(b'`', self.rest()) {
            Some(length) => {
                self.part(self.offset + length, |parser| parser.list(Until::End));
                self.offset += 1;
            }
            None => self.script.is_partial = true,
        }
    }
}

fn find_unescaped(wanted: u8, bytes: &[u8]) -> Option<usize> {
    let mut offset = 0;
    while *bytes.get(offset)? != wanted {
        offset += if bytes[offset] == b'\\' { 2 } else { 1 };
    }
    Some(offset)
}
