//! Reads the text that `<<WORD` gives to a command.

use super::{Parsed, Parser, Unreadable, Until, Word};

pub(super) struct HereDocument {
    /// This is its place among the script's here-documents.
    index: usize,
    delimiter: String,
    /// After `<<-`, the delimiter may be indented with tabs.
    strips_tabs: bool,
    /// Substitutions in the text are run, unless the delimiter is quoted.
    is_expanded: bool,
}

impl HereDocument {
    pub(super) fn new(index: usize, operator: &str, delimiter: Word<'_>) -> Self {
        Self {
            index,
            delimiter: delimiter.unquoted().unwrap_or_default(),
            strips_tabs: operator == "<<-",
            is_expanded: !delimiter.text.contains(['\'', '"', '\\']),
        }
    }

    /// Returns how many bytes of `line` belong to the here-document, if the line ends it.
    fn closing_len(&self, line: &[u8], until: Until) -> Option<usize> {
        let tabs = line.iter().take_while(|byte| self.strips_tabs && **byte == b'\t').count();
        match line[tabs..].strip_prefix(self.delimiter.as_bytes())? {
            [] | [b'\r'] => Some(line.len()),
            // Bash lets the bracket that closes a substitution follow the delimiter.
            [b')', ..] if until == Until::ClosingBracket => Some(tabs + self.delimiter.len()),
            _ => None,
        }
    }
}

impl Parser<'_> {
    /// Reads from the start of its first line to the end of its delimiter's line.
    pub(super) fn here_document(&mut self, document: &HereDocument, until: Until) -> Parsed {
        let start = self.offset;
        let closing_len = loop {
            if let Some(length) = document.closing_len(self.line(), until) {
                break length;
            }
            self.offset += self.line().len();
            if !self.skip_any(&["\n"]) {
                return Err(Unreadable);
            }
        };
        self.script.bulk.push(start..self.offset);
        self.script.here_documents[document.index] = start..self.offset;
        if document.is_expanded {
            let end = std::mem::replace(&mut self.offset, start);
            self.part(end, |parser| {
                while !parser.rest().is_empty() {
                    parser.expansion_or_byte()?;
                }
                Ok(())
            });
        }
        self.offset += closing_len;
        self.skip_any(&["\n"]);
        Ok(())
    }
}
